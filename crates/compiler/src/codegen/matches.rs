//! `match`. The arms are taken in runs, each of which ends with a guard. One jump picks an arm of a run, and if none matches
//! or the guard fails, the next run is tried.

use bpvm_bytecode::{Comparison, Constant, Instr, Label, Reg, Span, UnaryOp};

use super::emitter::Emitter;
use super::statements::last_span;
use super::waiting::Opened;
use crate::tree::{Arm, Match, Pattern};
use crate::types::{Ty, TyKind};

/// A `switch` lists every variant, so a few arms on a huge enum are tested one by one instead.
const MAX_TARGETS_PER_ARM: usize = 64;

/// The value that is matched.
#[derive(Clone, Copy)]
struct Subject {
    register: Reg,
    ty: Ty,
    span: Span,
}

impl<'a> Emitter<'_, 'a> {
    /// With a `dst`, it takes the value of the arm.
    pub(super) fn match_expression(&mut self, written: Match<'a>, dst: Option<Reg>, span: Span) {
        self.open_expressions += 1;
        self.match_arms(Opened::unrecorded(span), written, dst);
        self.open_expressions -= 1;
    }

    pub(super) fn match_arms(&mut self, whole: Opened, Match { subject, arms }: Match<'a>, dst: Option<Reg>) {
        let subject = Subject { register: self.value(subject), ty: subject.ty, span: subject.span };
        let (end, mut left) = (self.label(), arms.len());
        // The checker has made sure that the arms without guards cover everything, so none after the last of those can match.
        let last = arms.iter().rposition(|arm| arm.guard.is_none() && !arm.patterns.is_empty());
        self.depth += 1;
        for run in arms.split_inclusive(|arm| arm.guard.is_some()) {
            let (labels, next): (Vec<Label>, _) = (run.iter().map(|_| self.label()).collect(), self.label());
            let last = last.and_then(|last| last.checked_sub(arms.len() - left)).and_then(|last| labels.get(last));
            self.dispatch(subject, run, &labels, last.copied().unwrap_or(next));
            for (arm, label) in run.iter().zip(labels) {
                self.bind(label);
                self.arm(whole, subject, arm, next, dst);
                left -= 1;
                if left > 0 {
                    self.emit(Instr::Jump { target: end }, last_span(arm.body, subject.span));
                }
            }
            self.bind(next);
        }
        self.depth -= 1;
        self.bind(end);
    }

    fn arm(&mut self, whole: Opened, subject: Subject, arm: &Arm<'a>, next: Label, dst: Option<Reg>) {
        let (opened, outer) = (self.note_arm(whole, arm), self.scope);
        let ty = self.model.types.unwrapped(subject.ty);
        if let (&[Pattern::Variant(variant)], TyKind::Enum(id), [_, ..]) =
            (arm.patterns, self.model.types[ty], arm.bindings)
        {
            let src = self.held(subject.register, subject.ty, arm.head);
            for &(local, position) in arm.bindings {
                let field = self.model[self.model[id].fields[variant as usize][position as usize]].head.name.clone();
                self.emit(
                    Instr::VariantField { dst: self.register(local), src, variant, field },
                    self.local(local).span,
                );
            }
        }
        let shown = self.shown_locals.len();
        for &(local, _) in arm.bindings {
            self.keep_local(local, None);
            self.show_local(local);
        }
        if let Some(guard) = arm.guard {
            self.branch(guard, false, next);
        }
        self.block_of(opened, arm.body);
        if let (Some(value), Some(dst)) = (arm.value, dst) {
            self.note_stop(value.span, None);
            self.in_row(|emitter| emitter.patterns_text(ty, arm.patterns), |emitter| emitter.compute(value, dst));
        }
        self.hide_locals(shown);
        self.scope = outer;
    }

    /// Jumps to the first arm of a run that has a pattern which matches, and otherwise to `rest`.
    fn dispatch(&mut self, subject: Subject, arms: &[Arm<'a>], labels: &[Label], mut rest: Label) {
        let (span, mut none, mut tests) = (subject.span, None, Vec::new());
        'arms: for (arm, &label) in arms.iter().zip(labels) {
            for &pattern in arm.patterns {
                match pattern {
                    Pattern::Wildcard => {
                        rest = label;
                        break 'arms;
                    }
                    Pattern::None => none = none.or(Some(label)),
                    _ => tests.push((pattern, label, arm.head)),
                }
            }
        }
        // What is left for the last arm need not be tested.
        while tests.pop_if(|(_, label, _)| *label == rest).is_some() {}
        if self.model.types.is_nullable(subject.ty) {
            self.jump_on_none(subject.register, true, none.unwrap_or(rest), span);
        }
        let (ty, value) = (self.model.types.unwrapped(subject.ty), self.held(subject.register, subject.ty, span));
        if let TyKind::Enum(id) = self.model.types[ty]
            && self.model[id].variants.len() <= MAX_TARGETS_PER_ARM * arms.len()
            && !tests.is_empty()
            && tests.iter().all(|(pattern, ..)| matches!(pattern, Pattern::Variant(_)))
        {
            let mut targets = vec![rest; self.model[id].variants.len()];
            for (pattern, label, _) in tests.into_iter().rev() {
                if let Pattern::Variant(index) = pattern {
                    targets[index as usize] = label;
                }
            }
            return self.emit(Instr::Switch { value, targets }, span);
        }
        for (pattern, target, span) in tests {
            self.jump_if_matches(value, pattern, target, span);
        }
        self.emit(Instr::Jump { target: rest }, span);
    }

    fn jump_if_matches(&mut self, value: Reg, pattern: Pattern<'a>, target: Label, mut span: Span) {
        let compare = |emitter: &mut Self, op, left, number| {
            let right = emitter.constant(Constant::Int(number), Ty::INT, span);
            emitter.compare(op, left, right, span)
        };
        let outside = self.label();
        let condition = match pattern {
            Pattern::Equal(expected) => {
                let right = self.value(expected);
                span = expected.span;
                self.compare(Comparison::Equal, value, right, span)
            }
            Pattern::Variant(index) => {
                let position = self.temporary(Ty::INT);
                self.emit(Instr::Unary { op: UnaryOp::EnumToInt, dst: position, src: value }, span);
                compare(self, Comparison::Equal, position, index.into())
            }
            Pattern::Range(first, last) => {
                let condition = compare(self, Comparison::Less, value, first);
                self.emit(Instr::JumpIf { condition, target: outside }, span);
                compare(self, Comparison::LessOrEqual, value, last)
            }
            Pattern::Wildcard | Pattern::None => unreachable!("they need no test of the value"),
        };
        self.emit(Instr::JumpIf { condition, target }, span);
        self.bind(outside);
    }
}
