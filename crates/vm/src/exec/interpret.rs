//! The interpreter: one loop over one `match`, with the instruction, the frame and the fuel in locals.
//!
//! # Rules for whoever edits it
//! - An instruction reads all of its inputs before it writes an output, because they may share registers.
//! - Anything that may collect, call or panic goes through `outside!`, which first records where the frame is stopped.
//!   An instruction that may collect must be listed as a safepoint.
//! - Failing is `break Trap::…`, and the message is worked out afterwards. Anything rare belongs in `slow`.
//! - A reference is shaded before it is overwritten or removed.
//!
//! See [`exec`](super) for the invariants.

use std::hint::{cold_path, unreachable_unchecked};
use std::ptr::NonNull;

use bpvm_bytecode::BinaryOp::{AddInt, DivInt, MulInt, RemInt, SubInt};
use bpvm_bytecode::{ArithmeticError, ops};
use bpvm_object::raw::{self, FunctionCell, Slot, flag};
use bpvm_object::{Map, Object};

use super::registers::{Frame, array, copy_words, dispatch, folded, header, read_vec3};
use super::slow::{Trap, apply_rare, load_narrow, store_narrow};
use super::stack::Stop;
use crate::op::{Address, Branch, Element, Field, HEADER, In, Op, Out, Outs, Receiver, order};
use crate::{Error, Machine};

