//! Loads and stores: of globals, properties and elements.

use bpvm_ir::{In, Ins, Ir, Location, Memory, Out, Outs, Receiver};
use bpvm_object::raw::flag;
use bpvm_object::{FoldEntry, IntWidth, WORD, offsets};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};

use super::Translator;
use super::objects::VEC_START;
use super::words::each;
use crate::backend::stubs::TRUSTED;

impl Translator<'_, '_> {
    pub(super) fn load_from(&mut self, dst: Outs, from: Location) {
        if let Memory::Entry { .. } = from.memory {
            return self.step();
        }
        let base = self.locate(from.memory, false);
        self.load_value(dst, base, from.offset as usize, from.is_bool);
    }

    pub(super) fn store_to(&mut self, to: Location, src: Ins, has_references: bool) {
        if let Memory::Entry { .. } = to.memory {
            return self.step();
        }
        let (base, offset) = (self.locate(to.memory, true), to.offset as usize);
        if has_references {
            self.barrier(src, base, offset);
        }
        self.store_value(src, base, offset, to.is_bool);
    }

    pub(super) fn load_value(&mut self, dst: Outs, base: Value, offset: usize, is_bool: bool) {
        if is_bool {
            let value = self.builder.ins().uload8(I64, TRUSTED, base, offset as i32);
            self.write(dst.0, value);
        } else {
            self.load_words(dst, base, offset);
        }
    }

    pub(super) fn store_value(&mut self, src: Ins, base: Value, offset: usize, is_bool: bool) {
        if is_bool {
            let value = self.int(In(src.0));
            self.builder.ins().istore8(TRUSTED, value, base, offset as i32);
        } else {
            self.store_words(src, base, offset);
        }
    }

    pub(super) fn load_captures(&mut self, dst: Outs) {
        let closure = self.int(In(Ir::FIRST_ARGUMENT));
        let captures = self.load(closure, offsets::CLOSURE_DATA);
        self.load_words(dst, captures, 0);
    }

    pub(super) fn load_f32(&mut self, dst: Out, object: Receiver, offset: u32) {
        let body = self.body(object);
        let narrow = self.builder.ins().load(F32, TRUSTED, body, offset as i32);
        let value = self.builder.ins().fpromote(F64, narrow);
        self.write(dst.0, value);
    }

    pub(super) fn store_f32(&mut self, object: Receiver, offset: u32, src: In) {
        let (body, value) = (self.body(object), self.float(src));
        let narrow = self.builder.ins().fdemote(F32, value);
        self.store(narrow, body, offset as usize);
    }

    pub(super) fn load_narrow(&mut self, dst: Out, object: Receiver, offset: u32, width: IntWidth) {
        let (body, (ty, is_signed)) = (self.body(object), int_type(width));
        let narrow = self.builder.ins().load(ty, TRUSTED, body, offset as i32);
        let value = self.widen(narrow, ty, is_signed);
        self.write(dst.0, value);
    }

    pub(super) fn store_narrow(&mut self, object: Receiver, offset: u32, width: IntWidth, src: In) {
        let (body, value, (ty, is_signed)) = (self.body(object), self.int(src), int_type(width));
        let narrow = if ty == I64 { value } else { self.builder.ins().ireduce(ty, value) };
        let read_back = self.widen(narrow, ty, is_signed);
        let fits = self.compare(IntCC::Equal, read_back, value);
        self.slowly_unless(fits);
        self.store(narrow, body, offset as usize);
    }

    pub(super) fn array_len(&mut self, dst: Out, array: In) {
        let array = self.int(array);
        self.load_words(Outs(dst.0, 1), array, offsets::ARRAY_LEN);
    }

    pub(super) fn push(&mut self, array: In, src: Ins, stride: u32) {
        let array = self.int(array);
        let [len, capacity] = [offsets::ARRAY_LEN, offsets::ARRAY_CAPACITY].map(|field| self.load(array, field));
        let is_full = self.compare(IntCC::Equal, len, capacity);
        self.slowly_if(is_full);
        let is_guarded = self.has_flags(array, flag::GUARDS_STORES);
        self.slowly_if(is_guarded);
        let (element, longer) = (self.element(array, len, stride), self.add(len, 1));
        self.store(longer, array, offsets::ARRAY_LEN);
        self.store_value(src, element, 0, stride == 1);
    }

    pub(super) fn pop(&mut self, dst: Out, array: In, stride: u32) {
        let array = self.int(array);
        let is_guarded = self.has_flags(array, flag::GUARDS_MOVES);
        self.slowly_if(is_guarded);
        let is_marking = self.is_marking();
        self.slowly_if(is_marking);
        let len = self.load(array, offsets::ARRAY_LEN);
        self.slowly_unless(len);
        let shorter = self.add(len, -1);
        self.store(shorter, array, offsets::ARRAY_LEN);
        let last = self.element(array, shorter, stride);
        self.write(dst.0, last);
    }

    /// The address of an array's element, with no check.
    pub(super) fn element(&mut self, array: Value, index: Value, stride: u32) -> Value {
        let data = self.load(array, offsets::ARRAY_DATA);
        self.element_address(data, index, stride)
    }

