//! Converts between a script's values, Bevy's dynamic values and the game's own, by a [`Shape`].

use std::any::TypeId;
use std::sync::Arc;

use bevy_asset::uuid::Uuid;
use bevy_asset::{StrongHandle, UntypedHandle};
use bevy_reflect::array::DynamicArray;
use bevy_reflect::enums::{DynamicEnum, DynamicVariant, VariantType};
use bevy_reflect::list::DynamicList;
use bevy_reflect::map::DynamicMap;
use bevy_reflect::set::DynamicSet;
use bevy_reflect::structs::DynamicStruct;
use bevy_reflect::tuple::DynamicTuple;
use bevy_reflect::tuple_struct::DynamicTupleStruct;
use bevy_reflect::{PartialReflect, ReflectRef};
use bpvm::define::{Built, FieldReader, FieldWriter, Source, Target};
use bpvm::{Error, Result, Value};

use super::Dynamic;
use super::leaves::unexpected;
use super::shape::{Form, Member, Record, Shape};
use crate::ScriptAsset;

impl Shape {
    /// Makes a dynamic value from a script's.
    pub fn read(&self, source: Source<'_>) -> Result<Dynamic> {
        Ok(match self {
            Self::Leaf(leaf) => (leaf.read)(source)?,
            Self::Asset(ty) => dynamic_handle(&source.read()?, *ty)?,
            Self::Struct(_, record) => record.as_struct(record.read(source.structure(&record.name)?)?),
            Self::Enum { name, variants, .. } => {
                let (index, fields) = source.variant(name)?;
                let record =
                    variants.get(index).ok_or_else(|| Error::new(format!("`{name}` has other variants here")))?;
                record.as_variant(index, record.read(fields)?)
            }
            Self::Optional(_) if source.is_none() => option(None),
            Self::Optional(shape) => option(Some(shape.read(source)?)),
            Self::List(shape) => Box::new(DynamicList::from_iter(source.elements(|element| shape.read(element))?)),
            Self::Array(shape, length) => {
                let elements = source.elements(|element| shape.read(element))?;
                if elements.len() != *length {
                    return Err(Error::new(format!("the array must have {length} elements, not {}", elements.len())));
                }
                Box::new(DynamicArray::from_iter(elements))
            }
            Self::Set(shape) => Box::new(DynamicSet::from_iter(source.elements(|element| shape.read(element))?)),
            Self::Map(keys, values) => Box::new(DynamicMap::from_iter(
                source.entries(|key, value| Ok((keys.read(key)?, values.read(value)?)))?,
            )),
        })
    }

    /// Makes a dynamic value from the game's. Bevy's own copy fails if any field cannot be cloned, even one that is not needed.
    pub fn copy(&self, value: &dyn PartialReflect) -> Result<Dynamic> {
        Ok(match (self, value.reflect_ref()) {
            (Self::Leaf(_), _) => value.reflect_clone().map_err(Error::new)?.into_partial_reflect(),
            (Self::Asset(ty), _) => dynamic_handle(&script_asset(value, *ty)?, *ty)?,
            (Self::Struct(_, record), _) => record.as_struct(record.copy(value)?),
            (Self::Enum { variants, .. }, ReflectRef::Enum(it)) => {
                let record = variants.get(it.variant_index()).ok_or_else(|| unexpected(value))?;
                record.as_variant(it.variant_index(), record.copy(value)?)
            }
            (Self::Optional(shape), ReflectRef::Enum(it)) => {
                option(it.field_at(0).map(|it| shape.copy(it)).transpose()?)
            }
            (Self::List(shape), ReflectRef::List(it)) => {
                Box::new(it.iter().map(|element| shape.copy(element)).collect::<Result<DynamicList>>()?)
            }
            (Self::Array(shape, _), ReflectRef::Array(it)) => {
                Box::new(it.iter().map(|element| shape.copy(element)).collect::<Result<DynamicArray>>()?)
            }
            (Self::Set(shape), ReflectRef::Set(it)) => {
                Box::new(it.iter().map(|element| shape.copy(element)).collect::<Result<DynamicSet>>()?)
            }
            (Self::Map(keys, values), ReflectRef::Map(it)) => {
                let entries = it.iter().map(|(key, value)| Ok((keys.copy(key)?, values.copy(value)?)));
                Box::new(entries.collect::<Result<DynamicMap>>()?)
            }
            _ => return Err(unexpected(value)),
        })
    }

