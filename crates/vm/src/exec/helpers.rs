//! The Rust functions that machine code calls. Most run one of the interpreter's instructions, and are compiled from its row.
//! See [`exec`](super) for the invariants.
//!
//! A panic cannot unwind through machine code, so each helper catches its own and gives it as a failure.

use bpvm_jit::abi::Status;
use bpvm_object::catch_panic;

use super::cpu::{Cpu, Pause};
use super::dispatch::{Row, RowFunction};
use super::instructions::function_for;
use super::registers::Frame;
use super::trap::Trap;
use crate::Machine;
use crate::ir::Effect;
use crate::op::{Address, Instruction, Op};

/// # Safety
/// Machine code that stands for the instruction is running in the frame, and has put the instruction's inputs there.
type Helper = unsafe extern "C" fn(*mut Machine, Frame, *const Instruction) -> Status;

struct Steps;

impl RowFunction for Steps {
    type Pointer = Helper;

    fn leaf<R: Row>() -> Helper {
        step::<R>
    }

    fn calling<R: Row>() -> Helper {
        step::<R>
    }
}

/// The address of the helper that runs an instruction.
pub fn helper_for(op: &Op) -> usize {
    address_of(if let Op::Runtime { .. } = op { call_rust } else { function_for::<Steps>(op) })
}

pub(super) fn address_of(helper: Helper) -> usize {
    (helper as *const ()).expose_provenance()
}

/// Pays for the unit that has overdrawn the fuel. Its errors are all fatal, so no `emit` goes on after one.
///
/// # Safety
/// As for any [`Helper`], but the instruction's inputs may be anywhere.
pub(super) unsafe extern "C" fn refill(machine: *mut Machine, frame: Frame, pc: *const Instruction) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        // The profiler's warning has to be seen soon.
        let (is_profiling, meter) = ((*machine).is_profiling(), &mut (*machine).meter);
        let refilled = if is_profiling { meter.start_slice() } else { meter.start_long_slice() };
        poll(machine, frame, pc);
        refilled.map_or_else(|error| (*machine).fail_step(error.into()), |()| Status::Done)
    }
}

/// # Safety
/// As for [`refill`].
pub(super) unsafe extern "C" fn poll(machine: *mut Machine, frame: Frame, pc: *const Instruction) -> Status {
    // SAFETY: the caller's promise.
    let machine = unsafe { &mut *machine };
    (machine.stack.stop.op, machine.stack.stop.frame) = (Address::of(pc), frame);
    // The frame may be in no state to go on from a failure, so a panic in the profiler costs only its sample.
    _ = catch_panic(|| machine.poll_profiler());
    Status::Done
}

/// # Safety
/// As for any [`Helper`], and the row is the instruction's.
unsafe extern "C" fn step<R: Row>(machine: *mut Machine, frame: Frame, pc: *const Instruction) -> Status {
    // SAFETY: the caller's promise. Machine code asks for no instruction that leaves the frame.
    unsafe {
        guard(machine, frame, pc, || {
            let mut cpu = Cpu::new(pc, frame, machine, (*machine).meter.slice);
            match R::step(&mut cpu) {
                Ok(()) if R::EFFECT == Effect::Control && cpu.has_jumped => {
                    (*machine).meter.slice = cpu.fuel;
                    Status::Jumped
                }
                Ok(()) => Status::Done,
                Err(pause) => {
                    cpu.pause(pause);
                    (*machine).finish_step(pc, frame)
                }
            }
        })
    }
}

/// The row for a `Runtime` would first check the thread's stack, against a floor that is only for handlers.
///
/// # Safety
/// As for any [`Helper`], and the instruction is a `Runtime`.
unsafe extern "C" fn call_rust(machine: *mut Machine, frame: Frame, pc: *const Instruction) -> Status {
    // SAFETY: the caller's promise.
    unsafe {
        guard(machine, frame, pc, || {
            let Op::Runtime { top, routine } = (*pc).op else { std::hint::unreachable_unchecked() };
            let machine = Cpu::new(pc, frame, machine, 0).safepoint(top);
            let called = machine.run_routine(routine.get(), frame);
            // This is not left to the machine code, which has no polls if a native has only just begun the profile.
            if machine.is_profiling() {
                machine.poll_profiler();
            }
            called.map_or_else(|error| machine.fail_step(error.into()), |()| Status::Done)
        })
    }
}

/// # Safety
/// As for any [`Helper`].
#[inline(always)]
unsafe fn guard(machine: *mut Machine, frame: Frame, pc: *const Instruction, work: impl FnOnce() -> Status) -> Status {
    // SAFETY: the caller's promise, and the panic has ended whatever else borrowed the machine.
    catch_panic(work).unwrap_or_else(|message| unsafe { (*machine).fail_by_panic(pc, frame, message) })
}

impl Machine {
    /// Does what the driver would for an instruction that has paused.
    ///
    /// # Safety
    /// A [`step`] has just recorded that pause.
    #[cold]
    #[inline(never)]
    unsafe fn finish_step(&mut self, pc: *const Instruction, frame: Frame) -> Status {
        let pause = std::mem::take(&mut self.stack.pause);
        // SAFETY: the caller's promise. An instruction that is to run again has changed nothing.
        unsafe {
            match self.serve(pause, (pc, frame)) {
                Ok((next, _)) if next == pc => function_for::<Steps>(&(*pc).op)(self, frame, pc),
                Ok((next, _)) if next == pc.add(1) => Status::Done,
                Ok(_) => Status::Jumped,
                Err(trap) => self.fail_step(trap),
            }
        }
    }

    /// Keeps a failure of the instruction that the stack records, until machine code has returned.
    #[cold]
    #[inline(never)]
    fn fail_step(&mut self, trap: Trap) -> Status {
        self.stack.pause = Pause::Trap(trap);
        Status::Failed
    }

    #[cold]
    #[inline(never)]
    fn fail_by_panic(&mut self, pc: *const Instruction, frame: Frame, message: String) -> Status {
        (self.stack.stop.op, self.stack.stop.frame) = (Address::of(pc), frame);
        self.fail_step(self.panicked(&message).into())
    }
}
