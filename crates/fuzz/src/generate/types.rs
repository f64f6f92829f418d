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
    Function(Signature),
    /// Only [`Type::optional`] makes one.
    Optional(Box<Type>),
    Parameter(Parameter),
    /// A generic type, with its type arguments.
    Instance(Sort, usize, Vec<Type>),
    /// The prelude's `Set` or `PriorityQueue`, with its type argument.
    Collection(&'static str, Box<Type>),
    /// A struct of the prelude.
    Spatial(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub params: Vec<Type>,
    pub result: Option<Box<Type>>,
    pub is_async: bool,
}

/// A type parameter. No two in a program have the same number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    pub number: usize,
    pub bound: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    None,
    Key,
    Ordered,
    Class(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Struct,
    Enum,
    Class,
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

    pub fn optional(&self) -> Self {
        if self.may_be_none() { self.clone() } else { Self::Optional(self.clone().into()) }
    }

    /// What is left once `none` is ruled out.
    pub fn unwrapped(&self) -> &Self {
        if let Self::Optional(held) = self { held } else { self }
    }

    pub fn function(params: &[&Type], result: Option<&Type>) -> Self {
        let params = params.iter().copied().cloned().collect();
        Self::Function(Signature { params, result: result.cloned().map(Box::new), is_async: false })
    }

    pub fn is_object(&self) -> bool {
        matches!(
            self,
            Self::Object(_)
                | Self::Interface(_)
                | Self::Instance(Sort::Class, ..)
                | Self::Parameter(Parameter { bound: Bound::Class(_), .. })
        )
    }

    pub fn is_struct(&self) -> bool {
        matches!(self, Self::Struct(_) | Self::Instance(Sort::Struct, ..))
    }

    pub fn is_enum(&self) -> bool {
        matches!(self, Self::Enum(_) | Self::Instance(Sort::Enum, ..))
    }

    /// Whether it has `none` without being an optional.
    pub fn is_nullable(&self) -> bool {
        self.is_object()
            || matches!(self, Self::Any | Self::Task | Self::Class(_) | Self::Function(_) | Self::Collection(..))
    }

    pub fn may_be_none(&self) -> bool {
        self.is_nullable() || matches!(self, Self::Optional(_))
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

    /// Whether it, or any type inside it, passes a test.
    pub fn mentions(&self, test: &dyn Fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(part) | Self::Optional(part) | Self::Collection(_, part) => part.mentions(test),
                Self::Map(key, value) => key.mentions(test) || value.mentions(test),
                Self::Function(Signature { params, result, .. }) => {
                    params.iter().chain(result.as_deref()).any(|part| part.mentions(test))
                }
                Self::Instance(_, _, arguments) => arguments.iter().any(|part| part.mentions(test)),
                _ => false,
            }
    }

    pub fn has_parameters(&self) -> bool {
        self.mentions(&|part| matches!(part, Self::Parameter(_)))
    }

    pub fn substitute(&self, parameters: &[Parameter], arguments: &[Type]) -> Self {
        let inner = |part: &Type| part.substitute(parameters, arguments);
        match self {
            Self::Parameter(own) => {
                parameters.iter().position(|it| it == own).map_or(self, |at| &arguments[at]).clone()
            }
            Self::Array(element) => inner(element).array(),
            Self::Optional(held) => inner(held).optional(),
            Self::Collection(name, element) => Self::Collection(name, inner(element).into()),
            Self::Map(key, value) => Self::Map(inner(key).into(), inner(value).into()),
            Self::Function(Signature { params, result, is_async }) => Self::Function(Signature {
                params: params.iter().map(inner).collect(),
                result: result.as_deref().map(inner).map(Box::new),
                is_async: *is_async,
            }),
            Self::Instance(sort, id, own) => Self::Instance(*sort, *id, own.iter().map(inner).collect()),
            _ => self.clone(),
        }
    }

    /// How an expression or a pattern names it, which is without type arguments.
    pub fn name(&self) -> String {
        if let Self::Instance(_, id, _) = self { format!("G{id}") } else { self.to_string() }
    }

    /// How it is written after `is` or `as`.
    pub fn tested(&self) -> String {
        let text = self.to_string();
        if text.ends_with(['?', '>']) && !matches!(self, Self::Class(_)) { format!("({text})") } else { text }
    }
}

impl Parameter {
    /// The name of a variable of this type. All code that can see the type parameter has that variable too.
    pub fn sample(self) -> String {
        format!("t{}", self.number)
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
            Self::Function(Signature { params, result, is_async }) => {
                write!(f, "{}fn({})", if *is_async { "async " } else { "" }, list(params.iter().map(Self::to_string)))?;
                result.iter().try_for_each(|result| write!(f, " -> {result}"))
            }
            Self::Optional(held) => write!(f, "{held}?"),
            Self::Parameter(parameter) => write!(f, "T{}", parameter.number),
            Self::Instance(_, id, arguments) => write!(f, "G{id}<{}>", list(arguments.iter().map(Self::to_string))),
            Self::Collection(name, element) => write!(f, "{name}<{element}>"),
            Self::Spatial(name) => f.write_str(name),
        }
    }
}
