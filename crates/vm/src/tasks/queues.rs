//! First-in-first-out queues of waiting tasks, one for each thing that is waited for.
//!
//! Tasks that are due at the same time share a queue, so only the distinct times are kept in order: a heap of tasks
//! would cost more than all the rest of a resumption. A task is in one queue at most, linked both ways, so that it can be
//! cancelled in constant time and leaves nothing behind.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use bpvm_object::{Heap, Selector};
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;

use super::{Wait, object};

/// What is waited for. An object is given by its word, which the waiters keep alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Key {
    Time(Due),
    Event(u64, Selector),
    Task(u64),
}

/// A time as an integer in the same order.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Due(i64);

#[derive(Default)]
pub struct Queues {
    /// The first and the last task of each queue. None is empty.
    ends: HashMap<Key, (u32, u32)>,
    times: BTreeSet<Due>,
    /// By task.
    links: Vec<Link>,
    waits_begun: u64,
}

/// A link that would lead out of the queue means nothing.
#[derive(Clone, Copy, Default)]
struct Link {
    before: u32,
    after: u32,
    /// How many waits had begun before this one.
    since: u64,
}

impl Key {
    #[inline]
    pub fn of(heap: &Heap, wait: &Wait) -> Self {
        match wait {
            Wait::Until(time) => Self::Time(Due::of(*time)),
            Wait::Event(owner, event) => Self::Event(object(heap, owner).word(), *event),
            Wait::Task(handle) => Self::Task(object(heap, handle).word()),
        }
    }
}

impl Due {
    #[inline]
    pub fn of(time: f64) -> Self {
        let bits = time.to_bits() as i64;
        Self(if bits < 0 { bits ^ i64::MAX } else { bits })
    }
}

impl Queues {
    /// Makes room for a task, and gives it a place in the order of waits.
    pub fn add(&mut self, task: usize) {
        if task == self.links.len() {
            self.links.push(Link::default());
        }
        self.links[task].since = self.next_wait();
    }

    #[inline]
    pub fn mark(&self) -> u64 {
        self.waits_begun
    }

    pub fn since(&self, task: u32) -> u64 {
        self.links[task as usize].since
    }

    #[inline]
    pub fn contains(&self, key: Key) -> bool {
        self.ends.contains_key(&key)
    }

    pub fn has_timers(&self) -> bool {
        !self.times.is_empty()
    }

    /// The earliest time that is waited for, after a given one.
    pub fn time_after(&self, earlier: Option<Due>) -> Option<Due> {
        self.times.range((earlier.map_or(Unbounded, Excluded), Unbounded)).next().copied()
    }

    pub fn bytes(&self) -> usize {
        self.ends.allocation_size() + self.times.len() * size_of::<Due>() + self.links.capacity() * size_of::<Link>()
    }

    #[inline]
    pub fn push(&mut self, key: Key, task: u32) {
        let before = match self.ends.entry(key) {
            Entry::Occupied(mut ends) => std::mem::replace(&mut ends.get_mut().1, task),
            Entry::Vacant(ends) => {
                if let Key::Time(due) = key {
                    self.times.insert(due);
                }
                ends.insert((task, task)).0
            }
        };
        self.links[before as usize].after = task;
        self.links[task as usize] = Link { before, after: task, since: self.next_wait() };
    }

    /// Takes the first task out, if it began to wait before `mark`.
    #[inline]
    pub fn pop(&mut self, key: Key, mark: u64) -> Option<u32> {
        let (first, last) = self.ends.get_mut(&key)?;
        let (task, link) = (*first, self.links[*first as usize]);
        if link.since >= mark {
            return None;
        }
        *first = link.after;
        if task == *last {
            self.close(key);
        }
        Some(task)
    }

    pub fn remove(&mut self, key: Key, task: u32) {
        let Link { before, after, .. } = self.links[task as usize];
        let (first, last) = self.ends.get_mut(&key).expect("the task is in this queue");
        match (*first == task, *last == task) {
            (true, true) => self.close(key),
            (true, false) => *first = after,
            (false, true) => *last = before,
            (false, false) => (self.links[before as usize].after, self.links[after as usize].before) = (after, before),
        }
    }

    fn close(&mut self, key: Key) {
        self.ends.remove(&key);
        if let Key::Time(due) = key {
            self.times.remove(&due);
        }
    }

    #[inline]
    fn next_wait(&mut self) -> u64 {
        self.waits_begun += 1;
        self.waits_begun - 1
    }
}
