//! A program's variables, and the fields and containers inside them.

use std::collections::{HashMap, HashSet};

use super::Variable;
use crate::{
    Callee, ClassDef, Function, HostApi, Name, Program, PropertyDef, Representation, StructDef, Symbol, Type,
    written_name,
};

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
    functions: HashMap<&'p Symbol, &'p Function>,
    /// By written name, each with the class that declares it.
    properties: HashMap<&'p str, Vec<(&'p Symbol, &'p PropertyDef)>>,
    /// The structs and enums that hold an array or a map inline.
    with_containers: HashSet<&'p Symbol>,
}

impl<'p> Variables<'p> {
    pub fn new(program: &'p Program, api: &'p HostApi) -> Self {
        let mut variables = Self {
            globals: program.globals.iter().map(|def| (&def.symbol, &def.ty)).collect(),
            classes: HashMap::new(),
            structs: api.structs.iter().chain(&program.structs).map(|def| (&def.symbol, &**def)).collect(),
            functions: program.functions.iter().map(|def| (&def.symbol, &**def)).collect(),
            properties: HashMap::new(),
            with_containers: HashSet::new(),
        };
        for class in api.classes.iter().chain(&program.classes) {
            variables.classes.insert(&class.symbol, class);
            for property in &class.properties {
                variables.properties.entry(written_name(&property.name)).or_default().push((&class.symbol, property));
            }
        }
        // Structs and enums hold each other in any order, so this goes on until a pass finds no more.
        loop {
            let holds = |fields: &[PropertyDef]| fields.iter().any(|field| variables.holds_container(&field.ty));
            let structs = api.structs.iter().chain(&program.structs).filter(|def| holds(&def.fields));
            let enums = api.enums.iter().chain(&program.enums);
            let enums = enums.filter(|def| def.variants.iter().any(|variant| holds(&variant.fields)));
            let found: HashSet<_> = structs.map(|def| &def.symbol).chain(enums.map(|def| &def.symbol)).collect();
            if found.len() == variables.with_containers.len() {
                return variables;
            }
            variables.with_containers = found;
        }
    }

    /// Whether a copy of a value of this type can share an array or a map with the original.
    pub fn holds_container(&self, ty: &Type) -> bool {
        let info = ty.kind_info();
        let is_inline = info.representation == Representation::Inline;
        info.may_be_container
            || matches!(ty, Type::Struct(symbol) | Type::Enum(symbol) if self.with_containers.contains(symbol))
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

    /// The function that a call runs, unless that depends on a value.
    pub fn callee(&self, callee: &Callee, first_argument: Option<&Type>) -> Option<&'p Function> {
        match (callee, first_argument) {
            (Callee::Function(symbol), _) => self.functions.get(symbol).copied(),
            (Callee::Struct(name), Some(Type::Struct(symbol))) => {
                self.structs.get(symbol)?.methods.iter().find(|method| method.name() == name).map(|method| &**method)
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

/// An argument as a variable of its own, if the scan follows what the function does with it. It follows the `self` of a
/// struct's method, and whatever is passed to the prelude, which is part of the library and so should count as that does.
pub(super) fn followed_argument(function: &Function, position: usize) -> Option<Variable> {
    let is_struct = position == 0 && function.receiver.as_ref().is_some_and(|own| matches!(own.ty, Type::Struct(_)));
    let is_followed = function.code.is_some() && (is_struct || function.is_prelude());
    is_followed.then(|| Variable::Argument(function.symbol.clone(), position))
}
