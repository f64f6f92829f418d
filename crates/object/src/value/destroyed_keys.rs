//! The objects that were map keys and have lately been destroyed. A map that has to know its length looks up those that
//! it has not seen yet, so that it need not test every key.

use std::collections::VecDeque;

/// A log of the keys that were destroyed in this cycle of the collector or the one before. A map that is further behind
/// tests all its keys instead, which costs no more than those cycles spent on marking it.
#[derive(Default)]
pub(crate) struct DestroyedKeys {
    /// These are only compared, never followed. The object may have been freed, and its address used again.
    words: VecDeque<u64>,
    /// How many entries have been dropped from the front of the log.
    forgotten: u64,
    /// How many entries there had ever been when this cycle began.
    before_cycle: u64,
}

impl DestroyedKeys {
    pub fn push(&mut self, word: u64) {
        self.words.push_back(word);
    }

    /// How many there have ever been.
    pub fn count(&self) -> u64 {
        self.forgotten + self.words.len() as u64
    }

    /// Those that came after the first `seen`, if all are still known.
    pub fn since(&self, seen: u64) -> Option<impl ExactSizeIterator<Item = u64>> {
        Some(self.words.range(seen.checked_sub(self.forgotten)? as usize..).copied())
    }

    /// Drops the entries of the cycle before the last. It is called when a cycle begins.
    pub fn forget_old(&mut self) {
        self.words.drain(..(self.before_cycle - self.forgotten) as usize);
        self.words.shrink_to(2 * self.words.len());
        self.forgotten = self.before_cycle;
        self.before_cycle = self.count();
    }
}
