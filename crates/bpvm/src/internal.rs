//! What the macros and the `bps` command need. None of it is part of the public API: it may change in any release.

#[cfg(feature = "unsound-internals")]
mod machine;

use std::sync::Arc;

pub use bpvm_bytecode::{Constant, HostApi, Program, Symbol, Type, written_name};
pub use bpvm_object::{EnumStorage, Held, Storage, Stress, Variants};

#[cfg(feature = "unsound-internals")]
pub use self::machine::*;
pub use bpvm_vm::ReloadWork;

pub use crate::borrow::{Part, State};
pub use crate::convert::field::{RustField, converted, wrapped};
pub use crate::convert::floats::{floats_in, put_floats, take_floats};
pub use crate::convert::opaque::{OpaqueCodec, Saved, read_opaque, write_opaque};
pub use crate::convert::{Built, Source, Target, other_members};
pub use crate::declarations::read_declarations;
pub use crate::folded::folded;
pub use crate::instances::{Keeper, KeptNames, restore_with_instances};
use crate::load::Scripts;
pub use crate::load::{TakenSources, take_sources};
pub use crate::loader::{check_table_folder, resolve as resolve_import};
pub use crate::native::class::{ClassBuilder, PropertyOptions};
pub use crate::native::members::{MemberOptions, Members, MethodKind, NoMethods, SelfKind};
pub use crate::native::receiver::{ByReference, ByValue, Changed, CopiesReceiver, Owner, Receiver};
pub use crate::native::registry::{About, Registry};
#[cfg(feature = "profiler")]
pub use crate::profile::report::frame_summary;
pub use crate::shared::shared;
use crate::{Builder, Context, Diagnostic, FileLoader, Report, Result};

/// Makes the VM walk the class chain by name on every access and call.
pub fn without_cache(mut builder: Builder) -> Builder {
    builder.config.cache = false;
    builder
}

/// Makes the VM interpret each function and loop this many times before it asks for machine code.
pub fn with_warm_up(mut builder: Builder, passes: u32) -> Builder {
    builder.config.warm_up = Some(passes);
    builder
}

/// Makes the VM link its code as it does for a debugger, with none attached.
pub fn linked_for_debugging(mut builder: Builder) -> Builder {
    builder.config.is_debugged = true;
    builder
}

/// A debugger for a client that has asked `bps dap` to launch a program.
#[cfg(feature = "debugger")]
pub fn launched_debugger(client: bpvm_debugger::Client, launch: bpvm_debugger::Launch) -> crate::Debugger {
    crate::Debugger(Box::new(bpvm_debugger::Debugger::launch(client, launch, crate::debugger::host())))
}

/// Tells the client of such a debugger that its program has ended, or why it never began, and waits until the client leaves.
#[cfg(feature = "debugger")]
pub fn finish_debugger(debugger: crate::Debugger, status: u8, reason: &str) {
    debugger.0.finish(status, reason);
}

/// Whether an editor is attached.
pub fn is_debugged(cx: &Context) -> bool {
    cx.machine.is_debugged()
}

/// Says what a program was compiled from, where the VM has not compiled it itself.
pub fn note_program_input(cx: &Context, program: &Arc<Program>, input: bpvm_compiler::ProgramInput) {
    cx.host().scripts.program_inputs.add(program, input);
}

/// Makes the VM have a host's declarations and none of its code. A call of one of its natives fails with an error that [`needs_host`].
pub fn with_stand_in(mut builder: Builder, api: HostApi) -> Builder {
    builder.registry.stand_in = Some(api);
    builder
}

pub fn needs_host(error: &crate::Error) -> bool {
    matches!(error.detail(), Some(crate::error::Detail::NeedsHost))
}

/// The result of a native as a value, or its error.
#[inline(always)]
pub fn into_result<R: crate::NativeResult>(result: R) -> Result<R::Value> {
    result.into_result()
}

/// Makes the VM collect at every allocation.
pub fn with_gc_stress(builder: Builder) -> Builder {
    with_stress(builder, Stress::Full)
}

/// Makes the VM's collector work at every chance, in one of its ways.
pub fn with_stress(mut builder: Builder, stress: Stress) -> Builder {
    builder.config.stress = stress;
    builder
}

/// Describes the first value on the heap that does not fit the place that holds it, if there is one.
pub fn verify_heap(cx: &Context) -> Result<(), String> {
    cx.heap().verify()
}

