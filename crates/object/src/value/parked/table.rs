//! The side table of parked values, in which each is stored as the words of its own type.
//!
//! See [`parked`](super) for the invariants.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::Arc;

use bpvm_bytecode::{ClosureOrigin, FieldPath, LocalName, Name};
use hashbrown::HashMap;

use super::containers::Slots;
use super::{Parked, ParkedKey, ParkedValue, PlaceState};
use crate::memory::cell::{self, flag};
use crate::value::Words;
use crate::{ClassId, Heap, ParkedWithClosure, TypeId, Value};

#[derive(Default)]
pub(crate) struct Parking {
    /// By the word of the cell that they belong to.
    table: RefCell<HashMap<u64, Contents>>,
    /// How many of those cells are closures.
    closures: Cell<usize>,
}

pub(crate) enum Contents {
    /// What is parked with an object or in a struct value.
    Members(Members),
    /// What is parked in an array or a map.
    Slots(Box<Slots>),
    Closure(Box<ForClosure>),
}

/// A [`ParkedWithClosure`] as it is stored.
pub(crate) struct ForClosure {
    variables: Vec<(LocalName, Stored)>,
    origin: Option<Arc<ClosureOrigin>>,
}

pub(crate) struct Members {
    former_class: Option<ClassId>,
    entries: Box<[Entry]>,
}

/// A [`ParkedValue`] as it is stored. Most have no details, so those are boxed.
struct Entry {
    key: ParkedKey,
    value: Stored,
    details: Option<Box<Details>>,
}

struct Details {
    was: Vec<Name>,
    pins: Vec<FieldPath>,
    default: Option<Stored>,
    stand_in: Option<Stored>,
    earlier_stand_in: Option<Stored>,
    is_from_save: bool,
    is_reassigned: bool,
}

/// A value in its own type, which needs no box.
#[derive(Clone)]
pub(super) struct Stored {
    ty: TypeId,
    words: Words,
}

impl Heap {
    /// Gives a cell another entry in the table, or none, and returns the one that it had.
    ///
    /// # Safety
    /// `word` is an object, an array, a map, a closure or a box. Its contents have been shaded, or it is dead. The new values are of
    /// this heap.
    pub(crate) unsafe fn replace_parked(&self, word: u64, contents: Option<Contents>) -> Option<Contents> {
        // SAFETY: the caller's promise.
        let header = unsafe { cell::header(word) };
        let mut table = self.parking.table.borrow_mut();
        let count = |contents: &Option<Contents>| usize::from(matches!(contents, Some(Contents::Closure(_))));
        let closures = self.parking.closures.get() + count(&contents);
        let old = if let Some(contents) = contents {
            self.allocator.count_allocated(contents.bytes());
            header.raise(flag::PARKED);
            table.insert(word, contents)
        } else {
            header.lower(flag::PARKED);
            table.remove(&word)
        };
        self.parking.closures.set(closures - count(&old));
        self.allocator.count_freed(old.as_ref().map_or(0, Contents::bytes));
        if table.is_empty() {
            table.shrink_to_fit();
        }
        old
    }

    /// Changes what is parked in an array or a map, and says whether anything is left.
    pub(super) fn edit_slots(&self, word: u64, edit: impl FnOnce(&mut Slots)) -> bool {
        let mut table = self.parking.table.borrow_mut();
        let Some(Contents::Slots(slots)) = table.get_mut(&word) else { return false };
        let before = slots.bytes();
        edit(slots);
        self.count_outside(before, slots.bytes());
        !slots.is_empty()
    }
}

impl Parking {
    pub fn is_empty(&self) -> bool {
        self.table.borrow().is_empty()
    }

    pub fn has_closures(&self) -> bool {
        self.closures.get() > 0
    }

    pub(super) fn cells(&self) -> Vec<u64> {
        self.table.borrow().keys().copied().collect()
    }

    pub(in crate::value) fn read<T>(&self, word: u64, read: impl FnOnce(Option<&Contents>) -> T) -> T {
        read(self.table.borrow().get(&word))
    }

    /// Visits the references that are parked with a cell.
    #[cold]
    pub fn trace(&self, heap: &Heap, word: u64, mut visit: impl FnMut(u64)) {
        self.table.borrow()[&word].for_each(&mut |stored| {
            heap.types[stored.ty].references.iter().for_each(|&position| visit(stored.words[position as usize]));
        });
    }

    pub fn for_each_type(&self, mut visit: impl FnMut(TypeId)) {
        for contents in self.table.borrow().values() {
            contents.for_each(&mut |stored| visit(stored.ty));
        }
    }

    /// The objects whose class was removed, each with that class. It is for use after a full collection.
    pub fn former_classes(&self) -> Vec<(u64, ClassId)> {
        let former = |(&word, contents): (&u64, &Contents)| match contents {
            Contents::Members(members) => Some((word, members.former_class?)),
            Contents::Slots(_) | Contents::Closure(_) => None,
        };
        self.table.borrow().iter().filter_map(former).collect()
    }
}

impl Contents {
    /// What it counts for against the heap's limit.
    pub fn bytes(&self) -> usize {
        size_of::<(u64, Self)>()
            + match self {
                Self::Members(members) => members.entries.iter().map(Entry::bytes).sum(),
                Self::Slots(slots) => slots.bytes(),
                Self::Closure(closure) => closure.bytes(),
            }
    }

