//! Finds a table's header. The same search finds its separator, which is the one that splits some row into field names.

use super::rows::{Row, Rows};
use super::{has_extension, numbers};

/// How many rows may come before the header.
pub(crate) const SEARCHED_ROWS: usize = 1_000;
/// How far past a row of field names the search goes on, in case that was a title which happens to be one.
const ROWS_PAST_A_TITLE: usize = 20;

/// How a cell compares with the names that a header can have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Likeness {
    Name,
    /// It is one slip of typing away from a name.
    Slip,
    Unlike,
}

pub(crate) struct Header<'t> {
    pub separator: u8,
    pub row: Row<'t>,
}

/// How much a row looks like a header. The fields are in the order of their weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    is_mostly_names: bool,
    names: usize,
    slips: usize,
}

/// The separators that a file may have, the likeliest first. Excel can name one in a first line such as `sep=;`.
pub(crate) fn separators(path: &str, text: &str) -> Vec<u8> {
    let usual = if has_extension(path, "tsv") { b"\t,;" } else { b",;\t" };
    match text.trim_start_matches('"').as_bytes() {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', named, ..] if usual.contains(named) => vec![*named],
        _ => usual.to_vec(),
    }
}

/// The first row that is mostly field names, unless that is only a title. If the table has more columns of notes than of
/// fields, it is the row that has the most names.
pub(crate) fn find<'t>(text: &'t str, separators: &[u8], compare: impl Fn(&str) -> Likeness) -> Option<Header<'t>> {
    let mut best: Option<(Score, Header<'t>)> = None;
    for &separator in separators {
        let mut rows = Rows::new(text, separator).take(SEARCHED_ROWS).peekable();
        while let Some(row) = rows.next() {
            if let Some((Score { is_mostly_names: true, .. }, Header { row: first, .. })) = &best {
                if row.number > first.number + ROWS_PAST_A_TITLE {
                    break;
                }
                // A title has fewer cells than the header below it, and a header has no fewer than its data.
                if row.number > first.number && row.filled().count() <= first.filled().count() {
                    continue;
                }
            }
            let Some(score) = score(&row, &compare) else { continue };
            if let Some((earlier, header)) = &best {
                let is_better = score.names >= earlier.names && score > *earlier;
                let adds_no_name = header.separator == separator && score.names == earlier.names;
                if !is_better || adds_no_name && is_sparse_data(&row, &header.row, rows.peek().is_none()) {
                    continue;
                }
            }
            best = Some((score, Header { separator, row }));
        }
    }
    best.map(|(_, header)| header)
}

/// Whether a row is mostly names only because its other cells are empty, as that of an item called `key` is below
/// `item,price`. To take it for the header would drop the rows above it. A real header that is narrower than its title has no
/// empty cells to make up the width, and has data below it.
fn is_sparse_data(row: &Row<'_>, header: &Row<'_>, is_last: bool) -> bool {
    row.filled().count() < header.filled().count() && (row.cells.len() >= header.cells.len() || is_last)
}

/// There is none for a row that cannot be the header.
fn score(row: &Row<'_>, compare: impl Fn(&str) -> Likeness) -> Option<Score> {
    let likenesses: Vec<Likeness> = row.filled().map(|(_, cell)| compare(&cell.text)).collect();
    let count = |wanted| likenesses.iter().filter(|&&likeness| likeness == wanted).count();
    let (names, slips) = (count(Likeness::Name), count(Likeness::Slip));
    let is_mostly_names = 2 * (names + slips) > likenesses.len();
    let has_numbers = || row.filled().any(|(_, cell)| numbers::looks_like_one(&cell.text));
    (is_mostly_names || names + slips > 0 && !has_numbers()).then_some(Score { is_mostly_names, names, slips })
}
