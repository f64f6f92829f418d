//! The way into machine code, and back to the interpreter. [`bpvm_jit`] explains how the two share a call.
//! See [`exec`](super) for the invariants.
//!
//! Compiled functions call each other on the thread's stack, and may take [`THREAD_STACK_BYTES`] of it in all. There they exit, which
//! moves every one of those calls to the VM's stack, and the next gate starts afresh. So recursion of any depth runs as machine code.

use std::mem::offset_of;
use std::ptr::NonNull;

use bpvm_bytecode::ArithmeticError;
use bpvm_jit::abi::{Layout, MOST_FRAME_WORDS, Reason};

use super::cpu::{Cpu, Pause};
use super::driver::PcAndFrame;
use super::helpers;
use super::registers::{Frame, owner_of};
use super::trap::Trap;
use crate::link::INLINED_LEVELS;
use crate::op::{Address, Entry, In, Instruction, Op, Outs, Top};
use crate::tasks::Tasks;
use crate::{Error, Machine};

const THREAD_STACK_BYTES: usize = 64 << 10;

/// The most of the VM's stack that calls in machine code can take, so that they need not check it. Each takes at least two words of the
/// thread's. The last one is a function that calls no other, or else finds itself past the floor.
const VM_STACK_WORDS: u32 = (THREAD_STACK_BYTES as u32 / 16 + 2) * MOST_FRAME_WORDS;

type Trampoline = unsafe extern "C" fn(*mut Machine, Frame, usize) -> bool;

enum Ran {
    /// A stack is too nearly full, so nothing has run.
    Nothing,
    ToTheEnd,
    /// The machine's `Exit` says why it has stopped.
    Part,
}

impl Machine {
    /// Runs a function until it returns to Rust.
    ///
    /// # Safety
    /// As for [`Machine::interpret`], and `entry` is a function's entry point.
    #[inline(always)]
    pub(super) unsafe fn run(&mut self, entry: Entry, frame: Frame) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe { self.run_from(entry, self.trampoline_of(owner_of(entry).get()), frame) }
    }

    /// # Safety
    /// As for [`Machine::run`], and the function has had this trampoline since the outermost call from Rust began. It may be 0.
    #[inline(always)]
    pub(super) unsafe fn run_from(
        &mut self,
        mut entry: Entry,
        trampoline: usize,
        mut frame: Frame,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        unsafe {
            if trampoline != 0 {
                match self.run_machine_code(trampoline, frame, 0) {
                    Ran::ToTheEnd => return Ok(()),
                    Ran::Part => (entry, frame) = self.take_over()?,
                    Ran::Nothing => {}
                }
            }
            self.interpret(entry, frame)
        }
    }

    /// # Safety
    /// The instruction is a gate, and has just paused.
    #[inline(never)]
    pub(super) unsafe fn serve_gate(&mut self, pc: *const Instruction, frame: Frame) -> Result<PcAndFrame, Trap> {
        // SAFETY: the caller's promise. A gate's machine code begins with the frame as the interpreter has it there.
        unsafe {
            let Op::Gate { gate } = (*pc).op else { unreachable!("it is a gate") };
            let Some(trampoline) = self.open_gate(gate.get(), Address::of(pc)) else { return Ok((pc.add(1), frame)) };
            match self.run_machine_code(trampoline, frame, gate.get().head()) {
                Ran::Nothing => Ok((pc.add(1), frame)),
                Ran::Part => self.read_exit(),
                Ran::ToTheEnd => {
                    // The stack may record a call that has ended since, and the profiler is about to look at it.
                    (self.stack.stop.op, self.stack.stop.frame) = (Address::of(pc), frame);
                    let mut cpu = Cpu::new(pc, frame, self, 0);
                    cpu.leave();
                    Ok((cpu.next, cpu.frame))
                }
            }
        }
    }

    /// # Safety
    /// `frame` is the top of the stack, and has a header and all that the code reads.
    #[inline(always)]
    unsafe fn run_machine_code(&mut self, trampoline: usize, frame: Frame, head: usize) -> Ran {
        let (marker, outer_floor) = (std::mem::MaybeUninit::<u8>::uninit(), self.tiers.stack_floor);
        let here = marker.as_ptr().addr();
        let floor = if outer_floor == 0 { here.saturating_sub(THREAD_STACK_BYTES) } else { outer_floor };
        // A native may have called back on another stack, for which the floor means nothing.
        if here.wrapping_sub(floor) > THREAD_STACK_BYTES || !self.stack.has_room(frame, VM_STACK_WORDS) {
            return Ran::Nothing;
        }
        self.tiers.stack_floor = floor;
        // SAFETY: the caller's promise, and the code lasts while a script is running. No panic can come out of it.
        let has_ended = unsafe {
            let code = std::ptr::with_exposed_provenance::<()>(trampoline);
            std::mem::transmute::<*const (), Trampoline>(code)(self, frame, head)
        };
        self.tiers.stack_floor = outer_floor;
        if has_ended { Ran::ToTheEnd } else { Ran::Part }
    }

    /// Where the interpreter goes on after machine code that Rust has called.
    ///
    /// # Safety
    /// That code has just stopped.
    #[cold]
    #[inline(never)]
    unsafe fn take_over(&mut self) -> Result<(Entry, Frame), Error> {
        // SAFETY: the caller's promise, and the stack then records where it stopped.
        unsafe {
            self.stack.pause = self.read_exit().map_or_else(Pause::Trap, |_| Pause::Continue);
            self.serve_pause().map(|(pc, frame)| (Address::of(pc), frame))
        }
    }

    /// Has the stack record where machine code stopped.
    ///
    /// # Safety
    /// It has just done so.
    unsafe fn read_exit(&mut self) -> Result<PcAndFrame, Trap> {
        let exit = &self.tiers.exit;
        let trap = match exit.reason {
            Reason::Helper => match std::mem::take(&mut self.stack.pause) {
                Pause::Trap(trap) => return Err(trap),
                _ => unreachable!("a helper that fails leaves its trap"),
            },
            Reason::Interpret => None,
            Reason::Overflow => Some(Trap::Arithmetic(ArithmeticError::Overflow)),
            Reason::DivisionByZero => Some(Trap::Arithmetic(ArithmeticError::DivisionByZero)),
            Reason::Shift => Some(Trap::Arithmetic(ArithmeticError::Shift)),
            Reason::NotAnInt => Some(Trap::Arithmetic(ArithmeticError::NotAnInt)),
            Reason::EmptyRange => Some(Trap::Arithmetic(ArithmeticError::EmptyRange)),
            Reason::None => Some(Trap::NONE),
            Reason::Destroyed => Some(Trap::DESTROYED),
            Reason::Index => Some(Trap::Index { index: exit.index, len: exit.len }),
            Reason::OtherVariant => Some(Trap::OtherVariant),
        };
        // SAFETY: the caller's promise, so the exit has the address of a frame.
        let frame = Frame(unsafe { NonNull::new_unchecked(Address::from_word(exit.frame).pointer()) });
        (self.stack.stop.op, self.stack.stop.frame) = (Address::from_word(exit.instruction), frame);
        trap.map_or(Ok((self.stack.stop.op.pointer().cast_const(), frame)), Err)
    }
}

