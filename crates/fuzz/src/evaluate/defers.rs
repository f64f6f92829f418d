//! `defer`. One that has been reached is an item in its frame's list of work, under the rest of its block. So it comes up
//! when the block ends, and any other way out has to pass it.

use bpvm_bytecode::Span;
use bpvm_compiler::tree::Expr;

use super::statements::{Exit, Work};
use super::{Evaluator, Failure, Frame, Function, Outcome, Stop};

impl<'a> Evaluator<'a> {
    pub(super) fn defer(&mut self, block: &'a Expr<'a>, span: Span) {
        let closure = self.enclosed(block);
        let work = &mut self.frame().work;
        // The last item is the rest of the enclosing block.
        work.insert(work.len() - 1, Work::Defer(closure, span));
    }

    pub(super) fn run_defer(&mut self, closure: usize) -> Outcome {
        self.call(Function::Closure(closure), Vec::new()).map(drop)
    }

    /// Drops all but the first `kept` items of the innermost frame's work, and runs the `defer`s among them.
    pub(super) fn leave_blocks(&mut self, kept: usize, exit: &Exit) -> Outcome {
        let feature = match exit {
            Exit::Return(_) => "with defers run by return",
            Exit::Break | Exit::Continue => "with defers run by break or continue",
        };
        while self.frame().work.len() > kept {
            if let Some(Work::Defer(closure, _)) = self.frame().work.pop() {
                self.note(feature, true);
                self.run_defer(closure)?;
            }
        }
        Ok(())
    }

    /// Runs every pending `defer` of the innermost frame, which has failed or been cancelled. The error of one goes with the
    /// `cause`. If there is none, it ends only that `defer`.
    pub(super) fn clean_up(&mut self, mut cause: Option<&mut Failure>) {
        // The call is over, so it no longer counts as a method that is running on its object.
        (self.frame().is_over, self.frame().object) = (true, None);
        while let Some(work) = self.frame().work.pop() {
            let Work::Defer(closure, _) = work else { continue };
            self.note(
                if cause.is_some() { "with defers run by errors" } else { "with defers run by cancelling" },
                true,
            );
            let outcome = self.run_defer(closure);
            self.note("with defers that fail in a cleanup", outcome.is_err());
            match (outcome, &mut cause) {
                (Err(Stop::Failed(failure)), Some(cause)) => cause.attach(failure),
                (outcome, _) => self.contain(outcome),
            }
        }
    }
}

impl Frame<'_> {
    pub fn has_pending_defers(&self) -> bool {
        self.work.iter().any(|work| matches!(work, Work::Defer(..)))
    }
}
