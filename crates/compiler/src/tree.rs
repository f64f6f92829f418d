//! The typed tree of a body. Names are resolved, operators are chosen and every conversion is a node, so a walker has
//! nothing left to decide. Operands run in the order of their fields.
//!
//! The tree of a generic body mentions its type parameters. It serves every instance, so a walker fills them in as it goes,
//! with [`Model::substitute`](crate::model::Model::substitute). A conversion may then have nothing left to do: `T` to `T?`
//! where `T` is a class, for example.
//!
//! Nodes live in an [`Arena`], and borrow names from the source. Chains of operators and calls are nested here, so the depth has no small
//! bound, and a recursive walker must grow its stack.

use std::ops::Deref;

use bpvm_bytecode::{BinaryOp, Builtin, ClosureRole, Comparison, Constant, FormatSpec, Span, UnaryOp, VectorOp};
use bumpalo::Bump;
use elsa::FrozenVec;

use crate::model::{EnumId, FunctionId, Head, Variable, VariableId};
use crate::types::{Ty, TyList};

/// Holds the nodes of some trees, and the constants that they declare.
#[derive(Default)]
pub struct Arena {
    nodes: Bump,
    /// They own their values, and a `Bump` would never drop those.
    constants: FrozenVec<Box<Variable>>,
    values: FrozenVec<Box<Constant>>,
    heads: FrozenVec<Box<Head>>,
}

pub(crate) type Typed<'a> = &'a Expr<'a>;

#[derive(Clone, Copy, Debug)]
pub struct Body<'a> {
    /// `self` if there is one, then the parameters, then the rest.
    pub locals: &'a [Local<'a>],
    pub block: Block<'a>,
    /// Where a body that does not `return` ends.
    pub end: Span,
    pub makes_closures: bool,
    /// Those of the constants that it declares.
    pub constant_makers: &'a [ConstantMaker<'a>],
}

/// A constant expression that has to be compiled too, for the sake of the functions in it.
#[derive(Clone, Copy, Debug)]
pub struct ConstantMaker<'a> {
    pub head: &'a Head,
    /// An array of the value and its extensions, as far as they have such functions.
    pub value: &'a Expr<'a>,
    /// The closures that the constant holds, in the order of their numbers.
    pub closures: &'a [&'a Expr<'a>],
}

/// A closure is a body with locals of its own. In a method, the first of those is `self`.
#[derive(Clone, Copy, Debug)]
pub struct Closure<'a> {
    pub body: Body<'a>,
    pub role: ClosureRole,
    pub has_self: bool,
    pub uses_self: bool,
    /// Whether a type parameter of the code round it is used in it.
    pub is_generic: bool,
    pub captures: &'a [Capture],
}

/// A variable that a closure uses, as a local of the code round it and as one of its own.
#[derive(Clone, Copy, Debug)]
pub struct Capture {
    pub outer: LocalId,
    pub inner: LocalId,
}

/// A position in [`Body::locals`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocalId(pub u32);

#[derive(Clone, Copy, Debug)]
pub struct Local<'a> {
    pub name: &'a str,
    pub span: Span,
    pub ty: Ty,
    pub kind: LocalKind,
    pub is_used: bool,
    /// A `mut fn` is called on it, which is the only way for a local that is not shared to change in the middle of an expression.
    pub has_mut_calls: bool,
    /// It is a `var` that a closure uses, so the closure and the code round it see each other's assignments. The `self` of a
    /// `mut fn` is shared in that way with a `defer`.
    pub is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LocalKind {
    Let,
    Var,
    Parameter,
    /// Declared by `if let`, `while let`, a pattern, or a `for` other than as below.
    Bound,
    /// The copy of an element that a loop over an array is at.
    Element,
    /// The same for a value of a map.
    MapValue,
    Receiver {
        mutable: bool,
    },
}

