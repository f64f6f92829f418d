//! What an `async fn` says about its awaits: which locals a waiting call keeps at each, and what a reload needs in order
//! to find the same place in an edited body.
//!
//! A call keeps every local that is in scope, and not only those that it will read, because an edit may read the others.

use std::collections::HashMap;

use crate::{Awaited, Bytecode, Callee, Constant, Function, Instr, Name, Reg, Sources, Span, Symbol, Type};

/// It is empty for a function that is not `async`.
#[derive(Clone, Debug, Default)]
pub struct Awaits {
    /// In the order of their instructions. A position here is an *await number*.
    pub points: Vec<AwaitPoint>,
    pub locals: Vec<KeptLocal>,
    /// Every statement in order. One that has a block ends before it.
    pub statements: Vec<Span>,
}

#[derive(Clone, Copy, Debug)]
pub struct AwaitPoint {
    pub instr: u32,
    pub statement: u32,
    /// The position of the last local that is in scope.
    pub scope: Option<u32>,
}

/// A local, or a part of a loop's state. That is named after the loop's variable, as in `item:index`.
#[derive(Clone, Debug)]
pub struct KeptLocal {
    pub register: Reg,
    pub name: Name,
    pub role: Role,
    /// Its initializer or default, if that is a constant expression.
    pub initializer: Option<Constant>,
    /// The statement that declares it. A parameter has none.
    pub statement: Option<u32>,
    /// The position of the local before it in scope.
    pub outer: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Variable,
    /// The array or map of a loop, or the end of its range.
    Source,
    /// Where a loop over a map has got to. The map comes just before it, and the stamp just after.
    Cursor,
}

/// An `async fn` as text, which outlives its program in a stalled task or a save.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Outline {
    /// The type of `self`.
    pub owner: Option<Name>,
    pub name: Name,
    pub statements: Vec<String>,
    pub awaits: Vec<AwaitOutline>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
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
}

impl Awaits {
    /// The locals that are kept at an await, outermost first. One that is shadowed has a `'` after its name.
    pub fn kept(&self, point: usize) -> Vec<(Name, &KeptLocal)> {
        let local = |position: Option<u32>| position.map(|position| &self.locals[position as usize]);
        let mut shadows: HashMap<&Name, usize> = HashMap::new();
        let mut kept = Vec::new();
        for local in std::iter::successors(local(self.points[point].scope), |inner| local(inner.outer)) {
            let name = match *shadows.entry(&local.name).and_modify(|count| *count += 1).or_default() {
                0 => local.name.clone(),
                1 => format!("{}'", local.name).into(),
                count => format!("{}'{count}", local.name).into(),
            };
            kept.push((name, local));
        }
        kept.reverse();
        kept
    }
}

impl Outline {
    pub fn of(function: &Function, sources: &Sources) -> Self {
        // Spacing is no part of what a statement says.
        let text = |span: Span| sources.text(span).split_whitespace().collect::<Vec<_>>().join(" ");
        let code = function.code.as_ref().expect("an `async fn` has a body");
        let awaits = code.awaits.points.iter().enumerate().map(|(number, point)| {
            let (kind, callee) = match code.awaited(number).0 {
                Awaited::Delay(_) => (AwaitKind::Delay, Name::default()),
                Awaited::Task(_) => (AwaitKind::Task, Name::default()),
                Awaited::Event { name, .. } => (AwaitKind::Event, name.clone()),
                Awaited::Call { callee, .. } => (AwaitKind::Call, callee.name().cloned().unwrap_or_default()),
            };
            AwaitOutline { statement: point.statement as usize, text: text(code.await_span(number)), kind, callee }
        });
        Self {
            owner: function.receiver.as_ref().map(|receiver| receiver.ty.to_string().into()),
            name: function.name.clone(),
            statements: code.awaits.statements.iter().copied().map(text).collect(),
            awaits: awaits.collect(),
        }
    }

    /// `Class.method` or `function`.
    pub fn qualified_name(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.name.to_string(), |owner| format!("{owner}.{}", self.name))
    }
}

impl Bytecode {
    /// What an await waits for, and the type of the value that it takes from that, if it takes one.
    pub fn awaited(&self, point: usize) -> (&Awaited, Option<&Type>) {
        match &self.instrs[self.awaits.points[point].instr as usize] {
            Instr::Await { dst, on } => (on, dst.map(|dst| &self.registers[dst.0 as usize].ty)),
            _ => unreachable!("an await number leads to an await"),
        }
    }

    /// The name and type of each local that is kept at an await.
    pub fn kept_types(&self, point: usize) -> impl Iterator<Item = (Name, &Type)> {
        self.awaits.kept(point).into_iter().map(|(name, local)| (name, &self.registers[local.register.0 as usize].ty))
    }

    pub fn await_span(&self, point: usize) -> Span {
        self.sites[self.awaits.points[point].instr as usize].span
    }
}

impl Callee {
    fn name(&self) -> Option<&Name> {
        match self {
            Self::Function(Symbol { name, .. })
            | Self::Method(name)
            | Self::Super { name, .. }
            | Self::Struct(name) => Some(name),
            Self::Value(_) | Self::Builtin(_) => None,
        }
    }
}
