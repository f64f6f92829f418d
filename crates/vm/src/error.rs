//! Why a call ended early, and where the script was.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::{fmt, io};

use bpvm_bytecode::{ArithmeticError, Function, Sources, Span};
use bpvm_object::{Fault, Heap, Object, OutOfMemory, Root, Value};

/// A runtime error. It is one word, so that a `Result` costs nothing while there is none.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", .0.message)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone, Debug)]
pub struct ErrorDetails {
    pub kind: ErrorKind,
    pub message: String,
    /// The innermost call first. It is empty if no script was running.
    pub trace: Vec<TraceFrame>,
    /// The files that the trace points into, which a reload may since have replaced.
    pub sources: Sources,
    /// The host's own error, if a native failed with one.
    pub cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    /// The other errors of the same call, none of which has others of its own.
    pub others: Vec<Error>,
    /// The object whose turn, handler or task it ended.
    pub object: Option<Root>,
    /// The handle of the task that it ended.
    pub task: Option<Root>,
    /// Whether it has paused that actor or task until the next reload.
    pub has_paused: bool,
    /// Whether it ended only a handler or a task, and the [call from Rust](crate::Machine::reporting) that it came from went on.
    pub is_contained: bool,
    /// Set if the fuel that ran out was only that of [one turn](crate::Config::turn_fuel), which is now over.
    pub(crate) is_past: bool,
    /// Set once a debugger has been told of it, so that it does not stop again in each native that passes it on.
    pub(crate) is_observed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The script, or a native on its behalf, did something that cannot be done.
    Script,
    Fuel,
    Memory,
    Depth,
    Interrupted,
    /// Rust code that the script called has panicked.
    Panic,
    /// `print` could not write.
    Output(io::ErrorKind),
    /// The request cannot be met while a script is running.
    Busy,
}

/// A call that was under way.
#[derive(Clone, Debug)]
pub struct TraceFrame {
    pub function: Arc<Function>,
    /// Where it had got to. A native function has no source.
    pub span: Option<Span>,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let (message, (trace, sources, cause, others, object, task, is_past, is_observed)) =
            (message.to_string(), Default::default());
        Self(Box::new(ErrorDetails {
            kind,
            message,
            trace,
            sources,
            cause,
            others,
            object,
            task,
            has_paused: false,
            is_contained: false,
            is_past,
            is_observed,
        }))
    }

    #[cold]
    pub fn script(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Script, message)
    }

    /// For a call by name whose function takes from `least` to `most` arguments.
    #[cold]
    pub fn wrong_count(callee: &str, least: usize, most: usize, given: usize) -> Self {
        let count = if least == most { most.to_string() } else { format!("{least} to {most}") };
        let plural = if most == 1 { "" } else { "s" };
        Self::script(format_args!("`{callee}` takes {count} argument{plural}, but got {given}"))
    }

    /// Adds the heap's limit to the message of an out-of-memory error. The allocator's error carries no data, to be cheap.
    pub(crate) fn name_heap_limit(&mut self, bytes: usize) {
        if self.kind == ErrorKind::Memory && self.message.ends_with(&Fault::OutOfMemory.to_string()) {
            let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
            let whole = units.into_iter().find(|&(shift, _)| bytes.trailing_zeros() >= shift);
            let (shift, unit) = whole.unwrap_or((0, "bytes"));
            self.message += &format!(" of {} {unit}", bytes >> shift);
        }
    }

    /// Says whose code failed, here and in the attached errors, unless something nearer to the failure has done so.
    #[cold]
    pub(crate) fn note_origin(&mut self, heap: &Heap, object: Option<Object<'_>>, task: Option<Object<'_>>) {
        if self.object.is_none() && self.task.is_none() {
            let root = |object: Object<'_>| heap.root(&Value::Object(object)).ok();
            (self.object, self.task) = (object.and_then(root), task.and_then(root));
        }
        for other in &mut self.others {
            other.note_origin(heap, object, task);
        }
    }

    /// Makes one error of any number. It is the first of them, or else the last fatal one, with the others attached.
    pub fn join(errors: Vec<Self>) -> Result<(), Self> {
        let mut all: Vec<Self> = errors.into_iter().flat_map(Self::flatten).collect();
        if all.is_empty() {
            return Ok(());
        }
        let mut first = all.remove(all.iter().rposition(Self::is_fatal).unwrap_or(0));
        first.others = all;
        Err(first)
    }

    /// This error, and then those that were attached to it.
    pub fn flatten(mut self) -> impl Iterator<Item = Self> {
        let others = std::mem::take(&mut self.others);
        std::iter::once(self).chain(others)
    }

    /// Whether it ends the code that ran a handler or resumed a task, and not only that handler or task.
    pub fn is_fatal(&self) -> bool {
        self.stops_everything() || matches!(self.kind, ErrorKind::Memory | ErrorKind::Depth)
    }

    /// Whether running more script now would only fail in the same way, or go against the host's wish.
    pub fn stops_everything(&self) -> bool {
        matches!(self.kind, ErrorKind::Fuel | ErrorKind::Interrupted | ErrorKind::Output(_)) && !self.is_past
    }
}

impl Deref for Error {
    type Target = ErrorDetails;

    fn deref(&self) -> &ErrorDetails {
        &self.0
    }
}

impl DerefMut for Error {
    fn deref_mut(&mut self) -> &mut ErrorDetails {
        &mut self.0
    }
}

impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        let kind = match fault {
            Fault::OutOfMemory | Fault::TooMuchText => ErrorKind::Memory,
            Fault::OutOfFuel => ErrorKind::Fuel,
            Fault::Interrupted => ErrorKind::Interrupted,
            Fault::DefaultPanicked(_) => ErrorKind::Panic,
            _ => ErrorKind::Script,
        };
        Self::new(kind, fault)
    }
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Fault::OutOfMemory.into()
    }
}

impl From<ArithmeticError> for Error {
    fn from(error: ArithmeticError) -> Self {
        Self::script(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(ErrorKind::Output(error.kind()), format_args!("cannot write the program's output: {error}"))
    }
}
