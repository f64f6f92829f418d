//! Execution: the linker, the interpreter, the library and the world.
//!
//! Bytecode names its members. At a function's first call, `link` looks the names up and makes the `ir`, and from that
//! the executable instructions that `exec` runs. Those call Rust for what is in `runtime` and `library`. All linked
//! code is a cache, and an [edit](Machine::edit) drops the part that it makes wrong.
//!
//! This crate is internal to `bpvm`, and its API may change in any release.

mod class_index;
mod components;
mod containment;
mod debugging;
mod editing;
mod error;
#[allow(unsafe_code)]
mod exec;
mod frame;
mod initializers;
mod library;
mod link;
mod machine;
mod members;
mod meter;
mod op;
pub mod profiler;
mod random;
mod runtime;
mod tasks;
mod turn_fuel;
mod world;

use bpvm_ir as ir;
pub use components::Unconstructed;
pub use debugging::{Event, Observer};
pub use editing::{Editing, ReloadWork};
pub use error::{Error, ErrorDetails, ErrorKind, TraceFrame};
pub use exec::IS_THREADED;
pub use exec::inbound::{Arguments, Target};
pub use exec::inspection::{CallId, RunningCall};
pub use exec::outbound::{Args, Call, Done, NativeFunction};
pub use link::Jit;
pub use machine::{Config, FormerNames, Machine, NativeFunctions, Output};
pub use members::{find_declaration, find_method, find_property, widen};
pub use meter::Interrupt;
pub use random::Random;
pub use tasks::{
    Arm, AwaitSite, Awaiting, Calls, History, LastRun, Stall, SuspendedAt, TaskId, TaskList, TaskSelection, TaskState,
    Tasks, WaitingCall, WaitingTask, is_task,
};
pub use world::{Turn, World};
