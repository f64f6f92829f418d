//! Statements. Every loop is tested at the bottom, so a turn takes one jump.

use bpvm_bytecode::{Comparison, Constant, Instr, Label, LoopPart, Reg, Role, Span};

use super::emitter::{Emitter, Loop, register};
use super::waiting::Opened;
use crate::tree::{Arm, Block, Branch, Expr, ExprKind, Literal, LocalId, Stmt, StmtKind};
use crate::types::{Ty, TyKind};
use crate::with_stack;

/// A `switch` lists every variant, so a few arms on a huge enum are tested one by one instead.
const MAX_TARGETS_PER_ARM: usize = 64;

impl<'a> Emitter<'_, 'a> {
    pub(super) fn block(&mut self, block: Block<'a>) {
        let outer = self.scope;
        with_stack(|| {
            for statement in block {
                if self.is_reachable || self.is_async {
                    self.statement(statement);
                }
            }
        });
        self.scope = outer;
    }

    fn statement(&mut self, statement: &Stmt<'a>) {
        let (span, outer) = (statement.span, self.scope);
        let opened = self.note_statement(statement);
        match statement.kind {
            StmtKind::Let(id, value) => {
                self.compute(value, register(id));
                if self.locals[id.0 as usize].name != "_" {
                    self.keep_local(id, Some(value));
                }
                return;
            }
            StmtKind::Assign { target, operation, value } => self.assign(target, operation, value, span),
            StmtKind::Expr(expr) => match expr.kind {
                ExprKind::Call(callee, arguments) => self.call(expr, callee, arguments, None),
                ExprKind::Library(builtin, arguments) => self.library_call(builtin, arguments, None, expr.span),
                ExprKind::Await(awaited) => self.await_value(awaited, None, expr.span),
                ExprKind::Event { object, event, action } => self.event(object, event, action, expr.span),
                _ => _ = self.value(expr),
            },
            StmtKind::Block(block) => self.block_of(opened, block),
            StmtKind::If { branches, otherwise } => self.if_statement(opened, branches, otherwise),
            StmtKind::While { condition, body } => self.while_loop(opened, condition, body),
            StmtKind::ForRange { counter, start, end, inclusive, body } => {
                self.range_loop(opened, counter, [start, end], inclusive, body)
            }
            StmtKind::ForArray { element, array: source, body } => {
                let (span, array) = (source.span, self.loop_source(element, LoopPart::Array, source));
                let index = self.temporary(Ty::INT);
                self.keep(index, element, Some(LoopPart::Index), Role::Variable, None);
                if self.is_async {
                    // A reload or a save notes here which elements a sort has moved from behind the loop to ahead of it.
                    let none = Constant::String("".into());
                    let visited = self.constant(none.clone(), Ty::STRING, span);
                    self.keep(visited, element, Some(LoopPart::Visited), Role::Variable, Some(none));
                }
                self.keep_local(element, None);
                self.emit(Instr::BeginElements { index, array }, span);
                self.array_loops.push(index);
                self.tested_loop(opened, body, span, |emitter, body| {
                    emitter.emit(Instr::NextElement { dst: register(element), array, index, body }, span)
                });
                self.array_loops.pop();
                self.emit(Instr::EndElements { index }, span);
            }
            StmtKind::ForMap { key, value, map: source, body } => {
                let (span, map) = (source.span, self.loop_source(key, LoopPart::Map, source));
                let (cursor, stamp) = (self.temporary(Ty::INT), self.temporary(Ty::INT));
                self.keep(cursor, key, Some(LoopPart::Position), Role::Cursor, None);
                self.keep(stamp, key, Some(LoopPart::Changed), Role::Variable, None);
                self.keep_local(key, None);
                self.keep_local(value, None);
                let (key, value) = (register(key), register(value));
                self.emit(Instr::BeginEntries { cursor, stamp, map }, span);
                self.tested_loop(opened, body, span, |emitter, body| {
                    emitter.emit(Instr::NextEntry { key, value, map, cursor, stamp, body }, span)
                });
            }
            StmtKind::Match { subject, arms } => self.match_statement(opened, subject, arms),
            StmtKind::Return(value) => {
                let value = value.map(|value| self.value(value));
                for index in self.array_loops.clone().into_iter().rev() {
                    self.emit(Instr::EndElements { index }, span);
                }
                self.emit(Instr::Return { value }, span);
            }
            StmtKind::Break => self.emit(Instr::Jump { target: self.innermost_loop().exit }, span),
            StmtKind::Continue => self.emit(Instr::Jump { target: self.innermost_loop().next }, span),
        }
        self.scope = outer;
    }

    fn if_statement(&mut self, first: Opened, branches: &[Branch<'a>], otherwise: Option<Block<'a>>) {
        let end = self.label();
        for (index, branch) in branches.iter().enumerate() {
            let &Branch { binding, condition, body } = branch;
            let opened = if index == 0 { first } else { self.note_else_if(first, branch) };
            let (skip, span, outer) = (self.label(), condition.span, self.scope);
            if let Some(binding) = binding {
                let src = register(binding);
                self.compute(condition, src);
                self.keep_local(binding, None);
                let dst = self.temporary(Ty::BOOL);
                self.emit(Instr::IsNone { dst, src }, span);
                self.emit(Instr::JumpIf { condition: dst, target: skip }, span);
            } else {
                self.branch(condition, false, skip);
            }
            self.block_of(opened, body);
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

    fn while_loop(&mut self, opened: Opened, condition: &'a Expr<'a>, body: Block<'a>) {
        if let ExprKind::Literal(Literal::Bool(true)) = condition.kind {
            let labels = self.loop_labels();
            self.run_loop(opened, labels, body, |emitter, target| emitter.emit(Instr::Jump { target }, condition.span));
        } else {
            self.tested_loop(opened, body, condition.span, |emitter, body| emitter.branch(condition, true, body));
        }
    }

    fn range_loop(
        &mut self,
        opened: Opened,
        variable: LocalId,
        [start, bound]: [&'a Expr<'a>; 2],
        inclusive: bool,
        body: Block<'a>,
    ) {
        let (counter, span) = (register(variable), Span { end: bound.span.end, ..start.span });
        self.compute(start, counter);
        let (end, labels) = (self.lasting_value(bound), self.loop_labels());
        self.keep_source(end, variable, LoopPart::End, bound);
        self.keep_local(variable, Some(start));
        let op = if inclusive { Comparison::LessOrEqual } else { Comparison::Less };
        let condition = self.compare(op, counter, end, span);
        self.emit(Instr::JumpUnless { condition, target: labels.exit }, span);
        self.run_loop(opened, labels, body, |emitter, body| {
            emitter.emit(
                if inclusive {
                    Instr::NextIntInclusive { counter, last: end, body }
                } else {
                    Instr::NextInt { counter, end, body }
                },
                span,
            );
        });
    }

    /// A loop that is entered at its test.
    fn tested_loop(&mut self, opened: Opened, body: Block<'a>, span: Span, test: impl FnOnce(&mut Self, Label)) {
        let labels = self.loop_labels();
        self.emit(Instr::Jump { target: labels.next }, span);
        // Only the test, which is still to come, jumps to the body.
        self.is_reachable = true;
        self.run_loop(opened, labels, body, test);
    }

    /// The body, then the test, which is given the label of the body.
    fn run_loop(&mut self, opened: Opened, labels: Loop, body: Block<'a>, test: impl FnOnce(&mut Self, Label)) {
        let start = self.label();
        self.bind(start);
        self.loops.push(labels);
        self.block_of(opened, body);
        self.loops.pop();
        self.bind(labels.next);
        test(self, start);
        self.bind(labels.exit);
    }

    fn loop_labels(&mut self) -> Loop {
        Loop { next: self.label(), exit: self.label() }
    }

    fn innermost_loop(&self) -> Loop {
        *self.loops.last().expect("the checker refuses a jump outside a loop")
    }

    fn match_statement(&mut self, whole: Opened, subject: &'a Expr<'a>, arms: &[Arm<'a>]) {
        let (value, span) = (self.value(subject), subject.span);
        let labels: Vec<Label> = arms.iter().map(|_| self.label()).collect();
        // With no wildcard, the last arm that can match is all that is left once the others have not.
        let wildcard = arms.iter().position(|arm| arm.has_wildcard);
        let rest =
            wildcard.or_else(|| arms.iter().rposition(|arm| !arm.patterns.is_empty())).map(|index| labels[index]);
        let rest = rest.expect("the checker refuses a match that misses a case");
        let tests = arms.iter().zip(&labels).filter(|(_, label)| **label != rest);
        let tests = tests.flat_map(|(arm, &label)| arm.patterns.iter().map(move |&pattern| (pattern, label)));
        if let TyKind::Enum(id) = self.model.types[subject.ty]
            && self.model[id].variants.len() <= MAX_TARGETS_PER_ARM * arms.len()
        {
            let mut targets = vec![rest; self.model[id].variants.len()];
            for (pattern, label) in tests {
                if let ExprKind::Literal(Literal::Variant(_, index)) = pattern.kind {
                    targets[index as usize] = label;
                }
            }
            self.emit(Instr::Switch { value, targets }, span);
        } else {
            for (pattern, target) in tests {
                let expected = self.value(pattern);
                let condition = self.compare(Comparison::Equal, value, expected, pattern.span);
                self.emit(Instr::JumpIf { condition, target }, pattern.span);
            }
            self.emit(Instr::Jump { target: rest }, span);
        }
        let end = self.label();
        self.depth += 1;
        for (index, (arm, label)) in arms.iter().zip(labels).enumerate() {
            self.bind(label);
            let opened = self.note_arm(whole, arm);
            self.block_of(opened, arm.body);
            if index + 1 < arms.len() {
                self.emit(Instr::Jump { target: end }, last_span(arm.body, span));
            }
        }
        self.depth -= 1;
        self.bind(end);
    }

    fn compare(&mut self, op: Comparison, left: Reg, right: Reg, span: Span) -> Reg {
        let dst = self.temporary(Ty::BOOL);
        self.emit(Instr::Compare { op, dst, left, right }, span);
        dst
    }
}

/// Where the jump out of a block belongs in a listing.
fn last_span(block: Block<'_>, fallback: Span) -> Span {
    block.last().map_or(fallback, |statement| statement.span)
}
