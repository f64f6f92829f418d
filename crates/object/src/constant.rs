//! Builds constants on the heap, and copies values so that they share no array or map.

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{Constant, Name, Type};

use crate::{Block, Container, Fault, Heap, Kind, Map, Root, Schema, StructValue, TypeId, Typing, Value};

impl Heap {
    /// Builds a constant of a type. Its arrays and maps are new, and read-only if asked.
    pub fn constant(&mut self, ty: TypeId, constant: &Constant, read_only: bool) -> Result<Root, Fault> {
        self.resolve_names_in(None, constant);
        self.root(&self.typing().build(ty, constant, read_only)?)
    }

    /// [`Heap::constant`], in a [root of code](Heap::code_root).
    pub fn code_constant(&mut self, ty: TypeId, constant: &Constant, read_only: bool) -> Result<Root, Fault> {
        self.resolve_names_in(None, constant);
        self.code_root(&self.typing().build(ty, constant, read_only)?)
    }

    /// Stores a constant in a global.
    pub fn set_global(&mut self, name: &Name, constant: &Constant) -> Result<(), Fault> {
        self.resolve_names_in(None, constant);
        self.globals().block()?.initialize(std::slice::from_ref(name), constant)
    }

    /// Copies a value and every array and map in it. Objects are shared.
    pub fn deep_copy<'h>(&'h self, value: Value<'h>) -> Result<Value<'h>, Fault> {
        // Each part goes in a place of the type that it came from, so the copy is well typed wherever the original is.
        // That holds only in one heap, and `words_of` refuses a value of another.
        self.words_of(&value);
        self.typing().loosened().copy_nested(value, 0)
    }

    /// Interns the types and the names of functions in a constant, so that it can be built without `&mut Heap`. They are
    /// those of the installed program, unless another is `staged`.
    pub(crate) fn resolve_names_in(&mut self, staged: Option<&Schema>, constant: &Constant) {
        let types = constant.named_types();
        for ty in &types {
            staged.unwrap_or(&self.schema).resolve(&mut self.types, ty);
        }
        if types.iter().any(|ty| matches!(ty, Type::Function(_))) {
            constant.visit_functions(&mut |function| _ = self.selector(&function.symbol.name));
        }
    }
}

impl<'h> Typing<'h> {
    /// The names in the constant must have been [resolved](Heap::resolve_names_in).
    pub(crate) fn build(self, ty: TypeId, constant: &Constant, read_only: bool) -> Result<Value<'h>, Fault> {
        let (heap, ty) = (self.heap, self.heap.required(ty));
        let build = |ty: TypeId, constant: &Constant| self.build(ty, constant, read_only);
        Ok(match (constant, &heap.types[ty].kind) {
            (Constant::None, _) => Value::None,
            (Constant::Bool(value), _) => Value::Bool(*value),
            (Constant::Int(value), _) => Value::Int(*value),
            (Constant::Float(value), _) => Value::Float(*value),
            (Constant::String(text), _) => heap.string(text)?,
            (Constant::Vec2(axes), _) => Value::Struct(StructValue::vector(heap, axes)),
            (Constant::Vec3(axes), _) => Value::Struct(StructValue::vector(heap, axes)),
            (Constant::Variant { index, fields: values, .. }, Kind::DataEnum) => {
                let fields = heap.types[ty].variants()[*index as usize].own_properties();
                Value::DataVariant(self.variant_from_fn(ty, *index, |at| build(fields[at].ty, &values[at].1))?)
            }
            (Constant::Variant { index, .. }, _) => Value::Variant(ty, *index),
            (Constant::Class(symbol), _) => self.schema().class_id(symbol).map_or(Value::None, Value::Class),
            (Constant::Function(function), _) => {
                self.constant_function(ty, function)?.map_or(Value::None, Value::Function)
            }
            (Constant::Any(held), _) => build(self.find_type(&held.0).expect("it has been resolved"), &held.1)?,
            (Constant::Struct(value), _) => {
                let fields = heap.types[ty].structure().own_properties();
                Value::Struct(self.struct_from_fn(ty, |index| build(fields[index].ty, &value.fields[index].1))?)
            }
            (Constant::Array(items), &Kind::Array(element)) => {
                let array = self.collect(ty, items.iter().map(|item| build(element, item)))?;
                if read_only {
                    Container::Array(array).make_read_only();
                }
                Value::Array(array)
            }
            (Constant::Map(entries), &Kind::Map(key_type, value_type)) => {
                let map = Map::new(self.heap, ty)?;
                for (key, value) in entries.iter() {
                    self.insert(map, &build(key_type, key)?, &build(value_type, value)?)?;
                }
                if read_only {
                    Container::Map(map).make_read_only();
                }
                Value::Map(map)
            }
            (Constant::Array(_) | Constant::Map(_), _) => unreachable!("a constant has the type of its holder"),
        })
    }

    fn copy_nested(self, value: Value<'h>, depth: usize) -> Result<Value<'h>, Fault> {
        let copy = |value: Value<'h>| {
            if depth < VALUE_NESTING { self.copy_nested(value, depth + 1) } else { Err(Fault::TooDeep) }
        };
        Ok(match value {
            Value::Array(array) if !array.element().has_containers => Value::Array(array.copy()?),
            Value::Array(array) => Value::Array(self.collect(array.ty(), array.iter().map(copy))?),
            Value::Map(map) => {
                let copied = Map::new(self.heap, map.ty())?;
                map.iter().try_for_each(|(key, value)| self.insert(copied, &key, &copy(value)?))?;
                Value::Map(copied)
            }
            Value::Struct(mut value) | Value::DataVariant(mut value) if !value.structure().containers.is_empty() => {
                for index in 0..value.structure().own_properties().len() {
                    let field = copy(value.get(index))?;
                    self.set_field(&mut value, index, &field)?;
                }
                value.into_value()
            }
            Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => value,
            Value::Variant(..) | Value::Struct(_) | Value::Object(_) | Value::Class(_) | Value::Function(_) => value,
            Value::DataVariant(_) => value,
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
        let value = self.typing.build(field.expect("a path names fields").ty, constant, self.is_constant(property))?;
        self.overwrite(property, &self.with_path(property, &path[1..], value)?)
    }
}
