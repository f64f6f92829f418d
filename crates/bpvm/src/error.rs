//! The one error type. It wraps the machine's, so an error keeps its kind, its cause and its stack trace however often
//! it passes between Rust and script. The kinds that the machine does not know travel as its cause.

use std::error::Error as StdError;
use std::fmt::{self, Write};
use std::sync::Arc;

use bpvm_bytecode::Type;
use bpvm_compiler::Code;
use bpvm_object::{Fault, OutOfMemory};
use bpvm_vm as vm;

use crate::{Diagnostic, Handle, Location, Task};

/// How many calls a long trace shows at each end.
const TRACE_ENDS: usize = 8;

/// The result of anything that can fail here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something failed. The VM is still usable after any error.
///
/// `Display` gives one line. [`render`](Self::render) and `Debug` give the whole report, with the source and the
/// stack trace.
pub struct Error(pub(crate) vm::Error);

/// What sort of [`Error`] it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The host's classes or functions break a rule, such as two having one name.
    Definition,
    /// The loader could not read a file that the host named.
    Unreadable,
    /// The program does not compile. See [`Error::diagnostics`].
    Compile,
    /// A script did something that cannot be done, or called `error`.
    Script,
    /// A native returned an error of its own, which is the [`source`](StdError::source).
    Native,
    /// A native panicked.
    Panic,
    /// No class, member, function or global has that name, or no state of that type is lent.
    NotFound,
    /// A value has the wrong type or does not fit, or a call has the wrong number of arguments.
    Type,
    /// A handle's object was destroyed.
    Destroyed,
    /// A handle belongs to another VM.
    WrongVm,
    /// The program cannot change while a script call is running.
    Busy,
    /// The fuel ran out.
    Fuel,
    /// The heap is at its limit.
    Memory,
    /// Calls are nested too deeply.
    Depth,
    /// An [`Interrupt`](crate::Interrupt) stopped the script.
    Interrupted,
    /// `print` could not write.
    Output(std::io::ErrorKind),
    /// The writer or reader of a save failed.
    Io(std::io::ErrorKind),
    /// A save is damaged, or has a newer format than this build reads.
    BadSave,
}

/// A call that was under way when an [`Error`] happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// `Class.method` or `function`.
    pub function: String,
    /// Where it had got to. A native has no location.
    pub location: Option<Location>,
}

/// What this crate adds to the machine's error.
#[derive(Debug, thiserror::Error)]
#[error("{self:?}")]
pub(crate) enum Detail {
    Kind(ErrorKind),
    Diagnostics(Vec<Diagnostic>),
    /// A value needs this type, which the heap has not met yet. The caller can add it and try again.
    UnknownType(Type),
    /// A native was called that only a file of declarations stands in for.
    NeedsHost,
}

impl Error {
    /// An error for a native to return, from a message or from any other error.
    pub fn new(cause: impl Into<Box<dyn StdError + Send + Sync>>) -> Self {
        cause.into().downcast::<Self>().map_or_else(|cause| Self::with_cause(cause.to_string(), cause), |own| *own)
    }

