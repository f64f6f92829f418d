//! Objects and their bodies: creating them from class default objects, and destroying them.
//!
//! See [`value`](super) for the invariants. Until it is released, a slot's body has the layout of its class's struct,
//! with every native part built. It lies right behind the slot, or else is a buffer of that layout and is flagged so.

use std::alloc::Layout;
use std::any::Any;
use std::ptr::NonNull;

use bpvm_bytecode::{hooks, self_check};

use super::Handle;
use crate::memory::allocator::SMALL;
use crate::memory::cell::{self, Slot, State, flag};
use crate::{
    Array, Block, Class, ClassId, Container, Fault, Heap, Map, NativeType, OutOfMemory, PinSet, Reference, Struct,
    Typing, Value, WORD,
};

/// A reference to an object, which may be destroyed. Two are equal if they are the same object.
#[derive(Clone, Copy)]
pub struct Object<'h>(pub(super) Handle<'h>);

/// A bit that each object has for whoever runs the heap. It starts out clear, and means nothing to this crate.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum UserFlag {
    First = flag::FIRST_USER,
    Second = flag::SECOND_USER,
}

impl<'h> Object<'h> {
    /// Copies a class's default object. It runs no script code, and fails for an abstract class.
    pub fn new(heap: &'h Heap, class: ClassId, pins: PinSet) -> Result<Self, Fault> {
        if heap.class(class).def.is_abstract {
            return Err(Fault::Abstract(heap.class(class).name().clone()));
        }
        if heap.class(class).def.is_opaque {
            return Err(Fault::Opaque(heap.class(class).name().clone()));
        }
        if heap.class(class).has_plain_instances() {
            // SAFETY: the class is an installed one of this heap.
            return Ok(unsafe { Self::new_plain(heap, heap.class(class), pins) }?);
        }
        let object = Self::numbered(heap, class, pins, heap.objects_created.get() + 1)?;
        heap.objects_created.set(object.serial());
        Ok(object)
    }

    pub(super) fn numbered(heap: &'h Heap, class: ClassId, pins: PinSet, serial: u64) -> Result<Self, Fault> {
        let class = heap.class(class);
        let defaults = heap.defaults(class.id);
        let object = if class.structure.natives.is_empty() && fits_behind_slot(&class.structure) {
            // SAFETY: that was just tested, and the loop below gives it arrays and maps of its own.
            unsafe { Self::copy_words(heap, class, pins, serial) }?
        } else {
            let object = Self::blank(heap, class, pins, serial)?;
            object.block()?.copy_all(&defaults);
            object
        };
        for &(offset, ty) in &class.structure.containers {
            // SAFETY: the struct has a property of this type at this offset.
            unsafe {
                let (default, own) = (defaults.data.add(offset), object.slot().data.get().add(offset));
                let word = if heap.types[ty].is_reference() { default.cast().read() } else { 0 };
                let reference = Reference::from_word(heap, word);
                let container = reference.array().map(Container::Array).or(reference.map().map(Container::Map));
                // Most start empty. The reference that is overwritten needs no barrier, as the default object keeps it.
                match container.filter(|container| container.ty() == ty && container.holds_nothing()) {
                    Some(Container::Array(_)) => own.cast().write(Array::new(heap, ty, 0)?.word()),
                    Some(Container::Map(_)) => own.cast().write(Map::new(heap, ty)?.word()),
                    None => heap.typing().write(ty, own, &heap.deep_copy(heap.read(ty, default))?)?,
                }
            }
        }
        Ok(object)
    }

    /// [`Object::new`] for a class with no native part and no array or map, whose instances fit behind their slot.
    ///
    /// # Safety
    /// `class` is an installed class of this heap for which [`Class::has_plain_instances`] holds.
    #[inline(always)]
    pub unsafe fn new_plain(heap: &'h Heap, class: &Class, pins: PinSet) -> Result<Self, OutOfMemory> {
        self_check!(class.has_plain_instances());
        let serial = heap.objects_created.get() + 1;
        // SAFETY: the caller's promise.
        let object = unsafe { Self::copy_words(heap, class, pins, serial) }?;
        heap.objects_created.set(serial);
        Ok(object)
    }

    /// An object with the very words of the default object, so it shares that one's arrays and maps.
    ///
    /// # Safety
    /// `class` is an installed class of this heap that has no native part, and whose instances fit behind their slot.
    #[inline(always)]
    unsafe fn copy_words(heap: &'h Heap, class: &Class, pins: PinSet, serial: u64) -> Result<Self, OutOfMemory> {
        let size = class.structure.size;
        let word = heap.new_cell(size, 0, pins.0, |header, data| {
            // SAFETY: both bodies are `size` bytes of plain words.
            unsafe {
                let defaults = cell::cell::<Slot>(class.default_object).data.get().cast::<u64>();
                // Volatile, or the loop becomes a call to `memcpy`, which costs more than a few words do.
                (0..size / WORD).for_each(|word| data.cast().add(word).write(defaults.add(word).read_volatile()));
            }
            Slot { header, class: NonNull::from(class).into(), data: data.into(), serial }
        })?;
        Ok(Self(Handle { heap, word }))
    }

