//! Ending tasks, and letting go of what they held.

use bpvm_object::{Array, Fault, Heap, Object, Value};

use super::{Key, Link, State, SuspendedCall, Task, Tasks, set_slot, slot_of};

/// How far a task has got. The prelude's enum has the same order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    /// It is running or waiting.
    Running,
    /// It waits for a reload: an edit has left it no place to go on, or it has failed and is paused.
    Stalled,
    /// It has returned.
    Done,
    /// An error has ended it.
    Failed,
    /// It was cancelled, or an object that it depended on was destroyed.
    Cancelled,
}

impl TaskState {
    /// How the task of a handle ended, if it failed or was cancelled.
    pub fn early_end_of(handle: Object<'_>) -> Option<Self> {
        [Self::Failed, Self::Cancelled].into_iter().find(|&state| slot_of(handle) == Some(-(state as i64)))
    }

    /// Notes in a handle that its task has failed or been cancelled.
    pub fn note_in(self, handle: Object<'_>) {
        // A handle that has been destroyed may have no body, and then nothing can ask it.
        set_slot(handle, -(self as i64)).ok();
    }
}

impl Tasks {
    pub fn state(&self, heap: &Heap, handle: Object<'_>) -> Result<TaskState, Fault> {
        if handle.is_destroyed() {
            return Err(Fault::Destroyed);
        }
        Ok(match self.find(heap, handle) {
            Some(task) if self.needs_reload(task) => TaskState::Stalled,
            Some(_) => TaskState::Running,
            None => TaskState::early_end_of(handle).unwrap_or(TaskState::Done),
        })
    }

    /// Removes a task, none of whose code is running. Its `defer`s and its part in any race have been seen to.
    pub(super) fn end(&mut self, heap: &Heap, task: u32) {
        let Task { state, innermost, link } = self.tasks.remove(task);
        if !matches!(state, State::Cancelled) || self.cancellations.remove(&task).is_some_and(|it| !it.has_released) {
            self.release_waiters(heap, task);
        }
        self.stop_waiting(heap, task, state, link);
        self.remove_calls(heap, task, innermost);
        // Reloads park the locals of a task's calls with its handle, which may outlive it.
        let handle = self.handle(heap, task);
        if handle.has_parked() {
            handle.drop_parked();
            self.close_parked_loops(heap, task);
        }
        clear(heap.array_in(&self.handles), task);
        self.count_memory(heap);
    }

    /// Takes a task that had this state and link out of its queue, or off the list of the stalled.
    #[inline]
    pub(super) fn stop_waiting(&mut self, heap: &Heap, task: u32, state: State, link: Link) {
        match state {
            State::Waiting(queue) => {
                self.release_awaited(heap, self.queues.key(queue), task);
                self.queues.remove(&mut self.tasks, queue, task, link);
                self.emits.remove(&task);
            }
            State::Stalled => _ = self.remove_stalled(heap, task),
            State::Running | State::Cancelled | State::Racing | State::DroppedOut => {}
        }
    }

    /// Removes a call and all its callers.
    #[inline]
    pub(super) fn remove_calls(&mut self, heap: &Heap, task: u32, innermost: Option<u32>) {
        let mut next = innermost;
        while let Some(call) = next {
            next = self.remove_call(heap, task, call);
        }
    }

    pub(super) fn release_waiters(&mut self, heap: &Heap, task: u32) {
        let handle = self.handle(heap, task);
        let key = Key::end_of(handle);
        self.remember_end(handle.word());
        if self.queues.find(key).is_some() {
            self.released.push((key, self.timestamp()));
        }
    }

    /// Removes a call, and gives its caller.
    pub(super) fn remove_call(&mut self, heap: &Heap, task: u32, call: u32) -> Option<u32> {
        let SuspendedCall { function, receiver, caller, loops, .. } = self.calls.remove(call);
        self.call_counts[function.0 as usize] -= 1;
        if let Some(loops) = loops {
            heap.loops().close_suspended(loops);
        }
        if receiver != 0 {
            self.watches.remove(&(receiver, task, call));
        }
        if !self.histories.is_empty() {
            self.histories.remove(&call);
        }
        clear(self.records(heap), call);
        caller
    }
}

pub(super) fn clear(list: Array<'_>, position: u32) {
    list.set(position.into(), &Value::None).expect("the position is in use, and `none` takes no memory");
}
