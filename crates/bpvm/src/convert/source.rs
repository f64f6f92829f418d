//! Reading a script value. A struct is read where it lies, field by field, so nothing is copied twice or allocated.

use std::cell::Cell;

use bpvm_bytecode::{Origin, Symbol, Type};
use bpvm_object::{Block, Fault, FieldRefs, Heap, Property, TypeId, Value as Raw, ValueRef};

use super::{FromScript, ScriptType};
use crate::{Error, ErrorKind, Result};

/// A script value on its way to Rust.
#[derive(Clone, Copy)]
pub struct Source<'h> {
    pub(crate) heap: &'h Heap,
    held: Held<'h>,
    /// The bytes that the whole conversion has copied. A small array can hold one long string many times over.
    copied: &'h Cell<usize>,
}

#[derive(Clone, Copy)]
enum Held<'h> {
    Copied(&'h Raw<'h>),
    InPlace(ValueRef<'h>),
}

/// Reads the fields of a struct or a variant, in order.
pub struct FieldReader<'h> {
    whole: Source<'h>,
    /// A variant of an enum without data has none.
    fields: Option<FieldRefs<'h>>,
}

#[inline(always)]
pub(crate) fn read<T: FromScript>(heap: &Heap, value: Raw<'_>) -> Result<T> {
    T::from_script(Source { heap, held: Held::Copied(&value), copied: &Cell::new(0) })
}

#[inline(always)]
pub(crate) fn read_in_place<T: FromScript>(heap: &Heap, value: ValueRef<'_>) -> Result<T> {
    T::from_script(Source { heap, held: Held::InPlace(value), copied: &Cell::new(0) })
}

#[inline]
pub(crate) fn read_property<T: FromScript>(block: Block<'_>, property: &Property) -> Result<T> {
    let heap = block.heap();
    // Any other value is one word, which is quicker to take as it is.
    if heap.type_info(property.ty).words() > 1 {
        return block.read(property, |value| read_in_place(heap, value))?;
    }
    read(heap, block.get(property)?)
}

#[cold]
pub(crate) fn mismatch<T: ScriptType + ?Sized>(heap: &Heap, found: &Raw<'_>) -> Error {
    mismatch_with(T::script_type(), heap, found)
}

#[cold]
fn mismatch_with(expected: Type, heap: &Heap, found: &Raw<'_>) -> Error {
    Fault::Mismatch { expected: expected.into(), found: heap.typing().type_name_of(found).into() }.into()
}

/// Whether a type is the host's one of this name.
#[inline(always)]
pub(super) fn is_native(symbol: &Symbol, name: &str) -> bool {
    symbol.origin == Origin::Native && &*symbol.name == name
}

impl<'h> Source<'h> {
    /// Converts it to a type that can already cross.
    #[inline(always)]
    pub fn read<T: FromScript>(self) -> Result<T> {
        T::from_script(self)
    }

    /// Whether it is `none`.
    #[inline]
    pub fn is_none(self) -> bool {
        match self.held {
            Held::Copied(value) => value.is_none(),
            Held::InPlace(value) => value.is_none(),
        }
    }

