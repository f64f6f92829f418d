//! Making a script value. A struct is built where it is wanted if that place is known, so nothing is allocated.

use bpvm_bytecode::Symbol;
use bpvm_object::{Array, Fault, Heap, Kind, Map, Room, StructBuilder, TypeId, Value as Raw};

use super::source::{is_native, other_members};
use super::{ScriptType, ToScript};
use crate::{Error, Result};

/// The place that a Rust value is on its way to.
#[derive(Clone, Copy)]
pub struct Target<'h> {
    pub(crate) heap: &'h Heap,
    pub(crate) ty: TypeId,
    room: Option<Room<'h>>,
}

/// A script value made from a Rust one. Only a [`Target`] gives one.
pub struct Built<'h>(
    /// There is none if it was built in its target's room.
    Option<Raw<'h>>,
);

/// Writes the fields of a struct or a variant, in order.
pub struct FieldWriter<'h> {
    heap: &'h Heap,
    ty: TypeId,
    shape: Shape<'h>,
}

enum Shape<'h> {
    Fields(StructBuilder<'h>),
    /// The position of a variant of an enum without data.
    Plain(u32),
}

#[inline(always)]
pub(crate) fn build<'h>(heap: &'h Heap, ty: TypeId, value: &(impl ToScript + ?Sized)) -> Result<Raw<'h>> {
    Target::apart(heap, ty).make(|target| value.to_script(target))
}

#[inline(always)]
pub(crate) fn build_in_place<'r>(room: Room<'r>, value: &(impl ToScript + ?Sized)) -> Result<Option<Raw<'r>>> {
    value.to_script(Target::inside(room)).map(|built| built.0)
}

impl<'h> Built<'h> {
    #[inline(always)]
    pub(crate) fn of(value: Raw<'h>) -> Self {
        Self(Some(value))
    }
}

