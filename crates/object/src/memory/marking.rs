//! Marking cells, and the barriers that keep the snapshot whole while scripts run.
//!
//! See [`collector`](super::collector) for the invariants.

use std::ptr::NonNull;

use super::cell::{
    self, ArrayCell, BoxCell, CellKind, ClosureCell, FunctionCell, Header, LongStringCell, MapCell, Slot, StarterCell,
    State, StringCell, flag,
};
use super::collector::EPOCH;
use crate::{Array, Heap, Selector, WORD};

impl Heap {
    /// The barrier: keeps a reference's cell for the rest of this cycle.
    ///
    /// # Safety
    /// `word` is a reference.
    #[inline(always)]
    pub unsafe fn shade(&self, word: u64) {
        if self.is_marking() {
            // SAFETY: the caller's promise.
            unsafe { self.shade_out_of_line(word) };
        }
    }

    /// Whether [`Heap::shade`] would do anything.
    ///
    /// # Safety
    /// `word` is a reference.
    #[inline(always)]
    pub unsafe fn needs_shading(&self, word: u64) -> bool {
        // SAFETY: the caller's promise.
        self.is_marking() && word != 0 && unsafe { cell::header(word) }.color.get() & EPOCH != self.collector.epoch
    }

    /// The barrier for a value or body, whose references are at these word positions.
    ///
    /// # Safety
    /// The words at those positions are references.
    #[inline]
    pub unsafe fn shade_block(&self, block: NonNull<u8>, references: &[u32]) {
        if self.is_marking() {
            // SAFETY: the caller's promise.
            unsafe { self.mark_block(&mut self.collector.gray.borrow_mut(), block, references) };
        }
    }

