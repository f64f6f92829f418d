//! The speed suite: each `NAME.bps` against its twin `NAME.lua`, which does the same work and prints the same checksum.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::error::Error;
use crate::measure::{self, geometric_mean, median, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite = Suite {
    title: "Run time against Lua",
    benchmarks: |settings| benchmarks(&settings.scripts),
    run: |settings, names| run(settings, &settings.scripts, names),
};

/// Programs in other styles, which show whether the speed is general.
pub const GAME_SUITE: Suite = Suite {
    title: "Game code against Lua",
    benchmarks: |settings| benchmarks(&settings.scripts.join("game")),
    run: |settings, names| run(settings, &settings.scripts.join("game"), names),
};

/// Programs that store closures, so that no call of one can be inlined.
pub const CLOSURE_SUITE: Suite = Suite {
    title: "Stored closures against Lua",
    benchmarks: |settings| benchmarks(&settings.scripts.join("closures")),
    run: |settings, names| run(settings, &settings.scripts.join("closures"), names),
};

const PEERS: [Peer; 3] = [
    Peer { name: "Lua 5.4", program: "lua5.4", flags: &[] },
    Peer { name: "LuaJIT -joff", program: "luajit", flags: &["-joff"] },
    Peer { name: "LuaJIT", program: "luajit", flags: &[] },
];

struct Peer {
    name: &'static str,
    program: &'static str,
    flags: &'static [&'static str],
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
    let (peers, missing): (Vec<&Peer>, _) = PEERS.iter().partition(|peer| measure::is_installed(peer.program, "-v"));
    for peer in missing {
        eprintln!("Skipping {}: `{}` is not installed", peer.name, peer.program);
    }

    let mut header = vec!["Benchmark".into(), "bps".into()];
    header.extend(peers.iter().map(|peer| peer.name.into()));
    header.extend(peers.iter().map(|peer| format!("bps / {}", peer.name)));

    let mut rows = Vec::new();
    let mut ratios_by_peer = vec![Vec::new(); peers.len()];
    for name in names {
        eprintln!("Running {name}");
        let seconds = time(settings, &folder.join(name), &peers)?;
        let mut row = vec![name.clone()];
        row.extend(seconds.iter().map(|seconds| format!("{:.0} ms", median(seconds) * 1e3)));
        for (theirs, ratios) in seconds[1..].iter().zip(&mut ratios_by_peer) {
            let ratio = median_ratio(&seconds[0], theirs);
            row.push(format!("{ratio:.2}"));
            ratios.push(ratio);
        }
        rows.push(row);
    }

    if !peers.is_empty() {
        let mut means = vec!["Geometric mean".into()];
        means.resize(header.len() - peers.len(), String::new());
        means.extend(ratios_by_peer.iter().map(|ratios| format!("{:.2}", geometric_mean(ratios))));
        rows.push(means);
    }
    Ok(Table { header, rows })
}

/// The seconds of each round: first for `bps`, then for each peer.
fn time(settings: &Settings, stem: &Path, peers: &[&Peer]) -> Result<Vec<Vec<f64>>, Error> {
    let [script, twin] = ["bps", "lua"].map(|extension| stem.with_extension(extension));
    let mut commands = vec![command(&settings.bps, &["run"], &script)];
    commands.extend(peers.iter().map(|peer| command(Path::new(peer.program), peer.flags, &twin)));
    measure::in_turns(&mut commands, &measure::checksum(&script)?, settings.runs)
}

pub fn command(program: &Path, flags: &[&str], script: &Path) -> Command {
    let mut command = Command::new(program);
    command.args(flags).arg(script);
    command
}
