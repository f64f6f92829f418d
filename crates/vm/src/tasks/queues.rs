//! First-in-first-out queues of waiting tasks, one for each thing that is waited for.
//!
//! Tasks that are due at the same time share a queue, so only the distinct times are kept in order: a heap of tasks
//! would cost more than all the rest of a resumption. A task is in one queue at most, linked both ways, so that it can be
//! cancelled in constant time and leaves nothing behind.
//!
//! Queues are found through B-trees. A large hash table would hold up a frame each time that it grew.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use super::paged_slab::PagedSlab;
use super::wait::{Due, Key};
use super::{State, Task, tree_bytes};

/// How many queues can be joined without a search.
const RECENT: usize = 32;

#[derive(Default)]
pub(super) struct Queues {
    /// A queue is removed as soon as it is empty.
    queues: PagedSlab<Queue>,
    timers: BTreeMap<Due, QueueId>,
    /// Those that wait for anything but a time.
    others: BTreeMap<Key, QueueId>,
    /// Guesses at the queue for a key, by its hash. Most waits join a queue that another has just joined.
    recent: [QueueId; RECENT],
    pub waits_begun: u64,
}

/// Once its queue is empty, an id may be given to another.
#[derive(Clone, Copy, Default)]
pub struct QueueId(u32);

struct Queue {
    key: Key,
    first: u32,
    last: u32,
}

/// A task's neighbours in its queue. The first task's `before` and the last one's `after` are stale.
#[derive(Clone, Copy)]
pub struct Link {
    before: u32,
    pub after: u32,
    /// How many waits had begun before this one.
    pub since: u64,
}

/// A task that has been taken out of its queue.
#[derive(Clone, Copy)]
pub struct Woken {
    pub task: u32,
    /// Its innermost call.
    pub call: u32,
    /// A guess at the task that follows it.
    pub next: u32,
}

impl Queues {
    /// The link of a new task, which gives it a place in the order of waits.
    pub fn new_link(&mut self) -> Link {
        Link { before: 0, after: 0, since: self.next_wait() }
    }

    #[inline]
    pub fn timestamp(&self) -> u64 {
        self.waits_begun
    }

    #[inline]
    pub fn find(&self, key: Key) -> Option<QueueId> {
        match key.as_time() {
            Some(due) => self.timers.get(&due).copied(),
            None => self.others.get(&key).copied(),
        }
    }

    pub fn has_timers(&self) -> bool {
        !self.timers.is_empty()
    }

    /// The earliest time that is waited for, after a given one.
    pub fn time_after(&self, earlier: Option<Due>) -> Option<Due> {
        self.timers.range((earlier.map_or(Unbounded, Excluded), Unbounded)).next().map(|(&due, _)| due)
    }

    pub fn bytes(&self) -> usize {
        let trees = tree_bytes::<(Due, QueueId)>(self.timers.len()) + tree_bytes::<(Key, QueueId)>(self.others.len());
        self.queues.bytes() + trees
    }

    /// What the tasks in a queue wait for.
    pub fn key(&self, id: QueueId) -> Key {
        self.queues[id.0].key
    }

    /// Has a task wait in the queue of a key, and says whether that is a new one.
    #[inline(always)]
    pub fn push(&mut self, tasks: &mut PagedSlab<Task>, key: Key, task: u32) -> bool {
        let mut id = self.recent[key.bucket(RECENT)];
        let (before, is_new) = match self.queues.get_mut(id.0) {
            Some(queue) if queue.key == key => (std::mem::replace(&mut queue.last, task), false),
            _ => {
                let known = self.find(key);
                id = known.unwrap_or_else(|| self.open(Queue { key, first: task, last: task }));
                self.recent[key.bucket(RECENT)] = id;
                (std::mem::replace(&mut self.queues[id.0].last, task), known.is_none())
            }
        };
        tasks[before].link.after = task;
        let own = &mut tasks[task];
        own.link = Link { before, after: task, since: self.next_wait() };
        own.state = State::Waiting(id);
        is_new
    }

    /// Takes the first task out to run it, if the queue is still that of `key` and the task began to wait before
    /// `timestamp`.
    #[inline(always)]
    pub fn pop(&mut self, tasks: &mut PagedSlab<Task>, id: QueueId, key: Key, timestamp: u64) -> Option<Woken> {
        let queue = self.queues.get_mut(id.0).filter(|queue| queue.key == key)?;
        let (task, own) = (queue.first, &mut tasks[queue.first]);
        if own.link.since >= timestamp {
            return None;
        }
        own.state = State::Running;
        queue.first = own.link.after;
        if task == queue.last {
            self.close(id);
        }
        Some(Woken { task, call: own.innermost.expect("a waiting task has a call"), next: own.link.after })
    }

    pub fn remove(&mut self, tasks: &mut PagedSlab<Task>, id: QueueId, task: u32, Link { before, after, .. }: Link) {
        let Queue { first, last, .. } = &mut self.queues[id.0];
        match (*first == task, *last == task) {
            (true, true) => self.close(id),
            (true, false) => *first = after,
            (false, true) => *last = before,
            (false, false) => {
                tasks[before].link.after = after;
                tasks[after].link.before = before;
            }
        }
    }

    /// Puts the queue of a key in the order in which its tasks began to wait.
    pub fn sort(&mut self, tasks: &mut PagedSlab<Task>, key: Key) {
        let Some(id) = self.find(key) else { return };
        let queue = &mut self.queues[id.0];
        let after = |&task: &u32| (task != queue.last).then(|| tasks[task].link.after);
        let mut order: Vec<u32> = std::iter::successors(Some(queue.first), after).collect();
        order.sort_by_key(|&task| tasks[task].link.since);
        for pair in order.windows(2) {
            tasks[pair[0]].link.after = pair[1];
            tasks[pair[1]].link.before = pair[0];
        }
        (queue.first, queue.last) = (order[0], order[order.len() - 1]);
    }

    /// When the first task in the queue of a key began to wait, if there is one.
    pub fn oldest_wait(&self, tasks: &PagedSlab<Task>, key: Key) -> Option<u64> {
        Some(tasks[self.queues[self.find(key)?.0].first].link.since)
    }

    #[inline(never)]
    fn open(&mut self, queue: Queue) -> QueueId {
        let id = QueueId(self.queues.vacant_key());
        match queue.key.as_time() {
            Some(due) => self.timers.insert(due, id),
            None => self.others.insert(queue.key, id),
        };
        self.queues.insert(queue);
        id
    }

    #[inline(never)]
    fn close(&mut self, id: QueueId) {
        let Queue { key, .. } = self.queues.remove(id.0);
        match key.as_time() {
            Some(due) => self.timers.remove(&due),
            None => self.others.remove(&key),
        };
    }

    #[inline]
    fn next_wait(&mut self) -> u64 {
        self.waits_begun += 1;
        self.waits_begun - 1
    }
}
