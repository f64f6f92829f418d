//! Finds the tasks that can never run again, as part of the collector's marking.
//!
//! A task that awaits an event is a *listener*. It is kept if its handle or the event's object is marked, and every other
//! task is a root. So the arrays of handles, records and awaited objects are held back from the collector, which says
//! when it has marked an object that may keep a listener. Once it has nothing left to mark, the rest are ended. Nothing
//! can await those, since that would refer to their handles.
//!
//! A racer and its arms are kept or ended together. The racer counts as a listener, so they are all garbage if each arm is.
//!
//! # Invariant
//! Scripts run between two steps of a search, and must never get at a task that is then ended as garbage. So a task that
//! begins or ends a wait for an event is kept, and listing the tasks calls off the search with `stop_holding_back`.

use bpvm_object::{Heap, Root, Value, WeakOwner};

use super::{Key, NO_CALL, State, Tasks};
use crate::Machine;

/// How many tasks one step looks at.
const SLICE: u32 = 128;

/// How far the search of one cycle has got.
#[derive(Default)]
pub(super) struct Search {
    /// By task. Missing entries are `false`.
    is_kept: Vec<bool>,
    /// Objects that are marked, each with the first task that may be a listener of it and not yet kept.
    reached: Vec<(u64, u32)>,
    /// The first task that has not been kept if it is a root, and the first that has not been ended if it is garbage.
    next_root: u32,
    next_garbage: u32,
}

impl Machine {
    /// Whether any task could be garbage.
    pub fn has_tasks_awaiting_events(&self) -> bool {
        self.world.tasks.may_have_garbage()
    }

    /// Ends the tasks that are garbage now, for a caller whose result must not depend on when the collector last ran.
    pub fn drop_garbage_tasks(&mut self) {
        if self.has_tasks_awaiting_events() {
            self.collect(bpvm_object::Effort::Full);
        }
    }
}

impl WeakOwner for Tasks {
    fn objects_in_use(&self, heap: &Heap) -> Vec<u64> {
        self.selves_of_defers(heap)
    }

    fn begin(&mut self, heap: &Heap) -> Vec<Root> {
        self.search = self.may_have_garbage().then(Search::default);
        if self.search.is_none() {
            return Vec::new();
        }
        self.keep_calls(heap, self.unwinding.map(|unwinding| unwinding.innermost));
        vec![self.handles.clone(), self.records.clone(), self.awaited_objects.clone()]
    }

    fn step(&mut self, heap: &mut Heap) -> Option<usize> {
        let (count, search) = (heap.array_in(&self.handles).len() as u32, self.search.as_mut()?);
        if let Some(object) = heap.take_reached() {
            search.reached.push((object.word(), 0));
            if let Some(task) = self.find(heap, object) {
                self.keep(heap, task);
            }
            return Some(1);
        }
        if let Some((owner, from)) = search.reached.pop() {
            let watches = self.watches.range((owner, from, 0)..=(owner, u32::MAX, u32::MAX));
            let slice: Vec<u32> = watches.take(SLICE as usize).map(|&(_, task, _)| task).collect();
            search.reached.extend(slice.get(SLICE as usize - 1).map(|last| (owner, last + 1)));
            for &task in &slice {
                // A task is kept by the object whose event it awaits, and not by its own `self`.
                if self.watches.contains(&(owner, task, NO_CALL)) {
                    self.keep(heap, task);
                }
            }
            return Some(1 + slice.len());
        }
        if search.next_root < count {
            for task in next_slice(&mut search.next_root, count) {
                if !self.is_listener(task) {
                    self.keep(heap, task);
                }
            }
        } else if search.next_garbage < count {
            for task in next_slice(&mut search.next_garbage, count) {
                if self.is_listener(task) && !self.is_kept(task) {
                    // SAFETY: marking is done but for what is held back, and the task was not kept. By the invariant,
                    // nothing else has been given its handle or its records.
                    unsafe { heap.without_barrier(|heap| self.end_with_race(heap, task)) };
                }
            }
        } else {
            self.search = None;
            return None;
        }
        Some(SLICE as usize)
    }
}

