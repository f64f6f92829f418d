//! Conversions of numbers and text. As in the language, an int may stand for a float.

use bpvm_bytecode::Type;
use bpvm_object::{TypeId, Value as Raw, narrow, out_of_range};

use super::{Built, FromScript, ScriptType, Source, Target, ToScript};
use crate::Result;

macro_rules! script_types {
    ($($script:ident($floats:literal): $($rust:ty),*;)*) => {$($(
        impl ScriptType for $rust {
            const FLOATS: usize = $floats;

            fn script_type() -> Type {
                Type::$script
            }
        }
    )*)*};
}

script_types! {
    Bool(0): bool;
    Int(0): i8, i16, i32, i64, isize, u8, u16, u32, u64, usize;
    Float(1): f32, f64;
    String(0): str, String;
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl FromScript for $int {
            #[inline(always)]
            fn from_script(source: Source<'_>) -> Result<Self> {
                Ok(narrow(source.int().map_or_else(|| other_int(source), Ok)?)?)
            }
        }

        impl ToScript for $int {
            #[inline(always)]
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                let value = i64::try_from(*self as i128).map_err(|_| out_of_range(*self as i128, "int"))?;
                let is_float = target.ty != TypeId::INT && target.heap.required(target.ty) == TypeId::FLOAT;
                Ok(Built::of(if is_float { Raw::Float(value as f64) } else { Raw::Int(value) }))
            }
        }
    )*};
}

integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl FromScript for $float {
            #[inline(always)]
            fn from_script(source: Source<'_>) -> Result<Self> {
                Ok(source.float().map_or_else(|| other_float(source), Ok)? as Self)
            }

            #[inline(always)]
            fn from_floats(floats: &[f64]) -> Option<Self> {
                floats.first().map(|&float| float as Self)
            }
        }

        impl ToScript for $float {
            #[inline(always)]
            fn to_script<'h>(&self, _: Target<'h>) -> Result<Built<'h>> {
                Ok(Built::of(Raw::Float(f64::from(*self))))
            }

            #[inline(always)]
            fn to_floats(&self, floats: &mut [f64]) {
                floats.fill(f64::from(*self));
            }
        }
    )*};
}

floats!(f32, f64);

/// Reads an int that is in an optional or an `any`.
#[inline(never)]
fn other_int(source: Source<'_>) -> Result<i64> {
    if let Raw::Int(value) = source.value() { Ok(value) } else { Err(source.mismatch::<i64>()) }
}

/// The same for a float, for which an int may stand.
#[inline(never)]
fn other_float(source: Source<'_>) -> Result<f64> {
    match source.value() {
        Raw::Float(value) => Ok(value),
        Raw::Int(value) => Ok(value as f64),
        _ => Err(source.mismatch::<f64>()),
    }
}

impl FromScript for bool {
    #[inline(always)]
    fn from_script(source: Source<'_>) -> Result<Self> {
        match source.value() {
            Raw::Bool(value) => Ok(value),
            _ => Err(source.mismatch::<Self>()),
        }
    }
}

impl ToScript for bool {
    #[inline(always)]
    fn to_script<'h>(&self, _: Target<'h>) -> Result<Built<'h>> {
        Ok(Built::of(Raw::Bool(*self)))
    }
}

impl FromScript for String {
    #[inline]
    fn from_script(source: Source<'_>) -> Result<Self> {
        match source.value() {
            Raw::String(text) => source.reserve(text.len()).map(|()| text.as_str().into()),
            _ => Err(source.mismatch::<Self>()),
        }
    }
}

impl ToScript for str {
    #[inline]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        Ok(Built::of(target.heap.string(self)?))
    }
}

impl ToScript for String {
    #[inline]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        self.as_str().to_script(target)
    }
}

impl ScriptType for () {
    fn script_type() -> Type {
        Type::Any
    }

    fn result_type() -> Option<Type> {
        None
    }
}

/// Discards any result.
impl FromScript for () {
    #[inline(always)]
    fn from_script(_: Source<'_>) -> Result<Self> {
        Ok(())
    }
}

impl ToScript for () {
    #[inline(always)]
    fn to_script<'h>(&self, _: Target<'h>) -> Result<Built<'h>> {
        Ok(Built::of(Raw::None))
    }
}
