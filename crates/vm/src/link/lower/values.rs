//! Constants, operators, tests and the instructions that build values.

use bpvm_bytecode::{Comparison, Constant, Name, Piece, Reg, Symbol, Type, UnaryOp, VectorOp};
use bpvm_object::{Array, Kind, Map, Root, TypeId, Value};

use super::Lowering;
use crate::exec::outbound::function_maker;
use crate::link::ir::Var;
use crate::op::{Address, In, In3, Op, Out, Out3, order};
use crate::{Error, library};

/// A constant of more words than this is copied from the heap, not spelled out in instructions.
const SPELLED_OUT_WORDS: u32 = 16;

impl Lowering<'_> {
    pub(super) fn constant(&mut self, dst: Var, constant: &Constant) -> Result<(), Error> {
        let value = match *constant {
            Constant::None => 0,
            Constant::Bool(value) => value.into(),
            Constant::Int(value) => value as u64,
            Constant::Float(value) => value.to_bits(),
            Constant::Variant { index, .. } => index.into(),
            _ => {
                let template = self.program.literal(dst.ty, constant)?;
                if !self.program.type_info(dst.ty).has_containers {
                    return self.embed(dst, template);
                }
                self.routine(Some(dst), &[], move |args| Ok(args.heap().deep_copy(args.heap().get(&template))?));
                return Ok(());
            }
        };
        self.push(Op::Const { dst: dst.output(), value });
        Ok(())
    }

    /// Loads a value that exists already, and keeps it alive for as long as the code.
    pub(super) fn embed(&mut self, dst: Var, value: Root) -> Result<(), Error> {
        // Encoding an `any` can make a new box, which the root would not keep.
        if dst.ty == TypeId::ANY || dst.words > SPELLED_OUT_WORDS {
            self.routine(Some(dst), &[], move |args| Ok(args.heap().get(&value)));
            return Ok(());
        }
        for (word, register) in self.program.encode(dst.ty, &value)?.into_iter().zip(dst.first..) {
            self.push(Op::Const { dst: Out(register), value: word });
        }
        self.ir.roots.push(value);
        Ok(())
    }

    pub(super) fn unary(&mut self, op: UnaryOp, dst: Out, src: In) {
        let op = match op {
            UnaryOp::EnumToInt | UnaryOp::BoolToInt => Op::Move { dst, src },
            UnaryOp::Not => Op::CompareInt { holds: order::EQUAL, dst, a: src, b: self.word(0) },
            _ => Op::Unary { op, dst, src },
        };
        self.push(op);
    }

    pub(super) fn vector(&mut self, op: VectorOp, dst: Var, left: Var, right: Var) {
        let (whole, a) = (Out3(dst.first), In3(left.first));
        match (dst.ty, op) {
            (TypeId::VEC3, VectorOp::Add) => self.push(Op::AddVec3 { dst: whole, a, b: In3(right.first) }),
            (TypeId::VEC3, VectorOp::Sub) => self.push(Op::SubVec3 { dst: whole, a, b: In3(right.first) }),
            (TypeId::VEC3, VectorOp::Mul) => self.push(Op::MulVec3 { dst: whole, a, b: right.input() }),
            _ => {
                for axis in 0..dst.words {
                    let b = if op.takes_float() { right } else { right.axis(axis) }.input();
                    self.push(Op::Binary {
                        op: op.on_axis(),
                        dst: dst.axis(axis).output(),
                        a: left.axis(axis).input(),
                        b,
                    });
                }
            }
        }
    }

    pub(super) fn compare(&mut self, op: Comparison, result: Var, left: Var, right: Var) {
        let holds = match op {
            Comparison::Equal => order::EQUAL,
            Comparison::NotEqual => order::ANY - order::EQUAL,
            Comparison::Less => order::LESS,
            Comparison::LessOrEqual => order::LESS | order::EQUAL,
            Comparison::Greater => order::GREATER,
            Comparison::GreaterOrEqual => order::GREATER | order::EQUAL,
        };
        let (a, b) = (left.input(), right.input());
        let same = if op == Comparison::NotEqual { self.temporary(TypeId::BOOL) } else { result };
        match self.kind(left) {
            Kind::Bool | Kind::Int | Kind::Enum | Kind::Class(_) => {
                return self.push(Op::CompareInt { holds, dst: result.output(), a, b });
            }
            Kind::Float => return self.push(Op::CompareFloat { holds, dst: result.output(), a, b }),
            Kind::String if !matches!(op, Comparison::Equal | Comparison::NotEqual) => {
                return self.routine(Some(result), &[left, right], move |args| {
                    Ok(Value::Bool(op.holds(library::text(args, 0).partial_cmp(library::text(args, 1)))))
                });
            }
            Kind::String => self.push(Op::SameText { dst: same.output(), a, b }),
            Kind::Object(_) | Kind::Interface(_) => self.push(Op::SameObject { dst: same.output(), a, b }),
            _ => self.routine(Some(same), &[left, right], |args| {
                Ok(Value::Bool(args.get(0).equals(&args.get(1), &args.patience())?))
            }),
        }
        if op == Comparison::NotEqual {
            self.unary(UnaryOp::Not, result.output(), same.input());
        }
    }

    pub(super) fn is_none(&mut self, dst: Var, src: Var) {
        match self.kind(src) {
            Kind::Object(_) | Kind::Interface(_) => self.push(Op::IsGone { dst: dst.output(), src: src.input() }),
            Kind::Class(_) => self.unary(UnaryOp::Not, dst.output(), src.input()),
            Kind::Function(..) => self.push(Op::IsFunctionGone { dst: dst.output(), src: src.input() }),
            _ => self.routine(Some(dst), &[src], |args| Ok(Value::Bool(args.get(0).is_none()))),
        }
    }

    pub(super) fn convert_to_any(&mut self, dst: Var, src: Var) {
        match self.kind(src) {
            Kind::Object(_) | Kind::Interface(_) | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => {
                self.copy(dst, src)
            }
            _ => self.routine(Some(dst), &[src], |args| Ok(args.get(0))),
        }
    }

    pub(super) fn test_type(&mut self, dst: Var, src: Var, ty: &Type) {
        let ty = self.program.resolve(ty);
        if let Some(class) = self.class_test(src, ty) {
            return self.push(Op::IsInstance { dst: dst.output(), src: src.input(), class });
        }
        self.routine(Some(dst), &[src], move |args| {
            let value = args.get(0);
            Ok(Value::Bool(!value.is_none() && args.heap().fits(&value, ty)))
        });
    }

    pub(super) fn cast(&mut self, dst: Var, src: Var) {
        if let Some(class) = self.class_test(src, dst.ty) {
            return self.push(Op::CastObject { dst: dst.output(), src: src.input(), class });
        }
        let gives_none = matches!(self.kind(dst), Kind::Object(_) | Kind::Interface(_) | Kind::Class(_));
        self.routine(Some(dst), &[src], move |args| {
            let (heap, value) =
                (args.heap(), Some(args.get(0)).filter(|value| !value.is_none()).unwrap_or(Value::None));
            match heap.fits(&value, dst.ty) {
                true => Ok(value),
                false if gives_none => Ok(Value::None),
                false => Err(Error::script(format_args!("this cast fails: {}", heap.mismatch(dst.ty, &value)))),
            }
        });
    }

    pub(super) fn make_struct(&mut self, dst: Var, values: &[Reg]) {
        let structure = self.program.type_info(dst.ty).structure().clone();
        for (field, &value) in structure.own_properties().iter().zip(values) {
            // A `bool` at the start of a word fills it, which makes the padding zero.
            match self.part(dst, field.offset as u32, field.ty) {
                (part, 0) => self.copy(part, self.var(value)),
                (part, shift) => {
                    self.push(Op::SetByte { shift, dst: part.output(), word: part.input(), src: self.input(value) })
                }
            }
        }
        if let Some(word) = structure.parked_word() {
            self.push(Op::Const { dst: Out(dst.first + word as u32), value: 0 });
        }
    }

    pub(super) fn make_array(&mut self, dst: Var, capacity: u32) {
        self.routine(Some(dst), &[], move |args| Ok(Value::Array(Array::new(args.heap(), dst.ty, capacity as usize)?)));
    }

    pub(super) fn make_map(&mut self, dst: Var) {
        self.routine(Some(dst), &[], move |args| Ok(Value::Map(Map::new(args.heap(), dst.ty)?)));
    }

    pub(super) fn make_function(&mut self, dst: Var, function: &Symbol) {
        let selector = self.program.selector(&function.name);
        self.push_routine(Some(dst), &[], function_maker(function.origin, selector), true);
    }

    pub(super) fn bind_method(&mut self, dst: Var, object: Reg, method: &Name) {
        let selector = self.program.selector(method);
        self.push(Op::CheckObject { object: self.receiver(object) });
        self.push_routine(
            Some(dst),
            &[self.var(object)],
            function_maker(bpvm_bytecode::Origin::Script, selector),
            true,
        );
    }

    pub(super) fn format(&mut self, dst: Var, pieces: &[Piece]) {
        let value =
            |piece: &Piece| if let Piece::Value(register, _) = piece { Some(self.var(*register)) } else { None };
        let values: Vec<Var> = pieces.iter().filter_map(value).collect();
        let code = library::interpolation(pieces, |register| self.var(register).ty);
        self.push_routine(Some(dst), &values, code, true);
    }

    /// The class to test an object against, if that is what testing `src` for `ty` comes to.
    fn class_test(&mut self, src: Var, ty: TypeId) -> Option<Address<bpvm_object::Class>> {
        match (self.kind(src), &self.program.type_info(ty).kind) {
            (Kind::Object(_) | Kind::Interface(_), &Kind::Object(class)) => Some(self.program.class_address(class)),
            _ => None,
        }
    }
}
