//! The operands of executable instructions. The simple ones are those of the IR, where they name words and not registers.

use std::marker::PhantomData;

use bpvm_object::TypeId;

use crate::NativeFunction;
use crate::ir::{Access, Operand, operands};
pub use crate::ir::{Divisor, In, In3, InOut, Ins, Out, Out3, Outs, Receiver};

/// The words at the start of every frame: the calling instruction, its frame, where the result goes, and how many
/// deeper calls are allowed. Parameters follow.
pub const HEADER: u32 = bpvm_jit::abi::header::WORDS;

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

/// The address of something that lives as long as the code does. Only the interpreter follows it.
#[repr(transparent)]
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

operands!(Branch, Top);

impl<T> Operand for Address<T> {}
