//! What native parts hold of the heap's: references, class values and text.
//!
//! Safe Rust can copy a field anywhere and put it back later, so no field holds an address. A reference is a key into
//! a table that the collector keeps, and a class value is an id; both are checked each time that they are read, and
//! one that means nothing here reads as `none`.
//!
//! # Invariants
//! Those of [`memory`](super), and: the table of referents holds only objects that have not been freed.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU64;
use std::ptr::NonNull;

use hashbrown::HashMap;

use crate::{ClassId, Heap, Held, Object, Struct, Typing};

/// The bytes that a key counts toward the heap's limit. It has an entry in two tables, which are about two thirds full.
const KEY_BYTES: usize = 3 * size_of::<(u64, ObjectKey)>();

/// An object reference as a Rust field holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ObjectKey(NonZeroU64);

/// A class value as a Rust field holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ClassKey(NonZeroU64);

/// What the heap knows of the values in native parts.
pub struct Foreign {
    /// Random, so that one heap's keys mean nothing in another.
    salt: u64,
    keys_given: Cell<u64>,
    keys: RefCell<HashMap<u64, ObjectKey>>,
    referents: RefCell<HashMap<ObjectKey, u64>>,
    /// The bytes of text that scripts have stored in Rust strings, which count toward the heap's limit.
    text_charged: Cell<usize>,
    /// The part of that which this cycle has not yet found in a live object.
    text_unseen: Cell<usize>,
}

impl Default for Foreign {
    fn default() -> Self {
        let (keys_given, keys, referents, text_charged, text_unseen) = Default::default();
        Self { salt: RandomState::new().hash_one(()), keys_given, keys, referents, text_charged, text_unseen }
    }
}

impl ObjectKey {
    pub fn new(object: Object<'_>) -> Self {
        let (heap, foreign) = (object.heap(), &object.heap().foreign);
        *foreign.keys.borrow_mut().entry(object.word()).or_insert_with(|| {
            foreign.keys_given.set(foreign.keys_given.get() + 1);
            let key = Self(NonZeroU64::MIN.saturating_add((foreign.salt >> 1) + foreign.keys_given.get()));
            foreign.referents.borrow_mut().insert(key, object.word());
            heap.allocator.count_allocated(KEY_BYTES);
            key
        })
    }

    /// The object that it means, unless that was collected or belongs to another heap.
    pub fn object(self, heap: &Heap) -> Option<Object<'_>> {
        let word = *heap.foreign.referents.borrow().get(&self)?;
        // SAFETY: the table holds objects that the sweep will not free, since the unmarked ones leave it when marking
        // ends. During marking the key may be all that reaches the object, so it is shaded.
        unsafe {
            heap.shade(word);
            Some(Object::from_word(heap, word))
        }
    }
}

impl ClassKey {
    pub fn new(heap: &Heap, class: ClassId) -> Self {
        Self(NonZeroU64::new(heap.foreign.salt << u32::BITS | class.to_word()).expect("a class id is not 0"))
    }

    /// The class that it means, unless the program lacks that or it belongs to another heap.
    pub fn class(self, typing: Typing<'_>) -> Option<ClassId> {
        let class = ClassId::from_word(self.0.get()).filter(|&class| Self::new(typing.heap, class) == self);
        class.filter(|&class| typing.schema().get_class(class).is_some())
    }
}

impl Heap {
    /// Visits the objects that a body's native parts refer to, and notes the text that they hold.
    ///
    /// # Safety
    /// `body` is an instance of the struct.
    #[inline]
    pub(super) unsafe fn trace_native(&self, structure: &Struct, body: NonNull<u8>, mut visit: impl FnMut(u64)) {
        let foreign = &self.foreign;
        let mut note = |held| match held {
            Held::Object(key) => _ = foreign.referents.borrow().get(&key).copied().map(&mut visit),
            Held::Text(bytes) => foreign.text_unseen.set(foreign.text_unseen.get().saturating_sub(bytes)),
        };
        for &(offset, storage) in &structure.native_traced {
            // SAFETY: the caller's promise.
            unsafe { storage.visit(body.add(offset), &mut note) };
        }
    }

    pub(super) fn begin_native_marking(&mut self) {
        self.foreign.text_unseen.set(self.foreign.text_charged.get());
    }

    /// Forgets the objects that the sweep will free, and the text that no live object holds.
    pub(super) fn end_native_marking(&mut self, is_kept: impl Fn(u64) -> bool) {
        self.forget_opaque_garbage(&is_kept);
        let foreign = &mut self.foreign;
        foreign.referents.get_mut().retain(|_, &mut word| is_kept(word));
        let dropped = foreign.keys.get_mut().extract_if(|&word, _| !is_kept(word)).count();
        self.allocator.count_freed(dropped * KEY_BYTES);
        *foreign.text_charged.get_mut() -= foreign.text_unseen.get();
        self.allocator.count_freed(foreign.text_unseen.take());
    }

    /// Counts text that a script has stored in a Rust string toward the heap's limit.
    pub(super) fn charge_text(&self, bytes: usize) {
        self.foreign.text_charged.set(self.foreign.text_charged.get() + bytes);
        self.allocator.count_allocated(bytes);
    }
}

/// # Safety
/// `place` holds an `Option<Key>`.
pub(super) unsafe fn key_at<Key>(place: NonNull<u8>) -> Option<Key> {
    // SAFETY: the caller's promise.
    unsafe { place.cast().read() }
}
