//! Operators and maths on ints and floats. Each gives the bits, and fails in the cases, that `bpvm_bytecode::ops` does.

use bpvm_bytecode::builtin::MathsFn;
use bpvm_bytecode::{BinaryOp, Comparison, UnaryOp};
use bpvm_ir::{Divisor, In, Op, Out};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Translator;
use crate::abi::Reason;
use crate::backend::analysis::Range;

/// How many of the latest quotients a remainder may be made from.
const KEPT_QUOTIENTS: usize = 4;

/// The right operand of an operator.
#[derive(Clone, Copy)]
pub(super) enum Right {
    Word(In),
    Constant(u64),
}

/// An int, and what it is known to be.
#[derive(Clone, Copy)]
struct Int {
    value: Value,
    range: Range,
}

impl Translator<'_, '_> {
    pub(super) fn get_byte(&mut self, dst: Out, src: In, shift: u8) {
        let word = self.int(src);
        let shifted = self.builder.ins().ushr_imm_u(word, i64::from(shift));
        let byte = self.builder.ins().band_imm_u(shifted, 0xFF);
        self.write(dst.0, byte);
    }

    pub(super) fn set_byte(&mut self, dst: Out, word: In, src: In, shift: u8) {
        let (word, byte) = (self.int(word), self.int(src));
        let others = self.builder.ins().band_imm_s(word, !(0xFF_i64 << shift));
        let shifted = self.builder.ins().ishl_imm_u(byte, i64::from(shift));
        let result = self.builder.ins().bor(others, shifted);
        self.write(dst.0, result);
    }

    pub(super) fn unary(&mut self, dst: Out, op: UnaryOp, src: In) {
        let is_float = matches!(op, UnaryOp::NegFloat | UnaryOp::FloatToInt);
        let value = if is_float { self.float(src) } else { self.int(src) };
        let result = match op {
            UnaryOp::NegInt => {
                self.check_not_least(Int { value, range: self.facts.range(src) });
                self.builder.ins().ineg(value)
            }
            UnaryOp::NegFloat => self.builder.ins().fneg(value),
            UnaryOp::Not => self.builder.ins().bxor_imm_u(value, 1),
            UnaryOp::BitNot => self.builder.ins().bnot(value),
            UnaryOp::IntToFloat => self.builder.ins().fcvt_from_sint(F64, value),
            UnaryOp::FloatToInt => self.float_to_int(value),
            UnaryOp::EnumToInt | UnaryOp::BoolToInt => value,
        };
        self.write(dst.0, result);
    }

    pub(super) fn binary(&mut self, dst: Out, op: BinaryOp, a: In, b: Right) {
        let result = match op {
            BinaryOp::RemFloat => return self.step(),
            BinaryOp::AddFloat | BinaryOp::SubFloat | BinaryOp::MulFloat | BinaryOp::DivFloat => {
                let a = self.float(a);
                let b = match b {
                    Right::Word(word) => self.float(word),
                    Right::Constant(bits) => self.typed_constant(F64, bits),
                };
                self.on_floats(op, a, b)
            }
            _ => {
                let a = self.known_int(a);
                let b = match b {
                    Right::Word(word) => self.known_int(word),
                    Right::Constant(bits) => Int { value: self.constant(bits as i64), range: Range::only(bits as i64) },
                };
                self.on_ints(op, a, b)
            }
        };
        self.write(dst.0, result);
    }

    pub(super) fn on_floats(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        match op {
            BinaryOp::AddFloat => self.builder.ins().fadd(a, b),
            BinaryOp::SubFloat => self.builder.ins().fsub(a, b),
            BinaryOp::MulFloat => self.builder.ins().fmul(a, b),
            BinaryOp::DivFloat => self.builder.ins().fdiv(a, b),
            _ => unreachable!("no instruction of the processor does `{}` on floats", op.mnemonic()),
        }
    }

    pub(super) fn maths(&mut self, dst: Out, function: MathsFn, [a, b, c]: [In; 3]) {
        use MathsFn::*;
        let result = match function {
            AbsInt | SignInt => self.maths_on_an_int(function, a),
            MinInt | MaxInt | WrappingAdd | WrappingMul => self.maths_on_two_ints(function, a, b),
            AbsFloat | Sqrt | Floor | Ceil => self.maths_on_a_float(function, a),
            MinFloat => self.extreme(FloatCC::LessThan, a, b),
            MaxFloat => self.extreme(FloatCC::GreaterThan, a, b),
            ClampInt => self.clamp_int([a, b, c]),
            ClampFloat => self.clamp_float([a, b, c]),
            Lerp => {
                let [from, to, share] = [a, b, c].map(|word| self.float(word));
                let distance = self.builder.ins().fsub(to, from);
                let part = self.builder.ins().fmul(distance, share);
                self.builder.ins().fadd(from, part)
            }
            SignFloat | Round | Pow | Exp | Log | Sin | Cos | Tan | Asin | Acos | Atan2 => return self.step(),
        };
        self.write(dst.0, result);
    }

