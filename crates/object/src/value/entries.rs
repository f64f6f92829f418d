//! The storage of a map: a vector of entries, and a hash table of positions in it.
//!
//! Each slot of the vector is a *mark* word, then the key's words, then the value's. An entry's mark is its hash, with bit
//! 32 set. Removing an entry leaves a *hole*, which is all zero, so that the others keep their positions. A hole's mark may
//! later say how many holes in a row start there, so that a loop crosses them in one step:
//!
//! ```text
//! | hash "a" 1 | 2 0 0 | 0 0 0 | hash "d" 4 |      ["a": 1, "b": 2, "c": 3, "d": 4] after removing "b" and "c"
//! ```
//!
//! An entry whose key is a string ends with a [packed](Str::packed) copy of it, so that a lookup seldom has to fetch the
//! string from another part of memory.
//!
//! See [`value`](super) for the invariants. Outside a [rebuild](super::map_rebuild), the table holds exactly the positions
//! of the entries that are not holes.

use std::hash::BuildHasher;
use std::ptr::NonNull;

use bpvm_bytecode::{self_check, self_check_eq};
use hashbrown::HashTable;
use smallvec::SmallVec;

use super::map_rebuild::Rebuild;
use crate::memory::cell::{self, CellKind};
use crate::{Heap, Kind, Str, TypeInfo, WORD};

/// What an entry has in place of a packed copy of its key, if that is too long. No text packs to this.
const NOT_PACKED: [u64; 2] = [u64::MAX; 2];
/// How many of an enum's variants are found without hashing.
const DIRECT_VARIANTS: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Entries {
    pub(super) table: HashTable<u32>,
    /// If the keys are variants, the position of each one's entry plus one, or 0 if it has none. [`u8::MAX`] means that
    /// the position is too great, and only the table has it.
    by_variant: [u8; DIRECT_VARIANTS],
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
    purged_at: u64,
    /// The entries that are not holes, though the keys of some may be destroyed.
    pub(super) len: u32,
    pub(super) rebuild: Option<Box<Rebuild>>,
    /// The length of `words` at which the next rebuild begins. It is 0 during one.
    pub(super) rebuild_at: usize,
}

/// How keys are hashed and compared.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Keys {
    #[default]
    Word,
    Variant,
    Class,
    Object,
    String,
    /// A struct with no references, so that equal keys have equal words.
    PlainStruct,
    Struct,
}

impl Entries {
    #[inline(always)]
    pub(super) fn new(key: &TypeInfo, value: &TypeInfo) -> Self {
        let key_words = key.words() as u32;
        let mut references = SmallVec::new();
        key.references.iter().for_each(|word| references.push(word + 1));
        value.references.iter().for_each(|word| references.push(word + 1 + key_words));
        let packed_words = if key.kind == Kind::String { NOT_PACKED.len() as u32 } else { 0 };
        Self {
            keys: match key.kind {
                Kind::Object(_) | Kind::Interface(_) => Keys::Object,
                Kind::Class(_) => Keys::Class,
                Kind::String => Keys::String,
                Kind::Struct | Kind::DataEnum if key.references.is_empty() => Keys::PlainStruct,
                Kind::Struct | Kind::DataEnum => Keys::Struct,
                Kind::Enum => Keys::Variant,
                Kind::Bool | Kind::Int => Keys::Word,
                // No program has such keys.
                Kind::Float | Kind::Any | Kind::Array(_) | Kind::Map(..) | Kind::Function(..) => Keys::Word,
                Kind::Optional(_) => Keys::Word,
            },
            key_words,
            stride: 1 + key_words + value.words() as u32 + packed_words,
            references,
            ..Self::default()
        }
    }

    /// The bytes that it owns.
    #[inline]
    pub fn bytes(&self) -> usize {
        let old_table = self.rebuild.as_ref().map_or(0, |rebuild| rebuild.old_table.allocation_size());
        self.words.capacity() * WORD + self.table.allocation_size() + old_table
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
        // These tests are guessed better than the jump that a `match` becomes.
        // SAFETY: the caller's promise.
        unsafe {
            if self.keys == Keys::Word {
                return self.position_of_word(heap, *key.get_unchecked(0));
            }
            if self.keys == Keys::String {
                return self.position_of_text(heap, Str::from_word(heap, *key.get_unchecked(0)));
            }
            if self.keys == Keys::Variant {
                let variant = *key.get_unchecked(0);
                match self.by_variant.get(variant as usize) {
                    Some(0) => return Err(Some(heap.hasher.hash_one(variant) as u32)),
                    Some(&known) if known < u8::MAX => return Ok(u32::from(known) - 1),
                    _ => {}
                }
            }
            self.position_of_any(heap, key)
        }
    }

