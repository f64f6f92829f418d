//! The loops over arrays that are under way, so that each can keep its place while its array changes.
//!
//! A loop has a *cursor*, and an array links the cursors of its own loops. So a change costs time only for those, however
//! deep the stack is and however many tasks wait. Cursors also form chains, from an inner loop to the one round it: one
//! chain of the loops that are running, and one for each group of loops that is suspended, as while a call waits.
//!
//! # Invariants
//! Those of [`value`](super), and:
//! 1. A cursor stays where it is until the heap is dropped. It is in exactly one chain: the running one, that of one
//!    [`SuspendedLoops`], or the free list.
//! 2. A cursor that is not free is in the list of its array, which has the flag `LOOPED` exactly while that list is not
//!    empty. If the collector frees the array first, the cursor has no array from then on.
//! 3. The arrays of running loops are roots. Whoever has suspended loops keeps their arrays alive.

use std::cell::{Cell, RefCell};
use std::num::NonZeroU32;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::memory::cell::{self, ArrayCell, flag};
use crate::{Array, Change, Heap, OutOfMemory, Progress};

/// How many cursors are allocated at a time.
const CHUNK: usize = 32;
/// Stands for the position of a loop that has elements to skip. It is past the end of any array, so the interpreter
/// notices it on the way out of the loop, and an ordinary turn has nothing more to test.
pub(crate) const SKIPPING: usize = usize::MAX;

pub(crate) type Link = Cell<Option<NonNull<Cursor>>>;

#[derive(Default)]
pub struct Cursor {
    /// The word of the array, or 0 if that has been freed.
    pub array: Cell<u64>,
    /// The position of the next element, or [`SKIPPING`].
    pub next: Cell<usize>,
    /// In the loop of an `emit`, the handler that is running, which may have unbound itself. Otherwise it is 0.
    pub handler: Cell<u64>,
    /// The address of the stack frame that runs the loop.
    frame: Cell<usize>,
    pub(crate) outer: Link,
    /// Its neighbours in the array's list.
    before: Link,
    after: Link,
    /// It is used only while `next` is [`SKIPPING`].
    skipping: RefCell<Progress>,
    /// Its position among all the heap's cursors.
    number: u32,
}

pub(crate) struct Cursors {
    pub innermost: Link,
    free: Link,
    chunks: RefCell<Vec<Vec<Cursor>>>,
    /// Tells this heap's suspended loops from those of another.
    heap_number: NonZeroU32,
}

/// The loops of a heap.
#[derive(Clone, Copy)]
pub struct Loops<'h>(&'h Heap);

/// Loops that are not running. They follow their arrays until they are resumed or closed.
#[must_use]
pub struct SuspendedLoops {
    /// The number of a cursor.
    innermost: u32,
    heap_number: NonZeroU32,
}

// SAFETY: the pointers are to cursors of one heap, which go with it to another thread.
unsafe impl Send for Cursors {}

impl Default for Cursors {
    fn default() -> Self {
        static HEAPS: AtomicU32 = AtomicU32::new(0);
        let heap_number = NonZeroU32::MIN.saturating_add(HEAPS.fetch_add(1, Ordering::Relaxed));
        Self { innermost: Link::default(), free: Link::default(), chunks: RefCell::default(), heap_number }
    }
}

impl Heap {
    #[inline(always)]
    pub fn loops(&self) -> Loops<'_> {
        Loops(self)
    }
}

impl<'h> Loops<'h> {
    /// Whether [`Loops::open`] has a cursor to use.
    #[inline(always)]
    pub fn has_room(self) -> bool {
        self.0.cursors.free.get().is_some()
    }

    /// Begins a loop at either end of an array. It is then the innermost that is running.
    ///
    /// # Safety
    /// There is room, and `array` is an array of this heap.
    #[inline(always)]
    pub unsafe fn open(self, array: u64, at_end: bool, frame: usize) {
        // SAFETY: the caller's promise, and cursors never move.
        unsafe {
            let (link, cell) = (self.0.cursors.free.get(), cell::cell::<ArrayCell>(array));
            let cursor = link.unwrap_unchecked().as_ref();
            self.0.cursors.free.set(cursor.outer.replace(self.0.cursors.innermost.replace(link)));
            cursor.array.set(array);
            cursor.next.set(if at_end { cell.len.get() } else { 0 });
            cursor.handler.set(0);
            cursor.frame.set(frame);
            cursor.before.set(None);
            cursor.after.set(cell.loops.replace(link));
            match cursor.after.get() {
                Some(after) => after.as_ref().before.set(link),
                None => _ = cell.header.raise(flag::LOOPED),
            }
        }
    }

