//! Script values whose type Rust does not know in advance.

mod shared;
mod structs;
mod typed;
mod variants;

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{Name, Type};
use bpvm_object::{Fault, TypeId, Value as Raw};
use glam::{DVec2, DVec3};
pub use shared::{Array, FunctionValue, Map};
pub use structs::StructValue;
pub(crate) use structs::{default_fields, find_type};
pub use typed::{ArrayOf, MapOf};
pub(crate) use variants::find_enum;
pub use variants::{DataVariant, Variant};

use crate::convert::{Built, Source, Target, build, read};
use crate::handle::rooted;
use crate::{ClassRef, Context, Error, FromScript, Handle, Native, Result, ScriptType, ToScript};

/// Any script value.
///
/// [`Context::value`] makes one from a Rust value, and [`Value::to`] converts it back. Objects, arrays, maps and
/// function values are equal if they are the very same one.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `none`, or a destroyed object. An optional is this or its value.
    #[default]
    None,
    /// A `bool`.
    Bool(bool),
    /// An `int`.
    Int(i64),
    /// A `float`.
    Float(f64),
    /// A `string`.
    String(String),
    /// A `Vec2`.
    Vec2(DVec2),
    /// A `Vec3`.
    Vec3(DVec3),
    /// A variant of an enum that has no fields.
    Variant(Variant),
    /// A variant that has fields.
    DataVariant(DataVariant),
    /// A value of a struct.
    Struct(StructValue),
    /// An object, or an opaque value of the host's.
    Object(Handle),
    /// A class.
    Class(ClassRef),
    /// An array, shared with the script.
    Array(Array),
    /// A map, shared with the script.
    Map(Map),
    /// A function, a closure, or a method bound to its object.
    Function(FunctionValue),
}

impl Value {
    /// Converts it to a Rust type.
    pub fn to<T: FromScript>(&self, cx: &Context) -> Result<T> {
        read(cx.heap(), build(cx.heap(), TypeId::ANY, self)?)
    }

    /// The text that `print` would show.
    pub fn to_text(&self, cx: &Context) -> Result<String> {
        let mut text = String::new();
        build(cx.heap(), TypeId::ANY, self)?.print(cx.heap(), &mut text)?;
        Ok(text)
    }

    fn nested(source: Source<'_>, depth: usize) -> Result<Self> {
        let (heap, value) = (source.heap, source.value());
        Ok(match value {
            _ if value.is_none() => Self::None,
            Raw::None => Self::None,
            Raw::Bool(value) => Self::Bool(value),
            Raw::Int(value) => Self::Int(value),
            Raw::Float(value) => Self::Float(value),
            Raw::String(_) => Self::String(String::from_script(source)?),
            Raw::Variant(ty, position) => Self::Variant(Variant::of(heap, ty, position)),
            Raw::Struct(ref vector) if vector.ty() == TypeId::VEC2 => Self::Vec2(read(heap, value)?),
            Raw::Struct(ref vector) if vector.ty() == TypeId::VEC3 => Self::Vec3(read(heap, value)?),
            Raw::Struct(value) | Raw::DataVariant(value) => {
                let fields = Self::fields_of(&source, &value, depth)?;
                match value.variant() {
                    Some(position) => Variant::of(heap, value.ty(), position).into_value(fields),
                    None => Self::Struct(StructValue { symbol: value.structure().symbol.clone(), fields }),
                }
            }
            Raw::Object(_) => Self::Object(read(heap, value)?),
            Raw::Class(_) => Self::Class(read(heap, value)?),
            Raw::Array(_) => Self::Array(Array(heap.root(&value)?)),
            Raw::Map(_) => Self::Map(Map(heap.root(&value)?)),
            Raw::Function(_) => Self::Function(FunctionValue(heap.root(&value)?)),
        })
    }

    fn fields_of<'h>(
        source: &Source<'h>,
        value: &bpvm_object::StructValue<'h>,
        depth: usize,
    ) -> Result<Vec<(Name, Self)>> {
        if depth == VALUE_NESTING {
            return Err(Fault::TooDeep.into());
        }
        source.reserve(value.fields().len() * size_of::<(Name, Self)>())?;
        let names = value.structure().own_properties().iter().map(|field| field.name().clone());
        names.zip(value.fields()).map(|(name, raw)| Ok((name, Self::nested(source.part(&raw), depth + 1)?))).collect()
    }
}

impl ScriptType for Value {
    fn script_type() -> Type {
        Type::Any
    }
}

impl FromScript for Value {
    fn from_script(source: Source<'_>) -> Result<Self> {
        Self::nested(source, 0)
    }
}

impl ToScript for Value {
    fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
        match self {
            Self::None => ().to_script(target),
            Self::Bool(value) => value.to_script(target),
            Self::Int(value) => value.to_script(target),
            Self::Float(value) => value.to_script(target),
            Self::String(text) => text.to_script(target),
            Self::Vec2(vector) => vector.to_script(target),
            Self::Vec3(vector) => vector.to_script(target),
            Self::Variant(variant) => variant.build(target.heap, &[]).map(Built::of),
            Self::DataVariant(value) => value.variant.build(target.heap, &value.fields).map(Built::of),
            Self::Struct(value) => value.build(target.heap).map(Built::of),
            Self::Object(handle) => handle.to_script(target),
            Self::Class(class) => class.to_script(target),
            Self::Array(Array(root)) | Self::Map(Map(root)) | Self::Function(FunctionValue(root)) => {
                rooted(target.heap, root).map(Built::of)
            }
        }
    }
}

/// Lets each part of [`Value`] cross the boundary by itself.
macro_rules! dynamic_types {
    ($($part:ident: $variant:ident $what:literal),*) => {$(
        impl ScriptType for $part {
            fn script_type() -> Type {
                Type::Any
            }
        }

        impl FromScript for $part {
            fn from_script(source: Source<'_>) -> Result<Self> {
                let (heap, value) = (source.heap, source.value());
                match Value::from_script(source)? {
                    Value::$variant(part) => Ok(part),
                    _ => {
                        let message = format!("expected {}, found `{}`", $what, heap.typing().type_name_of(&value));
                        Err(Error::of_kind(crate::ErrorKind::Type, message))
                    }
                }
            }
        }

        impl ToScript for $part {
            fn to_script<'h>(&self, target: Target<'h>) -> Result<Built<'h>> {
                Value::$variant(self.clone()).to_script(target)
            }
        }

        conversions!($part: $variant);
    )*};
}

macro_rules! conversions {
    ($($rust:ty: $variant:ident),*) => {$(
        impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

dynamic_types!(
    Variant: Variant "an enum's variant",
    DataVariant: DataVariant "a variant with fields",
    StructValue: Struct "a struct",
    Array: Array "an array",
    Map: Map "a map",
    FunctionValue: Function "a function"
);
conversions!(bool: Bool, i32: Int, i64: Int, u32: Int, f32: Float, f64: Float, &str: String, String: String);
conversions!(DVec2: Vec2, glam::Vec2: Vec2, DVec3: Vec3, glam::Vec3: Vec3);

impl<T: Native> From<Handle<T>> for Value {
    fn from(handle: Handle<T>) -> Self {
        Self::Object(Handle::from_root(handle.root))
    }
}

impl<T: Native> From<ClassRef<T>> for Value {
    fn from(class: ClassRef<T>) -> Self {
        Self::Class(ClassRef(class.0, Default::default()))
    }
}
