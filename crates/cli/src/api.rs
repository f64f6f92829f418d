//! The `--api` flag, which tells a subcommand what a game declares.

use std::path::{Path, PathBuf};

use bpvm::Vm;
use bpvm::internal::{self, HostApi};

// The host that a program is written for. As a doc comment, this would replace each subcommand's summary in `--help`.
#[derive(clap::Args)]
pub struct Api {
    /// A game's classes and functions, as its `Vm::declarations` wrote them
    #[arg(long, value_name = "FILE")]
    api: Option<PathBuf>,
}

impl Api {
    pub fn file(&self) -> Option<&Path> {
        self.api.as_deref()
    }

    pub fn read(&self) -> bpvm::Result<HostApi> {
        match &self.api {
            Some(path) => internal::read_declarations(path),
            None => Self::built_in(),
        }
    }

    /// The classes that every VM has.
    pub fn built_in() -> bpvm::Result<HostApi> {
        Ok(internal::host_api(&Vm::builder().build()?).clone())
    }
}
