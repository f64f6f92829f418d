//! The patterns of a `match`, and that they cover every case.

use std::collections::BTreeMap;

use bpvm_bytecode::{Constant, Span};
use bpvm_grammar::ast::{self, PatternKind};
use hashbrown::HashMap;

use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::diagnostic::counted;
use crate::fix::UNWRITTEN;
use crate::model::Definition;
use crate::tree::{ExprKind, Literal, LocalId, LocalKind, Pattern};
use crate::types::{Ty, TyKind};
use crate::{Change, Code, Diagnostic};

/// How many missing cases a message lists.
const LISTED_CASES: usize = 5;

/// What a pattern covers.
#[derive(Clone, Copy)]
enum Case<'a> {
    All,
    None,
    /// From the first to the last. Bools and variants go by number.
    Numbers(i64, i64),
    Text(&'a str),
    /// One value of a variant that has fields, which leaves all the others.
    Part,
}

/// What the arms so far match, each with the pattern that does.
#[derive(Default)]
pub(super) struct Coverage<'a> {
    all: Option<Span>,
    none: Option<Span>,
    /// By its first number, the last of each run. Runs that touch are joined.
    numbers: BTreeMap<i64, (i64, Span)>,
    texts: HashMap<&'a str, Span>,
    has_mistakes: bool,
}

impl<'a> Coverage<'a> {
    /// An earlier pattern that leaves nothing of a case.
    fn earlier(&self, case: Case<'a>) -> Option<Span> {
        let same = match case {
            Case::All | Case::Part => None,
            Case::None => self.none,
            Case::Numbers(first, last) => {
                self.numbers.range(..=first).next_back().filter(|(_, run)| last <= run.0).map(|(_, run)| run.1)
            }
            Case::Text(text) => self.texts.get(text).copied(),
        };
        same.or(self.all)
    }

    fn add(&mut self, case: Case<'a>, span: Span) {
        match case {
            Case::All => self.all = self.all.or(Some(span)),
            Case::None => self.none = Some(span),
            Case::Numbers(mut first, mut last) => {
                // Single numbers stay apart, so that a repeated one is shown its very twin.
                let slack = i64::from(first < last);
                while let Some((&start, &(end, _))) = self.numbers.range(..=last.saturating_add(slack)).next_back()
                    && end >= first.saturating_sub(slack)
                {
                    self.numbers.remove(&start);
                    (first, last) = (first.min(start), last.max(end));
                }
                self.numbers.insert(first, (last, span));
            }
            Case::Text(text) => _ = self.texts.insert(text, span),
            Case::Part => {}
        }
    }

    fn has(&self, number: i64) -> bool {
        self.earlier(Case::Numbers(number, number)).is_some()
    }
}

