//! What an edit does to the `defer`s of a waiting call.
//!
//! Each `defer` declares a hidden local that says whether it is pending, and that is carried like any other. What is left to
//! decide is whether a new one is pending.

use bpvm_bytecode::{LocalName, LoopPart, StatementKind};
use bpvm_object::{FunctionId, Value};
use hashbrown::HashMap;

use super::listing::{OldCall, OldLocal};
use crate::plan::statements::Pairing;

/// A `defer` that is above a point of the new body.
pub(super) struct DeferAbove {
    pub function: FunctionId,
    pub statement: usize,
    pub is_new: bool,
    /// Among the locals of that point: the one that says whether it is pending, and those that it captures.
    pub flag: usize,
    pub captures: Vec<usize>,
}

/// A `defer` that is above a wait in an old body.
pub(super) struct OldDefer {
    /// The local that says whether it is pending.
    pub local: LocalName,
    pub statement: usize,
    pub counterpart: Option<usize>,
}

/// Whether a `defer` of the new body is pending for a call that is below it and has not reached it.
///
/// A new one is, unless it follows a new statement: it most likely undoes that statement's work, which never ran. One that is
/// not new has come from a block that has ended or was not entered, so it has run already or has nothing to undo.
pub(super) fn becomes_pending(pairing: &Pairing<'_>, defer: usize) -> bool {
    let (tree, is_new) = (&pairing.new, |statement: usize| pairing.original(statement).is_none());
    if !is_new(defer) {
        return false;
    }
    let earlier = tree.children(tree.parent(defer)).take_while(|&sibling| sibling < defer);
    let follows = earlier.filter(|&sibling| !(tree.kind(sibling) == StatementKind::Defer && is_new(sibling))).last();
    !follows.is_some_and(|sibling| is_new(tree.whole_statement(sibling).start))
}

/// Those of some `defer`s that are pending in a call, each with the position of its local.
pub(super) fn pending_in<'d>(defers: &'d [OldDefer], call: &OldCall<'_>) -> Vec<(&'d OldDefer, usize)> {
    if defers.is_empty() {
        return Vec::new();
    }
    let flags = call.locals.iter().enumerate().filter(|(_, local)| local.is_pending_defer());
    let positions: HashMap<&LocalName, usize> = flags.map(|(position, local)| (&local.name, position)).collect();
    defers.iter().filter_map(|defer| Some((defer, *positions.get(&defer.local)?))).collect()
}

impl OldLocal<'_> {
    pub(super) fn is_pending_defer(&self) -> bool {
        self.name.part == Some(LoopPart::Pending) && matches!(self.value, Value::Bool(true))
    }
}
