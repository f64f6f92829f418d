//! The conversions that `#[derive(ScriptType)]` calls. A Rust type matches the native struct or enum of its name. The
//! number of members is checked too, in case a type that was never registered shares a name with one that was.

use std::sync::Arc;

use bpvm_bytecode::{Constant, Origin, StructConstant, Symbol};
use bpvm_object::{Heap, Kind, StructValue, TypeId, Value as Raw, Variants};

use super::{Built, FromScript, ScriptType, Source, Target, ToScript, build};
use crate::Result;

/// Reads a struct's fields in order.
pub struct StructReader<'h> {
    source: Source<'h>,
    value: StructValue<'h>,
    next: usize,
}

/// Builds a struct from its fields in order.
pub struct StructWriter<'h> {
    target: Target<'h>,
    fields: Vec<Raw<'h>>,
}

impl<'h> StructReader<'h> {
    pub fn new<T: ScriptType>(source: Source<'h>, name: &str, count: usize) -> Result<Self> {
        match &source.value {
            Raw::Struct(value) if is_native(source.heap, value.ty(), Kind::Struct, name, count) => {
                Ok(Self { value: value.clone(), source, next: 0 })
            }
            _ => Err(source.mismatch::<T>()),
        }
    }

    pub fn read<T: FromScript>(&mut self) -> Result<T> {
        self.next += 1;
        T::from_script(self.source.part(self.value.get(self.next - 1)))
    }
}

impl<'h> StructWriter<'h> {
    pub fn new<T: ScriptType>(target: Target<'h>, name: &str, count: usize) -> Result<Self> {
        let ty = native_target::<T>(target, Kind::Struct, name, count)?;
        Ok(Self { target: Target { ty, ..target }, fields: Vec::with_capacity(count) })
    }

    pub fn write(&mut self, value: &impl ToScript) -> Result<()> {
        let Target { heap, ty } = self.target;
        let field = &heap.type_info(ty).structure().own_properties()[self.fields.len()];
        self.fields.push(build(heap, field.ty, value)?);
        Ok(())
    }

    pub fn finish(self) -> Result<Built<'h>> {
        Ok(Built(Raw::Struct(StructValue::new(self.target.heap, self.target.ty, self.fields)?)))
    }
}

pub fn read_variant<T: ScriptType + Variants>(source: Source<'_>, name: &str, count: usize) -> Result<T> {
    match source.value {
        Raw::Variant(ty, position) if is_native(source.heap, ty, Kind::Enum, name, count) => Ok(T::at(position)),
        _ => Err(source.mismatch::<T>()),
    }
}

pub fn write_variant<'h, T: ScriptType + Variants>(
    target: Target<'h>,
    name: &str,
    count: usize,
    value: &T,
) -> Result<Built<'h>> {
    Ok(Built(Raw::Variant(native_target::<T>(target, Kind::Enum, name, count)?, value.position())))
}

pub fn struct_constant<const N: usize>(name: &str, fields: [(&str, Constant); N]) -> Constant {
    let fields = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Constant::Struct(Arc::new(StructConstant { symbol: Symbol::native(name), fields }))
}

pub fn variant_constant(name: &str, variants: &[&str], value: &impl Variants) -> Constant {
    let index = value.position();
    let (enumeration, name) = (Symbol::native(name), variants[index as usize].into());
    Constant::Variant { enumeration, name, index, fields: Arc::default() }
}

fn native_target<T: ScriptType>(target: Target<'_>, kind: Kind, name: &str, count: usize) -> Result<TypeId> {
    let ty = target.concrete::<T>()?;
    if is_native(target.heap, ty, kind, name, count) { Ok(ty) } else { Err(target.mismatch(name)) }
}

fn is_native(heap: &Heap, ty: TypeId, kind: Kind, name: &str, count: usize) -> bool {
    let info = heap.type_info(ty);
    let (symbol, members) = match info.kind {
        _ if info.kind != kind => return false,
        Kind::Struct => (&info.structure().symbol, info.structure().own_properties().len()),
        _ => (&info.enumeration().symbol, info.enumeration().variants.len()),
    };
    symbol.origin == Origin::Native && &*symbol.name == name && members == count
}
