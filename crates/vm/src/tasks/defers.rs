//! The `defer`s that are pending in running calls.
//!
//! Each is a closure on one stack, beside the calls' frames. An ordinary way out of a block takes its own off again. After an
//! error, what the failed frames have left there is run. So neither the linker nor a function without a `defer` has to know that
//! an error can lead anywhere.
//!
//! A call that waits takes its closures off, and makes them again from its locals when it goes on or is cancelled. So a reload
//! has only locals to carry.

use bpvm_bytecode::Name;
use bpvm_object::{Heap, Root, Value};

use super::{NO_CALL, Tasks};
use crate::{Error, Machine};

/// How many errors of `defer`s one failure lists. A recursive function can have any number.
const MOST_ERRORS: usize = 100;

/// It is below every frame, so no failure takes a `defer` that has it for one of its own.
const NO_FRAME: usize = 0;

#[derive(Default)]
pub(crate) struct Defers {
    pending: Vec<Pending>,
    /// Whether a `defer` is running for an error or a cancelled task.
    is_cleaning_up: bool,
}

struct Pending {
    closure: Root,
    /// The [frame](crate::exec::stack::Stack::innermost_frame) of its call.
    frame: usize,
    /// The waiting call that was resumed last when it was reached.
    resumed: u32,
}

impl Defers {
    pub fn last(&self) -> &Root {
        &self.pending.last().expect("linked code ends only the `defer`s that it has reached").closure
    }

    pub fn pop(&mut self) {
        self.pending.pop();
    }

    /// Whether any has been reached since a call was resumed, and is still pending.
    pub(super) fn has_any_under(&self, resumed: u32) -> bool {
        self.pending.iter().any(|pending| pending.resumed == resumed)
    }

    /// How many belong to the frames below one.
    fn count_below(&self, frame: usize) -> usize {
        self.pending.iter().rposition(|pending| pending.frame < frame).map_or(0, |position| position + 1)
    }
}

impl Tasks {
    /// The objects that a `defer` may yet run on.
    pub(super) fn selves_of_defers(&self, heap: &Heap) -> Vec<u64> {
        let mut selves = Vec::new();
        for pending in &self.defers.pending {
            if let Value::Function(closure) = heap.get(&pending.closure) {
                selves.extend(closure.receiver().map(|object| object.word()));
            }
        }
        let cancelled = self.cancellations.keys().map(|&task| self.tasks[task].innermost);
        for innermost in cancelled.chain(self.unwinding.map(|unwinding| Some(unwinding.innermost))) {
            selves.extend(self.chain_from(innermost).map(|call| self.calls[call].receiver).filter(|&word| word != 0));
        }
        let stalls = self.cancellations.values().flat_map(|cancellation| &cancellation.stall);
        selves.extend(stalls.flat_map(|stall| &stall.objects).map(|object| heap.object_in(object).word()));
        selves
    }
}

impl Machine {
    pub(crate) fn push_defer(&mut self, closure: Root) {
        let (frame, tasks) = (self.stack.innermost_frame(), &mut self.world.tasks);
        tasks.defers.pending.push(Pending { closure, frame, resumed: tasks.resumed });
    }

    /// For a call that begins to wait.
    pub(crate) fn drop_defers_of_frame(&mut self) {
        let defers = &mut self.world.tasks.defers;
        defers.pending.truncate(defers.count_below(self.stack.innermost_frame()));
    }

    /// Has those pending in a frame run with the `defer`s of the frames above it, but for those with these closures' names.
    #[cold]
    pub(crate) fn end_other_defers(&mut self, frame: usize, kept: &[&Name]) {
        let (defers, heap) = (&mut self.world.tasks.defers, &self.heap);
        let first = defers.count_below(frame);
        for pending in defers.pending[first..].iter_mut().filter(|pending| pending.frame == frame) {
            if !matches!(heap.get(&pending.closure), Value::Function(closure) if kept.contains(&closure.name())) {
                pending.frame = usize::MAX;
            }
        }
    }

    /// Drops the calls of an unwinding that an error has cut short, and leaves their `defer`s to run first.
    #[cold]
    pub(crate) fn abandon_unwinding(&mut self) {
        if let Some(error) = self.world.tasks.failure.take() {
            self.log_error(error);
        }
        let tasks = &mut self.world.tasks;
        let innermost = tasks.unwinding.take().map(|unwinding| unwinding.innermost);
        tasks.awaited = None;
        for call in Vec::from_iter(tasks.chain_from(innermost)).into_iter().rev() {
            let closures = self.defers_of(call).into_iter();
            let pending = closures.map(|closure| Pending { closure, frame: usize::MAX, resumed: NO_CALL });
            self.world.tasks.defers.pending.extend(pending);
        }
        self.world.tasks.remove_calls(&self.heap, NO_CALL, innermost);
    }

    /// Runs the `defer`s of the frames from one up, which an error has ended, and gives the error with theirs attached.
    #[cold]
    pub(crate) fn run_defers_after(&mut self, error: Error, frame: usize) -> Error {
        let count = self.world.tasks.defers.count_below(frame);
        if error.stops_everything() || count == self.world.tasks.defers.pending.len() {
            self.world.tasks.defers.pending.truncate(count);
            return error;
        }
        let errors = [vec![error], self.run_defers_from(count)].concat();
        Error::join(errors).expect_err("there is an error")
    }

    /// Runs the `defer`s of a call that is not going on, last first, and gives their errors.
    pub(super) fn run_defers(&mut self, closures: Vec<Root>) -> Vec<Error> {
        let pending = &mut self.world.tasks.defers.pending;
        let count = pending.len();
        pending.extend(closures.into_iter().map(|closure| Pending { closure, frame: NO_FRAME, resumed: NO_CALL }));
        self.run_defers_from(count)
    }

    fn run_defers_from(&mut self, count: usize) -> Vec<Error> {
        // Their frames are gone, and the next calls take their place.
        for pending in &mut self.world.tasks.defers.pending[count..] {
            pending.frame = NO_FRAME;
        }
        // A `defer` can fail inside a `defer`, without end. The frames are gone by then, so this counts as a call from Rust.
        let is_nested = std::mem::replace(&mut self.world.tasks.defers.is_cleaning_up, true);
        self.stack.nesting += usize::from(is_nested);
        let (mut errors, mut omitted) = (Vec::new(), 0);
        while let Some(position) = self.world.tasks.defers.pending.len().checked_sub(1).filter(|&last| last >= count) {
            self.collect_if_due();
            let closure = self.world.tasks.defers.last().clone();
            let result = self.call_enclosed(&closure);
            let is_stopped = result.as_ref().is_err_and(|error| error.stops_everything());
            self.world.tasks.defers.pending.truncate(if is_stopped { count } else { position });
            for error in result.err().into_iter().flat_map(Error::flatten) {
                if errors.len() < MOST_ERRORS || error.stops_everything() {
                    errors.push(error);
                } else {
                    omitted += 1;
                }
            }
        }
        self.stack.nesting -= usize::from(is_nested);
        self.world.tasks.defers.is_cleaning_up = is_nested;
        if omitted > 0 {
            errors.push(Error::script(format_args!("too many `defer`s failed to list: {omitted} more did")));
        }
        errors
    }
}
