//! The layout of each kind of heap cell, for the collector and the interpreter.
//!
//! An object's *slot* is the cell that references point at. Its body starts out right behind it, which costs one
//! allocation and one cache line less than a separate block; a reload moves the body and leaves the slot where it is.
//!
//! # Invariants
//! Those of [`memory`](super). Cells are only ever borrowed shared, so what changes is in a `Cell`.

use std::cell::{Cell, RefCell};
use std::ptr::{self, NonNull};

use bpvm_bytecode::{self_check, self_check_eq};

use crate::value::entries::Entries;
use crate::value::loops::Link;
use crate::{Class, Heap, OutOfMemory, Selector, TypeId, WORD};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum CellKind {
    Free,
    String,
    Object,
    Array,
    Map,
    Boxed,
    Function,
    /// The bytes of long strings. It is no value, and only strings refer to it.
    Text,
}

/// The life of an object. Every other cell is always `Live`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum State {
    Live,
    /// References to it equal `none`, but a running method may still use its body.
    Destroyed,
    /// Its body is gone.
    Released,
}

/// The bits of [`Header::flags`]. Some have a meaning for one kind of cell and another for a second.
pub mod flag {
    /// The cell has something to give back when it is freed.
    pub const OWNS: u8 = 1;
    /// An array or map that belongs to a constant.
    pub const READ_ONLY: u8 = 1 << 1;
    /// A string in which every character is one byte.
    pub const ASCII: u8 = 1 << 2;
    /// An object that a [`WeakOwner`](crate::WeakOwner) wants to hear of when it is marked. The bit is free in objects.
    pub const WATCHED: u8 = ASCII;
    /// An object that has been used as a map key.
    pub const WAS_KEY: u8 = 1 << 3;
    /// An array of handlers that may have an index. It shares a bit that only objects use.
    pub const INDEXED: u8 = WAS_KEY;
    /// The two [`UserFlag`](crate::UserFlag)s of an object.
    pub const FIRST_USER: u8 = 1 << 4;
    pub const SECOND_USER: u8 = 1 << 5;
    /// A function value that names a function of the host.
    pub const HOST: u8 = FIRST_USER;
    /// A function value that is a [`ClosureCell`](super::ClosureCell).
    pub const CLOSURE: u8 = SECOND_USER;
    /// A closure whose captures are in a box, and do not lie behind it.
    pub const MOVED: u8 = WAS_KEY;
    /// A closure that is written in a constant expression. It shares a bit that only arrays and maps use.
    pub const CONSTANT: u8 = READ_ONLY;
    /// A cell that has parked values.
    pub const PARKED: u8 = 1 << 6;
    /// An object whose body is a buffer of its own, and does not lie behind its slot.
    pub const BUFFERED: u8 = 1 << 7;
    /// An array with a loop over it that has a cursor. It shares a bit that only objects with `OWNS` use.
    pub const LOOPED: u8 = BUFFERED;

    /// With any of these flags, a store or a push takes the slow path. Neither moves an element, so loops need no notice.
    pub const GUARDS_STORES: u8 = READ_ONLY | PARKED | INDEXED;
    /// With any of these flags, an insert, a removal or a sort takes the slow path.
    pub const GUARDS_MOVES: u8 = GUARDS_STORES | LOOPED;
}

#[repr(C, align(8))]
pub struct Header {
    pub kind: CellKind,
    pub(crate) color: Cell<u8>,
    pub state: Cell<State>,
    pub(crate) flags: Cell<u8>,
    /// The cell's [`TypeId`]. An object's slot names its class instead, so there this is its [`PinSet`](crate::PinSet).
    pub(crate) tag: Cell<u32>,
}

#[repr(C)]
pub struct Slot {
    pub header: Header,
    pub class: Cell<NonNull<Class>>,
    /// The body, which dangles once it is released.
    pub data: Cell<NonNull<u8>>,
    /// Its place in the order of creation, which it also prints with. Default objects and the globals have 0.
    pub(crate) serial: u64,
}

/// The most bytes that a string holds in its own cell.
pub(crate) const SHORT_TEXT: usize = 128;

/// The text follows, if it is short. The empty string is the word 0, except in an `any`, where that means `none`.
#[repr(C)]
pub struct StringCell {
    pub header: Header,
    pub(crate) len: u32,
    /// 0 until it is needed.
    pub(crate) hash: Cell<u32>,
}

/// A string of more than [`SHORT_TEXT`] bytes, which are a range of a [`TextCell`].
#[repr(C)]
pub(crate) struct LongStringCell {
    pub string: StringCell,
    pub buffer: u64,
    /// Its first byte in the buffer, and the number that its first character has there.
    pub start: u32,
    pub first_char: u32,
    pub chars: u32,
}

