//! What a handler works with: the running instruction, its frame, the machine and the fuel. All four are passed from
//! handler to handler in the processor's registers. See [`exec`](super) for the invariants.
//!
//! Hot pointers are followed with `as_ref_unchecked`. A game's debug build tests every `*` for null and alignment, even
//! in optimised dependencies, and that would add a third to the simplest handlers.

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::atomic::{Ordering, compiler_fence};

use bpvm_bytecode::ArithmeticError;
use bpvm_object::raw::{self, Slot, flag};
use bpvm_object::{Heap, TypeId};

use super::registers::{Frame, array, header, unsafe_fns};
use super::thread_stack;
use super::trap::Trap;
use crate::link::INLINED_LEVELS;
use crate::op::{Address, Branch, Element, Entry, HEADER, In, Instruction, ObjectField, Op, Out, Outs, Receiver, Top};
use crate::{Error, Machine};

/// Runs an instruction, and in a threaded build those that follow, until one pauses.
pub type Handler = unsafe fn(*const Instruction, Frame, *mut Machine, i64);

/// Whether a handler jumps straight to the next. Otherwise each returns to the driver.
pub const IS_THREADED: bool = cfg!(threaded);

pub struct Cpu {
    pub pc: *const Instruction,
    /// The instruction to run after this one.
    pub next: *const Instruction,
    pub has_jumped: bool,
    /// Whether to check the thread's stack before going on. See [`thread_stack`].
    pub checks_stack: bool,
    /// The driver has told the instruction's array of its change, so the array's flags no longer stop it.
    pub has_announced: bool,
    pub frame: Frame,
    machine: *mut Machine,
    pub fuel: i64,
}

/// What the handlers leave to the driver. The stack records the instruction that asked.
#[derive(Default)]
pub enum Pause {
    /// Nothing is needed. Go on at the recorded instruction.
    #[default]
    Continue,
    /// The call from Rust has returned.
    Exit,
    /// The fuel that the handlers were given has run out. Get more, and go on from the instruction that is this many bytes away.
    Refill(isize),
    /// The instruction has run, and has seen the profiler's signal. Go on at this instruction, in this frame.
    Poll(Address<Instruction>, Frame),
    /// Make the runtime call from the driver, since the handlers have taken too much of the thread's stack.
    Runtime,
    /// The instruction needs memory. Collect if need be, then allocate for it.
    Allocate,
    /// Announce the instruction's change to its array, and then make it.
    Change,
    /// Find a cursor for the instruction's loop, or take it past the elements that it has to skip.
    Loop,
    /// Run the machine code behind the instruction's gate, or see about getting some.
    Gate,
    /// Finish this call, whose arguments are in place from `start` on.
    Call {
        start: u32,
    },
    /// Shade a reference that the instruction has overwritten, or a value that it has removed or will overwrite.
    Shade(u64),
    ShadeValue(Address<u8>, TypeId),
    Trap(Trap),
}

pub type Step<T = ()> = Result<T, Pause>;

impl Deref for Cpu {
    type Target = Frame;

    #[inline(always)]
    fn deref(&self) -> &Frame {
        &self.frame
    }
}

impl Cpu {
    #[inline(always)]
    pub fn new(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) -> Self {
        Self {
            pc,
            next: pc.wrapping_add(1),
            has_jumped: false,
            checks_stack: false,
            has_announced: false,
            frame,
            machine,
            fuel,
        }
    }

    /// Spends fuel on the way to the next instruction.
    #[inline(always)]
    pub fn burn(&mut self, units: u32) -> Step {
        self.burn_before(units, size_of::<Instruction>() as isize)
    }

    /// Spends fuel on the way to the instruction that is `distance` bytes from this one.
    #[inline(always)]
    fn burn_before(&mut self, units: u32, distance: isize) -> Step {
        self.fuel -= i64::from(units);
        pause_if(units != 0 && self.fuel < 0, Pause::Refill(distance))
    }

