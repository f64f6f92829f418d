//! `bps test`: runs each `@test fn` in a VM of its own, and reports as `cargo test` does.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Instant;

use anstream::stdout;
use bpvm::internal::{self, HostApi};
use bpvm::{Error, FileLoader, Loader, Vm};
use clap::builder::styling::{AnsiColor, Style};

use crate::api::Api;
use crate::jit::JitFlag;
use crate::report::{self, FAILED, Failure, Outcome};
use crate::run::{FRAME_SECONDS, parse_seed};
use crate::scripts::{self, Script};

const PASSED_STYLE: Style = AnsiColor::Green.on_default();
const SKIPPED_STYLE: Style = AnsiColor::Yellow.on_default();
const FAILED_STYLE: Style = AnsiColor::Red.on_default();

#[derive(clap::Args)]
pub struct Test {
    /// Programs, or folders to search for .bps files with tests
    #[arg(required = true, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    paths: Vec<String>,
    #[command(flatten)]
    api: Api,
    /// Run only the tests whose name contains TEXT
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Seed `random`
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true, value_parser = parse_seed)]
    seed: u64,
    /// Limit the calls and loop turns of each test
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Fail an async test that is still waiting after N frames of 1/60 s
    #[arg(long, value_name = "N", default_value_t = 36_000)]
    frames: u64,
    #[command(flatten)]
    jit: JitFlag,
}

/// A test function. Two programs may import the same one.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Case {
    file: Option<PathBuf>,
    name: String,
}

/// The results so far.
#[derive(Default)]
struct Tally {
    passed: usize,
    filtered_out: usize,
    /// Those that call a native of the game.
    skipped: usize,
    /// The name of each failed test, and its report.
    failures: Vec<(String, String)>,
    seen: HashSet<Case>,
    /// The worst exit status among the programs that could not be loaded.
    load_status: u8,
}

impl Test {
    pub fn execute(self) -> Outcome {
        let (started, mut tally) = (Instant::now(), Tally::default());
        let (api, scripts) = (self.api.read()?, scripts::find(&self.paths)?);
        let mut programs = scripts.iter().filter(|script| script.is_named || may_have_tests(script));
        let written = programs
            .try_for_each(|script| self.run_program(&script.path, &api, &mut tally))
            .and_then(|()| tally.summarize(started));
        // A closed pipe must not turn a failure into a success.
        match tally.status() {
            0 => Ok(written?),
            status => Err(Failure::Reported(status)),
        }
    }

    fn run_program(&self, path: &str, api: &HostApi, tally: &mut Tally) -> io::Result<()> {
        let mut tests = match find_tests(path, api) {
            Ok(tests) => tests,
            Err(error) => {
                tally.load_status = tally.load_status.max(Failure::from(error).show());
                return Ok(());
            }
        };
        tests.retain(|test| tally.seen.insert(test.clone()));
        tally.filtered_out += tests.extract_if(.., |test| !test.name.contains(&self.filter)).count();
        writeln!(stdout(), "running {} test{} in {path}", tests.len(), if tests.len() == 1 { "" } else { "s" })?;
        for test in tests {
            // The name comes first, to show which test it is that never ends.
            write!(stdout(), "test {} ... ", test.name)?;
            stdout().flush()?;
            let (sender, printed) = mpsc::channel();
            let outcome = self.run_test(path, api, &test.name, sender);
            match &outcome {
                Ok(()) => tally.passed += 1,
                Err(error) if internal::needs_host(error) => {
                    tally.skipped += 1;
                    writeln!(stdout(), "{SKIPPED_STYLE}skipped{SKIPPED_STYLE:#}: {}", error.message())?;
                    continue;
                }
                Err(error) => {
                    tally.failures.push((test.name, printed.try_iter().collect::<String>() + &error.render(true)))
                }
            }
            writeln!(stdout(), "{}", verdict(outcome.is_ok()))?;
        }
        writeln!(stdout())
    }

    fn run_test(&self, path: &str, api: &HostApi, name: &str, printed: mpsc::Sender<String>) -> Result<(), Error> {
        let mut builder = Vm::builder().seed(self.seed).on_print(move |line| _ = printed.send(format!("{line}\n")));
        if let Some(fuel) = self.fuel {
            builder = builder.fuel(fuel);
        }
        let mut vm = internal::with_stand_in(self.jit.apply(builder), api.clone()).build()?;
        vm.load_file(path)?;
        let (test, mut frames) = (vm.start_test(name)?, 0..self.frames);
        while !test.has_passed(&vm)? {
            if frames.next().is_none() {
                return Err(Error::new(format!(
                    "the test had not returned after {} frames, the limit of `--frames`",
                    self.frames
                )));
            }
            internal::join_errors(vm.step(FRAME_SECONDS))?;
        }
        Ok(())
    }
}

impl Tally {
    fn status(&self) -> u8 {
        self.load_status.max(if self.failures.is_empty() { 0 } else { FAILED })
    }

    fn summarize(&self, started: Instant) -> io::Result<()> {
        let mut out = stdout();
        if !self.failures.is_empty() {
            writeln!(out, "failures:\n")?;
            self.failures.iter().try_for_each(|(name, report)| writeln!(out, "---- {name} ----\n{report}\n"))?;
            writeln!(out, "failures:")?;
            self.failures.iter().try_for_each(|(name, _)| writeln!(out, "    {name}"))?;
            writeln!(out)?;
        }
        let Tally { passed, filtered_out, .. } = self;
        let skipped = if self.skipped > 0 { format!("{} skipped; ", self.skipped) } else { String::new() };
        let counts = format!("{passed} passed; {} failed; {skipped}{filtered_out} filtered out", self.failures.len());
        let seconds = started.elapsed().as_secs_f64();
        writeln!(out, "test result: {}. {counts}; finished in {seconds:.2}s", verdict(self.status() == 0))
    }
}

/// Whether a file found in a folder is worth compiling. One with no test may be only a part of some program.
fn may_have_tests(script: &Script) -> bool {
    FileLoader::new().read(&script.path).ok().is_none_or(|source| source.contains("@test"))
}

/// Each test in a program, its imports' included.
fn find_tests(path: &str, api: &HostApi) -> Result<Vec<Case>, Error> {
    let (program, warnings) = internal::compile_file(path, api)?;
    report::warn(&warnings);
    let tests = program.functions.iter().filter(|function| function.is_test).map(|test| {
        let file = test.annotations.span.and_then(|span| fs::canonicalize(program.sources[span.file].path()).ok());
        Case { file, name: test.name().to_string() }
    });
    Ok(tests.collect())
}

fn verdict(passed: bool) -> String {
    let (style, word) = if passed { (PASSED_STYLE, "ok") } else { (FAILED_STYLE, "FAILED") };
    format!("{style}{word}{style:#}")
}
