//! A plan: how two programs differ, found by comparing their declarations by name. It is plain data.
//!
//! `diff` goes through the declarations. `matching` and `pairing` say which old one each new one continues, and
//! `sameness` whether the two differ. The compiler hands over the same `Arc` for a declaration that an edit did not
//! touch. Such a one is *shared*, and is mostly passed over.

mod cases;
mod change;
pub(crate) mod closures;
mod contrast;
mod diff;
mod functions;
mod hints;
mod inheritance;
mod instance_names;
mod matching;
mod moves;
mod names;
mod pairing;
mod relatives;
mod reported;
mod sameness;
pub(crate) mod statements;

use std::cell::OnceCell;
use std::sync::Arc;

use bpvm_bytecode::{Annotations, ClassDef, Function, Name, Program, Symbol};
use bpvm_vm::FormerNames;
pub use change::{Change, Edit};
use closures::Makers;
use hashbrown::{HashMap, HashSet};
pub use instance_names::Synonyms;
use matching::Declaration;
pub(crate) use matching::pair_declarations;
pub(crate) use moves::Move;
pub(crate) use names::declared_name;
pub use names::{ScopedName, prelude_name, surviving_type};
pub use pairing::{Names, pair};
pub use relatives::{Relatives, split_member};
pub(crate) use sameness::add_mentioning_types;

/// What a caller knows about an edit that the new source does not say.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether the old program is that of a save.
    pub is_restore: bool,
    /// Globals that start afresh, or go without being parked, whatever they held or have parked.
    pub fresh_globals: HashSet<Name>,
    /// Globals whose initializers the caller runs itself, if the outcome of the reload says that they are due.
    pub postponed_globals: HashSet<Name>,
    /// Whether it is no reload as scripts see it, like the change that serves a statement at the REPL. It then leaves what is
    /// `@derived` as it is.
    pub keeps_derived: bool,
    /// Has the reload visit every object and task. That must make no difference but to its cost, which tests check.
    pub is_unscoped: bool,
    /// What the types of the old program were once called. `apply` and `preview` take these from the machine.
    pub former_names: FormerNames,
}

/// The differences between two programs.
#[derive(Debug, Default)]
pub struct Plan {
    pub(crate) old: Arc<Program>,
    pub(crate) new: Arc<Program>,
    pub(crate) options: Options,
    pub(crate) changes: Vec<Change>,
    pub(crate) hints: Vec<String>,

    // What kinds of thing changed. These decide how much of the heap a reload has to look at.
    /// Whether the layout or the defaults of a class changed.
    pub(crate) reshapes_classes: bool,
    /// Whether a class went, or changed its parent or interfaces.
    pub(crate) changes_hierarchy: bool,
    /// Whether an event or a component came, went or changed in any way.
    pub(crate) changes_events_or_components: bool,
    /// Whether a global that may hold an array or map went, or changed its type or default. What becomes of one depends on
    /// who else holds it.
    pub(crate) changes_shared_globals: bool,
    /// Whether there is a new type or `@was`, which a parked value may have been waiting for.
    pub(crate) adds_names: bool,
    /// Whether a `@was` came or went on a declaration that goes on.
    pub(crate) changes_marks: bool,
    /// Whether an `async fn` came, went or changed its signature.
    pub(crate) declares_async_functions: bool,

    // Which declarations changed.
    pub(crate) added_classes: Vec<Arc<ClassDef>>,
    /// The old symbol of each class that changed itself, by its new one. Their descendants are not listed.
    pub(crate) changed_classes: HashMap<Symbol, Symbol>,
    /// The old structs and enums whose values have to be converted, or that are gone.
    pub(crate) changed_types: HashSet<Symbol>,
    /// The new symbols of the structs and enums that lose a field.
    pub(crate) shrunk_types: Vec<Symbol>,
    /// The names of functions and methods that came, went or changed their signature, and the `@was` of those that came.
    pub(crate) changed_signatures: HashSet<Name>,
    /// Each old `async fn` that the new program does not share, with what it has become, if anything.
    pub(crate) touched_async_functions: Vec<(Arc<Function>, Option<Arc<Function>>)>,
    /// The closures of the old program that may have changed or moved, and those of the new one that may be new, by name.
    pub(crate) touched_closures: HashSet<Name>,
    /// By the new name of a class, or none for the globals: the values that move in or out of its structs and components.
    pub(crate) moves: HashMap<Option<Name>, Arc<[Move]>>,
    /// By the new name of a class: the properties that have an edit there, to themselves or to a field in them.
    edited_properties: HashMap<Name, HashSet<Name>>,
    /// What went without a successor, so that no `@was` applies to it.
    removed: HashSet<ScopedName>,
    /// The classes, structs, enums and interfaces that are gone, by their old symbol.
    removed_types: HashSet<Symbol>,

