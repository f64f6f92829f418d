//! Script types. They refer to declarations by symbol, so the types of two versions of a program can be compared.

use std::fmt;
use std::sync::Arc;

use crate::Symbol;

/// The type of a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    Int,
    Float,
    String,
    Vec2,
    Vec3,
    Any,
    Struct(Symbol),
    /// With or without data. Its [`EnumDef`](crate::EnumDef) says which, and so how it is stored.
    Enum(Symbol),
    /// A reference to an object of this class or a descendant.
    Object(Symbol),
    /// A reference to an object whose class implements this interface.
    Interface(Symbol),
    /// `class<T>`.
    Class(Symbol),
    Array(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Function(Arc<Signature>),
    /// `T?`, for a `T` that cannot be `none` itself.
    Optional(Arc<Type>),
}

/// What a function takes, without its receiver, and what it gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub params: Vec<Type>,
    pub result: Option<Type>,
    pub is_async: bool,
}

impl Type {
    pub fn array(element: Type) -> Self {
        Self::Array(Arc::new(element))
    }

    pub fn map(key: Type, value: Type) -> Self {
        Self::Map(Arc::new(key), Arc::new(value))
    }

    /// `T?`, which is `T` where that can be `none` already.
    pub fn optional(value: Type) -> Self {
        if value.is_nullable() { value } else { Self::Optional(Arc::new(value)) }
    }

    /// The fields of a vector type, all floats.
    pub fn axes(&self) -> Option<&'static [&'static str]> {
        match self {
            Self::Vec2 => Some(&["x", "y"]),
            Self::Vec3 => Some(&["x", "y", "z"]),
            _ => None,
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
            Self::Struct(symbol) | Self::Enum(symbol) | Self::Object(symbol) | Self::Interface(symbol) => symbol.fmt(f),
            Self::Class(symbol) => write!(f, "class<{symbol}>"),
            Self::Array(element) => write!(f, "[{element}]"),
            Self::Map(key, value) => write!(f, "[{key}: {value}]"),
            Self::Function(signature) => signature.fmt(f),
            Self::Optional(value) => write!(f, "{value}?"),
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_async { "async fn(" } else { "fn(" })?;
        crate::disasm::separated(f, &self.params, |f, param| param.fmt(f))?;
        f.write_str(")")?;
        match &self.result {
            Some(result) => write!(f, " -> {result}"),
            None => Ok(()),
        }
    }
}
