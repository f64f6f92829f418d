//! The things that are fuzzed.

mod front;
mod programs;
mod reloads;
mod repl;
mod restore;

use std::collections::BTreeMap;
use std::{fmt, panic};

use crate::host::Finding;
use crate::random::Random;

/// The line between the parts of an input.
const SEPARATOR: &str = "\n//// next\n";

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Target {
    /// Generated programs, in the evaluator and in every mode of the VM.
    Programs,
    /// Mutated source, through the parser, checker and formatter, and then the VM if it compiles.
    Front,
    /// Mutated REPL sessions.
    Repl,
    /// Sequences of edits to a running program, with saves between them.
    Reloads,
    /// Damaged saves.
    Restore,
}

/// How often the inputs got to each stage, which shows whether they still reach anything.
#[derive(Default)]
pub struct Tally(BTreeMap<&'static str, usize>);

impl Target {
    pub fn input(self, seed: u64) -> String {
        let random = Random::new(seed);
        match self {
            Self::Programs => crate::generate::program(seed),
            Self::Front => front::input(&random),
            Self::Repl => repl::input(&random),
            Self::Reloads => reloads::input(&random),
            Self::Restore => restore::input(&random),
        }
    }

    /// Describes the fault that an input shows, if it shows one. The first line says only what kind it is.
    pub fn check(self, input: &str, tally: &mut Tally) -> Result<(), Finding> {
        let check = match self {
            Self::Programs => programs::check,
            Self::Front => front::check,
            Self::Repl => repl::check,
            Self::Reloads => reloads::check,
            Self::Restore => restore::check,
        };
        panic::catch_unwind(panic::AssertUnwindSafe(|| check(input, tally))).unwrap_or_else(|payload| {
            let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            Err(format!("something panicked\n{}", message.unwrap_or_default()))
        })
    }
}

impl Tally {
    pub fn count(&self, stage: &str) -> usize {
        self.0.get(stage).copied().unwrap_or(0)
    }

    fn add(&mut self, stage: &'static str, count: usize) {
        *self.0.entry(stage).or_default() += count;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(stage, count)| write!(f, ", {count} {stage}"))
    }
}
