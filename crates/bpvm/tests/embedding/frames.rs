//! An engine's loop: the parts of a frame, pauses, fuel for each turn, and where errors and prints come from.

use std::sync::{Arc, Mutex};

use bpvm::{Actor, Borrowing, Context, Error, ErrorKind, Handle, Task, TaskState, Vm};

use crate::{fails, load, run};

const WORLD: &str = r#"var log: [string] = [];
    class Walker extends Actor {
        override fn begin_play() { log.push("begin"); }
        override fn tick(dt: float) { log.push("tick {dt}"); }
        fn fixed(dt: float) { log.push("fixed {dt}"); }
        fn rest() { }
    }
    class Runner extends Walker { override fn fixed(dt: float) { log.push("run"); } }
    class Counter extends Actor { var n = 0; override fn tick(dt: float) { for i in 0..100 { n += 1; } } }
    class Stuck extends Actor {
        event poked();
        override fn tick(dt: float) { while true { } }
        async fn hang() { await delay(0.5); while true { } }
    }
    class Broken extends Actor {
        override fn tick(dt: float) { assert(false); }
        async fn later() { await delay(0.5); assert(false); }
    }
    class Parent extends Actor { override fn tick(dt: float) { new Counter(); } }
    fn spin() { while true { } }
    fn hear() { log.push("heard"); }
    async fn nap() { await delay(0.5); log.push("woke"); }"#;

fn actor(vm: &mut Vm, class: &str) -> Handle<Actor> {
    vm.find_class::<Actor>(class).unwrap().create(vm).unwrap()
}

fn take_log(vm: &mut Vm) -> Vec<String> {
    let log = vm.global("log").unwrap();
    vm.set_global("log", Vec::<String>::new()).unwrap();
    log
}

#[track_caller]
fn clean(errors: Vec<Error>) {
    assert!(errors.is_empty(), "{errors:?}");
}

fn origins(errors: &[Error]) -> Vec<(ErrorKind, Option<Handle>, Option<Task>)> {
    errors.iter().map(|error| (error.kind(), error.object(), error.task())).collect()
}

#[test]
fn the_clock_the_actors_and_the_tasks_step_apart() {
    let mut vm = load(Vm::builder(), WORLD);
    let _ = (actor(&mut vm, "Walker"), actor(&mut vm, "Runner"), actor(&mut vm, "Broken"));
    vm.call_function::<Task>("nap", ()).unwrap();
    clean(vm.resume_tasks());
    vm.advance_clock(0.5).unwrap();
    assert_eq!((vm.time(), vm.frame(), take_log(&mut vm).len()), (0.5, 1, 0));
    clean(vm.tick_actors("Walker", "fixed", 0.25));
    clean(vm.tick_actors("Runner", "tick", 0.5));
    assert_eq!(take_log(&mut vm), ["begin", "fixed 0.25", "begin", "run", "tick 0.5"]);
    clean(vm.resume_tasks());
    clean(vm.resume_tasks());
    assert_eq!((vm.time(), vm.frame(), take_log(&mut vm)), (0.5, 1, vec!["woke".into()]));
}

#[test]
fn a_part_of_a_frame_refuses_bad_arguments() {
    let mut vm = load(Vm::builder(), WORLD);
    actor(&mut vm, "Walker");
    fails(vm.advance_clock(-1.0), ErrorKind::Type, "`dt` must be finite");
    for (class, method, dt, kind) in [
        ("Walker", "fixed", f64::NAN, ErrorKind::Type),
        ("Ghost", "tick", 0.1, ErrorKind::NotFound),
        ("Walker", "fly", 0.1, ErrorKind::NotFound),
        ("Walker", "rest", 0.1, ErrorKind::Type),
        ("Component", "tick", 0.1, ErrorKind::Type),
    ] {
        assert_eq!(origins(&vm.tick_actors(class, method, dt)), [(kind, None, None)], "{class}.{method}");
    }
    assert_eq!((vm.frame(), take_log(&mut vm).len()), (0, 0));
}

