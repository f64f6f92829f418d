//! Frames after the first, in which the ticks of many actors share one call from Rust.

use bpvm::{Actor, Builder, Context, ErrorKind, Handle, Vm};

use crate::load;

const SOURCE: &str = "
    class Counter extends Actor { var n = 0; override fn tick(dt: float) { for i in 0..100 { n += 1; } } }
    class Idle extends Actor { }
    class Odd extends Actor {
        event poked();
        var undone = 0;
        override fn tick(dt: float) { if frame() == 3 { defer { undone += 1; } act(); } }
        fn act() { ACT }
        fn broken() { assert(false); }
    }
    class Sleeper extends Actor { var naps = 0; async fn nap(dt: float) { await delay(dt); naps += 1; } }";

/// Two frames have run. The odd one, which acts in the third, comes between the two counters.
fn warmed_up(builder: Builder, act: &str) -> (Vm, [Handle<Actor>; 3]) {
    let panics = || -> i64 { panic!("on purpose") };
    let limit_and_lift = |cx: &mut Context| {
        cx.set_fuel(10);
        cx.set_fuel(None);
    };
    let mut vm = load(
        builder.function("panics", panics).function("limit_and_lift", limit_and_lift),
        &SOURCE.replace("ACT", act),
    );
    let [first, _, odd, last] = ["Counter", "Idle", "Odd", "Counter"]
        .map(|class| vm.find_class::<Actor>(class).unwrap().create(&mut vm).unwrap());
    for _ in 0..2 {
        assert!(vm.step(0.1).is_empty());
    }
    (vm, [first, odd, last])
}

#[test]
fn a_failure_is_that_of_its_own_actor_and_the_next_still_ticks() {
    for (act, kind) in [
        ("broken();", ErrorKind::Script),
        ("panics();", ErrorKind::Panic),
        ("while true { }", ErrorKind::Fuel),
        ("limit_and_lift(); while true { }", ErrorKind::Fuel),
        ("act();", ErrorKind::Fuel),
        ("poked.bind(broken); poked.emit();", ErrorKind::Script),
    ] {
        let (mut vm, [first, odd, last]) = warmed_up(Vm::builder().fuel_per_turn(150), act);
        let errors = vm.step(0.1);
        assert_eq!((errors[0].kind(), errors[0].object()), (kind, Some(odd.upcast())), "{act}");
        assert_eq!([first, last].map(|it| vm.get::<i64>(&it, "n").unwrap()), [300, 300], "{act}");
        if kind != ErrorKind::Fuel {
            assert_eq!((errors.len(), vm.get::<i64>(&odd, "undone").unwrap()), (1, 1), "{act}");
        }
    }
}

#[test]
fn a_tick_may_destroy_the_next_actor_and_make_more_than_the_list_has_room_for() {
    let act = "actors(Counter)[1].destroy(); for i in 0..5000 { new Counter(); }";
    let (mut vm, [first, _, last]) = warmed_up(Vm::builder(), act);
    assert!(vm.step(0.1).is_empty());
    let counts: Vec<i64> = vm.actors()[3..].iter().map(|it| vm.get(it, "n").unwrap()).collect();
    assert_eq!((vm.get::<i64>(&first, "n").unwrap(), last.is_alive(&vm), counts), (300, false, vec![0; 5000]));
}

#[test]
fn a_frame_costs_the_same_fuel_with_or_without_a_limit_on_each_turn() {
    let spent = [Vm::builder(), Vm::builder().fuel_per_turn(150)].map(|builder| {
        let (mut vm, _) = warmed_up(builder.fuel(10_000), "");
        vm.set_fuel(1000);
        assert!(vm.step(0.1).is_empty());
        1000 - vm.fuel().unwrap()
    });
    assert!(spent[0] == spent[1] && (200..210).contains(&spent[0]), "{spent:?}");
}

#[test]
fn a_limit_that_a_native_sets_and_lifts_leaves_no_trace() {
    let (mut vm, [_, _, last]) = warmed_up(Vm::builder().fuel_per_turn(150), "limit_and_lift(); for i in 0..100 { }");
    assert!(vm.step(0.1).is_empty());
    for _ in 0..10 {
        vm.call::<()>(&last, "tick", (0.1,)).unwrap();
    }
    assert_eq!((vm.fuel(), vm.get::<i64>(&last, "n").unwrap()), (None, 1300));
}

#[test]
fn a_method_that_waits_starts_a_task_in_every_frame() {
    let (mut vm, _) = warmed_up(Vm::builder(), "");
    let sleeper = vm.create("Sleeper").unwrap();
    for _ in 0..3 {
        assert!(vm.tick_actors("Sleeper", "nap", 0.05).is_empty() && vm.step(0.1).is_empty());
    }
    assert_eq!(vm.get::<i64>(&sleeper, "naps").unwrap(), 3);
}

#[test]
fn a_part_is_borrowed_together_with_its_base_and_never_with_itself() {
    let mut vm = Vm::builder().build().unwrap();
    let pawn = vm.find_class::<bpvm::Pawn>("Pawn").unwrap().create(&mut vm).unwrap();
    let (own, base) = pawn.borrow_with_base::<Actor>(&mut vm).unwrap();
    (own.velocity.x, base.position.x) = (2.0, 1.0);
    assert!(vm.step(0.5).is_empty());
    assert_eq!(pawn.upcast::<Actor>().borrow(&vm).unwrap().position.x, 2.0);
    assert!(pawn.borrow_with_base::<bpvm::Pawn>(&mut vm).is_err_and(|error| error.message().contains("its own base")));
}
