//! Growable arrays. Elements are stored inline, as bytes of the element type.
//!
//! See [`value`](super) for the invariants. From `data` on, an array has room for `capacity` elements, of which the first
//! `len` are values. [`array_buffer`](super::array_buffer) manages that room.
//!
//! Every change, by linked code too, first tests the array's flags. If one is set, it goes through [`Array::announce`].

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::NonNull;

use bpvm_bytecode::self_check;

use super::Handle;
use super::array_buffer::End;
use super::encoding::copy_value;
use crate::memory::cell::{self, ArrayCell, flag};
use crate::{Fault, Heap, Kind, Object, OutOfMemory, Reference, Str, TypeId, TypeInfo, Typing, Value, WORD};

/// Up to this many elements are shaded one by one.
const FEW_ELEMENTS: usize = 64;
/// Up to this many bytes of a new array's elements lie right behind its cell. That saves making and freeing a buffer.
const BYTES_BEHIND_CELL: usize = 128;

#[derive(Clone, Copy)]
pub struct Array<'h>(pub(super) Handle<'h>);

/// What is about to happen to an array. The positions are in range, with one exception: those of a `sort_by` refer to
/// a copy, and the script's comparison may have shortened the array since that was made.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    /// The element, or a field of it, is overwritten.
    Store(usize),
    /// A push inserts at the length.
    Insert(usize),
    Remove(usize),
    /// The elements at two positions change places.
    Swap(usize, usize),
    Clear,
    /// Each position takes the element that is now at the position given for it. Any other element is removed.
    Rearrange(&'a [usize]),
}

impl<'h> Array<'h> {
    /// An empty array of the array type `ty`.
    #[inline(always)]
    pub fn new(heap: &'h Heap, ty: TypeId, capacity: usize) -> Result<Self, OutOfMemory> {
        let Kind::Array(element) = heap.types[ty].kind else { unreachable!("an array has an array type") };
        let bytes = capacity.saturating_mul(heap.types[element].size.max(1));
        let (bytes, room) = if bytes <= BYTES_BEHIND_CELL { (bytes, capacity) } else { (0, 0) };
        let word = heap.new_cell(bytes, 0, ty.0, |header, data| {
            let data = if room > 0 { data } else { NonNull::<u64>::dangling().cast() };
            let (len, front, loops) = Default::default();
            ArrayCell { header, len, data: data.into(), capacity: room.into(), front, loops }
        })?;
        let array = Self(Handle { heap, word });
        array.set_capacity(capacity)?;
        Ok(array)
    }

    /// An array of one element, in one allocation.
    pub fn of_one(heap: &'h Heap, ty: TypeId, value: &Value<'_>) -> Result<Self, Fault> {
        let Kind::Array(element) = heap.types[ty].kind else { unreachable!("an array has an array type") };
        let (words, size) = (heap.encode(element, value)?, heap.types[element].size);
        // SAFETY: the words are a value of the element type.
        Ok(unsafe { Self::new_cell(heap, ty, size, |data| copy_value(&words, data, size))? })
    }

    /// [`Array::of_one`], for the variables that closures share. The element lies right behind the array's cell until it
    /// has to grow.
    ///
    /// # Safety
    /// `ty` is an array type whose elements take at most `bytes`, and `fill` writes one. It has room for whole words.
    #[inline(always)]
    pub unsafe fn new_cell(
        heap: &'h Heap,
        ty: TypeId,
        bytes: usize,
        fill: impl FnOnce(NonNull<u8>),
    ) -> Result<Self, OutOfMemory> {
        let word = heap.new_cell(bytes, 0, ty.0, |header, data| {
            fill(data);
            let (front, loops) = Default::default();
            ArrayCell { header, len: 1.into(), data: data.into(), capacity: 1.into(), front, loops }
        })?;
        Ok(Self(Handle { heap, word }))
    }

    #[inline]
    pub fn collect(
        heap: &'h Heap,
        ty: TypeId,
        items: impl Iterator<Item = Result<Value<'h>, Fault>>,
    ) -> Result<Self, Fault> {
        heap.typing().collect(ty, items)
    }

