//! What folding saves and what it costs: the bytes of an object beside Lua's, and times beside those of plain code.

use std::path::Path;
use std::process::Command;

use crate::error::Error;
use crate::measure::{self, median, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite};

pub const MEMORY_SUITE: Suite =
    Suite { title: "Bytes for each of a million objects", benchmarks: |_| Ok(vec!["memory".into()]), run: memory };

pub const COST_SUITE: Suite = Suite {
    title: "The cost of folding",
    benchmarks: |_| Ok(COSTS.iter().map(|cost| cost.name.into()).collect()),
    run: costs,
};

/// How many the memory scripts make.
const OBJECTS: usize = 1_000_000;
const CLASSES: [(&str, &str); 2] = [("Plain", "8 floats"), ("Folded", "8 floats and 32 folded")];
const PEERS: [(&str, &str); 2] = [("lua5.4", "Lua 5.4"), ("luajit", "LuaJIT")];

const COSTS: [Cost; 2] = [
    Cost {
        name: "read",
        cases: [
            ("plain", "Read a plain property"),
            ("uniform", "Read a folded one that no subclass changes"),
            ("varied", "Read one through the fold table"),
        ],
    },
    Cost {
        name: "pins",
        cases: [
            ("Bare", "Tick with no component"),
            ("Unconnected", "Tick with no connection"),
            ("Connected", "Tick with one connection"),
        ],
    },
];

/// A script, and each argument that it is timed with. The others are compared with the first.
struct Cost {
    name: &'static str,
    cases: [(&'static str, &'static str); 3],
}

/// The peak memory of the whole process, less that of a run with no objects. The array that holds them is included.
fn memory(settings: &Settings, _: &[String]) -> Result<Table, Error> {
    let stem = settings.scripts.join("fold/memory");
    let mut rivals = vec![("bps", bps(settings, &stem))];
    for (program, name) in PEERS.into_iter().filter(|(program, _)| measure::is_installed(program, "-v")) {
        let mut lua = Command::new(program);
        lua.arg(stem.with_extension("lua"));
        rivals.push((name, lua));
    }
    let header = ["Object"].into_iter().chain(rivals.iter().map(|&(name, _)| name)).map(String::from).collect();
    let mut rows: Vec<_> = CLASSES.iter().map(|&(_, label)| vec![label.to_owned()]).collect();
    for (_, command) in &rivals {
        let peak = |class: Option<&str>| -> Result<f64, Error> {
            let count = class.map_or(0, |_| OBJECTS).to_string();
            let samples = (0..settings.runs.get()).map(|_| measure::peak_bytes(command, class, &count));
            Ok(median(&samples.collect::<Result<Vec<_>, _>>()?))
        };
        let empty = peak(None)?;
        for (row, (class, _)) in rows.iter_mut().zip(CLASSES) {
            row.push(format!("{:.0}", (peak(Some(class))? - empty) / OBJECTS as f64));
        }
    }
    Ok(Table { header, rows })
}

fn costs(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let mut rows = Vec::new();
    for cost in COSTS.iter().filter(|cost| names.iter().any(|name| name == cost.name)) {
        let stem = settings.scripts.join("fold").join(cost.name);
        let mut commands = cost.cases.map(|(argument, _)| {
            let mut command = bps(settings, &stem);
            command.arg(argument);
            command
        });
        let checksum = measure::checksum(&stem.with_extension("bps"))?;
        let seconds = measure::in_turns(&mut commands, &checksum, settings.runs)?;
        for ((_, label), own) in cost.cases.into_iter().zip(&seconds) {
            let (time, ratio) = (median(own) * 1e3, median_ratio(own, &seconds[0]));
            rows.push(vec![label.into(), format!("{time:.0} ms"), format!("{ratio:.2}")]);
        }
    }
    Ok(Table { header: ["Case", "Time", "Ratio to plain"].map(String::from).into(), rows })
}

fn bps(settings: &Settings, stem: &Path) -> Command {
    let mut command = Command::new(&settings.bps);
    command.arg("run").arg(stem.with_extension("bps")).arg("--");
    command
}
