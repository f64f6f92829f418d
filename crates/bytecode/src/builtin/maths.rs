//! The library's maths. It is here, and not in the VM, so that constant expressions get the same results.

use super::MathsFn;
use crate::ops::{self, ArithmeticError, Scalar};

impl MathsFn {
    /// The result for these words (see [`ops`]). Arguments past the function's own are ignored.
    #[inline(always)]
    pub fn apply(self, arguments: [u64; 3]) -> Result<u64, ArithmeticError> {
        let [i, j, k] = arguments.map(i64::from_word);
        let [x, y, z] = arguments.map(f64::from_word);
        Ok(match self {
            Self::AbsInt => ops::fits(i.checked_abs())?.to_word(),
            Self::ClampInt => ops::clamp(i, j, k)?.to_word(),
            Self::ClampFloat => ops::clamp(x, y, z)?.to_word(),
            Self::MinInt => i.min(j).to_word(),
            Self::MaxInt => i.max(j).to_word(),
            Self::SignInt => i.signum().to_word(),
            Self::WrappingAdd => i.wrapping_add(j).to_word(),
            Self::WrappingMul => i.wrapping_mul(j).to_word(),
            Self::AbsFloat => x.abs().to_word(),
            Self::MinFloat => ops::min_float(x, y).to_word(),
            Self::MaxFloat => ops::max_float(x, y).to_word(),
            Self::SignFloat => (if x == 0.0 { 0.0 } else { x.signum() }).to_word(),
            Self::Sqrt => x.sqrt().to_word(),
            Self::Pow => libm::pow(x, y).to_word(),
            Self::Exp => libm::exp(x).to_word(),
            Self::Log => libm::log(x).to_word(),
            Self::Sin => libm::sin(x).to_word(),
            Self::Cos => libm::cos(x).to_word(),
            Self::Tan => libm::tan(x).to_word(),
            Self::Asin => libm::asin(x).to_word(),
            Self::Acos => libm::acos(x).to_word(),
            Self::Atan2 => libm::atan2(x, y).to_word(),
            Self::Floor => x.floor().to_word(),
            Self::Ceil => x.ceil().to_word(),
            Self::Round => x.round().to_word(),
            Self::Lerp => (x + (y - x) * z).to_word(),
        })
    }
}
