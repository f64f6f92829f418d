//! Tasks and events. A wait leaves the evaluator as an error would, and gathers the frames that it passes. There are
//! no queues: the next task to resume is found by looking at them all.

use bpvm_bytecode::Span;
use bpvm_compiler::model::{ClassId, Holder, VariableId};
use bpvm_compiler::tree::{Awaited, EventAction, Expr, ExprKind};
use bpvm_compiler::types::TyKind;

use super::cancelling::Aftermath;
use super::classes::Class;
use super::loops::{Mark, Marks};
use super::races::{Arm, Winner};
use super::{Evaluator, Frame, Function, Outcome, Stop, Value};

pub struct Task<'a> {
    pub handle: usize,
    /// Its waiting calls, outermost first. One that has been resumed is not among them.
    pub calls: Vec<Frame<'a>>,
    pub state: State,
    pub activity: Activity,
    /// Whether the tasks that await it may go on.
    pub is_over: bool,
    /// How many waits began before its last one.
    pub since: usize,
    /// When the wait that last ended was due, if that was an `every`. The waits of its arms count as its own.
    pub beat: Option<f64>,
    pub arm: Option<Arm<'a>>,
    /// Of the race that it is in.
    pub arms_to_begin: usize,
    pub winner: Option<Winner<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Until(f64),
    /// An `every` with its period, which becomes a `Beat` once it is known whose it is.
    Every(f64),
    /// An `every` with the time when it is due.
    Beat(f64),
    Event(usize, VariableId),
    Task(usize),
    Race,
}

/// What a script sees of a task, with its position in `TaskState`. Only an edit can stall one.
#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Running = 0,
    Done = 2,
    Failed = 3,
    Cancelled = 4,
}

/// What a task is doing. One that has failed or been cancelled may still have things to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Running,
    Waiting(Wait),
    /// It will not go on, and has yet to be unwound.
    Stopped,
    Ended,
}

impl Wait {
    pub fn due(self) -> Option<f64> {
        if let Self::Until(time) | Self::Beat(time) = self { Some(time) } else { None }
    }
}

impl<'a> Evaluator<'a> {
    /// Gives the result of an `await` that need not wait.
    pub(super) fn wait(&mut self, awaited: Awaited<'a>, span: Span) -> Outcome<Value> {
        let wait = match awaited {
            Awaited::Call(call) => {
                let (function, arguments) = self.prepare_async_call(call, span)?;
                return self.call(function, arguments);
            }
            Awaited::Delay(seconds) => Wait::Until(self.seconds(seconds, span)? + self.world.time),
            Awaited::Every(seconds) => Wait::Every(self.seconds(seconds, span)?),
            Awaited::Event(object, event) => match self.eval(object)? {
                Value::Object(object) => Wait::Event(object, event),
                _ => return self.at(span).fail("is none"),
            },
            Awaited::Task(task) => {
                let handle = self.receiver(task)?;
                let handle = self.at(span).usable(&handle)?;
                let Some(_) = self.running_task(handle) else { return Ok(Value::None) };
                Wait::Task(handle)
            }
        };
        self.at(span);
        Err(Stop::Waits(wait))
    }

    fn seconds(&mut self, seconds: &'a Expr<'a>, span: Span) -> Outcome<f64> {
        let seconds = self.eval(seconds)?.float();
        if seconds.is_finite() { Ok(seconds.max(0.0)) } else { self.at(span).fail("must be finite") }
    }

    pub(super) fn start(&mut self, call: &'a Expr<'a>, span: Span) -> Outcome<Value> {
        let (function, arguments) = self.prepare_async_call(call, span)?;
        let first_turn = self.call(function, arguments);
        self.start_task(first_turn)
    }

    /// One that fails before it waits has a task too. Nothing can reach that, but it takes a number in the order of creation.
    fn start_handler(&mut self, function: Function, arguments: Vec<Value>) -> Outcome<Value> {
        let first_turn = self.call(function, arguments);
        if let Err(Stop::Failed(_)) = first_turn {
            self.new_handle()?;
        }
        self.start_task(first_turn)
    }

