//! A change of program under live objects, as a transaction: stage the new schema, prepare what changes beside what
//! exists, then commit, which cannot fail. Dropping a [`Staging`] at any point leaves the heap as it was.
//!
//! What each value becomes is the reinstancer's business. It is trusted, as the linker trusts bytecode, to give every
//! instance of a reshaped class a new body and to replace every value whose type goes. Self-checks verify the result.
//!
//! See [`value`](super) for the invariants. A staging borrows the heap mutably and never collects, so the words that it
//! holds stay valid although they are not roots.

use std::ptr::NonNull;
use std::sync::Arc;

use bpvm_bytecode::{Constant, EnumDef, Name, Program, Type, self_check_eq};
use hashbrown::{HashMap, HashSet};

use super::pending::Pending;
use crate::memory::cell::{self, CellKind, Slot, State};
use crate::{
    ClassId, Continuity, Effort, Fault, Heap, Kind, Migration, Natives, Object, Root, Schema, Selector, TypeId,
};

/// A new program beside the installed one.
pub struct Staging<'h> {
    pub(super) heap: &'h mut Heap,
    reach: Reach,
    census: Census,
    pending: Pending,
    /// The class ids that were in use before it began.
    known_classes: usize,
}

/// How much of the heap a change of program has to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only the globals, so the cost does not depend on the size of the heap.
    Globals,
    /// Every object, array and map that a full collection leaves.
    Everything,
}

/// What is about to change. While a reload prepares, a value fits a place if it will fit after the commit.
#[derive(Default)]
pub struct Succession {
    /// By [`TypeId::index`]: the type that an array or map of that type is going to have.
    pub types: Vec<Option<TypeId>>,
    /// The objects that return to a class, or are placed as another, by their word.
    pub classes: HashMap<u64, ClassId>,
}

/// The cells that a reload may have to change.
#[derive(Default)]
pub(super) struct Census {
    /// Those that are alive, but for default objects and the globals.
    pub objects: Vec<u64>,
    /// Slots with no body, which still point at a class.
    released: Vec<u64>,
    pub containers: Vec<u64>,
}

