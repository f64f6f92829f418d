//! Conversions of numbers, text and vectors. As in the language, an int may stand for a float.

use bpvm_bytecode::Type;
use bpvm_object::{StructValue, TypeId, Value as Raw, narrow, out_of_range};
use glam::{DVec2, DVec3, Vec2, Vec3, Vec3A};

use super::{Built, FromScript, ScriptType, Source, Target, ToScript};
use crate::Result;

macro_rules! script_types {
    ($($script:ident: $($rust:ty),*;)*) => {$($(
        impl ScriptType for $rust {
            fn script_type() -> Type {
                Type::$script
            }
        }
    )*)*};
}

script_types! {
    Bool: bool;
    Int: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize;
    Float: f32, f64;
    String: str, String;
    Vec2: Vec2, DVec2;
    Vec3: Vec3, Vec3A, DVec3;
}

macro_rules! integers {
    ($($int:ty),*) => {$(
        impl FromScript for $int {
            #[inline(always)]
            fn from_script(source: Source<'_>) -> Result<Self> {
                match source.value {
                    Raw::Int(value) => Ok(narrow(value)?),
                    _ => Err(source.mismatch::<Self>()),
                }
            }
        }

        impl ToScript for $int {
            #[inline(always)]
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                let value = i64::try_from(*self as i128).map_err(|_| out_of_range(*self as i128, "int"))?;
                let is_float = target.ty != TypeId::INT && target.heap.required(target.ty) == TypeId::FLOAT;
                Ok(Built(if is_float { Raw::Float(value as f64) } else { Raw::Int(value) }))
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
                match source.value {
                    Raw::Float(value) => Ok(value as Self),
                    Raw::Int(value) => Ok(value as Self),
                    _ => Err(source.mismatch::<Self>()),
                }
            }
        }

        impl ToScript for $float {
            #[inline(always)]
            fn to_script<'h>(&self, _: Target<'h>) -> Result<Built<'h>> {
                Ok(Built(Raw::Float(f64::from(*self))))
            }
        }
    )*};
}

floats!(f32, f64);

macro_rules! vectors {
    ($($vector:ty: $id:ident [$($axis:literal),*];)*) => {$(
        impl FromScript for $vector {
            #[inline]
            fn from_script(source: Source<'_>) -> Result<Self> {
                match &source.value {
                    Raw::Struct(value) if value.ty() == TypeId::$id => {
                        Ok(Self::new($(super::read(source.heap, value.get($axis))?),*))
                    }
                    _ => Err(source.mismatch::<Self>()),
                }
            }
        }

        impl ToScript for $vector {
            #[inline]
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                Ok(Built(Raw::Struct(StructValue::vector(target.heap, &self.to_array().map(f64::from)))))
            }
        }
    )*};
}

vectors! {
    Vec2: VEC2 [0, 1];
    DVec2: VEC2 [0, 1];
    Vec3: VEC3 [0, 1, 2];
    Vec3A: VEC3 [0, 1, 2];
    DVec3: VEC3 [0, 1, 2];
}

impl FromScript for bool {
    #[inline(always)]
    fn from_script(source: Source<'_>) -> Result<Self> {
        match source.value {
            Raw::Bool(value) => Ok(value),
            _ => Err(source.mismatch::<Self>()),
        }
    }
}

impl ToScript for bool {
    #[inline(always)]
    fn to_script<'h>(&self, _: Target<'h>) -> Result<Built<'h>> {
        Ok(Built(Raw::Bool(*self)))
    }
}

impl FromScript for String {
    #[inline]
    fn from_script(source: Source<'_>) -> Result<Self> {
        match source.value {
            Raw::String(text) => source.reserve(text.len()).map(|()| text.as_str().into()),
            _ => Err(source.mismatch::<Self>()),
        }
    }
}

impl ToScript for str {
    #[inline]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        Ok(Built(target.heap.string(self)?))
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
        Ok(Built(Raw::None))
    }
}
