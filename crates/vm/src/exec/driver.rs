//! The loop round the handlers. They run until one pauses, and this does what it asked for: link a callee, collect,
//! refill the fuel, or put a failure into words. See [`exec`](super) for the invariants.

use std::ptr::NonNull;

use bpvm_object::raw::{self, flag};
use bpvm_object::{Array, ClosureShape, FunctionValue, Object};

use super::cpu::{Cpu, Pause};
use super::function_values::Callable;
use super::registers::{Frame, header};
use super::thread_stack::Floor;
use super::trap::Trap;
use crate::op::{Address, Entry, In, Instruction, Op};
use crate::{Error, Machine};

/// The instruction to go on at, and its frame.
pub(super) type PcAndFrame = (*const Instruction, Frame);

impl Machine {
    /// Runs from `entry` until that call returns to Rust.
    ///
    /// # Safety
    /// `frame` is the top of the stack, and has a header and all that the code from `entry` on reads.
    #[inline(always)]
    pub(super) unsafe fn interpret(&mut self, entry: Entry, mut frame: Frame) -> Result<(), Error> {
        let mut pc: *const Instruction = entry.pointer();
        self.stack.stop.floor = Floor::below_here();
        // SAFETY: linked code keeps the invariants, and a handler that returns has recorded where it paused.
        unsafe {
            loop {
                let fuel = self.meter.slice;
                ((*pc).handler)(pc, frame, self, fuel);
                if let Pause::Exit = self.stack.pause {
                    return Ok(());
                }
                (pc, frame) = self.serve_pause()?;
            }
        }
    }

    /// # Safety
    /// A handler has just paused.
    #[inline(never)]
    pub(super) unsafe fn serve_pause(&mut self) -> Result<PcAndFrame, Error> {
        let at = (self.stack.stop.op.pointer().cast_const(), self.stack.stop.frame);
        let pause = std::mem::take(&mut self.stack.pause);
        // SAFETY: the caller's promise.
        let error = unsafe {
            match self.serve_and_poll(pause, at) {
                Ok(next) => return Ok(next),
                Err(trap) => self.explain(trap),
            }
        };
        // SAFETY: the stack still records the instruction, which has failed.
        Err(unsafe { self.show_failure(error) })
    }

    /// # Safety
    /// As for [`Machine::serve`].
    #[inline(always)]
    unsafe fn serve_and_poll(&mut self, pause: Pause, at: PcAndFrame) -> Result<PcAndFrame, Trap> {
        // After this pause the stack records an instruction that has not run yet, which must not be charged.
        if let Pause::Continue = pause {
            return Ok(at);
        }
        // SAFETY: the caller's promise.
        let served = unsafe { self.serve(pause, at) };
        if self.is_profiling() {
            self.poll_profiler();
        }
        served
    }

    /// # Safety
    /// The instruction has just paused for this.
    #[inline(always)]
    pub(super) unsafe fn serve(&mut self, pause: Pause, (pc, frame): PcAndFrame) -> Result<PcAndFrame, Trap> {
        // SAFETY: the caller's promise. What is to be shaded has not been touched since the handler saw it.
        unsafe {
            match pause {
                Pause::Continue | Pause::Exit => Ok((pc, frame)),
                Pause::Refill(distance) => Ok(self.meter.refill().map(|()| (pc.byte_offset(distance), frame))?),
                Pause::Poll(next, frame) => Ok((next.pointer(), frame)),
                Pause::Runtime => self.serve_runtime_call(pc, frame),
                Pause::Allocate => self.allocate(pc, frame),
                Pause::Change => self.serve_change(pc, frame),
                Pause::Loop => Ok(self.serve_loop(pc, frame)?),
                Pause::Gate => self.serve_gate(pc, frame),
                Pause::Call { start } => self.finish_call((pc, frame), start),
                Pause::Shade(word) => {
                    self.heap.shade(word);
                    Ok((pc.add(1), frame))
                }
                Pause::ShadeValue(value, ty) => {
                    self.heap.shade_block(NonNull::new_unchecked(value.pointer()), &self.heap.type_info(ty).references);
                    Ok((pc.add(1), frame))
                }
                Pause::Trap(trap) => Err(trap),
            }
        }
    }

