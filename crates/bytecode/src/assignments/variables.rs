//! A program's variables, and the fields and containers inside them.

use std::collections::{HashMap, HashSet};

use super::Variable;
use crate::{ClassDef, HostApi, Name, Origin, Program, PropertyDef, Representation, StructDef, Symbol, Type};

/// A variable, or a field that is stored inline in one.
#[derive(Clone)]
pub(super) struct Part<'p> {
    pub variable: Variable,
    pub fields: Vec<Name>,
    pub ty: &'p Type,
}

pub(super) struct Variables<'p> {
    globals: HashMap<&'p Symbol, &'p Type>,
    classes: HashMap<&'p Symbol, &'p ClassDef>,
    structs: HashMap<&'p Symbol, &'p StructDef>,
    /// By name, each with the class that declares it.
    properties: HashMap<&'p str, Vec<(&'p Symbol, &'p PropertyDef)>>,
    structs_with_containers: HashSet<&'p Symbol>,
}

impl<'p> Variables<'p> {
    pub fn new(program: &'p Program, api: &'p HostApi) -> Self {
        let mut variables = Self {
            globals: program.globals.iter().map(|def| (&def.symbol, &def.ty)).collect(),
            classes: HashMap::new(),
            structs: HashMap::new(),
            properties: HashMap::new(),
            structs_with_containers: HashSet::new(),
        };
        for class in api.classes.iter().chain(&program.classes) {
            variables.classes.insert(&class.symbol, class);
            for property in &class.properties {
                variables.properties.entry(&property.name).or_default().push((&class.symbol, property));
            }
        }
        // A struct comes after those that it holds inline, so one pass is enough.
        for def in api.structs.iter().chain(&program.structs) {
            variables.structs.insert(&def.symbol, def);
            if def.fields.iter().any(|field| variables.holds_container(&field.ty)) {
                variables.structs_with_containers.insert(&def.symbol);
            }
        }
        variables
    }

    /// Whether a copy of a value of this type can share an array or a map with the original.
    pub fn holds_container(&self, ty: &Type) -> bool {
        let info = ty.kind_info();
        let is_inline = info.representation == Representation::Inline;
        info.may_be_container
            || matches!(ty, Type::Struct(symbol) if self.structs_with_containers.contains(symbol))
            || is_inline && ty.parts().into_iter().any(|part| self.holds_container(part))
    }

    pub fn global(&self, symbol: &Symbol) -> Option<Part<'p>> {
        Some(Part {
            variable: Variable::Global(symbol.name.clone()),
            fields: Vec::new(),
            ty: self.globals.get(symbol)?,
        })
    }

    /// The property that a name means on a value of a type.
    pub fn property(&self, object: &Type, name: &str) -> Option<Part<'p>> {
        let Type::Object(class) = object else { return None };
        self.chain(class).find_map(|class| {
            let property = class.properties.iter().find(|property| &*property.name == name)?;
            Some(property_part(&class.symbol, property))
        })
    }

    /// The properties of this name, in whatever class.
    pub fn properties_named(&self, name: &str) -> Vec<Part<'p>> {
        self.properties.get(name).into_iter().flatten().map(|(class, def)| property_part(class, def)).collect()
    }

    /// The properties that hold a container, in any object that a value of a type may refer to.
    pub fn properties_with_containers(&self, object: &Type) -> Vec<Part<'p>> {
        let descends = |class: &Symbol, ancestor: &Symbol| self.chain(class).any(|def| def.symbol == *ancestor);
        let is_related = |declarer: &Symbol| match object {
            Type::Object(class) => descends(class, declarer) || descends(declarer, class),
            _ => true,
        };
        let properties = self.properties.values().flatten();
        let shared = properties.filter(|(class, def)| self.holds_container(&def.ty) && is_related(class));
        shared.map(|(class, def)| property_part(class, def)).collect()
    }

    /// A field of a part. Inside an array, a map or an `any` nothing has a path of its own, so that is the part itself.
    pub fn inside(&self, mut part: Part<'p>, fields: &[Name]) -> Part<'p> {
        for name in fields {
            part.ty = match self.fields_of(part.ty).iter().find(|field| field.name == *name) {
                Some(field) => &field.ty,
                None if part.ty.axes().is_some() => &Type::Float,
                None => break,
            };
            part.fields.push(name.clone());
        }
        part
    }

    /// The arrays, maps and `any` values that a part is or holds inline.
    pub fn containers_in(&self, part: Part<'p>) -> Vec<Part<'p>> {
        let (mut pending, mut containers) = (vec![part], Vec::new());
        while let Some(part) = pending.pop() {
            if matches!(part.ty, Type::Struct(_)) {
                for field in self.fields_of(part.ty).iter().filter(|field| self.holds_container(&field.ty)) {
                    let fields = [&part.fields[..], std::slice::from_ref(&field.name)].concat();
                    pending.push(Part { variable: part.variable.clone(), fields, ty: &field.ty });
                }
            } else if self.holds_container(part.ty) {
                containers.push(part);
            }
        }
        containers
    }

    /// The `self` of a struct's method, unless the method is native and so cannot be scanned.
    pub fn receiver(&self, structure: &Type, method: &Name) -> Option<Variable> {
        match structure {
            Type::Struct(symbol) if symbol.origin == Origin::Script => {
                Some(Variable::Receiver(symbol.clone(), method.clone()))
            }
            _ => None,
        }
    }

    fn fields_of(&self, ty: &Type) -> &'p [PropertyDef] {
        let Type::Struct(symbol) = ty else { return &[] };
        self.structs.get(symbol).map_or(&[], |def| &def.fields)
    }

    /// A class, then its ancestors.
    fn chain(&self, class: &Symbol) -> impl Iterator<Item = &'p ClassDef> {
        std::iter::successors(self.classes.get(class), |def| self.classes.get(def.parent.as_ref()?)).copied()
    }
}

fn property_part<'p>(class: &Symbol, property: &'p PropertyDef) -> Part<'p> {
    Part { variable: Variable::Property(class.clone(), property.name.clone()), fields: Vec::new(), ty: &property.ty }
}
