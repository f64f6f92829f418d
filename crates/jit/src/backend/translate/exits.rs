//! The ways in which machine code stops before its call has ended: failures, and exits to the interpreter.
//!
//! A call that has failed goes no further, so a failure writes out no words, and a check costs no more than its branch.

use std::mem::offset_of;

use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Value};

use super::Translator;
use crate::abi::{Exit, Reason};
use crate::backend::analysis::lists_live_words;

/// The last steps of stopping, which all the places in a function share. Each is made when it is first needed.
#[derive(Default)]
pub(super) struct SharedBlocks {
    /// It takes an instruction and a reason, fills in the machine's [`Exit`], and goes on to `unwind`.
    stop: Option<Block>,
    /// It says that a helper has failed, and goes on to `unwind`.
    helper_failed: Option<Block>,
    /// It returns with negative fuel.
    unwind: Option<Block>,
}

impl Translator<'_, '_> {
    /// Makes the present instruction fail if a value is not 0.
    pub(super) fn fail_if(&mut self, condition: Value, reason: Reason) {
        self.fail_noting(condition, reason, |_| {});
    }

    pub(super) fn fail_if_out_of_range(&mut self, condition: Value, index: Value, len: Value) {
        self.fail_noting(condition, Reason::Index, |this| {
            this.store_exit(index, offset_of!(Exit, index));
            this.store_exit(len, offset_of!(Exit, len));
        });
    }

    /// Ends the present block by leaving the instruction at a position to the interpreter.
    pub(super) fn exit_at(&mut self, position: usize) {
        assert!(lists_live_words(&self.source.nodes, position), "an exit has to know which words to write out");
        for &word in &self.analysis.live[position] {
            self.spill(word);
        }
        self.leave_for_interpreter(position);
    }

    /// The same, when the frame has all the live words already.
    pub(super) fn leave_for_interpreter(&mut self, position: usize) {
        self.stop(self.job.places[position].resume, Reason::Interpret);
    }

    /// Fills in the machine's [`Exit`] for the interpreter to go on at the present instruction, but does not return yet.
    pub(super) fn note_exit(&mut self) {
        let instruction = self.address(self.own_place().resume);
        let reason = self.builder.ins().iconst(I8, Reason::Interpret as i64);
        self.fill_in_exit(instruction, reason);
    }

    /// Where to go when a helper has failed.
    pub(super) fn helper_failed(&mut self) -> Block {
        let block = self.shared.helper_failed.unwrap_or_else(|| self.cold_block());
        *self.shared.helper_failed.insert(block)
    }

    /// Where to go when the machine's [`Exit`] is filled in, and the frame has all that it needs.
    pub(super) fn unwind(&mut self) -> Block {
        let block = self.shared.unwind.unwrap_or_else(|| self.cold_block());
        *self.shared.unwind.insert(block)
    }

    /// Writes the blocks of the labels outside the part that is compiled, and then the shared ones.
    pub(super) fn finish_exits(&mut self) {
        for (label, &position) in self.analysis.label_positions.iter().enumerate() {
            if let Some(block) = self.labels[label].filter(|_| !self.analysis.region.contains(&position)) {
                self.enter(block);
                self.exit_at(position);
            }
        }
        if let Some(block) = self.shared.stop {
            self.enter(block);
            let &[instruction, reason] = self.builder.block_params(block) else { unreachable!("it takes two") };
            self.fill_in_exit(instruction, reason);
            let unwind = self.unwind();
            self.jump(unwind);
        }
        if let Some(block) = self.shared.helper_failed {
            self.enter(block);
            let reason = self.builder.ins().iconst(I8, Reason::Helper as i64);
            self.store_exit(reason, offset_of!(Exit, reason));
            self.store_fuel();
            let unwind = self.unwind();
            self.jump(unwind);
        }
        if let Some(block) = self.shared.unwind {
            self.enter(block);
            let results = vec![self.constant(-1); self.builder.func.signature.returns.len()];
            self.builder.ins().return_(&results);
        }
    }

    fn fail_noting(&mut self, condition: Value, reason: Reason, note: impl FnOnce(&mut Self)) {
        let (failed, next) = (self.cold_block(), self.block_like_present());
        self.choose(condition, failed, next);
        self.enter(failed);
        note(self);
        self.stop(self.own_place().resume, reason);
        self.enter(next);
    }

    fn stop(&mut self, instruction: usize, reason: Reason) {
        if self.shared.stop.is_none() {
            let block = self.cold_block();
            self.builder.append_block_param(block, I64);
            self.builder.append_block_param(block, I8);
            self.shared.stop = Some(block);
        }
        let arguments = [self.address(instruction), self.builder.ins().iconst(I8, reason as i64)];
        self.builder.ins().jump(self.shared.stop.expect("it has been made"), &arguments.map(BlockArg::Value));
    }

    fn fill_in_exit(&mut self, instruction: Value, reason: Value) {
        self.store_exit(reason, offset_of!(Exit, reason));
        self.store_exit(instruction, offset_of!(Exit, instruction));
        self.store_exit(self.frame, offset_of!(Exit, frame));
        self.store_fuel();
    }

    fn store_exit(&mut self, value: Value, field: usize) {
        self.store_machine(value, self.layout.exit + field);
    }
}