    /// # Safety
    /// The instruction has paused before making its runtime call.
    #[cold]
    #[inline(never)]
    unsafe fn serve_runtime_call(&mut self, pc: *const Instruction, frame: Frame) -> Result<PcAndFrame, Trap> {
        // SAFETY: the caller's promise, and this does what the instruction's handler would have done.
        unsafe {
            let Op::Runtime { top, routine } = (*pc).op else { unreachable!("no other instruction has a routine") };
            Cpu::new(pc, frame, self, 0).safepoint(top).run_routine(routine.get(), frame)?;
            Ok((pc.add(1), frame))
        }
    }

    /// # Safety
    /// As for [`Machine::change_array`].
    #[cold]
    #[inline(never)]
    unsafe fn serve_change(&mut self, pc: *const Instruction, frame: Frame) -> Result<PcAndFrame, Trap> {
        // SAFETY: the caller's promise, and the instruction has just run.
        unsafe {
            match self.change_array(pc, frame)? {
                Some(pause) => self.serve(pause, (pc, frame)),
                None => Ok((pc.add(1), frame)),
            }
        }
    }

    /// # Safety
    /// The instruction has paused to allocate, so it is a safepoint.
    unsafe fn allocate(&mut self, pc: *const Instruction, frame: Frame) -> Result<PcAndFrame, Trap> {
        // SAFETY: the caller's promise. The safepoint keeps an array that is pushed to alive.
        unsafe {
            match (*pc).op {
                Op::New { dst, pins, class } => {
                    let new = |machine: &mut Self| Ok(Object::new_plain(&machine.heap, class.get(), pins)?.word());
                    frame.set(dst, self.with_room(new)?);
                    Ok((pc.add(1), frame))
                }
                Op::NewClosure { uses_object, dst, ty, selector, record, captures } => {
                    let shape = ClosureShape { ty, selector, record, uses_object, is_constant: false };
                    frame.set(dst, self.with_room(|machine| Ok(frame.new_closure(&machine.heap, shape, captures)?))?);
                    Ok((pc.add(1), frame))
                }
                Op::NewCell { is_bool, dst, ty, src } => {
                    frame.set(dst, self.with_room(|machine| Ok(frame.new_cell(&machine.heap, ty, src, is_bool)?))?);
                    Ok((pc.add(1), frame))
                }
                Op::Push { array, .. } | Op::PushBool { array, .. } | Op::PushMany { array, .. } => {
                    let array = frame.word(array);
                    let reserve = |machine: &mut Self| Ok(Array::from_word(&machine.heap, array).reserve_one()?);
                    self.with_room(reserve)?;
                    let must_announce = raw::header(array).has(flag::GUARDS_STORES);
                    if must_announce { self.serve_change(pc, frame) } else { Ok((pc, frame)) }
                }
                _ => unreachable!("no other instruction pauses to allocate"),
            }
        }
    }

    /// Links the callee if need be, checks every limit, and enters it. Nothing here collects.
    ///
    /// # Safety
    /// The instruction is a call that has checked its receiver and passed its arguments.
    unsafe fn finish_call(&mut self, (pc, frame): PcAndFrame, start: u32) -> Result<PcAndFrame, Trap> {
        // SAFETY: the caller's promise.
        unsafe {
            let (dst, levels, entry) = match (*pc).op {
                Op::Call { dst, levels, entry, .. } if entry != Address::NULL => (dst, levels, Ok(entry)),
                Op::Call { dst, levels, .. } => (dst, levels, self.link_call(Address::of(pc))),
                Op::CallMethod { dst, levels, receiver, selector, .. } => {
                    (dst, levels, self.method_code(frame.word(In(receiver.register)), selector))
                }
                Op::CallValue { dst, levels, function, .. } => {
                    let value = FunctionValue::from_word(&self.heap, frame.word(function));
                    if value.started().is_some() {
                        return Err(Error::script("only its event can start an `async` handler").into());
                    }
                    let function = Callable::of(value);
                    if self.is_orphaned(function) {
                        return Err(Trap::DESTROYED);
                    }
                    (dst, levels, self.value_code(function))
                }
                _ => unreachable!("the instruction is a call"),
            };
            let (callee, left) = (Frame(frame.at(start)), frame.int(In(header::LEVELS_LEFT)) - i64::from(levels));
            if left < 0 {
                return Err(self.stack.too_deep().into());
            }
            if callee > self.stack.limit {
                return Err(Trap::StackFull);
            }
            let entry = self.within_depth(entry?, left)?;
            self.meter.burn()?;
            let mut cpu = Cpu::new(pc, frame, self, 0);
            cpu.enter(entry, callee, dst, left);
            Ok((cpu.next, cpu.frame))
        }
    }
}
