//! Closures: function values that hold variables.
//!
//! A closure's *captures* are a [record](super::record): `self` if its function has a receiver, and then the variables
//! that it uses. They start out right behind its cell, so making a closure takes one allocation. A reload gives it new
//! captures in a box and leaves the cell where it is, so a closure keeps its identity as an object does.
//!
//! # Invariants
//! Those of [`value`](super), and:
//! 1. A function cell with the flag `CLOSURE` is a [`ClosureCell`], and its `data` is a value of its `record` type. With
//!    the flag `MOVED`, that is the value in a box, which the collector keeps for as long as the closure.
//! 2. Its `receiver` is 0, or else the object that is its captured `self`.

use std::ptr::NonNull;
use std::sync::Arc;

use bpvm_bytecode::{ClosureOrigin, Function, LocalName, Name, Origin, Type};

use super::Handle;
use super::encoding::copy_value;
use super::parked::table::{Contents, ForClosure};
use crate::memory::cell::{self, BoxCell, ClosureCell, FunctionCell, flag};
use crate::{
    Fault, FunctionValue, Heap, Migration, OutOfMemory, Selector, Staging, StructValue, TypeId, Typing, Value,
};

/// The field of the captures that holds the receiver.
pub const CAPTURED_SELF: &str = "self";

/// What all the closures of one function have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClosureShape {
    /// Its function type.
    pub ty: TypeId,
    /// The name of its function.
    pub selector: Selector,
    /// The type of its captures.
    pub record: TypeId,
    /// Whether it uses a `self` that is an object, and so equals `none` once that is destroyed.
    pub uses_object: bool,
    /// See [`ClosureDef::is_constant`](bpvm_bytecode::ClosureDef::is_constant).
    pub is_constant: bool,
}

/// What edits have set aside in a closure.
#[derive(Clone, Default)]
pub struct ParkedWithClosure<'h> {
    /// The variables that its function no longer uses.
    pub variables: Vec<(LocalName, Value<'h>)>,
    /// Where it stood, if the program has no function for it. Only parked values hold such a closure.
    pub origin: Option<Arc<ClosureOrigin>>,
}

/// The next state of a closure.
pub(super) struct ClosureChange {
    closure: u64,
    shape: ClosureShape,
    receiver: u64,
    /// A box.
    captures: u64,
    parked: Option<Contents>,
}

impl Heap {
    /// The shape of the closures of one of the installed program's functions.
    pub fn closure_shape(&mut self, function: &Function) -> ClosureShape {
        let shape = self.planned_closure_shape(function);
        self.note_named_by_a_value(shape.selector);
        shape
    }

    /// The same, for a closure that may never be made. Whoever makes one has to [note its name](Self::note_named_by_a_value).
    pub fn planned_closure_shape(&mut self, function: &Function) -> ClosureShape {
        let ty = self.resolve(&Type::Function(function.signature().into()));
        let record = self.record_type(captured(function));
        self.shape_of(function, ty, record)
    }

    fn shape_of(&mut self, function: &Function, ty: TypeId, record: TypeId) -> ClosureShape {
        let selector = self.selector(function.name());
        ClosureShape { ty, selector, record, uses_object: uses_object(function), is_constant: is_constant(function) }
    }
}

impl Staging<'_> {
    /// As [`Heap::closure_shape`], in the new program.
    pub fn closure_shape(&mut self, function: &Function) -> ClosureShape {
        let ty = self.resolve(&Type::Function(function.signature().into()));
        let record = self.record_type(captured(function));
        let shape = self.heap.shape_of(function, ty, record);
        self.heap.note_named_by_a_value(shape.selector);
        shape
    }
}

impl<'h> FunctionValue<'h> {
    /// A closure of a function of the installed program. It gives `None` if there is no function of that shape.
    pub fn closure(heap: &'h Heap, shape: ClosureShape, captures: &StructValue<'h>) -> Result<Option<Self>, Fault> {
        let receiver = receiver_in(heap, shape, captures);
        if !heap.typing().has_function_for(shape) {
            return Ok(None);
        }
        let bytes = size_of_val(captures.words());
        // SAFETY: the function has this shape, and the words are a value of its record.
        let closure = unsafe {
            let fill = |data| copy_value(captures.words(), data, bytes);
            Self::new_closure(heap, shape.ty, shape.selector, shape.record, receiver, bytes, fill)?
        };
        Ok(Some(closure))
    }

