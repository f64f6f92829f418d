//! The implicit conversions, and the nearest type that two others convert to.

use bpvm_bytecode::{Span, UnaryOp};
use bpvm_grammar::MAX_NESTING;

use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::model::ClassId;
use crate::tree::{ExprKind, Literal};
use crate::types::{Ty, TyKind};

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn converts(&self, from: Ty, to: Ty) -> bool {
        self.model.converts(from, to)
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
            _ if let TyKind::Optional(inner) = self.model.types[to] => {
                return self.convert_to_optional(value, inner, to);
            }
            (ExprKind::Literal(Literal::Int(whole)), _) => ExprKind::Literal(Literal::Float(whole as f64)),
            (_, Ty::FLOAT) => ExprKind::Unary(UnaryOp::IntToFloat, value),
            _ => ExprKind::Upcast(value),
        };
        self.node(kind, to, value.span)
    }

    /// The nearest type that both convert to, which at worst is `any`.
    pub(super) fn join(&self, left: Ty, right: Ty) -> Ty {
        if left == Ty::ERROR || right == Ty::ERROR {
            return Ty::ERROR;
        }
        if self.converts(right, left) {
            return left;
        }
        if self.converts(left, right) {
            return right;
        }
        let model = self.model;
        let [left, right] = [left, right].map(|ty| model.upper_bound(ty));
        match (model.types[left], model.types[right]) {
            (TyKind::Optional(_), _) | (_, TyKind::Optional(_)) => {
                model.optional(self.join(model.types.unwrapped(left), model.types.unwrapped(right)))
            }
            (TyKind::Object(class), TyKind::Object(_)) => self.common_ancestor(class, left, right),
            (TyKind::Class(class), TyKind::Class(_)) => {
                model.class_value_type(self.common_ancestor(class, left, model.object_type(right)))
            }
            _ if model.types.is_object(left) && model.types.is_object(right) => {
                model.intern(TyKind::Object(ClassId::OBJECT))
            }
            _ => Ty::ANY,
        }
    }

    /// Lets through a type that was inferred, and so can be nested deeper than any that is written.
    pub(super) fn limit_nesting(&mut self, ty: Ty, span: Span) -> Ty {
        if self.model.types.traits(ty).depth > MAX_NESTING {
            return self
                .refuse(error(Code::Limit, span, format!("this is past the limit of {MAX_NESTING} nested types")))
                .ty;
        }
        ty
    }

    /// A value whose type is a type parameter, as its bound, whose members it has.
    pub(super) fn as_bound(&mut self, value: Typed<'a>) -> Typed<'a> {
        self.convert(value, self.model.upper_bound(value.ty))
    }

    fn convert_to_optional(&mut self, value: Typed<'a>, inner: Ty, to: Ty) -> Typed<'a> {
        if let TyKind::Optional(held) = self.model.types[value.ty] {
            return self.map_optional(value, self.node(ExprKind::Subject, held, value.span), to, value.span);
        }
        let held = self.convert(value, inner);
        self.node(ExprKind::Wrap(held), to, value.span)
    }

    /// `class` is that of `ty`.
    fn common_ancestor(&self, mut class: ClassId, ty: Ty, other: Ty) -> Ty {
        loop {
            let ancestor = self.model.as_ancestor(ty, class);
            match self.model[class].parent {
                Some(parent) if !self.converts(other, ancestor) => class = parent,
                _ => return ancestor,
            }
        }
    }

    fn refuse_mismatch(&mut self, value: Typed<'a>, to: Ty) -> Typed<'a> {
        let types = &self.model.types;
        let (wanted, found) = (self.show(to), self.show(value.ty));
        let help = match (types[value.ty], types[to]) {
            (TyKind::Parameter(_), TyKind::Parameter(_)) => None,
            _ if wanted == found => Some("the program's own declaration hides a built-in one of the same name".into()),
            (TyKind::Optional(held), _) if self.converts(held, to) => {
                Some("it may be `none`: give it a fallback with `??`, or open it with `if let`".into())
            }
            (TyKind::None, _) => Some(format!("only an optional, `{}?`, can be `none` too", types.lower(to))),
            (TyKind::Function(..), TyKind::AsyncFunction(..)) => {
                Some("write `async` before the function or the closure".into())
            }
            (TyKind::AsyncFunction(..), TyKind::Function(_, result)) if result != Ty::VOID => {
                Some("a result is needed at once here, so the function cannot be `async`".into())
            }
            (TyKind::Function(..), TyKind::Function(..)) | (TyKind::AsyncFunction(..), TyKind::AsyncFunction(..)) => {
                Some("the types of functions must match exactly: call it from a closure".into())
            }
            (TyKind::Parameter(id) | TyKind::ParameterClass(id), TyKind::Object(class) | TyKind::Class(class)) => Some(
                format!("give it a bound, as in `<{}: {}>`", self.model[id].head.name, self.model[class].head.name),
            ),
            (TyKind::AsyncFunction(..), TyKind::Function(..)) => {
                Some("it is `async`: pass a closure that starts it, as in `|| { async patrol(); }`".into())
            }
            (TyKind::Enum(id), TyKind::Int) if self.model[id].has_data => None,
            (TyKind::Float | TyKind::Enum(_), TyKind::Int) => Some("convert it with `int(...)`".into()),
            (TyKind::Int | TyKind::Float | TyKind::Bool, TyKind::String) => {
                Some("convert it with `string(...)`".into())
            }
            (TyKind::Any, _) => Some(format!("take the value out with `as {}`", types.lower(to))),
            (TyKind::Bool | TyKind::Int | TyKind::Float | TyKind::String, TyKind::Function(..)) => {
                Some("pass a function or a closure, as in `|n| n > 1`".into())
            }
            (TyKind::Int, TyKind::Bool) => Some("compare it, as in `n != 0`".into()),
            (TyKind::Function(_, result), _) if result == to => Some("call it, with `(...)`".into()),
            (TyKind::Object(_) | TyKind::Interface(_) | TyKind::Class(_) | TyKind::Optional(_), TyKind::Bool) => {
                Some("compare it with `!= none`".into())
            }
            (TyKind::Class(_), TyKind::Object(_)) => Some("make an object of the class with `new`".into()),
            (from, wanted) if from == wanted && !types.arguments(to).is_empty() => {
                Some("type arguments never convert: give it this type where it is made".into())
            }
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
