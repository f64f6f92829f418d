//! Reading and writing the properties of an instance, wherever its class keeps each.
//!
//! See [`value`](super) for the invariants.

use std::ptr::NonNull;

use bpvm_bytecode::{Name, self_check};
use smallvec::{SmallVec, smallvec};

use crate::memory::storage::{check_struct, store_struct};
use crate::{Fault, FoldTable, Heap, Property, Storage, Struct, StructValue, Typing, Value, ValueRef};

/// The largest value that [`Block::read`] copies to the stack.
const STACK_WORDS: usize = 32;

/// An instance's bytes and the struct that describes them. A property's operations work on one of these.
#[derive(Clone, Copy)]
pub struct Block<'h> {
    /// The rules that a store has to meet.
    pub(crate) typing: Typing<'h>,
    pub(super) data: NonNull<u8>,
    pub(super) structure: &'h Struct,
    /// Where each `@fold` property is. Like the struct, it is that of the instance's class.
    pub(super) folds: &'h FoldTable,
}

impl<'h> Block<'h> {
    pub fn structure(&self) -> &'h Struct {
        self.structure
    }

    pub fn heap(&self) -> &'h Heap {
        self.typing.heap
    }

    /// Where it is, until the next reload or release.
    pub fn address(&self) -> NonNull<u8> {
        self.data
    }

    /// The stored value of one of the struct's properties.
    pub fn get(&self, property: &Property) -> Result<Value<'h>, Fault> {
        // SAFETY: the place holds what the property's storage says.
        unsafe { property.storage.load(self.typing, property.ty, self.address_of(property)) }
    }

    /// Shows the stored value to `look`. Unlike [`Block::get`], it does not put a large struct on Rust's heap.
    pub fn read<R>(&self, property: &Property, look: impl FnOnce(ValueRef<'_>) -> R) -> Result<R, Fault> {
        // It is a copy all the same, because `look` could store in the property.
        let mut words: SmallVec<[u64; STACK_WORDS]> = smallvec![0; self.heap().types[property.ty].words()];
        let copy = NonNull::from(&mut *words).cast();
        // SAFETY: the place holds what the property's storage says. The words are zero and enough for its type, and once they
        // are filled nothing changes them.
        unsafe {
            property.storage.load_into(self.typing, property.ty, self.address_of(property), copy)?;
            Ok(look(ValueRef::new(self.heap(), property.ty, copy)))
        }
    }

    /// [`Block::set`], which does not put a large struct on Rust's heap on its way to a Rust field.
    pub fn set_from(&self, property: &Property, value: ValueRef<'_>) -> Result<(), Fault> {
        let (heap, Storage::Struct(storages)) = (self.heap(), property.storage) else {
            return self.set(property, &value.get());
        };
        let is_own =
            |fields: &crate::FieldRefs<'_>| std::ptr::eq(fields.structure(), &**heap.types[property.ty].structure());
        let Some(fields) = value.fields().filter(is_own) else { return self.set(property, &value.get()) };
        let text_bytes = check_struct(heap, storages, fields.clone())?;
        if text_bytes > 0 {
            heap.check_room(text_bytes)?;
        }
        // SAFETY: the place holds what the property's storage says, and nothing borrows it. The value is of the property's own
        // struct, so of its type and its heap, and has been checked.
        unsafe { store_struct(self.typing, storages, self.address_of(property), fields) }
    }

    /// The value of the `@fold` property in a slot, if the class has that many.
    #[inline]
    pub fn get_folded(&self, slot: u32) -> Option<Value<'h>> {
        let (entry, ty) = self.folds.slot(slot)?;
        // SAFETY: the entry leads to a value of this type.
        Some(unsafe { self.heap().read(ty, self.folds.base(entry, self.data).add(entry.offset())) })
    }

    /// Fails on a constant of the class.
    #[inline]
    pub fn set(&self, property: &Property, value: &Value<'_>) -> Result<(), Fault> {
        if self.is_constant(property) { Err(Fault::Folded) } else { self.overwrite(property, value) }
    }

    /// Whether the instance's class keeps a property as a constant.
    #[inline]
    pub(crate) fn is_constant(&self, property: &Property) -> bool {
        property.fold.is_some_and(|fold| self.folds.entries()[fold.slot as usize].is_constant())
    }

    /// Stores in a constant too, which is for building the class.
    pub(crate) fn overwrite(&self, property: &Property, value: &Value<'_>) -> Result<(), Fault> {
        // SAFETY: the place holds what the property's storage says, and nothing borrows it.
        unsafe { property.storage.store(self.typing, property.ty, self.address_of(property), value) }
    }

    /// Reads a path of struct fields in a property.
    pub fn get_path(&self, property: &Property, fields: &[Name]) -> Result<Value<'h>, Fault> {
        Ok(fields.iter().fold(self.get(property)?, |value, name| {
            let (structure, index) = field_of(value, name);
            structure.get(index)
        }))
    }

    /// Writes a path of struct fields in a property.
    pub fn set_path(&self, property: &Property, fields: &[Name], value: &Value<'h>) -> Result<(), Fault> {
        self.set(property, &self.with_path(property, fields, value.clone())?)
    }

    /// The value of a property, with the field at a path replaced.
    pub(crate) fn with_path(&self, property: &Property, fields: &[Name], value: Value<'h>) -> Result<Value<'h>, Fault> {
        let Some((last, outer)) = fields.split_last() else { return Ok(value) };
        let (mut structure, index) = field_of(self.get_path(property, outer)?, last);
        self.typing.set_field(&mut structure, index, &value)?;
        self.with_path(property, outer, Value::Struct(structure))
    }

    /// Copies every property of a block of this struct or an ancestor into a blank one. Arrays and maps are shared.
    pub(super) fn copy_all(&self, source: &Block<'h>) {
        // The copy stops at the last property, because a descendant's native part may lie in the padding after it.
        let (start, end) = (source.structure.native_size, source.structure.extent.end());
        self_check!(self.structure.chain().any(|ancestor| std::ptr::eq(ancestor, source.structure)));
        // SAFETY: up to its last property, an ancestor's layout is the start of this one's.
        unsafe {
            source.data.add(start).copy_to_nonoverlapping(self.data.add(start), end - start);
            for property in &source.structure.native_properties {
                let (from, to) = (source.data.add(property.offset), self.data.add(property.offset));
                property.storage.copy(self.heap(), property.ty, from, to);
            }
        }
    }

    /// Gives a blank default object all that its parent's has. What it unfolds gets a copy that can be changed.
    pub(super) fn inherit(&self, parent: &Block<'h>) -> Result<(), Fault> {
        self.copy_all(parent);
        self.folds
            .constants
            .iter()
            .zip(parent.folds.constants.iter())
            .for_each(|(own, inherited)| own.set(inherited.get()));
        for property in self.structure.added_properties() {
            if let Some(constant) = property.fold.and_then(|fold| parent.get_folded(fold.slot)) {
                self.set(property, &self.heap().deep_copy(constant)?)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn address_of(&self, property: &Property) -> NonNull<u8> {
        assert!(self.structure.declares(property), "a property of another struct");
        let entry = property.fold.map(|fold| self.folds.entries()[fold.slot as usize]);
        let (base, offset) =
            entry.map_or((self.data, property.offset), |entry| (self.folds.base(entry, self.data), entry.offset()));
        // SAFETY: a property of this struct is inside the block or the class's constants, as the table says.
        unsafe { base.add(offset) }
    }
}

fn field_of<'h>(value: Value<'h>, name: &str) -> (StructValue<'h>, usize) {
    let Value::Struct(structure) = value else { unreachable!("a path goes through structs") };
    let index = structure.position(name).expect("a path names fields");
    (structure, index)
}