    /// Makes a script's value from one that [`copy`](Self::copy) has made.
    pub fn write<'h>(&self, value: &dyn PartialReflect, target: Target<'h>) -> Result<Built<'h>> {
        match (self, value.reflect_ref()) {
            (Self::Leaf(leaf), _) => (leaf.write)(value, target),
            (Self::Asset(ty), _) => target.write(&script_asset(value, *ty)?),
            (Self::Struct(_, record), _) => record.write(value, target.structure(&record.name)?),
            (Self::Enum { name, variants, .. }, ReflectRef::Enum(it)) => {
                let record = variants.get(it.variant_index()).ok_or_else(|| unexpected(value))?;
                record.write(value, target.variant(name, it.variant_index())?)
            }
            (Self::Optional(shape), ReflectRef::Enum(it)) => match it.field_at(0) {
                Some(value) => shape.write(value, target),
                None => target.write(&Value::None),
            },
            (Self::List(shape), ReflectRef::List(it)) => target.array(it.iter(), |it, target| shape.write(it, target)),
            (Self::Array(shape, _), ReflectRef::Array(it)) => {
                target.array(it.iter(), |it, target| shape.write(it, target))
            }
            (Self::Set(shape), ReflectRef::Set(it)) => target.array(it.iter(), |it, target| shape.write(it, target)),
            (Self::Map(keys, values), ReflectRef::Map(it)) => target.map(
                it.iter(),
                |key, target| keys.write(key, target),
                |value, target| values.write(value, target),
            ),
            _ => Err(unexpected(value)),
        }
    }
}

impl Record {
    fn read(&self, mut fields: FieldReader<'_>) -> Result<Vec<Dynamic>> {
        let read =
            |member: &Member| member.shape.read(fields.next_field()?).map_err(|error| self.in_field(member, error));
        let values = self.members.iter().map(read).collect::<Result<_>>()?;
        fields.finish()?;
        Ok(values)
    }

    fn copy(&self, value: &dyn PartialReflect) -> Result<Vec<Dynamic>> {
        self.members.iter().map(|member| member.shape.copy(field_at(value, member.position)?)).collect()
    }

    fn write<'h>(&self, copy: &dyn PartialReflect, mut fields: FieldWriter<'h>) -> Result<Built<'h>> {
        for (position, member) in self.members.iter().enumerate() {
            let written = fields.write_with(|target| member.shape.write(field_at(copy, position)?, target));
            written.map_err(|error| self.in_field(member, error))?;
        }
        fields.finish()
    }

    fn in_field(&self, member: &Member, error: Error) -> Error {
        error.context(format_args!("in `{}.{}`", self.name, member.name))
    }

    fn by_name(&self, values: Vec<Dynamic>) -> DynamicStruct {
        self.members.iter().map(|member| member.name.as_str()).zip(values).collect()
    }

    fn as_struct(&self, values: Vec<Dynamic>) -> Dynamic {
        match self.form {
            Form::Tuple => Box::new(DynamicTuple::from_iter(values)),
            Form::Declared(VariantType::Tuple) => Box::new(DynamicTupleStruct::from_iter(values)),
            Form::Declared(VariantType::Struct | VariantType::Unit) => Box::new(self.by_name(values)),
        }
    }

    fn as_variant(&self, index: usize, values: Vec<Dynamic>) -> Dynamic {
        let fields = match self.form {
            Form::Declared(VariantType::Struct) => DynamicVariant::Struct(self.by_name(values)),
            Form::Declared(VariantType::Tuple) | Form::Tuple => DynamicVariant::Tuple(DynamicTuple::from_iter(values)),
            Form::Declared(VariantType::Unit) => DynamicVariant::Unit,
        };
        Box::new(DynamicEnum::new_with_index(index, &self.name, fields))
    }
}

pub fn field_at(value: &dyn PartialReflect, position: usize) -> Result<&dyn PartialReflect> {
    let field = match value.reflect_ref() {
        ReflectRef::Struct(it) => it.field_at(position),
        ReflectRef::TupleStruct(it) => it.field(position),
        ReflectRef::Tuple(it) => it.field(position),
        ReflectRef::Enum(it) => it.field_at(position),
        _ => None,
    };
    field.ok_or_else(|| unexpected(value))
}

fn variant_with(index: usize, name: &str, value: Dynamic) -> Dynamic {
    Box::new(DynamicEnum::new_with_index(index, name, DynamicTuple::from_iter([value])))
}

fn option(value: Option<Dynamic>) -> Dynamic {
    match value {
        Some(value) => variant_with(1, "Some", value),
        None => Box::new(DynamicEnum::new_with_index(0, "None", DynamicVariant::Unit)),
    }
}

/// Bevy reflects a `Handle<A>` as an enum, which needs no knowledge of `A` to take apart.
fn script_asset(handle: &dyn PartialReflect, type_id: TypeId) -> Result<ScriptAsset> {
    let inner = field_at(handle, 0)?;
    let strong = inner.try_downcast_ref::<Arc<StrongHandle>>().cloned().map(UntypedHandle::Strong);
    let by_uuid = || inner.try_downcast_ref::<Uuid>().map(|&uuid| UntypedHandle::Uuid { type_id, uuid });
    strong.or_else(by_uuid).map(ScriptAsset::from).ok_or_else(|| unexpected(handle))
}

fn dynamic_handle(asset: &ScriptAsset, ty: TypeId) -> Result<Dynamic> {
    match asset.handle_of_type(ty) {
        Some(UntypedHandle::Strong(strong)) => Ok(variant_with(0, "Strong", Box::new(strong))),
        Some(UntypedHandle::Uuid { uuid, .. }) => Ok(variant_with(1, "Uuid", Box::new(uuid))),
        None => Err(Error::new(format!("the asset {asset:?} is not of the type that this field holds"))),
    }
}
