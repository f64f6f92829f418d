//! Size-class free lists over pages, with the system allocator behind them for anything large.
//!
//! There are two kinds of memory. *Cells* have a header and are freed by the sweep, which walks their pages. *Buffers*
//! (array elements, bodies that are not inside their cell) belong to a cell, which frees them.
//!
//! # Invariants
//! Those of [`memory`](super), and: every slot of a cell page is a cell or a [`Free`], so a page can be walked; a free
//! list holds only slots of its own size that nothing else uses.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};

use bpvm_bytecode::{SELF_CHECKS, self_check};

use super::cell::{CellKind, Header};
use crate::{OutOfMemory, WORD};

/// The largest size that has a free list.
pub const SMALL: usize = 512;
/// The largest size that comes from a page.
pub(super) const POOLED: usize = if cfg!(feature = "unpooled") { 0 } else { SMALL };
const PAGE: Layout = page_layout(16 << 10);
/// What a heap takes until it has allocated a page's worth in all. A new VM makes a few cells of many sizes, and writing
/// a whole page of free slots for each size would be much of its start-up time.
const SHORT_PAGE: Layout = page_layout(2 * SMALL);
/// Empty pages kept for reuse, so that a steady churn does not call the system.
const SPARE_PAGES: usize = 256;

/// Memory that holds slots of one size: a page of small ones, or one large cell.
#[derive(Clone, Copy)]
pub struct Region {
    start: NonNull<u8>,
    /// What the system was asked for.
    layout: Layout,
    cell_size: usize,
}

pub struct Allocator {
    /// The bytes ever allocated and ever freed. Two rising counts cost the fast path one addition.
    pub allocated: Cell<u64>,
    pub freed: Cell<u64>,
    pub limit: Cell<usize>,
    pub(super) free_cells: FreeLists,
    free_buffers: FreeLists,
    regions: RefCell<Vec<Region>>,
    buffer_pages: RefCell<Vec<Region>>,
    /// Each has the layout [`PAGE`].
    spare_pages: RefCell<Vec<NonNull<u8>>>,
}

#[repr(C)]
pub(super) struct Free {
    header: Header,
    pub next: *mut Free,
}

#[repr(transparent)]
pub(super) struct FreeLists([Cell<*mut Free>; SMALL / WORD + 1]);

// SAFETY: the pointers are to memory that only this allocator's heap uses, and that goes with it to another thread.
unsafe impl Send for Allocator {}
// SAFETY: a region is held by its allocator or by the same heap's collector.
unsafe impl Send for Region {}

impl Allocator {
    pub fn new(limit: usize) -> Self {
        let lists = || FreeLists(std::array::from_fn(|_| Cell::new(ptr::null_mut())));
        let (allocated, freed, regions, buffer_pages, spare_pages) = Default::default();
        let limit = Cell::new(limit);
        Self { allocated, freed, limit, free_cells: lists(), free_buffers: lists(), regions, buffer_pages, spare_pages }
    }

