//! Records what checking a body reads of the model. That is all that the body depends on, so it need not be checked
//! again while each of those reads would give the same.
//!
//! The model does the recording itself, whenever it is indexed by an id or asked for a name. So a new rule of the
//! checker cannot forget a dependency.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use bpvm_bytecode::Origin;
use hashbrown::DefaultHashBuilder;

use super::{Definition, Head, Model, PlacementId, VariableKind};
use crate::types::{Ty, TyKind};
use crate::with_stack;

/// All that one body depends on.
pub(crate) struct Reads {
    pub entries: Box<[Entry]>,
    pub lookups: Box<[Lookup]>,
}

/// A row in one of the model's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Definition(Definition),
    Placement(PlacementId),
}

/// A name that a new declaration could take over, since it means nothing in its owner, or something inherited or built in.
/// For example, a method that calls the library's `max` has to be checked again once its class has a `max` of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Lookup {
    pub name: NameHash,
    /// There is none at the top level.
    pub owner: Option<Definition>,
}

/// Stands for a name, and saves copying it. If two names had one hash, a body would only be checked needlessly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct NameHash(u32);

#[derive(Debug, Default)]
pub(crate) struct Recorder {
    is_on: Cell<bool>,
    /// Counts the recordings. An entry remembers the last that read it, so each lists it once.
    number: Cell<u64>,
    entries: RefCell<Vec<Entry>>,
    lookups: RefCell<Vec<Lookup>>,
}

/// The number of the last recording that read a declaration. It is atomic only so that trees, which refer to declarations
/// of constants, can go to another thread with their compiler.
#[derive(Debug, Default)]
pub(super) struct Mark(AtomicU64);

impl Clone for Mark {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl NameHash {
    pub fn of(name: &str) -> Self {
        static HASHER: LazyLock<DefaultHashBuilder> = LazyLock::new(DefaultHashBuilder::default);
        Self(HASHER.hash_one(name) as u32)
    }
}

impl Recorder {
    #[inline]
    pub(super) fn note(&self, head: &Head, entry: Entry) {
        if self.is_on.get() && head.last_read.0.load(Ordering::Relaxed) != self.number.get() {
            head.last_read.0.store(self.number.get(), Ordering::Relaxed);
            self.entries.borrow_mut().push(entry);
        }
    }
}

impl Model {
    /// Runs `work`, and gives all that it read.
    pub(crate) fn recording<T>(&self, work: impl FnOnce() -> T) -> (T, Reads) {
        let recorder = &self.recorder;
        recorder.number.set(recorder.number.get() + 1);
        recorder.is_on.set(true);
        let result = work();
        recorder.is_on.set(false);
        let (mut entries, mut lookups) = (recorder.entries.take(), recorder.lookups.take());
        // A parameter's default or a variant's field has no name to find it by. It counts as a part of its function or
        // enum, which was read first.
        entries.retain(|entry| match *entry {
            Entry::Definition(Definition::Variable(id)) => {
                !matches!(self[id].kind, VariableKind::ParameterDefault | VariableKind::VariantField(..))
            }
            _ => true,
        });
        lookups.sort_unstable();
        lookups.dedup();
        let reads = Reads { entries: entries[..].into(), lookups: lookups[..].into() };
        entries.clear();
        lookups.clear();
        (*recorder.entries.borrow_mut(), *recorder.lookups.borrow_mut()) = (entries, lookups);
        (result, reads)
    }

    /// Reads the declarations that a type names. An instance is known by the names of its type arguments, so it depends on
    /// what those mean even if its code never looks.
    pub(crate) fn read_declarations_in(&self, ty: Ty) {
        let object = if matches!(self.types[ty], TyKind::Class(_)) { self.object_type(ty) } else { ty };
        if let Some(definition) = self.owner_of(object) {
            self.head(definition);
        }
        for part in self.types.parts(ty) {
            with_stack(|| self.read_declarations_in(part));
        }
    }

    /// What a name means in an owner, or at the top level.
    pub(crate) fn look_up(&self, owner: Option<Definition>, name: &str) -> Option<Definition> {
        let found = self.find(owner, name);
        if self.recorder.is_on.get() {
            // The answer depends on the owner's ancestors, and on what was found still being there.
            let [_, head] = [owner, found].map(|definition| Some(self.head(definition?)));
            let is_own = found.is_some_and(|found| self.declarer(found) == owner);
            if !is_own || head.is_some_and(|head| head.origin == Origin::Native || head.is_prelude()) {
                self.recorder.lookups.borrow_mut().push(Lookup { name: NameHash::of(name), owner });
            }
        }
        found
    }
}
