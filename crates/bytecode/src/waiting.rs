//! Where a waiting call of an `async fn` can go on, and which locals it keeps there.
//!
//! Such a place is a *point*. The first points of a function are its awaits. The rest are the boundaries between its
//! statements. A call goes on at one of those only if an edit has removed its `await`, or if it has failed and is paused.
//!
//! A call keeps every local that is in scope, and not only those that it will read, because an edit may read the others.

use std::collections::HashMap;

use crate::{
    Awaited, Bytecode, Case, Constant, Enclosed, Instr, LocalName, Name, OutlinePoint, Reg, RelativeSpan,
    StatementKind, Type,
};

/// A function that is not `async` has no points and no boundaries. It has locals and statements only if it makes closures,
/// which are paired by their statements too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Awaits {
    /// In the order of their instructions. A position here is an *await number*.
    pub points: Vec<AwaitPoint>,
    /// The last is the end of the body.
    pub boundaries: Vec<Boundary>,
    pub locals: Vec<KeptLocal>,
    /// One for each statement of the function's [`Outline`](crate::Outline).
    pub statements: Vec<StatementSite>,
    /// What the arms among those match, each with the position of its arm.
    pub cases: Vec<(u32, Case)>,
    /// Whether any of the locals is that of a `defer`.
    pub has_defers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AwaitPoint {
    pub instr: u32,
    pub statement: u32,
    /// The position of the last local that is in scope.
    pub scope: Option<u32>,
}

/// The start of a statement or the end of a block. Only kept locals are live there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Boundary {
    /// The instruction that runs next.
    pub instr: u32,
    /// The position of the last local that is in scope.
    pub scope: Option<u32>,
    pub span: RelativeSpan,
}

/// Where a statement is, in the source and in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StatementSite {
    pub kind: StatementKind,
    pub depth: usize,
    /// Its text is this, followed by the source of `head`.
    pub prefix: &'static str,
    pub head: RelativeSpan,
    /// The boundary before it. For a branch or an arm, that is the one before the whole `if` or `match`. It is 0 in a
    /// function that has no boundaries.
    pub start: u32,
    /// The boundary at the end of its block, if it has a block of statements.
    pub end: Option<u32>,
}

/// A local, or a part of a loop's state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptLocal {
    pub register: Reg,
    pub name: LocalName,
    pub role: Role,
    /// Whether a closure shares it, so that its register holds a [cell](crate::Capture) and not the value.
    pub is_cell: bool,
    /// Its initializer or default, if that is a constant expression. For a cell, this is what goes inside.
    pub initializer: Option<Constant>,
    /// Where the array or map of a loop was read from, if that is a `@fold` property.
    pub folded: Option<FoldedSource>,
    /// The statement that declares it. A parameter or a capture has none.
    pub statement: Option<u32>,
    /// The position of the local before it in scope.
    pub outer: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoldedSource {
    /// A kept local that holds the object and never changes.
    pub owner: Reg,
    pub property: Name,
    pub fields: Vec<Name>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Variable,
    /// The array or map of a loop, or the end of its range.
    Source,
    /// Where a loop over a map has got to. The map comes just before it, and the stamp just after.
    Cursor,
    /// Whether the `defer` at this instruction is pending.
    Defer(u32),
}

impl Awaits {
    pub(crate) fn is_same_apart_from_spans(&self, other: &Self) -> bool {
        let boundary = |it: &Boundary| Boundary { span: RelativeSpan::default(), ..*it };
        let statement = |it: &StatementSite| StatementSite { head: RelativeSpan::default(), ..*it };
        self.points == other.points
            && self.locals == other.locals
            && self.cases == other.cases
            && self.boundaries.iter().map(boundary).eq(other.boundaries.iter().map(boundary))
            && self.statements.iter().map(statement).eq(other.statements.iter().map(statement))
    }

    /// The point of a position in [`Awaits::boundaries`].
    pub fn point_of_boundary(&self, boundary: u32) -> usize {
        self.points.len() + boundary as usize
    }

    /// The boundary that a point stands for, unless it is an await.
    pub fn boundary(&self, point: usize) -> Option<&Boundary> {
        self.boundaries.get(point.checked_sub(self.points.len())?)
    }

