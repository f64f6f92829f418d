//! Parked values: what a reload has set aside for an object, in a side table that costs other objects nothing.
//!
//! A parked value keeps the type that it had, which the program may no longer have, so scripts never see it directly.
//! They see its *readable* form, which every reload that could affect it converts again.
//!
//! See [`value`](super) for the invariants. An object has a shelf exactly when it has the flag `PARKED`. The collector
//! traces a shelf with its object, and the shelf goes when the body does.

use std::cell::RefCell;
use std::ptr::NonNull;

use bpvm_bytecode::{Name, Symbol};
use hashbrown::HashMap;

use super::Words;
use crate::memory::cell::{self, flag};
use crate::{ClassId, Field, Heap, Object, TypeId, Value};

/// All that is set aside for one object.
#[derive(Clone, Default)]
pub struct Parked<'h> {
    /// The removed class that it was an instance of, and will be again if that class returns.
    pub former_class: Option<ClassId>,
    pub values: Vec<ParkedValue<'h>>,
}

#[derive(Clone)]
pub struct ParkedValue<'h> {
    /// A property, or a path to a field inside one, such as `stats.crit`.
    pub name: Name,
    /// The pins that went with it, each as the rest of a path: empty for the value itself, `.armor` for a field.
    pub pins: Vec<Name>,
    /// As it was parked. It need not be well typed in the current program.
    pub value: Value<'h>,
    /// The same in the types of the current program, or `none` if it has no such form.
    pub readable: Value<'h>,
}

/// By the word of their object.
#[derive(Default)]
pub(crate) struct Shelves(RefCell<HashMap<u64, Shelf>>);

pub(crate) struct Shelf {
    former_class: Option<ClassId>,
    entries: Box<[Entry]>,
}

struct Entry {
    name: Name,
    pins: Box<[Name]>,
    value: Stored,
    /// Only if it differs from the value.
    readable: Option<Box<Stored>>,
}

/// A value in its own type, which needs no box.
struct Stored {
    ty: TypeId,
    words: Words,
}

impl Parked<'_> {
    pub fn is_empty(&self) -> bool {
        self.former_class.is_none() && self.values.is_empty()
    }
}

impl<'h> Object<'h> {
    #[inline]
    pub fn has_parked(self) -> bool {
        self.slot().header.has(flag::PARKED)
    }

    /// Forgets what reloads have set aside for it.
    pub fn drop_parked(self) {
        // SAFETY: the handle is an object, whose contents are shaded first.
        unsafe {
            self.heap().shade_contents(self.word());
            self.heap().shelve(self.word(), None);
        }
    }

    /// Sets a value aside under a name, in place of the one that has it.
    pub fn park(self, name: Name, value: Value<'h>) {
        let mut parked = self.parked();
        let new = ParkedValue { name, pins: Vec::new(), readable: value.clone(), value };
        match parked.values.iter_mut().find(|old| old.name == new.name) {
            Some(old) => *old = new,
            None => parked.values.push(new),
        }
        // SAFETY: the handle is an object, whose contents are shaded first, and a shelf checks the heap of its values.
        unsafe {
            self.heap().shade_contents(self.word());
            self.heap().shelve(self.word(), Shelf::new(self.heap(), parked));
        }
    }

    /// All that reloads have set aside for it.
    pub fn parked(self) -> Parked<'h> {
        let heap = self.heap();
        let shelves = heap.shelves.0.borrow();
        let Some(shelf) = shelves.get(&self.word()) else { return Parked::default() };
        let value = |entry: &Entry| ParkedValue {
            name: entry.name.clone(),
            pins: entry.pins.to_vec(),
            value: entry.value.read(heap),
            readable: entry.readable.as_deref().unwrap_or(&entry.value).read(heap),
        };
        Parked { former_class: shelf.former_class, values: shelf.entries.iter().map(value).collect() }
    }
}

impl Heap {
    /// What a script's `parked(name)` gives.
    pub fn parked<'h>(&'h self, object: Object<'h>, name: &str) -> Value<'h> {
        let values = object.parked().values;
        position_of(object, &values, name).map_or(Value::None, |position| values[position].readable.clone())
    }

    /// What a script's `take_parked(name)` gives. The value is then forgotten, with its pins.
    pub fn take_parked<'h>(&'h self, object: Object<'h>, name: &str) -> Value<'h> {
        let mut parked = object.parked();
        let Some(position) = position_of(object, &parked.values, name) else { return Value::None };
        let taken = parked.values.remove(position);
        if !is_task(object) {
            let rest = Shelf::new(self, parked);
            // SAFETY: the handle is an object, whose contents are shaded first. The values come from its own shelf.
            unsafe {
                self.shade_contents(object.word());
                self.shelve(object.word(), rest);
            }
        }
        taken.readable
    }

