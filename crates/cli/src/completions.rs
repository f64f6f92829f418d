//! `bps completions`: the script with which a shell completes the command's words.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use crate::report::Outcome;

#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

impl Completions {
    pub fn execute(self) -> Outcome {
        // The generator panics if it cannot write, so it is given memory and not a pipe.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Command::command(), "bps", &mut script);
        Ok(io::stdout().write_all(&script)?)
    }
}
