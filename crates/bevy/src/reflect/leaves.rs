//! The reflected types that scripts already have a type for.

use std::any::TypeId;
use std::borrow::Cow;
use std::marker::PhantomData;
use std::time::Duration;

use bevy_ecs::entity::Entity;
use bevy_math::{DVec2, DVec3, IVec2, IVec3, Quat, Vec2, Vec3};
use bevy_reflect::{PartialReflect, Reflect};
use bevy_transform::components::Transform;
use bpvm::define::{Built, Convert, Source, Target};
use bpvm::{Error, FromScript, Result, ScriptType, ToScript, Type};

use super::Dynamic;
use crate::ScriptEntity;
use crate::transforms::{self, ScriptTransform};

#[derive(Clone, Copy)]
pub struct Leaf {
    id: TypeId,
    pub is_key: bool,
    pub is_opaque: bool,
    pub script_type: fn() -> Type,
    pub read: fn(Source<'_>) -> Result<Dynamic>,
    pub write: for<'h> fn(&dyn PartialReflect, Target<'h>) -> Result<Built<'h>>,
}

struct Same<T>(PhantomData<T>);
struct AsScriptEntity;
struct AsScriptTransform;
struct AsSeconds;
struct AsCharacter;
struct AsString;

impl Leaf {
    pub fn of(id: TypeId) -> Option<Self> {
        let keys = [
            Self::new::<Same<bool>>(),
            Self::new::<Same<i8>>(),
            Self::new::<Same<i16>>(),
            Self::new::<Same<i32>>(),
            Self::new::<Same<i64>>(),
            Self::new::<Same<isize>>(),
            Self::new::<Same<u8>>(),
            Self::new::<Same<u16>>(),
            Self::new::<Same<u32>>(),
            Self::new::<Same<u64>>(),
            Self::new::<Same<usize>>(),
            Self::new::<Same<String>>(),
            Self { is_opaque: true, ..Self::new::<AsScriptEntity>() },
        ];
        let others = [
            Self::new::<Same<f32>>(),
            Self::new::<Same<f64>>(),
            Self::new::<Same<Vec2>>(),
            Self::new::<Same<Vec3>>(),
            Self::new::<Same<DVec2>>(),
            Self::new::<Same<DVec3>>(),
            Self::new::<Same<IVec2>>(),
            Self::new::<Same<IVec3>>(),
            Self::new::<Same<Quat>>(),
            Self::new::<AsScriptTransform>(),
            Self::new::<AsSeconds>(),
            Self::new::<AsCharacter>(),
            Self::new::<AsString>(),
        ];
        keys.map(|leaf| Self { is_key: true, ..leaf }).into_iter().chain(others).find(|leaf| leaf.id == id)
    }

    fn new<C: Convert<Rust: Reflect>>() -> Self {
        Self {
            id: TypeId::of::<C::Rust>(),
            is_key: false,
            is_opaque: false,
            script_type: C::script_type,
            read: |source| Ok(Box::new(C::read(source)?)),
            write: |value, target| C::write(value.try_downcast_ref().ok_or_else(|| unexpected(value))?, target),
        }
    }
}

/// The error for a hand-written `Reflect` whose values disagree with its description.
pub fn unexpected(value: &dyn PartialReflect) -> Error {
    Error::new(format!("a `{}` is not as its `TypeInfo` says", value.reflect_short_type_path()))
}

impl<T: ScriptType + FromScript + ToScript + 'static> Convert for Same<T> {
    type Rust = T;

    fn script_type() -> Type {
        Type::of::<T>()
    }

    fn read(source: Source<'_>) -> Result<T> {
        source.read()
    }

    fn write<'h>(value: &T, target: Target<'h>) -> Result<Built<'h>> {
        target.write(value)
    }
}

impl Convert for AsScriptEntity {
    type Rust = Entity;

    fn script_type() -> Type {
        Type::of::<ScriptEntity>()
    }

    fn read(source: Source<'_>) -> Result<Entity> {
        source.read().map(|entity: ScriptEntity| entity.0)
    }

    fn write<'h>(entity: &Entity, target: Target<'h>) -> Result<Built<'h>> {
        target.write(&ScriptEntity(*entity))
    }
}

impl Convert for AsScriptTransform {
    type Rust = Transform;

    fn script_type() -> Type {
        Type::of::<ScriptTransform>()
    }

    fn read(source: Source<'_>) -> Result<Transform> {
        source.read().map(transforms::to_bevy)
    }

    fn write<'h>(transform: &Transform, target: Target<'h>) -> Result<Built<'h>> {
        target.write(&transforms::to_script(*transform))
    }
}

impl Convert for AsSeconds {
    type Rust = Duration;

    fn script_type() -> Type {
        Type::of::<f64>()
    }

    fn read(source: Source<'_>) -> Result<Duration> {
        let seconds: f64 = source.read()?;
        // The longest one is rounded up as it becomes a float.
        if seconds == Duration::MAX.as_secs_f64() {
            return Ok(Duration::MAX);
        }
        Duration::try_from_secs_f64(seconds).map_err(Error::new)
    }

    fn write<'h>(duration: &Duration, target: Target<'h>) -> Result<Built<'h>> {
        target.write(&duration.as_secs_f64())
    }
}

impl Convert for AsCharacter {
    type Rust = char;

    fn script_type() -> Type {
        Type::of::<String>()
    }

    fn read(source: Source<'_>) -> Result<char> {
        let text: String = source.read()?;
        text.parse().map_err(|_| Error::new(format!("{text:?} is not one character")))
    }

    fn write<'h>(character: &char, target: Target<'h>) -> Result<Built<'h>> {
        target.write(&character.to_string())
    }
}

impl Convert for AsString {
    type Rust = Cow<'static, str>;

    fn script_type() -> Type {
        Type::of::<String>()
    }

    fn read(source: Source<'_>) -> Result<Self::Rust> {
        source.read().map(Cow::Owned)
    }

    fn write<'h>(text: &Self::Rust, target: Target<'h>) -> Result<Built<'h>> {
        target.write(&text.to_string())
    }
}
