//! Records what checking a body reads of the model. That is all that the body depends on, so it need not be checked
//! again while each of those reads would give the same.
//!
//! The model does the recording itself, whenever it is indexed by an id or asked for a name. So a new rule of the
//! checker cannot forget a dependency.

use std::cell::{Cell, RefCell};

use bpvm_bytecode::Name;
use hashbrown::DefaultHashBuilder;
use indexmap::{Equivalent, IndexMap};

use super::{Definition, Head, Model, PlacementId, VariableKind};

/// One thing that a body depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Read {
    Definition(Definition),
    Placement(PlacementId),
    /// What a name means. A name that means nothing counts too: a method that calls the library's `max` has to be
    /// checked again once its class gets a `max` of its own.
    Lookup(LookupId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LookupId(u32);

#[derive(Debug, Default)]
pub(crate) struct Recorder {
    is_on: Cell<bool>,
    /// Counts the recordings. An entry remembers the last that read it, so each lists it once.
    number: Cell<u64>,
    reads: RefCell<Vec<Read>>,
    /// By the owner, or none for the top level, and the name.
    lookups: RefCell<IndexMap<(Option<Definition>, Name), Lookup, DefaultHashBuilder>>,
}

#[derive(Debug)]
struct Lookup {
    meaning: Option<Definition>,
    last_read: Cell<u64>,
}

/// A key of [`Recorder::lookups`] that borrows its name.
#[derive(Hash)]
struct Question<'n>(Option<Definition>, &'n str);

impl Equivalent<(Option<Definition>, Name)> for Question<'_> {
    fn equivalent(&self, (owner, name): &(Option<Definition>, Name)) -> bool {
        self.0 == *owner && self.1 == &**name
    }
}

impl Recorder {
    #[inline]
    pub(super) fn note(&self, head: &Head, read: Read) {
        if self.is_on.get() {
            self.note_once(&head.last_read, read);
        }
    }

    fn note_once(&self, last_read: &Cell<u64>, read: Read) {
        if last_read.replace(self.number.get()) != self.number.get() {
            self.reads.borrow_mut().push(read);
        }
    }
}

impl Model {
    /// Runs `work`, and gives all that it read.
    pub(crate) fn recording<T>(&self, work: impl FnOnce() -> T) -> (T, Box<[Read]>) {
        let recorder = &self.recorder;
        recorder.number.set(recorder.number.get() + 1);
        recorder.is_on.set(true);
        let result = work();
        recorder.is_on.set(false);
        // A parameter's default has no name to find it by. It counts as a part of its function, which was read first.
        let is_default = |read: &Read| matches!(*read, Read::Definition(Definition::Variable(id)) if self[id].kind == VariableKind::ParameterDefault);
        (result, recorder.reads.borrow_mut().drain(..).filter(|read| !is_default(read)).collect())
    }

    /// What a name means in an owner, or at the top level.
    pub(crate) fn look_up(&self, owner: Option<Definition>, name: &str) -> Option<Definition> {
        if !self.recorder.is_on.get() {
            return self.find(owner, name);
        }
        let id = self.lookup_id(owner, name);
        let lookup = &self.recorder.lookups.borrow()[id.0 as usize];
        self.recorder.note_once(&lookup.last_read, Read::Lookup(id));
        lookup.meaning
    }

    pub(crate) fn lookup_id(&self, owner: Option<Definition>, name: &str) -> LookupId {
        let mut lookups = self.recorder.lookups.borrow_mut();
        let position = lookups.get_index_of(&Question(owner, name)).unwrap_or_else(|| {
            let lookup = Lookup { meaning: self.find(owner, name), last_read: Cell::new(0) };
            lookups.insert_full((owner, name.into()), lookup).0
        });
        LookupId(position as u32)
    }

    /// The owner and the name that were looked up, and what they meant.
    pub(crate) fn lookup(&self, id: LookupId) -> (Option<Definition>, Name, Option<Definition>) {
        let lookups = self.recorder.lookups.borrow();
        let ((owner, name), lookup) = lookups.get_index(id.0 as usize).expect("the id is of this model");
        (*owner, name.clone(), lookup.meaning)
    }
}
