//! The profiler. These tests bring their own clock, so they decide where all time goes, and none depends on the machine's speed.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bpvm::profile::{Activity, FunctionKind, FunctionTime, Profile};
use bpvm::{Builder, Context, Error, Function, Jit, Vm, internal};
use bpvm_vm::profiler::{Clock, Signal};
use bpvm_vm::{Event, Machine, Observer};

use crate::{load, run};

const MS: Duration = Duration::from_millis(1);

/// A clock that moves only when it is told to.
#[derive(Clone, Default)]
struct TestClock {
    signal: Arc<Signal>,
    state: Arc<Mutex<(Duration, Pace)>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Pace {
    #[default]
    Still,
    /// Each poll finds a millisecond, and a warning that keeps all code awake. So a profile counts the polls.
    EveryPoll,
    /// The same with no warning, so code rests.
    EveryPollUnwarned,
}

impl Clock for TestClock {
    fn now(&self) -> Duration {
        self.state.lock().unwrap().0
    }

    fn note_poll(&mut self) {
        let pace = self.state.lock().unwrap().1;
        if pace != Pace::Still {
            self.spend(1);
        }
        if pace == Pace::EveryPoll {
            self.signal.warn();
        }
    }
}

impl TestClock {
    /// The next warning comes with the sample, so no code rests.
    fn spend(&self, ms: u32) {
        let mut state = self.state.lock().unwrap();
        state.0 += ms * MS;
        self.signal.raise(ms * MS);
        if state.1 == Pace::Still {
            self.signal.warn();
        }
    }

    fn set_pace(&mut self, pace: Pace) {
        self.state.lock().unwrap().1 = pace;
        self.note_poll();
    }

    /// A host whose natives take as many milliseconds as they are told to.
    fn host(&self) -> Builder {
        let [for_work, for_callback, for_failure] = [(); 3].map(|()| self.clone());
        // The collector has a row of its own, which the tests expect only where they cause it.
        internal::with_stress(Vm::builder(), internal::Stress::Off)
            .function("work", move |ms: u32| for_work.spend(ms))
            .function("work_around", move |cx: &mut Context, ms: u32, callback: Function<()>| {
                for_callback.spend(ms);
                callback.call(cx, ()).inspect(|()| for_callback.spend(ms))
            })
            .function("work_and_fail", move |ms: u32| {
                for_failure.spend(ms);
                Err::<(), _>(Error::new("it failed"))
            })
    }

    fn start(&self, cx: &mut Context) {
        internal::machine(cx).start_profiling_with(self.signal.clone(), Box::new(self.clone()));
    }
}

/// A VM with a program loaded, and a profile begun.
fn profiled(source: &str) -> (Vm, TestClock) {
    let clock = TestClock::default();
    let mut vm = load(clock.host(), source);
    clock.start(&mut vm);
    (vm, clock)
}

#[track_caller]
fn row<'p>(profile: &'p Profile, name: &str) -> &'p FunctionTime {
    let rows = Vec::from_iter(profile.functions().iter().filter(|function| function.name == name));
    assert_eq!(rows.len(), 1, "`{name}` in\n{profile}");
    rows[0]
}

/// Own and total milliseconds.
#[track_caller]
fn times(profile: &Profile, name: &str) -> (u128, u128) {
    (row(profile, name).own.as_millis(), row(profile, name).total.as_millis())
}

fn line_ms(profile: &Profile, line: u32) -> u128 {
    profile.lines().iter().filter(|row| row.line == line).map(|row| row.time.as_millis()).sum()
}

/// Each stack as in `main > work 5`, in the order of the alphabet.
fn stacks(profile: &Profile) -> Vec<String> {
    let name = |call: &Option<usize>| call.map_or("...", |row| &profile.functions()[row].name);
    let mut stacks = Vec::new();
    for stack in profile.stacks() {
        stacks.push(format!("{} {}", Vec::from_iter(stack.calls.iter().map(name)).join(" > "), stack.time.as_millis()));
    }
    stacks.sort();
    stacks
}

