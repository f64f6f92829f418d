//! Cancelling tasks, which takes two steps.
//!
//! First a task is *marked*, with the arms of its race and theirs. No script runs meanwhile, and nothing can resume it
//! afterwards. Then it is *unwound*: its calls run their `defer`s and go, innermost first. That has to wait until its arms are
//! gone, and if it is running, until it next waits or returns. Most tasks have no `defer` and no race, and simply end.

use bpvm_object::{Heap, Object, Root};

use super::agenda::Agenda;
use super::{NO_CALL, Stall, State, Task, TaskState, Tasks};
use crate::{Error, Machine};

pub(super) struct Cancellation {
    /// Whether it is an arm that only drops out of its race.
    drops_out: bool,
    /// Whether the tasks that await it have been released.
    pub has_released: bool,
    /// If it was stalled.
    pub stall: Option<Stall>,
}

impl Machine {
    /// Cancels the task that a handle stands for, if it has not ended, and resumes those that await it.
    pub fn cancel_task(&mut self, handle: &Root) -> Result<(), Error> {
        let (tasks, heap, mut idle) = (&mut self.world.tasks, &self.heap, Vec::new());
        let earlier = tasks.released.len();
        if let Some(task) = tasks.find(heap, heap.object_in(handle)) {
            tasks.mark(heap, task, TaskState::Cancelled, &mut idle);
        }
        self.unwind_cancelled(idle)?;
        self.resume_after_cancelling(earlier)
    }

    /// Cancels the tasks that depend on an object which is being destroyed, oldest wait first. The caller goes on to resume
    /// those that await them, which have been released since there were `earlier`.
    pub(crate) fn cancel_tasks_of(&mut self, object: &Root, earlier: usize) -> Result<(), Error> {
        let (tasks, heap, mut idle) = (&mut self.world.tasks, &self.heap, Vec::new());
        let dependants =
            if tasks.tasks.is_empty() { Vec::new() } else { tasks.dependants(heap, heap.object_in(object)) };
        if dependants.is_empty() {
            return Ok(());
        }
        // The last in the list is resumed first, and that has to be the first to be released. Unwinding can release more, when a
        // race loses its last arm.
        tasks.released[earlier..].reverse();
        for task in dependants {
            tasks.cancel_dependant(heap, task, &mut idle);
        }
        let unwound = self.unwind_cancelled(idle);
        self.world.tasks.released[earlier..].reverse();
        unwound
    }

    /// Runs the `defer`s of a task that is marked, and ends it.
    pub(super) fn unwind(&mut self, task: u32, agenda: &mut Agenda) {
        self.world.tasks.races.remove(&task);
        if let Some(stall) = self.world.tasks.cancellations[&task].stall.as_ref().filter(|_| !agenda.is_stopped) {
            let closures = self.defers_of_stalled(task, &stall.defers.clone());
            self.run_defers_of_task(closures, agenda);
        }
        while let Some(call) = self.world.tasks.tasks[task].innermost {
            if self.world.tasks.cancellations[&task].drops_out && self.world.tasks.calls[call].caller.is_none() {
                break;
            }
            if !agenda.is_stopped {
                let closures = self.defers_of(call);
                self.run_defers_of_task(closures, agenda);
            }
            self.world.tasks.tasks[task].innermost = self.world.tasks.remove_call(&self.heap, task, call);
        }
        let (tasks, heap) = (&mut self.world.tasks, &mut self.heap);
        let Cancellation { drops_out, stall, .. } = &tasks.cancellations[&task];
        if *drops_out && (stall.is_some() || tasks.tasks[task].innermost.is_some()) {
            let stall = tasks.cancellations.remove(&task).and_then(|cancellation| cancellation.stall);
            tasks.drop_out(heap, task, stall, agenda);
        } else {
            tasks.end_arm_or_task(heap, task, agenda);
        }
    }

    fn run_defers_of_task(&mut self, closures: Vec<Root>, agenda: &mut Agenda) {
        // What these reach is no business of the task that has cancelled theirs.
        let outer = std::mem::replace(&mut self.world.tasks.resumed, NO_CALL);
        let errors = self.run_defers(closures);
        self.world.tasks.resumed = outer;
        for error in errors {
            self.report_defer(error, agenda);
        }
    }
}