#[test]
fn a_pause_lasts_through_a_reload_and_is_not_saved() {
    let (mut vm, mut bytes) = (load(Vm::builder(), WORLD), Vec::new());
    let [paused, other] = [(); 2].map(|()| actor(&mut vm, "Counter"));
    vm.set_paused(&paused, true).unwrap();
    clean(vm.step(0.1));
    vm.load_source("test.bps", &WORLD.replace("var n = 0;", "var first = 1.5; var n = 0;")).unwrap();
    clean(vm.tick_actors("Counter", "tick", 0.1));
    assert_eq!([&paused, &other].map(|it| (vm.is_paused(it), vm.get(it, "n").unwrap())), [(true, 0), (false, 200)]);
    vm.save(&mut bytes).unwrap();
    vm.set_paused(&paused, false).unwrap();
    clean(vm.step(0.1));
    assert_eq!(vm.get::<i64>(&paused, "n").unwrap(), 100);

    vm.set_paused(&other, true).unwrap();
    vm.destroy(&other).unwrap();
    assert!(!vm.is_paused(&other));
    assert_eq!(vm.set_paused(&other, true).unwrap_err().kind(), ErrorKind::Destroyed);
    vm.set_paused(&paused, true).unwrap();
    vm.restore(&bytes[..]).unwrap();
    assert_eq!(Vec::from_iter(vm.actors().iter().map(|it| vm.is_paused(it))), [false, false]);
}

#[test]
fn each_new_actor_is_taken_once() {
    let (mut vm, mut bytes) = (load(Vm::builder(), WORLD), Vec::new());
    let [first, brief, parent] = ["Counter", "Counter", "Parent"].map(|class| actor(&mut vm, class));
    vm.destroy(&brief).unwrap();
    assert_eq!(vm.take_new_actors(), [first.clone(), parent]);
    vm.destroy(&first).unwrap();
    clean(vm.step(0.1));
    vm.load_source("test.bps", &WORLD.replace("var n = 0;", "var first = 1.5; var n = 0;")).unwrap();
    assert_eq!(vm.take_new_actors(), vm.actors()[1..]);
    assert_eq!(vm.take_new_actors().len(), 0);
    vm.save(&mut bytes).unwrap();
    vm.restore(&bytes[..]).unwrap();
    assert_eq!((vm.actors().len(), vm.take_new_actors()), (2, vm.actors()));
}

#[test]
fn an_endless_tick_or_task_starves_no_other() {
    let mut vm = load(Vm::builder().fuel_per_turn(1000), WORLD);
    let [stuck, counter] = ["Stuck", "Counter"].map(|class| actor(&mut vm, class));
    let hung: Task = vm.call(&stuck, "hang", ()).unwrap();
    vm.call_function::<Task>("nap", ()).unwrap();
    let from_stuck = |task| (ErrorKind::Fuel, Some(stuck.upcast()), task);
    assert_eq!(origins(&vm.step(0.5)), [from_stuck(None), from_stuck(Some(hung.clone()))]);
    assert_eq!(origins(&vm.step(0.5)), [from_stuck(None)]);
    assert_eq!((vm.get::<i64>(&counter, "n").unwrap(), take_log(&mut vm)), (200, vec!["woke".into()]));
    assert_eq!((hung.state(&vm).unwrap(), vm.fuel()), (TaskState::Failed, None));
}

#[test]
fn an_endless_handler_starves_no_other() {
    let source =
        format!("{WORLD} var stuck = new Stuck(); fn listen() {{ stuck.poked.bind(spin); stuck.poked.bind(hear); }}");
    let mut vm = load(Vm::builder().fuel_per_turn(1000), &source);
    run(&mut vm, "listen");
    let stuck: Handle = vm.global("stuck").unwrap();
    assert_eq!(vm.emit(&stuck, "poked", ()).unwrap_err().kind(), ErrorKind::Fuel);
    assert_eq!(take_log(&mut vm), ["heard"]);
}

