//! A vector that machine code can index. Rust does not say where a `Vec` keeps its pointer and its length, so this keeps a
//! copy of both in fields whose offsets are known.

use std::ops::Deref;

#[repr(C)]
pub struct ExposedVec<T> {
    start: usize,
    len: usize,
    items: Vec<T>,
}

impl<T> ExposedVec<T> {
    /// The offset of the address of its first item, whatever their type.
    pub const START: usize = std::mem::offset_of!(Self, start);
    /// The offset of its length.
    pub const LEN: usize = std::mem::offset_of!(Self, len);

    pub fn push(&mut self, item: T) {
        self.items.push(item);
        self.expose();
    }

    pub fn set(&mut self, index: usize, item: T) {
        self.items[index] = item;
    }

    /// Makes it at least this long.
    pub fn grow(&mut self, len: usize, filler: T)
    where
        T: Clone,
    {
        self.items.resize(len.max(self.items.len()), filler);
        self.expose();
    }

    fn expose(&mut self) {
        (self.start, self.len) = (self.items.as_ptr().expose_provenance(), self.items.len());
    }
}

impl<T> FromIterator<T> for ExposedVec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut collected = Self { start: 0, len: 0, items: items.into_iter().collect() };
        collected.expose();
        collected
    }
}

impl<T> Default for ExposedVec<T> {
    fn default() -> Self {
        Self::from_iter([])
    }
}

impl<T: Clone> Clone for ExposedVec<T> {
    fn clone(&self) -> Self {
        self.items.iter().cloned().collect()
    }
}

impl<T> Deref for ExposedVec<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items
    }
}
