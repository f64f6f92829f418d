//! Lists the objects, arrays, maps and closures that are alive. See [`value`](super) for the invariants.
//!
//! The words in a census are not roots, so it is good only until the next collection. Its methods are safe only because
//! it never leaves this module's parent, where each owner holds the heap mutably and does not collect.

use hashbrown::HashSet;

use crate::memory::cell::{self, CellKind, FunctionCell, Slot, State, flag};
use crate::{ClassId, Effort, Fault, FunctionValue, Heap, Object, Root, TypeId, Value};

#[derive(Default)]
pub(super) struct Census {
    /// Those that have a body, except default objects and the globals.
    objects: Vec<u64>,
    /// By [`ClassId::index`]: how many objects have exactly that class, if its instances were looked for.
    instances: Vec<Option<usize>>,
    /// Slots with no body, which still point at a class.
    pub released: Vec<u64>,
    /// Without the constants that only linked code holds.
    containers: Vec<u64>,
    closures: Vec<u64>,
}

impl Census {
    /// Collects, and lists all that is left.
    pub fn take(heap: &mut Heap) -> Self {
        let constants = heap.collect_and_list_constants();
        let mut census = Self::after_collection(heap);
        census.containers.retain(|word| !constants.contains(word));
        census
    }

    /// Lists the cells just after a full collection, and frees the types of earlier programs that none of them has.
    pub fn after_collection(heap: &mut Heap) -> Self {
        let mut census = Self { instances: vec![Some(0); heap.schema.classes.len()], ..Self::default() };
        let mut used: HashSet<TypeId> = heap.types.ids().filter(|&ty| heap.typing().is_current(ty)).collect();
        // The types whose parts have yet to be counted as used. A part that was freed would become another type.
        let mut pending = Vec::from_iter(used.iter().copied());
        // Neighbouring cells mostly have the same type, and comparing with the last one saves a lookup.
        let mut last = TypeId::BOOL;
        let mut note = |ty: TypeId| {
            if std::mem::replace(&mut last, ty) != ty && used.insert(ty) {
                pending.push(ty);
            }
        };
        heap.allocator.for_each_cell(|header| {
            let word = cell::word_of(header);
            // SAFETY: the allocator passes only cells, and a header says what its cell is.
            unsafe {
                let header = header.as_ref();
                match header.kind {
                    CellKind::Object if header.state.get() == State::Released => census.released.push(word),
                    CellKind::Object => census.note_object(word, cell::cell::<Slot>(word)),
                    CellKind::Array | CellKind::Map => {
                        census.containers.push(word);
                        note(header.ty());
                    }
                    CellKind::Function if header.has(flag::CLOSURE) => {
                        census.closures.push(word);
                        note(header.ty());
                        note(cell::cell::<FunctionCell>(word).record.get());
                    }
                    CellKind::Boxed | CellKind::Function => note(header.ty()),
                    CellKind::String | CellKind::Text | CellKind::Free => {}
                }
            }
        });
        heap.parking.for_each_type(note);
        while let Some(ty) = pending.pop() {
            pending.extend(heap.types[ty].parts().into_iter().filter(|&part| used.insert(part)));
        }
        heap.types.retain(|ty| used.contains(&ty));
        census
    }

    /// Lists the living instances of exactly these classes. It also says whether it had to collect to tell them from garbage.
    pub fn of_classes(heap: &mut Heap, classes: &HashSet<ClassId>) -> (Self, bool) {
        heap.finish_sweep();
        let census = Self::with_garbage(heap, classes);
        if heap.are_near_the_roots(&census.objects) {
            return (census, false);
        }
        heap.collect(Effort::Full);
        (Self::with_garbage(heap, classes), true)
    }

    /// Keeps only the instances of these classes. It is false if one of the classes was not looked for.
    pub fn narrow(&mut self, heap: &Heap, classes: &HashSet<ClassId>) -> bool {
        let mut installed = classes.iter().filter(|&&class| heap.schema.get_class(class).is_some());
        let has_all = installed.all(|&class| self.instances_of(class).is_some());
        let mut is_narrower = false;
        for class in heap.schema.classes().filter(|class| !classes.contains(&class.id)) {
            is_narrower |= self.instances[class.id.index()].take().is_some_and(|count| count > 0);
        }
        if is_narrower {
            // SAFETY: the words are objects, and the owner of a census does not collect.
            self.objects.retain(|&word| classes.contains(&unsafe { cell::cell::<Slot>(word) }.class().id));
        }
        has_all
    }

    /// Lists the instances of some classes that the collector has not freed. No sweep may be under way.
    fn with_garbage(heap: &Heap, classes: &HashSet<ClassId>) -> Self {
        let mut census = Self { instances: vec![None; heap.schema.classes.len()], ..Self::default() };
        for class in classes {
            census.instances[class.index()] = Some(0);
        }
        heap.allocator.for_each_cell(|header| {
            let word = cell::word_of(header);
            // SAFETY: the allocator passes only cells, and a header says what its cell is.
            unsafe {
                if header.as_ref().kind == CellKind::Object && header.as_ref().state.get() != State::Released {
                    census.note_object(word, cell::cell::<Slot>(word));
                }
            }
        });
        census
    }

    /// Lists an object that has a body, if its class is looked for. Default objects and the globals, whose serial is 0, are
    /// left out.
    #[inline]
    fn note_object(&mut self, word: u64, slot: &Slot) {
        if slot.serial != 0
            && let Some(count) = &mut self.instances[slot.class().id.index()]
        {
            *count += 1;
            self.objects.push(word);
        }
    }

    /// `heap` must be the one that it was taken of.
    pub fn objects<'h>(&'h self, heap: &'h Heap) -> impl ExactSizeIterator<Item = Object<'h>> + use<'h> {
        // SAFETY: the words are objects, and the owner of a census does not collect.
        self.objects.iter().map(move |&word| unsafe { Object::from_word(heap, word) })
    }

    /// `heap` must be the one that it was taken of.
    pub fn containers<'h>(&'h self, heap: &'h Heap) -> impl Iterator<Item = Value<'h>> + use<'h> {
        // SAFETY: the words are references, and the owner of a census does not collect.
        self.containers.iter().map(move |&word| unsafe { heap.value_of(word) })
    }

    /// `heap` must be the one that it was taken of.
    pub fn closures<'h>(&'h self, heap: &'h Heap) -> impl Iterator<Item = FunctionValue<'h>> + use<'h> {
        // SAFETY: the words are closures, and the owner of a census does not collect.
        self.closures.iter().map(move |&word| unsafe { FunctionValue::from_word(heap, word) })
    }

    pub fn instances_of(&self, class: ClassId) -> Option<usize> {
        *self.instances.get(class.index())?
    }
}

impl Heap {
    /// The living objects of a class and its descendants, in creation order.
    pub fn instances(&mut self, class: ClassId) -> Result<Vec<Root>, Fault> {
        let family = self.schema.family(class).map(|class| class.id).collect();
        let (census, _) = Census::of_classes(self, &family);
        let mut objects: Vec<_> = census.objects(self).filter(|object| !object.is_destroyed()).collect();
        objects.sort_unstable_by_key(|object| object.serial());
        objects.into_iter().map(|object| self.root(&Value::Object(object))).collect()
    }
}
