//! Applies a plan to a live heap.
//!
//! - `scope` decides which objects and tasks an edit concerns.
//! - `continuity` says which classes and types keep their ids, so that objects and linked code go on referring to them.
//! - `prepare` stages the new program, and has `objects` and `tasks` build every new value beside the old one.
//! - `migrator` takes one object through the conversions, for a reload and for a restore alike.
//! - `transaction` begins and commits the change, and lists what the heap has to take on trust.
//! - `notify` runs after the commit. It makes the `moves` into and out of structs and components, and runs script code.
//! - `derived` is the part of that which computes what is `@derived` again.

pub(crate) mod components;
mod continuity;
mod derived;
mod initializers;
pub(crate) mod migrator;
mod moves;
mod notify;
pub(crate) mod objects;
pub(crate) mod prepare;
mod scope;
pub(crate) mod tasks;
#[allow(unsafe_code)]
pub(crate) mod transaction;

pub use notify::{Applied, Outcome};
pub use prepare::{Prepared, prepare};
