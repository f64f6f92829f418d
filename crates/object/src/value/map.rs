//! Maps in insertion order.
//!
//! `indexmap` needs entries of a Rust type and shifts them all on a removal. Here an entry is a
//! run of words, a removal leaves a hole, and a [rebuild](super::map_rebuild) closes the holes. So a loop's cursor
//! stays good while keys are destroyed under it. The entries of destroyed keys are found when they would first be noticed.
//!
//! See [`value`](super) and [`entries`](super::entries) for the invariants.

use std::cell::RefCell;
use std::ptr::NonNull;

use super::Handle;
use super::array::copy_elements;
use super::entries::{Entries, Keys};
use crate::memory::cell::{self, MapCell, flag};
use crate::{Array, Fault, Heap, Kind, OutOfMemory, TypeId, Typing, Value};

const MOST_BYTES_CLONED: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Map<'h>(pub(super) Handle<'h>);

impl<'h> Map<'h> {
    /// An empty map of the map type `ty`.
    pub fn new(heap: &'h Heap, ty: TypeId) -> Result<Self, OutOfMemory> {
        let Kind::Map(key, value) = heap.types[ty].kind else { unreachable!("a map has a map type") };
        let word = heap.new_cell(0, flag::OWNS, ty.0, |header, _| MapCell {
            header,
            entries: Entries::new(&heap.types[key], &heap.types[value]).into(),
        })?;
        Ok(Self(Handle { heap, word }))
    }

    /// # Safety
    /// `word` is a map of this heap.
    #[inline]
    pub unsafe fn from_word(heap: &'h Heap, word: u64) -> Self {
        Self(Handle { heap, word })
    }

    pub fn word(self) -> u64 {
        self.0.word
    }

    #[inline]
    pub fn ty(self) -> TypeId {
        self.cell().header.ty()
    }

    /// The key type and the value type.
    #[inline]
    pub fn entry_types(self) -> (TypeId, TypeId) {
        let Kind::Map(key, value) = self.0.heap.types[self.ty()].kind else { unreachable!("a map has a map type") };
        (key, value)
    }

    #[inline]
    pub fn len(self) -> usize {
        let entries = &mut *self.entries().borrow_mut();
        entries.purge(self.0.heap);
        entries.len as usize
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn get(self, key: &Value<'_>) -> Result<Option<Value<'h>>, Fault> {
        self.0.heap.typing().get(self, key)
    }

    pub fn insert(self, key: &Value<'_>, value: &Value<'_>) -> Result<(), Fault> {
        self.0.heap.typing().insert(self, key, value)
    }

    /// Removes an entry, and says whether there was one.
    #[inline]
    pub fn remove(self, key: &Value<'_>) -> Result<bool, Fault> {
        self.check_writable()?;
        let key = self.0.heap.encode(self.entry_types().0, key)?;
        // SAFETY: the key has the map's key type.
        let Ok(position) = (unsafe { self.entries().borrow().position(self.0.heap, &key) }) else { return Ok(false) };
        if self.has_parked() {
            self.note_change(Some(position as usize));
        }
        let mut entries = self.entries().borrow_mut();
        entries.vacate(self.0.heap, position);
        entries.stamp += 1;
        drop(entries);
        self.after_removal();
        Ok(true)
    }

    pub fn clear(self) -> Result<(), Fault> {
        self.check_writable()?;
        self.0.shade_contents();
        self.note_truncation(0);
        let had_entries = !self.is_empty();
        self.entries().borrow_mut().stamp += u64::from(had_entries);
        self.counting_bytes(|| self.entries().borrow_mut().clear());
        Ok(())
    }

    pub fn iter(self) -> impl Iterator<Item = (Value<'h>, Value<'h>)> {
        let (heap, (key_type, value_type), mut cursor) = (self.0.heap, self.entry_types(), 0);
        std::iter::from_fn(move || {
            let (key, value) = self.next_entry(&mut cursor)?;
            // SAFETY: they point into an entry of this map.
            Some(unsafe { (heap.read(key_type, key.cast()), heap.read(value_type, value.cast())) })
        })
    }

    /// A number that changes whenever the script adds or removes an entry.
    #[inline]
    pub fn stamp(self) -> u64 {
        self.entries().borrow().stamp
    }

    /// How many entries a loop has passed when it has this cursor. Parked entries count, so no reload changes the number.
    pub fn entries_before(self, cursor: usize) -> usize {
        self.used_slots().take_while(|&slot| slot < cursor).count()
    }

    /// The cursor of a loop that has passed this many entries.
    pub fn cursor_after(self, entries: usize) -> usize {
        self.used_slots().take(entries).last().map_or(0, |slot| slot + 1)
    }

    /// The slots of the entries, parked ones included.
    fn used_slots(self) -> impl Iterator<Item = usize> {
        (0..self.slot_count()).filter(move |&slot| self.is_live(slot) || self.is_parked_entry(slot))
    }

    /// The number of entries and holes.
    pub(crate) fn slot_count(self) -> usize {
        self.entries().borrow().slots() as usize
    }

    fn is_live(self, slot: usize) -> bool {
        let entries = self.entries().borrow();
        !entries.is_dead(entries.entry(slot as u32))
    }

    /// The key or the value in a slot, unless it is a hole.
    pub(crate) fn held_at(self, slot: usize, is_key: bool) -> Option<Value<'h>> {
        let (entries, (key_type, value_type)) = (self.entries().borrow(), self.entry_types());
        let entry = Some(entries.entry(slot as u32)).filter(|entry| !entries.is_dead(entry))?;
        let (key, value) = entry[1..].split_at(entries.key_words as usize);
        let (ty, words) = if is_key { (key_type, key) } else { (value_type, value) };
        // SAFETY: the words are a part of an entry that has this type.
        Some(unsafe { self.0.heap.read(ty, NonNull::from(words).cast()) })
    }

    /// Adds a hole at the end, to be the slot of a parked entry.
    pub(super) fn push_hole(self) -> Result<(), OutOfMemory> {
        self.make_room()?;
        let entries = &mut *self.entries().borrow_mut();
        entries.words.resize(entries.words.len() + entries.stride as usize, 0);
        Ok(())
    }

    /// The key and value of the first entry from `cursor` on, which it moves past. The pointers last until the map changes.
    #[inline(always)]
    pub fn next_entry(self, cursor: &mut usize) -> Option<(NonNull<u64>, NonNull<u64>)> {
        let entries = &mut *self.entries().borrow_mut();
        let stride = entries.stride as usize;
        let mut entry = entries.words.get(cursor.checked_mul(stride)?..).filter(|rest| !rest.is_empty())?;
        if entries.is_dead(entry) {
            *cursor = entries.skip_holes(self.0.heap, *cursor as u32) as usize;
            entry = entries.words.get(*cursor * stride..).filter(|rest| !rest.is_empty())?;
        }
        *cursor += 1;
        let mark = NonNull::from(entry).cast::<u64>();
        // SAFETY: a whole entry starts there.
        Some(unsafe { (mark.add(1), mark.add(1 + entries.key_words as usize)) })
    }

    /// A new array of the keys, in order. `ty` must be the type of such an array.
    pub fn keys(self, ty: TypeId) -> Result<Array<'h>, OutOfMemory> {
        self.column(ty, true)
    }