    /// Makes a closure with its captures behind it.
    ///
    /// # Safety
    /// `ty`, `selector` and `record` are the [shape](Heap::closure_shape) of a function of the installed program. `bytes` is
    /// the size of the record, and `fill` writes a value of it. `receiver` is that value's `self` if the shape uses an
    /// object, and otherwise 0.
    #[inline(always)]
    pub unsafe fn new_closure(
        heap: &'h Heap,
        ty: TypeId,
        selector: Selector,
        record: TypeId,
        receiver: u64,
        bytes: usize,
        fill: impl FnOnce(NonNull<u8>),
    ) -> Result<Self, OutOfMemory> {
        let word = heap.new_cell(bytes, flag::CLOSURE, ty.0, |header, data| {
            fill(data);
            let (receiver, selector, record) = (receiver.into(), selector.into(), record.into());
            ClosureCell { function: FunctionCell { header, receiver, selector, record }, data: data.into() }
        })?;
        Ok(Self(Handle { heap, word }))
    }

    #[inline]
    pub fn is_closure(self) -> bool {
        self.cell().header.has(flag::CLOSURE)
    }

    /// Whether it is a closure that is written in a constant expression. Such a closure is built again wherever the
    /// constant is, and equals all its other copies.
    #[inline]
    pub fn is_constant_closure(self) -> bool {
        self.cell().header.has(flag::CONSTANT)
    }

    /// It is `None` for any other function value.
    pub fn shape(self) -> Option<ClosureShape> {
        let FunctionCell { header, receiver, selector, record } = &self.closure_cell()?.function;
        let (uses_object, is_constant) = (receiver.get() != 0, self.is_constant_closure());
        Some(ClosureShape { ty: header.ty(), selector: selector.get(), record: record.get(), uses_object, is_constant })
    }

    /// A copy of a closure's captures.
    pub fn captures(self) -> Option<StructValue<'h>> {
        let cell = self.closure_cell()?;
        // SAFETY: invariant 1.
        Some(unsafe { StructValue::read(self.0.heap, cell.function.record.get(), cell.data.get()) })
    }

    /// One of a closure's captures and its type, without a copy of the others.
    pub(crate) fn capture(self, position: usize) -> Option<(TypeId, Value<'h>)> {
        let (heap, cell) = (self.0.heap, self.closure_cell()?);
        let field = heap.types[cell.function.record.get()].structure().own_properties().get(position)?;
        // SAFETY: invariant 1, and this is one of the record's fields.
        Some((field.ty, unsafe { heap.read(field.ty, cell.data.get().add(field.offset)) }))
    }

    pub fn has_parked(self) -> bool {
        self.cell().header.has_parked()
    }

    pub fn parked(self) -> ParkedWithClosure<'h> {
        self.0.heap.parking.read(self.0.word, |contents| match contents {
            Some(Contents::Closure(parked)) => parked.read(self.0.heap),
            Some(Contents::Members(_) | Contents::Slots(_)) | None => ParkedWithClosure::default(),
        })
    }

    /// Forgets its parked variables. Its origin stays, or it would pass for the closure that now has its function's name.
    pub(super) fn forget_parked_variables(self) {
        let parked = ParkedWithClosure { variables: Vec::new(), ..self.parked() };
        self.0.set_parked(ForClosure::contents(self.0.heap, parked));
    }

    fn closure_cell(self) -> Option<&'h ClosureCell> {
        // SAFETY: invariant 1.
        self.is_closure().then(|| unsafe { cell::cell(self.0.word) })
    }
}

impl<'h> Typing<'h> {
    /// A closure that is written in a constant expression, if this program has one of that name and type.
    pub(crate) fn constant_closure(
        self,
        ty: TypeId,
        selector: Selector,
    ) -> Result<Option<FunctionValue<'h>>, OutOfMemory> {
        let shape = ClosureShape { ty, selector, record: TypeId::EMPTY_RECORD, uses_object: false, is_constant: true };
        if !self.has_function_for(shape) {
            return Ok(None);
        }
        self.heap.note_named_by_a_value(selector);
        // SAFETY: the function has this shape, whose record is empty.
        let closure = unsafe { FunctionValue::new_closure(self.heap, ty, selector, shape.record, 0, 0, |_| {})? };
        closure.cell().header.raise(flag::CONSTANT);
        Ok(Some(closure))
    }

    /// Whether this program has a function for the closures of a shape.
    pub(super) fn has_function_for(self, shape: ClosureShape) -> bool {
        let (heap, schema) = (self.heap, self.schema());
        let Some(id) = schema.function_named(Origin::Script, heap.selector_name(shape.selector)) else { return false };
        let function = schema.function(id);
        let needed = captured(function).map(|(name, ty)| (name, self.find_type(ty)));
        let held = heap.types[shape.record].structure().own_properties().iter();
        function.closure.is_some()
            && self.find_type(&Type::Function(function.signature().into())) == Some(shape.ty)
            && uses_object(function) == shape.uses_object
            && is_constant(function) == shape.is_constant
            && needed.eq(held.map(|field| (field.name().clone(), Some(field.ty))))
    }
}

