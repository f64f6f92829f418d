//! What opens a value that may be `none`: `??`, `?.`, and the tests of `if let`, `while let` and `let ... else`.

use bpvm_bytecode::Span;
use bpvm_grammar::ast::{self, Suffix};

use super::literals::{Draft, Undecided};
use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::tree::{Branch, ExprKind, Literal, LocalKind, StmtKind};
use crate::types::Ty;
use crate::{Code, with_stack};

impl<'a> BodyChecker<'a, '_> {
    /// `left ?? right`.
    pub(super) fn coalesce(&mut self, left: Draft<'a>, right: &ast::Expr<'a>, span: Span) -> Typed<'a> {
        let subject = self.finish_alone(left, Undecided::Refuse);
        let held = self.held_by(subject, "`??`");
        let otherwise = self.draft_or_leave(right, held.ty);
        let ty = match &otherwise {
            Draft::Done(other) if other.ty == Ty::NONE => subject.ty,
            _ => self.shared_type(&Draft::Done(held), &otherwise, Undecided::Refuse).unwrap_or_else(|[held, other]| {
                let message = format!("the two sides of this `??` have different types: {held} and {other}");
                self.refuse(error(Code::TypeMismatch, span, message)).ty
            }),
        };
        let (then, otherwise) = (self.convert(held, ty), Some(self.finish(otherwise, ty)));
        self.node(ExprKind::IfSome { subject, then, otherwise }, ty, span)
    }

    /// `subject?.` and the rest of its chain.
    pub(super) fn optional_chain(&mut self, subject: Typed<'a>, rest: &[Suffix<'a>], expected: Ty) -> Typed<'a> {
        let span = Span { end: rest.last().map_or(subject.span.end, |last| last.span.end), ..subject.span };
        let held = Operand::Value(self.held_by(subject, "`?.`"));
        let expected = self.model.types.unwrapped(expected);
        let then = match with_stack(|| self.suffixes(held, subject.span, rest, false, expected)) {
            Operand::Value(value) => value,
            other => self.value_of(other, span),
        };
        if then.ty == Ty::VOID {
            return self.node(ExprKind::IfSome { subject, then, otherwise: None }, Ty::VOID, span);
        }
        self.map_optional(subject, then, self.model.optional(then.ty), span)
    }

    /// `none` if the subject is, and otherwise `then`, as a `ty`.
    pub(super) fn map_optional(&mut self, subject: Typed<'a>, then: Typed<'a>, ty: Ty, span: Span) -> Typed<'a> {
        let (then, otherwise) = (self.convert(then, ty), Some(self.literal(Literal::None, ty, span)));
        self.node(ExprKind::IfSome { subject, then, otherwise }, ty, span)
    }

    /// The head of an `if` or a `while`, in a block of its own, since it may declare a local. The body is still to come.
    pub(super) fn branch_head(&mut self, branch: &ast::Branch<'a>, keyword: &str) -> Branch<'a> {
        let Some(name) = branch.binding else { return Branch::plain(self.check(branch.condition, Ty::BOOL), &[]) };
        let condition = match branch.condition.kind {
            ast::ExprKind::Chain(_, [link, ..]) if matches!(link.kind, ast::LinkKind::Binary(ast::BinaryOp::Or, _)) => {
                let refusal = error(
                    Code::BadOperands,
                    self.span(link.span),
                    format!("the conditions of `{keyword} let` are joined with `&&`"),
                );
                self.refuse(refusal.help("put the `||` in parentheses, as in `if let foe = target && (a || b)`"))
            }
            _ => self.infer(branch.condition),
        };
        let ty = self.held_by(condition, &format!("`{keyword} let`")).ty;
        let binding = Some(self.bind(name, ty, LocalKind::Bound));
        let further = branch.further.map(|further| self.check(further, Ty::BOOL));
        Branch { binding, condition, further, body: &[] }
    }

    pub(super) fn let_else(&mut self, variable: &ast::Variable<'a>, otherwise: &ast::Block<'a>) -> StmtKind<'a> {
        let name_span = self.span(variable.name.span);
        let written = variable.ty.map(|ty| self.written_type(ty));
        let value = match (variable.value, written) {
            (Some(value), Some(ty)) => self.check(value, self.model.optional(ty)),
            (Some(value), None) => self.infer(value),
            (None, _) => self.invalid(name_span),
        };
        let ty = self.held_by(value, "`let ... else`").ty;
        if variable.binding == ast::Binding::Const {
            self.report
                .add(error(Code::BadDeclaration, name_span, "a `const` cannot have an `else`").help("use `let`"));
        }
        let mut leaves = true;
        let block = self.alternative(otherwise, &mut leaves);
        if !leaves {
            self.refuse_staying(
                "the `else` of a `let`",
                "end it with `return`, `break`, `continue` or `error(...)`",
                self.span(otherwise.span),
            );
        }
        let kind = if variable.binding == ast::Binding::Var { LocalKind::Var } else { LocalKind::Let };
        StmtKind::LetElse { local: self.bind(variable.name, ty, kind), value, otherwise: block }
    }

    /// Refuses a block that has to leave, and can end.
    pub(super) fn refuse_staying(&mut self, what: &str, help: &str, block: Span) {
        if !self.report.ignores(block) {
            let end = Span { start: block.end.saturating_sub(1), ..block };
            let refusal = error(Code::MissingReturn, end, format!("{what} must leave, but it can end here"));
            self.report.add(refusal.help(help));
        }
    }

    /// What a value holds when it is not `none`. It is reported if it never is.
    fn held_by(&mut self, value: Typed<'a>, user: &str) -> Typed<'a> {
        if !self.model.types.is_nullable(value.ty) {
            let message = format!("{user} needs a value that can be `none`, and {} never is", self.show(value.ty));
            let help = match user {
                "`?.`" => "write `.` instead",
                "`??`" => "leave out the `??` and its right side",
                _ if matches!(value.kind, ExprKind::Cast(_)) => {
                    "cast to an optional, as in `value as (int?)`, which gives `none` on a mismatch"
                }
                _ => "a plain `let` will do",
            };
            self.report.add(error(Code::TypeMismatch, value.span, message).help(help));
        }
        self.node(ExprKind::Subject, self.model.types.unwrapped(value.ty), value.span)
    }
}
