//! Immutable text. A short string holds its own bytes, and a long one is a range of a [`TextBuffer`].
//!
//! See [`value`](super) for the invariants. A string is long exactly if it has more than [`SHORT_TEXT`] bytes. The bytes
//! of a short one are padded with zeros to a whole number of words.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::{Deref, Range};

use super::Handle;
use super::short_text::padded_words;
use super::text_buffer::TextBuffer;
use crate::memory::cell::{self, LongStringCell, SHORT_TEXT, StringCell, flag};
use crate::{Heap, OutOfMemory, TypeId, Value, WORD};

/// In bytes.
const LONGEST_CHARACTER: usize = 4;

#[derive(Clone, Copy)]
pub struct Str<'h>(pub(super) Handle<'h>);

/// The one-character strings that have been made since the last cycle of the collector began, so that reading text a
/// character at a time allocates nothing. They are all black, so the cache need not be a root.
pub(crate) struct Characters(Box<[Cell<u64>; 256]>);

impl<'h> Str<'h> {
    #[inline(always)]
    pub fn new(heap: &'h Heap, text: &str) -> Result<Self, OutOfMemory> {
        let word = match text.len() {
            0 => 0,
            1 if let known @ 1.. = heap.characters.0[usize::from(text.as_bytes()[0])].get() => known,
            len if len == 1 || len <= LONGEST_CHARACTER && !text.as_bytes()[0].is_ascii() => {
                Self::tiny_cell(heap, text)?
            }
            len if len <= SHORT_TEXT => Self::short_cell(heap, text)?,
            _ => return Self::in_new_buffer(heap, &[text], 0, 0),
        };
        Ok(Self(Handle { heap, word }))
    }

    /// # Safety
    /// `word` is a string of this heap.
    #[inline]
    pub unsafe fn from_word(heap: &'h Heap, word: u64) -> Self {
        Self(Handle { heap, word })
    }

    #[inline]
    pub fn word(self) -> u64 {
        self.0.word
    }