    /// A `[string]` of these texts, with room for `capacity` at first.
    #[inline(always)]
    pub fn of_texts<'t>(
        heap: &'h Heap,
        ty: TypeId,
        capacity: usize,
        texts: impl Iterator<Item = &'t str>,
    ) -> Result<Self, OutOfMemory> {
        let array = Self::new(heap, ty, capacity)?;
        assert_eq!(array.element_type(), TypeId::STRING);
        for (position, text) in texts.enumerate() {
            if position == array.cell().capacity.get() {
                array.reserve_at(End::Back)?;
            }
            let word = Str::new(heap, text)?.word();
            // SAFETY: there is room for one more string.
            unsafe { array.cell().data.get().cast::<u64>().add(position).write(word) };
            array.cell().len.set(position + 1);
        }
        Ok(array)
    }

    /// The elements of a `[string]`, or nothing for another array.
    #[inline(always)]
    pub fn strings(self) -> Option<impl Iterator<Item = Str<'h>>> {
        let string_at = move |index: usize| {
            // SAFETY: the index is in range, and the elements are strings.
            (index < self.len())
                .then(|| unsafe { Str::from_word(self.0.heap, self.cell().data.get().cast().add(index).read()) })
        };
        (self.element_type() == TypeId::STRING).then(|| (0..self.len()).map_while(string_at))
    }

    /// `count` plain copies of a value.
    #[inline]
    pub fn filled(heap: &'h Heap, ty: TypeId, value: &Value<'_>, count: usize) -> Result<Self, Fault> {
        let array = Self::new(heap, ty, count)?;
        let (words, size) = (heap.encode(array.element_type(), value)?, array.element().size);
        // SAFETY: there is room for `count` elements.
        unsafe {
            match size {
                0 => {}
                1 => array.at(0).write_bytes(words[0] as u8, count),
                WORD => {
                    std::slice::from_raw_parts_mut(array.at(0).cast().as_ptr(), count).fill(MaybeUninit::new(words[0]))
                }
                _ => (0..count).for_each(|index| copy_value(&words, array.cell().data.get().add(index * size), size)),
            }
        }
        array.cell().len.set(count);
        Ok(array)
    }

    /// # Safety
    /// `word` is an array of this heap.
    #[inline]
    pub unsafe fn from_word(heap: &'h Heap, word: u64) -> Self {
        Self(Handle { heap, word })
    }

    #[inline]
    pub fn word(self) -> u64 {
        self.0.word
    }

    #[inline]
    pub fn ty(self) -> TypeId {
        self.cell().header.ty()
    }

    #[inline]
    pub fn element_type(self) -> TypeId {
        let Kind::Array(element) = self.0.heap.types[self.ty()].kind else {
            unreachable!("an array has an array type")
        };
        element
    }

    #[inline]
    pub fn len(self) -> usize {
        self.cell().len.get()
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Value<'h>> {
        // SAFETY: the index is in range.
        (index < self.len()).then(|| unsafe { self.0.heap.read(self.element_type(), self.at(index)) })
    }

    /// The elements of an `[int]` as positions, in a vector of their own.
    pub fn to_positions(self) -> Vec<usize> {
        assert_eq!(self.element_type(), TypeId::INT);
        // SAFETY: the elements are ints, and nothing changes the array while they are read.
        let ints = unsafe { std::slice::from_raw_parts(self.cell().data.get().cast::<i64>().as_ptr(), self.len()) };
        ints.iter().map(|&int| int as usize).collect()
    }

    /// The element at a position, if it is there and is an object.
    #[inline(always)]
    pub fn object_at(self, index: usize) -> Option<Object<'h>> {
        let is_there = index < self.len() && matches!(self.element().kind, Kind::Object(_) | Kind::Interface(_));
        // SAFETY: the index is in range, and the elements are references.
        is_there
            .then(|| unsafe { Reference::from_word(self.0.heap, self.cell().data.get().cast().add(index).read()) })?
            .object()
    }

    /// The elements in order. It stops early if the array shrinks meanwhile.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Value<'h>> {
        let (element_type, size) = (self.element_type(), self.element().size);
        (0..self.len()).map_while(
            #[inline(always)]
            move |index| {
                // SAFETY: the index is in range. Only a reload changes an array's type, and that borrows the heap mutably.
                (index < self.len())
                    .then(|| unsafe { self.0.heap.read(element_type, self.cell().data.get().add(index * size)) })
            },
        )
    }

    pub fn set(self, index: i64, value: &Value<'_>) -> Result<(), Fault> {
        self.check_writable()?;
        let index = self.check_index(index, self.len())?;
        let (words, element) = (self.0.heap.encode(self.element_type(), value)?, self.element());
        self.announce(Change::Store(index))?;
        // SAFETY: the index is in range, and the words are a value of the element type.
        unsafe {
            self.0.heap.shade_block(self.at(index), &element.references);
            copy_value(&words, self.at(index), element.size);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push(self, value: &Value<'_>) -> Result<(), Fault> {
        self.push_under(self.0.heap.typing(), value)
    }

    #[inline(always)]
    fn push_under(self, typing: Typing<'_>, value: &Value<'_>) -> Result<(), Fault> {
        let len = self.len();
        if len < self.cell().capacity.get()
            && !self.cell().header.has(flag::GUARDS_STORES)
            && let Some(word) = typing.encode_word(self.element_type(), value)
        {
            // SAFETY: there is room for one more, and the word is a value of the element type.
            unsafe { copy_value(&[word], self.at(len), self.element().size) };
            self.cell().len.set(len + 1);
            return Ok(());
        }
        self.insert_under(typing, len as i64, value)
    }

    /// It moves the elements on whichever side has fewer, so it takes constant time at either end.
    pub fn insert(self, index: i64, value: &Value<'_>) -> Result<(), Fault> {
        self.insert_under(self.0.heap.typing(), index, value)
    }

    fn insert_under(self, typing: Typing<'_>, index: i64, value: &Value<'_>) -> Result<(), Fault> {
        let (len, size) = (self.len(), self.element().size);
        let words = typing.encode(self.element_type(), value)?;
        self.check_writable()?;
        let index = self.check_index(index, len + 1)?;
        let moves_front = index < len / 2;
        self.reserve_at(if moves_front { End::Front } else { End::Back })?;
        self.announce(Change::Insert(index))?;
        // SAFETY: there is room for one more on that side, and the index is at most the length.
        unsafe {
            let at = |index: usize| self.cell().data.get().add(index * size);
            if moves_front {
                self.shade_moving(0..index);
                self.move_front(-1);
                copy_elements(at(1), at(0), index * size);
            } else if index < len {
                self.shade_moving(index..len);
                at(index).copy_to(at(index + 1), (len - index) * size);
            }
            copy_value(&words, at(index), size);
        }
        self.cell().len.set(len + 1);
        Ok(())
    }

    /// Like [`Array::insert`], it takes constant time at either end.
    #[inline(always)]
    pub fn remove(self, index: i64) -> Result<Value<'h>, Fault> {
        let index = self.announce_removal(index)?;
        // SAFETY: the index is in range.
        unsafe {
            let removed = self.0.heap.read(self.element_type(), self.at(index));
            self.close_gap(index);
            Ok(removed)
        }
    }

    /// [`Array::remove`], where the element is not wanted.
    #[inline]
    pub fn discard(self, index: i64) -> Result<(), Fault> {
        let index = self.announce_removal(index)?;
        // SAFETY: the index is in range.
        unsafe { self.close_gap(index) };
        Ok(())
    }

    #[inline(always)]
    fn announce_removal(self, index: i64) -> Result<usize, Fault> {
        self.check_writable()?;
        let index = self.check_index(index, self.len())?;
        self.announce(Change::Remove(index))?;
        Ok(index)
    }

    /// Takes an element out, by moving those on whichever side has fewer.
    ///
    /// # Safety
    /// The index is in range.
    #[inline]
    unsafe fn close_gap(self, index: usize) {
        let (len, size, data) = (self.len(), self.element().size, self.cell().data.get());
        // SAFETY: the caller's promise.
        unsafe {
            if index < len / 2 {
                self.shade_moving(0..index + 1);
                if index > 0 {
                    data.copy_to(data.add(size), index * size);
                }
                self.move_front(1);
            } else {
                self.shade_moving(index..len);
                copy_elements(data.add((index + 1) * size), data.add(index * size), (len - index - 1) * size);
            }
        }
        self.cell().len.set(len - 1);
    }

    #[inline]
    pub fn clear(self) -> Result<(), Fault> {
        self.before_moving()?;
        self.announce(Change::Clear)?;
        self.cell().len.set(0);
        Ok(())
    }

    /// Keeps the elements for which `keep` holds. It must not change the array.
    pub fn retain(self, mut keep: impl FnMut(&Value<'h>) -> bool) -> Result<(), Fault> {
        let kept: Vec<usize> = self.iter().enumerate().filter(|(_, item)| keep(item)).map(|(index, _)| index).collect();
        self.assign_from(self, &kept)
    }

    /// Keeps the elements that have `true` at their position in `verdicts`, which is a `[bool]` of the same length.
    pub fn retain_where(self, verdicts: Self) -> Result<(), Fault> {
        assert!(verdicts.element_type() == TypeId::BOOL && verdicts.len() == self.len());
        // SAFETY: it is given positions of this array, which has as many elements as `verdicts`.
        let is_kept = |&position: &usize| unsafe { verdicts.cell().data.get().add(position).read() } != 0;
        if self.is_guarded() {
            self.0.heap.check_room(self.len() * size_of::<usize>())?;
            return self.assign_from(self, &Vec::from_iter((0..self.len()).filter(is_kept)));
        }
        self.before_moving()?;
        let (data, size, mut len) = (self.cell().data.get(), self.element().size, 0);
        for position in (0..self.len()).filter(is_kept) {
            // SAFETY: both positions are in range.
            unsafe { copy_elements(data.add(position * size), data.add(len * size), size) };
            len += 1;
        }
        self.cell().len.set(len);
        Ok(())
    }

    /// Whether another array has the same type and the very same bytes. Unlike `==`, it does not look inside the elements.
    #[inline]
    pub fn has_same_bytes(self, other: Self) -> bool {
        // SAFETY: the elements lie together, their padding is zero, and nothing changes them while they are compared.
        let bytes = |array: Self| unsafe {
            std::slice::from_raw_parts(array.cell().data.get().as_ptr(), array.len() * array.element().size)
        };
        self.ty() == other.ty() && self.len() == other.len() && bytes(self) == bytes(other)
    }

    /// A new array of the same elements.
    #[inline]
    pub fn copy(self) -> Result<Self, OutOfMemory> {
        self.slice(0..self.len())
    }

    /// A new array of the elements in a range, which must lie inside this one.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Result<Self, OutOfMemory> {
        assert!(range.start <= range.end && range.end <= self.len());
        let (size, copy) = (self.element().size, Self::new(self.0.heap, self.ty(), range.len())?);
        // SAFETY: the range is inside this array, and the copy has room for it.
        unsafe {
            copy_elements(self.cell().data.get().add(range.start * size), copy.cell().data.get(), range.len() * size)
        };
        copy.cell().len.set(range.len());
        if self.has_parked() {
            self.copy_parked_to(range, copy, 0)?;
        }
        Ok(copy)
    }

    /// A new array of its elements and then those of another, which must have the same type.
    pub fn concat(self, other: Self) -> Result<Self, OutOfMemory> {
        assert!(std::ptr::eq(self.0.heap, other.0.heap) && self.ty() == other.ty());
        let joined = Self::new(self.0.heap, self.ty(), self.len() + other.len())?;
        for part in [self, other] {
            let start = joined.len();
            // SAFETY: the new array has room for both, and all three have one element type.
            unsafe { part.at(0).copy_to_nonoverlapping(joined.at(start), part.len() * self.element().size) };
            joined.cell().len.set(start + part.len());
            if part.has_parked() {
                part.copy_parked_to(0..part.len(), joined, start)?;
            }
        }
        Ok(joined)
    }

    /// Exchanges two elements. Loops and parked values follow them, as they do in a sort.
    #[inline]
    pub fn swap(self, a: i64, b: i64) -> Result<(), Fault> {
        self.check_writable()?;
        let (a, b) = (self.check_index(a, self.len())?, self.check_index(b, self.len())?);
        if a != b {
            self.announce(Change::Swap(a, b))?;
            self.shade_moving(a..a + 1);
            self.shade_moving(b..b + 1);
            let (data, size) = (self.cell().data.get().as_ptr(), self.element().size);
            // SAFETY: the two elements are in range and distinct. One of a word is aligned.
            unsafe {
                match size {
                    WORD => data.cast::<u64>().add(a).swap(data.cast::<u64>().add(b)),
                    _ => std::ptr::swap_nonoverlapping(data.add(a * size), data.add(b * size), size),
                }
            }
        }
        Ok(())
    }

    /// Replaces the contents with the elements of `source` at these positions. `source` is a copy of this array, or else
    /// this same array, and then the positions rise.
    pub fn assign_from(self, source: Self, positions: &[usize]) -> Result<(), Fault> {
        assert!(std::ptr::eq(self.0.heap, source.0.heap) && self.ty() == source.ty());
        assert!(positions.iter().all(|&position| position < source.len()));
        self.before_moving()?;
        self.set_capacity(positions.len())?;
        self.announce(Change::Rearrange(positions))?;
        let (from, to, size) = (source.cell().data.get(), self.cell().data.get(), self.element().size);
        for (index, &position) in positions.iter().enumerate() {
            // SAFETY: both are in range, and the arrays have one element type.
            unsafe { copy_elements(from.add(position * size), to.add(index * size), size) };
        }
        self.cell().len.set(positions.len());
        Ok(())
    }

    pub fn reverse(self) -> Result<(), Fault> {
        self.before_moving()?;
        let (len, size) = (self.len(), self.element().size);
        if self.is_guarded() {
            self.announce(Change::Rearrange(&Vec::from_iter((0..len).rev())))?;
        }
        for low in 0..len / 2 {
            // SAFETY: the two elements are in range and distinct.
            unsafe { std::ptr::swap_nonoverlapping(self.at(low).as_ptr(), self.at(len - 1 - low).as_ptr(), size) };
        }
        Ok(())
    }

    /// The position of the first element that equals a value.
    #[inline]
    pub fn position(self, value: &Value<'h>, budget: &crate::Budget<'_>) -> Result<Option<usize>, Fault> {
        let equal_means_same_word =
            matches!(self.element().kind, Kind::Int | Kind::Enum | Kind::Object(_) | Kind::Interface(_));
        // SAFETY: it is called only where the elements are words, and nothing changes the array while they are searched.
        let words = || unsafe { std::slice::from_raw_parts(self.at(0).cast::<u64>().as_ptr(), self.len()) }.iter();
        if equal_means_same_word && !value.is_none() {
            let wanted = self.0.heap.encode(self.element_type(), value)?[0];
            return Ok(words().position(|&word| word == wanted));
        }
        if let (Value::String(wanted), TypeId::STRING) = (value, self.element_type())
            && !wanted.is_long()
        {
            // SAFETY: both are strings.
            return Ok(words().position(|&word| unsafe { cell::same_text(word, wanted.word()) }));
        }
        for (index, element) in self.iter().enumerate() {
            if element.equals(value, budget)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Keeps an element, if it is there, for the rest of a cycle that is marking. See [`WeakOwner`](crate::WeakOwner).
    pub fn keep(self, index: usize) {
        if index < self.len() {
            // SAFETY: the index is in range.
            unsafe { self.0.heap.shade_block(self.at(index), &self.element().references) };
        }
    }

    /// Updates the array's loops, parked values and handler index for a change. If this succeeds, the change must be made.
    #[inline]
    pub fn announce(self, change: Change<'_>) -> Result<(), Fault> {
        if self.is_guarded() { self.before_change(change) } else { Ok(()) }
    }

    /// The slow path of every change. If it fails, it has done nothing.
    #[cold]
    fn before_change(self, change: Change<'_>) -> Result<(), Fault> {
        self.check_writable()?;
        self.adjust_loops(change)?;
        self.adjust_parked(change);
        self.forget_handler_index();
        Ok(())
    }

    #[inline]
    pub(super) fn is_guarded(self) -> bool {
        self.cell().header.has(flag::GUARDS_MOVES)
    }

    #[inline]
    pub fn check_writable(self) -> Result<(), Fault> {
        if self.cell().header.has(flag::READ_ONLY) { Err(Fault::ReadOnly("array")) } else { Ok(()) }
    }

    #[inline]
    pub(crate) fn element(self) -> &'h TypeInfo {
        &self.0.heap.types[self.element_type()]
    }

    /// The barrier for elements that are about to move or go. For a few, that is cheaper than scanning the whole array.
    #[inline]
    fn shade_moving(self, moving: Range<usize>) {
        if !self.0.heap.is_marking() {
            return;
        }
        if moving.len() > FEW_ELEMENTS {
            self.0.shade_contents();
        } else {
            moving.for_each(|index| self.keep(index));
        }
    }

    #[inline]
    pub(super) fn before_moving(self) -> Result<(), Fault> {
        self.check_writable()?;
        self.0.shade_contents();
        Ok(())
    }

    #[inline]
    fn check_index(self, index: i64, end: usize) -> Result<usize, Fault> {
        usize::try_from(index).ok().filter(|&index| index < end).ok_or(Fault::Index { index, len: self.len() })
    }

    /// # Safety
    /// The index is at most the capacity.
    #[inline]
    pub(super) unsafe fn at(self, index: usize) -> NonNull<u8> {
        self_check!(index <= self.cell().capacity.get());
        // SAFETY: the caller's promise.
        unsafe { self.cell().data.get().add(index * self.element().size) }
    }

    #[inline]
    pub(super) fn cell(self) -> &'h ArrayCell {
        // SAFETY: the handle is an array.
        unsafe { cell::cell(self.0.word) }
    }
}

