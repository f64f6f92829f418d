//! A change of program under live objects, as a transaction: stage the new schema, prepare what changes beside what
//! exists, then commit, which cannot fail. Dropping a [`Staging`] at any point leaves the heap as it was.
//!
//! The heap knows nothing of the transaction. The next schema is kept here, and only the [`Typing`] that a staging or
//! its [`Migration`] gives out checks values against it.
//!
//! # Invariants
//! Those of [`value`](super). A staging borrows the heap mutably, and collects only before it has made anything and when it
//! gives up. So the addresses of cells that it holds stay valid, although they are not roots.
//!
//! What each value becomes is up to the caller, and checking its answers would take a walk over the whole heap. So
//! [`Staging::new`] and [`Staging::commit`] are `unsafe`, and say what the caller has to ensure.

use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

use bpvm_bytecode::{Constant, EnumDef, Name, Program, Type, self_check_eq};
use hashbrown::{HashMap, HashSet};

use super::census::Census;
use super::pending::Pending;
use crate::memory::cell::{self, Slot};
use crate::reflect::changes::SchemaChanges;
use crate::typing::Upcoming;
use crate::{
    Class, ClassId, Continuity, Effort, Fault, FunctionValue, Heap, Kind, Migration, Natives, Object, Root, Schema,
    Selector, Succession, TypeId, Typing,
};

/// A new program or a new state, beside the installed one.
pub struct Staging<'h> {
    pub(super) heap: &'h mut Heap,
    upcoming: Upcoming,
    reach: Reach,
    census: Census,
    pending: Pending,
    /// The number of class ids that were in use before it began.
    known_classes: usize,
}

/// How much of the heap a change has to see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Only the globals, so the cost does not depend on the size of the heap.
    Globals,
    /// The globals, and the living instances of [some classes](Staging::find_instances).
    Classes,
    /// Every object, array, map and closure that a full collection leaves.
    Everything,
}

// SAFETY: a class is shared only between the installed schema and the one that a `Staging` builds, which has borrowed
// the same heap mutably. Nothing outside this crate can own such a schema or clone an `Rc` in one, so all the handles to
// a class go to another thread together.
unsafe impl Send for Schema {}

impl Heap {
    /// Installs a heap's first program. Its globals hold their start values.
    pub fn install_first(&mut self, natives: &Natives, program: Arc<Program>) -> Result<(), Fault> {
        assert!(self.schema.classes.is_empty(), "a program is installed already");
        // SAFETY: nothing is made but the default objects, and no declaration goes on from an earlier program.
        let mut staging = unsafe { Staging::new(self, Reach::Globals) };
        staging.stage(natives, program.clone(), &Continuity::default())?;
        staging.heap.schema = staging.upcoming.schema.take().expect("it has just been staged");
        staging.known_classes = staging.heap.schema.classes.len();
        drop(staging);
        self.schema.globals = Object::blank(self, self.schema.globals_class(), Default::default(), 0)?.word();
        program.globals.iter().try_for_each(|global| self.set_global(&global.symbol.name, &global.start))
    }

    /// Every type of this program or an earlier one that is still known.
    pub fn type_ids(&self) -> impl Iterator<Item = TypeId> {
        self.types.ids()
    }
}

impl<'h> Staging<'h> {
    /// Begins a change. The program stays the same unless another is [staged](Self::stage).
    ///
    /// # Safety
    /// The values that are made through a staging, its [`Typing`]s and its [`Migration`] need not be well typed in the
    /// installed program. So for as long as it lasts:
    /// 1. Those typings store only in cells that were allocated after this call. Any other cell changes through a
    ///    `Migration`, or through the typing of the installed program.
    /// 2. If it ends without a commit, no root that holds such a value is read again.
    /// 3. The structs and enums that keep their ids under a [`Continuity`] have the same fields, and at least the same variants.
    ///    An enum with data has no more than those.
    /// 4. A struct or enum that is [declared](Self::declare_struct) is defined before any value, array or map of it exists.
    /// 5. Every value, object and class that is passed to it is of this heap.
    /// 6. It is committed or dropped, and not leaked. Only then are the types that it has redefined whole again.
    pub unsafe fn new(heap: &'h mut Heap, reach: Reach) -> Self {
        let census = if reach == Reach::Everything { Census::take(heap) } else { Census::default() };
        let (upcoming, pending, known_classes) = (Upcoming::default(), Pending::default(), heap.schema.classes.len());
        Self { heap, upcoming, reach, census, pending, known_classes }
    }

