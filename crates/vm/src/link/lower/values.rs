//! Constants, operators, tests and the instructions that build values.

use bpvm_bytecode::{BinaryOp, Comparison, Constant, FormatSpec, Piece, Reg, Type, UnaryOp};
use bpvm_object::{ClassId, Kind, Root, TypeId};

use super::Lowering;
use crate::Error;
use crate::ir::{FormatPart, Op, Out, RuntimeCall, Var};

/// A constant of more words than this is copied from the heap, not spelled out in instructions.
const SPELLED_OUT_WORDS: u32 = 16;
/// A struct of up to this many numbers is compared field by field.
const COMPARED_FIELDS: usize = 4;

impl Lowering<'_> {
    pub(super) fn constant(&mut self, dst: Var, constant: &Constant) -> Result<(), Error> {
        let value = match *constant {
            Constant::None => {
                self.code.clear(dst);
                return Ok(());
            }
            _ if matches!(self.kind(dst), Kind::Optional(_)) => {
                self.constant(self.value_in(dst), constant)?;
                self.mark_present(dst);
                return Ok(());
            }
            Constant::Bool(value) => value.into(),
            Constant::Int(value) => value as u64,
            Constant::Float(value) => value.to_bits(),
            Constant::Variant { index, .. } if *self.kind(dst) == Kind::Enum => index.into(),
            _ => {
                let template = self.program.literal(dst.ty, constant)?;
                if !self.program.type_info(dst.ty).has_containers {
                    return self.embed(dst, template);
                }
                let position = self.keep(template);
                self.code.runtime(Some(dst), RuntimeCall::CopyConstant(position), &[]);
                return Ok(());
            }
        };
        self.code.push(Op::Const { dst: dst.output(), value });
        Ok(())
    }

    /// Loads a value that exists already, and keeps it alive for as long as the code.
    pub(super) fn embed(&mut self, dst: Var, value: Root) -> Result<(), Error> {
        // Encoding an `any` can make a new box, which the root would not keep.
        if dst.ty == TypeId::ANY || dst.words > SPELLED_OUT_WORDS {
            let position = self.keep(value);
            self.code.runtime(Some(dst), RuntimeCall::Constant(position), &[]);
            return Ok(());
        }
        for (word, register) in self.program.encode(dst.ty, &value)?.into_iter().zip(dst.first..) {
            self.code.push(Op::Const { dst: Out(register), value: word });
        }
        self.keep(value);
        Ok(())
    }

    /// Adds a value to the function's roots, and gives its position there.
    fn keep(&mut self, value: Root) -> usize {
        self.code.ir.roots.push(value);
        self.code.ir.roots.len() - 1
    }

    pub(super) fn unary(&mut self, op: UnaryOp, dst: Var, src: Var) {
        match op {
            UnaryOp::EnumToInt => self.code.copy(dst, src.tag()),
            UnaryOp::BoolToInt => self.code.copy(dst, src),
            UnaryOp::Not => self.code.equals(dst.output(), src.input(), 0),
            _ => self.code.push(Op::Unary { dst: dst.output(), op, src: src.input() }),
        }
    }

    pub(super) fn compare(&mut self, op: Comparison, result: Var, left: Var, right: Var) {
        let (a, b) = (left.input(), right.input());
        let same = if op == Comparison::NotEqual { self.code.bool() } else { result };
        match self.kind(left) {
            Kind::Bool | Kind::Int | Kind::Enum | Kind::Class(_) => {
                return self.code.push(Op::CompareInt { op, dst: result.output(), a, b });
            }
            Kind::Float => return self.code.push(Op::CompareFloat { op, dst: result.output(), a, b }),
            Kind::String if !matches!(op, Comparison::Equal | Comparison::NotEqual) => {
                return self.code.runtime(Some(result), RuntimeCall::CompareText(op), &[left, right]);
            }
            Kind::String => self.code.push(Op::SameText { dst: same.output(), a, b }),
            Kind::Object(_) | Kind::Interface(_) => self.code.push(Op::SameObject { dst: same.output(), a, b }),
            Kind::Optional(_) | Kind::DataEnum => self.compare_tagged(same, left, right),
            Kind::Struct if self.is_few_numbers(left.ty) => self.compare_fields(same, left, right),
            Kind::Any | Kind::Struct | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => {
                self.code.runtime(Some(same), RuntimeCall::Equal, &[left, right])
            }
        }
        if op == Comparison::NotEqual {
            self.unary(UnaryOp::Not, result, same);
        }
    }

    /// Whether a struct is like a vector, and so is worth comparing without a call.
    fn is_few_numbers(&self, ty: TypeId) -> bool {
        let fields = self.program.type_info(ty).structure().own_properties();
        (1..=COMPARED_FIELDS).contains(&fields.len())
            && fields.iter().all(|field| matches!(field.ty, TypeId::INT | TypeId::FLOAT))
    }

    fn compare_fields(&mut self, same: Var, left: Var, right: Var) {
        let structure = self.program.type_info(left.ty).structure().clone();
        let mut so_far = None;
        for field in structure.own_properties() {
            let [a, b] = [left, right].map(|whole| self.part(whole, field.offset as u32, field.ty).0);
            let mut is_same = self.code.bool();
            self.compare(Comparison::Equal, is_same, a, b);
            if let Some(earlier) = so_far {
                let both = self.code.bool();
                self.code.binary(BinaryOp::BitAnd, both, earlier, is_same);
                is_same = both;
            }
            so_far = Some(is_same);
        }
        self.code.copy(same, so_far.expect("it has a field"));
    }

    pub(super) fn is_none(&mut self, dst: Var, src: Var) {
        match self.kind(src) {
            Kind::Object(_) | Kind::Interface(_) => self.code.push(Op::IsGone { dst: dst.output(), src: src.input() }),
            Kind::Class(_) | Kind::Optional(_) => self.code.equals(dst.output(), src.input(), 0),
            Kind::Function(..) => self.code.push(Op::IsFunctionGone { dst: dst.output(), src: src.input() }),
            _ => self.code.runtime(Some(dst), RuntimeCall::IsNone, &[src]),
        }
    }

    pub(super) fn convert_to_any(&mut self, dst: Var, src: Var) {
        match self.kind(src) {
            Kind::Object(_) | Kind::Interface(_) | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => {
                self.code.copy(dst, src)
            }
            _ => self.code.runtime(Some(dst), RuntimeCall::ToAny, &[src]),
        }
    }

    pub(super) fn test_type(&mut self, dst: Var, src: Var, ty: &Type) {
        let ty = self.program.resolve(ty);
        if let Some(class) = self.class_test(src, ty) {
            return self.code.push(Op::IsInstance { dst: dst.output(), src: src.input(), class });
        }
        if self.is_interface_test(src, ty) {
            let (cast, is_none) = (self.temporary(ty), self.code.bool());
            self.cast(cast, src);
            self.code.equals(is_none.output(), cast.input(), 0);
            return self.unary(UnaryOp::Not, dst, is_none);
        }
        self.code.runtime(Some(dst), RuntimeCall::IsType(ty), &[src]);
    }

    pub(super) fn cast(&mut self, dst: Var, src: Var) {
        if let Some(class) = self.class_test(src, dst.ty) {
            return self.code.push(Op::CastObject { dst: dst.output(), src: src.input(), class });
        }
        if self.is_interface_test(src, dst.ty) {
            return self.code.push(Op::CastToInterface { dst: dst.output(), src: src.input(), interface: dst.ty });
        }
        let or_none = match self.kind(dst) {
            Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) | Kind::Optional(_) => true,
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any | Kind::Struct | Kind::Enum => false,
            Kind::DataEnum | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => false,
        };
        self.code.runtime(Some(dst), RuntimeCall::Cast { ty: dst.ty, or_none }, &[src]);
    }

    pub(super) fn make_struct(&mut self, dst: Var, values: &[Reg]) {
        let values: Vec<Var> = values.iter().map(|&value| self.var(value)).collect();
        self.fill_struct(dst, values);
    }

    pub(super) fn fill_struct(&mut self, dst: Var, values: impl IntoIterator<Item = Var>) {
        let structure = self.program.type_info(dst.ty).structure().clone();
        for (field, value) in structure.own_properties().iter().zip(values) {
            // A `bool` at the start of a word fills it, which makes the padding zero.
            match self.part(dst, field.offset as u32, field.ty) {
                (part, 0) => self.code.copy(part, value),
                (part, shift) => self.code.set_byte(part, shift, value),
            }
        }
        if let Some(word) = structure.parked_word() {
            self.code.push(Op::Const { dst: Out(dst.first + word as u32), value: 0 });
        }
    }

    pub(super) fn format(&mut self, dst: Var, pieces: &[Piece]) {
        let mut values = Vec::new();
        let part = |piece: &Piece| match *piece {
            Piece::Text(ref text) => FormatPart::Text(Box::from(&**text)),
            Piece::Value(register, spec) => {
                let (value, position) = (self.var(register), values.len());
                values.push(value);
                match value.ty {
                    _ if spec != FormatSpec::default() => FormatPart::Formatted(position, spec),
                    TypeId::INT => FormatPart::Int(position),
                    TypeId::STRING => FormatPart::String(position),
                    _ => FormatPart::Printed(position),
                }
            }
        };
        let parts = pieces.iter().map(part).collect();
        self.code.runtime(Some(dst), RuntimeCall::Format(parts), &values);
    }

    fn is_interface_test(&self, src: Var, ty: TypeId) -> bool {
        matches!(self.kind(src), Kind::Object(_) | Kind::Interface(_))
            && matches!(self.program.type_info(ty).kind, Kind::Interface(_))
    }

    /// The class to test an object against, if that is what testing `src` for `ty` comes to.
    fn class_test(&self, src: Var, ty: TypeId) -> Option<ClassId> {
        match (self.kind(src), &self.program.type_info(ty).kind) {
            (Kind::Object(_) | Kind::Interface(_), &Kind::Object(class)) => Some(class),
            _ => None,
        }
    }
}