impl Heap {
    /// Begins a change of program.
    pub fn begin_staging(
        &mut self,
        natives: &Natives,
        program: Arc<Program>,
        continuity: Continuity,
        reach: Reach,
    ) -> Result<Staging<'_>, Fault> {
        let census = if reach == Reach::Everything { self.take_census() } else { Census::default() };
        self.stage(natives, program, continuity)?;
        Ok(Staging { known_classes: self.schema.classes.len(), heap: self, reach, census, pending: Pending::default() })
    }

    /// Begins a change of state under the same program.
    pub fn begin_restoring(&mut self) -> Staging<'_> {
        let (census, known_classes) = (self.take_census(), self.schema.classes.len());
        Staging { heap: self, reach: Reach::Everything, census, pending: Pending::default(), known_classes }
    }

    /// Begins a change to a few values under the same program. It looks at no other, and so need not collect.
    pub fn begin_amending(&mut self) -> Staging<'_> {
        let (census, pending, known_classes) = (Census::default(), Pending::default(), self.schema.classes.len());
        Staging { heap: self, reach: Reach::Globals, census, pending, known_classes }
    }

    /// The living objects of a class and its descendants, in creation order. It collects first.
    pub fn instances(&mut self, class: ClassId) -> Result<Vec<crate::Root>, Fault> {
        let census = self.take_census();
        // SAFETY: the census lists objects.
        let objects = census.objects.iter().map(|&word| unsafe { Object::from_word(self, word) });
        let mut objects: Vec<_> = objects.filter(|object| object.class().is_child_of(self.class(class))).collect();
        objects.retain(|object| !object.is_destroyed());
        objects.sort_unstable_by_key(|object| object.serial());
        objects.into_iter().map(|object| self.root(&crate::Value::Object(object))).collect()
    }

    /// Every type of this program or an earlier one that is still known.
    pub fn type_ids(&self) -> impl Iterator<Item = TypeId> {
        self.types.ids()
    }

    /// Whether a type belongs to the program that values are checked against.
    pub fn is_current(&self, ty: TypeId) -> bool {
        let (schema, info) = (self.hierarchy(), &self.types[ty]);
        match &info.kind {
            Kind::Struct if !info.is_record() => ty.is_vector() || schema.type_id(&info.structure().symbol) == Some(ty),
            Kind::Enum => schema.type_id(&info.enumeration().symbol) == Some(ty),
            Kind::Object(class) | Kind::Class(class) => schema.get_class(*class).is_some(),
            _ => info.parts().into_iter().all(|part| self.is_current(part)),
        }
    }

    /// The class that an object has, or will have once the reload that is being prepared commits.
    #[inline(always)]
    pub fn upcoming_class(&self, object: Object<'_>) -> ClassId {
        let Some(succession) = &self.succession else { return object.class().id };
        let returning = succession.classes.get(&object.word());
        returning.copied().unwrap_or_else(|| self.hierarchy().surviving(object.class().id))
    }

    /// The type that takes the place of another in the reload that is being prepared, if any does.
    #[inline]
    pub fn upcoming_type(&self, ty: TypeId) -> Option<TypeId> {
        *self.succession.as_ref()?.types.get(ty.index())?
    }

    /// Forgets the staged program.
    pub(crate) fn abandon_staged(&mut self) {
        self.succession = None;
        let Some(staged) = &mut self.staged else { return };
        // Its default objects point at its classes, so they go first.
        staged.classes.iter_mut().flatten().for_each(|class| class.default_object = 0);
        self.collect(Effort::Full);
        self.staged = None;
        self.held_types.clear();
        self.types.revert_definitions();
        if !self.schema.classes.is_empty() {
            self.list_cells();
        }
    }

    fn take_census(&mut self) -> Census {
        self.collect(Effort::Full);
        self.list_cells()
    }

    /// Lists the cells just after a full collection, and frees the types of earlier programs that none of them has.
    fn list_cells(&mut self) -> Census {
        let mut census = Census::default();
        let mut used: HashSet<TypeId> = self.types.ids().filter(|&ty| self.is_current(ty)).collect();
        let mut stale = Vec::new();
        let mut last = TypeId::BOOL;
        let mut note = |ty: TypeId| {
            if std::mem::replace(&mut last, ty) != ty && used.insert(ty) {
                stale.push(ty);
            }
        };
        self.allocator.for_each_cell(|header| {
            let word = cell::word_of(header);
            // SAFETY: the allocator passes only cells, and a header says what its cell is.
            unsafe {
                let header = header.as_ref();
                match header.kind {
                    CellKind::Object if header.state.get() == State::Released => census.released.push(word),
                    CellKind::Object if cell::cell::<Slot>(word).serial != 0 => census.objects.push(word),
                    CellKind::Array | CellKind::Map => {
                        census.containers.push(word);
                        note(header.ty());
                    }
                    CellKind::Boxed | CellKind::Function => note(header.ty()),
                    CellKind::Object | CellKind::String | CellKind::Text | CellKind::Free => {}
                }
            }
        });
        self.parking.for_each_type(note);
        while let Some(ty) = stale.pop() {
            stale.extend(self.types[ty].parts().into_iter().filter(|&part| used.insert(part)));
        }
        self.types.retain(|ty| used.contains(&ty));
        census
    }

    /// Moves the staged classes into the boxes of those that they continue, and installs the schema.
    fn install(&mut self, mut next: Schema, released: &[u64]) {
        for class in self.schema.classes() {
            // SAFETY: a default object is a root with a body, which nothing uses once its class is refilled.
            unsafe {
                self.shade_contents(class.default_object);
                self.release_body(class.default_object);
            }
        }
        let defaults: Vec<u64> = self.schema.classes().map(|class| class.default_object).collect();
        for (old, new) in self.schema.classes.iter_mut().zip(&mut next.classes) {
            if let (Some(old), Some(new)) = (old, new) {
                std::mem::swap(&mut **old, &mut **new);
                std::mem::swap(old, new);
            }
        }
        next.globals = self.schema.globals;
        // SAFETY: these are objects, and the classes that they point at last until the old schema is dropped below.
        unsafe {
            for &word in released.iter().chain(&defaults) {
                let slot = cell::cell::<Slot>(word);
                slot.class.set(NonNull::from(next.class(next.surviving(slot.class().id))));
            }
            next.classes().for_each(|class| cell::cell::<Slot>(class.default_object).class.set(class.into()));
        }
        self.schema = next;
    }
}

