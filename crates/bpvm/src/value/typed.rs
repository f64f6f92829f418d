//! Shared arrays and maps whose types scripts know.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use bpvm_bytecode::Type;

use super::{Array, Map, Value};
use crate::convert::{Built, Source, Target};
use crate::native::registry::Registry;
use crate::{Context, FromScript, Result, ScriptType, ToScript};

/// A script's `[T]`, shared and not copied. It dereferences to [`Array`], which has the other methods.
pub struct ArrayOf<T>(Array, PhantomData<fn() -> T>);

/// A script's `[K: V]`, shared and not copied. It dereferences to [`Map`], which has the methods.
pub struct MapOf<K, V>(Map, PhantomData<fn() -> (K, V)>);

impl<T: FromScript> ArrayOf<T> {
    /// A copy of the elements.
    pub fn to_vec(&self, cx: &Context) -> Result<Vec<T>> {
        Value::Array(self.0.clone()).to(cx)
    }
}

macro_rules! typed {
    ($($name:ident<$($part:ident),*>: $untyped:ident, $make:ident;)*) => {$(
        impl<$($part: ScriptType),*> ScriptType for $name<$($part),*> {
            fn script_type() -> Type {
                Type::$make($($part::script_type()),*)
            }

            fn register(registry: &mut Registry) {
                $($part::register(registry);)*
            }
        }

        /// Each element is checked when it is read or written, since Rust has no name for a script's own types.
        impl<$($part: ScriptType),*> FromScript for $name<$($part),*> {
            fn from_script(source: Source<'_>) -> Result<Self> {
                match source.read()? {
                    Value::$untyped(untyped) => Ok(Self(untyped, PhantomData)),
                    _ => Err(source.mismatch::<Self>()),
                }
            }
        }

        impl<$($part: ScriptType),*> ToScript for $name<$($part),*> {
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                self.0.to_script(target)
            }
        }

        impl<$($part),*> Deref for $name<$($part),*> {
            type Target = $untyped;

            fn deref(&self) -> &$untyped {
                &self.0
            }
        }

        impl<$($part),*> Clone for $name<$($part),*> {
            fn clone(&self) -> Self {
                Self(self.0.clone(), PhantomData)
            }
        }

        impl<$($part),*> fmt::Debug for $name<$($part),*> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

typed! {
    ArrayOf<T>: Array, array;
    MapOf<K, V>: Map, map;
}
