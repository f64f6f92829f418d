//! The implicit conversions, and the nearest type that two others convert to.

use bpvm_bytecode::{Hierarchy, Span, UnaryOp};
use bpvm_grammar::MAX_NESTING;

use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::model::ClassId;
use crate::tree::{ExprKind, Literal};
use crate::types::{Ty, TyKind};

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn converts(&self, from: Ty, to: Ty) -> bool {
        match (from, to) {
            (Ty::ERROR, _) | (_, Ty::ERROR) => true,
            (Ty::NONE, _) => self.model.types.is_nullable(to),
            _ => from == to || self.model.is_assignable(self.model.form(from), self.model.form(to)),
        }
    }

    /// Converts a value to the type that its context needs, or reports that it does not fit.
    pub(super) fn convert(&mut self, value: Typed<'a>, to: Ty) -> Typed<'a> {
        if value.ty == to {
            return value;
        }
        if value.ty == Ty::ERROR || to == Ty::ERROR {
            return self.invalid(value.span);
        }
        if !self.converts(value.ty, to) {
            return self.refuse_mismatch(value, to);
        }
        let kind = match (value.kind, to) {
            _ if value.ty == Ty::NONE => ExprKind::Literal(Literal::None),
            (_, Ty::ANY) => ExprKind::ToAny(value),
            (ExprKind::Literal(Literal::Int(whole)), _) => ExprKind::Literal(Literal::Float(whole as f64)),
            (_, Ty::FLOAT) => ExprKind::Unary(UnaryOp::IntToFloat, value),
            _ => ExprKind::Upcast(value),
        };
        self.node(kind, to, value.span)
    }

    /// The nearest type that both convert to, which at worst is `any`.
    pub(super) fn join(&mut self, left: Ty, right: Ty) -> Ty {
        if left == Ty::ERROR || right == Ty::ERROR {
            return Ty::ERROR;
        }
        if self.converts(right, left) {
            return left;
        }
        if self.converts(left, right) {
            return right;
        }
        let kind = match (self.model.types[left], self.model.types[right]) {
            (TyKind::Object(left), TyKind::Object(right)) => TyKind::Object(self.common_ancestor(left, right)),
            (TyKind::Class(left), TyKind::Class(right)) => TyKind::Class(self.common_ancestor(left, right)),
            _ if self.model.types.is_object(left) && self.model.types.is_object(right) => {
                TyKind::Object(ClassId::OBJECT)
            }
            _ => TyKind::Any,
        };
        self.model.intern(kind)
    }

    /// An array or map type that was inferred, and so can be nested deeper than any that is written.
    pub(super) fn container_type(&mut self, kind: TyKind, span: Span) -> Ty {
        let ty = self.model.intern(kind);
        if self.model.types.depth(ty) > MAX_NESTING {
            return self
                .refuse(error(Code::Limit, span, format!("this is past the limit of {MAX_NESTING} nested types")))
                .ty;
        }
        ty
    }

    fn common_ancestor(&self, mut class: ClassId, other: ClassId) -> ClassId {
        while !self.model.descends(other, class) {
            class = self.model[class].parent.unwrap_or(ClassId::OBJECT);
        }
        class
    }

    fn refuse_mismatch(&mut self, value: Typed<'a>, to: Ty) -> Typed<'a> {
        let types = &self.model.types;
        let (wanted, found) = (self.show(to), self.show(value.ty));
        let help = match (types[value.ty], types[to]) {
            _ if wanted == found => Some("the program's own declaration hides a built-in one of the same name".into()),
            (TyKind::Float | TyKind::Enum(_), TyKind::Int) => Some("convert it with `int(...)`".into()),
            (TyKind::Int | TyKind::Float | TyKind::Bool, TyKind::String) => {
                Some("convert it with `string(...)`".into())
            }
            (TyKind::Any, _) => Some(format!("take the value out with `as {}`", types.lower(to))),
            (TyKind::Int, TyKind::Bool) => Some("compare it, as in `n != 0`".into()),
            (TyKind::Function(_, result), _) if result == to => Some("call it, with `(...)`".into()),
            (TyKind::Object(_) | TyKind::Interface(_) | TyKind::Class(_), TyKind::Bool) => {
                Some("compare it with `!= none`".into())
            }
            (TyKind::Class(_), TyKind::Object(_)) => Some("make an object of the class with `new`".into()),
            (TyKind::Array(from), TyKind::Array(to)) | (TyKind::Map(_, from), TyKind::Map(_, to))
                if self.converts(from, to) =>
            {
                Some("arrays and maps never convert: give it this type where it is made".into())
            }
            (TyKind::Object(_) | TyKind::Interface(_) | TyKind::Class(_), _)
                if to != Ty::ANY && self.converts(to, value.ty) =>
            {
                Some(format!("`as {}` tests it, and gives `none` if it is not one", types.lower(to)))
            }
            _ => None,
        };
        let mut mismatch = error(Code::TypeMismatch, value.span, format!("expected {wanted}, found {found}"));
        mismatch.helps.extend(help);
        self.refuse(mismatch)
    }
}
