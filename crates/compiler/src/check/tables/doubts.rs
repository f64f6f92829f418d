//! Rows that can be read as they stand, but that a spreadsheet or a slip has probably put there. None may pass in silence, and
//! most could also be meant, so they get warnings. A column or a table gets each kind of warning once.

use hashbrown::HashSet;

use super::cells::is_formula_error;
use super::columns::Columns;
use super::{Place, Sheet};
use crate::table::folded;
use crate::table::numbers::{self, Problem};
use crate::table::rows::Row;
use crate::types::Ty;
use crate::{Code, Diagnostic, Report};

/// How a row of totals begins, [folded].
const TOTALS_LABELS: [&str; 5] = ["total", "totals", "subtotal", "grandtotal", "sum"];

pub(super) struct Doubts {
    /// The columns that are read.
    read: HashSet<usize>,
    /// Those of them that have numbers, each with their sum so far.
    sums: Vec<(usize, f64)>,
    rows: usize,
    /// Each kind of warning that has been given, with its column.
    given: HashSet<(Doubt, usize)>,
    /// What to say of the last row, if it looks like the totals of those above.
    totals: Option<Diagnostic>,
    /// Under `;`, a number such as `1,500` has a decimal comma. This is the error for it if other numbers have decimal points.
    lone_comma: Option<Diagnostic>,
    has_decimal_points: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Doubt {
    UnnamedColumn,
    FormulaError,
    SwallowedRows,
    RepeatedHeader,
    LoneCell,
}

impl Doubts {
    pub fn new(columns: &Columns) -> Self {
        let read = columns.fields.iter().map(|&(column, _)| column).chain(columns.key.map(|(column, _)| column));
        let numeric = columns.fields.iter().filter(|(_, target)| target.held == Ty::INT || target.held == Ty::FLOAT);
        let sums = numeric.map(|&(column, _)| (column, 0.0)).collect();
        let (rows, given, totals, lone_comma, has_decimal_points) = Default::default();
        Self { read: read.collect(), sums, rows, given, totals, lone_comma, has_decimal_points }
    }

    /// Looks at the next row, and says whether it is one of data.
    pub fn admits(&mut self, sheet: &Sheet<'_, '_>, row: &Row<'_>, report: &mut Report) -> bool {
        let repeats_header = repeats(&sheet.header.row, row);
        // With one column, the word in the header may well be a value too.
        let is_data = !repeats_header || row.filled().count() == 1;
        for (column, cell) in row.filled() {
            let (doubt, message) = if repeats_header {
                let fate = if is_data { "is read as data" } else { "is left out" };
                (Doubt::RepeatedHeader, format!("this row repeats the header, and {fate}"))
            } else if row.cells.len() == 1 && sheet.header.row.filled().nth(1).is_some() {
                let separator = char::from(sheet.header.separator).escape_default();
                (Doubt::LoneCell, format!("this row has no `{separator}` in it and may be a note, but is read as data"))
            } else if sheet.header.row.get(column).is_none() && !self.read.contains(&column) {
                (Doubt::UnnamedColumn, "this column has no name in the header, so it is ignored".into())
            } else if is_formula_error(&cell.text) && self.read.contains(&column) {
                (
                    Doubt::FormulaError,
                    format!("`{}` is what a formula gives when it fails, and is read as text", cell.text),
                )
            } else if cell.text.contains('\n') && looks_like_rows(sheet, row) {
                (Doubt::SwallowedRows, "this cell has whole rows in it: if its quotes are stray, remove them".into())
            } else {
                continue;
            };
            if self.given.insert((doubt, if repeats_header { row.number } else { column })) {
                report.add(sheet.warning(Place { row: row.number, column, cell }, message));
            }
        }
        if is_data {
            self.note_numbers(sheet, row);
        }
        is_data
    }

    /// Reports what only the whole table shows.
    pub fn finish(self, report: &mut Report) {
        if let Some(totals) = self.totals {
            report.add(totals);
        }
        if let Some(ambiguous) = self.lone_comma.filter(|_| self.has_decimal_points) {
            report.add(ambiguous.help("other numbers in this table have a point for their decimal mark"));
        }
    }

    fn note_numbers(&mut self, sheet: &Sheet<'_, '_>, row: &Row<'_>) {
        let (separator, mut sums_matched) = (sheet.header.separator, 0);
        for (column, sum) in &mut self.sums {
            let Some(cell) = row.get(*column) else { continue };
            let whole = |_| numbers::int(&cell.text, separator).map(|whole| whole as f64);
            let Ok(number) = numbers::float(&cell.text, separator).or_else(whole) else { continue };
            sums_matched += usize::from(number != 0.0 && (number - *sum).abs() <= number.abs() * 1e-9);
            *sum += number;
            if separator == b';' {
                self.has_decimal_points |= numbers::has_decimal_point(&cell.text);
                if self.lone_comma.is_none() && numbers::lone_mark(&cell.text).is_some() {
                    let place = Place { row: row.number, column: *column, cell };
                    self.lone_comma = Some(sheet.bad_number(place, Ty::FLOAT, Problem::Ambiguous));
                }
            }
        }
        self.totals = self.judge_totals(sheet, row, sums_matched);
        self.rows += 1;
    }

    /// `sums_matched` is how many of the row's cells are the sum of those above them. A label alone could be the name of
    /// an item, and sums alone could be chance, so it takes both to make an error.
    fn judge_totals(&self, sheet: &Sheet<'_, '_>, row: &Row<'_>, sums_matched: usize) -> Option<Diagnostic> {
        let (_, first) = row.filled().next().filter(|_| self.rows > 0 && !self.sums.is_empty())?;
        let has_label = TOTALS_LABELS.contains(&folded(&first.text).trim_end_matches(':'));
        let has_sums = self.rows > 1 && sums_matched > 0;
        let has_only_sums = has_sums && sums_matched == row.filled().count() && self.sums.len() < self.read.len();
        let verdict = if has_label && has_sums {
            let message = format!("row {}: expected data, found the totals of the rows above", row.number);
            Diagnostic::error(Code::Table, message).help("remove the row, or move it above the header")
        } else if has_label || has_only_sums {
            let message = format!("row {} looks like the totals of the rows above, and is read as data", row.number);
            Diagnostic::warning(Code::Table, message).help("if so, remove it, or move it above the header")
        } else {
            return None;
        };
        Some(verdict.at(sheet.span(row.range())))
    }
}

/// Whether a row has the header's cells, as where one table was pasted below another.
fn repeats(header: &Row<'_>, row: &Row<'_>) -> bool {
    header
        .filled()
        .map(|(column, cell)| (column, &cell.text))
        .eq(row.filled().map(|(column, cell)| (column, &cell.text)))
}

/// Whether each line of a row would be a whole row but for the quotes. Two stray quotes in one column do that.
fn looks_like_rows(sheet: &Sheet<'_, '_>, row: &Row<'_>) -> bool {
    let (width, separator) = (sheet.header.row.cells.len(), char::from(sheet.header.separator));
    width > 1 && sheet.text[row.range()].lines().all(|line| line.split(separator).count() == width)
}
