//! The checker's types. They are interned, so a type is one word and equality is identity.

use std::cell::RefCell;
use std::fmt;
use std::ops::Index;

use bpvm_bytecode::Type;
use elsa::FrozenVec;
use hashbrown::HashMap;

use crate::model::{ClassId, EnumId, InterfaceId, StructId};

/// A type in a [`Types`] table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(u32);

/// The types of some parameters, in a [`Types`] table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TyList(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TyKind {
    /// Of something whose mistake has been reported. It fits everywhere, and is never part of another type.
    Error,
    /// Of a call that gives no value.
    Void,
    /// Of `none`, until its context gives it another.
    None,
    Bool,
    Int,
    Float,
    String,
    Vec2,
    Vec3,
    Any,
    Struct(StructId),
    Enum(EnumId),
    Object(ClassId),
    Interface(InterfaceId),
    Class(ClassId),
    Array(Ty),
    Map(Ty, Ty),
    Function(TyList, Ty),
}

/// Every type of a program. A body may be the first to name one, such as `[[Enemy]]`, so the table grows behind a shared
/// reference. No entry ever changes.
pub struct Types {
    entries: FrozenVec<Box<Entry>>,
    ids: RefCell<HashMap<TyKind, Ty>>,
    lists: FrozenVec<Vec<Ty>>,
    list_ids: RefCell<HashMap<Vec<Ty>, TyList>>,
}

struct Entry {
    kind: TyKind,
    lowered: Type,
    depth: usize,
}

impl Ty {
    pub const ERROR: Ty = Ty(0);
    pub const VOID: Ty = Ty(1);
    pub const NONE: Ty = Ty(2);
    pub const BOOL: Ty = Ty(3);
    pub const INT: Ty = Ty(4);
    pub const FLOAT: Ty = Ty(5);
    pub const STRING: Ty = Ty(6);
    pub const VEC2: Ty = Ty(7);
    pub const VEC3: Ty = Ty(8);
    pub const ANY: Ty = Ty(9);

    pub fn is_number(self) -> bool {
        self == Ty::INT || self == Ty::FLOAT
    }

    pub fn is_vector(self) -> bool {
        self == Ty::VEC2 || self == Ty::VEC3
    }
}

impl Default for Types {
    fn default() -> Self {
        let (entries, ids, lists, list_ids) = Default::default();
        let types = Self { entries, ids, lists, list_ids };
        // In the order of the constants of `Ty`. Bytecode never holds a value of the first three.
        for (kind, lowered) in [
            (TyKind::Error, Type::Any),
            (TyKind::Void, Type::Any),
            (TyKind::None, Type::Any),
            (TyKind::Bool, Type::Bool),
            (TyKind::Int, Type::Int),
            (TyKind::Float, Type::Float),
            (TyKind::String, Type::String),
            (TyKind::Vec2, Type::Vec2),
            (TyKind::Vec3, Type::Vec3),
            (TyKind::Any, Type::Any),
        ] {
            types.add(kind, lowered, 0);
        }
        types
    }
}

impl Types {
    /// The type as bytecode describes it.
    pub fn lower(&self, ty: Ty) -> &Type {
        &self.entries[ty.0 as usize].lowered
    }

    /// A function's result as bytecode describes it.
    pub fn lower_result(&self, ty: Ty) -> Option<Type> {
        (ty != Ty::VOID).then(|| self.lower(ty).clone())
    }

    /// The type as messages quote it.
    pub fn show(&self, ty: Ty) -> String {
        match ty {
            Ty::VOID => "nothing".into(),
            Ty::NONE => "`none`".into(),
            _ => format!("`{}`", self.lower(ty)),
        }
    }

    /// Whether `none` is one of its values.
    pub fn is_nullable(&self, ty: Ty) -> bool {
        self.lower(ty).is_nullable()
    }

    /// Whether its values are references to objects.
    pub fn is_object(&self, ty: Ty) -> bool {
        matches!(self[ty], TyKind::Object(_) | TyKind::Interface(_))
    }

    /// How many arrays and maps lie one inside another in it.
    pub(crate) fn depth(&self, ty: Ty) -> usize {
        self.entries[ty.0 as usize].depth
    }

    pub(crate) fn find(&self, kind: TyKind) -> Option<Ty> {
        self.ids.borrow().get(&kind).copied()
    }

    pub(crate) fn add(&self, kind: TyKind, lowered: Type, depth: usize) -> Ty {
        let ty = Ty(self.entries.len() as u32);
        self.entries.push(Box::new(Entry { kind, lowered, depth }));
        self.ids.borrow_mut().insert(kind, ty);
        ty
    }

    pub(crate) fn list(&self, types: &[Ty]) -> TyList {
        *self.list_ids.borrow_mut().entry_ref(types).or_insert_with(|| {
            self.lists.push(types.to_vec());
            TyList(self.lists.len() as u32 - 1)
        })
    }
}

impl fmt::Debug for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries.iter().map(|entry| entry.kind)).finish()
    }
}

impl Index<TyList> for Types {
    type Output = [Ty];

    fn index(&self, list: TyList) -> &[Ty] {
        &self.lists[list.0 as usize]
    }
}

impl Index<Ty> for Types {
    type Output = TyKind;

    fn index(&self, ty: Ty) -> &TyKind {
        &self.entries[ty.0 as usize].kind
    }
}
