//! The loops that keep their place in a cursor: those whose body may change their array, and those over the handlers of an event.

use bpvm_ir::{Edge, In, Out, Outs};
use bpvm_object::raw::flag;
use bpvm_object::{Selector, WORD, offsets};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Translator;
use crate::backend::stubs::TRUSTED;

impl Translator<'_, '_> {
    /// It does what `Loops::open` does.
    pub(super) fn open_cursor(&mut self, array: In, at_end: bool, if_empty: Edge) {
        let (array, heap) = (self.int(array), self.layout.heap);
        let len = self.load(array, offsets::ARRAY_LEN);
        let is_empty = self.compare_with(IntCC::Equal, len, 0);
        self.take_if(is_empty, if_empty, |_| {});
        let machine = self.machine();
        let cursor = self.load(machine, heap + offsets::HEAP_FREE_CURSOR);
        self.slowly_unless(cursor);

        let next_free = self.load(cursor, offsets::CURSOR_OUTER);
        let outer = self.load(machine, heap + offsets::HEAP_INNERMOST_CURSOR);
        self.store(next_free, machine, heap + offsets::HEAP_FREE_CURSOR);
        self.store(cursor, machine, heap + offsets::HEAP_INNERMOST_CURSOR);
        let (zero, after) = (self.constant(0), self.load(array, offsets::ARRAY_LOOPS));
        let fields = [
            (offsets::CURSOR_OUTER, outer),
            (offsets::CURSOR_ARRAY, array),
            (offsets::CURSOR_NEXT, if at_end { len } else { zero }),
            (offsets::CURSOR_HANDLER, zero),
            (offsets::CURSOR_FRAME, self.frame),
            (offsets::CURSOR_BEFORE, zero),
            (offsets::CURSOR_AFTER, after),
        ];
        for (field, value) in fields {
            self.store(value, cursor, field);
        }
        self.store(cursor, array, offsets::ARRAY_LOOPS);
        self.either(
            after,
            |this| this.store(cursor, after, offsets::CURSOR_BEFORE),
            |this| this.set_looped(array, true),
        );
    }

    /// It does what `Loops::close` does, for a cursor that is the first of its array's. The innermost one nearly always is.
    pub(super) fn close_cursor(&mut self) {
        let ((cursor, array, position), heap) = (self.innermost_cursor(), self.layout.heap);
        let is_skipping = self.compare_with(IntCC::Equal, position, offsets::CURSOR_SKIPPING as i64);
        self.slowly_if(is_skipping);
        let before = self.load(cursor, offsets::CURSOR_BEFORE);
        self.slowly_if(before);

        let (machine, after) = (self.machine(), self.load(cursor, offsets::CURSOR_AFTER));
        self.store(after, array, offsets::ARRAY_LOOPS);
        let outer = self.load(cursor, offsets::CURSOR_OUTER);
        let next_free = self.load(machine, heap + offsets::HEAP_FREE_CURSOR);
        self.store(outer, machine, heap + offsets::HEAP_INNERMOST_CURSOR);
        self.store(next_free, cursor, offsets::CURSOR_OUTER);
        self.store(cursor, machine, heap + offsets::HEAP_FREE_CURSOR);
        self.either(
            after,
            |this| this.store(before, after, offsets::CURSOR_BEFORE),
            |this| this.set_looped(array, false),
        );
    }

    pub(super) fn next_at_cursor(&mut self, dst: Outs, wanted: Option<Out>, stride: u32, to: Edge) {
        let (cursor, array, position) = self.innermost_cursor();
        let goes_on = self.is_within(array, position);
        self.take_if(goes_on, to, |this| {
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

    fn set_looped(&mut self, array: Value, is_looped: bool) {
        let flags = self.load_byte(array, offsets::HEADER_FLAGS);
        let flags = if is_looped {
            self.builder.ins().bor_imm_u(flags, i64::from(flag::LOOPED))
        } else {
            self.builder.ins().band_imm_u(flags, i64::from(!flag::LOOPED))
        };
        self.store(flags, array, offsets::HEADER_FLAGS);
    }

    /// The cursor, its array and its position.
    fn innermost_cursor(&mut self) -> (Value, Value, Value) {
        let cursor = self.load_machine(self.layout.heap + offsets::HEAP_INNERMOST_CURSOR);
        (cursor, self.load(cursor, offsets::CURSOR_ARRAY), self.load(cursor, offsets::CURSOR_NEXT))
    }
}
