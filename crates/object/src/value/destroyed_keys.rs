//! The objects that were map keys and have lately been destroyed. A map that has to know its length looks up those that
//! it has not seen yet, so that it need not test every key.

use std::collections::VecDeque;

/// It keeps the words of the present cycle of the collector and of the one before. A map that has missed older ones tests
/// all its keys, which costs no more than those cycles have spent on marking it.
#[derive(Default)]
pub(crate) struct DestroyedKeys {
    /// They are no references. The object may be freed, and its word may be another's by now.
    words: VecDeque<u64>,
    /// How many came before those, and before the present cycle.
    forgotten: u64,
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

    /// A cycle begins.
    pub fn forget_old(&mut self) {
        self.words.drain(..(self.before_cycle - self.forgotten) as usize);
        self.words.shrink_to(2 * self.words.len());
        self.forgotten = self.before_cycle;
        self.before_cycle = self.count();
    }
}
