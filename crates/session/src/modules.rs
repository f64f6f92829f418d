//! What a session has to remember of its declarations because a compiled program does not show it: which are `private`, and what
//! the `@was` of one in a module says. The compiler leaves out of that `@was` any name that the root declares.

use std::collections::BTreeSet;
use std::sync::Arc;

use bpvm_bytecode::Name;
use bpvm_compiler::Files;
use bpvm_compiler::modules::{declared_name, is_private, module_of, old_names};
use bpvm_grammar::ast::{ExprKind, Item, ItemKind};

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Marks {
    private: Arc<BTreeSet<Name>>,
    /// The qualified name of a declaration in a module, and one name as its `@was` writes it.
    was: Arc<BTreeSet<(Name, Name)>>,
}

impl Marks {
    pub fn of(files: &Files) -> Self {
        let (mut private, mut was) = (BTreeSet::new(), BTreeSet::new());
        for item in files.declarations.iter().map(|&at| files.item(at)) {
            let Some(name) = (item.module.is_some() || is_private(item)).then(|| declared_name(item)).flatten() else {
                continue;
            };
            was.extend(written_was(item).filter(|_| item.module.is_some()).map(|old| (name.clone(), old.into())));
            private.extend(is_private(item).then_some(name));
        }
        Self { private: private.into(), was: was.into() }
    }

    /// Whether the declaration of this name was in a module, and had this in its `@was`.
    pub fn has_was(&self, name: &Name, written: &str) -> bool {
        self.was.contains(&(name.clone(), written.into()))
    }
}

/// The names in a declaration's `@was`, as they are written.
pub(crate) fn written_was<'a>(item: &Item<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let marks = item.header.attributes.iter().filter(|attribute| attribute.name.text == "was");
    marks.flat_map(|mark| mark.arguments).filter_map(|argument| match argument.value.kind {
        ExprKind::String(name) => Some(name),
        _ => None,
    })
}

/// The qualified names that one of those stands for, in a program that has the declarations which `is_declared` knows.
pub(crate) fn readings(item: &Item<'_>, written: &str, is_declared: impl Fn(&str) -> bool) -> Vec<Name> {
    let is_type = !matches!(item.kind, ItemKind::Function(_) | ItemKind::Variable(_));
    old_names(module_of(item), &declared_name(item).unwrap_or_default(), is_type, written, is_declared)
}

/// A declaration's `@was` as the compiler will have it, in the program of these files.
pub(crate) fn was(item: &Item<'_>, files: &Files) -> Vec<Name> {
    let items = || files.declarations.iter().map(|&at| files.item(at));
    // The root keeps a name that it has renamed, as it does one that it declares.
    let claims = |item: &Item<'_>, name: &str| {
        item.module.is_none() && !name.contains('.') && written_was(item).any(|old| old == name)
    };
    let is_declared = |name: &str| items().any(|item| declares(item, name) || claims(item, name));
    written_was(item).flat_map(|written| readings(item, written, is_declared)).collect()
}

fn declares(item: &Item<'_>, qualified: &str) -> bool {
    let (module, name) = qualified.split_once('.').map_or((None, qualified), |(module, name)| (Some(module), name));
    item.name().is_some_and(|own| own.text == name) && module_of(item) == module
}