    pub(super) fn element_address(&mut self, start: Value, index: Value, stride: u32) -> Value {
        let distance = match stride {
            1 => index,
            _ if stride.is_power_of_two() => self.builder.ins().ishl_imm_u(index, i64::from(stride.ilog2())),
            _ => self.builder.ins().imul_imm_u(index, i64::from(stride)),
        };
        self.builder.ins().iadd(start, distance)
    }

    /// The address that a location's offset is from.
    fn locate(&mut self, memory: Memory, writes: bool) -> Value {
        match memory {
            Memory::Global(address) => self.address(address),
            Memory::Object(object) => self.body(object),
            Memory::Folded { object, slot } => self.folded(object, slot, writes),
            Memory::Element { array, index, stride } => {
                let index = self.int(index);
                self.checked_element(array, index, stride, writes)
            }
            Memory::Cell { cell, stride } => {
                let first = self.constant(0);
                self.checked_element(cell, first, stride, writes)
            }
            Memory::Pointee(address) => self.int(address),
            Memory::Entry { .. } => unreachable!("only the interpreter looks in a map"),
        }
    }

    fn checked_element(&mut self, array: In, index: Value, stride: u32, writes: bool) -> Value {
        let array = self.int(array);
        if writes {
            let is_guarded = self.has_flags(array, flag::GUARDS_STORES);
            self.slowly_if(is_guarded);
        }
        let len = self.load(array, offsets::ARRAY_LEN);
        let is_outside = self.compare(IntCC::UnsignedGreaterThanOrEqual, index, len);
        self.fail_if_out_of_range(is_outside, index, len);
        self.element(array, index, stride)
    }

    fn folded(&mut self, object: Receiver, slot: u32, writes: bool) -> Value {
        let (body, object) = (self.body(object), self.int(In(object.register)));
        let class = self.load(object, offsets::SLOT_CLASS);
        let entries = self.load(class, offsets::CLASS_FOLD_ENTRIES + VEC_START);
        let entry = self.builder.ins().uload32(TRUSTED, entries, (slot as usize * size_of::<FoldEntry>()) as i32);
        let is_constant = self.builder.ins().band_imm_u(entry, i64::from(FoldEntry::CONSTANT));
        let base = if writes {
            self.slowly_if(is_constant);
            body
        } else {
            let constants = self.load(class, offsets::CLASS_FOLD_CONSTANTS + VEC_START);
            self.builder.ins().select(is_constant, constants, body)
        };
        let offset = self.builder.ins().ushr_imm_u(entry, 1);
        self.builder.ins().iadd(base, offset)
    }

    /// Takes the slow path if the collector has to see one of the references that a value is about to overwrite.
    fn barrier(&mut self, src: Ins, base: Value, offset: usize) {
        let is_marking = self.is_marking();
        self.rarely(is_marking, |this| {
            let machine = this.machine();
            let epoch = this.load_byte(machine, this.layout.heap + offsets::HEAP_EPOCH);
            for word in each(src.0, src.1) {
                if this.is_reference(word) {
                    let (old, next) = (this.load(base, offset + (word - src.0) as usize * WORD), this.cold_block());
                    this.branch_unless(old, next);
                    let color = this.load_byte(old, offsets::HEADER_COLOR);
                    let own_epoch = this.builder.ins().band_imm_u(color, i64::from(offsets::COLOR_EPOCH));
                    let (is_white, slow) = (this.compare(IntCC::NotEqual, own_epoch, epoch), this.slow_path());
                    this.choose(is_white, slow, next);
                    this.enter(next);
                }
            }
        });
    }

    fn is_marking(&mut self) -> Value {
        let machine = self.machine();
        let phase = self.load_byte(machine, self.layout.heap + offsets::HEAP_PHASE);
        self.compare_with(IntCC::Equal, phase, offsets::MARKING.into())
    }

    /// An unsigned word that is too large for an int takes the slow path, which fails.
    fn widen(&mut self, narrow: Value, ty: Type, is_signed: bool) -> Value {
        match (ty, is_signed) {
            (I64, true) => narrow,
            (I64, false) => {
                let is_too_large = self.compare_with(IntCC::SignedLessThan, narrow, 0);
                self.slowly_if(is_too_large);
                narrow
            }
            (_, true) => self.builder.ins().sextend(I64, narrow),
            (_, false) => self.builder.ins().uextend(I64, narrow),
        }
    }
}

/// Cranelift's type for a Rust integer, and whether that is signed.
fn int_type(width: IntWidth) -> (Type, bool) {
    match width {
        IntWidth::I8 => (I8, true),
        IntWidth::I16 => (I16, true),
        IntWidth::I32 => (I32, true),
        IntWidth::Isize => (I64, true),
        IntWidth::U8 => (I8, false),
        IntWidth::U16 => (I16, false),
        IntWidth::U32 => (I32, false),
        IntWidth::U64 | IntWidth::Usize => (I64, false),
    }
}
