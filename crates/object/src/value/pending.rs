//! The changes that a [migration](super::migration) has prepared, and the writes that make them real.
//!
//! See that module for the invariants.

use std::ptr::NonNull;
use std::sync::Arc;

use bpvm_bytecode::{FieldPath, Name, self_check};
use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use super::closure::ClosureChange;
use super::object::body_layout;
use super::parked::table::Contents;
use crate::memory::cell::{self, Slot, flag};
use crate::{ClassId, FunctionValue, Heap, NativeType, Object, Root, Schema, Struct, Value};

#[derive(Default)]
pub(super) struct Pending {
    pub moves: Vec<Moves>,
    /// Each is an object, an offset in its body, and a length. The bytes follow one another in `patch_bytes`.
    pub patches: Vec<(u64, u32, u32)>,
    pub patch_bytes: Vec<u8>,
    /// Each is an object, a native property and an `any`.
    pub native_writes: Vec<(u64, Name, u64)>,
    pub pin_sets: IndexSet<Vec<FieldPath>, DefaultHashBuilder>,
    pub pins: Vec<(u64, usize)>,
    pub parked: Vec<(u64, Option<Contents>)>,
    pub parked_bytes: usize,
    /// Each is an array or map, and the one whose contents it takes.
    pub exchanges: Vec<(u64, u64)>,
    pub closures: Vec<ClosureChange>,
    /// The starters that have been made. Each takes the receiver that its function has after the commit.
    pub starters: Vec<u64>,
    /// Each is a root, its value and what is parked in it, both as an `any`.
    pub roots: Vec<(Root, u64, u64)>,
    /// Set if the objects that exist are to be destroyed: the count of objects ever created, from then on.
    pub objects_created: Option<u64>,
}

/// The objects that take one route, each with its new body.
pub(super) struct Moves {
    pub from: Arc<Struct>,
    pub to: Arc<Struct>,
    pub old_class: ClassId,
    pub class: ClassId,
    pub shared_parts: usize,
    pub shared_bytes: usize,
    pub bodies: Vec<(u64, NonNull<u8>)>,
}

/// A body that is no longer used, with native parts that were not moved out of it.
pub(super) struct Leftover {
    structure: Arc<Struct>,
    body: NonNull<u8>,
    first_part: usize,
    is_buffer: bool,
}

impl Pending {
    /// Points each slot at its new body and class.
    ///
    /// # Safety
    /// `next` is the schema that was staged, and it is installed before any of these objects is used again.
    pub unsafe fn move_bodies(&mut self, heap: &Heap, next: &Schema) -> Vec<Leftover> {
        let mut leftovers = Vec::new();
        for moves in self.moves.drain(..) {
            // A class that goes on keeps its address. See `Staging::install`.
            let class = NonNull::from(heap.schema.get_class(moves.class).unwrap_or_else(|| next.class(moves.class)));
            let (layout, has_leftovers) = (body_layout(&moves.from), moves.from.natives.len() > moves.shared_parts);
            for (word, body) in moves.bodies {
                // SAFETY: the object has a body of the old layout, whose shared parts the new body has room for.
                unsafe {
                    heap.shade_contents(word);
                    let slot = cell::cell::<Slot>(word);
                    if word == heap.schema.globals && moves.from.size == moves.to.size {
                        // Linked code holds the addresses of globals, so they stay in their body if there is room.
                        body.copy_to_nonoverlapping(slot.data.get(), moves.to.size);
                        heap.allocator.free_buffer(body, layout);
                        continue;
                    }
                    let old = slot.data.replace(body);
                    slot.class.set(class);
                    // An object's first body is part of its slot's cell, so only a later one can be freed by itself.
                    let is_buffer = slot.header.has(flag::BUFFERED);
                    slot.header.raise(flag::BUFFERED | flag::OWNS);
                    if moves.shared_bytes > 0 {
                        old.copy_to_nonoverlapping(body, moves.shared_bytes);
                    }
                    if has_leftovers {
                        let structure = moves.from.clone();
                        leftovers.push(Leftover { structure, body: old, first_part: moves.shared_parts, is_buffer });
                    } else if is_buffer {
                        heap.allocator.free_buffer(old, layout);
                    }
                }
            }
        }
        leftovers
    }

    /// Makes every other change.
    ///
    /// # Safety
    /// The bodies have been moved and the new schema is installed.
    pub unsafe fn write(self, heap: &mut Heap) {
        let pin_sets: Vec<_> = self.pin_sets.into_iter().map(|paths| heap.pin_set(paths)).collect();
        // SAFETY: each change was prepared for the cell that it names, in the layout that the cell now has.
        unsafe {
            for (container, contents) in self.exchanges {
                match (heap.value_of(container), heap.value_of(contents)) {
                    (Value::Array(old), Value::Array(new)) => old.exchange(new),
                    (Value::Map(old), Value::Map(new)) => old.exchange(new),
                    _ => unreachable!("both were arrays or both were maps"),
                }
                // The exchange has shaded the contents of both.
                heap.replace_parked(container, heap.replace_parked(contents, None));
            }
            self.closures.into_iter().for_each(|change| change.apply(heap));
            for starter in self.starters.into_iter().map(|word| FunctionValue::from_word(heap, word)) {
                starter.cell().receiver.set(starter.receiver().map_or(0, Object::word));
            }
            let mut bytes = self.patch_bytes.as_ptr();
            for (word, offset, len) in self.patches {
                heap.shade_contents(word);
                let place = cell::cell::<Slot>(word).data.get().add(offset as usize);
                bytes.copy_to_nonoverlapping(place.as_ptr(), len as usize);
                bytes = bytes.add(len as usize);
            }
            for (word, name, value) in self.native_writes {
                let block = Object::from_word(heap, word).block().expect("the object is alive");
                let property = block.structure.find_property(&name).expect("the class has the property");
                let place = block.data.add(property.offset);
                let stored = property.storage.store_checked(heap.typing(), property.ty, place, &heap.value_of(value));
                // The value was checked when it was prepared. If a host's conversion refuses it now, the field keeps its own.
                self_check!(stored.is_ok() || property.storage != crate::Storage::Script);
            }
            self.pins.into_iter().for_each(|(word, set)| cell::header(word).tag.set(pin_sets[set].0));
            for (word, contents) in self.parked {
                heap.shade_contents(word);
                heap.replace_parked(word, contents);
            }
            // The collector reads the roots when a cycle begins, so they need no barrier.
            self.roots.into_iter().for_each(|(root, word, parked)| root.replace(word, parked));
        }
    }

    /// Gives back the bodies that were prepared.
    ///
    /// # Safety
    /// They were prepared for this heap.
    pub unsafe fn discard(self, heap: &Heap) {
        for moves in self.moves {
            for (_, body) in moves.bodies {
                let unused =
                    Leftover { structure: moves.to.clone(), body, first_part: moves.shared_parts, is_buffer: true };
                // SAFETY: no slot points at the body, and only its own parts were built.
                unsafe { unused.drop_parts(heap) };
            }
        }
    }
}

impl Leftover {
    /// # Safety
    /// Nothing uses the body again.
    pub unsafe fn drop_parts(self, heap: &Heap) {
        // SAFETY: the caller's promise, and the parts from `first_part` on are still in the body.
        unsafe {
            NativeType::drop_all(&self.structure.natives[self.first_part..], self.body);
            if self.is_buffer {
                heap.allocator.free_buffer(self.body, body_layout(&self.structure));
            }
        }
    }
}