    fn new_handle(&mut self) -> Outcome<usize> {
        Ok(self.create(Class::plain(self.model, Holder::Class(ClassId::TASK)), Vec::new())?.object())
    }

    pub(super) fn new_task(&mut self) -> Outcome<usize> {
        let handle = self.new_handle()?;
        self.tasks.push(Task {
            handle,
            calls: Vec::new(),
            state: State::Running,
            activity: Activity::Running,
            is_over: false,
            since: self.world.waits_begun,
            beat: None,
            arm: None,
            arms_to_begin: 0,
            winner: None,
        });
        Ok(self.tasks.len() - 1)
    }

    /// Gives the `Task` for a call that has run until it waited or ended.
    fn start_task(&mut self, first_turn: Outcome<Value>) -> Outcome<Value> {
        let wait = match first_turn {
            Ok(_) => return self.new_handle().map(Value::Object),
            Err(Stop::Waits(wait)) => wait,
            Err(stop) => return Err(stop),
        };
        let (task, mut aftermath) = (self.new_task()?, Aftermath::default());
        self.suspend(task, wait, &mut aftermath);
        // Nothing has had the handle yet, so nothing awaits it.
        aftermath.take_outcome().map(|()| Value::Object(self.tasks[task].handle))
    }

    pub(super) fn event(
        &mut self,
        object: &'a Expr<'a>,
        event: VariableId,
        action: EventAction<'a>,
        span: Span,
    ) -> Outcome {
        let (model, owner, object) = (self.model, self.ty(object.ty), self.receiver(object)?);
        let operands = match action {
            EventAction::Bind(handler) | EventAction::Unbind(handler) => vec![self.eval(handler)?],
            EventAction::Emit(signature, given) => {
                let bindings = model.bindings_of(owner);
                let types: Vec<_> = model[signature].generics.iter().filter_map(|&id| bindings.get(id)).collect();
                self.arguments(signature, model.types.list(&types), given)?
            }
        };
        let object = self.at(span).usable(&object)?;
        let handlers = self.objects[object].properties[&event].array();
        match action {
            EventAction::Bind(_) if self.is_none(&operands[0]) => return self.fail("cannot bind"),
            EventAction::Bind(_) if self.arrays[handlers].items.contains(&operands[0]) => {}
            EventAction::Bind(_) => {
                let handlers = &mut self.arrays[handlers];
                handlers.insert(handlers.items.len(), operands[0].clone());
            }
            EventAction::Unbind(_) => {
                if let Some(position) = self.arrays[handlers].items.iter().position(|bound| *bound == operands[0]) {
                    self.arrays[handlers].remove(position);
                }
            }
            EventAction::Emit(..) => {
                let (before, [turns, bound]) =
                    (self.world.waits_begun, [(); 2].map(|()| self.arrays[handlers].begin_loop()));
                // What is behind this loop is what was bound when the emit began.
                bound.borrow_mut().fill(Mark::Behind);
                let passed = |marks: &Marks| marks.borrow().iter().filter(|&&mark| mark == Mark::Behind).count();
                while passed(&turns) < passed(&bound)
                    && let Some((_, handler)) = self.arrays[handlers].visit_next(&turns)
                {
                    if !self.is_none(&handler) {
                        let function = self.callable(&handler)?;
                        let outcome = match model.types[self.type_of_function(function)] {
                            TyKind::AsyncFunction(..) => {
                                self.note("with async handlers", true);
                                self.start_handler(function, operands.clone())
                            }
                            _ => self.call(function, operands.clone()),
                        };
                        self.contain(outcome.map(drop));
                    }
                }
                self.resume_all(|wait| wait == Wait::Event(object, event), before, &operands, &mut Self::contain);
            }
        }
        Ok(())
    }

    pub(super) fn running_task(&self, handle: usize) -> Option<usize> {
        self.tasks.iter().position(|task| task.handle == handle && task.state == State::Running)
    }

