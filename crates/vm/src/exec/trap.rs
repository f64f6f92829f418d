//! Failures, put into words. A handler notes as little as it can, and the names and values involved are worked out here,
//! afterwards. See [`exec`](super) for the invariants.

use bpvm_bytecode::{ArithmeticError, disasm};
use bpvm_object::{Fault, Map};

use super::stack::Stack;
use crate::op::Ins;
use crate::{Error, Machine};

/// Why the interpreter stopped, in as little as it takes to work out the message afterwards.
pub enum Trap {
    Arithmetic(ArithmeticError),
    /// This word was used, and is `none` or destroyed.
    Gone(u64),
    Index {
        index: i64,
        len: usize,
    },
    ReadOnlyMap,
    Folded,
    EmptyArray,
    MissingKey {
        map: u64,
        key: Ins,
    },
    MapChanged,
    TooDeep,
    StackFull,
    Error(Error),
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
        let subject = function.subject(schema, site).map(|span| disasm::abridged(sources.text(span)));
        let subject = subject.map_or_else(|| "the value".into(), |text| format!("`{text}`"));
        let message = match trap {
            Trap::Error(error) => return self.traced(error),
            Trap::TooDeep => return self.traced(self.stack.too_deep()),
            Trap::StackFull => return self.traced(Stack::full()),
            Trap::Arithmetic(error) => error.to_string(),
            Trap::Gone(0) => format!("{subject} is none"),
            Trap::Gone(_) => format!("{subject} is none: its object was destroyed"),
            Trap::Index { index, len } => format!("index {index} is out of range for {subject}, whose length is {len}"),
            Trap::ReadOnlyMap => Fault::ReadOnly("map").to_string(),
            Trap::Folded => Fault::Folded.to_string(),
            Trap::EmptyArray => "cannot `pop` an empty array".into(),
            Trap::MapChanged => format!("the map {subject} changed during a loop over it: a key was added or removed"),
            Trap::MissingKey { map, key } => {
                // SAFETY: the instruction's operands are a map and a key of its key type.
                let key = unsafe {
                    let ty = Map::from_word(&self.heap, map).entry_types().0;
                    self.heap.read(ty, self.stack.stop.frame.at(key.0).cast())
                };
                format!("{subject} has no key {}", key.quote_start(self.heap.typing(), disasm::SHOWN_CHARACTERS))
            }
        };
        let mut error = self.traced(Error::script(message));
        let innermost = function.trace(schema, function.site_at(position)).count();
        error.trace.splice(..innermost, function.trace(schema, site));
        error
    }
}
