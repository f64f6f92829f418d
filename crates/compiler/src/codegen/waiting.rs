//! What an `async fn` records for the sake of its waiting calls: its statements, the boundaries between them, and the
//! locals that are in scope at each. A function that makes closures records its statements and locals too, since a reload
//! pairs closures by those. None of it is recorded for other functions.

use bpvm_bytecode::{
    AwaitKind, Boundary, Capture, Case, Constant, FoldedSource, Instr, KeptLocal, LocalName, LoopPart, PlaceBase, Reg,
    Role, Span, StatementKind, StatementSite,
};

use super::checked;
use super::definitions::default_value;
use super::emitter::Emitter;
use crate::model::Function;
use crate::tree::{Arm, Block, Branch, Expr, ExprKind, LocalId, Pattern, Stmt, StmtKind};
use crate::types::{Ty, TyKind};

/// A statement that has been recorded, and whose block is still to be compiled.
#[derive(Clone, Copy)]
pub(super) struct Opened {
    /// Its position among the statements, if those are recorded.
    position: Option<usize>,
    /// The whole statement. For a branch or an arm, the whole `if` or `match`.
    span: Span,
    /// For a `match`, the type of what it matches.
    subject: Option<Ty>,
}

/// Where a local comes from.
#[derive(Clone, Default)]
pub(super) struct Declaration {
    pub statement: Option<u32>,
    pub initializer: Option<Constant>,
}

impl Opened {
    pub fn unrecorded(span: Span) -> Self {
        Self { position: None, span, subject: None }
    }
}

