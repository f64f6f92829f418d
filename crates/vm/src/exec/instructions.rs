//! The interpreter's instruction set: for each instruction, its operands, its effect and what it does.
//!
//! Instructions work on untyped one-word registers, with offsets and addresses in place of names. The linker's
//! [back end](crate::link) selects them from the IR. A general instruction such as `Binary` can do everything, and a
//! special one is there because profiles asked for it.
//!
//! A row is `Name { operands } [specializations] => body;`. It becomes a variant of [`Op`] and a handler, as
//! [`dispatch`](super::dispatch) explains. Rows are grouped by their kind of handler, `leaf` or `calling`, and by their
//! [`Effect`].
//!
//! # Rules for whoever edits it
//! - Operands are laid out in order and must fit in 32 bytes with the tag, so small ones go first.
//! - An instruction reads all of its inputs before it writes an output, because they may share registers.
//! - A `leaf` row calls nothing that is not inlined, and cannot panic. It fails, or asks for help, with `?`, and the
//!   driver works out the rest. Anything else is a `calling` row, which cannot jump.
//! - Whatever may collect or call gets the machine from `safepoint`, and its instruction is listed as a safepoint.
//! - A reference that is overwritten or removed is shaded before the next instruction runs.
//!
//! See [`exec`](super) for the invariants.

use std::any::Any;
use std::hint::unreachable_unchecked;
use std::ptr::NonNull;

use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{ArithmeticError, BinaryOp, SymbolPath, UnaryOp, ops};
use bpvm_object::raw::{self, ClosureCell, FunctionCell, Slot, flag};
use bpvm_object::{Class, ClosureShape, FunctionValue, IntWidth, Map, Object, PinSet, Selector, Str, TypeId, WORD};

use super::cpu::{Cpu, Pause, Step, pause_if, trap_if};
use super::dispatch::*;
use super::registers::{array, copy_words, dispatch, folded, read_vec3, update_row};
use super::trap::Trap;
use crate::ir::{Access, Effect, Operand};
use crate::library::rotations;
use crate::link::{Gate, Linked};
use crate::op::*;
use crate::{Error, Machine};

