//! What a program will declare, settled before any code is written so that any body can use any of it.

use std::cell::Cell;

use super::types::{ACTOR, COMPONENT, NATIVE_CLASSES, OBJECT};
use super::{Generator, Type, when};
use crate::random::one_of;

#[derive(Default)]
pub struct Outline {
    /// The types in use, with all their parts. Each has a global.
    pub types: Vec<Type>,
    /// How many variants each has.
    pub enums: Vec<usize>,
    pub structs: Vec<Vec<Variable>>,
    pub classes: Vec<Class>,
    /// The class that names each interface.
    pub interfaces: Vec<usize>,
    pub functions: Vec<Function>,
    pub events: Vec<Event>,
    pub globals: Vec<Variable>,
    pub constants: Vec<Variable>,
    names: Cell<usize>,
}

#[derive(Default)]
pub struct Class {
    pub parent: Option<usize>,
    pub properties: Vec<Variable>,
    /// The inherited properties that it makes `dynamic`, and the components that it overrides.
    pub redeclared: Vec<Variable>,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub is_mutable: bool,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Folded,
    Pin,
    Component,
}

pub struct Function {
    pub name: String,
    /// The type that first declares it, if it is a method.
    pub owner: Option<Type>,
    pub params: Vec<Variable>,
    /// The parameters from this one on have defaults.
    pub required: usize,
    pub result: Option<Type>,
    pub is_mut: bool,
    pub is_async: bool,
}

pub struct Event {
    pub name: String,
    pub owner: Type,
    pub params: Vec<Variable>,
}

impl Outline {
    /// A name that nothing else has.
    pub fn name(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.names.replace(self.names.get() + 1))
    }

    pub fn variable(&self, prefix: &str, ty: Type, is_mutable: bool) -> Variable {
        Variable::new(self.name(prefix), ty, is_mutable)
    }

    /// A class, then its ancestors.
    pub fn chain(&self, class: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(class), |&class| self.classes[class].parent)
    }

    /// Whether one type converts to another with no change to the value.
    pub fn is_a(&self, ty: &Type, other: &Type) -> bool {
        match (ty, other) {
            (&Type::Object(class), &Type::Object(ancestor)) | (&Type::Class(class), &Type::Class(ancestor)) => {
                self.chain(class).any(|class| class == ancestor)
            }
            (Type::Object(_), &Type::Interface(id)) => self.is_a(ty, &Type::Object(self.interfaces[id])),
            (Type::Interface(_), Type::Object(OBJECT)) => true,
            _ => ty == other,
        }
    }

    /// The properties or fields of a type, inherited ones too.
    pub fn members(&self, ty: &Type) -> Vec<Variable> {
        match *ty {
            Type::Struct(id) => self.structs[id].clone(),
            Type::Object(class) => {
                let Class { parent, properties, redeclared } = &self.classes[class];
                let inherited = parent.iter().flat_map(|&parent| self.members(&Type::Object(parent)));
                let current =
                    |old: Variable| redeclared.iter().find(|new| new.name == old.name).cloned().unwrap_or(old);
                inherited.map(current).chain(properties.clone()).collect()
            }
            _ => ty.axes().iter().map(|&axis| Variable::new(axis, Type::Float, true)).collect(),
        }
    }

    pub fn is_key(&self, ty: &Type) -> bool {
        ty.is_object() || matches!(ty, Type::Class(_)) || self.is_plain_key(ty)
    }

    pub fn is_plain_key(&self, ty: &Type) -> bool {
        match *ty {
            Type::Struct(id) => self.structs[id].iter().all(|field| self.is_plain_key(&field.ty)),
            _ => matches!(ty, Type::Bool | Type::Int | Type::String | Type::Enum(_)),
        }
    }

    fn add_type(&mut self, ty: Type) {
        if !self.types.contains(&ty) {
            self.types.push(ty);
        }
    }
}

impl Variable {
    pub fn new(name: impl Into<String>, ty: Type, is_mutable: bool) -> Self {
        Self { name: name.into(), ty, is_mutable, role: Role::Plain }
    }
}

impl Function {
    pub fn value_type(&self) -> Type {
        Type::Function(self.params.iter().map(|param| param.ty.clone()).collect(), self.result.clone().map(Box::new))
    }
}

