//! What machine code and the VM agree on.
//!
//! A compiled function takes the address of its frame, the fuel, and its first [`ARGUMENT_WORDS`] of arguments. Any others are in the
//! frame. It gives back the fuel, and then its result if that has at most [`RESULT_WORDS`]. A larger one goes where the frame's
//! header says. Negative fuel means that the call has not ended, and that the machine's [`Exit`] says why. The address of the
//! machine stays in a register of its own.
//!
//! Rust calls a function through its *trampoline*, an `extern "C" fn(machine, frame, head) -> bool`, which takes the arguments from the
//! frame and writes the result as the interpreter would. It gives whether the call has ended. `head` matters only for the code of a loop,
//! and is the position of the label at which to begin.

pub const ARGUMENT_WORDS: u32 = 4;
pub const RESULT_WORDS: u32 = 4;

/// The most words in the frame of a compiled function, with the arguments of its callees. Such a frame can be larger than that of
/// fused code, but at the default limit on depth, frames of this size cannot fill the VM's stack.
pub const MOST_FRAME_WORDS: u32 = 512;

/// The words of a frame's header.
pub mod header {
    /// The address of the call instruction. A return goes to the one after it.
    pub const CALL: u32 = 0;
    /// The address of the caller's frame.
    pub const CALLER: u32 = 1;
    /// The address of the caller's register for the result.
    pub const RESULT: u32 = 2;
    /// How many deeper calls the limit on depth allows.
    pub const LEVELS_LEFT: u32 = 3;
    /// How many there are. The arguments follow.
    pub const WORDS: u32 = 4;
}

/// The part of the machine in which machine code says why it has stopped, or which helper it wants called from a cold path.
#[repr(C)]
pub struct Exit {
    pub reason: Reason,
    /// The address of that helper, and what it gave.
    pub helper: usize,
    pub status: Status,
    /// The address of one of the interpreter's instructions, and of its frame.
    pub instruction: usize,
    pub frame: usize,
    /// For [`Reason::Index`].
    pub index: i64,
    pub len: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Reason {
    /// The interpreter is to go on at the instruction.
    Interpret,
    /// A helper has [failed](Status::Failed), and has recorded that itself.
    Helper,
    /// The instruction has failed in this way, as it has for each reason below.
    Overflow,
    DivisionByZero,
    Shift,
    NotAnInt,
    EmptyRange,
    None,
    Destroyed,
    Index,
    OtherVariant,
}

/// What a *helper* gives. That is an `extern "C" fn(machine, frame, instruction) -> Status`, which never unwinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Status {
    Done,
    /// The instruction has taken its jump, and paid for that.
    Jumped,
    Failed,
}

/// Polling the profiler at each line would slow machine code by a fifth. So while a profile is being taken a function has two versions, and
/// the machine says which is wanted. A version calls only its own kind, and exits at its next refill of fuel once the other is wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Alertness {
    /// It polls in a few places, or without a profile in none.
    #[default]
    Resting,
    /// A sample is near.
    Awake,
}

/// Where things are in the VM. Offsets are in bytes, from the start of the machine unless they say otherwise.
#[derive(Clone, Copy)]
pub struct Layout {
    pub heap: usize,
    pub exit: usize,
    pub fuel: usize,
    /// The lowest address that the thread's stack pointer may have in a function that calls others.
    pub stack_floor: usize,
    pub time: usize,
    pub frame_number: usize,
    pub timestamp: usize,
    pub listeners: usize,
    /// The address of the profiler's signal, which is a word that is not 0 when it is raised.
    pub signal: usize,
    /// The [`Alertness`] that is wanted.
    pub alertness: usize,
    /// The count of bytes ever allocated at which the profiler wants a sample.
    pub sample_due_at: usize,
    /// The [tables](bpvm_object::ExposedVec) of entry points for closures, and for functions with no receiver.
    pub closures: usize,
    pub named_functions: usize,
    /// From a direct call instruction: its callee's entry point, or 0.
    pub callee_of_call: usize,
    /// From an entry point: the address of the function's machine code for each [`Alertness`], or 0.
    pub code_of_entry: [isize; 2],
    /// A call is left to the interpreter unless the callee would have this many levels left.
    pub least_levels: i64,
    /// The addresses of two helpers. One pays for the unit that has overdrawn the fuel, and the other polls the profiler.
    pub refill: usize,
    pub poll: usize,
}

impl Default for Exit {
    fn default() -> Self {
        Self { reason: Reason::Interpret, helper: 0, status: Status::Done, instruction: 0, frame: 0, index: 0, len: 0 }
    }
}
