//! Two mistakes that leave a row well formed, and that only the other rows give away:
//!
//! - A note among the data. A spreadsheet pads it with empty cells, so it looks like a row of defaults.
//! - A cell that a comma has split, in a row whose last cell is empty. That one moves past the header without a trace.

use hashbrown::HashMap;

use super::columns::Columns;
use super::{Place, Sheet};
use crate::table::numbers;
use crate::table::rows::{Cell, Row};
use crate::types::Ty;
use crate::{Diagnostic, Report};

/// A name such as `ring of fire` has fewer words than this.
const WORDS_OF_A_NOTE: usize = 4;
/// A date has at least this many digits, and `potion 2` has fewer.
const DIGITS_OF_A_DATE: usize = 4;

pub(super) struct Strays {
    /// The columns of strings. In any other, a note is an error already.
    texts: HashMap<usize, TextColumn>,
    /// The error for the first row that is longer than the header and seems to have a split cell.
    split: Option<Diagnostic>,
    /// Whether some row is no longer than the header. If none is, the rows simply end in a separator.
    has_fitting_row: bool,
}

/// A sentence is out of place only in a column whose other cells are single words, as keys are.
#[derive(Default)]
struct TextColumn {
    has_words: bool,
    has_phrases: bool,
    /// The error for the first row that has only this cell, with what reads like a note in it.
    note: Option<Diagnostic>,
}

impl Strays {
    pub fn new(columns: &Columns) -> Self {
        let types = columns.fields.iter().map(|(column, target)| (*column, target.held)).chain(columns.key);
        let texts = types.filter(|&(_, ty)| ty == Ty::STRING).map(|(column, _)| (column, TextColumn::default()));
        Self { texts: texts.collect(), split: None, has_fitting_row: false }
    }

    pub fn note(&mut self, sheet: &Sheet<'_, '_>, row: &Row<'_>) {
        self.look_for_note(sheet, row);
        if row.cells.len() <= sheet.header.row.cells.len() {
            self.has_fitting_row = true;
        } else if self.split.is_none() && sheet.header.separator == b',' {
            self.split = split_cell(sheet, row);
        }
    }

    pub fn finish(self, report: &mut Report) {
        let notes = self.texts.into_iter().filter(|(_, text)| text.has_words && !text.has_phrases);
        if let Some((_, note)) = notes.filter_map(|(column, text)| Some((column, text.note?))).min_by_key(|it| it.0) {
            report.add(note);
        }
        if let Some(split) = self.split.filter(|_| self.has_fitting_row) {
            report.add(split);
        }
    }

    /// Notes are typed at the left, so only the first cell of a row counts.
    fn look_for_note(&mut self, sheet: &Sheet<'_, '_>, row: &Row<'_>) {
        let Some((column, cell)) = row.filled().next() else { return };
        let Some(text) = self.texts.get_mut(&column) else { return };
        if row.filled().count() > 1 {
            let is_phrase = cell.text.contains(char::is_whitespace);
            text.has_phrases |= is_phrase;
            text.has_words |= !is_phrase;
        } else if text.note.is_none() && reads_like_a_note(&cell.text) {
            let refusal =
                sheet.error(Place { row: row.number, column, cell }, "expected data, found what looks like a note");
            text.note = Some(
                refusal.help("remove it or move it above the header; if it is data, fill another cell of its row"),
            );
        }
    }
}

fn reads_like_a_note(text: &str) -> bool {
    let (words, digits) = (text.split_whitespace().count(), text.chars().filter(char::is_ascii_digit).count());
    let has_marks = text.starts_with(['#', '/', '*', '(']) || text.contains(": ");
    words >= WORDS_OF_A_NOTE || words > 1 && (has_marks || digits >= DIGITS_OF_A_DATE)
}

/// The error for the first two cells that read as one with the comma between them: `1,500` or `Axe, great`.
fn split_cell(sheet: &Sheet<'_, '_>, row: &Row<'_>) -> Option<Diagnostic> {
    let gap = |left: &Cell<'_>, right: &Cell<'_>| &sheet.text[left.range.end..right.range.start];
    // Some people put a space after every comma.
    let has_tight_commas = sheet.header.row.cells.windows(2).any(|pair| gap(&pair[0], &pair[1]) == ",");
    for (column, cell) in row.filled() {
        let Some(next) = row.get(column + 1) else { continue };
        let joined = &sheet.text[cell.range.start..next.range.end];
        let is_phrase = has_tight_commas && gap(cell, next) == ", " && !numbers::looks_like_one(&next.text);
        if is_phrase || numbers::lone_mark(joined).is_some() {
            let problem = "this row has more cells than the header, so the comma after this one may have split it";
            let help =
                "put a cell that has a `,` in it in quotes; if these are two cells, remove the last `,` of the row";
            return Some(sheet.error(Place { row: row.number, column, cell }, problem).help(help));
        }
    }
    None
}
