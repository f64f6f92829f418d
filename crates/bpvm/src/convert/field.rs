//! The Rust types that can be properties, and how the VM finds their bytes.
//!
//! # Invariants
//! A type's storage describes its real layout, and suits its script type. No such type holds an address of the heap.

use std::mem::offset_of;

use bpvm_bytecode::Constant;
use bpvm_object::{IntWidth, Storage};
use glam::{DVec2, DVec3, Vec2, Vec3, Vec3A};

use super::{FromScript, ToScript};
use crate::{ClassRef, Native, Ref};

/// A type that a native property can have: a `bool`, a number, a `String`, a vector, an `Option<Ref<T>>`, an
/// `Option<ClassRef<T>>`, or a struct or enum that derives [`ScriptType`](macro@crate::ScriptType).
///
/// # Safety
/// Only the derive can implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the type of a property or of a script struct's field",
    note = "use a `bool`, a number, a `String`, a glam vector or a type that derives `bpvm::ScriptType`",
    note = "an object is held as an `Option<bpvm::Ref<T>>`, and a class as an `Option<bpvm::ClassRef<T>>`"
)]
pub unsafe trait FieldType: FromScript + ToScript + 'static {
    #[doc(hidden)]
    const STORAGE: Storage;

    /// The value as a default.
    #[doc(hidden)]
    fn constant(&self) -> Constant;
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

macro_rules! field_types {
    ($($rust:ty => $storage:expr, $constant:expr;)*) => {$(
        // SAFETY: each line below pairs a type with the storage that is defined by it.
        unsafe impl FieldType for $rust {
            const STORAGE: Storage = $storage;

            fn constant(&self) -> Constant {
                let constant: fn(&Self) -> Constant = $constant;
                constant(self)
            }
        }
    )*};
}

macro_rules! integer_fields {
    ($($int:ty: $width:ident),*) => {
        // A default above the largest int is refused when the VM is built.
        field_types!($($int => Storage::Int(IntWidth::$width), |&value| Constant::Int(value as i64);)*);
    };
}

const AXES: [(usize, Storage); 3] = [(0, Storage::F32), (4, Storage::F32), (8, Storage::F32)];

// glam keeps a vector's axes first and in order, whichever of its features are on.
const _: () = assert!(offset_of!(Vec2, y) == 4 && offset_of!(Vec3, z) == 8 && size_of::<Vec3A>() == 16);
const _: () = assert!(offset_of!(DVec2, y) == 8 && offset_of!(DVec3, y) == 8 && offset_of!(DVec3, z) == 16);
// Registers are read and written as aligned words, which Rust's own `i64` and `f64` must then be.
const _: () = assert!(align_of::<f64>() == align_of::<u64>());

integer_fields!(i8: I8, i16: I16, i32: I32, isize: Isize, u8: U8, u16: U16, u32: U32, u64: U64, usize: Usize);

field_types! {
    bool => Storage::Script, |&value| Constant::Bool(value);
    i64 => Storage::Script, |&value| Constant::Int(value);
    f64 => Storage::Script, |&value| Constant::Float(value);
    f32 => Storage::F32, |&value| Constant::Float(value.into());
    String => Storage::RustString, |text| Constant::String(text.as_str().into());
    DVec2 => Storage::Script, |value| Constant::Vec2(value.to_array());
    DVec3 => Storage::Script, |value| Constant::Vec3(value.to_array());
    Vec2 => Storage::Struct(AXES.split_at(2).0), |value| Constant::Vec2(value.to_array().map(f64::from));
    Vec3 => Storage::Struct(&AXES), |value| Constant::Vec3(value.to_array().map(f64::from));
    Vec3A => Storage::Struct(&AXES), |value| Constant::Vec3(value.to_array().map(f64::from));
}

// SAFETY: a `Ref` is a transparent `ObjectKey`.
unsafe impl<T: Native> FieldType for Option<Ref<T>> {
    const STORAGE: Storage = Storage::Object;

    fn constant(&self) -> Constant {
        Constant::None
    }
}

// SAFETY: a `ClassRef` is a transparent `ClassKey`.
unsafe impl<T: Native> FieldType for Option<ClassRef<T>> {
    const STORAGE: Storage = Storage::Class;

    fn constant(&self) -> Constant {
        Constant::None
    }
}
