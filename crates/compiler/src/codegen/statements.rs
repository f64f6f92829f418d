//! Statements, other than loops and `match`.

use bpvm_bytecode::{Comparison, Instr, Label, Reg, Span};

use super::emitter::{Emitter, Loop};
use super::loops::Range;
use super::waiting::{Opened, head_end, head_of};
use crate::tree::{Block, Branch, Expr, ExprKind, LocalId, Stmt, StmtKind};
use crate::types::Ty;
use crate::with_stack;

impl<'a> Emitter<'_, 'a> {
    /// `at_end` is called after the last statement, and before the block's `defer`s run.
    pub(super) fn block(&mut self, block: Block<'a>, at_end: impl FnOnce(&mut Self)) {
        let (outer, outer_defers, shown) = (self.scope, self.defers.len(), self.shown_locals.len());
        with_stack(|| {
            for statement in block {
                // A call that is waiting, or a closure that is live, may belong to a statement that no path reaches any more.
                if self.is_reachable || self.is_async || self.makes_closures {
                    self.with_stops(|emitter| emitter.statement(statement));
                }
            }
        });
        // Nothing but a `defer` can use the block's locals from here on.
        if self.defers.len() == outer_defers {
            self.scope = outer;
        }
        at_end(self);
        self.end_defers(outer_defers, None);
        self.defers.truncate(outer_defers);
        self.hide_locals(shown);
        self.scope = outer;
    }

    fn statement(&mut self, statement: &Stmt<'a>) {
        let (span, outer) = (statement.span, self.scope);
        let opened = self.note_statement(statement);
        let head = head_of(statement).1;
        self.note_stop(head, None);
        self.at = span;
        match statement.kind {
            StmtKind::Let(id, value) => {
                if self.local(id).is_shared {
                    let src = self.value(value);
                    self.initialize(id, src, span);
                } else {
                    self.compute(value, self.register(id));
                }
                return self.declare(id, Some(value));
            }
            StmtKind::LetElse { local, value, otherwise } => return self.let_else(opened, local, value, otherwise),
            StmtKind::LetAll(locals, value) => return self.let_all(locals, value),
            StmtKind::Defer(closure) => return self.defer(closure, span),
            StmtKind::Race(arms) => self.race(opened, arms, span),
            StmtKind::Assign { target, operation, value } => self.assign(target, operation, value, span),
            StmtKind::Expr(expr) => self.effect(expr),
            StmtKind::Block(block) => self.block_of(opened, block),
            StmtKind::If { branches, otherwise } => self.if_statement(opened, branches, otherwise),
            StmtKind::While(branch) => self.while_loop(opened, head, &branch),
            StmtKind::ForRange { counter, start, end, inclusive, step, body } => {
                self.range_loop(opened, head, counter, Range { start, end, inclusive, step }, body);
            }
            StmtKind::ForArray { position, element, array, body } => {
                self.array_loop(opened, head, position, element, array, body)
            }
            StmtKind::ForMap { key, value, map, body } => self.map_loop(opened, head, [key, value], map, body),
            StmtKind::Match(written) => self.match_arms(opened, written, None),
            StmtKind::Return(value) => {
                let value = value.map(|value| self.value(value));
                self.end_defers(0, Some(span));
                for index in self.array_loops.clone().into_iter().rev() {
                    self.emit(Instr::EndElements { index }, span);
                }
                self.leave(value, span);
            }
            StmtKind::Break | StmtKind::Continue => {
                let Loop { next, exit, defers } = self.innermost_loop();
                self.end_defers(defers, Some(span));
                let target = if matches!(statement.kind, StmtKind::Break) { exit } else { next };
                self.emit(Instr::Jump { target }, span);
            }
        }
        self.scope = outer;
    }

    /// An expression whose value, if it has one, is dropped.
    pub(super) fn effect(&mut self, expr: &'a Expr<'a>) {
        match expr.kind {
            ExprKind::Call(callee, arguments) => self.call(expr, callee, arguments, None),
            ExprKind::Library(builtin, arguments) => self.library_call(builtin, arguments, None, expr.span),
            ExprKind::Await(awaited) => self.await_value(awaited, None, expr.span),
            ExprKind::Event { object, event, action } => self.event(object, event, action, expr.span),
            ExprKind::IfSome { subject, then, otherwise } => {
                with_stack(|| self.if_some(subject, then, otherwise, None))
            }
            ExprKind::Match(written) if expr.ty == Ty::VOID => self.match_expression(written, None, expr.span),
            _ => _ = self.value(expr),
        }
    }

    /// Jumps if whether a branch is taken is `when`. Where it is, its local has its value.
    pub(super) fn test_branch(&mut self, branch: &Branch<'a>, when: bool, target: Label) {
        let &Branch { binding, condition, further, .. } = branch;
        let Some(binding) = binding else { return self.branch(condition, when, target) };
        let (span, local, failed) = (condition.span, self.register(binding), if when { self.label() } else { target });
        if self.is_wrapped(condition.ty) {
            let src = self.value(condition);
            self.jump_on_none(src, true, failed, span);
            self.emit(Instr::Unwrap { dst: local, src }, span);
        } else {
            self.compute(condition, local);
            self.jump_on_none(local, true, failed, span);
        }
        match further {
            Some(further) => self.branch(further, when, target),
            None if when => self.emit(Instr::Jump { target }, span),
            None => {}
        }
        if when {
            self.bind(failed);
        }
    }

    /// Gives a local its first value, which for a shared one goes in a new cell.
    fn initialize(&mut self, id: LocalId, src: Reg, span: Span) {
        let dst = self.register(id);
        self.emit(if self.local(id).is_shared { Instr::MakeCell { dst, src } } else { Instr::Move { dst, src } }, span);
    }

    pub(super) fn declare(&mut self, id: LocalId, initializer: Option<&'a Expr<'a>>) {
        if self.local(id).name != "_" {
            self.keep_local(id, initializer);
            self.show_local(id);
        }
    }

    fn let_else(&mut self, opened: Opened, local: LocalId, value: &'a Expr<'a>, otherwise: Block<'a>) {
        let (src, span, found) = (self.value(value), value.span, self.label());
        self.jump_on_none(src, false, found, span);
        let block = self.note_let_else(opened);
        self.block_of(block, otherwise);
        self.end_path(span);
        self.bind(found);
        self.return_to(opened);
        let held = self.held(src, value.ty, span);
        self.initialize(local, held, span);
        self.declare(local, None);
    }

    fn if_statement(&mut self, first: Opened, branches: &[Branch<'a>], otherwise: Option<Block<'a>>) {
        let end = self.label();
        for (index, branch) in branches.iter().enumerate() {
            let &Branch { binding, condition, body, .. } = branch;
            let opened = if index == 0 { first } else { self.note_else_if(first, branch) };
            let (skip, span, outer) = (self.label(), condition.span, self.scope);
            if let Some(binding) = binding {
                self.keep_local(binding, None);
            }
            if index > 0 {
                self.note_stop(Span { end: head_end(branch), ..span }, None);
            }
            self.test_branch(branch, false, skip);
            let shown = self.shown_locals.len();
            if let Some(binding) = binding {
                self.show_local(binding);
            }
            self.block_of(opened, body);
            self.hide_locals(shown);
            self.scope = outer;
            if index + 1 < branches.len() || otherwise.is_some_and(|block| !block.is_empty()) {
                self.emit(Instr::Jump { target: end }, last_span(body, span));
            }
            self.bind(skip);
        }
        if let Some(otherwise) = otherwise {
            let opened = self.note_else(first);
            self.block_of(opened, otherwise);
        }
        self.bind(end);
    }

    pub(super) fn compare(&mut self, op: Comparison, left: Reg, right: Reg, span: Span) -> Reg {
        let dst = self.temporary(Ty::BOOL);
        self.emit(Instr::Compare { op, dst, left, right }, span);
        dst
    }
}

/// Where the jump out of a block belongs in a listing.
pub(super) fn last_span(block: Block<'_>, fallback: Span) -> Span {
    block.last().map_or(fallback, |statement| statement.span)
}