impl Staging<'_> {
    /// Its [`hierarchy`](Heap::hierarchy) is the new program, and its [`schema`](Heap::schema) still the old.
    pub fn heap(&self) -> &Heap {
        self.heap
    }

    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// Gives up all that has been prepared, and stages the program again, within reach of everything. The continuity is
    /// worked out from the heap as it was before, and is given back.
    pub fn start_over(
        &mut self,
        natives: &Natives,
        program: Arc<Program>,
        continuity: impl FnOnce(&Heap) -> Continuity,
    ) -> Result<Continuity, Fault> {
        self.discard();
        let continuity = continuity(self.heap);
        (self.reach, self.census) = (Reach::Everything, self.heap.take_census());
        self.heap.stage(natives, program, continuity.clone())?;
        Ok(continuity)
    }

    fn discard(&mut self) {
        // SAFETY: the bodies were prepared for this heap, and no slot points at them.
        unsafe { std::mem::take(&mut self.pending).discard(self.heap) };
        self.census = Census::default();
        self.heap.abandon_staged();
        self.heap.types.keep_definitions();
        self.heap.schema.classes.truncate(self.known_classes);
        self.heap.schema.retired.retain(|class, _| class.index() < self.known_classes);
    }

    pub fn resolve(&mut self, ty: &Type) -> TypeId {
        self.heap.resolve(ty)
    }

    /// The id of a type that is not a struct or an enum.
    pub fn intern(&mut self, kind: Kind) -> TypeId {
        assert!(!matches!(kind, Kind::Struct | Kind::Enum));
        self.heap.types.intern(kind)
    }

    pub fn record_type<'t>(&mut self, fields: impl Iterator<Item = (Name, &'t Type)>) -> TypeId {
        self.heap.record_type(fields)
    }

    /// Gives an enum of an earlier program the name that its successor has now.
    pub fn rename_earlier_enum(&mut self, ty: TypeId, successor: TypeId) {
        assert!(!self.heap.is_current(ty), "an enum of the program");
        let (old, new) = (self.heap.types[ty].enumeration(), self.heap.types[successor].enumeration());
        let renamed = EnumDef { variants: old.variants.clone(), ..EnumDef::clone(new) };
        self.heap.types.define_enum(ty, Arc::new(renamed));
    }

    pub fn selector(&mut self, name: &str) -> Selector {
        self.heap.selector(name)
    }

    pub fn constant(&mut self, ty: TypeId, constant: &Constant) -> Result<Root, Fault> {
        self.heap.constant(ty, constant, false)
    }

    /// The living objects that are within reach, in no order.
    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        // SAFETY: the census lists objects.
        self.census.objects.iter().map(|&word| unsafe { Object::from_word(self.heap, word) })
    }

    /// The objects for which the new program has a class that they once had, or a nearer ancestor of it.
    pub fn returning_objects(&self) -> HashMap<u64, ClassId> {
        let next = self.heap.hierarchy();
        let former = if self.census.objects.is_empty() { Vec::new() } else { self.heap.parking.former_classes() };
        let targets = former.into_iter().map(|(word, class)| (word, next.surviving(class)));
        // SAFETY: only an object has a former class, and the census has just freed the dead ones.
        targets.filter(|&(word, class)| unsafe { cell::cell::<Slot>(word) }.class().id != class).collect()
    }

    /// Runs `prepare`, which says what is to change and changes nothing.
    pub fn prepare<T, E>(
        &mut self,
        succession: Succession,
        prepare: impl for<'m> FnOnce(&mut Migration<'m>) -> Result<T, E>,
    ) -> Result<T, E> {
        self.heap.succession = Some(succession);
        prepare(&mut Migration { heap: self.heap, census: &self.census, pending: &mut self.pending })
    }

    /// Makes every prepared change, and installs the new program. It runs no script code and allocates no cell.
    pub fn commit(mut self) {
        let next = self.heap.staged.take();
        self.heap.succession = None;
        self.heap.held_types.clear();
        self.heap.types.keep_definitions();
        self.heap.forget_handler_indexes();
        let mut pending = std::mem::take(&mut self.pending);
        // SAFETY: the changes were prepared for this heap and this schema, and nothing has been freed since.
        unsafe {
            let mut leftovers = Vec::new();
            if let Some(next) = next {
                leftovers = pending.move_bodies(self.heap, &next);
                self.heap.install(next, &self.census.released);
            }
            self.known_classes = self.heap.schema.classes.len();
            let objects_created = pending.objects_created;
            pending.write(self.heap);
            if let Some(count) = objects_created {
                self.census.objects.iter().for_each(|&word| Object::from_word(self.heap, word).destroy());
                self.heap.objects_created.set(count);
                self.heap.release_destroyed(&[]);
            }
            // Last, so that the heap is whole if a Rust `Drop` panics.
            leftovers.into_iter().for_each(|leftover| leftover.drop_parts(self.heap));
        }
        if self.reach == Reach::Everything {
            self_check_eq!(self.heap.verify(), Ok(()));
        }
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        self.discard();
    }
}
