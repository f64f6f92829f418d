//! How true a profile's shares are, on programs that are built to mislead a sampler.
//!
//! Each program has two parts, `a` and `b`. The true share of `a` comes from timing the program with the profiler off: once with
//! only `a`, once with only `b`, and once with neither, for what they have in common. It is compared with the total times of the two
//! in a profile of the whole program.

use std::hint::spin_loop;
use std::time::{Duration, Instant};

use bpvm::Vm;

use crate::error::Error;
use crate::measure::median;
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite =
    Suite { title: "The share of one part in a profile", benchmarks: |_| Ok(vec!["profile_shares".into()]), run };

/// Each of these waits for the one before, so their times add up however the processor overlaps other work.
const STEP: &str = "x = (x * 31 + 7) % 1009;\n";

const COMMON: &str = "
var x = 1;
var angle = 0.5;
let words = [\"one\", \"two\", \"three\", \"four\"];
let lengths = {\"one\": 3, \"two\": 3, \"three\": 5, \"four\": 4};
fn nothing() {}";

/// How the parts are run. It says how often.
#[derive(Clone, Copy)]
enum Driver {
    /// A loop in a script calls both.
    Loop(u32),
    /// In each frame, the tick of one actor calls `a` and that of the next calls `b`, for 100 such pairs.
    Ticks { frames: u32, turn_fuel: Option<u64> },
    /// The same with tasks.
    Tasks(u32),
    /// Rust calls each, and is busy for 100 microseconds before it calls `a`.
    Host(u32),
}

struct Case {
    name: &'static str,
    /// The bodies of the two functions.
    a: String,
    b: String,
    driver: Driver,
}

fn cases() -> Vec<Case> {
    let looped = |turns: u32| format!("for _ in 0..{turns} {{\n{STEP}}}");
    let straight = |steps: usize| STEP.repeat(steps);
    let case = |name, a: &str, b: &str, driver| Case { name, a: a.into(), b: b.into(), driver };
    let ticks = |turn_fuel| Driver::Ticks { frames: 30_000, turn_fuel };
    vec![
        case("long loops", &looped(300_000), &looped(700_000), Driver::Loop(200)),
        case("loops that fill one slice of fuel", &looped(128), &looped(384), Driver::Loop(400_000)),
        case("straight code beside a loop", &straight(300), &looped(300), Driver::Loop(300_000)),
        case("inlined calls", &straight(1), &straight(3), Driver::Loop(50_000_000)),
        case("short ticks", &straight(15), &straight(45), ticks(None)),
        case("short ticks, with fuel per turn", &straight(15), &straight(45), ticks(Some(100_000))),
        case("short runs of tasks", &straight(15), &straight(45), Driver::Tasks(25_000)),
        case(
            "a native of 2 µs among cheap calls",
            "spin(2);",
            "for n in 0..400 {\nx += half(n);\n}",
            Driver::Loop(200_000),
        ),
        case(
            "a native of 2 µs beside a tight loop",
            "spin(2);",
            "for n in 0..1500 {\nx += n;\n}",
            Driver::Loop(200_000),
        ),
        case("a native of 3 ms", "spin(3000);", &looped(1_000_000), Driver::Loop(130)),
        case("a native that calls back", "spin_then_call(20, nothing);", &looped(4_000), Driver::Loop(25_000)),
        case(
            "`sin` beside arithmetic",
            &"angle = sin(angle) + 1.0;\n".repeat(4),
            &straight(15),
            Driver::Loop(5_000_000),
        ),
        case(
            "maps beside arithmetic",
            "for word in words {\nx += lengths[word];\n}",
            &looped(10),
            Driver::Loop(8_000_000),
        ),
        case("a host that is busy between calls", &looped(5_000), &looped(15_000), Driver::Host(10_000)),
    ]
}

fn run(settings: &Settings, _: &[String]) -> Result<Table, Error> {
    let mut rows = Vec::new();
    for case in cases() {
        eprintln!("Running {}", case.name);
        let (mut true_shares, mut shares) = (Vec::new(), Vec::new());
        for _ in 0..settings.runs.get() {
            let common = drive(&mut load(&case, "", "")?, case.driver)?;
            let a = drive(&mut load(&case, &case.a, "")?, case.driver)? - common;
            let b = drive(&mut load(&case, "", &case.b)?, case.driver)? - common;
            true_shares.push(100.0 * a / (a + b));
            shares.push(100.0 * profiled_share(&case)?);
        }
        let (truth, share) = (median(&true_shares), median(&shares));
        let worst = shares.iter().map(|share| (share - truth).abs()).fold(0.0, f64::max);
        let figures =
            [format!("{truth:.1}%"), format!("{share:.1}%"), format!("{:+.1}", share - truth), format!("{worst:.1}")];
        rows.push([case.name.into()].into_iter().chain(figures).collect());
    }
    Ok(Table { header: ["Program", "Timed", "Profiled", "Error", "Worst error"].map(String::from).into(), rows })
}

fn profiled_share(case: &Case) -> Result<f64, Error> {
    let mut vm = load(case, &case.a, &case.b)?;
    vm.start_profiling()?;
    drive(&mut vm, case.driver)?;
    let profile = vm.stop_profiling().expect("it was started");
    let total = |name: &str| {
        let row = profile.functions().iter().find(|function| function.name == name);
        row.map_or(0.0, |function| function.total.as_secs_f64())
    };
    Ok(total("a") / (total("a") + total("b")))
}

fn load(case: &Case, a: &str, b: &str) -> Result<Vm, Error> {
    let mut builder = Vm::builder().function("half", |n: i64| n / 2).function("spin", spin).function(
        "spin_then_call",
        |cx: &mut bpvm::Context, micros: u32, callback: bpvm::Function<(), ()>| {
            spin(micros);
            callback.call(cx, ())
        },
    );
    if let Driver::Ticks { turn_fuel: Some(fuel), .. } = case.driver {
        builder = builder.fuel_per_turn(fuel);
    }
    let source = format!(
        "{COMMON}
        fn a() {{\n{a}\n}}
        fn b() {{\n{b}\n}}
        fn repeat(count: int) {{
            for _ in 0..count {{
                a();
                b();
            }}
        }}
        class A extends Actor {{ override fn tick(dt: float) {{ a(); }} }}
        class B extends Actor {{ override fn tick(dt: float) {{ b(); }} }}
        fn spawn() {{ for _ in 0..100 {{ new A(); new B(); }} }}
        async fn keep_calling_a() {{ while true {{ await delay(0.0); a(); }} }}
        async fn keep_calling_b() {{ while true {{ await delay(0.0); b(); }} }}
        fn start() {{ for _ in 0..100 {{ async keep_calling_a(); async keep_calling_b(); }} }}"
    );
    let mut vm = builder.build()?;
    vm.load_source("shares.bps", &source)?;
    Ok(vm)
}

/// Gives the seconds that it took.
fn drive(vm: &mut Vm, driver: Driver) -> Result<f64, Error> {
    let play = |vm: &mut Vm, setup: &str, frames: u32| {
        vm.call_function::<()>(setup, ())?;
        (0..frames).try_for_each(|_| vm.step(0.01).into_iter().next().map_or(Ok(()), Err))
    };
    let start = Instant::now();
    match driver {
        Driver::Loop(count) => vm.call_function("repeat", (count,))?,
        Driver::Ticks { frames, .. } => play(vm, "spawn", frames)?,
        Driver::Tasks(frames) => play(vm, "start", frames)?,
        Driver::Host(count) => {
            for _ in 0..count {
                spin(100);
                vm.call_function::<()>("a", ())?;
                vm.call_function::<()>("b", ())?;
            }
        }
    }
    Ok(start.elapsed().as_secs_f64())
}

fn spin(micros: u32) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(micros.into()) {
        spin_loop();
    }
}
