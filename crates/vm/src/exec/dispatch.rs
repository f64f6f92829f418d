//! How the table in `instructions` becomes the enum [`Op`], and a handler function for each row.
//!
//! An instruction carries the address of its handler, and a handler ends by calling the next one, which the compiler
//! makes a jump. Against one `match` in a loop, that is two processor instructions of dispatch in place of seven, and
//! it lets the linker pick a handler that is *specialized*, such as one for a field of `self`, which needs no check.
//!
//! The compiler can make that call a jump only if no reference to the handler's locals has been passed to another
//! function. So a `leaf` handler calls nothing else at all, and a `calling` one keeps its work in a separate function.
//! Should a call remain, [`thread_stack`](super::thread_stack) bounds the stack that it takes.
//!
//! See [`exec`](super) for the invariants.

use std::hint::assert_unchecked;

use super::cpu::{Cpu, Handler, Step};
use super::instructions::function_for;
use super::registers::Frame;
use crate::Machine;
use crate::ir::Effect;
use crate::op::{Address, Element, Entry, In, Ins, Instruction, Op, Outs};

/// A row of the table in `instructions`, compiled for one choice of its specializations.
pub trait Row {
    const EFFECT: Effect;

    fn is_for(op: &Op) -> bool;

    /// # Safety
    /// The row is for the instruction that is running.
    unsafe fn step(cpu: &mut Cpu) -> Step;
}

/// A kind of function that is compiled for every row.
pub trait RowFunction {
    type Pointer;

    fn leaf<R: Row>() -> Self::Pointer;

    fn calling<R: Row>() -> Self::Pointer;
}

struct Handlers;

impl RowFunction for Handlers {
    type Pointer = Handler;

    fn leaf<R: Row>() -> Handler {
        leaf::<R>
    }

    fn calling<R: Row>() -> Handler {
        calling::<R>
    }
}

/// The function that runs an instruction.
pub fn handler_for(op: &Op) -> Handler {
    function_for::<Handlers>(op)
}

/// The handler of a `leaf` row.
///
/// # Safety
/// The row is for the instruction at `pc`, which is running in this frame.
unsafe fn leaf<R: Row>(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) {
    let mut cpu = Cpu::new(pc, frame, machine, fuel);
    // SAFETY: the caller's promise.
    unsafe {
        let step = R::step(&mut cpu);
        cpu.finish(step)
    }
}

/// The handler of a `calling` row.
///
/// # Safety
/// As for [`leaf`].
unsafe fn calling<R: Row>(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) {
    // SAFETY: the caller's promise.
    unsafe {
        (*machine).meter.slice = fuel;
        if work::<R>(pc, frame, machine) {
            Cpu::new(pc, frame, machine, (*machine).meter.slice).finish(Ok(()))
        }
    }
}

/// Runs the body of a `calling` row, and says whether to go on. The fuel is in the machine meanwhile.
///
/// # Safety
/// As for [`leaf`].
#[inline(never)]
pub unsafe fn work<R: Row>(pc: *const Instruction, frame: Frame, machine: *mut Machine) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let Err(pause) = R::step(&mut Cpu::new(pc, frame, machine, 0)) else { return true };
        Cpu::new(pc, frame, machine, (*machine).meter.slice).pause(pause);
    }
    false
}

/// A fact about an operand that is worth a handler of its own. A row that ends in `[field.object.is_self]` is compiled
/// twice, and the linker picks the one that fits, so the handler never tests that flag. A fact that is not a flag is
/// named after its operand, as in `[second: Unused]`.
pub trait Specialization<T> {
    fn holds(operand: &T) -> bool;

    /// Tells the compiler what `holds` gave. Most do so by writing a constant into the handler's copy of the operand.
    ///
    /// # Safety
    /// That is what it gave for this operand.
    unsafe fn assume(operand: &mut T, holds: bool);
}

/// The specialization that a row names, or [`IsTrue`] if it names none.
pub type Named<S = IsTrue> = S;

/// Whole elements of this many bytes.
pub struct Whole<const BYTES: u32>;
/// A value of this many words.
pub struct Words<const COUNT: u32>;
pub struct IsTrue;
/// An argument that the call does not have.
pub struct Unused;
/// A direct call that has not been given its callee.
pub struct Unlinked;

impl<const BYTES: u32> Specialization<Element> for Whole<BYTES> {
    fn holds(element: &Element) -> bool {
        (element.stride, element.offset) == (BYTES, 0)
    }

    #[inline(always)]
    unsafe fn assume(element: &mut Element, holds: bool) {
        if holds {
            (element.stride, element.offset) = (BYTES, 0);
        }
    }
}

impl<const COUNT: u32> Specialization<Outs> for Words<COUNT> {
    fn holds(registers: &Outs) -> bool {
        registers.1 == COUNT
    }

    #[inline(always)]
    unsafe fn assume(registers: &mut Outs, holds: bool) {
        if holds {
            registers.1 = COUNT;
        }
    }
}

impl<const COUNT: u32> Specialization<Ins> for Words<COUNT> {
    fn holds(registers: &Ins) -> bool {
        registers.1 == COUNT
    }

