//! Cells that are written as in source, such as `[1, 2]`, `Vec2(3, 4)` or the name of a function.
//!
//! A cell is parsed on its own. Its tree is then copied with the positions that it has in the table's file, so the checker's
//! messages and an editor's index point there. Only literals and names are copied, since a table is data.

use std::cell::Cell;
use std::mem::replace;

use bpvm_bytecode::Builtin;
use bpvm_bytecode::disasm::abridged;
use bpvm_grammar::ast::{self, Argument, PrefixOp, Suffix, SuffixKind};
use bpvm_grammar::{Span, parse_input};

use super::{Place, Sheet};
use crate::check::evaluate::{Evaluated, Failure};
use crate::check::names::Operand;
use crate::check::written::built_in_type;
use crate::check::{BodyChecker, Scope, Typed, error};
use crate::model::Definition;
use crate::table::numbers;
use crate::tree::{Arena, ExprKind};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic, with_stack};

const ONLY_DATA: &str = "a cell has only literals and names: give anything else a name, with `const` or `fn`";

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn source_value(&mut self, sheet: &mut Sheet<'_, 'a>, place: Place<'_>, ty: Ty) -> Evaluated {
        let written = self.parse_cell(sheet, place, ty)?;
        // A name means what it does beside the `import`, locals aside.
        let mut scope = Scope::new(sheet.file, self.scope.owner);
        (scope.variable, scope.stands_at) = (self.scope.variable, Some(sheet.import));
        scope.is_cell = true;
        let (outer, errors) = (replace(&mut self.scope, scope), self.report.errors().len());
        let value = self.check(written, ty);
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

    fn parse_cell(&self, sheet: &mut Sheet<'_, 'a>, place: Place<'_>, ty: Ty) -> Evaluated<&'a ast::Expr<'a>> {
        let text = self.text_to_parse(sheet, &place.cell.text, ty);
        let parsed = parse_input(self.arena, text);
        let help = match (parsed.tree.value, parsed.errors.first()) {
            (Some(value), None) if parsed.tree.entries.is_empty() => {
                let (offsets, has_decimal_commas) = (place.cell.offsets(), sheet.header.separator == b';');
                let relocation =
                    Relocation { arena: self.arena, text, offsets, has_decimal_commas, split_number: Cell::new(None) };
                match (relocation.expr(value), relocation.split_number.get()) {
                    (Some(value), None) => return Ok(value),
                    (Some(_), Some(number)) => {
                        let problem =
                            format!("`{number}` is ambiguous: it could be read in two ways, as one number or as two");
                        let help = "write one number as in source, such as `1500` or `0.5`, and put a space after a comma between two";
                        return Err(sheet.error(place, problem).help(help).into());
                    }
                    (None, _) => ONLY_DATA.into(),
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

    /// A cell may begin with a variant that is spelled with spaces or `-`, as in `big hit(2)`. Each byte of those becomes `_`,
    /// which gives the parser one name and leaves every position as it was.
    fn text_to_parse(&self, sheet: &mut Sheet<'_, 'a>, text: &str, ty: Ty) -> &'a str {
        if let TyKind::Enum(id) = self.model.types[self.model.types.unwrapped(ty)]
            && let Some((before, _)) = text.split_once('(')
            && self.variant_named(sheet, id, before).is_some()
        {
            let (name, mut joined) = (before.trim_end(), String::new());
            for character in name.chars() {
                if character.is_alphanumeric() {
                    joined.push(character);
                } else {
                    joined.push_str(&"_".repeat(character.len_utf8()));
                }
            }
            return self.arena.alloc_str(&(joined + &text[name.len()..]));
        }
        self.arena.alloc_str(text)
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

    /// Wherever a cell expects an enum, a variant needs no name of the enum before it: `[damage(3), stun]`. This gives nothing
    /// for any other expression.
    pub(in crate::check) fn bare_variant(&mut self, expr: &ast::Expr<'a>, expected: Ty) -> Option<Operand<'a>> {
        let (model, held) = (self.model, self.model.types.unwrapped(expected));
        let TyKind::Enum(id) = model.types[held] else { return None };
        let (first, call) = match expr.kind {
            ast::ExprKind::Postfix(first, call @ [Suffix { kind: SuffixKind::Call(_), .. }]) => (first, call),
            _ => (expr, &[][..]),
        };
        let ast::ExprKind::Name(name) = first.kind else { return None };
        let span = self.span(first.span);
        let member = self.scope.owner.and_then(|owner| model.member(owner, name)).filter(|&it| model.is_static(it));
        let declared = member.or_else(|| model.top_level_at(name, self.place_of(span)));
        // A constant may hold a variant, and its name means what it does in source.
        if call.is_empty() && matches!(declared, Some(Definition::Variable(_))) {
            return None;
        }
        let Some(index) = self.find_variant(id, name) else {
            // In a column of `any`, the enum is only a guess from the elements before this one.
            let is_built_in = built_in_type(name).is_some() || Builtin::constant(name).is_some();
            if declared.is_some() || is_built_in || self.overloads(None, name).next().is_some() {
                return None;
            }
            let message = format!("expected {}, found `{}`", self.any_variant(id), abridged(name));
            let names = model[id].variants.iter().map(|variant| &*variant.name);
            return Some(Operand::Value(self.refuse(error(Code::UnknownName, span, message).suggest(name, names))));
        };
        if *model[id].variants[index as usize].name == *name {
            self.index_use(span, Definition::Variant(id, index));
        }
        Some(with_stack(|| self.suffixes(Operand::Variant(id, index), span, call, false, held)))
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
    text: &'a str,
    /// For each position in the cell, the one in the file.
    offsets: Vec<usize>,
    /// Whether the table's own numbers may have a comma for their decimal mark.
    has_decimal_commas: bool,
    /// Two neighbours in a list that were probably meant as one number.
    split_number: Cell<Option<&'a str>>,
}

impl<'a> Relocation<'a> {
    fn expr(&self, expr: &ast::Expr<'a>) -> Option<&'a ast::Expr<'a>> {
        use ast::ExprKind::*;
        let inner = |expr| with_stack(|| self.expr(expr));
        let kind = match expr.kind {
            Int(_) | Float(_) | Bool(_) | None | String(_) | Name(_) => expr.kind,
            Parenthesized(value) => Parenthesized(inner(value)?),
            Prefix(PrefixOp::Negate, value) => Prefix(PrefixOp::Negate, inner(value)?),
            Array(items) => {
                self.look_for_split_number(items.iter().map(|item| item.span).collect());
                Array(self.list(items, inner)?)
            }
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
            SuffixKind::Call(arguments) => {
                self.look_for_split_number(arguments.iter().map(|argument| argument.value.span).collect());
                SuffixKind::Call(self.list(arguments, |argument| self.argument(argument))?)
            }
            SuffixKind::Index(_) | SuffixKind::Optional | SuffixKind::MissingMember => return None,
        };
        Some(Suffix { kind, span: self.span(suffix.span) })
    }

    fn argument(&self, argument: Argument<'a>) -> Option<Argument<'a>> {
        let name = argument.name.map(|&name| &*self.arena.alloc(self.name(name)));
        Some(Argument { name, value: with_stack(|| self.expr(argument.value))?, ..argument })
    }

    /// In source, `[1,500]` has two elements, and so it has here. But nobody means two by `1,000`, nor by `1,500` or `0,5` in a
    /// list whose other commas have a space after them.
    fn look_for_split_number(&self, items: Vec<Span>) {
        let has_spaces = items.windows(2).any(|pair| self.text[pair[0].end as usize..].starts_with(", "));
        for pair in items.windows(2) {
            let both = &self.text[pair[0].to(pair[1]).range()];
            let Some((left, right)) = both.split_once(',') else { continue };
            if !numbers::is_digits(left.trim_start_matches('-')) || !numbers::is_digits(right) {
                continue;
            }
            let has_leading_zero = right.len() > 1 && right.starts_with('0');
            let reads_as_one = self.has_decimal_commas || numbers::lone_mark(both).is_some();
            if has_leading_zero || has_spaces && reads_as_one {
                return self.split_number.set(Some(both));
            }
        }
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
