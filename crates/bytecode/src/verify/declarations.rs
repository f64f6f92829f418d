//! The declarations of a program and its host by name, and the questions about types that need them.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Checked, require};
use crate::{ClassDef, Constant, EnumDef, Function, HostApi, Program, PropertyDef, StructDef, Symbol, Type};

pub struct Declarations<'p> {
    enums: HashMap<&'p Symbol, &'p EnumDef>,
    pub functions: HashMap<&'p Symbol, &'p Function>,
    pub globals: HashMap<&'p Symbol, &'p Type>,
    pub constants: HashMap<&'p Symbol, &'p Type>,
    pub classes: HashMap<&'p Symbol, &'p ClassDef>,
    structs: HashMap<&'p Symbol, &'p StructDef>,
    /// By the type that declares them.
    properties: HashMap<(Type, &'p str), &'p PropertyDef>,
    methods: HashMap<(Type, &'p str), &'p Function>,
}

impl<'p> Declarations<'p> {
    pub fn new(program: &'p Program, api: &'p HostApi) -> Self {
        let mut all = Self {
            enums: api.enums.iter().chain(&program.enums).map(|def| (&def.symbol, &**def)).collect(),
            functions: api.functions.iter().chain(&program.functions).map(|def| (&def.symbol, &**def)).collect(),
            globals: program.globals.iter().map(|def| (&def.symbol, &def.ty)).collect(),
            constants: program.constants.iter().map(|def| (&def.symbol, &def.ty)).collect(),
            classes: api.classes.iter().chain(&program.classes).map(|def| (&def.symbol, &**def)).collect(),
            structs: api.structs.iter().chain(&program.structs).map(|def| (&def.symbol, &**def)).collect(),
            properties: HashMap::new(),
            methods: HashMap::new(),
        };
        for def in api.classes.iter().chain(&program.classes) {
            all.add_members(Type::Object(def.symbol.clone()), &def.properties, &def.methods);
        }
        for def in api.structs.iter().chain(&program.structs) {
            all.add_members(Type::Struct(def.symbol.clone()), &def.fields, &def.methods);
        }
        for def in &program.interfaces {
            all.add_members(Type::Interface(def.symbol.clone()), &[], &def.methods);
        }
        all
    }

    /// Whether a value of one type may stand for another with no conversion.
    pub fn fits(&self, given: &Type, needed: &Type) -> bool {
        given == needed
            || match (given, needed) {
                (Type::Object(class), Type::Object(ancestor)) | (Type::Class(class), Type::Class(ancestor)) => {
                    self.chain(class).any(|def| def.symbol == *ancestor)
                }
                (Type::Object(class), Type::Interface(interface)) => {
                    self.chain(class).any(|def| def.interfaces.contains(interface))
                }
                (Type::Interface(_), Type::Object(ancestor)) => *ancestor == Symbol::object(),
                _ => false,
            }
    }

    /// A class, then its ancestors.
    pub fn chain(&self, class: &Symbol) -> impl Iterator<Item = &'p ClassDef> {
        std::iter::successors(self.classes.get(class), |def| self.classes.get(def.parent.as_ref()?)).copied()
    }

    /// The type of a property of a class, or of a field of a struct or vector.
    pub fn member_type(&self, owner: &Type, name: &str) -> Checked<Type> {
        if owner.axes().is_some_and(|axes| axes.contains(&name)) {
            return Ok(Type::Float);
        }
        let found = self.search(owner, |declarer| self.properties.get(&(declarer, name)).map(|def| def.ty.clone()));
        found.ok_or_else(|| format!("`{owner}` has no property `{name}`"))
    }

    /// What a class value gives under a property's name, which for a component is a class.
    pub fn default_type(&self, owner: &Type, name: &str) -> Checked<Type> {
        let holds_component = |declarer| self.properties.get(&(declarer, name)).map(|def| def.flags.component);
        Ok(match self.member_type(owner, name)? {
            Type::Object(class) if self.search(owner, holds_component) == Some(true) => Type::Class(class),
            other => other,
        })
    }

    pub fn method<'s>(&'s self, owner: &Type, name: &'s str) -> Checked<&'s Function> {
        let found = self.search(owner, |declarer| self.methods.get(&(declarer, name)).copied());
        found.ok_or_else(|| format!("`{owner}` has no method `{name}`"))
    }

    pub fn enumeration(&self, ty: &Type) -> Checked<&'p EnumDef> {
        let found = if let Type::Enum(symbol) = ty { self.enums.get(symbol).copied() } else { None };
        found.ok_or_else(|| format!("`{ty}` is not an enum"))
    }

    /// The fields of the variant at a position of an enum with data.
    pub fn variant_fields(&self, ty: &Type, variant: u32) -> Checked<&'p [PropertyDef]> {
        let def = self.enumeration(ty)?;
        require(def.has_data(), "the enum has no data")?;
        Ok(&def.variants.get(variant as usize).ok_or("there is no such variant")?.fields)
    }

    /// The types of the fields of a struct or vector, in order.
    pub fn field_types(&self, ty: &Type) -> Option<Vec<&'p Type>> {
        match ty {
            Type::Struct(symbol) => Some(self.structs.get(symbol)?.fields.iter().map(|field| &field.ty).collect()),
            _ => Some(vec![&Type::Float; ty.axes()?.len()]),
        }
    }

    /// Whether a constant is a value of a type. Constants share their parts, and can be far larger than their source,
    /// so it looks only so many levels down.
    pub fn holds(&self, ty: &Type, constant: &Constant, levels: u32) -> bool {
        let inner = |ty: &Type, constant: &Constant| levels == 0 || self.holds(ty, constant, levels - 1);
        match (constant, ty) {
            (Constant::None, _) => ty.is_nullable(),
            (_, Type::Optional(value)) => self.holds(value, constant, levels),
            (Constant::Bool(_), Type::Bool) | (Constant::Int(_), Type::Int) | (Constant::Float(_), Type::Float) => true,
            (Constant::String(_), Type::String) => true,
            (Constant::Vec2(_), Type::Vec2) | (Constant::Vec3(_), Type::Vec3) => true,
            (Constant::Variant { enumeration, name, index, fields }, Type::Enum(symbol)) if enumeration == symbol => {
                let variant = self.enums.get(symbol).and_then(|def| def.variants.get(*index as usize));
                variant.is_some_and(|variant| {
                    variant.name == *name
                        && variant.fields.len() == fields.len()
                        && variant.fields.iter().zip(&**fields).all(|(def, (_, field))| inner(&def.ty, field))
                })
            }
            (Constant::Struct(value), Type::Struct(symbol)) if value.symbol == *symbol => {
                self.field_types(ty).is_some_and(|types| {
                    types.len() == value.fields.len()
                        && types.into_iter().zip(&value.fields).all(|(ty, (_, field))| inner(ty, field))
                })
            }
            (Constant::Class(class), _) => self.fits(&Type::Class(class.clone()), ty),
            (Constant::Function(value), Type::Function(signature)) if value.signature == *signature => {
                self.functions.get(&value.symbol).is_some_and(|function| {
                    function.receiver.is_none()
                        && function.signature() == **signature
                        && function.closure.as_ref().map(|closure| closure.is_constant)
                            == value.is_closure.then_some(true)
                })
            }
            (Constant::Array(items), Type::Array(element)) => items.iter().all(|item| inner(element, item)),
            (Constant::Map(entries), Type::Map(keys, values)) => {
                entries.iter().all(|(key, value)| inner(keys, key) && inner(values, value))
            }
            (Constant::Any(held), Type::Any) => held.0 != Type::Any && inner(&held.0, &held.1),
            _ => false,
        }
    }

    fn add_members(&mut self, owner: Type, properties: &'p [PropertyDef], methods: &'p [Arc<Function>]) {
        self.properties.extend(properties.iter().map(|def| ((owner.clone(), &*def.name), def)));
        self.methods.extend(methods.iter().map(|def| ((owner.clone(), &**def.name()), &**def)));
    }

    /// Asks each type that could declare a member of `owner`, nearest first.
    fn search<T>(&self, owner: &Type, find: impl Fn(Type) -> Option<T>) -> Option<T> {
        match owner {
            Type::Object(class) => self.chain(class).find_map(|def| find(Type::Object(def.symbol.clone()))),
            Type::Interface(_) => find(owner.clone()).or_else(|| find(Type::Object(Symbol::object()))),
            _ => find(owner.clone()),
        }
    }
}
