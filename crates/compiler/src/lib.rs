//! Source to bytecode. This crate is internal to bpvm: its API may change in any release.
//!
//! It does no I/O, and always returns what it could work out together with its diagnostics.

mod diagnostic;
mod load;
mod render;

pub use diagnostic::{Code, Diagnostic, Label, Severity};
pub use load::{Loaded, Loader};
pub use render::render;

use bpvm_bytecode::{HostApi, Program};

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
    let _ = (roots, loader, api);
    let diagnostics = vec![Diagnostic::error(Code::Unsupported, "code generation is not supported yet")];
    Compilation { program: Program::default(), diagnostics }
}
