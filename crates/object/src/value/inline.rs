//! Structs and variants where they lie, for conversions to and from Rust. A [`Value`] is a copy, and one of more than three
//! words is on Rust's heap. These read and write each field in place.
//!
//! See [`value`](super) for the invariants, and:
//! - The bytes of a [`ValueRef`] are a value of its type, and do not change while it lasts.
//! - The bytes of a [`Room`] start out zero, and only the first [`StructBuilder`] that is given it writes them. Nothing reads them
//!   as a value until [`Heap::fill`] has succeeded.

use std::cell::Cell;
use std::ptr::NonNull;
use std::slice;

use smallvec::smallvec;

use super::encoding::copy_value;
use super::{Value, Words};
use crate::memory::cell::{self, BoxCell, CellKind};
use crate::{Fault, Heap, Kind, Property, Struct, StructValue, TypeId, WORD};

/// A value that has not been copied out of its place.
#[derive(Clone, Copy)]
pub struct ValueRef<'h> {
    heap: &'h Heap,
    ty: TypeId,
    data: NonNull<u8>,
}

/// The fields of a struct or a variant, in order.
#[derive(Clone)]
pub struct FieldRefs<'h> {
    whole: ValueRef<'h>,
    variant: Option<u32>,
    structure: &'h Struct,
    fields: slice::Iter<'h, Property>,
}

/// The bytes that a value is wanted in.
#[derive(Clone, Copy)]
pub struct Room<'h> {
    heap: &'h Heap,
    ty: TypeId,
    data: NonNull<u8>,
    progress: &'h Cell<Progress>,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Empty,
    Begun,
    Filled,
}

/// Makes a struct or a variant from its fields, in order.
pub struct StructBuilder<'h> {
    heap: &'h Heap,
    ty: TypeId,
    fields: slice::Iter<'h, Property>,
    /// How many fields have not been written. One that fails is never made up for.
    missing: usize,
    /// Where the value begins and whom to tell, if it is built in a room. Otherwise it is built in `words`.
    room: Option<(NonNull<u8>, &'h Cell<Progress>)>,
    words: Words,
}

impl<'h> ValueRef<'h> {
    /// # Safety
    /// `data` holds a value of this type and heap, which does not change during `'h`.
    #[inline(always)]
    pub unsafe fn new(heap: &'h Heap, ty: TypeId, data: NonNull<u8>) -> Self {
        Self { heap, ty, data }
    }

    #[inline(always)]
    pub fn none(heap: &'h Heap) -> Self {
        Self { heap, ty: TypeId::ANY, data: NonNull::from(&0u64).cast() }
    }

