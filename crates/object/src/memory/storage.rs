//! How the fields of a Rust type stand for script values, and the conversions between the two.
//!
//! See [`memory`](super) and [`foreign`](super::foreign) for the invariants.

use std::ptr::NonNull;

use super::foreign::{ClassKey, ObjectKey, key_at};
use crate::{Fault, FieldRefs, Heap, TypeId, Typing, Value};

/// How a property's bytes represent its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// As in a register. Linked code reads and writes it in place. In a Rust type: a `bool`, an `i64`, an `f64` or a
    /// vector of those, and never a reference.
    Script,
    /// A Rust `String`.
    RustString,
    /// An `int` in a Rust integer other than `i64`.
    Int(IntWidth),
    /// A `float`, rounded.
    F32,
    /// An `Option` of an [`ObjectKey`].
    Object,
    /// An `Option` of a [`ClassKey`].
    Class,
    /// A struct or a vector: the offset and storage of each of its fields, in order.
    Struct(&'static [(usize, Storage)]),
    Enum(&'static EnumStorage),
    /// Any other Rust type, such as an `Option` or an enum with data.
    Converted(&'static ConvertedStorage),
}

/// Something in a Rust field that the collector has to know of.
pub enum Held {
    Object(ObjectKey),
    /// This many bytes of text.
    Text(usize),
}

/// Converts a Rust field whose bytes only its own code knows. Each pointer is to such a field, which nothing borrows mutably,
/// or for one that is written, at all. None of these may panic.
#[derive(Debug)]
pub struct ConvertedStorage {
    /// The result is checked against the type.
    pub load: for<'h> unsafe fn(NonNull<u8>, &'h Heap, TypeId) -> Result<Value<'h>, Fault>,
    /// Fails if `store` would.
    pub check: fn(&Heap, &Value<'_>) -> Result<(), Fault>,
    /// If it fails, the field is as it was.
    pub store: unsafe fn(NonNull<u8>, &Heap, &Value<'_>) -> Result<(), Fault>,
    /// Overwrites the second field with a copy of the first.
    pub copy: unsafe fn(NonNull<u8>, NonNull<u8>),
    pub visit: unsafe fn(NonNull<u8>, &mut dyn FnMut(Held)),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntWidth {
    I8,
    I16,
    I32,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
}

/// A Rust enum that stands for a script enum, variant for variant.
pub trait Variants: Sized {
    fn position(&self) -> u32;
    /// It is given only positions that [`Variants::position`] can return.
    fn at(position: u32) -> Self;
}

/// Reads and writes a Rust enum, whose bytes only its own code knows.
#[derive(Debug)]
pub struct EnumStorage {
    get: unsafe fn(NonNull<u8>) -> u32,
    set: unsafe fn(NonNull<u8>, u32),
}

/// Runs `$body` with `$int` naming the Rust type of a width.
macro_rules! with_int {
    ($width:expr, $int:ident => $body:expr) => {
        with_int!($width, $int => $body; I8 i8, I16 i16, I32 i32, Isize isize, U8 u8, U16 u16, U32 u32, U64 u64, Usize usize)
    };
    ($width:expr, $int:ident => $body:expr; $($variant:ident $ty:ty),*) => {
        match $width { $(IntWidth::$variant => { type $int = $ty; $body })* }
    };
}

impl IntWidth {
    /// # Safety
    /// `place` holds an integer of this width.
    #[inline(always)]
    pub unsafe fn read(self, place: NonNull<u8>) -> Result<i64, Fault> {
        // SAFETY: the caller's promise.
        let value = with_int!(self, Int => unsafe { place.cast::<Int>().read() } as i128);
        i64::try_from(value).map_err(|_| out_of_range(value, "int"))
    }

    /// # Safety
    /// `place` holds an integer of this width, and nothing borrows it.
    #[inline(always)]
    pub unsafe fn write(self, place: NonNull<u8>, value: i64) -> Result<(), Fault> {
        // SAFETY: the caller's promise.
        with_int!(self, Int => narrow(value).map(|value| unsafe { place.cast::<Int>().write(value) }))
    }
}

#[cold]
#[inline(never)]
pub fn out_of_range(value: i128, ty: &'static str) -> Fault {
    Fault::OutOfRange { value: value.to_string().into(), ty }
}

/// Converts an `int` to a narrower Rust integer.
#[inline(always)]
pub fn narrow<T: TryFrom<i64>>(value: i64) -> Result<T, Fault> {
    T::try_from(value).map_err(|_| out_of_range(value.into(), std::any::type_name::<T>()))
}

impl EnumStorage {
    pub const fn of<T: Variants>() -> Self {
        Self {
            // SAFETY: `get` is given a `T`.
            get: |place| unsafe { place.cast::<T>().as_ref() }.position(),
            // SAFETY: `set` is given a `T` that nothing borrows.
            set: |place, position| *unsafe { place.cast::<T>().as_mut() } = T::at(position),
        }
    }
}

impl PartialEq for EnumStorage {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for EnumStorage {}

impl PartialEq for ConvertedStorage {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for ConvertedStorage {}

impl Storage {
    /// Fails if a value cannot be stored in a property of this storage and type.
    pub fn check_store(self, typing: Typing<'_>, ty: TypeId, value: &Value<'_>) -> Result<(), Fault> {
        if !typing.fits(value, ty) {
            return Err(typing.mismatch(ty, value));
        }
        self.check_value(typing.heap, value)
    }

    /// Reads a value from a property's bytes.
    ///
    /// # Safety
    /// `place` holds a value of this type and heap, as the storage says.
    pub(crate) unsafe fn load<'h>(
        self,
        typing: Typing<'h>,
        ty: TypeId,
        place: NonNull<u8>,
    ) -> Result<Value<'h>, Fault> {
        let heap = typing.heap;
        // Safe Rust can put any key in a field, so one that does not fit reads as `none`.
        let checked = |value: Option<_>| value.filter(|value| typing.fits(value, ty)).unwrap_or(Value::None);
        // SAFETY: the caller's promise.
        unsafe {
            Ok(match self {
                Storage::Script => heap.read(ty, place),
                Storage::RustString => heap.string(place.cast::<String>().as_ref())?,
                Storage::Int(width) => Value::Int(width.read(place)?),
                Storage::F32 => Value::Float(place.cast::<f32>().read().into()),
                Storage::Object => {
                    checked(key_at(place).and_then(|key: ObjectKey| key.object(heap)).map(Value::Object))
                }
                Storage::Class => checked(key_at(place).and_then(|key: ClassKey| key.class(typing)).map(Value::Class)),
                Storage::Enum(variants) => Value::Variant(ty, (variants.get)(place)),
                Storage::Converted(converted) => match (converted.load)(place, heap, ty)? {
                    value if typing.fits(&value, ty) => value,
                    value => return Err(typing.mismatch(ty, &value)),
                },
                Storage::Struct(fields) => {
                    let fields = fields.iter().zip(heap.types[ty].structure().own_properties());
                    let values =
                        fields.map(|(&(offset, storage), field)| storage.load(typing, field.ty, place.add(offset)));
                    let values: smallvec::SmallVec<[_; 4]> = values.collect::<Result<_, _>>()?;
                    Value::Struct(typing.new_struct(ty, values)?)
                }
            })
        }
    }

    /// [`Storage::load`], straight into the bytes of a value, so that no struct is put together on Rust's heap.
    ///
    /// # Safety
    /// As for [`Storage::load`], and `target` has room for a value of this type, is zero, and is no part of a cell.
    pub(crate) unsafe fn load_into(
        self,
        typing: Typing<'_>,
        ty: TypeId,
        place: NonNull<u8>,
        target: NonNull<u8>,
    ) -> Result<(), Fault> {
        let info = &typing.heap.types[ty];
        // SAFETY: the caller's promise, and each field is inside its struct on both sides.
        unsafe {
            match self {
                Storage::Script => place.copy_to_nonoverlapping(target, info.size),
                Storage::Struct(fields) => {
                    for (&(offset, storage), field) in fields.iter().zip(info.structure().own_properties()) {
                        storage.load_into(typing, field.ty, place.add(offset), target.add(field.offset))?;
                    }
                }
                Storage::RustString
                | Storage::Int(_)
                | Storage::F32
                | Storage::Object
                | Storage::Class
                | Storage::Enum(_)
                | Storage::Converted(_) => {
                    let words = typing.encode(ty, &self.load(typing, ty, place)?)?;
                    NonNull::from(&*words).cast().copy_to_nonoverlapping(target, info.size);
                }
            }
        }
        Ok(())
    }

    /// Overwrites a property's bytes. If it fails, no field has changed.
    ///
    /// # Safety
    /// As for [`Storage::load`], and nothing borrows the place.
    pub(crate) unsafe fn store(
        self,
        typing: Typing<'_>,
        ty: TypeId,
        place: NonNull<u8>,
        value: &Value<'_>,
    ) -> Result<(), Fault> {
        // SAFETY: the caller's promise.
        unsafe {
            if self == Storage::Script {
                return typing.write(ty, place, value);
            }
            self.check_store(typing, ty, value)?;
            self.store_checked(typing, ty, place, value)
        }
    }

    /// Fails if a value of the right type is too large for a Rust field, or for the heap.
    pub(crate) fn check_value(self, heap: &Heap, value: &Value<'_>) -> Result<(), Fault> {
        match check_fields(heap, self, value)? {
            0 => Ok(()),
            text_bytes => Ok(heap.check_room(text_bytes)?),
        }
    }

    /// Copies a field between two native parts of one type.
    ///
    /// # Safety
    /// Both places hold what the storage says, they are distinct, and nothing borrows `to`.
    pub(crate) unsafe fn copy(self, heap: &Heap, ty: TypeId, from: NonNull<u8>, to: NonNull<u8>) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Storage::Script => from.copy_to_nonoverlapping(to, heap.types[ty].size),
                Storage::RustString => assign_text(heap, to, from.cast::<String>().as_ref()),
                Storage::Int(width) => with_int!(width, Int => to.cast::<Int>().write(from.cast().read())),
                Storage::F32 => to.cast::<f32>().write(from.cast().read()),
                Storage::Object | Storage::Class => to.cast::<u64>().write(from.cast().read()),
                Storage::Enum(variants) => (variants.set)(to, (variants.get)(from)),
                Storage::Converted(converted) => {
                    (converted.copy)(from, to);
                    self.charge(heap, to);
                }
                Storage::Struct(fields) => {
                    for (&(offset, storage), field) in fields.iter().zip(heap.types[ty].structure().own_properties()) {
                        storage.copy(heap, field.ty, from.add(offset), to.add(offset));
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for [`Storage::store`], and the value has passed [`Storage::check_store`].
    pub(crate) unsafe fn store_checked(
        self,
        typing: Typing<'_>,
        ty: TypeId,
        place: NonNull<u8>,
        value: &Value<'_>,
    ) -> Result<(), Fault> {
        let heap = typing.heap;
        // SAFETY: the caller's promise.
        unsafe {
            match (self, value) {
                (Storage::Script, _) => typing.write(ty, place, value)?,
                (Storage::RustString, Value::String(text)) => assign_text(heap, place, text),
                (Storage::Int(width), &Value::Int(value)) => width.write(place, value)?,
                (Storage::F32, &Value::Float(value)) => place.cast().write(value as f32),
                (Storage::Enum(variants), &Value::Variant(_, position)) => (variants.set)(place, position),
                (Storage::Converted(converted), _) => {
                    // The barrier: looking up an old key shades its object.
                    self.visit(place, &mut |held| {
                        if let Held::Object(key) = held {
                            key.object(heap);
                        }
                    });
                    (converted.store)(place, heap, value)?;
                    self.charge(heap, place);
                }
                (Storage::Class, &Value::Class(class)) => place.cast().write(Some(ClassKey::new(heap, class))),
                (Storage::Class, _) => place.cast().write(None::<ClassKey>),
                (Storage::Object, _) => {
                    let key = if let &Value::Object(object) = value { Some(ObjectKey::new(object)) } else { None };
                    // The barrier: looking up the old key shades its object.
                    place.cast().replace(key).and_then(|old| old.object(heap));
                }
                (Storage::Struct(fields), Value::Struct(value)) => {
                    store_struct(typing, fields, place, value.as_ref().fields().expect("it is a struct"))?;
                }
                _ => unreachable!("a field's storage suits its type"),
            }
        }
        Ok(())
    }

    /// Shows each key and each text in a Rust field.
    ///
    /// # Safety
    /// `place` holds what the storage says.
    pub unsafe fn visit(self, place: NonNull<u8>, visit: &mut dyn FnMut(Held)) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Object => _ = key_at(place).map(|key| visit(Held::Object(key))),
                Self::RustString => visit(Held::Text(place.cast::<String>().as_ref().len())),
                Self::Struct(fields) => {
                    fields.iter().for_each(|&(inner, storage)| storage.visit(place.add(inner), visit))
                }
                Self::Converted(converted) => (converted.visit)(place, visit),
                Self::Script | Self::Int(_) | Self::F32 | Self::Class | Self::Enum(_) => {}
            }
        }
    }

    /// Counts the text in a field toward the heap's limit.
    ///
    /// # Safety
    /// As for [`Storage::visit`].
    unsafe fn charge(self, heap: &Heap, place: NonNull<u8>) {
        let mut charge = |held| {
            if let Held::Text(bytes) = held {
                heap.charge_text(bytes);
            }
        };
        // SAFETY: the caller's promise.
        unsafe { self.visit(place, &mut charge) };
    }

    /// Lists the places that [`Heap::trace_native`] looks at.
    pub(crate) fn trace(self, offset: usize, places: &mut Vec<(usize, Storage)>) {
        match self {
            Self::Object | Self::RustString | Self::Converted(_) => places.push((offset, self)),
            Self::Struct(fields) => fields.iter().for_each(|(inner, storage)| storage.trace(offset + inner, places)),
            Self::Script | Self::Int(_) | Self::F32 | Self::Class | Self::Enum(_) => {}
        }
    }
}

/// Fails if some part of a value does not fit its field. Otherwise gives the bytes of text that storing it takes.
fn check_fields(heap: &Heap, storage: Storage, value: &Value<'_>) -> Result<usize, Fault> {
    match (storage, value) {
        (Storage::Int(width), &Value::Int(value)) => with_int!(width, Int => narrow::<Int>(value).map(|_| 0)),
        (Storage::RustString, Value::String(text)) => Ok(text.len()),
        (Storage::Struct(fields), Value::Struct(value)) => {
            check_struct(heap, fields, value.as_ref().fields().expect("it is a struct"))
        }
        (Storage::Converted(converted), _) => (converted.check)(heap, value).map(|()| text_bytes(value)),
        _ => Ok(0),
    }
}

/// [`check_fields`], for a struct where it lies.
pub(crate) fn check_struct(heap: &Heap, storages: &[(usize, Storage)], values: FieldRefs<'_>) -> Result<usize, Fault> {
    let mut text_bytes = 0;
    for (&(_, storage), value) in storages.iter().zip(values) {
        text_bytes += match (storage, value.fields()) {
            (Storage::Struct(inner), Some(values)) => check_struct(heap, inner, values)?,
            _ => check_fields(heap, storage, &value.get())?,
        };
    }
    Ok(text_bytes)
}

/// # Safety
/// As for [`Storage::store_checked`], of the struct that has these fields.
pub(crate) unsafe fn store_struct(
    typing: Typing<'_>,
    storages: &[(usize, Storage)],
    place: NonNull<u8>,
    values: FieldRefs<'_>,
) -> Result<(), Fault> {
    let declared = storages.iter().zip(values.structure().own_properties());
    for ((&(offset, storage), field), value) in declared.zip(values) {
        // SAFETY: the caller's promise, and the field is inside the struct.
        unsafe {
            match (storage, value.fields()) {
                (Storage::Struct(inner), Some(values)) => store_struct(typing, inner, place.add(offset), values)?,
                _ => storage.store_checked(typing, field.ty, place.add(offset), &value.get())?,
            }
        }
    }
    Ok(())
}

/// The bytes of the strings in a value that holds no array or map.
fn text_bytes(value: &Value<'_>) -> usize {
    if let Value::String(text) = value {
        return text.len();
    }
    value.fields().map_or(0, |whole| whole.fields().map(|field| text_bytes(&field)).sum())
}

/// # Safety
/// `place` holds a `String` that nothing borrows.
unsafe fn assign_text(heap: &Heap, place: NonNull<u8>, text: &str) {
    // SAFETY: the caller's promise. A new string, because the old one's capacity is not counted.
    *unsafe { place.cast::<String>().as_mut() } = text.into();
    heap.charge_text(text.len());
}
