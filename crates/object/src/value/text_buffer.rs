//! The bytes of long strings. Several strings can be ranges of one buffer, and it can have spare room at both ends.
//!
//! Take `log += line`. The old `log` ends where the buffer's text ends, so `line` is written after it, and the new `log`
//! is a longer range of the same buffer. The old one is unchanged. Adding to the old one again has to copy it.
//!
//! The characters of a buffer are numbered in order. After its bytes comes an index that has, for each block of them,
//! the number of the first character that starts there or later. That finds a character by position without reading
//! the text before it.
//!
//! # Invariants
//! Those of [`value`](super), and: the bytes from `start` to `end` are UTF-8 and never change, and the index is written
//! for every block that starts among them.

use std::ops::Range;
use std::ptr::NonNull;

use super::Handle;
use crate::memory::cell::{self, TextCell};
use crate::{Heap, OutOfMemory, WORD};

/// The bytes for each entry of the index.
const BLOCK: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct TextBuffer<'h>(pub Handle<'h>);

impl<'h> TextBuffer<'h> {
    /// A buffer with no text, and room for this many bytes before and after that.
    pub fn new(heap: &'h Heap, front: usize, back: usize) -> Result<Self, OutOfMemory> {
        let capacity = u32::try_from(front.saturating_add(back)).map_err(|_| OutOfMemory)?;
        let index_bytes = (capacity as usize).div_ceil(BLOCK) * size_of::<u32>();
        let bytes = (capacity as usize).checked_next_multiple_of(WORD).and_then(|text| text.checked_add(index_bytes));
        let bytes = bytes.filter(|&bytes| isize::try_from(bytes).is_ok()).ok_or(OutOfMemory)?;
        let word = heap.new_cell(bytes, 0, 0, |header, _| {
            let (start, end) = ((front as u32).into(), (front as u32).into());
            TextCell { header, capacity, start, end, added: 0.into(), copied: 0.into() }
        })?;
        Ok(Self(Handle { heap, word }))
    }

    pub fn capacity(self) -> usize {
        self.cell().capacity as usize
    }

    /// Counts bytes that were joined to its text, here or in a buffer that it was copied from.
    pub fn note_added(self, bytes: usize) {
        let added = &self.cell().added;
        added.set(added.get().saturating_add(u32::try_from(bytes).unwrap_or(u32::MAX)));
    }

    pub fn added(self) -> usize {
        self.cell().added.get() as usize
    }

    pub fn forget_added(self) {
        self.cell().added.set(0);
    }

    /// Whether a part of this length gets a buffer of its own. One of under half does, or a few words could keep a whole
    /// book alive. But a script that takes the rest of a text again and again would copy it each time, so once the copies
    /// add up to twice the buffer, every part shares it.
    pub fn should_copy_part(self, bytes: usize) -> bool {
        let copied = &self.cell().copied;
        let should_copy = bytes < self.capacity() / 2 && copied.get() / 2 < self.capacity();
        if should_copy {
            copied.set(copied.get().saturating_add(bytes));
        }
        should_copy
    }

    /// Whether this many bytes on each side of a range are unused.
    pub fn can_extend(self, range: Range<usize>, before: usize, after: usize) -> bool {
        let written = self.written();
        let fits_before = before == 0 || range.start == written.start && before <= written.start;
        let fits_after = after == 0 || range.end == written.end && after <= self.capacity() - written.end;
        fits_before && fits_after
    }

    /// Adds text at the end, and gives the number of the character after it.
    pub fn append(self, text: &str, first_char: u32) -> u32 {
        let end = self.written().end;
        assert!(text.len() <= self.capacity() - end);
        self.cell().end.set((end + text.len()) as u32);
        // SAFETY: the bytes are in the buffer, and were unused.
        unsafe { self.write(end, text, first_char) }
    }

    pub fn prepend(self, text: &str, first_char: u32) {
        let start = self.written().start.checked_sub(text.len()).expect("there is room in front");
        self.cell().start.set(start as u32);
        // SAFETY: the bytes are in the buffer, and were unused.
        unsafe { self.write(start, text, first_char) };
    }

