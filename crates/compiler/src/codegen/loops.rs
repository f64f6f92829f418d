//! Loops. Each is tested at the bottom, so a turn takes one jump.

use bpvm_bytecode::{Builtin, Callee, Comparison, Constant, Instr, Label, LoopPart, Reg, Role, Span};

use super::emitter::{Emitter, Loop};
use super::waiting::Opened;
use crate::tree::{Block, Branch, Expr, ExprKind, Literal, LocalId};
use crate::types::Ty;

pub(super) struct Range<'a> {
    pub start: &'a Expr<'a>,
    pub end: &'a Expr<'a>,
    pub inclusive: bool,
    pub step: Option<&'a Expr<'a>>,
}

impl<'a> Emitter<'_, 'a> {
    pub(super) fn while_loop(&mut self, opened: Opened, head: Span, branch: &Branch<'a>) {
        let (span, body) = (branch.condition.span, branch.body);
        if let ExprKind::Literal(Literal::Bool(true)) = branch.condition.kind {
            let labels = self.loop_labels();
            // The statement's own stop is at the start of the body, so each turn comes to it.
            return self
                .run_loop(opened, labels, &[], body, |emitter, target| emitter.emit(Instr::Jump { target }, span));
        }
        if let Some(binding) = branch.binding {
            self.keep_local(binding, None);
        }
        self.tested_loop(opened, head, branch.binding.as_slice(), body, span, |emitter, body| {
            emitter.test_branch(branch, true, body)
        });
    }

    pub(super) fn range_loop(
        &mut self,
        opened: Opened,
        head: Span,
        variable: LocalId,
        range: Range<'a>,
        body: Block<'a>,
    ) {
        let Range { start, end: bound, inclusive, step: stride } = range;
        let (counter, span) = (self.register(variable), Span { end: stride.unwrap_or(bound).span.end, ..start.span });
        self.compute(start, counter);
        let end = self.lasting_value(bound);
        let (step, labels) = (stride.map(|stride| self.lasting_value(stride)), self.loop_labels());
        self.keep_source(end, variable, LoopPart::End, bound);
        if let Some((step, stride)) = step.zip(stride) {
            self.keep_source(step, variable, LoopPart::Step, stride);
        }
        self.keep_local(variable, Some(start));
        let skip_unless = |emitter: &mut Self, is_upward: bool| {
            let op = match (is_upward, inclusive) {
                (true, true) => Comparison::LessOrEqual,
                (true, false) => Comparison::Less,
                (false, true) => Comparison::GreaterOrEqual,
                (false, false) => Comparison::Greater,
            };
            let condition = emitter.compare(op, counter, end, span);
            emitter.emit(Instr::JumpUnless { condition, target: labels.exit }, span);
        };
        match step.zip(stride) {
            None => skip_unless(self, true),
            Some((_, stride))
                if let ExprKind::Literal(Literal::Int(number)) = stride.kind
                    && number != 0 =>
            {
                skip_unless(self, number > 0)
            }
            Some((step, stride)) => self.by_sign_of_step(step, stride.span, skip_unless),
        }
        let shown = self.shown_locals.len();
        self.show_local(variable);
        self.run_loop(opened, labels, &[], body, |emitter, body| {
            emitter.note_stop(head, None);
            let instr = match step {
                Some(step) => Instr::NextStep { counter, end, step, inclusive, body },
                None if inclusive => Instr::NextIntInclusive { counter, last: end, body },
                None => Instr::NextInt { counter, end, body },
            };
            emitter.emit(instr, span);
        });
        self.hide_locals(shown);
    }

    pub(super) fn array_loop(
        &mut self,
        opened: Opened,
        head: Span,
        position: Option<LocalId>,
        element: LocalId,
        source: &'a Expr<'a>,
        body: Block<'a>,
    ) {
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
        if let Some(position) = position {
            self.keep_local(position, None);
        }
        self.emit(Instr::BeginElements { index, array }, span);
        self.array_loops.push(index);
        let variables: &[LocalId] = if let Some(position) = position { &[position, element] } else { &[element] };
        let (dst, position) = (self.register(element), position.map(|position| self.register(position)));
        self.tested_loop(opened, head, variables, body, span, |emitter, body| {
            emitter.emit(Instr::NextElement { dst, position, array, index, body }, span)
        });
        self.array_loops.pop();
        self.emit(Instr::EndElements { index }, span);
    }

    pub(super) fn map_loop(
        &mut self,
        opened: Opened,
        head: Span,
        [key, value]: [LocalId; 2],
        source: &'a Expr<'a>,
        body: Block<'a>,
    ) {
        let (span, map) = (source.span, self.loop_source(key, LoopPart::Map, source));
        let (cursor, stamp) = (self.temporary(Ty::INT), self.temporary(Ty::INT));
        self.keep(cursor, key, Some(LoopPart::Position), Role::Cursor, None);
        self.keep(stamp, key, Some(LoopPart::Changed), Role::Variable, None);
        self.keep_local(key, None);
        self.keep_local(value, None);
        let variables = [key, value];
        let (key, value) = (self.register(key), self.register(value));
        self.emit(Instr::BeginEntries { cursor, stamp, map }, span);
        self.tested_loop(opened, head, &variables, body, span, |emitter, body| {
            emitter.emit(Instr::NextEntry { key, value, map, cursor, stamp, body }, span)
        });
    }

    pub(super) fn innermost_loop(&self) -> Loop {
        *self.loops.last().expect("the checker refuses a jump outside a loop")
    }

    /// Fails if a step is zero, and otherwise runs the code for its direction. `then` is told whether that is upward.
    fn by_sign_of_step(&mut self, step: Reg, span: Span, then: impl Fn(&mut Self, bool)) {
        let (zero, [upward, downward, end]) =
            (self.constant(Constant::Int(0), Ty::INT, span), [(); 3].map(|()| self.label()));
        for (op, target) in [(Comparison::Greater, upward), (Comparison::Less, downward)] {
            let condition = self.compare(op, step, zero, span);
            self.emit(Instr::JumpIf { condition, target }, span);
        }
        let arguments =
            vec![self.constant(Constant::String("the step of a range cannot be zero".into()), Ty::STRING, span)];
        self.emit(Instr::Call { dst: None, callee: Callee::Builtin(Builtin::Error), arguments }, span);
        self.end_path(span);
        self.bind(downward);
        then(self, false);
        self.emit(Instr::Jump { target: end }, span);
        self.bind(upward);
        then(self, true);
        self.bind(end);
    }

    /// A loop that is entered at its test, which gives the `variables` their values.
    fn tested_loop(
        &mut self,
        opened: Opened,
        head: Span,
        variables: &[LocalId],
        body: Block<'a>,
        span: Span,
        test: impl FnOnce(&mut Self, Label),
    ) {
        let (labels, is_entered, entry) = (self.loop_labels(), self.is_reachable, self.next_position());
        self.emit(Instr::Jump { target: labels.next }, span);
        // Only the test, which is still to come, jumps to the body.
        self.is_reachable = is_entered;
        self.run_loop(opened, labels, variables, body, |emitter, body| {
            emitter.note_stop(head, is_entered.then_some(entry));
            test(emitter, body);
        });
    }

    /// The body, then the test, which is given the label of the body. The `variables` have values only in the body.
    fn run_loop(
        &mut self,
        opened: Opened,
        labels: Loop,
        variables: &[LocalId],
        body: Block<'a>,
        test: impl FnOnce(&mut Self, Label),
    ) {
        let (start, shown) = (self.label(), self.shown_locals.len());
        self.bind(start);
        self.loops.push(labels);
        for &variable in variables {
            self.show_local(variable);
        }
        self.block_of(opened, body);
        self.hide_locals(shown);
        self.loops.pop();
        self.bind(labels.next);
        test(self, start);
        self.bind(labels.exit);
    }

    fn loop_labels(&mut self) -> Loop {
        Loop { next: self.label(), exit: self.label(), defers: self.defers.len() }
    }
}
