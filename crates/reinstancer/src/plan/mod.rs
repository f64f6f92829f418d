//! A plan: how two programs differ, found by comparing their declarations by name. It is plain data, and knows no heap.

mod change;
mod diff;
mod matching;
mod names;
mod sameness;

use std::sync::Arc;

use bpvm_bytecode::{Annotations, Name, Program, Symbol};
use bpvm_object::{Continuity, Schema};
pub use change::{Change, Edit};
use hashbrown::{HashMap, HashSet};
pub use names::{Path, Rename, surviving_type};
pub(crate) use names::{map_symbols, pair};

/// What a caller knows about an edit that the new source does not say.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Each works like a `@was` on its new name.
    pub renames: Vec<Rename>,
    /// Globals that start afresh, or go without being parked, whatever they held or have parked.
    pub fresh_globals: Vec<Name>,
}

/// The differences between two programs.
#[derive(Debug, Default)]
pub struct Plan {
    pub(crate) old: Arc<Program>,
    pub(crate) new: Arc<Program>,
    pub(crate) options: Options,
    pub(crate) changes: Vec<Change>,
    pub(crate) renames: Vec<Rename>,
    pub(crate) hints: Vec<String>,
    /// The new symbol of each class, struct, enum and interface that goes on, by its old one.
    pub(crate) successors: HashMap<Symbol, Symbol>,
    /// The old structs and enums whose values have to be converted, or that are gone.
    pub(crate) changed_types: HashSet<Symbol>,
    /// The new names of the classes that changed themselves. Their descendants are not listed.
    pub(crate) changed_classes: HashSet<Name>,
    /// The names of functions and methods that came, went or changed their signature.
    pub(crate) changed_signatures: HashSet<Name>,
    /// Whether the layout or the defaults of a class changed.
    pub(crate) reshapes_classes: bool,
    /// Whether a class went, or changed its parent or interfaces.
    pub(crate) changes_hierarchy: bool,
    /// Whether there is a new class, struct, enum or `@was`, which a parked value may have been waiting for.
    pub(crate) adds_names: bool,
    /// What went without a successor, so that no `@was` applies to it.
    removed: HashSet<Path>,
}

impl Plan {
    pub fn new(old: Arc<Program>, new: Arc<Program>, options: &Options) -> Self {
        let mut plan = Self { old: old.clone(), new: new.clone(), options: options.clone(), ..Self::default() };
        plan.compare(&old, &new);
        let removed = plan.changes.iter().filter(|change| matches!(change.edit, Edit::Removed(_)));
        plan.removed = removed.map(|change| change.subject.clone()).collect();
        plan
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    /// The renames that apply.
    pub fn renames(&self) -> &[Rename] {
        &self.renames
    }

    /// The earlier names that a declaration of the new program answers to, in order.
    pub(crate) fn aliases(&self, owner: Option<&Name>, name: &Name, annotations: &Annotations) -> Vec<Name> {
        let given = self.options.renames.iter().filter(|rename| rename.to.is(owner, name));
        let names = given.map(|rename| &rename.from.name).chain(&annotations.was);
        names.filter(|&alias| !self.removed.contains(&Path::new(owner, alias))).cloned().collect()
    }

    /// Whether a class has an edit to a property, or to a field in it.
    pub(crate) fn has_edit(&self, class: &Name, property: &str) -> bool {
        let mut own =
            self.changes.iter().map(|change| &change.subject).filter(|path| path.owner.as_ref() == Some(class));
        own.any(|path| path.name.split('.').next() == Some(property))
    }

    /// Whether a change to a component's class only repeats one to its property, which has the same path, or the coming
    /// or going of its owner.
    pub(crate) fn is_echo(&self, change: &Change) -> bool {
        let Some((owner, name)) = change.subject.name.rsplit_once('.').filter(|_| change.subject.owner.is_none())
        else {
            return false;
        };
        let is_whole = matches!(change.edit, Edit::Added(_) | Edit::Removed(_));
        let repeats = |other: &Change| std::mem::discriminant(&other.edit) == std::mem::discriminant(&change.edit);
        let (owner, name) = (owner.into(), name.into());
        let is_related = |other: &Path| other.is(Some(&owner), &name) || is_whole && other.is(None, &owner);
        self.changes.iter().any(|other| is_related(&other.subject) && repeats(other))
    }

    /// What a class, struct or enum of the old program is called now.
    pub(crate) fn successor<'a>(&'a self, old: &'a Symbol) -> &'a Symbol {
        self.successors.get(old).unwrap_or(old)
    }

    pub(crate) fn interface_successor(&self, old: &Name) -> Name {
        self.successor(&Symbol::script(old.clone())).name.clone()
    }

    /// Words the loss of a property that a save would no longer hold, though the running program declares it.
    pub(crate) fn explain_unsaved(&mut self) {
        for Change { subject, edit } in self.changes.iter_mut().filter(|change| matches!(change.edit, Edit::Removed(_)))
        {
            let flags = match &subject.owner {
                None => self.new.globals.iter().find(|def| def.name == subject.name).map(|def| def.flags),
                Some(owner) => {
                    let class = self.new.classes.iter().filter(|def| def.symbol.name == *owner);
                    class.flat_map(|def| &def.properties).find(|def| def.name == subject.name).map(|def| def.flags)
                }
            };
            match flags {
                Some(flags) if flags.fold => *edit = Edit::Folded(true),
                Some(flags) if flags.transient => *edit = Edit::Marks,
                _ => {}
            }
        }
    }

    /// The ids that the new program takes over from the installed one.
    pub(crate) fn continuity(&self, installed: &Schema) -> Continuity {
        let mut continuity = Continuity::default();
        for (old, new) in &self.successors {
            continuity.classes.extend(installed.class_id(old).map(|id| (new.clone(), id)));
            let kept = installed.type_id(old).filter(|_| !self.changed_types.contains(old));
            continuity.types.extend(kept.map(|id| (new.clone(), id)));
        }
        // A class that returns gets its id back, which is how its objects find it.
        let mut retired: Vec<_> = installed.retired_classes().collect();
        retired.sort_unstable_by_key(|&(id, ..)| id);
        let retired: Vec<_> = retired.into_iter().map(|(id, symbol, _)| (&symbol.name, id)).collect();
        let added: Vec<_> =
            self.new.classes.iter().filter(|def| !continuity.classes.contains_key(&def.symbol)).collect();
        let names = added.iter().map(|def| (&def.symbol.name, self.aliases(None, &def.symbol.name, &def.annotations)));
        for (def, found) in added.iter().zip(pair(retired.iter().map(|&(name, _)| name), names)) {
            continuity.classes.extend(found.map(|index| (def.symbol.clone(), retired[index].1)));
        }
        continuity
    }
}
