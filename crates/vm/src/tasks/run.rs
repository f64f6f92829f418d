//! Resuming tasks. A call that returns hands its result to its caller, and a task that ends releases its waiters, both
//! in loops here. So a chain of any length takes one level of the Rust stack.

use bpvm_object::{Root, Value};

use super::agenda::Agenda;
use super::wait::{Due, Key};
use super::{State, SuspendedCall, Woken};
use crate::{Error, Machine, TraceFrame};

/// How early a timer may fire, so that a sum of frame times which falls just short still counts.
const TOLERANCE: f64 = 1e-9;

/// How a resumed call ended. It has a result only if its caller wants one.
pub(super) type Returned = Result<Option<Root>, Error>;

/// Deals with the error of a task, and gives it back if no more tasks are to run.
pub(crate) type OnError<'a> = &'a mut dyn FnMut(&mut Machine, Error) -> Result<(), Error>;

/// A new task. Most have only joined a queue, and then their handles need no root, which is the slowest part of a start.
pub(crate) enum Started {
    Waiting(u32),
    /// Scripts may have run since, and it may have ended.
    Other(Root),
}

impl Machine {
    /// Gives the `Task` for the call of an `async fn` that has just returned, and makes a task of it if it is waiting.
    pub(crate) fn start_task(&mut self) -> Result<Root, Error> {
        if !self.world.tasks.is_unwinding() {
            return self.with_room(|Machine { world, heap, .. }| {
                Ok(heap.root(&Value::Object(world.tasks.new_handle(heap)?))?)
            });
        }
        match self.start_waiting_task()? {
            Started::Waiting(task) => Ok(self.heap.root(&Value::Object(self.world.tasks.handle(&self.heap, task)))?),
            Started::Other(handle) => Ok(handle),
        }
    }

    /// Makes a task of the calls that have just begun to wait.
    #[inline(always)]
    pub(crate) fn start_waiting_task(&mut self) -> Result<Started, Error> {
        let task = self.add_task().map_err(|error| {
            self.abandon_unwinding();
            self.run_defers_after(error, usize::MAX)
        })?;
        if self.world.tasks.adopt(&self.heap, task) {
            return Ok(Started::Waiting(task));
        }
        let handle = self.heap.root(&Value::Object(self.world.tasks.handle(&self.heap, task)));
        self.follow_up(task, Ok(None))?;
        Ok(Started::Other(handle?))
    }

    /// Makes a running task, with its handle.
    #[inline(always)]
    pub(super) fn add_task(&mut self) -> Result<u32, Error> {
        self.with_room(|Machine { world, heap, .. }| Ok(world.tasks.add(heap, world.tasks.new_handle(heap)?)?))
    }

    /// The last part of a frame: resumes the tasks that are due and began to wait before `timestamp`.
    pub(crate) fn resume_due(&mut self, timestamp: u64, on_error: OnError<'_>) -> Result<(), Error> {
        let earlier = if self.world.tasks.are_released_claimed { self.world.tasks.released.len() } else { 0 };
        self.resume_released_in_frame(earlier, on_error)?;
        while let Some(task) = self.world.tasks.edited_racers.pop() {
            let outer = self.begin_turn();
            let followed = self.follow_edited_race(task);
            self.end_turn(outer, followed).or_else(|error| on_error(self, error))?;
            self.resume_released_in_frame(earlier, on_error)?;
        }
        let (now, mut last) = (Due::of(self.world.time + TOLERANCE), None);
        while let Some(due) = self.world.tasks.queues.time_after(last).filter(|&due| due <= now) {
            self.resume_queue(Key::time(due), timestamp, &[], on_error)?;
            last = Some(due);
        }
        Ok(())
    }

    /// Resumes the tasks in a queue that began to wait before `timestamp`.
    pub(super) fn resume_queue(
        &mut self,
        key: Key,
        timestamp: u64,
        given: &[Root],
        on_error: OnError<'_>,
    ) -> Result<(), Error> {
        let Some(queue) = self.world.tasks.queues.find(key) else { return Ok(()) };
        let earlier = self.world.tasks.released.len();
        while let Some(woken) = self.world.tasks.take_waiter(&self.heap, queue, key, timestamp) {
            if let Some(due) = key.as_time() {
                self.world.tasks.beats.begin_turn(woken.task, due);
            }
            let resumed = self.resume(woken, given);
            if key.as_time().is_some() {
                self.world.tasks.beats.end_turn();
            }
            if let Err(error) = resumed {
                on_error(self, error)?;
            }
            if key.as_time().is_some() {
                self.resume_released_in_frame(earlier, on_error)?;
            }
            while self.world.tasks.released.len() > earlier
                && let Err(error) = self.resume_released(earlier)
            {
                on_error(self, error)?;
            }
        }
        Ok(())
    }

