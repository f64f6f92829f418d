//! One client's time with a machine: what happens at each event, and the loop that serves the client while a script is stopped.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use bpvm_bytecode::{Name, Span};
use bpvm_object::FunctionId;
use bpvm_vm::{Error, ErrorKind, Event, Machine};
use dapts::{Request, StoppedEvent, StoppedEventReason};
use hashbrown::HashSet;
use serde_json::json;

use crate::breakpoints::Action;
use crate::calls::{Call, Calls, MAIN_THREAD};
use crate::evaluation::Evaluator;
use crate::handshake::{Settings, see_off};
use crate::stepping::Step;
use crate::transport::{Gone, Inbox, Outbox, Stream, output_event};
use crate::variables::Variables;
use crate::watchpoints::Watchpoints;
use crate::{Client, Host};

/// How long a pause waits for a statement to stop at. After that it stops between frames.
const PAUSE_TIME: Duration = Duration::from_millis(100);

pub(crate) struct Session {
    inbox: Inbox,
    pub outbox: Outbox,
    /// The `launch` or `attach`, until it has been answered.
    start: Option<Request>,
    host: Host,
    never_stops: bool,
    /// The host of a launched program sends the client its reports itself.
    is_attached: bool,
    /// The frame of the game in which it last stopped at an error, and the places at which it has in that frame.
    failures: (i64, HashSet<Option<Span>>),
    pub settings: Settings,
    pub watchpoints: Watchpoints,
    pub evaluator: Evaluator,
    pub variables: Variables,
    /// Whether the program may have changed since the breakpoints were bound to it.
    is_stale: bool,
    pub step: Option<Step>,
    /// Since when the client has wanted to stop at the next statement, and why.
    pub pause: Option<(Instant, StoppedEventReason)>,
    pub stopped: Option<Stopped>,
}

/// What there is to see while a script is stopped.
pub(crate) struct Stopped {
    pub calls: Calls,
    pub error: Option<Error>,
}

impl Session {
    pub fn new(client: Client, host: Host, stops_on_entry: bool, never_stops: bool) -> Self {
        let Client { inbox, outbox, settings, start, .. } = client;
        Self {
            inbox,
            outbox,
            is_attached: start.command == "attach",
            failures: Default::default(),
            start: Some(start),
            evaluator: Evaluator::new(host.program_input),
            host,
            never_stops,
            settings,
            watchpoints: Watchpoints::default(),
            variables: Variables::default(),
            is_stale: true,
            step: None,
            pause: (stops_on_entry && !never_stops).then(|| (Instant::now(), StoppedEventReason::Entry)),
            stopped: None,
        }
    }

    pub fn wait_until_configured(&mut self, machine: &mut Machine) -> Result<(), Gone> {
        self.begin(machine);
        while !self.settings.is_configured {
            let request = self.inbox.wait()?;
            self.serve(machine, &request)?;
        }
        Ok(())
    }

    /// `reason` is why the launch has failed, if the program never began.
    pub fn finish(mut self, status: u8, reason: &str) {
        if let Some(start) = self.start.take() {
            self.outbox.respond(&start, Err(reason.into()));
        }
        self.outbox.exited(status);
        see_off(&self.inbox, &self.outbox);
    }

    #[inline]
    pub fn notify(&mut self, machine: &mut Machine, event: Event<'_>) -> Result<(), Gone> {
        if let Some(step) = self.step.take() {
            self.step = step.follow(machine, &event);
            if self.step.is_none() {
                self.outbox.output(Stream::Console, "the task has ended before the step did\n");
            }
        }
        match event {
            Event::Statement(function, position) => return self.at_statement(machine, function, position),
            Event::Idle => return self.between_frames(machine),
            Event::Written(object, property) => return self.at_write(machine, object, property),
            Event::Failed(error) => return self.at_failure(machine, error),
            Event::Printed(text) => self.show_print(machine, text),
            Event::Editing => self.forget_program(),
            Event::Removed => {
                self.forget_program();
                (self.step, self.watchpoints) = Default::default();
            }
            Event::Reloaded(report) if self.is_attached => self.outbox.output(Stream::Console, &format!("{report}\n")),
            Event::Reloaded(_) | Event::Returning | Event::Suspended(_) | Event::Resumed(_) => {}
        }
        Ok(())
    }