    // Renames. A *mark* is a name in a `@was`. It is *late* if it has come an edit or more after the rename.
    /// The new symbol of each class, struct, enum and interface that is renamed, by its old one.
    pub(crate) renamed_types: HashMap<Symbol, Symbol>,
    /// The name that each renamed declaration had, by its new path.
    old_names: HashMap<ScopedName, Name>,
    /// The name that each renamed declaration has, by its new owner and its old name.
    new_names: HashMap<ScopedName, Name>,
    /// The same, by its old path.
    renamed_paths: HashMap<ScopedName, Name>,
    /// By a new name: the names that this edit renames to it, in any owner.
    earlier_names: HashMap<Name, HashSet<Name>>,
    /// By a declaration's new path: its late marks.
    late_marks: HashMap<ScopedName, Vec<Name>>,
    /// The top-level declarations that have a late mark, or a member with one.
    late_marked: HashSet<Name>,
    /// What the types of the new program were once called, by the former name and by the present one.
    pub(crate) former_names: FormerNames,
    earlier_type_names: Synonyms,

    /// Whether a declaration that is the same `Arc` in both programs needs no comparing. A rename of a type, or a change
    /// to one, can give it another meaning.
    skips_shared: bool,
    /// The classes of components, the constants in bodies and the items of the REPL, by name.
    generated: HashMap<Name, Symbol>,
    /// The declarations of the prelude that came or changed, and those that went.
    new_from_prelude: HashSet<Name>,
    gone_from_prelude: HashSet<Name>,
    /// The closures of the old program and of the new one. They are listed only for the edits that ask.
    makers: [OnceCell<Makers>; 2],
    /// See [`Plan::successors`].
    successors: OnceCell<HashMap<Symbol, Symbol>>,
    /// See [`Plan::moved_names`].
    moved_names: OnceCell<HashSet<Name>>,
}

