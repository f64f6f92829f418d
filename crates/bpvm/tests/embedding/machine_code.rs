//! Machine code: when it is made and dropped, and what happens round it when a call fails, is stopped or goes deep.

#![cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]

use std::sync::mpsc;
use std::thread;

use bpvm::{Builder, Context, ErrorKind, Jit, Vm, internal};

use crate::{fails, load, run};

fn always() -> Builder {
    Vm::builder().jit(Jit::Always)
}

/// It asks for machine code at once, and does not wait for it.
fn in_the_background() -> Builder {
    internal::with_warm_up(Vm::builder().jit(Jit::On), 0)
}

fn compilations(cx: &mut Context) -> u64 {
    internal::machine(cx).compilations()
}

/// A function that takes the compiler a while, and adds `amount` to its argument 200 times.
fn slow_to_compile(amount: i64) -> String {
    let work = format!("if x % 1000003 != -1 {{ x += {amount}; }}").repeat(200);
    format!("fn work(start: int) -> int {{ var x = start; {work} return x; }}")
}

#[test]
fn the_setting_says_what_is_compiled() {
    let compiled = [Jit::Off, Jit::On, Jit::Always].map(|jit| {
        let mut vm = load(Vm::builder().jit(jit), "fn cold() { }  fn once() -> int { return 1; }");
        assert_eq!(vm.call_function::<i64>("once", ()).unwrap(), 1);
        compilations(&mut vm)
    });
    assert_eq!(compiled, [0, 0, 1]);
}

#[test]
fn a_hot_loop_is_entered_in_the_middle_of_its_call() {
    let builder = Vm::builder().jit(Jit::On).function("is_compiled", |cx: &mut Context| compilations(cx) > 0);
    let source = r#"
        fn main() {
            let names = ["kept"];
            var turns = 0;
            var half = 0.0;
            var more = 10;
            while more > 0 {
                turns += 1;
                half += 0.5;
                if is_compiled() { more -= 1; }
            }
            assert_eq(half * 2.0, float(turns));
            assert_eq(names, ["kept"]);
        }"#;
    run(&mut load(builder, source), "main");
}

#[test]
fn a_native_that_panics_is_an_error_with_a_trace() {
    let builder = always().function("check", |n: i64| assert!(n < 3, "too many"));
    let source = "class Bell { event rung(n: int); }
                  fn deep(n: int, levels: int) -> int { if levels == 0 { check(n); return n; } return deep(n, levels - 1) + 1; }
                  fn hear(n: int) { deep(n, 5); }
                  var total = 0.0;
                  fn ring() {
                      let bell = new Bell();
                      bell.rung.bind(hear);
                      var sum = 0.5;
                      for n in [0, 1, 2, 3, 0] { bell.rung.emit(n); sum += float(n); }
                      total = sum;
                  }";
    let mut vm = load(builder, source);
    for _ in 0..2 {
        let error = fails(vm.call_function::<i64>("deep", (3, 8)), ErrorKind::Panic, "too many");
        assert_eq!(error.trace().filter(|frame| frame.function == "deep").count(), 9);
        // The `emit` goes on, with the locals that machine code had in the processor's registers.
        fails(vm.call_function::<()>("ring", ()), ErrorKind::Panic, "too many");
        assert_eq!(vm.global::<f64>("total").unwrap(), 6.5);
    }
}

#[test]
fn an_interrupt_stops_a_loop_and_a_recursion() {
    let (began, has_begun) = mpsc::sync_channel(1);
    let source = "fn spin() { begin(); while true { } }
                  fn branch(depth: int) { if depth > 0 { branch(depth - 1); branch(depth - 1); } }
                  fn grow() { branch(3); begin(); branch(200); }";
    let mut vm = load(always().function("begin", move || began.send(()).unwrap()), source);
    let interrupt = vm.interrupt_handle();
    let stopper = thread::spawn(move || has_begun.iter().for_each(|()| interrupt.request()));
    for function in ["spin", "grow"] {
        fails(vm.call_function::<()>(function, ()), ErrorKind::Interrupted, "interrupt");
    }
    drop(vm);
    stopper.join().unwrap();
}

#[test]
fn a_limit_that_a_native_sets_stops_the_running_code() {
    let builder = always().function("limit", |cx: &mut Context| cx.set_fuel(5_000));
    let mut vm = load(builder, "var turns = 0;  fn spin() { limit(); while true { turns += 1; } }");
    fails(vm.call_function::<()>("spin", ()), ErrorKind::Fuel, "out of fuel");
    assert_eq!(vm.global::<i64>("turns").unwrap(), 5_001);
}

