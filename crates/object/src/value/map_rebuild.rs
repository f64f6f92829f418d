//! Growing a map and closing its holes, a few entries at a time, so that no one change takes long.
//!
//! A *rebuild* gives the map a new, empty table and then sweeps its entries in order. Each live one moves down to the
//! first free slot and goes into the new table. Until the sweep ends, a key that is not in the new table is looked for in
//! the old one. A position there may be stale, but a lookup compares the key that it finds, so it is never wrong.
//!
//! The sweep moves on only when an entry is added or removed. That makes any loop over the map fail, so entries never move
//! under a loop that goes on.
//!
//! See [`value`](super) and [`entries`](super::entries) for the invariants. The slots from `write` to `read` are holes.

use hashbrown::HashTable;

use super::entries::Entries;
use crate::{Heap, Map, OutOfMemory, WORD};

/// The slots that are swept for each change. A change may add one slot, so this must be more, or the sweep would not end.
const STEP: u32 = 8;
/// A map of at most this many slots is swept all at once.
const SMALL_MAP: u32 = 1024;
/// The room that a map gets with its first entry.
const FIRST_CAPACITY: usize = 3;
/// A map may have this many slots before its holes are closed, however few entries it has.
const FEW_SLOTS: usize = 8;
/// The bytes for each entry of a table, when it is at its emptiest.
const TABLE_BYTES: usize = 12;

#[derive(Clone)]
pub(super) struct Rebuild {
    pub old_table: HashTable<u32>,
    /// The next slot to look at, and the next to fill.
    pub read: u32,
    pub write: u32,
    /// The entries from this slot on were added since it began, so the new table has them already.
    first_added: u32,
}