    /// Builds those of a program's types, classes and default objects that differ, beside the installed ones.
    pub fn stage(&mut self, natives: &Natives, program: Arc<Program>, continuity: &Continuity) -> Result<(), Fault> {
        assert!(self.upcoming.schema.is_none() && self.pending.moves.is_empty(), "a change is under way");
        let (schema, laid_out) = Schema::build(&mut self.heap.types, &self.heap.schema, natives, program, continuity);
        let order = schema.changes.built_classes.clone();
        self.upcoming.schema = Some(schema);
        laid_out.inspect_err(|_| self.discard())?;
        assert!(self.heap.types.redefinitions_keep_layouts(), "a type that goes on has changed its layout");
        let built = order.into_iter().try_for_each(|class| self.build_default_object(class));
        built.inspect_err(|_| self.discard())
    }

    /// Brings the instances of exactly these installed classes within [reach](Reach::Classes), and says whether that took a
    /// collection. It comes first, since a collection would free what has been staged.
    pub fn find_instances(&mut self, classes: &HashSet<ClassId>) -> bool {
        assert!(self.reach == Reach::Classes && self.upcoming.schema.is_none(), "a change is under way");
        let (census, has_collected) = Census::of_classes(self.heap, classes);
        self.census = census;
        has_collected
    }

    /// Leaves only the instances of these classes within reach. It is false if one of the classes was not given to
    /// [`find_instances`](Self::find_instances), so that its instances are unknown.
    pub fn narrow_to(&mut self, classes: &HashSet<ClassId>) -> bool {
        assert!(self.reach == Reach::Classes && self.pending.moves.is_empty(), "objects have been migrated already");
        self.census.narrow(self.heap, classes)
    }

    /// Its [`schema`](Heap::schema) is still the old program.
    pub fn heap(&self) -> &Heap {
        self.heap
    }

