//! Tasks that end early. Such a task is first *marked*, with all its arms, so that nothing resumes it. It is *unwound* as soon
//! as it is not running and has no arm left: its calls run their `defer`s, innermost first.

use super::tasks::{Activity, State, Task};
use super::{Evaluator, Failure, Frame, Outcome, Stop, Value, Wait};

/// What is left for the code that resumed or cancelled some tasks to see to.
#[derive(Default)]
pub struct Aftermath {
    /// The error that has ended a task, with those of its `defer`s.
    failure: Option<Failure>,
    /// The tasks that have ended or been marked, in order. Other tasks may await them.
    pub ended: Vec<usize>,
}

impl Aftermath {
    pub fn take_outcome(&mut self) -> Outcome {
        self.failure.take().map_or(Ok(()), |failure| Err(Stop::Failed(failure)))
    }
}

impl Evaluator<'_> {
    /// Cancels tasks, oldest wait first. The caller goes on to resume those that await them.
    pub(super) fn cancel(&mut self, mut tasks: Vec<usize>, aftermath: &mut Aftermath) {
        tasks.sort_by_key(|&task| self.tasks[task].since);
        let mut marked = Vec::new();
        for task in tasks {
            let Task { arm, state, .. } = self.tasks[task];
            self.note("with arms that drop out", arm.is_some() && state == State::Running);
            marked.extend(self.mark(task, aftermath));
        }
        for task in marked {
            self.unwind_all(&[task], aftermath);
            // A `defer` may have decided a race, and the winner's block may have failed.
            self.contain(aftermath.take_outcome());
        }
    }

    /// The tasks that cannot go on without an object.
    pub(super) fn dependants(&self, object: usize) -> Vec<usize> {
        let depends = |task: &Task<'_>| {
            let awaits_it = matches!(task.activity, Activity::Waiting(Wait::Event(owner, _)) if owner == object);
            let is_its_method = |call: &Frame<'_>| call.object == Some(object);
            task.state == State::Running && (awaits_it || task.handle == object || task.calls.iter().any(is_its_method))
        };
        (0..self.tasks.len()).filter(|&task| depends(&self.tasks[task])).collect()
    }

    /// For a task whose running call has failed. If it is an arm, the task that it is part of fails.
    pub(super) fn fail_task(&mut self, task: usize, failure: Failure, aftermath: &mut Aftermath) {
        self.note("with arms that fail", self.tasks[task].arm.is_some());
        aftermath.failure = Some(failure);
        let whole = self.lineage(task)[0];
        let was_running = self.tasks[whole].state == State::Running;
        let marked = self.mark(whole, aftermath);
        if was_running {
            self.tasks[whole].state = State::Failed;
        }
        self.tasks[task].activity = Activity::Stopped;
        self.unwind_all(&[task], aftermath);
        self.unwind_all(&marked, aftermath);
    }

    /// Marks a task and its arms as cancelled. It gives those that were not marked before, each after its arms.
    pub(super) fn mark(&mut self, task: usize, aftermath: &mut Aftermath) -> Vec<usize> {
        if self.tasks[task].state != State::Running {
            return Vec::new();
        }
        let is_running = self.tasks[task].activity == Activity::Running;
        self.note("with tasks cancelled while they run", is_running);
        self.tasks[task].is_over = is_running && !self.has_pending_defers(task);
        (self.tasks[task].state, self.tasks[task].arms_to_begin) = (State::Cancelled, 0);
        aftermath.ended.push(task);
        let mut marked: Vec<_> = self.arms_of(task).into_iter().flat_map(|arm| self.mark(arm, aftermath)).collect();
        marked.push(task);
        marked
    }

    /// Unwinds those of some marked tasks that are ready for it. The turn of the others comes when they next wait or return, or
    /// when their last arm ends.
    pub(super) fn unwind_all(&mut self, tasks: &[usize], aftermath: &mut Aftermath) {
        for &task in tasks {
            let is_idle = matches!(self.tasks[task].activity, Activity::Waiting(_) | Activity::Stopped);
            if is_idle && self.arms_of(task).is_empty() {
                self.unwind(task, aftermath);
            }
        }
    }

    fn unwind(&mut self, task: usize, aftermath: &mut Aftermath) {
        self.tasks[task].activity = Activity::Running;
        while let Some(call) = self.tasks[task].calls.pop() {
            self.frames.push(Frame { task: Some(task), ..call });
            self.clean_up(aftermath.failure.as_mut());
            self.frames.pop();
        }
        self.end(task, aftermath);
        if let Some(racer) = self.racer_of(task) {
            self.review_race(racer, aftermath);
        }
    }

    pub(super) fn end(&mut self, task: usize, aftermath: &mut Aftermath) {
        (self.tasks[task].activity, self.tasks[task].is_over) = (Activity::Ended, true);
        aftermath.ended.push(task);
    }

    /// Resumes the tasks that await those which have ended.
    pub(super) fn resume_awaiters(&mut self, aftermath: Aftermath) {
        for task in aftermath.ended {
            let Task { handle, is_over, .. } = self.tasks[task];
            if is_over {
                self.resume_all(|wait| wait == Wait::Task(handle), usize::MAX, &[], &mut Self::contain);
            }
        }
    }

    /// `task.state()`, as a position among the variants of `TaskState`.
    pub(super) fn task_state(&self, handle: &Value) -> Outcome<Value> {
        match *handle {
            Value::Object(_) if self.is_none(handle) => self.fail("destroyed"),
            Value::Object(handle) => {
                let task = self.tasks.iter().find(|task| task.handle == handle);
                Ok(Value::Int(task.map_or(State::Done, |task| task.state) as i64))
            }
            _ => self.fail("none"),
        }
    }

    /// For a task that is running. Its frames reach from the one that was resumed up to the next task's.
    fn has_pending_defers(&self, task: usize) -> bool {
        let from_its_own = self.frames.iter().skip_while(|frame| frame.task != Some(task));
        let running = from_its_own.take_while(|frame| frame.task.is_none_or(|owner| owner == task));
        running.chain(&self.tasks[task].calls).any(Frame::has_pending_defers)
    }
}
