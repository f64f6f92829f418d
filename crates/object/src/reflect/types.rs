//! Run-time types, interned so that comparing two is comparing numbers. A struct or enum is identified by its id and
//! not its name, so two versions of one can exist side by side.

use std::collections::BTreeSet;
use std::ops::Index;
use std::sync::Arc;

use bpvm_bytecode::{
    Annotations, Constant, EnumDef, KindInfo, Layout, Name, PropertyDef, Representation, Symbol, Type, WORD,
};
use hashbrown::HashMap;

use super::variants::{self, VariantFields};
use crate::{ClassId, Fault, Struct};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub(crate) u32);

impl TypeId {
    /// What the header of a cell holds.
    pub fn number(self) -> u32 {
        self.0
    }
}

/// What sort of type it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    Int,
    Float,
    String,
    Any,
    /// See [`TypeInfo::structure`]. Vectors are structs.
    Struct,
    /// An enum without data. See [`TypeInfo::enumeration`].
    Enum,
    /// See [`TypeInfo::variants`].
    DataEnum,
    Object(ClassId),
    Interface(Symbol),
    Class(ClassId),
    Array(TypeId),
    Map(TypeId, TypeId),
    /// Its parameters, its result, and whether it is `async`.
    Function(Box<[TypeId]>, Option<TypeId>, bool),
    /// A word that is 1 if there is a value, and then the value. `none` is zero throughout.
    Optional(TypeId),
}

/// A type and how its values are stored. A value has the same bytes in memory as in registers, except that a lone
/// `bool` fills a register. Padding is always zero.
#[derive(Clone, Debug)]
pub struct TypeInfo {
    pub kind: Kind,
    /// In bytes: 1 for `bool`, and otherwise whole words.
    pub size: usize,
    /// The positions of the words that are references, in order.
    pub references: Box<[u32]>,
    /// Whether a value can hold an array or map, so that a deep copy differs from a plain one.
    pub has_containers: bool,
    structure: Option<Arc<Struct>>,
    enumeration: Option<Arc<EnumDef>>,
    variants: Option<Arc<[Arc<Struct>]>>,
    is_record: bool,
}

#[derive(Default)]
pub(crate) struct Types {
    infos: Vec<TypeInfo>,
    interned: HashMap<Kind, TypeId>,
    records: HashMap<Vec<(Name, TypeId)>, TypeId>,
    /// The ids of types that are gone, to be used again.
    free: BTreeSet<TypeId>,
    /// What staging has redefined, to be put back if it is abandoned.
    replaced: Vec<(TypeId, TypeInfo)>,
}

impl TypeId {
    pub const BOOL: Self = Self(0);
    pub const INT: Self = Self(1);
    pub const FLOAT: Self = Self(2);
    pub const STRING: Self = Self(3);
    pub const ANY: Self = Self(4);
    pub const VEC2: Self = Self(5);
    pub const VEC3: Self = Self(6);
    /// `class<Object>`.
    pub const CLASS: Self = Self(7);
    pub const OBJECT: Self = Self(8);
    /// `[any]`.
    pub const ANY_ARRAY: Self = Self(9);
    /// `[string: any]`.
    pub const ANY_BY_NAME: Self = Self(10);
    /// The [record](crate::Heap::record_type) with no fields.
    pub const EMPTY_RECORD: Self = Self(11);

    /// Its position in the table of types, which is dense.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_vector(self) -> bool {
        self == Self::VEC2 || self == Self::VEC3
    }
}

impl Kind {
    pub fn of_enum(def: &EnumDef) -> Self {
        if def.has_data() { Self::DataEnum } else { Self::Enum }
    }

    #[inline]
    pub fn info(&self) -> KindInfo {
        match self {
            Self::Bool => KindInfo::BOOL,
            Self::Int => KindInfo::INT,
            Self::Float => KindInfo::FLOAT,
            Self::String => KindInfo::STRING,
            Self::Any => KindInfo::ANY,
            Self::Struct => KindInfo::STRUCT,
            Self::Enum => KindInfo::ENUM,
            Self::DataEnum => KindInfo::DATA_ENUM,
            Self::Object(_) => KindInfo::OBJECT,
            Self::Interface(_) => KindInfo::INTERFACE,
            Self::Class(_) => KindInfo::CLASS,
            Self::Array(_) => KindInfo::ARRAY,
            Self::Map(..) => KindInfo::MAP,
            Self::Function(..) => KindInfo::FUNCTION,
            Self::Optional(_) => KindInfo::OPTIONAL,
        }
    }
}

impl TypeInfo {
    /// The registers that a value takes.
    #[inline]
    pub fn words(&self) -> usize {
        self.size.div_ceil(WORD)
    }

    /// Whether a value is one word, which is a reference.
    pub fn is_reference(&self) -> bool {
        self.kind.info().representation == Representation::Reference
    }

    /// Whether a value is made of others, which it holds in its own bytes.
    pub fn is_inline(&self) -> bool {
        self.kind.info().representation == Representation::Inline
    }

