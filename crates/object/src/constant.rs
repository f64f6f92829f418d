//! Builds constants on the heap, and copies values so that they share no array or map.

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{Constant, Name};

use crate::{Array, Block, Fault, Heap, Kind, Map, Root, StructValue, TypeId, Value};

impl Heap {
    /// Builds a constant of a type. Its arrays and maps are new, and read-only if asked.
    pub fn constant(&mut self, ty: TypeId, constant: &Constant, read_only: bool) -> Result<Root, Fault> {
        self.resolve_types_in(constant);
        self.root(&self.build(ty, constant, read_only)?)
    }

    /// Stores a constant in a global.
    pub fn set_global(&mut self, name: &Name, constant: &Constant) -> Result<(), Fault> {
        self.resolve_types_in(constant);
        self.globals().block()?.initialize(std::slice::from_ref(name), constant)
    }

    /// Copies a value and every array and map in it. Objects are shared.
    pub fn deep_copy<'h>(&'h self, value: Value<'h>) -> Result<Value<'h>, Fault> {
        self.copy_nested(value, 0)
    }

    /// Interns the types of the values that a constant holds as `any`, so that it can be built without `&mut self`.
    pub(crate) fn resolve_types_in(&mut self, constant: &Constant) {
        match constant {
            Constant::Struct(value) => value.fields.iter().for_each(|(_, field)| self.resolve_types_in(field)),
            Constant::Array(items) => items.iter().for_each(|item| self.resolve_types_in(item)),
            Constant::Map(entries) => entries.iter().for_each(|(_, value)| self.resolve_types_in(value)),
            Constant::Any(held) => {
                let id = self.resolve(&held.0);
                self.held_types.insert(held.0.clone(), id);
                self.resolve_types_in(&held.1);
            }
            _ => {}
        }
    }

    fn build(&self, ty: TypeId, constant: &Constant, read_only: bool) -> Result<Value<'_>, Fault> {
        let build = |ty: TypeId, constant: &Constant| self.build(ty, constant, read_only);
        Ok(match (constant, &self.types[ty].kind) {
            (Constant::None, _) => Value::None,
            (Constant::Bool(value), _) => Value::Bool(*value),
            (Constant::Int(value), _) => Value::Int(*value),
            (Constant::Float(value), _) => Value::Float(*value),
            (Constant::String(text), _) => self.string(text)?,
            (Constant::Vec2(axes), _) => Value::Struct(StructValue::vector(self, axes)),
            (Constant::Vec3(axes), _) => Value::Struct(StructValue::vector(self, axes)),
            (Constant::Variant { index, .. }, _) => Value::Variant(ty, *index),
            (Constant::Class(symbol), _) => self.hierarchy().class_id(symbol).map_or(Value::None, Value::Class),
            (Constant::Any(held), _) => build(self.held_types[&held.0], &held.1)?,
            (Constant::Struct(value), _) => {
                let fields = self.types[ty].structure().own_properties().iter().zip(&value.fields);
                let values: Result<Vec<_>, _> = fields.map(|(field, (_, value))| build(field.ty, value)).collect();
                Value::Struct(StructValue::new(self, ty, values?)?)
            }
            (Constant::Array(items), &Kind::Array(element)) => {
                let array = Array::collect(self, ty, items.iter().map(|item| build(element, item)))?;
                if read_only {
                    array.make_read_only();
                }
                Value::Array(array)
            }
            (Constant::Map(entries), &Kind::Map(key_type, value_type)) => {
                let map = Map::new(self, ty)?;
                for (key, value) in entries.iter() {
                    map.insert(&build(key_type, key)?, &build(value_type, value)?)?;
                }
                if read_only {
                    map.make_read_only();
                }
                Value::Map(map)
            }
            (Constant::Array(_) | Constant::Map(_), _) => unreachable!("a constant has the type of its holder"),
        })
    }

    fn copy_nested<'h>(&'h self, value: Value<'h>, depth: usize) -> Result<Value<'h>, Fault> {
        let copy = |value: Value<'h>| {
            if depth < VALUE_NESTING { self.copy_nested(value, depth + 1) } else { Err(Fault::TooDeep) }
        };
        Ok(match value {
            Value::Array(array) if !array.element().has_containers => Value::Array(array.copy()?),
            Value::Array(array) => Value::Array(Array::collect(self, array.ty(), array.iter().map(copy))?),
            Value::Map(map) => {
                let copied = Map::new(self, map.ty())?;
                map.iter().try_for_each(|(key, value)| copied.insert(&key, &copy(value)?))?;
                Value::Map(copied)
            }
            Value::Struct(value) if self.types[value.ty()].has_containers => Value::Struct(StructValue::new(
                self,
                value.ty(),
                value.fields().map(copy).collect::<Result<Vec<_>, _>>()?,
            )?),
            other => other,
        })
    }
}

impl Block<'_> {
    /// Stores a constant in a property, or in a path of fields inside one.
    pub(crate) fn initialize(&self, path: &[Name], constant: &Constant) -> Result<(), Fault> {
        let heap = self.heap();
        let property = self.structure().find_property(&path[0]).expect("a default names a property");
        let field =
            path[1..].iter().try_fold(property, |outer, name| heap.types[outer.ty].structure().own_property(name));
        let value = heap.build(field.expect("a path names fields").ty, constant, self.is_constant(property))?;
        self.overwrite(property, &self.with_path(property, &path[1..], value)?)
    }
}
