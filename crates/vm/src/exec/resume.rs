//! The way back into a waiting call. See [`exec`](super) for the invariants.
//!
//! An `async fn` is linked twice: once to be called, and once to be resumed. The second form takes the address of the
//! call's record, its await number, and what it was waiting for as an `any`. Cells never move, and the call holds its
//! record until it returns or stores another, so the address is good for as long as the code runs.

use bpvm_bytecode::self_check;
use bpvm_object::{FunctionId, Root};

use super::registers::{owner_of, read_value};
use crate::link::Linked;
use crate::op::{Address, HEADER};
use crate::{Error, Machine};

impl Machine {
    /// Runs a waiting call until it returns or waits again. It gives the result if there is one and it is wanted.
    #[inline(always)]
    pub(crate) fn continue_call(
        &mut self,
        function: FunctionId,
        point: u32,
        call: u32,
        given: Option<&Root>,
        wants_result: bool,
    ) -> Result<Option<Root>, Error> {
        self.collect_if_due();
        let entry = self.resuming_code(function)?;
        // SAFETY: no code is dropped while this call runs.
        let callee = unsafe { owner_of(entry).get() };
        let frame = self.stack.next_frame(callee.argument_words)?;
        let (mut record, loops) = self.world.tasks.record_and_loops(call);
        if record == Address::NULL {
            // A call that a reload has installed comes this way when it first runs.
            self.world.tasks.note_run(call);
            record = self.find_record(callee, point, call);
            *self.world.tasks.known_record(call) = record;
        }
        self_check!(record == self.find_record(callee, point, call));
        // SAFETY: the frame has room for the code's three arguments. The record has the type that this await loads, and
        // the call keeps it alive, with the arrays of its loops. A root's value is an `any` already.
        unsafe {
            if let Some(loops) = loops {
                self.heap.loops().resume(loops, frame.address_word());
            }
            frame.at(HEADER).write(record.word() as u64);
            frame.at(HEADER + 1).write(point.into());
            frame.at(HEADER + 2).write(given.map_or(0, |given| self.heap.word_of_root(given)));
            // Its cursors were opened above, so they have to be closed even if a limit keeps the call from starting.
            self.enter(callee, frame).inspect_err(|_| self.heap.loops().close_from(frame.address_word()))?;
            let Some(ty) = callee.result.filter(|_| wants_result && !self.world.tasks.is_unwinding()) else {
                return Ok(None);
            };
            // The result is in no stack map, so this cannot stop to collect.
            self.past_the_limit(|Machine { heap, .. }| Ok(Some(heap.root(&read_value(heap, ty, frame.at(HEADER)))?)))
        }
    }

    #[inline(never)]
    fn find_record(&self, code: &Linked, point: u32, call: u32) -> Address<u64> {
        let ty = code.record_types[point as usize].expect("the code has an entry for the point");
        let record = self.world.tasks.records(&self.heap).record(call as usize, ty);
        Address::of(record.expect("the call has its record").as_ptr())
    }
}