    #[inline(always)]
    fn position_of_word(&self, heap: &Heap, word: u64) -> Result<u32, Option<u32>> {
        self.probe(heap.hasher.hash_one(word) as u32, move |entry| entry.get(1) == Some(&word))
    }

    /// The keys must be strings.
    #[inline(never)]
    fn position_of_text(&self, heap: &Heap, text: Str<'_>) -> Result<u32, Option<u32>> {
        let Some([first, second]) = text.packed() else { return self.position_of_long_text(text) };
        self.probe(
            heap.hasher.hash_one((first, second)) as u32,
            move |entry| matches!(*entry, [.., one, other] if one == first && other == second),
        )
    }

    #[inline(never)]
    fn position_of_long_text(&self, text: Str<'_>) -> Result<u32, Option<u32>> {
        self_check!(self.keys == Keys::String);
        let hash = text.hash();
        // SAFETY: the keys are strings.
        self.probe(hash, move |entry| entry[0] == Self::mark(hash) && unsafe { cell::same_text(entry[1], text.word()) })
    }

    /// # Safety
    /// As for [`Entries::position`].
    #[inline(never)]
    unsafe fn position_of_any(&self, heap: &Heap, key: &[u64]) -> Result<u32, Option<u32>> {
        self_check_eq!(key.len(), self.key_words as usize);
        match (self.keys, key) {
            // SAFETY: the key is an object.
            (Keys::Object, &[word]) if unsafe { cell::is_gone(word) } => Err(None),
            (Keys::Class, &[0]) => Err(None),
            (Keys::Variant | Keys::Class | Keys::Object, &[word]) => self.position_of_word(heap, word),
            // Most such keys are places on a grid.
            (Keys::PlainStruct, &[x, y]) => self.probe(
                heap.hasher.hash_one((x, y)) as u32,
                move |entry| matches!(*entry, [_, one, other, ..] if one == x && other == y),
            ),
            (Keys::PlainStruct, _) => self.position_of_words(heap, key),
            // SAFETY: the caller's promise.
            _ => unsafe { self.position_of_fields(heap, key) },
        }
    }

    #[inline(never)]
    fn position_of_words(&self, heap: &Heap, key: &[u64]) -> Result<u32, Option<u32>> {
        let hash = key.iter().fold(0, |hash: u64, &word| heap.hasher.hash_one((hash, word)));
        self.probe(hash as u32, |entry| key.iter().zip(&entry[1..]).all(|(a, b)| a == b))
    }

    /// For a struct that has references.
    ///
    /// # Safety
    /// As for [`Entries::position`].
    #[inline(never)]
    unsafe fn position_of_fields(&self, heap: &Heap, key: &[u64]) -> Result<u32, Option<u32>> {
        self_check!(self.keys == Keys::Struct);
        // SAFETY: the caller's promise. Stored keys have the same type, and `kind_at` says what each word is.
        unsafe {
            let kind_at = |at: usize, word: u64| {
                (word != 0 && self.references.contains(&(at as u32 + 1))).then(|| cell::header(word).kind)
            };
            // A key holds no `any`, so a box in one is a struct's parked fields, which are no part of the key.
            let hash = key.iter().enumerate().fold(0, |hash: u64, (at, &word)| {
                let part = match kind_at(at, word) {
                    Some(CellKind::String) => Str::from_word(heap, word).hash().into(),
                    Some(CellKind::Boxed) => 0,
                    _ => word,
                };
                heap.hasher.hash_one((hash, part))
            }) as u32;
            let is_same = |(at, (&a, &b)): (usize, (&u64, &u64))| {
                a == b
                    || match (kind_at(at, a), kind_at(at, b)) {
                        (Some(CellKind::String), Some(CellKind::String)) => cell::same_text(a, b),
                        (one, other) => one.or(other) == Some(CellKind::Boxed),
                    }
            };
            self.probe(hash, |entry| {
                entry[0] == Self::mark(hash) && key.iter().zip(&entry[1..]).enumerate().all(is_same)
            })
        }
    }

