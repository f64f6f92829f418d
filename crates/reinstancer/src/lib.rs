//! Changes the program under live objects.
//!
//! A reload is a series of steps, each of which can be run alone:
//!
//! 1. [`Plan::new`] compares two compiled programs by name. It needs no heap.
//! 2. [`prepare`] builds every new body and container beside the old ones. It may fail, and changes nothing.
//! 3. [`Prepared::apply`] swaps them in. It cannot fail, and runs no script code.
//! 4. [`Applied::notify`] moves values in and out of structs and components, and runs new globals' initializers, new
//!    components' `construct()`, and `on_reloaded()`.
//! 5. The [`Report`] says what changed.
//!
//! The rules for values are all in `convert`. It works on self-describing values and knows nothing of where they came
//! from, so it serves instances, globals, containers, waiting calls, parked values and [saves](restore) alike.
//!
//! This crate is internal to `bpvm`, and its API may change in any release.

#![forbid(unsafe_code)]

mod carry;
mod components;
mod convert;
mod mapping;
mod moves;
mod notify;
mod objects;
mod pairing;
mod plan;
mod prepare;
mod report;
mod save;
mod tasks;
mod translation;

use std::sync::Arc;

use bpvm_bytecode::Program;
use bpvm_vm::{Error, Machine};
pub use notify::{Applied, Outcome};
pub use plan::{Change, Edit, Names, Options, Path, Plan, Rename, pair, surviving_type};
pub use prepare::{Prepared, prepare};
pub use report::{Effect, Line, Report};
pub use save::{MissingGlobals, SaveError, restore, save};

/// Makes `program` the machine's program. If it fails, nothing has changed.
pub fn reload(machine: &mut Machine, program: Arc<Program>, options: &Options) -> Result<Outcome, Error> {
    Ok(apply(machine, program, options)?.notify(machine))
}

/// [`reload`], up to the point where script code would run.
pub fn apply(machine: &mut Machine, program: Arc<Program>, options: &Options) -> Result<Applied, Error> {
    let plan = Plan::new(machine.heap().schema().program().clone(), program, options);
    machine.with_room(|machine| Ok(prepare(machine, &plan)?.apply()))
}

/// The report that [`reload`] would give now. Nothing changes.
pub fn preview(machine: &mut Machine, program: Arc<Program>, options: &Options) -> Result<Report, Error> {
    let plan = Plan::new(machine.heap().schema().program().clone(), program, options);
    machine.with_room(|machine| Ok(prepare(machine, &plan)?.abandon()))
}

/// Runs one level of a recursion that only the data bounds, such as through structs that hold each other as `any`.
#[inline]
fn recurse<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}
