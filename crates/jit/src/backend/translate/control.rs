//! Labels, jumps and the turns of loops.

use bpvm_ir::{Edge, In, InOut, Label, Outs};
use bpvm_object::offsets;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};

use super::Translator;

impl Translator<'_, '_> {
    pub(super) fn block_of(&mut self, label: Label) -> Block {
        *self.labels[label.index()].get_or_insert_with(|| self.builder.create_block())
    }

    pub(super) fn place(&mut self, label: Label) {
        let block = self.block_of(label);
        if self.is_open {
            self.jump(block);
        }
        self.builder.switch_to_block(block);
        self.is_open = true;
        self.bodies.clear();
        self.quotients.clear();
        self.facts.enter(&self.analysis.known[label.index()]);
    }

    /// Ends the present block with a jump.
    pub(super) fn take(&mut self, edge: Edge) {
        let target = self.block_of(edge.label);
        if edge.costs_fuel {
            // Written this way round, a turn of a loop ends in one jump and not two.
            let (is_overdrawn, refill) = (self.spend_fuel(), self.cold_block());
            let is_paid = self.opposite(is_overdrawn);
            self.choose(is_paid, target, refill);
            self.enter(refill);
            self.refill(|this| this.exit_at(this.analysis.label_positions[edge.label.index()]));
        }
        self.jump(target);
    }

    pub(super) fn branch(&mut self, condition: In, when: bool, to: Edge) {
        let condition = self.int(condition);
        let is_taken = if when { condition } else { self.opposite(condition) };
        self.take_if(is_taken, to, |_| {});
    }

    /// The interpreter's jumps for a switch cost no fuel. The value is in range, so the last case serves as the default.
    pub(super) fn switch(&mut self, value: In, to: &[Edge]) {
        let value = self.int(value);
        let index = self.builder.ins().ireduce(I32, value);
        let mut cases = Vec::new();
        for edge in to {
            let block = self.block_of(edge.label);
            cases.push(self.builder.func.dfg.block_call(block, &[]));
        }
        let last = cases.pop().expect("a switch has a case");
        let table = self.builder.create_jump_table(JumpTableData::new(last, &cases));
        self.builder.ins().br_table(index, table);
    }

    pub(super) fn next_int(&mut self, counter: InOut, end: In, to: Edge) {
        let (current, end) = (self.int(In(counter.0)), self.int(end));
        let next = self.add(current, 1);
        self.write(counter.0, next);
        let goes_on = self.compare(IntCC::SignedLessThan, next, end);
        self.take_if(goes_on, to, |_| {});
    }

    pub(super) fn next_int_inclusive(&mut self, counter: InOut, last: In, to: Edge) {
        let (current, last) = (self.int(In(counter.0)), self.int(last));
        let goes_on = self.compare(IntCC::SignedLessThan, current, last);
        self.take_if(goes_on, to, |this| {
            let next = this.add(current, 1);
            this.write(counter.0, next);
        });
    }

    pub(super) fn next_step(&mut self, counter: InOut, end: In, step: In, inclusive: bool, to: Edge) {
        let direction = self.facts.range(step);
        let (current, end, step, done) = (self.int(In(counter.0)), self.int(end), self.int(step), self.block());
        let (next, has_overflowed) = self.builder.ins().sadd_overflow(current, step);
        self.branch_if(has_overflowed, done);
        let short_of = if inclusive { IntCC::SignedLessThanOrEqual } else { IntCC::SignedLessThan };
        let (if_rising, if_falling) = (self.compare(short_of, next, end), self.compare(short_of, end, next));
        let goes_on = if direction.low > 0 {
            if_rising
        } else if direction.high <= 0 {
            if_falling
        } else {
            let is_rising = self.compare_with(IntCC::SignedGreaterThan, step, 0);
            self.builder.ins().select(is_rising, if_rising, if_falling)
        };
        self.branch_unless(goes_on, done);
        self.write(counter.0, next);
        self.take(to);
        self.enter(done);
    }

    pub(super) fn next_element(&mut self, dst: Outs, array: In, index: InOut, stride: u32, to: Edge) {
        let (array, position) = (self.int(array), self.int(In(index.0)));
        let goes_on = self.is_within(array, position);
        self.take_if(goes_on, to, |this| {
            let (element, next) = (this.element(array, position, stride), this.add(position, 1));
            this.write(index.0, next);
            this.load_value(dst, element, 0, stride == 1);
        });
    }

    /// If a value is not 0, does what `prepare` writes and takes an edge. The way back to the head of a loop is laid out before
    /// the code after the loop.
    pub(super) fn take_if(&mut self, condition: Value, to: Edge, prepare: impl FnOnce(&mut Self)) {
        let (taken, next) = (self.block(), self.block());
        if to.costs_fuel {
            let ends = self.opposite(condition);
            self.choose(ends, next, taken);
        } else {
            self.choose(condition, taken, next);
        }
        self.enter(taken);
        prepare(self);
        self.take(to);
        self.enter(next);
    }

    pub(super) fn is_within(&mut self, array: Value, position: Value) -> Value {
        let len = self.load(array, offsets::ARRAY_LEN);
        self.compare(IntCC::UnsignedLessThan, position, len)
    }
}
