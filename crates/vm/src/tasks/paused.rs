//! Tasks that have failed, and are [paused](crate::Config::pauses_on_error) until the next reload.
//!
//! The call that failed waits before its statement, for [`Key::RELOAD`], and the calls that await it wait as they always do.
//! So to cancelling, edits and saves a paused task is one more waiting task. `exec::pausing` takes the call off the stack.

use bpvm_object::{FunctionId, Root, Value};

use super::agenda::Agenda;
use super::{Due, Key, State, SuspendedCall};
use crate::ir::Suspension;
use crate::{Error, Machine};

impl Machine {
    /// Whether a call of a function is paused if it fails. One of the prelude has no statement that the user could mend.
    pub(crate) fn may_pause_in(&self, function: FunctionId) -> bool {
        let function = self.heap.schema().function(function);
        self.config.pauses_on_error && function.is_async && !function.is_prelude()
    }

    /// For a reload: lets each actor and task that an error has paused go on in the next frame.
    pub fn resume_failed(&mut self) {
        self.world.failed.clear();
        let (tasks, now) = (&mut self.world.tasks, Key::time(Due::of(self.world.time)));
        let Some(queue) = tasks.queues.find(Key::RELOAD) else { return };
        while let Some(woken) = tasks.take_waiter(&self.heap, queue, Key::RELOAD, u64::MAX) {
            tasks.begin_wait(&self.heap, woken.task, now, None);
        }
    }

    /// Begins an unwinding with the innermost call, which has failed. `record` is a struct of its locals.
    pub(crate) fn suspend_failed_call(&mut self, at: Suspension, record: &Root, error: Error) {
        let (tasks, heap) = (&mut self.world.tasks, &self.heap);
        let record = heap.get(record);
        let receiver = match &record {
            Value::Struct(locals) if heap.schema().function(at.function).runs_on_object() => Some(locals.get(0)),
            _ => None,
        };
        let (receiver, is_destroyed) = match receiver {
            Some(Value::Object(receiver)) => (receiver.word(), receiver.is_destroyed()),
            _ => (0, false),
        };
        let stored = heap.past_the_limit(|| tasks.records(heap).set_or_push(tasks.position_for(at), &record));
        stored.expect("the heap has no limit");
        tasks.forget_record(at);
        tasks.suspend(heap, at, receiver, is_destroyed, Some(Key::RELOAD));
        tasks.failure = Some(error);
        self.drop_defers_of_frame();
    }

    /// For a task that has failed in a call of the prelude, as it does when a promise fails. If the task is to be paused, this
    /// drops that call, and takes the one that awaited it back to the start of its statement.
    pub(super) fn retreat_from_prelude(&mut self, task: u32) -> bool {
        let (tasks, schema) = (&self.world.tasks, self.heap.schema());
        if !self.config.pauses_on_error || matches!(tasks.tasks[task].state, State::Cancelled) {
            return false;
        }
        let innermost = tasks.tasks[task].innermost;
        let caller = tasks.chain_from(innermost).find(|&call| self.may_pause_in(tasks.calls[call].function));
        let Some(caller) = caller.filter(|&caller| Some(caller) != innermost) else { return false };
        let SuspendedCall { function, point, .. } = tasks.calls[caller];
        let Some(code) = &schema.function(function).code else { return false };
        // It is between two statements already if an edit has removed its `await`.
        let point = point as usize;
        let point = if code.awaits.boundary(point).is_some() { Some(point) } else { code.point_before_await(point) };
        let Some(point) = point else { return false };

        let tasks = &mut self.world.tasks;
        while let Some(call) = tasks.tasks[task].innermost.filter(|&call| call != caller) {
            tasks.tasks[task].innermost = tasks.remove_call(&self.heap, task, call);
        }
        tasks.calls[caller].point = point as u32;
        // The next reload has to start from this place, and not from the `await` at which the call last ran.
        tasks.note_run(caller);
        true
    }

    /// Reports the error of a task whose innermost call is now between two statements, and has it wait for a reload.
    pub(super) fn pause_task(&mut self, task: u32, mut error: Error, agenda: &mut Agenda) {
        self.note_failed_task(&mut error, task);
        let tasks = &mut self.world.tasks;
        match (tasks.tasks[task].state, tasks.tasks[task].innermost) {
            (State::Cancelled, _) | (_, None) => agenda.unwind(task),
            (_, Some(call)) => {
                let SuspendedCall { function, point, .. } = tasks.calls[call];
                tasks.boundaries.insert((function.0, point));
                tasks.begin_wait(&self.heap, task, Key::RELOAD, None);
                error.has_paused = true;
            }
        }
        if let Err(fatal) = self.contain(error) {
            agenda.add_failure(fatal);
        }
    }
}
