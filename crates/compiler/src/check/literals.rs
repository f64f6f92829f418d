//! Expressions whose type depends on their context: array and map literals, `?:` and overloaded library functions.
//!
//! Such an expression is first checked into a [`Draft`], whose leaves are typed but not converted. The context then
//! picks a type, its own or one common to several drafts, and finishes the draft. So nothing is checked twice, and
//! `[[], [1], [2.5]]` needs no annotation.

use bpvm_bytecode::Span;
use bpvm_grammar::ast;

use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::tree::ExprKind;
use crate::types::{Ty, TyKind};
use crate::{Code, with_stack};

pub(super) enum Draft<'a> {
    Done(Typed<'a>),
    Array(Vec<Draft<'a>>, Span),
    /// The value, and the count.
    Repeat(Box<Draft<'a>>, Typed<'a>, Span),
    Map(Vec<[Draft<'a>; 2]>, Span),
    Conditional(Typed<'a>, Box<[Draft<'a>; 2]>, Span),
    Library(&'a str, Span),
}

/// What to do with an element type that nothing decides, as in `[]`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Undecided {
    Refuse,
    /// For a value that is only printed, compared or boxed.
    UseAny,
}

impl Draft<'_> {
    pub fn span(&self) -> Span {
        match *self {
            Draft::Done(value) => value.span,
            Draft::Array(_, span) | Draft::Repeat(.., span) | Draft::Map(_, span) => span,
            Draft::Conditional(.., span) | Draft::Library(_, span) => span,
        }
    }
}

impl<'a> BodyChecker<'a, '_> {
    /// Checks a value whose context needs a `ty`.
    pub(crate) fn check(&mut self, expr: &ast::Expr<'a>, ty: Ty) -> Typed<'a> {
        let draft = self.draft(expr);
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
        let span = self.span(expr.span);
        with_stack(|| match expr.kind {
            ast::ExprKind::Parenthesized(inner) => self.draft(inner),
            ast::ExprKind::Array(items) => Draft::Array(items.iter().map(|item| self.draft(item)).collect(), span),
            ast::ExprKind::Repeat { value, count } => {
                Draft::Repeat(Box::new(self.draft(value)), self.check(count, Ty::INT), span)
            }
            ast::ExprKind::Map(entries) => {
                Draft::Map(entries.iter().map(|(key, value)| [self.draft(key), self.draft(value)]).collect(), span)
            }
            ast::ExprKind::Conditional { condition, then, otherwise } => Draft::Conditional(
                self.check(condition, Ty::BOOL),
                Box::new([self.draft(then), self.draft(otherwise)]),
                span,
            ),
            _ => match self.operand(expr, false) {
                Operand::Library(name) => Draft::Library(name, span),
                operand => Draft::Done(self.value_of(operand, span)),
            },
        })
    }

    pub(super) fn finish_alone(&mut self, draft: Draft<'a>, undecided: Undecided) -> Typed<'a> {
        let ty = match &draft {
            Draft::Done(value) if value.ty != Ty::NONE => return value,
            Draft::Conditional(_, branches, span) => {
                let [then, otherwise] = &**branches;
                self.shared_type(then, otherwise, undecided).unwrap_or_else(|[then, otherwise]| {
                    let message = format!("the two sides of this `?:` have different types: {then} and {otherwise}");
                    self.refuse(error(Code::TypeMismatch, *span, message)).ty
                })
            }
            _ => self.common_type(vec![&draft], draft.span(), undecided),
        };
        self.finish(draft, ty)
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
        let (mut typed, mut library) = (None, None);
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
                Draft::Library(name, _) => library = Some(*name),
            }
        }
        if let Some(name) = library.filter(|_| typed.is_none_or(|ty| ty == Ty::NONE)) {
            typed = Some(self.library_signature(name, None).1);
        }
        with_stack(|| match (typed.map(|ty| (ty, self.model.types[ty])), elements, keys) {
            (Some((Ty::ERROR, _)), ..) => Ty::ERROR,
            (None | Some((Ty::NONE, _)), None, None) if undecided == Undecided::UseAny => Ty::ANY,
            (None | Some((Ty::NONE, _)), None, None) => {
                let refusal = error(Code::CannotInfer, span, "nothing here says what type this is");
                self.refuse(
                    refusal.help("write the type, as in `var items: [int] = [];` or `var target: Actor = none;`"),
                )
                .ty
            }
            (Some((ty, _)), None, None)
            | (Some((ty, TyKind::Array(_))), _, None)
            | (Some((ty, TyKind::Map(..))), None, _) => ty,
            (None, Some(elements), None) => {
                let element = self.common_type(elements, span, undecided);
                self.container_type(TyKind::Array(element), span)
            }
            (None, None, Some(keys)) => {
                let is_loose = keys.is_empty() && undecided == Undecided::UseAny;
                let key = if is_loose { Ty::STRING } else { self.common_type(keys, span, undecided) };
                let value = if key == Ty::ERROR { key } else { self.common_type(values, span, undecided) };
                self.findings.map_keys.push((key, span));
                self.container_type(TyKind::Map(key, value), span)
            }
            _ => Ty::ANY,
        })
    }
}
