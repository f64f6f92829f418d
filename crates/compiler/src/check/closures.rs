//! Closures. One is checked where it stands, in a scope of its own that leads back to the one round it.

use std::mem::{replace, take};

use bpvm_bytecode::{ClosureRole, Span};
use bpvm_grammar::ast;
use hashbrown::HashMap;

use super::literals::Draft;
use super::names::Operand;
use super::scope::Scope;
use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::diagnostic::counted;
use crate::tree::{Block, Body, Capture, Closure, ExprKind, LocalId, LocalKind, Stmt, StmtKind};
use crate::types::Ty;

impl<'a> BodyChecker<'a, '_> {
    /// `expected` gives the types that are not written.
    pub(super) fn closure(&mut self, closure: &ast::Closure<'a>, expected: Ty, span: Span) -> Typed<'a> {
        let (parameters, result) = self.closure_signature(closure, expected, span);
        let inner = self.scope.of_closure(ClosureRole::Value, result, closure.is_async);
        self.enclose(inner, &parameters, span, |checker| {
            for (written, &ty) in closure.parameters.iter().zip(&parameters) {
                checker.bind(written.name, ty, LocalKind::Parameter);
            }
            checker.closure_body(closure, span)
        })
    }

    /// Makes a closure whose body is checked by `check_body`, in the scope `inner`.
    pub(super) fn enclose(
        &mut self,
        inner: Scope<'a>,
        parameters: &[Ty],
        span: Span,
        check_body: impl FnOnce(&mut Self) -> Body<'a>,
    ) -> Typed<'a> {
        let role = inner.role.expect("the scope is a closure's");
        // Any other closure has a copy of a struct's `self`, but a `defer` may change the one that a `mut fn` stores back.
        let mutable = role == ClosureRole::Defer
            && self.scope.locals.first().is_some_and(|first| first.kind == LocalKind::Receiver { mutable: true });
        let outer = replace(&mut self.scope, inner);
        self.scope.outer = Some(Box::new(outer));
        if let Some(ty) = self.scope.receiver {
            self.declare_local("self", span, ty, LocalKind::Receiver { mutable });
        }
        if mutable {
            self.scope.local(LocalId::SELF).is_shared = true;
            self.scope.captures.push(Capture { outer: LocalId::SELF, inner: LocalId::SELF });
        }
        let body = check_body(self);

        let outer = self.scope.outer.take().expect("it was put there above");
        let inner = replace(&mut self.scope, *outer);
        let has_self = inner.receiver.is_some() && !mutable;
        let uses_self = has_self && body.locals[0].is_used;
        if uses_self {
            self.scope.local(LocalId::SELF).is_used = true;
        }
        if mutable {
            self.scope.local(LocalId::SELF).is_shared = true;
        }
        self.scope.makes_closures = true;
        for capture in &inner.captures {
            self.note_captured_initializer(capture.outer);
        }
        let result = inner.result.filter(|&ty| ty != Ty::UNKNOWN).unwrap_or(Ty::VOID);
        let ty = self.model.callable_type(parameters, result, inner.is_async);
        let is_generic = inner.is_generic.get() || self.has_parameters(ty);
        self.scope.is_generic.update(|outer| outer || is_generic);
        let captures = self.slice(&inner.captures);
        let closure = self.arena.alloc(Closure { body, role, has_self, uses_self, is_generic, captures });
        let ty = self.limit_nesting(ty, span);
        self.node(ExprKind::Closure(closure), ty, span)
    }

    /// The types of the parameters, and of the result if that is known yet.
    fn closure_signature(&mut self, closure: &ast::Closure<'a>, expected: Ty, span: Span) -> (Vec<Ty>, Ty) {
        let (types, count) = (&self.model.types, closure.parameters.len());
        let (offered, mut result) = match types.signature(expected) {
            Some((offered, result)) if offered.len() == count => (offered.to_vec(), result),
            Some((offered, _)) => {
                let message = format!(
                    "this closure takes {}, but {} is expected",
                    counted(count, "parameter"),
                    self.show(expected)
                );
                let help = match (offered, count) {
                    ([a, b], 1) if a == b => "name one that you do not need `_`; to sort by a key, use `sort_by_key`",
                    _ if offered.len() > count => "name one that you do not need `_`",
                    _ => "remove the rest",
                };
                self.report.add(error(Code::TypeMismatch, span, message).help(help));
                (vec![Ty::ERROR; count], Ty::ERROR)
            }
            None if expected == Ty::ERROR => (vec![Ty::ERROR; count], Ty::ERROR),
            None => (vec![Ty::UNKNOWN; count], Ty::UNKNOWN),
        };
        let (mut parameters, mut seen) = (Vec::new(), HashMap::new());
        for (parameter, offered) in closure.parameters.iter().zip(offered) {
            let (name, span) = (parameter.name.text, self.span(parameter.name.span));
            if let Some(first) = seen.insert(name, span).filter(|_| name != "_") {
                let twice = error(Code::Duplicate, span, format!("`{name}` is declared twice"));
                self.report.add(twice.also(first, "first declared here"));
            }
            parameters.push(match parameter.ty {
                Some(written) => {
                    let ty = self.written_type(written);
                    // The context has only guessed at this type, and so perhaps at the result too.
                    if ty != offered && offered == result && result != Ty::ERROR {
                        result = Ty::UNKNOWN;
                    }
                    ty
                }
                None if types.traits(offered).has_unknown => {
                    let refusal = error(Code::CannotInfer, span, format!("nothing here says what type `{name}` is"));
                    self.refuse(refusal.help(format!("write its type, as in `|{name}: int|`"))).ty
                }
                None => offered,
            });
        }
        let result = match closure.result {
            Some(written) => self.written_type(written),
            None => result,
        };
        (parameters, result)
    }

    fn closure_body(&mut self, closure: &ast::Closure<'a>, span: Span) -> Body<'a> {
        // A result with gaps in it is a hint for an expression, and no more.
        let hint = self.scope.result.unwrap_or(Ty::UNKNOWN);
        if self.model.types.traits(hint).has_unknown {
            (self.scope.result, self.scope.result_hint) = (Some(Ty::UNKNOWN), Some(hint));
        }
        let block = match closure.body {
            ast::Body::Expr(value) => self.closure_value(value, hint),
            ast::Body::Block(block) => self.block(&block),
        };
        let body = self.finish_locals(block, closure.body.span());
        if matches!(closure.body, ast::Body::Block(_)) {
            let bar = Span { end: span.start + 1, ..span };
            self.check_returns("this closure", bar, self.span(closure.body.span()), body);
        }
        body
    }

    /// A body that is one expression, which gives the result unless none is wanted.
    fn closure_value(&mut self, expr: &ast::Expr<'a>, hint: Ty) -> Block<'a> {
        self.allow_await_at(expr);
        let kind = match self.scope.result {
            Some(Ty::VOID) => StmtKind::Expr(self.effect(expr)),
            Some(Ty::UNKNOWN | Ty::ERROR) | None => {
                let value = self.draft_or_nothing(expr, hint);
                // A `return` in an arm of a `match` may have decided the result meanwhile.
                let value = match self.scope.result {
                    Some(Ty::UNKNOWN | Ty::ERROR | Ty::VOID) | None => self.finish_as_hinted(value, hint),
                    Some(result) => self.finish_result(value, result),
                };
                if self.scope.result == Some(Ty::UNKNOWN) {
                    self.scope.result = Some(value.ty);
                }
                if self.scope.result == Some(Ty::VOID) { StmtKind::Expr(value) } else { StmtKind::Return(Some(value)) }
            }
            Some(result) => {
                let value = self.draft_or_leave(expr, result);
                StmtKind::Return(Some(self.finish_result(value, result)))
            }
        };
        self.slice(&[Stmt { kind, span: self.span(expr.span) }])
    }

    /// Converts what a function or a closure gives to its result. Where that of a closure was inferred, a mismatch may mean that it
    /// was inferred wrongly, and converting the value would be bad advice.
    pub(super) fn finish_result(&mut self, value: Draft<'a>, result: Ty) -> Typed<'a> {
        let Draft::Done(given) = value else { return self.finish(value, result) };
        let given = self.value_of(Operand::Value(given), given.span);
        let help = match (self.scope.result_hint, &self.scope.outer) {
            _ if self.converts(given.ty, result) => None,
            (Some(_), _) => Some(
                "its first `return` decided what this closure gives: write the result, as in `|n: int| -> float { ... }`",
            ),
            (_, Some(_)) if given.ty.is_number() && result == Ty::BOOL => {
                Some("write a comparison, such as `a < b` for an order or `n != 0` for a test")
            }
            (_, Some(_)) if (given.ty, result) == (Ty::FLOAT, Ty::INT) => Some(
                "if an argument such as a start of `0` made it an `int`, write `0.0`, and otherwise convert with `int(...)`",
            ),
            _ => None,
        };
        let Some(help) = help else { return self.convert(given, result) };
        let message = format!("expected {}, found {}", self.show(result), self.show(given.ty));
        self.refuse(error(Code::TypeMismatch, given.span, message).help(help))
    }

    /// An edit may make a live closure use a variable that it has not captured. A constant initializer can then stand in.
    fn note_captured_initializer(&mut self, local: LocalId) {
        let initializers = take(&mut self.scope.initializers);
        if let Ok(position) = initializers.binary_search_by_key(&local.0, |(id, _)| id.0) {
            self.note_constant(initializers[position].1);
        }
        self.scope.initializers = initializers;
    }
}
