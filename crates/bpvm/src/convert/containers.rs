//! Conversions of options and collections. A collection is copied, so the two sides never share one.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};

use bpvm_bytecode::Type;
use bpvm_object::{Array, Kind, Map, Value as Raw};

use super::{Built, FromScript, ScriptType, Source, Target, ToScript, build};
use crate::Result;
use crate::native::registry::Registry;

impl<T: ScriptType> ScriptType for Option<T> {
    fn script_type() -> Type {
        Some(T::script_type()).filter(Type::is_nullable).unwrap_or(Type::Any)
    }

    fn register(registry: &mut Registry) {
        T::register(registry);
    }
}

impl<T: FromScript> FromScript for Option<T> {
    #[inline]
    fn from_script(source: Source<'_>) -> Result<Self> {
        if source.value.is_none() { Ok(None) } else { T::from_script(source).map(Some) }
    }
}

impl<T: ToScript> ToScript for Option<T> {
    #[inline]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        self.as_ref().map_or(Ok(Built(Raw::None)), |value| value.to_script(target))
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
        let (heap, ty) = (target.heap, target.concrete::<Self>()?);
        let Kind::Array(element) = heap.type_info(ty).kind else { return Err(target.mismatch(Self::script_type())) };
        let array = Array::new(heap, ty, self.len())?;
        for item in self {
            array.push(&build(heap, element, item)?)?;
        }
        Ok(Built(Raw::Array(array)))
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
        let Raw::Array(array) = source.value else { return Err(source.mismatch::<Self>()) };
        source.reserve(array.len().saturating_mul(size_of::<T>().max(1)))?;
        array.iter().map(|item| T::from_script(source.part(item))).collect()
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
                let Raw::Map(map) = source.value else { return Err(source.mismatch::<Self>()) };
                source.reserve(map.len().saturating_mul(size_of::<(K, V)>()))?;
                map.iter().map(|(key, value)| Ok((K::from_script(source.part(key))?, V::from_script(source.part(value))?))).collect()
            }
        }

        impl<K: ToScript, V: ToScript, $($generics)*> ToScript for $map {
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                let (heap, ty) = (target.heap, target.concrete::<Self>()?);
                let Kind::Map(key_type, value_type) = heap.type_info(ty).kind else {
                    return Err(target.mismatch(Self::script_type()));
                };
                let map = Map::new(heap, ty)?;
                for (key, value) in self {
                    map.insert(&build(heap, key_type, key)?, &build(heap, value_type, value)?)?;
                }
                Ok(Built(Raw::Map(map)))
            }
        }
    )*};
}

maps! {
    [S: BuildHasher + Default] HashMap<K, V, S>: Hash, Eq;
    [] BTreeMap<K, V>: Ord;
}
