//! The memory of an array. Its elements lie together, with spare room after them and perhaps before them, so that both
//! ends can grow and shrink in constant time.
//!
//! See [`value`](super) for the invariants. The buffer starts `front` elements before `data`, and ends `capacity`
//! elements after it. It is allocated exactly when the cell has the flag `OWNS`. Without it, any room that an array has
//! lies right behind its cell.

use std::alloc::Layout;
use std::ptr::NonNull;

use super::array::copy_elements;
use crate::memory::cell::flag;
use crate::{Array, Fault, OutOfMemory, WORD};

/// The room that an array gets when it first grows.
const FIRST_CAPACITY: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    Front,
    Back,
}

impl Array<'_> {
    /// Makes room to push one element.
    #[inline]
    pub fn reserve_one(self) -> Result<(), Fault> {
        self.check_writable()?;
        Ok(self.reserve_at(End::Back)?)
    }

    /// Makes room for one element at an end.
    #[inline]
    pub(super) fn reserve_at(self, end: End) -> Result<(), OutOfMemory> {
        let (len, front, capacity) = (self.len(), self.cell().front.get(), self.cell().capacity.get());
        let (room_here, room_there) = if end == End::Front { (front, capacity - len) } else { (capacity - len, front) };
        if room_here > 0 {
            return Ok(());
        }
        // An array that is used as a queue gains free room at one end while it fills the other. Once there is as much
        // of that as there are elements, sliding them over is cheaper than growing.
        if room_there >= len.max(2) {
            // SAFETY: the elements and half of the room fit the buffer.
            unsafe { self.slide_to(room_there / 2) };
            return Ok(());
        }
        // A small array that has outgrown the room behind its cell is being filled, and doubling would soon be due again.
        let is_small = len <= FIRST_CAPACITY && !self.cell().header.has(flag::OWNS);
        let added = if is_small { 3 * len } else { len };
        // Near the heap's limit that may not fit, and then it grows by an eighth.
        self.set_capacity(capacity.saturating_add(added.max(FIRST_CAPACITY)))
            .or_else(|_| self.set_capacity(capacity.saturating_add(len / 8 + 1)))?;
        if end == End::Front {
            // SAFETY: the buffer has grown by this much.
            unsafe { self.slide_to(self.cell().capacity.get() - capacity) };
        }
        Ok(())
    }

    /// Grows the buffer at its back, to hold at least this many elements.
    #[inline]
    pub(super) fn set_capacity(self, capacity: usize) -> Result<(), OutOfMemory> {
        if capacity <= self.cell().capacity.get() { Ok(()) } else { self.move_to_buffer(capacity) }
    }

    /// Gives it a buffer with room for this many elements, which is at least what it has.
    #[inline]
    fn move_to_buffer(self, capacity: usize) -> Result<(), OutOfMemory> {
        let (cell, allocator) = (self.cell(), &self.0.heap.allocator);
        let layout = self.layout_for(cell.front.get().saturating_add(capacity)).ok_or(OutOfMemory)?;
        // SAFETY: the old buffer is replaced here, and the new one has room for the front.
        unsafe {
            let (size, front) = (self.element().size, cell.front.get());
            let data = match self.buffer() {
                Some((start, old)) => allocator.grow_buffer(start, old, layout)?.add(front * size),
                None => {
                    let data = allocator.buffer(layout)?.add(front * size);
                    copy_elements(cell.data.get(), data, self.len() * size);
                    data
                }
            };
            cell.data.set(data);
        }
        cell.capacity.set(capacity);
        cell.header.raise(flag::OWNS);
        Ok(())
    }

    /// Makes the array start this many elements later, or earlier. No bytes move, and the length is left as it is.
    ///
    /// # Safety
    /// That place is in the buffer, and the caller makes the first `len` elements from there values.
    #[inline]
    pub(super) unsafe fn move_front(self, elements: isize) {
        let cell = self.cell();
        // SAFETY: the caller's promise.
        cell.data.set(unsafe { cell.data.get().offset(elements * self.element().size as isize) });
        cell.front.set(cell.front.get().wrapping_add_signed(elements));
        cell.capacity.set(cell.capacity.get().wrapping_add_signed(-elements));
    }

    /// Trades elements and types with another array of this heap.
    ///
    /// # Safety
    /// Whatever holds either array expects the other's type from here on.
    pub(super) unsafe fn exchange(self, other: Self) {
        let (ours, theirs) = (self.cell(), other.cell());
        for array in [self, other] {
            // Elements that lie behind their own cell cannot go to another.
            let (front, capacity) = (array.cell().front.get(), array.cell().capacity.get());
            if array.buffer().is_none() && front + capacity > 0 {
                let moved = array.0.heap.past_the_limit(|| array.move_to_buffer(capacity));
                moved.expect("the system has room for a few elements");
            }
        }
        self.0.shade_contents();
        other.0.shade_contents();
        ours.len.swap(&theirs.len);
        ours.data.swap(&theirs.data);
        ours.capacity.swap(&theirs.capacity);
        ours.front.swap(&theirs.front);
        ours.header.tag.swap(&theirs.header.tag);
        for cell in [ours, theirs] {
            cell.header.lower(flag::OWNS);
            cell.header.raise(if cell.front.get() + cell.capacity.get() > 0 { flag::OWNS } else { 0 });
        }
    }

    /// # Safety
    /// The array is not used again.
    #[inline]
    pub(crate) unsafe fn finalize(self) {
        self.abandon_loops();
        self.forget_handler_index();
        if let Some((start, layout)) = self.buffer() {
            // SAFETY: the caller's promise.
            unsafe { self.0.heap.allocator.free_buffer(start, layout) };
        }
    }

    /// Moves the elements so that there is room for `front` before them.
    ///
    /// # Safety
    /// They fit the buffer there.
    unsafe fn slide_to(self, front: usize) {
        let old = self.cell().data.get();
        // SAFETY: the caller's promise.
        unsafe {
            self.0.heap.follow_slide(self.word(), front);
            self.move_front(front as isize - self.cell().front.get() as isize);
            old.copy_to(self.cell().data.get(), self.len() * self.element().size);
        }
    }

    /// The start and the layout that the buffer was allocated with, if there is one.
    #[inline]
    fn buffer(self) -> Option<(NonNull<u8>, Layout)> {
        let cell = self.cell();
        if !cell.header.has(flag::OWNS) {
            return None;
        }
        // SAFETY: the room in front is part of the buffer.
        let start = unsafe { cell.data.get().sub(cell.front.get() * self.element().size) };
        Some((start, self.layout_for(cell.front.get() + cell.capacity.get())?))
    }

    /// An empty struct counts as a byte, so that the heap's limit bounds every array's length.
    #[inline]
    fn layout_for(self, elements: usize) -> Option<Layout> {
        Layout::from_size_align(elements.checked_mul(self.element().size.max(1))?, WORD).ok()
    }
}
