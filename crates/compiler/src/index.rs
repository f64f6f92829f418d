//! What an editor needs beyond the model: the meaning of every name, and what could be written at one place. The
//! checker records it only when asked. The typed tree would not do, as it drops the parts of a mistaken expression.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use bpvm_bytecode::{Name, Span, hooks};

pub use crate::declare::attribute_names;
use crate::model::{Bindings, Definition, FunctionId, Model, Parameter, ParameterId, Variable};
use crate::tree::LocalKind;
use crate::types::Ty;

/// A name that asks a question. Written where a name or a member could be, it fills in [`Index::answer`].
pub const CURSOR: &str = "__cursor__";

#[derive(Debug, Default)]
pub struct Index {
    /// Each name that has a meaning, where it is declared and where it is used.
    pub mentions: BTreeMap<Span, Entity>,
    pub answer: Option<Answer>,
}

/// What the checker knew where it met [`CURSOR`].
#[derive(Clone, Debug)]
pub struct Answer {
    /// What could have been written instead, nearest first.
    pub candidates: Vec<Entity>,
    /// What stands before the dot, if there is one.
    pub subject: Option<Subject>,
    /// The class, struct or enum that the code is in.
    pub owner: Option<Definition>,
}

#[derive(Clone, Debug)]
pub enum Subject {
    Value(Ty),
    Type(Ty),
    Callable(Entity),
}

/// Anything that a name can mean.
#[derive(Clone, Debug)]
pub enum Entity {
    Declared(Definition),
    /// A member that is reached through a value of this type, which may settle type parameters in it.
    Member(Definition, Ty),
    /// With the place of its declaration.
    Local {
        name: Name,
        span: Span,
        ty: Ty,
        kind: LocalKind,
    },
    /// A `const` in a body.
    LocalConst(Box<Variable>),
    /// The overloads of a library function or method, of which there is at least one. Those of the prelude count.
    Library(Arc<[Overload]>),
    /// A constant or a parameter of the library, or a field of a vector.
    BuiltIn(Name, Ty),
    BuiltInType(Name),
    Module(Name),
    /// With the place of its declaration.
    TypeParameter(ParameterId, Span),
}

/// A signature from the library, with its receiver's types filled in.
#[derive(Clone, Debug)]
pub struct Overload {
    pub name: Name,
    /// Those that the receiver leaves open.
    pub generics: Vec<ParameterId>,
    pub parameters: Vec<Parameter>,
    pub result: Ty,
    pub doc: Name,
}

impl Overload {
    /// One with no type parameters and no defaults.
    pub(crate) fn plain(name: &str, parameters: &[(&str, Ty)], result: Ty, doc: &str) -> Self {
        let parameter = |&(name, ty): &(&str, Ty)| Parameter { name: name.into(), span: None, ty, default: None };
        let parameters = parameters.iter().map(parameter).collect();
        Self { name: name.into(), generics: Vec::new(), parameters, result, doc: doc.into() }
    }
}

impl Entity {
    /// The name as it is written.
    pub fn name<'e>(&'e self, model: &'e Model) -> &'e str {
        match self {
            Entity::Declared(definition) | Entity::Member(definition, _) => model.head(*definition).bare_name(),
            Entity::LocalConst(constant) => &constant.head.name,
            Entity::Library(overloads) => &overloads[0].name,
            Entity::Local { name, .. }
            | Entity::BuiltIn(name, _)
            | Entity::BuiltInType(name)
            | Entity::Module(name) => name,
            Entity::TypeParameter(id, _) => &model[*id].head.name,
        }
    }

    /// Where the program declares it. The prelude is no part of the program.
    pub fn declaration(&self, model: &Model) -> Option<Span> {
        let span = match self {
            Entity::Declared(definition) | Entity::Member(definition, _) => model.head(*definition).span(),
            Entity::Local { span, .. } | Entity::TypeParameter(_, span) => Some(*span),
            Entity::LocalConst(constant) => constant.head.span(),
            Entity::Module(name) => model.module(name).map(|module| module.heads[0]),
            Entity::Library(_) | Entity::BuiltIn(..) | Entity::BuiltInType(_) => None,
        };
        span.filter(|span| !span.file.is_prelude())
    }

    pub fn definition(&self) -> Option<Definition> {
        if let Entity::Declared(definition) | Entity::Member(definition, _) = *self { Some(definition) } else { None }
    }

    pub fn function(&self) -> Option<FunctionId> {
        if let Definition::Function(id) = self.definition()? { Some(id) } else { None }
    }

    pub fn variable<'m>(&self, model: &'m Model) -> Option<&'m Variable> {
        if let Definition::Variable(id) = self.definition()? { Some(&model[id]) } else { None }
    }

    /// If it is an event, a function with the same parameters.
    pub fn event(&self, model: &Model) -> Option<FunctionId> {
        self.variable(model)?.event
    }

    /// What the type parameters in its declaration stand for where it is used.
    pub fn bindings(&self, model: &Model) -> Bindings {
        if let Entity::Member(_, receiver) = *self { model.bindings_of(receiver) } else { Bindings::default() }
    }

    /// The type that a variable has where it is used.
    pub fn variable_type(&self, model: &Model) -> Option<Ty> {
        let variable = self.variable(model)?;
        let Entity::Member(_, receiver) = *self else { return Some(variable.ty) };
        let narrowed = model.owner_type_of_component(receiver).filter(|_| &*variable.head.name == hooks::OWNER);
        Some(narrowed.unwrap_or_else(|| model.member_type(receiver, variable.ty)))
    }

    pub fn is_type(&self) -> bool {
        matches!(self, Entity::BuiltInType(_) | Entity::TypeParameter(..))
            || self.definition().is_some_and(|definition| definition.type_kind().is_some())
    }
}

/// The members of a type that the code of `viewer` can name, static or not. A subclass's come before its ancestors'.
pub fn visible_members(model: &Model, owner: Definition, viewer: Option<Definition>) -> Vec<Definition> {
    let is_visible = |&member: &Definition| !model.is_private(member) || model.declarer(member) == viewer;
    // A class still reaches its private member in a descendant that uses the name again.
    let ancestor = viewer.filter(|&viewer| match (owner, viewer) {
        (Definition::Class(class), Definition::Class(viewer)) => model.descends(class, viewer),
        _ => false,
    });
    let own = |name| model.member(ancestor?, name).filter(|&member| model.is_private(member)).filter(is_visible);
    let names: BTreeSet<&str> = model.member_names(owner).collect();
    let mut members: Vec<Definition> = names
        .into_iter()
        .filter_map(|name| model.member(owner, name).filter(is_visible).or_else(|| own(name)))
        .collect();
    members.sort_by_key(|&member| match model.declarer(member) {
        Some(Definition::Class(class)) => u32::MAX - model[class].family.start,
        _ => 0,
    });
    members
}