    pub fn layout(&self) -> Layout {
        self.kind.info().representation.layout().unwrap_or(Layout { size: self.size, align: WORD })
    }

    /// The fields of a type that is known to be a struct.
    pub fn structure(&self) -> &Arc<Struct> {
        self.structure.as_ref().expect("the type is a struct")
    }

    /// Whether it is an [anonymous struct](crate::Heap::record_type).
    pub fn is_record(&self) -> bool {
        self.is_record
    }

    /// The variants of a type that is known to be an enum.
    pub fn enumeration(&self) -> &Arc<EnumDef> {
        self.enumeration.as_ref().expect("the type is an enum")
    }

    /// The fields of each variant of an enum with data. Their offsets are from the start of the value, whose first word is
    /// the position of its variant. Any other type has none.
    pub fn variants(&self) -> &[Arc<Struct>] {
        self.variants.as_deref().unwrap_or_default()
    }

    /// `T`, if this is `T?`.
    #[inline]
    pub fn optional_of(&self) -> Option<TypeId> {
        if let Kind::Optional(value) = self.kind { Some(value) } else { None }
    }

    /// The [word for parked fields](Struct::parked_word) of a struct or an enum with data.
    pub fn parked_word(&self) -> Option<usize> {
        self.structure.as_ref().or(self.variants().first())?.parked_word()
    }

    /// The types that this one is made of: its fields, elements or parameters.
    pub fn parts(&self) -> Vec<TypeId> {
        match &self.kind {
            Kind::Struct => self.structure().own_properties().iter().map(|field| field.ty).collect(),
            Kind::DataEnum => self.variant_fields().map(|field| field.ty).collect(),
            Kind::Array(element) | Kind::Optional(element) => vec![*element],
            Kind::Map(key, value) => vec![*key, *value],
            Kind::Function(params, result, _) => params.iter().chain(result).copied().collect(),
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any | Kind::Enum => Vec::new(),
            Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) => Vec::new(),
        }
    }

    fn variant_fields(&self) -> impl Iterator<Item = &crate::Property> {
        self.variants().iter().flat_map(|variant| variant.own_properties())
    }

    /// An inline type is empty until it is given its fields.
    fn of_kind(kind: Kind) -> Self {
        let KindInfo { representation, may_be_container, .. } = kind.info();
        Self {
            size: representation.layout().map_or(0, |layout| layout.size),
            references: if representation == Representation::Reference { [0].into() } else { [].into() },
            has_containers: may_be_container,
            kind,
            structure: None,
            enumeration: None,
            variants: None,
            is_record: false,
        }
    }
}

impl Types {
    /// Has the types of the constants of [`TypeId`], in their order.
    pub fn built_in() -> Self {
        let mut types = Self::default();
        for kind in [Kind::Bool, Kind::Int, Kind::Float, Kind::String, Kind::Any] {
            types.intern(kind);
        }
        for vector in [Type::Vec2, Type::Vec3] {
            let (id, axes) = (types.declare(Kind::Struct), vector.axes().into_iter().flatten());
            let fields = axes.map(|&axis| (PropertyDef::new(axis, Type::Float, Constant::Float(0.0)), TypeId::FLOAT));
            types.define_struct(id, Symbol::native(vector.to_string()), Annotations::default(), fields, false);
        }
        types.intern(Kind::Class(ClassId::OBJECT));
        types.intern(Kind::Object(ClassId::OBJECT));
        types.intern(Kind::Array(TypeId::ANY));
        types.intern(Kind::Map(TypeId::STRING, TypeId::ANY));
        types.intern_record(Vec::new());
        types
    }

    /// The id of any type but a struct or an enum.
    pub fn intern(&mut self, kind: Kind) -> TypeId {
        self.interned.get(&kind).copied().unwrap_or_else(|| {
            let is_declared = matches!(kind, Kind::Struct | Kind::Enum | Kind::DataEnum);
            assert!(!is_declared, "{kind:?} has no layout until it is defined");
            let id = self.declare(kind.clone());
            self.interned.insert(kind, id);
            if let Some(value) = self[id].optional_of() {
                assert!(!self[value].kind.info().is_nullable, "an optional of a type that can be `none`");
                self.lay_out_optional_of(value);
            }
            id
        })
    }

    pub fn find(&self, kind: &Kind) -> Option<TypeId> {
        self.interned.get(kind).copied()
    }

    /// The id of the record with these fields.
    pub fn intern_record(&mut self, fields: Vec<(Name, Type, TypeId)>) -> TypeId {
        let key: Vec<_> = fields.iter().map(|(name, _, id)| (name.clone(), *id)).collect();
        self.records.get(&key).copied().unwrap_or_else(|| {
            let fields = fields.into_iter().map(|(name, ty, id)| (PropertyDef::new(name, ty, Constant::None), id));
            let id = self.declare(Kind::Struct);
            self.define_struct(id, Symbol::native("<locals>"), Annotations::default(), fields, false);
            self.infos[id.index()].is_record = true;
            self.records.insert(key, id);
            id
        })
    }

