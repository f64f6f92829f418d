//! Weak arrays, whose elements are kept only if the arrays' owner says so. The VM keeps its tasks in them, so that a
//! task which nothing could ever resume is garbage.
//!
//! When a cycle begins, the owner names arrays to *hold back*, which the collector then does not scan. Whenever it has
//! nothing else to mark, the owner takes a step. It may [keep](crate::Array::keep) an element, which can cause more marking,
//! or remove one that it has found no reason to keep. When it has finished, the arrays are scanned like any others. So
//! an element is freed only if the owner has removed it, [without the barrier](Heap::without_barrier).
//!
//! # Invariants
//! Those of [`collector`](super::collector), except that an array which is held back is gray and not on the gray stack.

use super::cell::{self, flag};
use crate::{Heap, Object, Root};

pub trait WeakOwner {
    /// A cycle is about to begin. It gives the words of objects that script code may yet run on, although no register holds
    /// them. They keep their bodies if they are destroyed.
    fn objects_in_use(&self, _: &Heap) -> Vec<u64> {
        Vec::new()
    }

    /// A cycle has begun. It gives the arrays to hold back.
    fn begin(&mut self, heap: &Heap) -> Vec<Root>;

    /// Does a short piece of its work, and gives the number of elements that it looked at, or `None` if it has finished.
    fn step(&mut self, heap: &mut Heap) -> Option<usize>;
}

/// The owner of no arrays. If it finishes a cycle that another owner began, all of that owner's elements are kept.
impl WeakOwner for () {
    fn begin(&mut self, _: &Heap) -> Vec<Root> {
        Vec::new()
    }

    fn step(&mut self, _: &mut Heap) -> Option<usize> {
        None
    }
}

impl Heap {
    /// Has the arrays that are held back scanned like any others, which keeps all that is in them for this cycle.
    pub fn stop_holding_back(&self) {
        let held_back = self.collector.held_back.take();
        self.collector.gray.borrow_mut().extend(held_back.into_iter().map(|word| (word, 0)));
        self.collector.reached.take();
    }

    /// One of the [watched](Object::watch) objects that have been marked since arrays were held back.
    pub fn take_reached(&self) -> Option<Object<'_>> {
        // SAFETY: the list holds objects that are marked, and is emptied before marking ends.
        self.collector.reached.borrow_mut().pop().map(|word| unsafe { Object::from_word(self, word) })
    }

    /// This has to come before the roots are marked, since the arrays are roots too.
    pub(super) fn hold_back(&self, arrays: &[Root]) {
        for word in arrays.iter().map(|array| self.array_in(array).word()) {
            // SAFETY: the word is an array.
            let color = &unsafe { cell::header(word) }.color;
            if color.get() & super::collector::EPOCH != self.collector.epoch {
                color.set(self.collector.epoch);
                self.collector.held_back.borrow_mut().push(word);
            }
        }
    }

    #[cold]
    pub(super) fn note_reached(&self, object: u64) {
        if !self.collector.held_back.borrow().is_empty() {
            self.collector.reached.borrow_mut().push(object);
        }
    }
}

impl Object<'_> {
    /// From now on, the owner of weak arrays hears of it when it is marked.
    pub fn watch(self) {
        // SAFETY: the handle is an object.
        unsafe { cell::header(self.word()) }.raise(flag::WATCHED);
    }
}