#[track_caller]
fn step(vm: &mut Vm) {
    assert!(vm.step(0.1).is_empty());
}

const GAME: &str = r#"
class Pool<T> {
    var items: [T] = [];
    fn refill(item: T) { work(2); items = [item, item]; }
}
class Shot {}
class Gun extends Actor {
    var pool = new Pool<Shot>();
    override fn tick(dt: float) {
        aim();
        if frame() == 3 { pool.refill(new Shot()); }
    }
    fn aim() { work(frame()); }
}
async fn patrol() {
    await delay(0.15);
    work(30);
}
fn main() { new Gun(); async patrol(); }
"#;

#[test]
fn the_report_has_functions_lines_and_frames() {
    let (mut vm, clock) = profiled(GAME);
    run(&mut vm, "main");
    for _ in 0..7 {
        step(&mut vm);
        clock.spend(10);
    }
    insta::assert_snapshot!(vm.stop_profiling().unwrap().to_string());
}

#[test]
fn there_is_a_profile_only_between_a_start_and_a_stop() {
    let mut vm = load(Vm::builder(), "fn main() {}");
    assert!(!vm.is_profiling() && vm.take_profile().is_none() && vm.stop_profiling().is_none());
    vm.start_profiling().unwrap();
    step(&mut vm);
    assert_eq!(vm.last_frame_time().unwrap().number, 1);
    assert_eq!(vm.take_profile().unwrap().frame_count(), 1);
    assert!(vm.is_profiling());
    assert_eq!(vm.stop_profiling().unwrap().frame_count(), 0);
    step(&mut vm);
    assert!(!vm.is_profiling() && vm.last_frame_time().is_none());
}

#[test]
fn each_line_of_straight_and_inlined_code_is_sampled() {
    let source = "var x = 1;
        fn small() {
            x = (x * 3 + 1) % 7;
            x = (x * 5 + 2) % 11;
        }
        fn main() {
            for _ in 0..100 {
                small();
                x = (x * 7 + 3) % 13;
            }
        }";
    let (mut vm, mut clock) = profiled(source);
    let links = internal::links(&vm);
    clock.set_pace(Pace::EveryPoll);
    run(&mut vm, "main");
    assert_eq!(internal::linked_since(&vm, links), ["main"], "`small` should have been inlined");
    let profile = vm.stop_profiling().unwrap();
    assert_eq!([3, 4, 9].map(|line| line_ms(&profile, line)), [100; 3]);
    assert_eq!(times(&profile, "small"), (200, 200));
    assert!(stacks(&profile).contains(&"main > small 200".into()));
}

#[test]
fn interpreted_code_rests_after_a_sample_and_a_warning_wakes_it() {
    let mut clock = TestClock::default();
    let mut vm = load(clock.host().jit(Jit::Off), "var x = 0; fn main() { for n in 0..51200 { x += n; } }");
    clock.start(&mut vm);
    let mut samples_at = |pace| {
        clock.set_pace(pace);
        run(&mut vm, "main");
        vm.take_profile().unwrap().samples()
    };
    // Resting code polls only where fuel is refilled.
    assert!((100..110).contains(&samples_at(Pace::EveryPollUnwarned)));
    assert!(samples_at(Pace::EveryPoll) >= 51_200);
}

#[test]
fn a_sample_that_finds_code_resting_is_not_charged_where_fuel_is_refilled() {
    let source = "var x = 1;
        fn main() {
            for _ in 0..5120 {
                x = (x * 3 + 1) % 7;
            }
        }";
    let (mut vm, mut clock) = profiled(source);
    clock.set_pace(Pace::EveryPollUnwarned);
    run(&mut vm, "main");
    // Each of the ten refills is at the loop's jump, and leaves its sample to the next, which is in the loop's body.
    assert!(line_ms(&vm.stop_profiling().unwrap(), 4) >= 18);
}

