//! Notes which row of a table and which field a closure stands under, since a reload tells edited closures apart by those.

use bpvm_bytecode::Reg;

use super::emitter::Emitter;
use crate::tree::{Argument, Expr, ExprKind, Pattern};
use crate::types::{Ty, TyKind};

impl<'a> Emitter<'_, 'a> {
    /// Compiles a value that stands under a field or a parameter.
    pub(super) fn value_under(&mut self, key: impl FnOnce(&Self) -> String, value: &'a Expr<'a>) -> Reg {
        if !self.makes_closures {
            return self.value(value);
        }
        self.keys.push(key(self));
        let register = self.value(value);
        self.keys.pop();
        register
    }

    /// Compiles what is in a row. One with an empty name does not count as a row.
    pub(super) fn in_row<T>(&mut self, name: impl FnOnce(&Self) -> String, compile: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.rows.len();
        if self.makes_closures {
            self.rows.extend(Some(name(self)).filter(|name| !name.is_empty()));
        }
        let result = compile(self);
        self.rows.truncate(outer);
        result
    }

    pub(super) fn in_row_of(&mut self, given: &[Argument<'a>], compile: impl FnOnce(&mut Self)) {
        self.in_row(|emitter| emitter.row_name(given.iter().map(|argument| argument.value)), compile);
    }

    /// The first string or variant that is written out. Numbers are what designers tune, so they name nothing.
    pub(super) fn row_name(&self, values: impl Iterator<Item = &'a Expr<'a>>) -> String {
        let types = &self.model.types;
        let is_name = |ty| ty == Ty::STRING || matches!(types[ty], TyKind::Enum(_));
        let names = values.filter(|value| is_name(types.unwrapped(value.ty)));
        names.map(|value| self.key_text(value)).find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// The text of a map's key, if that is written out.
    pub(super) fn key_text(&self, key: &Expr<'a>) -> String {
        match (key.kind, self.named_constant(key)) {
            (ExprKind::Literal(literal), _) => self.model.literal(literal, self.ty(key.ty)).to_string(),
            (ExprKind::Upcast(inner), _) => self.key_text(inner),
            (_, Some(constant)) => constant.head.name.to_string(),
            _ => String::new(),
        }
    }

    pub(super) fn patterns_text(&self, subject: Ty, patterns: &[Pattern<'a>]) -> String {
        let text = |&pattern: &Pattern<'a>| match (pattern, self.model.types[subject]) {
            (Pattern::Wildcard, _) => "_".to_owned(),
            (Pattern::None, _) => "none".to_owned(),
            (Pattern::Equal(value), _) => self.key_text(value),
            (Pattern::Range(first, last), _) => format!("{first}..={last}"),
            (Pattern::Variant(index), TyKind::Enum(id)) => self.model[id].variants[index as usize].name.to_string(),
            (Pattern::Variant(_), _) => unreachable!("a variant is of an enum"),
        };
        patterns.iter().map(text).collect::<Vec<_>>().join(" | ")
    }
}