    /// Resumes the tasks whose wait is over and is among the first `before`: earliest first, then in order.
    pub(super) fn resume_all(
        &mut self,
        is_over: impl Fn(Wait) -> bool,
        before: usize,
        given: &[Value],
        report: &mut dyn FnMut(&mut Self, Outcome),
    ) {
        let turn = |(position, task): (usize, &Task<'_>)| match (task.state, task.activity) {
            (State::Running, Activity::Waiting(wait)) if is_over(wait) && task.since < before => {
                Some((wait.due().map(f64::to_bits), task.since, position))
            }
            _ => None,
        };
        while let Some((.., task)) = self.tasks.iter().enumerate().filter_map(turn).min() {
            let (whole, mut aftermath) = (self.lineage(task)[0], Aftermath::default());
            self.tasks[whole].beat =
                if let Activity::Waiting(Wait::Beat(due)) = self.tasks[task].activity { Some(due) } else { None };
            self.resume(task, given.to_vec(), &mut aftermath);
            report(self, aftermath.take_outcome());
            self.resume_awaiters(aftermath);
        }
    }

    /// Runs a task until it waits again or ends. `given` is what its wait gives.
    pub(super) fn resume(&mut self, task: usize, mut given: Vec<Value>, aftermath: &mut Aftermath) {
        self.tasks[task].activity = Activity::Running;
        loop {
            let call = self.tasks[task].calls.pop().expect("a task that goes on has a call");
            // The calls that await it show in a trace, though they are not running.
            let resumers = self.frames.len();
            for member in self.lineage(task) {
                let waiting = |call: &Frame<'a>| Frame { object: None, task: Some(member), ..call.clone() };
                self.frames.extend(self.tasks[member].calls.iter().map(waiting));
            }
            let outcome = self.run(Frame { awaited: given, task: Some(task), ..call });
            self.frames.truncate(resumers);
            let (result, frame) = match outcome {
                Ok(returned) => returned,
                Err(Stop::Waits(wait)) => return self.suspend(task, wait, aftermath),
                Err(Stop::Failed(failure)) => return self.fail_task(task, failure, aftermath),
                Err(_) => return self.give_up(),
            };
            let own = &mut self.tasks[task];
            if own.state != State::Running {
                own.activity = Activity::Stopped;
                return self.unwind_all(&[task], aftermath);
            }
            if own.calls.is_empty() {
                own.state = State::Done;
                self.end(task, aftermath);
                if self.tasks[task].arm.is_some() {
                    self.win(task, &frame, aftermath);
                }
                return;
            }
            given = vec![result];
        }
    }

    /// Gives a task the frames that a wait has gathered. It waits, unless it is cancelled or something that it needs is destroyed.
    fn suspend(&mut self, task: usize, mut wait: Wait, aftermath: &mut Aftermath) {
        let calls = std::mem::take(&mut self.unwound);
        let is_doomed = calls.iter().filter_map(|call| call.object).any(|object| self.is_none(&Value::Object(object)))
            || matches!(wait, Wait::Event(object, _) if self.is_none(&Value::Object(object)));
        if let Wait::Every(period) = wait {
            let next =
                self.tasks[self.lineage(task)[0]].beat.map(|last| last + period).filter(|&next| next > self.world.time);
            self.note("with every on its beat", next.is_some());
            wait = Wait::Beat(next.unwrap_or(self.world.time + period));
        }
        let own = &mut self.tasks[task];
        own.calls.extend(calls.into_iter().rev());
        (own.activity, own.since) = (Activity::Waiting(wait), self.world.waits_begun);
        self.world.waits_begun += 1;
        if self.spend(self.tasks.len() / 8).is_err() {
            return;
        }
        if is_doomed || self.tasks[task].state != State::Running {
            self.mark(task, aftermath);
            self.unwind_all(&[task], aftermath);
        } else if wait == Wait::Race {
            self.begin_arms(task, aftermath);
        }
    }

    fn prepare_async_call(&mut self, call: &'a Expr<'a>, span: Span) -> Outcome<(Function, Vec<Value>)> {
        let ExprKind::Call(callee, given) = call.kind else { panic!("the checker let something else be awaited") };
        self.prepare_call(span, callee, given)
    }
}
