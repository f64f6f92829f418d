//! Script values whose type Rust does not know in advance. What a script copies, this copies, and keeps by name so
//! that it stays good across reloads. What a script shares, this shares, by a root.

use std::sync::Arc;

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{Name, Symbol, Type};
use bpvm_object::{self as object, Fault, Field, Heap, Kind, Root, TypeId, Value as Raw};
use glam::{DVec2, DVec3};

use crate::convert::{Built, Source, Target, build, read};
use crate::handle::rooted;
use crate::{Arguments, ClassRef, Context, Error, FromScript, Handle, Native, Result, ScriptType, ToScript};

/// Any script value.
///
/// [`Context::value`] makes one from a Rust value, and [`Value::to`] converts it back. Objects, arrays, maps and
/// function values are equal if they are the very same one.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// `none`, or a destroyed object.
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
    /// A value of an enum.
    Variant(Variant),
    /// A value of a struct.
    Struct(StructValue),
    /// An object.
    Object(Handle),
    /// A class.
    Class(ClassRef),
    /// An array, shared with the script.
    Array(Array),
    /// A map, shared with the script.
    Map(Map),
    /// A function, or a method bound to its object.
    Function(FunctionValue),
}

/// A value of an enum, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    enumeration: Symbol,
    name: Name,
}

/// A copy of a struct's fields, by name. [`Struct::default_value`](crate::Struct::default_value) makes a new one.
#[derive(Clone, Debug, PartialEq)]
pub struct StructValue {
    pub(crate) symbol: Symbol,
    pub(crate) fields: Vec<(Name, Value)>,
}

/// A script's array. For a copy of its elements, convert the [`Value`] to a `Vec`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array(Root);

/// A script's map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map(Root);

/// A script's function value. [`Function`](crate::Function) is the typed kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionValue(pub(crate) Root);

impl Value {
    /// Converts it to a Rust type.
    pub fn to<T: FromScript>(&self, cx: &Context) -> Result<T> {
        read(cx.heap(), build(cx.heap(), TypeId::ANY, self)?)
    }

    /// The text that `print` would show.
    pub fn to_text(&self, cx: &Context) -> Result<String> {
        let mut text = String::new();
        cx.heap().print(&mut text, &build(cx.heap(), TypeId::ANY, self)?)?;
        Ok(text)
    }

    fn nested(source: Source<'_>, depth: usize) -> Result<Self> {
        let (heap, value) = (source.heap, source.value.clone());
        Ok(match value {
            _ if value.is_none() => Self::None,
            Raw::None => Self::None,
            Raw::Bool(value) => Self::Bool(value),
            Raw::Int(value) => Self::Int(value),
            Raw::Float(value) => Self::Float(value),
            Raw::String(_) => Self::String(String::from_script(source)?),
            Raw::Variant(ty, position) => {
                let def = heap.type_info(ty).enumeration();
                let name = def.variants[position as usize].name.clone();
                Self::Variant(Variant { enumeration: def.symbol.clone(), name })
            }
            Raw::Struct(ref vector) if vector.ty() == TypeId::VEC2 => Self::Vec2(read(heap, value)?),
            Raw::Struct(ref vector) if vector.ty() == TypeId::VEC3 => Self::Vec3(read(heap, value)?),
            Raw::Struct(_) if depth == VALUE_NESTING => return Err(Fault::TooDeep.into()),
            Raw::Struct(value) => {
                source.reserve(value.fields().len() * size_of::<(Name, Self)>())?;
                let names = value.structure().own_properties().iter().map(|field| field.name().clone());
                let fields =
                    names.zip(value.fields()).map(|(name, raw)| Ok((name, Self::nested(source.part(raw), depth + 1)?)));
                Self::Struct(StructValue {
                    symbol: value.structure().symbol.clone(),
                    fields: fields.collect::<Result<_>>()?,
                })
            }
            Raw::Object(_) => Self::Object(read(heap, value)?),
            Raw::Class(_) => Self::Class(read(heap, value)?),
            Raw::Array(_) => Self::Array(Array(heap.root(&value)?)),
            Raw::Map(_) => Self::Map(Map(heap.root(&value)?)),
            Raw::Function(_) => Self::Function(FunctionValue(heap.root(&value)?)),
        })
    }
}

