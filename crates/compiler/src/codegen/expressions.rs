//! Expressions. A destination is written only by the last step of an expression, so `p = Pair(p.b, p.a)` can be
//! computed straight into `p`.

use bpvm_bytecode::{
    self as bytecode, Builtin, Callee, Comparison, Constant, Instr, Label, PlaceBase, Reg, Span, UnaryOp,
};

use super::checked;
use super::emitter::{Emitter, Site};
use crate::model::{Variable, VariableKind};
use crate::tree::{Expr, ExprKind, Operation, Piece};
use crate::types::{Ty, TyKind};
use crate::with_stack;

/// How deep [`may_run_code`] looks before it assumes the worst.
const SEARCH_DEPTH: u32 = 6;

impl<'a> Emitter<'_, 'a> {
    /// A register that holds the value until the end of the statement.
    pub(super) fn value(&mut self, expr: &'a Expr<'a>) -> Reg {
        match expr.kind {
            ExprKind::Local(id) if !self.local(id).has_mut_calls && !self.local(id).is_shared => self.register(id),
            ExprKind::Subject => *self.subjects.last().expect("it is inside an `IfSome`"),
            ExprKind::Upcast(inner) => with_stack(|| self.value(inner)),
            _ => self.copy(expr),
        }
    }

    /// A register that holds the value even while other statements run.
    pub(super) fn lasting_value(&mut self, expr: &'a Expr<'a>) -> Reg {
        match expr.kind {
            // A waiting call keeps a loop's state under names of its own.
            ExprKind::Local(id) if !self.is_async && !self.locals[id.0 as usize].kind.is_mutable() => self.register(id),
            _ => self.copy(expr),
        }
    }

    pub(super) fn copy(&mut self, expr: &'a Expr<'a>) -> Reg {
        let dst = self.temporary(expr.ty);
        self.compute(expr, dst);
        dst
    }

    /// Puts the value in `dst`, which has the expression's type.
    pub(super) fn compute(&mut self, expr: &'a Expr<'a>, dst: Reg) {
        with_stack(|| self.compute_node(expr, dst));
    }

    /// Jumps if the condition is `when`, and otherwise goes on.
    pub(super) fn branch(&mut self, condition: &'a Expr<'a>, when: bool, target: Label) {
        with_stack(|| match (condition.kind, when) {
            (ExprKind::Unary(UnaryOp::Not, inner), _) => self.branch(inner, !when, target),
            (ExprKind::And(left, right), false) | (ExprKind::Or(left, right), true) => {
                self.branch(left, when, target);
                self.branch(right, when, target);
            }
            (ExprKind::And(left, right), true) | (ExprKind::Or(left, right), false) => {
                let decided = self.label();
                self.branch(left, !when, decided);
                self.branch(right, when, target);
                self.bind(decided);
            }
            _ => {
                let (span, condition) = (condition.span, self.value(condition));
                self.emit(
                    if when { Instr::JumpIf { condition, target } } else { Instr::JumpUnless { condition, target } },
                    span,
                );
            }
        });
    }

    /// `ty` is that of the left side.
    pub(super) fn operate(&mut self, operation: Operation, ty: Ty, dst: Reg, [left, right]: [Reg; 2], span: Span) {
        let whole = |value| bytecode::Piece::Value(value, Default::default());
        let instr = match operation {
            Operation::Scalar(op) => Instr::Binary { op, dst, left, right },
            Operation::Vector(op) => Instr::Vector { op, dst, left, right },
            Operation::Join => Instr::Format { dst, pieces: vec![whole(left), whole(right)] },
            Operation::Concatenate => Instr::Call {
                dst: Some(dst),
                callee: Callee::Builtin(Builtin::ArrayConcat),
                arguments: vec![left, right],
            },
            Operation::Method(id) => {
                let types = self.model.types.list(self.model.types.arguments(ty));
                Instr::Call {
                    dst: Some(dst),
                    callee: self.method_callee(ty, id, types, span),
                    arguments: vec![left, right],
                }
            }
        };
        self.emit(instr, span);
    }

    fn compute_node(&mut self, expr: &'a Expr<'a>, dst: Reg) {
        let (model, span) = (self.model, expr.span);
        let instr = match expr.kind {
            ExprKind::Error => unreachable!("code is generated only for a model without errors"),
            ExprKind::Literal(literal) => Instr::Const { dst, value: model.literal(literal, self.ty(expr.ty)) },
            ExprKind::Start => Instr::Const { dst, value: self.start_value(expr.ty) },
            ExprKind::Table { value, functions } => {
                // Compiling these has the program contain the functions that the table names.
                functions.iter().for_each(|cell| self.effect(cell));
                Instr::Const { dst, value: value.clone() }
            }
            ExprKind::Variants => Instr::Const { dst, value: model.variants(self.ty(model.types.parts(expr.ty)[0])) },
            ExprKind::Const(_) | ExprKind::LocalConst(_)
                if let Some(Variable { kind: VariableKind::Const { shared: false }, value, .. }) =
                    self.named_constant(expr) =>
            {
                Instr::Const { dst, value: checked(value.clone()) }
            }
            ExprKind::Local(id) if !self.local(id).is_shared => Instr::Move { dst, src: self.register(id) },
            ExprKind::Subject => Instr::Move { dst, src: self.value(expr) },
            ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Const(_)
            | ExprKind::LocalConst(_)
            | ExprKind::Property { .. }
            | ExprKind::Default { .. }
            | ExprKind::Field(..)
            | ExprKind::Element(..)
            | ExprKind::Entry(..) => {
                let access = self.access(expr);
                self.load(&access, dst);
                return;
            }
            ExprKind::Unary(op, operand) => Instr::Unary { op, dst, src: self.value(operand) },
            ExprKind::Binary(Operation::Join, ..) | ExprKind::Format(_) => {
                Instr::Format { dst, pieces: self.pieces(expr) }
            }
            ExprKind::Binary(operation, left, right) => {
                let mut operands = [self.value(left), self.value(right)];
                if left.ty != expr.ty {
                    operands.reverse();
                }
                return self.operate(operation, expr.ty, dst, operands, span);
            }
            ExprKind::Compare(op, left, right) => {
                Instr::Compare { op, dst, left: self.compared(op, left), right: self.compared(op, right) }
            }
            ExprKind::And(..) | ExprKind::Or(..) => {
                let literal = |value| {
                    move |emitter: &mut Self| emitter.emit(Instr::Const { dst, value: Constant::Bool(value) }, span)
                };
                return self.choose(expr, literal(true), literal(false));
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                return self.choose(
                    condition,
                    |emitter| emitter.compute(then, dst),
                    |emitter| emitter.compute(otherwise, dst),
                );
            }
            ExprKind::IsNone(operand) => match self.value(operand) {
                src if model.types.is_nullable(self.ty(operand.ty)) => Instr::IsNone { dst, src },
                _ => Instr::Const { dst, value: Constant::Bool(false) },
            },
            ExprKind::IfSome { subject, then, otherwise } => return self.if_some(subject, then, otherwise, Some(dst)),
            ExprKind::Match(written) => return self.match_expression(written, Some(dst), span),
            ExprKind::Is(operand, ty) => self.type_test(operand, ty, dst, span),
            ExprKind::Cast(operand) => self.conversion(operand, expr.ty, dst, |dst, src| Instr::Cast { dst, src }),
            ExprKind::Upcast(operand) => Instr::Move { dst, src: self.value(operand) },
            ExprKind::ToAny(operand) => self.conversion(operand, expr.ty, dst, |dst, src| Instr::ToAny { dst, src }),
            ExprKind::Wrap(operand) => self.conversion(operand, expr.ty, dst, |dst, src| Instr::Wrap { dst, src }),
            ExprKind::Unwrap(operand) => self.conversion(operand, expr.ty, dst, |dst, src| Instr::Unwrap { dst, src }),
            ExprKind::Array([]) => Instr::MakeArray { dst, capacity: 0 },
            ExprKind::Array(items) => Instr::Move { dst, src: self.array(expr, items) },
            ExprKind::Map([]) => Instr::MakeMap { dst },
            ExprKind::Map(entries) => Instr::Move { dst, src: self.map(expr, entries) },
            ExprKind::Repeat { value, count } => {
                let arguments = vec![self.value(value), self.value(count)];
                Instr::Call { dst: Some(dst), callee: Callee::Builtin(Builtin::ArrayRepeat), arguments }
            }
            ExprKind::Closure(closure) => return self.closure(expr, closure, dst),
            ExprKind::Function(id, types) => {
                Instr::MakeFunction { dst, function: self.function_symbol(id, types, span) }
            }
            ExprKind::LibraryFunction(builtin) => {
                Instr::MakeFunction { dst, function: self.wrapper(builtin, expr.ty, span) }
            }
            ExprKind::BoundMethod(object, id) => {
                let instr = Instr::BindMethod { dst, object: self.value(object), method: model[id].head.member_name() };
                return self.emit_at(instr, Site { span, subject: object.span });
            }
            ExprKind::Struct(arguments) => return self.struct_literal(expr, arguments, dst),
            ExprKind::Changed(base, arguments) => {
                let copy = self.temporary(expr.ty);
                self.compute(base, copy);
                return self.change_fields(expr, copy, arguments, dst);
            }
            ExprKind::Variant(variant, arguments) => return self.variant_literal(expr, variant, arguments, dst),
            ExprKind::New { class, arguments } => return self.new_object(class, arguments, dst, span),
            ExprKind::Call(callee, arguments) => return self.call(expr, callee, arguments, Some(dst)),
            ExprKind::Library(builtin, arguments) => return self.library_call(builtin, arguments, Some(dst), span),
            ExprKind::StartTask(call) => return self.start_task(call, dst, span),
            ExprKind::Await(awaited) => return self.await_value(awaited, Some(dst), span),
            ExprKind::Event { .. } => unreachable!("it has no value"),
        };
        self.emit(instr, span);
    }

    /// An operand of a comparison. Variants are in the order of their positions.
    fn compared(&mut self, op: Comparison, operand: &'a Expr<'a>) -> Reg {
        let src = self.value(operand);
        let is_variant = matches!(self.model.types[self.ty(operand.ty)], TyKind::Enum(_));
        if !is_variant || matches!(op, Comparison::Equal | Comparison::NotEqual) {
            return src;
        }
        let dst = self.temporary(Ty::INT);
        self.emit(Instr::Unary { op: UnaryOp::EnumToInt, dst, src }, operand.span);
        dst
    }

    fn choose(&mut self, condition: &'a Expr<'a>, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        let (skip, end) = (self.label(), self.label());
        self.branch(condition, false, skip);
        then(self);
        self.emit(Instr::Jump { target: end }, condition.span);
        self.bind(skip);
        otherwise(self);
        self.bind(end);
    }

    fn array(&mut self, literal: &Expr<'a>, items: &[&'a Expr<'a>]) -> Reg {
        let array = self.temporary(literal.ty);
        self.emit(Instr::MakeArray { dst: array, capacity: items.len() as u32 }, literal.span);
        for item in items {
            let arguments = vec![array, self.value(item)];
            self.emit(Instr::Call { dst: None, callee: Callee::Builtin(Builtin::ArrayPush), arguments }, item.span);
        }
        array
    }

    fn map(&mut self, literal: &Expr<'a>, entries: &[(&'a Expr<'a>, &'a Expr<'a>)]) -> Reg {
        let map = self.temporary(literal.ty);
        self.emit(Instr::MakeMap { dst: map }, literal.span);
        for (key, value) in entries {
            let place = PlaceBase::Entry { map, key: self.value(key) }.into();
            let instr = Instr::Store {
                place,
                src: self.in_row(|emitter| emitter.key_text(key), |emitter| emitter.value(value)),
            };
            self.emit(instr, key.span);
        }
        map
    }

    /// One instruction prints all the pieces at the end, so a value that a later piece could change is printed early.
    fn pieces(&mut self, text: &'a Expr<'a>) -> Vec<bytecode::Piece> {
        let pieces = text.pieces();
        let last_effect =
            pieces.iter().rposition(|piece| matches!(piece, Piece::Value(value, _) if may_run_code(value)));
        let lower = |(index, piece): (usize, Piece<'a>)| match piece {
            Piece::Text(text) => bytecode::Piece::Text(text.into()),
            Piece::Value(value, format) => {
                let piece = bytecode::Piece::Value(self.value(value), format);
                let is_fixed = match self.model.types[self.ty(value.ty)] {
                    TyKind::Bool | TyKind::Int | TyKind::Float | TyKind::String => true,
                    TyKind::Vec2 | TyKind::Vec3 | TyKind::Class(_) => true,
                    TyKind::Enum(id) => !self.model[id].has_data,
                    _ => false,
                };
                if is_fixed || Some(index) >= last_effect {
                    return piece;
                }
                let dst = self.temporary(Ty::STRING);
                self.emit(Instr::Format { dst, pieces: vec![piece] }, value.span);
                bytecode::Piece::Value(dst, Default::default())
            }
        };
        pieces.into_iter().enumerate().map(lower).collect()
    }
}

/// Whether an expression might call something. It may say so of one that does not.
pub(super) fn may_run_code(expr: &Expr<'_>) -> bool {
    fn search(expr: &Expr<'_>, depth: u32) -> bool {
        let inner = |expr| depth == 0 || search(expr, depth - 1);
        match expr.kind {
            ExprKind::Literal(_)
            | ExprKind::Local(_)
            | ExprKind::Global(_)
            | ExprKind::Const(_)
            | ExprKind::LocalConst(_) => false,
            ExprKind::Field(operand, _)
            | ExprKind::Unary(_, operand)
            | ExprKind::Property { object: operand, stored: true, .. } => inner(operand),
            ExprKind::Element(left, right) | ExprKind::Entry(left, right) | ExprKind::Binary(_, left, right) => {
                inner(left) || inner(right)
            }
            _ => true,
        }
    }
    search(expr, SEARCH_DEPTH)
}
