//! Calls of the VM's helpers: those that run one of the interpreter's instructions, refill the fuel, or poll the profiler.

use std::mem::offset_of;

use bpvm_ir::{Access, Effect, Op};
use bpvm_object::offsets;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

use super::Translator;
use super::words::each;
use crate::abi::{Alertness, Exit, Status};
use crate::backend::stubs::TRUSTED;

#[derive(Clone, Copy, PartialEq)]
enum Path {
    /// An ordinary call, which costs the code round it its registers.
    Hot,
    /// A call through the stub that saves them all.
    Cold,
}

impl Translator<'_, '_> {
    /// Has the interpreter do the present instruction.
    pub(super) fn step(&mut self) {
        self.bodies.clear();
        self.run_steps(Path::Hot);
    }

    /// The same for an instruction that seldom runs.
    pub(super) fn cold_step(&mut self) {
        self.run_steps(Path::Cold);
    }

    /// Where the present instruction goes in order to be done by the interpreter.
    pub(super) fn slow_path(&mut self) -> Block {
        let block = self.slow_path.unwrap_or_else(|| self.cold_block());
        *self.slow_path.insert(block)
    }

    pub(super) fn slowly_if(&mut self, condition: Value) {
        let slow = self.slow_path();
        self.branch_if(condition, slow);
    }

    pub(super) fn slowly_unless(&mut self, condition: Value) {
        let slow = self.slow_path();
        self.branch_unless(condition, slow);
    }

    /// Follows the fast path of an instruction.
    pub(super) fn finish_slow_path(&mut self) {
        let Some(block) = self.slow_path.take() else { return };
        let done = self.block();
        self.jump(done);
        self.enter(block);
        self.run_steps(Path::Cold);
        self.jump(done);
        self.enter(done);
    }

    /// Spends a unit of fuel, and [gets more](Self::refill) if need be.
    pub(super) fn burn(&mut self, exit: impl FnOnce(&mut Self)) {
        let is_overdrawn = self.spend_fuel();
        self.rarely(is_overdrawn, |this| this.refill(exit));
    }

    /// It gives whether a [refill](Self::refill) must follow.
    pub(super) fn spend_fuel(&mut self) -> Value {
        let fuel = self.builder.use_var(self.fuel);
        let left = self.add(fuel, -1);
        self.builder.def_var(self.fuel, left);
        self.compare_with(IntCC::SignedLessThan, left, 0)
    }

    /// `exit` writes the way to the interpreter, which is taken if the profiler wants the function's other version.
    pub(super) fn refill(&mut self, exit: impl FnOnce(&mut Self)) {
        let status = self.call_helper(Path::Cold, self.layout.refill, self.last_instruction());
        self.reload_fuel();
        self.check_status(status);
        if self.job.is_profiled {
            let (machine, other) = (self.machine(), self.cold_block());
            let wanted = self.load_byte(machine, self.layout.alertness);
            let is_other = self.compare_with(IntCC::NotEqual, wanted, self.alertness as i64);
            self.branch_if(is_other, other);
            self.aside(other, exit);
        }
    }

    pub(super) fn polls_at(&self, position: usize) -> bool {
        self.job.places[position].polls_from.is_some_and(|least| self.alertness >= least)
    }

    /// Lets the profiler take a sample at the present instruction, if it is one that polls.
    pub(super) fn poll(&mut self) {
        if !self.polls_at(self.position) {
            return;
        }
        if self.op().effect() == Effect::Safepoint && self.callee_levels().is_none() {
            let allocated = self.load_machine(self.layout.heap + offsets::HEAP_ALLOCATED);
            let due_at = self.load_machine(self.layout.sample_due_at);
            let is_due = self.compare(IntCC::UnsignedGreaterThanOrEqual, allocated, due_at);
            self.rarely(is_due, Self::call_profiler);
            // Allocating is quick, so resting code can leave a warning to its next refill.
            if self.alertness == Alertness::Resting && !matches!(self.op(), Op::MapSet { .. }) {
                return;
            }
        }
        let signal = self.load_machine(self.layout.signal);
        // Another thread writes it, so Cranelift must not make one load of two.
        let is_raised = self.builder.ins().atomic_load(I64, TRUSTED, signal);
        self.rarely(is_raised, Self::call_profiler);
    }

