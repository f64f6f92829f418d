//! Splits a table's text into rows and cells.
//!
//! The `csv` crate does the reading. It never refuses anything: a quote that is not closed takes the rest of the file, and
//! text after a closing quote joins the cell. So each cell that it gives is looked for in the text, written as RFC 4180
//! would write it. That finds those mistakes, and also where each cell is, which the crate does not say.

use std::borrow::Cow;
use std::ops::Range;

use csv::{Reader, ReaderBuilder, StringRecord};

/// A row that has something in it.
pub(crate) struct Row<'t> {
    /// As a spreadsheet counts: from 1, with the empty rows, and once for a row whose cells have line breaks.
    pub number: usize,
    /// They end at the fault, if there is one.
    pub cells: Vec<Cell<'t>>,
    pub fault: Option<QuoteFault>,
}

pub(crate) struct Cell<'t> {
    /// Trimmed, and without its quoting.
    pub text: Cow<'t, str>,
    /// Where that text is in the file.
    pub range: Range<usize>,
    is_quoted: bool,
}

/// What is wrong with the quotes of a row's last cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum QuoteFault {
    /// Its closing quote is missing, or is not at its end.
    Unclosed,
    /// A space comes before its opening quote, which therefore quotes nothing.
    AfterSpace,
}

/// The rows of a table, without the empty ones.
pub(crate) struct Rows<'t> {
    text: &'t str,
    reader: Reader<&'t [u8]>,
    record: StringRecord,
    /// Where the last row's last cell ended, and the number of that row.
    end: usize,
    number: usize,
}

impl<'t> Rows<'t> {
    /// Every line of the text must end in a line feed, with or without a carriage return before it.
    pub fn new(text: &'t str, separator: u8) -> Self {
        // The reader would skip a second byte order mark, and then count its positions from before that.
        let end = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        Self { text, reader: builder.from_reader(&text.as_bytes()[end..]), record: StringRecord::new(), end, number: 1 }
    }

    /// Finds the cells of the record that has just been read. The reader has skipped any empty lines before it.
    fn locate_record(&mut self) -> Row<'t> {
        let rest = &self.text[self.end..];
        let line_ends = &rest[..rest.len() - rest.trim_start_matches(['\r', '\n']).len()];
        self.number += line_ends.matches('\n').count();
        let mut row = Row { number: self.number, cells: Vec::with_capacity(self.record.len()), fault: None };
        let mut start = self.end + line_ends.len();
        for value in &self.record {
            let (cell, end) = locate_cell(self.text, start, value);
            row.cells.push(cell);
            (self.end, row.fault) = match end {
                Ok(end) => (end, None),
                Err(fault) => (self.end_of_record(), Some(fault)),
            };
            if row.fault.is_some() {
                break;
            }
            start = self.end + 1;
        }
        row
    }

    /// Where the reader has got to, short of any line end.
    fn end_of_record(&self) -> usize {
        let skipped = self.text.len() - self.text.trim_start_matches('\u{feff}').len();
        self.text[..skipped + self.reader.position().byte() as usize].trim_end_matches(['\r', '\n']).len()
    }
}

impl<'t> Iterator for Rows<'t> {
    type Item = Row<'t>;

    fn next(&mut self) -> Option<Row<'t>> {
        // Reading fails only for I/O, for rows of unequal length and for bytes that are not UTF-8. None can happen here.
        while self.reader.read_record(&mut self.record).ok()? {
            let row = self.locate_record();
            if row.fault.is_some() || row.filled().next().is_some() {
                return Some(row);
            }
        }
        None
    }
}

impl<'t> Row<'t> {
    /// The cells that are not empty, each with its position.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &Cell<'t>)> {
        self.cells.iter().enumerate().filter(|(_, cell)| !cell.text.is_empty())
    }

    /// The cell at a position, unless it is empty or the row stops short of it.
    pub fn get(&self, position: usize) -> Option<&Cell<'t>> {
        self.cells.get(position).filter(|cell| !cell.text.is_empty())
    }

    /// From its first cell to its last.
    pub fn range(&self) -> Range<usize> {
        let (first, last) = (self.cells.first(), self.cells.last());
        first.zip(last).map_or(0..0, |(first, last)| first.range.start..last.range.end)
    }
}

