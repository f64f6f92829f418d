//! Arrays whose elements are kept only if their owner says so, which is how a waiting task can be garbage.
//!
//! When a cycle begins, the owner names arrays to *hold back*. Whenever the collector has nothing else to mark, the
//! owner takes a step: it keeps some elements, or drops those that it has found no reason to keep. When it has finished,
//! the arrays are scanned like any others. So an element is freed only if the owner has taken it out.
//!
//! # Invariants
//! Those of [`collector`](super::collector), but that an array which is held back is gray and not on the gray stack. The
//! owner is trusted, as the reinstancer is: while arrays are held back, it keeps an element before it lets anything
//! else have it, or else calls [`Heap::stop_holding_back`].

use super::cell::{self, flag};
use crate::{Heap, Object, Root};

pub trait WeakOwner {
    /// A cycle has begun. It gives the arrays to hold back.
    fn begin(&mut self, heap: &Heap) -> Vec<Root>;

    /// Does a short piece of its work, and gives the number of elements that it looked at, or `None` if it has finished.
    fn step(&mut self, heap: &mut Heap) -> Option<usize>;
}

/// Holds nothing back, and in a cycle that another has begun, keeps everything.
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

    /// It comes before the roots are marked, since the arrays are among those.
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
