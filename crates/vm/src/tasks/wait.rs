//! What a task waits for: a time, an event of an object, the end of another task, or the next reload.
//!
//! A [`Key`] is two plain numbers and not an enum, so that it stays in the processor's registers. An enum is written to
//! memory in parts and read back whole, and those stalls cost as much as the rest of a resumption.

use bpvm_object::{Object, Selector};

/// The topics that are no event's selector.
const RACE: u64 = u64::MAX;
const RELOAD: u64 = u64::MAX - 1;
const EVERY: u64 = u64::MAX - 2;
const TIME: u64 = u64::MAX - 3;
const EMITTED: u64 = u64::MAX - 4;
const END: u64 = u64::MAX - 5;

/// The same for all tasks that wait for the same thing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// A [`Due`], or the word of an object.
    subject: u64,
    topic: u64,
}

/// A time as an integer in the same order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Due(i64);

impl Key {
    /// For the end of one of the task's own arms. It has no queue.
    pub const RACE: Self = Self { subject: 0, topic: RACE };

    /// For the next reload. A task joins this queue only once its error has been reported.
    pub const RELOAD: Self = Self { subject: 0, topic: RELOAD };

    /// For the next beat of a period. Only the task can say when that is, and it then waits for a [time](Key::time).
    pub fn every(seconds: f64) -> Self {
        Self { subject: seconds.to_bits(), topic: EVERY }
    }

    pub fn as_period(self) -> Option<f64> {
        (self.topic == EVERY).then_some(f64::from_bits(self.subject))
    }

    /// Whether joining the queue of this very key is all that a task has to do.
    #[inline]
    pub fn has_queue(self) -> bool {
        self.topic < EVERY
    }

    #[inline]
    pub fn time(due: Due) -> Self {
        Self { subject: due.0 as u64, topic: TIME }
    }

    #[inline]
    pub fn event(owner: u64, event: Selector) -> Self {
        Self { subject: owner, topic: event.0.into() }
    }

    #[inline]
    pub fn end_of(handle: Object<'_>) -> Self {
        Self { subject: handle.word(), topic: END }
    }

    /// For the task with this handle alone, whose event was emitted while it was stalled.
    pub fn emitted_for(handle: Object<'_>) -> Self {
        Self { subject: handle.word(), topic: EMITTED }
    }

    #[inline]
    pub fn as_time(self) -> Option<Due> {
        (self.topic == TIME).then_some(Due(self.subject as i64))
    }

    /// A quick hash, which is less than `count`. Multiplying by the golden ratio spreads evenly spaced times evenly.
    #[inline]
    pub fn bucket(self, count: usize) -> usize {
        let mixed = (self.subject ^ self.subject >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (((mixed >> 32) * count as u64) >> 32) as usize
    }

    /// Whether it is a wait for an event of an object, or for the end of the task with a handle.
    #[inline]
    pub fn has_object(self) -> bool {
        self.topic <= END
    }

    /// The word of the event's object, and the event.
    #[inline]
    pub fn as_event(self) -> Option<(u64, Selector)> {
        (self.topic < END).then_some((self.subject, Selector(self.topic as u32)))
    }
}

impl Due {
    #[inline]
    pub fn of(time: f64) -> Self {
        Self(flip_if_negative(time.to_bits() as i64))
    }

    pub fn seconds(self) -> f64 {
        f64::from_bits(flip_if_negative(self.0) as u64)
    }
}

/// The bits of negative floats run in the wrong order. This is its own inverse.
#[inline]
fn flip_if_negative(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
