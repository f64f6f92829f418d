//! An `async fn` as text. It outlives its program in a waiting task or a save, and is what a reload compares with the
//! edited function in order to find the same place in it.

use crate::{Awaited, Callee, Function, LocalName, Name, RelativeSpan, Sources, Symbol};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Outline {
    pub function: Symbol,
    /// With `self`, if there is one.
    pub parameters: Vec<Name>,
    /// In source order, so each is followed by those inside it.
    pub statements: Vec<Statement>,
    pub awaits: Vec<AwaitOutline>,
    /// It is false for an outline from a version 1 save, which lists the statements and not how they nest.
    pub has_blocks: bool,
}

/// A statement up to its block, if it has one. Each branch of an `if` and each arm counts as a statement. The block of a
/// `defer` is part of its text, as a closure's is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Statement {
    pub kind: StatementKind,
    /// It is empty for an `else` and for a plain block.
    pub text: String,
    /// How many statements it is inside.
    pub depth: usize,
    /// The locals that it declares, with the parts of a loop's state.
    pub declares: Vec<LocalName>,
    /// For an arm, what its patterns match.
    pub cases: Vec<Case>,
}

/// What one pattern of an arm matches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Case {
    /// `_`, which takes what the other arms leave.
    Rest,
    None,
    Variant {
        enumeration: Name,
        name: Name,
    },
    /// From the first to the last. `false` is 0 and `true` is 1.
    Ints(i64, i64),
    Text(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StatementKind {
    /// An assignment or an expression.
    Simple,
    /// `let` or `var`.
    Variable,
    /// `return`, `break` or `continue`.
    Jump,
    Defer,
    /// Any statement that has an `await` in it, or a `race`, whose block holds its arms.
    Await(AwaitKind),
    Block,
    If,
    /// It follows the branch before it, at the same depth, and so does an `else`.
    ElseIf,
    Else,
    /// The `else` block of the `let` before it, which is at the same depth.
    LetElse,
    While,
    For,
    /// Its block holds its arms.
    Match,
    Arm,
    /// An arm of a `race`, with the kind of its wait.
    RaceArm(AwaitKind),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AwaitOutline {
    pub statement: usize,
    pub text: String,
    pub kind: AwaitKind,
    /// The function or event. It is empty for the other kinds.
    pub callee: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AwaitKind {
    Delay,
    Task,
    Event,
    Call,
    Race,
}

/// A place in an outline where a call can be. Only one that has failed and is paused is not at an await.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum OutlinePoint {
    /// With its position among the awaits.
    Await(usize),
    /// With the position of a statement.
    Before(usize),
    /// The end of a statement's block, or of the body.
    EndOf(Option<usize>),
}

impl Outline {
    pub fn of(function: &Function, sources: &Sources) -> Self {
        // Spacing is no part of what a statement says.
        let text =
            |span: RelativeSpan| sources.text(function.span(span)).split_whitespace().collect::<Vec<_>>().join(" ");
        let code = function.code.as_ref().expect("an `async fn` has a body");
        let mut statements = Vec::new();
        for statement in &code.awaits.statements {
            let text = format!("{}{}", statement.prefix, text(statement.head));
            let (declares, cases) = Default::default();
            statements.push(Statement { kind: statement.kind, text, depth: statement.depth, declares, cases });
        }
        for (arm, case) in &code.awaits.cases {
            statements[*arm as usize].cases.push(case.clone());
        }
        let mut parameters = Vec::new();
        for local in &code.awaits.locals {
            match local.statement {
                Some(statement) => statements[statement as usize].declares.push(local.name.clone()),
                None => parameters.push(local.name.variable.clone()),
            }
        }
        let mut awaits = Vec::new();
        for (number, point) in code.awaits.points.iter().enumerate() {
            let awaited = code.awaited(number).0;
            let (kind, callee) = (awaited.kind(), awaited.callee().cloned().unwrap_or_default());
            let statement = point.statement as usize;
            statements[statement].kind = StatementKind::Await(kind);
            awaits.push(AwaitOutline { statement, text: text(code.point_span(number)), kind, callee });
        }
        Self { function: function.symbol.clone(), parameters, statements, awaits, has_blocks: true }
    }
}

impl StatementKind {
    pub fn has_block(self) -> bool {
        match self {
            Self::Await(kind) => kind == AwaitKind::Race,
            _ => !matches!(self, Self::Simple | Self::Variable | Self::Jump | Self::Defer),
        }
    }

    pub fn is_arm(self) -> bool {
        matches!(self, Self::Arm | Self::RaceArm(_))
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Self::While | Self::For)
    }
}

impl Awaited {
    pub fn kind(&self) -> AwaitKind {
        match self {
            Self::Delay(_) | Self::Every(_) => AwaitKind::Delay,
            Self::Task(_) => AwaitKind::Task,
            Self::Event { .. } => AwaitKind::Event,
            Self::Call { .. } => AwaitKind::Call,
            Self::Race(_) => AwaitKind::Race,
        }
    }

    /// The name of the event or the function.
    fn callee(&self) -> Option<&Name> {
        match self {
            Self::Event { name, .. } => Some(name),
            Self::Call { callee, .. } => callee.name(),
            Self::Delay(_) | Self::Every(_) | Self::Task(_) | Self::Race(_) => None,
        }
    }
}

impl Callee {
    fn name(&self) -> Option<&Name> {
        match self {
            Self::Function(symbol) => Some(&symbol.name),
            Self::Method(name) | Self::Super { name, .. } | Self::Struct(name) => Some(name),
            Self::Value(_) | Self::Builtin(_) => None,
        }
    }
}
