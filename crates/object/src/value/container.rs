//! What arrays and maps have in common. See [`value`](super) for the invariants.

use super::Handle;
use crate::memory::cell::{self, Header, flag};
use crate::{Array, Heap, Kind, Map, OutOfMemory, TypeId, Value};

/// An array or a map: a value that can change, and that its holders share.
#[derive(Clone, Copy)]
pub enum Container<'h> {
    Array(Array<'h>),
    Map(Map<'h>),
}

impl<'h> Value<'h> {
    #[inline]
    pub fn as_container(&self) -> Option<Container<'h>> {
        match *self {
            Self::Array(array) => Some(Container::Array(array)),
            Self::Map(map) => Some(Container::Map(map)),
            Self::None | Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::String(_) | Self::Variant(..) => None,
            Self::Struct(_) | Self::Object(_) | Self::Class(_) | Self::Function(_) => None,
            Self::DataVariant(_) => None,
        }
    }
}

impl<'h> Container<'h> {
    /// An empty one, if `ty` is the type of an array or a map. An array gets room for `capacity` elements.
    pub fn new(heap: &'h Heap, ty: TypeId, capacity: usize) -> Result<Option<Self>, OutOfMemory> {
        Ok(match heap.type_info(ty).kind {
            Kind::Array(_) => Some(Self::Array(Array::new(heap, ty, capacity)?)),
            Kind::Map(..) => Some(Self::Map(Map::new(heap, ty)?)),
            Kind::Bool | Kind::Int | Kind::Float | Kind::String | Kind::Any | Kind::Struct | Kind::Enum => None,
            Kind::Object(_) | Kind::Interface(_) | Kind::Class(_) | Kind::Function(..) => None,
            Kind::DataEnum | Kind::Optional(_) => None,
        })
    }

    pub fn value(self) -> Value<'h> {
        match self {
            Self::Array(array) => Value::Array(array),
            Self::Map(map) => Value::Map(map),
        }
    }

    pub fn len(self) -> usize {
        match self {
            Self::Array(array) => array.len(),
            Self::Map(map) => map.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn word(self) -> u64 {
        self.handle().word
    }

    pub fn ty(self) -> TypeId {
        self.header().ty()
    }

    /// Whether it has nothing in it, not even anything that is parked.
    #[inline]
    pub(super) fn holds_nothing(self) -> bool {
        self.is_empty() && !self.header().has_parked()
    }

    pub fn is_read_only(self) -> bool {
        self.header().has(flag::READ_ONLY)
    }

    /// There is no way back.
    pub fn make_read_only(self) {
        self.header().raise(flag::READ_ONLY);
    }

    #[inline]
    pub(super) fn handle(self) -> Handle<'h> {
        match self {
            Self::Array(array) => array.0,
            Self::Map(map) => map.0,
        }
    }

    fn header(self) -> &'h Header {
        // SAFETY: the handle is an array or a map.
        unsafe { cell::header(self.word()) }
    }
}
