//! Why an operation on the heap failed.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{Name, Type};

/// An allocation would pass the heap's limit. A collection may make room for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

/// A failed operation. It has changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("out of memory: the heap is at its limit")]
    OutOfMemory,
    #[error("out of memory: these strings share their bytes, and together are longer than the heap's limit")]
    TooMuchText,
    #[error("index {index} is out of range for a length of {len}")]
    Index { index: i64, len: usize },
    #[error("the index range {from}..{to} does not fit a length of {len}")]
    Range { from: i64, to: i64, len: usize },
    #[error("this {0} is read-only, because it belongs to a constant or a folded property")]
    ReadOnly(&'static str),
    #[error("this folded property is a constant of the object's class, which does not mark it `dynamic`")]
    Folded,
    #[error("a map cannot store under the key `none`")]
    NoneKey,
    #[error("values are nested past the limit of {VALUE_NESTING} levels; one may contain itself")]
    TooDeep,
    #[error("expected `{expected}`, found `{found}`")]
    Mismatch { expected: Box<Type>, found: Box<str> },
    #[error("overflow: {value} does not fit in `{ty}`")]
    OutOfRange { value: Box<str>, ty: &'static str },
    /// The host's code has refused a value, for this reason.
    #[error("{0}")]
    Refused(Box<str>),
    #[error("`{0}` is opaque, so only the host can make one or end it")]
    Opaque(Name),
    #[error("the `Default` of the native class `{0}` panicked")]
    DefaultPanicked(&'static str),
    #[error("out of fuel: these values share so many parts that comparing them would pass the limit")]
    OutOfFuel,
    #[error("the script was interrupted")]
    Interrupted,
    #[error("the object was destroyed")]
    Destroyed,
    #[error("`{0}` is an abstract class, so it cannot be created")]
    Abstract(Name),
    #[error(
        "the enum `{0}` is too large: its variants cannot share their room, and together they pass the limit of 4 MiB"
    )]
    TooLarge(Name),
}

impl From<OutOfMemory> for Fault {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

/// Runs a host's code, and gives the message of its panic if it has one. Nothing unwinds out of this.
#[inline(always)]
pub fn catch_panic<R>(run: impl FnOnce() -> R) -> Result<R, String> {
    panic::catch_unwind(AssertUnwindSafe(run)).map_err(message_of)
}

/// Runs some of the host's code where nothing may unwind, as in a reload or a save. The error is what to say of a panic.
pub fn guarded<R>(run: impl FnOnce() -> R) -> Result<R, String> {
    catch_panic(run).map_err(|message| format!("native code panicked: {message}"))
}

#[cold]
fn message_of(mut payload: Box<dyn Any + Send>) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref::<&str>().copied());
    let message = text.unwrap_or("no message").to_owned();
    // A payload is the host's value too, so its `Drop` may panic in turn.
    while let Err(next) = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))) {
        payload = next;
    }
    message
}
