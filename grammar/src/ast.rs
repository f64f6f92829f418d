//! The syntax tree. Nodes live in an arena, borrow their names from the source and are never dropped one by one.
//!
//! Operator, postfix and `else if` chains are flat lists, so the tree's depth is bounded by the nesting limit and not
//! by the length of a chain. The tree accepts more than the language does (any modifier on any member, any expression
//! left of `=`), because the checker can explain such mistakes better than a parser.

use crate::Span;

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// One REPL input.
#[derive(Clone, Copy, Debug, Default)]
pub struct Input<'a> {
    pub entries: &'a [Entry<'a>],
    /// A last expression with no `;`.
    pub value: Option<&'a Expr<'a>>,
}

/// A part of a REPL input. An outermost `let`, `var` or `const` is an item.
#[derive(Clone, Copy, Debug)]
pub enum Entry<'a> {
    Item(&'a Item<'a>),
    Stmt(&'a Stmt<'a>),
}

/// What is written before a declaration's keyword.
#[derive(Clone, Copy, Debug, Default)]
pub struct Header<'a> {
    /// The `///` lines without their markers, joined by line feeds.
    pub doc: Option<&'a str>,
    pub attributes: &'a [Attribute<'a>],
    pub modifiers: &'a [Modifier],
}

impl Header<'_> {
    /// Where the modifier is written, if it is.
    pub fn modifier(&self, kind: ModifierKind) -> Option<Span> {
        self.modifiers.iter().find(|modifier| modifier.kind == kind).map(|modifier| modifier.span)
    }
}

/// `@name` or `@name(arguments)`.
#[derive(Clone, Copy, Debug)]
pub struct Attribute<'a> {
    pub name: Name<'a>,
    pub arguments: &'a [Argument<'a>],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Modifier {
    pub kind: ModifierKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ModifierKind {
    Private,
    Override,
    Mut,
    Async,
    Static,
    Abstract,
}

impl ModifierKind {
    pub fn keyword(self) -> &'static str {
        match self {
            ModifierKind::Private => "private",
            ModifierKind::Override => "override",
            ModifierKind::Mut => "mut",
            ModifierKind::Async => "async",
            ModifierKind::Static => "static",
            ModifierKind::Abstract => "abstract",
        }
    }
}

/// A top-level declaration.
#[derive(Clone, Copy, Debug)]
pub struct Item<'a> {
    pub header: Header<'a>,
    pub kind: ItemKind<'a>,
    pub span: Span,
    /// There is none in the root.
    pub module: Option<&'a Module<'a>>,
}

/// `module name;` or `module name { }`. The tree lists what is in a module after it, and not inside it.
#[derive(Clone, Copy, Debug)]
pub struct Module<'a> {
    pub name: Name<'a>,
    /// From its keyword to the end of its block, or else of the source.
    pub extent: Span,
    pub has_block: bool,
}

/// The name of a type, such as `Idle` or `frost.Idle`.
#[derive(Clone, Copy, Debug)]
pub struct TypeName<'a> {
    pub module: Option<&'a Name<'a>>,
    pub name: Name<'a>,
}

impl<'a> TypeName<'a> {
    /// The name, unless a module is written before it.
    pub fn bare(&self) -> Option<&'a str> {
        self.module.is_none().then_some(self.name.text)
    }

    pub fn span(&self) -> Span {
        self.module.unwrap_or(&self.name).span.to(self.name.span)
    }
}

