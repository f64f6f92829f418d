//! `match`: its patterns, and that they cover every case.

use bpvm_bytecode::{Constant, Span};
use bpvm_grammar::ast;
use hashbrown::HashMap;

use super::{BodyChecker, Typed, error};
use crate::model::Definition;
use crate::tree::{Arm, ExprKind, Literal, StmtKind};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic};

/// How many missing cases a message lists.
const LISTED_CASES: usize = 5;

/// A value that a pattern matches. Bools and variants go by number.
#[derive(PartialEq, Eq, Hash)]
enum Case<'a> {
    Number(i64),
    Text(&'a str),
}

#[derive(Default)]
struct Coverage<'a> {
    cases: HashMap<Case<'a>, Span>,
    wildcard: Option<Span>,
    has_mistakes: bool,
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn match_statement(
        &mut self,
        subject: &ast::Expr<'a>,
        arms: &[&ast::Arm<'a>],
        span: Span,
    ) -> StmtKind<'a> {
        let mut subject = self.infer(subject);
        if !matches!(
            self.model.types[subject.ty],
            TyKind::Enum(_) | TyKind::Int | TyKind::String | TyKind::Bool | TyKind::Error
        ) {
            let message = format!("`match` needs an enum, int, string or bool, not {}", self.show(subject.ty));
            subject = self.refuse(error(Code::TypeMismatch, subject.span, message));
        }
        let (mut coverage, mut all_leave) = (Coverage::default(), true);
        let arms = self.arena.alloc_slice_fill_iter(arms.iter().map(|arm| {
            let had_wildcard = coverage.wildcard.is_some();
            let patterns: Vec<_> =
                arm.patterns.iter().filter_map(|pattern| self.pattern(pattern, subject.ty, &mut coverage)).collect();
            let has_wildcard = coverage.wildcard.is_some() && !had_wildcard;
            let body = match (arm.guard, arm.body) {
                (None, ast::Body::Block(block)) => block,
                _ => {
                    self.not_built(arm.body.span());
                    ast::Block { statements: &[], span: arm.body.span() }
                }
            };
            Arm { patterns: self.slice(&patterns), has_wildcard, body: self.alternative(&body, &mut all_leave) }
        }));
        self.scope.is_unreachable |= all_leave;
        if coverage.wildcard.is_none() && !coverage.has_mistakes && !self.report.ignores(span) {
            self.check_coverage(subject, &coverage);
        }
        StmtKind::Match { subject, arms }
    }

    /// The value of a pattern, unless it is `_`, is wrong or can never match.
    fn pattern(&mut self, pattern: &ast::Pattern<'a>, ty: Ty, coverage: &mut Coverage<'a>) -> Option<Typed<'a>> {
        let ast::PatternKind::Value(pattern) = pattern.kind else {
            self.not_built(pattern.span);
            return None;
        };
        let span = self.span(pattern.span);
        if matches!(pattern.kind, ast::ExprKind::Name("_")) {
            coverage.wildcard.get_or_insert(span);
            return None;
        }
        let Some((literal, case)) = self.pattern_value(pattern, ty) else {
            coverage.has_mistakes = true;
            return None;
        };
        if let Some(earlier) = coverage.cases.get(&case).copied().or(coverage.wildcard) {
            let warning = Diagnostic::warning(Code::Unreachable, "this pattern never matches").at(span);
            self.report.add(warning.also(earlier, "this one matches first"));
            return None;
        }
        coverage.cases.insert(case, span);
        Some(self.literal(literal, ty, span))
    }

    fn pattern_value(&mut self, pattern: &ast::Expr<'a>, ty: Ty) -> Option<(Literal<'a>, Case<'a>)> {
        let span = self.span(pattern.span);
        if let (ast::ExprKind::Name(name), TyKind::Enum(id)) = (pattern.kind, self.model.types[ty])
            && self.model.member(Definition::Enum(id), name).is_some()
        {
            let refusal = error(Code::BadPattern, span, "a variant needs the name of its enum");
            self.report.add(refusal.help(format!("write `{}.{name}`", self.model[id].head.name)));
            return None;
        }
        let value = self.check(pattern, ty);
        if !matches!(value.kind, ExprKind::Literal(_) | ExprKind::Const(_) | ExprKind::LocalConst(_) | ExprKind::Error)
        {
            self.report.add(error(Code::BadPattern, span, "a pattern is a literal, a variant, a constant or `_`"));
            return None;
        }
        Some(match (self.constant(value)?, self.model.types[ty]) {
            (Constant::Bool(value), _) => (Literal::Bool(value), Case::Number(value.into())),
            (Constant::Int(value), _) => (Literal::Int(value), Case::Number(value)),
            (Constant::Variant { index, .. }, TyKind::Enum(id)) => {
                (Literal::Variant(id, index), Case::Number(index.into()))
            }
            (Constant::String(text), _) => {
                let text = &*self.arena.alloc_str(&text);
                (Literal::String(text), Case::Text(text))
            }
            _ => return None,
        })
    }

    fn check_coverage(&mut self, subject: Typed<'a>, coverage: &Coverage<'a>) {
        let is_missing = |number: &i64| !coverage.cases.contains_key(&Case::Number(*number));
        let missing: Vec<String> = match self.model.types[subject.ty] {
            TyKind::Error => return,
            TyKind::Bool => (0..2).filter(is_missing).map(|number| format!("`{}`", number == 1)).collect(),
            TyKind::Enum(id) => {
                let variants = (0..).zip(&self.model[id].variants).filter(|(number, _)| is_missing(number));
                variants.map(|(_, variant)| format!("`{}.{}`", self.model[id].head.name, variant.name)).collect()
            }
            _ => vec![format!("every {}", self.show(subject.ty))],
        };
        let listed = match missing.len() {
            0 => return,
            1..=LISTED_CASES => missing.join(", "),
            count => format!("{} and {} more", missing[..LISTED_CASES].join(", "), count - LISTED_CASES),
        };
        let refusal = error(Code::NotExhaustive, subject.span, format!("this `match` does not cover {listed}"));
        self.report.add(refusal.help("add the missing arms, or `_ => { }` for the rest"));
    }
}
