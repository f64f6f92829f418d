//! `bps disasm`: a program's bytecode, as the compiler made it and before any linking.

use std::io::{self, Write};

use bpvm::internal;

use crate::api::Api;
use crate::report::{self, Outcome};

#[derive(clap::Args)]
pub struct Disasm {
    /// The program's first file
    file: String,
    #[command(flatten)]
    api: Api,
}

impl Disasm {
    pub fn execute(self) -> Outcome {
        let (program, warnings) = internal::compile_file(&self.file, &self.api.read()?)?;
        report::warn(&warnings);
        Ok(io::stdout().write_all(internal::disassemble(&program).as_bytes())?)
    }
}
