//! Values that are built from constants, and the types that those name.

use std::collections::HashMap;
use std::rc::Rc;

use bpvm_bytecode::{Constant, Name, Symbol, Type};
use bpvm_compiler::model::{Bindings, Definition, Model, VariableId};
use bpvm_compiler::types::{Ty, TyKind};

use super::classes::Class;
use super::value::{Array, Map};
use super::{Evaluator, Value};

/// Every declared type that is not generic, and each instance that the type of a variable mentions.
pub fn named_types(model: &Model) -> HashMap<Symbol, Ty> {
    let declarations = (model.class_ids().map(Definition::Class))
        .chain(model.struct_ids().map(Definition::Struct))
        .chain(model.enum_ids().map(Definition::Enum))
        .chain(model.interface_ids().map(Definition::Interface));
    let declared = declarations.filter_map(|definition| model.own_type(definition));
    let mut pending: Vec<Ty> = declared.chain(model.variables.iter().map(|variable| variable.ty)).collect();
    let mut named = HashMap::new();
    while let Some(ty) = pending.pop() {
        pending.extend(model.types.parts(ty));
        if let TyKind::Class(_) = model.types[ty] {
            pending.push(model.object_type(ty));
        } else if model.owner_of(ty).is_some() && !model.types.has_parameters(ty) {
            named.insert(model.symbol_of(ty), ty);
        }
    }
    named
}

impl<'a> Evaluator<'a> {
    /// The type decides what is built, so a constant of a generic declaration serves every instance.
    pub(super) fn build(&mut self, ty: Ty, constant: &Constant, is_read_only: bool) -> Value {
        let (model, held) = (self.model, self.model.types.unwrapped(ty));
        match (constant, model.types[held]) {
            (Constant::None, _) if model.types.is_nullable(ty) => Value::None,
            (Constant::None, _) => self.build(ty, &model.start_value(ty).expect("the type is sound"), is_read_only),
            (&Constant::Bool(value), _) => Value::Bool(value),
            (&Constant::Int(value), _) => Value::Int(value),
            (&Constant::Float(value), _) => Value::Float(value),
            (Constant::String(text), _) => Value::String(Rc::from(&**text)),
            (&Constant::Vec2(axes), _) => Value::vector(axes),
            (&Constant::Vec3(axes), _) => Value::vector(axes),
            (Constant::Class(symbol), _) => match self.named_types.get(symbol) {
                Some(&object) => Value::Class(Class::of(model, object)),
                None => self.unknown_instance(),
            },
            (Constant::Function(function), _) => match self.constant_function(&function.symbol, held) {
                Some(function) => Value::Function(function),
                None => self.unknown_instance(),
            },
            (Constant::Any(inner), _) => match self.resolve(&inner.0) {
                Some(own) => self.build(own, &inner.1, is_read_only),
                None => self.unknown_instance(),
            },
            (Constant::Struct(value), _) => {
                Value::Struct(held, self.build_fields(held, 0, &value.fields, is_read_only))
            }
            (Constant::Variant { index, fields, .. }, _) => {
                Value::Variant(held, *index, self.build_fields(held, *index, fields, is_read_only))
            }
            (Constant::Array(items), TyKind::Array(element)) => {
                let items = items.iter().map(|item| self.build(element, item, is_read_only)).collect();
                self.arrays.push(Array { ty: held, items, is_read_only, loops: Vec::new() });
                Value::Array(self.arrays.len() - 1)
            }
            (Constant::Map(entries), TyKind::Map(keys, values)) => {
                let mut build = |ty, constant| self.build(ty, constant, is_read_only);
                let entries = entries.iter().map(|(key, value)| (build(keys, key), build(values, value))).collect();
                self.maps.push(Map { ty: held, entries, is_read_only, changes: 0 });
                Value::Map(self.maps.len() - 1)
            }
            _ => panic!("the checker took {constant} for {}", model.types.lower(ty)),
        }
    }

    pub(super) fn start_value(&mut self, ty: Ty) -> Value {
        self.build(ty, &Constant::None, false)
    }

    /// A new copy of the default of a field or parameter, or of a global's constant initializer.
    pub(super) fn default_of(&mut self, variable: VariableId, bindings: &Bindings) -> Value {
        let variable = &self.model[variable];
        let ty = self.model.substitute(variable.ty, bindings);
        self.build(ty, variable.value.as_ref().unwrap_or(&Constant::None), false)
    }

    /// Those of a struct, or of one variant of an enum. A vector has none that are declared.
    pub(super) fn fields_of(&self, ty: Ty, variant: u32) -> &'a [VariableId] {
        match self.model.types[ty] {
            TyKind::Struct(id) => &self.model[id].fields,
            TyKind::Enum(id) => &self.model[id].fields[variant as usize],
            _ => &[],
        }
    }

    fn build_fields(&mut self, ty: Ty, variant: u32, values: &[(Name, Constant)], is_read_only: bool) -> Vec<Value> {
        let model = self.model;
        let types = self.fields_of(ty, variant).iter().map(|&field| model.member_type(ty, model[field].ty));
        types.zip(values).map(|(ty, (_, value))| self.build(ty, value, is_read_only)).collect()
    }

    /// The type of a constant that is in an `any`, or of a part of one.
    fn resolve(&self, ty: &Type) -> Option<Ty> {
        let model = self.model;
        Some(match ty {
            Type::Bool => Ty::BOOL,
            Type::Int => Ty::INT,
            Type::Float => Ty::FLOAT,
            Type::String => Ty::STRING,
            Type::Vec2 => Ty::VEC2,
            Type::Vec3 => Ty::VEC3,
            Type::Any => Ty::ANY,
            Type::Struct(symbol) | Type::Enum(symbol) | Type::Object(symbol) | Type::Interface(symbol) => {
                *self.named_types.get(symbol)?
            }
            Type::Class(symbol) => model.class_value_type(*self.named_types.get(symbol)?),
            Type::Array(element) => model.intern(TyKind::Array(self.resolve(element)?)),
            Type::Map(key, value) => model.intern(TyKind::Map(self.resolve(key)?, self.resolve(value)?)),
            Type::Optional(value) => model.optional(self.resolve(value)?),
            Type::Function(signature) => {
                let parameters: Vec<Ty> = signature.params.iter().map(|ty| self.resolve(ty)).collect::<Option<_>>()?;
                let result = signature.result.as_ref().map_or(Some(Ty::VOID), |ty| self.resolve(ty))?;
                self.function_type(&parameters, result, signature.is_async)
            }
        })
    }

    /// Gives up on a constant that names an instance which no variable has in its type.
    fn unknown_instance(&mut self) -> Value {
        self.give_up();
        Value::None
    }
}
