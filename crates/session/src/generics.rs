//! The generic declarations of a session. A program has only their instances, so it cannot say which there are, and a
//! reload cannot report an edit to one that has none.

use std::sync::Arc;

use bpvm_bytecode::{Name, Span};
use bpvm_compiler::modules::declared_name;
use bpvm_compiler::{Declaration, Files};
use bpvm_grammar::ast::ItemKind;
use bpvm_reinstancer::Report;

use crate::modules::was;

/// In the order of their names.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Generics(Arc<[Generic]>);

#[derive(PartialEq)]
pub(crate) struct Generic {
    pub name: Name,
    pub was: Vec<Name>,
    text: String,
}

impl Generics {
    pub fn of(files: &Files) -> Self {
        let generic = |&at: &Declaration| {
            let item = files.item(at);
            let parameters = match item.kind {
                ItemKind::Class(written) => written.type_parameters,
                ItemKind::Struct(written) => written.type_parameters,
                ItemKind::Enum(written) => written.type_parameters,
                ItemKind::Function(written) => written.type_parameters,
                _ => &[],
            };
            let name = parameters.first().and_then(|_| declared_name(item))?;
            let text = files.sources.text(Span { file: at.file, start: item.span.start, end: item.span.end });
            Some(Generic { name, was: was(item, files), text: text.into() })
        };
        let mut generics = Vec::from_iter(files.declarations.iter().filter_map(generic));
        generics.sort_by(|a, b| a.name.cmp(&b.name));
        Self(generics.into())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Generic> {
        self.0.iter()
    }

    pub fn find(&self, name: &str) -> Option<&Generic> {
        self.0.binary_search_by(|generic| (*generic.name).cmp(name)).ok().map(|position| &self.0[position])
    }

    /// A line for each that differs from an earlier version, unless the report of that change speaks of it.
    pub fn describe_changes(&self, before: &Self, report: &Report, lists_additions: bool) -> String {
        let changed = self.iter().filter_map(|new| match before.find(&new.name) {
            Some(old) => (old != new).then_some((new, "changed")),
            None => lists_additions.then_some((new, "added")),
        });
        let is_renamed =
            |old: &Generic| self.iter().any(|new| new.was.contains(&old.name) || old.was.contains(&new.name));
        let removed = before.iter().filter(|old| self.find(&old.name).is_none() && !is_renamed(old));
        let is_reported = |generic: &Generic| {
            let mut rests = report.lines.iter().filter_map(|line| line.subject.strip_prefix(&*generic.name));
            rests.any(|rest| rest.is_empty() || rest.starts_with(['.', '<']))
        };
        let unreported = changed.chain(removed.map(|old| (old, "removed"))).filter(|(it, _)| !is_reported(it));
        unreported.map(|(generic, change)| format!("{}: generic declaration {change}\n", generic.name)).collect()
    }
}
