//! First-in-first-out queues of waiting tasks, one for each thing that is waited for.
//!
//! Tasks that are due at the same time share a queue, so only the distinct times are kept in order: a heap of tasks
//! would cost more than all the rest of a resumption. A task is in one queue at most, linked both ways, so that it can be
//! cancelled in constant time and leaves nothing behind.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};

use bpvm_object::Root;
use hashbrown::HashMap;
use slab::Slab;

use super::wait::{Due, Key};

#[derive(Default)]
pub struct Queues {
    /// None is empty.
    queues: Slab<Queue>,
    by_key: HashMap<Key, QueueId>,
    times: BTreeSet<Due>,
    /// By task.
    links: Vec<Link>,
    waits_begun: u64,
}

/// It stands for a queue until that is empty, and then perhaps for another.
#[derive(Clone, Copy)]
pub struct QueueId(u32);

struct Queue {
    key: Key,
    first: u32,
    last: u32,
    awaited: Option<Root>,
}

/// A link that would lead out of the queue means nothing.
#[derive(Clone, Copy, Default)]
struct Link {
    before: u32,
    after: u32,
    /// How many waits had begun before this one.
    since: u64,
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

    /// A guess at the task that follows another in its queue.
    #[inline(always)]
    pub fn after(&self, task: u32) -> u32 {
        self.links[task as usize].after
    }

    #[inline]
    pub fn find(&self, key: Key) -> Option<QueueId> {
        self.by_key.get(&key).copied()
    }

    pub fn has_timers(&self) -> bool {
        !self.times.is_empty()
    }

    /// The earliest time that is waited for, after a given one.
    pub fn time_after(&self, earlier: Option<Due>) -> Option<Due> {
        self.times.range((earlier.map_or(Unbounded, Excluded), Unbounded)).next().copied()
    }

    pub fn bytes(&self) -> usize {
        self.by_key.allocation_size()
            + self.queues.capacity() * size_of::<Queue>()
            + self.times.len() * size_of::<Due>()
            + self.links.capacity() * size_of::<Link>()
    }

    /// What the tasks in a queue wait for, and its handle if that is a task.
    pub fn subject(&self, id: QueueId) -> (Key, Option<&Root>) {
        let queue = &self.queues[id.0 as usize];
        (queue.key, queue.awaited.as_ref())
    }

    pub fn first(&self, id: QueueId) -> u32 {
        self.queues[id.0 as usize].first
    }

    /// `awaited` is the handle of an awaited task, which the queue keeps alive.
    #[inline(always)]
    pub fn push(&mut self, key: Key, awaited: Option<Root>, task: u32) -> QueueId {
        let id = self.find(key).unwrap_or_else(|| self.open(Queue { key, first: task, last: task, awaited }));
        let before = std::mem::replace(&mut self.queues[id.0 as usize].last, task);
        self.links[before as usize].after = task;
        self.links[task as usize] = Link { before, after: task, since: self.next_wait() };
        id
    }

    /// Takes the first task out, if the queue is still that of `key` and the task began to wait before `mark`.
    #[inline(always)]
    pub fn pop(&mut self, id: QueueId, key: Key, mark: u64) -> Option<u32> {
        let queue = self.queues.get_mut(id.0 as usize).filter(|queue| queue.key == key)?;
        let (task, link) = (queue.first, self.links[queue.first as usize]);
        if link.since >= mark {
            return None;
        }
        queue.first = link.after;
        if task == queue.last {
            self.close(id);
        }
        Some(task)
    }

    pub fn remove(&mut self, id: QueueId, task: u32) {
        let Link { before, after, .. } = self.links[task as usize];
        let Queue { first, last, .. } = &mut self.queues[id.0 as usize];
        match (*first == task, *last == task) {
            (true, true) => self.close(id),
            (true, false) => *first = after,
            (false, true) => *last = before,
            (false, false) => (self.links[before as usize].after, self.links[after as usize].before) = (after, before),
        }
    }

    #[inline(never)]
    fn open(&mut self, queue: Queue) -> QueueId {
        let id = QueueId(self.queues.vacant_key() as u32);
        self.by_key.insert(queue.key, id);
        self.times.extend(queue.key.as_time());
        self.queues.insert(queue);
        id
    }

    #[inline(never)]
    fn close(&mut self, id: QueueId) {
        let Queue { key, .. } = self.queues.remove(id.0 as usize);
        self.by_key.remove(&key);
        if let Some(due) = key.as_time() {
            self.times.remove(&due);
        }
    }

    #[inline]
    fn next_wait(&mut self) -> u64 {
        self.waits_begun += 1;
        self.waits_begun - 1
    }
}
