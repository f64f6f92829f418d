//! What a program will declare, settled before any code is written so that any body can use any of it.

use std::cell::Cell;

use super::Type;
use super::types::{Bound, OBJECT, Parameter, Signature, Sort};

#[derive(Clone, Default)]
pub struct Outline {
    /// The types in use, with all their parts. Each has a global.
    pub types: Vec<Type>,
    /// The same for generic code, which sees those of its own type parameters. They have no globals.
    pub open_types: Vec<Type>,
    pub enums: Vec<Variants>,
    pub structs: Vec<Vec<Variable>>,
    pub classes: Vec<Class>,
    /// The class that names each interface.
    pub interfaces: Vec<usize>,
    pub generics: Vec<Generic>,
    /// Each type argument that has been chosen, with its bound.
    pub bounded: Vec<(Type, Bound)>,
    pub functions: Vec<Function>,
    pub events: Vec<Event>,
    pub globals: Vec<Variable>,
    pub constants: Vec<Variable>,
    /// Each `static var` or `const` of a type, with that type.
    pub statics: Vec<(Type, Variable)>,
    names: Cell<usize>,
}

/// The fields of each variant.
pub type Variants = Vec<Vec<Variable>>;

#[derive(Clone, Default)]
pub struct Class {
    pub parent: Option<usize>,
    /// An instance of a generic class, which it extends if its parent is `Object`.
    pub base: Option<Type>,
    /// The `T` of `Component<T>`, which it extends if its parent is `Component`.
    pub owner: Option<usize>,
    pub is_abstract: bool,
    pub properties: Vec<Variable>,
    /// The inherited properties that it makes `dynamic`, and the components that it overrides.
    pub redeclared: Vec<Variable>,
    /// The type of its private property. Those of all classes have one name, as do their private methods.
    pub private: Option<Type>,
}

/// A generic struct, enum or class.
#[derive(Clone)]
pub struct Generic {
    pub parameters: Vec<Parameter>,
    /// The members of a struct or a class are one variant.
    pub variants: Variants,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub is_mutable: bool,
    pub role: Role,
    /// If it is a plain property, it has an initializer that is not constant.
    pub is_computed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Folded,
    Pin,
    Component,
    /// The [sample](Parameter::sample) of a type parameter. It comes first and is always given, so it settles what is inferred.
    Sample,
}

#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    /// The type that first declares it, if it is a method.
    pub owner: Option<Type>,
    /// The type that it is a `static fn` of.
    pub home: Option<Type>,
    /// The type parameters that it declares itself.
    pub generics: Vec<Parameter>,
    pub params: Vec<Variable>,
    /// The parameters from this one on have defaults.
    pub required: usize,
    pub result: Option<Type>,
    pub operator: Option<&'static str>,
    pub is_mut: bool,
    pub is_async: bool,
    /// It has no body, for as long as its class is abstract.
    pub is_abstract: bool,
    /// If it is generic, or in a generic type: itself, with each list of type arguments that calls may give it.
    pub instances: Vec<Function>,
}

#[derive(Clone)]
pub struct Event {
    pub name: String,
    pub owner: Type,
    pub params: Vec<Variable>,
}

impl Outline {
    /// A number that nothing else has.
    pub fn number(&self) -> usize {
        self.names.replace(self.names.get() + 1)
    }

