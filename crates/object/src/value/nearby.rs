//! Shows, without a collection, that some objects are alive.
//!
//! An edit counts and notifies only the instances that are not garbage, and to be sure which those are takes a walk over
//! all that is alive. But most objects of a game are actors, or sit in an array or a map that is a few steps from a global.
//! So a short search from the roots often finds every instance that an edit concerns. It compares addresses, and does not
//! look at the other objects in a container.
//!
//! # Invariants
//! Those of [`value`](super).

use std::collections::VecDeque;
use std::ptr::NonNull;

use hashbrown::HashSet;

use crate::memory::cell::{self, ArrayCell, CellKind, MapCell, Slot, State};
use crate::{Array, Heap};

/// The most objects that a search looks for, and the most cells that it looks into. Past that, a collection is about as quick.
const LIMIT: usize = 1 << 14;

impl Heap {
    /// Whether a short search from the roots reaches all of these cells. If it does not, they may still be alive.
    pub(super) fn are_near_the_roots(&mut self, cells: &[u64]) -> bool {
        if cells.len() > LIMIT {
            return false;
        }
        self.roots.forget_dropped();
        let (mut missing, mut opened) = (HashSet::<u64>::from_iter(cells.iter().copied()), HashSet::new());
        let mut pending = VecDeque::from_iter([self.schema.globals].into_iter().chain(self.roots.words()));
        for word in &pending {
            missing.remove(word);
        }
        while !missing.is_empty() && opened.len() < LIMIT {
            let Some(word) = pending.pop_front() else { break };
            if word == 0 || !opened.insert(word) {
                continue;
            }
            // SAFETY: the word is a root, or a reference in a cell that one leads to.
            let is_object = unsafe { cell::header(word) }.kind == CellKind::Object;
            // Properties go before elements, so that a manager's containers are opened before the objects in any of them.
            let mut note = |reference: u64| {
                missing.remove(&reference);
                if is_object {
                    pending.push_front(reference);
                } else if pending.len() < LIMIT {
                    pending.push_back(reference);
                }
            };
            // SAFETY: as above.
            unsafe { self.for_each_plain_reference(word, &mut note) };
        }
        missing.is_empty()
    }

    /// Visits the references in a script property, an element or an entry. The collector follows these and more.
    ///
    /// # Safety
    /// `word` is a reference other than 0.
    unsafe fn for_each_plain_reference(&self, word: u64, visit: &mut impl FnMut(u64)) {
        let mut visit_blocks = |data: NonNull<u8>, count: usize, stride: usize, references: &[u32]| {
            for &position in references {
                for index in 0..count {
                    // SAFETY: `data` has `count` blocks, and their type lists the words that are references.
                    visit(unsafe { data.add(index * stride).cast::<u64>().add(position as usize).read() });
                }
            }
        };
        // SAFETY: the caller's promise, and a header says what its cell is.
        unsafe {
            let header = cell::header(word);
            match header.kind {
                CellKind::Object if header.state.get() == State::Live => {
                    let slot = cell::cell::<Slot>(word);
                    visit_blocks(slot.data.get(), 1, 0, &slot.class().structure.references);
                }
                CellKind::Array => {
                    let (array, element) = (cell::cell::<ArrayCell>(word), Array::from_word(self, word).element());
                    visit_blocks(array.data.get(), array.len.get(), element.size, &element.references);
                }
                CellKind::Map => {
                    let entries = cell::cell::<MapCell>(word).entries.borrow();
                    let (data, count, stride, references) = entries.storage();
                    visit_blocks(data, count, stride, references);
                }
                CellKind::Object | CellKind::Boxed | CellKind::Function => {}
                CellKind::String | CellKind::Text | CellKind::Free => {}
            }
        }
    }
}