    /// The same for the values.
    pub fn values(self, ty: TypeId) -> Result<Array<'h>, OutOfMemory> {
        self.column(ty, false)
    }

    fn column(self, ty: TypeId, of_keys: bool) -> Result<Array<'h>, OutOfMemory> {
        let (array, (key_type, value_type)) = (Array::new(self.0.heap, ty, self.len())?, self.entry_types());
        assert_eq!(array.element_type(), if of_keys { key_type } else { value_type });
        let (cell, size, mut cursor) = (array.cell(), array.element().size, 0);
        while let Some((key, value)) = self.next_entry(&mut cursor) {
            let len = cell.len.get();
            assert!(len < cell.capacity.get());
            // SAFETY: the array has room, and its elements have the type of this part of an entry.
            unsafe { copy_elements(if of_keys { key } else { value }.cast(), cell.data.get().add(len * size), size) };
            cell.len.set(len + 1);
        }
        Ok(array)
    }

    /// The value under a key. The pointer lasts until the map changes.
    ///
    /// # Safety
    /// The words are a value of the key type.
    #[inline(always)]
    pub unsafe fn find(self, key: &[u64]) -> Option<NonNull<u64>> {
        // SAFETY: the caller's promise. Only a map's own methods borrow its entries, and none of those comes here. The
        // position is that of an entry, whose value follows its mark and its key.
        unsafe {
            let entries = &mut *self.entries().as_ptr();
            let position = entries.position(self.0.heap, key).ok()?;
            let start = position as usize * entries.stride as usize + 1 + key.len();
            Some(NonNull::new_unchecked(entries.words.as_mut_ptr().add(start)))
        }
    }

    /// Adds or overwrites an entry.
    ///
    /// # Safety
    /// The words are values of the key type and the value type.
    #[inline(always)]
    pub unsafe fn insert_words(self, key: &[u64], value: &[u64]) -> Result<(), Fault> {
        if self.cell().header.has(flag::GUARDS_STORES) {
            std::hint::cold_path();
            self.check_writable()?;
            // SAFETY: the caller's promise.
            unsafe { self.note_store(key) };
        }
        let mut entries = self.entries().borrow_mut();
        // SAFETY: the caller's promise.
        match unsafe { entries.position(self.0.heap, key) } {
            Ok(position) => {
                entries.shade(self.0.heap, position);
                let stored = &mut entries.entry_mut(position)[1 + key.len()..];
                match *value {
                    // This saves a call.
                    [word] => stored[0] = word,
                    _ => stored[..value.len()].copy_from_slice(value),
                }
                Ok(())
            }
            Err(None) => Err(Fault::NoneKey),
            Err(Some(hash)) => {
                drop(entries);
                // SAFETY: the caller's promise.
                Ok(unsafe { self.add(hash, key, value) }?)
            }
        }
    }

    /// Adds an entry for a key that has none, and that is not `none`.
    ///
    /// # Safety
    /// As for [`Map::insert_words`].
    #[inline(never)]
    unsafe fn add(self, hash: u32, key: &[u64], value: &[u64]) -> Result<(), OutOfMemory> {
        if !self.entries().borrow().has_room() {
            self.make_room()?;
        }
        let mut entries = self.entries().borrow_mut();
        // SAFETY: the caller's promise.
        unsafe {
            if entries.keys == Keys::Object {
                cell::header(key[0]).raise(flag::WAS_KEY);
            }
            entries.push(self.0.heap, hash, key, value);
        }
        Ok(())
    }

    /// The value under a key, or a field of it, is about to be overwritten. This forgets what was parked there.
    ///
    /// # Safety
    /// The words are a value of the key type.
    #[cold]
    #[inline(never)]
    pub unsafe fn note_store(self, key: &[u64]) {
        // SAFETY: the caller's promise.
        let slot = unsafe { self.entries().borrow().position(self.0.heap, key) }.ok();
        self.note_change(slot.map(|slot| slot as usize));
    }

    /// A new map of the same entries, parked ones included.
    pub fn copy(self) -> Result<Self, Fault> {
        let copy = Self::new(self.0.heap, self.ty())?;
        if self.has_parked() {
            self.slots().try_for_each(|slot| self.0.heap.typing().push_slot(copy, &slot))?;
        } else if self.is_cheap_to_clone() {
            self.0.heap.check_room(self.entries().borrow().bytes())?;
            copy.counting_bytes(|| copy.entries().replace(self.entries().borrow().clone()));
        } else {
            self.iter().try_for_each(|(key, value)| copy.insert(&key, &value))?;
        }
        Ok(copy)
    }

    /// Whether its storage is small and well used. Cloning cannot report a failure, so a large map is not cloned.
    fn is_cheap_to_clone(self) -> bool {
        let entries = self.entries().borrow();
        entries.bytes() <= MOST_BYTES_CLONED && entries.table.capacity() <= 4 * entries.len as usize
    }

    pub fn is_read_only(self) -> bool {
        self.cell().header.has(flag::READ_ONLY)
    }

    #[inline]
    pub fn check_writable(self) -> Result<(), Fault> {
        if self.is_read_only() { Err(Fault::ReadOnly("map")) } else { Ok(()) }
    }

    /// Swaps entries and types with another map of this heap. Each keeps its stamp, so that a waiting loop over it does
    /// not take a reload for a change.
    ///
    /// # Safety
    /// Whatever holds either map expects the other's type from here on.
    pub(super) unsafe fn exchange(self, other: Self) {
        [self, other].iter().for_each(|map| map.0.shade_contents());
        self.cell().header.tag.swap(&other.cell().header.tag);
        self.entries().swap(other.entries());
        std::mem::swap(&mut self.entries().borrow_mut().stamp, &mut other.entries().borrow_mut().stamp);
    }

    #[inline]
    pub(super) fn entries(self) -> &'h RefCell<Entries> {
        &self.cell().entries
    }

    #[inline]
    fn cell(self) -> &'h MapCell {
        // SAFETY: the handle is a map.
        unsafe { cell::cell(self.0.word) }
    }
}

impl<'h> Typing<'h> {
    /// [`Map::get`], under these rules.
    #[inline]
    pub fn get(self, map: Map<'h>, key: &Value<'_>) -> Result<Option<Value<'h>>, Fault> {
        assert!(std::ptr::eq(map.0.heap, self.heap), "a map of another heap");
        let (key_type, value_type) = map.entry_types();
        let key = self.encode(key_type, key)?;
        // SAFETY: the key has the map's key type, and what is found has its value type.
        Ok(unsafe { map.find(&key).map(|value| self.heap.read(value_type, value.cast())) })
    }

    /// [`Map::insert`], under these rules.
    #[inline]
    pub fn insert(self, map: Map<'h>, key: &Value<'_>, value: &Value<'_>) -> Result<(), Fault> {
        assert!(std::ptr::eq(map.0.heap, self.heap), "a map of another heap");
        let (key_type, value_type) = map.entry_types();
        // SAFETY: they are encoded in the map's types.
        unsafe { map.insert_words(&self.encode(key_type, key)?, &self.encode(value_type, value)?) }
    }
}
