//! The generator's types. A declared type is a position in the outline, which also gives it its name.

use std::fmt;

use super::list;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Bool,
    Int,
    Float,
    String,
    Vec2,
    Vec3,
    Any,
    Task,
    Enum(usize),
    Struct(usize),
    Object(usize),
    Interface(usize),
    Class(usize),
    Array(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Function(Vec<Type>, Option<Box<Type>>),
}

/// The first classes of every outline.
pub const NATIVE_CLASSES: [&str; 4] = ["Object", "Actor", "Pawn", "Component"];
pub const OBJECT: usize = 0;
pub const ACTOR: usize = 1;
pub const COMPONENT: usize = 3;

impl Type {
    pub fn array(&self) -> Self {
        Self::Array(self.clone().into())
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_) | Self::Interface(_))
    }

    pub fn is_nullable(&self) -> bool {
        self.is_object() || matches!(self, Self::Any | Self::Task | Self::Class(_) | Self::Function(..))
    }

    pub fn is_vector(&self) -> bool {
        matches!(self, Self::Vec2 | Self::Vec3)
    }

    pub fn axes(&self) -> &'static [&'static str] {
        match self {
            Self::Vec2 => &["x", "y"],
            Self::Vec3 => &["x", "y", "z"],
            _ => &[],
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Int => f.write_str("int"),
            Self::Float => f.write_str("float"),
            Self::String => f.write_str("string"),
            Self::Vec2 => f.write_str("Vec2"),
            Self::Vec3 => f.write_str("Vec3"),
            Self::Any => f.write_str("any"),
            Self::Task => f.write_str("Task"),
            Self::Enum(id) => write!(f, "E{id}"),
            Self::Struct(id) => write!(f, "S{id}"),
            Self::Object(id) if *id < NATIVE_CLASSES.len() => f.write_str(NATIVE_CLASSES[*id]),
            Self::Object(id) => write!(f, "C{id}"),
            Self::Interface(id) => write!(f, "I{id}"),
            Self::Class(id) => write!(f, "class<{}>", Self::Object(*id)),
            Self::Array(element) => write!(f, "[{element}]"),
            Self::Map(key, value) => write!(f, "[{key}: {value}]"),
            Self::Function(params, None) => write!(f, "fn({})", list(params.iter().map(Self::to_string))),
            Self::Function(params, Some(result)) => {
                write!(f, "fn({}) -> {result}", list(params.iter().map(Self::to_string)))
            }
        }
    }
}
