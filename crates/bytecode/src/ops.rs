//! The pure operations. Constant evaluation and the interpreter both call these, so they cannot disagree.
//!
//! Operators work on *words*: an int's or a float's bits, 0 or 1 for a bool, a variant's position. Transcendental
//! functions come from `libm`, which gives the same bits on every platform.

use std::cmp::Ordering;

/// Why an operation has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ArithmeticError {
    #[error("integer overflow")]
    Overflow,
    #[error("division by zero")]
    DivisionByZero,
    #[error("shift overflow: the count must be from 0 to 63")]
    Shift,
    #[error("overflow: this float does not fit in an int")]
    NotAnInt,
    #[error("`clamp` needs `low <= high`")]
    EmptyRange,
}

type Checked<T> = Result<T, ArithmeticError>;

/// A scalar that fits in a word.
pub trait Scalar: Copy {
    fn from_word(word: u64) -> Self;
    fn to_word(self) -> u64;
}

macro_rules! operators {
    ($(#[$doc:meta])* $name:ident($($arg:ident),+) as $typed:pat => { $($variant:ident $mnemonic:literal: $ty:ty => $result:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $($variant),* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn mnemonic(self) -> &'static str {
                match self { $(Self::$variant => $mnemonic),* }
            }

            #[inline(always)]
            pub fn apply(self, $($arg: u64),+) -> Checked<u64> {
                let words = [$($arg),+];
                match self {
                    $(Self::$variant => {
                        let $typed = words.map(<$ty>::from_word);
                        Ok($result.to_word())
                    })*
                }
            }
        }
    };
}

operators! {
    /// An operator or conversion with one operand.
    UnaryOp(operand) as [a] => {
        NegInt "neg_i": i64 => fits(a.checked_neg())?,
        NegFloat "neg_f": f64 => -a,
        Not "not": bool => !a,
        BitNot "bit_not": i64 => !a,
        IntToFloat "int_to_float": i64 => a as f64,
        FloatToInt "float_to_int": f64 => float_to_int(a)?,
        EnumToInt "enum_to_int": i64 => a,
        BoolToInt "bool_to_int": bool => i64::from(a),
    }
}

operators! {
    /// An operator on two ints or two floats.
    BinaryOp(left, right) as [a, b] => {
        AddInt "add_i": i64 => fits(a.checked_add(b))?,
        SubInt "sub_i": i64 => fits(a.checked_sub(b))?,
        MulInt "mul_i": i64 => fits(a.checked_mul(b))?,
        DivInt "div_i": i64 => fits(a.checked_div(divisor(b)?))?,
        RemInt "rem_i": i64 => a.wrapping_rem(divisor(b)?),
        ShiftLeft "shl": i64 => a << shift_count(b)?,
        ShiftRight "shr": i64 => a >> shift_count(b)?,
        BitAnd "bit_and": i64 => a & b,
        BitOr "bit_or": i64 => a | b,
        BitXor "bit_xor": i64 => a ^ b,
        AddFloat "add_f": f64 => a + b,
        SubFloat "sub_f": f64 => a - b,
        MulFloat "mul_f": f64 => a * b,
        DivFloat "div_f": f64 => a / b,
        RemFloat "rem_f": f64 => a % b,
    }
}

/// An operator on every axis of a vector. The right operand of `Mul` and `Div` is a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOp {
    Add,
    Sub,
    Mul,
    Div,
    /// Multiplies two vectors, axis by axis.
    Scale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl VectorOp {
    pub const ALL: &[Self] = &[Self::Add, Self::Sub, Self::Mul, Self::Div, Self::Scale];

    pub fn mnemonic(self) -> &'static str {
        ["add_v", "sub_v", "mul_v", "div_v", "scale_v"][self as usize]
    }

    /// What it does to each axis.
    pub fn on_axis(self) -> BinaryOp {
        [BinaryOp::AddFloat, BinaryOp::SubFloat, BinaryOp::MulFloat, BinaryOp::DivFloat, BinaryOp::MulFloat]
            [self as usize]
    }

    pub fn takes_float(self) -> bool {
        matches!(self, Self::Mul | Self::Div)
    }
}

impl Comparison {
    pub const ALL: &[Self] =
        &[Self::Equal, Self::NotEqual, Self::Less, Self::LessOrEqual, Self::Greater, Self::GreaterOrEqual];

