//! Cells that are written as in source, such as `[1, 2]`, `Vec2(3, 4)` or the name of a function.
//!
//! A cell is parsed on its own. Its tree is then copied with the positions that it has in the table's file, so the checker's
//! messages and an editor's index point there. Only literals and names are copied, since a table is data.

use std::mem::replace;

use bpvm_grammar::ast::{self, Argument, PrefixOp, Suffix, SuffixKind};
use bpvm_grammar::{Span, parse_input};

use super::{Place, Sheet};
use crate::check::evaluate::{Evaluated, Failure};
use crate::check::names::Operand;
use crate::check::{BodyChecker, Scope, Typed};
use crate::tree::{Arena, ExprKind};
use crate::types::{Ty, TyKind};
use crate::{Diagnostic, with_stack};

const ONLY_DATA: &str = "a cell has only literals and names: give anything else a name, with `const` or `fn`";

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn source_value(&mut self, sheet: &mut Sheet<'_, 'a>, place: Place<'_>, ty: Ty) -> Evaluated {
        let written = self.parse_cell(sheet, place, ty)?;
        // A name means what it does beside the `import`, locals aside.
        let mut scope = Scope::new(sheet.file, self.scope.owner);
        (scope.variable, scope.stands_at) = (self.scope.variable, Some(sheet.import));
        let (outer, errors) = (replace(&mut self.scope, scope), self.report.errors().len());
        let value = self.check_cell(sheet, written, ty);
        let constant = is_data(value).then(|| self.cell_constant(value, &mut sheet.functions));
        self.scope = outer;

        let cell = sheet.span(place.cell.range.clone());
        let is_in_cell = |error: &&mut Diagnostic| {
            error.span().is_some_and(|span| span.file == cell.file && cell.start <= span.start && span.end <= cell.end)
        };
        let expected = format!("this column takes {}", self.show(ty));
        for error in self.report.errors_mut()[errors..].iter_mut().filter(is_in_cell) {
            error.message = format!("{}: {}", sheet.describe(place.row, place.column), error.message);
            error.helps.push(expected.clone());
        }
        match constant {
            Some(constant) => constant.ok_or(Failure::Known),
            None => Err(sheet.mismatch(place, &self.show(ty)).help(ONLY_DATA).into()),
        }
    }

    fn parse_cell(&self, sheet: &Sheet<'_, 'a>, place: Place<'_>, ty: Ty) -> Evaluated<&'a ast::Expr<'a>> {
        let text = &*self.arena.alloc_str(&place.cell.text);
        let parsed = parse_input(self.arena, text);
        let help = match (parsed.tree.value, parsed.errors.first()) {
            (Some(value), None) if parsed.tree.entries.is_empty() => {
                match (Relocation { arena: self.arena, offsets: place.cell.offsets() }).expr(value) {
                    Some(value) => return Ok(value),
                    None => ONLY_DATA.into(),
                }
            }
            _ if text.contains(['\u{201c}', '\u{201d}', '\u{201e}']) => {
                "write a string between straight quotes, `\"`: the spreadsheet has made these ones curly".into()
            }
            _ => format!(
                "write it as in source{}",
                self.example_of(ty).map(|it| format!(", such as `{it}`")).unwrap_or_default()
            ),
        };
        Err(sheet.mismatch(place, &self.show(ty)).help(help).into())
    }

    fn example_of(&self, ty: Ty) -> Option<String> {
        let (types, held) = (&self.model.types, self.model.types.unwrapped(ty));
        Some(match types[held] {
            TyKind::Array(Ty::STRING) => "[\"a\", \"b\"]".into(),
            TyKind::Array(_) => "[a, b]".into(),
            TyKind::Map(..) => "[key: value]".into(),
            TyKind::Vec2 => "Vec2(1, 2)".into(),
            TyKind::Vec3 => "Vec3(1, 2, 3)".into(),
            TyKind::Struct(id) => format!("{}(...)", self.model[id].head.name),
            _ => return None,
        })
    }

    /// A cell may begin with a variant of its column's enum, with no name of the enum before it: `damage(3.0)`.
    fn check_cell(&mut self, sheet: &mut Sheet<'_, 'a>, written: &ast::Expr<'a>, ty: Ty) -> Typed<'a> {
        let held = self.model.types.unwrapped(ty);
        if let TyKind::Enum(id) = self.model.types[held]
            && let ast::ExprKind::Postfix(first, call @ [Suffix { kind: SuffixKind::Call(_), .. }]) = written.kind
            && let ast::ExprKind::Name(name) = first.kind
            && let Some(index) = self.variant_named(sheet, id, name)
        {
            let variant = self.suffixes(Operand::Variant(id, index), self.span(first.span), call, false, held);
            let value = self.value_for(variant, held, self.span(written.span));
            return self.convert(value, ty);
        }
        self.check(written, ty)
    }
}