#[test]
fn a_reload_while_a_function_is_being_compiled_never_runs_the_old_code() {
    let mut vm = in_the_background().build().unwrap();
    for amount in 1..=8 {
        vm.load_source("test.bps", &slow_to_compile(amount)).unwrap();
        assert_eq!(vm.call_function::<i64>("work", (0,)).unwrap(), 200 * amount);
    }
    // The thread takes its jobs in order, so once the last is done, all the stale ones have had their chance.
    while compilations(&mut vm) == 0 {
        assert_eq!(vm.call_function::<i64>("work", (0,)).unwrap(), 200 * 8);
    }
    assert_eq!(vm.call_function::<i64>("work", (1,)).unwrap(), 200 * 8 + 1);
}

#[test]
fn a_vm_can_be_dropped_while_a_function_is_being_compiled() {
    for amount in 1..=4 {
        let mut vm = load(in_the_background(), &slow_to_compile(amount));
        assert_eq!(vm.call_function::<i64>("work", (0,)).unwrap(), 200 * amount);
        assert_eq!(compilations(&mut vm), 0);
    }
}

#[test]
fn an_edit_drops_only_the_machine_code_that_depended_on_it() {
    let program = |amount| {
        let caller = "fn caller() -> int { return work(0) + 1; }  fn other() -> int { return 7; }";
        format!("{} {caller}", slow_to_compile(amount))
    };
    let results = |vm: &mut Vm| ["caller", "other"].map(|name| vm.call_function::<i64>(name, ()).unwrap());
    let mut vm = load(always(), &program(1));
    assert_eq!((results(&mut vm), internal::machine(&mut vm).compiled_now()), ([201, 7], 3));
    vm.load_source("test.bps", &program(2)).unwrap();
    assert_eq!(internal::machine(&mut vm).compiled_now(), 2);
    assert_eq!((results(&mut vm), compilations(&mut vm)), ([401, 7], 4));
}

#[test]
fn a_call_that_is_inlined_for_each_class_follows_edits_to_the_family() {
    let program = |more: &str| {
        format!(
            "class Shape {{ fn sides() -> int {{ return 0; }} }}
             class Square extends Shape {{ override fn sides() -> int {{ return 4; }} }}
             let shapes = [new Shape(), new Square()];
             fn total() -> int {{ var sum = 0; for shape in shapes {{ sum += shape.sides(); }} return sum; }}
             {more}"
        )
    };
    let triangle = |body: &str| {
        program(&format!("class Triangle extends Shape {{ {body} }}  fn add() {{ shapes.push(new Triangle()); }}"))
    };
    let mut vm = load(always(), &program(""));
    let total_after = |vm: &mut Vm, source: String| {
        vm.load_source("test.bps", &source).unwrap();
        vm.call_function::<i64>("total", ()).unwrap()
    };
    assert_eq!(total_after(&mut vm, program("")), 4);
    assert_eq!(total_after(&mut vm, triangle("")), 4);
    run(&mut vm, "add");
    assert_eq!(total_after(&mut vm, triangle("")), 4);
    assert_eq!(total_after(&mut vm, triangle("override fn sides() -> int { return 3; }")), 7);
}

#[test]
fn a_call_that_is_inlined_for_each_class_saves_no_memory() {
    let source = "class Shape { fn is_round() -> bool { return false; } }
        class Disc extends Shape { override fn is_round() -> bool { return true; } }
        let shapes: [Shape] = [new Disc(); 100_000];
        fn keep_round() { shapes.retain(|shape| shape.is_round()); }";
    for jit in [Jit::Off, Jit::Always] {
        let mut vm = load(Vm::builder().jit(jit).heap_limit(1_200_000), source);
        assert_eq!(vm.call_function::<()>("keep_round", ()).unwrap_err().kind(), ErrorKind::Memory);
    }
}

