//! What an editor needs beyond the model: the meaning of every name, and what could be written at one place. The
//! checker records it only when asked. The typed tree would not do, as it drops the parts of a mistaken expression.

use std::collections::BTreeMap;
use std::sync::Arc;

use bpvm_bytecode::{Name, Span};

pub use crate::declare::attribute_names;
use crate::model::{Definition, FunctionId, Model, Variable};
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
    /// The class or struct that the code is in.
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
    /// With the place of its declaration.
    Local {
        name: Name,
        span: Span,
        ty: Ty,
        kind: LocalKind,
    },
    /// A `const` in a body.
    LocalConst(Box<Variable>),
    /// The overloads of a library function or method, of which there is at least one.
    Library(Arc<[Overload]>),
    /// A constant of the library, or a field of a vector.
    BuiltIn(Name, Ty),
    BuiltInType(Name),
    /// With the place of its declaration.
    TypeParameter(Name, Span),
}

/// A signature from the library, with its receiver's types filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Overload {
    pub name: Name,
    pub parameters: Vec<(Name, Ty)>,
    pub result: Ty,
    pub doc: &'static str,
}

impl Entity {
    /// The name as it is written.
    pub fn name<'e>(&'e self, model: &'e Model) -> &'e str {
        match self {
            Entity::Declared(definition) => &model.head(*definition).name,
            Entity::LocalConst(constant) => &constant.head.name,
            Entity::Library(overloads) => &overloads[0].name,
            Entity::Local { name, .. } | Entity::BuiltIn(name, _) | Entity::BuiltInType(name) => name,
            Entity::TypeParameter(name, _) => name,
        }
    }

    /// Where a script declares it.
    pub fn declaration(&self, model: &Model) -> Option<Span> {
        match self {
            Entity::Declared(definition) => model.head(*definition).span().filter(|span| !span.file.is_prelude()),
            Entity::Local { span, .. } | Entity::TypeParameter(_, span) => Some(*span),
            Entity::LocalConst(constant) => constant.head.span(),
            Entity::Library(_) | Entity::BuiltIn(..) | Entity::BuiltInType(_) => None,
        }
    }

    pub fn function(&self) -> Option<FunctionId> {
        if let Entity::Declared(Definition::Function(id)) = *self { Some(id) } else { None }
    }

    /// If it is an event, a function with the same parameters.
    pub fn event(&self, model: &Model) -> Option<FunctionId> {
        if let Entity::Declared(Definition::Variable(id)) = *self { model[id].event } else { None }
    }

    pub fn is_type(&self) -> bool {
        use Definition::{Class, Enum, Interface, Struct};
        matches!(
            self,
            Entity::Declared(Class(_) | Struct(_) | Enum(_) | Interface(_))
                | Entity::BuiltInType(_)
                | Entity::TypeParameter(..)
        )
    }
}
