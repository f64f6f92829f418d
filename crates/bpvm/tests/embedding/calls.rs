//! Calls in both directions, and lent state.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::mpsc;
use std::thread;

use bpvm::{Actor, Context, ErrorKind, Function, Handle, Result, Value, Vm};

use crate::{fails, load, run};

#[derive(Default, bpvm::Native)]
struct Counter {
    #[bpvm(property)]
    count: i64,
}

#[bpvm::methods]
impl Counter {
    fn descend(cx: &mut Context, this: &Handle<Self>, levels: i64) -> Result<i64> {
        this.borrow_mut(cx)?.count += 1;
        if levels > 0 {
            cx.call::<()>(this, "again", (levels - 1,))?;
        }
        Ok(this.borrow(cx)?.count)
    }

    fn score(&self, #[bpvm(state)] total: &mut i64) {
        *total += self.count;
    }
}

#[test]
fn a_native_reenters_its_own_object() {
    let source = "class Deep extends Counter { fn again(levels: int) { count += 10; descend(levels); } }";
    let mut vm = load(bpvm::internal::with_gc_stress(Vm::builder().class::<Counter>()), source);
    let deep = vm.create("Deep").unwrap();
    assert_eq!(vm.call::<i64>(&deep, "descend", (3,)).unwrap(), 34);
}

#[test]
fn calls_by_name_fill_in_defaults_and_check_arguments() {
    let mut vm = load(Vm::builder(), "fn scale(x: float, by: float = 2.0) -> float { return x * by; }");
    assert_eq!(vm.call_function::<f64>("scale", (3,)).unwrap(), 6.0);
    assert_eq!(vm.call_function::<f64>("scale", &[Value::Int(3), Value::Float(0.5)][..]).unwrap(), 1.5);
    fails(vm.call_function::<f64>("scale", ()), ErrorKind::Type, "1 to 2 arguments");
    fails(vm.call_function::<f64>("scale", ("x",)), ErrorKind::Type, "`x` of `scale`");
    fails(vm.call_function::<String>("scale", (1,)), ErrorKind::Type, "expected `string`, found `float`");
    fails(vm.call_function::<()>("scael", ()), ErrorKind::NotFound, "`scael`");
}