    pub(super) fn compare_ints(&mut self, dst: Out, op: Comparison, a: In, b: In) {
        let condition = match op {
            Comparison::Equal => IntCC::Equal,
            Comparison::NotEqual => IntCC::NotEqual,
            Comparison::Less => IntCC::SignedLessThan,
            Comparison::LessOrEqual => IntCC::SignedLessThanOrEqual,
            Comparison::Greater => IntCC::SignedGreaterThan,
            Comparison::GreaterOrEqual => IntCC::SignedGreaterThanOrEqual,
        };
        let (a, b) = (self.int(a), self.int(b));
        let holds = self.compare(condition, a, b);
        self.write_bool(dst, holds);
    }

    pub(super) fn compare_floats(&mut self, dst: Out, op: Comparison, a: In, b: In) {
        let condition = match op {
            Comparison::Equal => FloatCC::Equal,
            Comparison::NotEqual => FloatCC::NotEqual,
            Comparison::Less => FloatCC::LessThan,
            Comparison::LessOrEqual => FloatCC::LessThanOrEqual,
            Comparison::Greater => FloatCC::GreaterThan,
            Comparison::GreaterOrEqual => FloatCC::GreaterThanOrEqual,
        };
        let (a, b) = (self.float(a), self.float(b));
        let holds = self.builder.ins().fcmp(condition, a, b);
        self.write_bool(dst, holds);
    }

    /// Cranelift sees through the widening, and so can branch on the comparison itself.
    fn write_bool(&mut self, dst: Out, holds: Value) {
        let word = self.builder.ins().uextend(I64, holds);
        self.write(dst.0, word);
    }

    fn known_int(&mut self, word: In) -> Int {
        Int { value: self.int(word), range: self.facts.range(word) }
    }

    fn on_ints(&mut self, op: BinaryOp, a: Int, b: Int) -> Value {
        match op {
            BinaryOp::AddInt | BinaryOp::SubInt | BinaryOp::MulInt => self.checked(op, a, b),
            BinaryOp::DivInt | BinaryOp::RemInt => {
                let constant = Divisor::new(b.range.low).filter(|_| b.range.low == b.range.high);
                match constant {
                    Some(divisor) if op == BinaryOp::DivInt => self.quotient(a, divisor),
                    Some(divisor) => self.remainder(a, divisor),
                    None => self.divide(op, a, b),
                }
            }
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => {
                if !b.range.is_within(Range { low: 0, high: 63 }) {
                    let is_too_far = self.compare_with(IntCC::UnsignedGreaterThan, b.value, 63);
                    self.fail_if(is_too_far, Reason::Shift);
                }
                let ins = self.builder.ins();
                if op == BinaryOp::ShiftLeft { ins.ishl(a.value, b.value) } else { ins.sshr(a.value, b.value) }
            }
            BinaryOp::BitAnd => self.builder.ins().band(a.value, b.value),
            BinaryOp::BitOr => self.builder.ins().bor(a.value, b.value),
            BinaryOp::BitXor => self.builder.ins().bxor(a.value, b.value),
            _ => unreachable!("`{}` takes floats", op.mnemonic()),
        }
    }

    /// An addition, a subtraction or a multiplication.
    fn checked(&mut self, op: BinaryOp, a: Int, b: Int) -> Value {
        if !Range::may_overflow(op, a.range, b.range) {
            return self.wrapping(op, a.value, b.value);
        }
        if op == BinaryOp::MulInt {
            return self.product(a, b);
        }
        // Cranelift cannot branch on the overflow flag without first copying it. If the sign of `b` is known, one comparison is shorter.
        let has_known_sign = b.range.low >= 0 || b.range.high <= 0;
        let (result, has_overflowed) = if has_known_sign {
            let should_grow = (op == BinaryOp::AddInt) == (b.range.low >= 0);
            let wrong_way = if should_grow { IntCC::SignedLessThan } else { IntCC::SignedGreaterThan };
            let result = self.wrapping(op, a.value, b.value);
            (result, self.compare(wrong_way, result, a.value))
        } else if op == BinaryOp::AddInt {
            self.builder.ins().sadd_overflow(a.value, b.value)
        } else {
            self.builder.ins().ssub_overflow(a.value, b.value)
        };
        self.fail_if(has_overflowed, Reason::Overflow);
        result
    }

