//! Works out what scripts see of a reflected type, and declares it.

use std::any::TypeId;
use std::sync::Arc;

use bevy_reflect::enums::{EnumInfo, VariantInfo, VariantType};
use bevy_reflect::std_traits::ReflectDefault;
use bevy_reflect::{NamedField, TypeInfo, TypeRegistry, UnnamedField};
use bpvm::define::{self, Built, Convert, Field, Source, Target, With};
use bpvm::{Error, Result, Type, Value};

use super::Dynamic;
use super::crossing::field_at;
use super::leaves::Leaf;
use crate::ScriptAsset;

pub enum Shape {
    Leaf(Leaf),
    /// A handle of the asset type with this id.
    Asset(TypeId),
    Struct(TypeId, Record),
    Enum {
        name: String,
        doc: String,
        variants: Vec<Record>,
    },
    Optional(Arc<Shape>),
    List(Arc<Shape>),
    /// To scripts this and a set are arrays like any other. This one has a fixed length.
    Array(Arc<Shape>, usize),
    Set(Arc<Shape>),
    Map(Arc<Shape>, Arc<Shape>),
}

/// How Bevy holds the fields of a record.
#[derive(Clone, Copy)]
pub enum Form {
    Declared(VariantType),
    /// A tuple that has no name, such as `(i32, i32)`.
    Tuple,
}

/// A struct, a tuple or a variant.
pub struct Record {
    pub name: String,
    doc: String,
    pub form: Form,
    pub members: Vec<Member>,
    /// The names of the reflected fields that cannot cross.
    unseen: Vec<String>,
}

/// A field that scripts can see.
pub struct Member {
    pub name: String,
    doc: String,
    /// Among all the reflected fields.
    pub position: usize,
    pub shape: Arc<Shape>,
}

/// A field as Bevy describes it: its name, its docs and its type.
type Described = (String, Option<&'static str>, Option<&'static TypeInfo>);

/// The conversion for a field's default, whose type is known only at run time.
struct FieldDefault;

impl Shape {
    /// There is none for a type that cannot cross. `outer` has the types that this is a part of, which it may not contain.
    pub fn of(info: &'static TypeInfo, outer: &mut Vec<TypeId>) -> Option<Arc<Self>> {
        if let Some(leaf) = Leaf::of(info.type_id()) {
            return Some(Arc::new(Self::Leaf(leaf)));
        }
        if outer.contains(&info.type_id()) {
            return None;
        }
        outer.push(info.type_id());
        let shape = Self::of_compound(info, outer);
        outer.pop();
        shape.map(Arc::new)
    }

    fn of_compound(info: &'static TypeInfo, outer: &mut Vec<TypeId>) -> Option<Self> {
        let name = script_name(info);
        Some(match info {
            TypeInfo::Struct(it) => Self::Struct(
                info.type_id(),
                Record::of(name, it.docs(), Form::Declared(VariantType::Struct), it.iter().map(named), outer),
            ),
            TypeInfo::TupleStruct(it) => Self::Struct(
                info.type_id(),
                Record::of(name, it.docs(), Form::Declared(VariantType::Tuple), it.iter().map(unnamed), outer)
                    .whole()?,
            ),
            TypeInfo::Enum(it) => Self::of_enum(info, it, outer)?,
            TypeInfo::List(it) => Self::List(Self::of_element(it.item_info(), outer)?),
            TypeInfo::Tuple(it) => Self::Struct(
                info.type_id(),
                Record::of(tuple_name(info), None, Form::Tuple, it.iter().map(unnamed), outer).whole()?,
            ),
            TypeInfo::Array(it) => Self::Array(Self::of_element(it.item_info(), outer)?, it.capacity()),
            TypeInfo::Set(it) => Self::Set(Self::of_key(it.value_ty().id())?),
            TypeInfo::Map(it) => Self::Map(Self::of_key(it.key_ty().id())?, Self::of_element(it.value_info(), outer)?),
            TypeInfo::Opaque(_) => return None,
        })
    }

