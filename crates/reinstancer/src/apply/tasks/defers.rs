//! What an edit does to the `defer`s of a waiting call.
//!
//! Each `defer` declares a hidden local that says whether it is pending, and that is carried like any other. What is left to
//! decide is whether a new one is pending, and which of a stalled task's can still run.

use std::collections::BTreeMap;

use bpvm_bytecode::{LocalName, LoopPart, StatementKind};
use bpvm_object::{Fault, FunctionId, Staging, Value};
use hashbrown::{HashMap, HashSet};

use super::destinations::{Comparison, Destination, Successor, WaitEdit, body_of};
use super::fitting::lacks_self;
use super::listing::{OldCall, OldLocal, OldTask};
use super::record;
use crate::apply::migrator::Migrator;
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

/// The `defer`s that are above a wait in an old body.
#[derive(Default)]
pub(super) struct OldDefers {
    pub all: Vec<OldDefer>,
    /// For each new block that has a counterpart of any: the point after the last of those, and the `defer`s above that.
    places: Vec<(Destination, Vec<DeferAbove>)>,
}

pub(super) struct OldDefer {
    /// The local that says whether it is pending.
    local: LocalName,
    pub statement: usize,
    pub counterpart: Option<usize>,
}

/// The function of a `defer`, and the values that it captures.
pub(super) type Cleanup<'h> = (FunctionId, Vec<Value<'h>>);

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

impl OldDefers {
    /// Those that are pending in a call, each with the position of its local.
    pub fn pending_in(&self, call: &OldCall<'_>) -> Vec<(&OldDefer, usize)> {
        if self.all.is_empty() {
            return Vec::new();
        }
        let flags = call.locals.iter().enumerate().filter(|(_, local)| local.is_pending_defer());
        let positions: HashMap<&LocalName, usize> = flags.map(|(position, local)| (&local.name, position)).collect();
        self.all.iter().filter_map(|defer| Some((defer, *positions.get(&defer.local)?))).collect()
    }
}

impl OldLocal<'_> {
    pub(super) fn is_pending_defer(&self) -> bool {
        self.name.part == Some(LoopPart::Pending) && matches!(self.value, Value::Bool(true))
    }
}

impl Comparison<'_> {
    pub fn old_defers(&self, staging: &mut Staging<'_>, point: usize) -> Result<OldDefers, Fault> {
        let (mut defers, mut last_by_block) = (OldDefers::default(), BTreeMap::new());
        if self.old.statements.iter().all(|statement| statement.kind != StatementKind::Defer) {
            return Ok(defers);
        }
        for local in self.locals.old_scope(self.old.awaits[point].statement) {
            let Some(statement) = local.statement.filter(|_| local.is_defer()) else { continue };
            let counterpart = self.statements.counterpart(statement);
            if let Some(new) = counterpart {
                let last = last_by_block.entry(self.statements.new.parent(new)).or_insert(new);
                *last = new.max(*last);
            }
            defers.all.push(OldDefer { local: local.kept, statement, counterpart });
        }
        let awaits = &body_of(self.function).awaits;
        for last in last_by_block.into_values() {
            // No statement is recorded inside a `defer`, so the next boundary is just after it.
            let after = awaits.point_of_boundary(awaits.statements[last].start + 1);
            let mut place = self.destination(staging, point, after, WaitEdit::Removed)?;
            let above = place.only_to_clean_up();
            defers.places.push((place, above));
        }
        Ok(defers)
    }
}

impl<'h> Migrator<'_, 'h> {
    /// The pending `defer`s of a task that stalls which still have a pair, and a value for all that they use. They are in the
    /// order of the new bodies.
    pub(super) fn cleanups(
        &mut self,
        task: &OldTask<'h>,
        functions: &[Option<&Successor>],
    ) -> Result<Vec<Cleanup<'h>>, Fault> {
        let mut cleanups = Vec::new();
        for (call, function) in task.calls.iter().zip(functions) {
            let Some(function) = function.filter(|function| !lacks_self(function, call)) else { continue };
            let (old, mut by_statement) = (&function.defers[&call.place.point], BTreeMap::new());
            let mut wanted: HashSet<usize> = old.pending_in(call).iter().filter_map(|(it, _)| it.counterpart).collect();
            for (place, defers) in &old.places {
                let Ok(record) = record::build(&mut self.converter, &call.locals, place)? else { continue };
                let unknown: HashSet<&LocalName> = record.unknown.iter().collect();
                let has_value = |&position: &usize| !unknown.contains(&place.locals[position].name.with_cell(false));
                for defer in
                    defers.iter().filter(|it| wanted.remove(&it.statement) && it.captures.iter().all(has_value))
                {
                    let values = defer.captures.iter().map(|&position| record.fields.get(position)).collect();
                    by_statement.insert(defer.statement, (defer.function, values));
                }
            }
            cleanups.extend(by_statement.into_values());
        }
        Ok(cleanups)
    }
}