/// Copies the bytes of some elements. A few words are copied with no call.
///
/// # Safety
/// Both places have that many bytes of elements of one type. If they overlap, the target starts no later than the source.
#[inline(always)]
pub(super) unsafe fn copy_elements(source: NonNull<u8>, target: NonNull<u8>, bytes: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if bytes == WORD {
            return target.cast::<u64>().write_unaligned(source.cast::<u64>().read_unaligned());
        }
        if bytes > 4 * WORD || !(bytes | source.addr().get() | target.addr().get()).is_multiple_of(WORD) {
            return source.copy_to(target, bytes);
        }
        for word in 0..bytes / WORD {
            // Volatile, or the loop becomes that call again.
            target.cast::<u64>().add(word).write(source.cast::<u64>().add(word).read_volatile());
        }
    }
}

impl<'h> Typing<'h> {
    /// [`Array::collect`], under these rules.
    #[inline]
    pub fn collect(
        self,
        ty: TypeId,
        items: impl Iterator<Item = Result<Value<'h>, Fault>>,
    ) -> Result<Array<'h>, Fault> {
        let array = Array::new(self.heap, ty, items.size_hint().0)?;
        for item in items {
            array.push_under(self, &item?)?;
        }
        Ok(array)
    }

    /// [`Array::push`], under these rules.
    pub fn push(self, array: Array<'h>, value: &Value<'h>) -> Result<(), Fault> {
        assert!(std::ptr::eq(array.0.heap, self.heap), "an array of another heap");
        array.push_under(self, value)
    }
}
