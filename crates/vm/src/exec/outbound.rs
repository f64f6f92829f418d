//! Calls from script into Rust: the host's natives, the library, and the other runtime calls.
//!
//! Such a call has no frame. It reads its arguments from the caller's registers, which keep them alive through any
//! collection, and writes the result there as the last thing that it does. See [`exec`](super) for the invariants.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use bpvm_bytecode::{Origin, self_check};
use bpvm_object::{
    Array, Budget, Effort, Fault, FunctionValue, Heap, OutOfMemory, Reference, Room, Selector, Str, TypeId, Value,
    ValueRef,
};

use super::registers::{Frame, copy_words, read_value, write_value};
use crate::op::{Ins, Routine, TypedRegister};
use crate::{Error, ErrorKind, Machine, World};

/// A larger scratch buffer is not kept.
pub(crate) const SCRATCH_BYTES: usize = 4096;

/// A result of up to this many words is built on Rust's stack.
const SMALL_RESULT_WORDS: usize = 24;

/// Rust code that script can call.
pub type NativeFunction = Arc<dyn for<'c> Fn(Call<'c>) -> Result<Done<'c>, Error> + Send + Sync>;

/// A call from script that is under way.
pub struct Call<'c> {
    machine: &'c mut Machine,
    frame: Frame,
    routine: &'c Routine,
    done: Done<'c>,
}

/// Proof that a call has been given its result. Its lifetime ties it to that one call.
pub struct Done<'c>(PhantomData<fn(&'c ()) -> &'c ()>);

/// The arguments of a [`Call`]. A method's receiver is the first.
#[derive(Clone, Copy)]
pub struct Args<'h> {
    machine: &'h Machine,
    frame: Frame,
    routine: &'h Routine,
}

