//! Arithmetic on vectors and rotations, one float at a time. It keeps the interpreter's order of operations, and so gives its bits.

use bpvm_bytecode::BinaryOp::{self, AddFloat, MulFloat, SubFloat};
use bpvm_ir::{In, In3, Ins, Op, Out3, Outs};
use cranelift_codegen::ir::{InstBuilder, Value};

use super::Translator;

impl Translator<'_, '_> {
    pub(super) fn vector(&mut self, op: &Op) {
        let (dst, op, a, b) = match *op {
            Op::AddVec3 { dst, a, b } => (dst, AddFloat, self.floats::<3>(a.0), self.floats(b.0)),
            Op::SubVec3 { dst, a, b } => (dst, SubFloat, self.floats(a.0), self.floats(b.0)),
            Op::ScaleVec3 { dst, a, b } => (dst, MulFloat, self.floats(a.0), [self.float(b); 3]),
            Op::DotVec3 { dst, a, b } => {
                let (a, b) = (self.floats(a.0), self.floats(b.0));
                let product = self.dot(a, b);
                return self.write(dst.0, product);
            }
            _ => unreachable!("it works on vectors"),
        };
        let result = [0, 1, 2].map(|axis| self.on_floats(op, a[axis], b[axis]));
        self.write_floats(dst.0, &result);
    }

    pub(super) fn multiply_rotations(&mut self, dst: Outs, a: Ins, b: Ins) {
        let ([x, y, z, w], [other_x, other_y, other_z, other_w]) = (self.floats(a.0), self.floats(b.0));
        let result = [
            self.products([w, other_x], &[(AddFloat, x, other_w), (AddFloat, y, other_z), (SubFloat, z, other_y)]),
            self.products([w, other_y], &[(SubFloat, x, other_z), (AddFloat, y, other_w), (AddFloat, z, other_x)]),
            self.products([w, other_z], &[(AddFloat, x, other_y), (SubFloat, y, other_x), (AddFloat, z, other_w)]),
            self.products([w, other_w], &[(SubFloat, x, other_x), (SubFloat, y, other_y), (SubFloat, z, other_z)]),
        ];
        self.write_floats(dst.0, &result);
    }

    pub(super) fn rotate(&mut self, dst: Out3, rotation: Ins, vector: In3) {
        let ([x, y, z, w], vector) = (self.floats(rotation.0), self.floats::<3>(vector.0));
        let axis = [x, y, z];
        let cross = [(1, 2), (2, 0), (0, 1)]
            .map(|(next, last)| self.products([axis[next], vector[last]], &[(SubFloat, axis[last], vector[next])]));
        let (squared, along, two) = (self.dot(axis, axis), self.dot(vector, axis), self.builder.ins().f64const(2.0));
        let w_squared = self.builder.ins().fmul(w, w);
        let of_vector = self.builder.ins().fsub(w_squared, squared);
        let (of_axis, of_cross) = (self.builder.ins().fmul(along, two), self.builder.ins().fmul(w, two));
        let result = [0, 1, 2].map(|at| {
            self.products([vector[at], of_vector], &[(AddFloat, axis[at], of_axis), (AddFloat, cross[at], of_cross)])
        });
        self.write_floats(dst.0, &result);
    }

    fn dot(&mut self, a: [Value; 3], b: [Value; 3]) -> Value {
        self.products([a[0], b[0]], &[(AddFloat, a[1], b[1]), (AddFloat, a[2], b[2])])
    }

    /// One product, with others added to it or subtracted from it, from left to right.
    fn products(&mut self, [a, b]: [Value; 2], others: &[(BinaryOp, Value, Value)]) -> Value {
        let mut total = self.builder.ins().fmul(a, b);
        for &(op, a, b) in others {
            let product = self.builder.ins().fmul(a, b);
            total = self.on_floats(op, total, product);
        }
        total
    }

    fn floats<const N: usize>(&mut self, first: u32) -> [Value; N] {
        std::array::from_fn(|part| self.float(In(first + part as u32)))
    }

    fn write_floats(&mut self, first: u32, values: &[Value]) {
        for (word, &value) in (first..).zip(values) {
            self.write(word, value);
        }
    }
}