    /// [`Object::new_plain`], if it can be done with no call and no collection is due.
    ///
    /// # Safety
    /// As for that.
    #[inline(always)]
    pub unsafe fn new_at_once(heap: &'h Heap, class: &Class, pins: PinSet) -> Option<Self> {
        // SAFETY: the caller's promise. A plain instance is a small number of whole words.
        unsafe {
            std::hint::assert_unchecked(class.structure.size <= SMALL && class.structure.size.is_multiple_of(WORD));
            let is_ready =
                !heap.collection_is_due() && heap.allocator.has_cell(size_of::<Slot>() + class.structure.size);
            if is_ready { Self::new_plain(heap, class, pins).ok() } else { None }
        }
    }

    /// # Safety
    /// `word` is an object of this heap, other than `none`.
    #[inline]
    pub unsafe fn from_word(heap: &'h Heap, word: u64) -> Self {
        Self(Handle { heap, word })
    }

    #[inline]
    pub fn word(self) -> u64 {
        self.0.word
    }

    #[inline]
    pub fn class(self) -> &'h Class {
        self.slot().class()
    }

    /// The number that it prints with, which counts objects in creation order.
    pub fn serial(self) -> u64 {
        self.slot().serial
    }

    pub fn pins(self) -> PinSet {
        PinSet(self.slot().header.tag.get())
    }

    pub fn set_pins(self, pins: PinSet) {
        self.slot().header.tag.set(pins.0);
    }

    #[inline]
    pub fn is_destroyed(self) -> bool {
        self.slot().header.state.get() != State::Live
    }

    /// Its properties. A destroyed object has them until it is released.
    #[inline]
    pub fn block(self) -> Result<Block<'h>, Fault> {
        if self.slot().header.state.get() == State::Released {
            return Err(Fault::Destroyed);
        }
        let Class { structure, folds, .. } = self.class();
        Ok(Block { typing: self.0.heap.typing(), data: self.slot().data.get(), structure, folds })
    }

    /// The object that it is a component of, if it is one.
    pub fn owner(self) -> Option<Self> {
        let block = self.block().ok().filter(|_| self.class().is_component())?;
        let property = block.structure.find_property(hooks::OWNER)?;
        if let Value::Object(owner) = block.get(property).ok()? { Some(owner) } else { None }
    }

    /// The living component of this object that a value refers to, if it refers to one.
    pub fn component_in(self, value: &Value<'h>) -> Option<Self> {
        let &Value::Object(object) = value else { return None };
        (!object.is_destroyed() && object.owner() == Some(self)).then_some(object)
    }

    /// The living component in one of its properties.
    pub fn held_component(self, name: &str) -> Option<Self> {
        let property = self.class().structure.find_property(name).filter(|property| property.def.flags.component)?;
        self.component_in(&self.block().ok()?.get(property).ok()?)
    }

    /// Whether it is a component that a reload has parked, or is inside such a one.
    pub fn is_parked_component(self) -> bool {
        let mut component = self;
        // An owner is older than its components, which bounds this walk even after a save that has been edited.
        while let Some(owner) = component.owner().filter(|owner| owner.serial() < component.serial()) {
            if owner.has_parked()
                && owner.parked().values.iter().any(|it| it.value.is(&Value::Object(component)))
                && owner.class().components.iter().all(|(name, _)| owner.held_component(name) != Some(component))
            {
                return true;
            }
            component = owner;
        }
        false
    }

    #[inline]
    pub fn has_flag(self, flag: UserFlag) -> bool {
        self.slot().header.has(flag as u8)
    }

    /// Sets a flag, and says whether it was clear.
    #[inline]
    pub fn raise_flag(self, flag: UserFlag) -> bool {
        self.slot().header.raise(flag as u8)
    }

    /// Makes every reference to it equal `none`. The body goes at a later [`Heap::release_destroyed`].
    pub fn destroy(self) {
        let (heap, header) = (self.0.heap, &self.slot().header);
        assert!(self.serial() != 0 && !self.is_opaque(), "neither the globals nor an opaque value can be destroyed");
        if !self.is_destroyed() {
            header.state.set(State::Destroyed);
            if header.has(flag::WAS_KEY) {
                heap.destroyed_keys.borrow_mut().push(self.0.word);
            }
            heap.collector.destroyed.borrow_mut().push(self.0.word);
        }
    }

    /// The address of the native part at a position, if it is a `T`. Ancestors' parts come first.
    #[inline]
    pub fn native_part<T: 'static>(self, position: usize) -> Option<NonNull<T>> {
        if self.slot().header.state.get() == State::Released {
            return None;
        }
        let structure = &self.class().structure;
        let offset = match structure.first_natives.get(position) {
            Some(part) => part.filter(|(rust_type, _)| *rust_type == std::any::TypeId::of::<T>())?.1,
            None => structure.natives.get(position).filter(|(_, part)| part.is::<T>())?.0,
        };
        // SAFETY: the part is inside the body.
        Some(unsafe { self.slot().data.get().add(offset) }.cast())
    }

    /// A native part, for the host's code to save.
    pub fn native_value(self, ty: NativeType) -> Option<&'h dyn Any> {
        // SAFETY: a part is changed only while the heap is borrowed mutably.
        self.erased_part(ty).map(|part| unsafe { part.as_ref() })
    }

    pub(super) fn erased_part(self, ty: NativeType) -> Option<NonNull<dyn Any>> {
        let block = self.block().ok()?;
        let (offset, _) = block.structure.natives.iter().find(|(_, part)| *part == ty)?;
        // SAFETY: the part is inside the body.
        Some(ty.erase(unsafe { block.data.add(*offset) }))
    }

    /// The barrier for lending a native part as `&mut`, after which Rust may move or overwrite any reference in it.
    #[inline]
    pub fn shade_native_parts(self) {
        self.0.shade_contents();
    }

    pub(crate) fn heap(self) -> &'h Heap {
        self.0.heap
    }

    /// An object whose native parts are built and whose script properties are zero.
    pub(super) fn blank(heap: &'h Heap, class: &Class, pins: PinSet, serial: u64) -> Result<Self, Fault> {
        let structure = &*class.structure;
        let is_inline = fits_behind_slot(structure);
        let flags = match is_inline {
            true if structure.natives.is_empty() => 0,
            true => flag::OWNS,
            false => flag::OWNS | flag::BUFFERED,
        };
        // It counts as released until it is whole, so that a failure or a panic leaves nothing to drop twice.
        let word = heap.new_cell(if is_inline { structure.size } else { 0 }, flags, pins.0, |header, data| {
            header.state.set(State::Released);
            Slot { header, class: NonNull::from(class).into(), data: data.into(), serial }
        })?;
        let object = Self(Handle { heap, word });
        if !is_inline {
            object.slot().data.set(heap.allocator.buffer(body_layout(structure))?);
        }
        let data = object.slot().data.get();
        // SAFETY: the body is unused memory of the struct's layout.
        unsafe {
            data.write_bytes(0, structure.size);
            if let Err(fault) = NativeType::initialize_all(&structure.natives, data) {
                if !is_inline {
                    heap.allocator.free_buffer(data, body_layout(structure));
                }
                return Err(fault);
            }
        }
        object.slot().header.state.set(State::Live);
        Ok(object)
    }

    #[inline]
    pub(super) fn slot(self) -> &'h Slot {
        // SAFETY: the handle is an object.
        unsafe { cell::cell(self.0.word) }
    }
}

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0.word == other.0.word
    }
}