impl Variant {
    /// Names a variant, as in `Variant::new("Team", "Red")`. The names are looked up when the value is used.
    pub fn new(enumeration: &str, name: &str) -> Self {
        Self { enumeration: Symbol::script(enumeration), name: name.into() }
    }

    /// The name of the enum.
    pub fn enum_name(&self) -> &str {
        &self.enumeration.name
    }

    /// The name of the variant.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn build<'h>(&self, heap: &'h Heap) -> Result<Raw<'h>> {
        let ty = find_type(heap, &self.enumeration, Kind::Enum, "enum")?;
        let position = heap.type_info(ty).enumeration().variants.iter().position(|variant| variant.name == self.name);
        let missing = || Error::not_found(format_args!("`{}` has no variant `{}`", self.enumeration, self.name));
        Ok(Raw::Variant(ty, position.ok_or_else(missing)? as u32))
    }
}

impl StructValue {
    /// The name of the struct.
    pub fn name(&self) -> &str {
        &self.symbol.name
    }

    /// A field.
    pub fn get(&self, field: &str) -> Result<&Value> {
        Ok(&self.fields[self.position(field)?].1)
    }

    /// Changes a field. Its type is checked when the struct goes to the VM.
    pub fn set(&mut self, field: &str, value: impl Into<Value>) -> Result<()> {
        let position = self.position(field)?;
        self.fields[position].1 = value.into();
        Ok(())
    }

    /// Every field and its name, in order.
    pub fn fields(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.fields.iter().map(|(name, value)| (&**name, value))
    }

    fn position(&self, field: &str) -> Result<usize> {
        let position = self.fields.iter().position(|(name, _)| &**name == field);
        position.ok_or_else(|| Error::not_found(format_args!("this `{}` has no field `{field}`", self.symbol)))
    }

    fn build<'h>(&self, heap: &'h Heap) -> Result<Raw<'h>> {
        let ty = find_type(heap, &self.symbol, Kind::Struct, "struct")?;
        let declared = heap.type_info(ty).structure().own_properties().iter();
        let fields = declared.map(|field| build(heap, field.ty, self.get(field.name())?));
        Ok(Raw::Struct(object::StructValue::new(heap, ty, fields.collect::<Result<Vec<_>>>()?)?))
    }
}

impl Array {
    /// The number of elements.
    pub fn len(&self, cx: &Context) -> Result<usize> {
        Ok(self.raw(cx.heap())?.len())
    }

    /// An element.
    pub fn get<T: FromScript>(&self, cx: &Context, index: usize) -> Result<T> {
        let array = self.raw(cx.heap())?;
        read(cx.heap(), array.get(index).ok_or(Fault::Index { index: signed(index), len: array.len() })?)
    }

    /// Replaces an element.
    pub fn set(&self, cx: &mut Context, index: usize, value: impl ToScript) -> Result<()> {
        cx.retrying(|heap| {
            let array = self.raw(heap)?;
            Ok(array.set(signed(index), &build(heap, array.element_type(), &value)?)?)
        })
    }

    /// Adds an element at the end.
    pub fn push(&self, cx: &mut Context, value: impl ToScript) -> Result<()> {
        cx.retrying(|heap| {
            let array = self.raw(heap)?;
            Ok(array.push(&build(heap, array.element_type(), &value)?)?)
        })
    }

    /// Takes out an element, and moves up those after it.
    pub fn remove(&self, cx: &mut Context, index: usize) -> Result<Value> {
        read(cx.heap(), self.raw(cx.heap())?.remove(signed(index))?)
    }

    fn raw<'h>(&self, heap: &'h Heap) -> Result<object::Array<'h>> {
        match rooted(heap, &self.0)? {
            Raw::Array(array) => Ok(array),
            _ => Err(cleared("array")),
        }
    }
}

