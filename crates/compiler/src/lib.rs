//! Source to bytecode. This crate is internal to bpvm: its API may change in any release.
//!
//! It does no I/O, and always returns what it could work out together with its diagnostics.
//!
//! [`compile`] is three steps, which tools may also take one by one: [`load`] parses a program's files, [`check`]
//! turns declarations into a [`model::Model`] whose bodies are typed [`tree`]s, and [`generate`] writes the bytecode.

pub mod index;
pub mod model;
pub mod prompt;
pub mod tree;
pub mod types;

mod check;
mod codegen;
mod diagnostic;
mod load;
mod render;
mod report;

use bpvm_bytecode::{HostApi, Program};
use bpvm_grammar::Bump;
pub use check::{check, check_with_index};
pub use codegen::generate;
pub use diagnostic::{Code, Diagnostic, Label, Severity};
pub use load::{Declaration, Files, Loaded, Loader, check_import, load, refuse_import};
pub use render::render;
pub use report::Report;

/// A program, and all that is wrong with it.
#[derive(Debug)]
pub struct Compilation {
    /// Its sources are always filled in. The rest is empty if there is any error.
    pub program: Program,
    /// In source order.
    pub diagnostics: Vec<Diagnostic>,
}

impl Compilation {
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

/// Compiles the files at `roots`, and all that they import, as one program.
pub fn compile(roots: &[&str], loader: &mut dyn Loader, api: &HostApi) -> Compilation {
    let arena = Bump::new();
    let mut report = Report::default();
    let Files { sources, declarations } = load(&arena, roots, loader, &mut report);
    let model = check(&arena, &declarations, api, &mut report);
    let program = if report.has_errors() { Program::default() } else { generate(&model) };
    bpvm_bytecode::debug_verify(&program, api);
    Compilation { program: Program { sources, ..program }, diagnostics: report.finish() }
}

/// Runs one step of a recursion whose depth the source decides, on a new stretch of stack if this one is nearly full.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
