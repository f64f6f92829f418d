//! Labels, jumps and the turns of loops.

use bpvm_ir::{Edge, In, InOut, Label, Out, Outs};
use bpvm_object::{Selector, WORD, offsets};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, InstBuilder, JumpTableData, Value};

use super::Translator;
use crate::backend::stubs::TRUSTED;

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
        self.facts.enter(&self.analysis.known[label.index()]);
    }

    /// Ends the present block with a jump.
    pub(super) fn take(&mut self, edge: Edge) {
        if edge.costs_fuel {
            self.burn();
        }
        let block = self.block_of(edge.label);
        self.jump(block);
    }

    pub(super) fn branch(&mut self, condition: In, when: bool, to: Edge) {
        let (condition, taken, next) = (self.int(condition), self.block(), self.block());
        if when { self.choose(condition, taken, next) } else { self.choose(condition, next, taken) }
        self.enter(taken);
        self.take(to);
        self.enter(next);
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
        self.turn_if(goes_on, to, |_| {});
    }

    pub(super) fn next_int_inclusive(&mut self, counter: InOut, last: In, to: Edge) {
        let (current, last) = (self.int(In(counter.0)), self.int(last));
        let goes_on = self.compare(IntCC::SignedLessThan, current, last);
        self.turn_if(goes_on, to, |this| {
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
        self.turn_if(goes_on, to, |this| {
            let (element, next) = (this.element(array, position, stride), this.add(position, 1));
            this.write(index.0, next);
            this.load_value(dst, element, 0, stride == 1);
        });
    }

    pub(super) fn open_cursor(&mut self, array: In, if_empty: Edge) {
        let array = self.int(array);
        let len = self.load(array, offsets::ARRAY_LEN);
        let is_empty = self.compare_with(IntCC::Equal, len, 0);
        self.turn_if(is_empty, if_empty, |_| {});
        self.step();
    }

    pub(super) fn next_at_cursor(&mut self, dst: Outs, wanted: Option<Out>, stride: u32, to: Edge) {
        let (cursor, array, position) = self.innermost_cursor();
        let goes_on = self.is_within(array, position);
        self.turn_if(goes_on, to, |this| {
            let (element, next) = (this.element(array, position, stride), this.add(position, 1));
            this.store(next, cursor, offsets::CURSOR_NEXT);
            if let Some(wanted) = wanted {
                this.write(wanted.0, position);
            }
            this.load_value(dst, element, 0, stride == 1);
        });
        let is_skipping = self.compare_with(IntCC::Equal, position, offsets::CURSOR_SKIPPING as i64);
        self.slowly_if(is_skipping);
    }

    pub(super) fn next_handler(&mut self, dst: Out, to: Edge) {
        let ((cursor, array, position), done) = (self.innermost_cursor(), self.block());
        let is_there = self.is_within(array, position);
        self.branch_unless(is_there, done);
        let outer = self.load(cursor, offsets::CURSOR_OUTER);
        let end = self.load(outer, offsets::CURSOR_NEXT);
        let was_bound_before = self.compare(IntCC::UnsignedLessThan, position, end);
        self.branch_unless(was_bound_before, done);
        let (element, next) = (self.element(array, position, WORD as u32), self.add(position, 1));
        let handler = self.load(element, 0);
        self.store(next, cursor, offsets::CURSOR_NEXT);
        self.store(handler, cursor, offsets::CURSOR_HANDLER);
        self.write(dst.0, handler);
        self.take(to);
        self.enter(done);
    }

    pub(super) fn jump_if_plain(&mut self, handler: In, to: Edge) {
        let (handler, other) = (self.int(handler), self.cold_block());
        self.branch_unless(handler, other);
        let selector = self.builder.ins().load(I32, TRUSTED, handler, offsets::FUNCTION_SELECTOR as i32);
        let starts_task = self.builder.ins().icmp_imm_u(IntCC::Equal, selector, i64::from(Selector::STARTER.0));
        self.branch_if(starts_task, other);
        self.branch_if_orphaned(handler, other);
        self.take(to);
        self.enter(other);
    }

    /// If a value is not 0, does what `prepare` writes and takes an edge.
    fn turn_if(&mut self, condition: Value, to: Edge, prepare: impl FnOnce(&mut Self)) {
        let done = self.block();
        self.branch_unless(condition, done);
        prepare(self);
        self.take(to);
        self.enter(done);
    }

    fn is_within(&mut self, array: Value, position: Value) -> Value {
        let len = self.load(array, offsets::ARRAY_LEN);
        self.compare(IntCC::UnsignedLessThan, position, len)
    }

    /// The cursor, its array and its position.
    fn innermost_cursor(&mut self) -> (Value, Value, Value) {
        let cursor = self.load_machine(self.layout.heap + offsets::HEAP_INNERMOST_CURSOR);
        (cursor, self.load(cursor, offsets::CURSOR_ARRAY), self.load(cursor, offsets::CURSOR_NEXT))
    }
}
