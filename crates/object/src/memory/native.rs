//! Rust values inside instances. A native part is built by its `Default`, moved only by a reload, and dropped once. It
//! is never copied as bytes.
//!
//! # Invariants
//! Those of [`memory`](super), and: a [`NativeField`] describes a real field of its class's Rust type, which is what its
//! constructor asks; a native part is borrowed only while the heap is borrowed mutably, so nothing else can reach it.

use std::alloc::Layout;
use std::any;
use std::ptr::NonNull;

use bpvm_bytecode::{Name, PropertyDef, Type, self_check};

use crate::{Fault, Storage, catch_panic};

/// A type-erased Rust type.
#[derive(Clone, Copy, Debug)]
pub struct NativeType {
    id: any::TypeId,
    name: &'static str,
    layout: Layout,
    initialize: unsafe fn(NonNull<u8>),
    drop: unsafe fn(NonNull<u8>),
}

/// A field of a Rust type that scripts see as a property.
#[derive(Clone, Debug)]
pub struct NativeField {
    name: Name,
    ty: Type,
    offset: usize,
    size: usize,
    storage: Storage,
}

/// The Rust type behind a native class.
#[derive(Clone, Debug)]
pub struct NativeClass {
    ty: NativeType,
    fields: Vec<NativeField>,
}

impl NativeType {
    pub fn of<T: Default + Send + 'static>() -> Self {
        Self {
            id: any::TypeId::of::<T>(),
            name: any::type_name::<T>(),
            layout: Layout::new::<T>(),
            // SAFETY: `initialize` is given room for a `T`.
            initialize: |part| unsafe { part.cast().write(T::default()) },
            // SAFETY: `destroy` is given a `T` that is not used again.
            drop: |part| unsafe { part.cast::<T>().drop_in_place() },
        }
    }

    pub fn layout(self) -> Layout {
        self.layout
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.id == other.id
    }

    #[inline]
    pub(crate) fn is<T: 'static>(&self) -> bool {
        self.id == any::TypeId::of::<T>()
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
                    parts[..built].iter().rev().for_each(|(offset, part)| part.destroy(body.add(*offset)));
                    return Err(Fault::DefaultPanicked(part.name));
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// `part` holds a value of this type, which is not used again.
    pub(crate) unsafe fn destroy(&self, part: NonNull<u8>) {
        // SAFETY: the caller's promise.
        let drop = || unsafe { (self.drop)(part) };
        // A panic is ignored, since a sweep cannot stop halfway and has no caller to fail. The panic hook has reported it.
        _ = catch_panic(drop);
    }
}

impl NativeField {
    /// Describes a field of type `F`.
    pub fn new<F>(name: &str, ty: Type, offset: usize, storage: Storage) -> Self {
        Self { name: name.into(), ty, offset, size: size_of::<F>(), storage }
    }

    pub(crate) fn offset(&self) -> usize {
        self.offset
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn storage(&self) -> Storage {
        self.storage
    }
}

impl NativeClass {
    /// # Safety
    /// Each field is a distinct field of the type, at that offset, and represents its script type as its storage says.
    pub unsafe fn new(ty: NativeType, fields: Vec<NativeField>) -> Self {
        self_check!(fields.iter().all(|field| field.offset + field.size <= ty.layout.size()));
        Self { ty, fields }
    }

    pub fn ty(&self) -> NativeType {
        self.ty
    }

    pub(crate) fn field(&self, def: &PropertyDef) -> &NativeField {
        let field = self.fields.iter().find(|field| field.name == def.name && field.ty == def.ty);
        field.expect("each property of a native class is one of its fields")
    }
}