impl<'c> Call<'c> {
    #[inline(always)]
    pub fn args(&self) -> Args<'_> {
        Args { machine: self.machine, frame: self.frame, routine: self.routine }
    }

    /// The machine, through which the native can call back into script.
    #[inline(always)]
    pub fn machine(&mut self) -> &mut Machine {
        self.machine
    }

    /// Ends the call with the value that `result` makes. A function with no result gives [`Value::None`].
    #[inline(always)]
    pub fn finish(self, result: impl for<'h> FnOnce(Args<'h>) -> Result<Value<'h>, Error>) -> Result<Done<'c>, Error> {
        self.try_finish(result).map_err(|(_, error)| error)
    }

    /// [`Call::finish`], which on failure gives the call back, so that the native can collect and try again.
    #[inline(always)]
    pub fn try_finish(
        self,
        result: impl for<'h> FnOnce(Args<'h>) -> Result<Value<'h>, Error>,
    ) -> Result<Done<'c>, (Self, Error)> {
        let written = match (result(self.args()), self.routine.result) {
            // SAFETY: the result's registers are in the frame. They are written only on success, after which no
            // argument can be read.
            (Ok(value), Some(TypedRegister { register, ty, .. })) => unsafe {
                write_value(&self.machine.heap, ty, &value, self.frame.at(register)).map(drop).map_err(Error::from)
            },
            (value, _) => value.map(drop),
        };
        match written {
            Ok(()) => Ok(self.done),
            Err(error) => Err((self, error)),
        }
    }

    /// [`Call::try_finish`], for a result that may be built [in place](Heap::fill).
    #[inline(always)]
    pub fn try_finish_in_place(
        self,
        result: impl for<'r> FnOnce(Room<'r>) -> Result<Option<Value<'r>>, Error>,
    ) -> Result<Done<'c>, (Self, Error)> {
        let Some(TypedRegister { register, ty, .. }) = self.routine.result else { return Ok(self.done) };
        let heap = &self.machine.heap;
        // The result may have the registers of an argument, which have to stay as they are unless it succeeds.
        let (count, mut small, mut large) = (heap.type_info(ty).words(), [0; SMALL_RESULT_WORDS], Vec::new());
        let words: &mut [u64] = if count <= SMALL_RESULT_WORDS {
            &mut small
        } else {
            large.resize(count, 0);
            &mut large
        };
        // SAFETY: the words are zero and enough for the type, and the result's registers are in the frame.
        unsafe {
            if let Err(error) = heap.fill(ty, NonNull::from(&mut *words).cast(), result) {
                return Err((self, error));
            }
            copy_words(words.as_ptr(), self.frame.at(register).as_ptr(), count);
        }
        Ok(self.done)
    }

    /// Ends the call with a result that is this many floats and nothing else, or gives the call back if its result is not that.
    #[inline(always)]
    pub fn try_finish_floats(self, count: usize, fill: impl FnOnce(&mut [f64])) -> Result<Done<'c>, Self> {
        match self.routine.result {
            Some(TypedRegister { register, floats, .. }) if floats > 0 && usize::from(floats) == count => {
                // SAFETY: the result's registers are in the frame and this many, and any bits are a float. They are not read
                // before they are written, since they are zeroed first.
                fill(unsafe {
                    let first = self.frame.at(register).cast::<f64>();
                    first.write_bytes(0, count);
                    std::slice::from_raw_parts_mut(first.as_ptr(), count)
                });
                Ok(self.done)
            }
            _ => Err(self),
        }
    }

    /// Ends the call with a string, or gives the call back if `result` makes none.
    #[inline(always)]
    pub(crate) fn try_finish_string(
        self,
        result: impl for<'h> FnOnce(Args<'h>) -> Result<Option<Str<'h>>, OutOfMemory>,
    ) -> Result<Done<'c>, Self> {
        let Ok(Some(word)) = result(self.args()).map(|made| made.map(Str::word)) else { return Err(self) };
        self.set_string_result(word);
        Ok(self.done)
    }

    #[inline(always)]
    fn set_string_result(&self, word: u64) {
        if let Some(TypedRegister { register, ty, .. }) = self.routine.result {
            assert_eq!(ty, TypeId::STRING);
            // SAFETY: the register is in the frame, and is for a string.
            unsafe { self.frame.at(register).write(word) };
        }
    }

    /// An empty buffer for text, which [`Call::finish_with_scratch`] gives back.
    #[inline(always)]
    pub(crate) fn take_scratch(&mut self) -> String {
        let mut text = std::mem::take(&mut self.machine.scratch);
        text.clear();
        text
    }

    /// Ends the call with a string that is made from `text`, and keeps that buffer for the next one unless it is larger
    /// than [`SCRATCH_BYTES`].
    #[inline(always)]
    pub(crate) fn finish_with_scratch(
        self,
        text: String,
        result: impl for<'h> FnOnce(Args<'h>, &str) -> Result<Str<'h>, OutOfMemory>,
    ) -> Result<Done<'c>, Error> {
        self.set_string_result(result(self.args(), &text)?.word());
        if text.capacity() <= SCRATCH_BYTES {
            self.machine.scratch = text;
        }
        Ok(self.done)
    }

    /// Ends a call that has no result.
    #[inline(always)]
    pub fn finish_empty(self) -> Result<Done<'c>, Error> {
        if self.routine.result.is_none() { Ok(self.done) } else { self.finish_with_none() }
    }

    #[cold]
    #[inline(never)]
    fn finish_with_none(self) -> Result<Done<'c>, Error> {
        self.finish(|_| Ok(Value::None))
    }
}

