//! Finds the locals of a waiting call or a closure again in an edited body.
//!
//! A local is known by the statement that declares it, so that two of one name are never confused. Failing that it is
//! known by a rename that another statement confirms, and failing that by its name.

use bpvm_bytecode::{LocalName, LoopPart, Outline, StatementKind, mark_shadowed};
use hashbrown::{HashMap, HashSet};

use super::renames::{self, Renames};
use super::{Block, Pairing, Tree};

/// A local that is in scope at a point.
pub(crate) struct Declared {
    /// As the call keeps it, with the count of those that shadow it.
    pub kept: LocalName,
    /// As it is declared.
    pub name: LocalName,
    /// A parameter has none.
    pub statement: Option<usize>,
}

impl Declared {
    /// Whether it says that a `defer` is pending. All those have one name, so only its statement tells which it is.
    pub fn is_defer(&self) -> bool {
        self.name.part == Some(LoopPart::Pending)
    }
}

/// Pairs the locals of two bodies.
pub(crate) struct LocalPairing<'a> {
    pairing: &'a Pairing<'a>,
    old: &'a Outline,
    new: &'a Outline,
    renames: Renames<'a>,
}

impl<'a> LocalPairing<'a> {
    pub fn new(pairing: &'a Pairing<'a>, old: &'a Outline, new: &'a Outline) -> Self {
        let names = |outline: &'a Outline| -> HashSet<&str> {
            let declared = outline.statements.iter().flat_map(|statement| &statement.declares);
            declared.map(|local| &local.variable).chain(&outline.parameters).map(|name| &**name).collect()
        };
        let renames = renames::find(pairing, &names(old), &names(new));
        Self { pairing, old, new, renames }
    }

    /// The old locals that are in scope at a statement, outermost first. If the old body does not know how its
    /// statements nest, they are all those that are declared above.
    pub fn old_scope(&self, statement: usize) -> Vec<Declared> {
        scope(self.old, &self.pairing.old, statement)
    }

    /// The same at the end of a block, where its own locals are in scope only if it has a `defer` to use them.
    pub fn old_scope_at_end(&self, block: Block) -> Vec<Declared> {
        let tree = &self.pairing.old;
        let mut declarations = block.map_or_else(Vec::new, |statement| declarations_above(self.old, tree, statement));
        declarations.extend(block);
        if tree.children(block).any(|child| tree.kind(child) == StatementKind::Defer) {
            declarations.extend(tree.children(block).filter(|&child| !tree.kind(child).has_block()));
        }
        declared_by(self.old, tree, declarations)
    }

    pub fn new_scope(&self, statement: usize) -> Vec<Declared> {
        scope(self.new, &self.pairing.new, statement)
    }

    /// For each new local, the old one that it continues.
    pub fn originals<'d>(&self, old: &'d [Declared], new: &[Declared]) -> Vec<Option<&'d Declared>> {
        let mut free: HashMap<(Option<usize>, &LocalName), &Declared> =
            old.iter().map(|local| ((local.statement, &local.name), local)).collect();
        let by_declaration = |local: &Declared| match local.statement {
            None => Some(None),
            Some(statement) => self.pairing.original(statement).map(Some),
        };
        let mut found: Vec<Option<&Declared>> =
            new.iter().map(|local| free.remove(&(by_declaration(local)?, &local.name))).collect();

        let (old_by_name, new_by_name) = (by_name(old), by_name(new));
        for (local, found) in new.iter().zip(&mut found).filter(|(_, found)| found.is_none()) {
            *found =
                self.renamed_from(local, &old_by_name).iter().find_map(|old| free.remove(&(old.statement, &old.name)));
        }
        for (local, found) in new.iter().zip(&mut found).filter(|(local, found)| found.is_none() && !local.is_defer()) {
            let namesakes = old_by_name.get(&local.name).map_or(&[][..], Vec::as_slice);
            let is_shadowed = namesakes.len() > 1 || new_by_name[&local.name].len() > 1;
            let mut candidates = namesakes.iter().filter(|old| self.may_be_redeclared(old, local, is_shadowed));
            *found = candidates.find_map(|old| free.remove(&(old.statement, &old.name)));
        }
        found
    }

    /// For each new local, given with its [original](Self::originals): the names under which a call may have its value, best first.
    pub fn sources(&self, new: &[Declared], found: &[Option<&Declared>]) -> Vec<Vec<LocalName>> {
        let taken: HashSet<&LocalName> = found.iter().flatten().map(|old| &old.kept).collect();
        let sources = |(local, found): (&Declared, &Option<&Declared>)| {
            let mut names: Vec<LocalName> = found.iter().map(|old| old.kept.clone()).collect();
            // Without blocks the old scope is a guess, and it has no parameters.
            if !self.old.has_blocks && !taken.contains(&local.kept) {
                names.push(local.kept.clone());
            }
            names.extend([local.kept.removed(), local.name.removed()]);
            names
        };
        new.iter().zip(found).map(sources).collect()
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
        old_by_name: &HashMap<&LocalName, Vec<&'d Declared>>,
    ) -> Vec<&'d Declared> {
        let variable = &*local.name.variable;
        let mut candidates = Vec::new();
        for &(old_variable, witness) in self.renames.get(variable).into_iter().flatten() {
            for &old in old_by_name.get(&LocalName::new(old_variable, local.name.part)).into_iter().flatten() {
                let is_loop = old.statement.is_some_and(|at| self.pairing.old.kind(at) == StatementKind::For);
                let is_confirmed = if is_loop { old.statement == Some(witness) } else { old.statement < Some(witness) };
                if is_confirmed && self.is_declared_alike(old, local, (old_variable, variable)) {
                    candidates.push(old);
                }
            }
        }
        candidates
    }

    /// Whether two declarations differ only in a renamed local, and in others that have been renamed too.
    fn is_declared_alike(&self, old: &Declared, new: &Declared, rename: (&str, &str)) -> bool {
        let (Some(before), Some(after)) = (old.statement, new.statement) else {
            let position = |outline: &Outline, local: &Declared| {
                outline.parameters.iter().position(|name| local.statement.is_none() && *name == local.name.variable)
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

fn scope(outline: &Outline, tree: &Tree<'_>, statement: usize) -> Vec<Declared> {
    declared_by(outline, tree, declarations_above(outline, tree, statement))
}

/// The statements whose locals are in scope at a statement, in order.
fn declarations_above(outline: &Outline, tree: &Tree<'_>, statement: usize) -> Vec<usize> {
    let mut declarations = Vec::new();
    for inner in tree.enclosing(Some(statement)) {
        let mut earlier: Vec<_> = tree.children(tree.parent(inner)).take_while(|&sibling| sibling < inner).collect();
        // The local of a `let` does not exist in its own `else`.
        earlier.pop_if(|_| tree.kind(inner) == StatementKind::LetElse);
        declarations
            .extend(earlier.into_iter().filter(|&sibling| !(outline.has_blocks && tree.kind(sibling).has_block())));
        declarations.extend(tree.parent(inner));
    }
    declarations.sort_unstable();
    declarations
}

/// The parameters, and then the locals of some statements.
fn declared_by(outline: &Outline, tree: &Tree<'_>, declarations: Vec<usize>) -> Vec<Declared> {
    let mut locals: Vec<_> = outline.parameters.iter().map(|name| (LocalName::new(name.clone(), None), None)).collect();
    for declaration in declarations {
        locals.extend(tree.statements[declaration].declares.iter().map(|name| (name.clone(), Some(declaration))));
    }
    let kept = mark_shadowed(locals.iter().map(|(name, _)| name.clone())).into_iter().zip(locals);
    kept.map(|(kept, (name, statement))| Declared { kept, name, statement }).collect()
}

fn by_name(locals: &[Declared]) -> HashMap<&LocalName, Vec<&Declared>> {
    let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
    for local in locals {
        by_name.entry(&local.name).or_default().push(local);
    }
    by_name
}
