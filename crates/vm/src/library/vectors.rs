//! The methods of `Vec2` and `Vec3`, which are all arithmetic on registers.

use bpvm_bytecode::builtin::{MathsFn, VectorFn};
use bpvm_bytecode::{BinaryOp, Comparison, VectorOp};
use bpvm_object::TypeId;

use super::{Implementation, query};
use crate::ir::{Builder, In3, Op, Var, WordType};

pub fn vector_method(function: VectorFn) -> Implementation {
    use VectorFn::*;
    match function {
        VectorLength => query(|code, dst, vars| length(code, dst, vars[0])),
        VectorLengthSquared => query(|code, dst, vars| dot(code, dst, vars[0], vars[0])),
        VectorNormalized => query(|code, dst, vars| normalize(code, dst, vars[0])),
        VectorDot => query(|code, dst, vars| dot(code, dst, vars[0], vars[1])),
        VectorDistance => query(|code, dst, vars| {
            let offset = apply(code, VectorOp::Sub, vars[0], vars[1]);
            length(code, dst, offset);
        }),
        VectorLerp => query(|code, dst, vars| {
            let offset = apply(code, VectorOp::Sub, vars[1], vars[0]);
            let part = apply(code, VectorOp::Mul, offset, vars[2]);
            code.vector(VectorOp::Add, dst, vars[0], part);
        }),
        VectorCross => query(|code, dst, vars| {
            // `dst` may be an argument too, so it is written last.
            let result = code.vector_like(dst);
            for axis in 0..3 {
                let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
                let a = product(code, vars[0].axis(next), vars[1].axis(last));
                let b = product(code, vars[0].axis(last), vars[1].axis(next));
                code.binary(BinaryOp::SubFloat, result.axis(axis), a, b);
            }
            code.copy(dst, result);
        }),
    }
}

fn normalize(code: &mut Builder, dst: Var, vector: Var) {
    let (size, is_zero, [if_zero, done]) = (code.float(), code.bool(), [code.new_label(), code.new_label()]);
    length(code, size, vector);
    let zero = code.constant(WordType::Float, 0);
    code.push(Op::CompareFloat { dst: is_zero.output(), op: Comparison::LessOrEqual, a: size.input(), b: zero });
    code.jump_if(is_zero, true, if_zero);
    code.vector(VectorOp::Div, dst, vector, size);
    code.jump(done);
    code.place(if_zero);
    code.clear(dst);
    code.place(done);
}

fn length(code: &mut Builder, dst: Var, vector: Var) {
    let squared = code.float();
    dot(code, squared, vector, vector);
    code.maths(MathsFn::Sqrt, dst, &[squared]);
}

fn dot(code: &mut Builder, dst: Var, left: Var, right: Var) {
    if left.ty == TypeId::VEC3 {
        code.push(Op::DotVec3 { dst: dst.output(), a: In3(left.first), b: In3(right.first) });
    } else {
        let [x, y] = [0, 1].map(|axis| product(code, left.axis(axis), right.axis(axis)));
        code.binary(BinaryOp::AddFloat, dst, x, y);
    }
}

fn apply(code: &mut Builder, op: VectorOp, left: Var, right: Var) -> Var {
    let result = code.vector_like(left);
    code.vector(op, result, left, right);
    result
}

fn product(code: &mut Builder, left: Var, right: Var) -> Var {
    let result = code.float();
    code.binary(BinaryOp::MulFloat, result, left, right);
    result
}
