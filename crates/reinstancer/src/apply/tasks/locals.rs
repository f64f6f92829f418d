//! Finds the locals of a waiting call again in an edited body.
//!
//! A local is known by the statement that declares it, so that two of one name are never confused. Failing that it is
//! known by a rename that the statements bear out, and failing that by its name.

use bpvm_bytecode::{Name, Outline, StatementKind, mark_shadowed};
use hashbrown::{HashMap, HashSet};

use crate::plan::statements::{Pairing, Tree};

/// After the name of a local that an edit removed before the call last ran.
const REMOVED: &str = ":removed";

/// A local that is in scope at a point.
pub(super) struct Declared {
    /// As the call keeps it, such as `item:index'`.
    pub kept: Name,
    /// Without the mark of being shadowed, such as `item:index`.
    pub name: Name,
    /// A parameter has none.
    pub statement: Option<usize>,
}

/// Pairs the locals of two bodies.
pub(super) struct LocalPairing<'a> {
    pairing: &'a Pairing<'a>,
    old: &'a Outline,
    new: &'a Outline,
    /// By a new name: each old name that it has replaced in a statement that has no other change, and that statement.
    renames: HashMap<&'a str, Vec<(&'a str, usize)>>,
}

impl<'a> LocalPairing<'a> {
    pub fn new(pairing: &'a Pairing<'a>, old: &'a Outline, new: &'a Outline) -> Self {
        let names = |outline: &'a Outline| -> HashSet<&str> {
            let declared = outline.statements.iter().flat_map(|statement| &statement.declares);
            declared.chain(&outline.parameters).map(|name| &**name).collect()
        };
        let (old_names, new_names) = (names(old), names(new));
        let mut renames: HashMap<_, Vec<_>> = HashMap::new();
        for (statement, counterpart) in pairing.pairs() {
            let differences = pairing.differences(statement, counterpart).unwrap_or_default();
            // One edit may rename several locals.
            if differences.iter().all(|(old, new)| old_names.contains(old) && new_names.contains(new)) {
                for (old, new) in differences {
                    renames.entry(new).or_default().push((old, statement));
                }
            }
        }
        Self { pairing, old, new, renames }
    }

    /// The old locals that are in scope at a statement, outermost first. If the old body does not know how its
    /// statements nest, they are all those that are declared above.
    pub fn old_scope(&self, statement: usize) -> Vec<Declared> {
        let (tree, mut declarations) = (&self.pairing.old, Vec::new());
        for inner in tree.enclosing(Some(statement)) {
            let earlier = tree.children(tree.parent(inner)).take_while(|&sibling| sibling < inner);
            declarations.extend(earlier.filter(|&sibling| !(self.old.has_blocks && tree.kind(sibling).has_block())));
            declarations.extend(tree.parent(inner));
        }
        declarations.sort_unstable();
        let mut locals: Vec<_> = self.old.parameters.iter().map(|name| (name, None)).collect();
        for declaration in declarations {
            locals.extend(tree.statements[declaration].declares.iter().map(|name| (name, Some(declaration))));
        }
        let kept = mark_shadowed(locals.iter().map(|&(name, _)| name)).into_iter().zip(locals);
        kept.map(|(kept, (name, statement))| Declared { kept, name: name.clone(), statement }).collect()
    }

    /// For each new local, the names under which a call may have its value, best first.
    pub fn sources(&self, old: &[Declared], new: &[Declared]) -> Vec<Vec<Name>> {
        let mut free: HashMap<(Option<usize>, &str), &Declared> =
            old.iter().map(|local| ((local.statement, &*local.name), local)).collect();
        let by_declaration = |local: &Declared| match local.statement {
            None => Some(None),
            Some(statement) => self.pairing.original(statement).map(Some),
        };
        let mut found: Vec<Option<&Declared>> =
            new.iter().map(|local| free.remove(&(by_declaration(local)?, &*local.name))).collect();

        let (old_by_name, new_by_name) = (by_name(old), by_name(new));
        for (local, found) in new.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            *found = self.renamed_from(local, &old_by_name).find_map(|old| free.remove(&(old.statement, &*old.name)));
        }
        for (local, found) in new.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            let namesakes = old_by_name.get(&*local.name).map_or(&[][..], Vec::as_slice);
            let is_shadowed = namesakes.len() > 1 || new_by_name[&*local.name].len() > 1;
            let mut candidates = namesakes.iter().filter(|old| self.may_be_redeclared(old, local, is_shadowed));
            *found = candidates.find_map(|old| free.remove(&(old.statement, &*old.name)));
        }

        let taken: HashSet<&Name> = found.iter().flatten().map(|old| &old.kept).collect();
        let sources = |(local, found): (&Declared, &Option<&Declared>)| {
            let mut names: Vec<Name> = found.iter().map(|old| old.kept.clone()).collect();
            // Without blocks the old scope is a guess, and it has no parameters.
            if !self.old.has_blocks && !taken.contains(&local.kept) {
                names.push(local.kept.clone());
            }
            names.extend([removed_name(&local.kept), removed_name(&local.name)]);
            names
        };
        new.iter().zip(&found).map(sources).collect()
    }

    /// Whether each turn of some loop has its own copy of an old local.
    pub fn is_in_loop(&self, local: &Declared) -> bool {
        let tree = &self.pairing.old;
        tree.enclosing(local.statement).any(|statement| tree.kind(statement).is_loop())
    }

    /// The old locals that a new one may be under another name. The parts of a loop's state follow its variable.
    fn renamed_from<'d>(
        &self,
        local: &Declared,
        old_by_name: &HashMap<&str, Vec<&'d Declared>>,
    ) -> impl Iterator<Item = &'d Declared> + use<'d> {
        let (variable, part) = split_part(&local.name);
        let mut candidates = Vec::new();
        for &(old_variable, witness) in self.renames.get(variable).into_iter().flatten() {
            for &old in old_by_name.get(&*format!("{old_variable}{part}")).into_iter().flatten() {
                let is_loop = old.statement.is_some_and(|at| self.pairing.old.kind(at) == StatementKind::For);
                let is_borne_out = if is_loop { old.statement == Some(witness) } else { old.statement < Some(witness) };
                if is_borne_out && self.is_declared_alike(old, local, (old_variable, variable)) {
                    candidates.push(old);
                }
            }
        }
        candidates.into_iter()
    }

    /// Whether two declarations differ only in a renamed local, and in others that have been renamed too.
    fn is_declared_alike(&self, old: &Declared, new: &Declared, rename: (&str, &str)) -> bool {
        let (Some(before), Some(after)) = (old.statement, new.statement) else {
            let position = |outline: &Outline, local: &Declared| {
                outline.parameters.iter().position(|name| local.statement.is_none() && *name == local.name)
            };
            return position(self.old, old).is_some() && position(self.old, old) == position(self.new, new);
        };
        let is_rename = |(old, new): &(&str, &str)| {
            self.renames.get(new).is_some_and(|names| names.iter().any(|(other, _)| other == old))
        };
        let differences = self.pairing.differences(before, after).unwrap_or_default();
        let is_same_loop =
            self.pairing.old.kind(before) != StatementKind::For || self.pairing.counterpart(before) == Some(after);
        is_same_loop && differences.contains(&rename) && differences.iter().all(is_rename)
    }

    /// Whether two locals of one name are the same although their declarations are no pair, as when a parameter has
    /// become a `let`. They are not if either declaration goes on as another local of that name, nor if there are several
    /// to choose from and these are in different blocks.
    fn may_be_redeclared(&self, old: &Declared, new: &Declared, is_shadowed: bool) -> bool {
        let (pairing, name) = (self.pairing, &new.name);
        let declares =
            |tree: &Tree<'_>, at: Option<usize>| at.is_some_and(|at| tree.statements[at].declares.contains(name));
        let old_block = old.statement.and_then(|statement| pairing.old.parent(statement));
        let new_block = new.statement.and_then(|statement| pairing.new.parent(statement));
        !declares(&pairing.new, old.statement.and_then(|statement| pairing.counterpart(statement)))
            && !declares(&pairing.old, new.statement.and_then(|statement| pairing.original(statement)))
            && (!is_shadowed || pairing.block_counterpart(old_block) == Some(new_block))
    }
}

fn by_name(locals: &[Declared]) -> HashMap<&str, Vec<&Declared>> {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for local in locals {
        by_name.entry(&*local.name).or_default().push(local);
    }
    by_name
}

/// The variable of a kept local, and the part of its loop's state that it is, such as `:index`. A variable has no part.
pub(super) fn split_part(kept: &str) -> (&str, &str) {
    let name = kept.split('\'').next().unwrap_or(kept);
    name.split_at(name.find(':').unwrap_or(name.len()))
}

/// The name under which a call keeps a parked local once it has run without it.
pub(super) fn removed_name(kept: &Name) -> Name {
    if is_removed(kept) { kept.clone() } else { format!("{kept}{REMOVED}").into() }
}

pub(super) fn is_removed(kept: &str) -> bool {
    kept.ends_with(REMOVED)
}

/// A kept local, in the language's words.
pub(super) fn spell(kept: &str) -> String {
    match split_part(kept) {
        (variable, "") => format!("`{variable}`"),
        (variable, _) => format!("the place in the loop of `{variable}`"),
    }
}
