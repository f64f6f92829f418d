//! A second handler for each row of `instructions`, which also polls the [profiler](crate::profiler)'s signal. They are used only
//! while a profile is being taken. See [`exec`](super) for the invariants.

use super::cpu::{Cpu, Handler, Pause};
use super::dispatch::{Row, RowFunction, work};
use super::instructions::function_for;
use super::registers::Frame;
use super::stack::Stack;
use crate::Machine;
use crate::ir::Effect;
use crate::op::{Address, Instruction, Op};

struct PollingHandlers;

impl RowFunction for PollingHandlers {
    type Pointer = Handler;

    fn leaf<R: Row>() -> Handler {
        leaf::<R>
    }

    fn calling<R: Row>() -> Handler {
        calling::<R>
    }
}

/// The function that runs an instruction and then polls.
pub fn polling_handler_for(op: &Op) -> Handler {
    function_for::<PollingHandlers>(op)
}

/// `dispatch::leaf`, with a poll.
///
/// # Safety
/// As for that.
unsafe fn leaf<R: Row>(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) {
    let mut cpu = Cpu::new(pc, frame, machine, fuel);
    // SAFETY: the caller's promise.
    unsafe {
        let may_allocate = matches!(cpu.op(), Op::New { .. } | Op::NewClosure { .. } | Op::NewCell { .. });
        match R::step(&mut cpu) {
            Ok(()) => poll_and_finish(cpu, frame, R::EFFECT == Effect::Safepoint && may_allocate),
            // The driver polls once it has served the pause.
            Err(pause) => cpu.pause(pause),
        }
    }
}

/// `dispatch::calling`, with a poll.
///
/// # Safety
/// As for that.
unsafe fn calling<R: Row>(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) {
    // SAFETY: the caller's promise.
    unsafe {
        (*machine).meter.slice = fuel;
        if work::<R>(pc, frame, machine) {
            poll_and_finish(Cpu::new(pc, frame, machine, (*machine).meter.slice), frame, R::EFFECT == Effect::Safepoint)
        }
    }
}

/// # Safety
/// The instruction has just run, and began in `frame`.
#[inline(always)]
unsafe fn poll_and_finish(mut cpu: Cpu, frame: Frame, may_allocate: bool) {
    // SAFETY: the caller's promise. After a call or a return the instruction's own frame still has its header, since nothing
    // else has run, so the stack can be walked from there.
    unsafe {
        let machine = cpu.machine();
        if machine.is_signal_raised() || may_allocate && machine.is_allocation_due() {
            std::hint::cold_path();
            let next = (cpu.next, std::mem::replace(&mut cpu.frame, frame));
            return cpu.pause(Pause::Poll(Address::of(next.0), next.1));
        }
        cpu.finish(Ok(()))
    }
}

impl Stack {
    /// The instruction that each script frame is at, innermost first.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = Address<Instruction>> {
        self.frames().map(|(instruction, _)| instruction)
    }
}