impl std::fmt::Display for TypeName<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.module {
            Some(module) => write!(f, "{}.{}", module.text, self.name.text),
            None => f.write_str(self.name.text),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ItemKind<'a> {
    /// The path, and where its literal is.
    Import(&'a str, Span),
    Module(&'a Module<'a>),
    Class(&'a Class<'a>),
    Struct(&'a Struct<'a>),
    Interface(Name<'a>, Members<'a>),
    Enum(&'a Enum<'a>),
    Function(&'a Function<'a>),
    Variable(&'a Variable<'a>),
    Extension(&'a Extension<'a>),
}

impl<'a> Item<'a> {
    /// The name that it declares, which an import, an extension and the head of a module do not.
    pub fn name(&self) -> Option<Name<'a>> {
        match self.kind {
            ItemKind::Import(..) | ItemKind::Module(_) | ItemKind::Extension(_) => None,
            ItemKind::Class(class) => Some(class.name),
            ItemKind::Struct(&Struct { name, .. }) | ItemKind::Enum(&Enum { name, .. }) => Some(name),
            ItemKind::Interface(name, _) => Some(name),
            ItemKind::Function(function) => Some(function.name),
            ItemKind::Variable(variable) => Some(variable.name),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Class<'a> {
    pub name: Name<'a>,
    pub type_parameters: &'a [TypeParameter<'a>],
    pub parent: Option<&'a Type<'a>>,
    pub interfaces: &'a [TypeName<'a>],
    pub members: Members<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Struct<'a> {
    pub name: Name<'a>,
    pub type_parameters: &'a [TypeParameter<'a>],
    pub members: Members<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Enum<'a> {
    pub name: Name<'a>,
    pub type_parameters: &'a [TypeParameter<'a>],
    pub variants: &'a [&'a Variant<'a>],
    pub members: Members<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Variant<'a> {
    pub header: Header<'a>,
    pub name: Name<'a>,
    pub fields: &'a [&'a Field<'a>],
}

/// A part of a variant's data.
#[derive(Clone, Copy, Debug)]
pub struct Field<'a> {
    pub header: Header<'a>,
    pub name: Name<'a>,
    pub ty: &'a Type<'a>,
    pub default: Option<&'a Expr<'a>>,
}

/// `T` or `T: Bound`.
#[derive(Clone, Copy, Debug)]
pub struct TypeParameter<'a> {
    pub name: Name<'a>,
    pub bound: Option<&'a Type<'a>>,
}

pub type Members<'a> = &'a [&'a Member<'a>];

/// A line in the body of a class, struct, enum, interface or component.
#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub header: Header<'a>,
    pub kind: MemberKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum MemberKind<'a> {
    Variable(&'a Variable<'a>),
    Function(&'a Function<'a>),
    Default { path: &'a [Name<'a>], value: &'a Expr<'a> },
    Dynamic { path: &'a [Name<'a>], value: Option<&'a Expr<'a>> },
    Connect { path: &'a [Name<'a>], value: &'a Expr<'a> },
    Component { name: &'a Name<'a>, class: &'a Type<'a>, settings: Option<Members<'a>> },
    Event { name: &'a Name<'a>, parameters: &'a [&'a Parameter<'a>] },
}

/// A global, constant, property, field or local.
#[derive(Clone, Copy, Debug)]
pub struct Variable<'a> {
    pub binding: Binding,
    pub name: Name<'a>,
    pub ty: Option<&'a Type<'a>>,
    pub value: Option<&'a Expr<'a>>,
}

/// `extend const target = value;`
#[derive(Clone, Copy, Debug)]
pub struct Extension<'a> {
    /// A name, or several with dots between them.
    pub target: &'a Expr<'a>,
    pub value: &'a Expr<'a>,
}

/// `import "path"`, as an expression.
#[derive(Clone, Copy, Debug)]
pub struct TableImport<'a> {
    pub path: &'a str,
    /// Where the path's literal is.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Let,
    Var,
    Const,
}

#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    pub name: Name<'a>,
    pub type_parameters: &'a [TypeParameter<'a>],
    pub parameters: &'a [&'a Parameter<'a>],
    pub result: Option<&'a Type<'a>>,
    /// Absent where a `;` stands in its place, as in an interface.
    pub body: Option<Block<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    pub name: Name<'a>,
    pub ty: &'a Type<'a>,
    pub default: Option<&'a Expr<'a>>,
}

