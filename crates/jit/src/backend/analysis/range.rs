//! The ints that a word may hold.

use bpvm_bytecode::{BinaryOp, Comparison};

/// Both ends are included, and it is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

/// The bounds that a range is widened to. One short of the limit lets a `while i < n` add 1 to `i` with no check.
const HIGH_BOUNDS: [i64; 4] = [i32::MAX as i64, 1 << 57, i64::MAX - 1, i64::MAX];
const LOW_BOUNDS: [i64; 4] = [0, i32::MIN as i64, i64::MIN + 1, i64::MIN];

impl Range {
    pub const ANY: Self = Self { low: i64::MIN, high: i64::MAX };
    pub const BOOL: Self = Self { low: 0, high: 1 };
    pub const HALF_WORD: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };
    pub const LENGTH: Self = Self { low: 0, high: i64::MAX };
    /// The position of an element that takes any room. No processor has addresses of more than 57 bits.
    pub const INDEX: Self = Self { low: 0, high: 1 << 57 };

    pub fn only(value: i64) -> Self {
        Self { low: value, high: value }
    }

    pub fn contains(self, value: i64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Its part that is between two bounds. If there is none, the code that asks never runs, and any answer will do.
    pub fn between(self, low: i64, high: i64) -> Self {
        let (low, high) = (self.low.max(low), self.high.min(high));
        if low <= high { Self { low, high } } else { self }
    }

    /// [`Range::union`], but an end that moves goes on to the next of a few bounds. So a loop's ranges soon stop growing.
    pub fn widened(self, other: Self) -> Self {
        let low = LOW_BOUNDS.into_iter().find(|&bound| bound <= other.low).filter(|_| other.low < self.low);
        let high = HIGH_BOUNDS.into_iter().find(|&bound| bound >= other.high).filter(|_| other.high > self.high);
        Self { low: low.unwrap_or(self.low), high: high.unwrap_or(self.high) }
    }

    /// Its part for which a comparison with some value of `other` holds.
    pub fn given(self, comparison: Comparison, other: Self) -> Self {
        let is_single = other.low == other.high;
        match comparison {
            Comparison::Equal => self.between(other.low, other.high),
            Comparison::NotEqual if is_single && other.low == self.low => self.given(Comparison::Greater, other),
            Comparison::NotEqual if is_single && other.low == self.high => self.given(Comparison::Less, other),
            Comparison::NotEqual => self,
            Comparison::Less => self.between(i64::MIN, other.high.saturating_sub(1)),
            Comparison::LessOrEqual => self.between(i64::MIN, other.high),
            Comparison::Greater => self.between(other.low.saturating_add(1), i64::MAX),
            Comparison::GreaterOrEqual => self.between(other.low, i64::MAX),
        }
    }

    /// Its part that can be multiplied by a constant without an overflow.
    pub fn times_fits(self, factor: i64) -> Self {
        if factor > 0 { self.between(i64::MIN / factor, i64::MAX / factor) } else { self }
    }

    /// Whether an addition, a subtraction or a multiplication can overflow.
    pub fn may_overflow(op: BinaryOp, a: Self, b: Self) -> bool {
        let (low, high) = exact_ends(op, a, b);
        low < i64::MIN.into() || high > i64::MAX.into()
    }

    /// The results of an operator, where it does not fail.
    pub fn of_result(op: BinaryOp, a: Self, b: Self) -> Self {
        use BinaryOp::*;
        match op {
            AddInt | SubInt | MulInt => {
                let (low, high) = exact_ends(op, a, b);
                let fit = |end: i128| end.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
                Self { low: fit(low), high: fit(high) }
            }
            DivInt if b.low > 0 => Self::around([a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high]),
            RemInt if b.low >= 0 => {
                let largest = b.high.max(1) - 1;
                Self { low: a.low.clamp(-largest, 0), high: a.high.clamp(0, largest) }
            }
            RemInt => a.union(Self::only(0)),
            BitAnd if a.low >= 0 && b.low >= 0 => Self { low: 0, high: a.high.min(b.high) },
            BitAnd if a.low >= 0 => Self { low: 0, high: a.high },
            BitAnd if b.low >= 0 => Self { low: 0, high: b.high },
            BitOr | BitXor if a.low >= 0 && b.low >= 0 => {
                Self { low: 0, high: i64::MAX >> (a.high.max(b.high).leading_zeros() - 1) }
            }
            ShiftRight => {
                let (least, most) = (b.low.clamp(0, 63), b.high.clamp(0, 63));
                Self::around([a.low >> least, a.low >> most, a.high >> least, a.high >> most])
            }
            ShiftLeft if b.is_within(Self { low: 0, high: 62 }) => {
                let factor = Self { low: 1 << b.low, high: 1 << b.high };
                if Self::may_overflow(MulInt, a, factor) { Self::ANY } else { Self::of_result(MulInt, a, factor) }
            }
            _ => Self::ANY,
        }
    }

    fn around(values: [i64; 4]) -> Self {
        values.into_iter().map(Self::only).fold(Self::only(values[0]), Self::union)
    }
}

/// The least and the greatest result of an addition, a subtraction or a multiplication, with no limit on their size.
fn exact_ends(op: BinaryOp, a: Range, b: Range) -> (i128, i128) {
    let [a_low, a_high, b_low, b_high] = [a.low, a.high, b.low, b.high].map(i128::from);
    match op {
        BinaryOp::AddInt => (a_low + b_low, a_high + b_high),
        BinaryOp::SubInt => (a_low - b_high, a_high - b_low),
        _ => {
            let products = [a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high];
            (products.into_iter().fold(i128::MAX, i128::min), products.into_iter().fold(i128::MIN, i128::max))
        }
    }
}

#[cfg(test)]
mod tests {
    use bpvm_bytecode::ArithmeticError;

    use super::*;

    /// A range, and a value in it. Both tend to be near a power of two.
    fn sample(random: &mut fastrand::Rng) -> (Range, i64) {
        let mut values = [(); 3].map(|()| {
            let power = if random.bool() { 1i64 << random.u32(0..8) } else { 1i64 << random.u32(0..64) };
            (if random.bool() { power } else { power.wrapping_neg() }).wrapping_add(random.i64(-2..=2))
        });
        values.sort_unstable();
        let [low, _, high] = values;
        let value = values[random.usize(0..3)];
        (if random.u8(0..4) == 0 { Range::only(value) } else { Range { low, high } }, value)
    }

    #[test]
    fn a_range_has_every_value_that_can_arise() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let ((a_range, a), (b_range, b)) = (sample(&mut random), sample(&mut random));
            for &op in BinaryOp::ALL {
                match op.apply(a as u64, b as u64) {
                    Ok(result) => {
                        let range = Range::of_result(op, a_range, b_range);
                        assert!(range.contains(result as i64), "{a} {op:?} {b}: {a_range:?} {b_range:?} {range:?}");
                    }
                    Err(ArithmeticError::Overflow) if op != BinaryOp::DivInt => {
                        assert!(Range::may_overflow(op, a_range, b_range), "{a} {op:?} {b}");
                    }
                    Err(_) => {}
                }
            }
            for &comparison in Comparison::ALL.iter().filter(|comparison| comparison.holds(a.partial_cmp(&b))) {
                assert!(a_range.given(comparison, b_range).contains(a), "{a} {comparison:?} {b}");
            }
            assert!(a.checked_mul(b).is_none() || a_range.times_fits(b).contains(a), "{a} * {b}");
            assert!(a_range.union(b_range).is_within(a_range.widened(b_range)));
        }
    }
}
