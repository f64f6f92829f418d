//! The variants of enums, which Rust copies and keeps by name so that they stay good across reloads.

use bpvm_bytecode::{Name, Symbol};
use bpvm_object::{self as object, Heap, Kind, TypeId, Value as Raw};

use super::{Value, find_type};
use crate::convert::build;
use crate::{Context, Error, ErrorKind, Result, Type};

/// A variant of an enum, by name. It is a value by itself unless it has fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub(super) enumeration: Symbol,
    pub(super) name: Name,
}

/// A variant that has fields, with a copy of them. [`Variant::with_fields`] makes one.
///
/// ```
/// use bpvm::{DataVariant, Variant};
///
/// let mut vm = bpvm::Vm::builder().build()?;
/// vm.load_source("spell.bps", "enum Effect { Stun, Damage(amount: float) } var last: Effect;")?;
/// vm.set_global("last", Variant::new("Effect", "Damage").with_fields([("amount", 3.0.into())]))?;
/// let last: DataVariant = vm.global("last")?;
/// assert_eq!((last.variant().name(), last.get("amount")?), ("Damage", &3.0.into()));
/// # Ok::<(), bpvm::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct DataVariant {
    pub(super) variant: Variant,
    pub(super) fields: Vec<(Name, Value)>,
}

impl Variant {
    /// Names a variant, as in `Variant::new("Team", "Red")`. The names are looked up when the value is used.
    pub fn new(enumeration: &str, name: &str) -> Self {
        Self { enumeration: Symbol::script(enumeration), name: name.into() }
    }

    /// The name of the enum.
    pub fn enum_name(&self) -> &str {
        &self.enumeration.name
    }

    /// The name of the variant.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Gives it a value for every field, in any order. They are checked when it goes to the VM.
    pub fn with_fields<'a>(self, fields: impl IntoIterator<Item = (&'a str, Value)>) -> DataVariant {
        DataVariant { variant: self, fields: fields.into_iter().map(|(name, value)| (name.into(), value)).collect() }
    }

    /// The name and type of each of its fields, in order.
    pub fn fields(&self, cx: &Context) -> Result<Vec<(String, Type)>> {
        let (_, _, fields) = self.find(cx.heap())?;
        Ok(fields.iter().map(|field| (field.name().to_string(), Type::bare(field.def.ty.clone()))).collect())
    }

    /// The value of this variant in which every field has its default.
    pub fn default_value(&self, cx: &mut Context) -> Result<Value> {
        let declared = self.find(cx.heap())?.2.to_vec();
        Ok(self.clone().into_value(super::default_fields(cx, &declared)?))
    }

    pub(crate) fn of(heap: &Heap, ty: TypeId, position: u32) -> Self {
        let def = heap.type_info(ty).enumeration();
        Self { enumeration: def.symbol.clone(), name: def.variants[position as usize].name.clone() }
    }

    pub(crate) fn into_value(self, fields: Vec<(Name, Value)>) -> Value {
        if fields.is_empty() { Value::Variant(self) } else { Value::DataVariant(DataVariant { variant: self, fields }) }
    }

    pub(super) fn build<'h>(&self, heap: &'h Heap, given: &[(Name, Value)]) -> Result<Raw<'h>> {
        let (ty, position, declared) = self.find(heap)?;
        if let Some((name, _)) = given.iter().find(|(name, _)| declared.iter().all(|field| field.name() != name)) {
            return Err(self.lacks(name));
        }
        if heap.type_info(ty).kind == Kind::Enum {
            return Ok(Raw::Variant(ty, position));
        }
        let field = |field: &object::Property| {
            let Some((_, value)) = given.iter().find(|(name, _)| name == field.name()) else {
                let message = format!("`{}.{}` needs a value for `{}`", self.enumeration, self.name, field.name());
                return Err(Error::of_kind(ErrorKind::Type, message));
            };
            build(heap, field.ty, value)
        };
        let fields: Vec<_> = declared.iter().map(field).collect::<Result<_>>()?;
        Ok(Raw::DataVariant(heap.typing().new_variant(ty, position, fields)?))
    }

    /// Its enum, its position there, and its fields.
    fn find<'h>(&self, heap: &'h Heap) -> Result<(TypeId, u32, &'h [object::Property])> {
        let ty = find_enum(heap, &self.enumeration)?;
        let info = heap.type_info(ty);
        let position = info.enumeration().variants.iter().position(|variant| variant.name == self.name);
        let missing = || Error::not_found(format_args!("`{}` has no variant `{}`", self.enumeration, self.name));
        let position = position.ok_or_else(missing)?;
        Ok((ty, position as u32, info.variants().get(position).map_or(&[], |variant| variant.own_properties())))
    }

    fn lacks(&self, field: &str) -> Error {
        Error::not_found(format_args!("`{}.{}` has no field `{field}`", self.enumeration, self.name))
    }
}

impl DataVariant {
    /// Which variant it is.
    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// A field.
    pub fn get(&self, field: &str) -> Result<&Value> {
        Ok(&self.fields[self.position(field)?].1)
    }

    /// Changes a field. Its type is checked when the variant goes to the VM.
    pub fn set(&mut self, field: &str, value: impl Into<Value>) -> Result<()> {
        let position = self.position(field)?;
        self.fields[position].1 = value.into();
        Ok(())
    }

    /// Every field and its name.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.fields.iter().map(|(name, value)| (&**name, value))
    }

    fn position(&self, field: &str) -> Result<usize> {
        self.fields.iter().position(|(name, _)| &**name == field).ok_or_else(|| self.variant.lacks(field))
    }
}

/// The enum that a name means, with or without data.
pub(crate) fn find_enum(heap: &Heap, symbol: &Symbol) -> Result<TypeId> {
    find_type(heap, symbol, Kind::Enum, "enum").or_else(|_| find_type(heap, symbol, Kind::DataEnum, "enum"))
}
