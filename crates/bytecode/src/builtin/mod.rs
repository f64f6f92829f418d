//! The library as the compiler and the VM both see it: each function's name, generic signature, side effect and meaning.
//! The declarations are in `table`. The VM implements them, except for `maths`.

mod maths;
mod table;

use std::f64::consts::{PI, TAU};

pub use table::*;

use crate::{Function, Symbol, Type};

/// A type in a library signature. The generic ones are relative to the receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Bool,
    Int,
    Float,
    String,
    Any,
    Vec3,
    /// `class<Object>`; as a receiver, any class value.
    Class,
    /// A receiver that is any object. A member of its class hides the library's method.
    Object,
    /// The receiver of a native method of the class `Object`. Unlike the library's other methods, such a method is a
    /// member of its class: it can be found by name and bound as a value.
    ObjectMember,
    /// The receiver of a native method of the class `Task`, likewise.
    TaskMember,
    /// A receiver that is a `Vec2` or a `Vec3`.
    Vector,
    /// A receiver that is any array.
    Array,
    /// A receiver that is an array of ints, floats, strings or variants without data.
    OrderedArray,
    /// A receiver that is any map.
    Map,
    /// A value of any type, passed as it is.
    Anything,
    /// The type of the receiver, or else of the first argument. Two `Anything` and `Same` arguments are first
    /// converted to one type, as for `==`.
    Same,
    /// The receiver's element type, or a map's value type.
    Element,
    /// The receiver's key type.
    Key,
    ArrayOf(&'static Shape),
    OptionalOf(&'static Shape),
    /// A receiver that is any enum.
    Enum,
    /// A class value `class<T>`, where `T` lives in the world. The actor root, if the argument is left out.
    ActorClass,
    /// A reference to that `T`.
    Actor,
}

/// What a call may do besides giving its result. To the optimiser, each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SideEffect {
    /// Its result depends on the bits of its arguments alone, and it cannot fail.
    Pure,
    /// It may read anything, allocate and fail, but changes nothing.
    ReadOnly,
    /// It changes only what a script cannot load directly, such as the output or the random sequence.
    ChangesWorld,
    /// It changes the contents of its receiver, but leaves an array's elements at their positions.
    ChangesReceiver,
    /// It may remove or reorder the elements of an array, which a loop over that array has to follow.
    MovesElements,
    /// It may run script code, and so do anything.
    RunsScript,
}

/// Something unusual about a library function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// It always fails, so the code after a call is unreachable.
    NeverReturns,
    /// It can only be the operand of `await`, which compiles to an instruction and not to a call.
    OnlyAwaited,
    /// A literal compiles to it, and a script cannot name it. Its generic types come from the destination.
    Literal,
    /// Only the prelude can name it.
    PreludeOnly,
    /// Its two arguments follow the rules for the operands of `==`.
    ComparesArguments,
    /// A class may override it.
    Overridable,
    /// It neither changes the arrays and maps in its arguments nor lets anything else reach them. Without this fact or
    /// the next, [`Assignments`](crate::Assignments) assumes that it does both.
    KeepsNothing,
    /// It leaves its receiver alone, and any argument of the same type, but the result holds their elements.
    ReturnsElements,
}

/// A row of the table. Rows that share a name and a receiver are overloads, and the first that fits is chosen.
#[derive(Debug)]
pub struct BuiltinInfo {
    pub name: &'static str,
    pub receiver: Option<Shape>,
    pub params: &'static [(&'static str, Shape)],
    pub result: Option<Shape>,
    pub effect: SideEffect,
    pub facts: &'static [Fact],
    pub doc: &'static str,
}

impl Builtin {
    /// The library's constants, all floats.
    pub const CONSTANTS: &[(&str, f64)] = &[("PI", PI), ("TAU", TAU), ("INF", f64::INFINITY)];

    pub fn constant(name: &str) -> Option<f64> {
        Self::CONSTANTS.iter().find(|(other, _)| *other == name).map(|&(_, value)| value)
    }

    pub fn is(self, fact: Fact) -> bool {
        self.info().facts.contains(&fact)
    }

    /// The function as maths, which is all of the library that a constant expression can call.
    pub fn maths(self) -> Option<MathsFn> {
        if let Family::Maths(function) = self.family() { Some(function) } else { None }
    }

    /// The native methods that the library gives a class, in order. Only `Object` and `Task` have any.
    pub fn members_of(class: &Symbol) -> impl Iterator<Item = Self> + use<> {
        let classes = [(Symbol::object(), Shape::ObjectMember), (Symbol::task(), Shape::TaskMember)];
        let receiver = classes.into_iter().find(|(symbol, _)| symbol == class).map(|(_, shape)| shape);
        Self::ALL.iter().copied().filter(move |builtin| receiver.is_some() && builtin.info().receiver == receiver)
    }

    /// The row that declares a method, if it is one of `Object` or `Task`.
    pub fn declaring(method: &Function) -> Option<Self> {
        let (Type::Object(class), None) = (&method.receiver.as_ref()?.ty, &method.code) else { return None };
        Self::members_of(class).find(|builtin| builtin.info().name == &**method.name())
    }
}

impl Shape {
    /// The type that it stands for, unless that depends on the receiver.
    pub fn plain(self) -> Option<Type> {
        Some(match self {
            Self::Bool => Type::Bool,
            Self::Int => Type::Int,
            Self::Float => Type::Float,
            Self::String => Type::String,
            Self::Any => Type::Any,
            Self::Vec3 => Type::Vec3,
            Self::Class => Type::Class(Symbol::object()),
            Self::ArrayOf(element) => Type::array(element.plain()?),
            Self::OptionalOf(value) => Type::optional(value.plain()?),
            _ => return None,
        })
    }
}