    #[inline]
    pub fn as_str(self) -> &'h str {
        // SAFETY: the handle is a string.
        unsafe { cell::text(self.0.word) }
    }

    /// Whether [`Str::surround`] may cost less than a copy of it.
    #[inline]
    pub fn is_long(self) -> bool {
        self.long().is_some()
    }

    /// The number of characters.
    #[inline]
    pub fn char_count(self) -> usize {
        match self.long() {
            Some(long) => long.chars as usize,
            None if self.is_ascii() => self.len(),
            None => self.chars().count(),
        }
    }

    /// The byte at which a character starts, or the length for the position after the last.
    #[inline]
    pub fn byte_of_char(self, position: usize) -> Option<usize> {
        if self.is_ascii() {
            return (position <= self.len()).then_some(position);
        }
        let Some(long) = self.long() else {
            return self.char_indices().map(|(byte, _)| byte).chain([self.len()]).nth(position);
        };
        if position >= long.chars as usize {
            return (position == long.chars as usize).then_some(self.len());
        }
        let (buffer, range) = self.buffer_range(long);
        Some(buffer.find_char(range.clone(), long.first_char, long.first_char + position as u32) - range.start)
    }

    /// The number of characters before the one that starts at a byte.
    #[inline]
    pub fn chars_before(self, byte: usize) -> usize {
        let before = &self.as_str()[..byte];
        match self.long() {
            _ if self.is_ascii() => byte,
            None => before.chars().count(),
            Some(long) => {
                let (buffer, range) = self.buffer_range(long);
                (buffer.number_after(range.start..range.start + byte, long.first_char) - long.first_char) as usize
            }
        }
    }

    /// The text in a range of bytes, which must start and end between characters.
    #[inline]
    pub fn part(self, bytes: Range<usize>) -> Result<Self, OutOfMemory> {
        let text = &self.as_str()[bytes.clone()];
        match self.long() {
            _ if text.len() == self.len() => Ok(self),
            Some(long) if text.len() > SHORT_TEXT => self.long_part(long, bytes),
            _ => Self::new(self.0.heap, text),
        }
    }

    /// This string between two texts. If its buffer has unused room next to it, they are written there and the new string
    /// shares its bytes. So a string that is built piece by piece, at either end, takes time in proportion to its length.
    pub fn surround(self, before: &str, after: &str) -> Result<Self, OutOfMemory> {
        let heap = self.0.heap;
        let Some(long) = self.long() else { return Self::new(heap, &[before, &self, after].concat()) };
        let (buffer, range) = self.buffer_range(long);
        let added = before.len() + after.len();
        if buffer.can_extend(range.clone(), before.len(), after.len()) {
            let (first_char, end_char) =
                (long.first_char - before.chars().count() as u32, long.first_char + long.chars);
            let grown = range.start - before.len()..range.end + after.len();
            let chars = end_char - first_char + after.chars().count() as u32;
            // The cell comes first, so that a failure leaves the buffer's room for the next try.
            let extended = Self::in_buffer(buffer, grown, first_char, chars)?;
            buffer.prepend(before, first_char);
            buffer.append(after, end_char);
            buffer.note_added(added);
            return Ok(extended);
        }
        // Most strings are joined once or twice and then kept, and spare room would be wasted on them. So a copy gets
        // only as much as joining has already added to the text.
        let (pieces, added_earlier) = ([before, self.as_str(), after], buffer.added());
        let room = added_earlier.min(self.len() / 2);
        let copy = |room: usize| Self::in_new_buffer(heap, &pieces, if before.is_empty() { 0 } else { room }, room);
        // Near the heap's limit, try a little spare room. With none, every further piece would copy the whole text.
        let joined = copy(room).or_else(|_| copy(room / 16))?;
        // The count passes to the copy. Otherwise each of many `prefix + name` would get room for all of `prefix`.
        buffer.forget_added();
        if let Some(long) = joined.long() {
            joined.buffer_range(long).0.note_added(added_earlier.saturating_add(added));
        }
        Ok(joined)
    }

    #[inline]
    pub(super) fn hash(self) -> u32 {
        let Some(cell) = self.cell() else { return 0 };
        if cell.hash.get() == 0 {
            cell.hash.set((self.0.heap.hasher.hash_one(self.as_str()) as u32).max(1));
        }
        cell.hash.get()
    }

    /// A string of at most [`SHORT_TEXT`] bytes, from the first of these words.
    ///
    /// # Safety
    /// The first `len` bytes of the words are valid text, and the rest are zero.
    #[inline(always)]
    pub(super) unsafe fn from_padded(heap: &'h Heap, words: &[u64], len: usize) -> Result<Self, OutOfMemory> {
        if len <= LONGEST_CHARACTER {
            let bytes = words[0].to_le_bytes();
            // SAFETY: the caller's promise.
            return Self::new(heap, unsafe { str::from_utf8_unchecked(&bytes[..len]) });
        }
        // SAFETY: the caller's promise.
        let word = unsafe { Self::cell_of_words(heap, words[..len.div_ceil(WORD)].iter().copied(), len) }?;
        Ok(Self(Handle { heap, word }))
    }

    /// A cell for a text of at most [`SHORT_TEXT`] bytes.
    #[inline(always)]
    pub(super) fn short_cell(heap: &Heap, text: &str) -> Result<u64, OutOfMemory> {
        // SAFETY: the words are those of a text of this length.
        unsafe { Self::cell_of_words(heap, padded_words(text.as_bytes()), text.len()) }
    }

    /// # Safety
    /// The words are valid text of this length, padded with fewer than eight zeros.
    #[inline(always)]
    unsafe fn cell_of_words(heap: &Heap, words: impl Iterator<Item = u64>, len: usize) -> Result<u64, OutOfMemory> {
        assert!(len <= SHORT_TEXT);
        heap.new_cell(
            len,
            0,
            TypeId::STRING.0,
            #[inline(always)]
            |header, bytes| {
                // One pass copies the text and tests it, which for a few words costs less than a call to do either.
                let mut all_bits = 0;
                for (position, word) in words.enumerate() {
                    // SAFETY: the cell is followed by room for the text, rounded up to whole words.
                    unsafe { bytes.cast::<u64>().add(position).write_volatile(word) };
                    all_bits |= word;
                }
                if all_bits & u64::from_le_bytes([0x80; WORD]) == 0 {
                    header.raise(flag::ASCII);
                }
                StringCell { header, len: len as u32, hash: 0.into() }
            },
        )
    }

    /// A cell for a text that may be one character.
    #[inline(never)]
    fn tiny_cell(heap: &Heap, text: &str) -> Result<u64, OutOfMemory> {
        let Some(character) = text.chars().next().filter(|first| first.len_utf8() == text.len()) else {
            return Self::short_cell(heap, text);
        };
        // Each ASCII character has an entry to itself, and all others share the rest.
        let entry = &heap.characters.0[character as usize % 128 + if character.is_ascii() { 0 } else { 128 }];
        // SAFETY: an entry is 0 or a string that has not been freed.
        let is_known = entry.get() != 0 && (character.is_ascii() || unsafe { cell::text(entry.get()) } == text);
        if !is_known {
            entry.set(Self::short_cell(heap, text)?);
        }
        Ok(entry.get())
    }

    #[inline(never)]
    fn long_part(self, long: &LongStringCell, bytes: Range<usize>) -> Result<Self, OutOfMemory> {
        let (buffer, range) = self.buffer_range(long);
        if buffer.should_copy_part(bytes.len()) {
            return Self::new(self.0.heap, &self.as_str()[bytes]);
        }
        let (skipped, through) = (self.chars_before(bytes.start) as u32, self.chars_before(bytes.end) as u32);
        let part = range.start + bytes.start..range.start + bytes.end;
        Self::in_buffer(buffer, part, long.first_char + skipped, through - skipped)
    }

    /// A long string of these pieces, with spare bytes on each side.
    #[inline(never)]
    fn in_new_buffer(heap: &'h Heap, pieces: &[&str], front: usize, back: usize) -> Result<Self, OutOfMemory> {
        let len = pieces.iter().fold(0, |len: usize, piece| len.saturating_add(piece.len()));
        let buffer = TextBuffer::new(heap, front, len.saturating_add(back))?;
        // Characters are numbered from `front`, so that those which are added in front can have lower numbers.
        let first_char = front as u32;
        let end_char = pieces.iter().fold(first_char, |number, piece| buffer.append(piece, number));
        Self::in_buffer(buffer, front..front + len, first_char, end_char - first_char)
    }

    /// A long string. Its bytes must be written before it is read.
    fn in_buffer(
        buffer: TextBuffer<'h>,
        bytes: Range<usize>,
        first_char: u32,
        chars: u32,
    ) -> Result<Self, OutOfMemory> {
        assert!(bytes.len() > SHORT_TEXT && bytes.end <= buffer.capacity());
        let (heap, len) = (buffer.0.heap, bytes.len() as u32);
        let word = heap.new_cell(0, if chars == len { flag::ASCII } else { 0 }, TypeId::STRING.0, |header, _| {
            let string = StringCell { header, len, hash: 0.into() };
            LongStringCell { string, buffer: buffer.0.word, start: bytes.start as u32, first_char, chars }
        })?;
        Ok(Self(Handle { heap, word }))
    }

    /// The buffer of this string, and its bytes there.
    fn buffer_range(self, long: &LongStringCell) -> (TextBuffer<'h>, Range<usize>) {
        let start = long.start as usize;
        (TextBuffer(Handle { heap: self.0.heap, word: long.buffer }), start..start + long.string.len as usize)
    }

    #[inline]
    fn is_ascii(self) -> bool {
        self.cell().is_none_or(|cell| cell.header.has(flag::ASCII))
    }

    #[inline]
    fn long(self) -> Option<&'h LongStringCell> {
        // SAFETY: a string of this length is a long one.
        self.cell().filter(|cell| cell.is_long()).map(|_| unsafe { cell::cell(self.0.word) })
    }

    #[inline]
    pub(super) fn cell(self) -> Option<&'h StringCell> {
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

impl Default for Characters {
    fn default() -> Self {
        Self(Box::new([const { Cell::new(0) }; 256]))
    }
}

impl Characters {
    pub fn clear(&mut self) {
        self.0.fill(Cell::new(0));
    }
}

impl Heap {
    #[inline]
    pub fn string(&self, text: &str) -> Result<Value<'_>, OutOfMemory> {
        Str::new(self, text).map(Value::String)
    }
}
