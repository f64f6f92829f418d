//! The library functions that are worth instructions of their own. The rest are routines.

use bpvm_bytecode::{BinaryOp, Builtin, Shape, SideEffect, UnaryOp, VectorOp};
use bpvm_object::{TypeId, WORD};

use super::Lowering;
use crate::library::{self, Implementation};
use crate::link::ir::Var;
use crate::op::{Branch, In, In3, Op, Out, order};

impl Lowering<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, dst: Option<Var>, arguments: &[Var]) {
        if builtin.info().receiver == Some(Shape::Class) {
            self.push(Op::CheckClass { class: arguments[0].input() });
        }
        let input = |position: usize| arguments.get(position).map_or(In::UNUSED, |argument| argument.input());
        // A result that is dropped needs no register, unless making it can fail or change something.
        match (builtin, dst) {
            _ if builtin.is_maths() => {
                let dst = dst.unwrap_or_else(|| self.temporary(TypeId::INT)).output();
                self.push(Op::Maths { function: builtin, dst, a: input(0), b: input(1), c: input(2) });
            }
            (_, Some(dst)) if matches!(builtin.info().receiver, Some(Shape::Vector | Shape::Vec3)) => {
                self.vector_method(builtin, dst, arguments);
            }
            (_, None) if matches!(builtin.info().receiver, Some(Shape::Vector | Shape::Vec3)) => {}
            (Builtin::ArrayLen | Builtin::ArrayIsEmpty | Builtin::MapHas | Builtin::Time | Builtin::Frame, None) => {}
            (Builtin::StringLen | Builtin::StringIsEmpty | Builtin::MapLen | Builtin::MapIsEmpty, None) => {}
            (Builtin::Time, Some(dst)) => self.push(Op::LoadTime { dst: dst.output() }),
            (Builtin::Frame, Some(dst)) => self.push(Op::LoadFrameNumber { dst: dst.output() }),
            (Builtin::ArrayLen, Some(dst)) => self.push(Op::ArrayLen { dst: dst.output(), src: input(0) }),
            (Builtin::ArrayIsEmpty, Some(dst)) => {
                let len = self.temporary(TypeId::INT);
                self.push(Op::ArrayLen { dst: len.output(), src: input(0) });
                self.unary(UnaryOp::Not, dst.output(), len.input());
            }
            (Builtin::StringLen, Some(dst)) => self.push(Op::StringLen { dst: dst.output(), src: input(0) }),
            // The empty string is the word 0.
            (Builtin::StringIsEmpty, Some(dst)) => self.unary(UnaryOp::Not, dst.output(), input(0)),
            (Builtin::MapLen, Some(dst)) => self.push(Op::MapLen { dst: dst.output(), map: input(0) }),
            (Builtin::MapIsEmpty, Some(dst)) => {
                let len = self.temporary(TypeId::INT);
                self.push(Op::MapLen { dst: len.output(), map: input(0) });
                self.unary(UnaryOp::Not, dst.output(), len.input());
            }
            (Builtin::ArrayPush, _) => {
                let array = input(0);
                self.push(match self.stride(arguments[0]) as usize {
                    1 => Op::PushBool { array, src: input(1) },
                    WORD => Op::Push { array, src: input(1) },
                    _ => Op::PushMany { array, src: arguments[1].inputs() },
                });
            }
            (Builtin::ArrayPop, _) => {
                let (address, stride, ty) =
                    (self.temporary(TypeId::INT), self.stride(arguments[0]), self.element_type(arguments[0]));
                self.push(Op::Pop { dst: address.output(), src: input(0), stride, ty });
                dst.into_iter().for_each(|dst| self.load_at(dst, address.input(), 0));
            }
            (Builtin::MapHas, Some(dst)) => {
                self.push(Op::MapHas { dst: dst.output(), map: input(0), key: arguments[1].inputs() })
            }
            (Builtin::MapGet, Some(dst)) if dst.words == 1 => {
                self.push(Op::MapGet {
                    dst: dst.output(),
                    map: input(0),
                    key: arguments[1].inputs(),
                    fallback: input(2),
                });
            }
            (Builtin::Assert | Builtin::AssertMessage, _) => {
                let label = self.ir.new_label();
                self.push(Op::JumpIf { condition: input(0), to: Branch::to_label(label) });
                self.library_routine(builtin, None, &arguments[1..]);
                self.push(Op::Unreachable {});
                self.push(Op::Label { label });
            }
            (Builtin::Error, _) => {
                self.library_routine(builtin, None, arguments);
                self.push(Op::Unreachable {});
            }
            // Making the result an `any` can run out of memory, so the value is forgotten only after that.
            (Builtin::TakeParked, Some(_)) => {
                self.routine(dst, arguments, library::parked);
                self.library_routine(builtin, None, arguments);
            }
            // Their results take their types from the destination.
            (Builtin::Args | Builtin::Actors | Builtin::ClassProperties | Builtin::ArrayRepeat, None) => {}
            (Builtin::StringSplit | Builtin::StringChars | Builtin::MapKeys | Builtin::MapValues, None) => {}
            _ => self.library_routine(builtin, dst, arguments),
        }
    }

    fn library_routine(&mut self, builtin: Builtin, dst: Option<Var>, arguments: &[Var]) {
        if let Implementation::Native(function) = library::implementation(builtin) {
            self.push_routine(dst, arguments, function, builtin.info().effect != SideEffect::RunsScript);
        }
    }

    fn vector_method(&mut self, builtin: Builtin, dst: Var, arguments: &[Var]) {
        let own = arguments[0];
        match builtin {
            Builtin::VectorLength => self.length(dst, own),
            Builtin::VectorLengthSquared => self.dot(dst, own, own),
            Builtin::VectorDot => self.dot(dst, own, arguments[1]),
            Builtin::VectorDistance => {
                let offset = self.vector_result(VectorOp::Sub, own, arguments[1]);
                self.length(dst, offset);
            }
            Builtin::VectorLerp => {
                let offset = self.vector_result(VectorOp::Sub, arguments[1], own);
                let part = self.vector_result(VectorOp::Mul, offset, arguments[2]);
                self.vector(VectorOp::Add, dst, own, part);
            }
            Builtin::VectorNormalized => {
                let (length, is_zero) = (self.temporary(TypeId::FLOAT), self.temporary(TypeId::BOOL));
                let (zero, done) = (self.ir.new_label(), self.ir.new_label());
                self.length(length, own);
                let b = self.word(0);
                self.push(Op::CompareFloat {
                    holds: order::LESS | order::EQUAL,
                    dst: is_zero.output(),
                    a: length.input(),
                    b,
                });
                self.push(Op::JumpIf { condition: is_zero.input(), to: Branch::to_label(zero) });
                self.vector(VectorOp::Div, dst, own, length);
                self.push(Op::Jump { to: Branch::to_label(done) });
                self.push(Op::Label { label: zero });
                (0..dst.words).for_each(|axis| self.push(Op::Const { dst: Out(dst.first + axis), value: 0 }));
                self.push(Op::Label { label: done });
            }
            Builtin::VectorCross => {
                let (other, result) = (arguments[1], self.temporary(TypeId::VEC3));
                for axis in 0..3 {
                    let (next, last) = ((axis + 1) % 3, (axis + 2) % 3);
                    let (a, b) = (
                        self.product(own.axis(next), other.axis(last)),
                        self.product(own.axis(last), other.axis(next)),
                    );
                    self.push(Op::Binary { op: BinaryOp::SubFloat, dst: result.axis(axis).output(), a, b });
                }
                self.copy(dst, result);
            }
            _ => unreachable!("the receiver is a vector"),
        }
    }

    fn vector_result(&mut self, op: VectorOp, left: Var, right: Var) -> Var {
        let result = self.temporary(left.ty);
        self.vector(op, result, left, right);
        result
    }

    fn length(&mut self, dst: Var, vector: Var) {
        let squared = self.temporary(TypeId::FLOAT);
        self.dot(squared, vector, vector);
        self.push(Op::Sqrt { dst: dst.output(), src: squared.input() });
    }

    fn dot(&mut self, dst: Var, left: Var, right: Var) {
        let dst = dst.output();
        let [a, b, c, d] = [left.axis(0), right.axis(0), left.axis(1), right.axis(1)].map(Var::input);
        self.push(match left.ty {
            TypeId::VEC3 => Op::DotVec3 { dst, a: In3(left.first), b: In3(right.first) },
            _ => Op::MulAddMul { dst, a, b, c, d },
        });
    }

    fn product(&mut self, left: Var, right: Var) -> In {
        let product = self.temporary(TypeId::FLOAT);
        self.push(Op::MulFloat { dst: product.output(), a: left.input(), b: right.input() });
        product.input()
    }
}
