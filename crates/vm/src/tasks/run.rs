//! Resuming tasks. A call that returns hands its result to its caller, and a task that ends releases its waiters, both
//! in loops here. So a chain of any length takes one level of the Rust stack.

use bpvm_object::{Root, Value};

use super::wait::{Due, Key};
use super::{State, SuspendedCall, Woken};
use crate::{Error, Machine, TraceFrame};

/// How early a timer may fire, so that a sum of frame times which falls just short still counts.
const TOLERANCE: f64 = 1e-9;

/// How a resumed call ended. It has a result only if its caller wants one.
type Returned = Result<Option<Root>, Error>;

/// Deals with the error of a task, and gives it back if no more tasks are to run.
pub(crate) type OnError<'a> = &'a mut dyn FnMut(&mut Machine, Error) -> Result<(), Error>;

impl Machine {
    /// Cancels the task that a handle stands for, if it has not ended, and resumes those that await it.
    pub fn cancel_task(&mut self, handle: &Root) -> Result<(), Error> {
        let (tasks, heap) = (&mut self.world.tasks, &self.heap);
        let (earlier, task) = (tasks.released.len(), tasks.find(heap, heap.object_in(handle)));
        if let Some(task) = task {
            tasks.cancel(heap, task);
        }
        self.resume_after_cancelling(earlier)
    }

    /// Cancels the tasks that depend on an object which has just been destroyed, and resumes those that await them.
    pub(crate) fn cancel_tasks_of(&mut self, destroyed: &Root) -> Result<(), Error> {
        let (tasks, heap) = (&mut self.world.tasks, &self.heap);
        if tasks.tasks.is_empty() {
            return Ok(());
        }
        let earlier = tasks.released.len();
        tasks.cancel_dependants(heap, heap.object_in(destroyed));
        self.resume_after_cancelling(earlier)
    }

    /// Finishes a call from Rust of an `async fn`, and gives its `Task`.
    #[cold]
    pub(crate) fn start_task(&mut self) -> Result<Root, Error> {
        self.with_room(|Machine { world, heap, .. }| Ok(heap.root(&Value::Object(world.tasks.start(heap)?))?))
            .inspect_err(|_| self.world.tasks.abandon_unwinding(&self.heap))
    }

    /// The last part of a frame: resumes the tasks that are due and began to wait before `timestamp`.
    pub(crate) fn resume_due(&mut self, timestamp: u64, on_error: OnError<'_>) -> Result<(), Error> {
        while let Err(error) = self.resume_released(0) {
            on_error(self, error)?;
        }
        let (now, mut last) = (Due::of(self.world.time + TOLERANCE), None);
        while let Some(due) = self.world.tasks.queues.time_after(last).filter(|&due| due <= now) {
            self.resume_queue(Key::time(due), timestamp, None, on_error)?;
            last = Some(due);
        }
        Ok(())
    }

    /// Resumes the tasks in a queue that began to wait before `timestamp`.
    pub(super) fn resume_queue(
        &mut self,
        key: Key,
        timestamp: u64,
        given: Option<&Root>,
        on_error: OnError<'_>,
    ) -> Result<(), Error> {
        let Some(queue) = self.world.tasks.queues.find(key) else { return Ok(()) };
        let earlier = self.world.tasks.released.len();
        while let Some(woken) = self.world.tasks.take_waiter(&self.heap, queue, key, timestamp) {
            if let Err(error) = self.resume(woken, given) {
                on_error(self, error)?;
            }
            while self.world.tasks.released.len() > earlier
                && let Err(error) = self.resume_released(earlier)
            {
                on_error(self, error)?;
            }
        }
        Ok(())
    }

    fn resume_after_cancelling(&mut self, earlier: usize) -> Result<(), Error> {
        let resumed = self.resume_released(earlier);
        self.release_if_idle();
        resumed
    }

    /// Resumes the waiters of the tasks that have ended, except the first `earlier`, which belong to an outer call.
    /// It stops only at a fatal error.
    fn resume_released(&mut self, earlier: usize) -> Result<(), Error> {
        while let Some(&(key, timestamp)) = self.world.tasks.released[earlier..].last() {
            let tasks = &mut self.world.tasks;
            match tasks.queues.find(key).and_then(|queue| tasks.take_waiter(&self.heap, queue, key, timestamp)) {
                Some(woken) => {
                    let given = tasks.emits.remove(&woken.task).and_then(|(_, first)| first);
                    self.resume(woken, given.as_ref()).or_else(|error| self.contain(error))?;
                }
                None => _ = self.world.tasks.released.pop(),
            }
        }
        Ok(())
    }

    /// Runs a task until it waits again or ends.
    #[inline(always)]
    fn resume(&mut self, Woken { task, call, .. }: Woken, given: Option<&Root>) -> Result<(), Error> {
        self.run_innermost(task, call, given).map_or(Ok(()), |returned| self.return_to_callers(task, returned))
    }

    /// Runs the innermost call of a task, and gives how it ended unless it waits again.
    #[inline(always)]
    fn run_innermost(&mut self, task: u32, call: u32, given: Option<&Root>) -> Option<Returned> {
        let SuspendedCall { function, point, caller, .. } = self.world.tasks.calls[call];
        let outer = std::mem::replace(&mut self.world.tasks.resumed, call);
        let logged = caller.map(|_| self.logged());
        let result = self.continue_call(function, point, call, given, caller.is_some());
        self.world.tasks.resumed = outer;
        if let Some(logged) = logged.filter(|&logged| logged < self.logged()) {
            self.extend_traces(logged, |machine, error| machine.trace_through_awaits(error, call));
        }
        if let Ok(None) = result
            && self.world.tasks.is_unwinding()
        {
            self.world.tasks.adopt(&self.heap, task);
            return None;
        }
        Some(result)
    }

    /// Goes on with each caller in turn, until one waits or the task ends.
    #[inline(never)]
    fn return_to_callers(&mut self, task: u32, mut returned: Returned) -> Result<(), Error> {
        let ended = loop {
            let (call, tasks) = (self.world.tasks.innermost(task), &mut self.world.tasks);
            let result = match returned {
                Ok(result) => result,
                Err(mut error) => {
                    self.trace_through_awaits(&mut error, call);
                    for other in &mut error.others {
                        self.trace_through_awaits(other, call);
                    }
                    break Err(error);
                }
            };
            if matches!(tasks.tasks[task].state, State::Cancelled) || tasks.calls[call].caller.is_none() {
                break Ok(());
            }
            tasks.tasks[task].innermost = tasks.remove_call(&self.heap, task, call);
            let caller = tasks.innermost(task);
            let Some(next) = self.run_innermost(task, caller, result.as_ref()) else { return Ok(()) };
            returned = next;
        };
        self.world.tasks.end(&self.heap, task);
        ended
    }

    /// Puts the calls that await a failed one into its trace, before those that resumed it.
    #[cold]
    fn trace_through_awaits(&self, error: &mut Error, failed: u32) {
        // If the failed call had begun to run, it is in the trace already.
        let (tasks, has_begun) = (&self.world.tasks, !error.trace.is_empty());
        let waiting = tasks.chain_from(Some(failed)).skip(has_begun.into()).map(|call| {
            let SuspendedCall { function, point, .. } = tasks.calls[call];
            let function = self.heap.schema().function(function).clone();
            TraceFrame { span: function.point_span(point as usize), function }
        });
        let waiting = waiting.filter(|frame| !frame.function.is_prelude());
        self.add_trace(error);
        let position = error.trace.len().saturating_sub(self.stack_trace().count());
        error.trace.splice(position..position, waiting);
    }
}