    pub fn name(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.number())
    }

    pub fn variable(&self, prefix: &str, ty: Type, is_mutable: bool) -> Variable {
        Variable::new(self.name(prefix), ty, is_mutable)
    }

    /// A class, then its ancestors that are not generic.
    pub fn chain(&self, class: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(class), |&class| self.classes[class].parent)
    }

    /// What a class extends.
    pub fn parent(&self, class: usize) -> Option<Type> {
        let Class { parent, base, .. } = &self.classes[class];
        base.clone().filter(|_| *parent == Some(OBJECT)).or(parent.map(Type::Object))
    }

    /// Whether one type converts to another with no change to the value.
    pub fn is_a(&self, ty: &Type, other: &Type) -> bool {
        match (ty, other) {
            _ if ty == other => true,
            (&Type::Object(class), &Type::Object(ancestor)) | (&Type::Class(class), &Type::Class(ancestor)) => {
                self.chain(class).any(|class| class == ancestor)
            }
            (&Type::Object(class), Type::Instance(Sort::Class, ..)) => {
                self.chain(class).any(|class| self.parent(class).as_ref() == Some(other))
            }
            (Type::Object(_), &Type::Interface(id)) => self.is_a(ty, &Type::Object(self.interfaces[id])),
            (&Type::Parameter(Parameter { bound: Bound::Class(class), .. }), _) => {
                self.is_a(&Type::Object(class), other)
            }
            _ => ty.is_object() && *other == Type::Object(OBJECT),
        }
    }

    /// The properties or fields of a type, inherited ones too.
    pub fn members(&self, ty: &Type) -> Vec<Variable> {
        match *ty {
            Type::Struct(id) => self.structs[id].clone(),
            Type::Instance(Sort::Struct | Sort::Class, ..) => self.variants(ty).swap_remove(0),
            Type::Object(class) => {
                let Class { properties, redeclared, owner, .. } = &self.classes[class];
                let inherited = self.parent(class).into_iter().flat_map(|parent| self.members(&parent));
                let current = |old: Variable| match *owner {
                    Some(owner) if old.name == "owner" => Variable { ty: Type::Object(owner), ..old },
                    _ => redeclared.iter().find(|new| new.name == old.name).cloned().unwrap_or(old),
                };
                inherited.map(current).chain(properties.clone()).collect()
            }
            // Through a type parameter, a folded property is not known to be `dynamic`.
            Type::Parameter(Parameter { bound: Bound::Class(class), .. }) => {
                self.members(&Type::Object(class)).into_iter().filter(|member| member.role == Role::Plain).collect()
            }
            _ => ty.axes().iter().map(|&axis| Variable::new(axis, Type::Float, true)).collect(),
        }
    }

    /// Those of an enum, or of any instance of a generic type.
    pub fn variants(&self, ty: &Type) -> Variants {
        match ty {
            Type::Enum(id) => self.enums[*id].clone(),
            Type::Instance(_, id, arguments) => {
                let Generic { parameters, variants } = &self.generics[*id];
                variants.iter().map(|fields| substitute(fields, parameters, arguments)).collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn is_plain_enum(&self, ty: &Type) -> bool {
        matches!(*ty, Type::Enum(id) if self.enums[id].iter().all(Vec::is_empty))
    }

    pub fn is_key(&self, ty: &Type) -> bool {
        ty.is_object()
            || matches!(ty, Type::Class(_) | Type::Parameter(Parameter { bound: Bound::Key, .. }))
            || self.is_plain_key(ty)
    }

    pub fn is_plain_key(&self, ty: &Type) -> bool {
        match ty {
            _ if ty.is_struct() => self.members(ty).iter().all(|field| self.is_plain_key(&field.ty)),
            _ if ty.is_enum() => self.variants(ty).iter().flatten().all(|field| self.is_plain_key(&field.ty)),
            _ => matches!(ty, Type::Bool | Type::Int | Type::String | Type::Spatial("Vec2i" | "Vec3i")),
        }
    }

    pub fn is_within(&self, ty: &Type, bound: Bound) -> bool {
        match (bound, ty) {
            (Bound::None, _) => true,
            (Bound::Key, _) => self.is_key(ty),
            (Bound::Ordered, Type::Parameter(own)) => own.bound == Bound::Ordered,
            (Bound::Ordered, _) => matches!(ty, Type::Int | Type::Float | Type::String) || self.is_plain_enum(ty),
            (Bound::Class(class), _) => !matches!(ty, Type::Interface(_)) && self.is_a(ty, &Type::Object(class)),
        }
    }

    pub fn add_type(&mut self, ty: Type) {
        let types = if ty.has_parameters() { &mut self.open_types } else { &mut self.types };
        if !types.contains(&ty) {
            types.push(ty);
        }
    }
}

impl Variable {
    pub fn new(name: impl Into<String>, ty: Type, is_mutable: bool) -> Self {
        Self { name: name.into(), ty, is_mutable, role: Role::Plain, is_computed: false }
    }

    pub fn sample(parameter: Parameter, is_mutable: bool) -> Self {
        Self { role: Role::Sample, ..Self::new(parameter.sample(), Type::Parameter(parameter), is_mutable) }
    }
}

impl Function {
    pub fn value_type(&self) -> Type {
        let params = self.params.iter().map(|param| param.ty.clone()).collect();
        Type::Function(Signature { params, result: self.result.clone().map(Box::new), is_async: self.is_async })
    }

    /// Whether a use of it has to work out type arguments.
    pub fn is_inferred(&self) -> bool {
        !self.generics.is_empty() || matches!(self.home, Some(Type::Instance(..)))
    }

    /// Whether it can be a value. A method of a struct or an enum cannot, and nor can one with type parameters.
    pub fn can_be_value(&self) -> bool {
        self.owner.as_ref().is_none_or(|owner| owner.is_object() && self.generics.is_empty())
    }

    pub fn substitute(&self, parameters: &[Parameter], arguments: &[Type]) -> Self {
        let inner = |ty: &Option<Type>| ty.as_ref().map(|ty| ty.substitute(parameters, arguments));
        Self {
            owner: inner(&self.owner),
            params: substitute(&self.params, parameters, arguments),
            result: inner(&self.result),
            instances: Vec::new(),
            ..self.clone()
        }
    }
}

fn substitute(variables: &[Variable], parameters: &[Parameter], arguments: &[Type]) -> Vec<Variable> {
    variables.iter().map(|it| Variable { ty: it.ty.substitute(parameters, arguments), ..it.clone() }).collect()
}