    #[inline]
    pub fn in_use(&self) -> usize {
        (self.allocated.get() - self.freed.get()) as usize
    }

    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        if self.in_use().saturating_add(bytes) <= self.limit.get() { Ok(()) } else { Err(OutOfMemory) }
    }

    /// Counts memory, which may be a Rust collection's.
    #[inline(always)]
    pub fn count_allocated(&self, bytes: usize) {
        self.allocated.set(self.allocated.get() + bytes as u64);
    }

    #[inline(always)]
    pub fn count_freed(&self, bytes: usize) {
        self.freed.set(self.freed.get() + bytes as u64);
    }

    /// Room for a cell of `size` bytes, a whole number of words and at least two. The caller must write its header
    /// before the next collection.
    #[inline(always)]
    pub fn cell(&self, size: usize) -> Result<NonNull<u8>, OutOfMemory> {
        self_check!(size >= size_of::<Free>() && size.is_multiple_of(WORD));
        let cell = self.free_cells.pop(size).map_or_else(|| self.cell_in_new_region(size), Ok)?;
        self.count_allocated(size);
        Ok(cell)
    }

    /// Whether [`Allocator::cell`] has one of this size ready.
    #[inline(always)]
    pub fn has_cell(&self, size: usize) -> bool {
        self.free_cells.0.get(size / WORD).is_some_and(|list| !list.get().is_null())
    }

    /// Uninitialized memory, to be given back to [`Allocator::free_buffer`] with the same layout.
    #[inline(always)]
    pub fn buffer(&self, layout: Layout) -> Result<NonNull<u8>, OutOfMemory> {
        let size = buffer_size(layout);
        let ready = if is_small(layout) { self.free_buffers.pop(size) } else { None };
        let buffer = ready.map_or_else(|| self.buffer_in_new_memory(layout), Ok)?;
        self.count_allocated(size);
        Ok(buffer)
    }

    #[inline(never)]
    fn buffer_in_new_memory(&self, layout: Layout) -> Result<NonNull<u8>, OutOfMemory> {
        let size = buffer_size(layout);
        if !is_small(layout) {
            return self.system(Layout::from_size_align(size, layout.align()).map_err(|_| OutOfMemory)?);
        }
        let page = self.page(&self.free_buffers, size)?;
        self.buffer_pages.borrow_mut().push(page);
        Ok(page.start)
    }

    /// Moves a buffer's contents to a larger one of the same alignment.
    ///
    /// # Safety
    /// As for [`Allocator::free_buffer`], if it succeeds.
    pub unsafe fn grow_buffer(
        &self,
        buffer: NonNull<u8>,
        old: Layout,
        new: Layout,
    ) -> Result<NonNull<u8>, OutOfMemory> {
        if is_small(old) {
            let grown = self.buffer(new)?;
            // SAFETY: the buffers are distinct, and the new one is the larger.
            unsafe {
                buffer.copy_to_nonoverlapping(grown, old.size());
                self.free_buffer(buffer, old);
            }
            return Ok(grown);
        }
        let added = buffer_size(new) - buffer_size(old);
        self.check_room(added)?;
        // SAFETY: a large buffer came from the system with this layout, and `new` is a valid layout.
        let grown = unsafe { alloc::realloc(buffer.as_ptr(), system_layout(old), buffer_size(new)) };
        NonNull::new(grown).inspect(|_| self.count_allocated(added)).ok_or(OutOfMemory)
    }

    /// # Safety
    /// The buffer came from this allocator with this layout, and is not used again.
    #[inline]
    pub unsafe fn free_buffer(&self, buffer: NonNull<u8>, layout: Layout) {
        let size = buffer_size(layout);
        self.count_freed(size);
        // SAFETY: the same layout picks the same source and size as it did in `buffer`.
        unsafe {
            if is_small(layout) {
                self.free_buffers.push(buffer, size);
            } else {
                alloc::dealloc(buffer.as_ptr(), system_layout(layout));
            }
        }
    }

    /// Visits every cell. No sweep may be under way, as it holds regions of its own.
    #[inline]
    pub fn for_each_cell(&self, mut visit: impl FnMut(NonNull<Header>)) {
        for region in &*self.regions.borrow() {
            for cell in region.slots() {
                // SAFETY: every slot starts with a header.
                if unsafe { cell.as_ref() }.kind != CellKind::Free {
                    visit(cell);
                }
            }
        }
    }

    /// Hands every region to the sweep, which gives each back through [`Allocator::sweep`].
    pub fn take_regions(&mut self) -> Vec<Region> {
        self.free_cells.0.iter().for_each(|list| list.set(ptr::null_mut()));
        self.regions.take()
    }

    /// Frees the cells of a region for which `is_dead` holds, and returns the bytes looked at.
    ///
    /// # Safety
    /// The region came from `take_regions` and has not been swept since. Nothing will use a dead cell again.
    #[inline]
    pub unsafe fn sweep(&self, region: Region, mut is_dead: impl FnMut(NonNull<Header>) -> bool) -> usize {
        let Region { start, layout, cell_size } = region;
        let mut dead = 0;
        let mut is_unused = |cell: NonNull<Header>| {
            // SAFETY: every slot starts with a header.
            let was_free = unsafe { cell.as_ref() }.kind == CellKind::Free;
            let has_died = !was_free && is_dead(cell);
            dead += usize::from(has_died);
            was_free || has_died
        };
        // Most cells die young, so many regions have no survivor. Those need no free list, and are only read, unless
        // self-checks have to poison them.
        let mut unvisited = region.slots();
        let first_survivor = unvisited.position(|cell| !is_unused(cell));
        if first_survivor.is_some() || SELF_CHECKS {
            let list =
                self.free_cells.0.get(cell_size / WORD).filter(|_| first_survivor.is_some() && cell_size <= POOLED);
            let mut free = list.map_or(ptr::null_mut(), Cell::get);
            // SAFETY: it is given slots that are unused from here on, and each is at least as large as a `Free`.
            let mut link = |slot: NonNull<Header>| free = unsafe { Free::write(slot.cast(), cell_size, free) };
            // Backwards, so that the list hands out rising addresses.
            unvisited.rev().filter(|&cell| is_unused(cell)).for_each(&mut link);
            region.slots().take(first_survivor.unwrap_or(usize::MAX)).rev().for_each(&mut link);
            if let Some(list) = list {
                list.set(free);
            }
        }
        self.count_freed(dead * cell_size);
        let mut spare_pages = self.spare_pages.borrow_mut();
        if first_survivor.is_some() {
            self.regions.borrow_mut().push(region);
        } else if layout == PAGE && spare_pages.len() < SPARE_PAGES {
            spare_pages.push(start);
        } else {
            // SAFETY: the region is empty, and is in no list.
            unsafe { alloc::dealloc(start.as_ptr(), layout) };
        }
        layout.size()
    }

    #[cold]
    fn cell_in_new_region(&self, cell_size: usize) -> Result<NonNull<u8>, OutOfMemory> {
        let region = if cell_size <= POOLED {
            self.page(&self.free_cells, cell_size)?
        } else {
            let layout = Layout::from_size_align(cell_size, WORD).map_err(|_| OutOfMemory)?;
            Region { start: self.system(layout)?, layout, cell_size }
        };
        self.regions.borrow_mut().push(region);
        Ok(region.start)
    }

    /// A new page, with every slot but the first put on a free list.
    #[cold]
    fn page(&self, lists: &FreeLists, size: usize) -> Result<Region, OutOfMemory> {
        self.check_room(PAGE.size())?;
        let (start, layout) = match self.spare_pages.borrow_mut().pop() {
            Some(spare) => (spare, PAGE),
            None if self.allocated.get() < PAGE.size() as u64 => (self.system(SHORT_PAGE)?, SHORT_PAGE),
            None => (self.system(PAGE)?, PAGE),
        };
        let page = Region { start, layout, cell_size: size };
        let list = &lists.0[size / WORD];
        // SAFETY: the page is new, so its slots are unused.
        let link = |next, slot: NonNull<Header>| unsafe { Free::write(slot.cast(), size, next) };
        list.set(page.slots().skip(1).rfold(list.get(), link));
        Ok(page)
    }

    fn system(&self, layout: Layout) -> Result<NonNull<u8>, OutOfMemory> {
        self.check_room(layout.size())?;
        // SAFETY: every caller asks for at least two words.
        NonNull::new(unsafe { alloc::alloc(layout) }).ok_or(OutOfMemory)
    }
}

