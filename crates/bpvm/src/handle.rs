//! The three ways in which Rust names something in a VM. A [`Handle`] is a root. A [`Ref`] is what a native property
//! holds instead, because two objects that rooted each other could never be collected. A [`ClassRef`] is a class.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use bpvm_bytecode::{Name, Symbol, Type};
use bpvm_object::{self as object, ClassId, ClassKey, Fault, Heap, ObjectKey, Root, Value as Raw};

use crate::convert::{Built, Source, Target, mismatch};
use crate::native::registry::Registry;
use crate::{Class, Context, Error, ErrorKind, FromScript, IsA, Native, Object, Result, ScriptType, ToScript, Value};

/// An object whose class is `T` or extends it.
///
/// A handle keeps its object alive and stays good across reloads. Using one whose object was destroyed, or using it
/// with another VM, is an error. Two handles are equal if they are the same object.
pub struct Handle<T = Object> {
    pub(crate) root: Root,
    /// Set on the `this` of a running native method, which may go on using an object that has been destroyed.
    is_receiver: bool,
    class: PhantomData<fn() -> T>,
}

/// A reference to an object, for a native property to hold as an `Option<Ref<T>>`.
///
/// In a property, it keeps its object alive for as long as the property's own object is. A copy anywhere else keeps
/// nothing alive, and is checked when it is used.
#[repr(transparent)]
pub struct Ref<T = Object>(ObjectKey, PhantomData<fn() -> T>);

/// A class that is `T` or extends it: a script's `class<T>`. It stays good across reloads, until one removes the class.
#[repr(transparent)]
pub struct ClassRef<T = Object>(pub(crate) ClassKey, pub(crate) PhantomData<fn() -> T>);

impl<T: Native> Handle<T> {
    /// Whether the object belongs to this VM and has not been destroyed.
    pub fn is_alive(&self, cx: &Context) -> bool {
        self.object(cx.heap()).is_ok_and(|object| !object.is_destroyed())
    }

    /// Describes the object's class.
    pub fn class(&self, cx: &Context) -> Result<Class> {
        Ok(Class::of(cx.heap(), self.object(cx.heap())?.class().id))
    }

    /// The same object as a `U`, if it is one.
    pub fn cast<U: Native>(&self, cx: &Context) -> Result<Handle<U>> {
        object_in::<U>(cx.heap(), &Raw::Object(self.object(cx.heap())?))?;
        Ok(Handle::from_root(self.root.clone()))
    }

    /// The same object as one of `T`'s ancestors.
    pub fn upcast<U: Native>(&self) -> Handle<U>
    where
        T: IsA<U>,
    {
        Handle { root: self.root.clone(), is_receiver: self.is_receiver, class: PhantomData }
    }

    /// A reference to the object that a native property can hold.
    pub fn to_ref(&self, cx: &Context) -> Result<Ref<T>> {
        Ok(Ref(ObjectKey::new(self.object(cx.heap())?), PhantomData))
    }

    pub(crate) fn new(heap: &Heap, object: object::Object<'_>) -> Result<Self> {
        Ok(Self::from_root(heap.root(&Raw::Object(object))?))
    }

    pub(crate) fn receiver(heap: &Heap, object: object::Object<'_>) -> Result<Self> {
        Ok(Self { is_receiver: true, ..Self::new(heap, object)? })
    }

    pub(crate) fn from_root(root: Root) -> Self {
        Self { root, is_receiver: false, class: PhantomData }
    }

    #[inline(always)]
    pub(crate) fn object<'h>(&self, heap: &'h Heap) -> Result<object::Object<'h>> {
        if !heap.owns(&self.root) {
            return Err(wrong_vm());
        }
        match heap.reference(&self.root).object() {
            Some(object) if !object.is_destroyed() || (self.is_receiver && object.block().is_ok()) => Ok(object),
            _ => Err(destroyed()),
        }
    }
}

impl<T: Native> Ref<T> {
    /// The object, unless it was destroyed or collected, or belongs to another VM.
    pub fn get(self, cx: &Context) -> Option<Handle<T>> {
        let heap = cx.heap();
        crate::convert::read(heap, Raw::Object(self.0.object(heap)?)).ok()
    }
}

impl<T: Native> ClassRef<T> {
    /// Describes the class.
    pub fn get(self, cx: &Context) -> Result<Class> {
        Ok(Class::of(cx.heap(), self.id(cx.heap())?))
    }

    /// Makes an instance, as `new` does.
    pub fn create(self, cx: &mut Context) -> Result<Handle<T>> {
        self.create_with(cx, [])
    }

