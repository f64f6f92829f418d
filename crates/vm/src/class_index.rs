//! Finds the world's members of one class without looking at the others more than once.

use bpvm_object::{Array, Class, ClassId, Heap, Object};
use hashbrown::HashMap;

/// For each class that has been asked for, where its members are in the world's list.
#[derive(Default)]
pub(crate) struct ClassIndex {
    by_class: HashMap<ClassId, Matches>,
}

#[derive(Default)]
struct Matches {
    positions: Vec<usize>,
    /// How much of the list has been looked at. New members only ever join its end.
    searched: usize,
}

impl ClassIndex {
    /// The living members of a class and its descendants, oldest first.
    pub fn find<'h>(
        &mut self,
        heap: &Heap,
        list: Array<'h>,
        class: &Class,
    ) -> impl ExactSizeIterator<Item = Object<'h>> {
        let matches = self.by_class.entry(class.id).or_default();
        let living = move |position: usize| list.object_at(position).filter(|member| !member.is_destroyed());
        let old_bytes = matches.bytes();
        matches.positions.retain(|&position| living(position).is_some());
        let is_wanted = |&position: &usize| living(position).is_some_and(|member| member.class().is_child_of(class));
        matches.positions.extend((matches.searched..list.len()).filter(is_wanted));
        matches.searched = list.len();
        heap.count_outside(old_bytes, matches.bytes());
        matches.positions.iter().map(move |&position| living(position).expect("the destroyed have been taken out"))
    }

    /// For when members move in the list or change class.
    pub fn clear(&mut self, heap: &Heap) {
        heap.count_outside(self.by_class.drain().map(|(_, matches)| matches.bytes()).sum(), 0);
    }
}

impl Matches {
    fn bytes(&self) -> usize {
        self.positions.capacity() * size_of::<usize>()
    }
}
