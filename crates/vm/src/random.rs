//! The world's random numbers.

/// SplitMix64: one word of state, which is the seed, and the same numbers on every platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Random(pub u64);

impl Random {
    /// From 0.0 up to, but not including, 1.0.
    pub(crate) fn float(&mut self) -> f64 {
        (self.word() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// From 0 up to, but not including, `count`, each as likely as the next.
    pub(crate) fn below(&mut self, count: u64) -> u64 {
        // Lemire's method: the few words that would make some results more likely are rejected.
        let uneven = count.wrapping_neg() % count;
        loop {
            let product = u128::from(self.word()) * u128::from(count);
            if product as u64 >= uneven {
                return (product >> 64) as u64;
            }
        }
    }

    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }
}