    /// # Safety
    /// A loop is running.
    #[inline(always)]
    pub unsafe fn innermost(self) -> &'h Cursor {
        // SAFETY: the caller's promise, and cursors never move.
        unsafe { self.0.cursors.innermost.get().unwrap_unchecked().as_ref() }
    }

    /// Ends the innermost loop.
    ///
    /// # Safety
    /// A loop is running, and it is not [skipping](Cursor::is_skipping).
    #[inline(always)]
    pub unsafe fn close(self) {
        // SAFETY: the caller's promise. The array of a running loop is alive, and has the cursor in its list.
        unsafe {
            let cursor = self.innermost();
            cursor.leave_array();
            self.0.cursors.innermost.set(cursor.outer.replace(self.0.cursors.free.replace(Some(cursor.into()))));
        }
    }

    /// Takes the `count` innermost loops out of those that are running, for a call that waits inside them.
    ///
    /// # Safety
    /// The code that is running those loops takes no further turn of them until they are resumed.
    #[inline]
    pub unsafe fn suspend(self, count: usize) -> Option<SuspendedLoops> {
        let outermost = self.chain(self.0.cursors.innermost.get()).nth(count.checked_sub(1)?)?;
        let innermost = self.at(self.0.cursors.innermost.replace(outermost.outer.take())?);
        Some(SuspendedLoops { innermost: innermost.number, heap_number: self.0.cursors.heap_number })
    }

    /// Makes a call's loops the innermost that are running.
    ///
    /// # Safety
    /// Their arrays have not been freed.
    #[inline]
    pub unsafe fn resume(self, loops: SuspendedLoops, frame: usize) {
        let innermost = self.innermost_of(&loops);
        let cursors = self.chain(Some(innermost)).inspect(|cursor| cursor.frame.set(frame));
        if let Some(outermost) = cursors.last() {
            outermost.outer.set(self.0.cursors.innermost.replace(Some(innermost)));
        }
    }

    /// The progress of each of a call's loops, outermost first.
    pub fn progress(self, loops: &SuspendedLoops) -> Vec<Progress> {
        let mut all: Vec<Progress> = self.chain(Some(self.innermost_of(loops))).map(Cursor::progress).collect();
        all.reverse();
        all
    }

    /// Adds cursors for more loops.
    #[cold]
    pub fn make_room(self) {
        let first = self.0.cursors.chunks.borrow().len() * CHUNK;
        let numbers = (first..first + CHUNK).map(|number| u32::try_from(number).expect("memory runs out first"));
        let chunk: Vec<Cursor> = numbers.map(|number| Cursor { number, ..Cursor::default() }).collect();
        for cursor in &chunk {
            cursor.outer.set(self.0.cursors.free.replace(Some(cursor.into())));
        }
        self.0.allocator.count_allocated(size_of_val(&*chunk));
        self.0.cursors.chunks.borrow_mut().push(chunk);
    }

    /// Takes the innermost loop on to its next element, and gives the position of that.
    pub fn advance(self) -> Option<usize> {
        let cursor = self.at(self.0.cursors.innermost.get()?);
        // SAFETY: the array of a running loop is alive.
        let len = unsafe { Array::from_word(self.0, cursor.array.get()) }.len();
        cursor.update(self.0, |progress| progress.advance(len))
    }

    /// Ends the innermost loop, even if it has elements to skip.
    ///
    /// # Safety
    /// The code that is running it takes no further turn of it.
    pub unsafe fn close_any(self) {
        // SAFETY: the caller's promise.
        if let Some(loops) = unsafe { self.suspend(1) } {
            self.close_suspended(loops);
        }
    }

    /// How many running loops belong to the stack frames from this address up.
    pub fn count_from(self, frame: usize) -> usize {
        self.chain(self.0.cursors.innermost.get()).take_while(|cursor| cursor.frame.get() >= frame).count()
    }

    /// Ends the loops of the stack frames from this address up, which an error has left.
    ///
    /// # Safety
    /// No code goes on in those frames.
    #[cold]
    pub unsafe fn close_from(self, frame: usize) {
        while self.0.cursors.innermost.get().is_some_and(|cursor| self.at(cursor).frame.get() >= frame) {
            // SAFETY: the caller's promise.
            unsafe { self.close_any() };
        }
    }

    /// Begins loops that are suspended from the start, outermost first, each at a place that it had reached before.
    pub fn open_suspended(self, places: Vec<(Array<'_>, Progress)>) -> Option<SuspendedLoops> {
        let count = places.len();
        for (array, mut reached) in places {
            assert!(std::ptr::eq(array.0.heap, self.0), "an array of another heap");
            // A save may say anything, and an edit may have shortened the array.
            reached.index = reached.index.min(array.len());
            reached.visited.truncate(array.len() - reached.index);
            if !self.has_room() {
                self.make_room();
            }
            // SAFETY: there is room, the array is of this heap, and its loop is then running.
            let cursor = unsafe {
                self.open(array.word(), false, 0);
                self.innermost()
            };
            cursor.update(self.0, |progress| *progress = reached);
        }
        // SAFETY: these loops have just been opened, and no code is running them.
        unsafe { self.suspend(count) }
    }

    pub fn close_suspended(self, loops: SuspendedLoops) {
        let mut next = Some(self.innermost_of(&loops));
        while let Some(link) = next {
            let cursor = self.at(link);
            cursor.update(self.0, |progress| progress.visited.clear());
            if cursor.array.get() != 0 {
                // SAFETY: a cursor that has an array is in its list.
                unsafe { cursor.leave_array() };
            }
            next = cursor.outer.replace(self.0.cursors.free.replace(Some(link)));
        }
    }

    #[inline]
    fn innermost_of(self, loops: &SuspendedLoops) -> NonNull<Cursor> {
        assert!(loops.heap_number == self.0.cursors.heap_number, "the loops of another heap");
        let number = loops.innermost as usize;
        NonNull::from(&self.0.cursors.chunks.borrow()[number / CHUNK][number % CHUNK])
    }

    /// The references that the running loops hold.
    pub(crate) fn roots(self) -> impl Iterator<Item = u64> {
        self.chain(self.0.cursors.innermost.get()).flat_map(|cursor| [cursor.array.get(), cursor.handler.get()])
    }

    #[inline]
    fn chain(self, innermost: Option<NonNull<Cursor>>) -> impl Iterator<Item = &'h Cursor> {
        // SAFETY: cursors never move, and live as long as the heap.
        std::iter::successors(innermost, |cursor| unsafe { cursor.as_ref() }.outer.get())
            .map(move |cursor| self.at(cursor))
    }

    #[inline]
    fn at(self, cursor: NonNull<Cursor>) -> &'h Cursor {
        // SAFETY: cursors never move, and live as long as the heap.
        unsafe { cursor.as_ref() }
    }
}

