//! What the types of the installed program are called in a program that has not been compiled yet. The compiler has to be
//! told the type of each remembered global, under those new names.

use bpvm_bytecode::{Annotations, LIBRARY_PREFIX, Name, Program, Symbol, replace_type_names};
use bpvm_compiler::Files;
use bpvm_compiler::modules::{declared_name, module_of};
use bpvm_grammar::ast::{Item, ItemKind};
use bpvm_reinstancer::{Names, pair};
use hashbrown::HashMap;

use crate::modules::was;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TypeKind {
    Class,
    Struct,
    Enum,
    Interface,
}

/// The new name of each installed type or generic declaration, or `None` for one that goes.
pub(crate) struct Successors<'p>(HashMap<&'p str, Option<String>>);

impl<'p> Successors<'p> {
    /// It pairs the declarations by the rule that a plan uses.
    pub fn new(installed: &'p Program, files: &Files) -> Self {
        let types = (installed.classes.iter().map(|def| (TypeKind::Class, &def.symbol, &def.annotations)))
            .chain(installed.structs.iter().map(|def| (TypeKind::Struct, &def.symbol, &def.annotations)))
            .chain(installed.enums.iter().map(|def| (TypeKind::Enum, &def.symbol, &def.annotations)))
            .chain(installed.interfaces.iter().map(|def| (TypeKind::Interface, &def.symbol, &def.annotations)));
        let items = || files.declarations.iter().map(|&at| files.item(at));
        let declared = Vec::from_iter(items().filter_map(|item| Some((type_name(item)?, was(item, files)))));
        let (mut successors, mut old) = (HashMap::new(), Vec::new());
        for (kind, symbol, annotations) in types {
            // All the instances of a generic declaration stand for that one declaration.
            let name = symbol.without_type_arguments();
            if successors.contains_key(name) || symbol.is_instance() && name == &*Symbol::component().name {
                continue;
            }
            let successor = annotations.is_prelude().then(|| {
                let plain = name.trim_start_matches(LIBRARY_PREFIX);
                let is_hidden = declared.iter().any(|((_, name), _)| &**name == plain)
                    || items().any(|item| match item.kind {
                        ItemKind::Module(module) => module.name.text == plain,
                        _ => module_of(item) == Some(plain),
                    });
                format!("{}{plain}", if is_hidden { LIBRARY_PREFIX } else { "" })
            });
            old.extend(successor.is_none().then(|| ((kind, name), old_names(kind, name, annotations))));
            successors.insert(name, successor);
        }
        let new = Vec::from_iter(
            declared
                .iter()
                .map(|((kind, name), was)| ((*kind, &**name), Vec::from_iter(was.iter().map(|old| (*kind, &**old))))),
        );
        let old_names = Vec::from_iter(old.iter().map(|(name, was)| Names { name: *name, was }));
        let new_names = Vec::from_iter(new.iter().map(|(name, was)| Names { name: *name, was }));
        for (((_, name), _), source) in new.iter().zip(pair(&old_names, &new_names)) {
            successors.extend(source.map(|source| (old[source].0.1, Some(name.to_string()))));
        }
        Self(successors)
    }

    /// The new name of a type. An instance such as `Pool<[Shot]>` follows each name in it, and goes if any of them does.
    pub fn of(&self, old: &str) -> Option<Name> {
        if !old.contains('<') {
            return self.0.get(old)?.as_deref().map(Name::from);
        }
        let mut has_lost_part = false;
        // What is not listed is a built-in type or one of the host's.
        let new = replace_type_names(old, |name| {
            let successor = self.0.get(name)?;
            has_lost_part |= successor.is_none();
            Some(successor.as_deref().unwrap_or_default())
        });
        (!has_lost_part).then(|| new.into())
    }
}

/// The `@was` of a declaration. That of an instance also has the old names of its type arguments, which are left out.
fn old_names<'p>(kind: TypeKind, name: &str, annotations: &'p Annotations) -> Vec<(TypeKind, &'p str)> {
    let mut names = Vec::from_iter(annotations.was.iter().filter_map(|old| old.split('<').next()));
    names.dedup();
    names.into_iter().filter(|&old| old != name).map(|old| (kind, old)).collect()
}

fn type_name(item: &Item<'_>) -> Option<(TypeKind, Name)> {
    let kind = match item.kind {
        ItemKind::Class(_) => TypeKind::Class,
        ItemKind::Struct(_) => TypeKind::Struct,
        ItemKind::Enum(_) => TypeKind::Enum,
        ItemKind::Interface(..) => TypeKind::Interface,
        _ => return None,
    };
    Some((kind, declared_name(item)?))
}