#[test]
fn typed_handles_check_their_signature_once() {
    let source = "fn twice(n: int) -> int { return 2 * n; }
                  class A { fn id() -> string { return \"a\"; } }
                  class B extends A { override fn id() -> string { return \"b\"; } }";
    let mut vm = load(Vm::builder(), source);
    assert_eq!(vm.function::<(i32,), u8>("twice").unwrap().call(&mut vm, (4,)).unwrap(), 8);
    fails(vm.function::<(f64,), i64>("twice"), ErrorKind::Type, "is a `fn(int) -> int`, not a `fn(float) -> int`");
    fails(vm.function::<(), i64>("twice"), ErrorKind::Type, "twice");
    fails(vm.method::<(), bool>("A", "id"), ErrorKind::Type, "A.id");

    let id = vm.method::<(), String>("A", "id").unwrap();
    let [a, b, other] = ["A", "B", "Actor"].map(|class| vm.create(class).unwrap());
    assert_eq!([id.call(&mut vm, &a, ()).unwrap(), id.call(&mut vm, &b, ()).unwrap()], ["a", "b"]);
    fails(id.call(&mut vm, &other, ()), ErrorKind::NotFound, "`Actor` has no method `id`");
}

#[test]
fn function_values_cross_in_both_directions() {
    let apply = |cx: &mut Context, f: Function<(i64,), i64>, n: i64| f.call(cx, (n,));
    let source = "class Adder { var step = 5; fn add(n: int) -> int { return n + step; } }
                  fn negate(n: int) -> int { return -n; }
                  fn at_seven(f: fn(int) -> int) -> int { return f(7); }
                  fn check() { assert_eq([apply(negate, 1), apply(new Adder().add, 1)], [-1, 6]); }
                  fn missing() { apply(none, 1); }";
    let mut vm = load(Vm::builder().function("apply", apply), source);
    run(&mut vm, "check");
    let negate = vm.function::<(i64,), i64>("negate").unwrap();
    assert_eq!(vm.call_function::<i64>("at_seven", (&negate,)).unwrap(), -7);
    fails(vm.call_function::<()>("missing", ()), ErrorKind::Type, "found `none`");
}

#[test]
fn state_is_lent_only_inside_its_scope() {
    let source = "class Scorer extends Actor { override fn tick(dt: float) { new Counter(count: 2).score(); } }";
    let mut vm = load(Vm::builder().class::<Counter>(), source);
    vm.create("Scorer").unwrap();
    let (mut outer, mut inner, mut not_send) = (0_i64, 100_i64, Rc::new(()));
    vm.lend(&mut outer, |vm| {
        assert!(vm.lend(&mut not_send, |vm| vm.step(0.1)).is_empty());
        assert!(vm.lend(&mut inner, |vm| vm.step(0.1)).is_empty());
        assert!(vm.step(0.1).is_empty());
    });
    assert_eq!((outer, inner), (4, 102));
    fails(Err::<(), _>(vm.step(0.1).remove(0)), ErrorKind::NotFound, "no `i64` is lent");
}

#[test]
fn a_panic_in_the_scope_takes_the_state_back() {
    let mut vm = Vm::builder().build().unwrap();
    assert!(catch_unwind(AssertUnwindSafe(|| vm.lend(&mut 1_i64, |_| panic!("in the scope")))).is_err());
    fails(vm.state::<i64>(), ErrorKind::NotFound, "lent");
}

#[test]
fn globals_are_read_and_written() {
    let mut vm = load(Vm::builder(), "var lives = 3; let title = \"Crypt\"; fn check() { assert_eq(lives, 9); }");
    assert_eq!((vm.global::<u8>("lives").unwrap(), vm.global::<String>("title").unwrap()), (3, "Crypt".into()));
    vm.set_global("lives", 9).unwrap();
    run(&mut vm, "check");
    fails(vm.set_global("lives", 1.5), ErrorKind::Type, "cannot write `lives`: expected `int`, found `float`");
    fails(vm.set_global("title", "x"), ErrorKind::Type, "read-only");
    fails(vm.global::<i64>("score"), ErrorKind::NotFound, "`score`");
}

#[test]
fn a_frame_finishes_and_returns_every_error() {
    let source = "class Bad extends Actor { override fn tick(dt: float) { error(name); } }
                  class Good extends Actor { override fn tick(dt: float) { print(\"ticked {frame()}\"); } }
                  fn main() { new Bad(name: \"first\"); new Good(); new Bad(name: \"second\"); }";
    let (sender, printed) = mpsc::channel();
    let mut vm = load(Vm::builder().on_print(move |line| sender.send(line.to_owned()).unwrap()), source);
    run(&mut vm, "main");
    let errors = vm.step(0.25);
    assert_eq!(errors.iter().map(|error| error.message()).collect::<Vec<_>>(), ["first", "second"]);
    assert_eq!(printed.try_iter().collect::<Vec<_>>(), ["ticked 1"]);
    assert_eq!((vm.frame(), vm.time()), (1, 0.25));
    let name = |actor: &Handle<Actor>| actor.borrow(&vm).unwrap().name.clone();
    assert_eq!(vm.actors().iter().map(name).collect::<Vec<_>>(), ["first", "", "second"]);
    assert_eq!(vm.step(f64::NAN)[0].kind(), ErrorKind::Type);
}

#[test]
fn two_vms_run_on_two_threads() {
    let source = "var total = 0; fn work(n: int) -> int { for i in 0..n { total += [i].len() * id(); } return total; }";
    let workers = [2_i64, 3].map(|id| {
        let mut vm = load(Vm::builder().function("id", move || id), source);
        let work = vm.function::<(i64,), i64>("work").unwrap();
        thread::spawn(move || (work.call(&mut vm, (5_000,)).unwrap(), vm))
    });
    let totals = workers.map(|worker| worker.join().unwrap()).map(|(total, vm)| (total, vm.global("total").unwrap()));
    assert_eq!(totals, [(10_000, 10_000), (15_000, 15_000)]);
}

#[test]
fn what_a_host_keeps_can_cross_threads() {
    fn shareable<T: Send + Sync>() {}
    shareable::<(Handle, Value, bpvm::Error, bpvm::Class, bpvm::Interrupt, Function<()>, bpvm::Method<()>)>();
}