    /// The byte at which the character with a number starts. It is in `range`, which starts with `first_char`.
    pub fn find_char(self, range: Range<usize>, first_char: u32, number: u32) -> usize {
        let (first_block, index) = self.index_of(range.clone());
        let (from, number_there) = match index.partition_point(|&indexed| indexed <= number).checked_sub(1) {
            Some(block) => ((first_block + block) * BLOCK, index[block]),
            None => (range.start, first_char),
        };
        let mut starts = self.bytes(from..range.end).iter().zip(from..).filter(|&(&byte, _)| starts_char(byte));
        starts.nth((number - number_there) as usize).map_or(range.end, |(_, position)| position)
    }

    /// The number of the character after a range, which starts with `first_char`.
    pub fn number_after(self, range: Range<usize>, first_char: u32) -> u32 {
        let (first_block, index) = self.index_of(range.clone());
        match index.last() {
            Some(number) => number + count_chars(self.bytes((first_block + index.len() - 1) * BLOCK..range.end)),
            None => first_char + count_chars(self.bytes(range)),
        }
    }

    /// Writes text and its part of the index, and gives the number of the character after it.
    ///
    /// # Safety
    /// The bytes are in the buffer, and nothing has read them.
    unsafe fn write(self, at: usize, text: &str, first_char: u32) -> u32 {
        let (head, blocks) = text.as_bytes().split_at((at.next_multiple_of(BLOCK) - at).min(text.len()));
        let (mut number, is_ascii) = (first_char + count_chars(head), blocks.is_ascii());
        // SAFETY: the caller's promise. The text may lie in this buffer, but only in the part that was written before.
        // Each block starts in the buffer, so it has an entry in the index.
        unsafe {
            cell::buffer_bytes(self.0.word).add(at).as_ptr().copy_from_nonoverlapping(text.as_ptr(), text.len());
            for (bytes, block) in blocks.chunks(BLOCK).zip(at.div_ceil(BLOCK)..) {
                self.index().add(block).write(number);
                number += if is_ascii { bytes.len() as u32 } else { count_chars(bytes) };
            }
        }
        number
    }

    /// The first of the blocks that start in a range, and their entries in the index.
    fn index_of(self, range: Range<usize>) -> (usize, &'h [u32]) {
        self.check_written(&range);
        let blocks = range.start.div_ceil(BLOCK)..range.end.div_ceil(BLOCK);
        // SAFETY: these blocks start in the text, so their entries are written and never change.
        (blocks.start, unsafe { std::slice::from_raw_parts(self.index().add(blocks.start).as_ptr(), blocks.len()) })
    }

    fn bytes(self, range: Range<usize>) -> &'h [u8] {
        self.check_written(&range);
        // SAFETY: these bytes are written and never change.
        unsafe { std::slice::from_raw_parts(cell::buffer_bytes(self.0.word).add(range.start).as_ptr(), range.len()) }
    }

    fn check_written(self, range: &Range<usize>) {
        assert!(self.written().start <= range.start && range.start <= range.end && range.end <= self.written().end);
    }

    fn written(self) -> Range<usize> {
        self.cell().start.get() as usize..self.cell().end.get() as usize
    }

    fn index(self) -> NonNull<u32> {
        // SAFETY: the index follows the bytes, which are rounded up to whole words.
        unsafe { cell::buffer_bytes(self.0.word).add(self.capacity().next_multiple_of(WORD)).cast() }
    }

    fn cell(self) -> &'h TextCell {
        // SAFETY: the handle is a text buffer.
        unsafe { cell::cell(self.0.word) }
    }
}

/// In UTF-8, every byte of a character but the first is `0b10xx_xxxx`.
fn starts_char(byte: u8) -> bool {
    byte & 0b1100_0000 != 0b1000_0000
}

/// The characters that start in at most one block of bytes. Adding them up in a byte lets the compiler count many at once.
fn count_chars(bytes: &[u8]) -> u32 {
    bytes.iter().map(|&byte| u8::from(starts_char(byte))).sum::<u8>().into()
}
