//! The things that are fuzzed.

mod front;
mod pausing;
mod programs;
mod reloads;
mod repl;
mod restore;

use std::alloc::System;
use std::collections::BTreeMap;
use std::{fmt, panic};

use stats_alloc::{Region, StatsAlloc};

use crate::host::Finding;
use crate::mutate::{SCRIPTS, TRANSCRIPTS};
use crate::random::Random;

/// The line between the parts of an input.
const SEPARATOR: &str = "\n//// next\n";

/// The generated programs in a corpus. They are few, because each takes far longer to check than a script.
const GENERATED_IN_CORPUS: u64 = 4;
/// A few scripts build worlds whose saves are longer than this, and a fuzzer would spend most of its time on them.
const LONGEST_IN_CORPUS: usize = 64 << 10;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Target {
    /// Generated programs, in the evaluator and in every mode of the VM.
    Programs,
    /// The same programs, only as machine code and in the interpreter, which is quicker.
    MachineCode,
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
#[derive(Clone, Default)]
pub struct Tally(BTreeMap<&'static str, usize>);

impl Target {
    pub fn input(self, seed: u64) -> String {
        let random = Random::new(seed);
        match self {
            Self::Programs | Self::MachineCode => crate::generate::program(seed),
            Self::Front => front::input(&random),
            Self::Repl => repl::input(&random),
            Self::Reloads => reloads::input(&random),
            Self::Restore => restore::input(&random),
        }
    }

    /// Sound inputs for a guided fuzzer to start from: the repository's scripts, and a few generated programs.
    pub fn corpus(self) -> Vec<String> {
        let scripts = SCRIPTS.iter().map(|script| vec![script.clone(); 2]);
        let generated = (0..GENERATED_IN_CORPUS).map(|seed| crate::generate::versions(seed, 2));
        let programs = scripts.chain(generated);
        let mut inputs: Vec<String> = match self {
            Self::Programs | Self::MachineCode => (0..GENERATED_IN_CORPUS).map(crate::generate::program).collect(),
            Self::Front => programs.map(|versions| versions[0].clone()).collect(),
            Self::Repl => programs.map(|versions| repl::session_of(&versions[0])).chain(TRANSCRIPTS.clone()).collect(),
            Self::Reloads => programs.map(|versions| versions.join(SEPARATOR)).collect(),
            Self::Restore => programs
                .map(|versions| format!("{}{SEPARATOR}{}", versions[1], restore::save_after(&versions)))
                .collect(),
        };
        inputs.retain(|input| input.len() <= LONGEST_IN_CORPUS);
        inputs
    }

    /// Makes one change that suits the target's kind of input. A change to bytes seldom gets past the parser.
    pub fn mutate(self, input: &str, seed: u64) -> String {
        let random = Random::new(seed);
        match self {
            // The evaluator needs a program that compiles, which only the generator can promise.
            Self::Programs | Self::MachineCode => self.input(seed),
            Self::Front => front::mutate(&random, input),
            Self::Repl => repl::mutate(&random, input),
            Self::Reloads => reloads::mutate(&random, input),
            Self::Restore => restore::mutate(&random, input),
        }
    }

    /// Like [`Target::check`], and the input must give back all its memory. `allocator` is the global one.
    pub fn check_with_leaks(
        self,
        input: &str,
        tally: &mut Tally,
        allocator: &StatsAlloc<System>,
    ) -> Result<(), Finding> {
        let bytes_kept = |tally: &mut Tally| -> Result<usize, Finding> {
            let region = Region::new(allocator);
            self.check(input, tally)?;
            bpvm_bytecode::Symbol::shrink_table();
            Ok(region.change().bytes_allocated.saturating_sub(region.change().bytes_deallocated))
        };
        if bytes_kept(tally)? == 0 {
            return Ok(());
        }
        // What only the first run keeps is no leak. This tally has every stage already, so it allocates nothing.
        match bytes_kept(&mut tally.clone())? {
            0 => Ok(()),
            bytes => Err(format!("memory leaks\n{bytes} bytes were never freed")),
        }
    }

    /// Describes the fault that an input shows, if it shows one. The first line says only what kind it is.
    pub fn check(self, input: &str, tally: &mut Tally) -> Result<(), Finding> {
        let check = match self {
            Self::Programs => programs::check,
            Self::MachineCode => programs::check_machine_code,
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
