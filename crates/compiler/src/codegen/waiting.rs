//! What an `async fn` records for the sake of its waiting calls: its statements, the boundaries between them, and the
//! locals that are in scope at each. None of it is recorded for other functions.

use bpvm_bytecode::{
    Boundary, Constant, FoldedSource, Instr, KeptLocal, LocalName, LoopPart, PlaceBase, Reg, Role, Span, StatementKind,
    StatementSite,
};

use super::emitter::{Emitter, register};
use crate::model::Function;
use crate::tree::{Arm, Block, Branch, Expr, ExprKind, LocalId, Stmt, StmtKind};

/// A statement that has been recorded, and whose block is still to be compiled.
#[derive(Clone, Copy)]
pub(super) struct Opened {
    /// Its position among the statements, if the function is `async`.
    position: Option<usize>,
    /// The whole statement. For a branch or an arm, the whole `if` or `match`.
    span: Span,
}

impl<'a> Emitter<'_, 'a> {
    /// Records a statement. For an `if`, that is its first branch.
    pub(super) fn note_statement(&mut self, statement: &Stmt<'a>) -> Opened {
        let span = statement.span;
        if !self.is_async {
            return Opened { position: None, span };
        }
        let (kind, end) = match statement.kind {
            StmtKind::Let(..) => (StatementKind::Variable, span.end),
            StmtKind::Assign { .. } | StmtKind::Expr(_) => (StatementKind::Simple, span.end),
            StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue => (StatementKind::Jump, span.end),
            StmtKind::Block(_) | StmtKind::If { branches: [], .. } => (StatementKind::Block, span.start),
            StmtKind::If { branches: [first, ..], .. } => (StatementKind::If, first.condition.span.end),
            StmtKind::While { condition, .. } => (StatementKind::While, condition.span.end),
            StmtKind::ForRange { end: last, .. }
            | StmtKind::ForArray { array: last, .. }
            | StmtKind::ForMap { map: last, .. } => (StatementKind::For, last.span.end),
            StmtKind::Match { subject, .. } => (StatementKind::Match, subject.span.end),
        };
        let (start, head) = (self.note_boundary(span), Span { end, ..span }.relative_to(self.origin));
        let statements = &mut self.code.awaits.statements;
        statements.push(StatementSite { kind, depth: self.depth, prefix: "", head, start, end: None });
        Opened { position: Some(statements.len() - 1), span }
    }

    pub(super) fn note_else_if(&mut self, first: Opened, branch: &Branch<'a>) -> Opened {
        let condition = branch.condition.span;
        let (prefix, start) = match branch.binding {
            Some(binding) => ("if let ", self.locals[binding.0 as usize].span.start),
            None => ("if ", condition.start),
        };
        self.note_part(first, StatementKind::ElseIf, prefix, Span { start, ..condition })
    }

    pub(super) fn note_else(&mut self, first: Opened) -> Opened {
        self.note_part(first, StatementKind::Else, "", Span { end: first.span.start, ..first.span })
    }

    pub(super) fn note_arm(&mut self, whole: Opened, arm: &Arm<'a>) -> Opened {
        let (prefix, head) = match (arm.patterns.first(), arm.patterns.last()) {
            (Some(first), Some(last)) => ("", Span { end: last.span.end, ..first.span }),
            _ => ("_", Span { end: whole.span.start, ..whole.span }),
        };
        self.note_part(whole, StatementKind::Arm, prefix, head)
    }

    /// Compiles the block of a statement.
    pub(super) fn block_of(&mut self, statement: Opened, block: Block<'a>) {
        self.depth += 1;
        self.block(block);
        self.depth -= 1;
        if let Some(position) = statement.position {
            let closing_brace = Span { start: statement.span.end.saturating_sub(1), ..statement.span };
            self.code.awaits.statements[position].end = Some(self.note_boundary(closing_brace));
        }
    }

    /// Records that a waiting call may go on at the next instruction. That makes the instruction reachable, even after a
    /// `return`: the edit that added the `return` may have put it behind a call that is waiting further down.
    pub(super) fn note_boundary(&mut self, span: Span) -> u32 {
        self.is_reachable = true;
        let span = span.relative_to(self.origin);
        let boundaries = &mut self.code.awaits.boundaries;
        boundaries.push(Boundary { instr: self.code.instrs.len() as u32, scope: self.scope, span });
        boundaries.len() as u32 - 1
    }

    pub(super) fn keep_parameters(&mut self, function: &Function) {
        let defaults = function.parameters.iter().map(|parameter| self.model[parameter.default?].value.clone());
        let defaults: Vec<_> = function.receiver.iter().map(|_| None).chain(defaults).collect();
        for (default, id) in defaults.into_iter().zip((0..).map(LocalId)) {
            self.keep(register(id), id, None, Role::Variable, default);
        }
    }

    /// Brings a local into scope.
    pub(super) fn keep_local(&mut self, id: LocalId, initializer: Option<&Expr<'a>>) {
        self.keep(register(id), id, None, Role::Variable, initializer.and_then(|value| self.noted(value)));
    }

    /// Brings the array, map or bound of a variable's loop into scope.
    pub(super) fn keep_source(&mut self, register: Reg, variable: LocalId, part: LoopPart, value: &Expr<'a>) {
        self.keep(register, variable, Some(part), Role::Source, self.noted(value));
    }

    /// Computes the array or map of a variable's loop, and brings it into scope. If it is read from a folded property, a
    /// reload will need the object in order to find the new value, so that is kept too unless a fixed local has it.
    pub(super) fn loop_source(&mut self, variable: LocalId, part: LoopPart, source: &'a Expr<'a>) -> Reg {
        if !(self.is_async && self.is_folded(source)) {
            let container = self.lasting_value(source);
            self.keep_source(container, variable, part, source);
            return container;
        }
        let (access, container) = (self.access(source), self.temporary(source.ty));
        self.load(&access, container);
        let PlaceBase::Property { object, name: property } = access.place.base else {
            unreachable!("it is a property")
        };
        let mut owner = object;
        if self.locals.get(object.0 as usize).is_none_or(|local| local.kind.is_mutable()) {
            owner = self.temporary_like(object);
            self.emit(Instr::Move { dst: owner, src: object }, source.span);
            self.keep(owner, variable, Some(LoopPart::Owner), Role::Variable, None);
        }
        self.keep_source(container, variable, part, source);
        if let Some(kept) = self.code.awaits.locals.last_mut() {
            kept.folded = Some(FoldedSource { owner, property, fields: access.place.fields });
        }
        container
    }

    pub(super) fn keep(
        &mut self,
        register: Reg,
        id: LocalId,
        part: Option<LoopPart>,
        role: Role,
        initializer: Option<Constant>,
    ) {
        if self.is_async {
            let name = LocalName::new(self.locals[id.0 as usize].name, part);
            let outer = self.scope.replace(self.code.awaits.locals.len() as u32);
            let statement = (self.code.awaits.statements.len() as u32).checked_sub(1);
            let local = KeptLocal { register, name, role, initializer, folded: None, statement, outer };
            self.code.awaits.locals.push(local);
        }
    }

    /// Records a later branch of an `if`, or an arm of a `match`.
    fn note_part(&mut self, whole: Opened, kind: StatementKind, prefix: &'static str, head: Span) -> Opened {
        let Some(position) = whole.position else { return whole };
        let statements = &mut self.code.awaits.statements;
        let (start, head) = (statements[position].start, head.relative_to(self.origin));
        statements.push(StatementSite { kind, depth: self.depth, prefix, head, start, end: None });
        Opened { position: Some(statements.len() - 1), span: whole.span }
    }

    /// Whether an expression reads a `@fold` property, or a field of one, with no getter in between.
    fn is_folded(&self, mut expr: &Expr<'a>) -> bool {
        while let ExprKind::Field(outer, _) = expr.kind {
            expr = outer;
        }
        let ExprKind::Property { property, stored, .. } = expr.kind else { return false };
        self.model[property].flags.fold && (stored || self.model[property].getter.is_none())
    }

    fn temporary_like(&mut self, other: Reg) -> Reg {
        let ty = self.code.registers[other.0 as usize].ty.clone();
        self.code.registers.push(bpvm_bytecode::Register { ty, name: None });
        Reg(self.code.registers.len() as u32 - 1)
    }

    fn noted(&self, value: &Expr<'a>) -> Option<Constant> {
        self.is_async.then(|| self.initializers.get(&value.span).cloned())?
    }
}
