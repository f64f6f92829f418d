//! Makes a waiting call of an `async fn` that has failed, so that its task can be [paused](crate::Config::pauses_on_error).
//! See [`exec`](super) for the invariants.
//!
//! Such a function [keeps its locals](Machine::keeps_locals), and each of its loops over an array has a cursor. So wherever it
//! has got to, this can do what the code of an `await` does: put the locals in a record, hand that to the scheduler, and return a
//! blank. The linked code needs nothing more for it.

use bpvm_bytecode::{Awaited, Bytecode, ClosureRole, Instr, LoopPart};
use bpvm_object::{Root, Value};

use super::driver::PcAndFrame;
use super::registers::{Frame, header, read_value};
use super::stack::Stop;
use crate::ir::Suspension;
use crate::op::{Address, In, Instruction, Op};
use crate::{Error, ErrorKind, Machine};

/// An instruction that is under way, and its frame.
type Call = (Address<Instruction>, Frame);

/// A call that is going to be paused. The calls above it are going to be ended, since its statement will make them afresh.
pub(super) struct FailedCall {
    op: Address<Instruction>,
    frame: Frame,
    at: Suspension,
    record: Root,
}

impl Machine {
    /// The call that an error pauses, if there is one. No script runs, and the stack stays as it is.
    ///
    /// # Safety
    /// `entry` is the frame of the innermost call from Rust, and the stack records where that has just failed.
    pub(super) unsafe fn find_failed_call(&mut self, error: &Error, entry: Frame) -> Option<FailedCall> {
        // Calls that have begun to wait can fail only for want of memory, and then their task cannot be kept.
        if !self.config.pauses_on_error || self.world.tasks.is_unwinding() {
            return None;
        }
        let calls = Vec::from_iter(self.stack.frames().take_while(|&(_, frame)| frame >= entry));
        let (op, frame) = if error.is_fatal() { self.innermost_of_task(&calls) } else { self.innermost_async(&calls) }?;
        let (linked, position) = self.code.locate(op);
        let (function, instr, is_resumed) = (linked.id(), linked.site_at(position).instr, linked.is_resumed());
        let code = linked.function.code.clone()?;
        let point = code.retry_point(instr, matches!(error.kind, ErrorKind::Fuel | ErrorKind::Interrupted))?;
        let kept = code.awaits.kept(point);
        let loops = kept.iter().filter(|(name, _)| name.part == Some(LoopPart::Index)).count() as u32;
        let at = Suspension {
            function,
            point: point as u32,
            loops,
            is_resumed,
            has_defers: code.awaits.has_defers,
            receives: false,
        };
        // SAFETY: the frame is under way, in a function that keeps its locals, and has got to a statement of that point.
        let record = unsafe { self.record_locals((op, frame), &code, point, instr) }?;
        Some(FailedCall { op, frame, at, record })
    }

    /// Ends the calls above a failed one, and all of its own statement that is under way. It gives the error, with those of
    /// the `defer`s that have run.
    ///
    /// # Safety
    /// The call has just been found.
    pub(super) unsafe fn unwind_to_statement(&mut self, call: &FailedCall, error: Error) -> Error {
        let (&FailedCall { op, frame, at, .. }, linked) = (call, self.code.locate(call.op).0);
        let (top, code) = (linked.top, linked.function.code.clone().expect("it has a point"));
        // SAFETY: no code goes on in the frames above, nor in this statement. The loops that are left are the outermost of the
        // frame, which are those round its point. The frame has room for its own registers.
        unsafe {
            for _ in at.loops as usize..self.heap.loops().count_from(frame.address_word()) {
                self.heap.loops().close_any();
            }
            self.stack.stop = Stop { op, frame, free: Frame(frame.at(top)), ..self.stack.stop };
        }
        // A `match` that gives a value can have blocks, whose `defer`s belong to the statement.
        let kept = code.awaits.kept(at.point as usize);
        let blocks = kept.iter().filter_map(|(_, local)| code.deferred(local));
        self.end_other_defers(frame.address_word(), &Vec::from_iter(blocks.map(|block| &block.function.name)));
        self.run_defers_after(error, frame.address_word() + 1)
    }

