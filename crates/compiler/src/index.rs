//! What an editor needs beyond the model: the meaning of every name, and what could be written at one place. The
//! checker records it only when asked. The typed tree would not do, as it drops the parts of a mistaken expression.

use std::collections::BTreeMap;

use bpvm_bytecode::Span;

pub use crate::check::attribute_names;
use crate::model::{Definition, FunctionId, Model};
use crate::tree::Local;
use crate::types::Ty;

/// A name that asks a question. Written where a name or a member could be, it fills in [`Index::answer`].
pub const CURSOR: &str = "__cursor__";

#[derive(Debug, Default)]
pub struct Index<'a> {
    /// Each name that has a meaning, where it is declared and where it is used.
    pub mentions: BTreeMap<Span, Entity<'a>>,
    pub answer: Option<Answer<'a>>,
}

/// What the checker knew where it met [`CURSOR`].
#[derive(Debug)]
pub struct Answer<'a> {
    /// What could have been written instead, nearest first.
    pub candidates: Vec<Entity<'a>>,
    /// What stands before the dot, if there is one.
    pub subject: Option<Subject<'a>>,
    /// The class or struct that the code is in.
    pub owner: Option<Definition>,
}

#[derive(Clone, Copy, Debug)]
pub enum Subject<'a> {
    Value(Ty),
    Type(Ty),
    Callable(Entity<'a>),
}

/// Anything that a name can mean.
#[derive(Clone, Copy, Debug)]
pub enum Entity<'a> {
    Declared(Definition),
    Local(Local<'a>),
    /// The overloads of a library function or method, of which there is at least one.
    Library(&'a [Overload<'a>]),
    /// A constant of the library, or a field of a vector.
    BuiltIn(&'a str, Ty),
    BuiltInType(&'a str),
}

/// A signature from the library, with its receiver's types filled in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overload<'a> {
    pub name: &'a str,
    pub parameters: &'a [(&'a str, Ty)],
    pub result: Ty,
    pub doc: &'a str,
}

impl<'a> Entity<'a> {
    /// The name as it is written.
    pub fn name(self, model: &'a Model) -> &'a str {
        match self {
            // A constant in a body has a name such as `main.LIMIT.2`.
            Entity::Declared(definition) => {
                let mut parts = model.head(definition).name.rsplit('.');
                parts.find(|part| part.parse::<usize>().is_err()).unwrap_or_default()
            }
            Entity::Local(local) => local.name,
            Entity::Library(overloads) => overloads[0].name,
            Entity::BuiltIn(name, _) | Entity::BuiltInType(name) => name,
        }
    }

    pub fn function(self) -> Option<FunctionId> {
        if let Entity::Declared(Definition::Function(id)) = self { Some(id) } else { None }
    }

    /// If it is an event, a function with the same parameters.
    pub fn event(self, model: &Model) -> Option<FunctionId> {
        if let Entity::Declared(Definition::Variable(id)) = self { model[id].event } else { None }
    }

    pub fn is_type(self) -> bool {
        use Definition::{Class, Enum, Interface, Struct};
        matches!(self, Entity::Declared(Class(_) | Struct(_) | Enum(_) | Interface(_)) | Entity::BuiltInType(_))
    }
}

impl PartialEq for Entity<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Entity::Declared(left), Entity::Declared(right)) => left == right,
            (Entity::Local(left), Entity::Local(right)) => left.span == right.span,
            (Entity::Library(left), Entity::Library(right)) => {
                left[0].doc == right[0].doc && left[0].name == right[0].name
            }
            (Entity::BuiltIn(left, _), Entity::BuiltIn(right, _)) => left == right,
            (Entity::BuiltInType(left), Entity::BuiltInType(right)) => left == right,
            _ => false,
        }
    }
}
