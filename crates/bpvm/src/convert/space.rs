//! Vectors, rotations and transforms, in each maths library that an engine may use.
//!
//! # Invariants
//! Those of [`field`](super::field). Each storage here is made from its type's own offsets, except where the library hides them:
//! glam documents that its SIMD types hold their numbers first and in order, and their sizes are checked.

use std::mem::offset_of;

use bpvm_bytecode::{Symbol, Type};
use bpvm_object::{Storage, TypeId};

use super::floats::{put_floats, take_floats};
use super::{Built, FieldType, FromScript, ScriptType, Source, Target, ToScript};
use crate::Result;
use crate::native::registry::Registry;

/// A script's `Transform`, with the vector and the rotation of any supported library.
///
/// ```
/// use bpvm::glam::{Quat, Vec3};
///
/// let mut vm = bpvm::Vm::builder().script_type::<bpvm::Transform>().build()?;
/// vm.load_source("pose.bps", "let pose = Transform(translation: Vec3.X);")?;
/// let pose: bpvm::Transform<Vec3, Quat> = vm.global("pose")?;
/// assert_eq!((pose.translation, pose.rotation, pose.scale), (Vec3::X, Quat::IDENTITY, Vec3::ONE));
/// # Ok::<(), bpvm::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transform<V = glam::DVec3, Q = glam::DQuat> {
    /// Where it is.
    pub translation: V,
    /// How it is turned.
    pub rotation: Q,
    /// How it is stretched along each of its own axes.
    pub scale: V,
}

/// A Rust type that is a script's `Vec3`.
///
/// # Safety
/// Its script type is that.
pub unsafe trait Vector3: FieldType {
    fn splat(value: f32) -> Self;
}

/// A Rust type that is a script's `Quat`.
///
/// # Safety
/// Its script type is that.
pub unsafe trait Rotation: FieldType {
    fn identity() -> Self;
}

/// The structs of the prelude that a host can use: each with its fields, and their defaults unless those are start values.
pub(crate) fn library_fields(name: &str) -> Vec<(&'static str, Type, Option<bpvm_bytecode::Constant>)> {
    use bpvm_bytecode::Constant;
    let axes = |count, ty: Type| Vec::from_iter(["x", "y", "z"][..count].iter().map(|&axis| (axis, ty.clone(), None)));
    match name {
        "Vec2i" => axes(2, Type::Int),
        "Vec3i" => axes(3, Type::Int),
        "Quat" => [axes(3, Type::Float), vec![("w", Type::Float, Some(Constant::Float(1.0)))]].concat(),
        _ => vec![
            ("translation", Type::Vec3, None),
            ("rotation", Type::Struct(Symbol::native("Quat")), None),
            ("scale", Type::Vec3, Some(Constant::Vec3([1.0; 3]))),
        ],
    }
}

/// Implements the conversions of types that are a row of numbers of one type, in the order of the script's fields.
macro_rules! numbers {
    ($($script:ident($count:literal $number:ty): $($rust:ty),*;)*) => {$($(
        const _: () = assert!(size_of::<$rust>() == size_of::<[$number; $count]>() || size_of::<$rust>() == 16 && $count == 3);

        impl ScriptType for $rust {
            const FLOATS: usize = $count * <$number>::FLOATS;

            fn script_type() -> Type {
                numbers!(@type $script)
            }

            fn register(_registry: &mut Registry) {
                numbers!(@register $script, _registry);
            }
        }

        impl FromScript for $rust {
            #[inline(always)]
            fn from_script(source: Source<'_>) -> Result<Self> {
                let (mut fields, mut numbers) = (numbers!(@read $script, source), [<$number>::default(); $count]);
                for number in &mut numbers {
                    *number = fields.read()?;
                }
                Ok(numbers!(@from $script, $rust, numbers))
            }

            #[inline(always)]
            fn from_floats(mut floats: &[f64]) -> Option<Self> {
                let mut numbers = [<$number>::default(); $count];
                for number in &mut numbers {
                    *number = take_floats(&mut floats)?;
                }
                Some(numbers!(@from $script, $rust, numbers))
            }
        }

        impl ToScript for $rust {
            const HAS_FIELDS: bool = true;

            #[inline(always)]
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                let mut fields = numbers!(@write $script, target);
                for number in <[$number; $count]>::from(*self) {
                    fields.write(&number)?;
                }
                fields.finish()
            }

            #[inline(always)]
            fn to_floats(&self, mut floats: &mut [f64]) {
                for number in <[$number; $count]>::from(*self) {
                    put_floats(&number, &mut floats);
                }
            }
        }

        // SAFETY: by the invariant, the type is these numbers in order.
        unsafe impl FieldType for $rust {
            const STORAGE: Storage = Storage::Struct(&row::<$number, $count>());
        }

        numbers!(@role $script, $rust, $number);
    )*)*};

    (@type Vec2) => { Type::Vec2 };
    (@type Vec3) => { Type::Vec3 };
    (@type $name:ident) => { Type::Struct(Symbol::native(stringify!($name))) };
    (@register Vec2, $registry:ident) => {};
    (@register Vec3, $registry:ident) => {};
    (@register $name:ident, $registry:ident) => { $registry.library_struct(stringify!($name)) };
    (@read Vec2, $source:ident) => { $source.vector::<Self>(TypeId::VEC2)? };
    (@read Vec3, $source:ident) => { $source.vector::<Self>(TypeId::VEC3)? };
    (@read $name:ident, $source:ident) => { $source.structure(stringify!($name))? };
    (@write Vec2, $target:ident) => { $target.fields_of(TypeId::VEC2, None) };
    (@write Vec3, $target:ident) => { $target.fields_of(TypeId::VEC3, None) };
    (@write $name:ident, $target:ident) => { $target.structure(stringify!($name))? };
    (@from Quat, $rust:ty, $numbers:ident) => { <$rust as FromArray<_>>::from_array($numbers) };
    (@from $name:ident, $rust:ty, $numbers:ident) => { <$rust>::from($numbers) };
    (@role Vec3, $rust:ty, $number:ty) => {
        // SAFETY: its script type is `Vec3`.
        unsafe impl Vector3 for $rust {
            fn splat(value: f32) -> Self {
                [<$number>::from(value); 3].into()
            }
        }
    };
    (@role Quat, $rust:ty, $number:ty) => {
        // SAFETY: its script type is `Quat`.
        unsafe impl Rotation for $rust {
            fn identity() -> Self {
                <$rust as FromArray<$number>>::from_array([0.0, 0.0, 0.0, 1.0])
            }
        }
    };
    (@role $name:ident, $rust:ty, $number:ty) => {};
}

