//! The public API, used as a game would use it.

#![forbid(unsafe_code)]

mod calls;
mod classes;
mod closures;
mod containment;
mod conversions;
mod declarations;
mod defined;
mod definitions;
mod edits;
mod engine_types;
mod faults;
mod fields;
mod folded;
mod frames;
mod host_saves;
mod instances;
mod lifetimes;
mod limits;
mod loading;
mod machine_arithmetic;
mod machine_code;
mod members;
mod modules;
mod opaque;
mod optionals;
mod profiling;
mod promises;
mod reflection;
mod reloading;
mod shared;
mod tasks;
mod thread_stack;
mod turns;
mod value_methods;
mod values;
mod variants;

use std::fmt::Debug;

use bpvm::{Builder, Error, ErrorKind, Result, Vm};

/// A VM with `source` loaded as `test.bps`.
#[track_caller]
fn load(builder: Builder, source: &str) -> Vm {
    let mut vm = builder.build().unwrap();
    vm.load_source("test.bps", source).unwrap();
    vm
}

/// Runs a script function that checks itself with `assert`.
#[track_caller]
fn run(vm: &mut Vm, function: &str) {
    vm.call_function::<()>(function, ()).unwrap();
}

/// Asserts that `result` is an error of this kind, whose message has these words.
#[track_caller]
fn fails<T: Debug>(result: Result<T>, kind: ErrorKind, words: &str) -> Error {
    let error = result.unwrap_err();
    assert!(error.kind() == kind && error.message().contains(words), "{:?}: {error:?}", error.kind());
    error
}

/// Without them, most faults in the compiler, the linker and the collector would pass unseen.
#[test]
fn self_checks_are_on_in_every_test_but_those_of_a_release_build() {
    assert_eq!(bpvm_bytecode::SELF_CHECKS, cfg!(debug_assertions));
}