#[test]
fn resting_ticks_that_never_refill_their_fuel_still_poll() {
    let source = "class Mover extends Actor { var x = 0.0; override fn tick(dt: float) { x += dt; } }
        fn main() { for _ in 0..50 { new Mover(); } }";
    for builder in [Vm::builder(), Vm::builder().fuel_per_turn(1_000)] {
        let (mut vm, mut clock) = (load(builder, source), TestClock::default());
        run(&mut vm, "main");
        step(&mut vm);
        clock.start(&mut vm);
        clock.set_pace(Pace::EveryPollUnwarned);
        step(&mut vm);
        assert!(times(&vm.stop_profiling().unwrap(), "Mover.tick").0 >= 49);
    }
}

#[test]
fn a_native_has_its_own_time_even_if_it_calls_back_or_fails() {
    let source = "fn inner() { work(1); }
        fn main() {
            for _ in 0..1000 { work(0); }
            work_around(20, inner);
            work_and_fail(300);
        }";
    let (mut vm, _) = profiled(source);
    vm.call_function::<()>("main", ()).unwrap_err();
    let profile = vm.stop_profiling().unwrap();
    let expected = ["main > work_and_fail 300", "main > work_around 40", "main > work_around > inner > work 1"];
    assert_eq!(stacks(&profile), expected);
    assert_eq!((times(&profile, "main"), times(&profile, "work_around")), ((0, 341), (40, 41)));
    assert_eq!([1, 4, 5].map(|line| line_ms(&profile, line)), [1, 40, 300]);
    assert_eq!(row(&profile, "work").kind, FunctionKind::Native);
}

#[test]
fn the_library_has_rows_and_its_time_goes_to_the_line_that_called_it() {
    let source = r#"var angle = 0.5;
        fn main() {
            angle = sin(angle);
            let words = "b a".split(" ");
            words.sort();
            let short = words.filter(|word| word.len() < 2);
            assert_eq(short.len(), 2);
        }"#;
    let (mut vm, mut clock) = profiled(source);
    clock.set_pace(Pace::EveryPoll);
    run(&mut vm, "main");
    let profile = vm.stop_profiling().unwrap();
    let library = profile.functions().iter().filter(|function| function.kind == FunctionKind::Library);
    let names = Vec::from_iter(library.filter(|function| !function.own.is_zero()).map(|function| &*function.name));
    for name in ["sin", "string.split", "array.sort", "filter<string>"] {
        assert!(names.contains(&name), "{name} is not in {names:?}");
    }
    assert!(profile.lines().iter().all(|line| line.path == "test.bps"));
    assert_eq!(profile.lines().iter().map(|line| line.time).sum::<Duration>(), row(&profile, "main").total);
}

#[test]
fn the_hosts_time_is_left_out_and_a_frame_is_the_sum_of_its_parts() {
    let source = "class Ball extends Actor { override fn tick(dt: float) { work(2); } }
        async fn blink() { while true { await next_frame(); work(3); } }
        fn main() { new Ball(); async blink(); }
        fn between() { work(1); }";
    let (mut vm, clock) = profiled(source);
    run(&mut vm, "main");
    for _ in 0..4 {
        vm.advance_clock(0.1).unwrap();
        clock.spend(100);
        assert!(vm.tick_actors("Ball", "tick", 0.1).is_empty());
        clock.spend(100);
        run(&mut vm, "between");
        clock.spend(100);
        assert!(vm.resume_tasks().is_empty());
        clock.spend(100);
    }
    let last = vm.last_frame_time().unwrap();
    assert_eq!((last.number, last.time), (4, 5 * MS));
    let parts = Vec::from_iter(last.parts.iter().map(|part| (&*part.name, part.caller.as_deref(), part.time)));
    assert_eq!(parts, [("work", Some("blink"), 3 * MS), ("work", Some("Ball.tick"), 2 * MS)]);

    let profile = vm.stop_profiling().unwrap();
    assert_eq!((profile.time(), profile.duration()), (24 * MS, 1_624 * MS));
    assert_eq!((profile.frame_count(), profile.frame_time()), (4, 20 * MS));
}