    /// Cranelift's checked multiplication ties up two fixed registers, and is never shared or made a shift. Most factors fit 32 bits, and
    /// if that rules out an overflow then a plain one will do.
    fn product(&mut self, a: Int, b: Int) -> Value {
        let checked = |this: &mut Self| {
            let (result, has_overflowed) = this.builder.ins().smul_overflow(a.value, b.value);
            this.fail_if(has_overflowed, Reason::Overflow);
            result
        };
        let settles_it =
            |&(_, other): &(Int, Int)| !Range::may_overflow(BinaryOp::MulInt, Range::HALF_WORD, other.range);
        let Some((unknown, _)) = [(a, b), (b, a)].into_iter().find(settles_it) else { return checked(self) };
        let low_half = self.builder.ins().ireduce(I32, unknown.value);
        let extended = self.builder.ins().sextend(I64, low_half);
        let is_wide = self.compare(IntCC::NotEqual, extended, unknown.value);
        self.rarely(is_wide, |this| _ = checked(this));
        self.builder.ins().imul(a.value, b.value)
    }

    fn wrapping(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        match op {
            BinaryOp::AddInt => self.builder.ins().iadd(a, b),
            BinaryOp::SubInt => self.builder.ins().isub(a, b),
            _ => self.builder.ins().imul(a, b),
        }
    }

    /// An `a % b` that follows an `a / b` needs no division of its own.
    fn divide(&mut self, op: BinaryOp, a: Int, b: Int) -> Value {
        let operands = if let Op::Binary { a, b, .. } = *self.op() { Some([a.0, b.0]) } else { None };
        let known = self.quotients.iter().find(|&&(words, _)| Some(words) == operands);
        if let (BinaryOp::RemInt, Some(&(_, quotient))) = (op, known) {
            let multiple = self.builder.ins().imul(quotient, b.value);
            return self.builder.ins().isub(a.value, multiple);
        }
        self.check_division(op, a, b);
        let result = match (op, a.range.low >= 0 && b.range.low >= 0) {
            (BinaryOp::DivInt, true) => self.builder.ins().udiv(a.value, b.value),
            (BinaryOp::DivInt, false) => self.builder.ins().sdiv(a.value, b.value),
            (_, true) => self.builder.ins().urem(a.value, b.value),
            (_, false) => self.builder.ins().srem(a.value, b.value),
        };
        if let (BinaryOp::DivInt, Some(words)) = (op, operands) {
            self.quotients.truncate(KEPT_QUOTIENTS - 1);
            self.quotients.insert(0, (words, result));
        }
        result
    }

    /// Cranelift's division would stop the process in the cases that are checked here.
    fn check_division(&mut self, op: BinaryOp, a: Int, b: Int) {
        let may_overflow = op == BinaryOp::DivInt && b.range.contains(-1) && a.range.contains(i64::MIN);
        if !b.range.contains(0) && !may_overflow {
            return;
        }
        let is_unusual = self.compare_with(IntCC::SignedLessThanOrEqual, b.value, 0);
        self.rarely(is_unusual, |this| {
            let is_zero = this.compare_with(IntCC::Equal, b.value, 0);
            this.fail_if(is_zero, Reason::DivisionByZero);
            if may_overflow {
                let is_minus_one = this.compare_with(IntCC::Equal, b.value, -1);
                this.rarely(is_minus_one, |this| this.check_not_least(a));
            }
        });
    }

    fn quotient(&mut self, a: Int, divisor: Divisor) -> Value {
        let (is_natural, shift) = (a.range.low >= 0, i64::from(divisor.shift()));
        if divisor.value.count_ones() == 1 {
            let mut dividend = a.value;
            // A shift rounds down, so a negative dividend needs a bias in order to round toward zero.
            if !is_natural {
                let sign = self.builder.ins().sshr_imm_u(a.value, 63);
                let bias = self.builder.ins().ushr_imm_u(sign, 63 - shift);
                dividend = self.builder.ins().iadd(a.value, bias);
            }
            return self.builder.ins().sshr_imm_u(dividend, shift + 1);
        }
        let multiplier = self.constant(divisor.multiplier as i64);
        if is_natural {
            let high = self.builder.ins().umulhi(a.value, multiplier);
            return self.builder.ins().ushr_imm_u(high, shift);
        }
        // As a signed int the multiplier is 2^64 too small, which adding the dividend makes up for.
        let high = self.builder.ins().smulhi(a.value, multiplier);
        let high = self.builder.ins().iadd(high, a.value);
        let rounded_down = self.builder.ins().sshr_imm_u(high, shift);
        let is_negative = self.builder.ins().ushr_imm_u(a.value, 63);
        self.builder.ins().iadd(rounded_down, is_negative)
    }

