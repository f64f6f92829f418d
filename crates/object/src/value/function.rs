//! Function values: a name, and for a method its object. See [`value`](super) for the invariants.

use bpvm_bytecode::{Name, Origin, Type};

use super::Handle;
use crate::memory::cell::{self, FunctionCell, flag};
use crate::{Heap, Object, OutOfMemory, Selector, TypeId, Value};

#[derive(Clone, Copy)]
pub struct FunctionValue<'h>(pub(super) Handle<'h>);

/// What a function value calls, as a hash key. Two values have the same key exactly if they are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionKey {
    receiver: u64,
    selector: Selector,
    origin: Origin,
}

impl<'h> FunctionValue<'h> {
    /// A method bound to an object, or else a top-level function of the given origin.
    ///
    /// # Safety
    /// That function exists, and has the signature `ty`.
    pub unsafe fn new(
        heap: &'h Heap,
        ty: TypeId,
        receiver: Option<Object<'h>>,
        origin: Origin,
        selector: Selector,
    ) -> Result<Self, OutOfMemory> {
        heap.note_named_by_a_value(selector);
        let flags = if origin == Origin::Native { flag::HOST } else { 0 };
        let receiver = receiver.map_or(0, Object::word).into();
        let word =
            heap.new_cell(0, flags, ty.0, |header, _| FunctionCell { header, receiver, selector: selector.into() })?;
        Ok(Self(Handle { heap, word }))
    }

    /// A top-level function, if it exists and its type has an id.
    pub fn top_level(heap: &'h Heap, origin: Origin, selector: Selector) -> Result<Option<Self>, OutOfMemory> {
        Self::of_existing(heap, None, origin, selector)
    }

    /// As [`FunctionValue::top_level`], for a method.
    pub fn method(heap: &'h Heap, receiver: Object<'h>, selector: Selector) -> Result<Option<Self>, OutOfMemory> {
        assert!(std::ptr::eq(receiver.heap(), heap), "an object of another heap");
        Self::of_existing(heap, Some(receiver), Origin::Script, selector)
    }

    fn of_existing(
        heap: &'h Heap,
        receiver: Option<Object<'h>>,
        origin: Origin,
        selector: Selector,
    ) -> Result<Option<Self>, OutOfMemory> {
        let ty = type_of_function(heap, receiver, origin, heap.selector_name(selector));
        // SAFETY: the type is that function's own.
        ty.map(|ty| unsafe { Self::new(heap, ty, receiver, origin, selector) }).transpose()
    }

    /// # Safety
    /// `word` is a function value of this heap, other than `none`.
    #[inline]
    pub unsafe fn from_word(heap: &'h Heap, word: u64) -> Self {
        Self(Handle { heap, word })
    }

    #[inline]
    pub fn ty(self) -> TypeId {
        self.cell().header.ty()
    }

    #[inline]
    pub fn selector(self) -> Selector {
        self.cell().selector.get()
    }

    pub fn name(self) -> &'h Name {
        self.0.heap.selector_name(self.selector())
    }

    /// Whether the installed program has the function that it names, with its type. One that is parked may lack it.
    pub(crate) fn exists(self) -> bool {
        type_of_function(self.0.heap, self.receiver(), self.origin(), self.name()) == Some(self.ty())
    }

    /// Who declares a top-level function.
    #[inline]
    pub fn origin(self) -> Origin {
        if self.cell().header.has(flag::HOST) { Origin::Native } else { Origin::Script }
    }

    #[inline]
    pub fn receiver(self) -> Option<Object<'h>> {
        let word = self.cell().receiver.get();
        // SAFETY: a receiver is an object.
        (word != 0).then(|| unsafe { Object::from_word(self.0.heap, word) })
    }

    #[inline]
    fn key(self) -> FunctionKey {
        FunctionKey { receiver: self.cell().receiver.get(), selector: self.selector(), origin: self.origin() }
    }

    #[inline]
    fn cell(self) -> &'h FunctionCell {
        // SAFETY: the handle is a function value.
        unsafe { cell::cell(self.0.word) }
    }
}

impl PartialEq for FunctionValue<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Value<'_> {
    /// Only a function value has one, and not if it is a method of a destroyed object, which equals `none`.
    #[inline]
    pub fn function_key(&self) -> Option<FunctionKey> {
        let Value::Function(function) = self else { return None };
        (!self.is_none()).then(|| function.key())
    }
}

/// The type of the function that a value would call in the installed program. An `async fn` is not a value.
fn type_of_function(heap: &Heap, receiver: Option<Object<'_>>, origin: Origin, name: &str) -> Option<TypeId> {
    let id = match receiver {
        Some(receiver) => heap.schema.find_method(receiver.class().id, name)?,
        None => heap.schema.function_named(origin, name)?,
    };
    let function = Some(heap.schema.function(id)).filter(|function| !function.is_async)?;
    heap.typing().find_type(&Type::Function(function.signature().into()))
}