    #[inline(always)]
    pub fn jump_if(&mut self, condition: bool, branch: Branch) -> Step {
        if condition {
            // Keeps this a branch. As a conditional move, all that follows would wait for the test.
            compiler_fence(Ordering::SeqCst);
            self.burn_before(branch.costs_fuel.into(), branch.to as isize)?;
            self.next = self.pc.wrapping_byte_offset(branch.to as isize);
            self.has_jumped = true;
            self.checks_stack |= branch.costs_fuel;
        }
        Ok(())
    }

    unsafe_fns! {
        /// Ends a handler. In a threaded build it goes on to the next handler if it can. Otherwise it returns to the driver.
        fn finish(self, step: Step) {
            match step {
                Ok(()) if IS_THREADED && !(self.checks_stack && self.is_stack_deep()) => (self.next.as_ref_unchecked().handler)(self.next, self.frame, self.machine, self.fuel),
                Ok(()) => Self { pc: self.next, ..self }.pause(Pause::Continue),
                Err(pause) => self.pause(pause),
            }
        }

        /// Whether the handlers have used up their share of the thread's stack, by calling each other in place of jumping.
        fn is_stack_deep(&self) -> bool { thread_stack::is_past_floor(self.machine) }

        fn pause(self, pause: Pause) {
            let machine = self.machine();
            (machine.stack.stop.op, machine.stack.stop.frame) = (Address::of(self.pc), self.frame);
            machine.meter.slice = self.fuel;
            // The driver has taken the previous pause, so there is nothing to drop.
            (&raw mut machine.stack.pause).write(pause);
        }

        fn op<'a>(&self) -> &'a Op { &self.pc.as_ref_unchecked().op }

        /// Nothing else may borrow the machine while this does.
        fn machine<'a>(&self) -> &'a mut Machine { self.machine.as_mut_unchecked() }

        fn heap<'a>(&self) -> &'a Heap { &(*self.machine).heap }

        /// The machine, ready for anything that may collect or call. It is only for handlers that call out.
        fn safepoint<'a>(&self, top: Top) -> &'a mut Machine {
            let machine = self.machine();
            let stop = &mut machine.stack.stop;
            (stop.op, stop.frame, stop.free) = (Address::of(self.pc), self.frame, Frame(self.at(top.0)));
            machine
        }

        fn object(&self, receiver: Receiver) -> Step<u64> {
            let word = self.word(In(receiver.register));
            trap_if(!receiver.is_self && raw::is_gone(word), Trap::Gone { is_destroyed: word != 0 })?;
            Ok(word)
        }

        fn body(&self, receiver: Receiver) -> Step<NonNull<u8>> { Ok(raw::cell::<Slot>(self.object(receiver)?).data.get()) }

        fn field(&self, field: ObjectField) -> Step<NonNull<u64>> { Ok(self.body(field.object)?.add(field.offset as usize).cast()) }

        fn float_field(&self, field: ObjectField) -> Step<NonNull<f64>> { Ok(self.field(field)?.cast()) }

        fn element(&self, element: Element) -> Step<NonNull<u64>> {
            let (array, index) = (array(self.word(element.array)), self.int(element.index));
            trap_if(index as u64 >= array.len.get() as u64, Trap::Index { index, len: array.len.get() })?;
            Ok(array.data.get().add(index as usize * element.stride as usize + element.offset as usize).cast())
        }

        fn element_mut(&self, element: Element) -> Step<NonNull<u64>> {
            pause_if(self.must_announce(element.array, flag::GUARDS_STORES), Pause::Change)?;
            self.element(element)
        }

        /// The variable in a cell. It is an array, so a script that gets at a parked one could have emptied it.
        fn cell(&self, cell: In) -> Step<NonNull<u64>> {
            let cell = array(self.word(cell));
            trap_if(cell.len.get() == 0, Trap::Index { index: 0, len: 0 })?;
            Ok(cell.data.get().cast())
        }

        fn must_announce(&self, array: In, guards: u8) -> bool { raw::header(self.word(array)).has(guards) && !self.has_announced }

        /// Lengthens an array by one, and gives the address of the new element.
        fn push(&self, container: In, stride: usize) -> Step<NonNull<u64>> {
            let array = array(self.word(container));
            let len = array.len.get();
            pause_if(len == array.capacity.get() || self.must_announce(container, flag::GUARDS_STORES), Pause::Allocate)?;
            array.len.set(len + 1);
            Ok(array.data.get().add(len * stride).cast())
        }

        /// Stores a reference, through the barrier.
        fn replace(&self, place: NonNull<u64>, src: In) -> Step {
            let old = place.replace(self.word(src));
            pause_if(self.heap().needs_shading(old), Pause::Shade(old))
        }

        fn address(&self, address: In, offset: u32) -> NonNull<u64> {
            NonNull::new_unchecked(Address::<u64>::from_word(self.word(address) as usize).pointer()).byte_add(offset as usize)
        }

        fn set_address(&self, dst: Out, place: NonNull<u64>) { self.set(dst, Address::of(place.as_ptr()).word() as u64) }

        /// Writes one of the first words of a callee's arguments.
        fn pass(&self, start: u32, position: u32, src: In) {
            if src != In::UNUSED {
                self.at(start).add((HEADER + position) as usize).write_volatile(self.word(src));
            }
        }

        /// Calls `entry`, with a frame at `start`. The driver takes over if that is null or a limit is near.
        fn call(&mut self, entry: Entry, start: u32, dst: Outs, levels: u8) -> Step {
            let (callee, pause) = (Frame(self.at(start)), || Pause::Call { start });
            let left = self.int(In(header::LEVELS_LEFT)) - i64::from(levels);
            pause_if(entry == Address::NULL, pause())?;
            // The calls that the callee has inlined do not check the depth, so there must be room for all of them.
            pause_if(left < INLINED_LEVELS as i64, pause())?;
            pause_if(callee > self.machine().stack.limit, pause())?;
            pause_if(self.fuel <= 0, pause())?;
            self.fuel -= 1;
            self.enter(entry, callee, dst, left);
            Ok(())
        }

        /// Ends an [`Op::CallValue`]. Reading the rest of its operands only now keeps its handler from spilling registers.
        fn call_value(&mut self, entry: Entry, start: u32) -> Step {
            let Op::CallValue { dst, levels, .. } = *self.op() else { std::hint::unreachable_unchecked() };
            self.call(entry, start, dst, levels)
        }

        /// Fills in the callee's header, and makes its entry point the next instruction.
        fn enter(&mut self, entry: Entry, callee: Frame, dst: Outs, levels_left: i64) {
            // Volatile, or they are gathered into vector stores, which takes longer.
            callee.at(header::CALL).write_volatile(Address::of(self.pc).word() as u64);
            callee.at(header::CALLER).write_volatile(Address::of(self.frame.0.as_ptr()).word() as u64);
            callee.at(header::RESULT).write_volatile(Address::of(self.at(dst.0).as_ptr()).word() as u64);
            callee.at(header::LEVELS_LEFT).write_volatile(levels_left as u64);
            (self.next, self.frame) = (entry.pointer(), callee);
            self.checks_stack = true;
        }

        /// Goes back to the caller, and gives the address for the result.
        fn leave(&mut self) -> NonNull<u64> {
            let result = self.address(In(header::RESULT), 0);
            self.next = self.address(In(header::CALL), 0).cast::<Instruction>().add(1).as_ptr();
            self.frame = Frame(self.address(In(header::CALLER), 0));
            self.checks_stack = true;
            result
        }
    }
}

#[inline(always)]
pub fn pause_if(condition: bool, pause: Pause) -> Step {
    if condition {
        std::hint::cold_path();
        return Err(pause);
    }
    // Only `Trap::Error` owns memory, and it is never passed here. Dropping would put a call into a leaf handler.
    std::mem::forget(pause);
    Ok(())
}

#[inline(always)]
pub fn trap_if(condition: bool, trap: Trap) -> Step {
    pause_if(condition, Pause::Trap(trap))
}

impl From<Trap> for Pause {
    #[inline(always)]
    fn from(trap: Trap) -> Self {
        std::hint::cold_path();
        Self::Trap(trap)
    }
}

impl From<ArithmeticError> for Pause {
    #[inline(always)]
    fn from(error: ArithmeticError) -> Self {
        Trap::Arithmetic(error).into()
    }
}

impl From<Error> for Pause {
    fn from(error: Error) -> Self {
        Trap::Error(error).into()
    }
}
