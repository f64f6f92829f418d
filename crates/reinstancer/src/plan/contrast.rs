//! Shows in a few words how a value has changed.

use bpvm_bytecode::Constant;
use hashbrown::HashMap;

/// The characters of a value that a report shows.
const SHOWN_CHARS: usize = 32;

/// The changes to one table that a report lists.
const SHOWN_CHANGES: usize = 4;

/// As [`contrast`], but for a table it names the rows and the fields, as in `["rope"].price 1 -> 2, ["axe"] added`.
pub(super) fn contrast_constants(old: &Constant, new: &Constant) -> String {
    let mut changes = Vec::new();
    if let Some((before, after)) = rows(old).zip(rows(new)) {
        let mut left: HashMap<&str, &Constant> = before.iter().map(|(key, row)| (&**key, *row)).collect();
        for (key, row) in &after {
            match left.remove(&**key) {
                Some(earlier) => list_changes(format!("[{key}]"), earlier, row, &mut changes),
                None => changes.push(format!("[{key}] added")),
            }
        }
        let removed = before.iter().filter(|(key, _)| left.contains_key(&**key));
        changes.extend(removed.map(|(key, _)| format!("[{key}] removed")));
    }
    match changes.len() {
        0 => contrast(&old.to_string(), &new.to_string()),
        1..=SHOWN_CHANGES => changes.join(", "),
        count => format!("{} and {} more", changes[..SHOWN_CHANGES].join(", "), count - SHOWN_CHANGES),
    }
}

/// The rows of an array or a map of structs, each with its position or key as text.
fn rows(table: &Constant) -> Option<Vec<(String, &Constant)>> {
    let rows: Vec<_> = match table {
        Constant::Array(rows) => rows.iter().enumerate().map(|(position, row)| (position.to_string(), row)).collect(),
        Constant::Map(rows) => rows.iter().map(|(key, row)| (key.to_string(), row)).collect(),
        _ => return None,
    };
    rows.iter().all(|(_, row)| matches!(row, Constant::Struct(_))).then_some(rows)
}

/// Lists the fields that differ, of those that both have. The report has a line of its own for one that came or went.
fn list_changes(path: String, old: &Constant, new: &Constant, changes: &mut Vec<String>) {
    let (Constant::Struct(before), Constant::Struct(after)) = (old, new) else {
        return changes.push(format!("{path} {}", contrast(&old.to_string(), &new.to_string())));
    };
    let earlier: HashMap<_, _> = before.fields.iter().map(|(name, value)| (name, value)).collect();
    for (name, value) in &after.fields {
        if let Some(&earlier) = earlier.get(name).filter(|&&earlier| earlier != value) {
            list_changes(format!("{path}.{name}"), earlier, value, changes);
        }
    }
}

/// Two values as `old -> new`. Long ones are cut down to the place where they first differ.
pub(super) fn contrast(old: &str, new: &str) -> String {
    let shared = old.chars().zip(new.chars()).take_while(|(old, new)| old == new).count();
    let skipped = if shared < SHOWN_CHARS { 0 } else { shared - SHOWN_CHARS / 2 };
    let shorten = |text: &str| {
        let mut rest = text.chars().skip(skipped);
        let shown: String = rest.by_ref().take(SHOWN_CHARS).collect();
        let dots = |is_cut: bool| if is_cut { "..." } else { "" };
        format!("{}{shown}{}", dots(skipped > 0), dots(rest.next().is_some()))
    };
    format!("{} -> {}", shorten(old), shorten(new))
}
