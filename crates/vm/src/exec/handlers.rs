//! What each instruction does. `dispatch` says how a row becomes a function.
//!
//! # Rules for whoever edits it
//! - An instruction reads all of its inputs before it writes an output, because they may share registers.
//! - A `leaf` row calls nothing that is not inlined, and cannot panic. It fails, or asks for help, with `?`, and the
//!   driver works out the rest. Anything else is a `calling` row, which cannot jump.
//! - Whatever may collect or call gets the machine from `safepoint`, and its instruction is listed as a safepoint.
//! - A reference that is overwritten or removed is shaded before the next instruction runs.
//!
//! See [`exec`](super) for the invariants.

use std::hint::unreachable_unchecked;
use std::ptr::NonNull;

use bpvm_bytecode::{ArithmeticError, BinaryOp, ops};
use bpvm_object::raw::{self, FunctionCell, Slot, flag};
use bpvm_object::{Class, FunctionValue, Map, Object, Str};

use super::cpu::{Cpu, Handler, Pause, Step, pause_if, trap_if};
use super::dispatch::{CostsFuel, IsTrue, OfSelf, Row, Specialization, Unlinked, Unused, Whole, handlers, single};
use super::registers::{Frame, array, copy_words, dispatch, folded, read_vec3};
use super::trap::Trap;
use crate::op::{Address, HEADER, In, Ins, Instruction, Op, Out, order};
use crate::{Error, Machine};