    /// The profiler may end the slice of fuel, in order to bring on a refill.
    fn call_profiler(&mut self) {
        self.store_fuel();
        self.call_helper(Path::Cold, self.layout.poll, self.last_instruction());
        self.reload_fuel();
    }

    pub(super) fn store_fuel(&mut self) {
        let fuel = self.builder.use_var(self.fuel);
        self.store_machine(fuel, self.layout.fuel);
    }

    /// The address of the last of the interpreter's instructions for the present one. It is the one that calls or jumps.
    pub(super) fn last_instruction(&self) -> usize {
        self.own_place().steps.last().map_or(self.own_place().resume, |step| step.instruction)
    }

    /// The words that the present instruction reads, and those that it writes.
    pub(super) fn operands(&self) -> (Vec<u32>, Vec<u32>) {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        self.op().clone().each_run(&mut |access, &mut first, len| {
            if access != Access::Write {
                inputs.extend(each(first, len));
            }
            if access != Access::Read {
                outputs.extend(each(first, len));
            }
        });
        (inputs, outputs)
    }

    fn run_steps(&mut self, path: Path) {
        let (op, (mut needed, outputs)) = (self.op(), self.operands());
        if op.effect() == Effect::Safepoint {
            needed.extend(self.analysis.live[self.position].iter().filter(|&&word| self.is_reference(word)));
        }
        needed.sort_unstable();
        needed.dedup();
        for word in needed {
            self.spill(word);
        }
        let uses_fuel = matches!(op, Op::Runtime { .. } | Op::NextAtCursor { .. });
        if uses_fuel {
            self.store_fuel();
        }
        let mut last_status = None;
        for step in &self.own_place().steps {
            let status = self.call_helper(path, step.helper, step.instruction);
            if uses_fuel {
                self.reload_fuel();
            }
            self.check_status(status);
            last_status = Some(status);
        }
        if let (&Op::NextAtCursor { to, .. }, Some(status)) = (op, last_status) {
            // It has outputs only if it jumps.
            let (has_jumped, done) =
                (self.compare_with(IntCC::Equal, status, Status::Jumped as i64), self.cold_block());
            self.branch_unless(has_jumped, done);
            self.reload_outputs(&outputs);
            self.take(to.label.edge());
            return self.enter(done);
        }
        self.reload_outputs(&outputs);
    }

    fn reload_outputs(&mut self, outputs: &[u32]) {
        for &word in outputs.iter().filter(|&&word| self.analysis.reads[word as usize] > 0) {
            self.reload(word);
        }
    }

    fn call_helper(&mut self, path: Path, helper: usize, instruction: usize) -> Value {
        let (helper, instruction) = (self.address(helper), self.address(instruction));
        if path == Path::Hot {
            let arguments = [self.machine(), self.frame, instruction];
            let call = self.builder.ins().call_indirect(self.helper_signature, helper, &arguments);
            return self.builder.inst_results(call)[0];
        }
        let machine = self.machine();
        self.store(helper, machine, self.layout.exit + offset_of!(Exit, helper));
        self.store(self.frame, machine, self.layout.exit + offset_of!(Exit, frame));
        self.store(instruction, machine, self.layout.exit + offset_of!(Exit, instruction));
        let (signature, stub) = (self.cold_call.0, self.address(self.cold_call.1));
        self.builder.ins().call_indirect(signature, stub, &[]);
        self.load_byte(machine, self.layout.exit + offset_of!(Exit, status))
    }

    fn check_status(&mut self, status: Value) {
        let (has_failed, failed) =
            (self.compare_with(IntCC::Equal, status, Status::Failed as i64), self.helper_failed());
        self.branch_if(has_failed, failed);
    }

    fn reload_fuel(&mut self) {
        let fuel = self.load_machine(self.layout.fuel);
        self.builder.def_var(self.fuel, fuel);
    }
}
