//! How the table in `handlers` becomes functions, one for each instruction.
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

use super::cpu::{Cpu, Step};
use super::registers::Frame;
use crate::Machine;
use crate::op::{Address, Branch, Element, Entry, In, Instruction, ObjectField, Op, Receiver};

/// A row of the table in `handlers`, compiled for one choice of its specializations.
pub trait Row {
    #[cfg_attr(not(optimized), expect(dead_code, reason = "only pairs ask"))]
    fn is_for(op: &Op) -> bool;

    /// # Safety
    /// The row is for the instruction that is running.
    unsafe fn step(cpu: &mut Cpu) -> Step;
}

/// The handler of a `leaf` row.
///
/// # Safety
/// The row is for the instruction at `pc`, which is running in this frame.
pub unsafe fn single<R: Row>(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) {
    let mut cpu = Cpu::new(pc, frame, machine, fuel);
    // SAFETY: the caller's promise.
    unsafe {
        let step = R::step(&mut cpu);
        cpu.finish(step)
    }
}

/// A fact about an operand that is worth a handler of its own. The row `LoadField { dst, field } [field: OfSelf]` is
/// compiled twice, and the linker picks the one that fits, so the handler never tests `is_self`.
pub trait Specialization<T> {
    fn holds(operand: &T) -> bool;

    /// Tells the compiler what `holds` gave. Most do so by writing a constant into the handler's copy of the operand.
    ///
    /// # Safety
    /// That is what it gave for this operand.
    unsafe fn assume(operand: &mut T, holds: bool);
}

/// A jump that ends a turn of a loop.
pub struct CostsFuel;
/// An object that needs no check.
pub struct OfSelf;
/// Whole elements of this many bytes.
pub struct Whole<const BYTES: u32>;
pub struct IsTrue;
/// An argument that the call does not have.
pub struct Unused;
/// A direct call that has not been given its callee.
pub struct Unlinked;

impl Specialization<Branch> for CostsFuel {
    fn holds(branch: &Branch) -> bool {
        branch.fuel != 0
    }

    #[inline(always)]
    unsafe fn assume(branch: &mut Branch, holds: bool) {
        branch.fuel = holds.into();
    }
}

impl Specialization<Receiver> for OfSelf {
    fn holds(receiver: &Receiver) -> bool {
        receiver.is_self
    }

    #[inline(always)]
    unsafe fn assume(receiver: &mut Receiver, holds: bool) {
        receiver.is_self = holds;
    }
}

impl Specialization<ObjectField> for OfSelf {
    fn holds(field: &ObjectField) -> bool {
        field.object.is_self
    }

    #[inline(always)]
    unsafe fn assume(field: &mut ObjectField, holds: bool) {
        field.object.is_self = holds;
    }
}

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

/// Defines `handler_for`. A row is an instruction's pattern, the specializations of up to two operands in brackets,
/// and a body that may use `?` to pause.
macro_rules! handlers {
    (
        |$cpu:ident|
        leaf { $($leaf:ident { $($field:ident),* } $([$($operand:ident: $case:ty),+])? => $body:expr;)* }
        calling { $($calling:ident { $($own:ident),* } => $work:expr;)* }
    ) => {
        /// A type for each `leaf` row. The bits of its parameter say which of its specializations hold.
        #[allow(unused_mut, unused_variables, unused_assignments, unreachable_code, unused_unsafe)]
        #[allow(clippy::diverging_sub_expression)]
        pub(super) mod rows {
            use super::*;
            $(
                pub struct $leaf<const CASES: u8>;

                impl<const CASES: u8> Row for $leaf<CASES> {
                    fn is_for(op: &Op) -> bool {
                        let Op::$leaf { $($field,)* .. } = op else { return false };
                        let holding: &[bool] = &[$($(<$case>::holds($operand)),+)?];
                        holding.iter().rev().fold(0, |cases, &holds| cases << 1 | u8::from(holds)) == CASES
                    }

                    #[inline(always)]
                    unsafe fn step($cpu: &mut Cpu) -> Step {
                        let mut cases = CASES;
                        // SAFETY: the row is for this instruction, and the table keeps the invariants.
                        unsafe {
                            let Op::$leaf { $(mut $field,)* .. } = *$cpu.op() else { unreachable_unchecked() };
                            $($(<$case>::assume(&mut $operand, cases & 1 != 0); cases >>= 1;)+)?
                            $body;
                        }
                        Ok(())
                    }
                }
            )*
        }

        /// The function that runs an instruction.
        #[allow(non_snake_case, unused_variables, unreachable_code, clippy::diverging_sub_expression)]
        pub fn handler_for(op: &Op) -> Handler {
            match op {
                $(Op::$leaf { $($field,)* .. } => handlers!(@pick $leaf $($(, <$case>::holds($operand))+)?),)*
                $(Op::$calling { .. } => {
                    #[inline(always)]
                    unsafe fn step($cpu: &Cpu) -> Step {
                        // SAFETY: the row is for this instruction, and the table keeps the invariants.
                        unsafe {
                            let Op::$calling { $($own,)* .. } = *$cpu.op() else { unreachable_unchecked() };
                            $work;
                        }
                        Ok(())
                    }
                    /// Says whether to go on. The fuel is in the machine meanwhile.
                    #[inline(never)]
                    unsafe fn work(pc: *const Instruction, frame: Frame, machine: *mut Machine) -> bool {
                        // SAFETY: the instruction is running.
                        unsafe {
                            let Err(pause) = step(&Cpu::new(pc, frame, machine, 0)) else { return true };
                            Cpu::new(pc, frame, machine, (*machine).meter.slice).pause(pause);
                        }
                        false
                    }
                    unsafe fn $calling(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) {
                        // SAFETY: the instruction is running.
                        unsafe {
                            (*machine).meter.slice = fuel;
                            if work(pc, frame, machine) {
                                Cpu::new(pc, frame, machine, (*machine).meter.slice).finish(Ok(()))
                            }
                        }
                    }
                    $calling
                })*
            }
        }
    };
    (@pick $row:ident) => { single::<rows::$row<0>> };
    (@pick $row:ident, $first:expr) => { if $first { single::<rows::$row<1>> } else { single::<rows::$row<0>> } };
    (@pick $row:ident, $first:expr, $second:expr) => {
        match ($first, $second) {
            (false, false) => single::<rows::$row<0>>,
            (true, false) => single::<rows::$row<1>>,
            (false, true) => single::<rows::$row<2>>,
            (true, true) => single::<rows::$row<3>>,
        }
    };
}

pub(super) use handlers;
