//! What a debugger needs of the machine.
//!
//! An [`Observer`] that is only listening is asked between frames whether it has anything to do. Once it turns debugging on,
//! every function is linked again, [keeping its locals](Machine::keeps_locals) and with probes that call the observer. To stop
//! the script, the observer simply does not return. So code that is linked without a debugger has no trace of one.

use std::any::Any;
use std::sync::Arc;

use bpvm_bytecode::{Function, Name};
use bpvm_object::FunctionId;

use crate::ir::Probe;
use crate::{Call, CallId, Done, Error, ErrorKind, Machine, library};

pub trait Observer: Any + Send {
    /// It is told of nothing that the scripts which it calls do, except what they print.
    fn notify(&mut self, machine: &mut Machine, event: Event<'_>);
}

/// Only at a statement, a write, a failure or when idle may the observer call scripts.
pub enum Event<'e> {
    /// No script is running, so debugging can be turned on or off.
    Idle,
    /// The program or the world is about to be replaced.
    Editing,
    /// The observer is about to be taken away from this machine.
    Removed,
    /// The innermost call is at this position among its function's [stop points](bpvm_bytecode::StopPoint).
    Statement(FunctionId, u32),
    /// A property of the object with this word has just been written.
    Written(u64, &'e Name),
    /// The innermost call has failed, and nothing has been unwound yet.
    Failed(&'e Error),
    /// The innermost call is about to return.
    Returning,
    /// The innermost call has become this waiting call.
    Suspended(u32),
    /// The innermost call continues this waiting call.
    Resumed(u32),
    Printed(&'e str),
    /// The host has tried to reload, and this is what came of it.
    Reloaded(&'e str),
}

#[derive(Default)]
pub(crate) struct Debugging {
    /// It is taken out while it is being told of something.
    observer: Option<Box<dyn Observer>>,
    pub is_observer_busy: bool,
    is_on: bool,
    /// For the frames that continue a waiting call, outermost first, which call that is.
    resumed: Vec<(CallId, u32)>,
    /// What has been printed while the observer was busy.
    printed: Vec<String>,
}

impl Machine {
    /// Gives back the observer that it replaces, and turns debugging off. It fails if a script is running.
    pub fn set_observer(&mut self, observer: Option<Box<dyn Observer>>) -> Result<Option<Box<dyn Observer>>, Error> {
        if self.is_running() {
            return Err(Error::new(ErrorKind::Busy, "the debugger cannot change while a script call is running"));
        }
        self.observe(Event::Removed);
        self.set_debugged(false);
        Ok(std::mem::replace(&mut self.debugging.observer, observer))
    }

    /// Gives the observer a turn, if there is one and no script is running.
    #[inline]
    pub fn serve_observer(&mut self) {
        if self.debugging.observer.is_some() && !self.is_running() {
            self.observe(Event::Idle);
        }
    }

    pub fn observe_reload(&mut self, report: impl FnOnce() -> String) {
        if self.is_debugged() {
            self.observe(Event::Reloaded(&report()));
        }
    }

    pub fn is_debugged(&self) -> bool {
        self.debugging.is_on
    }

    /// No script may be running, since all linked code is dropped.
    pub fn set_debugged(&mut self, is_on: bool) {
        assert!(!self.is_running());
        if std::mem::replace(&mut self.debugging.is_on, is_on) != is_on {
            self.drop_linked_code();
            self.heap.remove_guest_functions();
        }
    }

    /// Adds functions that have been compiled against the installed program, until its next edit.
    pub fn add_guest_functions(&mut self, functions: impl IntoIterator<Item = Arc<Function>>) {
        for function in functions {
            self.heap.add_guest_function(function);
        }
    }

    /// Runs scripts for the observer, on fuel of their own, so that looking at a game does not change what it has left.
    pub fn on_own_fuel<T>(&mut self, fuel: u64, work: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let (left, turn) = (self.meter.fuel(), std::mem::take(&mut self.turn_fuel));
        self.meter.set_fuel(Some(fuel));
        let result = self.reporting(work);
        self.meter.set_fuel(left);
        self.turn_fuel = turn;
        result
    }

    /// What the scripts that the observer has called have printed since it last asked.
    pub fn take_printed(&mut self) -> Vec<String> {
        std::mem::take(&mut self.debugging.printed)
    }

    /// The waiting call that a frame continues.
    pub(crate) fn call_resumed_in(&self, frame: CallId) -> Option<u32> {
        self.debugging.resumed.iter().rfind(|(own, _)| *own == frame).map(|&(_, call)| call)
    }

    pub(crate) fn prepare_debugger_for_edit(&mut self) {
        self.observe(Event::Editing);
        if self.heap.schema().has_guest_functions() {
            self.drop_linked_code();
            self.heap.remove_guest_functions();
        }
    }

    #[inline]
    pub(crate) fn observe_print(&mut self, text: &str) {
        if self.debugging.observer.is_some() {
            self.observe(Event::Printed(text));
        } else if self.debugging.is_observer_busy {
            self.debugging.printed.push(text.into());
        }
    }

    /// A write by the host, outside any script, has nowhere to stop.
    pub(crate) fn observe_write(&mut self, object: u64, property: &Name) {
        if self.is_running() {
            self.observe(Event::Written(object, property));
        }
    }

    pub(crate) fn observe(&mut self, event: Event<'_>) {
        if let Some(mut observer) = self.debugging.observer.take() {
            self.debugging.is_observer_busy = true;
            let stops = self.debugger_stops;
            observer.notify(self, event);
            if self.debugger_stops != stops {
                self.leave_stop_out_of_profile();
            }
            self.debugging.is_observer_busy = false;
            self.debugging.observer = Some(observer);
        }
    }

    fn observe_resumption(&mut self) {
        let (frame, call) = (self.innermost_call(), self.world.tasks.last_resumed());
        self.debugging.resumed.retain(|(outer, _)| *outer < frame);
        self.debugging.resumed.push((frame, call));
        self.observe(Event::Resumed(call));
    }
}

pub(crate) fn probe<'c>(mut call: Call<'c>, probe: &Probe) -> Result<Done<'c>, Error> {
    match *probe {
        Probe::Statement(function, position) => call.machine().observe(Event::Statement(function, position)),
        Probe::Written(ref property) => {
            let object = library::object(call.args(), 0).word();
            call.machine().observe_write(object, property);
        }
        Probe::Resumed => call.machine().observe_resumption(),
        Probe::Leaving => {
            let suspended = call.machine().world.tasks.last_suspended();
            call.machine().observe(suspended.map_or(Event::Returning, Event::Suspended));
        }
    }
    call.finish_empty()
}
