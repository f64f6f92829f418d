//! `bps run --watch`: the frame loop that reloads. A script's mistake never ends it, since the next save may mend it.

mod overruns;
mod watchdog;

use std::thread;
use std::time::{Duration, Instant};

use bpvm::{Error, ErrorKind, Vm, internal};
use overruns::Overruns;
use watchdog::Watchdog;

use crate::report::{self, Failure, Outcome};
use crate::run::{FrameLimiter, Run};

/// The time between two looks at the files. Two in a row must agree, so a save of several files is one reload.
const POLL_INTERVAL: Duration = Duration::from_millis(60);

pub fn execute(run: &Run) -> Outcome {
    // A pipe gives its text once, and every look after that would block or find an empty program.
    if run.file.exists() && !run.file.is_file() {
        return Err(Failure::misuse(format!("cannot watch `{}`: it is not a file", run.file.display())));
    }
    let mut vm = start(run)?;
    let outcome = play(run, &mut vm);
    run.profiling.keep(&mut vm);
    outcome
}

fn play(run: &Run, vm: &mut Vm) -> Outcome {
    let mut overruns = Overruns::default();
    let (mut limiter, mut last_poll) = (FrameLimiter::new(), Instant::now());
    internal::pause_failing_actors(vm);
    let watchdog = Watchdog::new(vm.interrupt_handle());
    // Whether the program has failed since it was last changed.
    let mut has_failed = false;
    for _ in run.frame_numbers() {
        if vm.has_quit() {
            break;
        }
        limiter.wait();
        if last_poll.elapsed() >= POLL_INTERVAL {
            let reloaded = watchdog.guard(|| vm.reload_if_changed());
            last_poll = Instant::now();
            vm.flush_output()?;
            match reloaded {
                Ok(None) => {}
                Ok(Some(reloaded)) => {
                    let (changes, errors) = internal::report_parts(reloaded);
                    report::warn(vm.warnings());
                    report::changes(if changes.is_empty() { "reloaded: no changes" } else { "reloaded" });
                    report::changes(&changes.to_string());
                    has_failed = !errors.is_empty();
                    show_and_continue(errors, "the reload stands")?;
                }
                Err(error) => show_and_continue(vec![error], "not reloaded: the old code keeps running")?,
            }
        }
        let paused = internal::paused_actors(vm);
        let errors = watchdog.guard(|| vm.step(run.dt()));
        vm.flush_output()?;
        overruns.check(vm);
        has_failed |= !errors.is_empty();
        let consequence = if internal::paused_actors(vm) > paused {
            "an actor that fails is paused until the next reload"
        } else {
            "a handler or task that fails has ended, and the rest goes on"
        };
        show_and_continue(errors, consequence)?;
    }
    run.finish(vm)?;
    if has_failed { Err(Failure::Reported(report::FAILED)) } else { Ok(()) }
}

/// Starts the program, afresh after each save until that succeeds: a world that `main` left half made is not worth keeping.
fn start(run: &Run) -> Result<Vm, Failure> {
    let mut is_first_try = true;
    loop {
        let mut vm = run.builder().build()?;
        let started = run.begin(&mut vm).inspect_err(|_| run.profiling.keep(&mut vm));
        vm.flush_output()?;
        match started.map_err(|failure| run.save_if_cut_short(&mut vm, failure)) {
            Ok(()) => return Ok(vm),
            Err(Failure::Errors(errors)) if !(is_first_try && errors[0].kind() == ErrorKind::Unreadable) => {
                show_and_continue(errors, "not started: waiting for a save")?;
            }
            Err(failure) => return Err(failure),
        }
        is_first_try = false;
        while !internal::poll_files(&mut vm) {
            if run.stop.is_requested() {
                return Err(Failure::Reported(report::FAILED));
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

/// Shows errors and what follows from them, unless one means that no script can go on.
fn show_and_continue(errors: Vec<Error>, consequence: &str) -> Outcome {
    if errors.iter().any(|error| matches!(error.kind(), ErrorKind::Fuel | ErrorKind::Output(_))) {
        return Err(Failure::Errors(errors));
    }
    for error in &errors {
        report::error(error);
        if error.kind() == ErrorKind::Interrupted {
            report::changes(&format!("it had run for {} s", watchdog::LIMIT.as_secs()));
        }
    }
    if !errors.is_empty() {
        report::changes(consequence);
    }
    Ok(())
}