    /// The rules of the new program.
    pub fn typing(&self) -> Typing<'_> {
        Typing::after(self.heap, &self.upcoming)
    }

    /// The new program.
    pub fn schema(&self) -> &Schema {
        self.typing().schema()
    }

    pub fn reach(&self) -> Reach {
        self.reach
    }

    /// The id of a type, whose names the new program must all declare.
    pub fn resolve(&mut self, ty: &Type) -> TypeId {
        self.upcoming.schema.as_ref().unwrap_or(&self.heap.schema).resolve(&mut self.heap.types, ty)
    }

    /// The id of a type that is not a struct or an enum.
    pub fn intern(&mut self, kind: Kind) -> TypeId {
        self.heap.types.intern(kind)
    }

    /// As [`Heap::record_type`], in the new program.
    pub fn record_type<'t>(&mut self, fields: impl Iterator<Item = (Name, &'t Type)>) -> TypeId {
        let fields = fields.map(|(name, ty)| (name, ty.clone(), self.resolve(ty))).collect();
        self.heap.types.intern_record(fields)
    }

    /// The record with these fields, whose types may be those of an earlier program.
    pub fn record_of(&mut self, fields: Vec<(Name, TypeId)>) -> TypeId {
        let fields = fields.into_iter().map(|(name, ty)| (name, self.typing().describe(ty), ty)).collect();
        self.heap.types.intern_record(fields)
    }

    /// Gives an enum of an earlier program the name that its successor has now.
    pub fn rename_earlier_enum(&mut self, ty: TypeId, successor: TypeId) {
        assert!(!self.typing().is_current(ty), "an enum of the program");
        let (old, new) = (self.heap.types[ty].enumeration(), self.heap.types[successor].enumeration());
        let renamed = EnumDef { variants: old.variants.clone(), ..EnumDef::clone(new) };
        self.heap.types.define_enum(ty, &Arc::new(renamed));
    }

    pub fn selector(&mut self, name: &str) -> Selector {
        self.heap.selector(name)
    }

    /// Builds a constant of the new program. Its root is one of code, so that it is not taken for an old value that the host holds.
    pub fn constant(&mut self, ty: TypeId, constant: &Constant) -> Result<Root, Fault> {
        self.resolve_names_in(constant);
        self.heap.code_root(&self.typing().build(ty, constant, false)?)
    }

    /// The living objects that are within reach, in no order.
    pub fn objects(&self) -> impl Iterator<Item = Object<'_>> {
        self.census.objects(self.heap)
    }

    /// The closures that are within reach, parked ones included, in no order.
    pub fn closures(&self) -> impl Iterator<Item = FunctionValue<'_>> {
        self.census.closures(self.heap)
    }

    /// The objects that get back a class that they lost, or a nearer ancestor of it, each with that class.
    ///
    /// When `Boss` is removed, its instances fall back to its parent `Enemy` and remember what they were. They are listed
    /// here when a later edit declares `Boss` again.
    pub fn returning_objects(&self) -> HashMap<u64, ClassId> {
        let next = self.schema();
        let former = if self.reach == Reach::Everything { self.heap.parking.former_classes() } else { Vec::new() };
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
        self.upcoming.succession = succession;
        let typing = Typing::after(self.heap, &self.upcoming);
        prepare(&mut Migration { heap: self.heap, typing, census: &self.census, pending: &mut self.pending })
    }

    /// Makes every prepared change, and installs the new program. It runs no script code and allocates no cell.
    ///
    /// # Safety
    /// The prepared changes leave the heap well typed: whatever a script can then reach fits its place in the new
    /// program. In particular, each object and container has the class or type that the [`Succession`] promised, and each
    /// function value names a function of its type, and each closure has its captures. No object has been [drafted](Migration::draft) twice. Self-checks
    /// [verify](Heap::verify) the heap afterwards unless the reach is only the globals.
    pub unsafe fn commit(mut self) {
        self.check_moves();
        let next = self.upcoming.schema.take();
        self.heap.types.keep_definitions();
        self.heap.forget_handler_indexes();
        let mut pending = std::mem::take(&mut self.pending);
        // SAFETY: the changes were prepared for this heap and this schema, and nothing has been freed since.
        unsafe {
            let mut leftovers = Vec::new();
            if let Some(next) = next {
                leftovers = pending.move_bodies(self.heap, &next);
                self.install(next);
            } else {
                // The program stays, so no code is outdated. But objects may have been replaced, as in a restore.
                self.heap.schema.changes = SchemaChanges { reclassifies: true, ..SchemaChanges::default() };
            }
            self.heap.schema.commits += 1;
            self.known_classes = self.heap.schema.classes.len();
            let objects_created = pending.objects_created;
            pending.write(self.heap);
            if let Some(count) = objects_created {
                // A restore has made a whole new world, so the objects that were there before it go. Opaque ones are values.
                self.census.objects(self.heap).filter(|object| !object.is_opaque()).for_each(Object::destroy);
                self.heap.objects_created.set(count);
                self.heap.release_destroyed();
            }
            // This comes last, so that the heap is whole if a Rust `Drop` panics.
            for leftover in leftovers {
                leftover.drop_parts(self.heap);
            }
        }
        if self.reach != Reach::Globals {
            self_check_eq!(self.heap.verify(), Ok(()));
        }
    }

    /// Checks that if a class is gone or has another layout, as many new bodies were prepared as it has instances.
    fn check_moves(&self) {
        let (installed, Some(next)) = (&self.heap.schema, &self.upcoming.schema) else { return };
        let mut moved: HashMap<ClassId, usize> = HashMap::new();
        for moves in &self.pending.moves {
            *moved.entry(moves.old_class).or_default() += moves.bodies.len();
        }
        for old in installed.classes() {
            let new = next.get_class(old.id);
            if new.is_some_and(|new| std::ptr::eq(old, new) || new.structure.has_layout_of(&old.structure)) {
                continue;
            }
            let instances = match self.reach {
                _ if old.id == installed.globals_class().id => Some(1),
                Reach::Everything => self.census.instances_of(old.id),
                // The slots of destroyed objects point at their class too, and only a whole census lists those.
                Reach::Classes => new.and(self.census.instances_of(old.id)),
                Reach::Globals => None,
            };
            let bodies = moved.get(&old.id).copied().unwrap_or(0);
            assert_eq!(Some(bodies), instances, "each instance of `{}` needs one new body", old.def.symbol);
        }
    }

    /// Moves each staged class to the address of the one that it continues, and installs the schema. Objects point at
    /// that address, so the ones that keep their bodies need not be visited.
    fn install(&mut self, mut next: Schema) {
        let heap = &mut *self.heap;
        let is_replaced =
            |old: &&Class| next.get_class(old.id).is_none_or(|new| new.default_object != old.default_object);
        let defaults: Vec<u64> = heap.schema.classes().filter(is_replaced).map(|class| class.default_object).collect();
        for &word in &defaults {
            // SAFETY: a default object is a root with a body, which nothing uses once its class is replaced.
            unsafe {
                heap.shade_contents(word);
                heap.release_body(word);
            }
        }
        for (old, new) in heap.schema.classes.iter_mut().zip(&mut next.classes) {
            if let (Some(old), Some(new)) = (old, new)
                && !Rc::ptr_eq(old, new)
            {
                // The staged class moves into the installed one's allocation, and then the schemas trade allocations. So
                // the next schema has the new class at the old address.
                let [installed, staged] = [&mut *old, &mut *new].map(|it| Rc::get_mut(it).expect("it is not shared"));
                std::mem::swap(installed, staged);
                // The dispatch table stays at that address. The VM then takes out the entries that the edit has made wrong.
                std::mem::swap(&mut installed.user_table, &mut staged.user_table);
                std::mem::swap(old, new);
            }
        }
        // SAFETY: these are objects, and the classes that they point at last until the old schema is dropped below.
        unsafe {
            for &word in self.census.released.iter().chain(&defaults) {
                let slot = cell::cell::<Slot>(word);
                slot.class.set(NonNull::from(next.class(next.surviving(slot.class().id))));
            }
            for class in next.changes.built_classes.iter().map(|&id| next.class(id)) {
                cell::cell::<Slot>(class.default_object).class.set(class.into());
            }
        }
        heap.schema = next;
    }

    /// Builds a staged class's default object: its parent's defaults, then its own properties, then its `default` lines.
    fn build_default_object(&mut self, id: ClassId) -> Result<(), Fault> {
        let def = self.schema().class(id).def.clone();
        let declared = def.properties.iter().map(|property| (std::slice::from_ref(&property.name), &property.default));
        let values: Vec<_> = declared.chain(def.defaults.iter().map(|line| (&*line.path, &line.value))).collect();
        for (_, value) in &values {
            self.resolve_names_in(value);
        }

        let (typing, class) = (self.typing(), self.schema().class(id));
        let object = Object::blank(self.heap, class, Default::default(), 0)?;
        let block = typing.block(object)?;
        if let Some(parent) = class.super_class() {
            block.inherit(&typing.defaults(parent))?;
        }
        for (path, value) in values {
            block.initialize(path, value)?;
        }
        let word = object.word();
        if let Some(class) = self.upcoming.schema.as_mut().and_then(|schema| schema.classes[id.index()].as_mut()) {
            Rc::get_mut(class).expect("it has just been built").default_object = word;
        }
        Ok(())
    }

    fn resolve_names_in(&mut self, constant: &Constant) {
        self.heap.resolve_names_in(self.upcoming.schema.as_ref(), constant);
    }

    fn discard(&mut self) {
        // SAFETY: the bodies were prepared for this heap, and no slot points at them.
        unsafe { std::mem::take(&mut self.pending).discard(self.heap) };
        self.census = Census::default();
        if let Some(staged) = std::mem::take(&mut self.upcoming).schema {
            let leaves_garbage = staged.changes.declares_types || !staged.changes.built_classes.is_empty();
            if leaves_garbage {
                // The staged default objects point at the staged classes, so they have to be freed first.
                self.heap.collect(Effort::Full);
            }
            drop(staged);
            self.heap.types.revert_definitions();
            if leaves_garbage && !self.heap.schema.classes.is_empty() {
                // This frees the types that only the staged program had.
                Census::after_collection(self.heap);
            }
        }
        self.heap.types.keep_definitions();
        self.heap.schema.classes.truncate(self.known_classes);
        self.heap.schema.retired.retain(|class, _| class.index() < self.known_classes);
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        self.discard();
    }
}
