//! The heap: the memory of one VM, with the types and classes that describe it.

use std::cell::{Cell, RefCell};

use bpvm_bytecode::{FieldPath, Name, Type};
use hashbrown::DefaultHashBuilder;
use indexmap::{IndexMap, IndexSet};

use crate::memory::allocator::Allocator;
use crate::memory::collector::Collector;
use crate::memory::foreign::Foreign;
use crate::reflect::types::Types;
use crate::value::destroyed_keys::DestroyedKeys;
use crate::value::handlers::HandlerIndexes;
use crate::value::loops::Cursors;
use crate::value::opaque::OpaqueTable;
use crate::value::parked::table::Parking;
use crate::value::root::Roots;
use crate::value::string::Characters;
use crate::{Class, ClassId, OutOfMemory, Schema, TypeId, TypeInfo};

/// An interned function name. The numbers are small and dense, and stay the same across reloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Selector(pub u32);

impl Selector {
    /// What the cell of a [starter](crate::FunctionValue::starter) has. No table has an entry for it.
    pub const STARTER: Self = Self(u32::MAX);
}

/// An interned set of the properties that do not follow a changed default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PinSet(pub(crate) u32);

impl PinSet {
    /// What an object's header holds.
    pub fn number(self) -> u32 {
        self.0
    }
}

/// All the state of a program but its call stack.
pub struct Heap {
    pub(crate) allocator: Allocator,
    pub(crate) collector: Collector,
    pub(crate) roots: Roots,
    pub(crate) foreign: Foreign,
    pub(crate) opaque_table: OpaqueTable,
    pub(crate) types: Types,
    pub(crate) schema: Schema,
    pub(crate) cursors: Cursors,
    pub(crate) parking: Parking,
    pub(crate) hasher: DefaultHashBuilder,
    pub(crate) objects_created: Cell<u64>,
    pub(crate) destroyed_keys: RefCell<DestroyedKeys>,
    pub(crate) characters: Characters,
    pub(crate) handler_indexes: HandlerIndexes,
    /// By [`Selector`]: a name, and whether a function value has ever had it.
    selectors: IndexMap<Name, Cell<bool>, DefaultHashBuilder>,
    pin_sets: IndexSet<Vec<FieldPath>, DefaultHashBuilder>,
}

impl Heap {
    /// An empty heap that holds at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self {
            allocator: Allocator::new(limit),
            collector: Collector::default(),
            roots: Roots::default(),
            foreign: Foreign::default(),
            opaque_table: OpaqueTable::default(),
            types: Types::built_in(),
            schema: Schema::default(),
            cursors: Cursors::default(),
            parking: Parking::default(),
            hasher: DefaultHashBuilder::default(),
            objects_created: Cell::new(0),
            destroyed_keys: RefCell::default(),
            characters: Characters::default(),
            handler_indexes: HandlerIndexes::default(),
            selectors: IndexMap::default(),
            pin_sets: IndexSet::from_iter([Vec::new()]),
        }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    #[inline]
    pub fn class(&self, id: ClassId) -> &Class {
        self.schema.class(id)
    }

    #[inline]
    pub fn type_info(&self, id: TypeId) -> &TypeInfo {
        &self.types[id]
    }

    /// `T` for `T?`, and any other type as it is.
    #[inline]
    pub fn required(&self, ty: TypeId) -> TypeId {
        self.types[ty].optional_of().unwrap_or(ty)
    }

    /// The id of a type, whose names must all be declared.
    pub fn resolve(&mut self, ty: &Type) -> TypeId {
        self.schema.resolve(&mut self.types, ty)
    }

    pub fn selector(&mut self, name: &str) -> Selector {
        let known = self.selectors.get_index_of(name);
        Selector(known.unwrap_or_else(|| self.selectors.insert_full(name.into(), Cell::new(false)).0) as u32)
    }

    pub(crate) fn find_selector(&self, name: &str) -> Option<Selector> {
        self.selectors.get_index_of(name).map(|position| Selector(position as u32))
    }

    pub fn selector_name(&self, selector: Selector) -> &Name {
        self.selectors.get_index(selector.0 as usize).expect("a selector of this heap").0
    }

    /// Whether a function value has ever had this name. If none has, no value is affected by an edit to the function.
    pub fn is_named_by_a_value(&self, name: &str) -> bool {
        self.selectors.get(name).is_some_and(Cell::get)
    }

    /// Notes that a function value has this name, or that linked code is going to make one that has.
    #[inline]
    pub fn note_named_by_a_value(&self, selector: Selector) {
        self.selectors[selector.0 as usize].set(true);
    }

    pub fn pin_set(&mut self, mut paths: Vec<FieldPath>) -> PinSet {
        paths.sort_unstable();
        paths.dedup();
        // A script that sets properties by name can make any number of sets, so they count toward the limit.
        let bytes = size_of::<(u64, Vec<Name>)>() + paths.capacity() * size_of::<Name>();
        let (position, is_new) = self.pin_sets.insert_full(paths);
        if is_new {
            self.allocator.count_allocated(bytes);
        }
        PinSet(position as u32)
    }

    pub fn pinned(&self, set: PinSet) -> &[FieldPath] {
        &self.pin_sets[set.0 as usize]
    }

    /// The bytes allocated and not yet freed, garbage included.
    pub fn bytes_in_use(&self) -> usize {
        self.allocator.in_use()
    }

    /// The bytes ever allocated.
    #[inline(always)]
    pub fn bytes_allocated(&self) -> u64 {
        self.allocator.allocated.get()
    }

    pub fn limit(&self) -> usize {
        self.allocator.limit.get()
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.allocator.limit.set(limit);
    }

    /// Lifts the limit while `work` runs. This is for small allocations at a point where failing would leave things half done.
    pub fn past_the_limit<T>(&self, work: impl FnOnce() -> T) -> T {
        let limit = self.allocator.limit.replace(usize::MAX);
        let result = work();
        self.allocator.limit.set(limit);
        result
    }

    /// Fails if `bytes` more would pass the limit. Call it before building a large value outside the heap.
    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        self.allocator.check_room(bytes)
    }

    /// Counts Rust memory that a script has caused toward the limit, as it goes from one size to another.
    #[inline]
    pub fn count_outside(&self, old_bytes: usize, new_bytes: usize) {
        // Only the difference is counted. The collector is paced by the bytes ever allocated, so counting the whole size at
        // each change would make it run far too often.
        self.allocator.count_allocated(new_bytes.saturating_sub(old_bytes));
        self.allocator.count_freed(old_bytes.saturating_sub(new_bytes));
    }
}
