//! Handlers that run two instructions, which saves the jump between them.
//!
//! They are made by the compiler from the rows of `instructions`, for every pair of the commonest instructions, so they
//! add nothing to the instruction set. The second instruction stays where it is, for jumps that land on it, and
//! failures are reported at whichever one fails. See [`exec`](super) for the invariants.

use super::cpu::{Cpu, Handler};
use super::dispatch::Row;
use super::instructions::rows::*;
use super::registers::Frame;
use crate::Machine;
use crate::op::{Instruction, Op};

macro_rules! pairs {
    (first: $($only_first:ty),*; anywhere: $($first:ty),*; second: $($second:ty),*;) => {
        /// The handler for an instruction together with the one after it, if there is one.
        pub fn handler_for_pair(first: &Op, second: &Op) -> Option<Handler> {
            fn after<First: Row>(second: &Op) -> Option<Handler> {
                $(if <$first>::is_for(second) { return Some(pair::<First, $first>); })*
                $(if <$second>::is_for(second) { return Some(pair::<First, $second>); })*
                None
            }
            // In an unoptimised build, pairs only cost time to compile and to link.
            if cfg!(optimized) {
                $(if <$only_first>::is_for(first) { return after::<$only_first>(second); })*
                $(if <$first>::is_for(first) { return after::<$first>(second); })*
            }
            None
        }
    };
}

// The number has a bit for each of the row's specializations. `LoadField<1>` is a load from `self`, and `JumpLess<1>` is
// a jump that costs fuel.
pairs! {
    first:
        LoadCapture<0>, LoadCaptures<1>, LoadCaptures<2>, CompareIntConst<0>, OpenCursor<0>, CloseCursor<0>,
        JumpIf<0>, JumpUnless<0>;
    anywhere:
        Const<0>, Move<0>, AddInt<0>, SubInt<0>, MulInt<0>, AddIntConst<0>, MulIntConst<0>, RemIntConst<0>, IntToFloat<0>,
        AddFloat<0>, SubFloat<0>, MulFloat<0>, DivFloat<0>, MulFloatConst<0>, MulAdd<0>, MulSub<0>,
        LoadGlobal<0>, LoadField<0>, LoadField<1>, StoreField<0>, StoreField<1>, LoadElement<0>, LoadElement<1>,
        LoadCell<0>, AddConstToFieldInt<0>, JumpLessOrEqual<0>, JumpLessConst<0>, JumpGreaterConst<0>;
    second:
        Jump<0>, JumpIf<0>, JumpUnless<0>, JumpLess<0>, JumpLess<1>, JumpLessOrEqual<1>, JumpEqual<0>, JumpNotEqual<0>,
        JumpLessFloatConst<0>, JumpGreaterFloatConst<0>, NextInt<1>, NextElement<1>, NextAtCursor<1>,
        StoreGlobal<0>, StoreCell<0>, CallValue<0>, CallValue<2>, CallValue<3>, Return<0>;
}

/// # Safety
/// As for any [`Handler`], and the two instructions at `pc` are those of the rows.
unsafe fn pair<First: Row, Second: Row>(pc: *const Instruction, frame: Frame, machine: *mut Machine, fuel: i64) {
    let mut cpu = Cpu::new(pc, frame, machine, fuel);
    // SAFETY: the caller's promise, and the second runs only if the first goes on to it.
    unsafe {
        let step = First::step(&mut cpu);
        if step.is_err() || cpu.has_jumped {
            return cpu.finish(step);
        }
        std::mem::forget(step);
        let mut cpu = Cpu::new(cpu.next, cpu.frame, machine, cpu.fuel);
        let step = Second::step(&mut cpu);
        cpu.finish(step)
    }
}
