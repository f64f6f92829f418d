//! The Rust types that can be properties, and how the VM finds their bytes.
//!
//! # Invariants
//! A type's storage describes its real layout, and suits its script type. No such type holds an address of the heap.

use std::ptr::{self, NonNull};

use bpvm_object::{ConvertedStorage, Fault, Heap, Held, IntWidth, Storage, Value as Raw, catch_panic, guarded};

use super::{Convert, FromScript, ToScript, With, build, read};
use crate::{ClassRef, ErrorKind, Native, Ref, Result};

/// A type that a native property can have: a `bool`, a number, a `String`, a vector, a rotation, a
/// [`Transform`](crate::Transform), an `Option<Ref<T>>`, an `Option<ClassRef<T>>`, a type that derives
/// [`ScriptType`](macro@crate::ScriptType) and holds only such, or an `Option` of one that is `Clone`.
///
/// # Safety
/// Only the derive can implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a property",
    note = "use a `bool`, a number, a `String`, a glam vector, a type that derives `bpvm::ScriptType`, or an `Option` of one",
    note = "an object is held as an `Option<bpvm::Ref<T>>`, and a class as an `Option<bpvm::ClassRef<T>>`",
    note = "an array or a map is declared on the struct, as in `#[bpvm(shared(items: bpvm::ArrayOf<i64>))]`"
)]
pub unsafe trait FieldType: FromScript + ToScript + 'static {
    #[doc(hidden)]
    const STORAGE: Storage;

    /// Shows what the collector has to know of. A type whose storage is [`converted`] has to override it.
    #[doc(hidden)]
    fn visit(&self, visit: &mut dyn FnMut(Held)) {
        // SAFETY: the storage describes this type, and a visit only reads.
        unsafe { Self::STORAGE.visit(NonNull::from(self).cast(), visit) }
    }
}

/// A field of type `F` in a `T`.
pub struct RustField<T, F> {
    pub(crate) offset: usize,
    pub(crate) get: fn(&T) -> &F,
}

impl<T, F> RustField<T, F> {
    /// # Safety
    /// `get` gives a field of `T` itself, and `offset` is that field's.
    pub unsafe fn new(offset: usize, get: fn(&T) -> &F) -> Self {
        Self { offset, get }
    }
}

/// A field that is marked `with = C`, as the type that crosses in its place.
#[inline(always)]
pub fn wrapped<C: Convert>(field: &C::Rust) -> &With<C> {
    // SAFETY: `With` is transparent.
    unsafe { &*ptr::from_ref(field).cast() }
}

/// The storage of a type that goes through its conversions at each read and write.
pub const fn converted<T: FieldType + Clone>() -> ConvertedStorage {
    ConvertedStorage {
        // SAFETY: each of these is given fields of type `T`, which nothing else borrows if they are written.
        load: |place, heap, ty| converting(|| build(heap, ty, unsafe { place.cast::<T>().as_ref() })),
        check: |heap, value| converting(|| read::<T>(heap, value.clone()).map(drop)),
        store: |place, heap: &Heap, value: &Raw<'_>| {
            // SAFETY: as above.
            converting(|| read(heap, value.clone()).map(|value| drop(unsafe { place.cast::<T>().replace(value) })))
        },
        // SAFETY: as above. If the clone panics, the field keeps the value that its `Default` gave it.
        copy: |from, to| _ = catch_panic(|| unsafe { drop(to.cast::<T>().replace(from.cast::<T>().as_ref().clone())) }),
        // SAFETY: as above.
        visit: |place, visit| unsafe { place.cast::<T>().as_ref() }.visit(visit),
    }
}

/// A conversion may be the host's own code, and may run in a reload or a save, which deal in faults.
fn converting<T>(convert: impl FnOnce() -> Result<T>) -> Result<T, Fault> {
    match guarded(convert) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) if error.kind() == ErrorKind::Memory => Err(Fault::OutOfMemory),
        Ok(Err(error)) => Err(Fault::Refused(error.message().into())),
        Err(panic) => Err(Fault::Refused(panic.into())),
    }
}

macro_rules! field_types {
    ($($rust:ty => $storage:expr,)*) => {$(
        // SAFETY: each line below pairs a type with the storage that is defined by it.
        unsafe impl FieldType for $rust {
            const STORAGE: Storage = $storage;
        }
    )*};
}

// Registers are read and written as aligned words, which Rust's own `i64` and `f64` must then be.
const _: () = assert!(align_of::<f64>() == align_of::<u64>());

field_types! {
    bool => Storage::Script,
    i64 => Storage::Script,
    f64 => Storage::Script,
    f32 => Storage::F32,
    String => Storage::RustString,
    i8 => Storage::Int(IntWidth::I8),
    i16 => Storage::Int(IntWidth::I16),
    i32 => Storage::Int(IntWidth::I32),
    isize => Storage::Int(IntWidth::Isize),
    u8 => Storage::Int(IntWidth::U8),
    u16 => Storage::Int(IntWidth::U16),
    u32 => Storage::Int(IntWidth::U32),
    u64 => Storage::Int(IntWidth::U64),
    usize => Storage::Int(IntWidth::Usize),
}

// SAFETY: a `Ref` is a transparent `ObjectKey`.
unsafe impl<T: Native> FieldType for Option<Ref<T>> {
    const STORAGE: Storage = Storage::Object;
}

// SAFETY: a `ClassRef` is a transparent `ClassKey`.
unsafe impl<T: Native> FieldType for Option<ClassRef<T>> {
    const STORAGE: Storage = Storage::Class;
}

// SAFETY: the storage is this type's own.
unsafe impl<T: FieldType + Clone> FieldType for Option<T> {
    const STORAGE: Storage = Storage::Converted(&converted::<Self>());

    fn visit(&self, visit: &mut dyn FnMut(Held)) {
        if let Some(value) = self {
            value.visit(visit);
        }
    }
}

// SAFETY: the storage is this type's own. What the Rust value holds is the host's affair.
unsafe impl<C: Convert<Rust: Clone>> FieldType for With<C> {
    const STORAGE: Storage = Storage::Converted(&converted::<Self>());

    fn visit(&self, _: &mut dyn FnMut(Held)) {}
}