#[test]
fn tasks_that_wake_each_other_for_ever_run_out() {
    let source = "class Table extends Actor {
            event ping(); event pong(); var rounds = 0;
            async fn left() { while true { await ping; async again(); } }
            async fn again() { await pong; ping.emit(); }
            async fn play() { async left(); await delay(0.5); while true { ping.emit(); pong.emit(); rounds += 1; } }
        }
        var has_woken = false; async fn nap() { await delay(0.75); has_woken = true; }";
    let mut vm = load(Vm::builder().fuel_per_turn(1000), source);
    let table = actor(&mut vm, "Table");
    vm.call::<Task>(&table, "play", ()).unwrap();
    vm.call_function::<Task>("nap", ()).unwrap();
    let errors = vm.step(1.0);
    assert!(!errors.is_empty() && errors.iter().all(|error| error.kind() == ErrorKind::Fuel), "{errors:?}");
    assert!(vm.global::<bool>("has_woken").unwrap());
}

#[test]
fn turns_draw_on_the_fuel_of_the_host_whose_end_stops_the_frame() {
    let mut vm = load(Vm::builder().fuel_per_turn(1000), WORLD);
    let [_, _, counter] = ["Stuck", "Stuck", "Counter"].map(|class| actor(&mut vm, class));
    vm.set_fuel(1500);
    assert_eq!((vm.step(0.1).len(), vm.fuel(), vm.get::<i64>(&counter, "n").unwrap()), (2, Some(0), 0));
    vm.set_fuel(5000);
    assert_eq!((vm.step(0.1).len(), vm.get::<i64>(&counter, "n").unwrap()), (2, 100));
    assert!((2800..2900).contains(&vm.fuel().unwrap()), "{:?}", vm.fuel());
}

#[test]
fn an_error_names_its_object_and_its_task() {
    let mut vm = load(Vm::builder(), WORLD);
    let [first, second] = [(); 2].map(|()| actor(&mut vm, "Broken"));
    let task: Task = vm.call(&second, "later", ()).unwrap();
    let errors = vm.step(0.5);
    vm.collect_garbage();
    let from = |actor: &Handle<Actor>, task| (ErrorKind::Script, Some(actor.upcast()), task);
    assert_eq!(origins(&errors), [from(&first, None), from(&second, None), from(&second, Some(task))]);
}

#[test]
fn an_error_names_the_object_whose_handler_or_hook_failed() {
    let source = "class Bell { event rung(); } var bell = new Bell();
        class Ear {
            override fn construct() { bell.rung.bind(hear); }
            fn hear() { assert(false); }
            override fn on_destroyed() { assert(false); }
        }";
    let mut vm = load(Vm::builder(), source);
    let (ear, bell) = (vm.create("Ear").unwrap(), vm.global::<Handle>("bell").unwrap());
    assert_eq!(vm.emit(&bell, "rung", ()).unwrap_err().object(), Some(ear.clone()));
    assert_eq!(vm.destroy(&ear).unwrap_err().object(), Some(ear));
}

#[test]
fn a_print_comes_whole_with_its_place() {
    let printed = Arc::new(Mutex::new(Vec::new()));
    let sink = printed.clone();
    let builder = Vm::builder().on_print_at(move |text, at| sink.lock().unwrap().push(format!("{at} {text}")));
    let source = "fn inner() { print(1); }\nfn outer() {\n  print(\"a\\nb\");\n  inner();\n}";
    let mut vm = load(builder, source);
    run(&mut vm, "outer");
    vm.load_source("test.bps", &format!("\n{source}")).unwrap();
    run(&mut vm, "inner");
    assert_eq!(*printed.lock().unwrap(), ["test.bps:3:3 a\nb", "test.bps:1:14 1", "test.bps:2:14 1"]);
}

#[test]
fn state_that_borrows_is_lent_for_a_scope_and_the_innermost_wins() {
    struct Commands<'a>(&'a mut Vec<i64>);
    struct Lent;

    impl Borrowing for Lent {
        type State<'a> = Commands<'a>;
    }

    let order = |cx: &mut Context, n: i64| cx.with_state::<Lent, _>(|commands| commands.0.push(n));
    let source = "class Boss extends Actor { override fn tick(dt: float) { order(frame()); } }";
    let mut vm = load(Vm::builder().function("order", order), source);
    actor(&mut vm, "Boss");
    let (mut outer, mut inner) = (Vec::new(), Vec::new());
    vm.lend_borrowing::<Lent, _>(&mut Commands(&mut outer), |vm| {
        clean(vm.step(0.1));
        vm.lend_borrowing::<Lent, _>(&mut Commands(&mut inner), |vm| clean(vm.step(0.1)));
        clean(vm.step(0.1));
        assert!(vm.state::<Lent>().is_err());
    });
    assert_eq!((outer, inner), (vec![1, 3], vec![2]));
    fails(vm.lend(&mut Lent, |vm| vm.call_function::<()>("order", (1,))), ErrorKind::NotFound, "is lent");
}

