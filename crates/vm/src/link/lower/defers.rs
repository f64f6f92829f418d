//! `defer`. Reaching one puts its closure on the [list of those that are pending](crate::tasks::Defers), in case of an error.
//! An ordinary way out of the block calls that closure, or more often has its code inline.

use bpvm_bytecode::{Bytecode, Enclosed, Reg, Signature, Type};

use super::Lowering;
use crate::Error;
use crate::ir::{RuntimeCall, Var};
use crate::link::assumption::Assumption;

impl Lowering<'_> {
    pub(super) fn defer(&mut self, block: &Enclosed) {
        let closure = self.closure_of_block();
        self.new_closure(closure, &block.function, &block.captures);
        self.code.runtime(None, RuntimeCall::PushDefer, &[closure]);
    }

    pub(super) fn end_defer(&mut self, block: &Enclosed) -> Result<(), Error> {
        let function = self.program.function(Assumption::Function(block.function.clone()));
        if let Some(reason) = self.reason_to_inline(function, &[]) {
            // What a block captures is a cell or never changes, so the registers are still as the closure has them.
            let exact = self.body.exact.filter(|_| block.captures.first() == Some(&Reg(0)));
            let captures = block.captures.iter().map(|&capture| self.var(capture)).collect();
            return self.inline(None, function, exact, captures, reason);
        }
        let closure = self.closure_of_block();
        self.code.runtime(Some(closure), RuntimeCall::LastDefer, &[]);
        self.call_indirect(None, closure, &[], false);
        Ok(())
    }

    /// A waiting call has no closures on the list. This puts them back for one that goes on at a point.
    pub(super) fn restore_defers(&mut self, code: &Bytecode, point: usize) {
        if !code.awaits.has_defers {
            return;
        }
        for (_, local) in code.awaits.kept(point) {
            let Some(block) = code.deferred(local) else { continue };
            let skipped = self.code.new_label();
            self.code.jump_if(self.var(local.register), false, skipped);
            self.defer(block);
            self.code.place(skipped);
        }
    }

    fn closure_of_block(&mut self) -> Var {
        self.var_of(&Type::Function(Signature { params: Default::default(), result: None, is_async: false }.into()))
    }
}