impl<'a> BodyChecker<'a, '_> {
    /// The patterns of an arm that can match, and the locals that they declare.
    pub(super) fn patterns(
        &mut self,
        arm: &ast::Arm<'a>,
        subject: Ty,
        coverage: &mut Coverage<'a>,
    ) -> (&'a [Pattern<'a>], &'a [(LocalId, u32)]) {
        let (mut patterns, mut bindings) = (Vec::new(), Vec::new());
        for written in arm.patterns {
            let span = self.span(written.span);
            let checked = self.pattern(written, subject);
            if let PatternKind::Variant { fields, .. } = written.kind {
                let variant = if let Some((Pattern::Variant(index), _)) = checked { Some(index) } else { None };
                bindings.extend(self.bind_fields(fields, subject, variant, span));
                if arm.patterns.len() > 1 && fields.iter().any(|field| field.text != "_") {
                    let refusal =
                        error(Code::BadPattern, span, "a pattern that names fields cannot be joined with `|`");
                    self.report.add_once(refusal.help("give it an arm of its own, or leave out the parentheses"));
                }
            }
            let Some((pattern, case)) = checked else {
                coverage.has_mistakes = true;
                continue;
            };
            match coverage.earlier(case) {
                Some(_) if matches!(case, Case::All) => {}
                Some(earlier) => {
                    let warning = Diagnostic::warning(Code::Unreachable, "this pattern never matches").at(span);
                    self.report.add(warning.also(earlier, "this one matches first"));
                }
                None => {
                    patterns.push(pattern);
                    if arm.guard.is_none() {
                        coverage.add(case, span);
                    }
                }
            }
        }
        (self.slice(&patterns), self.slice(&bindings))
    }

    pub(super) fn check_coverage(
        &mut self,
        written: &ast::Match<'a>,
        subject: Typed<'a>,
        coverage: &Coverage<'a>,
        gives_value: bool,
    ) {
        if coverage.all.is_some() || coverage.has_mistakes {
            return;
        }
        let (model, ty) = (self.model, self.model.types.unwrapped(subject.ty));
        let mut patterns: Vec<String> = match model.types[ty] {
            TyKind::Error => return,
            TyKind::Bool => (0..2).filter(|&it| !coverage.has(it)).map(|number| (number == 1).to_string()).collect(),
            TyKind::Enum(id) => {
                let variants = (0..).zip(&model[id].variants).filter(|&(number, _)| !coverage.has(number));
                variants.map(|(_, variant)| format!("{}.{}", model[id].head.name, variant.name)).collect()
            }
            TyKind::Int if coverage.earlier(Case::Numbers(i64::MIN, i64::MAX)).is_some() => Vec::new(),
            _ => vec!["_".into()],
        };
        if model.types.is_nullable(subject.ty) && coverage.none.is_none() {
            patterns.push("none".into());
        }
        let describe =
            |pattern: &String| if pattern == "_" { format!("every {}", self.show(ty)) } else { format!("`{pattern}`") };
        let missing: Vec<String> = patterns.iter().map(describe).collect();
        let listed = match missing.len() {
            0 => return,
            1..=LISTED_CASES => missing.join(", "),
            count => format!("{} and {} more", missing[..LISTED_CASES].join(", "), count - LISTED_CASES),
        };
        let refusal = error(Code::NotExhaustive, subject.span, format!("this `match` does not cover {listed}"));
        let rest = if gives_value { "_ => ..." } else { "_ => { }" };
        let refusal = refusal.help(format!("add the missing arms, or `{rest}` for the rest"));
        // An arm after `_` would never match.
        patterns.sort_by_key(|pattern| pattern == "_");
        let lines = patterns.iter().map(|pattern| format!("{pattern} => {UNWRITTEN},")).collect();
        let needs_comma = written.arms.last().is_some_and(|last| matches!(last.body, ast::Body::Expr(_)));
        let change = Change::Append { lines, needs_comma };
        self.report.add(refusal.with_fix("Add the missing arms", self.span(written.subject.span), change));
    }

    /// There is none if it is wrong.
    fn pattern(&mut self, pattern: &ast::Pattern<'a>, subject: Ty) -> Option<(Pattern<'a>, Case<'a>)> {
        let (span, ty) = (self.span(pattern.span), self.model.types.unwrapped(subject));
        match pattern.kind {
            PatternKind::Value(value) => match value.kind {
                ast::ExprKind::Name("_") => Some((Pattern::Wildcard, Case::All)),
                ast::ExprKind::None => {
                    (self.check(value, subject).ty != Ty::ERROR).then_some((Pattern::None, Case::None))
                }
                _ => self.value_pattern(value, ty),
            },
            PatternKind::Variant { path, .. } => {
                let checked = self.value_pattern(path, ty)?;
                if matches!(checked.0, Pattern::Variant(_)) {
                    return Some(checked);
                }
                self.report.add(error(Code::BadPattern, span, "only a variant can have fields in a pattern"));
                None
            }
            PatternKind::Range { start, end, inclusive } => {
                if ty != Ty::INT && ty != Ty::ERROR {
                    let message = format!("a range matches an `int`, not {}", self.show(subject));
                    self.report.add(error(Code::BadPattern, span, message));
                    return None;
                }
                let [Some((_, Case::Numbers(first, _))), Some((_, Case::Numbers(end, _)))] =
                    [start, end].map(|end| self.value_pattern(end, ty))
                else {
                    return None;
                };
                let last = if inclusive { Some(end) } else { end.checked_sub(1) }.filter(|&last| first <= last);
                if last.is_none() {
                    let refusal = error(Code::BadPattern, span, "this range is empty, so it never matches");
                    self.report
                        .add(refusal.help("`a..b` goes up from `a` and leaves `b` out, and `a..=b` takes it in"));
                }
                last.map(|last| (Pattern::Range(first, last), Case::Numbers(first, last)))
            }
        }
    }

    /// A literal, a constant or a variant.
    fn value_pattern(&mut self, pattern: &ast::Expr<'a>, ty: Ty) -> Option<(Pattern<'a>, Case<'a>)> {
        let span = self.span(pattern.span);
        if let (ast::ExprKind::Name(name), TyKind::Enum(id)) = (pattern.kind, self.model.types[ty])
            && matches!(self.model.member(Definition::Enum(id), name), Some(Definition::Variant(..)))
        {
            let refusal = error(Code::BadPattern, span, "a variant needs the name of its enum");
            self.report.add(refusal.help(format!("write `{}.{name}`", self.model[id].head.name)));
            return None;
        }
        if let ast::ExprKind::Name(name) = pattern.kind
            && name.starts_with(char::is_lowercase)
            && !self.is_declared(name, span)
        {
            let help = match name {
                "default" | "else" | "other" => "`_` matches the rest",
                _ => "write `_`, with an `if` guard if need be, and use the subject itself",
            };
            self.report.add(
                error(Code::BadPattern, span, format!("a pattern cannot give the value a name, such as `{name}`"))
                    .help(help),
            );
            self.declare_local(name, span, ty, LocalKind::Bound);
            return None;
        }
        let variant = |index: u32| Some((Pattern::Variant(index), Case::Numbers(index.into(), index.into())));
        let value = match self.operand(pattern, false) {
            Operand::Variant(id, index) if self.model.types[ty] == TyKind::Enum(id) => return variant(index),
            Operand::Variant(id, index) => {
                let own = self.model.own_type(Definition::Enum(id))?;
                self.literal(Literal::Variant(id, index), own, span)
            }
            operand => self.value_of(operand, span),
        };
        if !matches!(
            self.model.types[ty],
            TyKind::Enum(_) | TyKind::Int | TyKind::String | TyKind::Bool | TyKind::Error
        ) {
            let message = format!("the only patterns for {} are `none` and `_`", self.show(ty));
            self.report.add(
                error(Code::BadPattern, span, message)
                    .help("test it in a guard, as in `_ if foe is Boss =>`, or with `if let boss = foe as Boss`"),
            );
            return None;
        }
        let value = self.convert(value, ty);
        if !matches!(value.kind, ExprKind::Literal(_) | ExprKind::Const(_) | ExprKind::LocalConst(_) | ExprKind::Error)
        {
            self.report.add(error(
                Code::BadPattern,
                span,
                "a pattern is a literal, a variant, a constant, a range of those or `_`",
            ));
            return None;
        }
        let (literal, case) = match self.constant(value)? {
            Constant::Bool(value) => (Literal::Bool(value), Case::Numbers(value.into(), value.into())),
            Constant::Int(value) => (Literal::Int(value), Case::Numbers(value, value)),
            Constant::Variant { index, fields, .. } if fields.is_empty() => return variant(index),
            Constant::Variant { .. } => return Some((Pattern::Equal(value), Case::Part)),
            Constant::String(text) => {
                let text = &*self.arena.alloc_str(&text);
                (Literal::String(text), Case::Text(text))
            }
            _ => return None,
        };
        Some((Pattern::Equal(self.literal(literal, ty, span)), case))
    }

    fn is_declared(&self, name: &str, span: Span) -> bool {
        let is_member = self.scope.owner.is_some_and(|owner| self.model.member(owner, name).is_some());
        is_member
            || self.scope.find(name).is_some()
            || self.model.top_level_at(name, self.place_of(span)).is_some()
            || self.model.module(name).is_some()
            || self.report.excuses(name, span)
    }

    /// Declares the names in a pattern's parentheses. There is no variant if the pattern is wrong.
    fn bind_fields(
        &mut self,
        names: &[ast::Name<'a>],
        subject: Ty,
        variant: Option<u32>,
        span: Span,
    ) -> Vec<(LocalId, u32)> {
        let (model, ty) = (self.model, self.model.types.unwrapped(subject));
        let mut fields: &[_] = &[];
        if let (TyKind::Enum(id), Some(index)) = (model.types[ty], variant) {
            fields = &model[id].fields[index as usize];
            if fields.len() != names.len() {
                let head = &model[id].variants[index as usize];
                let has = counted(fields.len(), "field");
                let message =
                    format!("`{}.{}` has {has}, but this names {}", model[id].head.name, head.name, names.len());
                let refusal = error(Code::BadPattern, span, message).also_declared(head.span(), "declared here");
                self.report
                    .add(refusal.help("name every field in order, with `_` to skip one, or leave out the parentheses"));
                fields = &[];
            }
        }
        let (mut bindings, mut seen) = (Vec::new(), HashMap::new());
        for (position, &name) in names.iter().enumerate().filter(|(_, name)| name.text != "_") {
            let span = self.span(name.span);
            if let Some(first) = seen.insert(name.text, span) {
                let twice = error(Code::Duplicate, span, format!("`{}` is declared twice", name.text));
                self.report.add(twice.also(first, "first declared here"));
            }
            let declared = fields.get(position).map_or(Ty::ERROR, |&field| self.variable_type(field));
            bindings.push((self.bind(name, model.member_type(ty, declared), LocalKind::Bound), position as u32));
        }
        bindings
    }
}
