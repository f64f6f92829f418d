//! Errors that end only a handler or a task, and how the host gets them.

use bpvm::{Context, Error, ErrorKind, Handle, Task, Vm};

use crate::{fails, load};

const BELL: &str = r#"
var heard = 0;
class Bell { event rung(); }
let bell = new Bell();
fn a() { error("a"); }
fn b() { error("b"); }
fn count() { heard += 1; }
fn wire(bad: fn()) { bell.rung.bind(a); bell.rung.bind(bad); bell.rung.bind(count); }
fn ring() { bell.rung.emit(); heard += 10; }
async fn sleep() { await delay(9.0); }
async fn follow(task: Task) { await task; error("follower"); }
"#;

fn bell(builder: bpvm::Builder, more: &str) -> Vm {
    let mut vm = load(builder, &format!("{BELL} {more}"));
    vm.call_function::<()>("begin", ()).unwrap();
    vm
}

fn messages(error: &Error) -> Vec<String> {
    std::iter::once(error.message().to_owned()).chain(error.others().map(|other| other.message().to_owned())).collect()
}

fn heard(vm: &Vm) -> i64 {
    vm.global("heard").unwrap()
}

#[test]
fn every_kind_of_call_finishes_and_then_returns_its_errors() {
    let more = "fn begin() { wire(b); }
        class Noisy {
            @setter(set_level) var level = 0;
            fn set_level(value: int) { ring(); }
            override fn on_destroyed() { ring(); }
        }
        class Loud { override fn construct() { ring(); } }";
    let mut vm = bell(Vm::builder(), more);
    let (noisy, bell) = (vm.create("Noisy").unwrap(), vm.global::<Handle>("bell").unwrap());
    let errors = [
        vm.call_function::<()>("ring", ()).unwrap_err(),
        vm.set(&noisy, "level", 1).unwrap_err(),
        vm.destroy(&noisy).unwrap_err(),
        vm.create("Loud").unwrap_err(),
        vm.load_source("more.bps", "fn one() -> int { ring(); return 1; } let p = one();").unwrap_err(),
        vm.emit(&bell, "rung", ()).unwrap_err(),
    ];
    errors.iter().for_each(|error| assert_eq!(messages(error), ["a", "b"]));
    assert_eq!((heard(&vm), vm.global::<i64>("p").unwrap()), (56, 1));
    assert!(errors[0].to_string().ends_with("a (and 1 more)") && errors[0].render(false).contains(": b\n"));

    let sleep: Task = vm.call_function("sleep", ()).unwrap();
    (0..2).for_each(|_| vm.call_function::<()>("follow", (&sleep,)).unwrap());
    assert_eq!(messages(&sleep.cancel(&mut vm).unwrap_err()), ["follower", "follower"]);
    assert!(vm.step(1.0).is_empty());
}

#[test]
fn a_frame_returns_its_errors_in_order() {
    let more = r#"class Ringer extends Actor { override fn tick(dt: float) { ring(); error("tick"); } }
        fn begin() { wire(b); new Ringer(); new Ringer(); }"#;
    let mut vm = bell(Vm::builder(), more);
    assert_eq!(Vec::from_iter(vm.step(1.0).iter().map(Error::message)), ["a", "b", "tick", "a", "b", "tick"]);
    assert_eq!(heard(&vm), 22);
}

#[test]
fn a_handlers_trace_has_the_calls_that_await_its_emitter() {
    let more = "async fn inner() { await next_frame(); ring(); } async fn outer() { await inner(); }
        fn begin() { bell.rung.bind(a); async outer(); }";
    let errors = bell(Vm::builder(), more).step(1.0);
    let traces: Vec<Vec<_>> = errors.iter().map(|error| error.trace().map(|frame| frame.function).collect()).collect();
    assert_eq!(traces, [["a", "ring", "inner", "outer"]]);
}

#[test]
fn a_panic_in_a_handler_ends_only_that() {
    let mut vm = bell(Vm::builder().function("explode", || -> () { panic!("boom") }), "fn begin() { wire(explode); }");
    let error = vm.call_function::<()>("ring", ()).unwrap_err();
    assert_eq!(Vec::from_iter(error.others().map(|other| other.kind())), [ErrorKind::Panic]);
    assert_eq!(heard(&vm), 11);
}

#[test]
fn a_native_gets_only_the_errors_of_its_own_call() {
    let errors_of_ring = |cx: &mut Context| messages(&cx.call_function::<()>("ring", ()).unwrap_err()).len() as i64;
    let more = "fn begin() { wire(b); } fn both() { ring(); heard = errors_of_ring(); }";
    let mut vm = bell(Vm::builder().function("errors_of_ring", errors_of_ring), more);
    assert_eq!(messages(&vm.call_function::<()>("both", ()).unwrap_err()), ["a", "b"]);
    assert_eq!(heard(&vm), 2);
}

#[test]
fn a_limit_ends_the_emitter_and_is_the_error_that_is_returned() {
    for (body, kind) in
        [("while true { }", ErrorKind::Fuel), ("bad();", ErrorKind::Depth), ("print([0; 1000000]);", ErrorKind::Memory)]
    {
        let in_handler = format!("fn bad() {{ {body} }} fn begin() {{ wire(bad); }}");
        let in_task = format!(
            "fn bad() {{ {body} }} async fn on(action: fn()) {{ await bell.rung; action(); }}
            fn begin() {{ async on(a); async on(bad); async on(count); }}"
        );
        for more in [in_handler, in_task] {
            let mut vm = bell(Vm::builder().fuel(100_000).heap_limit(1 << 20), &more);
            let error = fails(vm.call_function::<()>("ring", ()), kind, "");
            assert_eq!((&messages(&error)[1..], heard(&vm)), (&["a".to_owned()][..], 0));
        }
    }
}

#[test]
fn errors_past_a_bound_are_only_counted() {
    let mut vm = bell(Vm::builder(), "fn begin() { wire(b); } fn peal() { for _ in 0..20000 { ring(); } }");
    let all = messages(&vm.call_function::<()>("peal", ()).unwrap_err());
    let (summary, listed) = all.split_last().unwrap();
    assert!(listed.len() < 20_000 && summary.contains(&format!(" {} more", 40_000 - listed.len())), "{summary}");
    assert_eq!(heard(&vm), 220_000);
}

#[test]
fn the_hosts_emit_skips_what_is_unbound_meanwhile() {
    let more = "fn swap() { bell.rung.unbind(swap); bell.rung.unbind(a); bell.rung.bind(b); }
        fn begin() { bell.rung.bind(swap); bell.rung.bind(a); bell.rung.bind(count); }";
    let mut vm = bell(Vm::builder(), more);
    let bell: Handle = vm.global("bell").unwrap();
    vm.emit(&bell, "rung", ()).unwrap();
    assert_eq!(heard(&vm), 1);
}