handlers! {
    |cpu|
    leaf {
        Const { dst, value } => cpu.set(dst, value);
        Move { dst, src } => cpu.set(dst, cpu.word(src));
        MoveTwo { dst, src, other_dst, other_src } => {
            let other = cpu.word(other_src);
            cpu.set(dst, cpu.word(src));
            cpu.set(other_dst, other);
        };
        GetByte { shift, dst, src } => cpu.set(dst, cpu.word(src) >> shift & 0xFF);
        SetByte { shift, dst, word, src } => cpu.set(dst, cpu.word(word) & !(0xFF << shift) | cpu.word(src) << shift);

        AddFloat { dst, a, b } => cpu.set_float(dst, cpu.float(a) + cpu.float(b));
        SubFloat { dst, a, b } => cpu.set_float(dst, cpu.float(a) - cpu.float(b));
        MulFloat { dst, a, b } => cpu.set_float(dst, cpu.float(a) * cpu.float(b));
        DivFloat { dst, a, b } => cpu.set_float(dst, cpu.float(a) / cpu.float(b));
        AddFloatConst { dst, a, b } => cpu.set_float(dst, cpu.float(a) + b);
        MulFloatConst { dst, a, b } => cpu.set_float(dst, cpu.float(a) * b);
        MulAdd { dst, a, b, c } => cpu.set_float(dst, cpu.float(a) * cpu.float(b) + cpu.float(c));
        MulSub { dst, a, b, c } => cpu.set_float(dst, cpu.float(c) - cpu.float(a) * cpu.float(b));
        MulConstAdd { dst, a, b, c } => cpu.set_float(dst, cpu.float(a) * b + cpu.float(c));
        MulAddMul { dst, a, b, c, d } => cpu.set_float(dst, cpu.float(a) * cpu.float(b) + cpu.float(c) * cpu.float(d));
        IntToFloat { dst, src } => cpu.set_float(dst, cpu.int(src) as f64);
        FloatToInt { dst, src } => cpu.set_int(dst, ops::float_to_int(cpu.float(src))?);
        Sqrt { dst, src } => cpu.set_float(dst, cpu.float(src).sqrt());
        MinFloat { dst, a, b } => cpu.set_float(dst, ops::min_float(cpu.float(a), cpu.float(b)));
        MaxFloat { dst, a, b } => cpu.set_float(dst, ops::max_float(cpu.float(a), cpu.float(b)));

        AddInt { dst, a, b } => cpu.set(dst, BinaryOp::AddInt.apply(cpu.word(a), cpu.word(b))?);
        SubInt { dst, a, b } => cpu.set(dst, BinaryOp::SubInt.apply(cpu.word(a), cpu.word(b))?);
        MulInt { dst, a, b } => cpu.set(dst, BinaryOp::MulInt.apply(cpu.word(a), cpu.word(b))?);
        DivInt { dst, a, b } => cpu.set(dst, BinaryOp::DivInt.apply(cpu.word(a), cpu.word(b))?);
        RemInt { dst, a, b } => cpu.set(dst, BinaryOp::RemInt.apply(cpu.word(a), cpu.word(b))?);
        AddIntConst { dst, a, b } => cpu.set(dst, BinaryOp::AddInt.apply(cpu.word(a), b as u64)?);
        MulIntConst { dst, a, b } => cpu.set(dst, BinaryOp::MulInt.apply(cpu.word(a), b as u64)?);
        DivIntConst { shift, dst, a, b } => cpu.set_int(dst, b.divide(cpu.int(a), shift));
        RemIntConst { shift, dst, a, b } => cpu.set_int(dst, cpu.int(a) - b.divide(cpu.int(a), shift) * b.value);
        AbsInt { dst, src } => cpu.set_int(dst, cpu.int(src).checked_abs().ok_or(ArithmeticError::Overflow)?);
        MinInt { dst, a, b } => cpu.set_int(dst, cpu.int(a).min(cpu.int(b)));
        MaxInt { dst, a, b } => cpu.set_int(dst, cpu.int(a).max(cpu.int(b)));
        And { dst, a, b } => cpu.set(dst, cpu.word(a) & cpu.word(b));
        Or { dst, a, b } => cpu.set(dst, cpu.word(a) | cpu.word(b));
        Xor { dst, a, b } => cpu.set(dst, cpu.word(a) ^ cpu.word(b));
        ShiftLeftConst { count, dst, a } => cpu.set_int(dst, cpu.int(a) << count);
        ShiftRightConst { count, dst, a } => cpu.set_int(dst, cpu.int(a) >> count);

        CompareInt { holds, dst, a, b } => cpu.set_bool(dst, holds & order_of(cpu.int(a), cpu.int(b)) != 0);
        CompareFloat { holds, dst, a, b } => cpu.set_bool(dst, holds & order_of(cpu.float(a), cpu.float(b)) != 0);
        SameObject { dst, a, b } => {
            let (a, b) = (cpu.word(a), cpu.word(b));
            cpu.set_bool(dst, a == b || raw::is_gone(a) && raw::is_gone(b));
        };
        IsGone { dst, src } => cpu.set_bool(dst, raw::is_gone(cpu.word(src)));
        IsFunctionGone { dst, src } => {
            let is_orphaned = |receiver: u64| receiver != 0 && raw::is_gone(receiver);
            cpu.set_bool(dst, cpu.word(src) == 0 || is_orphaned(raw::cell::<FunctionCell>(cpu.word(src)).receiver.get()));
        };
        IsInstance { dst, src, class } => cpu.set_bool(dst, is_instance(cpu.word(src), class.get()));
        CastObject { dst, src, class } => {
            cpu.set(dst, if is_instance(cpu.word(src), class.get()) { cpu.word(src) } else { 0 });
        };

        AddVec3 { dst, a, b } => cpu.set_vec3(dst, zip(cpu.vec3(a), cpu.vec3(b), |a, b| a + b));
        SubVec3 { dst, a, b } => cpu.set_vec3(dst, zip(cpu.vec3(a), cpu.vec3(b), |a, b| a - b));
        MulVec3 { dst, a, b } => cpu.set_vec3(dst, zip(cpu.vec3(a), [cpu.float(b); 3], |a, b| a * b));
        MulAddVec3 { dst, a, b, c } => {
            let b = cpu.float(b);
            cpu.set_vec3(dst, zip(cpu.vec3(a), cpu.vec3(c), |a, c| c + a * b));
        };
        DotVec3 { dst, a, b } => {
            let [x, y, z] = zip(cpu.vec3(a), cpu.vec3(b), |a, b| a * b);
            cpu.set_float(dst, x + y + z);
        };

        LoadTime { dst } => cpu.set_float(dst, cpu.machine().world.time);
        LoadFrameNumber { dst } => cpu.set_int(dst, cpu.machine().world.frame);
        LoadGlobal { dst, global } => cpu.set(dst, global.pointer().read());
        LoadGlobalBool { dst, global } => cpu.set_bool(dst, global.pointer().cast::<bool>().read());
        LoadGlobals { dst, global } => cpu.copy_in(dst, NonNull::new_unchecked(global.pointer()));
        StoreGlobal { src, global } => global.pointer().write(cpu.word(src));
        StoreGlobalBool { src, global } => global.pointer().cast::<u8>().write(cpu.word(src) as u8);
        StoreGlobalReference { src, global } => cpu.replace(NonNull::new_unchecked(global.pointer()), src)?;
        StoreGlobals { src, global } => cpu.copy_out(src, NonNull::new_unchecked(global.pointer()));

        CheckObject { object } => cpu.object(object)?;
        CheckClass { class } => trap_if(cpu.word(class) == 0, Trap::Gone(0))?;
        LoadField { dst, field } [field: OfSelf] => cpu.set(dst, cpu.field(field)?.read());
        LoadFieldBool { dst, field } [field: OfSelf] => cpu.set_bool(dst, cpu.field(field)?.cast().read());
        LoadFieldVec3 { dst, field } [field: OfSelf] => cpu.set_vec3(dst, read_vec3(cpu.field(field)?));
        LoadFieldF32 { dst, field } => cpu.set_float(dst, cpu.field(field)?.cast::<f32>().read().into());
        LoadFolded { dst, object, slot, offset } [object: OfSelf] => {
            cpu.set(dst, folded(cpu.object(object)?, slot).0.add(offset as usize).cast().read());
        };
        AddFloatField { dst, a, field } [field: OfSelf] => cpu.set_float(dst, cpu.float(a) + cpu.float_field(field)?.read());
        SubFloatField { dst, a, field } [field: OfSelf] => cpu.set_float(dst, cpu.float(a) - cpu.float_field(field)?.read());
        MulFloatField { dst, a, field } [field: OfSelf] => cpu.set_float(dst, cpu.float(a) * cpu.float_field(field)?.read());
        AddFloatFolded { dst, a, object, slot } [object: OfSelf] => {
            cpu.set_float(dst, cpu.float(a) + folded(cpu.object(object)?, slot).0.cast::<f64>().read());
        };
        MulFloatFolded { dst, a, object, slot } [object: OfSelf] => {
            cpu.set_float(dst, cpu.float(a) * folded(cpu.object(object)?, slot).0.cast::<f64>().read());
        };
        StoreField { field, src } [field: OfSelf] => cpu.field(field)?.write(cpu.word(src));
        StoreFieldBool { field, src } [field: OfSelf] => cpu.field(field)?.cast().write(cpu.word(src) as u8);
        StoreFieldReference { field, src } [field: OfSelf] => cpu.replace(cpu.field(field)?, src)?;
        StoreFieldVec3 { field, src } [field: OfSelf] => cpu.field(field)?.cast().write(cpu.vec3(src));
        StoreFieldF32 { field, src } => cpu.field(field)?.cast().write(cpu.float(src) as f32);
        AddToFieldInt { field, src } [field: OfSelf] => {
            let place = cpu.field(field)?;
            place.write(BinaryOp::AddInt.apply(place.read(), cpu.word(src))?);
        };
        AddConstToFieldInt { field, b } [field: OfSelf] => {
            let place = cpu.field(field)?;
            place.write(BinaryOp::AddInt.apply(place.read(), b as u64)?);
        };
        AddToFieldFloat { field, src } [field: OfSelf] => *cpu.float_field(field)?.as_ptr() += cpu.float(src);
        SubFromFieldFloat { field, src } [field: OfSelf] => *cpu.float_field(field)?.as_ptr() -= cpu.float(src);
        MulAddToField { field, a, b } [field: OfSelf] => *cpu.float_field(field)?.as_ptr() += cpu.float(a) * cpu.float(b);

        ArrayLen { dst, src } => cpu.set(dst, array(cpu.word(src)).len.get() as u64);
        LoadElement { dst, element } [element: Whole<8>] => cpu.set(dst, cpu.element(element)?.read());
        LoadElementBool { dst, element } [element: Whole<1>] => cpu.set_bool(dst, cpu.element(element)?.cast().read());
        LoadElements { dst, element } => cpu.copy_in(dst, cpu.element(element)?);
        StoreElement { element, src } [element: Whole<8>] => cpu.element_mut(element)?.write(cpu.word(src));
        StoreElementBool { element, src } [element: Whole<1>] => cpu.element_mut(element)?.cast().write(cpu.word(src) as u8);
        StoreElementReference { element, src } [element: Whole<8>] => cpu.replace(cpu.element_mut(element)?, src)?;
        StoreElements { element, src } => cpu.copy_out(src, cpu.element_mut(element)?);
        Push { array, src } => cpu.push(array, 8)?.write(cpu.word(src));
        PushBool { array, src } => cpu.push(array, 1)?.cast().write(cpu.word(src) as u8);
        PushMany { array, src } => cpu.copy_out(src, cpu.push(array, src.1 as usize * 8)?);
        Pop { dst, src, stride, ty } => {
            pause_if(cpu.must_announce(src, flag::GUARDS_MOVES), Pause::Change)?;
            let array = array(cpu.word(src));
            trap_if(array.len.get() == 0, Trap::EmptyArray)?;
            array.len.set(array.len.get() - 1);
            let last = array.data.get().add(array.len.get() * stride as usize);
            cpu.set_address(dst, last.cast());
            pause_if(cpu.heap().is_marking(), Pause::ShadeValue(Address::of(last.as_ptr()), ty))?;
        };

        FieldAddress { dst, object } => cpu.set_address(dst, cpu.body(object)?.cast());
        FoldedAddress { writes, dst, object, slot } => {
            let (place, is_constant) = folded(cpu.object(object)?, slot);
            trap_if(writes && is_constant, Trap::Folded)?;
            cpu.set_address(dst, place.cast());
        };
        ElementAddress { writes, dst, element } [writes: IsTrue] => {
            cpu.set_address(dst, if writes { cpu.element_mut(element)? } else { cpu.element(element)? });
        };
        LoadAt { dst, address, offset } => cpu.copy_in(dst, cpu.address(address, offset));
        LoadBoolAt { dst, address, offset } => cpu.set_bool(dst, cpu.address(address, offset).cast().read());
        StoreAt { address, offset, src } => cpu.copy_out(src, cpu.address(address, offset));
        StoreBoolAt { address, offset, src } => cpu.address(address, offset).cast().write(cpu.word(src) as u8);
        ShadeAt { address, offset, ty } => {
            let value = Address::of(cpu.address(address, offset).cast().as_ptr());
            pause_if(cpu.heap().is_marking(), Pause::ShadeValue(value, ty))?;
        };

        New { dst, pins, class } => {
            let Some(object) = Object::new_at_once(cpu.heap(), class.get(), pins) else { return Err(Pause::Allocate) };
            cpu.set(dst, object.word());
        };

        Call { levels, dst, first, second, top, entry } [second: Unused, entry: Unlinked] => {
            cpu.set(Out(top.0 + HEADER), cpu.word(first));
            cpu.pass(top.0, 1, second);
            cpu.call(entry, top.0, dst, levels)?;
        };
        CallMethod { levels, dst, receiver, second, top, selector } [second: Unused] => {
            let object = cpu.object(receiver)?;
            cpu.set(Out(top.0 + HEADER), object);
            cpu.pass(top.0, 1, second);
            cpu.call(dispatch(object, selector).unwrap_or(Address::NULL), top.0, dst, levels)?;
        };
        CallValue { levels, dst, function, first, second, top } => {
            let function = cpu.word(function);
            trap_if(function == 0, Trap::Gone(0))?;
            cpu.pass(top.0, 1, first);
            cpu.pass(top.0, 2, second);
            let cell = raw::cell::<FunctionCell>(function);
            let (object, selector) = (cell.receiver.get(), cell.selector.get());
            let (entry, start) = if object == 0 {
                let origin = FunctionValue::from_word(cpu.heap(), function).origin();
                (cpu.machine().code.named(origin, selector), top.0 + 1)
            } else {
                trap_if(raw::is_gone(object), Trap::Gone(object))?;
                cpu.set(Out(top.0 + HEADER), object);
                (dispatch(object, selector), top.0)
            };
            cpu.call(entry.unwrap_or(Address::NULL), start, dst, levels)?;
        };
        Return { src } => {
            let value = cpu.word(src);
            cpu.leave().write(value);
        };
        // The two may overlap after a call from Rust, whose result goes to the callee's first registers. Those never start
        // later than `src`, which `copy_words` allows.
        ReturnMany { src } => copy_words(cpu.at(src.0).as_ptr(), cpu.leave().as_ptr(), src.1 as usize);
        ReturnNothing {} => cpu.leave();
        Exit {} => return Err(Pause::Exit);
        Reserve { words } => trap_if(!cpu.machine().stack.has_room(cpu.frame, words), Trap::StackFull)?;
        Burn {} => cpu.burn(1)?;
        CheckStack {} => cpu.checks_stack = true;

        Jump { to } [to: CostsFuel] => cpu.jump_if(true, to)?;
        JumpIf { condition, to } [to: CostsFuel] => cpu.jump_if(cpu.word(condition) != 0, to)?;
        JumpUnless { condition, to } [to: CostsFuel] => cpu.jump_if(cpu.word(condition) == 0, to)?;
        JumpLess { a, b, to } [to: CostsFuel] => cpu.jump_if(cpu.int(a) < cpu.int(b), to)?;
        JumpLessOrEqual { a, b, to } [to: CostsFuel] => cpu.jump_if(cpu.int(a) <= cpu.int(b), to)?;
        JumpEqual { a, b, to } [to: CostsFuel] => cpu.jump_if(cpu.int(a) == cpu.int(b), to)?;
        JumpNotEqual { a, b, to } [to: CostsFuel] => cpu.jump_if(cpu.int(a) != cpu.int(b), to)?;
        JumpLessConst { a, b, to } [to: CostsFuel] => cpu.jump_if(cpu.int(a) < b, to)?;
        JumpGreaterConst { a, b, to } [to: CostsFuel] => cpu.jump_if(cpu.int(a) > b, to)?;
        JumpEqualConst { a, b, to } [to: CostsFuel] => cpu.jump_if(cpu.int(a) == b, to)?;
        JumpNotEqualConst { a, b, to } [to: CostsFuel] => cpu.jump_if(cpu.int(a) != b, to)?;
        JumpLessFloat { when, a, b, to } [when: IsTrue, to: CostsFuel] => cpu.jump_if((cpu.float(a) < cpu.float(b)) == when, to)?;
        JumpLessOrEqualFloat { when, a, b, to } [when: IsTrue, to: CostsFuel] => {
            cpu.jump_if((cpu.float(a) <= cpu.float(b)) == when, to)?;
        };
        JumpLessFloatConst { when, a, b, to } [when: IsTrue, to: CostsFuel] => cpu.jump_if((cpu.float(a) < b) == when, to)?;
        JumpGreaterFloatConst { when, a, b, to } [when: IsTrue, to: CostsFuel] => cpu.jump_if((cpu.float(a) > b) == when, to)?;
        JumpGone { when, src, to } [when: IsTrue, to: CostsFuel] => cpu.jump_if(raw::is_gone(cpu.word(src)) == when, to)?;
        JumpElement { when, element, to } [when: IsTrue, element: Whole<1>] => {
            cpu.jump_if(cpu.element(element)?.cast::<bool>().read() == when, to)?;
        };
        Switch { value } => {
            let case = cpu.next.add(cpu.word(value) as usize);
            let Op::Case { to, .. } = (*case).op else { unreachable_unchecked() };
            cpu.next = case.byte_offset(to.to as isize);
        };

        NextInt { counter, end, to } [to: CostsFuel] => {
            let (next, end) = (cpu.int(In(counter.0)).wrapping_add(1), cpu.int(end));
            cpu.set_int(Out(counter.0), next);
            cpu.jump_if(next < end, to)?;
        };
        NextIntInclusive { counter, last, to } [to: CostsFuel] => {
            let current = cpu.int(In(counter.0));
            if current < cpu.int(last) {
                cpu.set_int(Out(counter.0), current + 1);
                cpu.jump_if(true, to)?;
            }
        };
        NextElement { dst, src, index, to } [to: CostsFuel] => {
            let (array, position) = (array(cpu.word(src)), cpu.word(In(index.0)) as usize);
            if position < array.len.get() {
                cpu.set(Out(index.0), position as u64 + 1);
                cpu.set(dst, array.data.get().cast::<u64>().add(position).read());
                cpu.jump_if(true, to)?;
            }
        };
        NextElements { dst, src, index, stride, to } [to: CostsFuel] => {
            let (array, position) = (array(cpu.word(src)), cpu.word(In(index.0)) as usize);
            if position < array.len.get() {
                cpu.set(Out(index.0), position as u64 + 1);
                cpu.load_element(dst, array, position, stride);
                cpu.jump_if(true, to)?;
            }
        };
        OpenLoop { at_end, src, if_empty } [at_end: IsTrue, if_empty: CostsFuel] => {
            if array(cpu.word(src)).len.get() == 0 {
                cpu.jump_if(true, if_empty)?;
            } else {
                pause_if(!cpu.heap().loops().has_room(), Pause::Loop)?;
                cpu.heap().loops().open(cpu.word(src), at_end, cpu.frame.address_word());
            }
        };
        CloseLoop {} => {
            pause_if(cpu.heap().loops().innermost().is_skipping(), Pause::Loop)?;
            cpu.heap().loops().close();
        };
        NextAtCursor { dst, to } [to: CostsFuel] => {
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
        NextHandler { dst, to } => {
            let cursor = cpu.heap().loops().innermost();
            let (array, position) = (array(cursor.array.get()), cursor.next.get());
            if position < array.len.get() && cursor.is_before_outer() {
                cpu.checks_stack = true;
                cursor.next.set(position + 1);
                cpu.set(dst, array.data.get().cast::<u64>().add(position).read());
                cpu.jump_if(true, to)?;
            }
        };
        NextManyAtCursor { dst, stride, to } [to: CostsFuel] => {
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
    }

    calling {
        Native { top, routine } => {
            pause_if(cpu.is_stack_deep(), Pause::Native)?;
            cpu.safepoint(top).run_routine(routine.get(), cpu.frame)?;
        };
        MoveMany { dst, src } => cpu.at(src.0).copy_to(cpu.at(dst.0), src.1 as usize);
        Unary { op, dst, src } => cpu.set(dst, op.apply(cpu.word(src))?);
        Binary { op, dst, a, b } => cpu.set(dst, op.apply(cpu.word(a), cpu.word(b))?);
        Maths { function, dst, a, b, c } => cpu.set(dst, function.apply([cpu.word(a), cpu.word(b), cpu.word(c)])?);
        SameText { dst, a, b } => cpu.set_bool(dst, raw::same_text(cpu.word(a), cpu.word(b)));
        StringLen { dst, src } => cpu.set(dst, Str::from_word(cpu.heap(), cpu.word(src)).char_count() as u64);
        LoadFieldNarrow { width, dst, field } => cpu.set_int(dst, width.read(cpu.field(field)?.cast()).map_err(Error::from)?);
        StoreFieldNarrow { width, field, src } => width.write(cpu.field(field)?.cast(), cpu.int(src)).map_err(Error::from)?;

        MapLen { dst, map } => cpu.set(dst, map_in(cpu, map).len() as u64);
        MapStamp { dst, map } => cpu.set(dst, map_in(cpu, map).stamp());
        MapHas { dst, map, key } => cpu.set_bool(dst, map_in(cpu, map).find(cpu.words(key)).is_some());
        MapGet { dst, map, key, fallback } => {
            cpu.set(dst, map_in(cpu, map).find(cpu.words(key)).unwrap_or(cpu.at(fallback.0)).read());
        };
        MapGetMany { dst, map, key, fallback } => {
            // The fallback and the result may be overlapping parts of two structs that share their registers.
            let value = map_in(cpu, map).find(cpu.words(key)).unwrap_or(cpu.at(fallback.0));
            value.copy_to(cpu.at(dst.0), dst.1 as usize);
        };
        MapLoad { dst, map, key, offset } => cpu.copy_in(dst, entry_in(cpu, map, key)?.byte_add(offset as usize));
        EntryAddress { writes, dst, map, key } => {
            if writes && raw::header(cpu.word(map)).has(flag::GUARDS_STORES) {
                trap_if(map_in(cpu, map).is_read_only(), Trap::ReadOnlyMap)?;
                map_in(cpu, map).note_store(cpu.words(key));
            }
            cpu.set_address(dst, entry_in(cpu, map, key)?);
        };
        MapSet { map, key, src, top } => {
            let map = cpu.word(map);
            cpu.safepoint(top).with_room(|machine| {
                Ok(Map::from_word(&machine.heap, map).insert_words(cpu.words(key), cpu.words(src))?)
            })?;
        };
        NextEntry { found, dst, map, cursor, stamp } => {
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

        Nothing {} => unreachable!("the linker takes it out");
        Label {} => unreachable!("the linker takes it out");
        Header {} => unreachable!("it stands before the entry");
        Case {} => unreachable!("a switch jumps for it");
        Unreachable {} => unreachable!("the instruction before it fails");
    }
}

super::registers::unsafe_fns! {
    fn map_in<'a>(cpu: &Cpu, map: In) -> Map<'a> { Map::from_word(cpu.heap(), cpu.word(map)) }

    fn entry_in(cpu: &Cpu, map: In, key: Ins) -> Step<NonNull<u64>> {
        Ok(map_in(cpu, map).find(cpu.words(key)).ok_or_else(|| Trap::MissingKey { map: cpu.word(map), key })?)
    }

    fn is_instance(word: u64, class: &Class) -> bool {
        !raw::is_gone(word) && raw::cell::<Slot>(word).class().is_child_of(class)
    }
}

#[inline(always)]
fn order_of<T: PartialOrd>(a: T, b: T) -> u8 {
    let known = u8::from(a < b) * order::LESS + u8::from(a == b) * order::EQUAL + u8::from(a > b) * order::GREATER;
    if known == 0 { order::UNORDERED } else { known }
}

#[inline(always)]
fn zip(a: [f64; 3], b: [f64; 3], combine: impl Fn(f64, f64) -> f64) -> [f64; 3] {
    [combine(a[0], b[0]), combine(a[1], b[1]), combine(a[2], b[2])]
}