#[test]
fn recursion_counts_once_and_a_deep_stack_keeps_its_ends() {
    let source = "fn down(n: int) { if n > 0 { down(n - 1); } else { work(1); } }
        fn ping(n: int) { if n == 1000 { middle(n); } else if n > 0 { pong(n - 1); } else { work(2); } }
        fn pong(n: int) { ping(n - 1); }
        fn middle(n: int) { ping(n - 2); }
        fn main() { down(5000); ping(2000); }";
    let (mut vm, _) = profiled(source);
    run(&mut vm, "main");
    let profile = vm.stop_profiling().unwrap();
    let totals = ["main", "down", "ping", "pong", "middle"].map(|name| times(&profile, name).1);
    assert_eq!(totals, [3, 1, 2, 2, 2]);
    let [direct, mutual] = <[String; 2]>::try_from(stacks(&profile)).unwrap();
    assert_eq!(direct, "main > down > work 1");
    assert!(mutual.starts_with("main > ping > pong") && mutual.contains("...") && mutual.ends_with("ping > work 2"));
}

#[test]
fn bytes_go_to_the_function_that_allocated_them() {
    let source = "class Small { var a = 0; }
        class Large { var a = Vec3(0.0, 0.0, 0.0); var b = Vec3(0.0, 0.0, 0.0); var c = Vec3(0.0, 0.0, 0.0); }
        var kept: Object = none;
        fn small() { kept = new Small(); }
        fn large() { kept = new Large(); }
        fn both(count: int) { for _ in 0..count { small(); large(); small(); } }";
    let (mut vm, _) = profiled(source);
    let [small, large] = ["small", "large"].map(|function| {
        run(&mut vm, function);
        let before = vm.heap_bytes();
        run(&mut vm, function);
        (vm.heap_bytes() - before) as u64
    });
    assert!(small < large);

    // A few bytes are counted exactly, and many are sampled. What the host allocates is left out.
    for (count, tolerance) in [(100, 0.0), (200_000, 0.05)] {
        vm.take_profile();
        vm.create("Large").unwrap();
        vm.call_function::<()>("both", (count,)).unwrap();
        let profile = vm.take_profile().unwrap();
        for (name, expected) in [("small", 2 * count * small), ("large", count * large)] {
            let bytes = row(&profile, name).bytes;
            assert!(bytes.abs_diff(expected) as f64 <= tolerance * expected as f64, "{name}: {bytes} for {expected}");
            assert_eq!(profile.lines().iter().find(|line| line.function == name).unwrap().bytes, bytes);
        }
    }
}

#[test]
fn the_compiler_is_timed_and_its_time_is_not_sampled_again() {
    let clock = TestClock::default();
    let slow_disk = clock.clone();
    let loader = move |_: &str| {
        slow_disk.spend(40);
        Ok("var first = start(); fn start() -> int { work(1); return 0; }".to_string())
    };
    let mut vm = clock.host().loader(loader).build().unwrap();
    clock.start(&mut vm);
    vm.load_file("game.bps").unwrap();
    vm.reload().unwrap();
    vm.collect_garbage();
    let profile = vm.stop_profiling().unwrap();
    assert_eq!((times(&profile, "(compiler)"), profile.time()), ((80, 80), 81 * MS));
    for (name, activity) in
        [("(loader)", Activity::Loader), ("(linker)", Activity::Linker), ("(collector)", Activity::Collector)]
    {
        assert_eq!(row(&profile, name).kind, FunctionKind::Vm(activity));
    }
}

