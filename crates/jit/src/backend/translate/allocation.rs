//! New objects, closures and cells. Each is taken from a free list, unless that is empty or the collector is due.

use bpvm_ir::{In, Ins, Out};
use bpvm_object::raw::{ArrayCell, CellKind, ClosureCell, Slot, flag};
use bpvm_object::{ClosureShape, PinSet, TypeId, WORD, offsets};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Translator;
use crate::backend::stubs::TRUSTED;

impl Translator<'_, '_> {
    pub(super) fn new_object(&mut self, dst: Out, pins: PinSet, bytes: u32) {
        let Some(object) = self.allocate(size_of::<Slot>() + bytes as usize, CellKind::Object, 0, pins.number()) else {
            return self.cold_step();
        };
        let counter = self.layout.heap + offsets::HEAP_OBJECTS_CREATED;
        let created = self.load_machine(counter);
        let serial = self.add(created, 1);
        self.store_machine(serial, counter);
        self.store(serial, object, offsets::SLOT_SERIAL);

        let (class, body) = (self.address(self.own_place().class), self.add(object, size_of::<Slot>() as i64));
        self.store(class, object, offsets::SLOT_CLASS);
        self.store(body, object, offsets::SLOT_DATA);
        // An edit can give the class other defaults and keep this code.
        let default_object = self.load(class, offsets::CLASS_DEFAULT_OBJECT);
        let defaults = self.load(default_object, offsets::SLOT_DATA);
        for offset in (0..bytes as usize).step_by(WORD) {
            let word = self.load(defaults, offset);
            self.store(word, object, size_of::<Slot>() + offset);
        }
        self.write(dst.0, object);
    }

    pub(super) fn new_closure(&mut self, dst: Out, shape: ClosureShape, captures: Ins) {
        let bytes = size_of::<ClosureCell>() + captures.1 as usize * WORD;
        let Some(closure) = self.allocate(bytes, CellKind::Function, flag::CLOSURE, shape.ty.number()) else {
            return self.cold_step();
        };
        let receiver = if shape.uses_object { self.int(In(captures.0)) } else { self.constant(0) };
        self.store(receiver, closure, offsets::FUNCTION_RECEIVER);
        let numbers =
            [(offsets::FUNCTION_SELECTOR, shape.selector.0), (offsets::FUNCTION_RECORD, shape.record.number())];
        for (field, number) in numbers {
            let number = self.builder.ins().iconst(I32, i64::from(number));
            self.store(number, closure, field);
        }
        let data = self.add(closure, size_of::<ClosureCell>() as i64);
        self.store(data, closure, offsets::CLOSURE_DATA);
        self.store_words(captures, closure, size_of::<ClosureCell>());
        self.write(dst.0, closure);
    }

    pub(super) fn new_cell(&mut self, dst: Out, ty: TypeId, src: Ins, stride: u32) {
        let bytes = size_of::<ArrayCell>() + src.1 as usize * WORD;
        let Some(cell) = self.allocate(bytes, CellKind::Array, 0, ty.number()) else { return self.cold_step() };
        let (zero, one, data) = (self.constant(0), self.constant(1), self.add(cell, size_of::<ArrayCell>() as i64));
        self.store(one, cell, offsets::ARRAY_LEN);
        self.store(data, cell, offsets::ARRAY_DATA);
        self.store(one, cell, offsets::ARRAY_CAPACITY);
        self.store(zero, cell, offsets::ARRAY_FRONT);
        self.store(zero, cell, offsets::ARRAY_LOOPS);
        self.store_value(src, cell, size_of::<ArrayCell>(), stride == 1);
        self.write(dst.0, cell);
    }

    /// A cell that has its header and nothing else. It writes no code, and gives none, if that size has no free list.
    fn allocate(&mut self, bytes: usize, kind: CellKind, flags: u8, tag: u32) -> Option<Value> {
        let (heap, list) = (self.layout.heap, offsets::free_list(bytes)?);
        let machine = self.machine();
        let allocated = self.load(machine, heap + offsets::HEAP_ALLOCATED);
        let due_at = self.load(machine, heap + offsets::HEAP_COLLECTION_DUE_AT);
        let is_due = self.compare(IntCC::UnsignedGreaterThanOrEqual, allocated, due_at);
        self.slowly_if(is_due);
        let cell = self.load(machine, heap + list);
        self.slowly_unless(cell);

        let (next, allocated) = (self.load(cell, offsets::FREE_NEXT), self.add(allocated, bytes as i64));
        self.store(next, machine, heap + list);
        self.store(allocated, machine, heap + offsets::HEAP_ALLOCATED);

        // The header is one word, and all of it is known now but for the collector's epoch.
        let at = |field: usize, value: u32| u64::from(value) << (8 * field);
        let known = at(offsets::HEADER_KIND, kind as u32)
            | at(offsets::HEADER_COLOR, offsets::COLOR_SCANNED.into())
            | at(offsets::HEADER_FLAGS, flags.into())
            | at(offsets::HEADER_TAG, tag);
        let epoch = self.builder.ins().uload8(I64, TRUSTED, machine, (heap + offsets::HEAP_EPOCH) as i32);
        let color = self.builder.ins().ishl_imm_u(epoch, 8 * offsets::HEADER_COLOR as i64);
        let header = self.builder.ins().bor_imm_s(color, known as i64);
        self.store(header, cell, 0);
        Some(cell)
    }
}