    /// Shows what the scripts that were run for the client have printed.
    pub fn show_own_prints(&self, machine: &mut Machine) {
        for text in machine.take_printed() {
            self.outbox.output(Stream::Printed, &(text + "\n"));
        }
    }

    fn begin(&mut self, machine: &mut Machine) {
        machine.set_debugged(!self.never_stops);
        if let Some(start) = self.start.take() {
            self.outbox.respond(&start, Ok(json!({})));
            self.outbox.event("thread", json!({ "reason": "started", "threadId": MAIN_THREAD }));
        }
    }

    fn between_frames(&mut self, machine: &mut Machine) -> Result<(), Gone> {
        self.begin(machine);
        self.failures.1.clear();
        self.serve_waiting_requests(machine)?;
        let is_overdue =
            |(since, reason): &mut (Instant, _)| *reason == StoppedEventReason::Pause && since.elapsed() > PAUSE_TIME;
        match self.pause.take_if(is_overdue) {
            Some((_, reason)) => self.stop(machine, None, StoppedEvent { reason, ..StoppedEvent::default() }, None),
            None => Ok(()),
        }
    }

    fn at_statement(&mut self, machine: &mut Machine, function: FunctionId, position: u32) -> Result<(), Gone> {
        if self.inbox.take_news() || self.is_stale {
            self.serve_waiting_requests(machine)?;
        }
        let has_stepped = self.step.as_ref().is_some_and(|step| step.is_over(machine));
        let actions = self.settings.breakpoints.at(function, position);
        if actions.is_empty() && !has_stepped && self.pause.is_none() {
            return Ok(());
        }
        let function = machine.heap().schema().function(function);
        let span = function.code.as_ref().map(|code| function.span(code.debug.stops[position as usize].span));
        let hit =
            Vec::from_iter(actions.iter().filter(|action| self.is_hit(machine, action, span)).map(|action| action.id));
        let reason = match &self.pause {
            _ if !hit.is_empty() => StoppedEventReason::Breakpoint,
            Some((_, reason)) => reason.clone(),
            None if has_stepped => StoppedEventReason::Step,
            None => return Ok(()),
        };
        let hit_breakpoint_ids = (!hit.is_empty()).then_some(hit);
        self.stop(machine, span, StoppedEvent { reason, hit_breakpoint_ids, ..StoppedEvent::default() }, None)
    }

    fn at_write(&mut self, machine: &mut Machine, object: u64, property: &Name) -> Result<(), Gone> {
        let Some((action, description)) = self.watchpoints.find(machine.heap(), object, property) else {
            return Ok(());
        };
        if !self.is_hit(machine, &action, None) {
            return Ok(());
        }
        let event = StoppedEvent {
            reason: StoppedEventReason::DataBreakpoint,
            description: Some(description),
            hit_breakpoint_ids: Some(vec![action.id]),
            ..StoppedEvent::default()
        };
        self.stop(machine, None, event, None)
    }

    fn at_failure(&mut self, machine: &mut Machine, error: &Error) -> Result<(), Gone> {
        // The host asked for an interrupt, and may be waiting for the script to end.
        if !self.settings.stops_on_errors || error.kind == ErrorKind::Interrupted {
            return Ok(());
        }
        // A mistake in a `tick` fails every actor of its class, and its fix can be reloaded only after the last of them.
        if std::mem::replace(&mut self.failures.0, machine.world.frame) != machine.world.frame {
            self.failures.1.clear();
        }
        if !self.failures.1.insert(error.trace.iter().find_map(|call| call.span)) {
            return Ok(());
        }
        let event = StoppedEvent {
            reason: StoppedEventReason::Exception,
            description: Some("Runtime error".into()),
            text: Some(error.message.clone()),
            ..StoppedEvent::default()
        };
        self.stop(machine, None, event, Some(error.clone()))
    }

