//! Sorting arrays of numbers, strings and variants. See [`value`](super) for the invariants.

use std::cmp::Ordering;

use crate::memory::cell;
use crate::{Array, Fault, Heap, Kind, TypeId, WORD};

impl Array<'_> {
    /// Sorts ints, floats, strings or variants without data, stably. NaN goes last.
    pub fn sort(self) -> Result<(), Fault> {
        self.before_moving()?;
        assert_eq!(self.element().size, WORD);
        // SAFETY: the elements are words, and nothing else touches the array while they are sorted.
        let words = unsafe { std::slice::from_raw_parts_mut(self.at(0).cast::<u64>().as_ptr(), self.len()) };
        if self.is_guarded() {
            self.0.heap.check_room(size_of_val(words))?;
            let mut order = Vec::from_iter(0..words.len());
            // SAFETY: the words are this array's elements.
            unsafe { self.sort_stably(&mut order, |position| words[position]) }?;
            return self.assign_from(self.copy()?, &order);
        }
        if self.element_type() == TypeId::INT {
            // Nothing can tell equal ints apart here.
            words.sort_unstable_by_key(|&word| word as i64);
        } else {
            // SAFETY: the words are this array's elements.
            unsafe { self.sort_stably(words, |word| word) }?;
        }
        Ok(())
    }

    /// # Safety
    /// `word` gives an element of this array for each item.
    unsafe fn sort_stably<T: Copy>(self, items: &mut [T], word: impl Fn(T) -> u64) -> Result<(), Fault> {
        match self.element_type() {
            TypeId::INT => items.sort_by_key(|&item| word(item) as i64),
            TypeId::FLOAT => items.sort_by(|&a, &b| float_order(f64::from_bits(word(a)), f64::from_bits(word(b)))),
            // SAFETY: the elements are strings.
            TypeId::STRING => sort_strings(items, word, |word| unsafe { cell::text(word) }, self.0.heap)?,
            _ if self.element().kind == Kind::Enum => items.sort_by_key(|&item| word(item)),
            _ => unreachable!("only ints, floats, strings and variants without data have an order"),
        }
        Ok(())
    }
}

fn float_order(a: f64, b: f64) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan()))
}

/// An array can hold one long string many times over. It is then ranked once, so that the time stays in proportion to
/// the heap. Distinct strings can share their bytes too, and they are refused if they would not fit the heap otherwise.
fn sort_strings<'a, T: Copy>(
    items: &mut [T],
    word: impl Fn(T) -> u64,
    text: impl Fn(u64) -> &'a str,
    heap: &Heap,
) -> Result<(), Fault> {
    if items.iter().map(|&item| text(word(item)).len() as u64).sum::<u64>() <= heap.bytes_in_use() as u64 {
        items.sort_by_key(|&item| text(word(item)));
        return Ok(());
    }
    let mut distinct = Vec::from_iter(hashbrown::HashSet::<u64>::from_iter(items.iter().map(|&item| word(item))));
    if distinct.iter().map(|&word| text(word).len() as u64).sum::<u64>() > heap.limit() as u64 {
        return Err(Fault::TooMuchText);
    }
    distinct.sort_unstable_by_key(|&word| text(word));
    let mut ranks = hashbrown::HashMap::new();
    for (rank, equal) in distinct.chunk_by(|&a, &b| text(a) == text(b)).enumerate() {
        ranks.extend(equal.iter().map(|&word| (word, rank)));
    }
    items.sort_by_cached_key(|&item| ranks[&word(item)]);
    Ok(())
}