impl Map<'_> {
    /// Makes room for one more entry. If it fails, no entry has moved.
    #[inline(never)]
    pub(super) fn make_room(self) -> Result<(), OutOfMemory> {
        self.counting_bytes(|| {
            self.reserve_entry()?;
            let is_due = self.entries().borrow().is_rebuild_due();
            if is_due { self.rebuild_some() } else { Ok(()) }
        })
    }

    /// Gives memory back, once most of the slots are holes.
    #[inline]
    pub(super) fn after_removal(self) {
        let entries = self.entries().borrow();
        let is_sparse = entries.words.len() > (4 * entries.len as usize + 16) * entries.stride as usize;
        // A rebuild keeps the holes of parked entries, so a map with many would be rebuilt at every removal.
        if is_sparse && !self.has_parked() || entries.rebuild.is_some() {
            drop(entries);
            // A map that has no room for a smaller table goes on with the one that it has.
            self.counting_bytes(|| self.rebuild_some()).ok();
        }
    }

    /// Makes a change to the map's storage, and counts the difference toward the heap's limit.
    pub(super) fn counting_bytes<T>(self, change: impl FnOnce() -> T) -> T {
        let before = self.entries().borrow().bytes();
        let result = change();
        self.0.heap.count_outside(before, self.entries().borrow().bytes());
        result
    }

    fn reserve_entry(self) -> Result<(), OutOfMemory> {
        let entries = &mut *self.entries().borrow_mut();
        if entries.has_spare_slot() {
            return Ok(());
        }
        let slots = entries.slots() as usize;
        let capacity = (2 * entries.len as usize).max(slots + slots / 4 + 1).max(FIRST_CAPACITY);
        u32::try_from(capacity).map_err(|_| OutOfMemory)?;
        let added_words = (capacity - slots).saturating_mul(entries.stride as usize);
        self.0.heap.check_room(added_words.saturating_mul(WORD))?;
        entries.words.try_reserve_exact(added_words).map_err(|_| OutOfMemory)
    }

    /// Goes on with the rebuild that is under way, or begins one.
    fn rebuild_some(self) -> Result<(), OutOfMemory> {
        let slots = self.slot_count() as u32;
        let under_way = self.entries().borrow_mut().rebuild.take();
        let mut rebuild = match under_way {
            Some(rebuild) => rebuild,
            None if slots <= SMALL_MAP && !self.has_parked() => return self.rebuild_at_once(),
            None if slots <= SMALL_MAP => {
                let mut rebuild = self.begin_rebuild()?;
                self.sweep(&mut rebuild, slots);
                self.finish_rebuild(rebuild.write);
                return Ok(());
            }
            None => Box::new(self.begin_rebuild()?),
        };
        let end = slots.min(rebuild.read.saturating_add(STEP));
        self.sweep(&mut rebuild, end);
        if end == slots {
            self.finish_rebuild(rebuild.write);
        } else {
            self.entries().borrow_mut().rebuild = Some(rebuild);
        }
        Ok(())
    }

    /// For a small map that has nothing parked. It keeps its table if that is about the right size.
    fn rebuild_at_once(self) -> Result<(), OutOfMemory> {
        let (heap, entries) = (self.0.heap, &mut *self.entries().borrow_mut());
        let capacity = (2 * entries.len as usize).max(FIRST_CAPACITY);
        if !(capacity..=4 * capacity).contains(&entries.table.capacity()) {
            entries.table = new_table(heap, capacity)?;
        }
        let slots = entries.close_holes(heap);
        entries.keep_slots(slots);
        Ok(())
    }

    fn begin_rebuild(self) -> Result<Rebuild, OutOfMemory> {
        let entries = &mut *self.entries().borrow_mut();
        let (len, slots) = (entries.len as usize, entries.slots());
        // The table must not fill up before the sweep has caught up with the entries that are added meanwhile.
        let added_meanwhile = (slots / (STEP - 1)) as usize + 2;
        let capacity = (len + len.max(added_meanwhile)).max(FIRST_CAPACITY);
        let table = new_table(self.0.heap, capacity)?;
        entries.rebuild_at = 0;
        Ok(Rebuild { old_table: std::mem::replace(&mut entries.table, table), read: 0, write: 0, first_added: slots })
    }

    /// Sweeps up to a slot. The hole of a parked entry is kept like a live one.
    fn sweep(self, rebuild: &mut Rebuild, end: u32) {
        let heap = self.0.heap;
        for read in rebuild.read..end {
            self.entries().borrow_mut().pass_on_run(read);
            let is_kept = self.entries().borrow_mut().vacate_if_dead(heap, read) || self.is_parked_entry(read as usize);
            if self.has_parked() {
                match is_kept {
                    true => self.note_move(read as usize, rebuild.write as usize),
                    false => self.note_change(Some(read as usize)),
                }
            }
            if is_kept {
                self.entries().borrow_mut().move_down(heap, read, rebuild.write, read >= rebuild.first_added);
                rebuild.write += 1;
            }
        }
        rebuild.read = end;
    }

    fn finish_rebuild(self, slots: u32) {
        self.note_truncation(slots as usize);
        self.entries().borrow_mut().keep_slots(slots);
    }
}

impl Entries {
    /// Drops the slots that a rebuild has emptied.
    fn keep_slots(&mut self, slots: u32) {
        let stride = self.stride as usize;
        self.words.truncate(slots as usize * stride);
        // Waiting until the slots have doubled spreads the cost of the next rebuild over as many changes.
        self.rebuild_at = (2 * slots as usize).max(FEW_SLOTS) * stride;
        if self.words.capacity() > 4 * self.rebuild_at {
            self.words.shrink_to(self.rebuild_at);
        }
    }
}

fn new_table(heap: &Heap, capacity: usize) -> Result<HashTable<u32>, OutOfMemory> {
    heap.check_room(capacity.saturating_mul(TABLE_BYTES))?;
    let mut table = HashTable::new();
    table.try_reserve(capacity, |_| 0).map_err(|_| OutOfMemory)?;
    Ok(table)
}
