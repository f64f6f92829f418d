//! What an edit does to the `defer`s of a waiting call.
//!
//! Each `defer` declares a hidden local that says whether it is pending, and that is carried like any other. What is left to
//! decide is whether a new one is pending, and which of a stalled task's can still run.

use bpvm_bytecode::{LocalName, StatementKind};
use bpvm_object::{Fault, FunctionId, Staging, Value};

use super::destinations::{Comparison, Destination, Successor, WaitEdit, body_of, function_of};
use super::fitting::lacks_self;
use super::listing::{OldCall, OldTask};
use super::record;
use crate::apply::migrator::Migrator;
use crate::plan::statements::Pairing;

/// A `defer` that is above the wait in an old body.
pub(super) struct OldDefer {
    /// The local that says whether it is pending.
    pub local: LocalName,
    pub statement: usize,
    counterpart: Option<NewDefer>,
}

struct NewDefer {
    function: FunctionId,
    /// The point just before it, and the positions of the locals there that it captures.
    place: Destination,
    captures: Vec<usize>,
}

/// The function of a `defer`, and the values that it captures.
pub(super) type Cleanup<'h> = (FunctionId, Vec<Value<'h>>);

/// Whether a `defer` of the new body is pending for a call that is below it and has not reached it.
///
/// A new one is, unless it follows a new statement: it most likely undoes that statement's work, which never ran. One that is
/// not new has come from a block that has ended or was not entered, so it has run already or has nothing to undo.
pub(super) fn becomes_pending(pairing: &Pairing<'_>, defer: usize) -> bool {
    let (tree, is_new) = (&pairing.new, |statement: usize| pairing.original(statement).is_none());
    let earlier = tree.children(tree.parent(defer)).take_while(|&sibling| sibling < defer);
    let follows = earlier.filter(|&sibling| !(tree.kind(sibling) == StatementKind::Defer && is_new(sibling))).last();
    is_new(defer) && !follows.is_some_and(|sibling| is_new(tree.whole_statement(sibling).start))
}

impl OldDefer {
    /// Its local in a call, if it is pending there.
    pub fn pending_in(&self, call: &OldCall<'_>) -> Option<usize> {
        call.locals.iter().position(|local| local.name == self.local && matches!(local.value, Value::Bool(true)))
    }
}

impl Comparison<'_> {
    /// The `defer`s above an old await, in order.
    pub fn old_defers(&self, staging: &mut Staging<'_>, point: usize) -> Result<Vec<OldDefer>, Fault> {
        let mut defers = Vec::new();
        if self.old.statements.iter().all(|statement| statement.kind != StatementKind::Defer) {
            return Ok(defers);
        }
        for local in self.locals.old_scope(self.old.awaits[point].statement) {
            let Some(statement) = local.statement.filter(|_| local.is_defer()) else { continue };
            let counterpart = match self.statements.counterpart(statement) {
                Some(new) => self.new_defer(staging, point, new)?,
                None => None,
            };
            defers.push(OldDefer { local: local.kept, statement, counterpart });
        }
        Ok(defers)
    }

    fn new_defer(&self, staging: &mut Staging<'_>, point: usize, statement: usize) -> Result<Option<NewDefer>, Fault> {
        let code = body_of(self.function);
        let mut declared = code.awaits.locals.iter().filter(|local| local.statement == Some(statement as u32));
        let Some(block) = declared.find_map(|local| code.deferred(local)) else { return Ok(None) };
        let before = code.awaits.point_of_boundary(code.awaits.statements[statement].start);
        let mut place = self.destination(staging, point, before, WaitEdit::Removed)?;
        let captures = place.only_for(block);
        Ok(Some(NewDefer { function: function_of(staging, block), place, captures }))
    }
}

impl<'h> Migrator<'_, 'h> {
    /// The pending `defer`s of a task that stalls which still have a pair, and a value for all that they use.
    pub(super) fn cleanups(
        &mut self,
        task: &OldTask<'h>,
        functions: &[Option<&Successor>],
    ) -> Result<Vec<Cleanup<'h>>, Fault> {
        let mut cleanups = Vec::new();
        for (call, function) in task.calls.iter().zip(functions) {
            let Some(function) = function else { continue };
            for old in function.defers[&call.place.point].iter().filter(|old| old.pending_in(call).is_some()) {
                let Some(new) = old.counterpart.as_ref().filter(|_| !lacks_self(function, call)) else { continue };
                if let Ok(record) = record::build(&mut self.converter, &call.locals, &new.place)? {
                    cleanups.push((new.function, new.captures.iter().map(|&at| record.fields.get(at)).collect()));
                }
            }
        }
        Ok(cleanups)
    }
}
