//! How the table in `handlers` becomes functions, one for each instruction.
//!
//! An instruction carries the address of its handler, and a handler ends by calling the next one, which the compiler
//! makes a jump. Against one `match` in a loop, that is two processor instructions of dispatch in place of seven, and
//! it lets the linker pick a handler that is compiled for a *case*: a field of `self`, a jump that costs no fuel.
//!
//! A call becomes a jump only if the caller has lent out nothing on its stack. So a `quick` handler calls nothing at
//! all, and a `calling` one keeps its work in a separate function. Should a compiler still leave a call, the stack
//! unwinds whenever a slice of fuel runs out. See [`exec`](super) for the invariants.

use crate::op::{Address, Branch, Element, Entry, Field, In, Receiver};

/// Something about an operand that is worth a handler of its own.
pub trait Case<T> {
    fn holds(operand: &T) -> bool;

    /// Tells the compiler what `holds` gave, by writing it into a copy of the operand.
    fn assume(operand: &mut T, holds: bool);
}

/// A jump that ends a turn of a loop.
pub struct Loops;
/// An object that needs no check.
pub struct OfSelf;
/// Whole elements of this many bytes.
pub struct Whole<const BYTES: u32>;
pub struct IsTrue;
pub struct Unused;
pub struct Unlinked;

impl Case<Branch> for Loops {
    fn holds(branch: &Branch) -> bool {
        branch.fuel != 0
    }

    #[inline(always)]
    fn assume(branch: &mut Branch, holds: bool) {
        branch.fuel = holds.into();
    }
}

impl Case<Receiver> for OfSelf {
    fn holds(receiver: &Receiver) -> bool {
        receiver.is_self
    }

    #[inline(always)]
    fn assume(receiver: &mut Receiver, holds: bool) {
        receiver.is_self = holds;
    }
}

impl Case<Field> for OfSelf {
    fn holds(field: &Field) -> bool {
        field.object.is_self
    }

    #[inline(always)]
    fn assume(field: &mut Field, holds: bool) {
        field.object.is_self = holds;
    }
}

impl<const BYTES: u32> Case<Element> for Whole<BYTES> {
    fn holds(element: &Element) -> bool {
        (element.stride, element.offset) == (BYTES, 0)
    }

    #[inline(always)]
    fn assume(element: &mut Element, holds: bool) {
        if holds {
            (element.stride, element.offset) = (BYTES, 0);
        }
    }
}

impl Case<bool> for IsTrue {
    fn holds(flag: &bool) -> bool {
        *flag
    }

    #[inline(always)]
    fn assume(flag: &mut bool, holds: bool) {
        *flag = holds;
    }
}

impl Case<In> for Unused {
    fn holds(register: &In) -> bool {
        *register == In::UNUSED
    }

    #[inline(always)]
    fn assume(register: &mut In, holds: bool) {
        if holds {
            *register = In::UNUSED;
        }
    }
}

impl Case<Entry> for Unlinked {
    fn holds(entry: &Entry) -> bool {
        *entry == Address::NULL
    }

    #[inline(always)]
    fn assume(entry: &mut Entry, holds: bool) {
        if holds {
            *entry = Address::NULL;
        }
    }
}

/// Defines `handler_for`. A row is an instruction's pattern, the cases of up to two operands in brackets, and a body
/// that may use `?` to pause.
macro_rules! handlers {
    (
        |$cpu:ident|
        quick { $($quick:ident { $($field:ident),* } $([$($operand:ident: $case:ty),+])? => $body:expr;)* }
        calling { $($calling:ident { $($own:ident),* } => $work:expr;)* }
    ) => {
        /// The function that runs an instruction.
        #[allow(non_snake_case, unused_mut, unused_variables, unused_assignments, unreachable_code, unused_unsafe)]
        #[allow(clippy::diverging_sub_expression)]
        pub fn handler_for(op: &Op) -> Handler {
            match op {
                $(Op::$quick { $($field,)* .. } => {
                    #[inline(always)]
                    unsafe fn step($cpu: &mut Cpu, mut cases: u8) -> Step {
                        // SAFETY: an instruction is given only its own handler, and the table keeps the invariants.
                        unsafe {
                            let Op::$quick { $(mut $field,)* .. } = (*$cpu.pc).op else { unreachable_unchecked() };
                            $($(<$case>::assume(&mut $operand, cases & 1 != 0); cases >>= 1;)+)?
                            $body;
                        }
                        Ok(())
                    }
                    unsafe fn $quick<const CASES: u8>(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) {
                        let mut cpu = Cpu::new(pc, frame, machine, fuel);
                        // SAFETY: the instruction is running.
                        unsafe {
                            let step = step(&mut cpu, CASES);
                            cpu.finish(step)
                        }
                    }
                    handlers!(@pick $quick $($(, <$case>::holds($operand))+)?)
                })*
                $(Op::$calling { .. } => {
                    #[inline(always)]
                    unsafe fn step($cpu: &Cpu) -> Step {
                        // SAFETY: as above.
                        unsafe {
                            let Op::$calling { $($own,)* .. } = (*$cpu.pc).op else { unreachable_unchecked() };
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
    (@pick $name:ident) => { $name::<0> };
    (@pick $name:ident, $first:expr) => { [$name::<0> as Handler, $name::<1>][usize::from($first)] };
    (@pick $name:ident, $first:expr, $second:expr) => {
        [$name::<0> as Handler, $name::<1>, $name::<2>, $name::<3>][usize::from($first) + 2 * usize::from($second)]
    };
}

pub(super) use handlers;
