//! Makes script types of `Reflect` types, and carries their values both ways.
//!
//! A type's [`Shape`] is worked out once. A value crosses as one of Bevy's dynamic values, which has only the fields that scripts
//! can see. It is then [merged](merge) into the game's own, so that the other fields are kept.

mod crossing;
mod leaves;
mod merge;
mod shape;

use std::any::TypeId;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::{Arc, PoisonError, RwLock};

use bevy_reflect::{FromReflect, GetTypeRegistration, PartialReflect, TypePath, TypeRegistry, Typed};
use bpvm::define::{Built, Convert, Source, Target};
use bpvm::{Error, Result, Type, Value};
pub use merge::merge;
use shape::Shape;
pub use shape::writable_name;

pub type Dynamic = Box<dyn PartialReflect>;

/// What `#[derive(Reflect)]` gives.
pub trait Reflectable: FromReflect + Typed + TypePath + GetTypeRegistration {}

impl<T: FromReflect + Typed + TypePath + GetTypeRegistration> Reflectable for T {}

/// The conversion for a `T`.
pub struct Reflected<T>(PhantomData<T>);

impl<T: Reflectable> Convert for Reflected<T> {
    type Rust = Dynamic;

    /// The plugin has already refused a type that has no shape.
    fn script_type() -> Type {
        script_type::<T>().unwrap_or_else(|_| Type::of::<Value>())
    }

    fn read(source: Source<'_>) -> Result<Dynamic> {
        shape_of::<T>()?.read(source)
    }

    fn write<'h>(value: &Dynamic, target: Target<'h>) -> Result<Built<'h>> {
        shape_of::<T>()?.write(&**value, target)
    }
}

pub fn name_of<T: Reflectable>() -> String {
    shape::script_name(T::type_info())
}

pub fn script_type<T: Reflectable>() -> Result<Type> {
    let mut registry = TypeRegistry::empty();
    registry.register::<T>();
    Ok(shape_of::<T>()?.script_type(&registry))
}

/// The paths of the reflected fields that scripts, and so saves, do not get.
pub fn unseen_fields<T: Reflectable>() -> Vec<String> {
    shape_of::<T>().map(|shape| shape.unseen_fields()).unwrap_or_default()
}

/// Copies the part of a value that scripts can see.
pub fn copy<T: Reflectable>(value: &T) -> Result<Dynamic> {
    shape_of::<T>()?.copy(value)
}

/// Makes a new value from a script's.
pub fn make<T: Reflectable>(value: &dyn PartialReflect) -> Result<T> {
    T::from_reflect(value).ok_or_else(|| {
        let name = name_of::<T>();
        Error::new(format!(
            "scripts cannot make a `{name}`, as it has fields that they cannot see: give it `#[reflect(Default)]`"
        ))
    })
}

fn shape_of<T: Reflectable>() -> Result<Arc<Shape>> {
    // A generic function has one static for all its types.
    static SHAPES: RwLock<BTreeMap<TypeId, Arc<Shape>>> = RwLock::new(BTreeMap::new());
    if let Some(shape) = SHAPES.read().unwrap_or_else(PoisonError::into_inner).get(&TypeId::of::<T>()) {
        return Ok(shape.clone());
    }
    let unusable = || {
        Error::new(format!(
            "scripts cannot have `{}`: it is no struct or enum of types that cross",
            T::short_type_path()
        ))
    };
    let shape = Shape::of(T::type_info(), &mut Vec::new()).filter(|shape| shape.is_declared()).ok_or_else(unusable)?;
    SHAPES.write().unwrap_or_else(PoisonError::into_inner).insert(TypeId::of::<T>(), shape.clone());
    Ok(shape)
}