impl Cursor {
    /// Whether the loop has elements to skip, and so needs [`Loops::advance`] and [`Loops::close_any`].
    #[inline(always)]
    pub fn is_skipping(&self) -> bool {
        self.next.get() == SKIPPING
    }

    /// Whether it has not got as far as the loop round it.
    #[inline(always)]
    pub fn is_before_outer(&self) -> bool {
        // SAFETY: cursors never move, and all live equally long.
        self.outer.get().is_some_and(|outer| self.next.get() < unsafe { outer.as_ref() }.next.get())
    }

    fn progress(&self) -> Progress {
        if self.is_skipping() {
            self.skipping.borrow().clone()
        } else {
            Progress { index: self.next.get(), ..Progress::default() }
        }
    }

    /// Changes the loop's progress, and counts the memory that this takes or gives back.
    fn update<R>(&self, heap: &Heap, change: impl FnOnce(&mut Progress) -> R) -> R {
        let mut progress = self.skipping.borrow_mut();
        if !self.is_skipping() {
            progress.index = self.next.get();
        }
        let old_bytes = progress.visited.capacity();
        let result = change(&mut progress);
        if progress.visited.is_empty() {
            progress.visited.shrink_to_fit();
            self.next.set(progress.index);
        } else {
            self.next.set(SKIPPING);
        }
        heap.count_outside(old_bytes, progress.visited.capacity());
        result
    }

    /// # Safety
    /// It is in the list of an array.
    #[inline(always)]
    unsafe fn leave_array(&self) {
        let (before, after) = (self.before.get(), self.after.get());
        // SAFETY: the caller's promise, and cursors never move.
        unsafe {
            let cell = cell::cell::<ArrayCell>(self.array.get());
            match before {
                Some(before) => before.as_ref().after.set(after),
                None => cell.loops.set(after),
            }
            match after {
                Some(after) => after.as_ref().before.set(before),
                None if before.is_none() => cell.header.lower(flag::LOOPED),
                None => {}
            }
        }
    }
}

impl<'h> Array<'h> {
    /// Moves the place of each loop over the array. If it fails, none has moved.
    pub(super) fn adjust_loops(self, change: Change<'_>) -> Result<(), OutOfMemory> {
        let heap = self.0.heap;
        if let Change::Store(_) = change {
            return Ok(());
        }
        if let Change::Rearrange(sources) = change {
            heap.check_room(self.cursors().count().saturating_mul(sources.len()))?;
        }
        if let Change::Swap(a, b) = change {
            heap.check_room(self.cursors().count().saturating_mul(a.abs_diff(b)))?;
        }
        self.cursors().for_each(|cursor| cursor.update(heap, |progress| progress.follow(change)));
        Ok(())
    }

    /// For an array that is being freed while suspended loops still go over it.
    pub(super) fn abandon_loops(self) {
        self.cursors().for_each(|cursor| cursor.array.set(0));
    }

    fn cursors(self) -> impl Iterator<Item = &'h Cursor> {
        let at = move |link: &Link| link.get().map(|cursor| self.0.heap.loops().at(cursor));
        std::iter::successors(at(&self.cell().loops), move |cursor| at(&cursor.after))
    }
}
