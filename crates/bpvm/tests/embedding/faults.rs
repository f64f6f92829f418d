//! Errors and panics: what they say, and that the VM goes on.

use std::cell::Cell;
use std::error::Error as _;
use std::num::ParseIntError;

use bpvm::{Context, ErrorKind, Vm, internal};

use crate::lifetimes::{Tracked, alive};
use crate::{fails, load, run};

thread_local! {
    static IS_BROKEN: Cell<bool> = const { Cell::new(false) };
}

#[derive(Default, bpvm::Native)]
struct Sound {
    _tracked: Tracked,
}

#[derive(bpvm::Native)]
#[bpvm(extends = Sound)]
struct Fragile {
    #[bpvm(property)]
    uses: i64,
}

impl Default for Fragile {
    fn default() -> Self {
        assert!(!IS_BROKEN.get(), "in Default");
        Self { uses: 0 }
    }
}

impl Drop for Fragile {
    fn drop(&mut self) {
        assert!(self.uses < 100, "in Drop");
    }
}

#[bpvm::methods]
impl Fragile {
    fn snap(&mut self) {
        self.uses += 1;
        panic!("snapped after {} uses", self.uses);
    }
}

#[test]
fn a_natives_error_is_the_source_of_a_script_error() {
    let builder = Vm::builder().function("parse", |text: String| text.parse::<i64>());
    let mut vm = load(builder, "fn read(text: string) -> int {\n    return parse(text);\n}");
    assert_eq!(vm.call_function::<i64>("read", ("12",)).unwrap(), 12);
    let error = fails(vm.call_function::<i64>("read", ("x",)), ErrorKind::Native, "invalid digit");
    assert!(error.source().unwrap().is::<ParseIntError>());
    assert_eq!(error.to_string(), "test.bps:2:12: invalid digit found in string");
}

#[test]
fn a_trace_goes_through_rust_and_back() {
    let builder = Vm::builder().function("relay", |cx: &mut Context| cx.call_function::<()>("inner", ()));
    let mut vm = load(builder, "fn outer() { relay(); }\nfn inner() { error(\"deep\"); }");
    let error = fails(vm.call_function::<()>("outer", ()), ErrorKind::Script, "deep");
    let trace: Vec<_> = error.trace().map(|frame| frame.to_string()).collect();
    assert_eq!(trace, ["inner at test.bps:2:14", "relay (native)", "outer at test.bps:1:14"]);
}

#[test]
fn a_native_can_recover_from_a_failed_call() {
    let builder = Vm::builder().function("attempt", |cx: &mut Context| cx.call_function::<()>("fail", ()).is_ok());
    let source = "fn fail() { let a = [1]; a[1] = 2; }
                  fn check() { let kept = [\"a\" + string(1)]; assert(!attempt()); assert_eq(kept, [\"a1\"]); }";
    run(&mut load(internal::with_gc_stress(builder), source), "check");
}

#[test]
fn a_panicking_native_leaves_the_vm_sound() {
    let source = "fn use_up(f: Fragile) { let list = [new Fragile()]; f.snap(); }";
    let mut vm = load(Vm::builder().class::<Fragile>(), source);
    let fragile = vm.create("Fragile").unwrap();
    let error = fails(vm.call_function::<()>("use_up", (&fragile,)), ErrorKind::Panic, "snapped after 1 uses");
    assert!(error.trace().any(|frame| frame.function == "use_up"));
    vm.collect_garbage();
    fails(vm.call::<()>(&fragile, "snap", ()), ErrorKind::Panic, "snapped after 2 uses");
    assert_eq!(vm.get::<i64>(&fragile, "uses").unwrap(), 2);
    drop(vm);
    assert_eq!(alive(), 0);
}

#[test]
fn a_panic_in_default_or_drop_leaks_nothing() {
    let mut vm = load(Vm::builder().class::<Fragile>(), "fn make() { new Fragile(uses: 100); }");
    vm.collect_garbage();
    let defaults = alive();
    IS_BROKEN.set(true);
    fails(vm.create("Fragile"), ErrorKind::Panic, "`Default`");
    fails(vm.call_function::<()>("make", ()), ErrorKind::Panic, "`Default`");
    IS_BROKEN.set(false);
    run(&mut vm, "make");
    vm.collect_garbage();
    assert_eq!(alive(), defaults);
}

#[test]
fn a_compile_error_lists_every_diagnostic() {
    let mut vm = Vm::builder().build().unwrap();
    let source = "fn a() { missing(); }\nfn b() -> int { return true; }";
    let error = fails(vm.load_source("bad.bps", source), ErrorKind::Compile, "(and 1 more)");
    let places = error.diagnostics().iter().map(|found| (found.code(), found.location().unwrap().to_string()));
    let expected = [("unknown-name", "bad.bps:1:10".to_owned()), ("type-mismatch", "bad.bps:2:24".to_owned())];
    assert_eq!(places.collect::<Vec<_>>(), expected);
}

/// A panic's payload, which panics again when it is dropped.
struct Spiteful;

impl Drop for Spiteful {
    fn drop(&mut self) {
        panic!("again");
    }
}

#[derive(Default, bpvm::Native)]
struct Trap {
    #[bpvm(property)]
    is_armed: bool,
}

impl Drop for Trap {
    fn drop(&mut self) {
        if self.is_armed {
            std::panic::panic_any(Spiteful);
        }
    }
}

#[test]
fn a_panic_whose_payload_panics_is_contained_too() {
    let builder = Vm::builder().class::<Trap>().function("spite", || -> i64 { std::panic::panic_any(Spiteful) });
    let mut vm = load(builder, "fn f() { new Trap(is_armed: true); spite(); }");
    fails(vm.call_function::<()>("f", ()), ErrorKind::Panic, "panicked");
    vm.collect_garbage();
    vm.load_source("test.bps", "fn f() { }").unwrap();
}
