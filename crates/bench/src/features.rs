//! What the language's conveniences cost. Each script does its work with one of them, or with the argument `plain` by hand,
//! and has a Lua twin.

use std::path::Path;

use crate::error::Error;
use crate::lua::{benchmarks, command};
use crate::measure::{self, median, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite = Suite {
    title: "Features against code by hand",
    benchmarks: |settings| benchmarks(&settings.scripts.join("features")),
    run,
};

fn run(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let has_luajit = measure::is_installed("luajit", "-v");
    let rivals: Vec<&str> = ["By hand"].into_iter().chain(has_luajit.then_some("LuaJIT -joff")).collect();
    let mut header = vec!["Benchmark".into(), "Feature".into()];
    header.extend(rivals.iter().map(|rival| rival.to_string()));
    header.extend(rivals.iter().map(|rival| format!("Feature / {rival}")));

    let mut rows = Vec::new();
    for name in names {
        eprintln!("Running {name}");
        let stem = settings.scripts.join("features").join(name);
        let [script, twin] = ["bps", "lua"].map(|extension| stem.with_extension(extension));
        let mut commands = vec![command(&settings.bps, &["run"], &script), command(&settings.bps, &["run"], &script)];
        commands[1].args(["--", "plain"]);
        commands.extend(has_luajit.then(|| command(Path::new("luajit"), &["-joff"], &twin)));
        let seconds = measure::in_turns(&mut commands, &measure::checksum(&script)?, settings.runs)?;

        let mut row = vec![name.clone()];
        row.extend(seconds.iter().map(|own| format!("{:.0} ms", median(own) * 1e3)));
        row.extend(seconds[1..].iter().map(|theirs| format!("{:.2}", median_ratio(&seconds[0], theirs))));
        rows.push(row);
    }
    Ok(Table { header, rows })
}