#[test]
fn the_host_runs_the_tests_of_a_program() {
    let source = "class Bell { event rung(); } fn helper() { }
        @test fn passes() { assert(gravity() == 10); }
        @test fn asserts() { assert(gravity() == 9); }
        @test async fn waits() { await delay(1.0); }
        @test async fn is_quick() { }
        @test async fn fails_later() { await delay(1.0); assert(false); }
        @test async fn hangs() { let bell = new Bell(); await bell.rung; }";
    let new_vm = || load(Vm::builder().function("gravity", || 10), source);
    let outcome = |name: &String| {
        let mut vm = new_vm();
        let Ok(test) = vm.start_test(name) else { return format!("{name}: failed at once") };
        loop {
            match test.has_passed(&vm) {
                Ok(true) => return format!("{name}: passed in frame {}", vm.frame()),
                Ok(false) => drop(vm.step(0.5)),
                Err(error) => return format!("{name}: {}", error.message()),
            }
        }
    };
    let expected = [
        "passes: passed in frame 0",
        "asserts: failed at once",
        "waits: passed in frame 2",
        "is_quick: passed in frame 0",
        "fails_later: the test failed",
        "hangs: the test never returned: it was cancelled, or nothing is left to end its wait",
    ];
    assert_eq!(Vec::from_iter(new_vm().tests().iter().map(outcome)), expected);
    fails(new_vm().start_test("absent"), ErrorKind::NotFound, "absent");
}

#[test]
fn a_task_resumes_once_for_each_move_of_the_clock_even_across_a_reload_or_a_restore() {
    let source = "var n = 0; async fn count() { while true { await delay(0.0); n += 1; } }";
    let (mut vm, mut bytes) = (load(Vm::builder(), source), Vec::new());
    let count_after_resuming = |vm: &mut Vm| {
        clean(vm.resume_tasks());
        vm.global::<i64>("n").unwrap()
    };
    vm.call_function::<Task>("count", ()).unwrap();
    assert_eq!(count_after_resuming(&mut vm), 0);
    vm.advance_clock(0.1).unwrap();
    vm.load_source("test.bps", &format!("var first = 1; {source}")).unwrap();
    assert_eq!([count_after_resuming(&mut vm), count_after_resuming(&mut vm)], [1, 1]);
    vm.save(&mut bytes).unwrap();
    vm.advance_clock(0.1).unwrap();
    assert_eq!(count_after_resuming(&mut vm), 2);
    vm.restore(&bytes[..]).unwrap();
    assert_eq!(count_after_resuming(&mut vm), 1);
    vm.advance_clock(0.1).unwrap();
    assert_eq!(count_after_resuming(&mut vm), 2);
}

#[test]
fn a_save_between_the_parts_of_a_frame_keeps_the_tasks_that_are_due() {
    let (mut vm, mut bytes) = (load(Vm::builder(), WORLD), Vec::new());
    vm.call_function::<Task>("nap", ()).unwrap();
    vm.advance_clock(0.5).unwrap();
    vm.save(&mut bytes).unwrap();
    let mut vm = load(Vm::builder(), WORLD);
    vm.restore(&bytes[..]).unwrap();
    clean(vm.step(0.0));
    assert_eq!(take_log(&mut vm), ["woke"]);
}

