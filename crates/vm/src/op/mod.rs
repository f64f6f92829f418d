//! Executable instructions: what the linker makes of bytecode, and all that the interpreter runs.
//!
//! They work on untyped one-word registers, with offsets and addresses in place of names. The linker's
//! [back end](crate::link) selects them from the IR, and `exec::handlers` says what each one does.
//!
//! A general instruction such as `Binary` can do everything; a special one is there because profiles asked for it.

mod listing;
mod operand;

use std::any::Any;

use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{BinaryOp, UnaryOp};
use bpvm_object::{Class, IntWidth, PinSet, Selector, TypeId};
pub use operand::*;

use crate::exec::{Handler, handler_for};
use crate::ir::{Access, Effect, Operand};
use crate::link::Linked;

/// The first instruction of a linked function.
pub type Entry = Address<Instruction>;

/// An instruction as it runs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instruction {
    pub handler: Handler,
    pub op: Op,
}

/// The bits of a comparison's `holds`: the orders for which its result is true.
pub mod order {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;
    pub const ANY: u8 = LESS | EQUAL | GREATER | UNORDERED;
}

macro_rules! ops {
    ($($effect:ident { $($(#[$doc:meta])* $variant:ident { $($field:ident: $ty:ty),* })* })*) => {
        /// Fields are laid out in order, so small ones go first.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(u8)]
        pub enum Op { $($($(#[$doc])* $variant { $($field: $ty),* },)*)* }

        impl Op {
            pub fn effect(&self) -> Effect {
                match self { $($(Self::$variant { .. })|* => Effect::$effect,)* }
            }

            /// Visits each operand that is a run of registers: how it is used, its first register, and its length.
            pub fn each_run(&mut self, mut visit: &mut dyn FnMut(Access, &mut u32, u32)) {
                match self { $($(Self::$variant { $($field),* } => { $($field.each_run(&mut visit);)* })*)* }
            }

            /// Its first operand of some type.
            fn operand<T: 'static>(&mut self) -> Option<&mut T> {
                match self {
                    $($(Self::$variant { $($field),* } => {
                        $(if let Some(found) = ($field as &mut dyn Any).downcast_mut() { return Some(found); })*
                    })*)*
                }
                None
            }
        }
    };
}

const _: () = assert!(size_of::<Op>() == 32);

ops! {
    Pure {
        /// What a pass leaves where it has taken an instruction out.
        Nothing {}
        Const { dst: Out, value: u64 }
        Move { dst: Out, src: In }
        MoveTwo { dst: Out, src: In, other_dst: Out, other_src: In }
        MoveMany { dst: Outs, src: Ins }
        /// Reads a `bool` that is packed in a struct's word.
        GetByte { shift: u8, dst: Out, src: In }
        /// Gives `word` with one packed `bool` replaced.
        SetByte { shift: u8, dst: Out, word: In, src: In }

        AddFloat { dst: Out, a: In, b: In }
        SubFloat { dst: Out, a: In, b: In }
        MulFloat { dst: Out, a: In, b: In }
        DivFloat { dst: Out, a: In, b: In }
        AddFloatConst { dst: Out, a: In, b: f64 }
        MulFloatConst { dst: Out, a: In, b: f64 }
        /// `a * b + c`, rounded twice, like the two instructions that it stands for.
        MulAdd { dst: Out, a: In, b: In, c: In }
        /// `c - a * b`.
        MulSub { dst: Out, a: In, b: In, c: In }
        MulConstAdd { dst: Out, a: In, c: In, b: f64 }
        /// `a * b + c * d`.
        MulAddMul { dst: Out, a: In, b: In, c: In, d: In }
        IntToFloat { dst: Out, src: In }
        Sqrt { dst: Out, src: In }
        MinFloat { dst: Out, a: In, b: In }
        MaxFloat { dst: Out, a: In, b: In }

        And { dst: Out, a: In, b: In }
        Or { dst: Out, a: In, b: In }
        Xor { dst: Out, a: In, b: In }
        ShiftLeftConst { count: u8, dst: Out, a: In }
        ShiftRightConst { count: u8, dst: Out, a: In }
        DivIntConst { shift: u8, dst: Out, a: In, b: Divisor }
        RemIntConst { shift: u8, dst: Out, a: In, b: Divisor }
        MinInt { dst: Out, a: In, b: In }
        MaxInt { dst: Out, a: In, b: In }

        /// See [`order`]. It also tests any two words for equality.
        CompareInt { holds: u8, dst: Out, a: In, b: In }
        CompareFloat { holds: u8, dst: Out, a: In, b: In }

        AddVec3 { dst: Out3, a: In3, b: In3 }
        SubVec3 { dst: Out3, a: In3, b: In3 }
        MulVec3 { dst: Out3, a: In3, b: In }
        /// `c + a * b`.
        MulAddVec3 { dst: Out3, a: In3, b: In, c: In3 }
        DotVec3 { dst: Out, a: In3, b: In3 }
    }

    Reads {
        SameText { dst: Out, a: In, b: In }
        /// Destroyed objects all equal `none`.
        SameObject { dst: Out, a: In, b: In }
        IsGone { dst: Out, src: In }
        /// Whether a function value is `none`, or a method of a destroyed object.
        IsFunctionGone { dst: Out, src: In }
        IsInstance { dst: Out, src: In, class: Address<Class> }
        /// The object if it is of the class, and otherwise `none`.
        CastObject { dst: Out, src: In, class: Address<Class> }
        ArrayLen { dst: Out, src: In }
        StringLen { dst: Out, src: In }
        MapLen { dst: Out, map: In }
        MapHas { dst: Out, map: In, key: Ins }
        /// For values of one word.
        MapGet { dst: Out, map: In, key: Ins, fallback: In }
        MapGetMany { dst: Outs, map: In, key: Ins, fallback: Ins }
        MapStamp { dst: Out, map: In }
        /// `time()` and `frame()`.
        LoadTime { dst: Out }
        LoadFrameNumber { dst: Out }

        LoadGlobal { dst: Out, global: Address<u64> }
        LoadGlobalBool { dst: Out, global: Address<u64> }
        LoadGlobals { dst: Outs, global: Address<u64> }
        LoadAt { dst: Outs, address: In, offset: u32 }
        LoadBoolAt { dst: Out, address: In, offset: u32 }
    }

    Fails {
        Unary { op: UnaryOp, dst: Out, src: In }
        Binary { op: BinaryOp, dst: Out, a: In, b: In }
        Maths { function: MathsFn, dst: Out, a: In, b: In, c: In }
        AddInt { dst: Out, a: In, b: In }
        SubInt { dst: Out, a: In, b: In }
        MulInt { dst: Out, a: In, b: In }
        DivInt { dst: Out, a: In, b: In }
        RemInt { dst: Out, a: In, b: In }
        AddIntConst { dst: Out, a: In, b: i64 }
        MulIntConst { dst: Out, a: In, b: i64 }
        AbsInt { dst: Out, src: In }
        FloatToInt { dst: Out, src: In }

        CheckObject { object: Receiver }
        CheckClass { class: In }

        LoadField { dst: Out, field: ObjectField }
        LoadFieldBool { dst: Out, field: ObjectField }
        LoadFieldVec3 { dst: Out3, field: ObjectField }
        /// Rust fields that are narrower than a register.
        LoadFieldF32 { dst: Out, field: ObjectField }
        LoadFieldNarrow { width: IntWidth, dst: Out, field: ObjectField }
        /// Reads a word of a `@fold` property through the fold table of the object's class.
        LoadFolded { dst: Out, object: Receiver, slot: u32, offset: u32 }
        /// `a` and a property.
        AddFloatField { dst: Out, a: In, field: ObjectField }
        SubFloatField { dst: Out, a: In, field: ObjectField }
        MulFloatField { dst: Out, a: In, field: ObjectField }
        /// `a` and a `@fold` property, read through the fold table.
        AddFloatFolded { dst: Out, a: In, object: Receiver, slot: u32 }
        MulFloatFolded { dst: Out, a: In, object: Receiver, slot: u32 }
        LoadElement { dst: Out, element: Element }
        LoadElementBool { dst: Out, element: Element }
        LoadElements { dst: Outs, element: Element }
        MapLoad { dst: Outs, map: In, key: Ins, offset: u32 }

        /// An address for the `…At` instruction that follows. With `writes`, it fails on what is read-only.
        FieldAddress { dst: Out, object: Receiver }
        FoldedAddress { writes: bool, dst: Out, object: Receiver, slot: u32 }
        ElementAddress { writes: bool, dst: Out, element: Element }
        EntryAddress { writes: bool, dst: Out, map: In, key: Ins }
    }

    Writes {
        /// Starts a function whose frame is too large for the check that every call makes.
        Reserve { words: u32 }
        /// Pays for an inlined call.
        Burn {}
        /// Breaks up long straight code, in case its handlers are filling the thread's stack.
        CheckStack {}

        StoreGlobal { src: In, global: Address<u64> }
        StoreGlobalBool { src: In, global: Address<u64> }
        StoreGlobalReference { src: In, global: Address<u64> }
        /// For a value that holds no reference.
        StoreGlobals { src: Ins, global: Address<u64> }
        StoreField { field: ObjectField, src: In }
        StoreFieldBool { field: ObjectField, src: In }
        StoreFieldReference { field: ObjectField, src: In }
        StoreFieldVec3 { field: ObjectField, src: In3 }
        StoreFieldF32 { field: ObjectField, src: In }
        StoreFieldNarrow { width: IntWidth, field: ObjectField, src: In }
        /// `+=` and `-=` on a property.
        AddToFieldInt { field: ObjectField, src: In }
        AddConstToFieldInt { field: ObjectField, b: i64 }
        AddToFieldFloat { field: ObjectField, src: In }
        SubFromFieldFloat { field: ObjectField, src: In }
        MulAddToField { field: ObjectField, a: In, b: In }
        StoreElement { element: Element, src: In }
        StoreElementBool { element: Element, src: In }
        StoreElementReference { element: Element, src: In }
        /// For a value that holds no reference.
        StoreElements { element: Element, src: Ins }

        StoreAt { address: In, offset: u32, src: Ins }
        StoreBoolAt { address: In, offset: u32, src: In }
        /// The barrier, for a value that is about to be overwritten.
        ShadeAt { address: In, offset: u32, ty: TypeId }
        /// `dst` is the key and then the value. It may be read only if `found`.
        NextEntry { found: Out, dst: Outs, map: In, cursor: InOut, stamp: In }
        /// Takes the last element off, and gives the address where it still lies.
        Pop { dst: Out, src: In, stride: u32, ty: TypeId }
        /// Ends the loop that has the innermost cursor.
        CloseLoop {}
    }

    Safepoint {
        /// For a class whose instances are a plain copy of its default object.
        New { dst: Out, pins: PinSet, class: Address<Class> }
        Push { array: In, src: In }
        PushBool { array: In, src: In }
        PushMany { array: In, src: Ins }
        MapSet { map: In, key: Ins, src: Ins, top: Top }
        Native { top: Top, routine: Address<Routine> }

        /// Calls copy `first` and `second` into the callee's frame; any further words are there already. `levels`
        /// counts this call and the inlined ones round it. `entry` is null until the callee is linked.
        Call { levels: u8, dst: Outs, first: In, second: In, top: Top, entry: Entry }
        CallMethod { levels: u8, dst: Outs, receiver: Receiver, second: In, top: Top, selector: Selector }
        /// Its arguments start at the callee's second word, which leaves the first for a receiver. If a handler
        /// fails, the caller goes on as if it had returned.
        CallValue { levels: u8, is_handler: bool, dst: Outs, function: In, first: In, second: In, top: Top }
    }

    Control {
        /// Stands before a function's first instruction, so that the [`Linked`] of an entry point can be found at once.
        Header { owner: Address<Linked> }
        /// It is gone before the code runs.
        Label { label: u32 }
        Return { src: In }
        ReturnMany { src: Ins }
        ReturnNothing {}
        /// Where a call from Rust returns to.
        Exit {}
        /// Follows a call that always fails.
        Unreachable {}

        Jump { to: Branch }
        JumpIf { condition: In, to: Branch }
        JumpUnless { condition: In, to: Branch }
        JumpLess { a: In, b: In, to: Branch }
        JumpLessOrEqual { a: In, b: In, to: Branch }
        JumpEqual { a: In, b: In, to: Branch }
        JumpNotEqual { a: In, b: In, to: Branch }
        JumpLessConst { a: In, to: Branch, b: i64 }
        JumpGreaterConst { a: In, to: Branch, b: i64 }
        JumpEqualConst { a: In, to: Branch, b: i64 }
        JumpNotEqualConst { a: In, to: Branch, b: i64 }
        /// These jump if their test gives `when`. With NaN, `!(a < b)` is not `b <= a`.
        JumpLessFloat { when: bool, a: In, b: In, to: Branch }
        JumpLessOrEqualFloat { when: bool, a: In, b: In, to: Branch }
        JumpLessFloatConst { when: bool, a: In, to: Branch, b: f64 }
        JumpGreaterFloatConst { when: bool, a: In, to: Branch, b: f64 }
        JumpGone { when: bool, src: In, to: Branch }
        JumpElement { when: bool, element: Element, to: Branch }
        /// Takes the jump of the `value`th `Case` after it.
        Switch { value: In }
        Case { is_last: bool, to: Branch }

        NextInt { counter: InOut, end: In, to: Branch }
        NextIntInclusive { counter: InOut, last: In, to: Branch }
        NextElement { dst: Out, src: In, index: InOut, to: Branch }
        /// For elements of any size.
        NextElements { dst: Outs, src: In, index: InOut, stride: u32, to: Branch }
        /// Jumps if the array is empty. Otherwise it gives a loop a cursor, which follows the array's changes and is the
        /// innermost until it is closed.
        OpenLoop { at_end: bool, src: In, if_empty: Branch }
        /// `NextElement` and `NextElements` for the loop that has the innermost cursor.
        NextAtCursor { dst: Out, to: Branch }
        NextManyAtCursor { dst: Outs, stride: u32, to: Branch }
        /// Like `NextAtCursor`, but stops at the position of the next cursor out, which is on the same array.
        NextHandler { dst: Out, to: Branch }
    }
}

impl Instruction {
    pub fn new(op: Op) -> Self {
        Self { handler: handler_for(&op), op }
    }

    /// An instruction that may run the one after it too.
    #[cfg_attr(not(optimized), expect(unused_variables, reason = "pairs only slow an unoptimised build down"))]
    pub fn before(op: Op, next: Option<&Op>) -> Self {
        #[cfg(optimized)]
        if let Some(handler) = next.and_then(|next| crate::exec::handler_for_pair(&op, next)) {
            return Self { handler, op };
        }
        Self::new(op)
    }
}

impl Op {
    pub fn branch(&mut self) -> Option<&mut Branch> {
        self.operand()
    }

    pub fn top(&mut self) -> Option<&mut Top> {
        self.operand()
    }

    /// Whether the next instruction can follow it. To a pass, a `Switch` is a row of conditional jumps.
    pub fn falls_through(&self) -> bool {
        use Op::*;
        let leaves = matches!(self, Return { .. } | ReturnMany { .. } | ReturnNothing {} | Unreachable {});
        !leaves && !matches!(self, Jump { .. } | Case { is_last: true, .. })
    }
}
