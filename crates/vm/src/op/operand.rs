//! The operands of executable instructions. The simple ones are those of the IR, where they name words and not registers.

use std::marker::PhantomData;

use bpvm_object::TypeId;

use crate::NativeFunction;
use crate::ir::{Access, Operand, operands};
pub use crate::ir::{In, In3, InOut, Ins, Out, Out3, Outs, Receiver};

/// The words at the start of every frame: the calling instruction, its frame, where the result goes, and how many
/// deeper calls are allowed. Parameters follow.
pub const HEADER: u32 = 4;

/// The most `f32` fields that one instruction loads or stores.
pub const F32_ROW: usize = 4;

/// A property at a byte offset in an object's body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ObjectField {
    pub object: Receiver,
    pub offset: u32,
}

/// An array's element, or the field that is `offset` bytes into it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Element {
    pub array: In,
    pub index: In,
    pub stride: u32,
    pub offset: u32,
}

/// Where a jump goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Branch {
    /// A label while the linker works, then a position, and last a distance in bytes.
    pub to: i32,
    /// It ends a turn of a script's loop.
    pub costs_fuel: bool,
}

/// The end of the running frame, where a callee's begins. It is filled in last.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Top(pub u32);

/// A constant divisor of at least 2, as a multiplication and a shift.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Divisor {
    pub value: i64,
    multiplier: u64,
}

/// The address of something that lives as long as the code does. Only the interpreter follows it.
pub struct Address<T>(usize, PhantomData<fn() -> T>);

/// A runtime call as the interpreter makes it: its Rust code, and where its arguments and result are.
pub struct Routine {
    pub function: NativeFunction,
    pub arguments: Box<[TypedRegister]>,
    pub result: Option<TypedRegister>,
    /// It changes nothing if it fails, so it can run again after a collection has made room.
    pub can_retry: bool,
}

/// The first register of a value.
#[derive(Clone, Copy, Debug)]
pub struct TypedRegister {
    pub register: u32,
    pub ty: TypeId,
    pub is_reference: bool,
    /// How many floats it is, if it is several and nothing else, and otherwise 0.
    pub floats: u16,
}

impl Divisor {
    pub fn new(value: i64) -> Option<Self> {
        (value >= 2)
            .then(|| Self { value, multiplier: ((1u128 << (64 + (value - 1).ilog2())) / value as u128) as u64 + 1 })
    }

    /// The shift to pass to [`Divisor::divide`]. An instruction keeps it in a spare byte.
    pub fn shift(self) -> u8 {
        (self.value - 1).ilog2() as u8
    }

    /// Rounds toward zero.
    #[inline(always)]
    pub fn divide(self, dividend: i64, shift: u8) -> i64 {
        let high = (u128::from(dividend.unsigned_abs()) * u128::from(self.multiplier)) >> 64;
        let magnitude = (high as u64).wrapping_shr(shift.into()) as i64;
        if dividend < 0 { -magnitude } else { magnitude }
    }
}

impl<T> Address<T> {
    pub const NULL: Self = Self(0, PhantomData);

    #[inline(always)]
    pub fn of(target: *const T) -> Self {
        Self(target.expose_provenance(), PhantomData)
    }

    #[inline(always)]
    pub fn from_word(word: usize) -> Self {
        Self(word, PhantomData)
    }

    #[inline(always)]
    pub fn word(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn pointer(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0)
    }
}

impl<T> Clone for Address<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Address<T> {}

impl<T> PartialEq for Address<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

operands! {
    ObjectField: |this, visit| this.object.each_run(visit);
    Element: |this, visit| {
        this.array.each_run(visit);
        this.index.each_run(visit);
    };
}

operands!(Branch, Top, Divisor);

impl<T> Operand for Address<T> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_divisor_agrees_with_division() {
        let near = |centre: i64| (-2..=2).filter_map(move |step| centre.checked_add(step));
        let edges = || (0..63).flat_map(|bit| near(1 << bit)).chain([7, 10, 48_271, 1_000_003]).chain(near(i64::MAX));
        for divisor in edges().filter_map(Divisor::new) {
            let multiples = near(divisor.value).chain(near(i64::MAX / divisor.value * divisor.value));
            for dividend in edges().chain(multiples).flat_map(|value| [value, -value]).chain([i64::MIN]) {
                assert_eq!(divisor.divide(dividend, divisor.shift()), dividend / divisor.value);
            }
        }
    }
}
