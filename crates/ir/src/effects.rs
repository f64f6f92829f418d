//! What each instruction may do besides reading and writing its words, which decides how far a pass can move it.
//!
//! Types keep the kinds of memory apart. No store to an element can reach a property, and properties at different
//! offsets are different even if two words turn out to hold the same object.

use std::ops::Range;

use bpvm_bytecode::SideEffect;
use bpvm_object::WORD;

use super::{Location, Memory, Op, Receiver, RuntimeCall};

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
#[derive(PartialEq)]
enum Region {
    /// These addresses.
    Globals(Range<usize>),
    /// These bytes of every object.
    Properties(Range<usize>),
    /// The elements of every array.
    Elements,
    Lengths,
}

impl Memory {
    /// Whether a load from it can fail.
    pub fn can_fail(self) -> bool {
        !matches!(self, Self::Global(_) | Self::Pointee(_) | Self::Object(Receiver { is_self: true, .. }))
    }
}

impl Op {
    pub fn may_write(&self) -> bool {
        matches!(self.effect(), Effect::Writes | Effect::Safepoint)
    }

    /// Whether all that it does is make a function value or a cell, so that it can go if nothing reads that.
    pub fn only_allocates(&self) -> bool {
        match self {
            Op::Runtime { call, .. } => matches!(**call, RuntimeCall::NewFunction(..)),
            _ => matches!(self, Op::NewClosure { .. } | Op::NewCell { .. }),
        }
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
            Op::Nothing {} | Op::Const { .. } | Op::Clear { .. } | Op::Move { .. } => false,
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
                | (Some(Region::Properties(written)), Region::Properties(read)) => {
                    written.start < read.end && read.start < written.end
                }
                (Some(written), read) => written == read,
                // A folded property may be anywhere in its object, and an address may point anywhere.
                (None, _) => !matches!(to.memory, Memory::Entry { .. }),
            },
            Op::Push { .. } | Op::Pop { .. } => matches!(read, Region::Elements | Region::Lengths),
            Op::Runtime { ref call, .. } => call.side_effect() >= SideEffect::ChangesReceiver,
            Op::NewClosure { .. } | Op::NewCell { .. } => false,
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
    let start = location.offset as usize;
    let end = start + if location.is_bool { 1 } else { words as usize * WORD };
    match location.memory {
        Memory::Global(address) => Some(Region::Globals(address + start..address + end)),
        Memory::Object(_) => Some(Region::Properties(start..end)),
        Memory::Element { .. } | Memory::Cell { .. } => Some(Region::Elements),
        Memory::Folded { .. } | Memory::Entry { .. } | Memory::Pointee(_) => None,
    }
}
