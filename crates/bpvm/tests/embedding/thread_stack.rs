//! No script overflows the thread's stack, even where the handlers of instructions call each other and never jump.
//!
//! An unoptimised build of these tests is such a one. Each script runs enough instructions in one way to overflow the
//! stack several times over, unless something along that way makes the handlers return.

use std::thread;

use bpvm::{Builder, Context, Vm};

use crate::load;

/// A statement that the linker can neither drop nor merge with its neighbours.
const WORK: &str = "x = (x * 3 + 1) % 1009;";

/// What a script must get for `x`, if it starts at 0 and runs [`WORK`] this many times.
fn after_work(times: usize) -> i64 {
    (0..times).fold(0, |x, _| (x * 3 + 1) % 1009)
}

/// Calls `begin(0)` on the smallest stack that the VM promises to work with.
fn result_of(builder: Builder, source: &str) -> i64 {
    let mut vm = load(builder, source);
    let call = move || vm.call_function("begin", (0,)).unwrap();
    thread::Builder::new().stack_size(2 << 20).spawn(call).unwrap().join().unwrap()
}

#[test]
fn dispatch_is_threaded_unless_the_feature_turns_it_off() {
    let can_thread = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    assert_eq!(bpvm_vm::IS_THREADED, can_thread && !cfg!(feature = "no-threaded-dispatch"));
}

#[test]
fn a_loop() {
    let body = WORK.repeat(30);
    let source = format!("fn begin(start: int) -> int {{ var x = start; for _ in 0..2000 {{ {body} }} return x; }}");
    assert_eq!(result_of(Vm::builder(), &source), after_work(30 * 2000));
}

#[test]
fn straight_code() {
    let source = format!("fn begin(start: int) -> int {{ var x = start; {} return x; }}", WORK.repeat(5000));
    assert_eq!(result_of(Vm::builder(), &source), after_work(5000));
}

#[test]
fn straight_code_that_jumps_over_most_of_itself() {
    let skipped = format!("if x < 0 {{ {} }}", WORK.repeat(3));
    let source =
        format!("fn begin(start: int) -> int {{ var x = start; {} return x; }}", (skipped + WORK).repeat(2500));
    assert_eq!(result_of(Vm::builder(), &source), after_work(2500));
}

#[test]
fn calls_on_the_way_down_and_returns_on_the_way_up() {
    let work = WORK.repeat(30);
    let source = format!(
        "fn dive(start: int, depth: int) -> int {{
             var x = start;
             if depth == 0 {{ return x; }}
             {work}
             x = dive(x, depth - 1);
             {work}
             return x;
         }}
         fn begin(start: int) -> int {{ return dive(start, 5000); }}"
    );
    assert_eq!(result_of(Vm::builder(), &source), after_work(2 * 30 * 5000));
}

#[test]
fn an_event_whose_handlers_are_all_gone() {
    let source = "class Bell { event rung(); }
                  class Ear { fn hear() { } }
                  fn begin(start: int) -> int {
                      let bell = new Bell();
                      let ears: [Ear] = [];
                      for _ in 0..3000 { let ear = new Ear(); bell.rung.bind(ear.hear); ears.push(ear); }
                      for ear in ears { ear.destroy(); }
                      bell.rung.emit();
                      return ears.len();
                  }";
    assert_eq!(result_of(Vm::builder(), source), 3000);
}

#[test]
fn calls_that_nest_through_rust() {
    let builder = Vm::builder()
        .function("back", |cx: &mut Context, x: i64, depth: i64| cx.call_function::<i64>("dive", (x, depth)));
    let work = WORK.repeat(40);
    let source = format!(
        "fn dive(start: int, depth: int) -> int {{
             var x = start;
             if depth == 0 {{ return x; }}
             {work}
             return back(x, depth - 1);
         }}
         fn begin(start: int) -> int {{ return dive(start, 100); }}"
    );
    assert_eq!(result_of(builder, &source), after_work(40 * 100));
}

#[test]
fn calls_that_nest_through_the_library() {
    let work = WORK.repeat(40);
    let source = format!(
        "var total = 0;
         var depth = 0;
         class Diver {{
             fn dive() {{
                 var x = total;
                 {work}
                 total = x;
                 depth += 1;
                 if depth < 100 {{ self.call(\"dive\", []); }}
             }}
         }}
         fn begin(start: int) -> int {{ new Diver().dive(); return total; }}"
    );
    assert_eq!(result_of(Vm::builder(), &source), after_work(40 * 100));
}