    /// Has a failed call wait and return, and gives where its caller goes on.
    ///
    /// # Safety
    /// The stack has been [unwound](Self::unwind_to_statement) to the call.
    pub(super) unsafe fn return_paused(&mut self, call: FailedCall, error: Error) -> PcAndFrame {
        let result_words = self.code.locate(call.op).0.result.map_or(0, |ty| self.heap.type_info(ty).words());
        self.suspend_failed_call(call.at, &call.record, error);
        // SAFETY: the frame's header is whole, and this is what its `Return` does with a blank result.
        unsafe {
            let word = |register: u32| call.frame.word(In(register)) as usize;
            Address::<u64>::from_word(word(header::RESULT)).pointer().write_bytes(0, result_words);
            let caller = std::ptr::NonNull::new_unchecked(Address::<u64>::from_word(word(header::CALLER)).pointer());
            (Address::<Instruction>::from_word(word(header::CALL)).pointer().add(1).cast_const(), Frame(caller))
        }
    }

    /// For an ordinary error, which goes no further than an `emit`. The calls are innermost first.
    fn innermost_async(&self, calls: &[Call]) -> Option<Call> {
        // SAFETY: the instruction of a frame that is under way is linked.
        let emits = |(op, _): &Call| unsafe { op.get() }.op.is_emit();
        calls.iter().copied().take_while(|call| !emits(call)).find(|&call| self.may_pause(call))
    }

    /// A fatal error also ends the code that has started a task or emitted. If that code is tried again it starts the task again,
    /// so only a task that has waited before is paused: the one whose call is the outermost of these.
    fn innermost_of_task(&self, calls: &[Call]) -> Option<Call> {
        let outermost = self.code.locate(calls.last()?.0).0;
        let is_arm = outermost.function.closure.as_ref().is_some_and(|closure| closure.role == ClosureRole::Arm);
        if !outermost.is_resumed() && !is_arm {
            return None;
        }
        let awaits_callee = |&(op, _): &Call| {
            let (linked, position) = self.code.locate(op);
            let instr = linked.instr(self.heap.schema(), linked.site_at(position));
            matches!(instr, Some(Instr::Await { on: Awaited::Call { .. }, .. }))
        };
        let innermost = calls.iter().rposition(|call| !awaits_callee(call)).unwrap_or(0);
        calls[innermost..].iter().copied().find(|&call| self.may_pause(call))
    }

    /// A call that the stack has no room for has no locals, so its failure is its caller's.
    fn may_pause(&self, (op, _): Call) -> bool {
        // SAFETY: the instruction of a frame that is under way is linked.
        let has_locals = !matches!(unsafe { op.get() }.op, Op::Reserve { .. });
        has_locals && self.may_pause_in(self.code.locate(op).0.id())
    }

    /// The record for a point, of a call that has failed in the instruction `instr` of its bytecode.
    ///
    /// # Safety
    /// The call is under way, and has given a value to each local that is kept at the point.
    unsafe fn record_locals(&mut self, (op, frame): Call, code: &Bytecode, point: usize, instr: u32) -> Option<Root> {
        let (ty, kept) = (self.heap.record_type(code.kept_types(point)), code.awaits.kept(point));
        let (linked, heap) = (self.code.locate(op).0, &self.heap);
        // `defer`s run last first. So if one has failed, those after it are done, though their locals do not say so.
        let failed_defer = kept.iter().position(|(_, local)| code.ends_defer(instr, local)).unwrap_or(kept.len());
        let mut values = Vec::new();
        for (position, (_, local)) in kept.iter().enumerate() {
            let place = linked.pinned(local.register)?;
            // SAFETY: the caller's promise, and a pinned local is in every stack map.
            let value = unsafe { read_value(heap, place.ty, frame.at(place.register)) };
            let is_done = position > failed_defer && code.deferred(local).is_some();
            values.push(if is_done { Value::Bool(false) } else { value });
        }
        heap.past_the_limit(|| heap.root(&Value::Struct(heap.typing().new_struct(ty, values)?))).ok()
    }
}