impl Plan {
    pub fn new(old: Arc<Program>, new: Arc<Program>, options: &Options) -> Self {
        let mut plan = Self { old: old.clone(), new: new.clone(), options: options.clone(), ..Self::default() };
        plan.compare(&old, &new);
        // The instances of one generic all give the same hints.
        let mut given = HashSet::new();
        plan.hints.retain(|hint| given.insert(hint.clone()));
        let removed = plan.changes.iter().filter(|change| matches!(change.edit, Edit::Removed(_)));
        plan.removed = removed.map(|change| change.subject.clone()).collect();
        let is_about_members = |change: &Change| !matches!(change.edit, Edit::Body);
        if plan.changes_marks || plan.reshapes_classes || plan.changes.iter().any(is_about_members) {
            plan.find_moved_values();
        }
        for ScopedName { owner, name } in plan.changes.iter().map(|change| &change.subject) {
            if let Some(class) = owner {
                plan.edited_properties.entry(class.clone()).or_default().insert(name.clone());
            }
        }
        plan
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub(crate) fn removes_anything(&self) -> bool {
        !self.removed.is_empty()
    }

    pub(crate) fn has_renames(&self) -> bool {
        !self.old_names.is_empty()
    }

    /// The earlier names that a declaration of the new program answers to, in order.
    pub(crate) fn aliases(&self, owner: Option<&Name>, name: &Name, annotations: &Annotations) -> Vec<Name> {
        let renamed = self.old_name(owner, name);
        let applies = |&alias: &&Name| Some(alias) != renamed && !self.is_removed(owner, alias);
        let former = if owner.is_none() { self.former_spellings(name) } else { Vec::new() };
        let former = former.iter().filter(|alias| !annotations.was.contains(alias));
        renamed.into_iter().chain(annotations.was.iter().chain(former).filter(applies)).cloned().collect()
    }

    /// The names that an instance had while the types in its name had their former ones.
    pub(crate) fn former_spellings(&self, name: &str) -> Vec<Name> {
        self.earlier_type_names.spellings(name)
    }

    /// Some top-level declarations of the new program, by their aliases. Of two that claim one, the first has it.
    pub(crate) fn by_alias<'d>(&self, defs: &'d [impl Declaration]) -> HashMap<Name, &'d Symbol> {
        let mut found = HashMap::new();
        for def in defs {
            for alias in self.aliases(None, def.name(), def.annotations()) {
                found.entry(alias).or_insert(def.symbol().expect("it is at the top level"));
            }
        }
        found
    }

    /// The name that a declaration of the new program had in the old one, if that was another.
    pub(crate) fn old_name(&self, owner: Option<&Name>, name: &Name) -> Option<&Name> {
        self.old_names.get(&ScopedName::new(owner, name))
    }

    /// The name that a declaration of the new program goes by in the old one. A new one that reuses a name has none.
    pub(crate) fn name_before<'a>(&'a self, owner: Option<&Name>, name: &'a Name) -> Option<&'a Name> {
        self.old_name(owner, name).or_else(|| self.new_name(owner, name).is_none().then_some(name))
    }

    /// The name that a declaration of the old program has in the new one, if that is another. The owner has its new name.
    pub(crate) fn new_name(&self, owner: Option<&Name>, name: &Name) -> Option<&Name> {
        self.new_names.get(&ScopedName::new(owner, name))
    }

    /// [`Plan::new_name`], for an owner that has its old name.
    pub(crate) fn new_name_in_old_owner(&self, owner: Option<&Name>, name: &Name) -> Option<&Name> {
        self.renamed_paths.get(&ScopedName::new(owner, name))
    }

    /// Whether a declaration of the old program went without a successor. The owner has its new name.
    pub(crate) fn is_removed(&self, owner: Option<&Name>, name: &Name) -> bool {
        self.removed.contains(&ScopedName::new(owner, name))
    }

    /// The names that have come into a declaration's `@was` too late to rename it.
    pub(crate) fn late_marks(&self, owner: Option<&Name>, name: &Name) -> &[Name] {
        self.late_marks.get(&ScopedName::new(owner, name)).map_or(&[], |names| names)
    }

    /// Whether a type, or one of its members, has such names.
    pub(crate) fn has_late_marks_in(&self, ty: &Name) -> bool {
        self.late_marked.contains(ty)
    }

    pub(crate) fn has_late_marks(&self) -> bool {
        !self.late_marks.is_empty()
    }

    /// The properties that have an edit in a class, to themselves or to a field in them.
    pub(crate) fn edited_properties(&self, class: &Name) -> impl Iterator<Item = &Name> {
        self.edited_properties.get(class).into_iter().flatten()
    }

    /// The symbol of a declaration that the compiler has made up, in either program.
    pub(crate) fn generated_symbol(&self, path: &ScopedName) -> Option<&Symbol> {
        self.generated.get(&path.name).filter(|_| path.owner.is_none())
    }

    /// What a class, struct, enum or interface of the old program is called now.
    pub(crate) fn successor<'a>(&'a self, old: &'a Symbol) -> &'a Symbol {
        self.renamed_types.get(old).unwrap_or(old)
    }

    /// The new symbol of each class, struct, enum and interface that goes on, by its old one. It lists the whole program,
    /// so it is made only for the edits that ask.
    pub(crate) fn successors(&self) -> &HashMap<Symbol, Symbol> {
        self.successors.get_or_init(|| {
            let old = (self.old.enums.iter().map(|def| &def.symbol))
                .chain(self.old.structs.iter().map(|def| &def.symbol))
                .chain(self.old.interfaces.iter().map(|def| &def.symbol))
                .chain(self.old.classes.iter().map(|def| &def.symbol));
            old.filter_map(|old| Some((old.clone(), self.continued(old)?.clone()))).collect()
        })
    }

    /// What a type of the old program is called now, unless it is gone.
    pub(crate) fn continued<'a>(&'a self, old: &'a Symbol) -> Option<&'a Symbol> {
        (!self.removed_types.contains(old)).then(|| self.successor(old))
    }

    /// The names at either end of the moves in either program's `@was`. What goes under one of these has probably moved.
    fn moved_names(&self) -> &HashSet<Name> {
        self.moved_names.get_or_init(|| moves::moved_names(&self.old, &self.new))
    }

    /// Makes the plan of a restore, which has compared only what a save describes, lead to the whole running program.
    pub(crate) fn lead_to(&mut self, running: Arc<Program>) {
        (self.new, self.makers) = (running, Default::default());
    }

    /// Words the loss of a property that a save would no longer hold, though the running program declares it. A
    /// `@transient` field is not new for being missing there.
    pub(crate) fn explain_unsaved(&mut self) {
        let globals = self.new.globals.iter().map(|def| ((None, &def.symbol.name), def.flags));
        let mut declared: HashMap<_, _> = globals.collect();
        for class in &self.new.classes {
            declared.extend(class.properties.iter().map(|def| ((Some(&class.symbol.name), &def.name), def.flags)));
        }
        let mut transient_fields = HashSet::new();
        let variants = self
            .new
            .enums
            .iter()
            .flat_map(|def| def.variants.iter().map(move |it| (format!("{}.{}", def.symbol, it.name), &it.fields)));
        for (owner, fields) in self.new.structs.iter().map(|def| (def.symbol.to_string(), &def.fields)).chain(variants)
        {
            let transient = fields.iter().filter(|field| field.flags.transient);
            transient_fields.extend(transient.map(|field| ScopedName::new(Some(&Name::from(&*owner)), &field.name)));
        }
        self.changes
            .retain(|change| !(matches!(change.edit, Edit::Added(_)) && transient_fields.contains(&change.subject)));
        for Change { subject, edit, .. } in
            self.changes.iter_mut().filter(|change| matches!(change.edit, Edit::Removed(_)))
        {
            match declared.get(&(subject.owner.as_ref(), &subject.name)) {
                Some(flags) if flags.fold => *edit = Edit::Folded(true),
                Some(flags) if flags.transient => *edit = Edit::Marks,
                _ => {}
            }
        }
    }
}
