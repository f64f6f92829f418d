//! Decides which allocations are sampled.
//!
//! The first bytes are all counted, so a program that allocates little gets exact figures. After that, marks are put at random
//! distances along the count of bytes ever allocated. An allocation that passes a mark is charged with the distance from the mark
//! before, which on average gives each function what it allocated, whatever the sizes and the order.

use crate::Random;

const EXACT_BYTES: u64 = 256 << 10;
/// The mean distance grows with the bytes so far. That gives a short run enough samples, and a long one no more than it needs.
const MEAN_DISTANCE: std::ops::RangeInclusive<u64> = 1 << 10..=128 << 10;
const BYTES_PER_DISTANCE: u64 = 2_000;

/// Its counts are of the bytes that the heap has ever allocated.
pub struct AllocationSampler {
    start: u64,
    /// All bytes before this have been charged.
    charged: u64,
    next_mark: u64,
    /// How many more are counted exactly.
    exact_left: u64,
    random: Random,
}

impl AllocationSampler {
    pub fn new(allocated: u64) -> Self {
        Self {
            start: allocated,
            charged: allocated,
            next_mark: allocated + 1,
            exact_left: EXACT_BYTES,
            random: Random(0),
        }
    }

    /// The count at which [`take`](Self::take) next has something to give.
    pub fn due(&self) -> u64 {
        self.next_mark
    }

    /// The bytes to charge to the allocation that has brought the count here.
    pub fn take(&mut self, allocated: u64) -> u64 {
        let before = self.charged;
        if self.exact_left > 0 {
            self.charged = allocated;
            self.exact_left = self.exact_left.saturating_sub(allocated - before);
            self.next_mark = allocated + if self.exact_left > 0 { 1 } else { self.distance() };
        }
        while self.next_mark <= allocated {
            self.charged = self.next_mark;
            self.next_mark += self.distance();
        }
        self.charged - before
    }

    /// Leaves out bytes that have been charged in another way.
    pub fn skip(&mut self, bytes: u64) {
        self.charged += bytes;
        self.next_mark += bytes;
    }

    fn distance(&mut self) -> u64 {
        let mean =
            ((self.charged - self.start) / BYTES_PER_DISTANCE).clamp(*MEAN_DISTANCE.start(), *MEAN_DISTANCE.end());
        1 + self.random.below(2 * mean)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_allocations_beside_large_ones_get_their_share() {
        // In each round one function makes 500 allocations of 32 bytes, and another makes one of 16,000.
        let (mut sampler, mut allocated, mut charged) = (AllocationSampler::new(0), 0, [0, 0]);
        for _ in 0..5_000 {
            for (function, bytes) in std::iter::repeat_n((0, 32), 500).chain([(1, 16_000)]) {
                allocated += bytes;
                if allocated >= sampler.due() {
                    charged[function] += sampler.take(allocated);
                }
            }
        }
        for bytes in charged {
            assert!(bytes.abs_diff(allocated / 2) < allocated / 50, "{charged:?} of {allocated}");
        }
    }
}
