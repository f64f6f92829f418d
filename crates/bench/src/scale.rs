//! Costs that must not grow: with the depth of the class chain, faster than the size of the source, or at all.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::error::Error;
use crate::measure::{self, median, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite, reload};

pub const SUITE: Suite = Suite {
    title: "Scaling",
    benchmarks: |_| Ok(COMPARISONS.iter().map(|comparison| comparison.name.into()).collect()),
    run,
};

/// Two commands, and what both must print.
type Contest = ([Command; 2], String);

/// Two commands whose times are compared, and what both must print.
struct Comparison {
    name: &'static str,
    meaning: &'static str,
    prepare: fn(&Workshop<'_>) -> Result<Contest, Error>,
}

/// Where the generated programs are written.
struct Workshop<'a> {
    bps: &'a Path,
    folder: PathBuf,
}

const COMPARISONS: [Comparison; 5] = [
    Comparison {
        name: "chain",
        meaning: "members 50 classes up / own",
        prepare: |shop| shop.chains(&["run"], 20_000_000),
    },
    Comparison {
        name: "chain_no_cache",
        meaning: "the same, with `--no-cache`",
        prepare: |shop| shop.chains(&["run", "--no-cache"], 200_000),
    },
    Comparison { name: "compile_20k", meaning: "20,000 lines / 2,000", prepare: |shop| shop.sizes(20_000) },
    Comparison { name: "compile_200k", meaning: "200,000 lines / 20,000", prepare: |shop| shop.sizes(200_000) },
    Comparison { name: "start", meaning: "an empty program / `lua5.4`", prepare: |shop| shop.empty() },
];

fn run(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let folder = tempfile::tempdir()?;
    let workshop = Workshop { bps: &settings.bps, folder: folder.path().into() };
    let mut rows = Vec::new();
    for comparison in COMPARISONS.iter().filter(|comparison| names.iter().any(|name| name == comparison.name)) {
        let (mut commands, checksum) = (comparison.prepare)(&workshop)?;
        if commands[1].get_program() == "lua5.4" && !measure::is_installed("lua5.4", "-v") {
            eprintln!("Skipping {}: `lua5.4` is not installed", comparison.name);
            continue;
        }
        let seconds = measure::in_turns(&mut commands, &checksum, settings.runs)?;
        let mut row = vec![comparison.name.into(), comparison.meaning.into()];
        row.extend(seconds.iter().map(|seconds| format!("{:.1} ms", median(seconds) * 1e3)));
        row.push(format!("{:.2}", median_ratio(&seconds[0], &seconds[1])));
        rows.push(row);
    }
    Ok(Table { header: ["Benchmark", "First / second", "First", "Second", "Ratio"].map(String::from).into(), rows })
}

impl Workshop<'_> {
    fn chains(&self, flags: &[&str], turns: usize) -> Result<Contest, Error> {
        let [deep, own] =
            [50, 0].map(|depth| self.command(self.bps, flags, &format!("chain{depth}.bps"), &chain(depth, turns)));
        Ok(([deep?, own?], (2 * turns).to_string()))
    }

    fn sizes(&self, lines: usize) -> Result<Contest, Error> {
        let source = |lines: usize| reload::declarations(lines) + "fn main() { print(\"compiled\"); }\n";
        let [large, small] =
            [lines, lines / 10].map(|lines| self.command(self.bps, &["run"], &format!("{lines}.bps"), &source(lines)));
        Ok(([large?, small?], "compiled".into()))
    }

    fn empty(&self) -> Result<Contest, Error> {
        let ours = self.command(self.bps, &["run"], "empty.bps", "fn main() { }\n")?;
        Ok(([ours, self.command(Path::new("lua5.4"), &[], "empty.lua", "")?], String::new()))
    }

    fn command(&self, program: &Path, flags: &[&str], file: &str, source: &str) -> Result<Command, Error> {
        fs::write(self.folder.join(file), source)?;
        let mut command = Command::new(program);
        command.args(flags).arg(self.folder.join(file));
        Ok(command)
    }
}

/// A loop over a property and a method that are `depth` classes up. An override further down keeps the call virtual.
fn chain(depth: usize, turns: usize) -> String {
    let classes: String = (1..=depth).map(|level| format!("class C{level} extends C{} {{ }}\n", level - 1)).collect();
    format!(
        "class C0 {{ var count = 0; fn bump() {{ count += 1; }} }}
        {classes}
        class Other extends C{depth} {{ override fn bump() {{ }} }}
        fn main() {{
            let object = new C{depth}();
            for _ in 0..{turns} {{ object.count += 1; object.bump(); }}
            print(object.count);
        }}"
    )
}
