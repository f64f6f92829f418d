//! Conversions of options and collections. A collection is copied, so the two sides never share one.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use bpvm_bytecode::Type;
use bpvm_object::{Kind, Value as Raw};

use super::{Built, FromScript, ScriptType, Source, Target, ToScript};
use crate::Result;
use crate::native::registry::Registry;

impl<T: ScriptType> ScriptType for Option<T> {
    fn script_type() -> Type {
        Type::optional(T::script_type())
    }

    fn register(registry: &mut Registry) {
        T::register(registry);
    }
}

impl<T: FromScript> FromScript for Option<T> {
    #[inline]
    fn from_script(source: Source<'_>) -> Result<Self> {
        if source.is_none() { Ok(None) } else { T::from_script(source).map(Some) }
    }
}

impl<T: ToScript> ToScript for Option<T> {
    const HAS_FIELDS: bool = T::HAS_FIELDS;

    #[inline]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        self.as_ref().map_or(Ok(Built::of(Raw::None)), |value| value.to_script(target))
    }
}

impl<T: ScriptType> ScriptType for [T] {
    fn script_type() -> Type {
        Type::array(T::script_type())
    }

    fn register(registry: &mut Registry) {
        T::register(registry);
    }
}

impl<T: ToScript> ToScript for [T] {
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        let target = target.narrowed::<Self>()?;
        if !matches!(kind_of(target), Kind::Array(_)) {
            return Err(target.mismatch(Self::script_type()));
        }
        target.array(self, T::to_script)
    }
}

macro_rules! sequences {
    ($([$($generics:tt)*] $sequence:ty;)*) => {$(
        impl<T: ScriptType, $($generics)*> ScriptType for $sequence {
            fn script_type() -> Type {
                <[T]>::script_type()
            }

            fn register(registry: &mut Registry) {
                T::register(registry);
            }
        }

        impl<T: ToScript, $($generics)*> ToScript for $sequence {
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                self[..].to_script(target)
            }
        }
    )*};
}

sequences! {
    [] Vec<T>;
    [const N: usize] [T; N];
}

impl<T: FromScript> FromScript for Vec<T> {
    fn from_script(source: Source<'_>) -> Result<Self> {
        if !matches!(source.value(), Raw::Array(_)) {
            return Err(source.mismatch::<Self>());
        }
        source.elements(|item| item.read())
    }
}

macro_rules! maps {
    ($([$($generics:tt)*] $map:ty: $($key_bounds:path),*;)*) => {$(
        impl<K: ScriptType, V: ScriptType, $($generics)*> ScriptType for $map {
            fn script_type() -> Type {
                Type::map(K::script_type(), V::script_type())
            }

            fn register(registry: &mut Registry) {
                K::register(registry);
                V::register(registry);
            }
        }

        impl<K: FromScript $(+ $key_bounds)*, V: FromScript, $($generics)*> FromScript for $map {
            fn from_script(source: Source<'_>) -> Result<Self> {
                if !matches!(source.value(), Raw::Map(_)) {
                    return Err(source.mismatch::<Self>());
                }
                source.entries(|key, value| Ok((key.read()?, value.read()?))).map(Self::from_iter)
            }
        }

        impl<K: ToScript, V: ToScript, $($generics)*> ToScript for $map {
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                let target = target.narrowed::<Self>()?;
                if !matches!(kind_of(target), Kind::Map(..)) {
                    return Err(target.mismatch(Self::script_type()));
                }
                target.map(self, K::to_script, V::to_script)
            }
        }
    )*};
}

maps! {
    [S: BuildHasher + Default] HashMap<K, V, S>: Hash, Eq;
    [] BTreeMap<K, V>: Ord;
}

/// The kind of the place, without its `?`.
fn kind_of(target: Target<'_>) -> &Kind {
    &target.heap.type_info(target.heap.required(target.ty)).kind
}