pub type Block<'a> = &'a [Stmt<'a>];

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'a> {
    Let(LocalId, &'a Expr<'a>),
    /// The local takes what the value holds. If that is `none` the block runs, and leaves.
    LetElse {
        local: LocalId,
        value: &'a Expr<'a>,
        otherwise: Block<'a>,
    },
    /// The locals take all the arguments of the event that is awaited.
    LetAll(&'a [LocalId], &'a Expr<'a>),
    /// The target's object, container and index run first. With an operation it is then read, before the value runs.
    Assign {
        target: &'a Expr<'a>,
        operation: Option<Operation>,
        value: &'a Expr<'a>,
    },
    Expr(&'a Expr<'a>),
    Block(Block<'a>),
    If {
        branches: &'a [Branch<'a>],
        otherwise: Option<Block<'a>>,
    },
    While(Branch<'a>),
    ForRange {
        counter: LocalId,
        start: &'a Expr<'a>,
        end: &'a Expr<'a>,
        inclusive: bool,
        step: Option<&'a Expr<'a>>,
        body: Block<'a>,
    },
    ForArray {
        /// Where the element is in the array when its turn begins.
        position: Option<LocalId>,
        element: LocalId,
        array: &'a Expr<'a>,
        body: Block<'a>,
    },
    ForMap {
        key: LocalId,
        value: LocalId,
        map: &'a Expr<'a>,
        body: Block<'a>,
    },
    Match(Match<'a>),
    /// The expression is a closure, which has the block for its body.
    Defer(&'a Expr<'a>),
    Race(&'a [RaceArm<'a>]),
    Return(Option<&'a Expr<'a>>),
    Break,
    Continue,
}

#[derive(Clone, Copy, Debug)]
pub struct Branch<'a> {
    /// With one, the condition is a value that may be `none`. If it is not, the local takes what it holds.
    pub binding: Option<LocalId>,
    pub condition: &'a Expr<'a>,
    /// What has to hold too, once there is a binding.
    pub further: Option<&'a Expr<'a>>,
    pub body: Block<'a>,
}

/// The first arm that matches runs, and there always is one.
#[derive(Clone, Copy, Debug)]
pub struct Match<'a> {
    pub subject: &'a Expr<'a>,
    pub arms: &'a [Arm<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Arm<'a> {
    /// The alternatives, without any that can never match.
    pub patterns: &'a [Pattern<'a>],
    /// The locals that take fields of the one variant that it matches, each with the position of its field.
    pub bindings: &'a [(LocalId, u32)],
    pub guard: Option<&'a Expr<'a>>,
    /// From the first pattern to the end of the guard.
    pub head: Span,
    pub body: Block<'a>,
    /// What a `match` that is an expression gives. An arm of such a one that has none leaves in its body.
    pub value: Option<&'a Expr<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct RaceArm<'a> {
    /// An `async` closure. Its one statement is all that comes before the `=>`.
    pub wait: &'a Expr<'a>,
    /// The locals that take the values of those which that statement declares.
    pub taken: &'a [LocalId],
    pub body: Block<'a>,
}

/// On an optional, all but the first two look at the value in it.
#[derive(Clone, Copy, Debug)]
pub enum Pattern<'a> {
    Wildcard,
    None,
    /// The variant at a position, whatever its fields hold.
    Variant(u32),
    /// A literal or a constant.
    Equal(&'a Expr<'a>),
    /// The ints from the first to the last.
    Range(i64, i64),
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub ty: Ty,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    /// Stands for an expression whose mistake has been reported.
    Error,
    Literal(Literal<'a>),
    /// The start value of its type.
    Start,

    Local(LocalId),
    Global(VariableId),
    Const(VariableId),
    /// A `const` that is declared in the body.
    LocalConst(&'a Variable),
    /// Goes through the property's accessors unless `stored` is set.
    Property {
        object: &'a Expr<'a>,
        property: VariableId,
        stored: bool,
    },
    /// A default, read from a class value.
    Default {
        class: &'a Expr<'a>,
        property: VariableId,
    },
    /// A field of a struct or vector, by position.
    Field(&'a Expr<'a>, u32),
    Element(&'a Expr<'a>, &'a Expr<'a>),
    Entry(&'a Expr<'a>, &'a Expr<'a>),

    Unary(UnaryOp, &'a Expr<'a>),
    Binary(Operation, &'a Expr<'a>, &'a Expr<'a>),
    Compare(Comparison, &'a Expr<'a>, &'a Expr<'a>),
    And(&'a Expr<'a>, &'a Expr<'a>),
    Or(&'a Expr<'a>, &'a Expr<'a>),
    Conditional {
        condition: &'a Expr<'a>,
        then: &'a Expr<'a>,
        otherwise: &'a Expr<'a>,
    },
    /// Serves `??`, `?.`, and the conversion of one optional to another. It has no `otherwise` if it gives no value.
    IfSome {
        subject: &'a Expr<'a>,
        /// It runs unless the subject is `none`, and starts from an [`ExprKind::Subject`].
        then: &'a Expr<'a>,
        otherwise: Option<&'a Expr<'a>>,
    },
    /// What the subject of the innermost [`ExprKind::IfSome`] holds.
    Subject,
    Match(Match<'a>),
    /// A value as an optional.
    Wrap(&'a Expr<'a>),
    /// The value in an optional. It fails on `none`.
    Unwrap(&'a Expr<'a>),
    IsNone(&'a Expr<'a>),
    Is(&'a Expr<'a>, Ty),
    /// An `as` that is tested at run time.
    Cast(&'a Expr<'a>),
    /// The same object or class, as an ancestor, an interface or the bound of its type parameter.
    Upcast(&'a Expr<'a>),
    ToAny(&'a Expr<'a>),

    /// An interpolation or `string(x)`. Each value is printed before the next one runs.
    Format(&'a [Piece<'a>]),
    Array(&'a [&'a Expr<'a>]),
    Repeat {
        value: &'a Expr<'a>,
        count: &'a Expr<'a>,
    },
    Map(&'a [(&'a Expr<'a>, &'a Expr<'a>)]),
    /// An imported table, and those of its cells that name a function which a program has only on demand.
    Table {
        value: &'a Constant,
        functions: &'a [&'a Expr<'a>],
    },
    /// `Enum.values()`.
    Variants,
    /// A struct or vector. Fields that are not given take their defaults.
    Struct(&'a [Argument<'a>]),
    /// A copy of a struct or vector, with some fields changed.
    Changed(&'a Expr<'a>, &'a [Argument<'a>]),
    /// The variant at a position, which has fields. Those that are not given take their defaults.
    Variant(u32, &'a [Argument<'a>]),
    New {
        class: &'a Expr<'a>,
        arguments: &'a [(VariableId, &'a Expr<'a>)],
    },
    Closure(&'a Closure<'a>),
    /// With the type arguments for its [generics](crate::model::Function::generics).
    Function(FunctionId, TyList),
    /// A function of the library, as a value.
    LibraryFunction(Builtin),
    BoundMethod(&'a Expr<'a>, FunctionId),

    /// Parameters that are not given take their defaults.
    Call(Callee<'a>, &'a [Argument<'a>]),
    /// A call of a library function. A method's receiver is its first argument.
    Library(Builtin, &'a [&'a Expr<'a>]),

    /// `async`, with its call.
    StartTask(&'a Expr<'a>),
    /// It is the whole value of a statement, but for conversions.
    Await(Awaited<'a>),
    Event {
        object: &'a Expr<'a>,
        event: VariableId,
        action: EventAction<'a>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Awaited<'a> {
    /// With the seconds.
    Delay(&'a Expr<'a>),
    Every(&'a Expr<'a>),
    Task(&'a Expr<'a>),
    Event(&'a Expr<'a>, VariableId),
    Call(&'a Expr<'a>),
}

#[derive(Clone, Copy, Debug)]
pub enum EventAction<'a> {
    Bind(&'a Expr<'a>),
    Unbind(&'a Expr<'a>),
    /// With the function that has the event's parameters.
    Emit(FunctionId, &'a [Argument<'a>]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal<'a> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(&'a str),
    /// A variant that has no fields.
    Variant(EnumId, u32),
    /// The class that the expression's type names.
    Class,
}

/// What an arithmetic operator does, given the types of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Scalar(BinaryOp),
    /// The float of a multiplication may be on either side.
    Vector(VectorOp),
    Join,
    /// `+` on arrays.
    Concatenate,
    /// An `@operator` of the left side's struct. It is only in assignments, and is elsewhere a call like any other.
    Method(FunctionId),
}

#[derive(Clone, Copy, Debug)]
pub enum Piece<'a> {
    Text(&'a str),
    Value(&'a Expr<'a>, FormatSpec),
}

/// A value for the parameter or field at `position`. Arguments are listed, and run, in the order they were written.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    pub position: u32,
    pub value: &'a Expr<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Callee<'a> {
    /// With the type arguments for its [generics](crate::model::Function::generics). A method of the prelude's for arrays
    /// and the like is such a function, with the receiver as its first argument.
    Function(FunctionId, TyList),
    /// A method of an object, which may be overridden, or of a struct or enum. The receiver of a `mut fn` is a place.
    Method(&'a Expr<'a>, FunctionId, TyList),
    /// This very method, on `self`, found by walking up from the parent class, which has this type.
    Super(Ty, FunctionId, TyList),
    Value(&'a Expr<'a>),
}

impl Arena {
    /// The constants of all its trees, in the order of their declarations.
    pub fn constants(&self) -> impl Iterator<Item = &Variable> {
        self.constants.iter()
    }

    pub(crate) fn node<'a>(&'a self, kind: ExprKind<'a>, ty: Ty, span: Span) -> Typed<'a> {
        self.nodes.alloc(Expr { kind, ty, span })
    }

    pub(crate) fn constant(&self, constant: Variable) -> &Variable {
        self.constants.push_get(Box::new(constant))
    }

    pub(crate) fn value(&self, value: Constant) -> &Constant {
        self.values.push_get(Box::new(value))
    }

    pub(crate) fn head(&self, head: Head) -> &Head {
        self.heads.push_get(Box::new(head))
    }

    /// Drops every tree, and keeps the memory for the next.
    pub(crate) fn reset(&mut self) {
        self.nodes.reset();
        self.constants.as_mut().clear();
        self.values.as_mut().clear();
        self.heads.as_mut().clear();
    }
}

impl Deref for Arena {
    type Target = Bump;

    fn deref(&self) -> &Bump {
        &self.nodes
    }
}

impl<'a> Local<'a> {
    pub(crate) fn new(name: &'a str, span: Span, ty: Ty, kind: LocalKind) -> Self {
        Self { name, span, ty, kind, is_used: false, has_mut_calls: false, is_shared: false }
    }
}

impl<'a> Branch<'a> {
    pub(crate) fn plain(condition: &'a Expr<'a>, body: Block<'a>) -> Self {
        Self { binding: None, condition, further: None, body }
    }
}

impl LocalId {
    /// `self`, in a method.
    pub const SELF: LocalId = LocalId(0);
}

impl LocalKind {
    pub fn is_mutable(self) -> bool {
        matches!(self, LocalKind::Var | LocalKind::Receiver { mutable: true })
    }
}

impl<'a> Expr<'a> {
    /// A string as one flat list of pieces, however it is nested from interpolations and `+`.
    pub fn pieces(&'a self) -> Vec<Piece<'a>> {
        let whole = |value| Piece::Value(value, FormatSpec::default());
        let (mut pieces, mut pending) = (Vec::new(), vec![whole(self)]);
        while let Some(piece) = pending.pop() {
            match piece {
                Piece::Value(value, format) if format == FormatSpec::default() => match value.kind {
                    ExprKind::Binary(Operation::Join, left, right) => pending.extend([whole(right), whole(left)]),
                    ExprKind::Format(inner) => pending.extend(inner.iter().rev()),
                    ExprKind::Literal(Literal::String(text)) => pieces.push(Piece::Text(text)),
                    _ => pieces.push(piece),
                },
                _ => pieces.push(piece),
            }
        }
        pieces
    }
}