impl Map {
    /// The number of entries.
    pub fn len(&self, cx: &Context) -> Result<usize> {
        Ok(self.raw(cx.heap())?.len())
    }

    /// The value under a key.
    pub fn get<T: FromScript>(&self, cx: &Context, key: impl ToScript) -> Result<Option<T>> {
        let (heap, map) = (cx.heap(), self.raw(cx.heap())?);
        map.get(&build(heap, map.entry_types().0, &key)?)?.map(|value| read(heap, value)).transpose()
    }

    /// Stores a value under a key.
    pub fn insert(&self, cx: &mut Context, key: impl ToScript, value: impl ToScript) -> Result<()> {
        cx.retrying(|heap| {
            let map = self.raw(heap)?;
            let (key_type, value_type) = map.entry_types();
            Ok(map.insert(&build(heap, key_type, &key)?, &build(heap, value_type, &value)?)?)
        })
    }

    /// Takes out an entry, and says whether there was one.
    pub fn remove(&self, cx: &mut Context, key: impl ToScript) -> Result<bool> {
        cx.retrying(|heap| {
            let map = self.raw(heap)?;
            Ok(map.remove(&build(heap, map.entry_types().0, &key)?)?)
        })
    }

    /// A copy of the entries, in order.
    pub fn entries<K: FromScript, V: FromScript>(&self, cx: &Context) -> Result<Vec<(K, V)>> {
        let heap = cx.heap();
        self.raw(heap)?.iter().map(|(key, value)| Ok((read(heap, key)?, read(heap, value)?))).collect()
    }

    fn raw<'h>(&self, heap: &'h Heap) -> Result<object::Map<'h>> {
        match rooted(heap, &self.0)? {
            Raw::Map(map) => Ok(map),
            _ => Err(cleared("map")),
        }
    }
}

impl FunctionValue {
    /// Calls it, with an argument for every parameter.
    pub fn call<R: FromScript>(&self, cx: &mut Context, arguments: impl Arguments) -> Result<R> {
        cx.invoke(|heap| self.target(heap), &arguments, &[])
    }

    #[inline]
    pub(crate) fn target<'h>(&self, heap: &'h Heap) -> Result<bpvm_vm::Target<'h>> {
        match rooted(heap, &self.0)? {
            Raw::Function(function) if Raw::Function(function).is_none() => Err(Fault::Destroyed.into()),
            Raw::Function(function) => Ok(bpvm_vm::Target::Value(function)),
            _ => Err(cleared("function")),
        }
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
            Self::Variant(variant) => variant.build(target.heap).map(Built),
            Self::Struct(value) => value.build(target.heap).map(Built),
            Self::Object(handle) => handle.to_script(target),
            Self::Class(class) => class.to_script(target),
            Self::Array(Array(root)) | Self::Map(Map(root)) | Self::Function(FunctionValue(root)) => {
                rooted(target.heap, root).map(Built)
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
                let (heap, value) = (source.heap, source.value.clone());
                match Value::from_script(source)? {
                    Value::$variant(part) => Ok(part),
                    _ => {
                        let message = format!("expected {}, found `{}`", $what, heap.type_name_of(&value));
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

/// The struct or enum that a name means: the one of that origin, or else the host's.
pub(crate) fn find_type(heap: &Heap, symbol: &Symbol, kind: Kind, what: &str) -> Result<TypeId> {
    let schema = heap.schema();
    let found = schema.type_id(symbol).or_else(|| schema.type_id(&Symbol::native(Arc::clone(&symbol.name))));
    let found = found.filter(|&ty| heap.type_info(ty).kind == kind);
    found.ok_or_else(|| Error::not_found(format_args!("there is no {what} `{symbol}`")))
}

fn signed(index: usize) -> i64 {
    index.try_into().unwrap_or(i64::MAX)
}

#[cold]
fn cleared(what: &str) -> Error {
    Error::not_found(format_args!("a reload removed this {what}, or changed its type"))
}
