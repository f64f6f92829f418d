//! The machine behind a [`Context`], for the REPL's session, tests and benchmarks. Safe code can break it.

use bpvm_bytecode::Sources;
use bpvm_object::{Heap, Object, Root};
pub use bpvm_reinstancer as reinstancer;
use bpvm_vm::Machine;

pub use crate::reader::{Reader, Texts};
pub use crate::watcher::{Watched, Watcher};
use crate::{Context, Diagnostic, Error, ErrorKind, FromScript, Handle, Result};

pub fn machine(cx: &mut Context) -> &mut Machine {
    &mut cx.machine
}

pub fn heap(cx: &Context) -> &Heap {
    cx.heap()
}

/// The object that a handle refers to.
pub fn object<'h>(cx: &'h Context, handle: &Handle) -> Result<Object<'h>> {
    handle.object(cx.heap())
}

/// The value that a root holds, as the public API has it.
pub fn read<T: FromScript>(cx: &Context, root: &Root) -> Result<T> {
    crate::convert::read(cx.heap(), cx.heap().get(root))
}

/// The compiler's diagnostics, as the public API has them.
pub fn diagnostics(diagnostics: Vec<bpvm_compiler::Diagnostic>, sources: &Sources) -> Vec<Diagnostic> {
    Diagnostic::all(diagnostics, sources)
}

/// The error of a program that does not compile.
pub fn compile_error(diagnostics: Vec<Diagnostic>) -> Error {
    Error::from_diagnostics(diagnostics)
}

pub fn error(kind: ErrorKind, message: impl std::fmt::Display) -> Error {
    Error::of_kind(kind, message)
}
