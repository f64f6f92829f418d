//! What taking a profile costs: each program with the profiler on, beside the same with it off.

use std::process::Command;
use std::time::Instant;

use bpvm::Vm;

use crate::error::Error;
use crate::measure::{self, geometric_mean, median, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite, lua};

pub const SUITE: Suite =
    Suite { title: "Run time with the profiler on", benchmarks: |_| Ok(vec!["profile_cost".into()]), run };

/// The scripts in these folders that have a Lua twin are run as whole processes.
const FOLDERS: [&str; 4] = [".", "game", "closures", "features"];

/// What is hardest on the profiler and not among those scripts.
const PROGRAM: &str = "
fn down(n: int) -> int { if n == 0 { return 0; } return 1 + across(n - 1); }
fn across(n: int) -> int { if n == 0 { return 0; } return 1 + down(n - 1); }
fn recurse() { for _ in 0..3000 { assert_eq(down(9000), 9000); } }

class Mover extends Actor { var x = 0.0; override fn tick(dt: float) { x += dt; } }
fn populate() { for _ in 0..1000 { new Mover(); } }

fn twice(n: int) -> int { return 2 * n; }
fn call_native() { var sum = 0; for n in 0..20000000 { sum += half(n); } }";

type Work = fn(&mut Vm) -> bpvm::Result<()>;

/// Each has a name, and the fuel for a turn if it has a limit.
const HOSTED: [(&str, Option<u64>, Work); 5] = [
    ("9,000 calls deep", None, |vm| vm.call_function("recurse", ())),
    ("one-line ticks", None, tick),
    ("one-line ticks, with fuel per turn", Some(100_000), tick),
    ("a script calls a one-line native", None, |vm| vm.call_function("call_native", ())),
    ("Rust calls a one-line function", None, |vm| {
        let twice = vm.function::<(i64,), i64>("twice")?;
        (0..10_000_000).try_for_each(|n| twice.call(vm, (n,)).map(drop))
    }),
];

fn run(settings: &Settings, _: &[String]) -> Result<Table, Error> {
    let mut timed = Vec::new();
    for folder in FOLDERS.map(|folder| settings.scripts.join(folder)) {
        for name in lua::benchmarks(&folder)? {
            eprintln!("Running {name}");
            let script = folder.join(&name).with_extension("bps");
            let mut commands = [&[][..], &["--profile"]].map(|flags| {
                let mut command = Command::new(&settings.bps);
                command.arg("run").arg(&script).args(flags);
                command
            });
            timed.push((name, measure::in_turns(&mut commands, &measure::checksum(&script)?, settings.runs)?));
        }
    }
    for (name, turn_fuel, work) in HOSTED {
        let mut seconds = vec![Vec::new(), Vec::new()];
        for _ in 0..settings.runs.get() {
            seconds[0].push(time(turn_fuel, work, false)?);
            seconds[1].push(time(turn_fuel, work, true)?);
        }
        timed.push((name.into(), seconds));
    }

    let (mut rows, mut ratios) = (Vec::new(), Vec::new());
    for (name, seconds) in timed {
        let ratio = median_ratio(&seconds[1], &seconds[0]);
        let [off, on] = [0, 1].map(|side| format!("{:.0} ms", median(&seconds[side]) * 1e3));
        rows.push(vec![name, off, on, format!("{ratio:.2}")]);
        ratios.push(ratio);
    }
    rows.push(vec!["Geometric mean".into(), String::new(), String::new(), format!("{:.2}", geometric_mean(&ratios))]);
    Ok(Table { header: ["Benchmark", "Off", "On", "On / off"].map(String::from).into(), rows })
}

fn tick(vm: &mut Vm) -> bpvm::Result<()> {
    vm.call_function::<()>("populate", ())?;
    (0..20_000).try_for_each(|_| vm.step(0.01).into_iter().next().map_or(Ok(()), Err))
}

fn time(turn_fuel: Option<u64>, work: Work, is_profiled: bool) -> Result<f64, Error> {
    let mut builder = Vm::builder().function("half", |n: i64| n / 2);
    if let Some(fuel) = turn_fuel {
        builder = builder.fuel_per_turn(fuel);
    }
    let mut vm = builder.build()?;
    vm.load_source("cost.bps", PROGRAM)?;
    if is_profiled {
        vm.start_profiling()?;
    }
    let start = Instant::now();
    work(&mut vm)?;
    Ok(start.elapsed().as_secs_f64())
}
