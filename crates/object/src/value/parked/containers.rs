//! What is parked in arrays and maps.
//!
//! A *slot* is a position in an array, or in a map's vector of entries. What is parked is kept in a vector that runs
//! beside those, and every change to the container is made to that too. A map's entry that is parked whole keeps its
//! slot, as a hole, so that it returns in its position and a loop over the map knows whether it has passed it.
//!
//! See [`parked`](super) for the invariants.

use std::collections::VecDeque;
use std::ops::Range;

use super::table::{Contents, Stored};
use crate::value::Handle;
use crate::{Array, Change, Container, Fault, Map, OutOfMemory, Typing, Value};

/// The array or map that another was converted from. It is forgotten when that other is changed.
#[derive(Clone)]
pub struct Original<'h> {
    pub container: Value<'h>,
    pub conversion: Conversion,
}

/// Why an array or map was copied into one of another type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Conversion {
    /// Its holder asked for another element type.
    Retyped,
    /// Its holder was an `any`, and asked for a type.
    OutOfAny,
    /// A class or interface that its type names is gone.
    LostClass,
}

/// An entry of a map.
#[derive(Clone)]
pub enum MapSlot<'h> {
    /// The key and the value are each a stand-in if another is parked behind it.
    Live {
        key: Value<'h>,
        value: Value<'h>,
        parked_key: Option<Value<'h>>,
        parked: Option<Value<'h>>,
    },
    Parked {
        key: Value<'h>,
        value: Value<'h>,
    },
}

#[derive(Default)]
pub(crate) struct Slots {
    /// It may be shorter than the container.
    items: VecDeque<Option<Box<Item>>>,
    /// The bytes of the items, which is 0 exactly when there are none.
    item_bytes: usize,
    original: Option<(Stored, Conversion)>,
}

#[derive(Clone, Default)]
struct Item {
    key: Option<Stored>,
    value: Option<Stored>,
    /// Whether it is a map's entry that is parked whole, so that nothing stands in for it.
    is_whole: bool,
}

impl<'h> Array<'h> {
    #[inline]
    pub fn has_parked(self) -> bool {
        self.0.has_parked()
    }

    /// The value that an element stands in for.
    pub fn parked_at(self, index: usize) -> Option<Value<'h>> {
        Some(self.0.item(index)?.value?.read(self.0.heap))
    }

    /// Makes an element the stand-in for a value.
    pub fn park_at(self, index: usize, value: &Value<'h>) -> Result<(), OutOfMemory> {
        assert!(index < self.len());
        self.0.park(index, Item { key: None, value: Some(Stored::new(self.0.heap, value)), is_whole: false })
    }

    /// Moves what is parked as a change is about to move the elements.
    pub(in crate::value) fn adjust_parked(self, change: Change<'_>) {
        self.0.change_slots(|slots| match change {
            Change::Store(index) => slots.set(index, None),
            Change::Insert(index) if index < slots.items.len() => slots.items.insert(index, None),
            Change::Remove(index) if index < slots.items.len() => {
                slots.set(index, None);
                slots.items.remove(index);
            }
            Change::Insert(_) | Change::Remove(_) => {}
            Change::Swap(a, b) => {
                let (first, second) = (slots.take(a), slots.take(b));
                slots.set(a, second);
                slots.set(b, first);
            }
            Change::Clear => slots.rearrange(&[]),
            Change::Rearrange(positions) => slots.rearrange(positions),
        });
    }

    /// Gives a copy of some of this array's elements what is parked in those. The copy has them from `start` on.
    pub(in crate::value) fn copy_parked_to(
        self,
        from: Range<usize>,
        copy: Self,
        start: usize,
    ) -> Result<(), OutOfMemory> {
        for (source, index) in from.zip(start..) {
            if let Some(item) = self.0.item(source) {
                copy.0.park(index, item)?;
            }
        }
        Ok(())
    }
}

impl<'h> Map<'h> {
    #[inline]
    pub fn has_parked(self) -> bool {
        self.0.has_parked()
    }

    /// Its entries in order, the parked ones among them.
    pub fn slots(self) -> impl Iterator<Item = MapSlot<'h>> {
        let heap = self.0.heap;
        (0..self.slot_count()).filter_map(move |slot| {
            let Item { key, value, is_whole } = self.0.item(slot).unwrap_or_default();
            let [parked_key, parked] = [key, value].map(|stored| stored.map(|stored| stored.read(heap)));
            if is_whole {
                return Some(MapSlot::Parked { key: parked_key?, value: parked? });
            }
            let (key, value) = (self.held_at(slot, true)?, self.held_at(slot, false)?);
            Some(MapSlot::Live { key, value, parked_key, parked })
        })
    }

    /// What is parked as the key or as the value of a slot.
    pub(crate) fn parked_at(self, slot: usize, is_key: bool) -> Option<Value<'h>> {
        let Item { key, value, .. } = self.0.item(slot)?;
        Some(if is_key { key } else { value }?.read(self.0.heap))
    }

    /// Whether a slot is a hole that is kept for a parked entry.
    pub(crate) fn is_parked_entry(self, slot: usize) -> bool {
        self.0.item(slot).is_some_and(|item| item.is_whole)
    }

    /// Notes that the map is about to change, and that the value in this slot, if any, is overwritten or removed.
    pub(in crate::value) fn note_change(self, overwritten: Option<usize>) {
        self.0.change_slots(|slots| {
            if let Some(slot) = overwritten {
                slots.set(slot, None);
            }
        });
    }

    /// Notes that an entry is about to move to an earlier slot, which is a hole.
    pub(in crate::value) fn note_move(self, from: usize, to: usize) {
        self.0.change_slots(|slots| {
            let item = slots.take(from);
            slots.set(to, item);
        });
    }

    /// Notes that the map is about to keep only its first slots.
    pub(in crate::value) fn note_truncation(self, kept: usize) {
        self.0.change_slots(|slots| {
            (kept..slots.items.len()).for_each(|slot| slots.set(slot, None));
            slots.items.truncate(kept);
        });
    }
}