    #[inline(always)]
    pub fn get(self) -> Value<'h> {
        // SAFETY: the bytes are a value of the type. The scalars are spelled out so that a typed caller compiles to a test and a load.
        unsafe {
            match self.ty {
                TypeId::INT => Value::Int(self.data.cast().read()),
                TypeId::FLOAT => Value::Float(self.data.cast().read()),
                ty => self.heap.read(ty, self.data),
            }
        }
    }

    /// The value, if its place is for floats.
    #[inline(always)]
    pub fn float(self) -> Option<f64> {
        // SAFETY: the bytes are a value of the type.
        (self.ty == TypeId::FLOAT).then(|| unsafe { self.data.cast().read() })
    }

    /// The value, if its place is for ints.
    #[inline(always)]
    pub fn int(self) -> Option<i64> {
        // SAFETY: the bytes are a value of the type.
        (self.ty == TypeId::INT).then(|| unsafe { self.data.cast().read() })
    }

    /// [`Value::is_none`], without copying a struct.
    #[inline]
    pub fn is_none(self) -> bool {
        self.opened().is_none_or(|value| !self.heap.types[value.ty].is_inline() && value.get().is_none())
    }

    /// Its fields, if it is a struct or a variant of an enum with data, or an optional or an `any` that holds one.
    #[inline(always)]
    pub fn fields(self) -> Option<FieldRefs<'h>> {
        let info = &self.heap.types[self.ty];
        if matches!(info.kind, Kind::Struct) {
            return Some(FieldRefs::new(self, None, info.structure()));
        }
        self.other_fields()
    }

    #[inline(never)]
    fn other_fields(self) -> Option<FieldRefs<'h>> {
        let whole = self.opened()?;
        let info = &self.heap.types[whole.ty];
        if matches!(info.kind, Kind::Struct) {
            return Some(FieldRefs::new(whole, None, info.structure()));
        }
        // SAFETY: the first word of an enum with data is the position of its variant.
        let variant = matches!(info.kind, Kind::DataEnum).then(|| unsafe { whole.data.cast::<u64>().read() })?;
        Some(FieldRefs::new(whole, Some(variant as u32), &info.variants()[variant as usize]))
    }

    /// The value inside an optional or a box, or else this one. An optional that is `none` has nothing inside.
    #[inline]
    fn opened(self) -> Option<Self> {
        // SAFETY: an optional begins with a word that says whether its value follows, and an `any` is a reference. A box is
        // changed only while a script runs, which needs the heap mutably.
        unsafe {
            let first = || self.data.cast::<u64>().read();
            if let Some(ty) = self.heap.types[self.ty].optional_of() {
                return (first() != 0).then(|| Self { ty, data: self.data.add(WORD), ..self });
            }
            if self.ty == TypeId::ANY && first() != 0 && cell::header(first()).kind == CellKind::Boxed {
                let boxed = cell::cell::<BoxCell>(first());
                return Some(Self { ty: boxed.header.ty(), data: boxed.data.get(), ..self });
            }
        }
        Some(self)
    }
}

impl StructValue<'_> {
    #[inline]
    pub fn as_ref(&self) -> ValueRef<'_> {
        ValueRef { heap: self.heap, ty: self.ty, data: NonNull::from(&*self.words).cast() }
    }
}

impl<'h> FieldRefs<'h> {
    #[inline(always)]
    fn new(whole: ValueRef<'h>, variant: Option<u32>, structure: &'h Struct) -> Self {
        Self { whole, variant, structure, fields: structure.own_properties().iter() }
    }

    #[inline(always)]
    pub fn ty(&self) -> TypeId {
        self.whole.ty
    }

    /// The position of its variant, unless it is a struct.
    #[inline(always)]
    pub fn variant(&self) -> Option<u32> {
        self.variant
    }

    #[inline(always)]
    pub fn structure(&self) -> &'h Struct {
        self.structure
    }
}

impl<'h> Iterator for FieldRefs<'h> {
    type Item = ValueRef<'h>;

    #[inline(always)]
    fn next(&mut self) -> Option<ValueRef<'h>> {
        let field = self.fields.next()?;
        // SAFETY: the field is inside the value.
        Some(ValueRef { ty: field.ty, data: unsafe { self.whole.data.add(field.offset) }, ..self.whole })
    }
}

