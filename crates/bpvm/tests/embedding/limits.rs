//! A sandbox for mods: each limit holds, also inside the library and across Rust, and the VM is usable afterwards.

use std::sync::mpsc;
use std::thread;

use bpvm::{Context, ErrorKind, Value, Vm};

use crate::{fails, load, run};

const MIB: usize = 1 << 20;
const FINE: &str = "fn fine() { assert_eq([\"a\" + string(1)].len(), 1); }";

#[test]
fn fuel_runs_out_and_can_be_refilled() {
    let source = "fn spin() { while true { } }
                  fn stuck(a: int, b: int) -> bool { while true { } }
                  fn sort() { [2, 1].sort_by(stuck); }
                  fn stubborn() { while true { swallow(); } }";
    let builder =
        Vm::builder().fuel(500).function("swallow", |cx: &mut Context| cx.call_function::<()>("spin", ()).is_ok());
    let mut vm = load(builder, &format!("{source}{FINE}"));
    for function in ["spin", "sort", "stubborn"] {
        fails(vm.call_function::<()>(function, ()), ErrorKind::Fuel, "fuel");
        assert_eq!(vm.fuel(), Some(0));
        vm.set_fuel(500);
        run(&mut vm, "fine");
    }
    vm.set_fuel(None);
    assert_eq!(vm.fuel(), None);
}

