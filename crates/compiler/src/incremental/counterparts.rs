//! Pairs the entries of two models of one host API. Ids differ between models, so an entry's *counterpart* is the one of
//! the same owner, name and kind.

use std::mem::discriminant;
use std::ops::{Index, IndexMut};

use bpvm_bytecode::Origin;
use hashbrown::{HashMap, HashSet};

use crate::model::{Definition, Entry, Lookup, Model, NameHash};

pub(super) struct Counterparts<'m> {
    new: &'m Model,
    by_old: PerEntry<Option<Entry>>,
    /// By the new entry: whether it is the counterpart of an old one.
    is_paired: PerEntry<bool>,
    /// The names of the new model's declarations that are not.
    new_names: HashMap<NameHash, Vec<&'m str>>,
    /// The modules that only the new model has. One hides a built-in name where a dot follows.
    new_modules: HashSet<NameHash>,
}

/// A value for each entry of a model. A variant shares that of its enum.
pub(super) struct PerEntry<T>([Vec<T>; 7]);

impl<'m> Counterparts<'m> {
    pub fn new(old: &Model, new: &'m Model) -> Self {
        let new_modules = new.module_names().filter(|name| old.module(name).is_none()).map(|name| NameHash::of(name));
        let mut pairs = Self {
            new,
            by_old: PerEntry::new(old),
            is_paired: PerEntry::new(new),
            new_names: HashMap::new(),
            new_modules: new_modules.collect(),
        };
        // The prelude never changes, so its declarations are known by where they are. Their names may be hidden or shared.
        let place = |model: &Model, it| {
            model.head(it).span().filter(|span| span.file.is_prelude()).map(|span| (span, discriminant(&it)))
        };
        let in_prelude: HashMap<_, _> = new.definitions().filter_map(|it| Some((place(new, it)?, it))).collect();
        for definition in old.definitions() {
            let found = place(old, definition)
                .map_or_else(|| pairs.find(old, definition), |place| in_prelude.get(&place).copied());
            if let Some(found) = found.map(Entry::Definition) {
                pairs.by_old[Entry::Definition(definition)] = Some(found);
                pairs.is_paired[found] = true;
            }
        }
        let placements: HashMap<_, _> = new.placement_ids().map(|id| (new[id].head.symbol(), id)).collect();
        for id in old.placement_ids() {
            pairs.by_old[Entry::Placement(id)] = placements.get(&old[id].head.symbol()).copied().map(Entry::Placement);
        }
        for definition in new.definitions().filter(|&definition| !pairs.is_paired[Entry::Definition(definition)]) {
            let name = &*new.head(definition).name;
            let names = pairs.new_names.entry(NameHash::of(name)).or_default();
            if !names.contains(&name) {
                names.push(name);
            }
        }
        pairs
    }

    pub fn of_entry(&self, old: Entry) -> Option<Entry> {
        self.by_old[old]
    }

    pub fn of(&self, old: Definition) -> Option<Definition> {
        match self.by_old[Entry::Definition(old)]? {
            Entry::Definition(new) => Some(new),
            Entry::Placement(_) => None,
        }
    }

    /// Whether a lookup in the new model finds a declaration that the old one lacks.
    pub fn finds_new_declaration(&self, Lookup { name, owner }: Lookup) -> bool {
        let mut found = self.new_names.get(&name).into_iter().flatten().filter_map(|name| self.new.find(owner, name));
        found.any(|definition| !self.is_paired[Entry::Definition(definition)])
            || owner.is_none() && self.new_modules.contains(&name)
    }

    /// The owner of the definition has been paired already.
    fn find(&self, old: &Model, definition: Definition) -> Option<Definition> {
        let head = old.head(definition);
        // The host's declarations are entered first, so they have the same ids in both.
        if head.origin == Origin::Native || old.typed_component.map(Definition::Class) == Some(definition) {
            return Some(definition);
        }
        let old_owner = old.declarer(definition);
        let new_owner = match old_owner {
            Some(owner) => Some(self.of(owner)?),
            None => None,
        };
        // The function that holds an event's parameters has the name of the event.
        let find = |model: &Model, owner| match (model.find(owner, &head.name)?, definition) {
            (Definition::Variable(event), Definition::Function(_)) => model[event].event.map(Definition::Function),
            (found, _) => Some(found),
        };
        // A declaration that was refused as a duplicate is not found even in its own model.
        if find(old, old_owner)? != definition {
            return None;
        }
        find(self.new, new_owner).filter(|&found| {
            discriminant(&found) == discriminant(&definition)
                && self.new.declarer(found) == new_owner
                && self.new.head(found).origin == Origin::Script
                && !self.new.head(found).is_prelude()
        })
    }
}

impl<T: Clone + Default> PerEntry<T> {
    pub fn new(model: &Model) -> Self {
        let Model { classes, structs, enums, interfaces, functions, variables, placements, .. } = model;
        let lengths = [
            classes.len(),
            structs.len(),
            enums.len(),
            interfaces.len(),
            functions.len(),
            variables.len(),
            placements.len(),
        ];
        Self(lengths.map(|length| vec![T::default(); length]))
    }
}

/// The table and the row.
fn position(entry: Entry) -> (usize, u32) {
    match entry {
        Entry::Definition(Definition::Class(id)) => (0, id.0),
        Entry::Definition(Definition::Struct(id)) => (1, id.0),
        Entry::Definition(Definition::Enum(id) | Definition::Variant(id, _)) => (2, id.0),
        Entry::Definition(Definition::Interface(id)) => (3, id.0),
        Entry::Definition(Definition::Function(id)) => (4, id.0),
        Entry::Definition(Definition::Variable(id)) => (5, id.0),
        Entry::Placement(id) => (6, id.0),
    }
}

impl<T> Index<Entry> for PerEntry<T> {
    type Output = T;

    fn index(&self, entry: Entry) -> &T {
        let (table, row) = position(entry);
        &self.0[table][row as usize]
    }
}

impl<T> IndexMut<Entry> for PerEntry<T> {
    fn index_mut(&mut self, entry: Entry) -> &mut T {
        let (table, row) = position(entry);
        &mut self.0[table][row as usize]
    }
}
