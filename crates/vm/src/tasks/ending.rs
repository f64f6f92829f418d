//! Ending and cancelling tasks, and letting go of what they held.

use bpvm_object::{Array, Heap, Object, Value};

use super::{Key, Link, State, SuspendedCall, Task, Tasks};

impl Tasks {
    /// Cancels every task that depends on an object which has just been destroyed.
    pub(super) fn cancel_dependants(&mut self, heap: &Heap, object: Object<'_>) {
        let watches = self.watches.range((object.word(), 0, 0)..=(object.word(), u32::MAX, u32::MAX));
        // A call that is running is not waiting, and finishes like any other method.
        let is_waiting = |&&(_, task, call): &&(u64, u32, u32)| {
            let Task { state, innermost, .. } = &self.tasks[task];
            !(matches!(state, State::Running) && *innermost == Some(call))
        };
        let mut dependants: Vec<u32> =
            watches.filter(is_waiting).map(|&(_, task, _)| task).chain(self.find(heap, object)).collect();
        // `released` is a stack, so cancelling the newest wait first resumes the waiters of the oldest first.
        dependants.sort_unstable_by_key(|&task| std::cmp::Reverse(self.tasks[task].link.since));
        dependants.dedup();
        for task in dependants {
            self.cancel(heap, task);
        }
    }

    pub(super) fn cancel(&mut self, heap: &Heap, task: u32) {
        match self.tasks[task].state {
            State::Cancelled => {}
            State::Running => {
                self.release_waiters(heap, task);
                self.tasks[task].state = State::Cancelled;
            }
            _ => self.end(heap, task),
        }
    }

    /// Removes a task, none of whose code is running.
    pub(super) fn end(&mut self, heap: &Heap, task: u32) {
        let Task { state, innermost, link } = self.tasks.remove(task);
        if !matches!(state, State::Cancelled) {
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
            State::Stalled => self.remove_stalled(heap, task),
            State::Running | State::Cancelled => {}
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

    fn release_waiters(&mut self, heap: &Heap, task: u32) {
        let key = Key::end_of(self.handle(heap, task));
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
        self.histories.remove(&call);
        clear(self.records(heap), call);
        caller
    }
}

pub(super) fn clear(list: Array<'_>, position: u32) {
    list.set(position.into(), &Value::None).expect("the position is in use, and `none` takes no memory");
}
