//! The values of constant expressions. They print exactly as the same values do at run time.

#![deny(clippy::wildcard_enum_match_arm)]

use std::collections::HashSet;
use std::fmt::{self, Write};
use std::sync::Arc;

use crate::disasm::separated;
use crate::{Name, Signature, Symbol, Type};

/// A value known at compile time. It is already converted to the type of whatever holds it: an `int` written where a
/// `float` is expected is a [`Constant::Float`], and a value held by an `any` is wrapped in [`Constant::Any`]. One that
/// an optional holds is not wrapped.
///
/// Two are equal if they are the same value, bit for bit. So `0.0` differs from `-0.0`, and a NaN equals itself. That is
/// not a script's `==`.
#[derive(Clone, Debug)]
pub enum Constant {
    /// `none`, of any type that allows it, `any` included.
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Arc<str>),
    Vec2([f64; 2]),
    Vec3([f64; 3]),
    Variant {
        enumeration: Symbol,
        name: Name,
        index: u32,
        /// Every field of this variant, in declaration order.
        fields: Arc<[(Name, Constant)]>,
    },
    Struct(Arc<StructConstant>),
    Class(Symbol),
    Function(Arc<FunctionConstant>),
    Array(Arc<[Constant]>),
    /// Entries in order, with no key twice.
    Map(Arc<[(Constant, Constant)]>),
    /// A value other than `none`, and its own type, which is never `any`.
    Any(Arc<(Type, Constant)>),
}

/// A struct's every field, in declaration order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructConstant {
    pub symbol: Symbol,
    pub fields: Vec<(Name, Constant)>,
}

/// A named function, or a [constant closure](crate::ClosureDef::is_constant).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionConstant {
    pub symbol: Symbol,
    pub signature: Arc<Signature>,
    pub is_closure: bool,
}

impl Constant {
    /// The constants that are directly inside this one.
    pub fn children(&self) -> Box<dyn Iterator<Item = &Constant> + '_> {
        match self {
            Self::Struct(value) => Box::new(value.fields.iter().map(|(_, field)| field)),
            Self::Variant { fields, .. } => Box::new(fields.iter().map(|(_, field)| field)),
            Self::Array(items) => Box::new(items.iter()),
            Self::Map(entries) => Box::new(entries.iter().flat_map(|(key, value)| [key, value])),
            Self::Any(held) => Box::new(std::iter::once(&held.1)),
            Self::None | Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::String(_) => {
                Box::new(std::iter::empty())
            }
            Self::Vec2(_) | Self::Vec3(_) | Self::Class(_) | Self::Function(_) => Box::new(std::iter::empty()),
        }
    }

    /// Calls `visit` with each function in it, at any depth.
    pub fn visit_functions<'c>(&'c self, visit: &mut impl FnMut(&'c FunctionConstant)) {
        if let Self::Function(function) = self {
            visit(function);
        }
        for child in self.children() {
            child.visit_functions(visit);
        }
    }

    pub fn has_functions(&self) -> bool {
        matches!(self, Self::Function(_)) || self.children().any(Self::has_functions)
    }

    /// The types that it depends on and that the type of its holder may not show: those of the values that it holds as
    /// `any`, the instance type of each class in it, and the type of each function. Each is listed once.
    pub fn named_types(&self) -> Vec<Type> {
        let (mut types, mut seen) = (Vec::new(), HashSet::new());
        self.visit_named_types(&mut |ty| {
            if seen.insert(ty.clone()) {
                types.push(ty);
            }
        });
        types
    }

    fn visit_named_types(&self, visit: &mut impl FnMut(Type)) {
        match self {
            Self::Class(class) => visit(Type::Object(class.clone())),
            Self::Any(held) => visit(held.0.clone()),
            Self::Function(function) => visit(Type::Function(function.signature.clone())),
            Self::None | Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::String(_) | Self::Vec2(_) => {}
            Self::Vec3(_) | Self::Variant { .. } | Self::Struct(_) | Self::Array(_) | Self::Map(_) => {}
        }
        for child in self.children() {
            child.visit_named_types(visit);
        }
    }
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        let have_same_bits = |a: &[f64], b: &[f64]| a.iter().map(|x| x.to_bits()).eq(b.iter().map(|x| x.to_bits()));
        match self {
            Self::None => matches!(other, Self::None),
            Self::Bool(a) => matches!(other, Self::Bool(b) if a == b),
            Self::Int(a) => matches!(other, Self::Int(b) if a == b),
            Self::Float(a) => matches!(other, Self::Float(b) if a.to_bits() == b.to_bits()),
            Self::String(a) => matches!(other, Self::String(b) if a == b),
            Self::Vec2(a) => matches!(other, Self::Vec2(b) if have_same_bits(a, b)),
            Self::Vec3(a) => matches!(other, Self::Vec3(b) if have_same_bits(a, b)),
            Self::Variant { enumeration, name, index, fields } => matches!(
                other,
                Self::Variant { enumeration: e, name: n, index: i, fields: f }
                    if (enumeration, name, index) == (e, n, i) && (Arc::ptr_eq(fields, f) || fields == f)
            ),
            Self::Struct(a) => matches!(other, Self::Struct(b) if a == b),
            Self::Class(a) => matches!(other, Self::Class(b) if a == b),
            Self::Function(a) => matches!(other, Self::Function(b) if a == b),
            Self::Array(a) => matches!(other, Self::Array(b) if Arc::ptr_eq(a, b) || a == b),
            Self::Map(a) => matches!(other, Self::Map(b) if Arc::ptr_eq(a, b) || a == b),
            Self::Any(a) => matches!(other, Self::Any(b) if a == b),
        }
    }
}