    /// `has_key` is shown whole entries, and no holes. If it is slow, it should compare the entry's mark first.
    #[inline(always)]
    fn probe(&self, hash: u32, has_key: impl Fn(&[u64]) -> bool + Copy) -> Result<u32, Option<u32>> {
        if self.rebuild.is_some() {
            return self.probe_both_tables(hash, has_key);
        }
        let stride = self.stride as usize;
        let found = self.table.find(Self::spread(hash.into()), move |&position| {
            let start = position as usize * stride;
            self_check!(!Self::is_hole(self.entry(position)[0]));
            // SAFETY: the table holds only the positions of entries.
            has_key(unsafe { self.words.get_unchecked(start..start + stride) })
        });
        found.copied().ok_or(Some(hash))
    }

    #[cold]
    #[inline(never)]
    fn probe_both_tables(&self, hash: u32, has_key: impl Fn(&[u64]) -> bool) -> Result<u32, Option<u32>> {
        let is_match = |&position: &u32| {
            position < self.slots() && self.entry(position)[0] == Self::mark(hash) && has_key(self.entry(position))
        };
        let mut tables = [&self.table].into_iter().chain(self.rebuild.as_ref().map(|rebuild| &rebuild.old_table));
        tables.find_map(|table| table.find(Self::spread(hash.into()), is_match)).copied().ok_or(Some(hash))
    }

    /// Adds an entry at the end. There must be [room](Entries::has_room).
    ///
    /// # Safety
    /// The words are values of the key type and the value type.
    #[inline]
    pub(super) unsafe fn push(&mut self, heap: &Heap, hash: u32, key: &[u64], value: &[u64]) {
        let position = self.slots();
        self.words.push(Self::mark(hash));
        // For so few words, a call to copy them would take longer.
        key.iter().chain(value).for_each(|&word| self.words.push(word));
        if self.keys == Keys::String {
            // SAFETY: the caller's promise.
            self.words.extend(unsafe { Str::from_word(heap, key[0]) }.packed().unwrap_or(NOT_PACKED));
        }
        self.index(position);
        self.len += 1;
        self.stamp += 1;
    }

    /// Adds an entry to the table, which has room.
    #[inline]
    fn index(&mut self, position: u32) {
        let hash_at = |&position: &u32| Self::spread(self.words[position as usize * self.stride as usize]);
        self.table.insert_unique(hash_at(&position), position, hash_at);
        self.note_variant(position, position + 1);
    }

    /// Sets what `by_variant` says of the key of an entry.
    #[inline]
    fn note_variant(&mut self, position: u32, known: u32) {
        if self.keys != Keys::Variant {
            return;
        }
        let variant = self.entry(position)[1] as usize;
        if let Some(direct) = self.by_variant.get_mut(variant) {
            *direct = u8::try_from(known).unwrap_or(u8::MAX);
        }
    }

    /// Turns an entry into a hole.
    pub(super) fn vacate(&mut self, heap: &Heap, position: u32) {
        self.shade(heap, position);
        if let Ok(found) = self.table.find_entry(Self::spread(self.entry(position)[0]), |&other| other == position) {
            found.remove();
        }
        self.note_variant(position, 0);
        self.entry_mut(position).fill(0);
        self.len -= 1;
    }

    /// Turns the entry of a destroyed key into a hole, and says whether the slot has a live entry.
    #[inline]
    pub(super) fn vacate_if_dead(&mut self, heap: &Heap, position: u32) -> bool {
        let entry = self.entry(position);
        let is_dead = self.is_dead(entry);
        if is_dead && !Self::is_hole(entry[0]) {
            self.vacate(heap, position);
        }
        !is_dead
    }

    /// Closes every hole at once, and fills the table anew. That must have room, and no rebuild may be under way.
    pub(super) fn close_holes(&mut self, heap: &Heap) -> u32 {
        self.table.clear();
        let mut kept = 0;
        for position in 0..self.slots() {
            if self.vacate_if_dead(heap, position) {
                self.move_down(heap, position, kept, false);
                kept += 1;
            }
        }
        kept
    }

    /// Moves an entry or a hole to an earlier hole, or leaves it where it is, and has the table say so.
    #[inline]
    pub(super) fn move_down(&mut self, heap: &Heap, from: u32, to: u32, is_in_table: bool) {
        let (mark, stride) = (self.entry(from)[0], self.stride as usize);
        if from != to {
            // The collector may have passed the new slot and not yet reached the old.
            self.shade(heap, from);
            self.words.copy_within(from as usize * stride..(from as usize + 1) * stride, to as usize * stride);
            self.entry_mut(from).fill(0);
        }
        if Self::is_hole(mark) {
            // The holes that followed it are about to be filled.
            self.entry_mut(to)[0] = 0;
        } else if !is_in_table {
            self.index(to);
        } else if let Some(position) = self.table.find_mut(Self::spread(mark), |&other| other == from) {
            *position = to;
            self.note_variant(to, to + 1);
        }
    }

