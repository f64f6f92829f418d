//! The other names that an instance of a generic may go by.
//!
//! The compiler gives `Box<Kind>` the `@was` of its parts. That is not enough for an instance that is gone: what is parked
//! under `Box<Key>` keeps that name while `Key` is renamed, and the `@was` may be gone when `Box` returns. So the machine
//! remembers the [former names](FormerNames) of types while anything is parked, and they count as a `@was` would.
//! All this goes for a static member too, since `Wolf.pack` has its class in its name.

use bpvm_bytecode::{Annotations, Name, Program};
use bpvm_vm::FormerNames;
use hashbrown::{HashMap, HashSet};

use super::Plan;

/// The most other spellings that one name is given.
const MOST_SPELLINGS: usize = 256;

/// By the name of a type, others that it has had or has now.
#[derive(Debug, Default)]
pub struct Synonyms(HashMap<Name, Vec<Name>>);

impl Synonyms {
    /// The names that the next version of a program may have for the types of this one: each that is theirs now, or that
    /// undoing a rename would bring back.
    pub fn new<'a>(former: &FormerNames, marks: impl Iterator<Item = (&'a Name, &'a [Name])>) -> Self {
        let mut synonyms = Self::default();
        for (name, was) in marks.filter(|(name, was)| !was.is_empty() && is_plain(name)) {
            synonyms.0.insert(name.clone(), was.to_vec());
        }
        for (old, present) in former {
            let earlier = synonyms.0.get(present).into_iter().flatten().filter(|&name| name != old);
            let names = std::iter::once(present).chain(earlier).cloned().collect();
            synonyms.0.insert(old.clone(), names);
        }
        synonyms
    }

    pub fn of_program(former: &FormerNames, program: &Program) -> Self {
        Self::new(former, types(program).map(|(name, annotations)| (name, &*annotations.was)))
    }

    /// Each other way to spell the name of an instance or a static member. Any other name has none.
    pub fn spellings(&self, name: &str) -> Vec<Name> {
        if self.0.is_empty() || !has_parts(name) {
            return Vec::new();
        }
        let (mut spellings, mut seen) = (vec![Name::from(name)], HashSet::new());
        for (piece, is_type) in pieces(name) {
            let Some(others) = self.0.get(piece).filter(|_| is_type && seen.insert(piece)) else { continue };
            let respelled = others.iter().flat_map(|other| {
                spellings.iter().map(move |known| respell(known, |part| (part == piece).then_some(other)))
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
            for (name, annotations) in types(&self.new).filter(|(name, _)| is_plain(name)) {
                claimed.extend(
                    annotations.was.iter().chain(self.old_name(None, name)).map(|old| (old.clone(), name.clone())),
                );
            }
            let declared: HashSet<&Name> = types(&self.new).map(|(name, _)| name).collect();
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
        respell(name, |part| self.former_names.get(part).filter(|_| has_parts(name)))
    }
}

fn types(program: &Program) -> impl Iterator<Item = (&Name, &Annotations)> {
    (program.enums.iter().map(|def| (&def.symbol.name, &def.annotations)))
        .chain(program.structs.iter().map(|def| (&def.symbol.name, &def.annotations)))
        .chain(program.interfaces.iter().map(|def| (&def.symbol.name, &def.annotations)))
        .chain(program.classes.iter().map(|def| (&def.symbol.name, &def.annotations)))
}

/// Whether a name is made of several, as those of instances and of static members are.
fn has_parts(name: &str) -> bool {
    name.contains(['<', '.'])
}

fn is_plain(name: &str) -> bool {
    name.chars().all(is_in_identifier)
}

fn is_in_identifier(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Splits a name into identifiers and single other characters. Each comes with whether it may be the name of a type.
fn pieces(name: &str) -> impl Iterator<Item = (&str, bool)> {
    let (mut rest, mut is_member) = (name, false);
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let length = rest.find(|next| !is_in_identifier(next)).unwrap_or(rest.len());
        let piece;
        (piece, rest) = rest.split_at(length.max(first.len_utf8()));
        Some((piece, !std::mem::replace(&mut is_member, first == '.') && length > 0))
    })
}

fn respell<'n>(name: &'n str, other: impl Fn(&str) -> Option<&'n Name>) -> Name {
    let respelled = pieces(name).map(|(piece, is_type)| other(piece).filter(|_| is_type).map_or(piece, |name| name));
    respelled.collect::<String>().into()
}
