//! Where the fields that machine code reads and writes are, in bytes. It does to them what the functions of [`cell`](super::cell)
//! and the interpreter's handlers do, so a change to one of those must be made in `bpvm-jit` too.

use std::mem::offset_of;

use super::allocator::POOLED;
use super::cell::{ArrayCell, ClosureCell, FunctionCell, Header, Slot, StringCell};
use super::collector::{EPOCH, Phase, SCANNED};
use crate::value::loops::{Cursor, SKIPPING};
use crate::{Class, Heap, WORD};

pub const HEADER_KIND: usize = offset_of!(Header, kind);
pub const HEADER_COLOR: usize = offset_of!(Header, color);
pub const HEADER_STATE: usize = offset_of!(Header, state);
pub const HEADER_FLAGS: usize = offset_of!(Header, flags);
pub const HEADER_TAG: usize = offset_of!(Header, tag);

pub const SLOT_CLASS: usize = offset_of!(Slot, class);
pub const SLOT_DATA: usize = offset_of!(Slot, data);
pub const SLOT_SERIAL: usize = offset_of!(Slot, serial);

pub const STRING_LEN: usize = offset_of!(StringCell, len);

pub const ARRAY_LEN: usize = offset_of!(ArrayCell, len);
pub const ARRAY_DATA: usize = offset_of!(ArrayCell, data);
pub const ARRAY_CAPACITY: usize = offset_of!(ArrayCell, capacity);
pub const ARRAY_FRONT: usize = offset_of!(ArrayCell, front);
pub const ARRAY_LOOPS: usize = offset_of!(ArrayCell, loops);

pub const FUNCTION_RECEIVER: usize = offset_of!(FunctionCell, receiver);
pub const FUNCTION_SELECTOR: usize = offset_of!(FunctionCell, selector);
pub const FUNCTION_RECORD: usize = offset_of!(FunctionCell, record);
pub const CLOSURE_DATA: usize = offset_of!(ClosureCell, data);

pub const CURSOR_ARRAY: usize = offset_of!(Cursor, array);
pub const CURSOR_NEXT: usize = offset_of!(Cursor, next);
pub const CURSOR_HANDLER: usize = offset_of!(Cursor, handler);
pub const CURSOR_OUTER: usize = offset_of!(Cursor, outer);
pub const CURSOR_FRAME: usize = offset_of!(Cursor, frame);
pub const CURSOR_BEFORE: usize = offset_of!(Cursor, before);
pub const CURSOR_AFTER: usize = offset_of!(Cursor, after);
/// The position of a cursor that [is skipping](Cursor::is_skipping).
pub const CURSOR_SKIPPING: usize = SKIPPING;

pub const CLASS_DEFAULT_OBJECT: usize = offset_of!(Class, default_object);
/// This and the next four are each an [`ExposedVec`](crate::ExposedVec).
pub const CLASS_USER_TABLE: usize = offset_of!(Class, user_table);
pub const CLASS_LINEAGE: usize = offset_of!(Class, lineage);
pub const CLASS_INTERFACES: usize = offset_of!(Class, interfaces);
pub const CLASS_FOLD_ENTRIES: usize = offset_of!(Class, folds.entries);
pub const CLASS_FOLD_CONSTANTS: usize = offset_of!(Class, folds.constants);

pub const HEAP_ALLOCATED: usize = offset_of!(Heap, allocator.allocated);
pub const HEAP_COLLECTION_DUE_AT: usize = offset_of!(Heap, collector.due_at);
pub const HEAP_OBJECTS_CREATED: usize = offset_of!(Heap, objects_created);
pub const HEAP_INNERMOST_CURSOR: usize = offset_of!(Heap, cursors.innermost);
pub const HEAP_FREE_CURSOR: usize = offset_of!(Heap, cursors.free);
/// One byte, which is [`MARKING`] while the barrier is needed.
pub const HEAP_PHASE: usize = offset_of!(Heap, collector.phase);
/// One byte. A cell is white if the [`COLOR_EPOCH`] bit of its colour differs from it.
pub const HEAP_EPOCH: usize = offset_of!(Heap, collector.epoch);

pub const MARKING: u8 = Phase::Marking as u8;
pub const COLOR_EPOCH: u8 = EPOCH;
/// A new cell's colour is this and the epoch.
pub const COLOR_SCANNED: u8 = SCANNED;

/// In a free cell, the address of the next.
pub const FREE_NEXT: usize = offset_of!(super::allocator::Free, next);

/// Where in the heap the first free cell of a size is, if that size has a free list.
pub fn free_list(cell_bytes: usize) -> Option<usize> {
    let is_pooled = (1..=POOLED).contains(&cell_bytes);
    is_pooled.then_some(offset_of!(Heap, allocator.free_cells) + cell_bytes / WORD * size_of::<usize>())
}
