//! Spells out what the `await`s of two bodies call, where their text would mislead.
//!
//! Statements are paired by their text. But when a function moves from `frost` to `sun`, `await intro(); await sun.intro();`
//! becomes `await frost.intro(); await intro();`, and the two that read the same are different calls.

use std::borrow::Cow;
use std::ops::Range;

use bpvm_bytecode::{AwaitKind, Outline, Statement};
use hashbrown::{HashMap, HashSet};

use crate::plan::declared_name;

/// An awaited call of a function by its name.
struct Call<'a> {
    statement: usize,
    /// The function as the statement names it, and where in the statement's text that is.
    written: &'a str,
    range: Range<usize>,
    /// Its qualified name in the new program.
    callee: String,
}

/// The statements of an old and a new body, for pairing. They are as written, unless one name means a function in the old body
/// and another in the new, and one of those is awaited in both. Then each awaited function has its qualified name.
pub(crate) fn with_plain_callees<'a>(
    old: &'a Outline,
    new: &'a Outline,
    is_renamed: &dyn Fn(&str, &str) -> bool,
) -> [Cow<'a, [Statement]>; 2] {
    let (mut old_calls, new_calls) = (calls(old), calls(new));
    let new_callees: HashSet<&str> = new_calls.iter().map(|call| &*call.callee).collect();
    for call in old_calls.iter_mut().filter(|call| !new_callees.contains(&*call.callee)) {
        if let Some(renamed) = new_calls.iter().find(|other| is_renamed(&call.callee, &other.callee)) {
            call.callee.clone_from(&renamed.callee);
        }
    }
    let old_callees: HashSet<&str> = old_calls.iter().map(|call| &*call.callee).collect();
    let new_meanings: HashMap<&str, &str> = new_calls.iter().map(|call| (call.written, &*call.callee)).collect();
    let misleads = |call: &Call| {
        new_meanings.get(call.written).is_some_and(|&now| {
            now != call.callee && (new_callees.contains(&*call.callee) || old_callees.contains(now))
        })
    };
    if old_calls.iter().any(misleads) {
        [spelled_out(old, &old_calls).into(), spelled_out(new, &new_calls).into()]
    } else {
        [Cow::Borrowed(&old.statements), Cow::Borrowed(&new.statements)]
    }
}

fn calls(outline: &Outline) -> Vec<Call<'_>> {
    let mut calls = Vec::new();
    for wait in outline.awaits.iter().filter(|wait| wait.kind == AwaitKind::Call) {
        let text = &outline.statements[wait.statement].text;
        let Some(range) = name_after_await(text) else { continue };
        let (written, callee) = (&text[range.clone()], declared_name(&wait.callee));
        // This leaves out the likes of `enemy.flee`, where what comes before the dot is a value.
        if callee == written || callee.ends_with(&format!(".{written}")) {
            calls.push(Call { statement: wait.statement, written, range, callee });
        }
    }
    calls
}

/// Where a statement has the name, with any dots in it, that follows its `await`.
fn name_after_await(text: &str) -> Option<Range<usize>> {
    let is_in_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '.');
    let (at, keyword) = text.match_indices("await").find(|&(at, keyword)| {
        !text[..at].ends_with(is_in_name) && text[at + keyword.len()..].starts_with(char::is_whitespace)
    })?;
    let rest = text[at + keyword.len()..].trim_start();
    let (start, end) = (text.len() - rest.len(), text.len() - rest.trim_start_matches(is_in_name).len());
    (start < end).then_some(start..end)
}

fn spelled_out(outline: &Outline, calls: &[Call]) -> Vec<Statement> {
    let mut statements = outline.statements.to_vec();
    for call in calls {
        // It starts from the outline's own text, as a damaged save could give one statement two awaits.
        let mut text = outline.statements[call.statement].text.clone();
        text.replace_range(call.range.clone(), &call.callee);
        statements[call.statement].text = text;
    }
    statements
}
