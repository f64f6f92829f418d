//! Rows of totals, which a spreadsheet saves like any other.
//!
//! A label alone could be the name of an item, and a sum alone could be chance, as in 1, 2, 3. So it takes two signs to make an
//! error: the sums, and either a label or the lack of the text that every row above has.

use super::Sheet;
use crate::table::rows::Row;
use crate::table::{folded, numbers};
use crate::{Code, Diagnostic, Report};

/// How a row of totals begins, [folded], in the languages that spreadsheets most often write it in.
const LABELS: [&str; 16] = [
    "total",
    "totals",
    "subtotal",
    "grandtotal",
    "sum",
    "summe",
    "gesamt",
    "ergebnis",
    "somme",
    "suma",
    "totale",
    "totaal",
    "итого",
    "合計",
    "合计",
    "总计",
];
/// A spreadsheet adds the exact numbers and saves the rounded ones, so a sum of fractions may be off by this share.
const ROUNDING: f64 = 0.01;

pub(super) struct Totals {
    /// The columns that have numbers, each with their sum so far.
    sums: Vec<(usize, f64)>,
    rows: usize,
    /// Whether each row so far has something outside those columns.
    all_have_text: bool,
    /// What to say of the latest row, if it turns out to be the last.
    if_last: Option<Diagnostic>,
}

impl Totals {
    pub fn new(numeric: &[usize]) -> Self {
        let sums = numeric.iter().map(|&column| (column, 0.0)).collect();
        Self { sums, rows: 0, all_have_text: true, if_last: None }
    }

    /// A labelled row is refused wherever it is, since it may be a subtotal, or have notes below it.
    pub fn note(&mut self, sheet: &Sheet<'_, '_>, row: &Row<'_>, report: &mut Report) {
        if self.sums.is_empty() {
            return;
        }
        let (mut numbers, mut sums) = (0, 0);
        for (column, sum) in &mut self.sums {
            let Some(cell) = row.get(*column) else { continue };
            let Some(number) = numbers::either(&cell.text, sheet.header.separator) else { continue };
            numbers += 1;
            sums += usize::from(is_sum(number, *sum));
            *sum += number;
        }
        let has_text = row.filled().count() > numbers;
        let has_label = self.rows > 0 && row.filled().next().is_some_and(|(_, first)| is_label(&first.text));
        let has_sums = self.rows > 1 && sums > 0;
        let refusal = || {
            let message = format!("row {}: expected data, found the totals of the rows above", row.number);
            let refusal = Diagnostic::error(Code::Table, message).at(sheet.span(row.range()));
            refusal.help("remove the row, or move it above the header")
        };
        self.if_last = None;
        if has_label && has_sums {
            report.add(refusal());
        } else if has_sums && sums == numbers && !has_text && self.all_have_text {
            self.if_last = Some(refusal());
        } else if has_label {
            let message = format!("row {} looks like the totals of the rows above, and is read as data", row.number);
            let warning = Diagnostic::warning(Code::Table, message).at(sheet.span(row.range()));
            self.if_last = Some(warning.help("if so, remove it, or move it above the header"));
        }
        self.all_have_text &= has_text;
        self.rows += 1;
    }

    pub fn finish(self, report: &mut Report) {
        if let Some(verdict) = self.if_last {
            report.add(verdict);
        }
    }
}

fn is_sum(number: f64, sum: f64) -> bool {
    let is_whole = number.fract() == 0.0 && sum.fract() == 0.0;
    let slack = if is_whole { 0.0 } else { number.abs() * ROUNDING };
    number != 0.0 && (number - sum).abs() <= slack
}

/// A label may go on, as `Total cost:` does.
fn is_label(text: &str) -> bool {
    let first_word = text.split([' ', ':']).next().unwrap_or(text);
    [text.trim_end_matches(':'), first_word].into_iter().any(|label| LABELS.contains(&&*folded(label)))
}
