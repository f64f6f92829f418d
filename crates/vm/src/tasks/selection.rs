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
        self.world.tasks.call_counts.iter().zip(0..).filter(|&(&count, _)| count > 0).map(|(_, id)| FunctionId(id))
    }

    /// The tasks of a selection, in the order of their ids. No script may be running.
    ///
    /// If any call is selected, it reads the function id of every call. An index by function would spare that, but made each
    /// waiting task a seventh larger.
    pub fn select_tasks(&self, selection: &TaskSelection) -> Vec<TaskId> {
        let own = &self.world.tasks;
        let wants_edited = selection.already_edited && !own.histories.is_empty();
        let is_selected = |call: u32| {
            selection.functions.contains(&own.calls[call].function)
                || wants_edited && own.histories.get(&call).is_some_and(|history| history.last_run.is_some())
        };
        let mut tasks = Vec::from_iter(own.stalls.keys().copied());
        if wants_edited || self.functions_with_waiting_calls().any(|function| selection.functions.contains(&function)) {
            let selected = own.tasks.iter().filter(|(_, task)| own.chain_from(task.innermost).any(is_selected));
            tasks.extend(selected.map(|(id, _)| id));
        }
        if !own.races.is_empty() {
            // Whether an arm can go on depends on its racer, so they are carried together.
            let racers: HashSet<u32> = tasks.iter().map(|&task| own.outermost_racer(task)).collect();
            tasks = racers.into_iter().flat_map(|racer| own.with_arms(racer)).collect();
        }
        tasks.sort_unstable();
        tasks.into_iter().map(TaskId).collect()
    }

    /// Whether the next frame has something to do for a task's race, after an edit.
    pub fn is_race_due(&self, TaskId(task): TaskId) -> bool {
        self.world.tasks.races.get(&task).is_some_and(|race| race.is_due())
    }

    /// Whether a task awaits an event, and so could be garbage.
    pub fn awaits_event(&self, TaskId(task): TaskId) -> bool {
        self.world.tasks.is_listener(task)
    }
}