    pub fn mnemonic(self) -> &'static str {
        ["eq", "ne", "lt", "le", "gt", "ge"][self as usize]
    }

    /// Whether it holds for operands in this order. `None` is for NaN and for values that are simply different.
    pub fn holds(self, order: Option<Ordering>) -> bool {
        match self {
            Self::Equal => order.is_some_and(Ordering::is_eq),
            Self::NotEqual => !order.is_some_and(Ordering::is_eq),
            Self::Less => order.is_some_and(Ordering::is_lt),
            Self::LessOrEqual => order.is_some_and(Ordering::is_le),
            Self::Greater => order.is_some_and(Ordering::is_gt),
            Self::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        }
    }
}

#[inline(always)]
pub fn float_to_int(value: f64) -> Checked<i64> {
    // 2^63 is exact as a float, and is the first value that does not fit.
    let limit = -(i64::MIN as f64);
    if (-limit..limit).contains(&value) { Ok(value as i64) } else { Err(ArithmeticError::NotAnInt) }
}

/// What the library's `sin` and `cos` give, for less than the cost of both.
#[inline]
pub fn sin_cos(angle: f64) -> (f64, f64) {
    libm::sincos(angle)
}

/// The smaller of two floats, ignoring a NaN. Unlike `f64::min`, it is specified for zeros of either sign.
#[inline(always)]
pub fn min_float(a: f64, b: f64) -> f64 {
    if b < a || a.is_nan() { b } else { a }
}

/// The larger of two floats, likewise.
#[inline(always)]
pub fn max_float(a: f64, b: f64) -> f64 {
    if b > a || a.is_nan() { b } else { a }
}

#[inline(always)]
pub(crate) fn fits(result: Option<i64>) -> Checked<i64> {
    result.ok_or(ArithmeticError::Overflow)
}

#[inline(always)]
pub(crate) fn clamp<T: PartialOrd>(value: T, low: T, high: T) -> Checked<T> {
    match low <= high {
        false => Err(ArithmeticError::EmptyRange),
        true if value < low => Ok(low),
        true if value > high => Ok(high),
        true => Ok(value),
    }
}

#[inline(always)]
fn divisor(value: i64) -> Checked<i64> {
    if value == 0 { Err(ArithmeticError::DivisionByZero) } else { Ok(value) }
}

#[inline(always)]
fn shift_count(count: i64) -> Checked<i64> {
    if (0..64).contains(&count) { Ok(count) } else { Err(ArithmeticError::Shift) }
}

macro_rules! scalar {
    ($ty:ty, |$word:ident| $from:expr, |$value:ident| $to:expr) => {
        impl Scalar for $ty {
            #[inline(always)]
            fn from_word($word: u64) -> Self {
                $from
            }

            #[inline(always)]
            fn to_word(self) -> u64 {
                let $value = self;
                $to
            }
        }
    };
}

scalar!(i64, |word| word as i64, |value| value as u64);
scalar!(f64, |word| f64::from_bits(word), |value| value.to_bits());
scalar!(bool, |word| word != 0, |value| u64::from(value));

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sin_cos_has_the_bits_of_sin_and_cos() {
        for angle in (-4000..4000).map(|step| 1.01_f64.powi(step)).flat_map(|angle| [angle, -angle]).chain([0.0, -0.0])
        {
            let (sine, cosine) = sin_cos(angle);
            assert_eq!(
                [sine, cosine].map(f64::to_bits),
                [libm::sin(angle), libm::cos(angle)].map(f64::to_bits),
                "{angle}"
            );
        }
    }

    #[test]
    fn the_edges_of_int_arithmetic() {
        let apply = |op: BinaryOp, a: i64, b: i64| op.apply(a.to_word(), b.to_word()).map(i64::from_word);
        assert_eq!(apply(BinaryOp::DivInt, i64::MIN, -1), Err(ArithmeticError::Overflow));
        assert_eq!(apply(BinaryOp::RemInt, i64::MIN, -1), Ok(0));
        assert_eq!(apply(BinaryOp::RemInt, 1, 0), Err(ArithmeticError::DivisionByZero));
        assert_eq!(apply(BinaryOp::ShiftLeft, 1, 64), Err(ArithmeticError::Shift));
        assert_eq!(float_to_int(i64::MIN as f64), Ok(i64::MIN));
        assert_eq!(float_to_int(i64::MAX as f64), Err(ArithmeticError::NotAnInt));
        assert_eq!(float_to_int(f64::NAN), Err(ArithmeticError::NotAnInt));
    }
}