    /// Says what was being done, in front of the message. The kind stays, so a conversion that lacked memory is still retried.
    #[cold]
    pub fn context(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// What sort of error it is.
    pub fn kind(&self) -> ErrorKind {
        match (self.detail(), self.0.kind) {
            (Some(Detail::Kind(kind)), _) => *kind,
            (Some(Detail::Diagnostics(all)), _) if all.iter().any(Diagnostic::is_unreadable) => ErrorKind::Unreadable,
            (Some(Detail::Diagnostics(_)), _) => ErrorKind::Compile,
            (Some(Detail::UnknownType(_)), _) => ErrorKind::Type,
            (Some(Detail::NeedsHost), _) => ErrorKind::NotFound,
            (None, vm::ErrorKind::Script) if self.0.cause.is_some() => ErrorKind::Native,
            (None, vm::ErrorKind::Script) => ErrorKind::Script,
            (None, vm::ErrorKind::Fuel) => ErrorKind::Fuel,
            (None, vm::ErrorKind::Memory) => ErrorKind::Memory,
            (None, vm::ErrorKind::Depth) => ErrorKind::Depth,
            (None, vm::ErrorKind::Interrupted) => ErrorKind::Interrupted,
            (None, vm::ErrorKind::Panic) => ErrorKind::Panic,
            (None, vm::ErrorKind::Busy) => ErrorKind::Busy,
            (None, vm::ErrorKind::Output(kind)) => ErrorKind::Output(kind),
        }
    }

    /// What went wrong, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The script's stack, innermost call first. It is empty if no script was running.
    pub fn trace(&self) -> impl ExactSizeIterator<Item = Frame> {
        self.0.trace.iter().map(|frame| self.frame(frame))
    }

    /// The object whose tick, handler or task failed, or whose `construct()`, `on_destroyed()` or `on_reloaded()` Rust caused to
    /// run. For a task it is the `self` of the outermost method.
    pub fn object(&self) -> Option<Handle> {
        self.0.object.clone().map(Handle::from_root)
    }

    /// Whether it has [paused](crate::Builder::pause_on_error) an actor or a task until the next reload.
    pub fn has_paused(&self) -> bool {
        self.0.has_paused
    }

    /// The task that it paused, or that it ended if that had begun to wait.
    pub fn task(&self) -> Option<Task> {
        self.0.task.clone().map(|root| Task(Handle::from_root(root)))
    }

    /// Every error and warning of a program that does not compile.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        match self.detail() {
            Some(Detail::Diagnostics(diagnostics)) => diagnostics,
            _ => &[],
        }
    }

    /// The other errors of the same call, in order.
    ///
    /// A handler that fails, or a task that `emit`, `cancel`, `destroy` or another task's end resumed, ends alone. The call
    /// from Rust finishes, and then returns its first error with the others attached. If it has passed a limit or been
    /// interrupted, that error is the one that it returns.
    ///
    /// ```
    /// let mut vm = bpvm::Vm::builder().build()?;
    /// let source = r#"class Bell { event rung(); } fn a() { error("a"); } fn b() { error("b"); }
    ///     fn ring() { let bell = new Bell(); bell.rung.bind(a); bell.rung.bind(b); bell.rung.emit(); }"#;
    /// vm.load_source("bell.bps", source)?;
    /// let error = vm.call_function::<()>("ring", ()).unwrap_err();
    /// assert_eq!(error.message(), "a");
    /// assert_eq!(error.others().next().unwrap().message(), "b");
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn others(&self) -> impl ExactSizeIterator<Item = Error> {
        self.0.others.iter().cloned().map(Self)
    }

    /// The report that `bps` would print, with those of the [others](Self::others) and without a last newline. With
    /// `color`, it has ANSI escapes.
    pub fn render(&self, color: bool) -> String {
        let others = self.others().map(|other| other.render_alone(color));
        Vec::from_iter(std::iter::once(self.render_alone(color)).chain(others)).join("\n\n")
    }

    /// Makes one error of any number.
    pub(crate) fn join(errors: Vec<Self>) -> Result<()> {
        Ok(vm::Error::join(errors.into_iter().map(|error| error.0).collect())?)
    }

    fn render_alone(&self, color: bool) -> String {
        if let [_, ..] = self.diagnostics() {
            let reports: Vec<_> = self.diagnostics().iter().map(|diagnostic| diagnostic.render(color)).collect();
            return reports.join("\n\n");
        }
        let trace = &self.0.trace;
        let mut diagnostic = bpvm_compiler::Diagnostic::error(Code::Runtime, self.message());
        if let Some(span) = trace.iter().find_map(|frame| frame.span) {
            diagnostic = diagnostic.at(span);
        }
        let mut report = bpvm_compiler::render(&diagnostic, &self.0.sources, color);
        if !trace.is_empty() {
            report.push_str("\nstack trace:");
        }
        let hidden = if trace.len() > 2 * TRACE_ENDS + 1 { TRACE_ENDS..trace.len() - TRACE_ENDS } else { 0..0 };
        for (depth, frame) in trace.iter().enumerate() {
            if !hidden.contains(&depth) {
                _ = write!(report, "\n    {}", self.frame(frame));
            } else if depth == hidden.start {
                _ = write!(report, "\n    ... {} more calls", hidden.len());
            }
        }
        report
    }

    #[cold]
    pub(crate) fn of_kind(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self::with_cause(message, Box::new(Detail::Kind(kind)))
    }

    #[cold]
    pub(crate) fn not_found(message: impl fmt::Display) -> Self {
        Self::of_kind(ErrorKind::NotFound, message)
    }

    #[cold]
    pub(crate) fn unknown_type(ty: Type) -> Self {
        Self::with_cause(Self::unregistered(&ty).message(), Box::new(Detail::UnknownType(ty)))
    }

    #[cold]
    pub(crate) fn unregistered(ty: impl fmt::Display) -> Self {
        Self::of_kind(ErrorKind::Type, format_args!("`{ty}` uses a Rust type that the VM was not built with"))
    }

    /// There is at least one error among the diagnostics.
    pub(crate) fn from_diagnostics(diagnostics: Vec<Diagnostic>) -> Self {
        let mut errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let first = errors.next().map_or("", Diagnostic::message);
        let message = match errors.count() {
            0 => first.to_owned(),
            more => format!("{first} (and {more} more)"),
        };
        Self::with_cause(message, Box::new(Detail::Diagnostics(diagnostics)))
    }

    /// Gives a more exact kind to an error that the machine could only call a script's.
    #[cold]
    pub(crate) fn narrowed_to(mut self, kind: ErrorKind) -> Self {
        if self.kind() == ErrorKind::Script {
            self.0.cause = Some(Arc::new(Detail::Kind(kind)));
        }
        self
    }

    /// Says what was being done, in front of the message of a type error.
    #[cold]
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        if self.kind() == ErrorKind::Type { self.context(subject) } else { self }
    }

    pub(crate) fn detail(&self) -> Option<&Detail> {
        self.0.cause.as_ref()?.downcast_ref()
    }

    pub(crate) fn with_cause(message: impl fmt::Display, cause: Box<dyn StdError + Send + Sync>) -> Self {
        let mut error = vm::Error::script(message);
        error.cause = Some(cause.into());
        Self(error)
    }

    fn frame(&self, frame: &vm::TraceFrame) -> Frame {
        let location = frame.span.map(|span| Location::of(span, &self.0.sources));
        Frame { function: frame.function.qualified_name(), location }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let compiled =
            self.diagnostics().iter().find(|diagnostic| diagnostic.is_error()).and_then(Diagnostic::location);
        match compiled.or_else(|| self.trace().find_map(|frame| frame.location)) {
            Some(location) => write!(f, "{location}: {}", self.message())?,
            None => f.write_str(self.message())?,
        }
        match self.0.others.len() {
            0 => Ok(()),
            more => write!(f, " (and {more} more)"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.0.cause.as_deref().filter(|cause| !cause.is::<Detail>()).map(|cause| cause as _)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.location {
            Some(location) => write!(f, "{} at {location}", self.function),
            None => write!(f, "{} (native)", self.function),
        }
    }
}

#[doc(hidden)]
impl From<vm::Error> for Error {
    #[inline]
    fn from(error: vm::Error) -> Self {
        Self(error)
    }
}

#[doc(hidden)]
impl From<Error> for vm::Error {
    #[inline]
    fn from(error: Error) -> Self {
        error.0
    }
}

#[doc(hidden)]
impl From<Fault> for Error {
    #[cold]
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Destroyed => Self::of_kind(ErrorKind::Destroyed, fault),
            Fault::Mismatch { .. } | Fault::OutOfRange { .. } | Fault::Refused(_) | Fault::Opaque(_) => {
                Self::of_kind(ErrorKind::Type, fault)
            }
            other => Self(other.into()),
        }
    }
}

#[doc(hidden)]
impl From<OutOfMemory> for Error {
    fn from(fault: OutOfMemory) -> Self {
        Self(fault.into())
    }
}
