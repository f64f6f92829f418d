//! The collector's pauses and the heap's size, with a million live objects and steady churn.
//!
//! A pause is timed from outside, as the longest of many short turns of a script. The system's own interruptions fall
//! on a different turn in each run while the collector's fall on the same one, so each turn counts at its fastest.

use std::time::Instant;

use bpvm::Vm;

use crate::error::Error;
use crate::measure::median;
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite =
    Suite { title: "Collector pauses, with a million live objects", benchmarks: |_| Ok(vec!["churn".into()]), run };

/// Enough to replace every object five times.
const TURNS: usize = 50_000;

fn run(settings: &Settings, _: &[String]) -> Result<Table, Error> {
    let (mut turns, mut full, mut growth) = (vec![f64::INFINITY; TURNS], Vec::new(), 0.0_f64);
    for _ in 0..settings.runs.get() {
        let mut vm = Vm::builder().build()?;
        vm.load_file(settings.scripts.join("churn.bps"))?;
        vm.call_function::<()>("fill", ())?;
        vm.collect_garbage();
        let live = vm.heap_bytes();
        for fastest in &mut turns {
            let start = Instant::now();
            vm.call_function::<()>("turn", ())?;
            *fastest = fastest.min(start.elapsed().as_secs_f64());
            growth = growth.max(vm.heap_bytes() as f64 / live as f64);
        }
        // The first finishes the cycle that is under way, so the second is one whole cycle.
        vm.collect_garbage();
        let start = Instant::now();
        vm.collect_garbage();
        full.push(start.elapsed().as_secs_f64());
    }
    let (longest, full) = (turns.into_iter().fold(0.0, f64::max), median(&full));
    let header =
        ["Longest pause", "Full collection", "Pause / full", "Largest heap / live data"].map(String::from).into();
    let milliseconds = |seconds: f64| format!("{:.2} ms", seconds * 1e3);
    let row =
        vec![milliseconds(longest), milliseconds(full), format!("1/{:.0}", full / longest), format!("{growth:.2}")];
    Ok(Table { header, rows: vec![row] })
}
