//! The checker's types. They are interned, so a type is one word and equality is identity.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::ops::Index;

use bpvm_bytecode::{Symbol, Type};
use elsa::FrozenVec;
use hashbrown::HashMap;

use crate::model::{ClassId, EnumId, InterfaceId, ParameterId, StructId};

/// A type in a [`Types`] table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ty(u32);

/// The types of some parameters, or some type arguments, in a [`Types`] table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TyList(u32);

/// What a type is, apart from its [type arguments](Types::arguments). `Pool<Shot>` and `Pool<int>` have the same kind.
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
    AsyncFunction(TyList, Ty),
    /// `T?`, for a `T` that is not known to have `none` already.
    Optional(Ty),
    /// A type parameter, inside its declaration.
    Parameter(ParameterId),
    /// `class<T>`, for a type parameter.
    ParameterClass(ParameterId),
    /// A gap in the type that a context expects, which the value is to fill. No expression has it in its type.
    Unknown,
}

/// Every type of a program. A body may be the first to name one, such as `[[Enemy]]`, so the table grows behind a shared
/// reference. No entry ever changes.
pub struct Types {
    entries: FrozenVec<Box<Entry>>,
    ids: RefCell<HashMap<(TyKind, TyList), Ty>>,
    lists: FrozenVec<Vec<Ty>>,
    list_ids: RefCell<HashMap<Vec<Ty>, TyList>>,
    /// The structs, enums and classes that are [made on demand](Traits::is_on_demand), by the symbols of their instances.
    on_demand: RefCell<HashMap<Symbol, Ty>>,
    has_overflowed: Cell<bool>,
}

struct Entry {
    kind: TyKind,
    arguments: TyList,
    lowered: Type,
    traits: Traits,
}

/// What follows from all the parts of a type.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    /// How many types lie one inside another in it.
    pub depth: usize,
    /// How many types are written in it, itself included.
    pub parts: usize,
    pub has_parameters: bool,
    pub has_unknown: bool,
    /// It mentions an instance of a generic type, or a type of the prelude. A program has those only if it uses them.
    pub is_on_demand: bool,
}

impl TyList {
    pub const EMPTY: TyList = TyList(0);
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
    pub const UNKNOWN: Ty = Ty(10);

    pub fn is_number(self) -> bool {
        self == Ty::INT || self == Ty::FLOAT
    }

    pub fn is_vector(self) -> bool {
        self == Ty::VEC2 || self == Ty::VEC3
    }
}

impl Default for Types {
    fn default() -> Self {
        let (entries, ids, lists, list_ids, on_demand, has_overflowed) = Default::default();
        let types = Self { entries, ids, lists, list_ids, on_demand, has_overflowed };
        types.list(&[]);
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
            (TyKind::Unknown, Type::Struct(Symbol::script("_"))),
        ] {
            let traits = Traits { parts: 1, has_unknown: kind == TyKind::Unknown, ..Traits::default() };
            types.add(kind, TyList::EMPTY, lowered, traits);
        }
        types
    }
}

impl Types {
    /// The type as bytecode describes it. Bytecode has no type parameters, so for those this only gives messages a name.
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

    /// The type arguments of a struct, an enum, a class or a class value.
    pub fn arguments(&self, ty: Ty) -> &[Ty] {
        &self[self.entries[ty.0 as usize].arguments]
    }

    /// The parameters and the result of a function's type, `async` or not.
    pub fn signature(&self, ty: Ty) -> Option<(&[Ty], Ty)> {
        match self[ty] {
            TyKind::Function(parameters, result) | TyKind::AsyncFunction(parameters, result) => {
                Some((&self[parameters], result))
            }
            _ => None,
        }
    }

    /// The type of what is left once `none` is ruled out.
    pub fn unwrapped(&self, ty: Ty) -> Ty {
        if let TyKind::Optional(value) = self[ty] { value } else { ty }
    }

    pub fn has_parameters(&self, ty: Ty) -> bool {
        self.traits(ty).has_parameters
    }

    /// The types that are written directly inside it.
    pub fn parts(&self, ty: Ty) -> Vec<Ty> {
        self.parts_of(self[ty], self.arguments(ty))
    }

    pub(crate) fn parts_of(&self, kind: TyKind, arguments: &[Ty]) -> Vec<Ty> {
        match kind {
            TyKind::Array(inner) | TyKind::Optional(inner) => vec![inner],
            TyKind::Map(key, value) => vec![key, value],
            TyKind::Function(parameters, result) | TyKind::AsyncFunction(parameters, result) => {
                [&self[parameters], &[result]].concat()
            }
            _ => arguments.to_vec(),
        }
    }

    pub(crate) fn traits(&self, ty: Ty) -> Traits {
        self.entries[ty.0 as usize].traits
    }

    pub(crate) fn find(&self, kind: TyKind, arguments: TyList) -> Option<Ty> {
        self.ids.borrow().get(&(kind, arguments)).copied()
    }

    /// The type of an instance or of the prelude that has this symbol.
    pub(crate) fn on_demand(&self, symbol: &Symbol) -> Option<Ty> {
        self.on_demand.borrow().get(symbol).copied()
    }

    pub(crate) fn has_any_on_demand(&self) -> bool {
        !self.on_demand.borrow().is_empty()
    }

    pub(crate) fn add(&self, kind: TyKind, arguments: TyList, lowered: Type, traits: Traits) -> Ty {
        let ty = Ty(self.entries.len() as u32);
        if let Type::Struct(symbol) | Type::Enum(symbol) | Type::Object(symbol) = &lowered
            && traits.is_on_demand
            && !traits.has_parameters
        {
            self.on_demand.borrow_mut().insert(symbol.clone(), ty);
        }
        self.entries.push(Box::new(Entry { kind, arguments, lowered, traits }));
        self.ids.borrow_mut().insert((kind, arguments), ty);
        ty
    }

    /// Stands for a type that is too large. Whoever asks [`Types::take_overflow`] next has to report it.
    pub(crate) fn overflow(&self) -> Ty {
        self.has_overflowed.set(true);
        Ty::ERROR
    }

    pub(crate) fn take_overflow(&self) -> bool {
        self.has_overflowed.take()
    }

    pub fn list(&self, types: &[Ty]) -> TyList {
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
