//! The `defer`s that a stalled task runs if it is cancelled. It has no calls to make them from, so each reload works them out.

use std::collections::BTreeMap;

use bpvm_bytecode::LocalName;
use bpvm_object::{Fault, FunctionId, Value};
use hashbrown::HashSet;

use super::defers::pending_in;
use super::destinations::Successor;
use super::fitting::lacks_self;
use super::listing::OldTask;
use super::record;
use crate::apply::migrator::Migrator;

/// The function of a `defer`, and the values that it captures.
pub(super) type Cleanup<'h> = (FunctionId, Vec<Value<'h>>);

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
            let mut wanted: HashSet<usize> =
                pending_in(&old.all, call).iter().filter_map(|(it, _)| it.counterpart).collect();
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