    /// A new id. A struct or enum is declared before it is defined, so that its fields can mention it.
    pub fn declare(&mut self, kind: Kind) -> TypeId {
        if let Some(id) = self.free.pop_first() {
            self.infos[id.index()] = TypeInfo::of_kind(kind);
            return id;
        }
        self.infos.push(TypeInfo::of_kind(kind));
        TypeId(self.infos.len() as u32 - 1)
    }

    pub fn define_enum(&mut self, id: TypeId, def: &Arc<EnumDef>) {
        if !self[id].enumeration.as_ref().is_some_and(|known| Arc::ptr_eq(known, def)) {
            self.redefine(id).enumeration = Some(def.clone());
        }
    }

    /// Lays a struct out. If it `parks`, it gets a [word for parked fields](Struct::parked_word).
    pub fn define_struct(
        &mut self,
        id: TypeId,
        symbol: Symbol,
        annotations: Annotations,
        fields: impl IntoIterator<Item = (PropertyDef, TypeId)>,
        parks: bool,
    ) {
        let structure = Struct::lay_out(self, symbol, annotations, None, None, fields, &[]);
        let structure = if parks { structure.with_parked_word() } else { structure };
        let info = self.redefine(id);
        info.size = structure.size;
        info.references = structure.references.clone();
        info.has_containers = !structure.containers.is_empty();
        info.structure = Some(Arc::new(structure));
        self.lay_out_optional_of(id);
    }

    /// Lays out an enum with data, once it [has its declaration](Self::define_enum).
    pub fn define_variants(&mut self, id: TypeId, fields: VariantFields, parks: bool) -> Result<(), Fault> {
        assert!(self[id].kind == Kind::DataEnum && fields.len() == self[id].enumeration().variants.len());
        let layout = variants::lay_out(self, self[id].enumeration(), fields, parks)?;
        let info = self.redefine(id);
        info.size = layout.size;
        info.references = layout.references;
        info.has_containers = layout.variants.iter().any(|variant| !variant.containers.is_empty());
        info.variants = Some(layout.variants);
        self.lay_out_optional_of(id);
        Ok(())
    }

    /// Brings `T?` up to date with `T`, if it has an id. It can get one before `T` is laid out, as in
    /// `struct Tree { var branches: [Tree?]; }`.
    fn lay_out_optional_of(&mut self, value: TypeId) {
        let Some(optional) = self.find(&Kind::Optional(value)) else { return };
        let TypeInfo { references, has_containers, .. } = &self[value];
        self.infos[optional.index()] = TypeInfo {
            size: (1 + self[value].words()) * WORD,
            references: references.iter().map(|word| word + 1).collect(),
            has_containers: *has_containers,
            ..TypeInfo::of_kind(Kind::Optional(value))
        };
    }

    /// Every type that has not been freed.
    pub fn ids(&self) -> impl Iterator<Item = TypeId> {
        (0..self.infos.len() as u32).map(TypeId).filter(|id| !self.free.contains(id))
    }

    /// Frees the types for which `is_used` does not hold. It must hold for the parts of each type for which it holds.
    pub fn retain(&mut self, is_used: impl Fn(TypeId) -> bool) {
        self.interned.retain(|_, id| is_used(*id));
        self.records.retain(|_, id| is_used(*id));
        for id in self.ids().filter(|&id| !is_used(id)).collect::<Vec<_>>() {
            self.infos[id.index()] = TypeInfo::of_kind(Kind::Bool);
            self.free.insert(id);
        }
    }

    /// Whether the values of each type that has been redefined are still values of it, as far as the memory goes.
    pub fn redefinitions_keep_layouts(&self) -> bool {
        let variants = |info: &TypeInfo| info.enumeration.as_ref().map(|def| def.variants.len());
        self.replaced.iter().all(|(id, old)| {
            let new = &self[*id];
            (&old.kind, old.size, &old.references) == (&new.kind, new.size, &new.references)
                && variants(old) <= variants(new)
                && old.variants().len() == new.variants().len()
                && old.variants().iter().zip(new.variants()).all(|(old, new)| offsets(old).eq(offsets(new)))
        })
    }

    pub fn keep_definitions(&mut self) {
        self.replaced.clear();
    }

    pub fn revert_definitions(&mut self) {
        while let Some((id, info)) = self.replaced.pop() {
            self.infos[id.index()] = info;
            self.lay_out_optional_of(id);
        }
    }

    fn redefine(&mut self, id: TypeId) -> &mut TypeInfo {
        let info = &mut self.infos[id.index()];
        let is_plain_enum = info.kind == Kind::Enum && info.enumeration.is_some();
        if info.structure.is_some() || info.variants.is_some() || is_plain_enum {
            self.replaced.push((id, info.clone()));
        }
        info
    }
}

fn offsets(structure: &Struct) -> impl Iterator<Item = usize> {
    structure.own_properties().iter().map(|field| field.offset)
}

impl Index<TypeId> for Types {
    type Output = TypeInfo;

    #[inline]
    fn index(&self, id: TypeId) -> &TypeInfo {
        &self.infos[id.index()]
    }
}