impl Tasks {
    /// Has a task refer to the object or the handle that it awaits. If that is for an event, the task is then a listener.
    pub(super) fn hold_awaited(&mut self, heap: &Heap, task: u32, key: Key, awaited: &Root) {
        let (awaited, objects) = (heap.object_in(awaited), heap.array_in(&self.awaited_objects));
        // The wait has begun, and cannot fail any more.
        let stored = heap.past_the_limit(|| {
            (objects.len()..task as usize).try_for_each(|_| objects.push(&Value::None))?;
            objects.set_or_push(task as usize, &Value::Object(awaited))
        });
        stored.expect("the heap has no limit");
        if key.as_event().is_some() {
            awaited.watch();
            self.handle(heap, task).watch();
            self.watches.insert((awaited.word(), task, NO_CALL));
            self.listeners += 1;
            self.keep(heap, task);
        }
    }

    /// Only a task that awaits an event can be garbage, and not while it is stalled.
    fn may_have_garbage(&self) -> bool {
        self.listeners > self.stalled_listeners.len()
    }

    /// What [`Tasks::hold_awaited`] was given.
    pub(super) fn awaited_object(&self, heap: &Heap, task: u32) -> Root {
        let awaited = heap.array_in(&self.awaited_objects).get(task as usize).expect("the task awaits an object");
        heap.root(&awaited).expect("rooting an object allocates nothing on the heap")
    }

    /// For a task whose wait for this key is over.
    #[inline(always)]
    pub(super) fn release_awaited(&mut self, heap: &Heap, key: Key, task: u32) {
        if !key.has_object() {
            return;
        }
        if let Some((owner, _)) = key.as_event() {
            self.keep(heap, task);
            self.listeners -= 1;
            self.watches.remove(&(owner, task, NO_CALL));
        }
        super::ending::clear(heap.array_in(&self.awaited_objects), task);
    }

    /// Keeps a task and all that it holds, if a search is under way.
    pub(super) fn keep(&mut self, heap: &Heap, task: u32) {
        if self.search.is_none() || self.tasks.get(task).is_none() || self.is_kept(task) {
            return;
        }
        // If the racer is kept already, this is an arm that has begun since.
        match self.arms.get(&task) {
            Some(arm) if self.is_kept(arm.racer) => self.keep_one(heap, task),
            None if !self.races.contains_key(&task) => self.keep_one(heap, task),
            _ => self.with_arms(self.outermost_racer(task)).into_iter().for_each(|member| self.keep_one(heap, member)),
        }
    }

    fn keep_one(&mut self, heap: &Heap, task: u32) {
        let Some(search) = &mut self.search else { return };
        if search.is_kept.len() <= task as usize {
            search.is_kept.resize(task as usize + 1, false);
        }
        search.is_kept[task as usize] = true;
        heap.array_in(&self.handles).keep(task as usize);
        heap.array_in(&self.awaited_objects).keep(task as usize);
        self.keep_calls(heap, self.tasks[task].innermost);
    }

    /// Ends a task that is garbage, with all those that a race ties to it.
    fn end_with_race(&mut self, heap: &Heap, task: u32) {
        for member in self.with_arms(self.outermost_racer(task)) {
            self.arms.remove(&member);
            self.races.remove(&member);
            self.end(heap, member);
        }
    }

    fn keep_calls(&self, heap: &Heap, innermost: Option<u32>) {
        for call in self.chain_from(innermost) {
            self.records(heap).keep(call as usize);
        }
    }

    fn is_kept(&self, task: u32) -> bool {
        self.search.as_ref().is_some_and(|search| search.is_kept.get(task as usize) == Some(&true))
    }

    pub(super) fn is_listener(&self, task: u32) -> bool {
        match self.tasks.get(task).map(|task| task.state) {
            Some(State::Waiting(queue)) => self.queues.key(queue).as_event().is_some(),
            Some(State::Racing) => !self.races[&task].is_due(),
            Some(State::DroppedOut) => true,
            _ => false,
        }
    }
}

fn next_slice(next: &mut u32, count: u32) -> std::ops::Range<u32> {
    let start = *next;
    *next = count.min(start.saturating_add(SLICE));
    start..*next
}
