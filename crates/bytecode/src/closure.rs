//! Closures. Each is compiled to a function of its own, and its value is that function with the variables it uses.
//!
//! ```text
//! fn counter(step: int) -> fn() -> int {
//!     var count = 0;
//!     return || -> int { count += step; return count; };
//! }
//! ```
//!
//! `step` never changes, so the closure takes a copy of it. `count` is a `var`, and the function and all of its closures
//! have to see each other's assignments. So it lives in a *cell* on the heap, and they share that. A cell is an array of
//! one element, which gives it sharing, conversions and saves.

use crate::{Constant, Name, RelativeSpan, Symbol, Type};

/// What a closure's function has that others lack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClosureDef {
    /// The function that makes it: a method, one of the program's functions, or the initializer of a global.
    pub maker: Symbol,
    pub role: ClosureRole,
    /// A closure in a method always holds `self`, so that an edit may start to use it. Only one that does use it, itself or
    /// through a closure inside it, equals `none` once that object is destroyed.
    pub uses_self: bool,
    /// It is written in a constant expression, so it has no receiver and no captures, and its maker is one of the
    /// [`constant_makers`](crate::Program::constant_makers). All the values of such a closure are equal.
    pub is_constant: bool,
    /// In the order of their registers, which follow the parameters. No two have the same name.
    pub captures: Vec<Capture>,
}

/// What the source of a closure's function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClosureRole {
    /// A closure that is written as one.
    Value,
    /// The block of a `defer`.
    Defer,
    /// The wait of an arm of a `race`.
    Arm,
}

/// A variable of the maker that a closure uses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capture {
    pub name: Name,
    /// The type of its register, which for a cell is an array of the variable's.
    pub ty: Type,
    pub is_cell: bool,
    /// The variable's initializer or default, if that is a constant expression.
    pub initializer: Option<Constant>,
    /// The statement of the maker's [`Outline`](crate::Outline) that declares it. There is none for a parameter of the maker,
    /// or for what that has captured itself.
    pub statement: Option<u32>,
}

/// Where a closure stands in its maker. A reload finds its edited self by this.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClosureSite {
    pub function: Symbol,
    /// Its statement in the maker's [`Outline`](crate::Outline).
    pub statement: u32,
    /// The fields and parameters that it stands under, outermost first, as in `effects.on_use`.
    pub key: Name,
    /// What tells its row of a table from the others, outermost first: a map's key, the pattern of an arm, or a name among
    /// the arguments that it is one of, such as `"axe"`.
    pub row: Name,
    /// Its whole text.
    pub span: RelativeSpan,
}

impl ClosureSite {
    pub(crate) fn without_span(&self) -> Self {
        Self { span: RelativeSpan::default(), ..self.clone() }
    }
}
