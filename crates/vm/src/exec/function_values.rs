//! The slow ways to call a function value: finding its code, and deciding whether its object's end forbids the call.
//! See [`exec`](super) for the invariants.

use bpvm_bytecode::Origin;
use bpvm_object::{FunctionValue, Object, Selector, raw};

use crate::op::{Entry, In};
use crate::{Error, Machine};

/// What it takes to call a function value. Unlike the value, it does not borrow the heap.
#[derive(Clone, Copy)]
pub(super) struct Callable {
    /// The word that comes before the arguments: a closure itself, or a bound method's object. Otherwise it is 0.
    pub first_word: u64,
    /// The object whose end makes the value `none`, or 0.
    pub object: u64,
    is_closure: bool,
    origin: Origin,
    selector: Selector,
}

impl Callable {
    #[inline(always)]
    pub fn of(function: FunctionValue<'_>) -> Self {
        let (object, is_closure) = (function.receiver().map_or(0, Object::word), function.is_closure());
        let first_word = if is_closure { function.word() } else { object };
        Self { first_word, object, is_closure, origin: function.origin(), selector: function.selector() }
    }
}

impl Machine {
    /// # Safety
    /// It is a live function value of this machine.
    #[inline(always)]
    pub(super) unsafe fn value_code(&mut self, function: Callable) -> Result<Entry, Error> {
        if function.is_closure {
            self.link_closure(function.selector)
        } else if function.object == 0 {
            self.link_named(function.origin, function.selector)
        } else {
            // SAFETY: the caller's promise, so the word is an object.
            unsafe { self.method_code(function.object, function.selector) }
        }
    }

    /// Whether a function value cannot be called because its object has been destroyed. A closure still can be while a
    /// method is running on that object.
    ///
    /// # Safety
    /// As for [`Machine::value_code`], and the stack records where the innermost script frame is stopped.
    #[inline(always)]
    pub(super) unsafe fn is_orphaned(&self, function: Callable) -> bool {
        // SAFETY: the caller's promise, so the word is an object.
        let is_destroyed = function.object != 0 && unsafe { raw::is_gone(function.object) };
        is_destroyed && !(function.is_closure && self.is_running_on(function.object))
    }

    /// Whether a method, or a closure that uses `self`, is under way on an object. If so, a register of its frame has
    /// held that object all along, so the object still has its body.
    #[cold]
    fn is_running_on(&self, object: u64) -> bool {
        self.stack.frames().any(|(op, frame)| {
            let (function, position) = self.code.locate(op);
            // SAFETY: the instruction that the frame is stopped at reads these registers.
            function.running_at(position).any(|register| unsafe { frame.word(In(register)) } == object)
        })
    }
}
