//! Tasks and events. A wait leaves the evaluator as an error would, and gathers the frames that it passes. There are
//! no queues: the next task to resume is found by looking at them all.

use bpvm_bytecode::Span;
use bpvm_compiler::model::{ClassId, Holder, VariableId};
use bpvm_compiler::tree::{Awaited, EventAction, Expr, ExprKind};
use bpvm_compiler::types::TyKind;

use super::classes::Class;
use super::loops::{Mark, Marks};
use super::{Evaluator, Frame, Function, Outcome, Stop, Value};

pub struct Task<'a> {
    handle: usize,
    /// Its waiting calls, outermost first. One that has been resumed is not among them.
    calls: Vec<Frame<'a>>,
    state: State,
    /// How many waits began before its last one.
    since: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Until(f64),
    Event(usize, VariableId),
    Task(usize),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Running,
    Waiting(Wait),
    Ended,
}

impl<'a> Evaluator<'a> {
    /// Gives the result of an `await` that need not wait.
    pub(super) fn wait(&mut self, awaited: Awaited<'a>, span: Span) -> Outcome<Value> {
        let wait = match awaited {
            Awaited::Call(call) => {
                let (function, arguments) = self.prepare_async_call(call, span)?;
                return self.call(function, arguments);
            }
            Awaited::Delay(seconds) => match self.eval(seconds)?.float() {
                seconds if seconds.is_finite() => Wait::Until(self.world.time + seconds.max(0.0)),
                _ => return self.at(span).fail("must be finite"),
            },
            Awaited::Every(_) => panic!("the generator writes no `every`"),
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

    pub(super) fn start(&mut self, call: &'a Expr<'a>, span: Span) -> Outcome<Value> {
        let (function, arguments) = self.prepare_async_call(call, span)?;
        self.start_task(function, arguments)
    }

    /// One that fails before it waits has a task too. Nothing can reach that, but it takes a number in the order of creation.
    fn start_handler(&mut self, function: Function, arguments: Vec<Value>) -> Outcome<Value> {
        let outcome = self.start_task(function, arguments);
        if let Err(Stop::Failed(_)) = outcome {
            self.new_handle()?;
        }
        outcome
    }

    fn new_handle(&mut self) -> Outcome<usize> {
        Ok(self.create(Class::plain(self.model, Holder::Class(ClassId::TASK)), Vec::new())?.object())
    }

    fn start_task(&mut self, function: Function, arguments: Vec<Value>) -> Outcome<Value> {
        let wait = match self.call(function, arguments) {
            Ok(_) => None,
            Err(Stop::Waits(wait)) => Some(wait),
            Err(stop) => return Err(stop),
        };
        let handle = self.new_handle()?;
        if let Some(wait) = wait {
            self.tasks.push(Task { handle, calls: Vec::new(), state: State::Running, since: 0 });
            self.suspend(self.tasks.len() - 1, wait)?;
            self.tasks.pop_if(|task| task.state == State::Running);
        }
        Ok(Value::Object(handle))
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
                let first = operands.into_iter().next().unwrap_or(Value::None);
                self.resume_all(|wait| wait == Wait::Event(object, event), before, &first, &mut Self::contain);
            }
        }
        Ok(())
    }

    pub(super) fn running_task(&self, handle: usize) -> Option<usize> {
        self.tasks.iter().position(|task| task.handle == handle && task.state != State::Ended)
    }

    /// Ends tasks, and then resumes those that await them.
    pub(super) fn cancel(&mut self, mut tasks: Vec<usize>) {
        tasks.sort_by_key(|&task| self.tasks[task].since);
        tasks.iter().for_each(|&task| self.tasks[task].state = State::Ended);
        for task in tasks {
            let handle = self.tasks[task].handle;
            self.resume_all(|wait| wait == Wait::Task(handle), usize::MAX, &Value::None, &mut Self::contain);
        }
    }

    /// The tasks that cannot go on without an object.
    pub(super) fn dependants(&self, object: usize) -> Vec<usize> {
        let depends = |task: &Task<'_>| {
            let awaits_it = matches!(task.state, State::Waiting(Wait::Event(owner, _)) if owner == object);
            let is_its_method = |call: &Frame<'_>| call.object == Some(object);
            task.state != State::Ended && (awaits_it || task.handle == object || task.calls.iter().any(is_its_method))
        };
        (0..self.tasks.len()).filter(|&task| depends(&self.tasks[task])).collect()
    }

    /// Resumes the tasks whose wait is over and is among the first `before`: earliest first, then in order.
    pub(super) fn resume_all(
        &mut self,
        is_over: impl Fn(Wait) -> bool,
        before: usize,
        given: &Value,
        report: &mut dyn FnMut(&mut Self, Outcome),
    ) {
        let turn = |(position, task): (usize, &Task<'_>)| match task.state {
            State::Waiting(wait) if is_over(wait) && task.since < before => {
                Some((if let Wait::Until(time) = wait { time.to_bits() } else { 0 }, task.since, position))
            }
            _ => None,
        };
        while let Some((.., task)) = self.tasks.iter().enumerate().filter_map(turn).min() {
            let outcome = self.resume(task, given.clone());
            report(self, outcome);
            if !matches!(self.tasks[task].state, State::Waiting(_)) {
                self.finish(task);
            }
        }
    }

    fn finish(&mut self, task: usize) {
        let handle = self.tasks[task].handle;
        if std::mem::replace(&mut self.tasks[task].state, State::Ended) == State::Running {
            self.resume_all(|wait| wait == Wait::Task(handle), usize::MAX, &Value::None, &mut Self::contain);
        }
    }

    fn resume(&mut self, task: usize, mut given: Value) -> Outcome {
        self.tasks[task].state = State::Running;
        while self.tasks[task].state == State::Running
            && let Some(frame) = self.tasks[task].calls.pop()
        {
            // Its callers show in a trace, though they are not running.
            let resumers = self.frames.len();
            self.frames.extend(self.tasks[task].calls.iter().map(|call| Frame { object: None, ..call.clone() }));
            let outcome = self.run(Frame { awaited: given, ..frame });
            self.frames.truncate(resumers);
            given = match outcome {
                Err(Stop::Waits(wait)) => return self.suspend(task, wait),
                outcome => outcome?.0,
            };
        }
        Ok(())
    }

    /// Gives a task the frames that a wait has gathered. It waits, unless something that it needs is destroyed.
    fn suspend(&mut self, task: usize, wait: Wait) -> Outcome {
        let calls = std::mem::take(&mut self.unwound);
        let is_doomed = calls.iter().filter_map(|call| call.object).any(|object| self.is_none(&Value::Object(object)))
            || matches!(wait, Wait::Event(object, _) if self.is_none(&Value::Object(object)));
        let own = &mut self.tasks[task];
        own.calls.extend(calls.into_iter().rev());
        own.since = self.world.waits_begun;
        self.world.waits_begun += 1;
        if own.state == State::Running && !is_doomed {
            own.state = State::Waiting(wait);
        }
        self.spend(self.tasks.len() / 8)
    }

    fn prepare_async_call(&mut self, call: &'a Expr<'a>, span: Span) -> Outcome<(Function, Vec<Value>)> {
        let ExprKind::Call(callee, given) = call.kind else { panic!("the checker let something else be awaited") };
        self.prepare_call(span, callee, given)
    }
}
