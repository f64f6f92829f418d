//! Failures, put into words. A handler notes as little as it can, and the names and values involved are worked out here,
//! afterwards. See [`exec`](super) for the invariants.

use bpvm_bytecode::{ArithmeticError, Callee, Instr, disasm};
use bpvm_object::{Fault, Map};

use super::stack::Stack;
use crate::op::Ins;
use crate::{Error, Machine};

/// Why the interpreter stopped, in as little as it takes to work out the message afterwards.
pub enum Trap {
    Arithmetic(ArithmeticError),
    /// What was used is `none`, or else destroyed.
    Gone {
        is_destroyed: bool,
    },
    Index {
        index: i64,
        len: usize,
    },
    ReadOnlyMap,
    Folded,
    EmptyArray,
    OtherVariant,
    MissingKey {
        map: u64,
        key: Ins,
    },
    MapChanged,
    StackFull,
    Error(Error),
}

impl Trap {
    pub const NONE: Self = Self::Gone { is_destroyed: false };
    pub const DESTROYED: Self = Self::Gone { is_destroyed: true };
}

impl From<Error> for Trap {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Machine {
    /// # Safety
    /// The stack records the instruction that trapped, and its registers are as it found them.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn explain(&mut self, trap: Trap) -> Error {
        let (function, position) = self.code.locate(self.stack.stop.op);
        let is_arithmetic = matches!(trap, Trap::Arithmetic(_));
        let site = if is_arithmetic { function.arithmetic_site_at(position) } else { function.site_at(position) };
        let schema = self.heap.schema();
        let sources = &schema.program().sources;
        // The prelude's own names would mean nothing to whoever called it.
        let subject = match (function.subject(schema, site), function.instr(schema, site), &trap) {
            (Some(span), ..) if !span.file.is_prelude() => format!("`{}`", disasm::abridged(sources.text(span))),
            (_, Some(Instr::Call { callee: Callee::Value(_), .. }), _) => "the function to call".into(),
            (.., Trap::Index { .. }) => "the array".into(),
            (.., Trap::MissingKey { .. }) => "the map".into(),
            (.., Trap::MapChanged) => "that was passed".into(),
            _ => "the value".into(),
        };
        let mut error = match trap {
            Trap::Error(error) => error,
            Trap::StackFull => Stack::full(),
            Trap::Arithmetic(error) => error.into(),
            Trap::ReadOnlyMap => Fault::ReadOnly("map").into(),
            Trap::Folded => Fault::Folded.into(),
            Trap::Gone { is_destroyed: false } => Error::script(format_args!("{subject} is none")),
            Trap::Gone { is_destroyed: true } => {
                Error::script(format_args!("{subject} is none: its object was destroyed"))
            }
            Trap::Index { index, len } => {
                Error::script(format_args!("index {index} is out of range for {subject}, whose length is {len}"))
            }
            Trap::EmptyArray => Error::script("cannot `pop` an empty array"),
            Trap::OtherVariant => Error::script(format_args!("{subject} is another variant")),
            Trap::MapChanged => Error::script(format_args!(
                "the map {subject} changed during a loop over it: a key was added or removed"
            )),
            Trap::MissingKey { map, key } => {
                // SAFETY: the instruction's operands are a map and a key of its key type.
                let key = unsafe {
                    let ty = Map::from_word(&self.heap, map).entry_types().0;
                    self.heap.read(ty, self.stack.stop.frame.at(key.0).cast())
                };
                let key = key.quote_start(self.heap.typing(), disasm::SHOWN_CHARACTERS);
                Error::script(format_args!("{subject} has no key {key}"))
            }
        };
        self.add_trace(&mut error);
        if is_arithmetic {
            // A fused instruction may overflow at another site than the one that the trace has for it.
            let innermost = function.trace(schema, function.site_at(position)).count();
            error.trace.splice(..innermost, function.trace(schema, site));
        }
        error
    }
}
