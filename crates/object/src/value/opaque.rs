//! The host's own values, which scripts only hold.
//!
//! Each is an object of an [opaque class](bpvm_bytecode::ClassDef::is_opaque), with the Rust value as its one native part. Equal
//! values share one object, so comparing, hashing, tracing and dropping them needs nothing that objects do not have.
//!
//! See [`value`](super) for the invariants, and: the table lists only opaque objects that have not been freed, and the part of
//! such an object never changes.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::hash::{BuildHasher, Hash};
use std::ptr::NonNull;

use hashbrown::HashTable;

use crate::{ClassId, Fault, Heap, Object, PinSet};

/// A Rust value that scripts can hold. It prints by its `Debug`.
pub trait OpaqueValue: Any + Debug + Send {}

impl<T: Any + Debug + Send> OpaqueValue for T {}

/// The native part of every opaque class. Only that of the class's default object is empty.
#[derive(Default)]
pub struct OpaquePart(Option<Box<dyn OpaqueValue>>);

/// The opaque objects by their values. It keeps none alive.
#[derive(Default)]
pub(crate) struct OpaqueTable {
    entries: RefCell<HashTable<Entry>>,
    made: Cell<u64>,
}

struct Entry {
    hash: u64,
    word: u64,
    /// What the entry and the Rust value count toward the heap's limit.
    bytes: usize,
}

impl Heap {
    /// The object for a value of an opaque class, which has a clone of it.
    pub fn opaque<T: OpaqueValue + Clone + Eq + Hash>(&self, class: ClassId, value: &T) -> Result<Object<'_>, Fault> {
        let (class, table, hash) = (self.class(class), &self.opaque_table, self.hasher.hash_one(value));
        assert!(class.def.is_opaque, "the class is not opaque");
        // SAFETY: the table lists objects that the sweep will not free, since the unmarked ones leave it when marking ends.
        let object_of = |entry: &Entry| unsafe { Object::from_word(self, entry.word) };
        let holds_it = |entry: &Entry| {
            let object = object_of(entry);
            object.class().id == class.id && object.opaque_as::<T>() == Some(value)
        };
        if let Some(object) = table.entries.borrow().find(hash, holds_it).map(object_of) {
            // SAFETY: it is an object. During marking the table may be all that reaches it, so it is shaded.
            unsafe { self.shade(object.word()) };
            return Ok(object);
        }
        let (part, bytes) = (OpaquePart(Some(Box::new(value.clone()))), size_of::<T>() + 2 * size_of::<Entry>());
        // Whether a value needs a new object depends on when the collector ran. So these count down from the other end, and
        // the numbers of other objects stay the same from run to run.
        let object = Object::blank(self, class, PinSet::default(), u64::MAX - table.made.get())?;
        table.made.set(table.made.get() + 1);
        let place = object.opaque_part().expect("an opaque class has this part");
        // SAFETY: the part has been built, and nothing else has the new object.
        unsafe { place.replace(part) };
        table.entries.borrow_mut().insert_unique(hash, Entry { hash, word: object.word(), bytes }, |entry| entry.hash);
        self.allocator.count_allocated(bytes);
        Ok(object)
    }

    /// Forgets the opaque objects that the sweep will free.
    pub(crate) fn forget_opaque_garbage(&mut self, is_kept: impl Fn(u64) -> bool) {
        let dropped = self.opaque_table.entries.get_mut().extract_if(|entry| !is_kept(entry.word));
        self.allocator.count_freed(dropped.map(|entry| entry.bytes).sum());
    }
}

impl<'h> Object<'h> {
    #[inline]
    pub fn is_opaque(self) -> bool {
        self.class().def.is_opaque
    }

    #[inline]
    fn opaque_part(self) -> Option<NonNull<OpaquePart>> {
        self.native_part(self.class().structure.natives.len().checked_sub(1)?)
    }

    /// The host's value, if this is an opaque object.
    #[inline]
    pub fn opaque(self) -> Option<&'h dyn OpaqueValue> {
        // SAFETY: the part never changes, and is dropped only while the heap is borrowed mutably.
        unsafe { self.opaque_part()?.as_ref() }.0.as_deref()
    }

    #[inline]
    pub fn opaque_as<T: Any>(self) -> Option<&'h T> {
        (self.opaque()? as &dyn Any).downcast_ref()
    }
}
