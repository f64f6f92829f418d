//! Finds the tasks that an edit concerns.

use bpvm_object::FunctionId;
use hashbrown::HashSet;

use super::TaskId;
use crate::Machine;

/// Some of the waiting tasks, and all the stalled ones. A script may have changed the value that one of those stalled on.
#[derive(Default)]
pub struct TaskSelection {
    /// Those that have a call in one of these functions.
    pub functions: HashSet<FunctionId>,
    /// Those with a call that has not run since its function changed.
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
        let mut tasks = Vec::from_iter(own.stalls.keys().copied());
        for &function in &selection.functions {
            tasks.extend(own.call_index.tasks_in(function));
        }
        if selection.already_edited {
            let edited = own.histories.iter().filter(|(_, history)| history.last_run.is_some());
            tasks.extend(edited.map(|(&call, _)| own.call_index.task_of(&own.calls[call])));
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
