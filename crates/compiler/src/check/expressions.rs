//! The way into an expression: each kind of syntax, sent to the rules for it.

use bpvm_bytecode::{FormatSpec, Span};
use bpvm_grammar::ast::{self, StringPart, Suffix, SuffixKind};

use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::tree::{ExprKind, Literal, Piece};
use crate::types::Ty;
use crate::{Code, with_stack};

impl<'a> BodyChecker<'a, '_> {
    /// Checks an expression that need not be a value. `is_called` says that arguments follow it.
    pub(super) fn operand(&mut self, expr: &ast::Expr<'a>, is_called: bool) -> Operand<'a> {
        let span = self.span(expr.span);
        Operand::Value(match expr.kind {
            ast::ExprKind::Name(name) => return self.name(name, span),
            ast::ExprKind::Super => return self.super_operand(span),
            ast::ExprKind::Parenthesized(inner) => return with_stack(|| self.operand(inner, is_called)),
            ast::ExprKind::Postfix(first, suffixes) => return with_stack(|| self.postfix(first, suffixes, is_called)),
            ast::ExprKind::Int(magnitude) => self.int_literal(magnitude.into(), span),
            ast::ExprKind::Float(value) => self.literal(Literal::Float(value), Ty::FLOAT, span),
            ast::ExprKind::Bool(value) => self.literal(Literal::Bool(value), Ty::BOOL, span),
            ast::ExprKind::None => self.literal(Literal::None, Ty::NONE, span),
            ast::ExprKind::String(text) => self.literal(Literal::String(text), Ty::STRING, span),
            ast::ExprKind::Interpolation(parts) => {
                let pieces = self.arena.alloc_slice_fill_iter(parts.iter().map(|part| self.piece(part)));
                self.node(ExprKind::Format(pieces), Ty::STRING, span)
            }
            ast::ExprKind::SelfValue => self.self_value(span),
            ast::ExprKind::New { class, type_arguments: [], arguments } => {
                with_stack(|| self.new_object(class, arguments, span))
            }
            ast::ExprKind::New { .. } | ast::ExprKind::Closure(_) | ast::ExprKind::Match(_) => {
                self.not_built(expr.span)
            }
            ast::ExprKind::Prefix(op, operand) => self.prefix(op, operand, span),
            ast::ExprKind::Chain(first, links) => self.chain(first, links),
            ast::ExprKind::Array(_) | ast::ExprKind::Repeat { .. } | ast::ExprKind::Map(_) => self.infer(expr),
            ast::ExprKind::Conditional { .. } => self.infer(expr),
            ast::ExprKind::Error => self.invalid(span),
        })
    }

    pub(super) fn int_literal(&mut self, value: i128, span: Span) -> Typed<'a> {
        match i64::try_from(value) {
            Ok(value) => self.literal(Literal::Int(value), Ty::INT, span),
            Err(_) => self.refuse(error(Code::BadLiteral, span, "overflow: this number does not fit in an `int`")),
        }
    }

    fn postfix(&mut self, first: &ast::Expr<'a>, suffixes: &[Suffix<'a>], is_called: bool) -> Operand<'a> {
        let call_at =
            |index: usize| suffixes.get(index).map_or(is_called, |next| matches!(next.kind, SuffixKind::Call(_)));
        let mut operand = self.operand(first, call_at(0));
        let mut base_span = self.span(first.span);
        for (index, suffix) in suffixes.iter().enumerate() {
            let span = Span { end: suffix.span.end, ..base_span };
            operand = match suffix.kind {
                SuffixKind::Member(name) => self.member(operand, base_span, name, call_at(index + 1)),
                SuffixKind::Call(arguments) if arguments.iter().any(|argument| argument.is_base) => {
                    Operand::Value(self.not_built(suffix.span))
                }
                SuffixKind::Call(arguments) => Operand::Value(self.call(operand, base_span, arguments, span)),
                SuffixKind::Index(index) => {
                    let base = self.value_of(operand, base_span);
                    Operand::Value(self.index(base, index, span))
                }
                SuffixKind::Optional => Operand::Value(self.not_built(suffix.span)),
                SuffixKind::MissingMember => Operand::Value(self.invalid(span)),
            };
            base_span = span;
        }
        operand
    }

    fn piece(&mut self, part: &StringPart<'a>) -> Piece<'a> {
        let (value, format) = match *part {
            StringPart::Text(text) => return Piece::Text(text),
            StringPart::Value { value, format } => (self.infer_loosely(value), format),
        };
        let Some(format) = format else { return Piece::Value(value, FormatSpec::default()) };
        let spec = FormatSpec::parse(format.text)
            .and_then(|spec| spec.misfit(self.model.types.lower(value.ty)).map_or(Ok(spec), Err));
        match spec {
            Ok(spec) => Piece::Value(value, spec),
            Err(problem) => {
                let refusal = error(Code::BadFormat, self.span(format.span), problem);
                Piece::Value(
                    self.refuse(refusal.help("formats are as in Rust: `{x:.2}`, `{n:04}`, `{s:>8}`")),
                    FormatSpec::default(),
                )
            }
        }
    }
}
