//! Tasks that do not fit the program. They do not run, but must not miss what they were waiting for: the clock stands
//! still for them, and they remember the first emit of their event.

use bpvm_object::{Heap, ParkedKey, Root, Selector};

use super::{Awaiting, NO_CALL, Stall, State, Tasks};

pub(super) struct Stalled {
    pub awaiting: Awaiting,
    /// The world's time at which `awaiting` was true.
    since: f64,
    pub stall: Stall,
    /// The object's word and the event, until that is emitted.
    event: Option<(u64, Selector)>,
}

impl Stalled {
    /// What it would wait for if it went on now, and why it cannot.
    pub fn describe(&self, now: f64) -> (Awaiting, Stall) {
        let awaiting = match self.awaiting {
            Awaiting::Until(time) => Awaiting::Until(time + (now - self.since)),
            ref other => other.clone(),
        };
        (awaiting, self.stall.clone())
    }
}

impl Tasks {
    pub(super) fn add_stalled(&mut self, heap: &mut Heap, task: u32, awaiting: Awaiting, stall: Stall, now: f64) {
        let event = match &awaiting {
            Awaiting::Event(owner, name) => Some((heap.object_in(owner).word(), heap.selector(name))),
            _ => None,
        };
        if let Some((owner, event)) = event {
            self.listeners += usize::from(self.stalled_listeners.insert((owner, event.0, task)));
            self.watches.insert((owner, task, NO_CALL));
        }
        if let Awaiting::Task(handle) = &awaiting
            && self.arms.contains_key(&task)
        {
            self.stalled_arms.insert((heap.object_in(handle).word(), task));
        }
        self.watches.extend(stall.objects.iter().map(|held| (heap.object_in(held).word(), task, NO_CALL)));
        self.tasks[task].state = State::Stalled;
        self.stalls.insert(task, Stalled { awaiting, since: now, stall, event });
    }

    pub(super) fn remove_stalled(&mut self, heap: &Heap, task: u32) -> Option<Stall> {
        let Stalled { awaiting, stall, event, .. } = self.stalls.remove(&task)?;
        if let Awaiting::Task(handle) = &awaiting {
            self.stalled_arms.remove(&(heap.object_in(handle).word(), task));
        }
        if let Some((owner, event)) = event {
            self.listeners -= usize::from(self.stalled_listeners.remove(&(owner, event.0, task)));
            self.watches.remove(&(owner, task, NO_CALL));
        }
        for held in &stall.objects {
            self.watches.remove(&(heap.object_in(held).word(), task, NO_CALL));
        }
        Some(stall)
    }

    /// A stalled task that awaits an event of the object with this word, and has not heard it yet.
    #[inline]
    pub(super) fn stalled_listener(&self, owner: u64, event: Selector) -> Option<u32> {
        if self.stalled_listeners.is_empty() {
            return None;
        }
        let mut listeners = self.stalled_listeners.range((owner, event.0, 0)..=(owner, event.0, u32::MAX));
        listeners.next().map(|&(_, _, task)| task)
    }

    /// For the end of the task that has the handle with this word.
    #[inline]
    pub(super) fn remember_end(&mut self, handle: u64) {
        while !self.stalled_arms.is_empty()
            && let Some(&(_, arm)) = self.stalled_arms.range((handle, 0)..=(handle, u32::MAX)).next()
        {
            self.stalled_arms.remove(&(handle, arm));
            self.note_end_of_wait(arm);
        }
    }

    /// Arms that are revived together go on in the order of their waits, and the one whose wait ended first is to win.
    fn note_end_of_wait(&mut self, arm: u32) {
        self.tasks[arm].link = self.queues.new_link();
    }

    /// Has the stalled tasks that await an event remember that it was emitted.
    pub(super) fn remember_emit(&mut self, heap: &Heap, owner: u64, event: Selector, arguments: &[Root]) {
        while let Some(task) = self.stalled_listener(owner, event) {
            self.listeners -= usize::from(self.stalled_listeners.remove(&(owner, event.0, task)));
            for (argument, position) in arguments.iter().zip(0..) {
                self.handle(heap, task).park(ParkedKey::EventArgument(position), heap.get(argument));
            }
            if self.arms.contains_key(&task) {
                self.note_end_of_wait(task);
            }
            let Some(stalled) = self.stalls.get_mut(&task) else { continue };
            stalled.awaiting = Awaiting::Emitted(heap.selector_name(event).clone(), Vec::new());
            stalled.event = None;
            // Its wait is over, so the end of the event's object no longer cancels it, unless that is its `self`.
            if stalled.stall.objects.iter().all(|held| heap.object_in(held).word() != owner) {
                self.watches.remove(&(owner, task, NO_CALL));
            }
        }
    }
}
