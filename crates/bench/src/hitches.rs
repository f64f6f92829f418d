//! The longest frame of a game that grows large, beside its typical frame. Each case is a `frame_` function in
//! `scripts/bench/hitches.bps`.
//!
//! The system's own interruptions fall on a different frame in each run, so each frame counts at its fastest.

use std::time::Instant;

use bpvm::Vm;

use crate::error::Error;
use crate::measure::{self, median};
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite = Suite {
    title: "Frames of games that grow large",
    benchmarks: |settings| measure::functions_named(&settings.scripts.join(SCRIPT), PREFIX),
    run,
};

const SCRIPT: &str = "hitches.bps";
const PREFIX: &str = "frame_";
/// A minute of play.
const FRAMES: usize = 3600;

fn run(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let mut rows = Vec::new();
    for name in names {
        let (function, mut frames) = (format!("{PREFIX}{name}"), vec![f64::INFINITY; FRAMES]);
        for _ in 0..settings.runs.get() {
            let mut vm = Vm::builder().seed(1).build()?;
            vm.load_file(settings.scripts.join(SCRIPT))?;
            for fastest in &mut frames {
                let start = Instant::now();
                vm.call_function::<()>(&function, ())?;
                vm.step(1.0 / 60.0).into_iter().next().map_or(Ok(()), Err)?;
                *fastest = fastest.min(start.elapsed().as_secs_f64());
            }
        }
        let (typical, longest) = (median(&frames), frames.iter().copied().fold(0.0, f64::max));
        let milliseconds = |seconds: f64| format!("{:.2} ms", seconds * 1e3);
        rows.push(vec![
            name.clone(),
            milliseconds(typical),
            milliseconds(longest),
            format!("{:.0}", longest / typical),
        ]);
    }
    Ok(Table { header: ["Game", "Median frame", "Longest frame", "Ratio"].map(String::from).into(), rows })
}