/// Parentheses round a type leave no node, and only widen its span.
#[derive(Clone, Copy, Debug)]
pub struct Type<'a> {
    pub kind: TypeKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum TypeKind<'a> {
    /// A name and its type arguments.
    Named(TypeName<'a>, &'a [&'a Type<'a>]),
    Optional(&'a Type<'a>),
    Array(&'a Type<'a>),
    Map(&'a Type<'a>, &'a Type<'a>),
    Class(&'a Type<'a>),
    Function {
        parameters: &'a [&'a Type<'a>],
        result: Option<&'a Type<'a>>,
        is_async: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    pub statements: &'a [&'a Stmt<'a>],
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    pub kind: StmtKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum StmtKind<'a> {
    Variable(&'a Variable<'a>),
    /// `let name = value else { };`. The variable always has a value.
    LetElse {
        variable: &'a Variable<'a>,
        otherwise: Block<'a>,
    },
    /// `let (first, second) = await event;`.
    LetAll {
        names: &'a [Name<'a>],
        value: &'a Expr<'a>,
    },
    /// `target = value`, or with an operator, `target += value`.
    Assign {
        target: &'a Expr<'a>,
        op: Option<BinaryOp>,
        value: &'a Expr<'a>,
    },
    Expr(&'a Expr<'a>),
    /// An `if` and each `else if`, then the `else`.
    If {
        branches: &'a [&'a Branch<'a>],
        otherwise: Option<&'a Block<'a>>,
    },
    While(&'a Branch<'a>),
    For(&'a For<'a>),
    Match(&'a Match<'a>),
    Block(Block<'a>),
    Defer(Block<'a>),
    Race(&'a [&'a RaceArm<'a>]),
    Return(Option<&'a Expr<'a>>),
    Break,
    Continue,
    /// A lone `;`.
    Empty,
}

/// The condition and the body of an `if` or a `while`.
#[derive(Clone, Copy, Debug)]
pub struct Branch<'a> {
    /// The name in `if let name = condition`.
    pub binding: Option<Name<'a>>,
    pub condition: &'a Expr<'a>,
    /// In `if let name = a && b && c`, the condition is `a` and this is `b && c`.
    pub further: Option<&'a Expr<'a>>,
    pub body: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct For<'a> {
    pub first: Name<'a>,
    pub second: Option<Name<'a>>,
    pub source: ForSource<'a>,
    pub body: Block<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum ForSource<'a> {
    Range { start: &'a Expr<'a>, end: &'a Expr<'a>, inclusive: bool, step: Option<&'a Expr<'a>> },
    Collection(&'a Expr<'a>),
}

#[derive(Clone, Copy, Debug)]
pub struct Match<'a> {
    pub subject: &'a Expr<'a>,
    pub arms: &'a [&'a Arm<'a>],
}

#[derive(Clone, Copy, Debug)]
pub struct Arm<'a> {
    /// The alternatives.
    pub patterns: &'a [Pattern<'a>],
    pub guard: Option<&'a Expr<'a>>,
    pub body: Body<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct RaceArm<'a> {
    pub taken: Taken<'a>,
    /// The checker wants an `await`.
    pub wait: &'a Expr<'a>,
    /// All that comes before the `=>`.
    pub head: Span,
    pub body: Body<'a>,
}

/// What an arm of a `race` takes from its wait.
#[derive(Clone, Copy, Debug)]
pub enum Taken<'a> {
    Nothing,
    /// `let name =`, perhaps with a type.
    One(Name<'a>, Option<&'a Type<'a>>),
    /// `let (first, second) =`.
    All(&'a [Name<'a>]),
}

#[derive(Clone, Copy, Debug)]
pub struct Pattern<'a> {
    pub kind: PatternKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum PatternKind<'a> {
    /// A literal, a negated one, `none`, a name such as `_`, or a path such as `Enum.Variant`.
    Value(&'a Expr<'a>),
    /// `Enum.Variant(first, _)`.
    Variant { path: &'a Expr<'a>, fields: &'a [Name<'a>] },
    /// Each end has one of the forms of a `Value`.
    Range { start: &'a Expr<'a>, end: &'a Expr<'a>, inclusive: bool },
}

/// What a closure or an arm runs.
#[derive(Clone, Copy, Debug)]
pub enum Body<'a> {
    Expr(&'a Expr<'a>),
    Block(Block<'a>),
}

