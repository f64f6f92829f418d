//! Immutable text. See [`value`](super) for the invariants.

use std::hash::BuildHasher;
use std::ops::Deref;

use super::Handle;
use crate::memory::cell::{self, StringCell, flag};
use crate::{Heap, OutOfMemory, TypeId, Value};

#[derive(Clone, Copy)]
pub struct Str<'h>(pub(super) Handle<'h>);

impl<'h> Str<'h> {
    #[inline]
    pub fn new(heap: &'h Heap, text: &str) -> Result<Self, OutOfMemory> {
        Ok(Self(Handle { heap, word: if text.is_empty() { 0 } else { Self::new_cell(heap, text)? } }))
    }

    /// # Safety
    /// `word` is a string of this heap.
    #[inline]
    pub unsafe fn from_word(heap: &'h Heap, word: u64) -> Self {
        Self(Handle { heap, word })
    }

    pub fn word(self) -> u64 {
        self.0.word
    }

    #[inline]
    pub fn as_str(self) -> &'h str {
        // SAFETY: the handle is a string.
        unsafe { cell::text(self.0.word) }
    }

    /// The number of characters.
    pub fn char_count(self) -> usize {
        if self.is_one_byte_each() { self.len() } else { self.chars().count() }
    }

    /// The byte at which a character starts, or the length for the position after the last.
    pub fn byte_of_char(self, position: usize) -> Option<usize> {
        if self.is_one_byte_each() {
            return (position <= self.len()).then_some(position);
        }
        self.char_indices().map(|(byte, _)| byte).chain([self.len()]).nth(position)
    }

    #[inline]
    pub(super) fn hash(self) -> u32 {
        let Some(cell) = self.cell() else { return 0 };
        if cell.hash.get() == 0 {
            cell.hash.set((self.0.heap.hasher.hash_one(self.as_str()) as u32).max(1));
        }
        cell.hash.get()
    }

    #[inline]
    pub(super) fn new_cell(heap: &Heap, text: &str) -> Result<u64, OutOfMemory> {
        let len = u32::try_from(text.len()).map_err(|_| OutOfMemory)?;
        heap.new_cell(text.len(), if text.is_ascii() { flag::ASCII } else { 0 }, TypeId::STRING.0, |header, bytes| {
            // SAFETY: the cell is followed by room for the text.
            unsafe { bytes.as_ptr().copy_from_nonoverlapping(text.as_ptr(), text.len()) };
            StringCell { header, len, hash: 0.into() }
        })
    }

    fn is_one_byte_each(self) -> bool {
        self.cell().is_none_or(|cell| cell.header.has(flag::ASCII))
    }

    #[inline]
    fn cell(self) -> Option<&'h StringCell> {
        // SAFETY: the handle is a string.
        (self.0.word != 0).then(|| unsafe { cell::cell(self.0.word) })
    }
}

impl Deref for Str<'_> {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl Heap {
    pub fn string(&self, text: &str) -> Result<Value<'_>, OutOfMemory> {
        Str::new(self, text).map(Value::String)
    }
}
