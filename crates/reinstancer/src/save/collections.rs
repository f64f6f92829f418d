//! The collections that grow with the size of a save. They are compact, and fail with an error when memory runs out.

use std::hash::{BuildHasher, Hash};

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};

use super::{Result, SaveError};

pub fn try_push<T>(list: &mut Vec<T>, item: T) -> Result<()> {
    list.try_reserve(1).map_err(|_| SaveError::OutOfMemory)?;
    list.push(item);
    Ok(())
}

/// A set of cells, by their word, which is an address and so a multiple of 8. It has a bit for each such address in
/// the stretches of memory that it has a cell in.
#[derive(Default)]
pub struct CellSet {
    stretches: HashMap<u64, u64>,
}

impl CellSet {
    /// Says whether the cell is new to the set.
    #[inline]
    pub fn insert(&mut self, word: u64) -> Result<bool> {
        let (stretch, bit) = Self::locate(word);
        self.stretches.try_reserve(1).map_err(|_| SaveError::OutOfMemory)?;
        let bits = self.stretches.entry(stretch).or_default();
        let is_new = *bits & bit == 0;
        *bits |= bit;
        Ok(is_new)
    }

    #[inline]
    pub fn contains(&self, word: u64) -> bool {
        let (stretch, bit) = Self::locate(word);
        self.stretches.get(&stretch).is_some_and(|bits| bits & bit != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.stretches.is_empty()
    }

    #[inline]
    fn locate(word: u64) -> (u64, u64) {
        debug_assert!(word.is_multiple_of(8), "a cell is aligned");
        let position = word / 8;
        (position / 64, 1 << (position % 64))
    }
}

/// Distinct items, numbered in the order in which they were added. It takes less room than an `IndexSet`, which keeps a
/// hash and a full-size position for each.
pub struct Table<T, K = u64> {
    items: Vec<T>,
    /// Two items are the same if their keys are equal.
    key: fn(&T) -> K,
    numbers: HashTable<u32>,
    hasher: DefaultHashBuilder,
}

impl<T, K: Hash + Eq> Table<T, K> {
    pub fn new(key: fn(&T) -> K) -> Self {
        Self { items: Vec::new(), key, numbers: HashTable::new(), hasher: DefaultHashBuilder::default() }
    }

    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn find(&self, item: &T) -> Option<usize> {
        let key = (self.key)(item);
        let is_same = |&number: &u32| (self.key)(&self.items[number as usize]) == key;
        self.numbers.find(self.hasher.hash_one(&key), is_same).map(|&number| number as usize)
    }

    /// Gives an item's number, and adds it first if it has none.
    pub fn add(&mut self, item: T) -> Result<usize> {
        if let Some(number) = self.find(&item) {
            return Ok(number);
        }
        let number = u32::try_from(self.items.len()).map_err(|_| SaveError::OutOfMemory)?;
        try_push(&mut self.items, item)?;
        let hash_of = |&number: &u32| self.hasher.hash_one((self.key)(&self.items[number as usize]));
        self.numbers.try_reserve(1, hash_of).map_err(|_| SaveError::OutOfMemory)?;
        self.numbers.insert_unique(hash_of(&number), number, hash_of);
        Ok(number as usize)
    }
}

#[test]
fn neighbouring_cells_are_told_apart() -> Result<()> {
    let mut set = CellSet::default();
    for word in (4096..8192).step_by(24) {
        assert!(set.insert(word)? && !set.insert(word)?);
    }
    for word in (0..16384).step_by(8) {
        assert_eq!(set.contains(word), (4096..8192).contains(&word) && (word - 4096) % 24 == 0, "{word}");
    }
    Ok(())
}
