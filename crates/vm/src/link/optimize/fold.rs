//! Simplifies an instruction some of whose operands are constant. An operation that would fail is left as it is, to fail
//! when it runs.

use bpvm_bytecode::BinaryOp::{self, *};
use bpvm_bytecode::UnaryOp;

use crate::ir::{In, Ins, Op, Out};

/// The simpler instruction, if there is one.
pub fn fold(op: &Op, constant: impl Fn(In) -> Option<u64>) -> Option<Op> {
    Some(match *op {
        Op::Move { dst, src } if dst.0 == src.0 => Op::Nothing {},
        Op::Move { dst, src: Ins(src, 1) } => Op::Const { dst: Out(dst.0), value: constant(In(src))? },
        Op::Branch { condition, when, to } => {
            let is_taken = (constant(condition)? != 0) == when;
            if is_taken { Op::Jump { to } } else { Op::Nothing {} }
        }
        Op::Switch { value, ref to } => Op::Jump { to: *to.get(constant(value)? as usize)? },
        Op::CheckTag { tag, expected, .. } if constant(tag) == Some(expected.into()) => Op::Nothing {},
        Op::Unary { dst, op, src } => match (constant(src).map(|value| op.apply(value)), op) {
            (Some(Ok(value)), _) => Op::Const { dst, value },
            (_, UnaryOp::NegInt) => Op::BinaryConst { dst, op: MulInt, a: src, b: -1i64 as u64 },
            (_, UnaryOp::NegFloat) => Op::BinaryConst { dst, op: MulFloat, a: src, b: (-1.0f64).to_bits() },
            _ => return None,
        },
        Op::Binary { dst, op, a, b } => match (constant(a), constant(b)) {
            (Some(a), Some(b)) => Op::Const { dst, value: op.apply(a, b).ok()? },
            (None, Some(b)) => with_constant(dst, op, a, b)?,
            (Some(a), None) if is_commutative(op) => with_constant(dst, op, b, a)?,
            _ => return None,
        },
        _ => return None,
    })
}

fn is_commutative(op: BinaryOp) -> bool {
    matches!(op, AddInt | MulInt | AddFloat | MulFloat)
}

/// An [`Op::BinaryConst`], if it can do this. A subtraction becomes an addition.
fn with_constant(dst: Out, op: BinaryOp, a: In, b: u64) -> Option<Op> {
    let (op, b) = match op {
        SubInt => (AddInt, (b as i64).checked_neg()? as u64),
        SubFloat => (AddFloat, (-f64::from_bits(b)).to_bits()),
        AddInt | MulInt | AddFloat | MulFloat => (op, b),
        DivInt | RemInt if b as i64 >= 2 => (op, b),
        ShiftLeft | ShiftRight if b < 64 => (op, b),
        _ => return None,
    };
    Some(Op::BinaryConst { dst, op, a, b })
}
