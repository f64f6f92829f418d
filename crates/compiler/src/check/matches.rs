//! `match`, as a statement and as an expression. Its patterns are in [`patterns`](super::patterns).

use bpvm_bytecode::Span;
use bpvm_grammar::ast;

use super::literals::Draft;
use super::patterns::Coverage;
use super::{BodyChecker, Typed, error};
use crate::Code;
use crate::tree::{Arm, Block, ExprKind, Match, Stmt, StmtKind};
use crate::types::{Ty, TyKind};

/// A `match` expression whose type is yet to be decided.
pub(super) struct MatchDraft<'a> {
    subject: Typed<'a>,
    /// Each with its value, unless it leaves.
    arms: Vec<(Arm<'a>, Option<Draft<'a>>)>,
}

impl<'a> MatchDraft<'a> {
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Draft<'a>> {
        self.arms.iter().filter_map(|(_, value)| value.as_ref())
    }
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn match_statement(&mut self, written: &ast::Match<'a>, span: Span) -> StmtKind<'a> {
        StmtKind::Match(self.match_of_statements(written, span))
    }

    /// A `match` that is the whole of a closure or of an arm from which no value is wanted.
    pub(super) fn match_without_value(&mut self, written: &ast::Match<'a>, span: Span) -> Typed<'a> {
        self.scope.match_expressions += 1;
        let checked = self.match_of_statements(written, span);
        self.scope.match_expressions -= 1;
        self.node(ExprKind::Match(checked), Ty::VOID, span)
    }

    /// A `match` that ends an input of the REPL. If each arm is a value, it gives that.
    pub(super) fn match_to_show(&mut self, written: &ast::Match<'a>, span: Span) -> Typed<'a> {
        let whole = self.match_without_value(written, span);
        let ExprKind::Match(Match { subject, arms }) = whole.kind else { return whole };
        let value_of = |arm: &Arm<'a>| match arm.body {
            [Stmt { kind: StmtKind::Expr(value), .. }] if value.ty != Ty::VOID => Some(*value),
            _ => None,
        };
        let Some(values) = arms.iter().map(value_of).collect::<Option<Vec<_>>>() else { return whole };
        let ty = values.iter().map(|value| value.ty).reduce(|left, right| self.join(left, right)).unwrap_or(Ty::ERROR);
        let arm = |(arm, value): (&Arm<'a>, _)| Arm { body: &[], value: Some(self.convert(value, ty)), ..*arm };
        let arms: Vec<Arm<'a>> = arms.iter().zip(values).map(arm).collect();
        self.node(ExprKind::Match(Match { subject, arms: self.slice(&arms) }), ty, span)
    }

    pub(super) fn match_draft(&mut self, written: &ast::Match<'a>, mut expected: Ty, span: Span) -> Draft<'a> {
        self.scope.match_expressions += 1;
        let mut values = Vec::new();
        let (subject, arms) = self.arms(written, span, |checker, body| match *body {
            ast::Body::Expr(value) => {
                let value = checker.draft_or_leave(value, expected);
                expected = checker.hint_for_siblings(&value, expected);
                values.push(Some(value));
                &[]
            }
            ast::Body::Block(block) => {
                let mut leaves = true;
                let checked = checker.alternative(&block, &mut leaves);
                if !leaves {
                    checker.refuse_staying(
                        "a block in a `match` that gives a value",
                        "an arm gives its value with no braces, as in `0 => \"none\",`",
                        checker.span(block.span),
                    );
                }
                values.push((!leaves).then(|| Draft::Done(checker.invalid(span))));
                checked
            }
        });
        self.scope.match_expressions -= 1;
        Draft::Match(Box::new(MatchDraft { subject, arms: arms.into_iter().zip(values).collect() }), span)
    }

    pub(super) fn finish_match(&mut self, MatchDraft { subject, arms }: MatchDraft<'a>, ty: Ty) -> ExprKind<'a> {
        let finish =
            |(arm, value): (Arm<'a>, Option<Draft<'a>>)| Arm { value: value.map(|it| self.finish(it, ty)), ..arm };
        let arms: Vec<Arm<'a>> = arms.into_iter().map(finish).collect();
        ExprKind::Match(Match { subject, arms: self.slice(&arms) })
    }

    fn match_of_statements(&mut self, written: &ast::Match<'a>, span: Span) -> Match<'a> {
        let mut all_leave = true;
        let (subject, arms) = self.arms(written, span, |checker, body| {
            let block = checker.block_of_arm(body);
            checker.alternative(&block, &mut all_leave)
        });
        self.scope.is_unreachable |= all_leave;
        Match { subject, arms: self.slice(&arms) }
    }

    /// The body of an arm that gives no value. An expression stands for a block with that one statement.
    pub(super) fn block_of_arm(&self, body: &ast::Body<'a>) -> ast::Block<'a> {
        let value = match *body {
            ast::Body::Block(block) => return block,
            ast::Body::Expr(value) => value,
        };
        let kind = match value.kind {
            ast::ExprKind::Match(inner) => ast::StmtKind::Match(inner),
            _ => ast::StmtKind::Expr(value),
        };
        let statement = &*self.arena.alloc(ast::Stmt { kind, span: value.span });
        ast::Block { statements: self.slice(&[statement]), span: value.span }
    }

    /// Checks the subject and each arm, whose body `check_body` is given with the arm's locals in sight.
    fn arms(
        &mut self,
        written: &ast::Match<'a>,
        span: Span,
        mut check_body: impl FnMut(&mut Self, &ast::Body<'a>) -> Block<'a>,
    ) -> (Typed<'a>, Vec<Arm<'a>>) {
        let subject = self.match_subject(written.subject);
        let (mut coverage, mut arms) = (Coverage::default(), Vec::new());
        for arm in written.arms {
            arms.push(self.in_block(|checker| {
                let (patterns, bindings) = checker.patterns(arm, subject.ty, &mut coverage);
                let guard = arm.guard.map(|guard| checker.check(guard, Ty::BOOL));
                let first = arm.patterns.first().map_or(arm.body.span(), |first| first.span);
                let last = arm.guard.map(|guard| guard.span).or(arm.patterns.last().map(|last| last.span));
                let head = checker.span(first.to(last.unwrap_or(first)));
                Arm { patterns, bindings, guard, head, body: check_body(checker, &arm.body), value: None }
            }));
        }
        if !self.report.ignores(span) {
            self.check_coverage(written, subject, &coverage, self.scope.match_expressions > 0);
        }
        (subject, arms)
    }

    fn match_subject(&mut self, written: &ast::Expr<'a>) -> Typed<'a> {
        let (subject, types) = (self.infer(written), &self.model.types);
        let is_matched = matches!(types[subject.ty], TyKind::Enum(_) | TyKind::Int | TyKind::String | TyKind::Bool);
        if is_matched || types.is_nullable(subject.ty) {
            return subject;
        }
        let message =
            format!("`match` needs an enum, int, string, bool or what may be `none`, not {}", self.show(subject.ty));
        self.refuse(error(Code::TypeMismatch, subject.span, message))
    }
}
