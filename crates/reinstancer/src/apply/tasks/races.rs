//! What an edit does to the arms of a race.
//!
//! An arm is a task, and is carried after its racer. It waits in a closure, which is paired like any other. It stalls with its
//! racer, and also if its closure is no longer an arm of that race. The VM begins the arms that no task is left for.

use bpvm_bytecode::Symbol;
use bpvm_object::FunctionId;

use super::destinations::Successor;
use super::listing::OldCall;

/// A task that waits in a race, and has been carried.
pub(super) struct Racer {
    /// The function that has the race.
    pub function: Symbol,
    /// The closures' functions of the race's arms. There are none if the task has stalled.
    pub arms: Option<Vec<FunctionId>>,
}

impl Racer {
    /// The arm that the outermost call of a task is now, given what its closure has become.
    pub fn arm_for(&self, call: &OldCall<'_>, closure: &Successor) -> Option<FunctionId> {
        let has_its_wait = closure.destinations[&call.place.point].is_ok();
        self.arms.as_ref()?.iter().copied().find(|&arm| arm == closure.id && has_its_wait)
    }

    /// Why such a call is no arm, as the rest of a sentence about the racer's function.
    pub fn explain_stall(&self, call: &OldCall<'_>) -> String {
        match self.arms {
            Some(_) => format!("has lost the arm `{}`", call.place.text()),
            None => "is stalled".into(),
        }
    }
}
