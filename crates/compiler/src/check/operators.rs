//! Prefix and binary operators, comparisons, `is` and `as`.

use bpvm_bytecode::{BinaryOp, Comparison, Span, UnaryOp, VectorOp};
use bpvm_grammar::ast::{self, BinaryOp as Operator, Link, LinkKind, PrefixOp};

use super::bounds::{bound_help, is_ordered};
use super::literals::{Draft, Undecided};
use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::model::{Definition, FunctionId, StructId};
use crate::tree::{Argument, Callee, ExprKind, Literal, Operation};
use crate::types::{Ty, TyKind};

const OPEN_IT: &str = "it may be `none`: give it a fallback with `??`, or open it with `if let`";

/// An arithmetic operator, chosen for the types of its operands.
pub(super) struct Arithmetic {
    pub operation: Operation,
    /// What the operands are converted to.
    pub operands: [Ty; 2],
    pub result: Ty,
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn prefix(&mut self, op: PrefixOp, operand: &ast::Expr<'a>, expected: Ty, span: Span) -> Typed<'a> {
        let (symbol, wanted) = match (op, operand.kind) {
            (PrefixOp::Async, _) => return self.start_task(operand, span),
            (PrefixOp::Await, _) => return self.await_expression(operand, expected, span),
            (PrefixOp::Negate, ast::ExprKind::Int(magnitude)) => return self.int_literal(-i128::from(magnitude), span),
            (PrefixOp::Negate, ast::ExprKind::Float(value)) => {
                return self.literal(Literal::Float(-value), Ty::FLOAT, span);
            }
            (PrefixOp::Negate, _) => ("-", "a number or a vector"),
            (PrefixOp::Not, _) => ("!", "a `bool`"),
            (PrefixOp::Complement, _) => ("~", "an `int`"),
        };
        let value = self.infer_loosely(operand);
        let kind = match (op, value.ty) {
            (_, Ty::ERROR) => ExprKind::Error,
            (PrefixOp::Negate, Ty::INT) => ExprKind::Unary(UnaryOp::NegInt, value),
            (PrefixOp::Negate, Ty::FLOAT) => ExprKind::Unary(UnaryOp::NegFloat, value),
            (PrefixOp::Negate, Ty::VEC2 | Ty::VEC3) => ExprKind::Binary(
                Operation::Vector(VectorOp::Mul),
                value,
                self.literal(Literal::Float(-1.0), Ty::FLOAT, span),
            ),
            (PrefixOp::Not, Ty::BOOL) => ExprKind::Unary(UnaryOp::Not, value),
            (PrefixOp::Complement, Ty::INT) => ExprKind::Unary(UnaryOp::BitNot, value),
            (PrefixOp::Negate, ty) if let Some(id) = self.operator_method(Operator::Subtract, ty, None) => {
                return self.operator_call(id, value, None, span);
            }
            (_, ty) => {
                let mut refusal =
                    error(Code::BadOperands, span, format!("`{symbol}` needs {wanted}, not {}", self.show(ty)));
                refusal.helps.extend(match self.model.types[ty] {
                    TyKind::Optional(_) => Some(OPEN_IT.into()),
                    TyKind::Struct(_) if op == PrefixOp::Negate => {
                        Some("give it a method with no parameter, marked `@operator(\"-\")`".into())
                    }
                    _ => None,
                });
                return self.refuse(refusal);
            }
        };
        self.node(kind, value.ty, span)
    }

    pub(super) fn chain(&mut self, first: &ast::Expr<'a>, links: &[Link<'a>], expected: Ty) -> Typed<'a> {
        let expects_array = matches!(self.model.types[expected], TyKind::Array(_));
        let mut left = match links.first().map(|link| link.kind) {
            Some(LinkKind::Binary(Operator::Add, _)) if expects_array => self.draft_for(first, expected),
            Some(LinkKind::Binary(Operator::Coalesce, fallback)) => {
                let held = match fallback.kind {
                    _ if expected != Ty::UNKNOWN => expected,
                    ast::ExprKind::Int(_) => Ty::INT,
                    ast::ExprKind::Float(_) => Ty::FLOAT,
                    ast::ExprKind::Bool(_) => Ty::BOOL,
                    ast::ExprKind::String(_) => Ty::STRING,
                    _ => Ty::UNKNOWN,
                };
                self.draft_for(first, held)
            }
            _ => self.draft(first),
        };
        for link in links {
            let span = self.span(first.span.to(link.operand_span()));
            left = Draft::Done(match link.kind {
                LinkKind::Binary(Operator::Coalesce, right) => self.coalesce(left, right, span),
                LinkKind::Binary(op, right) => self.binary(op, left, right, expected, span),
                LinkKind::As(ty) => self.cast(left, ty, span),
                LinkKind::Is(ty) => self.type_test(left, ty, span),
            });
        }
        self.finish_alone(left, Undecided::Refuse)
    }

    /// Chooses what an operator does to these types, or reports that it does not apply.
    pub(super) fn arithmetic(&mut self, op: Operator, left: Ty, right: &Draft<'a>, span: Span) -> Option<Arithmetic> {
        let is_literal = matches!(right, Draft::Array(..) | Draft::Repeat(..));
        let right = match self.model.types[left] {
            TyKind::Array(_) if is_literal => left,
            TyKind::Struct(id) if is_literal && let Some(taken) = self.array_taken_by(id, op) => {
                self.model.member_type(left, taken)
            }
            _ => self.own_type(right),
        };
        if op == Operator::Add && left == right && matches!(self.model.types[left], TyKind::Array(_)) {
            return Some(Arithmetic { operation: Operation::Concatenate, operands: [left; 2], result: left });
        }
        if let Some(id) = self.operator_method(op, left, Some(right)) {
            self.check_visible(Definition::Function(id), span);
            let [right, result] =
                [self.model[id].parameters[0].ty, self.model[id].result].map(|ty| self.model.member_type(left, ty));
            return Some(Arithmetic { operation: Operation::Method(id), operands: [left, right], result });
        }
        let chosen = choose_arithmetic(op, left, right);
        if chosen.is_none() && left != Ty::ERROR && right != Ty::ERROR {
            self.refuse_operands(op, [left, right], span);
        }
        chosen
    }

    /// What to expect of the right side of an operator, given the type of the left.
    pub(super) fn right_side_hint(&self, op: Operator, left: Ty) -> Ty {
        let is_alike = op.is_comparison() || op == Operator::Add;
        if is_alike && left != Ty::NONE || left == Ty::ERROR { left } else { Ty::UNKNOWN }
    }

    /// The `@operator` of a struct that takes exactly the right side, or else the first that it converts for.
    fn operator_method(&self, op: Operator, left: Ty, right: Option<Ty>) -> Option<FunctionId> {
        let model = self.model;
        let TyKind::Struct(id) = model.types[left] else { return None };
        let mut methods = model[id].operators.iter().filter(|(other, _)| *other == op).map(|&(_, method)| method);
        let taken = |method: FunctionId| model[method].parameters.first().map(|it| model.member_type(left, it.ty));
        let converts = |method| taken(method).zip(right).is_some_and(|(taken, right)| self.converts(right, taken));
        methods.clone().find(|&method| taken(method) == right).or_else(|| methods.find(|&method| converts(method)))
    }

    /// The right side of an operator of a struct, if it takes just one type of array.
    fn array_taken_by(&self, id: StructId, op: Operator) -> Option<Ty> {
        let methods = self.model[id].operators.iter().filter(|(other, _)| *other == op);
        let taken = methods.filter_map(|&(_, method)| Some(self.model[method].parameters.first()?.ty));
        let mut arrays = taken.filter(|&ty| matches!(self.model.types[ty], TyKind::Array(_)));
        arrays.next().filter(|_| arrays.next().is_none())
    }

    fn operator_call(&mut self, id: FunctionId, left: Typed<'a>, right: Option<Typed<'a>>, span: Span) -> Typed<'a> {
        let arguments = self.slice(right.map(|value| Argument { position: 0, value }).as_slice());
        let inference = self.generics_of_call(id, Some(left.ty));
        self.finish_call(id, &inference, arguments, span, |types| Callee::Method(left, id, types))
    }

    /// Converts two values to the one type in which `==` compares them.
    pub(super) fn comparable(&mut self, left: Draft<'a>, right: Draft<'a>, span: Span) -> [Typed<'a>; 2] {
        let ty = self.shared_type(&left, &right, Undecided::UseAny).unwrap_or_else(|[left, right]| {
            self.refuse(error(Code::BadOperands, span, format!("cannot compare {left} with {right}"))).ty
        });
        [left, right].map(|side| self.finish(side, ty))
    }

    fn binary(&mut self, op: Operator, left: Draft<'a>, right: &ast::Expr<'a>, expected: Ty, span: Span) -> Typed<'a> {
        let right = self.draft_for(right, self.right_side_hint(op, self.hint_for_siblings(&left, Ty::UNKNOWN)));
        let comparison = match op {
            Operator::And | Operator::Or => {
                let [left, right] = [left, right].map(|side| self.finish(side, Ty::BOOL));
                let kind = if op == Operator::And { ExprKind::And(left, right) } else { ExprKind::Or(left, right) };
                return self.node(kind, Ty::BOOL, span);
            }
            Operator::Equal | Operator::NotEqual => return self.equality(op == Operator::Equal, left, right, span),
            Operator::Less => Some(Comparison::Less),
            Operator::LessEqual => Some(Comparison::LessOrEqual),
            Operator::Greater => Some(Comparison::Greater),
            Operator::GreaterEqual => Some(Comparison::GreaterOrEqual),
            _ => None,
        };
        if let Some(comparison) = comparison {
            let types = match (&left, &right) {
                (Draft::Done(value), Draft::Variant(..)) | (Draft::Variant(..), Draft::Done(value)) => [value.ty; 2],
                _ => [self.own_type(&left), self.own_type(&right)],
            };
            let mut ty = self.join(types[0], types[1]);
            if !is_ordered(self.model, ty) {
                self.refuse_operands(op, types, span);
                ty = Ty::ERROR;
            }
            let [left, right] = [left, right].map(|side| self.finish(side, ty));
            return self.node(ExprKind::Compare(comparison, left, right), Ty::BOOL, span);
        }
        // An array literal takes its type from the other side, or else from the context.
        let left_type = match (&left, &right, self.model.types[expected]) {
            (Draft::Array(..) | Draft::Repeat(..), Draft::Array(..) | Draft::Repeat(..), kind) => match kind {
                TyKind::Array(_) if !self.model.types.traits(expected).has_unknown => expected,
                _ => self.shared_type(&left, &right, Undecided::Refuse).unwrap_or(Ty::ERROR),
            },
            (Draft::Array(..) | Draft::Repeat(..), Draft::Done(other), _)
                if matches!(self.model.types[other.ty], TyKind::Array(_)) =>
            {
                other.ty
            }
            _ => self.own_type(&left),
        };
        let Some(Arithmetic { operation, operands, result }) = self.arithmetic(op, left_type, &right, span) else {
            return self.invalid(span);
        };
        let (left, right) = (self.finish(left, operands[0]), self.finish(right, operands[1]));
        match operation {
            Operation::Method(id) => self.operator_call(id, left, Some(right), span),
            _ => self.node(ExprKind::Binary(operation, left, right), result, span),
        }
    }

    fn equality(&mut self, is_equal: bool, left: Draft<'a>, right: Draft<'a>, span: Span) -> Typed<'a> {
        let [left, right] = match (left, right) {
            // A type parameter may stand for a type that has `none`.
            (Draft::Done(value), Draft::Done(none)) | (Draft::Done(none), Draft::Done(value))
                if none.ty == Ty::NONE && matches!(self.model.types[value.ty], TyKind::Parameter(_)) =>
            {
                [value, none]
            }
            (left, right) => self.comparable(left, right, span),
        };
        let kind = match [(left.kind, right), (right.kind, left)] {
            [(ExprKind::Literal(Literal::None), other), _] | [_, (ExprKind::Literal(Literal::None), other)] => {
                let test = ExprKind::IsNone(other);
                if is_equal { test } else { ExprKind::Unary(UnaryOp::Not, self.node(test, Ty::BOOL, span)) }
            }
            _ => ExprKind::Compare(if is_equal { Comparison::Equal } else { Comparison::NotEqual }, left, right),
        };
        self.node(kind, Ty::BOOL, span)
    }

    fn refuse_operands(&mut self, op: Operator, types: [Ty; 2], span: Span) {
        let [left, right] = types.map(|ty| self.show(ty));
        let mut refusal =
            error(Code::BadOperands, span, format!("`{}` does not apply to {left} and {right}", op.symbol()));
        refusal.helps.extend(match op {
            _ if types.contains(&Ty::ANY) => Some("take the value out of the `any` with `as` first".into()),
            _ if types.iter().any(|&ty| matches!(self.model.types[ty], TyKind::Optional(_))) => Some(OPEN_IT.into()),
            _ if op.is_comparison() => bound_help(self.model, types[0], "Ordered")
                .or(Some("only numbers, strings and enums without data have an order".into())),
            _ if matches!(self.model.types[types[0]], TyKind::Parameter(_)) => Some(
                "a type parameter has no arithmetic: write this for one type, or take a function that does it".into(),
            ),
            Operator::Add if types.contains(&Ty::STRING) => {
                Some("insert the value instead, as in \"hp {health}\"".into())
            }
            Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide | Operator::Remainder
                if let TyKind::Struct(id) = self.model.types[types[0]]
                    && self.model[id].head.span().is_some_and(|span| !span.file.is_prelude()) =>
            {
                Some(format!("give {left} a method that takes {right}, marked `@operator(\"{}\")`", op.symbol()))
            }
            Operator::BitAnd | Operator::BitOr if types == [Ty::BOOL; 2] => Some(format!("use `{0}{0}`", op.symbol())),
            _ => None,
        });
        self.report.add(refusal);
    }

    fn cast(&mut self, value: Draft<'a>, written: &ast::Type<'a>, span: Span) -> Typed<'a> {
        let to = self.written_type(written);
        // A `?:` or a `match` takes its type from the cast only if that needs no test.
        let own = matches!(value, Draft::Conditional(..) | Draft::Match(..)).then(|| self.own_type(&value));
        let value = match own {
            Some(own) if self.needs_test(own, to) => Draft::Done(self.finish_alone(value, Undecided::UseAny)),
            _ => value,
        };
        match value {
            Draft::Done(value) if self.needs_test(value.ty, to) => {
                if self.model.types[value.ty] == TyKind::Optional(to) && !self.has_parameters(to) {
                    return self.node(ExprKind::Unwrap(value), to, span);
                }
                let value = self.testable(value, to);
                let held = self.model.types.unwrapped(to);
                let may_be_function = self.model.types.signature(held).is_some()
                    || matches!(self.model.types[held], TyKind::Parameter(_));
                if may_be_function && matches!(written.kind, ast::TypeKind::Optional(_)) {
                    return self.tested_cast(value, to, span);
                }
                self.node(ExprKind::Cast(value), to, span)
            }
            Draft::Done(value) if !self.converts(value.ty, to) => {
                let refusal = error(
                    Code::BadCast,
                    span,
                    format!("`as` cannot turn {} into {}", self.show(value.ty), self.show(to)),
                );
                self.refuse(match to {
                    Ty::INT | Ty::FLOAT | Ty::STRING => {
                        refusal.help(format!("convert a value with `{}(...)`", self.model.types.lower(to)))
                    }
                    _ if value.ty == Ty::INT
                        && matches!(self.model.types[to], TyKind::Enum(id) if !self.model[id].has_data) =>
                    {
                        refusal.help(format!(
                            "the variant at a position is `{}.values()[position]`",
                            self.model.types.lower(to)
                        ))
                    }
                    _ => refusal.help("`as` applies to an object, a class, an optional or an `any`"),
                })
            }
            _ => self.finish(value, to),
        }
    }

    fn type_test(&mut self, value: Draft<'a>, written: &ast::Type<'a>, span: Span) -> Typed<'a> {
        let (value, ty) = (self.finish_alone(value, Undecided::UseAny), self.written_type(written));
        if value.ty == Ty::ERROR || ty == Ty::ERROR {
            return self.invalid(span);
        }
        if ty == Ty::ANY || !self.may_be(value.ty, ty) {
            let refusal =
                error(Code::BadCast, span, format!("`is` cannot test {} for {}", self.show(value.ty), self.show(ty)));
            return self.refuse(refusal.help("it tests the class of an object, or the type of the value in an `any`"));
        }
        if self.model.types[value.ty] == TyKind::Optional(ty) {
            let is_none = self.node(ExprKind::IsNone(value), Ty::BOOL, span);
            return self.node(ExprKind::Unary(UnaryOp::Not, is_none), Ty::BOOL, span);
        }
        let value = self.testable(value, ty);
        self.node(ExprKind::Is(value, ty), Ty::BOOL, span)
    }

    /// A value as something whose type can be tested at run time: an object, a class or an `any`.
    fn testable(&mut self, value: Typed<'a>, to: Ty) -> Typed<'a> {
        if self.are_related_references(value.ty, to) { self.as_bound(value) } else { self.convert(value, Ty::ANY) }
    }

    fn are_related_references(&self, from: Ty, to: Ty) -> bool {
        let (types, [from, to]) = (&self.model.types, [from, to].map(|ty| self.model.upper_bound(ty)));
        types.is_object(from) && types.is_object(to)
            || matches!((types[from], types[to]), (TyKind::Class(_), TyKind::Class(_)))
    }

    /// A cast that gives `none` on a mismatch. `T?` is `T` for a function, and a plain cast to that would fail.
    fn tested_cast(&mut self, subject: Typed<'a>, to: Ty, span: Span) -> Typed<'a> {
        let (held, none) = (self.node(ExprKind::Subject, subject.ty, span), self.literal(Literal::None, to, span));
        let (condition, then) =
            (self.node(ExprKind::Is(held, to), Ty::BOOL, span), self.node(ExprKind::Cast(held), to, span));
        let then = self.node(ExprKind::Conditional { condition, then, otherwise: none }, to, span);
        self.map_optional(subject, then, to, span)
    }

    /// Whether `as` has to look at a value. An optional is taken as an `any` is, so an `int` in one is not a `float`.
    fn needs_test(&self, from: Ty, to: Ty) -> bool {
        let is_other_optional =
            matches!(self.model.types[from], TyKind::Optional(_)) && to != from && to != Ty::ANY && to != Ty::ERROR;
        is_other_optional || !self.converts(from, to) && self.may_be(from, to)
    }

    /// Whether only a test at run time can tell if a `from` is a `to`.
    fn may_be(&self, from: Ty, to: Ty) -> bool {
        let types = &self.model.types;
        let is_open = |ty| matches!(types[self.model.upper_bound(ty)], TyKind::Parameter(_));
        matches!(types[from], TyKind::Any | TyKind::Optional(_))
            || is_open(from)
            || is_open(types.unwrapped(to))
            || self.are_related_references(from, to)
    }
}

fn choose_arithmetic(op: Operator, left: Ty, right: Ty) -> Option<Arithmetic> {
    let (on_ints, on_floats, on_vectors) = match op {
        Operator::Add => (BinaryOp::AddInt, Some(BinaryOp::AddFloat), Some(VectorOp::Add)),
        Operator::Subtract => (BinaryOp::SubInt, Some(BinaryOp::SubFloat), Some(VectorOp::Sub)),
        Operator::Multiply => (BinaryOp::MulInt, Some(BinaryOp::MulFloat), Some(VectorOp::Mul)),
        Operator::Divide => (BinaryOp::DivInt, Some(BinaryOp::DivFloat), Some(VectorOp::Div)),
        Operator::Remainder => (BinaryOp::RemInt, Some(BinaryOp::RemFloat), None),
        Operator::ShiftLeft => (BinaryOp::ShiftLeft, None, None),
        Operator::ShiftRight => (BinaryOp::ShiftRight, None, None),
        Operator::BitAnd => (BinaryOp::BitAnd, None, None),
        Operator::BitXor => (BinaryOp::BitXor, None, None),
        Operator::BitOr => (BinaryOp::BitOr, None, None),
        _ => return None,
    };
    let within = |operation, ty| Some(Arithmetic { operation, operands: [ty; 2], result: ty });
    match (left, right) {
        (Ty::INT, Ty::INT) => within(Operation::Scalar(on_ints), Ty::INT),
        (Ty::STRING, Ty::STRING) if op == Operator::Add => within(Operation::Join, Ty::STRING),
        _ if left.is_number() && right.is_number() => within(Operation::Scalar(on_floats?), Ty::FLOAT),
        _ => {
            let op = on_vectors?;
            let operation = Operation::Vector(op);
            if left.is_vector() && right == left && !op.takes_float() {
                within(operation, left)
            } else if left.is_vector() && right == left && op == VectorOp::Mul {
                within(Operation::Vector(VectorOp::Scale), left)
            } else if left.is_vector() && right.is_number() && op.takes_float() {
                Some(Arithmetic { operation, operands: [left, Ty::FLOAT], result: left })
            } else if left.is_number() && right.is_vector() && op == VectorOp::Mul {
                Some(Arithmetic { operation, operands: [Ty::FLOAT, right], result: right })
            } else {
                None
            }
        }
    }
}
