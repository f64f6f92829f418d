//! Short strings as rows of words: building one from pieces, and packing one into a map's entry.
//!
//! Whole words are moved with shifts. Copying bytes would take a call for each piece, and the processor would then stall
//! when the result was read back as words. See [`string`](super::string) for the invariants.

use crate::memory::cell::{self, SHORT_TEXT, StringCell};
use crate::{Heap, OutOfMemory, Str, WORD};

/// The most bytes that [`Str::packed`] holds. Its last byte is the length.
const PACKED_TEXT: usize = 2 * WORD - 1;

/// A string that is being put together, for as long as it stays short.
pub struct ShortText {
    /// The bytes after the text are zero. The last word is spare, so that a piece can always spill into the next.
    words: [u64; SHORT_TEXT / WORD + 1],
    len: usize,
}

/// A text that is going to be pushed many times, as the words that a short string has.
pub struct Literal {
    words: Box<[u64]>,
    len: usize,
}

/// The text would no longer be short, so nothing was added.
pub struct TooLong;

impl Literal {
    pub fn new(text: &str) -> Self {
        Self { words: padded_words(text.as_bytes()).collect(), len: text.len() }
    }
}

impl ShortText {
    /// Builds a string, unless `write` finds it too long.
    #[inline(always)]
    pub fn build<'h>(
        heap: &'h Heap,
        write: impl FnOnce(&mut Self) -> Result<(), TooLong>,
    ) -> Result<Option<Str<'h>>, OutOfMemory> {
        let mut text = Self { words: [0; _], len: 0 };
        if write(&mut text).is_err() {
            return Ok(None);
        }
        // SAFETY: each push adds the whole of a valid text or nothing, and leaves zeros after it.
        unsafe { Str::from_padded(heap, &text.words, text.len) }.map(Some)
    }

    #[inline(always)]
    pub fn push(&mut self, string: Str<'_>) -> Result<(), TooLong> {
        let (words, len) = string.padded().ok_or(TooLong)?;
        self.push_padded(words.iter().copied(), len)
    }

    #[inline(always)]
    pub fn push_literal(&mut self, literal: &Literal) -> Result<(), TooLong> {
        self.push_padded(literal.words.iter().copied(), literal.len)
    }

    fn push_str(&mut self, text: &str) -> Result<(), TooLong> {
        self.push_padded(padded_words(text.as_bytes()), text.len())
    }

    #[inline(always)]
    pub fn push_int(&mut self, number: i64) -> Result<(), TooLong> {
        if (0..10).contains(&number) {
            return self.push_padded([u64::from(b'0') + number as u64].into_iter(), 1);
        }
        if !(0..100_000_000).contains(&number) {
            return self.push_long_int(number);
        }
        let digits = eight_digits(number as u64);
        let leading_zeros = digits.trailing_zeros() as usize / 8;
        let characters = digits | u64::from_le_bytes([b'0'; WORD]);
        self.push_padded([characters >> (8 * leading_zeros)].into_iter(), WORD - leading_zeros)
    }

    #[inline(never)]
    fn push_long_int(&mut self, number: i64) -> Result<(), TooLong> {
        self.push_str(itoa::Buffer::new().format(number))
    }

    /// There must be just enough words for `len` bytes.
    #[inline(always)]
    fn push_padded(&mut self, words: impl Iterator<Item = u64>, len: usize) -> Result<(), TooLong> {
        if len > SHORT_TEXT - self.len {
            return Err(TooLong);
        }
        let shift = self.len % WORD * 8;
        // SAFETY: the text stays short, so the words of the piece reach no further than the spare one.
        unsafe {
            let mut next = self.words.as_mut_ptr().add(self.len / WORD);
            let mut carried = next.read();
            for word in words {
                next.write(carried | word << shift);
                // In two steps, since a shift by 64 is not allowed.
                carried = word >> 1 >> (63 - shift);
                next = next.add(1);
            }
            next.write(carried);
        }
        self.len += len;
        Ok(())
    }
}

impl<'h> Str<'h> {
    /// The text and its length in two words, if it fits. They are equal exactly if the texts are.
    #[inline(always)]
    pub(super) fn packed(self) -> Option<[u64; 2]> {
        let (words, len) = self.padded().filter(|&(_, len)| len <= PACKED_TEXT)?;
        let (Some(&first), Some(&last)) = (words.first(), words.last()) else { return Some([0, 0]) };
        // A branch on the length would often be guessed wrong.
        let second = std::hint::select_unpredictable(len > WORD, last, 0);
        Some([first, second | (len as u64) << (8 * (WORD - 1))])
    }