#[test]
fn an_endless_task_starves_no_other_that_awaits_the_same_event() {
    let source = "class Bell extends Actor { event rung(); var rings = 0; override fn tick(dt: float) { rung.emit(); rings += 1; } }
        var bell = new Bell(); var heard = 0;
        async fn hang() { await bell.rung; while true { } }
        async fn hear() { await bell.rung; heard += 1; }";
    let mut vm = load(Vm::builder().fuel_per_turn(1000), source);
    let bell: Handle = vm.global("bell").unwrap();
    let listen = |vm: &mut Vm| ["hang", "hear"].map(|name| vm.call_function::<Task>(name, ()).unwrap());
    let [hung, _] = listen(&mut vm);
    let error = vm.emit(&bell, "rung", ()).unwrap_err();
    assert_eq!((error.kind(), error.task(), vm.global("heard").unwrap()), (ErrorKind::Fuel, Some(hung), 1));
    let [hung, _] = listen(&mut vm);
    assert_eq!(origins(&vm.step(0.1)), [(ErrorKind::Fuel, None, Some(hung))]);
    assert_eq!((vm.global("heard").unwrap(), vm.get(&bell, "rings").unwrap()), (2, 1));
}

#[test]
fn an_endless_loop_anywhere_in_a_turn_starves_no_other_actor() {
    for body in [
        "override fn begin_play() { spin(); }",
        "override fn tick(dt: float) { async hang(); } async fn hang() { spin(); }",
        "override fn tick(dt: float) { destroy(); } override fn on_destroyed() { spin(); }",
        "override fn tick(dt: float) { defer { spin(); } spin(); }",
        "override fn tick(dt: float) { through_rust(); }",
        "override fn tick(dt: float) { while true { poke(self); } } event poked(); override fn begin_play() { poked.bind(hear); }",
    ] {
        let builder = Vm::builder()
            .fuel_per_turn(1000)
            .function("through_rust", |cx: &mut Context| cx.call_function::<()>("spin", ()))
            .function("poke", |cx: &mut Context, it: Handle| cx.emit(&it, "poked", ()));
        let mut vm = load(builder, &format!("{WORLD} class Odd extends Actor {{ {body} }}"));
        let [odd, counter] = ["Odd", "Counter"].map(|class| actor(&mut vm, class));
        let errors = vm.step(0.1);
        assert_eq!(origins(&errors[..1]), [(ErrorKind::Fuel, Some(odd.upcast()), None)], "{body}");
        assert_eq!(vm.get::<i64>(&counter, "n").unwrap(), 100, "{body}");
    }
}

#[test]
fn a_tick_may_pause_a_later_actor_but_not_run_a_part_of_a_frame() {
    let source =
        format!("{WORLD} class Boss extends Actor {{ override fn tick(dt: float) {{ assert(meddle() == 3); }} }}");
    let meddle = |cx: &mut Context| {
        cx.set_paused(&cx.actors()[1], true).unwrap();
        (cx.resume_tasks().len() + cx.tick_actors("Actor", "tick", 0.1).len()) as i64
            + i64::from(cx.advance_clock(0.1).is_err())
    };
    let mut vm = load(Vm::builder().function("meddle", meddle), &source);
    let [_, counter] = ["Boss", "Counter"].map(|class| actor(&mut vm, class));
    clean(vm.step(0.1));
    assert_eq!((vm.frame(), vm.get(&counter, "n").unwrap()), (1, 0));
}

#[test]
fn a_reload_between_the_parts_of_a_frame_leaves_the_same_tasks_due() {
    let source = "struct Step { var size = 1; } class Tally { var n = 0; } var tallies = [new Tally(), new Tally()];
        async fn count(i: int) { let step = Step(); while true { await next_frame(); tallies[i].n += step.size; } }
        fn counts() -> [int] { return [tallies[0].n, tallies[1].n]; }";
    for (old, new) in
        [("+= step.size", "+= 1 * step.size"), ("var size", "var first = 0.5; var size"), ("var n", "var m = 0; var n")]
    {
        let mut vm = load(Vm::builder(), source);
        vm.call_function::<Task>("count", (0,)).unwrap();
        (0..10).for_each(|_| clean(vm.step(0.1)));
        vm.advance_clock(0.1).unwrap();
        vm.call_function::<Task>("count", (1,)).unwrap();
        vm.load_source("test.bps", &source.replace(old, new)).unwrap();
        clean(vm.resume_tasks());
        assert_eq!(vm.call_function::<Vec<i64>>("counts", ()).unwrap(), [11, 0], "{new}");
    }
}
