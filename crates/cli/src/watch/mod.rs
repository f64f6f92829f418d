//! `bps run --watch`: the frame loop that reloads. A script's mistake never ends it, since the next save may mend it.

mod failures;
mod overruns;
#[cfg_attr(unix, path = "prompt/mod.rs")]
#[cfg_attr(not(unix), path = "no_prompt.rs")]
mod prompt;
pub mod reloader;
pub mod watchdog;

use std::thread;

use bpvm::{Error, ErrorKind, Vm, internal};
use bpvm_session::Notice;
use overruns::Overruns;
use prompt::Prompt;
use reloader::{POLL_INTERVAL, Reloader};
use watchdog::Watchdog;

use crate::report::{self, Failure, Outcome};
use crate::run::{FrameLimiter, Run};

pub fn execute(run: &Run) -> Outcome {
    // A pipe gives its text once, and every look after that would block or find an empty program.
    if run.file.exists() && !run.file.is_file() {
        return Err(Failure::misuse(format!("cannot watch `{}`: it is not a file", run.file.display())));
    }
    let (mut vm, contained) = start(run)?;
    let outcome = play(run, &mut vm, contained);
    run.debugging.take_back(&mut vm);
    run.profiling.keep(&mut vm);
    outcome
}

/// `contained` has the errors of the tasks and handlers that failed while `main` ran.
fn play(run: &Run, vm: &mut Vm, contained: Vec<Error>) -> Outcome {
    let (mut limiter, mut reloader) = (FrameLimiter::new(), Reloader::new());
    let watchdog = Watchdog::new(vm.interrupt_handle(), run.debugging.stop_signal());
    let mut repeats = failures::Repeats::default();
    let mut overruns = Overruns::default();
    // Whether the program has failed since the last reload.
    let mut has_failed = !contained.is_empty();
    show_failures(contained, &mut repeats, vm)?;
    let mut prompt = Prompt::open(vm, run, &watchdog)?;
    for _ in run.frame_numbers() {
        if vm.has_quit() {
            break;
        }
        limiter.wait();
        if let Some(prompt) = &mut prompt {
            has_failed = prompt.serve(vm, &watchdog)?.unwrap_or(has_failed);
            if prompt.has_quit() {
                break;
            }
        }
        if reloader.is_due(vm) {
            let reloaded = watchdog.guard(|| reload_if_changed(vm, prompt.as_mut()));
            has_failed = reloader.show(vm, reloaded)?.unwrap_or(has_failed);
        }
        let errors = watchdog.guard(|| vm.step(run.dt()));
        vm.flush_output()?;
        overruns.check(vm);
        has_failed |= !errors.is_empty();
        show_failures(errors, &mut repeats, vm)?;
    }
    drop(prompt);
    overruns.finish();
    run.finish(vm)?;
    if has_failed { Err(Failure::Reported(report::FAILED)) } else { Ok(()) }
}

/// Starts the program, afresh after each save until that succeeds: a world that `main` left half made is not worth keeping.
///
/// A task or a handler that fails meanwhile does not keep `main` from finishing the world, so its error comes with the VM.
fn start(run: &Run) -> Result<(Vm, Vec<Error>), Failure> {
    let mut is_first_try = true;
    loop {
        let mut vm = run.builder().pause_on_error(true).build()?;
        let started = match run.begin(&mut vm) {
            Ok(()) => Ok(Vec::new()),
            Err(Failure::Errors(errors)) if errors.iter().all(internal::is_contained) => Ok(errors),
            Err(failure) => {
                run.profiling.keep(&mut vm);
                Err(failure)
            }
        };
        vm.flush_output()?;
        match started.map_err(|failure| run.save_if_cut_short(&mut vm, failure)) {
            Ok(contained) => return Ok((vm, contained)),
            Err(Failure::Errors(errors)) if !(is_first_try && errors[0].kind() == ErrorKind::Unreadable) => {
                show_and_continue(errors, "not started: waiting for a save")?;
            }
            Err(failure) => {
                run.debugging.take_back(&mut vm);
                return Err(failure);
            }
        }
        is_first_try = false;
        run.debugging.lend(&mut vm)?;
        while !internal::poll_files(&mut vm) {
            if run.stop.is_requested() {
                return Err(Failure::Reported(report::FAILED));
            }
            vm.serve_debugger();
            thread::sleep(POLL_INTERVAL);
        }
        run.debugging.take_back(&mut vm);
    }
}

/// If there is a prompt, what was typed there is part of the program too.
fn reload_if_changed(vm: &mut Vm, prompt: Option<&mut Prompt>) -> bpvm::Result<Option<Notice>> {
    match prompt {
        Some(prompt) => prompt.reload_if_changed(vm),
        None => reloader::reload_if_changed(vm),
    }
}

/// Shows the errors of actors, tasks and handlers, other than repeats.
fn show_failures(mut errors: Vec<Error>, repeats: &mut failures::Repeats, vm: &Vm) -> Outcome {
    repeats.remove_from(&mut errors, vm);
    let consequences = failures::consequences(&errors);
    show_and_continue(errors, &consequences)
}

/// Shows errors and what follows from them, unless one means that no script can go on.
fn show_and_continue(errors: Vec<Error>, consequence: &str) -> Outcome {
    if errors.iter().any(|error| matches!(error.kind(), ErrorKind::Fuel | ErrorKind::Output(_))) {
        return Err(Failure::Errors(errors));
    }
    for error in &errors {
        report::error(error);
        if error.kind() == ErrorKind::Interrupted {
            watchdog::explain_interrupt();
        }
    }
    if !errors.is_empty() {
        report::changes(consequence);
    }
    Ok(())
}
