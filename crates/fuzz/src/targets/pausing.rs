//! Runs a program in a VM that pauses what fails, with so little fuel that tasks are paused in all sorts of places.
//!
//! The evaluator knows nothing of pauses. So this compares two runs, which differ in how they are linked and collected.

use bpvm::Builder;
use bpvm::internal::{self, Stress};

use super::Tally;
use crate::generate::CASES;
use crate::host::{FRAME_SECONDS, Finding, Host, PATH, same};

/// How many times the paused tasks are let go after each case.
const RELOADS: u64 = 3;

pub fn check(source: &str, tally: &mut Tally) -> Result<(), Finding> {
    let (plain, pauses) = play(source, |builder| builder)?;
    let (stressed, _) = play(source, |builder| internal::with_stress(internal::without_cache(builder), Stress::Steps))?;
    tally.add("pauses", pauses);
    same("paused tasks go on differently without the cache", &plain, &stressed)
}

/// Gives what was printed, with the errors, and how many of those paused a task.
fn play(source: &str, configure: fn(Builder) -> Builder) -> Result<(String, usize), Finding> {
    let (mut host, mut pauses) = (Host::limited(|builder| configure(builder.pause_on_error(true))), 0);
    host.attempt(|vm| vm.load_source(PATH, source))?;
    for case in 0..CASES {
        host.call(&format!("case{case}"))?;
        for round in 0..RELOADS {
            host.vm.set_fuel((source.len() + case) as u64 % 7 + 1 + 10 * round);
            let errors = host.vm.step(FRAME_SECONDS);
            pauses += errors.iter().filter(|error| error.has_paused() && error.task().is_some()).count();
            host.note(&errors)?;
            host.verify()?;
            let report = host.attempt(|vm| vm.reload())?.map(|report| report.to_string()).unwrap_or_default();
            same("a reload of the same program changed something", "", &report)?;
        }
        host.step()?;
    }
    if let Some(save) = host.save()?
        && let Some(report) = host.attempt(|vm| vm.restore(save.as_bytes()))?
        && report.to_string().contains("stalled")
    {
        return Err(format!("a task stalled in the program that saved it\n{report}"));
    }
    host.step()?;
    host.verify().map(|()| (host.take_output(), pauses))
}