impl<'a> Emitter<'_, 'a> {
    /// Records a statement. For an `if`, that is its first branch.
    pub(super) fn note_statement(&mut self, statement: &Stmt<'a>) -> Opened {
        let span = statement.span;
        if !self.is_recording() {
            return Opened::unrecorded(span);
        }
        let (kind, head) = head_of(statement);
        let start = if self.is_async { self.note_boundary(span) } else { 0 };
        let head = head.relative_to(self.origin);
        let subject = if let StmtKind::Match(written) = statement.kind { Some(written.subject.ty) } else { None };
        let site = StatementSite { kind, depth: self.depth, prefix: "", head, start, end: None };
        Opened { subject, ..self.record(site, span) }
    }

    pub(super) fn note_else_if(&mut self, first: Opened, branch: &Branch<'a>) -> Opened {
        let condition = branch.condition.span;
        let (prefix, start) = match branch.binding {
            Some(binding) => ("if let ", self.locals[binding.0 as usize].span.start),
            None => ("if ", condition.start),
        };
        self.note_part(first, StatementKind::ElseIf, prefix, Span { start, end: head_end(branch), ..condition })
    }

    pub(super) fn note_else(&mut self, first: Opened) -> Opened {
        self.note_part(first, StatementKind::Else, "", Span { end: first.span.start, ..first.span })
    }

    pub(super) fn note_let_else(&mut self, whole: Opened) -> Opened {
        self.note_part(whole, StatementKind::LetElse, "", Span { end: whole.span.start, ..whole.span })
    }

    /// Goes back to a statement, after some that are inside it.
    pub(super) fn return_to(&mut self, statement: Opened) {
        self.statement = statement.position.map(|position| position as u32).or(self.statement);
    }

    pub(super) fn note_arm(&mut self, whole: Opened, arm: &Arm<'a>) -> Opened {
        let opened = self.note_part(whole, StatementKind::Arm, "", arm.head);
        if let (Some(position), Some(subject)) = (opened.position, whole.subject) {
            for &pattern in arm.patterns {
                let case = self.case(self.model.types.unwrapped(subject), pattern);
                self.code.awaits.cases.extend(case.map(|case| (position as u32, case)));
            }
        }
        opened
    }

    /// Compiles the block of a statement.
    pub(super) fn block_of(&mut self, statement: Opened, block: Block<'a>) {
        self.depth += 1;
        self.block(block, |emitter| {
            emitter.return_to(statement);
            if let Some(position) = statement.position.filter(|_| emitter.is_async) {
                let closing_brace = Span { start: statement.span.end.saturating_sub(1), ..statement.span };
                emitter.code.awaits.statements[position].end = Some(emitter.note_boundary(closing_brace));
            }
        });
        self.depth -= 1;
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

    pub(super) fn keep_parameters(&mut self, function: &Function, captures: &[(LocalId, &Capture)]) {
        if !self.is_recording() {
            return;
        }
        let defaults =
            function.parameters.iter().map(|it| Some(default_value(self.model, it.default?, self.unit.bindings)));
        let arguments = (self.passed_locals(function).start as u32..)
            .map(LocalId)
            .zip(function.receiver.iter().map(|_| None).chain(defaults));
        let captures = captures.iter().map(|&(id, capture)| (id, capture.initializer.clone()));
        for (id, initializer) in arguments.chain(captures).collect::<Vec<_>>() {
            self.keep_variable(id, initializer);
        }
    }

    /// Brings a local into scope.
    pub(super) fn keep_local(&mut self, id: LocalId, initializer: Option<&Expr<'a>>) {
        self.keep_variable(id, initializer.and_then(|value| self.noted(value)));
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
        if self.local_in(object).is_none_or(|local| local.kind.is_mutable()) {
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
        if self.is_recording() {
            let is_cell = part.is_none() && self.local(id).is_shared;
            self.keep_as(register, LocalName::new(self.local(id).name, part), is_cell, role, initializer);
        }
    }

    pub(super) fn keep_as(
        &mut self,
        register: Reg,
        name: LocalName,
        is_cell: bool,
        role: Role,
        initializer: Option<Constant>,
    ) {
        let outer = self.scope.replace(self.code.awaits.locals.len() as u32);
        let local =
            KeptLocal { register, name, role, is_cell, initializer, folded: None, statement: self.statement, outer };
        self.code.awaits.locals.push(local);
    }

    /// Records a later branch of an `if`, or an arm.
    pub(super) fn note_part(&mut self, whole: Opened, kind: StatementKind, prefix: &'static str, head: Span) -> Opened {
        let Some(position) = whole.position else { return whole };
        let (start, head) = (self.code.awaits.statements[position].start, head.relative_to(self.origin));
        self.record(StatementSite { kind, depth: self.depth, prefix, head, start, end: None }, whole.span)
    }

    fn case(&self, subject: Ty, pattern: Pattern<'a>) -> Option<Case> {
        let constant = match (pattern, self.model.types[subject]) {
            (Pattern::Wildcard, _) => return Some(Case::Rest),
            (Pattern::None, _) => return Some(Case::None),
            (Pattern::Range(first, last), _) => return Some(Case::Ints(first, last)),
            (Pattern::Variant(index), TyKind::Enum(id)) => {
                let enumeration = self.model.symbol_of(self.ty(subject)).name.clone();
                return Some(Case::Variant { enumeration, name: self.model[id].variants[index as usize].name.clone() });
            }
            (Pattern::Variant(_), _) => unreachable!("a variant is of an enum"),
            (Pattern::Equal(value), _) => match value.kind {
                ExprKind::Literal(literal) => self.model.literal(literal, self.ty(value.ty)),
                _ => self.named_constant(value)?.value.clone()?,
            },
        };
        match constant {
            Constant::Bool(value) => Some(Case::Ints(value.into(), value.into())),
            Constant::Int(value) => Some(Case::Ints(value, value)),
            Constant::String(text) => Some(Case::Text(text)),
            Constant::Variant { enumeration, name, .. } => {
                Some(Case::Variant { enumeration: enumeration.name.clone(), name })
            }
            _ => None,
        }
    }

    fn record(&mut self, site: StatementSite, span: Span) -> Opened {
        let opened = Opened { position: Some(self.code.awaits.statements.len()), span, subject: None };
        self.code.awaits.statements.push(site);
        self.return_to(opened);
        opened
    }

    pub(super) fn is_recording(&self) -> bool {
        (self.is_async || self.makes_closures) && self.open_expressions == 0
    }

    fn keep_variable(&mut self, id: LocalId, initializer: Option<Constant>) {
        if self.makes_closures {
            self.declarations[id.0 as usize] =
                Declaration { statement: self.statement, initializer: initializer.clone() };
        }
        self.keep(self.register(id), id, None, Role::Variable, initializer);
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
        let constant = (self.is_async || self.makes_closures).then(|| self.unit.initializers.get(&value.span))??;
        self.unit.needs.borrow_mut().add_constant(self.model, constant, value.span);
        let is_generic = self.model.types.has_parameters(value.ty);
        Some(if is_generic { checked(self.model.specialize(constant, self.ty(value.ty))) } else { constant.clone() })
    }
}

/// The kind of a statement, and its source up to its block.
pub(super) fn head_of(statement: &Stmt<'_>) -> (StatementKind, Span) {
    let span = statement.span;
    let (kind, end) = match statement.kind {
        StmtKind::Let(..) | StmtKind::LetAll(..) => (StatementKind::Variable, span.end),
        StmtKind::LetElse { value, .. } => (StatementKind::Variable, value.span.end),
        StmtKind::Assign { .. } | StmtKind::Expr(_) => (StatementKind::Simple, span.end),
        StmtKind::Return(_) | StmtKind::Break | StmtKind::Continue => (StatementKind::Jump, span.end),
        StmtKind::Block(_) | StmtKind::If { branches: [], .. } => (StatementKind::Block, span.start),
        StmtKind::If { branches: [first, ..], .. } => (StatementKind::If, head_end(first)),
        StmtKind::While(ref branch) => (StatementKind::While, head_end(branch)),
        StmtKind::ForRange { step: Some(last), .. }
        | StmtKind::ForRange { end: last, .. }
        | StmtKind::ForArray { array: last, .. }
        | StmtKind::ForMap { map: last, .. } => (StatementKind::For, last.span.end),
        StmtKind::Match(written) => (StatementKind::Match, written.subject.span.end),
        StmtKind::Defer(_) => (StatementKind::Defer, span.end),
        StmtKind::Race(_) => (StatementKind::Await(AwaitKind::Race), span.start + "race".len() as u32),
    };
    (kind, Span { end, ..span })
}

/// Where the condition of a branch ends.
pub(super) fn head_end(branch: &Branch<'_>) -> u32 {
    branch.further.unwrap_or(branch.condition).span.end
}
