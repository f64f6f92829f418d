//! The script code that runs once a reload stands. An error here is reported, and undoes nothing.

use bpvm_bytecode::{Name, Symbol, hooks};
use bpvm_object::{Object, Root};
use bpvm_vm::{Error, FormerNames, Machine, TaskList, TaskSelection, Unconstructed};
use hashbrown::HashSet;

use super::components::MissingComponents;
use super::moves::{PendingMoves, move_values};
use super::{derived, initializers};
use crate::plan::Plan;
use crate::report::Report;

/// A reload that has been committed, with the work that is left for script code.
#[must_use]
pub struct Applied {
    pub(crate) report: Report,
    /// The positions of the globals that have no value yet.
    pub(crate) to_initialize: Vec<usize>,
    pub(crate) to_assemble: Vec<MissingComponents<Root>>,
    /// The objects with properties that have no value yet, and the names of those.
    pub(crate) to_compute: Vec<(Root, Vec<Name>)>,
    pub(crate) to_move: Vec<PendingMoves>,
    pub(crate) to_notify: Vec<Root>,
    pub(crate) tasks: TaskList,
    pub(crate) former_names: FormerNames,
    /// Whether there was no program before. Then nothing is running that could go on, so the first error ends it.
    pub(crate) is_start: bool,
    /// It is not for the first program, nor for a statement at the prompt. If it is, all that is `@derived` is computed again,
    /// and what an error has paused goes on.
    pub(crate) is_reload: bool,
    /// Globals whose initializers the caller runs itself.
    pub(crate) postponed_globals: HashSet<Name>,
}

/// How a reload went.
#[derive(Debug)]
pub struct Outcome {
    pub report: Report,
    /// The failures of initializers, of `construct()` and of `on_reloaded()`.
    pub errors: Vec<Error>,
    /// The positions of the postponed globals whose initializers are due.
    pub postponed: Vec<usize>,
    /// The globals that a value has moved into from a struct, and that so need no initializer.
    pub filled_globals: Vec<Symbol>,
}

impl Applied {
    /// A reload that has no script code to run but the `on_reloaded()` of some objects.
    pub(crate) fn new(plan: &Plan, report: Report, tasks: TaskList, to_notify: Vec<Root>) -> Self {
        let (to_initialize, to_assemble, to_compute, to_move) = Default::default();
        let is_start = plan.old.sources.files().is_empty() && !plan.options.is_restore;
        let is_reload = !(is_start || plan.options.keeps_derived);
        let (postponed_globals, former_names) = (plan.options.postponed_globals.clone(), plan.former_names.clone());
        Self {
            report,
            tasks,
            former_names,
            to_initialize,
            to_assemble,
            to_compute,
            to_move,
            to_notify,
            is_start,
            is_reload,
            postponed_globals,
        }
    }

    /// Installs the migrated tasks, runs the initializers of new globals and then of new properties and components,
    /// constructs those components, computes what is `@derived`, then calls `on_reloaded()`. Actors and tasks that an error
    /// has paused go on in the next frame.
    pub fn notify(mut self, machine: &mut Machine) -> Outcome {
        machine.replace_tasks(self.tasks);
        let are_needed = !self.former_names.is_empty() && may_name_what_is_gone(machine);
        machine.former_names = if are_needed { self.former_names } else { FormerNames::new() };
        if self.is_reload {
            machine.resume_failed();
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
        let mut filled_globals = Vec::new();
        match move_values(machine, &self.to_move, made_after, false) {
            Ok(moved) => {
                let heap = machine.heap();
                let is_filled =
                    |object: Object<'_>, name: &Name| moved.filled.contains(&(object.serial(), name.clone()));
                if !moved.filled.is_empty() {
                    let globals = program.globals.iter().map(|global| &global.symbol);
                    filled_globals.extend(globals.filter(|global| is_filled(heap.globals(), &global.name)).cloned());
                }
                self.to_initialize
                    .retain(|&position| !is_filled(heap.globals(), &program.globals[position].symbol.name));
                for (object, properties) in self.to_compute.iter_mut().filter(|_| !moved.filled.is_empty()) {
                    properties.retain(|name| !is_filled(heap.object_in(object), name));
                }
                self.report.add(moved.tally);
            }
            Err(error) => errors.push(error),
        }
        let mut to_derive =
            if self.is_reload { derived::postpone_globals(&program, &mut self.to_initialize) } else { Vec::new() };
        let is_postponed =
            |position: &mut usize| self.postponed_globals.contains(&program.globals[*position].symbol.name);
        let postponed =
            self.to_initialize.extract_if(.., is_postponed).chain(to_derive.extract_if(.., is_postponed)).collect();
        for &position in &self.to_initialize {
            if !is_stopped(&errors) {
                errors.extend(machine.initialize_global(position).err());
            }
        }
        for components in initializers::run(machine, &self.to_compute, unconstructed, &mut errors, is_stopped) {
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
        if self.is_reload && !is_stopped(&errors) {
            errors.extend(derived::compute_again(machine, &to_derive));
        }
        for object in &self.to_notify {
            if !is_stopped(&errors) && !machine.heap().get(object).is_none() {
                errors.extend(machine.call_hook(object, hooks::ON_RELOADED).err());
            }
        }
        // A handler or a task that failed has stopped none of the above.
        let errors = machine.take_errors().into_iter().chain(errors).flat_map(Error::flatten).collect();
        Outcome { report: self.report, errors, postponed, filled_globals }
    }
}

/// Whether any value or task may be waiting for a declaration to return.
fn may_name_what_is_gone(machine: &Machine) -> bool {
    let edited = TaskSelection { already_edited: true, ..TaskSelection::default() };
    machine.heap().has_parked() || !machine.select_tasks(&edited).is_empty()
}