impl<'h> Migration<'h> {
    /// The closures that are within reach, parked ones included, in no order.
    pub fn closures(&self) -> impl Iterator<Item = FunctionValue<'h>> + use<'h> {
        self.census.closures(self.heap)
    }

    /// Promises that a closure is going to have a type. It then fits such places, even while its captures, which may hold
    /// the closure itself, are still being converted.
    pub fn retype_closure(&self, closure: FunctionValue<'h>, ty: TypeId) {
        assert!(closure.is_closure());
        self.typing.promise_type(closure, ty);
    }

    /// Has the commit give a closure another function, type, captures and parked values. The last call for it wins.
    pub fn update_closure(
        &mut self,
        closure: FunctionValue<'h>,
        shape: ClosureShape,
        captures: &StructValue<'h>,
        parked: ParkedWithClosure<'h>,
    ) -> Result<(), Fault> {
        let (heap, receiver) = (self.heap, receiver_in(self.heap, shape, captures));
        heap.note_named_by_a_value(shape.selector);
        let (captures, parked) = (heap.new_box(shape.record, captures.words())?, ForClosure::contents(heap, parked));
        let change = ClosureChange { closure: closure.word(), shape, receiver, captures, parked };
        self.retype_closure(closure, shape.ty);
        self.pending.parked_bytes += change.parked.as_ref().map_or(0, Contents::bytes);
        self.pending.closures.push(change);
        Ok(self.heap.check_room(self.pending.parked_bytes)?)
    }

    /// A new closure with no captures yet, for a restore. If it outlasts the commit, it has to be given its function's.
    pub fn blank_closure(&self, ty: TypeId, selector: Selector) -> Result<FunctionValue<'h>, Fault> {
        // SAFETY: nothing can call it before the commit, whose caller promises that it has a function's shape by then.
        Ok(unsafe { FunctionValue::new_closure(self.heap, ty, selector, TypeId::EMPTY_RECORD, 0, 0, |_| {})? })
    }
}

impl ClosureChange {
    /// # Safety
    /// It was prepared for this heap, and nothing has been freed since. Whatever holds the closure expects its new type.
    pub(super) unsafe fn apply(self, heap: &Heap) {
        // SAFETY: the caller's promise, and the box holds a value of the record type.
        unsafe {
            heap.shade_contents(self.closure);
            let ClosureCell { function, data } = cell::cell(self.closure);
            function.header.tag.set(self.shape.ty.0);
            function.header.raise(flag::MOVED);
            if self.shape.is_constant {
                function.header.raise(flag::CONSTANT);
            } else {
                function.header.lower(flag::CONSTANT);
            }
            function.receiver.set(self.receiver);
            function.selector.set(self.shape.selector);
            function.record.set(self.shape.record);
            data.set(cell::cell::<BoxCell>(self.captures).data.get());
            heap.replace_parked(self.closure, self.parked);
        }
    }
}

/// The fields of the captures of a closure's function.
fn captured(function: &Function) -> impl Iterator<Item = (Name, &Type)> {
    let receiver = function.receiver.iter().map(|receiver| (CAPTURED_SELF.into(), &receiver.ty));
    receiver.chain(function.captures().iter().map(|capture| (capture.name.clone(), &capture.ty)))
}

fn is_constant(function: &Function) -> bool {
    function.closure.as_ref().is_some_and(|closure| closure.is_constant)
}

fn uses_object(function: &Function) -> bool {
    function.closure.as_ref().is_some_and(|closure| closure.uses_self)
        && function.receiver.as_ref().is_some_and(|receiver| matches!(receiver.ty, Type::Object(_)))
}

/// The `receiver` of a closure with these captures, which must be those of the shape.
fn receiver_in(heap: &Heap, shape: ClosureShape, captures: &StructValue<'_>) -> u64 {
    assert!(std::ptr::eq(captures.heap, heap), "captures of another heap");
    assert!(captures.ty() == shape.record && heap.types[shape.record].is_record(), "captures of another shape");
    let first = captures.fields().next().filter(|_| shape.uses_object);
    if let Some(Value::Object(object)) = first { object.word() } else { 0 }
}
