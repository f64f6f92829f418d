//! The other names that an instance of a generic may go by.
//!
//! The compiler gives `Box<Kind>` the `@was` of its parts. That is not enough for an instance that is gone: what is parked
//! under `Box<Key>` keeps that name while `Key` is renamed, and the `@was` may be gone when `Box` returns. So the machine
//! remembers the [former names](FormerNames) of types while anything is parked, and they count as a `@was` would.
//! All this goes for a static member too, since `Wolf.pack` has its class in its name.

use bpvm_bytecode::{Annotations, Name, Origin, Program, Symbol, replace_type_names};
use bpvm_vm::FormerNames;
use hashbrown::{DefaultHashBuilder, HashMap, HashSet};
use indexmap::IndexSet;

use super::Plan;

/// The most other spellings that one name is given.
const MOST_SPELLINGS: usize = 256;

/// By the name of a type, others that it has had or has now.
#[derive(Debug, Default)]
pub struct Synonyms(HashMap<Name, Vec<Name>>);

impl Synonyms {
    /// The names that the next version of a program may have for the types of this one: each that is theirs now, or that
    /// undoing a rename would bring back.
    pub fn new<'a>(former: &FormerNames, marks: impl Iterator<Item = (&'a Symbol, &'a [Name])>) -> Self {
        let mut synonyms = Self::default();
        for (ty, was) in marks.filter(|(ty, was)| !was.is_empty() && is_plain(ty)) {
            synonyms.0.insert(ty.name.clone(), was.to_vec());
        }
        for (old, present) in former {
            let earlier = synonyms.0.get(present).into_iter().flatten().filter(|&name| name != old);
            let names = std::iter::once(present).chain(earlier).cloned().collect();
            synonyms.0.insert(old.clone(), names);
        }
        synonyms
    }

    pub fn of_program(former: &FormerNames, program: &Program) -> Self {
        Self::new(former, types(program).map(|(ty, annotations)| (ty, &*annotations.was)))
    }

    /// Each other way to spell the name of an instance or a static member. Any other name has none.
    pub fn spellings(&self, name: &str) -> Vec<Name> {
        if self.0.is_empty() || !has_parts(name) || self.0.contains_key(name) {
            return Vec::new();
        }
        let mut parts = IndexSet::<_, DefaultHashBuilder>::default();
        replace_type_names(name, |part| self.0.contains_key(part).then(|| parts.insert(part)).map(|_| part));
        let mut spellings = vec![Name::from(name)];
        for part in parts {
            let respelled = self.0[part].iter().flat_map(|other| {
                let respell = move |known| replace_type_names(known, |it| (it == part).then_some(&**other));
                spellings.iter().map(move |known: &Name| Name::from(respell(known)))
            });
            spellings.extend(Vec::from_iter(respelled.take(MOST_SPELLINGS + 1 - spellings.len())));
        }
        spellings.split_off(1)
    }
}

impl Plan {
    /// Takes the former names of the old program's types to the new one. It comes after the types have been matched.
    pub(super) fn note_former_names(&mut self) {
        let mut former = self.options.former_names.clone();
        if self.adds_names || !self.renamed_types.is_empty() {
            for present in former.values_mut() {
                *present = self.new_name(None, present).unwrap_or(present).clone();
            }
            let mut claimed = FormerNames::new();
            for (ty, annotations) in types(&self.new).filter(|(ty, _)| is_plain(ty)) {
                let name = &ty.name;
                claimed.extend(
                    annotations.was.iter().chain(self.old_name(None, name)).map(|old| (old.clone(), name.clone())),
                );
            }
            let declared: HashSet<&Name> = types(&self.new).map(|(ty, _)| &ty.name).collect();
            // A type that was gone may have returned under yet another name.
            for present in former.values_mut().filter(|present| !declared.contains(&**present)) {
                *present = claimed.get(present).unwrap_or(present).clone();
            }
            former.append(&mut claimed);
            former.retain(|old, _| !declared.contains(old));
        }
        for (old, present) in &former {
            self.earlier_type_names.0.entry(present.clone()).or_default().push(old.clone());
        }
        self.former_names = former;
    }

    /// Such a name from any earlier program, with the present name of each type in it.
    pub(crate) fn present_spelling(&self, name: &str) -> Name {
        if self.former_names.contains_key(name) { name.into() } else { self.with_present_names(name) }
    }

    /// The same for the symbol of a class, which may be that of a component.
    pub(crate) fn present_symbol(&self, class: &Symbol) -> Symbol {
        if class.is_placement() {
            class.map_outermost(|name| self.with_present_names(name))
        } else {
            class.map_outermost(|name| self.present_spelling(name))
        }
    }

    fn with_present_names(&self, text: &str) -> Name {
        replace_type_names(text, |part| self.former_names.get(part).map(|name| &**name)).into()
    }
}

fn types(program: &Program) -> impl Iterator<Item = (&Symbol, &Annotations)> {
    (program.enums.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.structs.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.interfaces.iter().map(|def| (&def.symbol, &def.annotations)))
        .chain(program.classes.iter().map(|def| (&def.symbol, &def.annotations)))
}

/// Whether a name may be made of several, as those of instances and of static members are.
fn has_parts(name: &str) -> bool {
    name.contains(['<', '.'])
}

/// Whether a type has just the name that a script declares it under.
fn is_plain(ty: &Symbol) -> bool {
    ty.origin == Origin::Script && !ty.is_placement() && !ty.name.contains('<')
}
