//! Puts the tasks of a [`TaskList`] in place, once the program that it was made for is installed.
//!
//! A complete list replaces the whole scheduler. Any other changes its tasks where they are, and touches no other task.

use std::collections::BTreeSet;

use bpvm_object::{Fault, FunctionId, Heap, Map, Object, Root, Value};

use super::wait::{Due, Key};
use super::{Arm, ArmOf, Awaiting, Calls, Race, State, Task, TaskList, Tasks, WaitingCall, WaitingTask};
use crate::Machine;

/// The waits that may be over already, oldest first. Each is a key, and the task that it awaits if it awaits one.
type Ending = Vec<(Key, Option<Root>)>;

impl Machine {
    /// If the list is complete, the records of its calls must be in their order, with no gaps.
    pub fn replace_tasks(&mut self, list: TaskList) {
        assert!(!self.is_running());
        self.past_the_limit(|Machine { world, heap, .. }| {
            world.tasks.install(heap, list, world.time, &mut world.frame_start)
        })
        .expect("the heap has no limit");
        self.renew_turns();
        self.world.tasks.count_memory(&self.heap);
        for &(function, point) in &self.world.tasks.boundaries {
            self.code.require_boundary(&self.heap, FunctionId(function), point);
        }
    }
}

impl Tasks {
    /// A complete list numbers the waits afresh, so `frame_start` moves to stay after the same tasks. No restored task is one.
    fn install(&mut self, heap: &mut Heap, list: TaskList, now: f64, frame_start: &mut u64) -> Result<(), Fault> {
        let mut before_frame = 0;
        if list.is_complete {
            let old = list.tasks.iter().map_while(|task| self.find(heap, heap.object_in(&task.handle)));
            before_frame = old.take_while(|&task| self.waiting_since(task) < *frame_start).count();
            *frame_start = 0;
            self.close_loops(heap);
            heap.count_outside(self.counted_bytes, 0);
            *self = Self { records: list.records.clone(), ..Self::new(heap)? };
        }
        let records = (!list.is_complete).then_some(&list.records);
        let (mut ending, mut rejoined, mut racers) = (Ending::new(), BTreeSet::new(), Vec::new());
        for (position, WaitingTask { handle, awaiting, calls, arm }) in list.tasks.into_iter().enumerate() {
            let handle = heap.object_in(&handle);
            let task = if list.is_complete { self.add(heap, handle)? } else { self.empty_task(heap, handle) };
            let Task { state, link, .. } = self.tasks[task];
            if let Some(Arm { racer, function }) = arm {
                let racer = self.find(heap, heap.object_in(&racer)).expect("a racer comes before its arms");
                if self.arms.insert(task, ArmOf { racer, function }).is_none() {
                    self.races.entry(racer).or_default().arms.push(task);
                }
            }
            if let Awaiting::Race = awaiting {
                let race = self.races.entry(task).or_default();
                (race.to_begin, race.is_hopeless) = Default::default();
                handle.watch();
            }
            match (calls, state) {
                // Neither is in a queue.
                (Calls::Live(calls), _) if matches!(awaiting, Awaiting::Race | Awaiting::Nothing) => {
                    self.stop_waiting(heap, task, state, link);
                    self.install_calls(heap, task, calls, records)?;
                    let is_racing = matches!(awaiting, Awaiting::Race);
                    self.tasks[task].state = if is_racing { State::Racing } else { State::DroppedOut };
                    racers.extend(is_racing.then_some(task));
                }
                // It keeps its place in its queue.
                (Calls::Live(calls), State::Waiting(_)) => {
                    self.install_calls(heap, task, calls, records)?;
                    if let Awaiting::Emitted(event, arguments) = awaiting {
                        self.emits.insert(task, (event, arguments));
                    }
                }
                (Calls::Live(calls), _) => {
                    self.stop_waiting(heap, task, state, link);
                    self.install_calls(heap, task, calls, records)?;
                    let key = self.install_wait(heap, task, awaiting, &mut ending);
                    if let State::Stalled = state {
                        self.tasks[task].link.since = link.since;
                        rejoined.insert(key);
                    }
                }
                (Calls::Stalled(stall), _) => {
                    self.stop_waiting(heap, task, state, link);
                    self.add_stalled(heap, task, awaiting, stall, now);
                }
            }
            self.open_loops(heap, task);
            if position < before_frame {
                *frame_start = self.timestamp();
            }
        }
        // A task that is revived goes on before those that began to wait after it, as if it had never stalled.
        for key in rejoined {
            self.queues.sort(&mut self.tasks, key);
        }
        self.release_ended(heap, ending);
        racers.into_iter().for_each(|racer| self.find_new_arms(heap, racer));
        let Self { edited_racers, races, tasks, .. } = self;
        edited_racers.retain(|racer| races.get(racer).is_some_and(Race::is_due));
        edited_racers.sort_unstable_by_key(|&racer| std::cmp::Reverse(tasks[racer].link.since));
        edited_racers.dedup();
        Ok(())
    }

    /// Takes away the calls and loops of a listed task, and gives the task.
    fn empty_task(&mut self, heap: &Heap, handle: Object<'_>) -> u32 {
        let task = self.find(heap, handle).expect("no script has run since it was listed");
        let innermost = self.tasks[task].innermost.take();
        self.remove_calls(heap, task, innermost);
        self.close_parked_loops(heap, task);
        task
    }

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
            assert!(records.is_some() || position as usize == call.record, "the records are out of order");
            let mut record = call.read(heap, records.unwrap_or(&self.records));
            let revive =
                |map: Map<'_>, entries, changed| (map.cursor_after(entries) as i64, (map.stamp() ^ changed) as i64);
            if call.rewrite_loops(heap, &mut record, revive) || records.is_some() {
                self.records(heap).set_or_push(position as usize, &Value::Struct(record.clone()))?;
            }
            let receiver = match function.runs_on_object().then(|| record.get(0)) {
                Some(Value::Object(receiver)) => receiver.word(),
                _ => 0,
            };
            let caller = self.tasks[task].innermost.replace(position);
            self.add_call(call.function, call.point as u32, receiver, caller);
            if function.code.iter().any(|code| code.awaits.boundary(call.point).is_some()) {
                self.boundaries.insert((call.function.0, call.point as u32));
            }
            self.takes_all_arguments |= function.code.iter().any(|code| code.receives_at(call.point));
            if !call.history.is_empty() {
                self.histories.insert(position, call.history);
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
            Awaiting::Reload => (Key::RELOAD, None),
            Awaiting::Race | Awaiting::Nothing => unreachable!("it has no queue"),
            Awaiting::Emitted(event, arguments) => {
                let key = Key::emitted_for(self.handle(heap, task));
                ending.push((key, None));
                self.emits.insert(task, (event, arguments));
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
                self.released.push((key, self.timestamp()));
            }
        }
        // The last to be released is resumed first.
        let Self { released, queues, tasks, .. } = self;
        released.sort_by_cached_key(|&(key, _)| std::cmp::Reverse(queues.oldest_wait(tasks, key)));
    }
}