#[test]
fn a_test_for_an_interface_follows_edits_to_an_ancestor() {
    let program = |interfaces: &str| {
        format!(
            "interface A {{ }}  interface B {{ }}  interface C {{ }}  interface D {{ }}
             class Parent implements {interfaces} {{ }}
             class Child extends Parent implements D {{ }}
             let child: Object = new Child();
             fn found() -> string {{ return \"{{child is A}} {{child is B}} {{child as C != none}} {{child is D}}\"; }}"
        )
    };
    let mut vm = load(always(), &program("A"));
    for (interfaces, expected) in
        [("A", "true false false true"), ("C, B", "false true true true"), ("D", "false false false true")]
    {
        vm.load_source("test.bps", &program(interfaces)).unwrap();
        assert_eq!(vm.call_function::<String>("found", ()).unwrap(), expected);
    }
}

#[test]
fn new_objects_follow_their_class_when_it_grows_or_its_defaults_change() {
    let program = |properties: &str, sum: &str| {
        format!(
            "class Box {{ {properties} }}
             fn make() -> [Box] {{ let boxes: [Box] = []; for _ in 0..50 {{ boxes.push(new Box()); }} return boxes; }}
             fn weigh(boxes: [Box]) -> int {{ var sum = 0; for box in boxes {{ sum += {sum}; }} return sum; }}
             var kept: [Box] = [];
             fn fill() {{ kept = make(); }}
             fn total() -> int {{ return weigh(kept); }}"
        )
    };
    let mut vm = always().build().unwrap();
    let versions =
        [("var a = 1;", "box.a", 50), ("var a = 2;", "box.a", 100), ("var a = 2; var b = 3;", "box.a + box.b", 250)];
    for (properties, sum, expected) in versions {
        vm.load_source("test.bps", &program(properties, sum)).unwrap();
        run(&mut vm, "fill");
        assert_eq!(vm.call_function::<i64>("total", ()).unwrap(), expected);
    }
}

/// Machine code may take only a little of the thread's stack, so these calls pass to the interpreter and back many times.
#[test]
fn recursion_goes_exactly_to_the_limit_on_a_small_stack() {
    let source = "struct Wide { var a: int; var b: float; var c: string; var d: int; var e: int; var f: int; }
                  fn dive(depth: int, wide: Wide) -> Wide {
                      if depth == 1 { return wide; }
                      let own = depth * 2;
                      var result = dive(depth - 1, wide);
                      result.f += own - depth * 2 + 1;
                      return result;
                  }
                  fn begin(depth: int) -> int { return dive(depth - 1, Wide(c: \"text\")).f + 2; }";
    let mut vm = load(always().call_depth_limit(100_000), source);
    let dive = move || {
        assert_eq!(vm.call_function::<i64>("begin", (100_000,)).unwrap(), 100_000);
        fails(vm.call_function::<i64>("begin", (100_001,)), ErrorKind::Depth, "limit of 100000");
    };
    thread::Builder::new().stack_size(2 << 20).spawn(dive).unwrap().join().unwrap();
}

#[test]
fn a_native_can_call_back_on_another_stack() {
    let builder = always().call_depth_limit(200_000).function("elsewhere", |cx: &mut Context, depth: i64| {
        stacker::grow(2 << 20, || cx.call_function::<i64>("dive", (depth,)))
    });
    let source = "fn dive(depth: int) -> int { if depth == 0 { return 0; } return dive(depth - 1) + 1; }
                  fn begin() -> int { return dive(10) + elsewhere(150000); }";
    assert_eq!(load(builder, source).call_function::<i64>("begin", ()).unwrap(), 150_010);
}

#[test]
fn a_profile_can_begin_and_end_under_running_machine_code() {
    let builder = always()
        .function("begin_profile", |cx: &mut Context| cx.start_profiling())
        .function("end_profile", |cx: &mut Context| cx.stop_profiling().is_some());
    let source = "fn fib(n: int) -> int { if n < 2 { return n; } return fib(n - 1) + fib(n - 2); }
                  fn main() {
                      for _ in 0..3 {
                          assert_eq(fib(12), 144);
                          begin_profile();
                          assert_eq(fib(13), 233);
                          assert(end_profile());
                      }
                  }";
    run(&mut load(builder, source), "main");
}

#[test]
fn large_frames_fill_the_stack_at_the_same_depth() {
    let fields = String::from_iter((0..300).map(|field| format!("var f{field}: int; ")));
    let source = format!(
        "struct Big {{ {fields} }}
         var depth = 0;
         fn changed(big: Big) -> Big {{ var copy = big; copy.f1 += 1; return copy; }}
         fn dive(big: Big) -> Big {{ depth += 1; let first = changed(big); return changed(dive(changed(first))); }}
         fn begin() {{ dive(Big()); }}"
    );
    let [interpreted, compiled] = [Jit::Off, Jit::Always].map(|jit| {
        let mut vm = load(Vm::builder().jit(jit).call_depth_limit(30_000), &source);
        fails(vm.call_function::<()>("begin", ()), ErrorKind::Depth, "the stack is full");
        vm.global::<i64>("depth").unwrap()
    });
    assert_eq!(compiled, interpreted);
}
