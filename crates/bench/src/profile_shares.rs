//! How true a profile's shares are, on programs that are built to mislead a sampler.
//!
//! Each program has two parts, `a` and `b`, and the share of `a` in their total times is compared with the truth. Where both repeat
//! the same statement, the truth is known. Otherwise it comes from timing each part alone, with the profiler off.

use std::hint::black_box;
use std::time::Instant;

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
let words = [\"one\", \"two\", \"three\", \"four\"];
let lengths = [\"one\": 3, \"two\": 3, \"three\": 5, \"four\": 4];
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
    /// Rust calls each, and does other work before it calls `a`.
    Host(u32),
}

struct Case {
    name: &'static str,
    /// The bodies of the two functions.
    a: String,
    b: String,
    driver: Driver,
    /// The percentage of `a`, if it is known without timing.
    known: Option<f64>,
}

fn cases() -> Vec<Case> {
    let looped = |turns: u32| format!("for _ in 0..{turns} {{\n{STEP}}}");
    let straight = |steps: usize| STEP.repeat(steps);
    let known = |name, a, b, driver, share| Case { name, a, b, driver, known: Some(share) };
    let timed = |name, a: &str, b: &str, driver| Case { name, a: a.into(), b: b.into(), driver, known: None };
    let ticks = |turn_fuel| Driver::Ticks { frames: 50_000, turn_fuel };
    let (cheap_calls, tight_loop) = ("for n in 0..400 {\nx += half(n);\n}", "for n in 0..800 {\nx += n;\n}");
    let sines = "x = int(sin(float(x)) * 1000.0);\n".repeat(4);
    let lookups = "for _ in 0..10 {\nx = lengths[words[x & 3]];\n}";
    vec![
        known("long loops", looped(300_000), looped(700_000), Driver::Loop(300), 30.0),
        known("loops that fill one slice of fuel", looped(128), looped(382), Driver::Loop(600_000), 25.1),
        known("inlined calls", straight(1), straight(3), Driver::Loop(80_000_000), 25.0),
        known("short ticks", straight(15), straight(45), ticks(None), 25.0),
        known("short ticks, with fuel per turn", straight(15), straight(45), ticks(Some(100_000)), 25.0),
        known("short runs of tasks", straight(15), straight(45), Driver::Tasks(50_000), 25.0),
        known("a host that is busy between calls", looped(5_000), looped(15_000), Driver::Host(15_000), 25.0),
        timed("straight code beside a loop", &straight(300), &looped(300), Driver::Loop(500_000)),
        timed("a short native among cheap calls", "grind(1000);", cheap_calls, Driver::Loop(250_000)),
        timed("a short native beside a tight loop", "grind(1000);", tight_loop, Driver::Loop(300_000)),
        timed("a long native", "grind(2000000);", &looped(1_000_000), Driver::Loop(200)),
        timed("a native that calls back", "grind_then_call(10000, nothing);", &looped(4_000), Driver::Loop(40_000)),
        timed("`sin` beside arithmetic", &sines, &straight(30), Driver::Loop(5_000_000)),
        timed("maps beside arithmetic", lookups, &looped(30), Driver::Loop(5_000_000)),
    ]
}

fn run(settings: &Settings, _: &[String]) -> Result<Table, Error> {
    let mut rows = Vec::new();
    for case in cases() {
        eprintln!("Running {}", case.name);
        let truth = case.known.map_or_else(|| timed_share(&case, settings), Ok)?;
        let shares = (0..settings.runs.get()).map(|_| profiled_share(&case)).collect::<Result<Vec<_>, _>>()?;
        let (share, worst) = (median(&shares), shares.iter().map(|share| (share - truth).abs()).fold(0.0, f64::max));
        let source = if case.known.is_some() { "known" } else { "timed" };
        rows.push(vec![
            case.name.into(),
            format!("{source} {truth:.1}%"),
            format!("{share:.1}%"),
            format!("{:+.1}", share - truth),
            format!("{worst:.1}"),
        ]);
    }
    Ok(Table { header: ["Program", "Truth", "Profile", "Error", "Worst error"].map(String::from).into(), rows })
}

/// Other work on the machine only ever adds time, so this takes the fastest run of each part.
fn timed_share(case: &Case, settings: &Settings) -> Result<f64, Error> {
    let (mut a, mut b) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..settings.runs.get() {
        a = a.min(drive(&mut load(case, &case.a, "")?, case.driver)?);
        b = b.min(drive(&mut load(case, "", &case.b)?, case.driver)?);
    }
    Ok(100.0 * a / (a + b))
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
    Ok(100.0 * total("a") / (total("a") + total("b")))
}

fn load(case: &Case, a: &str, b: &str) -> Result<Vm, Error> {
    let mut builder = Vm::builder().function("half", |n: i64| n / 2).function("grind", grind).function(
        "grind_then_call",
        |cx: &mut bpvm::Context, steps: u32, callback: bpvm::Function<(), ()>| {
            grind(steps);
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
                grind(50_000);
                vm.call_function::<()>("a", ())?;
                vm.call_function::<()>("b", ())?;
            }
        }
    }
    Ok(start.elapsed().as_secs_f64())
}

/// Keeps the processor busy for a nanosecond or two a step.
fn grind(steps: u32) {
    black_box((0..steps).fold(black_box(1_u64), |word, _| (word ^ word >> 7).wrapping_mul(31)));
}