    /// Its fields. It fails unless this is the host's struct of that name.
    #[inline(always)]
    pub fn structure(self, name: &str) -> Result<FieldReader<'h>> {
        match self.fields() {
            Some(fields) if fields.variant().is_none() && is_native(&fields.structure().symbol, name) => {
                Ok(FieldReader { whole: self, fields: Some(fields) })
            }
            _ => Err(self.not_a(Type::Struct, name)),
        }
    }

    /// The position of its variant, and that variant's fields. It fails unless this is the host's enum of that name.
    #[inline]
    pub fn variant(self, name: &str) -> Result<(usize, FieldReader<'h>)> {
        let fields = self.fields();
        let variant = match &fields {
            Some(fields) => fields.variant().map(|position| (fields.ty(), position)),
            None => self.value().variant(),
        };
        match variant {
            Some((ty, position)) if is_native(&self.heap.type_info(ty).enumeration().symbol, name) => {
                Ok((position as usize, FieldReader { whole: self, fields }))
            }
            _ => Err(self.not_a(Type::Enum, name)),
        }
    }

    /// Converts each element of an array.
    pub fn elements<T>(self, mut read: impl FnMut(Source<'_>) -> Result<T>) -> Result<Vec<T>> {
        let Raw::Array(array) = self.value() else { return Err(self.mismatch::<Vec<crate::Value>>()) };
        self.reserve(array.len().saturating_mul(size_of::<T>().max(1)))?;
        array.iter().map(|item| read(self.part(&item))).collect()
    }

    /// Converts each entry of a map, from its key and its value.
    pub fn entries<T>(self, mut read: impl FnMut(Source<'_>, Source<'_>) -> Result<T>) -> Result<Vec<T>> {
        let Raw::Map(map) = self.value() else {
            return Err(mismatch_with(Type::map(Type::Any, Type::Any), self.heap, &self.value()));
        };
        self.reserve(map.len().saturating_mul(size_of::<T>().max(1)))?;
        map.iter().map(|(key, value)| read(self.part(&key), self.part(&value))).collect()
    }

    #[inline(always)]
    pub(crate) fn value(self) -> Raw<'h> {
        match self.held {
            Held::Copied(value) => value.clone(),
            Held::InPlace(value) => value.get(),
        }
    }

    /// The value, if it is plain to see that it is a float.
    #[inline(always)]
    pub(crate) fn float(self) -> Option<f64> {
        match self.held {
            Held::Copied(&Raw::Float(value)) => Some(value),
            Held::Copied(_) => None,
            Held::InPlace(value) => value.float(),
        }
    }

    /// The same for an int.
    #[inline(always)]
    pub(crate) fn int(self) -> Option<i64> {
        match self.held {
            Held::Copied(&Raw::Int(value)) => Some(value),
            Held::Copied(_) => None,
            Held::InPlace(value) => value.int(),
        }
    }

    /// The axes of a vector of this type, which `T` stands for.
    #[inline(always)]
    pub(crate) fn vector<T: ScriptType>(self, ty: TypeId) -> Result<FieldReader<'h>> {
        match self.fields() {
            Some(fields) if fields.ty() == ty => Ok(FieldReader { whole: self, fields: Some(fields) }),
            _ => Err(self.mismatch::<T>()),
        }
    }

    /// An element or a field of this value.
    #[inline]
    pub(crate) fn part<'a>(self, value: &'a Raw<'a>) -> Source<'a>
    where
        'h: 'a,
    {
        Source { held: Held::Copied(value), heap: self.heap, copied: self.copied }
    }

    /// Fails if the copy that Rust is making would grow larger than the heap may.
    #[inline]
    pub(crate) fn reserve(&self, bytes: usize) -> Result<()> {
        self.copied.set(self.copied.get().saturating_add(bytes));
        if self.copied.get() > self.heap.limit() {
            return Err(Error::of_kind(
                ErrorKind::Memory,
                "out of memory: a copy for Rust would pass the heap's limit",
            ));
        }
        Ok(())
    }

    #[cold]
    pub(crate) fn mismatch<T: ScriptType + ?Sized>(self) -> Error {
        mismatch::<T>(self.heap, &self.value())
    }

    #[inline(always)]
    fn fields(self) -> Option<FieldRefs<'h>> {
        match self.held {
            Held::Copied(value) => value.fields()?.as_ref().fields(),
            Held::InPlace(value) => value.fields(),
        }
    }

    #[cold]
    fn not_a(self, kind: fn(Symbol) -> Type, name: &str) -> Error {
        let (symbol, found) = (Symbol::native(name), self.value());
        if self.heap.typing().type_name_of(&found) == name && self.heap.schema().type_id(&symbol).is_none() {
            return Error::unregistered(symbol);
        }
        mismatch_with(kind(symbol), self.heap, &found)
    }
}

impl<'h> FieldReader<'h> {
    /// Converts the next field.
    #[inline(always)]
    pub fn read<T: FromScript>(&mut self) -> Result<T> {
        self.next_field()?.read()
    }

    /// The next field, to convert in some other way.
    #[inline(always)]
    pub fn next_field(&mut self) -> Result<Source<'h>> {
        let field = self.fields.as_mut().and_then(Iterator::next).ok_or_else(|| other_fields(self.whole))?;
        Ok(Source { held: Held::InPlace(field), ..self.whole })
    }

    /// Fails if a field has not been read, as when a type that the VM was not built with has the name of one that it was.
    #[inline(always)]
    pub fn finish(mut self) -> Result<()> {
        if self.fields.as_mut().and_then(Iterator::next).is_some() { Err(other_fields(self.whole)) } else { Ok(()) }
    }
}

#[cold]
fn other_fields(whole: Source<'_>) -> Error {
    other_members(&whole.heap.typing().type_name_of(&whole.value()))
}

/// The error for a Rust type whose conversion disagrees with the declaration of its name.
#[cold]
pub fn other_members(name: &str) -> Error {
    Error::of_kind(ErrorKind::Type, format_args!("the Rust type has other members than the VM's `{name}`"))
}