impl Machine {
    /// Runs from `entry` until that call returns to Rust.
    ///
    /// # Safety
    /// `entry` starts a linked function, and `frame` is the top of the stack, with a header and its arguments.
    #[inline(never)]
    pub(super) unsafe fn interpret(&mut self, entry: Address<Op>, mut frame: Frame) -> Result<(), Error> {
        let mut pc: *const Op = entry.pointer();
        let mut fuel = self.meter.slice;
        // SAFETY: linked code is well typed, stays in its frame and ends every path (invariant 1). What it points at
        // is alive (2). The collector runs only inside `outside!`, at safepoints (3), where no address is held (4).
        let trap = unsafe {
            'run: loop {
                macro_rules! trap {
                    ($trap:expr) => {{
                        cold_path();
                        break 'run $trap;
                    }};
                }
                macro_rules! arithmetic {
                    ($result:expr) => {
                        match $result {
                            Ok(value) => value,
                            Err(error) => trap!(Trap::Arithmetic(error)),
                        }
                    };
                }
                macro_rules! outside {
                    ($top:expr, $work:expr) => {{
                        self.stack.stop = Stop { op: Address::of(pc), frame, free: Frame(frame.at($top)) };
                        self.meter.slice = fuel;
                        let result = $work;
                        fuel = self.meter.slice;
                        match result {
                            Ok(value) => value,
                            Err(error) => trap!(Trap::Error(error)),
                        }
                    }};
                }
                macro_rules! burn {
                    ($units:expr) => {{
                        fuel -= i64::from($units);
                        if fuel < 0 {
                            cold_path();
                            outside!(0, self.meter.refill());
                        }
                    }};
                }
                macro_rules! jump_if {
                    ($condition:expr, $branch:expr) => {
                        if $condition {
                            let branch: &Branch = &$branch;
                            burn!(branch.fuel);
                            pc = pc.byte_offset(branch.to as isize);
                            continue 'run;
                        }
                    };
                }
                macro_rules! object {
                    ($receiver:expr) => {{
                        let receiver: &Receiver = &$receiver;
                        let word = frame.word(In(receiver.register));
                        if raw::is_gone(word) {
                            cold_path();
                            if !receiver.is_self {
                                trap!(Trap::Gone(word));
                            }
                        }
                        word
                    }};
                }
                macro_rules! field {
                    ($field:expr, $ty:ty) => {{
                        let field: &Field = &$field;
                        let body = raw::cell::<Slot>(object!(field.object)).data.get();
                        body.add(field.offset as usize).cast::<$ty>()
                    }};
                }
                macro_rules! writable {
                    ($word:expr, $container:literal) => {
                        if raw::header($word).has(flag::READ_ONLY) {
                            trap!(Trap::ReadOnly($container));
                        }
                    };
                }
                macro_rules! element {
                    (mut $element:expr, $ty:ty) => {{
                        writable!(frame.word($element.array), "array");
                        element!($element, $ty)
                    }};
                    ($element:expr, $ty:ty) => {{
                        let element: &Element = &$element;
                        let (array, index) = (array(frame.word(element.array)), frame.int(element.index));
                        if index as u64 >= array.len.get() as u64 {
                            trap!(Trap::Index { index, len: array.len.get() });
                        }
                        let offset = index as usize * element.stride as usize + element.offset as usize;
                        array.data.get().add(offset).cast::<$ty>()
                    }};
                }
                macro_rules! at {
                    ($address:expr, $offset:expr) => {
                        NonNull::new_unchecked(Address::<u8>::from_word(frame.word($address) as usize).pointer())
                            .add($offset as usize)
                    };
                }
                // Lengthens an array by one, and gives the address of the new element.
                macro_rules! push {
                    ($array:expr, $top:expr, $stride:expr) => {{
                        let word = frame.word($array);
                        let (array, len) = (array(word), array(word).len.get());
                        if len == array.capacity.get() || array.header.has(flag::READ_ONLY) {
                            cold_path();
                            outside!($top.0, self.grow_array(word));
                        }
                        array.len.set(len + 1);
                        array.data.get().add(len * $stride)
                    }};
                }
                macro_rules! method {
                    ($object:expr, $selector:expr) => {
                        match dispatch($object, $selector) {
                            Some(entry) => entry,
                            None => outside!(0, self.link_virtual($object, $selector)),
                        }
                    };
                }
                // Enters `entry` with a frame at `start`, whose arguments are in place.
                macro_rules! call {
                    ($entry:expr, $start:expr, $dst:expr, $levels:expr) => {{
                        let callee = Frame($start);
                        let left = frame.int(In(header::LEVELS_LEFT)) - i64::from($levels);
                        if left < 0 {
                            trap!(Trap::TooDeep);
                        }
                        if callee > self.stack.limit {
                            trap!(Trap::StackFull);
                        }
                        burn!(1);
                        callee.set(Out(header::CALL), Address::of(pc).word() as u64);
                        callee.set(Out(header::CALLER), Address::of(frame.0.as_ptr()).word() as u64);
                        callee.set(Out(header::RESULT), Address::of(frame.at($dst.0).as_ptr()).word() as u64);
                        callee.set_int(Out(header::LEVELS_LEFT), left);
                        (pc, frame) = ($entry.pointer(), callee);
                        continue 'run;
                    }};
                }
                macro_rules! leave {
                    () => {{
                        pc = at!(In(header::CALL), 0).cast().as_ptr();
                        frame = Frame(at!(In(header::CALLER), 0).cast());
                    }};
                }
                macro_rules! ints {
                    ($op:expr, $dst:expr, $a:expr, $b:expr) => {
                        frame.set($dst, arithmetic!($op.apply(frame.word($a), $b)))
                    };
                }

                match *pc {
                    Op::Const { dst, value } => frame.set(dst, value),
                    Op::Move { dst, src } => frame.set(dst, frame.word(src)),
                    Op::MoveTwo { dst, src, other_dst, other_src } => {
                        let other = frame.word(other_src);
                        frame.set(dst, frame.word(src));
                        frame.set(other_dst, other);
                    }
                    Op::MoveMany { dst, src } => frame.at(src.0).copy_to(frame.at(dst.0), src.1 as usize),
                    Op::GetByte { shift, dst, src } => frame.set(dst, frame.word(src) >> shift & 0xFF),
                    Op::SetByte { shift, dst, word, src } => {
                        frame.set(dst, frame.word(word) & !(0xFF << shift) | frame.word(src) << shift);
                    }

                    Op::AddFloat { dst, a, b } => frame.set_float(dst, frame.float(a) + frame.float(b)),
                    Op::SubFloat { dst, a, b } => frame.set_float(dst, frame.float(a) - frame.float(b)),
                    Op::MulFloat { dst, a, b } => frame.set_float(dst, frame.float(a) * frame.float(b)),
                    Op::DivFloat { dst, a, b } => frame.set_float(dst, frame.float(a) / frame.float(b)),
                    Op::AddFloatConst { dst, a, b } => frame.set_float(dst, frame.float(a) + b),
                    Op::MulFloatConst { dst, a, b } => frame.set_float(dst, frame.float(a) * b),
                    Op::MulAdd { dst, a, b, c } => {
                        frame.set_float(dst, frame.float(a) * frame.float(b) + frame.float(c))
                    }
                    Op::MulSub { dst, a, b, c } => {
                        frame.set_float(dst, frame.float(c) - frame.float(a) * frame.float(b))
                    }
                    Op::MulConstAdd { dst, a, b, c } => frame.set_float(dst, frame.float(a) * b + frame.float(c)),
                    Op::MulAddMul { dst, a, b, c, d } => {
                        frame.set_float(dst, frame.float(a) * frame.float(b) + frame.float(c) * frame.float(d));
                    }
                    Op::IntToFloat { dst, src } => frame.set_float(dst, frame.int(src) as f64),
                    Op::Sqrt { dst, src } => frame.set_float(dst, frame.float(src).sqrt()),
                    Op::MinFloat { dst, a, b } => frame.set_float(dst, ops::min_float(frame.float(a), frame.float(b))),
                    Op::MaxFloat { dst, a, b } => frame.set_float(dst, ops::max_float(frame.float(a), frame.float(b))),

                    Op::And { dst, a, b } => frame.set(dst, frame.word(a) & frame.word(b)),
                    Op::Or { dst, a, b } => frame.set(dst, frame.word(a) | frame.word(b)),
                    Op::Xor { dst, a, b } => frame.set(dst, frame.word(a) ^ frame.word(b)),
                    Op::ShiftLeftConst { count, dst, a } => frame.set_int(dst, frame.int(a) << count),
                    Op::ShiftRightConst { count, dst, a } => frame.set_int(dst, frame.int(a) >> count),
                    Op::DivIntConst { shift, dst, a, b } => frame.set_int(dst, b.divide(frame.int(a), shift)),
                    Op::RemIntConst { shift, dst, a, b } => {
                        frame.set_int(dst, frame.int(a) - b.divide(frame.int(a), shift) * b.value);
                    }
                    Op::MinInt { dst, a, b } => frame.set_int(dst, frame.int(a).min(frame.int(b))),
                    Op::MaxInt { dst, a, b } => frame.set_int(dst, frame.int(a).max(frame.int(b))),
                    Op::AddInt { dst, a, b } => ints!(AddInt, dst, a, frame.word(b)),
                    Op::SubInt { dst, a, b } => ints!(SubInt, dst, a, frame.word(b)),
                    Op::MulInt { dst, a, b } => ints!(MulInt, dst, a, frame.word(b)),
                    Op::DivInt { dst, a, b } => ints!(DivInt, dst, a, frame.word(b)),
                    Op::RemInt { dst, a, b } => ints!(RemInt, dst, a, frame.word(b)),
                    Op::AddIntConst { dst, a, b } => ints!(AddInt, dst, a, b as u64),
                    Op::MulIntConst { dst, a, b } => ints!(MulInt, dst, a, b as u64),
                    Op::AbsInt { dst, src } => {
                        frame.set_int(dst, arithmetic!(frame.int(src).checked_abs().ok_or(ArithmeticError::Overflow)));
                    }
                    Op::FloatToInt { dst, src } => frame.set_int(dst, arithmetic!(ops::float_to_int(frame.float(src)))),
                    Op::Unary { dst, src, .. } => {
                        frame.set(dst, arithmetic!(apply_rare(&*pc, [frame.word(src), 0, 0])))
                    }
                    Op::Binary { dst, a, b, .. } => {
                        frame.set(dst, arithmetic!(apply_rare(&*pc, [frame.word(a), frame.word(b), 0])));
                    }
                    Op::Maths { dst, a, b, c, .. } => {
                        frame.set(dst, arithmetic!(apply_rare(&*pc, [frame.word(a), frame.word(b), frame.word(c)])));
                    }

                    Op::CompareInt { holds, dst, a, b } => {
                        frame.set_bool(dst, holds & order_of(frame.int(a), frame.int(b)) != 0)
                    }
                    Op::CompareFloat { holds, dst, a, b } => {
                        frame.set_bool(dst, holds & order_of(frame.float(a), frame.float(b)) != 0);
                    }
                    Op::SameText { dst, a, b } => {
                        frame.set_bool(dst, raw::text(frame.word(a)) == raw::text(frame.word(b)))
                    }
                    Op::SameObject { dst, a, b } => {
                        let (a, b) = (frame.word(a), frame.word(b));
                        frame.set_bool(dst, a == b || raw::is_gone(a) && raw::is_gone(b));
                    }
                    Op::IsGone { dst, src } => frame.set_bool(dst, raw::is_gone(frame.word(src))),
                    Op::IsInstance { dst, src, class } => {
                        frame.set_bool(dst, is_instance(frame.word(src), class.get()))
                    }
                    Op::CastObject { dst, src, class } => {
                        let word = frame.word(src);
                        frame.set(dst, if is_instance(word, class.get()) { word } else { 0 });
                    }

                    Op::AddVec3 { dst, a, b } => frame.set_vec3(dst, zip(frame.vec3(a), frame.vec3(b), |a, b| a + b)),
                    Op::SubVec3 { dst, a, b } => frame.set_vec3(dst, zip(frame.vec3(a), frame.vec3(b), |a, b| a - b)),
                    Op::MulVec3 { dst, a, b } => {
                        frame.set_vec3(dst, zip(frame.vec3(a), [frame.float(b); 3], |a, b| a * b))
                    }
                    Op::MulAddVec3 { dst, a, b, c } => {
                        let b = frame.float(b);
                        frame.set_vec3(dst, zip(frame.vec3(a), frame.vec3(c), |a, c| c + a * b));
                    }
                    Op::DotVec3 { dst, a, b } => {
                        let [x, y, z] = zip(frame.vec3(a), frame.vec3(b), |a, b| a * b);
                        frame.set_float(dst, x + y + z);
                    }

                    Op::LoadGlobal { dst, global } => frame.set(dst, global.pointer().read()),
                    Op::StoreGlobal { src, global } => global.pointer().write(frame.word(src)),

                    Op::CheckObject { ref object } => _ = object!(*object),
                    Op::CheckClass { class } if frame.word(class) == 0 => trap!(Trap::Gone(0)),
                    Op::CheckClass { .. } => {}
                    Op::LoadField { dst, ref field } => frame.set(dst, field!(*field, u64).read()),
                    Op::LoadFieldBool { dst, ref field } => frame.set(dst, field!(*field, u8).read().into()),
                    Op::LoadFieldVec3 { dst, ref field } => frame.set_vec3(dst, read_vec3(field!(*field, u64))),
                    Op::LoadFieldF32 { dst, ref field } => frame.set_float(dst, field!(*field, f32).read().into()),
                    Op::LoadFieldNarrow { width, dst, ref field } => match load_narrow(width, field!(*field, u8)) {
                        Ok(value) => frame.set_int(dst, value),
                        Err(error) => trap!(Trap::Error(error)),
                    },
                    Op::LoadFolded { dst, ref object, slot, offset } => {
                        frame.set(dst, folded(object!(*object), slot).0.add(offset as usize).cast::<u64>().read())
                    }
                    Op::AddFloatField { dst, a, ref field } => {
                        frame.set_float(dst, frame.float(a) + field!(*field, f64).read())
                    }
                    Op::SubFloatField { dst, a, ref field } => {
                        frame.set_float(dst, frame.float(a) - field!(*field, f64).read())
                    }
                    Op::MulFloatField { dst, a, ref field } => {
                        frame.set_float(dst, frame.float(a) * field!(*field, f64).read())
                    }
                    Op::StoreField { ref field, src } => field!(*field, u64).write(frame.word(src)),
                    Op::StoreFieldBool { ref field, src } => field!(*field, u8).write(frame.word(src) as u8),
                    Op::StoreFieldReference { ref field, src } => {
                        self.heap.shade(field!(*field, u64).replace(frame.word(src)))
                    }
                    Op::StoreFieldVec3 { ref field, src } => field!(*field, [f64; 3]).write(frame.vec3(src)),
                    Op::StoreFieldF32 { ref field, src } => field!(*field, f32).write(frame.float(src) as f32),
                    Op::StoreFieldNarrow { width, ref field, src } => {
                        if let Err(error) = store_narrow(width, field!(*field, u8), frame.int(src)) {
                            trap!(Trap::Error(error));
                        }
                    }
                    Op::AddToFieldInt { ref field, src } => {
                        let place = field!(*field, u64);
                        place.write(arithmetic!(AddInt.apply(place.read(), frame.word(src))));
                    }
                    Op::AddConstToFieldInt { ref field, b } => {
                        let place = field!(*field, u64);
                        place.write(arithmetic!(AddInt.apply(place.read(), b as u64)));
                    }
                    Op::AddToFieldFloat { ref field, src } => *field!(*field, f64).as_ptr() += frame.float(src),
                    Op::SubFromFieldFloat { ref field, src } => *field!(*field, f64).as_ptr() -= frame.float(src),
                    Op::MulAddToField { ref field, a, b } => {
                        *field!(*field, f64).as_ptr() += frame.float(a) * frame.float(b)
                    }

                    Op::ArrayLen { dst, array: src } => frame.set(dst, array(frame.word(src)).len.get() as u64),
                    Op::LoadElement { dst, ref element } => frame.set(dst, element!(*element, u64).read()),
                    Op::LoadElementBool { dst, ref element } => frame.set(dst, element!(*element, u8).read().into()),
                    Op::LoadElements { dst, ref element } => frame.fill(dst, element!(*element, u64)),
                    Op::StoreElement { ref element, src } => element!(mut *element, u64).write(frame.word(src)),
                    Op::StoreElementBool { ref element, src } => {
                        element!(mut *element, u8).write(frame.word(src) as u8)
                    }
                    Op::StoreElementReference { ref element, src } => {
                        self.heap.shade(element!(mut *element, u64).replace(frame.word(src)));
                    }
                    Op::Push { array, src, top } => push!(array, top, 8).cast().write(frame.word(src)),
                    Op::PushBool { array, src, top } => push!(array, top, 1).write(frame.word(src) as u8),
                    Op::PushMany { array, src, top } => {
                        let target = push!(array, top, src.1 as usize * 8).cast().as_ptr();
                        copy_words(frame.at(src.0).as_ptr(), target, src.1 as usize);
                    }
                    Op::Pop { dst, array: src, stride, ty } => {
                        writable!(frame.word(src), "array");
                        let array = array(frame.word(src));
                        let Some(len) = array.len.get().checked_sub(1) else { trap!(Trap::EmptyArray) };
                        let last = array.data.get().add(len * stride as usize);
                        array.len.set(len);
                        frame.set(dst, Address::of(last.as_ptr()).word() as u64);
                        if self.heap.is_marking() {
                            self.shade_value(last, ty);
                        }
                    }

                    Op::MapHas { dst, map, key } => {
                        frame.set_bool(dst, self.find_entry(frame.word(map), frame.words(key)).is_some())
                    }
                    Op::MapGet { dst, map, key, fallback } => {
                        let found = self.find_entry(frame.word(map), frame.words(key));
                        frame.set(dst, found.unwrap_or(frame.at(fallback.0)).read());
                    }
                    Op::MapSet { map, key, src, top } => {
                        outside!(top.0, self.set_entry(frame.word(map), frame.words(key), frame.words(src)));
                    }
                    Op::MapStamp { dst, map } => frame.set(dst, Map::from_word(&self.heap, frame.word(map)).stamp()),

                    Op::FieldAddress { dst, ref object } => {
                        frame.set(
                            dst,
                            Address::of(raw::cell::<Slot>(object!(*object)).data.get().as_ptr()).word() as u64,
                        );
                    }
                    Op::FoldedAddress { writes, dst, ref object, slot } => {
                        let (place, is_constant) = folded(object!(*object), slot);
                        if writes && is_constant {
                            trap!(Trap::Folded);
                        }
                        frame.set(dst, Address::of(place.as_ptr()).word() as u64);
                    }
                    Op::ElementAddress { writes, dst, ref element } => {
                        let place = if writes { element!(mut *element, u8) } else { element!(*element, u8) };
                        frame.set(dst, Address::of(place.as_ptr()).word() as u64);
                    }
                    Op::EntryAddress { writes, dst, map, key } => {
                        let map = frame.word(map);
                        if writes {
                            writable!(map, "map");
                        }
                        let Some(value) = self.find_entry(map, frame.words(key)) else {
                            trap!(Trap::MissingKey { map, key })
                        };
                        frame.set(dst, Address::of(value.as_ptr()).word() as u64);
                    }
                    Op::LoadAt { dst, address, offset } => frame.fill(dst, at!(address, offset).cast()),
                    Op::LoadBoolAt { dst, address, offset } => frame.set(dst, at!(address, offset).read().into()),
                    Op::StoreAt { address, offset, src } => {
                        copy_words(frame.at(src.0).as_ptr(), at!(address, offset).cast().as_ptr(), src.1 as usize);
                    }
                    Op::StoreBoolAt { address, offset, src } => at!(address, offset).write(frame.word(src) as u8),
                    Op::ShadeAt { address, offset, ty } if self.heap.is_marking() => {
                        self.shade_value(at!(address, offset), ty)
                    }
                    Op::ShadeAt { .. } => {}

                    Op::New { dst, pins, top, class } => {
                        let is_due = self.heap.collection_is_due();
                        let word = match (!is_due).then(|| Object::new_plain(&self.heap, class.get(), pins)) {
                            Some(Ok(object)) => object.word(),
                            _ => outside!(top.0, self.new_after_collecting(class, pins)),
                        };
                        frame.set(dst, word);
                    }
                    Op::Native { top, routine } => outside!(top.0, self.run_routine(routine.get(), frame)),

                    Op::Call { levels, dst, first, second, top, mut entry } => {
                        if entry == Address::NULL {
                            cold_path();
                            entry = outside!(0, self.link_call(Address::of(pc)));
                        }
                        pass(frame, top.0, [frame.word(first), frame.word(second)]);
                        call!(entry, frame.at(top.0), dst, levels);
                    }
                    Op::CallMethod { levels, dst, receiver, second, top, selector } => {
                        let object = object!(receiver);
                        let entry = method!(object, selector);
                        pass(frame, top.0, [object, frame.word(second)]);
                        call!(entry, frame.at(top.0), dst, levels);
                    }
                    Op::CallValue { levels, dst, function, first, second, top } => {
                        let function = frame.word(function);
                        if function == 0 {
                            trap!(Trap::Gone(0));
                        }
                        pass(frame, top.0 + 1, [frame.word(first), frame.word(second)]);
                        let cell = raw::cell::<FunctionCell>(function);
                        let object = cell.receiver.get();
                        if object == 0 {
                            let entry = outside!(0, self.link_value(function));
                            call!(entry, frame.at(top.0 + 1), dst, levels);
                        }
                        if raw::is_gone(object) {
                            trap!(Trap::Gone(object));
                        }
                        let entry = method!(object, cell.selector.get());
                        frame.set(Out(top.0 + HEADER), object);
                        call!(entry, frame.at(top.0), dst, levels);
                    }
                    Op::Return { src } => {
                        let (value, result) = (frame.word(src), at!(In(header::RESULT), 0));
                        leave!();
                        result.cast().write(value);
                    }
                    Op::ReturnMany { src } => {
                        // The result goes to the caller's frame or the callee's first registers: never above `src`.
                        let (source, result) = (frame.at(src.0), at!(In(header::RESULT), 0));
                        leave!();
                        copy_words(source.as_ptr(), result.cast().as_ptr(), src.1 as usize);
                    }
                    Op::ReturnNothing {} => leave!(),
                    Op::Exit {} => {
                        self.meter.slice = fuel;
                        return Ok(());
                    }
                    Op::Reserve { words } if !self.stack.has_room(frame, words) => trap!(Trap::StackFull),
                    Op::Reserve { .. } => {}
                    Op::Burn {} => burn!(1),

                    Op::Jump { ref to } => jump_if!(true, *to),
                    Op::JumpIf { condition, ref to } => jump_if!(frame.word(condition) != 0, *to),
                    Op::JumpUnless { condition, ref to } => jump_if!(frame.word(condition) == 0, *to),
                    Op::JumpLess { a, b, ref to } => jump_if!(frame.int(a) < frame.int(b), *to),
                    Op::JumpLessOrEqual { a, b, ref to } => jump_if!(frame.int(a) <= frame.int(b), *to),
                    Op::JumpEqual { a, b, ref to } => jump_if!(frame.int(a) == frame.int(b), *to),
                    Op::JumpNotEqual { a, b, ref to } => jump_if!(frame.int(a) != frame.int(b), *to),
                    Op::JumpLessConst { a, b, ref to } => jump_if!(frame.int(a) < b, *to),
                    Op::JumpGreaterConst { a, b, ref to } => jump_if!(frame.int(a) > b, *to),
                    Op::JumpEqualConst { a, b, ref to } => jump_if!(frame.int(a) == b, *to),
                    Op::JumpNotEqualConst { a, b, ref to } => jump_if!(frame.int(a) != b, *to),
                    Op::JumpLessFloat { when, a, b, ref to } => {
                        jump_if!((frame.float(a) < frame.float(b)) == when, *to)
                    }
                    Op::JumpLessOrEqualFloat { when, a, b, ref to } => {
                        jump_if!((frame.float(a) <= frame.float(b)) == when, *to)
                    }
                    Op::JumpLessFloatConst { when, a, b, ref to } => jump_if!((frame.float(a) < b) == when, *to),
                    Op::JumpGreaterFloatConst { when, a, b, ref to } => jump_if!((frame.float(a) > b) == when, *to),
                    Op::JumpGone { when, src, ref to } => jump_if!(raw::is_gone(frame.word(src)) == when, *to),
                    Op::JumpElement { when, ref element, ref to } => {
                        jump_if!(element!(*element, bool).read() == when, *to)
                    }
                    Op::Switch { value } => {
                        pc = pc.add(1 + frame.word(value) as usize);
                        let Op::Case { to, .. } = *pc else { unreachable_unchecked() };
                        pc = pc.byte_offset(to.to as isize);
                        continue 'run;
                    }

                    Op::NextInt { counter, end, ref to } => {
                        let (next, end) = (frame.int(In(counter.0)).wrapping_add(1), frame.int(end));
                        frame.set_int(Out(counter.0), next);
                        jump_if!(next < end, *to);
                    }
                    Op::NextIntInclusive { counter, last, ref to } => {
                        let (current, last) = (frame.int(In(counter.0)), frame.int(last));
                        if current < last {
                            frame.set_int(Out(counter.0), current + 1);
                            jump_if!(true, *to);
                        }
                    }
                    Op::NextElement { dst, array: src, index, ref to } => {
                        let (array, position) = (array(frame.word(src)), frame.word(In(index.0)) as usize);
                        if position < array.len.get() {
                            frame.set(Out(index.0), position as u64 + 1);
                            frame.set(dst, array.data.get().cast::<u64>().add(position).read());
                            jump_if!(true, *to);
                        }
                    }
                    Op::NextElements { dst, array: src, index, stride, ref to } => {
                        let (array, position) = (array(frame.word(src)), frame.word(In(index.0)) as usize);
                        if position < array.len.get() {
                            let element = array.data.get().add(position * stride as usize);
                            frame.set(Out(index.0), position as u64 + 1);
                            match stride {
                                1 => frame.set(Out(dst.0), element.read().into()),
                                _ => frame.fill(dst, element.cast()),
                            }
                            jump_if!(true, *to);
                        }
                    }
                    Op::NextEntry { dst: Outs(first, _), map, cursor, stamp, ref to } => {
                        let map = frame.word(map);
                        if Map::from_word(&self.heap, map).stamp() != frame.word(stamp) {
                            trap!(Trap::MapChanged);
                        }
                        if let Some(next) = self.next_entry(map, frame.word(In(cursor.0)), frame, first) {
                            frame.set(Out(cursor.0), next);
                            jump_if!(true, *to);
                        }
                    }

                    Op::Nothing {} | Op::Header { .. } | Op::Label { .. } | Op::Case { .. } | Op::Unreachable {} => {
                        unreachable_unchecked()
                    }
                }
                pc = pc.add(1);
            }
        };
        self.meter.slice = fuel;
        (self.stack.stop.op, self.stack.stop.frame) = (Address::of(pc), frame);
        // SAFETY: an instruction traps before it writes.
        Err(unsafe { self.explain(trap) })
    }
}

/// Writes a callee's first two words.
///
/// # Safety
/// The callee's frame starts at `top`.
#[inline(always)]
unsafe fn pass(frame: Frame, top: u32, [first, second]: [u64; 2]) {
    // SAFETY: a frame has room for its callees' headers and arguments, and for at least two of those.
    unsafe {
        let arguments = frame.at(top).add(HEADER as usize);
        arguments.write_volatile(first);
        arguments.add(1).write_volatile(second);
    }
}

/// # Safety
/// `word` is an object or `none`.
#[inline(always)]
unsafe fn is_instance(word: u64, class: &bpvm_object::Class) -> bool {
    // SAFETY: the caller's promise.
    unsafe { !raw::is_gone(word) && raw::cell::<Slot>(word).class().is_child_of(class) }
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