impl Body<'_> {
    pub fn span(&self) -> Span {
        match self {
            Body::Expr(expr) => expr.span,
            Body::Block(block) => block.span,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Closure<'a> {
    pub is_async: bool,
    pub parameters: &'a [ClosureParameter<'a>],
    /// Only a closure whose body is a block can have one written.
    pub result: Option<&'a Type<'a>>,
    pub body: Body<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct ClosureParameter<'a> {
    pub name: Name<'a>,
    pub ty: Option<&'a Type<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Expr<'a> {
    pub kind: ExprKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind<'a> {
    /// The magnitude as written. Whether it fits depends on a `-` before it.
    Int(u64),
    Float(f64),
    Bool(bool),
    None,
    /// A string with nothing inserted, its escapes resolved.
    String(&'a str),
    Interpolation(&'a [StringPart<'a>]),
    Name(&'a str),
    SelfValue,
    Super,
    Parenthesized(&'a Expr<'a>),
    Array(&'a [&'a Expr<'a>]),
    Repeat {
        value: &'a Expr<'a>,
        count: &'a Expr<'a>,
    },
    Map(&'a [(&'a Expr<'a>, &'a Expr<'a>)]),
    New {
        class: &'a Expr<'a>,
        type_arguments: &'a [&'a Type<'a>],
        arguments: &'a [Argument<'a>],
    },
    Closure(&'a Closure<'a>),
    Match(&'a Match<'a>),
    Table(&'a TableImport<'a>),
    Prefix(PrefixOp, &'a Expr<'a>),
    /// An operand and what follows it, applied left to right.
    Postfix(&'a Expr<'a>, &'a [Suffix<'a>]),
    /// Operators of one precedence, applied left to right.
    Chain(&'a Expr<'a>, &'a [Link<'a>]),
    Conditional {
        condition: &'a Expr<'a>,
        then: &'a Expr<'a>,
        otherwise: &'a Expr<'a>,
    },
    /// Stands for an expression whose mistake has been reported.
    Error,
}

#[derive(Clone, Copy, Debug)]
pub enum StringPart<'a> {
    Text(&'a str),
    /// The format is the text after the `:`.
    Value {
        value: &'a Expr<'a>,
        format: Option<&'a Name<'a>>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    pub name: Option<&'a Name<'a>>,
    pub value: &'a Expr<'a>,
    /// Written `..value`: the struct that gives the fields which are not named.
    pub is_base: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Suffix<'a> {
    pub kind: SuffixKind<'a>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum SuffixKind<'a> {
    Member(Name<'a>),
    Call(&'a [Argument<'a>]),
    Index(&'a Expr<'a>),
    /// The `?.` itself. A `Member`, a `Call` or a `MissingMember` follows it.
    Optional,
    /// A `.` with no name yet, which has been reported. An editor completes here.
    MissingMember,
}

/// An operator and its right side.
#[derive(Clone, Copy, Debug)]
pub struct Link<'a> {
    pub kind: LinkKind<'a>,
    /// The operator alone.
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum LinkKind<'a> {
    Binary(BinaryOp, &'a Expr<'a>),
    As(&'a Type<'a>),
    Is(&'a Type<'a>),
}

impl Link<'_> {
    /// Higher binds tighter.
    pub fn precedence(&self) -> u8 {
        match self.kind {
            LinkKind::As(_) => 12,
            LinkKind::Is(_) => 4,
            LinkKind::Binary(op, _) => op.precedence(),
        }
    }

    /// The span of the right side.
    pub fn operand_span(&self) -> Span {
        match self.kind {
            LinkKind::Binary(_, operand) => operand.span,
            LinkKind::As(ty) | LinkKind::Is(ty) => ty.span,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrefixOp {
    Negate,
    Not,
    Complement,
    Async,
    Await,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    BitAnd,
    BitXor,
    BitOr,
    Coalesce,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
}

impl BinaryOp {
    /// Higher binds tighter. The gaps are for `as` and `is`: see [`Link::precedence`].
    pub fn precedence(self) -> u8 {
        use BinaryOp::*;
        match self {
            Multiply | Divide | Remainder => 11,
            Add | Subtract => 10,
            ShiftLeft | ShiftRight => 9,
            BitAnd => 8,
            BitXor => 7,
            BitOr => 6,
            Coalesce => 5,
            Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual => 3,
            And => 2,
            Or => 1,
        }
    }

    pub fn is_comparison(self) -> bool {
        use BinaryOp::*;
        matches!(self, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            BinaryOp::Add => "+",
            BinaryOp::Subtract => "-",
            BinaryOp::Multiply => "*",
            BinaryOp::Divide => "/",
            BinaryOp::Remainder => "%",
            BinaryOp::ShiftLeft => "<<",
            BinaryOp::ShiftRight => ">>",
            BinaryOp::BitAnd => "&",
            BinaryOp::BitXor => "^",
            BinaryOp::BitOr => "|",
            BinaryOp::Coalesce => "??",
            BinaryOp::Equal => "==",
            BinaryOp::NotEqual => "!=",
            BinaryOp::Less => "<",
            BinaryOp::LessEqual => "<=",
            BinaryOp::Greater => ">",
            BinaryOp::GreaterEqual => ">=",
            BinaryOp::And => "&&",
            BinaryOp::Or => "||",
        }
    }
}