#[test]
fn rows_last_through_reloads_and_do_not_pile_up() {
    let version = |number: usize| {
        let padding = format!("fn unused{number}() {{}}\n").repeat(number % 2) + &"\n".repeat(number);
        format!("{padding}fn main() {{\n    work(2);\n    helper();\n}}\nfn helper() {{ work({}); }}", number % 2)
    };
    let (mut vm, _) = profiled(&version(0));
    for number in 1..=40 {
        vm.load_source("test.bps", &version(number)).unwrap();
        run(&mut vm, "main");
    }
    let profile = vm.stop_profiling().unwrap();
    assert_eq!((times(&profile, "main"), times(&profile, "helper")), ((0, 100), (0, 20)));
    assert_eq!(row(&profile, "main").place, Some(("test.bps".into(), 41)));
    let lines = Vec::from_iter(profile.lines().iter().map(|line| (line.line, &*line.text, line.time)));
    assert_eq!(lines, [(42, "work(2);", 80 * MS), (45, "fn helper() { work(1); }", 20 * MS)]);
}

#[test]
fn a_native_can_start_and_stop_a_profile_in_the_middle_of_a_frame() {
    let (clock, taken) = (TestClock::default(), Arc::new(Mutex::new(None)));
    let (starter, keeper) = (clock.clone(), taken.clone());
    let host = clock.host().function("begin", move |cx: &mut Context| starter.start(cx));
    let host = host.function("end", move |cx: &mut Context| *keeper.lock().unwrap() = cx.stop_profiling());
    let source = "class A extends Actor { override fn tick(dt: float) { begin(); work(2); end(); work(4); } }";
    let mut vm = load(host, source);
    vm.create("A").unwrap();
    step(&mut vm);
    assert_eq!(stacks(&taken.lock().unwrap().take().unwrap()), ["A.tick > work 2"]);
}

#[test]
fn a_stop_in_the_debugger_is_left_out() {
    struct StopsOnce(TestClock);

    impl Observer for StopsOnce {
        fn notify(&mut self, machine: &mut Machine, event: Event<'_>) {
            if matches!(event, Event::Statement(..)) && machine.debugger_stops == 0 {
                self.0.spend(60_000);
                machine.debugger_stops += 1;
            }
        }
    }

    let (mut vm, clock) = profiled("class A extends Actor { override fn tick(dt: float) { work(2); } }");
    vm.create("A").unwrap();
    internal::machine(&mut vm).set_observer(Some(Box::new(StopsOnce(clock)))).unwrap();
    internal::machine(&mut vm).set_debugged(true);
    step(&mut vm);
    let profile = vm.stop_profiling().unwrap();
    assert_eq!((profile.duration(), profile.time(), profile.frame_time()), (60_002 * MS, 2 * MS, 2 * MS));
}

#[test]
fn output_fuel_and_errors_are_the_same_with_a_sample_at_every_poll() {
    let source = r#"
        class Bell extends Actor {
            event rang(times: int);
            var times = 0;
            override fn tick(dt: float) { times += 1; rang.emit(times); }
        }
        fn fib(n: int) -> int { if n < 2 { return n; } return fib(n - 1) + fib(n - 2); }
        async fn listen(bell: Bell) {
            defer { print("done"); }
            for round in 0..3 { let times = await bell.rang; print(10 / (3 - times)); }
        }
        fn main() {
            let bell = new Bell();
            bell.rang.bind(|times| print([3, 1, 2].map(|n| n * times)[times]));
            async listen(bell);
            let names = ["a": 1];
            for n in 0..20 { names["n{n}"] = fib(n % 9); }
            let values = names.values();
            values.sort_by(|a, b| a > b);
            print(values);
        }"#;
    let observe = |fuel: u64, turn_fuel: Option<u64>, pace: Option<Pace>| {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let printed = seen.clone();
        let mut builder = Vm::builder().fuel(fuel).on_print(move |text| printed.lock().unwrap().push(text.to_string()));
        if let Some(turn_fuel) = turn_fuel {
            builder = builder.fuel_per_turn(turn_fuel);
        }
        let (mut vm, mut clock) = (load(builder, source), TestClock::default());
        if let Some(pace) = pace {
            clock.start(&mut vm);
            clock.set_pace(pace);
        }
        for frame in 0..5 {
            let errors =
                if frame == 0 { Vec::from_iter(vm.call_function::<()>("main", ()).err()) } else { vm.step(0.1) };
            seen.lock().unwrap().extend(errors.iter().map(|error| error.render(false)));
            seen.lock().unwrap().push(format!("{:?} is left", vm.fuel()));
        }
        seen.lock().unwrap().clone()
    };
    let whole = observe(100_000, None, None).concat();
    assert!(whole.contains("division by zero") && whole.contains("out of range") && whole.contains("done"), "{whole}");
    for (fuel, turn_fuel) in [(100_000, None), (100_000, Some(4)), (7, None), (200, None), (450, Some(50))] {
        for pace in [Pace::EveryPoll, Pace::EveryPollUnwarned] {
            assert_eq!(observe(fuel, turn_fuel, Some(pace)), observe(fuel, turn_fuel, None));
        }
    }
}