    /// Forgets all that reloads have set aside, but for what stalled tasks need to go on.
    pub fn forget_parked(&mut self) {
        let words: Vec<u64> = self.shelves.0.borrow().keys().copied().collect();
        for word in words {
            // SAFETY: a shelf's key is an object that still has its body, even if the sweep is about to free it.
            let object = unsafe { Object::from_word(self, word) };
            if !is_task(object) {
                object.drop_parked();
            }
        }
    }

    /// Whether any object has something set aside.
    pub fn has_parked(&self) -> bool {
        !self.shelves.0.borrow().is_empty()
    }

    /// Replaces an object's shelf.
    ///
    /// # Safety
    /// `word` is an object. Its contents have been shaded, or it is dead. The shelf's values are of this heap.
    pub(crate) unsafe fn shelve(&self, word: u64, shelf: Option<Shelf>) {
        // SAFETY: the caller's promise.
        let header = unsafe { cell::header(word) };
        let mut shelves = self.shelves.0.borrow_mut();
        let old = if let Some(shelf) = shelf {
            self.allocator.count_allocated(shelf.bytes());
            header.raise(flag::PARKED | flag::OWNS);
            shelves.insert(word, shelf)
        } else {
            header.lower(flag::PARKED);
            shelves.remove(&word)
        };
        self.allocator.count_freed(old.map_or(0, |old| old.bytes()));
        if shelves.is_empty() {
            shelves.shrink_to_fit();
        }
    }
}

/// Finds a parked value. That of a renamed property answers to any of the property's names.
fn position_of(object: Object<'_>, values: &[ParkedValue<'_>], name: &str) -> Option<usize> {
    let find = |name: &str| values.iter().position(|parked| &*parked.name == name);
    let under_another_name = || {
        object.class().structure().properties().find_map(|property| {
            let mut names = std::iter::once(property.name()).chain(&property.annotations().was);
            names.clone().any(|known| &**known == name).then(|| names.find_map(|name| find(name)))?
        })
    };
    find(name).or_else(under_another_name)
}

/// The shelf of a task's handle holds the locals of its stalled calls, which only the end of the task may drop.
fn is_task(object: Object<'_>) -> bool {
    object.class().def.symbol == Symbol::task()
}

impl Shelves {
    /// Visits the references on an object's shelf.
    #[cold]
    pub fn trace(&self, heap: &Heap, object: u64, mut visit: impl FnMut(u64)) {
        for stored in self.0.borrow()[&object].stored() {
            heap.types[stored.ty].references.iter().for_each(|&position| visit(stored.words[position as usize]));
        }
    }

    pub fn for_each_type(&self, mut visit: impl FnMut(TypeId)) {
        self.0.borrow().values().flat_map(Shelf::stored).for_each(|stored| visit(stored.ty));
    }

    /// The objects whose class was removed, each with that class. It is for use after a full collection.
    pub fn former_classes(&self) -> Vec<(u64, ClassId)> {
        self.0.borrow().iter().filter_map(|(&word, shelf)| Some((word, shelf.former_class?))).collect()
    }
}

impl Shelf {
    pub fn new(heap: &Heap, parked: Parked<'_>) -> Option<Self> {
        let entry = |parked: ParkedValue<'_>| Entry {
            readable: (!parked.readable.is(&parked.value)).then(|| Box::new(Stored::new(heap, &parked.readable))),
            value: Stored::new(heap, &parked.value),
            name: parked.name,
            pins: parked.pins.into(),
        };
        let former_class = parked.former_class;
        (!parked.is_empty()).then(|| Self { former_class, entries: parked.values.into_iter().map(entry).collect() })
    }

    /// What it counts for against the heap's limit.
    pub fn bytes(&self) -> usize {
        let spilled = self.stored().filter(|stored| stored.words.spilled()).map(|stored| size_of_val(&*stored.words));
        size_of::<(u64, Self)>() + size_of_val(&*self.entries) + spilled.sum::<usize>()
    }

    fn stored(&self) -> impl Iterator<Item = &Stored> {
        self.entries.iter().flat_map(|entry| std::iter::once(&entry.value).chain(entry.readable.as_deref()))
    }
}

impl Stored {
    fn new(heap: &Heap, value: &Value<'_>) -> Self {
        // A cell records its own type, which a reload may change.
        let is_cell = matches!(value, Value::Array(_) | Value::Map(_) | Value::Function(_));
        Self { ty: value.own_type().filter(|_| !is_cell).unwrap_or(TypeId::ANY), words: heap.words_of(value) }
    }

    fn read<'h>(&self, heap: &'h Heap) -> Value<'h> {
        // SAFETY: the words are a value of this type, which the shelf has kept alive.
        unsafe { heap.read(self.ty, NonNull::from(&*self.words).cast()) }
    }
}
