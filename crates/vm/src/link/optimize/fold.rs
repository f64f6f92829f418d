//! Simplifies an instruction some of whose operands are constant. An operation that would fail is left as it is, to fail
//! when it runs.

use bpvm_bytecode::{BinaryOp, UnaryOp};

use crate::ir::{ConstOp, In, Ins, Op, Out};

/// The simpler instruction, if there is one.
pub fn fold(op: &Op, constant: impl Fn(In) -> Option<u64>) -> Option<Op> {
    Some(match *op {
        Op::Move { dst, src } if dst.0 == src.0 => Op::Nothing {},
        Op::Move { dst, src: Ins(src, 1) } => Op::Const { dst: Out(dst.0), value: constant(In(src))? },
        Op::Branch { condition, when, to } => {
            let is_taken = (constant(condition)? != 0) == when;
            if is_taken { Op::Jump { to } } else { Op::Nothing {} }
        }
        Op::Unary { dst, op, src } => match (constant(src).map(|value| op.apply(value)), op) {
            (Some(Ok(value)), _) => Op::Const { dst, value },
            (_, UnaryOp::NegInt) => Op::BinaryConst { dst, a: src, op: ConstOp::MulInt(-1) },
            (_, UnaryOp::NegFloat) => Op::BinaryConst { dst, a: src, op: ConstOp::MulFloat((-1.0f64).to_bits()) },
            _ => return None,
        },
        Op::Binary { dst, op, a, b } => match (constant(a), constant(b)) {
            (Some(a), Some(b)) => Op::Const { dst, value: op.apply(a, b).ok()? },
            (None, Some(b)) => Op::BinaryConst { dst, a, op: with_constant(op, b)? },
            (Some(a), None) if is_commutative(op) => Op::BinaryConst { dst, a: b, op: with_constant(op, a)? },
            _ => return None,
        },
        _ => return None,
    })
}

fn is_commutative(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::AddInt | BinaryOp::MulInt | BinaryOp::AddFloat | BinaryOp::MulFloat)
}

fn with_constant(op: BinaryOp, word: u64) -> Option<ConstOp> {
    let int = word as i64;
    Some(match op {
        BinaryOp::AddInt => ConstOp::AddInt(int),
        BinaryOp::SubInt => ConstOp::AddInt(int.checked_neg()?),
        BinaryOp::MulInt => ConstOp::MulInt(int),
        BinaryOp::DivInt if int >= 2 => ConstOp::DivInt(int),
        BinaryOp::RemInt if int >= 2 => ConstOp::RemInt(int),
        BinaryOp::ShiftLeft if word < 64 => ConstOp::ShiftLeft(word as u8),
        BinaryOp::ShiftRight if word < 64 => ConstOp::ShiftRight(word as u8),
        BinaryOp::AddFloat => ConstOp::AddFloat(word),
        BinaryOp::SubFloat => ConstOp::AddFloat((-f64::from_bits(word)).to_bits()),
        BinaryOp::MulFloat => ConstOp::MulFloat(word),
        _ => return None,
    })
}
