//! Expressions whose type depends on their context: array and map literals, `?:`, `match` and overloaded library functions.
//!
//! Such an expression is first checked into a [`Draft`], whose leaves are typed but not converted. The context then
//! picks a type, its own or one common to several drafts, and finishes the draft. So nothing is checked twice, and
//! `[[], [1], [2.5]]` needs no annotation.
//!
//! A closure, or a call of something generic, cannot wait for that, and takes the *expected* type as it is drafted. That is
//! only a hint, and may have gaps. The draft is still converted when it is finished.

use bpvm_bytecode::{Fact, Span};
use bpvm_grammar::ast;

use super::matches::MatchDraft;
use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::tree::ExprKind;
use crate::types::{Ty, TyKind};
use crate::{Code, with_stack};

const OPTIONAL_FROM_CONTEXT: &str =
    "write the type where it is stored, as in `let slot: int? = ...;`, or as the result of its closure";

pub(super) enum Draft<'a> {
    Done(Typed<'a>),
    Array(Vec<Draft<'a>>, Span),
    /// The value, and the count.
    Repeat(Box<Draft<'a>>, Typed<'a>, Span),
    Map(Vec<[Draft<'a>; 2]>, Span),
    Conditional(Typed<'a>, Box<[Draft<'a>; 2]>, Span),
    Match(Box<MatchDraft<'a>>, Span),
    Library(&'a str, Span),
    /// A variant of a generic enum, with gaps among its type arguments.
    Variant(Typed<'a>),
    /// A call that never returns, where a value is wanted. Any type will do for it.
    Leave(Typed<'a>),
}

/// What to do with an element type that nothing decides, as in `[]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Undecided {
    Refuse,
    /// For a value that is only printed, compared or boxed.
    UseAny,
    /// Leave a gap, as [`Ty::UNKNOWN`].
    LeaveOpen,
}

impl Draft<'_> {
    pub fn span(&self) -> Span {
        match *self {
            Draft::Done(value) | Draft::Variant(value) | Draft::Leave(value) => value.span,
            Draft::Array(_, span) | Draft::Repeat(.., span) | Draft::Map(_, span) => span,
            Draft::Conditional(.., span) | Draft::Match(_, span) | Draft::Library(_, span) => span,
        }
    }
}

impl<'a> BodyChecker<'a, '_> {
    /// Checks a value whose context needs a `ty`.
    pub(crate) fn check(&mut self, expr: &ast::Expr<'a>, ty: Ty) -> Typed<'a> {
        let draft = self.draft_for(expr, ty);
        self.finish(draft, ty)
    }

    /// Checks a value that has to show its own type.
    pub(super) fn infer(&mut self, expr: &ast::Expr<'a>) -> Typed<'a> {
        let draft = self.draft(expr);
        self.finish_alone(draft, Undecided::Refuse)
    }

    /// Checks a value of which any type will do.
    pub(crate) fn infer_loosely(&mut self, expr: &ast::Expr<'a>) -> Typed<'a> {
        let draft = self.draft(expr);
        self.finish_alone(draft, Undecided::UseAny)
    }

    pub(super) fn draft(&mut self, expr: &ast::Expr<'a>) -> Draft<'a> {
        self.draft_for(expr, Ty::UNKNOWN)
    }

    pub(super) fn draft_for(&mut self, expr: &ast::Expr<'a>, expected: Ty) -> Draft<'a> {
        match self.draft_or_nothing(expr, expected) {
            Draft::Done(value) if value.ty == Ty::VOID => Draft::Done(self.value_of(Operand::Value(value), value.span)),
            draft => draft,
        }
    }

    /// The same, where `error(...)` may stand for a value.
    pub(super) fn draft_or_leave(&mut self, expr: &ast::Expr<'a>, expected: Ty) -> Draft<'a> {
        match self.draft_or_nothing(expr, expected) {
            Draft::Done(call) if matches!(call.kind, ExprKind::Library(it, _) if it.is(Fact::NeverReturns)) => {
                Draft::Leave(call)
            }
            Draft::Done(value) => Draft::Done(self.value_of(Operand::Value(value), value.span)),
            draft => draft,
        }
    }

    /// The same, where a call may give no value.
    pub(super) fn draft_or_nothing(&mut self, expr: &ast::Expr<'a>, expected: Ty) -> Draft<'a> {
        let span = self.span(expr.span);
        let (key_hint, value_hint) = match self.model.types[self.model.types.unwrapped(expected)] {
            TyKind::Array(element) => (Ty::UNKNOWN, element),
            TyKind::Map(key, value) => (key, value),
            TyKind::Error => (Ty::ERROR, Ty::ERROR),
            _ => (Ty::UNKNOWN, Ty::UNKNOWN),
        };
        with_stack(|| match expr.kind {
            ast::ExprKind::Parenthesized(inner) => self.draft_or_nothing(inner, expected),
            ast::ExprKind::Array(items) => {
                let mut hint = value_hint;
                Draft::Array(items.iter().map(|item| self.draft_sibling(item, &mut hint)).collect(), span)
            }
            ast::ExprKind::Repeat { value, count } => {
                Draft::Repeat(Box::new(self.draft_for(value, value_hint)), self.check(count, Ty::INT), span)
            }
            ast::ExprKind::Map(entries) => {
                let (mut keys, mut values) = (key_hint, value_hint);
                let entry = |&(key, value): &(&ast::Expr<'a>, &ast::Expr<'a>)| {
                    [self.draft_sibling(key, &mut keys), self.draft_sibling(value, &mut values)]
                };
                Draft::Map(entries.iter().map(entry).collect(), span)
            }
            ast::ExprKind::Conditional { condition, then, otherwise } => {
                let (condition, mut hint) = (self.check(condition, Ty::BOOL), expected);
                let branches = [then, otherwise].map(|branch| self.draft_sibling(branch, &mut hint));
                Draft::Conditional(condition, Box::new(branches), span)
            }
            ast::ExprKind::Match(written) => self.match_draft(written, expected, span),
            _ => match self.operand_for(expr, false, expected) {
                Operand::Library(name) => Draft::Library(name, span),
                Operand::Variant(id, index)
                    if !self.model[id].generics.is_empty() && self.model[id].fields[index as usize].is_empty() =>
                {
                    Draft::Variant(self.open_variant(id, index, span))
                }
                Operand::OpenVariant(variant) => Draft::Variant(variant),
                Operand::Value(value) => Draft::Done(value),
                operand => Draft::Done(self.value_for(operand, expected, span)),
            },
        })
    }

    /// Where no whole type is expected of several values that are alike, the first says what to expect of the rest.
    pub(super) fn hint_for_siblings(&self, first: &Draft<'a>, expected: Ty) -> Ty {
        match first {
            Draft::Done(value) if self.model.types.traits(expected).has_unknown && value.ty != Ty::NONE => value.ty,
            _ => expected,
        }
    }

    fn draft_sibling(&mut self, expr: &ast::Expr<'a>, expected: &mut Ty) -> Draft<'a> {
        let draft = self.draft_for(expr, *expected);
        *expected = self.hint_for_siblings(&draft, *expected);
        draft
    }

    pub(super) fn finish_alone(&mut self, draft: Draft<'a>, undecided: Undecided) -> Typed<'a> {
        let ty = match &draft {
            Draft::Done(value) if value.ty != Ty::NONE => return value,
            Draft::Conditional(_, branches, span) => {
                let [then, otherwise] = &**branches;
                self.shared_type(then, otherwise, undecided).unwrap_or_else(|[then, otherwise]| {
                    let message = format!("the two sides of this `?:` have different types: {then} and {otherwise}");
                    let mut refusal = error(Code::TypeMismatch, *span, message);
                    if then == "`none`" || otherwise == "`none`" {
                        refusal = refusal.help(OPTIONAL_FROM_CONTEXT);
                    }
                    self.refuse(refusal).ty
                })
            }
            Draft::Variant(variant) => return self.settle_variant(variant, Ty::UNKNOWN),
            Draft::Match(arms, span) => self.type_of_arms(arms.values().collect(), *span, undecided),
            _ => self.common_type(vec![&draft], draft.span(), undecided),
        };
        self.finish(draft, ty)
    }

    /// Finishes a draft whose context has only a hint for it. If that is an optional, the value is one too.
    pub(super) fn finish_as_hinted(&mut self, draft: Draft<'a>, hint: Ty) -> Typed<'a> {
        let is_void = matches!(draft, Draft::Done(value) if value.ty == Ty::VOID);
        if is_void || !matches!(self.model.types[hint], TyKind::Optional(_)) {
            return self.finish_alone(draft, if hint == Ty::ERROR { Undecided::UseAny } else { Undecided::Refuse });
        }
        let (mut pending, mut values) = (vec![&draft], Vec::new());
        while let Some(next) = pending.pop() {
            match next {
                Draft::Conditional(_, branches, _) => pending.extend(branches.iter().rev()),
                Draft::Match(arms, _) => pending.extend(arms.values().rev()),
                Draft::Done(value) if value.ty == Ty::NONE => {}
                _ => values.push(next),
            }
        }
        let held = self.common_type(values, draft.span(), Undecided::Refuse);
        self.finish(draft, self.model.optional(held))
    }

    /// A type for two values that must be alike, or else their own types, as messages show them.
    pub(super) fn shared_type(
        &mut self,
        left: &Draft<'a>,
        right: &Draft<'a>,
        undecided: Undecided,
    ) -> Result<Ty, [String; 2]> {
        let ty = match (left, right) {
            (Draft::Done(left), Draft::Done(right)) if left.ty == right.ty && left.ty != Ty::NONE => return Ok(left.ty),
            _ => self.common_type(vec![left, right], left.span(), undecided),
        };
        if ty != Ty::ANY {
            return Ok(ty);
        }
        let own = [left, right].map(|draft| self.own_type(draft));
        if own.contains(&Ty::ANY) || own.contains(&Ty::ERROR) || own == [Ty::NONE; 2] {
            Ok(ty)
        } else {
            Err(own.map(|ty| self.show(ty)))
        }
    }

    /// As for the sides of a `?:`, the arms of a `match` have to be alike.
    fn type_of_arms(&mut self, values: Vec<&Draft<'a>>, span: Span, undecided: Undecided) -> Ty {
        let ty = self.common_type(values.clone(), span, undecided);
        if ty != Ty::ANY {
            return ty;
        }
        let values = values.into_iter().filter(|value| !matches!(value, Draft::Leave(_)));
        let own: Vec<(Ty, Span)> = values.map(|value| (self.own_type(value), value.span())).collect();
        let Some(&(first, first_span)) = own.first().filter(|_| own.iter().all(|&(ty, _)| ty != Ty::ANY)) else {
            return ty;
        };
        let Some(&(other, span)) = own.iter().find(|&&(other, _)| other != first && self.join(first, other) == Ty::ANY)
        else {
            return ty;
        };
        let message =
            format!("the arms of this `match` have different types: {} and {}", self.show(first), self.show(other));
        let mut refusal = error(Code::TypeMismatch, span, message).also(first_span, "the first is here");
        if first == Ty::NONE || other == Ty::NONE {
            refusal = refusal.help(OPTIONAL_FROM_CONTEXT);
        }
        self.refuse(refusal).ty
    }

    /// The type of a draft with no context, with gaps for what it does not show.
    pub(super) fn open_type(&mut self, draft: &Draft<'a>) -> Ty {
        self.common_type(vec![draft], draft.span(), Undecided::LeaveOpen)
    }

    /// The type of a draft with no context, for choosing an overload or for a message.
    pub(super) fn own_type(&mut self, draft: &Draft<'a>) -> Ty {
        match draft {
            Draft::Done(value) => value.ty,
            _ => self.common_type(vec![draft], draft.span(), Undecided::UseAny),
        }
    }

    pub(super) fn finish(&mut self, draft: Draft<'a>, ty: Ty) -> Typed<'a> {
        if let Draft::Done(value) = draft {
            return self.convert(value, ty);
        }
        let span = draft.span();
        with_stack(|| {
            let kind = match (draft, self.model.types[ty]) {
                (_, TyKind::Error) => ExprKind::Error,
                (Draft::Array(items, _), TyKind::Array(element)) => ExprKind::Array(
                    self.arena.alloc_slice_fill_iter(items.into_iter().map(|item| self.finish(item, element))),
                ),
                (Draft::Repeat(value, count, _), TyKind::Array(element)) => {
                    ExprKind::Repeat { value: self.finish(*value, element), count }
                }
                (Draft::Map(entries, _), TyKind::Map(key_type, value_type)) => ExprKind::Map(
                    self.arena.alloc_slice_fill_iter(
                        entries
                            .into_iter()
                            .map(|[key, value]| (self.finish(key, key_type), self.finish(value, value_type))),
                    ),
                ),
                (Draft::Conditional(condition, branches, _), _) => {
                    let [then, otherwise] = branches.map(|branch| self.finish(branch, ty));
                    ExprKind::Conditional { condition, then, otherwise }
                }
                (Draft::Match(draft, _), _) => self.finish_match(*draft, ty),
                (Draft::Variant(variant), _) => {
                    let variant = self.settle_variant(variant, ty);
                    return self.convert(variant, ty);
                }
                (Draft::Leave(call), _) => call.kind,
                (draft, TyKind::Optional(inner)) => ExprKind::Wrap(self.finish(draft, inner)),
                (Draft::Library(name, _), _) => {
                    let function = self.library_value(name, Some(ty), span);
                    return self.convert(function, ty);
                }
                (draft, _) => {
                    let value = self.finish_alone(draft, Undecided::UseAny);
                    return self.convert(value, ty);
                }
            };
            self.node(kind, ty, span)
        })
    }

    /// The nearest type common to some drafts. Literals give way to values that have a type already.
    fn common_type(&mut self, mut drafts: Vec<&Draft<'a>>, span: Span, undecided: Undecided) -> Ty {
        let (mut typed, mut library, mut variants) = (None, None, None);
        let (mut elements, mut keys, mut values) = (None::<Vec<_>>, None::<Vec<_>>, Vec::new());
        drafts.reverse();
        while let Some(draft) = drafts.pop() {
            match draft {
                Draft::Done(value) => typed = Some(typed.map_or(value.ty, |ty| self.join(ty, value.ty))),
                Draft::Array(items, _) => elements.get_or_insert_default().extend(items),
                Draft::Repeat(value, ..) => elements.get_or_insert_default().push(&**value),
                Draft::Map(entries, _) => {
                    keys.get_or_insert_default().extend(entries.iter().map(|[key, _]| key));
                    values.extend(entries.iter().map(|[_, value]| value));
                }
                Draft::Conditional(_, branches, _) => drafts.extend(branches.iter().rev()),
                Draft::Match(arms, _) => drafts.extend(arms.values().rev()),
                Draft::Library(name, _) => library = Some(*name),
                Draft::Variant(next) => variants = Some(variants.map_or(next.ty, |ty| self.fill_gaps(ty, next.ty))),
                Draft::Leave(_) => {}
            }
        }
        if let Some(name) = library.filter(|_| typed.is_none_or(|ty| ty == Ty::NONE)) {
            typed = Some(self.library_signature(name, None).1);
        }
        if let Some(ty) = variants.filter(|_| typed.is_none()) {
            typed = Some(if undecided == Undecided::LeaveOpen { ty } else { self.type_of_variants(ty) });
        }
        with_stack(|| match (typed.map(|ty| (ty, self.model.types[ty])), elements, keys) {
            (Some((Ty::ERROR, _)), ..) => Ty::ERROR,
            (None | Some((Ty::NONE, _)), None, None) if undecided == Undecided::UseAny => Ty::ANY,
            (None | Some((Ty::NONE, _)), None, None) if undecided == Undecided::LeaveOpen => Ty::UNKNOWN,
            (None | Some((Ty::NONE, _)), None, None) => {
                let refusal = error(Code::CannotInfer, span, "nothing here says what type this is");
                self.refuse(
                    refusal.help("write the type, as in `var items: [int] = [];` or `var target: Actor = none;`"),
                )
                .ty
            }
            (Some((ty, _)), None, None)
            | (Some((ty, TyKind::Array(_))), _, None)
            | (Some((ty, TyKind::Map(..))), None, _)
            | (Some((ty, TyKind::Optional(_))), ..) => ty,
            (None, Some(elements), None) => {
                let element = self.common_type(elements, span, undecided);
                self.limit_nesting(self.model.intern(TyKind::Array(element)), span)
            }
            (None, None, Some(keys)) => {
                let is_loose = keys.is_empty() && undecided == Undecided::UseAny;
                let key = if is_loose { Ty::STRING } else { self.common_type(keys, span, undecided) };
                let value = if key == Ty::ERROR { key } else { self.common_type(values, span, undecided) };
                if undecided != Undecided::LeaveOpen {
                    self.findings.map_keys.push((key, span));
                }
                self.limit_nesting(self.model.intern(TyKind::Map(key, value)), span)
            }
            _ => Ty::ANY,
        })
    }

    /// Inside their own enum, its type arguments fill what gaps some variants have left. Elsewhere, finishing them as an `any`
    /// will ask for a type.
    fn type_of_variants(&self, open: Ty) -> Ty {
        let own = self.scope.owner.and_then(|owner| self.model.own_type(owner));
        let ty = own.map_or(open, |own| self.fill_gaps(open, own));
        if self.model.types.traits(ty).has_unknown { Ty::ANY } else { ty }
    }

    /// An instance of an enum, with the arguments of another instance of it in its gaps.
    fn fill_gaps(&self, open: Ty, other: Ty) -> Ty {
        let types = &self.model.types;
        if types[open] != types[other] {
            return open;
        }
        let pairs = types.arguments(open).iter().zip(types.arguments(other));
        let arguments = Vec::from_iter(pairs.map(|(&own, &other)| if own == Ty::UNKNOWN { other } else { own }));
        self.model.instance(types[open], &arguments)
    }
}