    fn for_each(&self, visit: &mut dyn FnMut(&Stored)) {
        match self {
            Self::Members(members) => members.entries.iter().flat_map(Entry::stored).for_each(visit),
            Self::Slots(slots) => slots.stored().for_each(visit),
            Self::Closure(closure) => closure.variables.iter().for_each(|(_, stored)| visit(stored)),
        }
    }
}

impl Members {
    pub fn new(heap: &Heap, parked: Parked<'_>) -> Option<Self> {
        let (is_empty, former_class) = (parked.is_empty(), parked.former_class);
        let entries = parked.values.into_iter().map(|value| Entry::new(heap, value));
        (!is_empty).then(|| Self { former_class, entries: entries.collect() })
    }

    pub(super) fn read<'h>(&self, heap: &'h Heap) -> Parked<'h> {
        Parked { former_class: self.former_class, values: self.entries.iter().map(|entry| entry.read(heap)).collect() }
    }
}

impl ForClosure {
    /// It gives `None` if nothing is parked.
    pub fn contents(heap: &Heap, parked: ParkedWithClosure<'_>) -> Option<Contents> {
        let ParkedWithClosure { variables, origin } = parked;
        let variables = Vec::from_iter(variables.into_iter().map(|(name, value)| (name, Stored::new(heap, &value))));
        (!variables.is_empty() || origin.is_some()).then(|| Contents::Closure(Box::new(Self { variables, origin })))
    }

    pub fn read<'h>(&self, heap: &'h Heap) -> ParkedWithClosure<'h> {
        let variables = self.variables.iter().map(|(name, stored)| (name.clone(), stored.read(heap)));
        ParkedWithClosure { variables: variables.collect(), origin: self.origin.clone() }
    }

    fn bytes(&self) -> usize {
        let spilled: usize = self.variables.iter().map(|(_, stored)| stored.spilled_bytes()).sum();
        size_of::<Self>() + size_of_val(&*self.variables) + spilled
    }
}

impl Entry {
    fn new(heap: &Heap, parked: ParkedValue<'_>) -> Self {
        let ParkedValue { key, was, pins, value, default, is_from_save, place, earlier_stand_in } = parked;
        let is_plain = was.is_empty()
            && pins.is_empty()
            && default.is_none()
            && matches!(place, PlaceState::Removed)
            && earlier_stand_in.is_none();
        let details = (!is_plain).then(|| {
            let (stand_in, is_reassigned) = match place {
                PlaceState::Removed => (None, false),
                PlaceState::StandIn(value) => (Some(Stored::new(heap, &value)), false),
                PlaceState::Reassigned => (None, true),
            };
            let [default, earlier_stand_in] = [default, earlier_stand_in].map(|it| it.map(|it| Stored::new(heap, &it)));
            Box::new(Details { was, pins, default, stand_in, earlier_stand_in, is_from_save, is_reassigned })
        });
        Self { key, value: Stored::new(heap, &value), details }
    }

    fn read<'h>(&self, heap: &'h Heap) -> ParkedValue<'h> {
        let plain = ParkedValue::new(self.key.clone(), self.value.read(heap));
        let Some(details) = &self.details else { return plain };
        let place = match &details.stand_in {
            Some(stand_in) => PlaceState::StandIn(stand_in.read(heap)),
            None if details.is_reassigned => PlaceState::Reassigned,
            None => PlaceState::Removed,
        };
        let [default, earlier_stand_in] =
            [&details.default, &details.earlier_stand_in].map(|it| it.as_ref().map(|it| it.read(heap)));
        ParkedValue {
            was: details.was.clone(),
            pins: details.pins.clone(),
            default,
            is_from_save: details.is_from_save,
            place,
            earlier_stand_in,
            ..plain
        }
    }

    fn stored(&self) -> impl Iterator<Item = &Stored> {
        let others = self
            .details
            .iter()
            .flat_map(|details| details.default.iter().chain(&details.stand_in).chain(&details.earlier_stand_in));
        std::iter::once(&self.value).chain(others)
    }

    fn bytes(&self) -> usize {
        let details = if self.details.is_some() { size_of::<Details>() } else { 0 };
        size_of::<Self>() + details + self.stored().map(Stored::spilled_bytes).sum::<usize>()
    }
}

impl Stored {
    pub fn new(heap: &Heap, value: &Value<'_>) -> Self {
        let (ty, words) = heap.identity_of(value);
        // Anyone can write a variant with the id of another type, and the collector would follow its number as a reference.
        assert!(!matches!(value, Value::Variant(..)) || heap.fits(value, ty), "no such variant");
        Self { ty, words }
    }

    pub fn read<'h>(&self, heap: &'h Heap) -> Value<'h> {
        // SAFETY: the words are a value of this type, which the table has kept alive.
        unsafe { heap.read(self.ty, NonNull::from(&*self.words).cast()) }
    }

    /// The bytes that it owns beyond its own size.
    pub fn spilled_bytes(&self) -> usize {
        if self.words.spilled() { size_of_val(&*self.words) } else { 0 }
    }
}
