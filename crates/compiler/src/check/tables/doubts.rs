//! Rows that can be read as they stand, but that a spreadsheet or a slip has probably put there. What could well be meant gets
//! a warning, each kind once for a column. [`strays`](super::strays) and [`totals`](super::totals) refuse what could not.

use hashbrown::HashSet;

use super::cells::is_formula_error;
use super::columns::Columns;
use super::strays::Strays;
use super::totals::Totals;
use super::{Place, Sheet};
use crate::table::numbers::{self, Problem};
use crate::table::rows::Row;
use crate::types::Ty;
use crate::{Diagnostic, Report};

pub(super) struct Doubts {
    /// The columns that are read.
    read: HashSet<usize>,
    /// Those of them that have numbers.
    numeric: Vec<usize>,
    /// Each kind of warning that has been given, with its column.
    given: HashSet<(Doubt, usize)>,
    strays: Strays,
    totals: Totals,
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
}

impl Doubts {
    pub fn new(columns: &Columns) -> Self {
        let read = columns.fields.iter().map(|&(column, _)| column).chain(columns.key.map(|(column, _)| column));
        let numeric = columns.fields.iter().filter(|(_, target)| target.held == Ty::INT || target.held == Ty::FLOAT);
        let numeric: Vec<usize> = numeric.map(|&(column, _)| column).collect();
        Self {
            read: read.collect(),
            given: HashSet::new(),
            strays: Strays::new(columns),
            totals: Totals::new(&numeric),
            numeric,
            lone_comma: None,
            has_decimal_points: false,
        }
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
            self.note_decimal_marks(sheet, row);
            self.strays.note(sheet, row);
            self.totals.note(sheet, row, report);
        }
        is_data
    }

    /// Reports what only the whole table shows.
    pub fn finish(self, report: &mut Report) {
        self.strays.finish(report);
        self.totals.finish(report);
        if let Some(ambiguous) = self.lone_comma.filter(|_| self.has_decimal_points) {
            report.add(ambiguous.help("other numbers in this table have a point for their decimal mark"));
        }
    }

    fn note_decimal_marks(&mut self, sheet: &Sheet<'_, '_>, row: &Row<'_>) {
        if sheet.header.separator != b';' {
            return;
        }
        for &column in &self.numeric {
            // A cell that is no number has its own error.
            let Some(cell) = row.get(column).filter(|cell| numbers::either(&cell.text, b';').is_some()) else {
                continue;
            };
            self.has_decimal_points |= numbers::has_decimal_point(&cell.text);
            if self.lone_comma.is_none() && numbers::lone_mark(&cell.text).is_some() {
                let place = Place { row: row.number, column, cell };
                self.lone_comma = Some(sheet.bad_number(place, Ty::FLOAT, Problem::Ambiguous));
            }
        }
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