/// Its bytes follow, and then their index. See [`text_buffer`](crate::value::text_buffer).
#[repr(C)]
pub(crate) struct TextCell {
    pub header: Header,
    pub capacity: u32,
    /// The bytes that are written.
    pub start: Cell<u32>,
    pub end: Cell<u32>,
    /// How much its text has grown by joining.
    pub added: Cell<u32>,
    /// The bytes of the long parts that have been copied out of it.
    pub copied: Cell<usize>,
}

#[repr(C)]
pub struct ArrayCell {
    pub header: Header,
    pub len: Cell<usize>,
    pub data: Cell<NonNull<u8>>,
    /// The room for elements from `data` on.
    pub capacity: Cell<usize>,
    /// The room for elements before `data`.
    pub(crate) front: Cell<usize>,
    /// The first cursor of the loops over it.
    pub(crate) loops: Link,
}

#[repr(C)]
pub struct MapCell {
    pub header: Header,
    pub(crate) entries: RefCell<Entries>,
}

/// What an `any` points at when its value is not a cell itself, such as an `int` or a struct. The value follows.
#[repr(C)]
pub struct BoxCell {
    pub header: Header,
    pub(crate) data: Cell<NonNull<u8>>,
}

/// A function value. It holds a name and no code, so it always runs the current version.
#[repr(C)]
pub struct FunctionCell {
    pub header: Header,
    /// The object of a bound method or of a closure that uses `self`, or 0. The value equals `none` once that is destroyed.
    pub receiver: Cell<u64>,
    pub selector: Cell<Selector>,
    /// The type of a closure's captures. In any other function value it means nothing.
    pub record: Cell<TypeId>,
}

/// A function value with the flag `CLOSURE`. Its captures follow, until a reload moves them.
#[repr(C)]
pub struct ClosureCell {
    pub function: FunctionCell,
    pub data: Cell<NonNull<u8>>,
}

/// A function value with the selector [`Selector::STARTER`].
#[repr(C)]
pub(crate) struct StarterCell {
    pub function: FunctionCell,
    /// An `async` function value, which is no starter.
    pub started: u64,
}

/// A type whose first field is a [`Header`] of this kind.
pub trait CellType {
    const KIND: CellKind;
}

macro_rules! cell_types {
    ($($cell:ty: $kind:ident),*) => { $(impl CellType for $cell { const KIND: CellKind = CellKind::$kind; })* };
}

cell_types!(Slot: Object, StringCell: String, ArrayCell: Array, MapCell: Map, BoxCell: Boxed, FunctionCell: Function);
cell_types!(LongStringCell: String, TextCell: Text, ClosureCell: Function, StarterCell: Function);

/// The header of a cell.
///
/// # Safety
/// `word` is a reference other than 0, and the cell outlives `'a`.
#[inline(always)]
pub unsafe fn header<'a>(word: u64) -> &'a Header {
    self_check!(word != 0 && word.is_multiple_of(8));
    // SAFETY: the caller's promise.
    let header = unsafe { address::<Header>(word).as_ref_unchecked() };
    self_check!(header.kind != CellKind::Free, "a reference to a freed cell");
    header
}

/// A cell of a known kind.
///
/// # Safety
/// As for [`header`], and the cell is a `T`.
#[inline(always)]
pub unsafe fn cell<'a, T: CellType>(word: u64) -> &'a T {
    // SAFETY: the caller's promise.
    unsafe {
        self_check_eq!(header(word).kind, T::KIND);
        address::<T>(word).as_ref_unchecked()
    }
}

/// The text of a string.
///
/// # Safety
/// `word` is a string, and its cell outlives `'a`.
#[inline(always)]
pub unsafe fn text<'a>(word: u64) -> &'a str {
    if word == 0 {
        return "";
    }
    // SAFETY: a string has `len` bytes, in its cell or its buffer. They were copied from a `str` and never change.
    unsafe {
        let string = cell::<StringCell>(word);
        let bytes = if string.is_long() {
            let long = cell::<LongStringCell>(word);
            buffer_bytes(long.buffer).add(long.start as usize).as_ptr()
        } else {
            address::<StringCell>(word).add(1).cast::<u8>()
        };
        str::from_utf8_unchecked(std::slice::from_raw_parts(bytes, string.len as usize))
    }
}