/// What the VM's reloads have had to do, in all.
pub fn reload_work(cx: &Context) -> ReloadWork {
    cx.machine.reload_work
}

/// How many times the VM has linked a function.
pub fn links(cx: &Context) -> u64 {
    cx.machine.links()
}

/// The names of the functions that are linked now, and were not yet when [`links`] gave this. A function that is linked
/// in several forms is there once for each.
pub fn linked_since(cx: &Context, links: u64) -> Vec<String> {
    cx.machine.linked_since(links).map(|function| cx.heap().schema().function(function).qualified_name()).collect()
}

/// The declarations that a VM's scripts are compiled against.
pub fn host_api(cx: &Context) -> &HostApi {
    &cx.machine.natives().api
}

/// Compiles a file on the disk, and gives its warnings too.
pub fn compile_file(path: impl AsRef<std::path::Path>, api: &HostApi) -> Result<(Arc<Program>, Vec<Diagnostic>)> {
    let change = crate::load::Change::file(path.as_ref())?;
    let compiled = Scripts::new(Box::new(FileLoader::new())).compile_first(api, change)?;
    Ok((compiled.program, compiled.warnings))
}

/// The bytecode of a program, beside its source.
pub fn disassemble(program: &Program) -> String {
    bpvm_bytecode::disasm::program(program)
}

/// A value as it appears inside another, shortened for a table.
pub fn abridged(cx: &Context, value: &crate::Value) -> Result<String> {
    let value = crate::convert::build(cx.heap(), bpvm_object::TypeId::ANY, value)?;
    Ok(value.quote_start(cx.heap().typing(), bpvm_bytecode::disasm::SHOWN_CHARACTERS))
}

/// Where a class and its ancestors keep the handlers of their events.
pub fn events(class: &crate::Class) -> impl Iterator<Item = crate::Property> + use<> {
    let chain = std::iter::successors(Some(class.clone()), crate::Class::super_class);
    chain.flat_map(|class| class.own_stored()).filter(crate::Property::is_event)
}

/// Whether new objects of a class run the initializer of a property, which a `default` line would prevent.
pub fn runs_initializer(cx: &Context, class: &crate::Class, property: &crate::Property) -> bool {
    let Ok(class) = class.to_ref().id(cx.heap()) else { return false };
    let Ok(property) = property.in_class(cx.heap(), class) else { return false };
    cx.heap().class(class).initializers().iter().any(|initializer| initializer.property == *property.name())
}

/// Loads a file and runs no initializer. Its state is to come from [`initialize`], or from a save.
pub fn load_without_running(cx: &mut Context, path: &std::path::Path) -> Result<bpvm_reinstancer::Applied> {
    cx.apply(crate::load::Change::file(path)?)
}

/// Does the rest of [`Context::load_file`], after [`load_without_running`].
pub fn initialize(cx: &mut Context, loaded: bpvm_reinstancer::Applied) -> Result<()> {
    Report::of(loaded.notify(&mut cx.machine)).without_errors().map(drop)
}

/// The paths of the program's sources.
pub fn source_paths(cx: &Context) -> impl Iterator<Item = &str> {
    cx.heap().schema().program().sources.files().iter().map(|file| file.path())
}

/// Whether a file has been saved, by the rule of [`Context::reload_if_changed`]. Nothing is reloaded. If no load has
/// succeeded, the files are those that the last one tried to read.
pub fn poll_files(cx: &mut Context) -> bool {
    let debugger_stops = cx.debugger_stops();
    cx.host_mut().scripts.poll(debugger_stops).is_some()
}

/// Fails with the first of some errors, if there are any, and attaches the others.
pub fn join_errors(errors: Vec<crate::Error>) -> Result<()> {
    crate::Error::join(errors)
}

/// An error, and then each that was attached to it.
pub fn split_error(error: crate::Error) -> Vec<crate::Error> {
    error.0.flatten().map(crate::Error).collect()
}

/// Whether an error of a call ended only a handler or a task, and not the call. It cannot be relied on if a native has called
/// script and passed the error on, which none of those of `bps` does.
pub fn is_contained(error: &crate::Error) -> bool {
    error.0.is_contained
}

/// A report's lines, as data, and its errors.
pub fn report_parts(report: Report) -> (bpvm_reinstancer::Report, Vec<crate::Error>) {
    (report.changes, report.errors)
}