impl Generator {
    pub(super) fn plan(&mut self) {
        self.outline.types = vec![Type::Bool, Type::Int, Type::Float, Type::String, Type::Vec2, Type::Vec3, Type::Any];
        for id in 0..self.random.within(1..=2) {
            self.outline.enums.push(self.random.within(1..=4));
            self.outline.add_type(Type::Enum(id));
        }
        self.plan_hierarchy();
        self.outline.types.extend(self.style.waits.then_some(Type::Task));
        for id in 0..self.random.within(1..=4) {
            self.add_container();
            let (count, has_flags) = (self.random.pick([0, 1, 1, 2, 2, 3, 4, 5, 9]), self.random.percent(50));
            let ty = || if has_flags && self.random.percent(55) { Type::Bool } else { self.some_type() };
            let fields = (0..count.unwrap_or_default()).map(|_| self.outline.variable("f", ty(), true)).collect();
            self.outline.structs.push(fields);
            self.outline.add_type(Type::Struct(id));
        }
        (0..3).for_each(|_| self.add_container());
        (0..self.random.within(4..=12)).for_each(|_| self.plan_function());
        for class in NATIVE_CLASSES.len()..self.outline.classes.len() {
            let property = |_| self.plan_property(class);
            self.outline.classes[class].properties = (0..self.random.within(0..=5)).map(property).collect();
        }
        self.settle_classes();
        self.plan_events();
        let Outline { types, .. } = &self.outline;
        let globals = types.iter().map(|ty| self.outline.variable("g", ty.clone(), true)).collect();
        self.outline.constants = (0..3).map(|_| self.outline.variable("K", self.some_type(), false)).collect();
        self.outline.globals = globals;
    }

    /// One of the types in use.
    pub(super) fn some_type(&self) -> Type {
        let numbers = [Type::Int, Type::Int, Type::Float, Type::Float, Type::Bool, Type::Vec3];
        let any = || self.random.pick(&self.outline.types).cloned();
        let chosen = one_of! { self.random;
            if self.style.is_numeric { 12 } else { 3 } => self.random.pick(&numbers)?.clone(),
            2 => self.type_where(|ty| matches!(ty, Type::Struct(_)))?,
            5 => any()?,
        };
        chosen.unwrap_or(Type::Int)
    }

    pub(super) fn type_where(&self, suits: impl Fn(&Type) -> bool) -> Option<Type> {
        self.random.pick(self.outline.types.iter().filter(|ty| suits(ty))).cloned()
    }

    fn plan_hierarchy(&mut self) {
        let native = |parent, properties: &[(&str, Type)]| Class {
            parent: Some(parent),
            properties: properties
                .iter()
                .map(|(name, ty)| Variable::new(*name, ty.clone(), *name != "owner"))
                .collect(),
            redeclared: Vec::new(),
        };
        self.outline.classes = vec![
            Class::default(),
            native(OBJECT, &[("name", Type::String), ("position", Type::Vec3)]),
            native(ACTOR, &[("velocity", Type::Vec3)]),
            native(OBJECT, &[("owner", Type::Object(OBJECT))]),
        ];
        self.outline.add_type(Type::Object(OBJECT));
        self.outline.add_type(Type::Class(OBJECT));
        let first = NATIVE_CLASSES.len();
        for id in first..first + self.random.within(1..=5) {
            let parent = one_of! { self.random;
                2 => OBJECT,
                when(self.style.folds, if id == first { 20 } else { 2 }) => COMPONENT,
                when(self.style.has_world, 3) => self.random.within(ACTOR..=ACTOR + 1),
                4 => self.random.pick(first..id)?,
            };
            self.outline.classes.push(Class { parent, ..Class::default() });
            self.outline.add_type(Type::Object(id));
        }
        let classes = first..self.outline.classes.len();
        self.outline.add_type(Type::Class(self.random.within(classes.clone())));
        for id in 0..self.random.within(0..=2) {
            self.outline.interfaces.push(self.random.within(classes.clone()));
            self.outline.add_type(Type::Interface(id));
        }
    }

    fn add_container(&mut self) {
        let container = one_of! { self.random;
            2 => self.some_type().array(),
            1 => Type::Map(self.type_where(|ty| self.outline.is_key(ty))?.into(), self.some_type().into()),
        };
        let Some(container) = container else { return };
        self.outline.add_type(container);
    }

    fn plan_function(&mut self) {
        let owner = one_of! { self.random;
            3 => None,
            3 => Some(self.type_where(|ty| matches!(ty, Type::Struct(_)))?),
            4 => Some(self.type_where(|ty| ty.is_object() && *ty != Type::Object(OBJECT))?),
        };
        let owner = owner.flatten();
        let of_struct = matches!(owner, Some(Type::Struct(_)));
        // A method that takes or gives its own type is where a receiver can alias an argument or a result.
        let ty = || owner.clone().filter(|_| self.random.percent(25)).unwrap_or_else(|| self.some_type());
        let param = |ty| self.outline.variable("a", ty, false);
        let mut params: Vec<_> = (0..self.random.within(0..=3)).map(|_| param(ty())).collect();
        let mut result = self.random.percent(80).then(ty);
        if let Some(Type::Array(element)) = self.type_where(|ty| matches!(ty, Type::Array(_)))
            && self.random.percent(10)
        {
            (params, result) = (vec![param(*element)], Some(Type::Bool));
        }
        let required = if self.random.percent(30) { self.random.within(0..=params.len()) } else { params.len() };
        let is_mut = of_struct && self.random.percent(65);
        let is_async = self.style.waits && !of_struct && self.random.percent(50);
        let function = Function { is_async, name: self.outline.name("m"), owner, params, required, result, is_mut };
        if !of_struct && !is_async && self.random.percent(25) {
            self.outline.add_type(function.value_type());
        }
        self.outline.functions.push(function);
    }
}