/// The heap has swept every cell by now, which leaves only pages with no owner.
impl Drop for Allocator {
    fn drop(&mut self) {
        let buffer_pages = self.buffer_pages.take().into_iter().map(|page| (page.start, page.layout));
        let spare_pages = self.spare_pages.take().into_iter().map(|start| (start, PAGE));
        for (start, layout) in buffer_pages.chain(spare_pages) {
            // SAFETY: each page came from the system with this layout, and is in one list.
            unsafe { alloc::dealloc(start.as_ptr(), layout) };
        }
    }
}

impl Region {
    #[inline]
    fn slots(self) -> impl DoubleEndedIterator<Item = NonNull<Header>> + ExactSizeIterator {
        // SAFETY: the offset is inside the region.
        (0..self.layout.size() / self.cell_size)
            .map(move |slot| unsafe { self.start.add(slot * self.cell_size) }.cast())
    }
}

impl FreeLists {
    #[inline(always)]
    fn pop(&self, size: usize) -> Option<NonNull<u8>> {
        let list = self.0.get(size / WORD)?;
        let first = NonNull::new(list.get())?;
        // SAFETY: a free list holds only `Free`s.
        list.set(unsafe { first.as_ref() }.next);
        Some(first.cast())
    }

    /// # Safety
    /// The slot is `size` bytes and unused.
    #[inline(always)]
    unsafe fn push(&self, slot: NonNull<u8>, size: usize) {
        let list = &self.0[size / WORD];
        // SAFETY: the caller's promise.
        list.set(unsafe { Free::write(slot, size, list.get()) });
    }
}

impl Free {
    /// # Safety
    /// The slot is `size` bytes, at least two words, and unused.
    #[inline(always)]
    unsafe fn write(slot: NonNull<u8>, size: usize, next: *mut Free) -> *mut Free {
        // SAFETY: the caller's promise.
        unsafe {
            if SELF_CHECKS {
                slot.write_bytes(0xDB, size);
            }
            slot.cast().write(Free { header: Header::new(CellKind::Free, 0, 0, 0), next });
        }
        slot.cast().as_ptr()
    }
}

const fn page_layout(bytes: usize) -> Layout {
    match Layout::from_size_align(bytes, 2 * WORD) {
        Ok(layout) => layout,
        Err(_) => unreachable!(),
    }
}

#[inline]
fn is_small(layout: Layout) -> bool {
    layout.size().max(WORD) <= POOLED && layout.align() <= PAGE.align()
}

/// What the system was asked for, when a buffer of this layout came from it.
#[inline]
fn system_layout(layout: Layout) -> Layout {
    Layout::from_size_align(buffer_size(layout), layout.align()).expect("the buffer was allocated with it")
}

/// A multiple of the alignment, so that every slot of a page is aligned.
#[inline]
fn buffer_size(layout: Layout) -> usize {
    // The alignment is a power of two, so this needs no division.
    (layout.size().max(size_of::<Free>()) + layout.align() - 1) & !(layout.align() - 1)
}
