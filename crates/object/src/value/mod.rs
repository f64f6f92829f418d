//! The safe view of the heap: values that know their own type.
//!
//! `any` is invisible here. Reading one gives the value that it holds, and writing to one boxes the value if it is not
//! already a cell. So is an optional, which reads as its value or as `none`.
//!
//! # Invariants
//! Those of [`memory`](crate::memory), and:
//! 1. A handle such as [`Array`] holds a reference to a cell of its kind, in the heap that it borrows.
//! 2. The heap is well typed: every safe write checks that the value fits the place and comes from the same heap.
//!    The other [typings](crate::Typing) come only from a [`Staging`](crate::Staging), which is `unsafe` to begin and
//!    to commit. [`Heap::deep_copy`] skips some checks too, since it stores each part where the original had it.
//! 3. No safe function gives out a pointer into an array, a map or a body that could outlive a change to it.
//! 4. The first word of an enum with data is the position of one of its variants, and that of an optional is 0 or 1. The
//!    bytes that such a value does not use are zero.

pub mod array;
mod array_buffer;
pub mod block;
mod census;
pub mod closure;
pub mod container;
pub mod destroyed_keys;
mod encoding;
pub mod entries;
pub mod function;
pub mod handlers;
pub mod inline;
pub mod loops;
pub mod map;
mod map_rebuild;
pub mod migration;
mod nearby;
pub mod object;
pub mod opaque;
pub mod parked;
mod pending;
mod record;
pub mod reference;
pub mod restoring;
pub mod root;
pub mod short_text;
mod sorting;
pub mod staging;
pub mod string;
pub mod structure;
pub(crate) mod text_buffer;

use bpvm_bytecode::self_check;
use smallvec::SmallVec;

use crate::{Array, ClassId, FunctionValue, Heap, Map, Object, Str, StructValue, TypeId};

/// A value as it is in registers.
pub type Words = SmallVec<[u64; 3]>;

/// Any script value.
#[derive(Clone)]
pub enum Value<'h> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Str<'h>),
    /// An enum without data, and the position of a variant.
    Variant(TypeId, u32),
    /// Any variant of an enum with data, with its fields.
    DataVariant(StructValue<'h>),
    Struct(StructValue<'h>),
    /// It may be destroyed, and then equals `none`.
    Object(Object<'h>),
    Class(ClassId),
    Array(Array<'h>),
    Map(Map<'h>),
    Function(FunctionValue<'h>),
}

impl<'h> Value<'h> {
    /// For an enum of either sort, its type and the position of its variant.
    pub fn variant(&self) -> Option<(TypeId, u32)> {
        if let Self::Variant(ty, position) = *self {
            return Some((ty, position));
        }
        self.fields().and_then(|fields| Some((fields.ty, fields.variant()?)))
    }

    /// The fields of a struct or of a variant of an enum with data.
    #[inline]
    pub fn fields(&self) -> Option<&StructValue<'h>> {
        if let Self::Struct(fields) | Self::DataVariant(fields) = self { Some(fields) } else { None }
    }

    /// Whether it equals `none`.
    pub fn is_none(&self) -> bool {
        match self {
            Self::None => true,
            Self::Object(object) => object.is_destroyed(),
            Self::Function(function) => function.receiver().is_some_and(|object| object.is_destroyed()),
            Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::String(_) | Self::Variant(..) => false,
            Self::Struct(_) | Self::DataVariant(_) | Self::Class(_) | Self::Array(_) | Self::Map(_) => false,
        }
    }

    /// Its own type, if it has one that does not depend on what holds it. A class value's is `class<Object>`.
    pub fn own_type(&self) -> Option<TypeId> {
        Some(match self {
            Self::None | Self::Object(_) => return None,
            Self::Bool(_) => TypeId::BOOL,
            Self::Int(_) => TypeId::INT,
            Self::Float(_) => TypeId::FLOAT,
            Self::String(_) => TypeId::STRING,
            Self::Class(_) => TypeId::CLASS,
            Self::Variant(ty, _) => *ty,
            Self::Struct(value) | Self::DataVariant(value) => value.ty,
            Self::Array(array) => array.ty(),
            Self::Map(map) => map.ty(),
            Self::Function(function) => function.ty(),
        })
    }

    /// Whether it is what [`Heap::blank`] gives.
    pub fn is_blank(&self) -> bool {
        match self {
            Self::None | Self::Bool(false) | Self::Int(0) | Self::Float(0.0) | Self::Variant(_, 0) => true,
            Self::String(text) => text.is_empty(),
            Self::Array(array) => array.is_empty(),
            Self::Map(map) => map.is_empty(),
            Self::Struct(value) | Self::DataVariant(value) => value.is_blank(),
            Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::Variant(..) => false,
            Self::Object(_) | Self::Class(_) | Self::Function(_) => false,
        }
    }

    /// Whether both have the same type and the same bytes, so that storing one over the other changes nothing.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        match self {
            Self::None => matches!(other, Self::None),
            Self::Bool(a) => matches!(other, Self::Bool(b) if a == b),
            Self::Int(a) => matches!(other, Self::Int(b) if a == b),
            Self::Float(a) => matches!(other, Self::Float(b) if a.to_bits() == b.to_bits()),
            Self::String(a) => matches!(other, Self::String(b) if a.word() == b.word()),
            Self::Variant(a, i) => matches!(other, Self::Variant(b, j) if (a, i) == (b, j)),
            Self::Struct(a) | Self::DataVariant(a) => {
                other.fields().is_some_and(|b| a.ty == b.ty && a.words == b.words)
            }
            Self::Object(a) => matches!(other, Self::Object(b) if a == b),
            Self::Class(a) => matches!(other, Self::Class(b) if a == b),
            Self::Array(a) => matches!(other, Self::Array(b) if a.word() == b.word()),
            Self::Map(a) => matches!(other, Self::Map(b) if a.word() == b.word()),
            Self::Function(a) => matches!(other, Self::Function(b) if a.0.word == b.0.word),
        }
    }
}

/// A reference, tied to the borrow that keeps its cell from being freed.
#[derive(Clone, Copy)]
pub(crate) struct Handle<'h> {
    heap: &'h Heap,
    word: u64,
}

impl Handle<'_> {
    /// The barrier for a whole array, map or object, before its references move or go.
    #[inline]
    fn shade_contents(self) {
        self_check!(self.word != 0);
        // SAFETY: the handle of an array, a map or an object holds a reference other than 0 (invariant 1).
        unsafe { self.heap.shade_contents(self.word) }
    }
}