    fn remainder(&mut self, a: Int, divisor: Divisor) -> Value {
        if a.range.low >= 0 && divisor.value.count_ones() == 1 {
            return self.builder.ins().band_imm_s(a.value, divisor.value - 1);
        }
        let quotient = self.quotient(a, divisor);
        let multiple = self.builder.ins().imul_imm_s(quotient, divisor.value);
        self.builder.ins().isub(a.value, multiple)
    }

    /// The least int has no opposite.
    fn check_not_least(&mut self, int: Int) {
        if int.range.contains(i64::MIN) {
            let is_least = self.compare_with(IntCC::Equal, int.value, i64::MIN);
            self.fail_if(is_least, Reason::Overflow);
        }
    }

    fn float_to_int(&mut self, value: Value) -> Value {
        let limit = -(i64::MIN as f64);
        for (outside, bound) in [(FloatCC::UnorderedOrLessThan, -limit), (FloatCC::GreaterThanOrEqual, limit)] {
            let bound = self.builder.ins().f64const(bound);
            let is_outside = self.builder.ins().fcmp(outside, value, bound);
            self.fail_if(is_outside, Reason::NotAnInt);
        }
        self.builder.ins().fcvt_to_sint_sat(I64, value)
    }

    fn maths_on_an_int(&mut self, function: MathsFn, word: In) -> Value {
        let int = self.known_int(word);
        if function == MathsFn::AbsInt {
            self.check_not_least(int);
            return self.builder.ins().iabs(int.value);
        }
        let (least, greatest) = (self.constant(-1), self.constant(1));
        let raised = self.builder.ins().smax(int.value, least);
        self.builder.ins().smin(raised, greatest)
    }

    fn maths_on_two_ints(&mut self, function: MathsFn, a: In, b: In) -> Value {
        let (a, b) = (self.int(a), self.int(b));
        match function {
            MathsFn::MinInt => self.builder.ins().smin(a, b),
            MathsFn::MaxInt => self.builder.ins().smax(a, b),
            MathsFn::WrappingAdd => self.builder.ins().iadd(a, b),
            _ => self.builder.ins().imul(a, b),
        }
    }

    fn maths_on_a_float(&mut self, function: MathsFn, word: In) -> Value {
        let value = self.float(word);
        match function {
            MathsFn::AbsFloat => self.builder.ins().fabs(value),
            MathsFn::Sqrt => self.builder.ins().sqrt(value),
            MathsFn::Floor => self.builder.ins().floor(value),
            _ => self.builder.ins().ceil(value),
        }
    }

    /// `b` if it is beyond `a`, or if `a` is NaN, and otherwise `a`. Cranelift's own minimum and maximum treat NaN and zeros differently.
    fn extreme(&mut self, beyond: FloatCC, a: In, b: In) -> Value {
        let (a, b) = (self.float(a), self.float(b));
        let chosen = self.if_beyond(beyond, b, a);
        let is_nan = self.builder.ins().fcmp(FloatCC::Unordered, a, a);
        self.builder.ins().select(is_nan, b, chosen)
    }

    /// `value` if it is less than `other`, or greater, and otherwise `other`. Written just so, it is one instruction on x86-64.
    fn if_beyond(&mut self, beyond: FloatCC, value: Value, other: Value) -> Value {
        let (less, greater) = if beyond == FloatCC::LessThan { (value, other) } else { (other, value) };
        let is_beyond = self.builder.ins().fcmp(FloatCC::LessThan, less, greater);
        self.builder.ins().select(is_beyond, value, other)
    }

    fn clamp_int(&mut self, words: [In; 3]) -> Value {
        let [int, low, high] = words.map(|word| self.known_int(word));
        if low.range.high > high.range.low {
            let is_empty = self.compare(IntCC::SignedGreaterThan, low.value, high.value);
            self.fail_if(is_empty, Reason::EmptyRange);
        }
        let raised = self.builder.ins().smax(int.value, low.value);
        self.builder.ins().smin(raised, high.value)
    }

    fn clamp_float(&mut self, words: [In; 3]) -> Value {
        let [value, low, high] = words.map(|word| self.float(word));
        let is_empty = self.builder.ins().fcmp(FloatCC::UnorderedOrGreaterThan, low, high);
        self.fail_if(is_empty, Reason::EmptyRange);
        let raised = self.if_beyond(FloatCC::GreaterThan, low, value);
        self.if_beyond(FloatCC::LessThan, high, raised)
    }
}