#[test]
fn the_heap_limit_holds_and_its_garbage_is_reclaimed() {
    let source = "fn hoard() { let all: [string] = []; while true { all.push(\"x\".repeat(10_000)); } }
                  fn repeat() { \"x\".repeat(1 << 40); }
                  fn split() -> [string] { return \"x\".repeat(500_000).chars(); }
                  fn names() { let name = \"x\".repeat(100_000); let all: [Actor] = [];
                               for _ in 0..100 { all.push(new Actor(name: name)); } }
                  fn length(text: string) -> int { return text.len(); }
                  fn fetch() { for _ in 0..20 { assert_eq(big().len(), 600_000); } }";
    let builder = Vm::builder().heap_limit(MIB).function("big", || "x".repeat(600_000));
    let mut vm = load(builder, source);
    for function in ["hoard", "repeat", "split", "names"] {
        fails(vm.call_function::<()>(function, ()), ErrorKind::Memory, "heap");
        vm.actors().iter().for_each(|actor| vm.destroy(actor).unwrap());
        assert_eq!(vm.call_function::<usize>("length", ("y".repeat(MIB / 2),)).unwrap(), MIB / 2);
    }
    run(&mut vm, "fetch");
    fails(vm.call_function::<()>("length", ("y".repeat(2 * MIB),)), ErrorKind::Memory, "heap");
    vm.collect_garbage();
    assert!(vm.heap_bytes() < MIB / 16, "{}", vm.heap_bytes());
}

#[test]
fn waiting_tasks_count_toward_the_heap_limit_until_they_end() {
    let source = "var started = 0;
                  async fn wait(seconds: float) { await delay(seconds); }
                  fn flood() { while true { async wait(float(started) + 1.0); started += 1; } }
                  fn count() -> int { return started; }";
    let mut vm = load(Vm::builder().heap_limit(4 * MIB), &format!("{source}{FINE}"));
    fails(vm.call_function::<()>("flood", ()), ErrorKind::Memory, "heap");
    // A task with a time of its own takes over 200 bytes, of which only a third are on the heap itself.
    let started: usize = vm.call_function("count", ()).unwrap();
    assert!((4 * MIB / 600..4 * MIB / 200).contains(&started), "{started}");
    assert!(vm.step(1e9).is_empty());
    vm.collect_garbage();
    assert!(vm.heap_bytes() < MIB, "{}", vm.heap_bytes());
    run(&mut vm, "fine");
}

#[test]
fn what_was_once_large_gives_its_memory_back() {
    let source = "class Clock { event dawn(); } class Bell { fn ring() { } }
                  let scores: [int: int] = [:]; let clock = new Clock(); var word = \"\";
                  fn emptied() { for i in 0..20_000 { scores[i] = i; } for i in 1..20_000 { scores.remove(i); } }
                  fn cleared() { for i in 0..20_000 { scores[i] = i; } scores.clear(); scores.clear(); }
                  fn cut() { word = \"x\".repeat(1_000_000).slice(0, 200); }
                  fn destroyed() { let keys: [Object: int] = [:];
                                   for _ in 0..20_000 { let key = new Object(); keys[key] = 0; key.destroy(); } }
                  fn dropped() { let own = new Clock(); for _ in 0..20_000 { own.dawn.bind(new Bell().ring); } }";
    let mut vm = load(Vm::builder(), source);
    for function in ["emptied", "cleared", "cut", "destroyed", "dropped"] {
        run(&mut vm, function);
        vm.collect_garbage();
        assert!(vm.heap_bytes() < MIB / 16, "{function}: {}", vm.heap_bytes());
    }
}

#[test]
fn a_string_that_grows_for_ever_reaches_the_heap_limit() {
    let source = "fn grow() { var log = \"\"; while true { log += \"0123456789\"; } }";
    for kibibytes in [300, 500, 700] {
        let mut vm = load(Vm::builder().heap_limit(kibibytes << 10), source);
        fails(vm.call_function::<()>("grow", ()), ErrorKind::Memory, "heap");
    }
}

#[test]
fn strings_that_share_their_bytes_cannot_make_a_sort_endless() {
    let source = "fn sort() { let text = \"a\".repeat(100_000); let all: [string] = [];
                              for i in 0..5000 { all.push(text.slice(i, 100_000)); } all.sort(); }";
    fails(load(Vm::builder().heap_limit(MIB), source).call_function::<()>("sort", ()), ErrorKind::Memory, "heap");
}

#[test]
fn strings_that_share_their_bytes_cannot_make_a_save_that_would_not_restore() {
    let source = "let all: [string] = [];
                  fn keep(count: int) { let text = \"a\".repeat(100_000);
                                        for i in 0..count { all.push(text.slice(i, 100_000)); } }";
    let mut vm = load(Vm::builder().heap_limit(MIB), source);
    vm.call_function::<()>("keep", (3,)).unwrap();
    vm.save(Vec::new()).unwrap();
    vm.call_function::<()>("keep", (100,)).unwrap();
    fails(vm.save(Vec::new()), ErrorKind::Memory, "strings");
}

#[test]
fn the_working_memory_of_a_sort_counts_toward_the_heap_limit() {
    let source = "fn less(a: bool, b: bool) -> bool { return !a && b; }
                  fn sort(count: int) { [true; count].sort_by(less); }";
    let mut vm = load(Vm::builder().heap_limit(MIB), source);
    fails(vm.call_function::<()>("sort", (100_000,)), ErrorKind::Memory, "heap");
    for _ in 0..100 {
        vm.call_function::<()>("sort", (1000,)).unwrap();
    }
}

#[test]
fn call_depth_is_limited_in_script_and_through_rust() {
    let source = "fn dive(n: int) { if n > 1 { dive(n - 1); } } fn bounce() { back(); }";
    let builder = Vm::builder().function("back", |cx: &mut Context| cx.call_function::<()>("bounce", ()));
    let mut vm = load(builder.call_depth_limit(500), source);
    fails(vm.call_function::<()>("dive", (501,)), ErrorKind::Depth, "500");
    fails(vm.call_function::<()>("bounce", ()), ErrorKind::Depth, "100");
    vm.call_function::<()>("dive", (500,)).unwrap();
}

#[test]
fn another_thread_interrupts_a_script() {
    let source = "fn spin() { started(); while true { } }
                  fn library() { let text = \"ab\".repeat(1000); started(); while true { text.split(\"a\"); } }";
    let (sender, started) = mpsc::channel();
    let mut vm = load(Vm::builder().function("started", move || sender.send(())), &format!("{source}{FINE}"));
    let interrupt = vm.interrupt_handle();
    let watchdog = thread::spawn(move || started.iter().for_each(|()| interrupt.request()));
    for function in ["spin", "library"] {
        fails(vm.call_function::<()>(function, ()), ErrorKind::Interrupted, "interrupted");
        run(&mut vm, "fine");
    }
    drop(vm);
    watchdog.join().unwrap();
}

#[test]
fn an_interrupt_handle_outlasts_loads_and_can_be_cancelled() {
    let mut vm = Vm::builder().build().unwrap();
    let interrupt = vm.interrupt_handle();
    vm.load_source("test.bps", "fn count() { for i in 0..20_000 { } }").unwrap();
    interrupt.request();
    fails(vm.call_function::<()>("count", ()), ErrorKind::Interrupted, "interrupted");
    interrupt.request();
    interrupt.cancel();
    run(&mut vm, "count");
}

/// Each of these values takes a few megabytes, and stands for a terabyte of text.
const SHARED: &str = r#"fn vast() -> [string] { return ["x".repeat(4_000_000); 250_000]; }
                        fn equal() -> bool { let pair = [vast(), vast()]; started(); return pair[0] == pair[1]; }
                        fn contains() -> bool { let list = [vast()]; let one = vast(); started(); return list.contains(one); }
                        fn asserted() { let pair = [vast(), vast()]; started(); assert_eq(pair[0], pair[1]); }"#;

#[test]
fn fuel_and_interrupts_end_a_vast_comparison() {
    let (sender, started) = mpsc::channel();
    let mut interrupted = load(Vm::builder().function("started", move || sender.send(())), SHARED);
    let interrupt = interrupted.interrupt_handle();
    let watchdog = thread::spawn(move || {
        for () in started {
            // A request that comes early is met as well, only not inside the comparison.
            thread::sleep(std::time::Duration::from_millis(20));
            interrupt.request();
        }
    });
    let mut metered = load(Vm::builder().function("started", || ()), SHARED);
    for function in ["equal", "contains", "asserted"] {
        fails(interrupted.call_function::<Value>(function, ()), ErrorKind::Interrupted, "interrupted");
        metered.set_fuel(1_000);
        fails(metered.call_function::<Value>(function, ()), ErrorKind::Fuel, "comparing");
    }
    drop(interrupted);
    watchdog.join().unwrap();
}

#[test]
fn a_plain_comparison_or_sort_needs_no_fuel_of_its_own() {
    let source = "fn check() {
                      assert([0; 20_000] == [0; 20_000]);
                      let long = \"x\".repeat(100_000);
                      let all = [long + \"b\"; 2_000];
                      all[7] = long + \"c\";
                      all[9] = long + \"a\";
                      all.sort();
                      assert(all[0].ends_with(\"a\") && all[1].ends_with(\"b\") && all[1_999].ends_with(\"c\"));
                  }";
    run(&mut load(Vm::builder().fuel(10), source), "check");
}

#[test]
fn a_copy_for_rust_is_no_larger_than_the_heap_may_be() {
    let builder = Vm::builder().heap_limit(MIB).function("count", |all: Vec<Vec<String>>| all.len());
    let source = "fn pass(bytes: int, n: int) {
                      let row = [\"x\".repeat(bytes); n];
                      let all: [[string]] = [];
                      for _ in 0..n { all.push(row); }
                      assert_eq(count(all), n);
                  }";
    let mut vm = load(builder, source);
    vm.call_function::<()>("pass", (1_000, 10)).unwrap();
    for (bytes, n) in [(100_000, 10), (0, 10_000)] {
        fails(vm.call_function::<()>("pass", (bytes, n)), ErrorKind::Memory, "a copy for Rust");
    }
}

#[test]
fn a_budget_collects_ahead_of_need() {
    let source = "fn litter() { let _ = [0; 100_000]; let _ = [0; 1]; }";
    let mut vm = load(bpvm::internal::with_stress(Vm::builder(), bpvm::internal::Stress::Off), source);
    run(&mut vm, "litter");
    let littered = vm.heap_bytes();
    assert!(littered > 800_000);
    vm.collect_garbage_for(std::time::Duration::ZERO);
    assert_eq!(vm.heap_bytes(), littered);
    vm.collect_garbage_for(std::time::Duration::MAX);
    assert!(vm.heap_bytes() < littered - 800_000);
}
