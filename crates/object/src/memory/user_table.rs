//! A table of words that each class keeps for whoever runs the heap. It is in the class so that an object leads to it in
//! two loads, and it stays with the class through reloads. The words mean nothing to this crate.
//!
//! # Invariants
//! No reference to the vector outlives a method here, and no method calls other code while it has one.

use std::cell::UnsafeCell;

use crate::ExposedVec;

#[derive(Default)]
#[repr(transparent)]
pub struct UserTable(UnsafeCell<ExposedVec<usize>>);

impl UserTable {
    /// A word that was never set is 0.
    #[inline(always)]
    pub fn get(&self, index: usize) -> usize {
        // SAFETY: nothing else refers to the vector.
        unsafe { &*self.0.get() }.get(index).copied().unwrap_or(0)
    }

    pub fn to_vec(&self) -> Vec<usize> {
        // SAFETY: nothing else refers to the vector.
        unsafe { &*self.0.get() }.to_vec()
    }

    /// # Safety
    /// Whoever runs the heap may follow the words as pointers, so only that code may set them.
    pub unsafe fn set(&self, index: usize, word: usize) {
        // SAFETY: nothing else refers to the vector.
        let words = unsafe { &mut *self.0.get() };
        words.grow(index + 1, 0);
        words.set(index, word);
    }
}

impl Clone for UserTable {
    fn clone(&self) -> Self {
        Self(ExposedVec::from_iter(self.to_vec()).into())
    }
}
