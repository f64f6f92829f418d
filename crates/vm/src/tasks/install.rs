//! Puts the tasks of a [`TaskList`] in place, once the program that it was made for is installed.
//!
//! A complete list replaces the whole scheduler. Any other changes its tasks where they are, and touches no other task.

use std::collections::BTreeSet;

use bpvm_object::{Fault, FunctionId, Heap, Map, Root, Value};

use super::call_index::UNLISTED;
use super::wait::{Due, Key};
use super::{Awaiting, Calls, State, SuspendedCall, TaskList, Tasks, WaitingCall, WaitingTask};
use crate::Machine;
use crate::op::Address;

/// The waits that may be over already, oldest first. Each is a key, and the task that it awaits if it awaits one.
type Ending = Vec<(Key, Option<Root>)>;

impl Machine {
    /// If the list is complete, the records of its calls must be in their order, with no gaps.
    pub fn replace_tasks(&mut self, list: TaskList) {
        assert!(!self.is_running());
        let replace = if list.is_complete { Self::replace_all_tasks } else { Self::replace_listed_tasks };
        self.past_the_limit(|machine| replace(machine, list)).expect("the heap has no limit");
        self.world.tasks.count_memory(&self.heap);
        for &(function, point) in &self.world.tasks.boundaries {
            self.code.require_boundary(&self.heap, FunctionId(function), point);
        }
    }

    fn replace_all_tasks(&mut self, list: TaskList) -> Result<(), Fault> {
        let (heap, now) = (&mut self.heap, self.world.time);
        self.world.tasks.close_loops(heap);
        heap.count_outside(self.world.tasks.counted_bytes, 0);
        self.world.tasks = Tasks { records: list.records, ..Tasks::new(heap)? };
        let (own, mut ending) = (&mut self.world.tasks, Ending::new());
        for WaitingTask { handle, awaiting, calls } in list.tasks {
            let task = own.add(heap, heap.object_in(&handle))?;
            match calls {
                Calls::Live(calls) => {
                    own.install_calls(heap, task, calls, None)?;
                    own.install_wait(heap, task, awaiting, &mut ending);
                }
                Calls::Stalled(stall) => own.add_stalled(heap, task, awaiting, stall, now),
            }
            own.open_loops(heap, task);
        }
        own.release_ended(heap, ending);
        Ok(())
    }

    fn replace_listed_tasks(&mut self, list: TaskList) -> Result<(), Fault> {
        let (heap, now, own) = (&mut self.heap, self.world.time, &mut self.world.tasks);
        let (mut ending, mut joined) = (Ending::new(), BTreeSet::new());
        for WaitingTask { handle, awaiting, calls } in list.tasks {
            let task = own.find(heap, heap.object_in(&handle)).expect("no script has run since it was listed");
            let (state, link) = (own.tasks[task as usize].state, own.tasks[task as usize].link);
            let innermost = own.tasks[task as usize].innermost.take();
            own.remove_calls(heap, task, innermost);
            own.close_parked_loops(heap, task);
            match (calls, state) {
                // It keeps its place in its queue.
                (Calls::Live(calls), State::Waiting(_)) => {
                    own.install_calls(heap, task, calls, Some(&list.records))?;
                    if let Awaiting::Emitted(event, first) = awaiting {
                        own.emits.insert(task, (event, first));
                    }
                }
                (Calls::Live(calls), _) => {
                    own.stop_waiting(heap, task, state, link);
                    own.install_calls(heap, task, calls, Some(&list.records))?;
                    joined.insert(own.install_wait(heap, task, awaiting, &mut ending));
                    own.tasks[task as usize].link.since = link.since;
                }
                (Calls::Stalled(stall), _) => {
                    own.stop_waiting(heap, task, state, link);
                    own.add_stalled(heap, task, awaiting, stall, now);
                }
            }
            own.open_loops(heap, task);
        }
        // A task that is revived goes on before those that began to wait after it, as if it had never stalled.
        for key in joined {
            own.queues.sort(&mut own.tasks, key);
        }
        own.release_ended(heap, ending);
        Ok(())
    }
}

impl Tasks {
    /// Gives a task that has no calls these, outermost first. Their records are in place, unless they are in `records`.
    fn install_calls(
        &mut self,
        heap: &Heap,
        task: u32,
        calls: Vec<WaitingCall>,
        records: Option<&Root>,
    ) -> Result<(), Fault> {
        for call in calls {
            let (function, position) = (heap.schema().function(call.function), self.calls.vacant_key());
            assert!(records.is_some() || position == call.record, "the records are out of order");
            let mut record = call.read(heap, records.unwrap_or(&self.records));
            let revive =
                |map: Map<'_>, entries, changed| (map.cursor_after(entries) as i64, (map.stamp() ^ changed) as i64);
            if call.rewrite_loops(heap, &mut record, revive) || records.is_some() {
                self.records(heap).set_or_push(position, &Value::Struct(record.clone()))?;
            }
            let receiver = match function.receiver.as_ref().map(|_| record.get(0)) {
                Some(Value::Object(receiver)) => receiver.word(),
                _ => 0,
            };
            self.calls.insert(SuspendedCall {
                function: call.function,
                point: call.point as u32,
                caller: self.tasks[task as usize].innermost.replace(position as u32),
                position: UNLISTED,
                receiver,
                fields: Address::NULL,
                loops: None,
            });
            if function.code.iter().any(|code| code.awaits.boundary(call.point).is_some()) {
                self.boundaries.insert((call.function.0, call.point as u32));
            }
            if !call.history.is_empty() {
                self.histories.insert(position as u32, call.history);
            }
        }
        self.register_calls(task, None);
        Ok(())
    }

    /// Has a task join the end of a queue, and gives the key of that.
    fn install_wait(&mut self, heap: &mut Heap, task: u32, awaiting: Awaiting, ending: &mut Ending) -> Key {
        let (key, awaited) = match awaiting {
            Awaiting::Until(time) => (Key::time(Due::of(time)), None),
            Awaiting::Event(owner, event) => {
                (Key::event(heap.object_in(&owner).word(), heap.selector(&event)), Some(owner))
            }
            Awaiting::Task(handle) => {
                let key = Key::end_of(heap.object_in(&handle));
                ending.push((key, Some(handle.clone())));
                (key, Some(handle))
            }
            Awaiting::Emitted(event, first) => {
                let key = Key::emitted_for(self.handle(heap, task));
                ending.push((key, None));
                self.emits.insert(task, (event, first));
                (key, None)
            }
        };
        self.begin_wait(heap, task, key, awaited);
        key
    }

    /// Has the next frame resume the tasks whose wait is over already, oldest first.
    fn release_ended(&mut self, heap: &Heap, ending: Ending) {
        for (key, awaited) in ending {
            if awaited.is_none_or(|handle| self.find(heap, heap.object_in(&handle)).is_none()) {
                self.released.push((key, self.mark()));
            }
        }
        // The last to be released is resumed first.
        let Self { released, queues, tasks, .. } = self;
        released.sort_by_cached_key(|&(key, _)| std::cmp::Reverse(queues.oldest_wait(tasks, key)));
    }
}
