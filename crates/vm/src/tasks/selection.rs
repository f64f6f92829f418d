//! Finds the tasks that an edit concerns.

use bpvm_bytecode::Name;
use bpvm_object::FunctionId;
use hashbrown::HashSet;

use super::{Stall, TaskId};
use crate::Machine;

/// Some of the waiting and stalled tasks.
#[derive(Default)]
pub struct TaskSelection {
    /// Those that have a call in one of these functions.
    pub functions: HashSet<FunctionId>,
    /// Those that are stalled in a function which has one of these names.
    pub stalled_in: HashSet<Name>,
    /// Those that earlier edits have left a mark on: the stalled, and those with a call that has not run since its
    /// function changed.
    pub already_edited: bool,
}

impl Machine {
    /// The functions that tasks are waiting in.
    pub fn functions_with_waiting_calls(&self) -> impl Iterator<Item = FunctionId> {
        self.world.tasks.call_index.functions()
    }

    /// The tasks of a selection, in no order. No script may be running.
    pub fn select_tasks(&self, selection: &TaskSelection) -> Vec<TaskId> {
        let own = &self.world.tasks;
        let mut tasks = Vec::new();
        for &function in &selection.functions {
            tasks.extend(own.call_index.tasks_in(function));
        }
        if selection.already_edited {
            let edited = own.histories.iter().filter(|(_, history)| history.last_run.is_some());
            tasks.extend(edited.map(|(&call, _)| own.call_index.task_of(&own.calls[call])));
            tasks.extend(own.stalls.keys());
        } else if !selection.stalled_in.is_empty() {
            let is_named = |name: &Name| selection.stalled_in.contains(name);
            let is_selected = |stall: &Stall| {
                stall
                    .places
                    .iter()
                    .any(|at| is_named(&at.function.identifier) || is_named(&at.outline.function.identifier))
            };
            tasks.extend(own.stalls.iter().filter(|(_, stalled)| is_selected(&stalled.stall)).map(|(&task, _)| task));
        }
        tasks.sort_unstable();
        tasks.dedup();
        tasks.into_iter().map(TaskId).collect()
    }

    /// Whether a task awaits an event, and so could be garbage.
    pub fn awaits_event(&self, TaskId(task): TaskId) -> bool {
        self.world.tasks.is_listener(task)
    }
}
