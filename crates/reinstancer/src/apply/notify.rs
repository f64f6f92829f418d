//! The script code that runs once a reload stands. An error here is reported, and undoes nothing.

use bpvm_bytecode::hooks;
use bpvm_object::Root;
use bpvm_vm::{Error, Machine, TaskList, Unconstructed};

use super::components::MissingComponents;
use super::moves::{PendingMoves, move_values};
use crate::plan::Plan;
use crate::report::Report;

/// A reload that has been committed, with the work that is left for script code.
#[must_use]
pub struct Applied {
    pub(crate) report: Report,
    /// The positions of the globals that have no value yet.
    pub(crate) to_initialize: Vec<usize>,
    pub(crate) to_assemble: Vec<MissingComponents<Root>>,
    pub(crate) to_move: Vec<PendingMoves>,
    pub(crate) to_notify: Vec<Root>,
    pub(crate) tasks: TaskList,
    /// Whether there was no program before. Then nothing is running that could go on, so the first error ends it.
    pub(crate) is_start: bool,
}

/// How a reload went.
#[derive(Debug)]
pub struct Outcome {
    pub report: Report,
    /// The failures of initializers, of `construct()` and of `on_reloaded()`.
    pub errors: Vec<Error>,
}

impl Applied {
    /// A reload that has no script code to run but the `on_reloaded()` of some objects.
    pub(crate) fn new(plan: &Plan, report: Report, tasks: TaskList, to_notify: Vec<Root>) -> Self {
        let (to_initialize, to_assemble, to_move) = Default::default();
        let is_start = plan.old.sources.files().is_empty() && !plan.options.is_restore;
        Self { report, tasks, to_initialize, to_assemble, to_move, to_notify, is_start }
    }

    /// Installs the migrated tasks, runs the initializers of new globals, constructs new components, then calls
    /// `on_reloaded()`. Actors that were paused because they failed run again.
    pub fn notify(mut self, machine: &mut Machine) -> Outcome {
        machine.replace_tasks(self.tasks);
        if let Some(paused) = &mut machine.world.paused {
            paused.clear();
        }
        let mut errors: Vec<Error> = Vec::new();
        let is_stopped =
            |errors: &[Error]| errors.last().is_some_and(|error| self.is_start || error.stops_everything());
        let made_after = machine.heap().objects_created();
        // Every component exists before any script code can look for it.
        let mut unconstructed = Vec::new();
        for (owner, components) in &self.to_assemble {
            let mut made = Unconstructed::default();
            errors.extend(machine.add_components(owner, components, &mut made).err());
            unconstructed.push(made);
            if !errors.is_empty() {
                break;
            }
        }
        // An initializer sees each global that comes after its own hold its type's start value.
        let program = machine.heap().schema().program().clone();
        for global in self.to_initialize.iter().map(|&position| &program.globals[position]) {
            let reset =
                machine.with_room(|machine| Ok(machine.edit()?.set_global(&global.symbol.name, &global.start)?));
            errors.extend(reset.err());
        }
        match move_values(machine, &self.to_move, made_after, false) {
            Ok(moved) => {
                self.to_initialize.retain(|&position| !moved.globals.contains(&program.globals[position].symbol.name));
                self.report.add(moved.tally);
            }
            Err(error) => errors.push(error),
        }
        for &position in &self.to_initialize {
            if !is_stopped(&errors) {
                errors.extend(machine.initialize_global(position).err());
            }
        }
        for components in unconstructed {
            if !is_stopped(&errors) {
                errors.extend(machine.construct_components(components).err());
            }
        }
        // A value that moves into a new component wins over what its `construct()` has stored there.
        if !self.to_assemble.is_empty() {
            match move_values(machine, &self.to_move, made_after, true) {
                Ok(moved) => self.report.add(moved.tally),
                Err(error) => errors.push(error),
            }
        }
        for object in &self.to_notify {
            if !is_stopped(&errors) && !machine.heap().get(object).is_none() {
                errors.extend(machine.call_hook(object, hooks::ON_RELOADED).err());
            }
        }
        // A handler or a task that failed has stopped none of the above.
        let errors = machine.take_errors().into_iter().chain(errors).flat_map(Error::flatten).collect();
        Outcome { report: self.report, errors }
    }
}
