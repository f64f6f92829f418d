//! `defer`. Its block becomes a closure, which every way out of the enclosing block runs. The VM sees to errors and
//! cancelled tasks.

use bpvm_bytecode::{Constant, Enclosed, Instr, LocalName, LoopPart, Reg, Role, Span};

use super::emitter::Emitter;
use crate::tree::{Expr, ExprKind};
use crate::types::Ty;

#[derive(Clone)]
pub(super) struct PendingDefer {
    block: Enclosed,
    /// Where a call can wait, an edit can put a `defer` behind it that is not to run. This register says whether it is.
    is_pending: Option<Reg>,
    span: Span,
}

impl<'a> Emitter<'_, 'a> {
    pub(super) fn defer(&mut self, expr: &'a Expr<'a>, span: Span) {
        let ExprKind::Closure(closure) = expr.kind else { unreachable!("the checker makes a closure of the block") };
        let block = self.enclose(expr, closure, None);
        let is_pending =
            (self.is_async && self.is_recording()).then(|| self.constant(Constant::Bool(true), Ty::BOOL, span));
        if let Some(register) = is_pending {
            let (name, role) =
                (LocalName::new("defer", Some(LoopPart::Pending)), Role::Defer(self.code.instrs.len() as u32));
            self.keep_as(register, name, false, role, None);
            self.code.awaits.has_defers = true;
        }
        self.emit(Instr::Defer { block: block.clone() }, span);
        self.defers.push(PendingDefer { block, is_pending, span });
    }

    /// Runs all the pending `defer`s but the first `outer`, last first. `exit` is the jump that passes them, if there is one.
    pub(super) fn end_defers(&mut self, outer: usize, exit: Option<Span>) {
        for position in (outer..self.defers.len()).rev() {
            let PendingDefer { block, is_pending, span } = self.defers[position].clone();
            let (span, target) = (exit.unwrap_or(span), self.label());
            if let Some(condition) = is_pending {
                self.emit(Instr::JumpUnless { condition, target }, span);
            }
            self.emit(Instr::EndDefer { block }, span);
            self.bind(target);
        }
    }
}
