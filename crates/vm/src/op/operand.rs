//! The operands of executable instructions. Each type says what an instruction does with it, which is all that the
//! linker's passes need to know of most instructions.

use std::marker::PhantomData;

use bpvm_bytecode::{BinaryOp, Builtin, UnaryOp};
use bpvm_object::{IntWidth, PinSet, Selector, TypeId};

use crate::NativeFunction;

/// The words at the start of every frame: the calling instruction, its frame, where the result goes, and how many
/// deeper calls are allowed. Parameters follow.
pub const HEADER: u32 = 4;

/// A register that is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct In(pub u32);

/// A register that is written, after all inputs have been read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Out(pub u32);

/// A register that is read and then written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct InOut(pub u32);

/// Three registers in a row, for a `Vec3`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct In3(pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Out3(pub u32);

/// Any number of registers in a row: the first, and how many.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ins(pub u32, pub u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Outs(pub u32, pub u32);

/// An object that must not be `none`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Receiver {
    pub register: u32,
    /// `self` may be used after it is destroyed.
    pub is_self: bool,
}

/// A property at a byte offset in an object's body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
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
    /// 1 for the jump that ends a turn of a loop, and otherwise 0.
    pub fuel: u32,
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

/// Rust code that an instruction runs, and where its arguments and result are.
pub struct Routine {
    pub function: NativeFunction,
    pub arguments: Box<[Typed]>,
    pub result: Option<Typed>,
    /// It changes nothing if it fails, so it can run again after a collection has made room.
    pub can_retry: bool,
}

/// The first register of a value.
#[derive(Clone, Copy, Debug)]
pub struct Typed {
    pub register: u32,
    pub ty: TypeId,
    pub is_reference: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    Update,
}

/// An operand as a pass sees it.
pub enum Part<'a> {
    /// The first of some registers in a row, and how many there are.
    Registers(Access, &'a mut u32, u32),
    Branch(&'a mut Branch),
    Top(&'a mut Top),
}

pub trait Operand {
    #[inline]
    fn visit<'a>(&'a mut self, _: &mut impl FnMut(Part<'a>)) {}
}

impl In {
    /// An argument that a call does not have.
    pub const UNUSED: Self = Self(0);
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

macro_rules! operands {
    ($($ty:ty: |$this:ident, $visit:ident| $body:expr;)*) => {
        $(impl Operand for $ty {
            #[inline]
            fn visit<'a>(&'a mut self, $visit: &mut impl FnMut(Part<'a>)) {
                let $this = self;
                $body
            }
        })*
    };
    ($($ty:ty),*) => { $(impl Operand for $ty {})* };
}

operands! {
    In: |this, visit| if *this != In::UNUSED { visit(Part::Registers(Access::Read, &mut this.0, 1)) };
    Out: |this, visit| visit(Part::Registers(Access::Write, &mut this.0, 1));
    InOut: |this, visit| visit(Part::Registers(Access::Update, &mut this.0, 1));
    In3: |this, visit| visit(Part::Registers(Access::Read, &mut this.0, 3));
    Out3: |this, visit| visit(Part::Registers(Access::Write, &mut this.0, 3));
    Ins: |this, visit| if this.1 > 0 { visit(Part::Registers(Access::Read, &mut this.0, this.1)) };
    Outs: |this, visit| if this.1 > 0 { visit(Part::Registers(Access::Write, &mut this.0, this.1)) };
    Receiver: |this, visit| visit(Part::Registers(Access::Read, &mut this.register, 1));
    Field: |this, visit| this.object.visit(visit);
    Element: |this, visit| {
        this.array.visit(visit);
        this.index.visit(visit)
    };
    Branch: |this, visit| visit(Part::Branch(this));
    Top: |this, visit| visit(Part::Top(this));
}

operands!(bool, u8, u32, u64, i64, f64, UnaryOp, BinaryOp, Builtin, Divisor, IntWidth, PinSet, Selector, TypeId);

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