impl Class {
    /// Whether [`Object::new_plain`] can make its instances, by copying bytes and nothing else.
    pub fn has_plain_instances(&self) -> bool {
        let Struct { natives, containers, .. } = &*self.structure;
        natives.is_empty() && containers.is_empty() && fits_behind_slot(&self.structure) && !self.def.is_abstract
    }
}

impl Heap {
    /// The properties of a class's default object. Arrays and maps in it must not be changed.
    pub fn defaults(&self, class: ClassId) -> Block<'_> {
        self.typing().defaults(class)
    }

    /// The object whose properties are the globals.
    pub fn globals(&self) -> Object<'_> {
        assert!(self.schema.globals != 0, "a program is installed");
        Object(Handle { heap: self, word: self.schema.globals })
    }

    /// Drops an object's native parts, last first, and gives back its body.
    ///
    /// # Safety
    /// `word` is an object that is not released, and nothing will use its body again.
    pub(crate) unsafe fn release_body(&self, word: u64) {
        // SAFETY: the caller's promise. The state changes first, so a panic in a `Drop` cannot lead to a second one.
        unsafe {
            let slot = cell::cell::<Slot>(word);
            let (structure, data) = (&slot.class().structure, slot.data.get());
            slot.header.state.set(State::Released);
            if slot.header.has(flag::PARKED) {
                self.replace_parked(word, None);
            }
            NativeType::drop_all(&structure.natives, data);
            if slot.header.has(flag::BUFFERED) {
                self.allocator.free_buffer(data, body_layout(structure));
            }
        }
    }
}

impl<'h> Typing<'h> {
    /// [`Heap::defaults`], for a class of this program.
    #[inline]
    pub fn defaults(self, class: ClassId) -> Block<'h> {
        let class = self.schema().class(class);
        // SAFETY: a default object is never destroyed. It is a root, or else its staging keeps the collector from running.
        let data = unsafe { cell::cell::<Slot>(class.default_object) }.data.get();
        Block { typing: self, data, structure: &class.structure, folds: &class.folds }
    }

    /// [`Object::block`], with stores checked under these rules.
    pub fn block(self, object: Object<'h>) -> Result<Block<'h>, Fault> {
        assert!(std::ptr::eq(object.heap(), self.heap), "an object of another heap");
        Ok(Block { typing: self, ..object.block()? })
    }
}

fn fits_behind_slot(structure: &Struct) -> bool {
    structure.align <= WORD && size_of::<Slot>() + structure.size <= SMALL
}

#[inline]
pub(super) fn body_layout(structure: &Struct) -> Layout {
    Layout::from_size_align(structure.size, structure.align).expect("an instance is far smaller than the address space")
}