    fn of_key(id: TypeId) -> Option<Arc<Self>> {
        Leaf::of(id).filter(|leaf| leaf.is_key).map(|leaf| Arc::new(Self::Leaf(leaf)))
    }

    fn of_enum(info: &'static TypeInfo, it: &EnumInfo, outer: &mut Vec<TypeId>) -> Option<Self> {
        if info.type_path().starts_with("bevy_asset::handle::Handle<") {
            return Some(Self::Asset(info.generics().first()?.type_id()));
        }
        if info.type_path().starts_with("core::option::Option<") {
            let value = Self::of_element(it.variant("Some")?.as_tuple_variant().ok()?.field_at(0)?.type_info(), outer)?;
            // A script has one `none`, which could not tell `None` from `Some(None)`.
            return (!matches!(*value, Self::Optional(_))).then_some(Self::Optional(value));
        }
        let variant = |variant: &VariantInfo| {
            let fields: Vec<Described> = match variant {
                VariantInfo::Struct(it) => it.iter().map(named).collect(),
                VariantInfo::Tuple(it) => it.iter().map(unnamed).collect(),
                VariantInfo::Unit(_) => Vec::new(),
            };
            Record::of(
                variant.name().into(),
                variant.docs(),
                Form::Declared(variant.variant_type()),
                fields.into_iter(),
                outer,
            )
            .whole()
        };
        let variants = it.iter().map(variant).collect::<Option<_>>()?;
        Some(Self::Enum { name: script_name(info), doc: doc_text(it.docs()), variants })
    }

    /// A script can add an element, so it must be able to make a whole one.
    fn of_element(info: Option<&'static TypeInfo>, outer: &mut Vec<TypeId>) -> Option<Arc<Self>> {
        Self::of(info?, outer).filter(|shape| shape.is_whole())
    }

    fn is_whole(&self) -> bool {
        !matches!(self, Self::Struct(_, record) if !record.is_whole())
    }

    /// The paths of the reflected fields that cannot cross. Only a struct's can be left out.
    pub fn unseen_fields(&self) -> Vec<String> {
        let Self::Struct(_, record) = self else { return Vec::new() };
        let inside = |member: &Member| {
            Vec::from_iter(member.shape.unseen_fields().iter().map(|path| format!("{}.{path}", member.name)))
        };
        record.unseen.iter().cloned().chain(record.members.iter().flat_map(inside)).collect()
    }

    /// Whether it is a new type to scripts.
    pub fn is_declared(&self) -> bool {
        matches!(self, Self::Struct(..) | Self::Enum { .. })
    }

    pub fn script_type(&self, registry: &TypeRegistry) -> Type {
        match self {
            Self::Leaf(leaf) => (leaf.script_type)(),
            Self::Asset(_) => Type::of::<ScriptAsset>(),
            Self::Optional(value) => Type::optional(value.script_type(registry)),
            Self::List(element) | Self::Array(element, _) | Self::Set(element) => {
                Type::array(element.script_type(registry))
            }
            Self::Map(key, value) => Type::map(key.script_type(registry), value.script_type(registry)),
            Self::Struct(id, record) => {
                let default = registry.get_type_data::<ReflectDefault>(*id).map(ReflectDefault::default);
                let mut declared = define::Struct::new(&record.name).doc(&record.doc);
                for member in &record.members {
                    let value = default.as_ref().and_then(|it| field_at(it.as_partial_reflect(), member.position).ok());
                    declared = declared.field(match value.and_then(|value| member.shape.copy(value).ok()) {
                        Some(value) if member.shape.can_be_default() => {
                            member.field(registry).default(With::<FieldDefault>((member.shape.clone(), value)))
                        }
                        _ => member.field(registry),
                    });
                }
                declared.into()
            }
            Self::Enum { name, doc, variants } => {
                let variant = |record: &Record| {
                    let bare = define::Variant::new(&record.name).doc(&record.doc);
                    record.members.iter().map(|member| member.field(registry)).fold(bare, define::Variant::field)
                };
                variants.iter().map(variant).fold(define::Enum::new(name).doc(doc), define::Enum::variant).into()
            }
        }
    }