/// Paths that XML, JSON or the input of inferno could take for something else.
const ODD_PATHS: [&str; 7] = [
    "<script>alert(1)</script>.bps",
    "a&amp;b \"c\" 'd' ]]>.bps",
    "one;two; three.bps",
    "# level 12",
    "back\\slash_[k]",
    "new\nline\r\t\u{1}\u{2}\u{1b}[31m\u{2028}\u{ffff}.bps",
    "héros 龍.bps",
];

/// A profile with a function in each of [`ODD_PATHS`], and then the frames of [`GAME`].
fn odd_profile() -> Profile {
    let (mut vm, _) = profiled(GAME);
    for (number, path) in ODD_PATHS.iter().enumerate() {
        vm.load_source(path, &format!("fn odd{number}() {{ work(10); let text = \"<b>\u{1b}[0m\"; }}")).unwrap();
        run(&mut vm, &format!("odd{number}"));
    }
    run(&mut vm, "main");
    (0..3).for_each(|_| step(&mut vm));
    vm.stop_profiling().unwrap()
}

#[test]
fn names_stay_text_in_the_flame_graph() {
    let mut svg = Vec::new();
    odd_profile().write_flame_graph(&mut svg).unwrap();
    let (svg, options) =
        (String::from_utf8(svg).unwrap(), roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() });
    let document = roxmltree::Document::parse_with_options(&svg, options).unwrap();
    let scripts = document.descendants().filter(|node| node.has_tag_name("script"));
    assert!(scripts.filter_map(|script| script.text()).all(|code| !code.contains("alert(1)")));
    let titles = document.descendants().filter(|node| node.has_tag_name("title")).filter_map(|title| title.text());
    let mut titles = Vec::from_iter(titles);
    titles.sort_unstable();
    insta::assert_snapshot!(titles.join("\n"));
}

#[test]
fn names_stay_text_for_speedscope() {
    let (profile, mut json) = (odd_profile(), Vec::new());
    profile.write_speedscope(&mut json).unwrap();
    let file: serde_json::Value = serde_json::from_slice(&json).unwrap();
    let (frames, sampled) = (file["shared"]["frames"].as_array().unwrap(), &file["profiles"][0]);
    for (number, path) in ODD_PATHS.iter().enumerate() {
        assert!(
            frames.contains(&serde_json::json!({ "name": format!("odd{number}"), "file": path, "line": 1 })),
            "{path}"
        );
    }

    let mut read_back = Vec::new();
    for (stack, weight) in sampled["samples"].as_array().unwrap().iter().zip(sampled["weights"].as_array().unwrap()) {
        let name = |frame: &serde_json::Value| frames[frame.as_u64().unwrap() as usize]["name"].as_str().unwrap();
        let names = Vec::from_iter(stack.as_array().unwrap().iter().map(name));
        read_back.push(format!("{} {}", names.join(" > "), weight.as_u64().unwrap() / 1_000_000));
    }
    read_back.sort();
    assert_eq!(read_back, stacks(&profile));
    assert!(read_back.contains(&"Gun.tick > Pool<Shot>.refill > work 2".into()));
    assert_eq!(
        (&sampled["unit"], &sampled["endValue"]),
        (&"nanoseconds".into(), &(profile.time().as_nanos() as u64).into())
    );
}

