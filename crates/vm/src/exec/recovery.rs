//! What an error does to the stack. It leaves every frame up to the nearest `emit`, which goes on with its next handler,
//! or up to a call that is [paused](super::pausing), or else up to the call from Rust.
//! The `defer`s of those frames run once they are gone. See [`exec`](super) for the invariants.

use bpvm_object::{Value, catch_panic};

use super::driver::PcAndFrame;
use super::registers::Frame;
use super::stack::Stop;
use crate::op::{Address, Op};
use crate::{Error, ErrorKind, Machine};

impl Machine {
    /// If the error is inside a handler of an event, logs it and goes on with the `emit`. If it pauses a call, goes on with
    /// the caller of that. Likewise for each further error. It gives the result of the call from Rust.
    ///
    /// # Safety
    /// `entry` is the frame of the innermost call from Rust, and the stack records where that has just failed.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn recover(&mut self, mut error: Error, entry: Frame) -> Result<(), Error> {
        loop {
            // SAFETY: the caller's promise, which holds again after each further error.
            let (next, frame) = unsafe { self.unwind_stack(error, entry) }?;
            // SAFETY: the frame is as the return of its callee would have left it.
            error = match catch_panic(|| unsafe { self.interpret(Address::of(next), frame) }) {
                Ok(Ok(())) => return Ok(()),
                Ok(Err(error)) => error,
                Err(message) => self.panicked(&message),
            };
        }
    }

    /// Leaves the frames that an error ends, and gives where the script goes on. It starts again if a `defer` makes the error
    /// a fatal one.
    ///
    /// # Safety
    /// As for [`Machine::recover`].
    unsafe fn unwind_stack(&mut self, mut error: Error, entry: Frame) -> Result<PcAndFrame, Error> {
        loop {
            // SAFETY: the caller's promise.
            if let Some(call) = unsafe { self.find_failed_call(&error, entry) } {
                let was_fatal = error.is_fatal();
                // SAFETY: the call has just been found.
                error = unsafe { self.unwind_to_statement(&call, error) };
                if error.is_fatal() && !was_fatal {
                    continue;
                }
                // SAFETY: the stack has been unwound to the call.
                return Ok(unsafe { self.return_paused(call, error) });
            }
            let mut frames = self.stack.frames().take_while(|&(_, frame)| frame >= entry);
            // SAFETY: the instruction of a frame that is under way is linked.
            let emit = frames.find(|(op, _)| unsafe { op.get() }.op.is_emit());
            drop(frames);
            self.abandon_unwinding();
            let Some((call, frame)) = emit.filter(|_| !error.is_fatal()) else {
                // SAFETY: the error ends every frame of this call from Rust.
                unsafe { self.heap.loops().close_from(entry.address_word()) };
                return Err(error);
            };
            // SAFETY: the error ends every frame above that of the `emit`.
            unsafe { self.heap.loops().close_from(frame.address_word() + 1) };
            // SAFETY: the innermost loop is now that of the `emit`, which keeps its handler alive.
            if let Value::Function(handler) = unsafe { self.heap.value_of(self.heap.loops().innermost().handler.get()) }
            {
                error.note_origin(&self.heap, handler.receiver(), None);
            }
            // SAFETY: the instruction is linked, and is the safepoint that its frame has been stopped at since it called.
            unsafe {
                let Op::CallValue { top, .. } = call.get().op else { unreachable!("it was found as one") };
                self.stack.stop = Stop { op: call, frame, free: Frame(frame.at(top.0)), ..self.stack.stop };
            }
            error = self.run_defers_after(error, frame.address_word() + 1);
            if error.is_fatal() {
                continue;
            }
            self.contain(error)?;
            // A handler has no result to write.
            return Ok((call.pointer().wrapping_add(1).cast_const(), frame));
        }
    }

    #[cold]
    pub(super) fn panicked(&self, message: &str) -> Error {
        let mut error = Error::new(ErrorKind::Panic, format_args!("native code panicked: {message}"));
        self.add_trace(&mut error);
        error
    }
}
