//! `defer`. Its block is checked as a closure, since it may have to run after its function's frame is gone.

use bpvm_bytecode::limits::DEFERS_AT_EXITS;
use bpvm_bytecode::{ClosureRole, Span};
use bpvm_grammar::ast;

use super::{BodyChecker, error};
use crate::Code;
use crate::tree::StmtKind;
use crate::types::Ty;

/// Each way out of a block gets code for each `defer` that it passes, so their product has a limit.
#[derive(Default)]
pub(super) struct DeferCount {
    /// Those in the open blocks.
    pub pending: usize,
    at_exits: usize,
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn defer(&mut self, block: &ast::Block<'a>) -> StmtKind<'a> {
        let inner = self.scope.of_closure(ClosureRole::Defer, Ty::VOID, false);
        let closure = self.enclose(inner, &[], self.span(block.span), |checker| {
            let checked = checker.block(block);
            checker.finish_locals(checked, block.span)
        });
        self.scope.defers.pending += 1;
        StmtKind::Defer(closure)
    }

    pub(super) fn is_in_defer(&self) -> bool {
        self.scope.role == Some(ClosureRole::Defer)
    }

    /// Refuses a jump out of the block of a `defer`.
    pub(super) fn refuse_leaving_defer(&mut self, keyword: &str, span: Span) {
        let refusal = error(Code::Misplaced, span, format!("`{keyword}` cannot leave a `defer`"));
        self.report.add(refusal.help("its block always runs to its end: put the rest of it in an `if`"));
    }

    /// Counts a `return`, a `break` or a `continue`.
    pub(super) fn note_exit(&mut self, span: Span) {
        let (before, count) = (self.scope.defers.at_exits, &mut self.scope.defers);
        count.at_exits += count.pending;
        if (before..count.at_exits).contains(&DEFERS_AT_EXITS) {
            let message =
                format!("this function's jumps are past the limit of {DEFERS_AT_EXITS} pending `defer`s in all");
            self.report.add(error(Code::Limit, span, message));
        }
    }
}
