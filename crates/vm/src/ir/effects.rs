//! What each instruction may do besides reading and writing its words, which decides how far a pass can move it.
//!
//! Types keep the kinds of memory apart. No store to an element can reach a property, and properties at different
//! offsets are different even if two words turn out to hold the same object.

use bpvm_bytecode::{BinaryOp, Builtin, SideEffect, UnaryOp};

use super::{ConstOp, Location, Memory, Op};

/// Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    Pure,
    /// It reads the heap, and cannot fail.
    Reads,
    Fails,
    Writes,
    /// The collector may run, so it has to be told which words hold references.
    Safepoint,
    /// It jumps, returns, or is jumped to.
    Control,
}

/// The part of the heap that a load reads.
#[derive(Clone, Copy, PartialEq)]
enum Region {
    Globals(Bytes),
    /// These bytes of every object.
    Properties(Bytes),
    /// The elements of every array.
    Elements,
    Lengths,
}

#[derive(Clone, Copy, PartialEq)]
struct Bytes {
    start: usize,
    len: usize,
}

impl Op {
    pub fn effect(&self) -> Effect {
        use Op::*;
        let pure_if = |never_fails: bool| if never_fails { Effect::Pure } else { Effect::Fails };
        match *self {
            Nothing {} | Const { .. } | Move { .. } | GetByte { .. } | SetByte { .. } => Effect::Pure,
            CompareInt { .. } | CompareFloat { .. } => Effect::Pure,
            AddVec3 { .. } | SubVec3 { .. } | ScaleVec3 { .. } | DotVec3 { .. } => Effect::Pure,
            Unary { op, .. } => pure_if(!matches!(op, UnaryOp::NegInt | UnaryOp::FloatToInt)),
            Binary { op, .. } => {
                use BinaryOp::*;
                pure_if(matches!(op, BitAnd | BitOr | BitXor | AddFloat | SubFloat | MulFloat | DivFloat | RemFloat))
            }
            BinaryConst { op, .. } => pure_if(!matches!(op, ConstOp::AddInt(_) | ConstOp::MulInt(_))),
            Maths { function, .. } => pure_if(Builtin::from(function).info().effect == SideEffect::Pure),

            SameText { .. } | SameObject { .. } | IsGone { .. } | IsFunctionGone { .. } => Effect::Reads,
            IsInstance { .. } | CastObject { .. } | Time { .. } | FrameNumber { .. } => Effect::Reads,
            StringLen { .. } | ArrayLen { .. } => Effect::Reads,
            MapLen { .. } | MapHas { .. } | MapGet { .. } | MapStamp { .. } => Effect::Reads,
            Load { from, .. } => match from.memory {
                Memory::Global(_) | Memory::Pointee(_) => Effect::Reads,
                Memory::Object(object) if object.is_self => Effect::Reads,
                Memory::Object(_) | Memory::Folded { .. } | Memory::Element { .. } | Memory::Entry { .. } => {
                    Effect::Fails
                }
            },
            CheckObject { .. } | CheckClass { .. } | LoadNarrow { .. } => Effect::Fails,

            Store { .. } | StoreNarrow { .. } | Pop { .. } | NextEntry { .. } | Burn {} | CloseCursor {} => {
                Effect::Writes
            }
            New { .. } | Push { .. } | MapSet { .. } => Effect::Safepoint,
            Call { .. } | CallMethod { .. } | CallValue { .. } | Runtime { .. } => Effect::Safepoint,

            Return { .. } | Unreachable {} | Label { .. } | Jump { .. } | Branch { .. } | Switch { .. } => {
                Effect::Control
            }
            NextInt { .. } | NextIntInclusive { .. } | NextElement { .. } => Effect::Control,
            OpenCursor { .. } | NextAtCursor { .. } | NextHandler { .. } => Effect::Control,
        }
    }

    pub fn may_write(&self) -> bool {
        matches!(self.effect(), Effect::Writes | Effect::Safepoint)
    }

    /// Whether it may move or remove the elements of an array, or wait while other code does.
    pub fn may_move_elements(&self) -> bool {
        match self {
            Op::Runtime { call, .. } => call.side_effect() >= SideEffect::MovesElements,
            _ => matches!(self, Op::Pop { .. } | Op::Call { .. } | Op::CallMethod { .. } | Op::CallValue { .. }),
        }
    }

    /// Whether it computes the same result each time, until something [`changes`](Op::changes) it or writes its inputs.
    pub fn is_repeatable(&self) -> bool {
        match self {
            Op::Nothing {} | Op::Const { .. } | Op::Move { .. } => false,
            Op::Unary { .. } | Op::Binary { .. } | Op::BinaryConst { .. } | Op::Maths { .. } => true,
            _ => self.region_read().is_some() || self.effect() == Effect::Pure,
        }
    }

    /// Whether running it can change the result of `reader`, a repeatable instruction.
    pub fn changes(&self, reader: &Op) -> bool {
        let Some(read) = reader.region_read() else { return false };
        match *self {
            Op::Store { to, src, .. } => match (region(to, src.1), read) {
                (Some(Region::Globals(written)), Region::Globals(read))
                | (Some(Region::Properties(written)), Region::Properties(read)) => written.overlaps(read),
                (Some(written), _) => written == read,
                // A folded property may be anywhere in its object, and an address may point anywhere.
                (None, _) => !matches!(to.memory, Memory::Entry { .. }),
            },
            Op::Push { .. } | Op::Pop { .. } => matches!(read, Region::Elements | Region::Lengths),
            Op::Runtime { ref call, .. } => call.side_effect() >= SideEffect::ChangesReceiver,
            Op::New { .. } | Op::MapSet { .. } | Op::NextEntry { .. } | Op::Burn {} | Op::CloseCursor {} => false,
            _ => self.may_write(),
        }
    }

    fn region_read(&self) -> Option<Region> {
        match *self {
            Op::Load { dst, from } => region(from, dst.1),
            Op::ArrayLen { .. } => Some(Region::Lengths),
            _ => None,
        }
    }
}

fn region(location: Location, words: u32) -> Option<Region> {
    let (offset, len) = (location.offset as usize, location.bytes(words));
    match location.memory {
        Memory::Global(address) => Some(Region::Globals(Bytes { start: address + offset, len })),
        Memory::Object(_) => Some(Region::Properties(Bytes { start: offset, len })),
        Memory::Element { .. } => Some(Region::Elements),
        Memory::Folded { .. } | Memory::Entry { .. } | Memory::Pointee(_) => None,
    }
}

impl Bytes {
    fn overlaps(self, other: Self) -> bool {
        self.start < other.start + other.len && other.start < self.start + self.len
    }
}
