//! The way into an expression: each kind of syntax, sent to the rules for it.

use bpvm_bytecode::{FormatSpec, Span};
use bpvm_grammar::ast::{self, StringPart, Suffix, SuffixKind};

use super::arguments::CallSite;
use super::names::Operand;
use super::{BodyChecker, Typed, error};
use crate::tree::{ExprKind, Literal, Piece};
use crate::types::Ty;
use crate::{Code, with_stack};

impl<'a> BodyChecker<'a, '_> {
    /// Checks an expression that need not be a value. `is_called` says that arguments follow it.
    pub(super) fn operand(&mut self, expr: &ast::Expr<'a>, is_called: bool) -> Operand<'a> {
        self.operand_for(expr, is_called, Ty::UNKNOWN)
    }

    /// The same, with the type that its context [expects](super::literals).
    pub(super) fn operand_for(&mut self, expr: &ast::Expr<'a>, is_called: bool, expected: Ty) -> Operand<'a> {
        let span = self.span(expr.span);
        let operand = self.operand_of_kind(expr, is_called, expected, span);
        self.report_overflow(Some(span));
        operand
    }

    fn operand_of_kind(&mut self, expr: &ast::Expr<'a>, is_called: bool, expected: Ty, span: Span) -> Operand<'a> {
        if self.scope.is_cell
            && let Some(variant) = self.bare_variant(expr, expected)
        {
            return variant;
        }
        Operand::Value(match expr.kind {
            ast::ExprKind::Name(name) => return self.name(name, span),
            ast::ExprKind::Super => return self.super_operand(span),
            ast::ExprKind::Parenthesized(inner) => return with_stack(|| self.operand_for(inner, is_called, expected)),
            ast::ExprKind::Postfix(first, suffixes)
                if let Some((module, name)) = self.qualified_start(first, suffixes) =>
            {
                let base_span = self.span(first.span.to(suffixes[0].span));
                let base = self.qualified_operand(module, name, base_span);
                return with_stack(|| self.suffixes(base, base_span, &suffixes[1..], is_called, expected));
            }
            ast::ExprKind::Postfix(first, suffixes) => {
                let is_first_called = suffixes.first().map_or(is_called, is_call);
                let base = with_stack(|| self.operand(first, is_first_called));
                let known_errors = self.report.errors().len();
                let operand = with_stack(|| self.suffixes(base, self.span(first.span), suffixes, is_called, expected));
                self.explain_hidden_module(first, suffixes, known_errors);
                return operand;
            }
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
            ast::ExprKind::New { class, type_arguments, arguments } => {
                with_stack(|| self.new_object(class, type_arguments, CallSite { arguments, expected, span }))
            }
            ast::ExprKind::Closure(closure) => with_stack(|| self.closure(closure, expected, span)),
            ast::ExprKind::Table(import) => self.table(import, expected, span),
            ast::ExprKind::Prefix(op, operand) => self.prefix(op, operand, expected, span),
            ast::ExprKind::Chain(first, links) => self.chain(first, links, expected),
            ast::ExprKind::Array(_) | ast::ExprKind::Repeat { .. } | ast::ExprKind::Map(_) => self.infer(expr),
            ast::ExprKind::Conditional { .. } | ast::ExprKind::Match(_) => self.infer(expr),
            ast::ExprKind::Error => self.invalid(span),
        })
    }

    pub(super) fn int_literal(&mut self, value: i128, span: Span) -> Typed<'a> {
        match i64::try_from(value) {
            Ok(value) => self.literal(Literal::Int(value), Ty::INT, span),
            Err(_) => self.refuse(error(Code::BadLiteral, span, "overflow: this number does not fit in an `int`")),
        }
    }

    /// Applies what follows an operand. `is_called` and `expected` are for the whole.
    pub(super) fn suffixes(
        &mut self,
        mut operand: Operand<'a>,
        mut base_span: Span,
        suffixes: &[Suffix<'a>],
        is_called: bool,
        expected: Ty,
    ) -> Operand<'a> {
        for (index, suffix) in suffixes.iter().enumerate() {
            let (span, rest) = (Span { end: suffix.span.end, ..base_span }, &suffixes[index + 1..]);
            operand = match suffix.kind {
                SuffixKind::Member(name) => {
                    self.member(operand, base_span, name, rest.first().map_or(is_called, is_call))
                }
                SuffixKind::Call(arguments) => {
                    let expected = if rest.is_empty() { expected } else { Ty::UNKNOWN };
                    let value = self.call(operand, base_span, CallSite { arguments, expected, span });
                    let is_open =
                        matches!(operand, Operand::Variant(..)) && self.model.types.traits(value.ty).has_unknown;
                    if is_open { Operand::OpenVariant(value) } else { Operand::Value(value) }
                }
                SuffixKind::Index(index) => {
                    let base = self.value_of(operand, base_span);
                    Operand::Value(self.index(base, index, span))
                }
                SuffixKind::Optional => {
                    let subject = self.value_of(operand, base_span);
                    return Operand::Value(self.optional_chain(subject, rest, expected));
                }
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
        // A type parameter is formatted as an `any` is, which suits whatever it stands for.
        let value = if self.has_parameters(value.ty) { self.convert(value, Ty::ANY) } else { value };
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

fn is_call(suffix: &Suffix<'_>) -> bool {
    matches!(suffix.kind, SuffixKind::Call(_))
}