impl<'h> Target<'h> {
    /// Converts a value of a type that can already cross.
    #[inline(always)]
    pub fn write(self, value: &(impl ToScript + ?Sized)) -> Result<Built<'h>> {
        value.to_script(self)
    }

    /// Begins a value of the host's struct of this name.
    #[inline(always)]
    pub fn structure(self, name: &str) -> Result<FieldWriter<'h>> {
        let is_it = |ty: TypeId| {
            let info = self.heap.type_info(ty);
            matches!(info.kind, Kind::Struct) && is_native(&info.structure().symbol, name)
        };
        let ty = if is_it(self.ty) { self.ty } else { self.declared(name, is_it)? };
        Ok(self.fields_of(ty, None))
    }

    /// Begins a value of the host's enum of this name, as the variant at a position.
    #[inline]
    pub fn variant(self, name: &str, position: usize) -> Result<FieldWriter<'h>> {
        let is_it = |ty: TypeId| {
            let info = self.heap.type_info(ty);
            matches!(info.kind, Kind::Enum | Kind::DataEnum) && is_native(&info.enumeration().symbol, name)
        };
        let ty = if is_it(self.ty) { self.ty } else { self.declared(name, is_it)? };
        let info = self.heap.type_info(ty);
        if position >= info.enumeration().variants.len() {
            return Err(other_members(name));
        }
        Ok(match info.kind {
            Kind::Enum => FieldWriter { heap: self.heap, ty, shape: Shape::Plain(position as u32) },
            _ => self.fields_of(ty, Some(position as u32)),
        })
    }

    /// Makes an array, with an element for each item.
    pub fn array<T>(
        self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(T, Target<'h>) -> Result<Built<'h>>,
    ) -> Result<Built<'h>> {
        let (heap, ty, items) = (self.heap, self.heap.required(self.ty), items.into_iter());
        let Kind::Array(element) = heap.type_info(ty).kind else { return Err(self.mismatch("an array")) };
        let array = Array::new(heap, ty, items.size_hint().0)?;
        for item in items {
            array.push(&Target::apart(heap, element).make(|target| write(item, target))?)?;
        }
        Ok(Built::of(Raw::Array(array)))
    }

    /// Makes a map, with an entry for each pair.
    pub fn map<K, V>(
        self,
        pairs: impl IntoIterator<Item = (K, V)>,
        mut write_key: impl FnMut(K, Target<'h>) -> Result<Built<'h>>,
        mut write_value: impl FnMut(V, Target<'h>) -> Result<Built<'h>>,
    ) -> Result<Built<'h>> {
        let (heap, ty) = (self.heap, self.heap.required(self.ty));
        let Kind::Map(key_type, value_type) = heap.type_info(ty).kind else { return Err(self.mismatch("a map")) };
        let map = Map::new(heap, ty)?;
        for (key, value) in pairs {
            let key = Target::apart(heap, key_type).make(|target| write_key(key, target))?;
            map.insert(&key, &Target::apart(heap, value_type).make(|target| write_value(value, target))?)?;
        }
        Ok(Built::of(Raw::Map(map)))
    }

    /// A target that has no room, so that what is made for it is a value of its own.
    #[inline(always)]
    pub(crate) fn apart(heap: &'h Heap, ty: TypeId) -> Self {
        Self { heap, ty, room: None }
    }

    #[inline(always)]
    fn inside(room: Room<'h>) -> Self {
        Self { heap: room.heap(), ty: room.ty(), room: Some(room) }
    }

    /// Runs a conversion for a target that is [apart](Self::apart).
    #[inline(always)]
    pub(crate) fn make(self, convert: impl FnOnce(Self) -> Result<Built<'h>>) -> Result<Raw<'h>> {
        match convert(self) {
            Ok(Built(Some(value))) => Ok(value),
            Ok(Built(None)) => Err(self.mismatch("a value for another place")),
            Err(error) => Err(error),
        }
    }

    /// The same place. If that is an `any`, it is taken to have the type of `T`.
    #[inline(always)]
    pub(crate) fn narrowed<T: ScriptType + ?Sized>(self) -> Result<Self> {
        if self.ty != TypeId::ANY {
            return Ok(self);
        }
        let own = T::script_type();
        Ok(Self { ty: self.heap.typing().find_type(&own).ok_or_else(|| Error::unknown_type(own))?, ..self })
    }

    /// Begins a value of a struct, a vector or a record, or of an enum with data.
    #[inline(always)]
    pub(crate) fn fields_of(self, ty: TypeId, variant: Option<u32>) -> FieldWriter<'h> {
        FieldWriter { heap: self.heap, ty, shape: Shape::Fields(StructBuilder::new(self.heap, ty, variant, self.room)) }
    }

    #[cold]
    pub(crate) fn mismatch(self, found: impl ToString) -> Error {
        Fault::Mismatch { expected: self.heap.typing().describe(self.ty).into(), found: found.to_string().into() }
            .into()
    }

    #[cold]
    fn not_a(self, name: &str) -> Error {
        let (symbol, wanted) = (Symbol::native(name), self.heap.typing().describe(self.heap.required(self.ty)));
        if wanted.to_string() == name && self.heap.schema().type_id(&symbol).is_none() {
            return Error::unregistered(symbol);
        }
        self.mismatch(name)
    }

    /// The host's type of a name, for a place that is an optional or an `any`.
    #[inline(never)]
    fn declared(self, name: &str, is_it: impl Fn(TypeId) -> bool) -> Result<TypeId> {
        if self.ty != TypeId::ANY {
            return Some(self.heap.required(self.ty)).filter(|&ty| is_it(ty)).ok_or_else(|| self.not_a(name));
        }
        let symbol = Symbol::native(name);
        let found = self.heap.schema().type_id(&symbol).filter(|&ty| is_it(ty));
        found.ok_or_else(|| Error::unregistered(symbol))
    }
}

impl<'h> FieldWriter<'h> {
    /// Gives the next field.
    #[inline(always)]
    pub fn write(&mut self, value: &(impl ToScript + ?Sized)) -> Result<()> {
        self.write_with(
            #[inline(always)]
            |target| value.to_script(target),
        )
    }

    /// Gives the next field, converted in some other way.
    #[inline(always)]
    pub fn write_with(&mut self, convert: impl for<'r> FnOnce(Target<'r>) -> Result<Built<'r>>) -> Result<()> {
        let has_field = match &mut self.shape {
            Shape::Fields(builder) => builder.push(
                #[inline(always)]
                |room| convert(Target::inside(room)).map(|built| built.0),
            )?,
            Shape::Plain(_) => false,
        };
        if has_field { Ok(()) } else { Err(other_fields(self.heap, self.ty)) }
    }

    /// Ends the value, which must have all its fields.
    #[inline(always)]
    pub fn finish(self) -> Result<Built<'h>> {
        match self.shape {
            Shape::Fields(builder) => builder.finish().map(Built).map_err(|_| other_fields(self.heap, self.ty)),
            Shape::Plain(position) => Ok(Built::of(Raw::Variant(self.ty, position))),
        }
    }
}

#[cold]
fn other_fields(heap: &Heap, ty: TypeId) -> Error {
    other_members(&heap.typing().describe(ty).to_string())
}