instructions! {
    |cpu|
    leaf Pure {
        Const { dst: Out, value: u64 } => cpu.set(dst, value);
        Move { dst: Out, src: In } => cpu.set(dst, cpu.word(src));
        MoveTwo { dst: Out, src: In, other_dst: Out, other_src: In } => {
            let other = cpu.word(other_src);
            cpu.set(dst, cpu.word(src));
            cpu.set(other_dst, other);
        };
        /// Reads a `bool` that is packed in a struct's word.
        GetByte { shift: u8, dst: Out, src: In } => cpu.set(dst, cpu.word(src) >> shift & 0xFF);
        /// Gives `word` with one packed `bool` replaced.
        SetByte { shift: u8, dst: Out, word: In, src: In } =>
            cpu.set(dst, cpu.word(word) & !(0xFF << shift) | cpu.word(src) << shift);

        AddFloat { dst: Out, a: In, b: In } => cpu.set_float(dst, cpu.float(a) + cpu.float(b));
        SubFloat { dst: Out, a: In, b: In } => cpu.set_float(dst, cpu.float(a) - cpu.float(b));
        MulFloat { dst: Out, a: In, b: In } => cpu.set_float(dst, cpu.float(a) * cpu.float(b));
        DivFloat { dst: Out, a: In, b: In } => cpu.set_float(dst, cpu.float(a) / cpu.float(b));
        AddFloatConst { dst: Out, a: In, b: f64 } => cpu.set_float(dst, cpu.float(a) + b);
        MulFloatConst { dst: Out, a: In, b: f64 } => cpu.set_float(dst, cpu.float(a) * b);
        /// `a + b + c`.
        AddThreeFloats { dst: Out, a: In, b: In, c: In } => cpu.set_float(dst, cpu.float(a) + cpu.float(b) + cpu.float(c));
        /// `a * b + c`, rounded twice, like the two instructions that it stands for.
        MulAdd { dst: Out, a: In, b: In, c: In } => cpu.set_float(dst, cpu.float(a) * cpu.float(b) + cpu.float(c));
        /// `c - a * b`.
        MulSub { dst: Out, a: In, b: In, c: In } => cpu.set_float(dst, cpu.float(c) - cpu.float(a) * cpu.float(b));
        MulConstAdd { dst: Out, a: In, c: In, b: f64 } => cpu.set_float(dst, cpu.float(a) * b + cpu.float(c));
        /// `a * b + c * d`.
        MulAddMul { dst: Out, a: In, b: In, c: In, d: In } =>
            cpu.set_float(dst, cpu.float(a) * cpu.float(b) + cpu.float(c) * cpu.float(d));
        IntToFloat { dst: Out, src: In } => cpu.set_float(dst, cpu.int(src) as f64);
        Sqrt { dst: Out, src: In } => cpu.set_float(dst, cpu.float(src).sqrt());
        MinFloat { dst: Out, a: In, b: In } => cpu.set_float(dst, ops::min_float(cpu.float(a), cpu.float(b)));
        MaxFloat { dst: Out, a: In, b: In } => cpu.set_float(dst, ops::max_float(cpu.float(a), cpu.float(b)));

        And { dst: Out, a: In, b: In } => cpu.set(dst, cpu.word(a) & cpu.word(b));
        Or { dst: Out, a: In, b: In } => cpu.set(dst, cpu.word(a) | cpu.word(b));
        Xor { dst: Out, a: In, b: In } => cpu.set(dst, cpu.word(a) ^ cpu.word(b));
        ShiftLeftConst { count: u8, dst: Out, a: In } => cpu.set_int(dst, cpu.int(a) << count);
        ShiftRightConst { count: u8, dst: Out, a: In } => cpu.set_int(dst, cpu.int(a) >> count);
        DivIntConst { shift: u8, dst: Out, a: In, b: Divisor } => cpu.set_int(dst, b.divide(cpu.int(a), shift));
        RemIntConst { shift: u8, dst: Out, a: In, b: Divisor } =>
            cpu.set_int(dst, cpu.int(a) - b.divide(cpu.int(a), shift) * b.value);
        MinInt { dst: Out, a: In, b: In } => cpu.set_int(dst, cpu.int(a).min(cpu.int(b)));
        MaxInt { dst: Out, a: In, b: In } => cpu.set_int(dst, cpu.int(a).max(cpu.int(b)));

        /// See [`order`]. It also tests any two words for equality.
        CompareInt { holds: u8, dst: Out, a: In, b: In } => cpu.set_bool(dst, ints_are(holds, cpu.int(a), cpu.int(b)));
        CompareIntConst { holds: u8, dst: Out, a: In, b: i64 } => cpu.set_bool(dst, ints_are(holds, cpu.int(a), b));
        CompareFloat { holds: u8, dst: Out, a: In, b: In } =>
            cpu.set_bool(dst, holds & order_of(cpu.float(a), cpu.float(b)) != 0);

        AddVec3 { dst: Out3, a: In3, b: In3 } => cpu.set_vec3(dst, zip(cpu.vec3(a), cpu.vec3(b), |a, b| a + b));
        SubVec3 { dst: Out3, a: In3, b: In3 } => cpu.set_vec3(dst, zip(cpu.vec3(a), cpu.vec3(b), |a, b| a - b));
        ScaleVec3 { dst: Out3, a: In3, b: In } => cpu.set_vec3(dst, zip(cpu.vec3(a), [cpu.float(b); 3], |a, b| a * b));
        /// `c + a * b`.
        MulAddVec3 { dst: Out3, a: In3, b: In, c: In3 } => {
            let b = cpu.float(b);
            cpu.set_vec3(dst, zip(cpu.vec3(a), cpu.vec3(c), |a, c| c + a * b));
        };
        DotVec3 { dst: Out, a: In3, b: In3 } => {
            let [x, y, z] = zip(cpu.vec3(a), cpu.vec3(b), |a, b| a * b);
            cpu.set_float(dst, x + y + z);
        };
        MulQuat { dst: Outs, a: Ins, b: Ins } => cpu.set_quat(dst, rotations::times(cpu.quat(a), cpu.quat(b)));
        RotateVec3 { dst: Out3, rotation: Ins, vector: In3 } =>
            cpu.set_vec3(dst, rotations::rotate(cpu.quat(rotation), cpu.vec3(vector)));
    }

    leaf Reads {
        /// Destroyed objects all equal `none`.
        SameObject { dst: Out, a: In, b: In } => {
            let (a, b) = (cpu.word(a), cpu.word(b));
            cpu.set_bool(dst, a == b || raw::is_gone(a) && raw::is_gone(b));
        };
        IsGone { dst: Out, src: In } => cpu.set_bool(dst, raw::is_gone(cpu.word(src)));
        /// Whether a function value is `none`, or a method of a destroyed object.
        IsFunctionGone { dst: Out, src: In } => {
            let is_orphaned = |receiver: u64| receiver != 0 && raw::is_gone(receiver);
            cpu.set_bool(dst, cpu.word(src) == 0 || is_orphaned(raw::cell::<FunctionCell>(cpu.word(src)).receiver.get()));
        };
        IsInstance { dst: Out, src: In, class: Address<Class> } =>
            cpu.set_bool(dst, is_instance(cpu.word(src), class.get()));
        HasClass { dst: Out, object: In, class: Address<Class> } =>
            cpu.set_bool(dst, std::ptr::eq(raw::cell::<Slot>(cpu.word(object)).class(), class.get()));
        /// The object if it is of the class, and otherwise `none`.
        CastObject { dst: Out, src: In, class: Address<Class> } =>
            cpu.set(dst, if is_instance(cpu.word(src), class.get()) { cpu.word(src) } else { 0 });
        CastToInterface { dst: Out, src: In, interface: Address<SymbolPath> } => {
            let fits = !raw::is_gone(cpu.word(src)) && raw::cell::<Slot>(cpu.word(src)).class().implements(interface.get());
            cpu.set(dst, if fits { cpu.word(src) } else { 0 });
        };
        ArrayLen { dst: Out, src: In } => cpu.set(dst, array(cpu.word(src)).len.get() as u64);
        /// `time()` and `frame()`.
        Time { dst: Out } => cpu.set_float(dst, cpu.machine().world.time);
        FrameNumber { dst: Out } => cpu.set_int(dst, cpu.machine().world.frame);
        /// What an `emit` needs to know of the tasks.
        Timestamp { dst: Out } => cpu.set(dst, cpu.machine().world.tasks.timestamp());
        Listeners { dst: Out } => cpu.set(dst, cpu.machine().world.tasks.listeners as u64);

        LoadGlobal { dst: Out, global: Address<u64> } => cpu.set(dst, global.pointer().read());
        LoadGlobalBool { dst: Out, global: Address<u64> } => cpu.set_bool(dst, global.pointer().cast::<bool>().read());
        LoadGlobals { dst: Outs, global: Address<u64> } => cpu.copy_in(dst, NonNull::new_unchecked(global.pointer()));
        /// Reads the record of a closure's `self` and captures. It comes first in the closure's code, so the closure is
        /// still in the first register after the header.
        LoadCapture { dst: Out } => cpu.set(dst, captures(cpu).read());
        LoadCaptures { dst: Outs } [dst: Words<2>, dst: Words<3>] => cpu.copy_in(dst, captures(cpu));
        LoadAt { dst: Outs, address: In, offset: u32 } => cpu.copy_in(dst, cpu.address(address, offset));
        LoadBoolAt { dst: Out, address: In, offset: u32 } =>
            cpu.set_bool(dst, cpu.address(address, offset).cast().read());
    }

    leaf Fails {
        AddInt { dst: Out, a: In, b: In } => cpu.set(dst, BinaryOp::AddInt.apply(cpu.word(a), cpu.word(b))?);
        SubInt { dst: Out, a: In, b: In } => cpu.set(dst, BinaryOp::SubInt.apply(cpu.word(a), cpu.word(b))?);
        MulInt { dst: Out, a: In, b: In } => cpu.set(dst, BinaryOp::MulInt.apply(cpu.word(a), cpu.word(b))?);
        DivInt { dst: Out, a: In, b: In } => cpu.set(dst, BinaryOp::DivInt.apply(cpu.word(a), cpu.word(b))?);
        RemInt { dst: Out, a: In, b: In } => cpu.set(dst, BinaryOp::RemInt.apply(cpu.word(a), cpu.word(b))?);
        AddIntConst { dst: Out, a: In, b: i64 } => cpu.set(dst, BinaryOp::AddInt.apply(cpu.word(a), b as u64)?);
        MulIntConst { dst: Out, a: In, b: i64 } => cpu.set(dst, BinaryOp::MulInt.apply(cpu.word(a), b as u64)?);
        AbsInt { dst: Out, src: In } => cpu.set_int(dst, cpu.int(src).checked_abs().ok_or(ArithmeticError::Overflow)?);
        FloatToInt { dst: Out, src: In } => cpu.set_int(dst, ops::float_to_int(cpu.float(src))?);

        CheckObject { object: Receiver } => cpu.object(object)?;
        CheckClass { class: In } => trap_if(cpu.word(class) == 0, Trap::NONE)?;
        CheckTag { is_optional: bool, tag: In, expected: u32 } =>
            trap_if(cpu.word(tag) != u64::from(expected), if is_optional { Trap::NONE } else { Trap::OtherVariant })?;

        LoadField { dst: Out, field: ObjectField } [field.object.is_self] => cpu.set(dst, cpu.field(field)?.read());
        LoadFieldBool { dst: Out, field: ObjectField } [field.object.is_self] =>
            cpu.set_bool(dst, cpu.field(field)?.cast().read());
        LoadFieldVec3 { dst: Out3, field: ObjectField } [field.object.is_self] =>
            cpu.set_vec3(dst, read_vec3(cpu.field(field)?));
        /// This and `LoadFieldNarrow` read Rust fields that are narrower than a register. This reads a row of them.
        LoadFieldF32 { dst: Outs, field: ObjectField } [dst: Words<3>, dst: Words<4>] =>
            cpu.widen_in(dst, cpu.field(field)?.cast());
        /// Reads a word of a `@fold` property through the fold table of the object's class.
        LoadFolded { dst: Out, object: Receiver, slot: u32, offset: u32 } [object.is_self] =>
            cpu.set(dst, folded(cpu.object(object)?, slot).0.add(offset as usize).cast().read());
        /// `a` and a property.
        AddFloatField { dst: Out, a: In, field: ObjectField } [field.object.is_self] =>
            cpu.set_float(dst, cpu.float(a) + cpu.float_field(field)?.read());
        SubFloatField { dst: Out, a: In, field: ObjectField } [field.object.is_self] =>
            cpu.set_float(dst, cpu.float(a) - cpu.float_field(field)?.read());
        MulFloatField { dst: Out, a: In, field: ObjectField } [field.object.is_self] =>
            cpu.set_float(dst, cpu.float(a) * cpu.float_field(field)?.read());
        /// `a` and a `@fold` property, read through the fold table.
        AddFloatFolded { dst: Out, a: In, object: Receiver, slot: u32 } [object.is_self] =>
            cpu.set_float(dst, cpu.float(a) + folded(cpu.object(object)?, slot).0.cast::<f64>().read());
        MulFloatFolded { dst: Out, a: In, object: Receiver, slot: u32 } [object.is_self] =>
            cpu.set_float(dst, cpu.float(a) * folded(cpu.object(object)?, slot).0.cast::<f64>().read());
        LoadElement { dst: Out, element: Element } [element: Whole<8>] => cpu.set(dst, cpu.element(element)?.read());
        LoadElementBool { dst: Out, element: Element } [element: Whole<1>] =>
            cpu.set_bool(dst, cpu.element(element)?.cast().read());
        /// The first word of a cell's variable.
        LoadCell { dst: Out, cell: In } => cpu.set(dst, cpu.cell(cell)?.read());
        LoadElements { dst: Outs, element: Element } => cpu.copy_in(dst, cpu.element(element)?);

        /// An address for the `…At` instruction that follows. With `writes`, it fails on what is read-only.
        FieldAddress { dst: Out, object: Receiver } => cpu.set_address(dst, cpu.body(object)?.cast());
        FoldedAddress { writes: bool, dst: Out, object: Receiver, slot: u32 } => {
            let (place, is_constant) = folded(cpu.object(object)?, slot);
            trap_if(writes && is_constant, Trap::Folded)?;
            cpu.set_address(dst, place.cast());
        };
        ElementAddress { writes: bool, dst: Out, element: Element } [writes] =>
            cpu.set_address(dst, if writes { cpu.element_mut(element)? } else { cpu.element(element)? });
    }

    leaf Writes {
        /// Starts a function whose frame is too large for the check that every call makes.
        Reserve { words: u32 } => trap_if(!cpu.machine().stack.has_room(cpu.frame, words), Trap::StackFull)?;
        /// Pays for an inlined call.
        Burn {} => cpu.burn(1)?;
        /// Stands at the start of a function and at the head of each loop, if the function may get machine code.
        Gate { gate: Address<Gate> } => pause_if(!gate.get().count(), Pause::Gate)?;
        /// Breaks up long straight code, in case its handlers are filling the thread's stack.
        CheckStack {} => cpu.checks_stack = true;

        StoreGlobal { src: In, global: Address<u64> } => global.pointer().write(cpu.word(src));
        StoreGlobalBool { src: In, global: Address<u64> } => global.pointer().cast::<u8>().write(cpu.word(src) as u8);
        StoreGlobalReference { src: In, global: Address<u64> } =>
            cpu.replace(NonNull::new_unchecked(global.pointer()), src)?;
        /// For a value that holds no reference.
        StoreGlobals { src: Ins, global: Address<u64> } => cpu.copy_out(src, NonNull::new_unchecked(global.pointer()));
        StoreField { field: ObjectField, src: In } [field.object.is_self] => cpu.field(field)?.write(cpu.word(src));
        StoreFieldBool { field: ObjectField, src: In } [field.object.is_self] =>
            cpu.field(field)?.cast().write(cpu.word(src) as u8);
        StoreFieldReference { field: ObjectField, src: In } [field.object.is_self] =>
            cpu.replace(cpu.field(field)?, src)?;
        StoreFieldVec3 { field: ObjectField, src: In3 } [field.object.is_self] =>
            cpu.field(field)?.cast().write(cpu.vec3(src));
        StoreFieldF32 { field: ObjectField, src: Ins } [src: Words<3>, src: Words<4>] =>
            cpu.narrow_out(src, cpu.field(field)?.cast());
        /// `+=` and `-=` on a property.
        AddToFieldInt { field: ObjectField, src: In } [field.object.is_self] => {
            let place = cpu.field(field)?;
            place.write(BinaryOp::AddInt.apply(place.read(), cpu.word(src))?);
        };
        AddConstToFieldInt { field: ObjectField, b: i64 } [field.object.is_self] => {
            let place = cpu.field(field)?;
            place.write(BinaryOp::AddInt.apply(place.read(), b as u64)?);
        };
        AddToFieldFloat { field: ObjectField, src: In } [field.object.is_self] =>
            *cpu.float_field(field)?.as_ptr() += cpu.float(src);
        SubFromFieldFloat { field: ObjectField, src: In } [field.object.is_self] =>
            *cpu.float_field(field)?.as_ptr() -= cpu.float(src);
        MulAddToField { field: ObjectField, a: In, b: In } [field.object.is_self] =>
            *cpu.float_field(field)?.as_ptr() += cpu.float(a) * cpu.float(b);
        /// The same on an engine's vector, and `*=` on its rotation.
        AddToFieldF32 { field: ObjectField, src: In3 } =>
            update_row(cpu.field(field)?, |old| zip(old, cpu.vec3(src), |old, part| old + part));
        MulAddToFieldF32 { field: ObjectField, a: In3, b: In } =>
            update_row(cpu.field(field)?, |old| zip(old, cpu.vec3(a), |old, a| old + a * cpu.float(b)));
        MulFieldF32 { field: ObjectField, src: Ins } =>
            update_row(cpu.field(field)?, |old| rotations::times(old, cpu.quat(src)));
        StoreElement { element: Element, src: In } [element: Whole<8>] =>
            cpu.element_mut(element)?.write(cpu.word(src));
        StoreElementBool { element: Element, src: In } [element: Whole<1>] =>
            cpu.element_mut(element)?.cast().write(cpu.word(src) as u8);
        StoreElementReference { element: Element, src: In } [element: Whole<8>] =>
            cpu.replace(cpu.element_mut(element)?, src)?;
        /// For a value that holds no reference.
        StoreElements { element: Element, src: Ins } => cpu.copy_out(src, cpu.element_mut(element)?);
        /// For a first word that is no reference.
        StoreCell { cell: In, src: In } => {
            pause_if(cpu.must_announce(cell, flag::GUARDS_STORES), Pause::Change)?;
            cpu.cell(cell)?.write(cpu.word(src));
        };

        StoreAt { address: In, offset: u32, src: Ins } => cpu.copy_out(src, cpu.address(address, offset));
        StoreBoolAt { address: In, offset: u32, src: In } =>
            cpu.address(address, offset).cast().write(cpu.word(src) as u8);
        /// The barrier, for a value that is about to be overwritten.
        ShadeAt { address: In, offset: u32, ty: TypeId } => {
            let value = Address::of(cpu.address(address, offset).cast().as_ptr());
            pause_if(cpu.heap().is_marking(), Pause::ShadeValue(value, ty))?;
        };
        /// Takes the last element off, and gives the address where it still lies.
        Pop { dst: Out, src: In, stride: u32, ty: TypeId } => {
            pause_if(cpu.must_announce(src, flag::GUARDS_MOVES), Pause::Change)?;
            let array = array(cpu.word(src));
            trap_if(array.len.get() == 0, Trap::EmptyArray)?;
            array.len.set(array.len.get() - 1);
            let last = array.data.get().add(array.len.get() * stride as usize);
            cpu.set_address(dst, last.cast());
            pause_if(cpu.heap().is_marking(), Pause::ShadeValue(Address::of(last.as_ptr()), ty))?;
        };
        /// Ends the loop that has the innermost cursor.
        CloseCursor {} => {
            pause_if(cpu.heap().loops().innermost().is_skipping(), Pause::Loop)?;
            cpu.heap().loops().close();
        };
    }

    leaf Safepoint {
        /// For a class whose instances are a plain copy of its default object.
        New { dst: Out, pins: PinSet, class: Address<Class> } => {
            let Some(object) = Object::new_at_once(cpu.heap(), class.get(), pins) else { return Err(Pause::Allocate) };
            cpu.set(dst, object.word());
        };
        /// If it `uses_object`, that is the first of its captures.
        NewClosure { uses_object: bool, dst: Out, ty: TypeId, selector: Selector, record: TypeId, captures: Ins } => {
            pause_if(!raw::closure_fits_at_once(cpu.heap(), captures.1 as usize * WORD), Pause::Allocate)?;
            let shape = ClosureShape { ty, selector, record, uses_object, is_constant: false };
            cpu.set(dst, cpu.new_closure(cpu.heap(), shape, captures).map_err(|_| Pause::Allocate)?);
        };
        NewCell { is_bool: bool, dst: Out, ty: TypeId, src: Ins } => {
            pause_if(!raw::cell_fits_at_once(cpu.heap(), src.1 as usize * WORD), Pause::Allocate)?;
            cpu.set(dst, cpu.new_cell(cpu.heap(), ty, src, is_bool).map_err(|_| Pause::Allocate)?);
        };
        Push { array: In, src: In } => cpu.push(array, 8)?.write(cpu.word(src));
        PushBool { array: In, src: In } => cpu.push(array, 1)?.cast().write(cpu.word(src) as u8);
        PushMany { array: In, src: Ins } => cpu.copy_out(src, cpu.push(array, src.1 as usize * 8)?);

        /// Calls copy the argument words `first` and `second` into the callee's frame, which starts at `top`. Any further
        /// words are there already. `levels` counts this call and the inlined ones round it. `entry` is null until the
        /// callee is linked.
        Call { levels: u8, dst: Outs, first: In, second: In, top: Top, entry: Entry }
        [second: Unused, entry: Unlinked] => {
            cpu.set(Out(top.0 + HEADER), cpu.word(first));
            cpu.pass(top.0, 1, second);
            cpu.call(entry, top.0, dst, levels)?;
        };
        /// Finds the entry point in the dispatch table of the receiver's class. The receiver is the first argument.
        CallMethod { levels: u8, dst: Outs, receiver: Receiver, second: In, top: Top, selector: Selector }
        [second: Unused] => {
            let object = cpu.object(receiver)?;
            cpu.set(Out(top.0 + HEADER), object);
            cpu.pass(top.0, 1, second);
            cpu.call(dispatch(object, selector).unwrap_or(Address::NULL), top.0, dst, levels)?;
        };
        /// Its arguments start at the callee's second word, which leaves the first for a receiver or a closure. If the
        /// handler of an event fails, the caller goes on as if it had returned.
        CallValue { levels: u8, is_handler: bool, dst: Outs, function: In, first: In, second: In, top: Top }
        [first: Unused, second: Unused] => {
            let function = cpu.word(function);
            trap_if(function == 0, Trap::NONE)?;
            cpu.pass(top.0, 1, first);
            cpu.pass(top.0, 2, second);
            let cell = raw::cell::<FunctionCell>(function);
            if cell.header.has(flag::CLOSURE) {
                cpu.set(Out(top.0 + HEADER), function);
                // Only the driver can tell whether a method is still running on a destroyed object.
                let is_orphaned = cell.receiver.get() != 0 && raw::is_gone(cell.receiver.get());
                pause_if(is_orphaned, Pause::Call { start: top.0 })?;
                return cpu.call_value(cpu.machine().code.closure(cell.selector.get()), top.0);
            }
            let object = cell.receiver.get();
            if object == 0 {
                let origin = FunctionValue::from_word(cpu.heap(), function).origin();
                return cpu.call_value(cpu.machine().code.named(origin, cell.selector.get()), top.0 + 1);
            }
            trap_if(raw::is_gone(object), Trap::DESTROYED)?;
            cpu.set(Out(top.0 + HEADER), object);
            cpu.call_value(dispatch(object, cell.selector.get()).unwrap_or(Address::NULL), top.0)?;
        };
    }

    leaf Control {
        Return { src: In } => {
            let value = cpu.word(src);
            cpu.leave().write(value);
        };
        // The source and the result may overlap after a call from Rust, whose result goes to the callee's first
        // registers. Those never start later than `src`, which `copy_words` allows.
        ReturnMany { src: Ins } => copy_words(cpu.at(src.0).as_ptr(), cpu.leave().as_ptr(), src.1 as usize);
        ReturnNothing {} => cpu.leave();
        /// Where a call from Rust returns to.
        Exit {} => return Err(Pause::Exit);

        Jump { to: Branch } [to.costs_fuel] => cpu.jump_if(true, to)?;
        JumpIf { condition: In, to: Branch } [to.costs_fuel] => cpu.jump_if(cpu.word(condition) != 0, to)?;
        JumpUnless { condition: In, to: Branch } [to.costs_fuel] => cpu.jump_if(cpu.word(condition) == 0, to)?;
        JumpLess { a: In, b: In, to: Branch } [to.costs_fuel] => cpu.jump_if(cpu.int(a) < cpu.int(b), to)?;
        JumpLessOrEqual { a: In, b: In, to: Branch } [to.costs_fuel] => cpu.jump_if(cpu.int(a) <= cpu.int(b), to)?;
        JumpEqual { a: In, b: In, to: Branch } [to.costs_fuel] => cpu.jump_if(cpu.int(a) == cpu.int(b), to)?;
        JumpNotEqual { a: In, b: In, to: Branch } [to.costs_fuel] => cpu.jump_if(cpu.int(a) != cpu.int(b), to)?;
        JumpLessConst { a: In, to: Branch, b: i64 } [to.costs_fuel] => cpu.jump_if(cpu.int(a) < b, to)?;
        JumpGreaterConst { a: In, to: Branch, b: i64 } [to.costs_fuel] => cpu.jump_if(cpu.int(a) > b, to)?;
        JumpEqualConst { a: In, to: Branch, b: i64 } [to.costs_fuel] => cpu.jump_if(cpu.int(a) == b, to)?;
        JumpNotEqualConst { a: In, to: Branch, b: i64 } [to.costs_fuel] => cpu.jump_if(cpu.int(a) != b, to)?;
        /// These jump if their test gives `when`. With NaN, `!(a < b)` is not `b <= a`.
        JumpLessFloat { when: bool, a: In, b: In, to: Branch } [when, to.costs_fuel] =>
            cpu.jump_if((cpu.float(a) < cpu.float(b)) == when, to)?;
        JumpLessOrEqualFloat { when: bool, a: In, b: In, to: Branch } [when, to.costs_fuel] =>
            cpu.jump_if((cpu.float(a) <= cpu.float(b)) == when, to)?;
        JumpLessFloatConst { when: bool, a: In, to: Branch, b: f64 } [when, to.costs_fuel] =>
            cpu.jump_if((cpu.float(a) < b) == when, to)?;
        JumpGreaterFloatConst { when: bool, a: In, to: Branch, b: f64 } [when, to.costs_fuel] =>
            cpu.jump_if((cpu.float(a) > b) == when, to)?;
        JumpGone { when: bool, src: In, to: Branch } [when, to.costs_fuel] =>
            cpu.jump_if(raw::is_gone(cpu.word(src)) == when, to)?;
        JumpElement { when: bool, element: Element, to: Branch } [when, element: Whole<1>] =>
            cpu.jump_if(cpu.element(element)?.cast::<bool>().read() == when, to)?;
        /// Takes the jump of the `value`th `Case` after it.
        Switch { value: In } => {
            let case = cpu.next.add(cpu.word(value) as usize);
            let Op::Case { to, .. } = (*case).op else { unreachable_unchecked() };
            cpu.next = case.byte_offset(to.to as isize);
        };

        NextInt { counter: InOut, end: In, to: Branch } [to.costs_fuel] => {
            let (next, end) = (cpu.int(In(counter.0)).wrapping_add(1), cpu.int(end));
            cpu.set_int(Out(counter.0), next);
            cpu.jump_if(next < end, to)?;
        };
        NextIntInclusive { counter: InOut, last: In, to: Branch } [to.costs_fuel] => {
            let current = cpu.int(In(counter.0));
            if current < cpu.int(last) {
                cpu.set_int(Out(counter.0), current + 1);
                cpu.jump_if(true, to)?;
            }
        };
        NextStep { inclusive: bool, counter: InOut, end: In, step: In, to: Branch } [inclusive, to.costs_fuel] => {
            let (end, step) = (cpu.int(end), cpu.int(step));
            let is_in_range = |&next: &i64| if next == end { inclusive } else { (next < end) == (step > 0) };
            if let Some(next) = cpu.int(In(counter.0)).checked_add(step).filter(is_in_range) {
                cpu.set_int(Out(counter.0), next);
                cpu.jump_if(true, to)?;
            }
        };
        NextElement { dst: Out, src: In, index: InOut, to: Branch } [to.costs_fuel] => {
            let (array, position) = (array(cpu.word(src)), cpu.word(In(index.0)) as usize);
            if position < array.len.get() {
                cpu.set(Out(index.0), position as u64 + 1);
                cpu.set(dst, array.data.get().cast::<u64>().add(position).read());
                cpu.jump_if(true, to)?;
            }
        };
        /// For elements of any size.
        NextElements { dst: Outs, src: In, index: InOut, stride: u32, to: Branch } [to.costs_fuel] => {
            let (array, position) = (array(cpu.word(src)), cpu.word(In(index.0)) as usize);
            if position < array.len.get() {
                cpu.set(Out(index.0), position as u64 + 1);
                cpu.load_element(dst, array, position, stride);
                cpu.jump_if(true, to)?;
            }
        };
        /// Jumps if the array is empty. Otherwise it gives a loop a cursor, which follows the array's changes and is
        /// the innermost until it is closed.
        OpenCursor { at_end: bool, src: In, if_empty: Branch } [at_end, if_empty.costs_fuel] => {
            if array(cpu.word(src)).len.get() == 0 {
                cpu.jump_if(true, if_empty)?;
            } else {
                pause_if(!cpu.heap().loops().has_room(), Pause::Loop)?;
                cpu.heap().loops().open(cpu.word(src), at_end, cpu.frame.address_word());
            }
        };
        /// `NextElement` and `NextElements` for the loop that has the innermost cursor.
        NextAtCursor { dst: Out, to: Branch } [to.costs_fuel] => {
            let cursor = cpu.heap().loops().innermost();
            let (array, position) = (array(cursor.array.get()), cursor.next.get());
            if position < array.len.get() {
                cursor.next.set(position + 1);
                cpu.set(dst, array.data.get().cast::<u64>().add(position).read());
                cpu.jump_if(true, to)?;
            } else {
                pause_if(cursor.is_skipping(), Pause::Loop)?;
            }
        };
        NextManyAtCursor { dst: Outs, stride: u32, to: Branch } [to.costs_fuel] => {
            let cursor = cpu.heap().loops().innermost();
            let (array, position) = (array(cursor.array.get()), cursor.next.get());
            if position < array.len.get() {
                cursor.next.set(position + 1);
                cpu.load_element(dst, array, position, stride);
                cpu.jump_if(true, to)?;
            } else {
                pause_if(cursor.is_skipping(), Pause::Loop)?;
            }
        };
        NextPositionAtCursor { dst: Outs, position: Out, stride: u32, to: Branch } [to.costs_fuel] => {
            let cursor = cpu.heap().loops().innermost();
            let (array, next) = (array(cursor.array.get()), cursor.next.get());
            if next < array.len.get() {
                cursor.next.set(next + 1);
                cpu.set(position, next as u64);
                cpu.load_element(dst, array, next, stride);
                cpu.jump_if(true, to)?;
            } else {
                pause_if(cursor.is_skipping(), Pause::Loop)?;
            }
        };
        /// Jumps unless a handler is `none`, belongs to a destroyed object, or starts a task.
        JumpIfPlain { handler: In, to: Branch } [to.costs_fuel] => {
            let is_plain = |cell: &FunctionCell| {
                cell.selector.get() != Selector::STARTER && (cell.receiver.get() == 0 || !raw::is_gone(cell.receiver.get()))
            };
            cpu.jump_if(cpu.word(handler) != 0 && is_plain(raw::cell(cpu.word(handler))), to)?;
        };
        /// Like `NextAtCursor`, but stops at the position of the next cursor out, which is on the same array.
        NextHandler { dst: Out, to: Branch } => {
            let cursor = cpu.heap().loops().innermost();
            let (array, position) = (array(cursor.array.get()), cursor.next.get());
            if position < array.len.get() && cursor.is_before_outer() {
                cpu.checks_stack = true;
                cursor.next.set(position + 1);
                cursor.handler.set(array.data.get().cast::<u64>().add(position).read());
                cpu.set(dst, cursor.handler.get());
                cpu.jump_if(true, to)?;
            }
        };
    }

    calling Pure {
        /// What a pass leaves where it has taken an instruction out.
        Nothing {} => unreachable!("the linker takes it out");
        Clear { dst: Outs } => cpu.at(dst.0).write_bytes(0, dst.1 as usize);
        MoveMany { dst: Outs, src: Ins } => cpu.at(src.0).copy_to(cpu.at(dst.0), src.1 as usize);
        QuatFromAxisAngle { dst: Outs, axis: In3, angle: In } =>
            cpu.set_quat(dst, rotations::from_axis_angle(cpu.vec3(axis), cpu.float(angle)));
        /// `rotation * Quat.from_axis_angle(axis, angle)`.
        TurnQuat { dst: Outs, rotation: Ins, axis: In3, angle: In } => {
            let turn = rotations::from_axis_angle(cpu.vec3(axis), cpu.float(angle));
            cpu.set_quat(dst, rotations::times(cpu.quat(rotation), turn));
        };
    }

    calling Reads {
        SameText { dst: Out, a: In, b: In } => cpu.set_bool(dst, raw::same_text(cpu.word(a), cpu.word(b)));
        StringLen { dst: Out, src: In } => cpu.set(dst, Str::from_word(cpu.heap(), cpu.word(src)).char_count() as u64);
        MapLen { dst: Out, map: In } => cpu.set(dst, map_in(cpu, map).len() as u64);
        MapHas { dst: Out, map: In, key: Ins } => cpu.set_bool(dst, map_in(cpu, map).find(cpu.words(key)).is_some());
        /// For values of one word.
        MapGet { dst: Out, map: In, key: Ins, fallback: In } =>
            cpu.set(dst, map_in(cpu, map).find(cpu.words(key)).unwrap_or(cpu.at(fallback.0)).read());
        MapGetMany { dst: Outs, map: In, key: Ins, fallback: Ins } => {
            // The fallback and the result may be overlapping parts of two structs that share their registers.
            let value = map_in(cpu, map).find(cpu.words(key)).unwrap_or(cpu.at(fallback.0));
            value.copy_to(cpu.at(dst.0), dst.1 as usize);
        };
        /// `dst` is an optional: a tag, and then the value.
        MapFind { dst: Outs, map: In, key: Ins } => {
            let found = map_in(cpu, map).find(cpu.words(key));
            let value = Outs(dst.0 + 1, dst.1 - 1);
            cpu.set_bool(Out(dst.0), found.is_some());
            match found {
                Some(found) => cpu.copy_in(value, found),
                None if value.1 == 1 => cpu.set(Out(value.0), 0),
                None => cpu.at(value.0).write_bytes(0, value.1 as usize),
            }
        };
        MapStamp { dst: Out, map: In } => cpu.set(dst, map_in(cpu, map).stamp());
    }

    calling Fails {
        Unary { op: UnaryOp, dst: Out, src: In } => cpu.set(dst, op.apply(cpu.word(src))?);
        Binary { op: BinaryOp, dst: Out, a: In, b: In } => cpu.set(dst, op.apply(cpu.word(a), cpu.word(b))?);
        Maths { function: MathsFn, dst: Out, a: In, b: In, c: In } =>
            cpu.set(dst, function.apply([cpu.word(a), cpu.word(b), cpu.word(c)])?);
        LoadFieldNarrow { width: IntWidth, dst: Out, field: ObjectField } =>
            cpu.set_int(dst, width.read(cpu.field(field)?.cast()).map_err(Error::from)?);
        MapLoad { dst: Outs, map: In, key: Ins, offset: u32 } =>
            cpu.copy_in(dst, entry_in(cpu, map, key)?.byte_add(offset as usize));
        EntryAddress { writes: bool, dst: Out, map: In, key: Ins } => {
            if writes && raw::header(cpu.word(map)).has(flag::GUARDS_STORES) {
                trap_if(map_in(cpu, map).is_read_only(), Trap::ReadOnlyMap)?;
                map_in(cpu, map).note_store(cpu.words(key));
            }
            cpu.set_address(dst, entry_in(cpu, map, key)?);
        };
    }

    calling Writes {
        /// `TurnQuat` on an engine's rotation.
        TurnFieldF32 { field: ObjectField, axis: In3, angle: In } => {
            let (place, turn) = (cpu.field(field)?, rotations::from_axis_angle(cpu.vec3(axis), cpu.float(angle)));
            update_row(place, |old| rotations::times(old, turn));
        };
        StoreFieldNarrow { width: IntWidth, field: ObjectField, src: In } =>
            width.write(cpu.field(field)?.cast(), cpu.int(src)).map_err(Error::from)?;
        /// `dst` is the key and then the value. It may be read only if `found`.
        NextEntry { found: Out, dst: Outs, map: In, cursor: InOut, stamp: In } => {
            let (map, mut position) = (map_in(cpu, map), cpu.word(In(cursor.0)) as usize);
            trap_if(map.stamp() != cpu.word(stamp), Trap::MapChanged)?;
            let entry = map.next_entry(&mut position);
            cpu.set(Out(cursor.0), position as u64);
            cpu.set_bool(found, entry.is_some());
            // An entry's value follows its key.
            if let Some((key, _)) = entry {
                cpu.copy_in(dst, key);
            }
        };
    }

    calling Safepoint {
        MapSet { map: In, key: Ins, src: Ins, top: Top } => {
            let (map, machine) = (cpu.word(map), cpu.safepoint(top));
            machine.collect_if_due();
            if Map::from_word(&machine.heap, map).insert_words(cpu.words(key), cpu.words(src)).is_err() {
                insert_again(machine, map, cpu.words(key), cpu.words(src))?;
            }
        };
        /// Calls Rust: a function of the host or of the library, or any other runtime call of the IR.
        Runtime { top: Top, routine: Address<Routine> } => {
            pause_if(cpu.is_stack_deep(), Pause::Runtime)?;
            cpu.safepoint(top).run_routine(routine.get(), cpu.frame)?;
        };
    }

    calling Control {
        /// Stands before a function's first instruction, so that the [`Linked`] of an entry point can be found at once.
        /// So can its machine code, which has an address for each `Alertness`. They are 0 until it has some.
        Header { owner: Address<Linked>, code: [usize; 2] } => unreachable!("it stands before the entry");
        /// It is gone before the code runs.
        Label { label: u32 } => unreachable!("the linker takes it out");
        /// Follows a call that always fails.
        Unreachable {} => unreachable!("the instruction before it fails");
        Case { is_last: bool, to: Branch } => unreachable!("a switch jumps for it");
    }
}

