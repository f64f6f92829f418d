//! Events and tasks.

use bpvm::{ErrorKind, Task, Vm};

use crate::{fails, load};

const DOOR: &str = "
var heard: [string];
class Door {
    event opened(by: string, force: float);
    fn log(by: string, force: float) { heard.push(\"log {by} {force}\"); }
    async fn watch() { let by = await opened; heard.push(\"saw {by}\"); }
}
fn count(n: int) { }
async fn sleep(seconds: float = 1.0) -> [int] { await delay(seconds); return []; }
async fn fail() { await sleep(); error(\"jammed\"); }
async fn order() { await fail(); }
async fn follow(task: Task) { await task; heard.push(\"over\"); }";

fn heard(vm: &Vm) -> Vec<String> {
    vm.global("heard").unwrap()
}

#[test]
fn host_binds_and_emits() {
    let mut vm = load(Vm::builder(), DOOR);
    let door = vm.create("Door").unwrap();
    let log = vm.bound_method::<(String, f64), ()>(&door, "log").unwrap();
    vm.bind(&door, "opened", &log).unwrap();
    let watch: Task = vm.call(&door, "watch", ()).unwrap();
    vm.emit(&door, "opened", ("cook", 2)).unwrap();
    vm.unbind(&door, "opened", &log).unwrap();
    vm.emit(&door, "opened", ("guard", 1.0)).unwrap();
    assert_eq!(heard(&vm), ["log cook 2.0", "saw cook"]);
    assert!(!watch.is_running(&vm));
}

#[test]
fn misused_events_are_refused() {
    let mut vm = load(Vm::builder(), DOOR);
    let (door, count) = (vm.create("Door").unwrap(), vm.function::<(i64,), ()>("count").unwrap());
    let sleep = vm.function::<(f64,), Task>("sleep").unwrap();
    fails(vm.emit(&door, "closed", ()), ErrorKind::NotFound, "no event `closed`");
    fails(vm.emit(&door, "opened", ("cook",)), ErrorKind::Type, "takes 2 arguments");
    fails(vm.emit(&door, "opened", (1, 2)), ErrorKind::Type, "`string`");
    fails(vm.bind(&door, "opened", &count), ErrorKind::Type, "`fn(int)`");
    fails(vm.bind(&door, "opened", &sleep), ErrorKind::Type, "`async fn(float) -> [int]`");
    fails(vm.get::<bpvm::Value>(&door, "opened"), ErrorKind::NotFound, "no property");
}

#[test]
fn host_starts_passes_and_cancels_tasks() {
    let mut vm = load(Vm::builder(), DOOR);
    let sleep: Task = vm.call_function("sleep", ()).unwrap();
    vm.call_function::<()>("follow", (&sleep,)).unwrap();
    assert!(vm.has_work() && !sleep.is_running(&load(Vm::builder(), DOOR)));
    sleep.cancel(&mut vm).unwrap();
    assert_eq!(heard(&vm), ["over"]);
    assert!(!vm.has_work());
}

#[test]
fn failing_task_ends_alone_with_a_trace_through_its_awaits() {
    let mut vm = load(Vm::builder(), DOOR);
    let order: Task = vm.call_function("order", ()).unwrap();
    let other: Task = vm.call_function("sleep", (2.0,)).unwrap();
    vm.call_function::<()>("follow", (&order,)).unwrap();
    let errors = vm.step(1.0);
    let traces: Vec<Vec<_>> = errors.iter().map(|error| error.trace().map(|frame| frame.function).collect()).collect();
    assert_eq!(traces, [["fail", "order"]]);
    assert_eq!((order.is_running(&vm), other.is_running(&vm), heard(&vm)), (false, true, vec!["over".into()]));
}

#[test]
fn ended_tasks_give_their_memory_back() {
    let source = "async fn hold() { let big = [0; 1000]; await delay(1e9); print(big); }
        fn churn() { for _ in 0..2000 { (async hold()).cancel(); } }";
    let mut vm = load(Vm::builder().heap_limit(1 << 20), source);
    vm.call_function::<()>("churn", ()).unwrap();
    assert!(!vm.has_work());
}

#[test]
fn full_heap_refuses_a_task_and_keeps_the_others() {
    let source = "var woke = 0; var began = 0;
        async fn inner(n: int) { await next_frame(); woke += 1; }
        async fn outer(n: int) { await inner(n); }
        fn flood() { while true { async outer(began); began += 1; } }";
    let mut vm = load(Vm::builder().heap_limit(1 << 20), source);
    fails(vm.call_function::<()>("flood", ()), ErrorKind::Memory, "");
    assert!(vm.step(0.1).is_empty());
    assert_eq!(vm.global::<i64>("woke").unwrap(), vm.global::<i64>("began").unwrap());
}
