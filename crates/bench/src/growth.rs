//! How the time of everyday code grows with its size. Each case is a `grow_` function in `scripts/bench/growth`.
//!
//! Only the call is timed, in a new VM each time, so that starting up cannot hide a cost that grows too fast.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use bpvm::Vm;

use crate::error::Error;
use crate::measure::{self, median, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite = Suite {
    title: "Growth of the library's costs",
    benchmarks: |settings| Ok(cases(settings)?.into_iter().map(|(name, _)| name).collect()),
    run,
};

const PREFIX: &str = "grow_";
const SMALL: i64 = 10_000;
const LARGE: i64 = 10 * SMALL;

/// The name and the script of each case.
fn cases(settings: &Settings) -> Result<Vec<(String, PathBuf)>, Error> {
    let entries = fs::read_dir(settings.scripts.join("growth"))?;
    let mut scripts = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<PathBuf>, Error>>()?;
    scripts.sort();
    let mut cases = Vec::new();
    for script in scripts {
        cases.extend(measure::functions_named(&script, PREFIX)?.into_iter().map(|name| (name, script.clone())));
    }
    Ok(cases)
}

fn run(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let mut rows = Vec::new();
    for (name, script) in cases(settings)?.into_iter().filter(|(name, _)| names.contains(name)) {
        let (mut small, mut large) = (Vec::new(), Vec::new());
        for _ in 0..settings.runs.get() {
            small.push(seconds(&script, &name, SMALL)?);
            large.push(seconds(&script, &name, LARGE)?);
        }
        let milliseconds = |samples: &[f64]| format!("{:.1} ms", median(samples) * 1e3);
        rows.push(vec![
            name,
            milliseconds(&small),
            milliseconds(&large),
            format!("{:.1}", median_ratio(&large, &small)),
        ]);
    }
    let header = vec!["Case".into(), format!("{SMALL} steps"), format!("{LARGE} steps"), "Ratio".into()];
    Ok(Table { header, rows })
}

fn seconds(script: &Path, name: &str, size: i64) -> Result<f64, Error> {
    let mut vm = Vm::builder().build()?;
    vm.load_file(script)?;
    let start = Instant::now();
    vm.call_function::<()>(&format!("{PREFIX}{name}"), (size,))?;
    Ok(start.elapsed().as_secs_f64())
}
