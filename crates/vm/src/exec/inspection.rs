//! Shows a debugger the calls that are under way, and lets it change their locals. See [`exec`](super) for the invariants.
//!
//! Only pinned locals are touched. Those hold valid values from a call's first instruction on, and no instruction assumes
//! anything about them beyond their types, except of `self` and of what a loop goes over.

use bpvm_bytecode::{Reg, Span};
use bpvm_object::{FunctionId, Value};

use super::registers::{Frame, read_value, write_value};
use crate::link::Linked;
use crate::op::Op;
use crate::{Error, Event, Machine};

/// Tells the calls that are under way apart. It is greater for a callee than for its caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallId(usize);

#[derive(Clone, Copy)]
pub struct RunningCall {
    pub id: CallId,
    pub function: FunctionId,
    /// The instruction of bytecode that it has got to.
    pub instr: u32,
    /// A native has none, and nor has a function of the prelude.
    pub span: Option<Span>,
    /// The waiting call that it continues.
    pub resumed: Option<u32>,
}

impl Machine {
    pub fn innermost_call(&self) -> CallId {
        CallId(self.stack.innermost_frame())
    }

    /// Innermost first. Unless debugging is on, it leaves out the calls that are inlined.
    pub fn running_calls(&self) -> impl Iterator<Item = RunningCall> {
        self.stack.frames().map(|(op, frame)| {
            let ((code, position), id) = (self.code.locate(op), CallId(frame.address_word()));
            let (function, instr) = (self.heap.schema().function(code.id()), code.site_at(position).instr);
            let site = function.code.as_ref().and_then(|code| code.sites.get(instr as usize));
            let span = site.filter(|_| !function.is_prelude()).map(|site| function.span(site.span));
            let resumed = if code.is_resumed() { self.call_resumed_in(id) } else { None };
            RunningCall { id, function: code.id(), instr, span, resumed }
        })
    }

    /// What a register of a call holds, if the call is under way and keeps that local.
    pub fn local(&self, call: CallId, local: Reg) -> Option<Value<'_>> {
        let (code, frame) = self.find_call(call)?;
        let place = code.pinned(local)?;
        // SAFETY: the frame is under way, and a pinned local is valid and in every stack map.
        Some(unsafe { read_value(&self.heap, place.ty, frame.at(place.register)) })
    }

    /// Why a local cannot be given another value, if it cannot.
    pub fn reason_to_keep_local(&self, function: FunctionId, local: Reg) -> Option<&'static str> {
        let function = self.heap.schema().function(function);
        let is_object = function.receiver.as_ref().is_some_and(|own| matches!(own.ty, bpvm_bytecode::Type::Object(_)));
        if local == Reg(0) && is_object {
            return Some("a method cannot change which object it runs on");
        }
        function.code.as_ref()?.is_looped_over(local).then_some("a loop goes over it")
    }

    pub fn set_local(&self, call: CallId, local: Reg, value: &Value<'_>) -> Result<(), Error> {
        let found = self.find_call(call).and_then(|(code, frame)| Some((code.id(), code.pinned(local)?, frame)));
        let (function, place, frame) = found.ok_or_else(|| Error::script("the call has no such local"))?;
        if let Some(reason) = self.reason_to_keep_local(function, local) {
            return Err(Error::script(reason));
        }
        // SAFETY: the registers are the local's own, the value is checked against its type, and the code relies on no more.
        unsafe { write_value(&self.heap, place.ty, value, frame.at(place.register)) }?;
        Ok(())
    }

    fn find_call(&self, call: CallId) -> Option<(&Linked, Frame)> {
        let (op, frame) = self.stack.frames().find(|(_, frame)| frame.address_word() == call.0)?;
        Some((self.code.locate(op).0, frame))
    }

    /// Tells the debugger of an error, with the stack as it was when that arose.
    ///
    /// # Safety
    /// The stack records the instruction that has just failed.
    #[cold]
    pub(super) unsafe fn show_failure(&mut self, mut error: Error) -> Error {
        // SAFETY: the instruction is linked.
        let has_no_frame = matches!(unsafe { self.stack.stop.op.get() }.op, Op::Reserve { .. });
        // No script may run between the returns of calls that have begun to wait.
        if !self.is_debugged() || error.is_observed || has_no_frame || self.world.tasks.is_unwinding() {
            return error;
        }
        error.is_observed = true;
        let top = self.code.locate(self.stack.stop.op).0.top;
        // SAFETY: the frame has room for its own registers. The calls that the debugger makes go after those.
        self.stack.stop.free = Frame(unsafe { self.stack.stop.frame.at(top) });
        self.observe(Event::Failed(&error));
        error
    }
}