/// Where machine code finds what it needs of the VM.
pub fn layout() -> Layout {
    let (dst, first, second, top) = (Outs::NONE, In::UNUSED, In::UNUSED, Top(0));
    let call = Instruction::new(Op::Call { levels: 0, dst, first, second, top, entry: Address::NULL });
    let header = Instruction::new(Op::Header { owner: Address::NULL, code: [0; 2] });
    let (Op::Call { entry, .. }, Op::Header { code, .. }) = (&call.op, &header.op) else { unreachable!() };
    Layout {
        heap: offset_of!(Machine, heap),
        exit: offset_of!(Machine, tiers.exit),
        fuel: offset_of!(Machine, meter.slice),
        stack_floor: offset_of!(Machine, tiers.stack_floor),
        time: offset_of!(Machine, world.time),
        frame_number: offset_of!(Machine, world.frame),
        timestamp: offset_of!(Machine, world.tasks) + Tasks::TIMESTAMP_OFFSET,
        listeners: offset_of!(Machine, world.tasks.listeners),
        signal: offset_of!(Machine, profiling.signal_address),
        alertness: offset_of!(Machine, tiers.alertness),
        sample_due_at: offset_of!(Machine, profiling.bytes_due),
        closures: offset_of!(Machine, code.closures),
        named_functions: offset_of!(Machine, code.named),
        callee_of_call: offset_in(&call, entry),
        code_of_entry: code
            .each_ref()
            .map(|code| offset_in(&header, code) as isize - size_of::<Instruction>() as isize),
        least_levels: INLINED_LEVELS as i64,
        refill: helpers::address_of(helpers::refill),
        poll: helpers::address_of(helpers::poll),
    }
}

/// `offset_of!` cannot name a field of a variant.
fn offset_in<T>(instruction: &Instruction, operand: &T) -> usize {
    std::ptr::from_ref(operand).addr() - std::ptr::from_ref(instruction).addr()
}