    /// Whether a breakpoint that has been reached stops the script. One with a message shows that instead.
    fn is_hit(&mut self, machine: &mut Machine, action: &Action, span: Option<Span>) -> bool {
        if action.condition.is_none() && action.message.is_none() {
            return true;
        }
        let call = Call::innermost(machine);
        let holds =
            action.condition.as_ref().map_or(Ok(true), |text| self.evaluator.test(machine, call.as_ref(), text));
        let message = action.message.as_ref().filter(|_| holds == Ok(true));
        let message = message.map(|message| self.evaluator.interpolate(machine, call.as_ref(), message));
        self.show_own_prints(machine);
        match (holds, message) {
            (_, Some(message)) => {
                self.show_at(Stream::Console, &message, span);
                false
            }
            (Ok(holds), None) => holds,
            // Stopping shows the mistake once, where going on would repeat it or hide it.
            (Err(reason), None) => {
                self.show_at(Stream::Errors, &format!("the breakpoint's condition failed: {reason}"), span);
                true
            }
        }
    }

    /// Serves the client until it lets the script go on. `span` is the statement that is about to run, if one is.
    fn stop(
        &mut self,
        machine: &mut Machine,
        span: Option<Span>,
        event: StoppedEvent,
        error: Option<Error>,
    ) -> Result<(), Gone> {
        self.follow_program(machine);
        (self.step, self.pause) = (None, None);
        self.stopped = Some(Stopped { calls: Calls::new(machine, span), error });
        self.outbox
            .event("stopped", StoppedEvent { thread_id: Some(MAIN_THREAD), all_threads_stopped: Some(true), ..event });
        self.host.is_stopped.store(true, Ordering::Relaxed);
        let mut outcome = Ok(());
        while outcome.is_ok() && self.stopped.is_some() {
            outcome = self.inbox.wait().and_then(|request| self.serve(machine, &request));
        }
        self.host.is_stopped.store(false, Ordering::Relaxed);
        self.variables = Variables::default();
        machine.debugger_stops += 1;
        outcome
    }

    fn serve_waiting_requests(&mut self, machine: &mut Machine) -> Result<(), Gone> {
        self.follow_program(machine);
        while let Some(request) = self.inbox.poll()? {
            self.serve(machine, &request)?;
        }
        if self.outbox.is_broken() { Err(Gone) } else { Ok(()) }
    }

    fn serve(&mut self, machine: &mut Machine, request: &Request) -> Result<(), Gone> {
        self.follow_program(machine);
        let outcome = self.answer(machine, request);
        if let (Some(stopped), "evaluate" | "setVariable") = (&mut self.stopped, &*request.command) {
            stopped.calls.forget_tasks();
        }
        self.show_own_prints(machine);
        self.outbox.respond(request, outcome);
        match &*request.command {
            "terminate" => self.outbox.event("terminated", json!({})),
            "disconnect" => {}
            _ if self.outbox.is_broken() => {}
            _ => return Ok(()),
        }
        Err(Gone)
    }

    fn forget_program(&mut self) {
        self.is_stale = true;
        self.failures.1.clear();
        self.evaluator.forget_program();
        self.variables = Variables::default();
    }

    fn follow_program(&mut self, machine: &mut Machine) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        let Settings { sources, breakpoints, .. } = &mut self.settings;
        sources.follow(machine, &self.host);
        for breakpoint in breakpoints.bind(machine.heap().schema(), sources) {
            self.outbox.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
        }
        self.watchpoints.follow(machine.heap());
    }

    fn show_print(&mut self, machine: &mut Machine, text: &str) {
        self.follow_program(machine);
        let span = machine.running_calls().find_map(|call| call.span).filter(|_| !self.never_stops);
        self.show_at(Stream::Printed, text, span);
    }

    fn show_at(&self, stream: Stream, line: &str, span: Option<Span>) {
        let mut event = output_event(stream, format!("{line}\n"));
        if let Some(place) = span.and_then(|span| self.settings.sources.describe(span)) {
            (event.source, event.line, event.column) = (Some(place.source), Some(place.line), Some(place.column));
        }
        self.outbox.event("output", event);
    }
}
