//! Calls from Rust into script. Arguments are written straight into the callee's registers, and the result is read
//! from there, so a call allocates nothing. See [`exec`](super) for the invariants.

use std::ptr::NonNull;

use bpvm_bytecode::limits::NATIVE_CALL_DEPTH;
use bpvm_bytecode::{Origin, Type};
use bpvm_object::{
    ClassId, Fault, FunctionId, FunctionValue, Heap, Object, Room, Root, Selector, TypeId, Value, ValueRef, catch_panic,
};

use super::function_values::Callable;
use super::registers::{Frame, dispatch, header, owner_of, write_value};
use crate::link::Linked;
use crate::members::widen;
use crate::op::{Entry, HEADER, In};
use crate::{Error, ErrorKind, Machine};

/// What to call.
#[derive(Clone, Copy)]
pub enum Target<'h> {
    /// A top-level function, or a global's initializer.
    Function(FunctionId),
    /// A top-level function, by a name that outlasts reloads.
    Named(Origin, Selector),
    /// A method, as the object's class has it.
    Method(Object<'h>, Selector),
    /// A method, as one of the object's ancestors has it.
    Inherited(Object<'h>, ClassId, Selector),
    /// A function that runs on an object, and is no member of its class.
    Free(Object<'h>, FunctionId),
    Value(FunctionValue<'h>),
}

/// The arguments of a call that is about to begin, without its receiver.
pub struct Arguments<'h> {
    heap: &'h Heap,
    callee: &'h Linked,
    next: NonNull<u64>,
    given: usize,
}

/// Why an argument could not be given.
#[derive(Debug, thiserror::Error)]
enum Unfit {
    #[error(transparent)]
    Made(Error),
    #[error(transparent)]
    Stored(#[from] Fault),
}

impl<'h> Arguments<'h> {
    #[inline]
    pub fn heap(&self) -> &'h Heap {
        self.heap
    }

    /// The type of the next parameter, if there is one.
    #[inline]
    pub fn expected(&self) -> Option<TypeId> {
        self.callee.params.get(self.given).copied()
    }

    /// Gives the next argument. An int may stand for a float.
    #[inline(always)]
    pub fn push(&mut self, value: &Value<'_>) -> Result<(), Error> {
        let Some(ty) = self.expected() else { return Err(self.wrong_count(self.given + 1)) };
        // SAFETY: the stack has room for the callee's parameters, and `next` is where this one goes.
        unsafe {
            let written = match value {
                // Moving a value through `widen` costs as much as the rest of a call, so an int for an int goes round it.
                &Value::Int(int) if ty != TypeId::INT => {
                    write_value(self.heap, ty, &widen(self.heap, Value::Int(int), ty), self.next)
                }
                _ => write_value(self.heap, ty, value, self.next),
            };
            self.next = self.next.add(written.map_err(|fault| self.wrong_type(fault))?);
        }
        self.given += 1;
        Ok(())
    }

    /// Gives the next argument, which may be built [in place](Heap::fill).
    #[inline(always)]
    pub fn push_in_place(
        &mut self,
        make: impl for<'r> FnOnce(Room<'r>) -> Result<Option<Value<'r>>, Error>,
    ) -> Result<(), Error> {
        let Some(ty) = self.expected() else { return Err(self.wrong_count(self.given + 1)) };
        let words = self.heap.type_info(ty).words();
        // SAFETY: the stack has room for the callee's parameters, and `next` is where this one goes. After a failure the
        // call lacks an argument, and so is not made.
        unsafe {
            self.next.write_bytes(0, words);
            let filled = self.heap.fill(ty, self.next.cast(), |room| make(room).map_err(Unfit::Made));
            filled.map_err(|unfit| match unfit {
                Unfit::Made(error) => error,
                Unfit::Stored(fault) => self.wrong_type(fault),
            })?;
            self.next = self.next.add(words);
        }
        self.given += 1;
        Ok(())
    }

    #[cold]
    fn wrong_count(&self, given: usize) -> Error {
        let count = self.callee.params.len();
        Error::wrong_count(&self.callee.function.qualified_name(), count, count, given)
    }

    #[cold]
    fn wrong_type(&self, fault: Fault) -> Error {
        let function = &self.callee.function;
        let (name, param) = (function.qualified_name(), &function.params[self.given].name);
        match fault {
            Fault::Mismatch { .. } => Error::script(format_args!("wrong type for `{param}` of `{name}`: {fault}")),
            other => other.into(),
        }
    }
}

impl Machine {
    /// Calls script or native code. `push` gives every argument, and `read` gets the result, or `none` if there is
    /// none, or the `Task` of an `async fn`. No collection runs between `target` and the start of the call, or between
    /// its end and `read`.
    #[inline]
    pub fn call<R>(
        &mut self,
        target: impl for<'h> FnOnce(&'h Machine) -> Result<Target<'h>, Error>,
        push: impl FnOnce(&mut Arguments<'_>) -> Result<(), Error>,
        read: impl for<'h> FnOnce(&'h Heap, ValueRef<'h>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let result = self.call_if(|machine| target(machine).map(Some), push, read);
        self.release_if_idle();
        result.map(|result| result.expect("there was a target"))
    }

    /// [`Machine::call`], if there is a target. It leaves the bodies of destroyed objects for the caller to release.
    #[inline(always)]
    pub(crate) fn call_if<R>(
        &mut self,
        target: impl for<'h> FnOnce(&'h Machine) -> Result<Option<Target<'h>>, Error>,
        push: impl FnOnce(&mut Arguments<'_>) -> Result<(), Error>,
        read: impl for<'h> FnOnce(&'h Heap, ValueRef<'h>) -> Result<R, Error>,
    ) -> Result<Option<R>, Error> {
        self.collect_if_due();
        let (callee, receiver) = match target(self)? {
            None => return Ok(None),
            Some(Target::Function(function)) => (self.top_level_code(function)?, 0),
            Some(Target::Named(origin, selector)) => (self.link_named(origin, selector)?, 0),
            Some(Target::Inherited(object, class, selector)) => {
                let (receiver, ancestor) = (object.block().map(|_| object.word())?, self.heap.class(class));
                let name = self.heap.selector_name(selector);
                let found =
                    self.heap.schema().find_method(class, name).filter(|_| object.class().is_child_of(ancestor));
                let missing = || Error::script(format_args!("the object inherits no `{}.{name}`", ancestor.def.symbol));
                (self.link_inherited(found.ok_or_else(missing)?)?, receiver)
            }
            Some(Target::Free(object, function)) => {
                let receiver = object.block().map(|_| object.word())?;
                (self.free_method_code(object.class().id, function)?, receiver)
            }
            Some(Target::Method(object, selector)) => {
                let receiver = object.block().map(|_| object.word())?;
                // SAFETY: the word is an object.
                (unsafe { self.method_code(receiver, selector) }?, receiver)
            }
            Some(Target::Value(function)) => {
                let function = Callable::of(function.started().unwrap_or(function));
                // SAFETY: the value is this machine's, and a native that calls it has a recorded stop.
                unsafe {
                    if self.is_orphaned(function) {
                        return Err(Fault::Destroyed.into());
                    }
                    (self.value_code(function)?, function.first_word)
                }
            }
        };
        // SAFETY: linked code is dropped neither by `push` and `read`, which have no machine, nor while a call runs.
        // The frame has room for the arguments, each of which is checked against its type, and the callee leaves its
        // result in their place.
        unsafe {
            let callee = owner_of(callee).get();
            let frame = self.stack.next_frame(callee.argument_words)?;
            let first = frame.at(HEADER);
            first.write(receiver);
            let next = first.add(usize::from(receiver != 0));
            let mut arguments = Arguments { heap: &self.heap, callee, next, given: 0 };
            push(&mut arguments)?;
            if arguments.given != callee.params.len() {
                return Err(arguments.wrong_count(arguments.given));
            }
            if !callee.does_nothing {
                self.enter(callee, frame)?;
            }
            if callee.function.is_async {
                let task = self.start_task()?;
                let word = self.heap.word_of_root(&task);
                return read(&self.heap, ValueRef::new(&self.heap, TypeId::ANY, NonNull::from(&word).cast())).map(Some);
            }
            let result = callee.result.map(|ty| ValueRef::new(&self.heap, ty, first.cast()));
            read(&self.heap, result.unwrap_or(ValueRef::none(&self.heap))).map(Some)
        }
    }

    /// Calls the closure of a `defer` or an arm, even if its object has been destroyed. One that waits leaves its calls for
    /// the caller to give to a task. Nothing is collected before it starts.
    pub(crate) fn call_enclosed(&mut self, closure: &Root) -> Result<(), Error> {
        let Value::Function(function) = self.heap.get(closure) else { unreachable!("it is a closure") };
        if let Some(object) = function.receiver() {
            object.block()?;
        }
        let function = Callable::of(function);
        // SAFETY: the root keeps the closure alive, and its object has a body. The closure is the one argument, as the
        // assertion shows, and no code is dropped while a call runs.
        unsafe {
            let callee = owner_of(self.value_code(function)?).get();
            assert!(callee.function.closure.is_some() && callee.params.is_empty());
            let frame = self.stack.next_frame(callee.argument_words)?;
            frame.at(HEADER).write(function.first_word);
            self.enter(callee, frame)
        }
    }

    #[cold]
    fn free_method_code(&mut self, class: ClassId, id: FunctionId) -> Result<Entry, Error> {
        let (schema, function) = (self.heap.schema(), self.heap.schema().function(id));
        let declared = match function.receiver.as_ref().filter(|_| function.closure.is_none()).map(|own| &own.ty) {
            Some(Type::Object(declared)) => schema.class_id(declared),
            _ => None,
        };
        if !declared.is_some_and(|declared| schema.class(class).is_child_of(schema.class(declared))) {
            return Err(Error::script(format_args!("`{}` cannot run on this object", function.qualified_name())));
        }
        self.link_inherited(id)
    }

    /// Gives back the bodies of destroyed objects, if no method can still be using one.
    #[inline]
    pub(crate) fn release_if_idle(&mut self) {
        if self.heap.unreleased() > 0 && !self.is_running() {
            self.heap.release_destroyed();
        }
    }

    /// # Safety
    /// `object` is an object of this machine.
    #[inline(always)]
    pub(super) unsafe fn method_code(&mut self, object: u64, selector: Selector) -> Result<Entry, Error> {
        // SAFETY: the caller's promise.
        unsafe {
            dispatch(object, selector)
                .map_or_else(|| self.link_method(Object::from_word(&self.heap, object).class().id, selector), Ok)
        }
    }

    /// Runs a function to its end.
    ///
    /// # Safety
    /// `frame` is the stack's next, and holds the callee's arguments.
    #[inline(always)]
    pub(super) unsafe fn enter(&mut self, callee: &Linked, frame: Frame) -> Result<(), Error> {
        self.check_entry()?;
        // SAFETY: the caller's promise, and the frame has its header by the time that this runs.
        let call = |machine: &mut Self| unsafe {
            machine.meter.burn()?;
            let entry = machine.within_depth(callee.entry(), frame.int(In(header::LEVELS_LEFT)))?;
            machine.run(entry, frame)
        };
        // SAFETY: the caller's promise.
        unsafe { self.run_in(frame, call) }
    }

    /// Comes before each call from Rust. It checks the limit on their nesting, and polls the profiler.
    #[inline(always)]
    pub(super) fn check_entry(&mut self) -> Result<(), Error> {
        if self.stack.nesting >= self.profiling.nesting_to_check {
            std::hint::cold_path();
            if self.stack.nesting > NATIVE_CALL_DEPTH {
                let limit = format_args!("the native call depth passed its limit of {NATIVE_CALL_DEPTH}");
                return Err(Error::new(ErrorKind::Depth, limit));
            }
            self.poll_profiler();
        }
        Ok(())
    }

    /// Makes a frame that of a call from Rust while `run` runs, and puts the stack back as it was whatever happens.
    /// [`Machine::check_entry`] must come first.
    ///
    /// # Safety
    /// `frame` is the stack's next, and `run` starts script only in that frame.
    #[inline(always)]
    pub(super) unsafe fn run_in(
        &mut self,
        frame: Frame,
        run: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // SAFETY: the caller's promise.
        let outer = unsafe { self.stack.push_entry(frame) }?;
        // Rust code runs only at recorded stops, so a panic leaves every frame as mapped.
        let result = catch_panic(|| run(self));
        let result = result.unwrap_or_else(|message| Err(self.panicked(&message)));
        // SAFETY: this is the innermost call from Rust, and nothing has run since it failed.
        let result = result.or_else(|error| unsafe { self.recover(error, frame) });
        self.stack.pop_entry(outer);
        result.map_err(|error| self.run_defers_after(error, frame.address_word()))
    }
}
