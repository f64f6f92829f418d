//! The speed suites: each `NAME.bps` against its twins `NAME.lua` and `NAME.rs`, which do the same work and print the
//! same checksum.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::error::Error;
use crate::measure::{self, geometric_mean, median, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite, rust_twin};

pub const SUITE: Suite = Suite {
    title: "Run time against Lua and Rust",
    benchmarks: |settings| benchmarks(&settings.scripts),
    run: |settings, names| run(settings, &settings.scripts, names),
};

/// Programs in other styles, which show whether the speed is general.
pub const GAME_SUITE: Suite = Suite {
    title: "Game code against Lua and Rust",
    benchmarks: |settings| benchmarks(&settings.scripts.join("game")),
    run: |settings, names| run(settings, &settings.scripts.join("game"), names),
};

/// Programs that store closures, so that no call of one can be inlined.
pub const CLOSURE_SUITE: Suite = Suite {
    title: "Stored closures against Lua",
    benchmarks: |settings| benchmarks(&settings.scripts.join("closures")),
    run: |settings, names| run(settings, &settings.scripts.join("closures"), names),
};

/// A way to run a benchmark. Each has a column of times.
#[derive(Clone, Copy, PartialEq)]
enum Runner {
    Bps,
    BpsInterpreter,
    Lua,
    LuaJitInterpreter,
    LuaJit,
    Rust,
}

const RUNNERS: [Runner; 6] =
    [Runner::Bps, Runner::BpsInterpreter, Runner::Lua, Runner::LuaJitInterpreter, Runner::LuaJit, Runner::Rust];

/// The columns of ratios. Machine code is compared with machine code, and an interpreter with an interpreter.
const RATIOS: [(Runner, Runner); 3] =
    [(Runner::Bps, Runner::LuaJit), (Runner::Bps, Runner::Rust), (Runner::BpsInterpreter, Runner::LuaJitInterpreter)];

impl Runner {
    fn name(self) -> &'static str {
        match self {
            Self::Bps => "bps",
            Self::BpsInterpreter => "bps --jit=off",
            Self::Lua => "Lua 5.4",
            Self::LuaJitInterpreter => "LuaJIT -joff",
            Self::LuaJit => "LuaJIT",
            Self::Rust => "Rust",
        }
    }

    /// Whether it can run all these benchmarks. It says so if a program that it needs is missing.
    fn is_available(self, folder: &Path, names: &[String]) -> bool {
        let (program, version_flag) = match self {
            Self::Bps | Self::BpsInterpreter => return true,
            Self::Lua => ("lua5.4", "-v"),
            Self::LuaJitInterpreter | Self::LuaJit => ("luajit", "-v"),
            Self::Rust if names.iter().all(|name| folder.join(name).with_extension("rs").exists()) => ("rustc", "-V"),
            Self::Rust => return false,
        };
        let is_installed = measure::is_installed(program, version_flag);
        if !is_installed {
            eprintln!("Skipping {}: `{program}` is not installed", self.name());
        }
        is_installed
    }

    /// The command that runs the benchmark whose files are `stem` with an extension.
    fn command(self, settings: &Settings, stem: &Path) -> Result<Command, Error> {
        let [script, lua, rust] = ["bps", "lua", "rs"].map(|extension| stem.with_extension(extension));
        Ok(match self {
            Self::Bps => command(&settings.bps, &["run"], &script),
            Self::BpsInterpreter => command(&settings.bps, &["run", "--jit=off"], &script),
            Self::Lua => command(Path::new("lua5.4"), &[], &lua),
            Self::LuaJitInterpreter => command(Path::new("luajit"), &["-joff"], &lua),
            Self::LuaJit => command(Path::new("luajit"), &[], &lua),
            Self::Rust => Command::new(rust_twin::compile(&rust)?),
        })
    }
}

/// The scripts in a folder that have a Lua twin.
pub fn benchmarks(folder: &Path) -> Result<Vec<String>, Error> {
    let unreadable = |cause| Error::Unreadable { path: folder.into(), cause };
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let file = entry.map_err(unreadable)?.file_name();
        names.extend(file.to_string_lossy().strip_suffix(".lua").map(String::from));
    }
    names.sort();
    Ok(names)
}

fn run(settings: &Settings, folder: &Path, names: &[String]) -> Result<Table, Error> {
    let runners: Vec<Runner> = RUNNERS.into_iter().filter(|runner| runner.is_available(folder, names)).collect();
    let position = |wanted| runners.iter().position(|&runner| runner == wanted);
    let pairs: Vec<(usize, usize)> =
        RATIOS.into_iter().filter_map(|(ours, theirs)| position(ours).zip(position(theirs))).collect();

    let mut header = vec!["Benchmark".into()];
    header.extend(runners.iter().map(|runner| runner.name().into()));
    header.extend(pairs.iter().map(|&(ours, theirs)| format!("{} / {}", runners[ours].name(), runners[theirs].name())));

    let mut rows = Vec::new();
    let mut ratios_by_pair = vec![Vec::new(); pairs.len()];
    for name in names {
        eprintln!("Running {name}");
        let seconds = time(settings, &folder.join(name), &runners)?;
        let mut row = vec![name.clone()];
        row.extend(seconds.iter().map(|seconds| format!("{:.0} ms", median(seconds) * 1e3)));
        for (&(ours, theirs), ratios) in pairs.iter().zip(&mut ratios_by_pair) {
            let ratio = median_ratio(&seconds[ours], &seconds[theirs]);
            row.push(format!("{ratio:.2}"));
            ratios.push(ratio);
        }
        rows.push(row);
    }

    if !pairs.is_empty() {
        let mut means = vec!["Geometric mean".into()];
        means.resize(header.len() - pairs.len(), String::new());
        means.extend(ratios_by_pair.iter().map(|ratios| format!("{:.2}", geometric_mean(ratios))));
        rows.push(means);
    }
    Ok(Table { header, rows })
}

/// For each runner, the seconds of each round.
fn time(settings: &Settings, stem: &Path, runners: &[Runner]) -> Result<Vec<Vec<f64>>, Error> {
    let mut commands = runners.iter().map(|runner| runner.command(settings, stem)).collect::<Result<Vec<_>, _>>()?;
    measure::in_turns(&mut commands, &measure::checksum(&stem.with_extension("bps"))?, settings.runs)
}

pub fn command(program: &Path, flags: &[&str], script: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(flags).arg(script);
    command
}
