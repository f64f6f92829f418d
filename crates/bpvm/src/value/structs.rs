//! Structs, which Rust copies and keeps by name so that they stay good across reloads.

use bpvm_bytecode::{Name, Symbol};
use bpvm_object::{self as object, Heap, Kind, TypeId, Value as Raw};

use super::Value;
use crate::convert::{build, read};
use crate::{Context, Error, Result};

/// A copy of a struct's fields, by name. [`Struct::default_value`](crate::Struct::default_value) makes a new one.
#[derive(Clone, Debug, PartialEq)]
pub struct StructValue {
    pub(crate) symbol: Symbol,
    pub(crate) fields: Vec<(Name, Value)>,
}

impl StructValue {
    /// The name of the struct.
    pub fn name(&self) -> &str {
        &self.symbol.name
    }

    /// A field.
    pub fn get(&self, field: &str) -> Result<&Value> {
        Ok(&self.fields[self.position(field)?].1)
    }

    /// Changes a field. Its type is checked when the struct goes to the VM.
    pub fn set(&mut self, field: &str, value: impl Into<Value>) -> Result<()> {
        let position = self.position(field)?;
        self.fields[position].1 = value.into();
        Ok(())
    }

    /// Every field and its name, in order.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.fields.iter().map(|(name, value)| (&**name, value))
    }

    fn position(&self, field: &str) -> Result<usize> {
        let position = self.fields.iter().position(|(name, _)| &**name == field);
        position.ok_or_else(|| Error::not_found(format_args!("this `{}` has no field `{field}`", self.symbol)))
    }

    pub(super) fn build<'h>(&self, heap: &'h Heap) -> Result<Raw<'h>> {
        let ty = find_type(heap, &self.symbol, Kind::Struct, "struct")?;
        let declared = heap.type_info(ty).structure().own_properties().iter();
        let fields = declared.map(|field| build(heap, field.ty, self.get(field.name())?));
        Ok(Raw::Struct(object::StructValue::new(heap, ty, fields.collect::<Result<Vec<_>>>()?)?))
    }
}

/// The default of each of some fields.
pub(crate) fn default_fields(cx: &mut Context, fields: &[object::Property]) -> Result<Vec<(Name, Value)>> {
    let field = |field: &object::Property| {
        let default = cx.machine.constant(field.ty, &field.def.default)?;
        Ok((field.name().clone(), read(cx.heap(), cx.heap().get(&default))?))
    };
    fields.iter().map(field).collect()
}

/// The struct or enum that a name means: the one of that origin, or else the host's.
pub(crate) fn find_type(heap: &Heap, symbol: &Symbol, kind: Kind, what: &str) -> Result<TypeId> {
    let schema = heap.schema();
    let found = schema.type_id(symbol).or_else(|| schema.type_id(&symbol.to_native()));
    let found = found.filter(|&ty| heap.type_info(ty).kind == kind);
    found.ok_or_else(|| Error::not_found(format_args!("there is no {what} `{symbol}`")))
}