    /// What a point is called in the function's outline.
    pub fn outline_point(&self, point: usize) -> OutlinePoint {
        let Some(boundary) = point.checked_sub(self.points.len()) else { return OutlinePoint::Await(point) };
        let boundary = boundary as u32;
        match self.statements.iter().position(|statement| statement.start == boundary) {
            Some(statement) => OutlinePoint::Before(statement),
            None => OutlinePoint::EndOf(self.statements.iter().position(|statement| statement.end == Some(boundary))),
        }
    }

    /// The locals that are kept at a point, outermost first, under the names that [`mark_shadowed`] gives them.
    pub fn kept(&self, point: usize) -> Vec<(LocalName, &KeptLocal)> {
        let scope = self.boundary(point).map_or_else(|| self.points[point].scope, |boundary| boundary.scope);
        let local = |position: Option<u32>| position.map(|position| &self.locals[position as usize]);
        let mut kept: Vec<_> = std::iter::successors(local(scope), |inner| local(inner.outer)).collect();
        kept.reverse();
        mark_shadowed(kept.iter().map(|local| local.name.clone())).into_iter().zip(kept).collect()
    }
}

/// Tells apart the locals of a scope, which are given outermost first, by counting those that shadow each.
pub fn mark_shadowed(names: impl DoubleEndedIterator<Item = LocalName>) -> Vec<LocalName> {
    let mut seen: HashMap<LocalName, u32> = HashMap::new();
    let mut marked = Vec::new();
    for name in names.rev() {
        let count = seen.entry(name.clone()).or_default();
        marked.push(LocalName { shadowed_by: *count, ..name });
        *count += 1;
    }
    marked.reverse();
    marked
}

impl Bytecode {
    /// What an await waits for, and the type of the value that it takes from that, if it takes one.
    pub fn awaited(&self, point: usize) -> (&Awaited, Option<&Type>) {
        match &self.instrs[self.awaits.points[point].instr as usize] {
            Instr::Await { dst, on } => (on, dst.map(|dst| &self.registers[dst.0 as usize].ty)),
            _ => unreachable!("an await number leads to an await"),
        }
    }

    /// The types of the values that an await takes from a call's result or an event's arguments, by their positions.
    pub fn taken(&self, point: usize) -> Vec<(usize, &Type)> {
        let (awaited, first) = self.awaited(point);
        if let Awaited::Race(_) = awaited {
            return Vec::new();
        }
        let others =
            self.instrs[self.awaits.points[point].instr as usize + 1..].iter().map_while(|instr| match *instr {
                Instr::Receive { dst, position } => Some((position as usize, &self.registers[dst.0 as usize].ty)),
                _ => None,
            });
        first.map(|ty| (0, ty)).into_iter().chain(others).collect()
    }

    /// Whether a point is an await that takes more of an event's arguments than the first.
    pub fn receives_at(&self, point: usize) -> bool {
        let wait = self.awaits.points.get(point).map(|point| &self.instrs[point.instr as usize..]);
        matches!(wait, Some([Instr::Await { on: Awaited::Event { .. }, .. }, Instr::Receive { .. }, ..]))
    }

    /// The arms of the race at a point. There are none at any other point.
    pub fn arms(&self, point: usize) -> &[Enclosed] {
        match self.awaits.points.get(point).map(|point| &self.instrs[point.instr as usize]) {
            Some(Instr::Await { on: Awaited::Race(arms), .. }) => arms,
            _ => &[],
        }
    }

    /// The block of the `defer` that a kept local belongs to, if it belongs to one.
    pub fn deferred(&self, local: &KeptLocal) -> Option<&Enclosed> {
        let Role::Defer(position) = local.role else { return None };
        let Instr::Defer { block } = &self.instrs[position as usize] else { unreachable!("the role names a `defer`") };
        Some(block)
    }

    /// The fields of the record in which a call that waits at a point keeps its locals.
    pub fn kept_types(&self, point: usize) -> impl Iterator<Item = (Name, &Type)> {
        self.awaits
            .kept(point)
            .into_iter()
            .map(|(name, local)| (name.spell(), &self.registers[local.register.0 as usize].ty))
    }

    pub(crate) fn point_span(&self, point: usize) -> RelativeSpan {
        match self.awaits.boundary(point) {
            Some(boundary) => boundary.span,
            None => self.sites[self.awaits.points[point].instr as usize].span,
        }
    }
}