impl<'h> Args<'h> {
    #[inline(always)]
    pub fn heap(&self) -> &'h Heap {
        &self.machine.heap
    }

    pub(crate) fn world(&self) -> &'h World {
        &self.machine.world
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> Value<'h> {
        let TypedRegister { register, ty, .. } = self.routine.arguments[position];
        // SAFETY: the registers hold a value of this type until the call is finished.
        unsafe { read_value(self.heap(), ty, self.frame.at(register)) }
    }

    /// An argument, left in its registers.
    #[inline(always)]
    pub fn get_ref(&self, position: usize) -> ValueRef<'h> {
        let TypedRegister { register, ty, .. } = self.routine.arguments[position];
        // SAFETY: the registers hold a value of this type until the call is finished, which ends the borrow of the machine.
        unsafe { ValueRef::new(self.heap(), ty, self.frame.at(register).cast()) }
    }

    /// An argument that is this many floats and nothing else.
    #[inline(always)]
    pub fn floats(&self, position: usize, count: usize) -> Option<&'h [f64]> {
        let TypedRegister { register, floats, .. } = self.routine.arguments[position];
        // SAFETY: the registers hold that many floats until the call is finished, which ends the borrow of the machine.
        (usize::from(floats) == count)
            .then(|| unsafe { std::slice::from_raw_parts(self.frame.at(register).cast().as_ptr(), count) })
    }

    /// An argument as a reference, which is `none` if it has another type.
    #[inline(always)]
    pub fn reference(&self, position: usize) -> Reference<'h> {
        let TypedRegister { register, is_reference, .. } = self.routine.arguments[position];
        // SAFETY: the register holds a reference until the call is finished.
        unsafe { Reference::from_word(self.heap(), if is_reference { self.frame.at(register).read() } else { 0 }) }
    }

    /// The bits of an argument, if it has this type, which is one word long.
    #[inline(always)]
    pub(crate) fn word(&self, position: usize, expected: TypeId) -> Option<u64> {
        let TypedRegister { register, ty, .. } = self.routine.arguments[position];
        // SAFETY: an argument's register is in the frame.
        (ty == expected).then(|| unsafe { self.frame.at(register).read() })
    }

    pub fn iter(self) -> impl Iterator<Item = Value<'h>> {
        (0..self.routine.arguments.len()).map(move |position| self.get(position))
    }

    /// How long a comparison may go on.
    #[inline]
    pub(crate) fn budget(&self) -> Budget<'h> {
        self.machine.meter.budget(self.heap())
    }

    /// Copies an argument that is a record into an element of an `[any]`.
    #[inline]
    pub(crate) fn store_record(&self, position: usize, records: Array<'h>, index: usize) -> Result<(), Fault> {
        let TypedRegister { register, ty, .. } = self.routine.arguments[position];
        let info = self.heap().type_info(ty);
        self_check!(info.is_record());
        // SAFETY: the registers hold a value of this type, and the linker passes only records (invariant 1).
        unsafe { records.set_record(index, ty, self.frame.words(Ins(register, info.words() as u32))) }
    }

    /// The type that the result must have, if there is one.
    #[inline]
    pub fn result_type(&self) -> Option<TypeId> {
        self.routine.result.map(|result| result.ty)
    }
}

/// Makes function values of a name, bound to the argument if there is one. The linker vouches that the function exists
/// and has the result's type (invariant 1).
pub(crate) fn function_maker(origin: Origin, selector: Selector) -> NativeFunction {
    Arc::new(move |call| {
        call.finish(|args| {
            let receiver =
                args.iter().find_map(|value| if let Value::Object(object) = value { Some(object) } else { None });
            let Some(ty) = args.result_type() else { return Ok(Value::None) };
            // SAFETY: linked code is well typed.
            Ok(Value::Function(unsafe { FunctionValue::new(args.heap(), ty, receiver, origin, selector) }?))
        })
    })
}

impl Machine {
    /// # Safety
    /// The stack records that `frame` is stopped at the instruction that names `routine`.
    #[inline(always)]
    pub(super) unsafe fn run_routine(&mut self, routine: &Routine, frame: Frame) -> Result<(), Error> {
        self.meter.interrupt.check()?;
        self.collect_if_due();
        let run = |machine: &mut Self| {
            (routine.function)(Call { machine, frame, routine, done: Done(PhantomData) }).map(drop)
        };
        match run(self) {
            Err(error) if error.kind == ErrorKind::Memory && routine.can_retry => {
                self.collect(Effort::Full);
                run(self)
            }
            result => result,
        }
    }
}
