//! Optionals and type tests. In a generic body the tree cannot say what these come to: `T?` is an optional where `T` is an
//! `int`, and is `T` itself where that is a class. So each looks at the types of the instance.

use bpvm_bytecode::{Instr, Label, Reg, Span, UnaryOp};

use super::emitter::Emitter;
use crate::tree::Expr;
use crate::types::Ty;

impl<'a> Emitter<'_, 'a> {
    /// There is no `dst` if it gives no value.
    pub(super) fn if_some(
        &mut self,
        subject: &'a Expr<'a>,
        then: &'a Expr<'a>,
        otherwise: Option<&'a Expr<'a>>,
        dst: Option<Reg>,
    ) {
        let (value, span, skip, end) = (self.value(subject), subject.span, self.label(), self.label());
        self.jump_on_none(value, true, skip, span);
        let held = self.held(value, subject.ty, span);
        self.subjects.push(held);
        match dst {
            Some(dst) => self.compute(then, dst),
            None => self.effect(then),
        }
        self.subjects.pop();
        if otherwise.is_some() {
            self.emit(Instr::Jump { target: end }, span);
        }
        self.bind(skip);
        match (otherwise, dst) {
            (Some(otherwise), Some(dst)) => self.compute(otherwise, dst),
            (Some(otherwise), None) => self.effect(otherwise),
            (None, _) => {}
        }
        self.bind(end);
    }

    /// Jumps if whether a value is `none` is `when`.
    pub(super) fn jump_on_none(&mut self, src: Reg, when: bool, target: Label, span: Span) {
        let condition = self.temporary(Ty::BOOL);
        self.emit(Instr::IsNone { dst: condition, src }, span);
        self.emit(
            if when { Instr::JumpIf { condition, target } } else { Instr::JumpUnless { condition, target } },
            span,
        );
    }

    /// What a value of a type holds, once it is known not to be `none`.
    pub(super) fn held(&mut self, src: Reg, ty: Ty, span: Span) -> Reg {
        if !self.is_wrapped(ty) {
            return src;
        }
        let dst = self.temporary(self.model.types.unwrapped(ty));
        self.emit(Instr::Unwrap { dst, src }, span);
        dst
    }

    /// Whether the type is an optional that differs from what it holds.
    pub(super) fn is_wrapped(&self, ty: Ty) -> bool {
        self.ty(ty) != self.ty(self.model.types.unwrapped(ty))
    }

    /// A conversion, or a copy if the operand has the type already.
    pub(super) fn conversion(
        &mut self,
        operand: &'a Expr<'a>,
        to: Ty,
        dst: Reg,
        convert: fn(Reg, Reg) -> Instr,
    ) -> Instr {
        let src = self.value(operand);
        if self.ty(operand.ty) == self.ty(to) { Instr::Move { dst, src } } else { convert(dst, src) }
    }

    /// `operand is ty`. Anything but `none` is an `any`, and is a `T?` if it is a `T`.
    pub(super) fn type_test(&mut self, operand: &'a Expr<'a>, ty: Ty, dst: Reg, span: Span) -> Instr {
        let (src, ty) = (self.value(operand), self.model.types.unwrapped(self.ty(ty)));
        if ty != Ty::ANY {
            return Instr::Is { dst, src, ty: self.lower(ty) };
        }
        let is_none = self.temporary(Ty::BOOL);
        self.emit(Instr::IsNone { dst: is_none, src }, span);
        Instr::Unary { op: UnaryOp::Not, dst, src: is_none }
    }
}
