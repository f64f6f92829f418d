//! A reference whose kind is not known yet. Where the kind is expected, asking for it is far cheaper than building a
//! [`Value`](crate::Value). See [`value`](super) for the invariants.

use super::Handle;
use super::array::Array;
use super::function::FunctionValue;
use super::map::Map;
use super::object::Object;
use super::string::Str;
use crate::Heap;
use crate::memory::cell::{self, CellKind};

#[derive(Clone, Copy)]
pub struct Reference<'h>(Handle<'h>);

impl<'h> Reference<'h> {
    /// # Safety
    /// `word` is a reference of this heap, which may be 0.
    #[inline(always)]
    pub unsafe fn from_word(heap: &'h Heap, word: u64) -> Self {
        Self(Handle { heap, word })
    }

    #[inline(always)]
    pub fn object(self) -> Option<Object<'h>> {
        self.of_kind(CellKind::Object).map(Object)
    }

    #[inline(always)]
    pub fn array(self) -> Option<Array<'h>> {
        self.of_kind(CellKind::Array).map(Array)
    }

    #[inline(always)]
    pub fn map(self) -> Option<Map<'h>> {
        self.of_kind(CellKind::Map).map(Map)
    }

    #[inline(always)]
    pub fn function(self) -> Option<FunctionValue<'h>> {
        self.of_kind(CellKind::Function).map(FunctionValue)
    }

    /// For a reference whose type is `string`, where 0 is the empty one.
    #[inline(always)]
    pub fn string(self) -> Option<Str<'h>> {
        if self.0.word == 0 { Some(self.0) } else { self.of_kind(CellKind::String) }.map(Str)
    }

    #[inline(always)]
    fn of_kind(self, kind: CellKind) -> Option<Handle<'h>> {
        // SAFETY: the word is a reference.
        (self.0.word != 0 && unsafe { cell::header(self.0.word) }.kind == kind).then_some(self.0)
    }
}