impl Heap {
    /// Has `make` give a value for some bytes. It either returns one, or builds it in the room and returns `None`.
    ///
    /// # Safety
    /// `data` has room for a value of this type, is zero, and is no part of a cell. Nothing else uses it during the call.
    #[inline(always)]
    pub unsafe fn fill<E: From<Fault>>(
        &self,
        ty: TypeId,
        data: NonNull<u8>,
        make: impl for<'r> FnOnce(Room<'r>) -> Result<Option<Value<'r>>, E>,
    ) -> Result<(), E> {
        let progress = Cell::new(Progress::Empty);
        let Some(value) = make(Room { heap: self, ty, data, progress: &progress })? else {
            return if progress.get() == Progress::Filled { Ok(()) } else { Err(self.unfilled(ty).into()) };
        };
        // SAFETY: the caller's promise, and the words are a value of the type.
        unsafe {
            match self.encode_word(ty, &value) {
                Some(word) if matches!(value, Value::Bool(_)) => data.write(word as u8),
                Some(word) => data.cast().write(word),
                None => self.fill_slowly(ty, data, &value)?,
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Heap::fill`].
    #[inline(never)]
    unsafe fn fill_slowly(&self, ty: TypeId, data: NonNull<u8>, value: &Value<'_>) -> Result<(), Fault> {
        let words = self.encode(ty, value)?;
        // SAFETY: the caller's promise.
        unsafe { copy_value(&words, data, self.types[ty].size) };
        Ok(())
    }

    #[cold]
    fn unfilled(&self, ty: TypeId) -> Fault {
        self.typing().mismatch(ty, &Value::None)
    }
}

impl<'h> Room<'h> {
    #[inline(always)]
    pub fn heap(self) -> &'h Heap {
        self.heap
    }

    #[inline(always)]
    pub fn ty(self) -> TypeId {
        self.ty
    }

    /// Where a value of a type begins, if the room is for one or for its optional and is still empty.
    #[inline(always)]
    fn claim(self, heap: &Heap, ty: TypeId) -> Option<(NonNull<u8>, &'h Cell<Progress>)> {
        let fits = std::ptr::eq(heap, self.heap) && (self.ty == ty || heap.required(self.ty) == ty);
        if !fits || self.progress.get() != Progress::Empty {
            return None;
        }
        self.progress.set(Progress::Begun);
        if self.ty == ty {
            return Some((self.data, self.progress));
        }
        // SAFETY: an optional is a word that says that there is a value, and then the value.
        unsafe {
            self.data.cast().write(1u64);
            Some((self.data.add(WORD), self.progress))
        }
    }
}

impl<'h> StructBuilder<'h> {
    /// Begins a struct, or with a `variant` a value of an enum with data. It is built in the room if that is for it.
    #[inline(always)]
    pub fn new(heap: &'h Heap, ty: TypeId, variant: Option<u32>, room: Option<Room<'h>>) -> Self {
        let info = &heap.types[ty];
        let structure = variant.map_or_else(|| info.structure(), |variant| &info.variants()[variant as usize]);
        let (fields, room) = (structure.own_properties(), room.and_then(|room| room.claim(heap, ty)));
        let words = if room.is_some() { Words::new() } else { zeros(info.words()) };
        let mut builder = Self { heap, ty, fields: fields.iter(), missing: fields.len(), room, words };
        if let Some(variant) = variant {
            // SAFETY: an enum with data begins with the position of its variant.
            unsafe { builder.data().cast().write(u64::from(variant)) };
        }
        builder
    }

    /// Writes the next field as [`Heap::fill`] does, and says whether there was one.
    #[inline(always)]
    pub fn push<E: From<Fault>>(
        &mut self,
        make: impl for<'r> FnOnce(Room<'r>) -> Result<Option<Value<'r>>, E>,
    ) -> Result<bool, E> {
        let Some(field) = self.fields.next() else { return Ok(false) };
        // SAFETY: the field is inside the value, which began as zeros, and each field comes here once.
        unsafe { self.heap.fill(field.ty, self.data().add(field.offset), make)? };
        self.missing -= 1;
        Ok(true)
    }

    /// The value, unless it was built in its room. It fails if a field is missing.
    #[inline(always)]
    pub fn finish(self) -> Result<Option<Value<'h>>, Fault> {
        if self.missing > 0 {
            return Err(self.heap.unfilled(self.ty));
        }
        let Some((_, progress)) = self.room else {
            return Ok(Some(StructValue { heap: self.heap, ty: self.ty, words: self.words }.into_value()));
        };
        progress.set(Progress::Filled);
        Ok(None)
    }

    #[inline(always)]
    fn data(&mut self) -> NonNull<u8> {
        match self.room {
            Some((data, _)) => data,
            None => NonNull::from(&mut *self.words).cast(),
        }
    }
}

#[inline(never)]
fn zeros(count: usize) -> Words {
    smallvec![0; count]
}