    /// A default is a constant, and an entity or an asset is none.
    fn can_be_default(&self) -> bool {
        let all_can = |record: &Record| record.members.iter().all(|member| member.shape.can_be_default());
        match self {
            Self::Leaf(leaf) => !leaf.is_opaque,
            Self::Asset(_) => false,
            Self::Struct(_, record) => all_can(record),
            Self::Enum { variants, .. } => variants.iter().all(all_can),
            Self::Optional(inner) | Self::List(inner) | Self::Array(inner, _) | Self::Set(inner) => {
                inner.can_be_default()
            }
            Self::Map(key, value) => key.can_be_default() && value.can_be_default(),
        }
    }
}

impl Record {
    fn of(
        name: String,
        doc: Option<&str>,
        form: Form,
        fields: impl Iterator<Item = Described>,
        outer: &mut Vec<TypeId>,
    ) -> Self {
        let mut record = Self { name, doc: doc_text(doc), form, members: Vec::new(), unseen: Vec::new() };
        for (position, (name, doc, info)) in fields.enumerate() {
            match info.and_then(|info| Shape::of(info, outer)) {
                Some(shape) => record.members.push(Member { name, doc: doc_text(doc), position, shape }),
                None => record.unseen.push(name),
            }
        }
        if !record.unseen.is_empty() {
            let unseen = record.unseen.join("`, `");
            record.doc = format!("{}\n\nThese fields in Rust have no type in scripts: `{unseen}`.", record.doc)
                .trim_start()
                .into();
        }
        record
    }

    /// Whether a script's value has all that is needed to make one.
    fn is_whole(&self) -> bool {
        self.unseen.is_empty() && self.members.iter().all(|member| member.shape.is_whole())
    }

    fn whole(self) -> Option<Self> {
        self.is_whole().then_some(self)
    }
}

impl Member {
    fn field(&self, registry: &TypeRegistry) -> Field {
        Field::new(&writable_name(&self.name), self.shape.script_type(registry)).doc(&self.doc)
    }
}

impl Convert for FieldDefault {
    type Rust = (Arc<Shape>, Dynamic);

    fn script_type() -> Type {
        Type::of::<Value>()
    }

    fn read(_: Source<'_>) -> Result<Self::Rust> {
        Err(Error::new("a default goes only from Rust to script"))
    }

    fn write<'h>((shape, value): &Self::Rust, target: Target<'h>) -> Result<Built<'h>> {
        shape.write(&**value, target)
    }
}

/// A generic type's arguments become a part of its name, so `Slot<Gun>` is `SlotGun`.
pub fn script_name(info: &TypeInfo) -> String {
    info.type_path_table().short_path().chars().filter(|&c| c.is_alphanumeric() || c == '_').collect()
}

/// `(i32, Vec3)` is `Tuple_i32_Vec3`, and `((u8, u8), u8)` is `Tuple_Tuple_u8_u8_End_u8`.
fn tuple_name(info: &TypeInfo) -> String {
    let path = info.type_path_table().short_path();
    let spelled = path.strip_suffix(')').unwrap_or(path).replace('(', " Tuple ").replace(')', " End ");
    let words = spelled.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

/// A field `r#type` is `type`, and a field `class` is `class_`.
pub fn writable_name(name: &str) -> String {
    let name = name.trim_start_matches("r#");
    if bpvm::define::is_name(name) { name.into() } else { format!("{name}_") }
}

fn named(field: &NamedField) -> Described {
    (field.name().into(), field.docs(), field.type_info())
}

fn unnamed(field: &UnnamedField) -> Described {
    (format!("_{}", field.index()), field.docs(), field.type_info())
}

/// Bevy keeps the space that follows each `///`.
fn doc_text(doc: Option<&str>) -> String {
    let lines = doc.unwrap_or_default().lines().map(|line| line.strip_prefix(' ').unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}