/// Whether a value has no call in it. The syntax cannot tell one from a struct or a variant.
fn is_data(value: Typed<'_>) -> bool {
    let is_data = |inner| with_stack(|| is_data(inner));
    match value.kind {
        ExprKind::Call(..) | ExprKind::Library(..) => false,
        ExprKind::Wrap(inner) | ExprKind::Upcast(inner) | ExprKind::ToAny(inner) => is_data(inner),
        ExprKind::Unary(_, inner) | ExprKind::Field(inner, _) => is_data(inner),
        ExprKind::Array(items) => items.iter().all(|item| is_data(item)),
        ExprKind::Repeat { value, count } => is_data(value) && is_data(count),
        ExprKind::Map(entries) => entries.iter().all(|(key, value)| is_data(key) && is_data(value)),
        ExprKind::Struct(fields) | ExprKind::Variant(_, fields) => fields.iter().all(|field| is_data(field.value)),
        ExprKind::Changed(base, fields) => is_data(base) && fields.iter().all(|field| is_data(field.value)),
        _ => true,
    }
}

/// Copies the tree of a cell. Each method gives nothing if it meets more than literals and names.
struct Relocation<'a> {
    arena: &'a Arena,
    /// For each position in the cell, the one in the file.
    offsets: Vec<usize>,
}

impl<'a> Relocation<'a> {
    fn expr(&self, expr: &ast::Expr<'a>) -> Option<&'a ast::Expr<'a>> {
        use ast::ExprKind::*;
        let inner = |expr| with_stack(|| self.expr(expr));
        let kind = match expr.kind {
            Int(_) | Float(_) | Bool(_) | None | String(_) | Name(_) => expr.kind,
            Parenthesized(value) => Parenthesized(inner(value)?),
            Prefix(PrefixOp::Negate, value) => Prefix(PrefixOp::Negate, inner(value)?),
            Array(items) => Array(self.list(items, inner)?),
            Repeat { value, count } => Repeat { value: inner(value)?, count: inner(count)? },
            Map(entries) => Map(self.list(entries, |(key, value)| inner(key).zip(inner(value)))?),
            Postfix(first, suffixes) => Postfix(inner(first)?, self.list(suffixes, |suffix| self.suffix(suffix))?),
            _ => return Option::None,
        };
        Some(self.arena.alloc(ast::Expr { kind, span: self.span(expr.span) }))
    }

    fn suffix(&self, suffix: Suffix<'a>) -> Option<Suffix<'a>> {
        let kind = match suffix.kind {
            SuffixKind::Member(name) => SuffixKind::Member(self.name(name)),
            SuffixKind::Call(arguments) => SuffixKind::Call(self.list(arguments, |argument| self.argument(argument))?),
            SuffixKind::Index(_) | SuffixKind::Optional | SuffixKind::MissingMember => return None,
        };
        Some(Suffix { kind, span: self.span(suffix.span) })
    }

    fn argument(&self, argument: Argument<'a>) -> Option<Argument<'a>> {
        let name = argument.name.map(|&name| &*self.arena.alloc(self.name(name)));
        Some(Argument { name, value: with_stack(|| self.expr(argument.value))?, ..argument })
    }

    fn list<T: Copy>(&self, items: &[T], copy: impl Fn(T) -> Option<T>) -> Option<&'a [T]> {
        let copies: Vec<T> = items.iter().map(|&item| copy(item)).collect::<Option<_>>()?;
        Some(self.arena.alloc_slice_copy(&copies))
    }

    fn name(&self, name: ast::Name<'a>) -> ast::Name<'a> {
        ast::Name { span: self.span(name.span), ..name }
    }

    fn span(&self, span: Span) -> Span {
        Span::new(self.offsets[span.start as usize] as u32, self.offsets[span.end as usize] as u32)
    }
}