super::registers::unsafe_fns! {
    fn map_in<'a>(cpu: &Cpu, map: In) -> Map<'a> { Map::from_word(cpu.heap(), cpu.word(map)) }

    fn entry_in(cpu: &Cpu, map: In, key: Ins) -> Step<NonNull<u64>> {
        Ok(map_in(cpu, map).find(cpu.words(key)).ok_or_else(|| Trap::MissingKey { map: cpu.word(map), key })?)
    }

    fn captures(cpu: &Cpu) -> NonNull<u64> { raw::cell::<ClosureCell>(cpu.word(In(HEADER))).data.get().cast() }

    fn is_instance(word: u64, class: &Class) -> bool {
        !raw::is_gone(word) && raw::cell::<Slot>(word).class().is_child_of(class)
    }
}

/// An insertion that has failed has changed nothing. This makes room for it, or else gives its error.
///
/// # Safety
/// The words are a map, a key and a value for it, which a safepoint keeps alive.
#[cold]
#[inline(never)]
unsafe fn insert_again(machine: &mut Machine, map: u64, key: &[u64], value: &[u64]) -> Result<(), Error> {
    // SAFETY: the caller's promise.
    machine.with_room(|machine| Ok(unsafe { Map::from_word(&machine.heap, map).insert_words(key, value) }?))
}

/// Whether two ints are in one of these [orders](order), whose bits go from less to greater.
#[inline(always)]
fn ints_are(orders: u8, a: i64, b: i64) -> bool {
    orders >> (u8::from(a >= b) + u8::from(a > b)) & 1 != 0
}

#[inline(always)]
fn order_of(a: f64, b: f64) -> u8 {
    let known = u8::from(a < b) * order::LESS + u8::from(a == b) * order::EQUAL + u8::from(a > b) * order::GREATER;
    if known == 0 { order::UNORDERED } else { known }
}

#[inline(always)]
fn zip(a: [f64; 3], b: [f64; 3], combine: impl Fn(f64, f64) -> f64) -> [f64; 3] {
    [combine(a[0], b[0]), combine(a[1], b[1]), combine(a[2], b[2])]
}
