//! Changes the program under live objects.
//!
//! A reload is a series of steps, each of which can be run alone:
//!
//! 1. [`Plan::new`] compares two compiled programs by name. It needs no heap.
//! 2. [`prepare`] builds every new body and container beside the old ones. It may fail, and changes nothing.
//! 3. [`Prepared::apply`] swaps them in. It cannot fail, and runs no script code.
//! 4. [`Applied::notify`] moves values in and out of structs and components, and runs the initializers of new globals
//!    and properties, new components' `construct()`, the initializers of what is `@derived`, and `on_reloaded()`.
//! 5. The [`Report`] says what changed.
//!
//! Each module uses only those above it, which `tests/layers.rs` checks:
//!
//! | Module | Its job |
//! |---|---|
//! | `plan` | Compares two programs. |
//! | `report` | Words the differences, and counts the values that they touched. |
//! | `convert` | Takes one value to a type of the new program. It does not know where the value came from. |
//! | `apply` | Finds every holder of values (objects, globals, closures, tasks, host handles), converts them, and commits. |
//! | `save` | Writes a world as JSON, and restores one as a reload from the saved program to the running one. |
//!
//! This crate is internal to `bpvm`, and its API may change in any release.

mod apply;
mod convert;
mod plan;
mod report;
mod save;
mod stack;

use std::sync::Arc;

pub use apply::{Applied, Outcome, Prepared, prepare};
use bpvm_bytecode::Program;
use bpvm_vm::profiler::Activity;
use bpvm_vm::{Error, Machine};
pub use plan::statements::pair_statements;
pub use plan::{
    Change, Edit, Names, Options, Plan, Relatives, ScopedName, Synonyms, pair, prelude_name, split_member,
    surviving_type,
};
pub use report::{Effect, Line, Report};
pub use save::{MissingGlobals, Save, SaveError, SavedOpaque, save};

/// Makes `program` the machine's program. If it fails, nothing has changed.
pub fn reload(machine: &mut Machine, program: Arc<Program>, options: &Options) -> Result<Outcome, Error> {
    Ok(apply(machine, program, options)?.notify(machine))
}

/// [`reload`], up to the point where script code would run.
pub fn apply(machine: &mut Machine, program: Arc<Program>, options: &Options) -> Result<Applied, Error> {
    let start = machine.begin_activity();
    let plan = plan_for(machine, program, options);
    let applied = machine.with_room(|machine| prepare(machine, &plan, |prepared| prepared.apply()));
    machine.end_activity(Activity::Loader, start);
    applied
}

/// The report that [`reload`] would give now. Nothing changes.
pub fn preview(machine: &mut Machine, program: Arc<Program>, options: &Options) -> Result<Report, Error> {
    let plan = plan_for(machine, program, options);
    machine.with_room(|machine| prepare(machine, &plan, |prepared| prepared.abandon()))
}

fn plan_for(machine: &Machine, program: Arc<Program>, options: &Options) -> Plan {
    let options = Options { former_names: machine.former_names.clone(), ..options.clone() };
    Plan::new(machine.heap().schema().program().clone(), program, &options)
}