    #[inline(always)]
    unsafe fn assume(registers: &mut Ins, holds: bool) {
        if holds {
            registers.1 = COUNT;
        }
    }
}

impl Specialization<bool> for IsTrue {
    fn holds(flag: &bool) -> bool {
        *flag
    }

    #[inline(always)]
    unsafe fn assume(flag: &mut bool, holds: bool) {
        *flag = holds;
    }
}

impl Specialization<In> for Unused {
    fn holds(register: &In) -> bool {
        *register == In::UNUSED
    }

    #[inline(always)]
    unsafe fn assume(register: &mut In, holds: bool) {
        if holds {
            *register = In::UNUSED;
        } else {
            // SAFETY: the caller's promise.
            unsafe { assert_unchecked(*register != In::UNUSED) }
        }
    }
}

impl Specialization<Entry> for Unlinked {
    fn holds(entry: &Entry) -> bool {
        *entry == Address::NULL
    }

    #[inline(always)]
    unsafe fn assume(entry: &mut Entry, holds: bool) {
        if holds {
            *entry = Address::NULL;
        } else {
            // SAFETY: the caller's promise.
            unsafe { assert_unchecked(*entry != Address::NULL) }
        }
    }
}

/// Defines [`Op`], a type for each row, and `function_for`. A row has up to two specializations, and its body may use
/// `?` to pause. `$handler` is `leaf` or `calling`.
macro_rules! instructions {
    (|$cpu:ident| $($handler:ident $effect:ident {$(
        $(#[$doc:meta])*
        $name:ident { $($field:ident: $ty:ty),* } $([$($($operand:ident).+ $(: $case:ty)?),+])? => $body:expr;
    )*})*) => {
        /// An instruction and its operands.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(u8)]
        pub enum Op { $($($(#[$doc])* $name { $($field: $ty),* },)*)* }

        impl Op {
            pub fn effect(&self) -> Effect {
                match self { $($(Self::$name { .. })|* => Effect::$effect,)* }
            }

            /// See [`Dataflow::each_run`](crate::ir::Dataflow::each_run).
            pub fn each_run(&mut self, mut visit: &mut dyn FnMut(Access, &mut u32, u32)) {
                match self { $($(Self::$name { $($field),* } => { $($field.each_run(&mut visit);)* })*)* }
            }

            /// Its first operand of some type.
            pub fn operand<T: 'static>(&mut self) -> Option<&mut T> {
                match self {
                    $($(Self::$name { $($field),* } => {
                        $(if let Some(found) = ($field as &mut dyn Any).downcast_mut() { return Some(found); })*
                    })*)*
                }
                None
            }
        }

        /// A type for each row. The bits of its parameter say which of its specializations hold.
        #[allow(unused_mut, unused_variables, unused_assignments, unreachable_code, unused_unsafe)]
        #[allow(clippy::diverging_sub_expression)]
        pub(super) mod rows {
            use super::*;
            $($(
                pub struct $name<const CASES: u8>;

                impl<const CASES: u8> Row for $name<CASES> {
                    const EFFECT: Effect = Effect::$effect;

                    fn is_for(op: &Op) -> bool {
                        let Op::$name { $($field),* } = *op else { return false };
                        let holding: &[bool] = &[$($(<Named<$($case)?>>::holds(&$($operand).+)),+)?];
                        holding.iter().rev().fold(0, |cases, &holds| cases << 1 | u8::from(holds)) == CASES
                    }

                    #[inline(always)]
                    unsafe fn step($cpu: &mut Cpu) -> Step {
                        let mut cases = CASES;
                        // SAFETY: the row is for this instruction, and the table keeps the invariants.
                        unsafe {
                            let Op::$name { $(mut $field),* } = *$cpu.op() else { unreachable_unchecked() };
                            $($(<Named<$($case)?>>::assume(&mut $($operand).+, cases & 1 != 0); cases >>= 1;)+)?
                            $body;
                        }
                        Ok(())
                    }
                }
            )*)*
        }

        /// The function of some kind for the row, and the specializations, of an instruction.
        #[allow(unused_variables)]
        pub(super) fn function_for<F: RowFunction>(op: &Op) -> F::Pointer {
            match *op {$($(
                Op::$name { $($field),* } => {
                    instructions!(@pick $handler $name $($(, <Named<$($case)?>>::holds(&$($operand).+))+)?)
                }
            )*)*}
        }
    };
    (@pick $handler:ident $row:ident) => { F::$handler::<rows::$row<0>>() };
    (@pick $handler:ident $row:ident, $first:expr) => {
        if $first { F::$handler::<rows::$row<1>>() } else { F::$handler::<rows::$row<0>>() }
    };
    (@pick $handler:ident $row:ident, $first:expr, $second:expr) => {
        match ($first, $second) {
            (false, false) => F::$handler::<rows::$row<0>>(),
            (true, false) => F::$handler::<rows::$row<1>>(),
            (false, true) => F::$handler::<rows::$row<2>>(),
            (true, true) => F::$handler::<rows::$row<3>>(),
        }
    };
}

pub(super) use instructions;