impl Cell<'_> {
    /// Gives the position in the file for each position in its text, the end included.
    pub fn offsets(&self) -> Vec<usize> {
        let (mut offsets, mut next) = (Vec::with_capacity(self.text.len() + 1), self.range.start);
        for byte in self.text.bytes() {
            offsets.push(next);
            next += if self.is_quoted && byte == b'"' { 2 } else { 1 };
        }
        offsets.push(next);
        offsets
    }
}

/// White space, and the characters that show as nothing, which come along with text that is pasted.
pub(crate) fn is_blank(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{2060}' | '\u{feff}')
}

/// The cell that begins at `start` and that the reader gave as `value`, and where it ends.
fn locate_cell<'t>(text: &'t str, start: usize, value: &str) -> (Cell<'t>, Result<usize, QuoteFault>) {
    let rest = &text[start..];
    let Some(inside) = rest.strip_prefix('"') else {
        let cell = trimmed(text, start..start + value.len(), false);
        let end = if cell.text.starts_with('"') { Err(QuoteFault::AfterSpace) } else { Ok(start + value.len()) };
        return (cell, end);
    };
    // Spaces after the closing quote do no harm, and the reader has added them to the value.
    let written = value.trim_end_matches(is_blank).replace('"', "\"\"");
    let spaces = value.len() - value.trim_end_matches(is_blank).len();
    let after_text = inside.strip_prefix(&written).map(|after| after.trim_start_matches(is_blank));
    match after_text.filter(|after| after.starts_with('"')) {
        Some(_) => {
            let content = start + 1..start + 1 + written.len();
            (trimmed(text, content.clone(), true), Ok(content.end + spaces + 1))
        }
        None => {
            let line = rest.lines().next().unwrap_or(rest);
            (trimmed(text, start..start + line.len(), false), Err(QuoteFault::Unclosed))
        }
    }
}

fn trimmed(text: &str, range: Range<usize>, is_quoted: bool) -> Cell<'_> {
    let start = range.end - text[range.clone()].trim_start_matches(is_blank).len();
    let written = text[start..range.end].trim_end_matches(is_blank);
    let text = if is_quoted && written.contains('"') { written.replace("\"\"", "\"").into() } else { written.into() };
    Cell { text, range: start..start + written.len(), is_quoted }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn read(text: &str) -> Vec<(usize, Vec<String>, Option<QuoteFault>)> {
        let texts = |row: &Row<'_>| row.cells.iter().map(|cell| cell.text.to_string()).collect();
        Rows::new(text, b',').map(|row| (row.number, texts(&row), row.fault)).collect()
    }

    #[test]
    fn rows_are_numbered_as_in_a_spreadsheet() {
        let numbers = read("\r\na,b\r\n,\r\n\r\n\"two\r\nlines\",c\r\nd").into_iter().map(|(number, ..)| number);
        assert_eq!(Vec::from_iter(numbers), [2, 5, 6]);
    }

    #[test]
    fn quotes_that_the_reader_forgives_are_faults() {
        for text in ["a,\"b\nc,d\n", "a,\"b\"c,d", "a,\"", "a,\"b\"\"", "a,\"b\nc,\"d\"\n", "a,\"b\" \"c\""] {
            assert_eq!(read(text)[0].2, Some(QuoteFault::Unclosed), "{text:?}");
        }
        assert_eq!(read("a, \"b,c\"")[0].2, Some(QuoteFault::AfterSpace));
        assert_eq!(read("5\" nail,\" b \" ,c"), [(1, vec!["5\" nail".into(), "b".into(), "c".into()], None)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn what_a_writer_quotes_is_read_back(rows in prop::collection::vec(["a[é\" ,\n]{0,4}b", "[é\",]{0,3}"], 0..4)) {
            let mut writer = csv::Writer::from_writer(Vec::new());
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
            let expected = rows.into_iter().zip(1..).map(|(row, number)| (number, row.to_vec(), None));
            prop_assert_eq!(read(&text), Vec::from_iter(expected));
        }

        #[test]
        fn any_text_gives_cells_that_are_where_they_say(text in "([aé\" ,\n\u{feff}]|\r\n){0,14}") {
            for cell in Rows::new(&text, b',').flat_map(|row| row.cells) {
                let offsets = cell.offsets();
                prop_assert_eq!(offsets.last(), Some(&cell.range.end));
                for (position, character) in cell.text.char_indices() {
                    prop_assert!(text[offsets[position]..].starts_with(character));
                }
            }
        }
    }
}