    /// The words of a short string, and its length in bytes.
    #[inline(always)]
    fn padded(self) -> Option<(&'h [u64], usize)> {
        let Some(string) = self.cell() else { return Some((&[], 0)) };
        let len = string.len as usize;
        // SAFETY: the bytes of a short string follow its cell, and are padded to whole words.
        (!string.is_long()).then(|| unsafe {
            let first = cell::address::<StringCell>(self.word()).add(1).cast();
            (std::slice::from_raw_parts(first, len.div_ceil(WORD)), len)
        })
    }
}

/// Some bytes as words, the last of which is padded with zeros.
#[inline(always)]
pub(super) fn padded_words(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let word_at = |start: usize| match bytes[start..].first_chunk::<WORD>() {
        Some(&chunk) => u64::from_le_bytes(chunk),
        None => last_word(bytes, bytes.len() - start),
    };
    (0..bytes.len().div_ceil(WORD)).map(move |position| word_at(position * WORD))
}

/// The last `count` bytes as a word that is padded with zeros. There must be from one to seven.
#[inline(always)]
fn last_word(bytes: &[u8], count: usize) -> u64 {
    if let Some(&chunk) = bytes.last_chunk::<WORD>() {
        return u64::from_le_bytes(chunk) >> (8 * (WORD - count));
    }
    // These reads may overlap, which does no harm and saves a loop.
    if let (Some(&front), Some(&back)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return u64::from(u32::from_le_bytes(front)) | u64::from(u32::from_le_bytes(back)) << (8 * (count - 4));
    }
    let byte = |position: usize| u64::from(bytes[position]) << (8 * position);
    byte(0) | byte(count / 2) | byte(count - 1)
}

/// The decimal digits of a number below 100,000,000, one in each byte, with the first in the lowest.
///
/// It splits the number into halves of four digits, those into pairs, and those into digits. All the parts of a step are
/// divided at once, by a multiplication and a shift that are exact for parts of that size.
#[inline(always)]
fn eight_digits(number: u64) -> u64 {
    let halves = (number / 10_000) | (number % 10_000) << 32;
    let hundreds = ((halves * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | (halves - hundreds * 100) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | (pairs - tens * 10) << 8
}

#[cfg(test)]
mod tests {
    use super::*;

    fn built(heap: &Heap, write: impl FnOnce(&mut ShortText) -> Result<(), TooLong>) -> Option<Str<'_>> {
        ShortText::build(heap, write).unwrap()
    }

    #[test]
    fn ints_have_their_usual_digits() {
        let heap = Heap::new(usize::MAX);
        let in_both_halves = (0..10_000).flat_map(|half| [half, half * 10_000 + 9_999 - half]);
        for number in in_both_halves.chain([-1, 99_999_999, 100_000_000, i64::MIN, i64::MAX]) {
            assert_eq!(built(&heap, |text| text.push_int(number)).unwrap().as_str(), number.to_string());
        }
    }

    #[test]
    fn pieces_join_at_every_offset_until_the_text_is_long() {
        let heap = Heap::new(usize::MAX);
        let letters = String::from_iter(('a'..='z').cycle().take(SHORT_TEXT + 1));
        for (first, second) in (0..=letters.len()).flat_map(|first| (0..20).map(move |second| (first, second))) {
            let (front, back) = (Str::new(&heap, &letters[..first]).unwrap(), &letters[..second]);
            let joined = built(&heap, |text| text.push(front).and_then(|()| text.push_str(back)));
            let expected = Str::new(&heap, &[&front, back].concat()).unwrap();
            assert_eq!(joined.and_then(Str::padded), expected.padded());
        }
    }

    #[test]
    fn packing_tells_a_zero_byte_from_padding() {
        let heap = Heap::new(usize::MAX);
        let packed = |len| Str::new(&heap, &"\0".repeat(len)).unwrap().packed();
        assert!((0..PACKED_TEXT).all(|len| packed(len).unwrap() != packed(len + 1).unwrap()));
        assert_eq!(packed(PACKED_TEXT + 1), None);
    }
}
