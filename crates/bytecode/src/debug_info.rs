//! What a debugger needs to know of a body: where its statements begin, and which locals are in scope.

use crate::{Bytecode, Instr, Reg, RelativeSpan};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DebugInfo {
    /// In the order of their instructions.
    pub stops: Vec<StopPoint>,
    /// In the order in which they come into scope.
    pub locals: Vec<LocalScope>,
}

/// A place where a debugger can stop: the start of a statement, an `else if` or an arm's value, or the test for a loop's next turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StopPoint {
    /// The instruction that runs next.
    pub instr: u32,
    /// The statement, up to its block if it has one.
    pub span: RelativeSpan,
    /// The jump by which a loop is entered at its test. It does not stop here, since the loop's statement has just stopped.
    pub passed_by: Option<u32>,
}

/// A local, and the instructions that it is in scope for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocalScope {
    pub register: Reg,
    /// Whether a closure shares it, so that its register holds a [cell](crate::Capture) and not the value.
    pub is_cell: bool,
    pub start: u32,
    /// The first instruction after its scope.
    pub end: u32,
}

impl DebugInfo {
    /// The locals that are in scope at an instruction, outermost first.
    pub fn locals_at(&self, instr: u32) -> impl Iterator<Item = &LocalScope> {
        self.locals.iter().filter(move |local| (local.start..local.end).contains(&instr))
    }

    pub(crate) fn is_same_apart_from_spans(&self, other: &Self) -> bool {
        let place = |stop: &StopPoint| (stop.instr, stop.passed_by);
        self.locals == other.locals && self.stops.iter().map(place).eq(other.stops.iter().map(place))
    }
}

impl Bytecode {
    /// Whether some loop goes over the array or map in a register, and so relies on the register keeping it.
    pub fn is_looped_over(&self, register: Reg) -> bool {
        self.instrs.iter().any(|instr| match *instr {
            Instr::BeginElements { array: source, .. } | Instr::BeginEntries { map: source, .. } => source == register,
            _ => false,
        })
    }
}
