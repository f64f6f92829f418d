//! Answers each request of a client that has a machine.

use std::time::Instant;

use bpvm_vm::Machine;
use dapts::*;
use serde_json::{Value, json};

use crate::Result;
use crate::calls::{Call, MAIN_THREAD, main_thread};
use crate::places::Place;
use crate::session::{Session, Stopped};
use crate::stepping::{Direction, Step};
use crate::transport::arguments;

/// How much of a value is shown when it was asked for at the console.
const CONSOLE_BYTES: usize = 64 << 10;

impl Session {
    pub fn answer(&mut self, machine: &mut Machine, request: &Request) -> Result<Value> {
        match &*request.command {
            "setBreakpoints" => self.set_breakpoints(machine, arguments(request)?),
            "setExceptionBreakpoints" => self.settings.set_exception_breakpoints(request),
            "dataBreakpointInfo" => Ok(json!(self.data_breakpoint_info(machine, arguments(request)?))),
            "setDataBreakpoints" => self.set_data_breakpoints(arguments(request)?),
            "configurationDone" => self.settings.finish(),
            // The adapter does not offer `terminate`, but it is how Helix leaves.
            "disconnect" | "terminate" => Ok(json!({})),

            "pause" => {
                if self.stopped.is_none() {
                    self.pause = Some((Instant::now(), StoppedEventReason::Pause));
                }
                Ok(json!({}))
            }
            "continue" => {
                (self.stopped, self.pause, self.step) = (None, None, None);
                Ok(json!({ "allThreadsContinued": true }))
            }
            "stepIn" => self.begin_step(machine, Direction::In, arguments(request)?),
            "next" => self.begin_step(machine, Direction::Over, arguments(request)?),
            "stepOut" => self.begin_step(machine, Direction::Out, arguments(request)?),

            "threads" => {
                let threads =
                    self.stopped.as_mut().map_or_else(|| vec![main_thread()], |stop| stop.calls.threads(machine));
                Ok(json!({ "threads": threads }))
            }
            "stackTrace" => self.stack_trace(machine, arguments(request)?),
            "scopes" => {
                let ScopesArguments { frame_id } = arguments(request)?;
                let call = self.call(Some(frame_id))?;
                Ok(json!({ "scopes": self.variables.scopes(call) }))
            }
            "variables" => Ok(json!({ "variables": self.variables.list(machine, &arguments(request)?)? })),
            "setVariable" => self.set_variable(machine, arguments(request)?),
            "evaluate" => self.evaluate(machine, arguments(request)?),
            "exceptionInfo" => {
                let error = self.require_stop()?.error.as_ref().ok_or("the script has not stopped at an error")?;
                Ok(json!({ "exceptionId": "runtime error", "description": error.message, "breakMode": "always" }))
            }
            "source" => {
                let SourceArguments { source_reference, .. } = arguments(request)?;
                Ok(json!({ "content": self.settings.sources.text_of(source_reference)? }))
            }
            "initialize" | "launch" | "attach" => Err("the debugger has a program already".into()),
            other => Err(format!("the debugger does not support `{other}`")),
        }
    }

    fn require_stop(&mut self) -> Result<&mut Stopped> {
        self.stopped.as_mut().ok_or_else(|| "the program is running: pause it first".into())
    }

    /// The call of a stack frame. There is none for the frame that stands for no call.
    fn call(&mut self, frame: Option<u64>) -> Result<Option<Call>> {
        frame.map_or(Ok(None), |frame| self.require_stop()?.calls.of_frame(frame))
    }

    fn set_breakpoints(&mut self, machine: &Machine, wanted: SetBreakpointsArguments) -> Result<Value> {
        let (breakpoints, sources) = (&mut self.settings.breakpoints, &mut self.settings.sources);
        let ids = breakpoints.set(wanted, sources)?;
        breakpoints.bind(machine.heap().schema(), sources);
        Ok(json!({ "breakpoints": breakpoints.describe_all(&ids, sources) }))
    }

    fn data_breakpoint_info(
        &mut self,
        machine: &mut Machine,
        wanted: DataBreakpointInfoArguments,
    ) -> DataBreakpointInfoResponse {
        let place = match wanted.variables_reference.filter(|&reference| reference > 0) {
            Some(reference) => self.variables.find(machine, reference, &wanted.name).map(|(place, _)| place),
            None => self.find_property(machine, wanted.frame_id, &wanted.name),
        };
        match place.and_then(|place| self.watchpoints.offer(machine.heap(), &place)) {
            Ok((id, description)) => DataBreakpointInfoResponse {
                data_id: Some(id),
                description,
                access_types: Some(vec![DataBreakpointAccessType::Write]),
                can_persist: Some(false),
            },
            Err(description) => DataBreakpointInfoResponse { description, ..Default::default() },
        }
    }

