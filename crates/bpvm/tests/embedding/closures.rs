//! Closures and `async` function values that Rust holds.

use bpvm::{Context, ErrorKind, Function, FunctionValue, Task, Vm};

use crate::{fails, load};

fn counter(step: i64) -> String {
    format!("fn counter() -> fn() -> int {{ var count = 0; return || -> int {{ count += {step}; return count; }}; }}")
}

#[test]
fn a_closure_that_only_rust_holds_keeps_its_variables_through_collections_and_edits() {
    let mut vm = load(Vm::builder(), &counter(1));
    let next: Function<(), i64> = vm.call_function("counter", ()).unwrap();
    assert_eq!(next.call(&mut vm, ()).unwrap(), 1);
    vm.collect_garbage();
    vm.load_source("test.bps", &counter(10)).unwrap();
    assert_eq!(next.call(&mut vm, ()).unwrap(), 11);

    vm.load_source("test.bps", "").unwrap();
    fails(next.call(&mut vm, ()), ErrorKind::NotFound, "a reload removed this function");
    vm.load_source("test.bps", &counter(10)).unwrap();
    assert_eq!(next.call(&mut vm, ()).unwrap(), 21);
}

#[test]
fn a_native_calls_the_closure_that_it_is_given() {
    let twice = |cx: &mut Context, body: Function<(i64,)>| body.call(cx, (1,)).and_then(|()| body.call(cx, (2,)));
    let source = "fn total() -> int { var sum = 0; twice(|n| { sum += n; }); return sum; }";
    let mut vm = load(Vm::builder().function("twice", twice), source);
    assert_eq!(vm.call_function::<i64>("total", ()).unwrap(), 3);
}

#[test]
fn a_closure_ends_with_the_object_that_it_uses() {
    let mut vm = load(Vm::builder(), "class Orc { var hp = 3; fn reader() -> fn() -> int { return || hp; } }");
    let orc = vm.create("Orc").unwrap();
    let reader: FunctionValue = vm.call(&orc, "reader", ()).unwrap();
    assert_eq!(reader.call::<i64>(&mut vm, ()).unwrap(), 3);
    vm.destroy(&orc).unwrap();
    fails(reader.call::<i64>(&mut vm, ()), ErrorKind::Destroyed, "destroyed");
}

#[test]
fn the_function_of_a_closure_has_no_name_for_rust() {
    let mut vm = load(Vm::builder(), &counter(1));
    assert_eq!(Vec::from_iter(vm.functions().map(|function| function.name().to_owned())), ["counter"]);
    fails(vm.call_function::<i64>("counter.<closure 1>", ()), ErrorKind::NotFound, "there is no function");
}

#[test]
fn an_async_value_gives_a_task_and_can_handle_an_event() {
    let mut vm = load(
        Vm::builder(),
        "var heard = 0; var held: async fn(int);
         async fn hear(n: int) { await delay(1.0); heard += n; }
         class Bell { event rung(times: int); }",
    );
    let (bell, hear) = (vm.create("Bell").unwrap(), vm.function::<(i64,), Task>("hear").unwrap());
    vm.set_global("held", &hear).unwrap();
    let task: Task = vm.global::<FunctionValue>("held").unwrap().call(&mut vm, (100,)).unwrap();
    assert!(task.is_running(&vm));

    vm.bind(&bell, "rung", &hear).unwrap();
    vm.bind(&bell, "rung", &hear).unwrap();
    vm.emit(&bell, "rung", (1,)).unwrap();
    vm.emit(&bell, "rung", (2,)).unwrap();
    vm.unbind(&bell, "rung", &hear).unwrap();
    vm.emit(&bell, "rung", (4,)).unwrap();
    assert!(vm.step(1.0).is_empty());
    assert_eq!(vm.global::<i64>("heard").unwrap(), 103);
}

#[test]
fn an_error_in_a_closure_that_the_library_calls_shows_only_the_scripts_calls() {
    let mut vm = load(Vm::builder(), "fn main() {\n    print([0].map(|n| 1 / n));\n}");
    let error = vm.call_function::<()>("main", ()).unwrap_err();
    let trace = Vec::from_iter(error.trace().map(|frame| frame.to_string()));
    assert_eq!(trace, ["main.<closure 1> at test.bps:2:23", "main at test.bps:2:11"]);
}