/// Whether two strings have the same text. Short ones are compared a word at a time, with no call.
///
/// # Safety
/// Both words are strings.
#[inline(always)]
pub unsafe fn same_text(a: u64, b: u64) -> bool {
    if a == b || a == 0 || b == 0 {
        return a == b;
    }
    // SAFETY: the caller's promise. The bytes of a short string are padded with zeros to whole words.
    unsafe {
        let (first, second) = (cell::<StringCell>(a), cell::<StringCell>(b));
        if first.len != second.len {
            return false;
        }
        if first.is_long() {
            return text(a) == text(b);
        }
        let word_at =
            |string: u64, position: usize| address::<StringCell>(string).add(1).cast::<u64>().add(position).read();
        (0..(first.len as usize).div_ceil(WORD)).all(|position| word_at(a, position) == word_at(b, position))
    }
}

/// Where the bytes of a text buffer begin.
///
/// # Safety
/// `word` is a text buffer.
#[inline(always)]
pub(crate) unsafe fn buffer_bytes(word: u64) -> NonNull<u8> {
    // SAFETY: the caller's promise, and the bytes follow the cell.
    unsafe { NonNull::new_unchecked(address::<TextCell>(word).add(1).cast()) }
}

/// Whether an object reference or an `any` is `none` or a destroyed object.
///
/// # Safety
/// `word` is a reference.
#[inline(always)]
pub unsafe fn is_gone(word: u64) -> bool {
    // SAFETY: the caller's promise.
    word == 0 || unsafe { header(word) }.state.get() != State::Live
}

/// Whether a closure with captures of this many bytes can be made with no call, and no collection is due.
#[inline(always)]
pub fn closure_fits_at_once(heap: &Heap, bytes: usize) -> bool {
    !heap.collection_is_due() && heap.allocator.has_cell((size_of::<ClosureCell>() + bytes).next_multiple_of(WORD))
}

/// The same for an [array of one element](crate::Array::new_cell) of this many bytes.
#[inline(always)]
pub fn cell_fits_at_once(heap: &Heap, bytes: usize) -> bool {
    !heap.collection_is_due() && heap.allocator.has_cell((size_of::<ArrayCell>() + bytes).next_multiple_of(WORD))
}

#[inline(always)]
pub(crate) fn address<T>(word: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(word as usize)
}

#[inline(always)]
pub(crate) fn word_of<T>(cell: NonNull<T>) -> u64 {
    cell.as_ptr().expose_provenance() as u64
}

impl Header {
    #[inline(always)]
    pub(crate) fn new(kind: CellKind, color: u8, flags: u8, tag: u32) -> Self {
        Self { kind, color: color.into(), state: State::Live.into(), flags: flags.into(), tag: tag.into() }
    }

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.flags.get() & flag != 0
    }

    /// Whether the cell has an entry in the table of parked values.
    #[inline(always)]
    pub(crate) fn has_parked(&self) -> bool {
        self.has(flag::PARKED)
    }

    /// Sets a flag, and says whether it was clear.
    #[inline(always)]
    pub(crate) fn raise(&self, flag: u8) -> bool {
        self.flags.replace(self.flags.get() | flag) & flag == 0
    }

    #[inline(always)]
    pub(crate) fn lower(&self, flag: u8) {
        self.flags.set(self.flags.get() & !flag);
    }

    #[inline(always)]
    pub(crate) fn ty(&self) -> TypeId {
        self_check!(self.kind != CellKind::Object);
        TypeId(self.tag.get())
    }
}

impl StringCell {
    #[inline(always)]
    pub(crate) fn is_long(&self) -> bool {
        self.len as usize > SHORT_TEXT
    }
}

impl Slot {
    /// The class, which outlives its instances.
    #[inline(always)]
    pub fn class(&self) -> &Class {
        // SAFETY: a class keeps its address across reloads, and one that removes it first moves every slot off it.
        unsafe { self.class.get().as_ref() }
    }
}

impl Heap {
    /// Allocates a cell followed by `extra` bytes. `build` gets its header and the address of those bytes.
    #[inline(always)]
    pub(crate) fn new_cell<T: CellType>(
        &self,
        extra: usize,
        flags: u8,
        tag: u32,
        build: impl FnOnce(Header, NonNull<u8>) -> T,
    ) -> Result<u64, OutOfMemory> {
        let cell = self.allocator.cell((size_of::<T>() + extra).next_multiple_of(WORD))?.cast::<T>();
        // SAFETY: the allocation has room for the cell and the extra bytes.
        unsafe { cell.write(build(Header::new(T::KIND, self.collector.black(), flags, tag), cell.add(1).cast())) };
        Ok(word_of(cell))
    }
}
