//! When to look for saved files, and what to say of a reload.

use std::time::{Duration, Instant};

use bpvm::{Vm, internal};
use bpvm_session::Notice;

use super::show_and_continue;
use crate::report::{self, Failure};

/// The time between two looks at the files. Two in a row must agree, so a save of several files is one reload.
pub const POLL_INTERVAL: Duration = Duration::from_millis(60);

pub struct Reloader {
    last_poll: Instant,
    debugger_stops: u64,
}

impl Reloader {
    pub fn new() -> Self {
        Self { last_poll: Instant::now(), debugger_stops: 0 }
    }

    pub fn is_due(&self, vm: &Vm) -> bool {
        self.last_poll.elapsed() >= POLL_INTERVAL || vm.debugger_stops() != self.debugger_stops
    }

    /// Shows what came of a look at the files. If the program has changed, it says whether the reload's own scripts failed.
    pub fn show(&mut self, vm: &mut Vm, reloaded: bpvm::Result<Option<Notice>>) -> Result<Option<bool>, Failure> {
        (self.last_poll, self.debugger_stops) = (Instant::now(), vm.debugger_stops());
        vm.flush_output()?;
        match reloaded {
            Ok(None) => Ok(None),
            Ok(Some(Notice { warnings, report: changes, errors })) => {
                report::warn(&warnings);
                report::changes(if changes.is_empty() { "reloaded: no changes" } else { "reloaded" });
                report::changes(&changes);
                let has_failed = !errors.is_empty();
                show_and_continue(errors, "the reload stands").map(|()| Some(has_failed))
            }
            Err(error) => show_and_continue(vec![error], "not reloaded: the old code keeps running").map(|()| None),
        }
    }
}

pub fn reload_if_changed(vm: &mut Vm) -> bpvm::Result<Option<Notice>> {
    let Some(reloaded) = vm.reload_if_changed()? else { return Ok(None) };
    let (changes, errors) = internal::report_parts(reloaded);
    Ok(Some(Notice { warnings: vm.warnings().to_vec(), report: changes.to_string(), errors }))
}
