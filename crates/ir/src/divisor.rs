//! Division by a constant, by the method of Granlund and Montgomery.

use std::fmt;

/// A constant divisor of at least 2, as a multiplication and a shift.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Divisor {
    pub value: i64,
    pub multiplier: u64,
}

impl Divisor {
    pub fn new(value: i64) -> Option<Self> {
        (value >= 2)
            .then(|| Self { value, multiplier: ((1u128 << (64 + (value - 1).ilog2())) / value as u128) as u64 + 1 })
    }

    /// The shift to pass to [`Divisor::divide`]. An instruction keeps it in a spare byte.
    pub fn shift(self) -> u8 {
        (self.value - 1).ilog2() as u8
    }

    /// Rounds toward zero.
    #[inline(always)]
    pub fn divide(self, dividend: i64, shift: u8) -> i64 {
        let high = (u128::from(dividend.unsigned_abs()) * u128::from(self.multiplier)) >> 64;
        let magnitude = (high as u64).wrapping_shr(shift.into()) as i64;
        if dividend < 0 { -magnitude } else { magnitude }
    }
}

impl crate::Operand for Divisor {}

impl fmt::Debug for Divisor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constant_divisor_agrees_with_division() {
        let near = |centre: i64| (-2..=2).filter_map(move |step| centre.checked_add(step));
        let edges = || (0..63).flat_map(|bit| near(1 << bit)).chain([7, 10, 48_271, 1_000_003]).chain(near(i64::MAX));
        for divisor in edges().filter_map(Divisor::new) {
            let multiples = near(divisor.value).chain(near(i64::MAX / divisor.value * divisor.value));
            for dividend in edges().chain(multiples).flat_map(|value| [value, -value]).chain([i64::MIN]) {
                assert_eq!(divisor.divide(dividend, divisor.shift()), dividend / divisor.value);
            }
        }
    }
}
