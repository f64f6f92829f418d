//! Picks the best instruction for an operator, given which of its operands are constant. An operation that would fail
//! is left as it is, to fail when it runs.

use bpvm_bytecode::{BinaryOp, Builtin, UnaryOp};

use crate::op::{Divisor, In, Op, Out};

pub fn select(op: Op, constant: impl Fn(In) -> Option<u64>) -> Op {
    let folded = |dst: Out, value: Option<u64>| value.map(|value| Op::Const { dst, value });
    let chosen = match op {
        Op::Move { dst, src } if dst.0 == src.0 => Some(Op::Nothing {}),
        Op::Move { dst, src } => folded(dst, constant(src)),
        Op::JumpIf { condition, to } => {
            constant(condition).map(|value| if value != 0 { Op::Jump { to } } else { Op::Nothing {} })
        }
        Op::JumpUnless { condition, to } => {
            constant(condition).map(|value| if value == 0 { Op::Jump { to } } else { Op::Nothing {} })
        }
        Op::Unary { op, dst, src } => folded(dst, constant(src).and_then(|value| op.apply(value).ok())).or(match op {
            UnaryOp::IntToFloat => Some(Op::IntToFloat { dst, src }),
            UnaryOp::FloatToInt => Some(Op::FloatToInt { dst, src }),
            UnaryOp::NegInt => Some(Op::MulIntConst { dst, a: src, b: -1 }),
            UnaryOp::NegFloat => Some(Op::MulFloatConst { dst, a: src, b: -1.0 }),
            _ => None,
        }),
        Op::Binary { op, dst, a, b } => match (constant(a), constant(b)) {
            (Some(a), Some(b)) => folded(dst, op.apply(a, b).ok()),
            (None, Some(b)) => with_constant(op, dst, a, b),
            (Some(a), None) if is_commutative(op) => with_constant(op, dst, b, a),
            _ => None,
        }
        .or_else(|| with_registers(op, dst, a, b)),
        Op::Maths { function, dst, a, b, .. } => match function {
            Builtin::Sqrt => Some(Op::Sqrt { dst, src: a }),
            Builtin::AbsInt => Some(Op::AbsInt { dst, src: a }),
            Builtin::MinInt => Some(Op::MinInt { dst, a, b }),
            Builtin::MaxInt => Some(Op::MaxInt { dst, a, b }),
            Builtin::MinFloat => Some(Op::MinFloat { dst, a, b }),
            Builtin::MaxFloat => Some(Op::MaxFloat { dst, a, b }),
            _ => None,
        },
        _ => None,
    };
    chosen.unwrap_or(op)
}

fn is_commutative(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::AddInt | BinaryOp::MulInt | BinaryOp::AddFloat | BinaryOp::MulFloat)
}

fn with_constant(op: BinaryOp, dst: Out, a: In, word: u64) -> Option<Op> {
    let (int, float) = (word as i64, f64::from_bits(word));
    let count = || u8::try_from(int).ok().filter(|&count| count < 64);
    Some(match op {
        BinaryOp::AddInt => Op::AddIntConst { dst, a, b: int },
        BinaryOp::SubInt => Op::AddIntConst { dst, a, b: int.checked_neg()? },
        BinaryOp::MulInt => Op::MulIntConst { dst, a, b: int },
        BinaryOp::DivInt => Divisor::new(int).map(|b| Op::DivIntConst { shift: b.shift(), dst, a, b })?,
        BinaryOp::RemInt => Divisor::new(int).map(|b| Op::RemIntConst { shift: b.shift(), dst, a, b })?,
        BinaryOp::ShiftLeft => Op::ShiftLeftConst { count: count()?, dst, a },
        BinaryOp::ShiftRight => Op::ShiftRightConst { count: count()?, dst, a },
        BinaryOp::AddFloat => Op::AddFloatConst { dst, a, b: float },
        BinaryOp::SubFloat => Op::AddFloatConst { dst, a, b: -float },
        BinaryOp::MulFloat => Op::MulFloatConst { dst, a, b: float },
        _ => return None,
    })
}

fn with_registers(op: BinaryOp, dst: Out, a: In, b: In) -> Option<Op> {
    Some(match op {
        BinaryOp::AddInt => Op::AddInt { dst, a, b },
        BinaryOp::SubInt => Op::SubInt { dst, a, b },
        BinaryOp::MulInt => Op::MulInt { dst, a, b },
        BinaryOp::DivInt => Op::DivInt { dst, a, b },
        BinaryOp::RemInt => Op::RemInt { dst, a, b },
        BinaryOp::BitAnd => Op::And { dst, a, b },
        BinaryOp::BitOr => Op::Or { dst, a, b },
        BinaryOp::BitXor => Op::Xor { dst, a, b },
        BinaryOp::AddFloat => Op::AddFloat { dst, a, b },
        BinaryOp::SubFloat => Op::SubFloat { dst, a, b },
        BinaryOp::MulFloat => Op::MulFloat { dst, a, b },
        BinaryOp::DivFloat => Op::DivFloat { dst, a, b },
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::RemFloat => return None,
    })
}
