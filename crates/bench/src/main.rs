//! The benchmark runner behind `just bench`. It is internal, and no part of bpvm's public interface.
//!
//! Times alone say little about another machine, so every figure is also a ratio to a peer from the same run. A suite
//! is a module with an entry in [`SUITES`]: it names its benchmarks and turns a choice of them into a table.

mod collector;
mod debugger_cost;
mod editor;
mod edits;
mod error;
mod features;
mod fold;
mod growth;
mod hitches;
mod lua;
mod measure;
mod profile_cost;
mod profile_shares;
mod project;
mod reload;
mod reload_growth;
mod rust_twin;
mod saves;
mod scale;
mod table;
mod table_growth;
mod tasks;

use std::env;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use crate::error::Error;
use crate::table::Table;

const SUITES: &[Suite] = &[
    lua::SUITE,
    lua::GAME_SUITE,
    lua::CLOSURE_SUITE,
    features::SUITE,
    scale::SUITE,
    growth::SUITE,
    table_growth::SUITE,
    collector::SUITE,
    hitches::SUITE,
    fold::MEMORY_SUITE,
    fold::COST_SUITE,
    tasks::SUITE,
    reload::MIGRATION_SUITE,
    reload::LATENCY_SUITE,
    edits::PROJECT_SUITE,
    edits::LAYOUT_SUITE,
    editor::SUITE,
    reload_growth::SUITE,
    saves::SUITE,
    saves::MEMORY_SUITE,
    debugger_cost::SUITE,
    profile_cost::SUITE,
    profile_shares::SUITE,
];

/// Benchmarks that are measured the same way and share a table.
struct Suite {
    title: &'static str,
    benchmarks: fn(&Settings) -> Result<Vec<String>, Error>,
    run: fn(&Settings, &[String]) -> Result<Table, Error>,
}

/// What every suite is given.
struct Settings {
    bps: PathBuf,
    scripts: PathBuf,
    runs: NonZero<usize>,
}

/// Times bps against its peers, checks every result, and prints Markdown tables.
#[derive(Parser)]
struct Arguments {
    /// The benchmarks to run [default: all]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// How many times to run each program
    #[arg(long, value_name = "N", default_value = "5")]
    runs: NonZero<usize>,
    /// The binary to measure [default: the bps beside this program]
    #[arg(long, value_name = "PATH")]
    bps: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(Arguments { names, runs, bps }: Arguments) -> Result<(), Error> {
    let bps = match bps {
        Some(path) => path,
        None => env::current_exe()?.with_file_name("bps"),
    };
    let settings = Settings { bps, scripts: Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/bench"), runs };

    let offered = SUITES.iter().map(|suite| (suite.benchmarks)(&settings)).collect::<Result<Vec<_>, _>>()?;
    let known = offered.concat();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        return Err(Error::UnknownBenchmark { name: name.clone(), known });
    }

    for (suite, mut benchmarks) in SUITES.iter().zip(offered) {
        benchmarks.retain(|benchmark| names.is_empty() || names.contains(benchmark));
        if !benchmarks.is_empty() {
            let table = (suite.run)(&settings, &benchmarks)?;
            writeln!(io::stdout(), "## {} (median of {runs})\n\n{table}", suite.title)?;
        }
    }
    Ok(())
}
