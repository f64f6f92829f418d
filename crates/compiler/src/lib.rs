//! Source to bytecode. This crate is internal to bpvm: its API may change in any release.
//!
//! It does no I/O, and always returns what it could work out together with its diagnostics. There are four steps:
//!
//! 1. [`load`] follows imports and parses each file.
//! 2. `declare` builds the [`model::Model`] of all declarations.
//! 3. `check` turns one body into a typed [`tree`].
//! 4. `codegen` turns that tree into bytecode.
//!
//! A generic body is checked against its bounds, and step 4 runs once for each instance that the program needs.
//!
//! A [`Compiler`] runs the last three, and after an edit repeats only what the edit concerns.

pub mod index;
pub mod model;
pub mod modules;
pub mod prelude;
pub mod prompt;
pub mod tree;
pub mod types;
pub mod whole;

mod check;
mod codegen;
mod declare;
mod diagnostic;
mod evaluation;
mod fix;
mod incremental;
mod load;
mod render;
mod report;
mod syntax;
mod table;

use bpvm_bytecode::{HostApi, Program};
pub use diagnostic::{Code, Diagnostic, Label, Severity};
pub use evaluation::{Evaluation, ProgramInput};
pub use fix::{Change, Fix};
pub use incremental::{BodyVersion, Compiler, Work};
pub use load::{
    Declaration, FileCache, Files, Loaded, Loader, check_import, check_link, explain_unreadable, imports, load,
    refuse_import,
};
pub use render::render;
pub use report::Report;
pub use syntax::ParsedFile;
pub use table::{OUTSIDE_FOLDERS, is_table};

/// A program, and all that is wrong with it.
#[derive(Debug, PartialEq)]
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

/// Compiles the files at `roots`, and all that they import, as one program. It keeps nothing for a next time.
pub fn compile(roots: &[&str], loader: &mut dyn Loader, api: &HostApi) -> Compilation {
    let mut report = Report::default();
    let files = load(roots, loader, &mut FileCache::default(), &mut report);
    Compiler::new(api.clone()).compile(&files, report)
}

/// Runs one step of a recursion whose depth the source decides, on a new stretch of stack if this one is nearly full.
fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}
