//! One difference between two programs, and the words for it.

use std::fmt;

use bpvm_bytecode::{Constant, FieldPath, FoldRule, Name, Type};

use super::contrast::{contrast, contrast_constants};
use super::{ScopedName, declared_name};

#[derive(Clone, Debug)]
pub struct Change {
    /// In the new program's names, as far as it has them.
    pub subject: ScopedName,
    /// If the edit concerns only a part of the subject's value, the fields that lead there.
    pub fields: FieldPath,
    pub edit: Edit,
}

impl Change {
    /// What a report lists it under, such as `Hero.stats.xp`.
    pub(crate) fn describe_subject(&self) -> String {
        let ScopedName { owner, name } = &self.subject;
        owner.iter().chain([name]).chain(&*self.fields).cloned().collect::<FieldPath>().to_string()
    }
}

#[derive(Clone, Debug)]
pub enum Edit {
    /// With the kind of declaration, such as `class` or `property`.
    Added(&'static str),
    Removed(&'static str),
    /// With the old name.
    Renamed(Name),
    /// A property, with the class that used to declare it, or the path that used to hold its value.
    Moved(Name),
    /// A member, with the new class that declares it now. Only a report has this, in place of a removal.
    MovedTo(Name),
    Retyped(Type, Type),
    /// A default as it prints, old and new. Where there is none, the class inherits it.
    Default(Option<String>, Option<String>),
    /// The value of a `const`.
    Value(Constant, Constant),
    /// With the kind of member.
    Reordered(&'static str),
    Reparented(Name, Name),
    /// An interface, and whether the class implements it now.
    Implements(Name, bool),
    /// Whether the property is `@fold` now.
    Folded(bool),
    /// Why a class makes an inherited `@fold` property mutable, if it still does.
    Unfolded(Option<FoldRule>),
    /// Accessors, or marks such as `private` and `@state`.
    Marks,
    Signature,
    Body,
    /// The `connect` lines of a class, which make up its `update_pins`.
    Connections,
    Initializer,
    /// A constant default with a closure has become an initializer. Such a closure has no `self` to go on with, so a property
    /// that holds one which needs it is initialized afresh.
    ComputedClosure,
    /// A closure in an initializer, which is otherwise as it was.
    Closure,
    /// Whether the class is abstract now.
    Abstract(bool),
}

impl Edit {
    /// The edit with its old name as the source had it.
    pub(crate) fn as_declared(&self) -> Self {
        match self {
            Self::Renamed(old) => Self::Renamed(declared_name(old).into()),
            Self::Moved(old) => Self::Moved(declared_name(old).into()),
            Self::MovedTo(class) => Self::MovedTo(declared_name(class).into()),
            other => other.clone(),
        }
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let default = |value: &Option<String>| value.clone().unwrap_or_else(|| "inherited".into());
        match self {
            Self::Added(kind) => write!(f, "{kind} added"),
            Self::Removed(kind) => write!(f, "{kind} removed"),
            Self::Renamed(old) => write!(f, "renamed from {old}"),
            Self::MovedTo(class) => write!(f, "moved to {class}"),
            Self::Moved(old) => write!(f, "moved from {old}"),
            Self::Retyped(old, new) if old.to_string() == new.to_string() => write!(f, "type {old} -> another {new}"),
            Self::Retyped(old, new) => write!(f, "type {old} -> {new}"),
            Self::Default(old, new) => write!(f, "default {}", contrast(&default(old), &default(new))),
            Self::Value(old, new) => write!(f, "value {}", contrast_constants(old, new)),
            Self::Reordered(kind) => write!(f, "{kind} order changed"),
            Self::Reparented(old, new) => write!(f, "parent {old} -> {new}"),
            Self::Implements(interface, true) => write!(f, "now implements {interface}"),
            Self::Implements(interface, false) => write!(f, "no longer implements {interface}"),
            Self::Folded(true) => f.write_str("folded"),
            Self::Folded(false) => f.write_str("no longer folded"),
            Self::Unfolded(Some(rule)) => write!(f, "mutable ({})", rule.reason()),
            Self::Unfolded(None) => f.write_str("no longer made mutable"),
            Self::Marks => f.write_str("annotations changed"),
            Self::Signature => f.write_str("signature changed"),
            Self::Connections => f.write_str("connections changed"),
            Self::Body => f.write_str("body changed"),
            Self::Initializer => f.write_str("initializer changed and not run again"),
            Self::ComputedClosure => {
                f.write_str("initializer changed, and run again only where its closure no longer fits")
            }
            Self::Closure => f.write_str("closure changed"),
            Self::Abstract(true) => f.write_str("now abstract"),
            Self::Abstract(false) => f.write_str("no longer abstract"),
        }
    }
}
