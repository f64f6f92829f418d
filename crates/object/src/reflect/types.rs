//! Run-time types, interned so that comparing two is comparing numbers. A struct or enum is identified by its id and
//! not its name, so two versions of one can exist side by side.

use std::ops::Index;
use std::sync::Arc;

use bpvm_bytecode::{Constant, EnumDef, Name, PropertyDef, Symbol, Type};
use hashbrown::HashMap;

use crate::{ClassId, Struct};

/// The bytes in a register.
pub const WORD: usize = size_of::<u64>();

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(pub(crate) u32);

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
    /// See [`TypeInfo::enumeration`].
    Enum,
    Object(ClassId),
    Interface(Name),
    Class(ClassId),
    Array(TypeId),
    Map(TypeId, TypeId),
    Function(Box<[TypeId]>, Option<TypeId>),
}

/// A type and how its values are stored. A value has the same bytes in memory as in registers, except that a lone
/// `bool` fills a register. Padding is always zero.
#[derive(Debug)]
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
}

pub(crate) struct Types {
    infos: Vec<TypeInfo>,
    interned: HashMap<Kind, TypeId>,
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

    pub fn is_vector(self) -> bool {
        self == Self::VEC2 || self == Self::VEC3
    }
}

impl TypeInfo {
    /// The registers that a value takes.
    #[inline]
    pub fn words(&self) -> usize {
        self.size.div_ceil(WORD)
    }

    pub fn align(&self) -> usize {
        if self.kind == Kind::Bool { 1 } else { WORD }
    }

    /// The fields of a type that is known to be a struct.
    pub fn structure(&self) -> &Arc<Struct> {
        self.structure.as_ref().expect("the type is a struct")
    }

    /// The variants of a type that is known to be an enum.
    pub fn enumeration(&self) -> &Arc<EnumDef> {
        self.enumeration.as_ref().expect("the type is an enum")
    }

    fn of_kind(kind: Kind) -> Self {
        let is_reference = !matches!(kind, Kind::Bool | Kind::Int | Kind::Float | Kind::Enum | Kind::Class(_));
        Self {
            size: if kind == Kind::Bool { 1 } else { WORD },
            references: is_reference.then_some(0).into_iter().collect(),
            has_containers: matches!(kind, Kind::Any | Kind::Array(_) | Kind::Map(..)),
            kind,
            structure: None,
            enumeration: None,
        }
    }
}

impl Types {
    /// The id of any type but a struct or an enum.
    pub fn intern(&mut self, kind: Kind) -> TypeId {
        self.interned.get(&kind).copied().unwrap_or_else(|| {
            let id = self.declare(kind.clone());
            self.interned.insert(kind, id);
            id
        })
    }

    /// A new id. A struct or enum is declared before it is defined, so that its fields can mention it.
    pub fn declare(&mut self, kind: Kind) -> TypeId {
        self.infos.push(TypeInfo::of_kind(kind));
        TypeId(self.infos.len() as u32 - 1)
    }

    pub fn define_enum(&mut self, id: TypeId, def: Arc<EnumDef>) {
        self.infos[id.0 as usize].enumeration = Some(def);
    }

    pub fn define_struct(&mut self, id: TypeId, structure: Struct) {
        let info = &mut self.infos[id.0 as usize];
        info.size = structure.size;
        info.references = structure.references.clone();
        info.has_containers = !structure.containers.is_empty();
        info.structure = Some(Arc::new(structure));
    }
}

impl Default for Types {
    fn default() -> Self {
        let mut types = Self { infos: Vec::new(), interned: HashMap::new() };
        for kind in [Kind::Bool, Kind::Int, Kind::Float, Kind::String, Kind::Any] {
            types.intern(kind);
        }
        for vector in [Type::Vec2, Type::Vec3] {
            let axes = vector.axes().into_iter().flatten();
            let fields = axes.map(|&axis| (PropertyDef::new(axis, Type::Float, Constant::Float(0.0)), TypeId::FLOAT));
            let structure = Struct::of_fields(&types, Symbol::native(vector.to_string()), Default::default(), fields);
            let id = types.declare(Kind::Struct);
            types.define_struct(id, structure);
        }
        types.intern(Kind::Class(ClassId::OBJECT));
        types
    }
}

impl Index<TypeId> for Types {
    type Output = TypeInfo;

    #[inline]
    fn index(&self, id: TypeId) -> &TypeInfo {
        &self.infos[id.0 as usize]
    }
}
