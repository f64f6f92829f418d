//! What the names in a module are in the whole program.
//!
//! Modules end in the compiler, as generics do. `class Idle` in the module `frost` becomes a class called `frost.Idle`, and its
//! `@was` gets qualified names too. So to a reload or a restore, a move between modules is a rename like any other.

use bpvm_bytecode::{Name, qualified_name};
use bpvm_grammar::ast::{Item, ModifierKind};

/// The name of the module that an item is in.
pub fn module_of<'a>(item: &Item<'a>) -> Option<&'a str> {
    item.module.map(|module| module.name.text)
}

/// The qualified name that an item declares.
pub fn declared_name(item: &Item<'_>) -> Option<Name> {
    Some(qualified_name(module_of(item), item.name()?.text))
}

pub fn is_private(item: &Item<'_>) -> bool {
    item.header.modifier(ModifierKind::Private).is_some()
}

/// The qualified names that one name in the `@was` of a top-level declaration stands for, best first. `own` is the qualified name
/// of that declaration, and `is_declared` says whether the program has one.
///
/// | In `frost` | Means |
/// |---|---|
/// | `@was("Nap")` | `frost.Nap`, and then `Nap` unless the root declares that |
/// | `@was("ember.Nap")` on a type | `ember.Nap` |
/// | `@was("stats.xp")` on anything else | `frost.stats.xp` and then `stats.xp`, since `stats` may have been a module, a type or a global |
pub fn old_names(
    module: Option<&str>,
    own: &str,
    is_type: bool,
    written: &str,
    is_declared: impl Fn(&str) -> bool,
) -> Vec<Name> {
    let in_module = qualified_name(module, written);
    match written.split_once('.') {
        _ if module.is_none() => vec![in_module],
        Some((first, _)) if is_type || Some(first) == module => vec![written.into()],
        // The root's holder of that name is another one, and keeps what it has.
        Some((first, _)) if is_declared(first) && is_declared(&qualified_name(module, first)) => vec![in_module],
        Some(_) => vec![in_module, written.into()],
        None => {
            let in_root = (!is_declared(written)).then(|| written.into());
            // A declaration that has only moved names itself.
            (*in_module != *own).then_some(in_module).into_iter().chain(in_root).collect()
        }
    }
}