impl Eq for Constant {}

/// Prints text as a string literal, which is how a string appears inside another value.
pub struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for character in self.0.chars() {
            match character {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '\\' | '"' => write!(f, "\\{character}")?,
                _ if character.is_control() => write!(f, "{}", character.escape_unicode())?,
                _ => f.write_char(character)?,
            }
        }
        f.write_char('"')
    }
}

/// Prints the form used inside another value, in which strings are quoted.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => f.write_str("none"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::String(text) => Quoted(text).fmt(f),
            Self::Vec2([x, y]) => write!(f, "({x:?}, {y:?})"),
            Self::Vec3([x, y, z]) => write!(f, "({x:?}, {y:?}, {z:?})"),
            Self::Variant { enumeration, name, fields, .. } => {
                write!(f, "{}.{name}", enumeration.without_type_arguments())?;
                if fields.is_empty() { Ok(()) } else { write_fields(f, fields) }
            }
            Self::Struct(value) => {
                f.write_str(value.symbol.without_type_arguments())?;
                write_fields(f, &value.fields)
            }
            Self::Class(symbol) => symbol.fmt(f),
            Self::Function(function) if function.is_closure => f.write_str("<closure>"),
            Self::Function(function) => function.symbol.fmt(f),
            Self::Array(items) => {
                f.write_char('[')?;
                separated(f, items.iter(), |f, item| item.fmt(f))?;
                f.write_char(']')
            }
            Self::Map(entries) if entries.is_empty() => f.write_str("[:]"),
            Self::Map(entries) => {
                f.write_char('[')?;
                separated(f, entries.iter(), |f, (key, value)| write!(f, "{key}: {value}"))?;
                f.write_char(']')
            }
            Self::Any(held) => held.1.fmt(f),
        }
    }
}

fn write_fields(f: &mut fmt::Formatter<'_>, fields: &[(Name, Constant)]) -> fmt::Result {
    f.write_char('(')?;
    separated(f, fields, |f, (name, field)| write!(f, "{name}: {field}"))?;
    f.write_char(')')
}