    /// The first live entry from a slot on, or else the number of slots. It remembers the holes that it has crossed.
    #[inline(never)]
    pub(super) fn skip_holes(&mut self, heap: &Heap, from: u32) -> u32 {
        // A rebuild is going to fill its gap, so no run of holes may lead into that or across it.
        let gap = self.rebuild.as_ref().map_or(0..0, |rebuild| rebuild.write..rebuild.read);
        let before_gap = self.skip_run(heap, from, gap.start);
        if before_gap < gap.start { before_gap } else { self.skip_run(heap, from.max(gap.end), self.slots()) }
    }

    /// [`Entries::skip_holes`], up to a slot at most.
    fn skip_run(&mut self, heap: &Heap, from: u32, end: u32) -> u32 {
        let mut position = from;
        while position < end && !self.vacate_if_dead(heap, position) {
            position += (self.entry(position)[0] as u32).max(1);
        }
        if position > from {
            self.entry_mut(from)[0] = u64::from(position - from);
        }
        position
    }

    /// A rebuild is about to reuse this slot. If it starts a run of holes, the next slot takes over the count of the rest.
    #[inline]
    pub(super) fn pass_on_run(&mut self, position: u32) {
        let mark = self.entry(position)[0];
        if Self::is_hole(mark) && mark > 1 {
            let next = &mut self.entry_mut(position + 1)[0];
            *next = (mark - 1).max(*next);
        }
    }

    /// Turns the entries of destroyed keys into holes.
    #[inline]
    pub(super) fn purge(&mut self, heap: &Heap) {
        if self.keys == Keys::Object && self.purged_at != heap.destroyed_keys.borrow().count() {
            self.purge_new(heap);
        }
    }

    fn purge_new(&mut self, heap: &Heap) {
        let destroyed = heap.destroyed_keys.borrow();
        let seen = std::mem::replace(&mut self.purged_at, destroyed.count());
        if let Some(words) = destroyed.since(seen).filter(|words| words.len() < self.len as usize) {
            for word in words {
                if let Ok(position) = self.position_of_word(heap, word) {
                    self.vacate_if_dead(heap, position);
                }
            }
            return;
        }
        let (mut position, slots) = (0, self.slots());
        while position < slots {
            position = if self.vacate_if_dead(heap, position) { position + 1 } else { self.skip_holes(heap, position) };
        }
    }

    /// Removes every entry. It keeps its storage for the next ones, unless most of that was unused.
    pub(super) fn clear(&mut self) {
        if self.table.capacity() > 4 * self.len as usize + 64 || self.rebuild.take().is_some() {
            (self.table, self.words, self.rebuild, self.rebuild_at) = Default::default();
        }
        self.table.clear();
        self.by_variant.fill(0);
        self.words.clear();
        self.len = 0;
    }

    #[inline(always)]
    pub(super) fn shade(&self, heap: &Heap, position: u32) {
        if heap.is_marking() {
            // SAFETY: `references` describes an entry.
            unsafe { heap.shade_block(NonNull::from(self.entry(position)).cast(), &self.references) };
        }
    }

    #[inline]
    pub(super) fn is_dead(&self, entry: &[u64]) -> bool {
        // SAFETY: such a key is an object.
        Self::is_hole(entry[0]) || self.keys == Keys::Object && unsafe { cell::is_gone(entry[1]) }
    }

    /// Whether an entry can be added with no other work.
    #[inline]
    pub(super) fn has_room(&self) -> bool {
        self.has_spare_slot() && !self.is_rebuild_due()
    }

    #[inline]
    pub(super) fn has_spare_slot(&self) -> bool {
        self.words.capacity() - self.words.len() >= self.stride as usize
    }

    #[inline]
    pub(super) fn is_rebuild_due(&self) -> bool {
        self.words.len() >= self.rebuild_at || self.table.len() == self.table.capacity()
    }

    /// The number of entries and holes.
    #[inline]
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

    /// An entry's first word: its hash, and a bit that the mark of a hole lacks.
    #[inline]
    pub(super) fn mark(hash: u32) -> u64 {
        u64::from(hash) | 1 << 32
    }

    #[inline]
    fn is_hole(mark: u64) -> bool {
        mark >> 32 == 0
    }

    /// Repeats the 32-bit hash in both halves of a word, since hashbrown uses the low bits and the top seven.
    #[inline]
    fn spread(mark: u64) -> u64 {
        mark << 32 | mark & u64::from(u32::MAX)
    }
}
