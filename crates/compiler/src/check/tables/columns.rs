//! What becomes of each column of a table: it holds the keys, fills a field, or is ignored with a warning.

use std::cmp::Reverse;

use bpvm_bytecode::disasm::abridged;
use hashbrown::HashMap;

use super::fields::{Fields, Target};
use super::{Place, Sheet, TableType};
use crate::check::BodyChecker;
use crate::check::evaluate::{Evaluated, Failure};
use crate::model::Definition;
use crate::table::folded;
use crate::table::header::Likeness;
use crate::types::Ty;

/// What a map's column of keys may be called, best first.
const KEY_NAMES: [&str; 2] = ["key", "id"];
/// Any short text is one slip away from a short name, so it is no sign that a row is the header.
const MIN_SLIP_CHARACTERS: usize = 3;

pub(super) struct Columns {
    /// For a map, the column that has its keys, and their type. It may fill a field too.
    pub key: Option<(usize, Ty)>,
    /// A struct comes before its own fields, so that a row may give it whole and then change a part.
    pub fields: Vec<(usize, Target)>,
}

/// How a cell compares with what the header of a table may have.
pub(super) fn likeness(fields: &Fields, ty: TableType, name: &str) -> Likeness {
    if ty.key.is_some() && is_key_name(name) || !fields.named(ty.row, name).is_empty() {
        Likeness::Name
    } else if name.chars().count() >= MIN_SLIP_CHARACTERS && !fields.near(ty.row, name).is_empty() {
        Likeness::Slip
    } else {
        Likeness::Unlike
    }
}

fn is_key_name(name: &str) -> bool {
    KEY_NAMES.contains(&&*folded(name))
}

impl BodyChecker<'_, '_> {
    /// Reads the header. If that has a mistake, the rows are not worth reading.
    pub(super) fn columns(&mut self, sheet: &Sheet<'_, '_>, fields: &Fields, ty: TableType) -> Evaluated<Columns> {
        let (header, mistakes) = (&sheet.header.row, self.report.mistakes());
        let key = ty.key.map(|key| (key_column(sheet), key));
        let key_name = key.and_then(|(column, _)| header.get(column)).map(|cell| folded(&cell.text));
        let (mut columns, mut unknown) = (Columns { key, fields: Vec::new() }, Vec::new());
        // By the path of a field: the column that fills it. The keys have the empty path.
        let mut taken: HashMap<String, Place<'_>> = HashMap::new();
        for (column, cell) in header.filled() {
            let place = Place { row: header.number, column, cell };
            let path = match &fields.named(ty.row, &cell.text)[..] {
                [] if key_name == Some(folded(&cell.text)) => {
                    unknown.extend((!is_key_name(&cell.text)).then_some(place));
                    String::new()
                }
                [] => {
                    unknown.push(place);
                    continue;
                }
                [target] => {
                    for &field in &target.declarations {
                        self.check_visible(Definition::Variable(field), sheet.span(cell.range.clone()));
                    }
                    columns.fields.push((column, target.clone()));
                    target.path.clone()
                }
                [first, second, ..] => {
                    let problem =
                        format!("`{}` could mean `{}` or `{}`", abridged(&cell.text), first.path, second.path);
                    self.report.add(sheet.error(place, problem).help("spell it exactly as the field is"));
                    continue;
                }
            };
            if let Some(first) = taken.insert(path.clone(), place) {
                let what = if path.is_empty() { "the keys".into() } else { format!("`{path}`") };
                let problem = format!("expected one column for {what}, but column {} is one too", first.column + 1);
                self.report.add(sheet.error(place, problem).also(sheet.span(first.cell.range.clone()), "the first"));
            }
        }
        for place in unknown {
            let missed = fields.near(ty.row, &place.cell.text).into_iter();
            let missed = missed.filter(|it| !taken.contains_key(&it.path)).min_by_key(|it| Reverse(it.depth()));
            self.report_unknown_column(sheet, place, ty, missed, key.is_some_and(|(key, _)| key == place.column));
        }
        columns.fields.sort_by_key(|(_, target)| target.depth());
        if self.report.mistakes() == mistakes { Ok(columns) } else { Err(Failure::Known) }
    }

    /// `missed` is a field that has no column, and whose name is one slip of typing away.
    fn report_unknown_column(
        &mut self,
        sheet: &Sheet<'_, '_>,
        place: Place<'_>,
        ty: TableType,
        missed: Option<Target>,
        has_keys: bool,
    ) {
        let problem = format!("{} has no field `{}`", self.show(ty.row), abridged(&place.cell.text));
        let suggestion = missed.map(|missed| format!("did you mean `{}`?", missed.path));
        self.report.add(match (suggestion, has_keys) {
            (Some(suggestion), false) => sheet.error(place, problem).help(suggestion),
            (Some(suggestion), true) => {
                sheet.warning(place, problem + ", so this column only has the keys").help(suggestion)
            }
            (None, false) => sheet.warning(place, problem + ", so this column is ignored"),
            (None, true) => return,
        });
    }
}

/// The column `key`, or else `id`, or else the first that has anything in it, be that only below the header.
fn key_column(sheet: &Sheet<'_, '_>) -> usize {
    let header = &sheet.header.row;
    let named = |name| header.filled().find(|(_, cell)| folded(&cell.text) == name).map(|(column, _)| column);
    KEY_NAMES.into_iter().find_map(named).unwrap_or_else(|| match header.filled().next() {
        Some((first, _)) if first > 0 => {
            let starts = sheet.rows().filter_map(|row| Some(row.filled().next()?.0));
            starts.fold(first, usize::min)
        }
        _ => 0,
    })
}
