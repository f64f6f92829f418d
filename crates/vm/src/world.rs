//! The world: its members, its clock, its random numbers and the objects that the host has named.
//!
//! The host marks one class as the world's root, and each instance of that class or a descendant is a *member* until it is
//! destroyed. A [frame](crate::frame) gives each member a [`Turn`], whose methods the host names.
//!
//! The members are an ordinary array on the heap, so the collector scans them in slices like any other. Destroyed ones
//! stay in it until no frame is walking it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use bpvm_bytecode::{Symbol, Type};
use bpvm_object::{Array, ClassId, Fault, Heap, Object, Root, Schema, Selector, TypeId, UserFlag, Value};
use hashbrown::HashSet;

use crate::class_index::ClassIndex;
use crate::{Random, Tasks};

pub struct World {
    pub time: f64,
    pub frame: i64,
    pub random: Random,
    /// Set by `quit()`.
    pub has_quit: bool,
    /// The serial numbers of the members that the host has paused, which get no turns.
    pub paused: HashSet<u64>,
    /// The same for those that are [paused by an error](crate::Config::pauses_on_error).
    pub(crate) failed: HashSet<u64>,
    /// The objects that the host has named, which a save holds whether or not anything else reaches them.
    pub named: BTreeMap<String, Root>,
    pub tasks: Tasks,
    members: Root,
    index: RefCell<ClassIndex>,
    /// The serial number of the newest member that [`World::take_new_members`] has given.
    announced: u64,
    pub(crate) is_in_frame: bool,
    /// The [timestamp](Tasks::timestamp) at which the clock last moved. A task that began to wait since is not due yet.
    pub(crate) frame_start: u64,
    /// The length at which the destroyed are next taken out of `members`, if no frame does it first.
    sweep_at: Cell<usize>,
    root_class: Option<ClassId>,
    /// What a member does in a frame. Until the host has said, it does nothing.
    pub turn: Option<Turn>,
}

/// The methods that a frame calls on each member, in order.
#[derive(Clone, Copy)]
pub struct Turn {
    /// Only in the member's first frame.
    pub first: Selector,
    /// Only if its class [has connections](bpvm_object::Class::has_connections).
    pub connect: Selector,
    /// In every frame, with the frame's length in seconds.
    pub advance: Selector,
}

impl World {
    /// Set on a member once it has had a turn.
    pub const HAD_TURN: UserFlag = UserFlag::Second;

    pub(crate) fn new(heap: &mut Heap, seed: u64) -> Result<Self, Fault> {
        let list = heap.resolve(&Type::Array(Arc::new(Type::Object(Symbol::object()))));
        Ok(Self {
            time: 0.0,
            frame: 0,
            random: Random(seed),
            has_quit: false,
            paused: HashSet::new(),
            failed: HashSet::new(),
            named: BTreeMap::new(),
            tasks: Tasks::new(heap)?,
            members: heap.root(&Value::Array(Array::new(heap, list, 0)?))?,
            index: RefCell::default(),
            announced: 0,
            is_in_frame: false,
            frame_start: 0,
            sweep_at: Cell::new(0),
            root_class: heap.schema().classes().find(|class| class.def.is_world_root).map(|class| class.id),
            turn: None,
        })
    }

    /// Whether the instances of a class are members, in any version of the program.
    pub fn admits(schema: &Schema, class: ClassId) -> bool {
        schema.chain(class).any(|ancestor| ancestor.def.is_world_root)
    }

    /// The living members, in creation order.
    pub fn members<'h>(&self, heap: &'h Heap) -> impl Iterator<Item = Object<'h>> + use<'h> {
        let list = self.list(heap);
        (0..list.len()).filter_map(move |position| list.object_at(position)).filter(|member| !member.is_destroyed())
    }

    /// The living members that have been created since the last call, in creation order.
    pub fn take_new_members<'h>(&mut self, heap: &'h Heap) -> Vec<Object<'h>> {
        let list = self.list(heap);
        let newest_first = (0..list.len()).rev().filter_map(|position| list.object_at(position));
        let mut members = Vec::from_iter(newest_first.take_while(|member| member.serial() > self.announced));
        self.announced = members.first().map_or(self.announced, |newest| newest.serial());
        members.retain(|member| !member.is_destroyed());
        members.reverse();
        members
    }

    /// For a restore, whose objects take the serial numbers of the old world's.
    pub fn forget_serials(&mut self) {
        self.paused.clear();
        self.announced = 0;
    }

    #[inline(always)]
    pub fn is_paused(&self, member: Object<'_>) -> bool {
        let has = |set: &HashSet<u64>| !set.is_empty() && set.contains(&member.serial());
        has(&self.paused) || has(&self.failed)
    }

    /// The `[Object]` that holds the members, for a reload or a restore to change. It may hold destroyed ones.
    #[inline]
    pub fn list<'h>(&self, heap: &'h Heap) -> Array<'h> {
        heap.array_in(&self.members)
    }

    /// A new array, of the type `ty`, that has the living members of a class.
    pub(crate) fn members_of<'h>(&self, heap: &'h Heap, class: ClassId, ty: TypeId) -> Result<Array<'h>, Fault> {
        let mut index = self.index.borrow_mut();
        let members = index.find(heap, self.list(heap), heap.class(class));
        Array::collect(heap, ty, members.map(|member| Ok(Value::Object(member))))
    }

    /// For a change of program or a restore, which may change the list and the class of any member.
    pub(crate) fn forget_class_index(&self, heap: &Heap) {
        self.index.borrow_mut().clear(heap);
    }

    /// Adds a new object, if it is of a class for that.
    pub(crate) fn admit(&self, heap: &Heap, object: Object<'_>) -> Result<(), Fault> {
        if !self.root_class.is_some_and(|root| object.class().is_child_of(heap.class(root))) {
            return Ok(());
        }
        if !self.is_in_frame && self.list(heap).len() >= self.sweep_at.get() {
            self.sweep(heap)?;
        }
        self.list(heap).push(&Value::Object(object))
    }

    pub(crate) fn sweep(&self, heap: &Heap) -> Result<(), Fault> {
        let list = self.list(heap);
        list.retain(|member| !member.is_none())?;
        self.forget_class_index(heap);
        self.sweep_at.set(2 * list.len() + 16);
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn member<'h>(&self, heap: &'h Heap, position: usize) -> Option<Object<'h>> {
        self.list(heap).object_at(position).filter(|member| !member.is_destroyed())
    }
}
