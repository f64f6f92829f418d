//! The storage of a map: a vector of entries, and a hash table of positions in it.
//!
//! See [`value`](super) for the invariants. An entry is a mark, then a key's words, then a value's; a hole is all zero.
//! The table holds exactly the positions of the entries that are not holes.

use std::hash::BuildHasher;
use std::ptr::NonNull;

use bpvm_bytecode::self_check_eq;
use hashbrown::HashTable;
use smallvec::SmallVec;

use crate::memory::cell::{self, CellKind};
use crate::{Heap, Kind, Str, TypeInfo, WORD};

#[derive(Default)]
pub(crate) struct Entries {
    pub(super) table: HashTable<u32>,
    pub(super) words: Vec<u64>,
    pub(super) keys: Keys,
    pub(super) key_words: u32,
    /// The words in an entry.
    pub(super) stride: u32,
    /// The positions of an entry's references.
    references: SmallVec<[u32; 4]>,
    /// Changes whenever the script adds or removes an entry.
    pub(super) stamp: u64,
    /// The heap's count of destroyed keys when this map last looked for its own.
    pub(super) purged_at: u64,
}

/// How keys are hashed and compared.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Keys {
    #[default]
    Word,
    Class,
    Object,
    String,
    Struct,
}

impl Entries {
    pub(super) fn new(key: &TypeInfo, value: &TypeInfo) -> Self {
        let key_words = key.words() as u32;
        let in_key = key.references.iter().map(|word| word + 1);
        Self {
            keys: match key.kind {
                Kind::Object(_) | Kind::Interface(_) => Keys::Object,
                Kind::Class(_) => Keys::Class,
                Kind::String => Keys::String,
                Kind::Struct => Keys::Struct,
                _ => Keys::Word,
            },
            key_words,
            stride: 1 + key_words + value.words() as u32,
            references: in_key.chain(value.references.iter().map(|word| word + 1 + key_words)).collect(),
            ..Self::default()
        }
    }

    /// The bytes that it owns.
    pub fn bytes(&self) -> usize {
        self.words.capacity() * WORD + self.table.allocation_size()
    }

    /// For the collector: the entries' start, number and size, and where their references are.
    pub fn storage(&self) -> (NonNull<u8>, usize, usize, &[u32]) {
        (NonNull::from(&*self.words).cast(), self.slots() as usize, self.stride as usize * WORD, &self.references)
    }

    /// The position of a key's entry, or else its hash. `none` has no hash.
    ///
    /// # Safety
    /// The words are a value of the key type.
    #[inline(always)]
    pub(super) unsafe fn position(&self, heap: &Heap, key: &[u64]) -> Result<u32, Option<u32>> {
        match (self.keys, key) {
            (Keys::Word, &[word]) => self.probe(heap.hasher.hash_one(word) as u32, |other| other[0] == word),
            // SAFETY: the caller's promise.
            _ => unsafe { self.position_of_any(heap, key) },
        }
    }

    /// # Safety
    /// As for [`Entries::position`].
    #[inline(never)]
    unsafe fn position_of_any(&self, heap: &Heap, key: &[u64]) -> Result<u32, Option<u32>> {
        self_check_eq!(key.len(), self.key_words as usize);
        // SAFETY: the caller's promise. Stored keys have the same type, and `kind_at` says what each word is.
        unsafe {
            let hash_text = |word: u64| Str::from_word(heap, word).hash();
            let same_text = |a: u64, b: u64| a == b || cell::text(a) == cell::text(b);
            match self.keys {
                Keys::Object if cell::is_gone(key[0]) => Err(None),
                Keys::Class if key[0] == 0 => Err(None),
                Keys::Word | Keys::Class | Keys::Object => {
                    self.probe(heap.hasher.hash_one(key[0]) as u32, |other| other[0] == key[0])
                }
                Keys::String => self.probe(hash_text(key[0]), |other| same_text(other[0], key[0])),
                Keys::Struct => {
                    let kind_at = |at: usize, word: u64| {
                        (word != 0 && self.references.contains(&(at as u32 + 1))).then(|| cell::header(word).kind)
                    };
                    // A key holds no `any`, so a box in one is a struct's parked fields, which are no part of the key.
                    let hash = key.iter().enumerate().fold(0, |hash: u64, (at, &word)| {
                        let part = match kind_at(at, word) {
                            Some(CellKind::String) => hash_text(word).into(),
                            Some(CellKind::Boxed) => 0,
                            _ => word,
                        };
                        heap.hasher.hash_one((hash, part))
                    });
                    let is_same = |(at, (&a, &b)): (usize, (&u64, &u64))| {
                        a == b
                            || match kind_at(at, a).or_else(|| kind_at(at, b)) {
                                Some(CellKind::String) => same_text(a, b),
                                kind => kind == Some(CellKind::Boxed),
                            }
                    };
                    self.probe(hash as u32, |other| key.iter().zip(other).enumerate().all(is_same))
                }
            }
        }
    }

    #[inline(always)]
    fn probe(&self, hash: u32, is_key: impl Fn(&[u64]) -> bool) -> Result<u32, Option<u32>> {
        let mark = Self::mark(hash);
        let found = self.table.find(Self::spread(mark), |&position| {
            let entry = self.entry(position);
            entry[0] == mark && is_key(&entry[1..])
        });
        found.copied().ok_or(Some(hash))
    }

    /// Adds an entry to the table, which has room.
    pub(super) fn index(&mut self, position: u32) {
        let hash_at = |&position: &u32| Self::spread(self.words[position as usize * self.stride as usize]);
        self.table.insert_unique(hash_at(&position), position, hash_at);
    }

    pub(super) fn vacate(&mut self, heap: &Heap, position: u32) {
        self.shade(heap, position);
        if let Ok(found) = self.table.find_entry(Self::spread(self.entry(position)[0]), |&other| other == position) {
            found.remove();
        }
        self.entry_mut(position).fill(0);
    }

    #[inline]
    pub(super) fn shade(&self, heap: &Heap, position: u32) {
        // SAFETY: `references` describes an entry.
        unsafe { heap.shade_block(NonNull::from(self.entry(position)).cast(), &self.references) };
    }

    #[inline]
    pub(super) fn is_dead(&self, entry: &[u64]) -> bool {
        // SAFETY: such a key is an object.
        entry[0] == 0 || self.keys == Keys::Object && unsafe { cell::is_gone(entry[1]) }
    }

    /// Whether one more entry needs new storage.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        self.words.capacity() - self.words.len() < self.stride as usize || self.table.len() == self.table.capacity()
    }

    /// The number of entries and holes.
    pub(super) fn slots(&self) -> u32 {
        (self.words.len() / self.stride as usize) as u32
    }

    #[inline]
    pub(super) fn entry(&self, position: u32) -> &[u64] {
        let start = position as usize * self.stride as usize;
        &self.words[start..start + self.stride as usize]
    }

    #[inline]
    pub(super) fn entry_mut(&mut self, position: u32) -> &mut [u64] {
        &mut self.words[position as usize * self.stride as usize..][..self.stride as usize]
    }

    /// An entry's first word: its hash, made so that it is never 0.
    #[inline]
    pub(super) fn mark(hash: u32) -> u64 {
        u64::from(hash) | 1 << 32
    }

    /// The table reads both ends of a 64-bit hash.
    #[inline]
    fn spread(mark: u64) -> u64 {
        mark << 32 | mark & u64::from(u32::MAX)
    }
}
