//! The value of a cell that is not empty, by the type of its column.

use bpvm_bytecode::Constant;
use bpvm_bytecode::disasm::abridged;

use super::{Place, Sheet};
use crate::Diagnostic;
use crate::check::BodyChecker;
use crate::check::evaluate::{Evaluated, Failure};
use crate::model::{Definition, EnumId};
use crate::table::folded;
use crate::table::numbers::{self, Problem};
use crate::types::{Ty, TyKind};

/// What a spreadsheet saves for a formula that has failed.
const FORMULA_ERRORS: [&str; 10] =
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"];

pub(super) fn is_formula_error(text: &str) -> bool {
    FORMULA_ERRORS.contains(&text)
}

impl<'a> BodyChecker<'a, '_> {
    pub(super) fn cell_value(&mut self, sheet: &mut Sheet<'_, 'a>, place: Place<'_>, ty: Ty) -> Evaluated {
        let (text, separator, held) = (&*place.cell.text, sheet.header.separator, self.model.types.unwrapped(ty));
        match self.model.types[held] {
            TyKind::Error => Err(Failure::Known),
            TyKind::String if text.contains('\r') => Ok(Constant::String(text.replace("\r\n", "\n").into())),
            TyKind::String => Ok(Constant::String(text.into())),
            _ if is_formula_error(text) => {
                let refusal = sheet.mismatch(place, &self.show(ty));
                Err(refusal.help("the formula in this cell has failed: mend it in the spreadsheet").into())
            }
            TyKind::Enum(id) if let Some(index) = self.variant_named(sheet, id, text) => {
                self.variant_cell(sheet, place, held, id, index)
            }
            _ if text.eq_ignore_ascii_case("none") && self.model.types.is_nullable(ty) => Ok(Constant::None),
            TyKind::Bool => match &*text.to_ascii_lowercase() {
                "true" | "yes" | "1" => Ok(Constant::Bool(true)),
                "false" | "no" | "0" => Ok(Constant::Bool(false)),
                _ => Err(sheet.mismatch(place, "`true`, `false`, `yes`, `no`, `1` or `0`").into()),
            },
            TyKind::Int => numbers::int(text, separator)
                .map(Constant::Int)
                .map_err(|why| sheet.bad_number(place, held, why).into()),
            TyKind::Float => numbers::float(text, separator)
                .map(Constant::Float)
                .map_err(|why| sheet.bad_number(place, held, why).into()),
            // Only what has a dot or parentheses can be source for a variant.
            TyKind::Enum(id) if !text.contains(['.', '(']) => {
                let expected = self.any_variant(id);
                let names = self.model[id].variants.iter().map(|variant| &*variant.name);
                Err(sheet.mismatch(place, &expected).suggest(text, names).into())
            }
            _ => self.source_value(sheet, place, ty),
        }
    }

    /// What a message says was expected, where a name is no variant of an enum.
    pub(super) fn any_variant(&self, id: EnumId) -> String {
        let listed = Vec::from_iter(self.model[id].variants.iter().map(|variant| &*variant.name)).join(", ");
        format!("a variant of `{}` ({})", self.model[id].head.name, abridged(&listed))
    }

    /// The position of the variant that a cell names.
    pub(super) fn variant_named(&self, sheet: &mut Sheet<'_, 'a>, id: EnumId, text: &str) -> Option<u32> {
        *sheet.variants.entry((id, text.into())).or_insert_with(|| self.find_variant(id, text))
    }

    /// A variant's very name counts first, then a loose spelling of that, and then an old name. A spelling that fits two
    /// variants names neither.
    pub(super) fn find_variant(&self, id: EnumId, text: &str) -> Option<u32> {
        let variants = || self.model[id].variants.iter().zip(0..);
        if let Some((_, index)) = variants().find(|(variant, _)| *variant.name == *text) {
            return Some(index);
        }
        let wanted = folded(text);
        let mut found: Vec<_> = variants().filter(|(variant, _)| folded(&variant.name) == wanted).collect();
        if found.is_empty() {
            found.extend(
                variants().filter(|(variant, _)| variant.annotations.was.iter().any(|old| folded(old) == wanted)),
            );
        }
        if let [(_, index)] = found[..] { Some(index) } else { None }
    }

    /// A cell that is only the name of a variant. One with fields needs its parentheses, as in source.
    fn variant_cell(&mut self, sheet: &Sheet<'_, 'a>, place: Place<'_>, ty: Ty, id: EnumId, index: u32) -> Evaluated {
        let (model, span) = (self.model, sheet.span(place.cell.range.clone()));
        let name = &model[id].variants[index as usize].name;
        if !model[id].fields[index as usize].is_empty() {
            return Err(sheet.mismatch(place, &format!("`{name}(...)`, with its fields")).into());
        }
        if **name == *place.cell.text {
            self.index_use(span, Definition::Variant(id, index));
        }
        model.variant(ty, index, Default::default()).ok_or(Failure::Known)
    }
}

impl Sheet<'_, '_> {
    pub(super) fn mismatch(&self, place: Place<'_>, expected: &str) -> Diagnostic {
        self.error(place, format!("expected {expected}, found `{}`", abridged(&place.cell.text)))
    }

    pub(super) fn bad_number(&self, place: Place<'_>, ty: Ty, problem: Problem) -> Diagnostic {
        let text = &*place.cell.text;
        let mismatch = self.mismatch(place, if ty == Ty::INT { "a whole number" } else { "a number" });
        match problem {
            Problem::NotANumber | Problem::NotWhole => mismatch,
            Problem::Ambiguous => {
                let thousands = text.replace(['.', ','], "");
                let fraction = text.trim_end_matches('0').trim_end_matches(['.', ',']).replace(',', ".");
                let problem =
                    format!("`{text}` is ambiguous: it could be read in two ways, as {thousands} or as {fraction}");
                let fraction =
                    if self.header.separator == b';' { text.replace('.', ",") } else { text.replace(',', ".") };
                self.error(place, problem).help(format!("write `{thousands}`, or `{fraction}0` with a fourth decimal"))
            }
            Problem::DecimalComma => {
                mismatch.help("a comma is a decimal mark only where `;` separates the cells: write a point")
            }
            Problem::Percent => mismatch.help("`50%` could mean 0.5 or 50: format the column as plain numbers"),
            Problem::Currency => mismatch.help("leave out the currency sign: format the column as plain numbers"),
            Problem::OutOfRange if ty == Ty::INT => mismatch.help("it is too large for an `int`, which has 64 bits"),
            Problem::OutOfRange => mismatch.help("it is too large for a `float`"),
            Problem::Rounded => mismatch
                .help("the spreadsheet has saved only its first digits: format the column as text, and enter it again"),
        }
    }
}
