//! Function values: a name, and for a method its object. [Closures](super::closure) hold more.
//!
//! An event is an array of functions that are not `async`. To bind one that is, it is wrapped in a *starter*, which has the
//! event's type and starts a task when it is called.
//!
//! See [`value`](super) for the invariants.

use bpvm_bytecode::{FunctionConstant, Name, Origin, Type};

use super::Handle;
use crate::memory::cell::{self, FunctionCell, StarterCell, flag};
use crate::{Heap, Kind, Object, OutOfMemory, Selector, TypeId, Typing, Value};

#[derive(Clone, Copy)]
pub struct FunctionValue<'h>(pub(super) Handle<'h>);

/// What a function value calls, as a hash key. Two values have the same key exactly if they are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionKey {
    /// A closure that is not constant, or else the object of a method.
    identity: u64,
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
        let (selector, record) = (selector.into(), TypeId::EMPTY_RECORD.into());
        let word = heap.new_cell(0, flags, ty.0, |header, _| FunctionCell { header, receiver, selector, record })?;
        Ok(Self(Handle { heap, word }))
    }

    /// A value of type `ty` that starts an `async` function. It gives `None` unless they take the same arguments,
    /// and neither has a result.
    pub fn starter(heap: &'h Heap, ty: TypeId, started: Self) -> Result<Option<Self>, OutOfMemory> {
        assert!(std::ptr::eq(started.0.heap, heap), "a function of another heap");
        // SAFETY: the types have just been compared.
        can_start(heap, ty, started.ty())
            .then(|| unsafe { Self::new_starter(ty, started, started.receiver()) })
            .transpose()
    }

    /// # Safety
    /// By the time that it is called, `started` is `async`, takes the arguments of `ty`, has no result, and has this receiver.
    pub(super) unsafe fn new_starter(
        ty: TypeId,
        started: Self,
        receiver: Option<Object<'h>>,
    ) -> Result<Self, OutOfMemory> {
        let (heap, receiver) = (started.0.heap, receiver.map_or(0, Object::word).into());
        let (selector, record) = (Selector::STARTER.into(), TypeId::EMPTY_RECORD.into());
        let word = heap.new_cell(0, 0, ty.0, |header, _| StarterCell {
            function: FunctionCell { header, receiver, selector, record },
            started: started.word(),
        })?;
        Ok(Self(Handle { heap, word }))
    }

    /// The `async` function that it starts, if it is a starter.
    #[inline]
    pub fn started(self) -> Option<Self> {
        let is_starter = self.cell().selector.get() == Selector::STARTER;
        // SAFETY: only a starter has that selector.
        is_starter.then(|| unsafe { Self::from_word(self.0.heap, cell::cell::<StarterCell>(self.0.word).started) })
    }

    /// What a starter starts, and any other function value as it is.
    #[inline]
    pub fn callee(self) -> Self {
        self.started().unwrap_or(self)
    }

    /// Whether its type is `async`. That of a starter is not.
    pub fn is_async(self) -> bool {
        matches!(self.0.heap.types[self.ty()].kind, Kind::Function(_, _, true))
    }

    #[inline]
    pub fn word(self) -> u64 {
        self.0.word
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
        self.callee().cell().selector.get()
    }

    pub fn name(self) -> &'h Name {
        self.0.heap.selector_name(self.selector())
    }

    /// Whether the installed program has the function that it names, with its type. One that is parked may lack it.
    pub fn exists(self) -> bool {
        if let Some(started) = self.started() {
            return started.exists() && can_start(self.0.heap, self.ty(), started.ty());
        }
        if let Some(shape) = self.shape() {
            let is_lost = self.has_parked() && self.parked().origin.is_some();
            return !is_lost && self.0.heap.typing().has_function_for(shape);
        }
        type_of_function(self.0.heap, self.receiver(), self.origin(), self.name()) == Some(self.ty())
    }

    /// Who declares a top-level function.
    #[inline]
    pub fn origin(self) -> Origin {
        if self.callee().cell().header.has(flag::HOST) { Origin::Native } else { Origin::Script }
    }

    /// The object of a bound method, or of a closure that uses `self`.
    #[inline]
    pub fn receiver(self) -> Option<Object<'h>> {
        let word = self.callee().cell().receiver.get();
        // SAFETY: a receiver is an object.
        (word != 0).then(|| unsafe { Object::from_word(self.0.heap, word) })
    }

    #[inline]
    fn key(self) -> FunctionKey {
        let callee = self.callee();
        let has_identity = callee.is_closure() && !callee.is_constant_closure();
        let identity = if has_identity { callee.word() } else { callee.cell().receiver.get() };
        FunctionKey { identity, selector: callee.selector(), origin: callee.origin() }
    }

    #[inline]
    pub(super) fn cell(self) -> &'h FunctionCell {
        // SAFETY: the handle is a function value.
        unsafe { cell::cell(self.0.word) }
    }
}

impl<'h> Typing<'h> {
    /// The function that a constant names, if this program has it with that type.
    pub(crate) fn constant_function(
        self,
        ty: TypeId,
        constant: &FunctionConstant,
    ) -> Result<Option<FunctionValue<'h>>, OutOfMemory> {
        let (schema, symbol) = (self.schema(), &constant.symbol);
        let Some(selector) = self.heap.find_selector(&symbol.name) else { return Ok(None) };
        if constant.is_closure {
            return self.constant_closure(ty, selector);
        }
        let has_type = |&id: &_| self.find_type(&Type::Function(schema.function(id).signature().into())) == Some(ty);
        let found = schema.callable_named(symbol.origin, &symbol.name).filter(has_type);
        // SAFETY: the function has just been found, with that type.
        found.map(|_| unsafe { FunctionValue::new(self.heap, ty, None, symbol.origin, selector) }).transpose()
    }
}

impl PartialEq for FunctionValue<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Value<'_> {
    /// Only a function value has one, and not if its object is destroyed, so that it equals `none`.
    #[inline]
    pub fn function_key(&self) -> Option<FunctionKey> {
        let Value::Function(function) = self else { return None };
        (!self.is_none()).then(|| function.key())
    }
}

/// The type of the function that a value would call in the installed program.
fn type_of_function(heap: &Heap, receiver: Option<Object<'_>>, origin: Origin, name: &str) -> Option<TypeId> {
    let id = match receiver {
        Some(receiver) => heap.schema.find_method(receiver.class().id, name)?,
        None => heap.schema.callable_named(origin, name)?,
    };
    heap.typing().find_type(&Type::Function(heap.schema.function(id).signature().into()))
}

/// Whether a starter of one type can start a function of the other.
pub(super) fn can_start(heap: &Heap, starter: TypeId, started: TypeId) -> bool {
    matches!(
        (&heap.types[starter].kind, &heap.types[started].kind),
        (Kind::Function(given, None, false), Kind::Function(taken, None, true)) if given == taken
    )
}
