//! The data of executable code: instructions as they lie in memory, and their operands. The instruction set itself is
//! the table in `exec/instructions.rs`.

mod listing;
mod operand;

pub use operand::*;

pub use crate::exec::Op;
use crate::exec::{Handler, handler_for, handler_for_pair};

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

const _: () = assert!(size_of::<Op>() == 32);

impl Instruction {
    pub fn new(op: Op) -> Self {
        Self { handler: handler_for(&op), op }
    }

    /// An instruction that `next` follows. If the two are a common pair, it gets a handler that runs both.
    pub fn before(op: Op, next: Option<&Op>) -> Self {
        next.and_then(|next| handler_for_pair(&op, next)).map_or_else(|| Self::new(op), |handler| Self { handler, op })
    }
}

impl Op {
    pub fn branch(&mut self) -> Option<&mut Branch> {
        self.operand()
    }

    /// Whether it calls a handler of an event. An error goes no further than that.
    pub fn is_emit(&self) -> bool {
        matches!(self, Op::CallValue { is_handler: true, .. })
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