    /// The property that an expression such as `target.health` reads. A bare name is one of `self`.
    fn find_property(&mut self, machine: &mut Machine, frame: Option<u64>, expression: &str) -> Result<Place> {
        let (call, (object, name)) = (self.call(frame)?, expression.rsplit_once('.').unwrap_or(("self", expression)));
        let object = self.evaluator.evaluate(machine, call.as_ref(), object, None)?.ok_or("it is no object")?;
        Place::property_named(machine.heap(), object, name.trim())
    }

    fn set_data_breakpoints(&mut self, wanted: SetDataBreakpointsArguments) -> Result<Value> {
        let with_id = |wanted| (self.settings.breakpoints.new_id(), wanted);
        let wanted = wanted.breakpoints.into_iter().map(with_id).collect();
        Ok(json!({ "breakpoints": self.watchpoints.set(wanted) }))
    }

    fn begin_step(&mut self, machine: &mut Machine, direction: Direction, wanted: NextArguments) -> Result<Value> {
        let step = match wanted.thread_id {
            MAIN_THREAD => self.require_stop().map(|stop| Step::from_here(machine, direction, stop.error.is_some()))?,
            task => {
                let handle = self.require_stop()?.calls.task(machine, task)?.handle.clone();
                Step::in_task(machine, direction, handle)
            }
        };
        (self.stopped, self.step) = (None, Some(step));
        Ok(json!({}))
    }

    fn stack_trace(&mut self, machine: &mut Machine, wanted: StackTraceArguments) -> Result<Value> {
        let Some(stop) = &mut self.stopped else { return Ok(json!({ "stackFrames": [], "totalFrames": 0 })) };
        let all = stop.calls.frames_of(machine, wanted.thread_id)?;
        let count = wanted.levels.filter(|&levels| levels > 0).map_or(usize::MAX, |levels| levels as usize);
        let first = all.start.saturating_add(wanted.start_frame.unwrap_or(0) as usize).min(all.end);
        let frames = stop.calls.describe(first..first.saturating_add(count).min(all.end), &self.settings.sources);
        Ok(json!({ "stackFrames": frames, "totalFrames": all.len() }))
    }

    fn set_variable(&mut self, machine: &mut Machine, wanted: SetVariableArguments) -> Result<Value> {
        let (place, call) = self.variables.find(machine, wanted.variables_reference, &wanted.name)?;
        let ty = place.type_to_store(machine).map_err(|reason| format!("cannot set `{}`: {reason}", wanted.name))?;
        let value = self.evaluator.evaluate(machine, call.as_ref(), &wanted.value, Some(&ty))?;
        let value = value.ok_or("the new value has to be an expression")?;
        place.write(machine, &value).map_err(|reason| format!("cannot set `{}`: {reason}", wanted.name))?;
        let Variable { value, ty, variables_reference, indexed_variables, .. } =
            self.variables.describe(machine, wanted.name, place, call)?;
        let variables_reference = Some(variables_reference);
        Ok(json!(SetVariableResponse { value, ty, variables_reference, indexed_variables, ..Default::default() }))
    }

    fn evaluate(&mut self, machine: &mut Machine, wanted: EvaluateArguments) -> Result<Value> {
        if !machine.is_debugged() {
            return Err("the program was started without debugging".into());
        }
        let call = self.call(wanted.frame_id)?;
        let Some(root) = self.evaluator.evaluate(machine, call.as_ref(), &wanted.expression, None)? else {
            return Ok(json!(EvaluateResponse::default()));
        };
        let Variable { value, ty, variables_reference, indexed_variables, .. } =
            self.variables.describe(machine, String::new(), Place::fixed(root.clone()), call)?;
        let result = match wanted.context {
            Some(EvaluateArgumentsContext::Watch | EvaluateArgumentsContext::Hover) => value,
            _ => machine.heap().get(&root).quote_start(machine.heap().typing(), CONSOLE_BYTES),
        };
        Ok(json!(EvaluateResponse { result, ty, variables_reference, indexed_variables, ..Default::default() }))
    }
}
