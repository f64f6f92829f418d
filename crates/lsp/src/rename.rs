//! Renames a declaration and its uses, and adds `@was` so that live state and saves follow.
//!
//! The edit is tried before it is offered. If the programs gain an error, or any name comes to mean something else,
//! it is refused: so there is no list of possible clashes to keep in step with the language.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use bpvm_compiler::{Code, Diagnostic};
use bpvm_grammar::ast::ExprKind;
use bpvm_grammar::{Bump, lexer};
use gen_lsp_types::{self as lsp, WorkspaceEdit};

use crate::analysis::Overlay;
use crate::document::Document;
use crate::occurrences::{Occurrences, Site};
use crate::outline::{Declared, declared_at};
use crate::workspace::{Key, Target};

/// A file's replacements, in order.
type Edits = Vec<(Range<usize>, String)>;

/// The name that would be renamed.
pub fn prepare(target: &Target) -> Result<lsp::Range, String> {
    let found = renamable(target)?;
    let here = found.all.range(..=(target.key.clone(), target.offset)).next_back();
    here.map(|(site, _)| found.location(site).range).ok_or_else(|| NO_NAME.into())
}

pub fn rename(target: &Target, new: &str) -> Result<WorkspaceEdit, String> {
    let (workspace, found) = (target.workspace, renamable(target)?);
    let old = found.name.as_str();
    if !lexer::is_name(new) {
        return Err(format!("`{new}` cannot be a name"));
    }
    if new == old {
        return Ok(WorkspaceEdit::default());
    }
    let errors_before = &found.errors;
    if errors_before.iter().any(|error| matches!(error.code, Code::Syntax | Code::Unclosed | Code::Import)) {
        return Err(format!("a syntax error or a missing import may hide uses of `{old}`: fix that first"));
    }

    let mut edits: BTreeMap<&Key, Edits> = BTreeMap::new();
    for site @ (key, start) in found.all.keys() {
        let file = edits.entry(key).or_default();
        if found.declarations.contains(site) {
            file.extend(remember(&workspace.read(key)?.text, *start, old, new));
        }
        add_edit(file, *start as usize..*start as usize + old.len(), new);
    }
    let (mut overlay, mut changes) = (Overlay::new(), HashMap::new());
    for (&key, edits) in &mut edits {
        edits.sort_by_key(|(range, _)| range.start);
        let document = workspace.read(key)?;
        let mut text = document.text.clone();
        edits.iter().rev().for_each(|(range, new)| text.replace_range(range.clone(), new));
        overlay.insert(key.clone(), Rc::new(Document::new(document.uri.clone(), &text, None)));
        changes
            .insert(document.uri.clone(), edits.iter().map(|(range, new)| document.edit(range.clone(), new)).collect());
    }

    let moved =
        |(key, start): &Site| (key.clone(), (moved(&edits[key], *start as usize + old.len()) - new.len()) as u32);
    let expected: Vec<Site> = found.all.keys().map(moved).collect();
    let after =
        Occurrences::find(workspace, new, expected[0].clone(), &overlay, found.roots.iter().cloned().collect())?;
    let errors_after = &after.errors;
    if errors_after.len() > errors_before.len() {
        let is_new = |error: &&Diagnostic| errors_before.iter().all(|before| before.message != error.message);
        let error = errors_after.iter().find(is_new).unwrap_or(&errors_after[0]);
        return Err(format!("renaming `{old}` to `{new}` would be an error: {}", error.message));
    }
    if !after.all.keys().eq(&expected) {
        return Err(format!("`{new}` already means something else where `{old}` can be seen"));
    }
    Ok(WorkspaceEdit { changes: Some(changes), ..WorkspaceEdit::default() })
}

const NO_NAME: &str = "there is no name here to rename";

fn renamable(target: &Target) -> Result<Occurrences, String> {
    let found = Occurrences::at(target)?;
    if found.is_built_in {
        return Err(format!("`{}` belongs to the host or the library, so a script cannot rename it", found.name));
    }
    for (key, _) in found.declarations.iter().filter(|_| !found.is_local) {
        let refuse = |cause| format!("uses of `{}` could be missed, because {cause}", found.name);
        target.workspace.check_importers_are_known(key).map_err(refuse)?;
    }
    if found.all.is_empty() { Err(NO_NAME.into()) } else { Ok(found) }
}

/// The edits that have state follow the rename of what is named at `offset`. For a module, that is each of its declarations.
fn remember(text: &str, offset: u32, old: &str, new: &str) -> Edits {
    let arena = Bump::new();
    let Some(declared) = declared_at(&arena, text, offset) else { return Edits::new() };
    if !declared.is_module() {
        let keep = |name: &str| Vec::from_iter((name != new).then(|| name.into()));
        return if declared.has_state() { mark(text, &declared, old, keep) } else { Edits::new() };
    }
    // Constants are marked too, since a live value may hold a closure from one.
    let mark_item = |item: &Declared| {
        let (before, after) = (format!("{old}.{}", item.name.text), format!("{new}.{}", item.name.text));
        // A bare name has stood for one in the old module, and may still stand for one in the root.
        let respell = |name: &str| match name {
            _ if name == after => Vec::new(),
            _ if name == item.name.text || name.contains('.') => vec![name.into()],
            _ => vec![format!("{old}.{name}"), name.into()],
        };
        mark(text, item, &before, respell)
    };
    declared.children.iter().flat_map(mark_item).collect()
}

/// The edits that put `old` first in the `@was` of a declaration. `keep` gives what stays of each name that is there.
fn mark(text: &str, declared: &Declared, old: &str, keep: impl Fn(&str) -> Vec<String>) -> Edits {
    let mut names = vec![format!("\"{old}\"")];
    let mut edits = Edits::new();
    for attribute in declared.header.attributes.iter().filter(|attribute| attribute.name.text == "was") {
        for value in attribute.arguments.iter().map(|argument| argument.value) {
            match value.kind {
                ExprKind::String(name) => names.extend(keep(name).iter().map(|name| format!("{name:?}"))),
                _ => names.push(text[value.span.range()].into()),
            }
        }
        edits.push((attribute.span.range(), String::new()));
    }
    // A declaration that has moved into its module names itself already.
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    let was = format!("@was({})", names.join(", "));
    match edits.first_mut() {
        Some((_, first)) => *first = was,
        None => edits.push((declared.start()..declared.start(), was + " ")),
    }
    edits
}

/// Joins an edit to one that it touches, as editors disagree on the order of two at one position.
fn add_edit(edits: &mut Edits, range: Range<usize>, text: &str) {
    match edits.last_mut() {
        Some((last, joined)) if last.end == range.start => (last.end, *joined) = (range.end, format!("{joined}{text}")),
        _ => edits.push((range, text.into())),
    }
}

/// Where an offset is after the edits.
fn moved(edits: &Edits, offset: usize) -> usize {
    let before = edits.iter().take_while(|(range, _)| range.end <= offset);
    before.fold(offset, |offset, (range, text)| offset + text.len() - range.len())
}