    /// The barrier for a whole cell, before its references move or go. It costs a scan at most once a cycle.
    ///
    /// # Safety
    /// `word` is a reference other than 0.
    #[inline(always)]
    pub(crate) unsafe fn shade_contents(&self, word: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.is_marking() && cell::header(word).color.get() != self.collector.black() {
                self.scan_whole(word);
            }
        }
    }

    /// The barrier for an array whose elements are about to slide in their buffer, so that there is room for `front` before them.
    /// A scan that is part of the way through moves with them, since finishing it at once could hold up a frame.
    ///
    /// # Safety
    /// `word` is an array.
    pub(crate) unsafe fn follow_slide(&self, word: u64, front: usize) {
        // SAFETY: the caller's promise.
        let array = unsafe { cell::cell::<ArrayCell>(word) };
        let is_gray = self.is_marking() && array.header.color.get() == self.collector.epoch;
        if !is_gray {
            return;
        }
        if array.len.get() <= self.collector.gray.borrow().len() {
            // That is less work than searching the stack.
            // SAFETY: the caller's promise.
            return unsafe { self.scan_whole(word) };
        }
        for (gray, from) in self.collector.gray.borrow_mut().iter_mut() {
            if *gray == word && *from > 0 {
                *from = from.saturating_sub(array.front.get()) + front;
            }
        }
    }

    /// # Safety
    /// `word` is a reference other than 0.
    #[cold]
    #[inline(never)]
    unsafe fn scan_whole(&self, word: u64) {
        // SAFETY: the caller's promise.
        unsafe { self.scan(&mut self.collector.gray.borrow_mut(), word, 0, usize::MAX) };
    }

    /// # Safety
    /// `word` is a reference.
    #[cold]
    #[inline(never)]
    unsafe fn shade_out_of_line(&self, word: u64) {
        // SAFETY: the caller's promise.
        unsafe { self.mark(&mut self.collector.gray.borrow_mut(), word) }
    }

    /// # Safety
    /// `word` is a reference.
    #[inline(always)]
    pub(super) unsafe fn mark(&self, gray: &mut Vec<(u64, usize)>, word: u64) {
        if word == 0 {
            return;
        }
        // SAFETY: the caller's promise.
        let header = unsafe { cell::header(word) };
        if header.color.get() & EPOCH != self.collector.epoch {
            header.color.set(self.collector.epoch);
            gray.push((word, 0));
        }
    }

    /// # Safety
    /// The words at those positions are references.
    #[inline(always)]
    unsafe fn mark_block(&self, gray: &mut Vec<(u64, usize)>, block: NonNull<u8>, references: &[u32]) {
        for &position in references {
            // SAFETY: the caller's promise.
            unsafe { self.mark(gray, block.cast::<u64>().add(position as usize).read()) };
        }
    }

    /// Scans gray cells until there are none, or until that was worth `budget` bytes. It returns what is left of those.
    ///
    /// # Safety
    /// The gray stack holds references.
    pub(super) unsafe fn scan_gray(&self, gray: &mut Vec<(u64, usize)>, mut budget: usize, most: usize) -> usize {
        // Neighbours often have one class. Keeping its layout at hand saves several reads that would wait for each other.
        let (mut known_class, mut references, mut bytes) = (None, &[][..], 0);
        let black = self.collector.black();
        while budget > 0
            && let Some((word, from)) = gray.pop()
        {
            // SAFETY: the caller's promise; the header says what the cell is, and its class where its references are.
            let worth = unsafe {
                let header = cell::header(word);
                if header.color.get() != black && has_only_properties(header) {
                    let slot = cell::cell::<Slot>(word);
                    if known_class != Some(slot.class.get()) {
                        let structure = &slot.class().structure;
                        known_class = Some(slot.class.get());
                        (references, bytes) = (&structure.references[..], size_of::<Slot>() + structure.size);
                    }
                    header.color.set(black);
                    self.mark_block(gray, slot.data.get(), references);
                    bytes
                } else {
                    self.scan(gray, word, from, most)
                }
            };
            budget = budget.saturating_sub(worth);
        }
        budget
    }

    /// Marks what a cell refers to, at most `most` elements of it, and returns the bytes that this was worth.
    ///
    /// # Safety
    /// `word` is a reference other than 0.
    #[inline(always)]
    pub(super) unsafe fn scan(&self, gray: &mut Vec<(u64, usize)>, word: u64, from: usize, most: usize) -> usize {
        // SAFETY: the caller's promise; the header says what the cell is.
        unsafe {
            let header = cell::header(word);
            if header.color.replace(self.collector.black()) == self.collector.black() {
                return WORD;
            }
            // Many cells are short strings, so those are handled here without a call.
            if header.kind == CellKind::String && !cell::cell::<StringCell>(word).is_long() && !header.has_parked() {
                return size_of::<Slot>();
            }
            self.scan_any(gray, word, from, most)
        }
    }

    /// [`Heap::scan`] for any cell that it has just made black.
    ///
    /// # Safety
    /// `word` is a reference other than 0.
    #[inline(never)]
    unsafe fn scan_any(&self, gray: &mut Vec<(u64, usize)>, word: u64, from: usize, most: usize) -> usize {
        // SAFETY: the caller's promise; the header says what the cell is, and its type where its references are.
        unsafe {
            let header = cell::header(word);
            if from == 0 && header.has_parked() {
                self.parking.trace(self, word, |word| self.mark(gray, word));
            }
            // `from` counts the unused room before the first element, so it stays right as an array's front moves.
            let mut scan_elements = |data: NonNull<u8>, front: usize, len: usize, stride: usize, references: &[u32]| {
                let start = from.saturating_sub(front);
                let end = if references.is_empty() { start } else { len.min(start.saturating_add(most)) };
                if !references.is_empty() && end < len {
                    header.color.set(self.collector.epoch);
                    gray.push((word, front + end));
                }
                (start..end).for_each(|index| self.mark_block(gray, data.add(index * stride), references));
                size_of::<ArrayCell>() + end.saturating_sub(start) * stride
            };
            match header.kind {
                CellKind::Array => {
                    let (array, element) = (cell::cell::<ArrayCell>(word), Array::from_word(self, word).element());
                    scan_elements(
                        array.data.get(),
                        array.front.get(),
                        array.len.get(),
                        element.size,
                        &element.references,
                    )
                }
                CellKind::Map => {
                    let entries = cell::cell::<MapCell>(word).entries.borrow();
                    let (data, len, stride, references) = entries.storage();
                    scan_elements(data, 0, len, stride, references)
                }
                CellKind::Object if header.state.get() != State::Released => {
                    let slot = cell::cell::<Slot>(word);
                    let structure = &slot.class().structure;
                    self.mark_block(gray, slot.data.get(), &structure.references);
                    if header.has(flag::WATCHED) {
                        self.note_reached(word);
                    }
                    self.trace_native(structure, slot.data.get(), |word| self.mark(gray, word));
                    size_of::<Slot>() + structure.size
                }
                CellKind::Boxed => {
                    let held = &self.types[header.ty()];
                    self.mark_block(gray, cell::cell::<BoxCell>(word).data.get(), &held.references);
                    size_of::<BoxCell>() + held.size
                }
                CellKind::Function if header.has(flag::CLOSURE) => {
                    let ClosureCell { function, data } = cell::cell(word);
                    let captures = &self.types[function.record.get()];
                    if header.has(flag::MOVED) {
                        // The value of a box lies right behind it.
                        self.mark(gray, cell::word_of(data.get()) - size_of::<BoxCell>() as u64);
                    } else {
                        self.mark_block(gray, data.get(), &captures.references);
                    }
                    size_of::<ClosureCell>() + captures.size
                }
                CellKind::Function => {
                    let function = cell::cell::<FunctionCell>(word);
                    self.mark(gray, function.receiver.get());
                    if function.selector.get() == Selector::STARTER {
                        self.mark(gray, cell::cell::<StarterCell>(word).started);
                    }
                    size_of::<FunctionCell>()
                }
                CellKind::String if cell::cell::<StringCell>(word).is_long() => {
                    self.mark(gray, cell::cell::<LongStringCell>(word).buffer);
                    size_of::<LongStringCell>()
                }
                CellKind::Object | CellKind::String | CellKind::Text | CellKind::Free => size_of::<Slot>(),
            }
        }
    }
}

/// Whether a cell is a living object whose references are all in script properties.
#[inline(always)]
fn has_only_properties(header: &Header) -> bool {
    header.kind == CellKind::Object
        && header.state.get() == State::Live
        && !header.has(flag::OWNS | flag::PARKED | flag::WATCHED)
}