impl Tasks {
    /// The tasks that end with an object, oldest wait first.
    fn dependants(&self, heap: &Heap, object: Object<'_>) -> Vec<u32> {
        let watches = self.watches.range((object.word(), 0, 0)..=(object.word(), u32::MAX, u32::MAX));
        // A call that is running is not waiting, and finishes like any other method.
        let is_waiting = |&&(_, task, call): &&(u64, u32, u32)| {
            let Task { state, innermost, .. } = &self.tasks[task];
            !(matches!(state, State::Running) && *innermost == Some(call))
        };
        let mut dependants: Vec<u32> =
            watches.filter(is_waiting).map(|&(_, task, _)| task).chain(self.find(heap, object)).collect();
        dependants.sort_unstable_by_key(|&task| self.tasks[task].link.since);
        dependants.dedup();
        dependants
    }

    /// Marks a task that depends on a destroyed object. If it is an arm, it only drops out of its race.
    pub(super) fn cancel_dependant(&mut self, heap: &Heap, task: u32, idle: &mut Vec<u32>) {
        if matches!(self.tasks[task].state, State::Cancelled) {
            return;
        }
        self.mark(heap, task, TaskState::Cancelled, idle);
        if let Some(cancellation) = self.cancellations.get_mut(&task) {
            cancellation.drops_out = self.arms.contains_key(&task);
        }
    }

    /// Marks a task that has failed, and each task that it is an arm of. That is so even if it had lost its race already.
    pub(super) fn cancel_after_failure(&mut self, heap: &Heap, task: u32, idle: &mut Vec<u32>) {
        self.mark(heap, self.outermost_racer(task), TaskState::Failed, idle);
    }

    /// Marks a task and all its arms. Those that can be unwound at once are added to `idle`, in order.
    pub(super) fn mark(&mut self, heap: &Heap, task: u32, ending: TaskState, idle: &mut Vec<u32>) {
        let Task { state, innermost, .. } = self.tasks[task];
        if !matches!(state, State::Cancelled) {
            ending.note_in(self.handle(heap, task));
        }
        let is_plain = matches!(state, State::Waiting(_))
            && !self.arms.contains_key(&task)
            && !self.chain_from(innermost).any(|call| self.may_have_defers(heap, call));
        if is_plain {
            return self.end(heap, task);
        }
        let (mut pending, mut is_held_up) = (vec![task], false);
        while let Some(member) = pending.pop() {
            if let Some(cancellation) = self.cancellations.get_mut(&member) {
                (cancellation.drops_out, is_held_up) = (false, true);
                continue;
            }
            let (is_running, count) = (self.mark_one(heap, member), pending.len());
            if let Some(race) = self.races.get_mut(&member) {
                race.to_begin.clear();
                pending.extend(race.arms.iter().rev());
            }
            if is_running {
                is_held_up |= member != task || self.has_defers_while_running(heap, task);
            } else if pending.len() == count {
                idle.push(member);
            }
        }
        // Those that await it go on after its `defer`s, and need not wait for a task that has none.
        if !is_held_up && let Some(cancellation) = self.cancellations.get_mut(&task) {
            cancellation.has_released = true;
            self.release_waiters(heap, task);
        }
    }

    /// Says whether the task is running.
    fn mark_one(&mut self, heap: &Heap, task: u32) -> bool {
        let Task { state, link, .. } = self.tasks[task];
        self.keep(heap, task);
        let stall = self.remove_stalled(heap, task);
        self.stop_waiting(heap, task, state, link);
        self.tasks[task].state = State::Cancelled;
        self.cancellations.insert(task, Cancellation { drops_out: false, has_released: false, stall });
        matches!(state, State::Running)
    }

    fn has_defers_while_running(&self, heap: &Heap, task: u32) -> bool {
        let mut calls = self.chain_from(self.tasks[task].innermost);
        calls.next().is_some_and(|running| self.defers.has_any_under(running))
            || calls.any(|call| self.has_pending_defers(heap, call))
    }
}