#[test]
fn the_report_has_no_control_characters() {
    let report = odd_profile().to_string();
    assert!(report.contains(r"new\nline") && report.contains(r"<b>\u{1b}[0m"), "{report}");
    assert!(!report.contains(|character: char| character.is_control() && character != '\n'));
}

#[test]
fn an_empty_profile_can_be_written() {
    let profile = profiled("").0.stop_profiling().unwrap();
    let (mut svg, mut json) = (Vec::new(), Vec::new());
    profile.write_flame_graph(&mut svg).unwrap();
    profile.write_speedscope(&mut json).unwrap();
    roxmltree::Document::parse(str::from_utf8(&svg).unwrap()).unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&json).unwrap()["profiles"][0]["endValue"], 0);
    assert!(profile.to_string().starts_with("profile: 0.00 ms"));
}

#[test]
fn a_frame_number_that_a_restore_repeats_is_listed_once() {
    let source = "class Worker extends Actor { override fn tick(dt: float) { work(cost + frame()); } }
        var cost = 0; fn begin() { new Worker(); } fn slow_down() { cost = 10; }";
    let (mut vm, _clock) = profiled(source);
    vm.call_function::<()>("begin", ()).unwrap();
    let mut save = Vec::new();
    vm.save(&mut save).unwrap();
    for is_slow in [false, true, false] {
        vm.restore(&save[..]).unwrap();
        if is_slow {
            vm.call_function::<()>("slow_down", ()).unwrap();
        }
        step(&mut vm);
        step(&mut vm);
    }
    let profile = vm.stop_profiling().unwrap();
    let slowest = Vec::from_iter(profile.slowest_frames().iter().map(|frame| (frame.number, frame.time.as_millis())));
    assert_eq!((slowest, profile.frame_count()), (vec![(2, 12), (1, 11)], 6));
}

#[test]
fn samples_never_add_up_to_more_than_the_time_that_has_passed() {
    let clock = TestClock::default();
    let signal = clock.signal.clone();
    // As a sample does that reaches back into an activity, it claims time that is accounted for.
    let host = clock.host().function("claim", move || signal.raise(2 * MS));
    let mut vm = load(host, "fn go() { work(5); claim(); }");
    clock.start(&mut vm);
    vm.call_function::<()>("go", ()).unwrap();
    let profile = vm.stop_profiling().unwrap();
    assert_eq!((profile.time(), profile.duration()), (5 * MS, 5 * MS));
}

#[test]
fn machine_code_is_sampled_at_each_line_and_inlined_call() {
    let source = "var x = 0;
        fn small() {
            x += 1;
            x += 2;
        }
        fn main() {
            for n in 0..100 {
                x += n;
                small();
            }
        }";
    let mut clock = TestClock::default();
    let mut vm = load(clock.host().jit(Jit::Always), source);
    // It has been compiled with no polls by the time that the profile begins.
    run(&mut vm, "main");
    clock.start(&mut vm);
    clock.set_pace(Pace::EveryPoll);
    run(&mut vm, "main");
    assert_eq!(internal::machine(&mut vm).compiled_now(), 1);
    let profile = vm.stop_profiling().unwrap();
    assert_eq!([3, 4, 8].map(|line| line_ms(&profile, line)), [100; 3]);
    assert_eq!(times(&profile, "small"), (200, 200));
}