/// glam's quaternions have no `From` for an array.
trait FromArray<Number> {
    fn from_array(numbers: [Number; 4]) -> Self;
}

const fn row<Number: FieldType, const COUNT: usize>() -> [(usize, Storage); COUNT] {
    let (mut fields, mut position) = ([(0, Number::STORAGE); COUNT], 0);
    while position < COUNT {
        fields[position].0 = position * size_of::<Number>();
        position += 1;
    }
    fields
}

macro_rules! glam_version {
    ($glam:ident) => {
        numbers! {
            Vec2(2 f32): $glam::Vec2;
            Vec2(2 f64): $glam::DVec2;
            Vec3(3 f32): $glam::Vec3, $glam::Vec3A;
            Vec3(3 f64): $glam::DVec3;
            Vec2i(2 i32): $glam::IVec2;
            Vec3i(3 i32): $glam::IVec3;
            Quat(4 f32): $glam::Quat;
            Quat(4 f64): $glam::DQuat;
        }

        impl FromArray<f32> for $glam::Quat {
            #[inline(always)]
            fn from_array(numbers: [f32; 4]) -> Self {
                Self::from_array(numbers)
            }
        }

        impl FromArray<f64> for $glam::DQuat {
            #[inline(always)]
            fn from_array(numbers: [f64; 4]) -> Self {
                Self::from_array(numbers)
            }
        }

        const _: () = assert!(offset_of!($glam::Vec3, z) == 8 && offset_of!($glam::DQuat, w) == 24);
    };
}

glam_version!(glam);
#[cfg(feature = "glam027")]
glam_version!(glam027);
#[cfg(feature = "glam032")]
glam_version!(glam032);

#[cfg(feature = "mint")]
numbers! {
    Vec2(2 f32): mint::Vector2<f32>, mint::Point2<f32>;
    Vec2(2 f64): mint::Vector2<f64>, mint::Point2<f64>;
    Vec3(3 f32): mint::Vector3<f32>, mint::Point3<f32>;
    Vec3(3 f64): mint::Vector3<f64>, mint::Point3<f64>;
    Vec2i(2 i32): mint::Vector2<i32>, mint::Point2<i32>;
    Vec3i(3 i32): mint::Vector3<i32>, mint::Point3<i32>;
    Quat(4 f32): mint::Quaternion<f32>;
    Quat(4 f64): mint::Quaternion<f64>;
}

#[cfg(feature = "mint")]
impl<Number> FromArray<Number> for mint::Quaternion<Number> {
    #[inline(always)]
    fn from_array(numbers: [Number; 4]) -> Self {
        numbers.into()
    }
}

#[cfg(feature = "mint")]
const _: () = assert!(offset_of!(mint::Quaternion<f32>, s) == 12 && offset_of!(mint::Point3<f32>, z) == 8);

/// It changes nothing.
impl<V: Vector3, Q: Rotation> Default for Transform<V, Q> {
    fn default() -> Self {
        Self { translation: V::splat(0.0), rotation: Q::identity(), scale: V::splat(1.0) }
    }
}

impl<V: Vector3, Q: Rotation> ScriptType for Transform<V, Q> {
    fn script_type() -> Type {
        Type::Struct(Symbol::native("Transform"))
    }

    fn register(registry: &mut Registry) {
        Q::register(registry);
        registry.library_struct("Transform");
    }
}

impl<V: Vector3, Q: Rotation> FromScript for Transform<V, Q> {
    #[inline]
    fn from_script(source: Source<'_>) -> Result<Self> {
        let mut fields = source.structure("Transform")?;
        Ok(Self { translation: fields.read()?, rotation: fields.read()?, scale: fields.read()? })
    }
}

impl<V: Vector3, Q: Rotation> ToScript for Transform<V, Q> {
    const HAS_FIELDS: bool = true;

    #[inline]
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        let mut fields = target.structure("Transform")?;
        fields.write(&self.translation)?;
        fields.write(&self.rotation)?;
        fields.write(&self.scale)?;
        fields.finish()
    }
}

// SAFETY: the storage is made from this type's own fields, whose script types are those of the prelude's struct.
unsafe impl<V: Vector3, Q: Rotation> FieldType for Transform<V, Q> {
    const STORAGE: Storage = Storage::Struct(&[
        (offset_of!(Self, translation), V::STORAGE),
        (offset_of!(Self, rotation), Q::STORAGE),
        (offset_of!(Self, scale), V::STORAGE),
    ]);
}
