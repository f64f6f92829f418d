//! Rust values inside instances. A native part is built by its `Default`, moved only by a reload, and dropped once. It
//! is never copied as bytes.
//!
//! # Invariants
//! Those of [`memory`](super), and: a [`NativeField`] describes a real field of its class's Rust type, which is what its
//! constructor asks; a native part is borrowed only while the heap is borrowed mutably, so nothing else can reach it.

use std::alloc::Layout;
use std::any::{self, Any};
use std::ptr::NonNull;

use bpvm_bytecode::{Name, PropertyDef, Type, self_check};

use crate::{Fault, Storage, catch_panic};

/// A type-erased Rust type.
#[derive(Clone, Copy, Debug)]
pub struct NativeType {
    id: any::TypeId,
    /// Tells apart the classes that share a Rust type.
    number: usize,
    name: &'static str,
    layout: Layout,
    initialize: unsafe fn(NonNull<u8>),
    drop: unsafe fn(NonNull<u8>),
    erase: fn(NonNull<u8>) -> NonNull<dyn Any>,
}

/// A field of a Rust type that scripts see as a property.
#[derive(Clone, Debug)]
pub struct NativeField {
    name: Name,
    ty: Type,
    pub(crate) offset: usize,
    pub(crate) size: usize,
    pub(crate) storage: Storage,
}

/// The Rust type behind a native class.
#[derive(Clone, Debug)]
pub struct NativeClass {
    ty: NativeType,
    fields: Vec<NativeField>,
    /// For an opaque class: writes one of its values for a save, if they can be saved.
    pub encode_opaque: Option<Encode>,
}

/// Writes a Rust value as text, or says why it cannot.
pub type Encode = fn(&dyn Any) -> Result<String, String>;

impl PartialEq for NativeType {
    fn eq(&self, other: &Self) -> bool {
        (self.id, self.number) == (other.id, other.number)
    }
}

impl NativeType {
    pub fn of<T: Default + Send + 'static>() -> Self {
        Self {
            id: any::TypeId::of::<T>(),
            number: 0,
            name: any::type_name::<T>(),
            layout: Layout::new::<T>(),
            // SAFETY: `initialize` is given room for a `T`.
            initialize: |part| unsafe { part.cast().write(T::default()) },
            // SAFETY: `drop` is given a `T` that is not used again.
            drop: |part| unsafe { part.cast::<T>().drop_in_place() },
            erase: |part| part.cast::<T>(),
        }
    }

    pub(crate) fn erase(self, part: NonNull<u8>) -> NonNull<dyn Any> {
        (self.erase)(part)
    }

    pub fn layout(self) -> Layout {
        self.layout
    }

    #[inline]
    pub(crate) fn is<T: 'static>(&self) -> bool {
        self.id == any::TypeId::of::<T>()
    }

    pub(crate) fn rust_type(&self) -> any::TypeId {
        self.id
    }

    /// Builds each of these parts of a body, or if a `Default` panics, none.
    ///
    /// # Safety
    /// At each offset, `body` has unused memory of that type's layout.
    pub(crate) unsafe fn initialize_all(parts: &[(usize, Self)], body: NonNull<u8>) -> Result<(), Fault> {
        for (built, (offset, part)) in parts.iter().enumerate() {
            // SAFETY: the caller's promise, and the parts before this one were built.
            unsafe {
                if catch_panic(|| (part.initialize)(body.add(*offset))).is_err() {
                    Self::drop_all(&parts[..built], body);
                    return Err(Fault::DefaultPanicked(part.name));
                }
            }
        }
        Ok(())
    }

    /// Drops each of these parts of a body, last first.
    ///
    /// # Safety
    /// At each offset, `body` holds a value of that type, which is not used again.
    pub(crate) unsafe fn drop_all(parts: &[(usize, Self)], body: NonNull<u8>) {
        for (offset, part) in parts.iter().rev() {
            // SAFETY: the caller's promise.
            let drop = || unsafe { (part.drop)(body.add(*offset)) };
            // A panic is ignored, since a sweep cannot stop halfway and has no caller to fail. The panic hook has reported it.
            _ = catch_panic(drop);
        }
    }
}

impl NativeField {
    /// Describes a field of type `F`.
    pub fn new<F>(name: &str, ty: Type, offset: usize, storage: Storage) -> Self {
        Self { name: name.into(), ty, offset, size: size_of::<F>(), storage }
    }
}

impl NativeClass {
    /// # Safety
    /// Each field is a distinct field of the type, at that offset, and represents its script type as its storage says.
    pub unsafe fn new(ty: NativeType, fields: Vec<NativeField>) -> Self {
        self_check!(fields.iter().all(|field| field.offset + field.size <= ty.layout.size()));
        Self { ty, fields, encode_opaque: None }
    }

    /// A class with no Rust fields that scripts see. Each such class of a host needs another `number`, so that a reload never
    /// takes the layout of one for that of another.
    pub fn without_fields<T: Default + Send + 'static>(number: usize) -> Self {
        let ty = NativeType { number, ..NativeType::of::<T>() };
        Self { ty, fields: Vec::new(), encode_opaque: None }
    }

    pub fn ty(&self) -> NativeType {
        self.ty
    }

    /// The Rust field of a property. One that has none is stored as a script's is.
    pub fn field(&self, def: &PropertyDef) -> Option<&NativeField> {
        self.fields.iter().find(|field| field.name == def.name && field.ty == def.ty)
    }
}
