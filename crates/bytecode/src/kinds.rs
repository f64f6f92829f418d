//! What is true of every type of one kind, and the one walk over the parts of a type.
//!
//! The compiler, the heap and saves each have their own form of a type, and all of them read this table. Code that only
//! needs to reach the types inside a type uses [`Type::parts`], and so needs no change for a new kind.

#![deny(clippy::wildcard_enum_match_arm)]

use std::sync::Arc;

use crate::{Signature, Symbol, Type};

/// One row of the table of kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KindInfo {
    pub representation: Representation,
    /// Whether `none` is one of its values.
    pub is_nullable: bool,
    /// Whether a value can be an array or a map, which its copies then share.
    pub may_be_container: bool,
    pub key: KeyUse,
}

/// How a value is stored, in memory and in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Representation {
    /// One byte, or a whole register.
    Byte,
    /// One word that the collector ignores.
    Scalar,
    /// One word that is zero or points at a cell.
    Reference,
    /// Its fields, one after another.
    Inline,
}

/// Whether values can be the keys of a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyUse {
    Never,
    /// As a whole key, but not as a field of one. These can turn into `none`, which a map notices only in a whole key.
    Alone,
    /// As a whole key or as a field of one, provided that the same goes for its own fields.
    Anywhere,
}

macro_rules! kinds {
    ($($name:ident: $representation:ident, $is_nullable:literal, $may_be_container:literal, $key:ident;)*) => {
        impl KindInfo {
            $(pub const $name: Self = Self {
                representation: Representation::$representation,
                is_nullable: $is_nullable,
                may_be_container: $may_be_container,
                key: KeyUse::$key,
            };)*
        }
    };
}

kinds! {
    //         stored as  none?  container? key?
    BOOL:      Byte,      false, false,     Anywhere;
    INT:       Scalar,    false, false,     Anywhere;
    FLOAT:     Scalar,    false, false,     Never;
    STRING:    Reference, false, false,     Anywhere;
    ANY:       Reference, true,  true,      Never;
    STRUCT:    Inline,    false, false,     Anywhere;
    ENUM:      Scalar,    false, false,     Anywhere;
    OBJECT:    Reference, true,  false,     Alone;
    INTERFACE: Reference, true,  false,     Alone;
    CLASS:     Scalar,    true,  false,     Alone;
    ARRAY:     Reference, false, true,      Never;
    MAP:       Reference, false, true,      Never;
    FUNCTION:  Reference, true,  false,     Never;
    OPTIONAL:  Inline,    true,  false,     Never;
    DATA_ENUM: Inline,    false, false,     Anywhere;
}

impl Type {
    /// For an enum this is the row of one without data, since only its declaration says whether it has any.
    pub fn kind_info(&self) -> KindInfo {
        match self {
            Self::Bool => KindInfo::BOOL,
            Self::Int => KindInfo::INT,
            Self::Float => KindInfo::FLOAT,
            Self::String => KindInfo::STRING,
            Self::Any => KindInfo::ANY,
            Self::Vec2 | Self::Vec3 => KindInfo { key: KeyUse::Never, ..KindInfo::STRUCT },
            Self::Struct(_) => KindInfo::STRUCT,
            Self::Enum(_) => KindInfo::ENUM,
            Self::Object(_) => KindInfo::OBJECT,
            Self::Interface(_) => KindInfo::INTERFACE,
            Self::Class(_) => KindInfo::CLASS,
            Self::Array(_) => KindInfo::ARRAY,
            Self::Map(..) => KindInfo::MAP,
            Self::Function(_) => KindInfo::FUNCTION,
            Self::Optional(_) => KindInfo::OPTIONAL,
        }
    }

    /// Whether `none` is a value of this type.
    pub fn is_nullable(&self) -> bool {
        self.kind_info().is_nullable
    }

    /// The types that are written directly inside this one: `int` and `[bool]` in `[int: [bool]]`. A struct is only
    /// named, so its fields are not among them.
    pub fn parts(&self) -> Vec<&Type> {
        match self {
            Self::Array(element) | Self::Optional(element) => vec![element],
            Self::Map(key, value) => vec![key, value],
            Self::Function(signature) => signature.params.iter().chain(&signature.result).collect(),
            Self::Bool | Self::Int | Self::Float | Self::String | Self::Vec2 | Self::Vec3 | Self::Any => Vec::new(),
            Self::Struct(_) | Self::Enum(_) | Self::Object(_) | Self::Interface(_) | Self::Class(_) => Vec::new(),
        }
    }

    /// This type and every type that is written inside it, at any depth.
    pub fn walk(&self) -> impl Iterator<Item = &Type> {
        let (mut first, mut pending) = (Some(self), Vec::new());
        std::iter::from_fn(move || first.take().or_else(|| pending.pop()).inspect(|ty| pending.extend(ty.parts())))
    }

    /// Rebuilds the type with each declaration that it names replaced.
    pub fn map_symbols(&self, replace: &mut impl FnMut(&Symbol) -> Symbol) -> Type {
        match self {
            Self::Array(element) => Self::array(element.map_symbols(replace)),
            Self::Map(key, value) => Self::map(key.map_symbols(replace), value.map_symbols(replace)),
            Self::Function(signature) => Self::Function(Arc::new(Signature {
                params: signature.params.iter().map(|param| param.map_symbols(replace)).collect(),
                result: signature.result.as_ref().map(|result| result.map_symbols(replace)),
                is_async: signature.is_async,
            })),
            Self::Optional(value) => Self::optional(value.map_symbols(replace)),
            Self::Struct(symbol) => Self::Struct(replace(symbol)),
            Self::Enum(symbol) => Self::Enum(replace(symbol)),
            Self::Object(symbol) => Self::Object(replace(symbol)),
            Self::Interface(symbol) => Self::Interface(replace(symbol)),
            Self::Class(symbol) => Self::Class(replace(symbol)),
            Self::Bool | Self::Int | Self::Float | Self::String | Self::Vec2 | Self::Vec3 | Self::Any => self.clone(),
        }
    }
}