impl<'h> Typing<'h> {
    /// Adds an entry at the end of a map. The key of a live one must be new.
    pub fn push_slot(self, map: Map<'h>, slot: &MapSlot<'h>) -> Result<(), Fault> {
        let (heap, len) = (map.0.heap, map.len());
        let stored = |value: &Value<'h>| Stored::new(heap, value);
        let item = match slot {
            MapSlot::Live { key, value, parked_key, parked } => {
                self.insert(map, key, value)?;
                if map.len() == len || parked_key.is_none() && parked.is_none() {
                    return Ok(());
                }
                Item { key: parked_key.as_ref().map(stored), value: parked.as_ref().map(stored), is_whole: false }
            }
            MapSlot::Parked { key, value } => {
                map.push_hole()?;
                Item { key: Some(stored(key)), value: Some(stored(value)), is_whole: true }
            }
        };
        Ok(map.0.park(map.slot_count() - 1, item)?)
    }
}

impl<'h> Value<'h> {
    /// For an array or a map that nothing has changed since it was converted from another.
    pub fn original(&self) -> Option<Original<'h>> {
        let handle = self.container()?;
        handle.read_slots(|slots| {
            let (container, conversion) = slots.original.as_ref()?;
            Some(Original { container: container.read(handle.heap), conversion: *conversion })
        })
    }

    /// Parks the original of an array or a map with it, once it has its contents.
    pub fn set_original(&self, original: &Original<'h>) {
        if let Some(handle) = self.container() {
            let stored = Stored::new(handle.heap, &original.container);
            handle.add_to_slots(|slots| slots.original = Some((stored, original.conversion)));
        }
    }

    /// Whether it is an array or a map with anything parked in it.
    #[inline]
    pub fn has_parked_items(&self) -> bool {
        self.container().is_some_and(Handle::has_parked)
    }

    /// The word of an array or a map.
    pub fn container_word(&self) -> Option<u64> {
        self.container().map(|handle| handle.word)
    }

    fn container(&self) -> Option<Handle<'h>> {
        self.as_container().map(Container::handle)
    }
}

impl Handle<'_> {
    #[inline]
    fn item(self, slot: usize) -> Option<Item> {
        self.read_slots(|slots| slots.items.get(slot)?.as_deref().cloned())
    }

    #[inline]
    fn read_slots<T>(self, read: impl FnOnce(&Slots) -> Option<T>) -> Option<T> {
        if !self.has_parked() {
            return None;
        }
        self.heap.parking.read(self.word, |contents| match contents {
            Some(Contents::Slots(slots)) => read(slots),
            Some(Contents::Members(_) | Contents::Closure(_)) | None => None,
        })
    }

    fn park(self, slot: usize, item: Item) -> Result<(), OutOfMemory> {
        self.add_to_slots(|slots| slots.set(slot, Some(Box::new(item))));
        self.heap.check_room(0)
    }

    fn add_to_slots(self, add: impl FnOnce(&mut Slots)) {
        self.shade_contents();
        if !self.has_parked() {
            self.set_parked(Some(Contents::Slots(Box::default())));
        }
        self.heap.edit_slots(self.word, add);
    }

    /// Makes a change that a script or the host has made to the container. Once nothing is left, the container loses its
    /// flag, and with it the slow path.
    fn change_slots(self, change: impl FnOnce(&mut Slots)) {
        if !self.has_parked() {
            return;
        }
        self.shade_contents();
        let has_more = self.heap.edit_slots(self.word, |slots| {
            slots.original = None;
            change(slots);
        });
        if !has_more {
            self.set_parked(None);
        }
    }
}

impl Slots {
    pub(super) fn is_empty(&self) -> bool {
        self.item_bytes == 0 && self.original.is_none()
    }

    pub(super) fn bytes(&self) -> usize {
        size_of::<Self>() + self.items.capacity() * size_of::<Option<Box<Item>>>() + self.item_bytes
    }

    pub(super) fn stored(&self) -> impl Iterator<Item = &Stored> {
        let items = self.items.iter().flatten().flat_map(|item| item.key.iter().chain(&item.value));
        items.chain(self.original.iter().map(|(container, _)| container))
    }

    fn set(&mut self, slot: usize, item: Option<Box<Item>>) {
        if slot >= self.items.len() {
            if item.is_none() {
                return;
            }
            self.items.resize(slot + 1, None);
        }
        self.take(slot);
        self.item_bytes += item.as_deref().map_or(0, Item::bytes);
        self.items[slot] = item;
    }

    fn take(&mut self, slot: usize) -> Option<Box<Item>> {
        let item = self.items.get_mut(slot)?.take()?;
        self.item_bytes -= item.bytes();
        Some(item)
    }

    /// Each slot takes the item that is now at the position given for it. Any other item is dropped.
    fn rearrange(&mut self, positions: &[usize]) {
        let mut old = std::mem::take(&mut self.items);
        self.item_bytes = 0;
        for (slot, &position) in positions.iter().enumerate() {
            self.set(slot, old.get_mut(position).and_then(Option::take));
        }
    }
}

impl Item {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.key.iter().chain(&self.value).map(Stored::spilled_bytes).sum::<usize>()
    }
}