    /// [`Machine::resume_released`] where no turn is under way, so those that have no turn of their own share one.
    #[inline(always)]
    fn resume_released_in_frame(&mut self, earlier: usize, on_error: OnError<'_>) -> Result<(), Error> {
        while self.world.tasks.released.len() > earlier {
            let outer = self.begin_turn();
            let resumed = self.resume_released(earlier);
            self.end_turn(outer, resumed).or_else(|error| on_error(self, error))?;
        }
        Ok(())
    }

    /// Resumes the tasks that await those which have just been cancelled.
    #[inline]
    pub(crate) fn resume_after_cancelling(&mut self, earlier: usize) -> Result<(), Error> {
        let resumed = if self.world.tasks.released.len() > earlier { self.resume_released(earlier) } else { Ok(()) };
        self.release_if_idle();
        resumed
    }

    /// Does something that runs scripts while released tasks may be waiting for their turn. A script can call `step`, and that
    /// frame has to leave them alone: the `defer`s of the tasks that they await may not have run yet.
    pub(crate) fn claiming_released<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let were_claimed = std::mem::replace(&mut self.world.tasks.are_released_claimed, true);
        let result = work(self);
        self.world.tasks.are_released_claimed = were_claimed;
        result
    }

    /// Resumes the waiters of the tasks that have ended, except the first `earlier`, which belong to an outer call.
    /// It stops only at a fatal error.
    fn resume_released(&mut self, earlier: usize) -> Result<(), Error> {
        while let Some(&(key, timestamp)) = self.world.tasks.released[earlier..].last() {
            let tasks = &mut self.world.tasks;
            match tasks.queues.find(key).and_then(|queue| tasks.take_waiter(&self.heap, queue, key, timestamp)) {
                Some(woken) => {
                    let given = tasks.emits.remove(&woken.task).map_or_else(Vec::new, |(_, arguments)| arguments);
                    let resumed = self.claiming_released(|machine| machine.resume(woken, &given));
                    self.world.tasks.received.clear();
                    resumed.or_else(|error| self.contain(error))?;
                }
                None => _ = self.world.tasks.released.pop(),
            }
        }
        Ok(())
    }

    /// Runs a task until it waits again or ends.
    #[inline(always)]
    fn resume(&mut self, Woken { task, call, .. }: Woken, given: &[Root]) -> Result<(), Error> {
        self.world.tasks.leave_beat(task);
        if given.len() > 1 {
            self.world.tasks.received = given.to_vec();
        }
        let outer = self.begin_turn_of(task);
        let returned = self.run_innermost(task, call, given.first());
        let followed = returned.map_or(Ok(()), |returned| self.follow_up(task, returned));
        self.end_turn(outer, followed)
    }

    /// Runs the innermost call of a task, and gives how it ended unless it has joined a queue again.
    #[inline(always)]
    pub(super) fn run_innermost(&mut self, task: u32, call: u32, given: Option<&Root>) -> Option<Returned> {
        let SuspendedCall { function, point, caller, .. } = self.world.tasks.calls[call];
        let outer = std::mem::replace(&mut self.world.tasks.resumed, call);
        let logged = (caller.is_some() || !self.world.tasks.arms.is_empty()).then(|| self.logged());
        let result = self.continue_call(function, point, call, given, caller.is_some());
        self.world.tasks.resumed = outer;
        if let Some(logged) = logged.filter(|&logged| logged < self.logged()) {
            self.extend_traces(logged, |machine, error| machine.trace_through_awaits(error, task));
        }
        if let Ok(None) = result
            && self.world.tasks.adopt(&self.heap, task)
        {
            return None;
        }
        Some(result)
    }

    /// Goes on with each caller in turn, until one waits or the task ends.
    pub(super) fn return_to_callers(&mut self, task: u32, mut returned: Returned, agenda: &mut Agenda) {
        loop {
            let result = match returned {
                Ok(_) if self.world.tasks.is_unwinding() => return self.begin_other_wait(task, agenda),
                Ok(result) => result,
                Err(error) => return self.fail(task, error, agenda),
            };
            let tasks = &mut self.world.tasks;
            let caller = tasks.tasks[task].innermost.and_then(|call| tasks.remove_call(&self.heap, task, call));
            tasks.tasks[task].innermost = caller;
            if matches!(tasks.tasks[task].state, State::Cancelled) {
                return agenda.unwind(task);
            }
            let Some(caller) = caller else { return tasks.finish(&self.heap, task, agenda) };
            let Some(next) = self.run_innermost(task, caller, result.as_ref()) else { return };
            returned = next;
        }
    }

    /// For a task whose calls have begun to wait, but which could not simply join a queue.
    fn begin_other_wait(&mut self, task: u32, agenda: &mut Agenda) {
        let (tasks, heap) = (&mut self.world.tasks, &self.heap);
        if tasks.adopt(heap, task) {
            return;
        }
        let unwinding = tasks.unwinding.expect("the calls have begun to wait");
        let failure = tasks.failure.take().map(|error| self.traced_to_task(error, task));
        let (tasks, heap) = (&mut self.world.tasks, &self.heap);
        tasks.adopt_calls(heap, task);
        tasks.awaited = None;
        if unwinding.depends_on_destroyed {
            tasks.cancel_dependant(heap, task, &mut Vec::new());
        }
        if let Some(error) = failure {
            self.pause_task(task, error, agenda);
        } else if matches!(tasks.tasks[task].state, State::Cancelled) {
            agenda.unwind(task);
        } else if let Some(period) = unwinding.key.as_period() {
            let due = tasks.next_beat(task, period, self.world.time);
            tasks.begin_wait(heap, task, Key::time(due), None);
        } else {
            self.begin_race(task, agenda);
        }
    }

    /// Ends a task whose innermost call has failed. If it is an arm, the task that has the race fails with it.
    pub(super) fn fail(&mut self, task: u32, error: Error, agenda: &mut Agenda) {
        // A call that has begun to run is in the trace, and has run its own `defer`s.
        let (has_begun, innermost) = (!error.trace.is_empty(), self.world.tasks.tasks[task].innermost);
        let mut error = self.traced_to_task(error, task);
        if self.retreat_from_prelude(task) {
            return self.pause_task(task, error, agenda);
        }
        self.note_failed_task(&mut error, task);
        agenda.add_failure(error);
        let tasks = &mut self.world.tasks;
        if let Some(call) = innermost.filter(|_| has_begun) {
            tasks.tasks[task].innermost = tasks.remove_call(&self.heap, task, call);
        }
        let mut idle = vec![task];
        tasks.cancel_after_failure(&self.heap, task, &mut idle);
        agenda.unwind_all(idle);
    }

    /// Adds a task's waiting calls to the traces of an error and of those that are attached to it.
    #[cold]
    fn traced_to_task(&self, mut error: Error, task: u32) -> Error {
        self.trace_through_awaits(&mut error, task);
        for other in &mut error.others {
            self.trace_through_awaits(other, task);
        }
        error
    }

    /// Tells the host whose error it is. An arm's is that of the task which has the race.
    #[cold]
    pub(super) fn note_failed_task(&self, error: &mut Error, task: u32) {
        let (tasks, heap) = (&self.world.tasks, &self.heap);
        let whole = tasks.outermost_racer(task);
        error.note_origin(heap, tasks.outermost_receiver(heap, whole), Some(tasks.handle(heap, whole)));
    }

    /// Puts the calls that await the innermost one of a task into the trace of its error, before those that resumed it.
    #[cold]
    pub(super) fn trace_through_awaits(&self, error: &mut Error, task: u32) {
        // If the failed call had begun to run, it is in the trace already.
        let (tasks, has_begun) = (&self.world.tasks, !error.trace.is_empty());
        let own = tasks.chain_from(tasks.tasks[task].innermost).skip(has_begun.into());
        let racing = tasks.racers_above(task).flat_map(|racer| tasks.chain_from(tasks.tasks[racer].innermost));
        let waiting = own.chain(racing).map(|call| {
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
