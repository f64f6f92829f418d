//! A client's first requests, up to its `launch` or `attach`.
//!
//! Clients differ in whether they set their breakpoints before that or after it. So those are taken at any time, and are
//! verified once there is a program.

use std::io::{Read, Write};
use std::time::Instant;

use dapts::{
    Capabilities, ExceptionBreakpointsFilter, InitializeRequestArguments, Request, SetExceptionBreakpointsArguments,
};
use serde_json::{Value, json};

use crate::Result;
use crate::breakpoints::Breakpoints;
use crate::sources::Sources;
use crate::transport::{Inbox, Outbox, arguments};

/// The one kind of exception that there is to stop on.
const ERRORS_FILTER: &str = "error";
/// How many requests may come before `launch` or `attach`.
const EARLY_REQUESTS: usize = 1000;

/// A client that has asked to launch or attach, and is waiting for the answer.
pub struct Client {
    pub(crate) inbox: Inbox,
    pub(crate) outbox: Outbox,
    pub(crate) settings: Settings,
    /// The requests that have been answered.
    pub(crate) earlier: Vec<Request>,
    pub(crate) start: Request,
}

/// What a client can set without a program.
pub(crate) struct Settings {
    pub sources: Sources,
    pub breakpoints: Breakpoints,
    pub stops_on_errors: bool,
    pub is_configured: bool,
}

impl Client {
    /// Serves requests until one is `launch` or `attach`. It gives nothing if the client leaves first, or takes too long.
    pub fn greet(
        input: impl Read + Send + 'static,
        output: impl Write + Send + 'static,
        deadline: Option<Instant>,
    ) -> Option<Self> {
        let outbox = Outbox::new(output);
        let (inbox, mut earlier) = (Inbox::new(input, &outbox), Vec::new());
        let (sources, breakpoints) = Default::default();
        let mut settings = Settings { sources, breakpoints, stops_on_errors: true, is_configured: false };
        while earlier.len() < EARLY_REQUESTS {
            let request = deadline.map_or_else(|| inbox.wait(), |deadline| inbox.wait_until(deadline)).ok()?;
            let outcome = match &*request.command {
                "launch" | "attach" => return Some(Self { inbox, outbox, settings, earlier, start: request }),
                "disconnect" => {
                    outbox.respond(&request, Ok(json!({})));
                    return None;
                }
                "initialize" => settings.initialize(&request),
                "setBreakpoints" => arguments(&request).and_then(|wanted| {
                    let ids = settings.breakpoints.set(wanted, &mut settings.sources)?;
                    Ok(json!({ "breakpoints": settings.breakpoints.describe_all(&ids, &settings.sources) }))
                }),
                "setExceptionBreakpoints" => settings.set_exception_breakpoints(&request),
                "setDataBreakpoints" | "setFunctionBreakpoints" => Ok(json!({ "breakpoints": [] })),
                "configurationDone" => settings.finish(),
                "threads" => Ok(json!({ "threads": [crate::calls::main_thread()] })),
                other => Err(format!("`{other}` has to come after `launch` or `attach`")),
            };
            let is_initialized = request.command == "initialize" && outcome.is_ok();
            outbox.respond(&request, outcome);
            if is_initialized {
                outbox.event("initialized", json!({}));
            }
            earlier.push(request);
        }
        None
    }

    pub fn wants_to_attach(&self) -> bool {
        self.start.command == "attach"
    }

    /// Those of its `launch` or `attach`.
    pub fn arguments(&self) -> &Value {
        &self.start.arguments
    }

    pub fn outbox(&self) -> Outbox {
        self.outbox.clone()
    }

    /// Fails its `launch` or `attach`.
    pub fn refuse(&self, reason: &str) {
        self.outbox.respond(&self.start, Err(reason.into()));
    }

    /// For when there is no program any more: waits until the client leaves.
    pub fn see_off(self) {
        see_off(&self.inbox, &self.outbox);
    }
}

impl Settings {
    pub fn set_exception_breakpoints(&mut self, request: &Request) -> Result<Value> {
        let SetExceptionBreakpointsArguments { filters, .. } = arguments(request)?;
        self.stops_on_errors = !filters.is_empty();
        Ok(json!({}))
    }

    pub fn finish(&mut self) -> Result<Value> {
        self.is_configured = true;
        Ok(json!({}))
    }

    fn initialize(&mut self, request: &Request) -> Result<Value> {
        let client: InitializeRequestArguments = arguments(request)?;
        self.sources.count_from(client.lines_start_at1.unwrap_or(true), client.columns_start_at1.unwrap_or(true));
        let errors = ExceptionBreakpointsFilter {
            filter: ERRORS_FILTER.into(),
            label: "Runtime errors".into(),
            default: Some(true),
            description: None,
            supports_condition: None,
            condition_description: None,
        };
        Ok(json!(Capabilities {
            exception_breakpoint_filters: Some(vec![errors]),
            supports_conditional_breakpoints: Some(true),
            supports_configuration_done_request: Some(true),
            supports_data_breakpoints: Some(true),
            supports_delayed_stack_trace_loading: Some(true),
            supports_evaluate_for_hovers: Some(true),
            supports_exception_info_request: Some(true),
            supports_log_points: Some(true),
            supports_set_variable: Some(true),
            ..Capabilities::default()
        }))
    }
}

pub(crate) fn see_off(inbox: &Inbox, outbox: &Outbox) {
    while let Ok(request) = inbox.wait() {
        answer_without_program(&request, outbox);
        if request.command == "disconnect" {
            return;
        }
    }
}

/// A client sends some requests as a matter of course, and would show their failure in place of what went wrong.
pub(crate) fn answer_without_program(request: &Request, outbox: &Outbox) {
    let outcome = match &*request.command {
        "disconnect" | "terminate" | "configurationDone" | "setExceptionBreakpoints" => Ok(json!({})),
        "threads" => Ok(json!({ "threads": [] })),
        "setBreakpoints" | "setDataBreakpoints" => Ok(json!({ "breakpoints": [] })),
        _ => Err("the program is not running".into()),
    };
    outbox.respond(request, outcome);
}