    /// Makes an instance, as `new` does with named arguments: they are stored before `construct()` runs. Unlike a script, the
    /// host may name a `read_only` property.
    pub fn create_with<'a>(
        self,
        cx: &mut Context,
        properties: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Result<Handle<T>> {
        let class = self.id(cx.heap())?;
        let argument = |(name, value): (&str, Value)| Ok((Name::from(name), cx.import_property(class, name, &value)?));
        let arguments: Vec<_> = properties.into_iter().map(argument).collect::<Result<_>>()?;
        Ok(Handle::from_root(cx.machine.reporting(|machine| machine.create(class, &arguments))?))
    }

    pub(crate) fn id(self, heap: &Heap) -> Result<ClassId> {
        let gone = || Error::not_found("the class was removed by a reload, or belongs to another VM");
        class_in::<T>(heap, &Raw::Class(self.0.class(heap.typing()).ok_or_else(gone)?))
    }
}

/// The value that a root holds, if the root is this heap's.
#[inline]
pub(crate) fn rooted<'h>(heap: &'h Heap, root: &Root) -> Result<Raw<'h>> {
    if heap.owns(root) { Ok(heap.get(root)) } else { Err(wrong_vm()) }
}

#[cold]
pub(crate) fn wrong_vm() -> Error {
    Error::of_kind(ErrorKind::WrongVm, "the handle belongs to another VM")
}

#[cold]
fn destroyed() -> Error {
    Fault::Destroyed.into()
}

#[inline]
fn extends<T: Native>(class: &object::Class) -> bool {
    std::any::TypeId::of::<T>() == std::any::TypeId::of::<Object>() || class.structure().has_native_part::<T>()
}

#[inline]
fn object_in<'h, T: Native>(heap: &Heap, value: &Raw<'h>) -> Result<object::Object<'h>> {
    match *value {
        Raw::Object(object) if !object.is_destroyed() && extends::<T>(object.class()) => Ok(object),
        _ => Err(mismatch::<Handle<T>>(heap, value)),
    }
}

fn class_in<T: Native>(heap: &Heap, value: &Raw<'_>) -> Result<ClassId> {
    match *value {
        Raw::Class(class) if extends::<T>(heap.class(class)) => Ok(class),
        _ => Err(mismatch::<ClassRef<T>>(heap, value)),
    }
}

macro_rules! script_types {
    ($($name:ident: $kind:ident),*) => {$(
        impl<T: Native> ScriptType for $name<T> {
            fn script_type() -> Type {
                Type::$kind(Symbol::native(T::NAME))
            }

            fn register(registry: &mut Registry) {
                registry.class::<T>();
            }
        }

        impl<T> Eq for $name<T> {}

        impl<T: Native> fmt::Debug for $name<T> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}<{}>", stringify!($name), T::NAME)
            }
        }
    )*};
}

script_types!(Handle: Object, Ref: Object, ClassRef: Class);

// Derives would ask the same of `T`, which is only a marker.
macro_rules! keys {
    ($($name:ident),*) => {$(
        impl<T> Copy for $name<T> {}

        impl<T> Clone for $name<T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T, U> PartialEq<$name<U>> for $name<T> {
            fn eq(&self, other: &$name<U>) -> bool {
                self.0 == other.0
            }
        }

        impl<T> Hash for $name<T> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.0.hash(state);
            }
        }
    )*};
}

keys!(Ref, ClassRef);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self { root: self.root.clone(), is_receiver: false, class: PhantomData }
    }
}

impl<T, U> PartialEq<Handle<U>> for Handle<T> {
    fn eq(&self, other: &Handle<U>) -> bool {
        self.root == other.root
    }
}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.root.hash(state);
    }
}

impl<T: Native> FromScript for Handle<T> {
    #[inline]
    fn from_script(source: Source<'_>) -> Result<Self> {
        Self::new(source.heap, object_in::<T>(source.heap, &source.value())?)
    }
}

impl<T: Native> ToScript for Handle<T> {
    #[inline]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        Ok(Built::of(Raw::Object(self.object(target.heap)?)))
    }
}

impl<T: Native> FromScript for Ref<T> {
    fn from_script(source: Source<'_>) -> Result<Self> {
        Ok(Self(ObjectKey::new(object_in::<T>(source.heap, &source.value())?), PhantomData))
    }
}

/// A reference whose object is gone gives `none`, as it does in a property.
impl<T: Native> ToScript for Ref<T> {
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        let object = self.0.object(target.heap).filter(|object| extends::<T>(object.class()));
        Ok(Built::of(object.map_or(Raw::None, Raw::Object)))
    }
}

impl<T: Native> FromScript for ClassRef<T> {
    fn from_script(source: Source<'_>) -> Result<Self> {
        Ok(Self(ClassKey::new(source.heap, class_in::<T>(source.heap, &source.value())?), PhantomData))
    }
}

impl<T: Native> ToScript for ClassRef<T> {
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        Ok(Built::of(Raw::Class(self.id(target.heap)?)))
    }
}
