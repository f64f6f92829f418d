//! The instructions of the IR. A row is `Name { operands } => effect;`. Each instruction reads all of its inputs before
//! it writes an output.

use bpvm_bytecode::BinaryOp::{self, *};
use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{Builtin, Comparison, SideEffect, UnaryOp};
use bpvm_object::{ClassId, ClosureShape, IntWidth, PinSet, Selector, TypeId};

use super::Effect::{self, *};
use super::RuntimeCall;
use super::listing::Listed;
use super::operand::*;

macro_rules! ops {
    ($($(#[$doc:meta])* $variant:ident { $($field:ident: $ty:ty),* } => $effect:expr;)*) => {
        #[derive(Clone, PartialEq)]
        pub enum Op { $($(#[$doc])* $variant { $($field: $ty),* },)* }

        impl Op {
            #[allow(unused_variables)]
            pub fn effect(&self) -> Effect {
                match self { $(Self::$variant { $($field),* } => $effect,)* }
            }

            /// See [`Dataflow::each_run`](super::Dataflow::each_run).
            pub fn each_run(&mut self, visit: &mut impl FnMut(Access, &mut u32, u32)) {
                match self { $(Self::$variant { $($field),* } => { $($field.each_run(visit);)* })* }
            }

            /// Its name, and its operands with theirs.
            pub(super) fn parts(&self) -> (&'static str, Vec<(&'static str, &dyn Listed)>) {
                match self {
                    $(Self::$variant { $($field),* } => (stringify!($variant), vec![$((stringify!($field), $field)),*]),)*
                }
            }
        }
    };
}

ops! {
    /// What a pass leaves where it has removed an instruction.
    Nothing {} => Pure;
    /// The bits of a word of any type. A reference is to one of the function's roots.
    Const { dst: Out, value: u64 } => Pure;
    Move { dst: Outs, src: Ins } => Pure;
    /// Sets the words of a large value to 0.
    Clear { dst: Outs } => Pure;
    /// Reads a `bool` that is packed `shift` bits into a struct's word.
    GetByte { dst: Out, src: In, shift: u8 } => Pure;
    /// Gives `word` with one packed `bool` replaced.
    SetByte { dst: Out, word: In, src: In, shift: u8 } => Pure;

    Unary { dst: Out, op: UnaryOp, src: In } => fails_if(matches!(op, UnaryOp::NegInt | UnaryOp::FloatToInt));
    Binary { dst: Out, op: BinaryOp, a: In, b: In } =>
        fails_if(!matches!(op, BitAnd | BitOr | BitXor | AddFloat | SubFloat | MulFloat | DivFloat | RemFloat));
    /// `b` is the bits of a constant. The operator adds or multiplies, divides an int by at least 2 or takes that
    /// remainder, or shifts by less than 64.
    BinaryConst { dst: Out, op: BinaryOp, a: In, b: u64 } => fails_if(matches!(op, AddInt | MulInt));
    /// The operands past the function's own are unused.
    Maths { dst: Out, function: MathsFn, a: In, b: In, c: In } =>
        fails_if(Builtin::from(*function).info().effect != SideEffect::Pure);
    /// Compares ints, or tests any two words of one type for having the same bits.
    CompareInt { dst: Out, op: Comparison, a: In, b: In } => Pure;
    CompareFloat { dst: Out, op: Comparison, a: In, b: In } => Pure;

    /// Arithmetic on three floats at once. Other vector operations are lowered axis by axis.
    AddVec3 { dst: Out3, a: In3, b: In3 } => Pure;
    SubVec3 { dst: Out3, a: In3, b: In3 } => Pure;
    ScaleVec3 { dst: Out3, a: In3, b: In } => Pure;
    DotVec3 { dst: Out, a: In3, b: In3 } => Pure;
    /// Functions of the prelude's `Quat`, which is four floats. The VM has them in `library::rotations`.
    QuatFromAxisAngle { dst: Outs, axis: In3, angle: In } => Pure;
    MulQuat { dst: Outs, a: Ins, b: Ins } => Pure;
    RotateVec3 { dst: Out3, rotation: Ins, vector: In3 } => Pure;

    SameText { dst: Out, a: In, b: In } => Reads;
    /// Destroyed objects all equal `none`.
    SameObject { dst: Out, a: In, b: In } => Reads;
    /// Whether an object is `none` or destroyed.
    IsGone { dst: Out, src: In } => Reads;
    /// Whether a function value is `none`, or a method of a destroyed object.
    IsFunctionGone { dst: Out, src: In } => Reads;
    IsInstance { dst: Out, src: In, class: ClassId } => Reads;
    /// Whether an object, which must not be `none`, is of this very class.
    HasClass { dst: Out, object: In, class: ClassId } => Reads;
    /// Copies an object whose class has just been tested. No pass follows this copy, so nothing that relies on the class can pass the test.
    Narrow { dst: Out, object: In } => Reads;
    /// The object if it is of the class, and otherwise `none`.
    CastObject { dst: Out, src: In, class: ClassId } => Reads;
    /// The object if its class implements the interface, and otherwise `none`.
    CastToInterface { dst: Out, src: In, interface: TypeId } => Reads;
    /// Fails if an object is `none` or destroyed.
    CheckObject { object: Receiver } => Fails;
    /// Fails if a class value is `none`.
    CheckClass { class: In } => Fails;
    /// Fails unless an optional or an enum has this tag.
    CheckTag { tag: In, expected: u32, is_optional: bool } => Fails;
    /// `captures` is the record of its `self` and its variables.
    NewClosure { dst: Out, shape: ClosureShape, captures: Ins } => Safepoint;
    /// Reads that record. It is the first instruction of a closure's code, whose first argument is the closure.
    LoadCaptures { dst: Outs } => Reads;
    /// Allocates an array of the type `ty` with one element, which is `stride` bytes long.
    NewCell { dst: Out, ty: TypeId, src: Ins, stride: u32 } => Safepoint;
    /// Allocates an object whose class has plain instances, which are a copy of the bytes of its default object.
    New { dst: Out, class: ClassId, pins: PinSet, bytes: u32 } => Safepoint;

    Load { dst: Outs, from: Location } => if from.memory.can_fail() { Fails } else { Reads };
    /// `barrier` is the type of the value if it holds references, which the collector must see before they are overwritten.
    Store { to: Location, src: Ins, barrier: Option<TypeId> } => Writes;
    /// Rust fields that are narrower than a word. An int that does not fit where it goes is a failure.
    LoadF32 { dst: Out, object: Receiver, offset: u32 } => Fails;
    StoreF32 { object: Receiver, offset: u32, src: In } => Writes;
    LoadNarrow { dst: Out, object: Receiver, offset: u32, width: IntWidth } => Fails;
    StoreNarrow { object: Receiver, offset: u32, width: IntWidth, src: In } => Writes;
    /// `time()`.
    Time { dst: Out } => Reads;
    /// `frame()`.
    FrameNumber { dst: Out } => Reads;
    /// A number that tells the waits which began before an `emit` from those that begin during it.
    Timestamp { dst: Out } => Reads;
    /// How many tasks await an event.
    Listeners { dst: Out } => Reads;

    /// The number of characters.
    StringLen { dst: Out, string: In } => Reads;
    ArrayLen { dst: Out, array: In } => Reads;
    /// `stride` is the bytes in an element, here and below. It is 1 for a `bool`, and otherwise whole words.
    Push { array: In, src: Ins, stride: u32 } => Safepoint;
    /// Takes the last element off, and gives the address where it lies until the next safepoint.
    Pop { dst: Out, array: In, stride: u32, element: TypeId } => Writes;
    MapLen { dst: Out, map: In } => Reads;
    MapHas { dst: Out, map: In, key: Ins } => Reads;
    MapGet { dst: Outs, map: In, key: Ins, fallback: Ins } => Reads;
    /// `dst` is an optional.
    MapFind { dst: Outs, map: In, key: Ins } => Reads;
    /// Adds an entry, or replaces its value.
    MapSet { map: In, key: Ins, src: Ins } => Safepoint;
    /// A number that changes whenever a key is added or removed.
    MapStamp { dst: Out, map: In } => Reads;
    /// Moves `cursor` to a map's next entry. `dst` is the key and then the value, and may be read only if `found`. Fails if
    /// the map no longer has this stamp.
    NextEntry { found: Out, dst: Outs, map: In, cursor: InOut, stamp: In } => Writes;

    /// Calls a known function. A call of any kind costs a unit of fuel, and counts as `levels` toward the limit on depth:
    /// one for itself, and one for each inlined call round it.
    Call { dst: Outs, target: CallTarget, arguments: Box<[Ins]>, levels: u8, running: Running } => Safepoint;
    /// Calls whichever method the receiver's class has. The arguments are those after the receiver.
    CallMethod { dst: Outs, receiver: Receiver, selector: Selector, arguments: Box<[Ins]>, levels: u8, running: Running } =>
        Safepoint;
    /// Calls a function value. If a handler of an event fails, the error is logged and the caller goes on.
    CallValue { dst: Outs, function: In, arguments: Box<[Ins]>, levels: u8, is_handler: bool, running: Running } =>
        Safepoint;
    /// Calls Rust.
    Runtime { dst: Option<ResultVar>, call: Box<RuntimeCall>, arguments: Box<[Var]>, running: Running } => Safepoint;
    /// Pays the unit of fuel for a call that was inlined.
    Burn {} => Writes;
    Return { src: Ins } => Control;
    /// Follows a call that always fails.
    Unreachable {} => Control;

    Label { label: Label } => Control;
    Jump { to: Edge } => Control;
    /// Jumps if `condition`, a `bool`, equals `when`.
    Branch { condition: In, when: bool, to: Edge } => Control;
    /// Takes the edge at a position, which is in range.
    Switch { value: In, to: Box<[Edge]> } => Control;
    /// Adds 1, and jumps if `counter < end` still holds.
    NextInt { counter: InOut, end: In, to: Edge } => Control;
    /// If `counter < last`, adds 1 and jumps.
    NextIntInclusive { counter: InOut, last: In, to: Edge } => Control;
    /// If one more step is short of `end`, or on it if `inclusive`, takes that step and jumps.
    NextStep { counter: InOut, end: In, step: In, inclusive: bool, to: Edge } => Control;
    /// If `index` is in range, reads that element, adds 1 and jumps.
    NextElement { dst: Outs, array: In, index: InOut, stride: u32, to: Edge } => Control;
    /// Jumps if the array is empty. Otherwise it opens a cursor: a position that the array adjusts when its elements move.
    /// Cursors nest, and the instructions below work on the innermost.
    OpenCursor { array: In, at_end: bool, if_empty: Edge } => Control;
    /// [`Op::NextElement`] at the cursor. It can give the element's position too.
    NextAtCursor { dst: Outs, position: Option<Out>, stride: u32, to: Edge } => Control;
    /// [`Op::NextAtCursor`] for the handlers of an event. It stops at the next cursor out, which is on the same array.
    NextHandler { dst: Out, to: Edge } => Control;
    /// Jumps unless a handler is `none`, belongs to a destroyed object, or starts a task.
    JumpIfPlain { handler: In, to: Edge } => Control;
    CloseCursor {} => Writes;
}

fn fails_if(can_fail: bool) -> Effect {
    if can_fail { Fails } else { Pure }
}

/// One list of the instructions that jump serves both kinds of borrow.
macro_rules! edges_of {
    ($op:expr, $one:path, $none:expr) => {
        match $op {
            Op::Switch { to, .. } => to,
            Op::Jump { to }
            | Op::Branch { to, .. }
            | Op::NextInt { to, .. }
            | Op::NextIntInclusive { to, .. }
            | Op::NextStep { to, .. }
            | Op::JumpIfPlain { to, .. }
            | Op::NextElement { to, .. }
            | Op::OpenCursor { if_empty: to, .. }
            | Op::NextAtCursor { to, .. }
            | Op::NextHandler { to, .. } => $one(to),
            _ => $none,
        }
    };
}

impl Op {
    /// Where it can jump to.
    pub fn edges(&self) -> &[Edge] {
        edges_of!(self, std::slice::from_ref, &[])
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        edges_of!(self, std::slice::from_mut, &mut [])
    }

    /// For a call, the objects that methods are running on meanwhile.
    pub fn running(&self) -> Option<&Running> {
        match self {
            Self::Call { running, .. } | Self::CallMethod { running, .. } => Some(running),
            Self::CallValue { running, .. } | Self::Runtime { running, .. } => Some(running),
            _ => None,
        }
    }

    /// Whether the next instruction can run after it.
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Return { .. } | Self::Unreachable {} | Self::Jump { .. } | Self::Switch { .. })
    }
}
