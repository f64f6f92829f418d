//! The reload suites: migrating many instances against CLOS, and how long one edit holds up a large running program.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bpvm::Vm;

use crate::error::Error;
use crate::measure::{self, median, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite};

pub const MIGRATION_SUITE: Suite = Suite {
    title: "Layout changes against CLOS",
    benchmarks: |_| Ok(vec!["reinstance".into()]),
    run: |settings, _| migration(settings),
};

pub const LATENCY_SUITE: Suite = Suite {
    title: "Reloading one edit in 10,000 lines, with 100,000 live objects",
    benchmarks: |_| Ok(EDITS.iter().map(|edit| edit.name.into()).collect()),
    run: latency,
};

const LINES: usize = 10_000;
const OBJECTS: usize = 100_000;
const FRAME_SECONDS: f64 = 1.0 / 60.0;

/// A replacement in the generated program, and what the report must then say.
struct Edit {
    name: &'static str,
    from: &'static str,
    to: &'static str,
    reported: &'static str,
}

const EDITS: [Edit; 3] = [
    Edit { name: "edit_body", from: "return hp > 0;", to: "return hp >= 1;", reported: "Unit.is_alive: body changed" },
    Edit {
        name: "edit_layout",
        from: "class Kind0 extends Unit {",
        to: "class Kind0 extends Unit { var shield = 9.0;",
        reported: "migrated",
    },
    Edit {
        name: "edit_layout_of_all",
        from: "class Unit {",
        to: "class Unit { var shield = 9.0;",
        reported: "migrated",
    },
];

const BASE: &str = "class Unit {
    var hp = 100;
    var position: Vec3;
    var target: Unit;
    fn is_alive() -> bool { return hp > 0; }
    fn think(dt: float) { }
}
let units: [Unit] = [];
";

/// One class and one function of the generated program, with `#` for its number.
const KIND: &str = r#"
class Kind# extends Unit {
    var speed = 1.5;
    var ammo = #;
    var title = "kind #";

    override fn think(dt: float) {
        if target == none || !target.is_alive() {
            return;
        }
        let offset = target.position - position;
        if offset.length() > 2.0 {
            position += offset * (speed * dt);
        } else if ammo > 0 {
            ammo -= 1;
            target.hp -= damage#(ammo, hp);
        }
    }

    fn describe() -> string {
        return "{title} with {hp} hp at {position}";
    }
}

fn damage#(ammo: int, hp: int) -> int {
    var total = 0;
    for shot in 0..ammo % 4 {
        total += (hp + shot * #) % 7;
    }
    return max(total, 1);
}
"#;

fn migration(settings: &Settings) -> Result<Table, Error> {
    let script = settings.scripts.join("reinstance.repl");
    // The shell opens the input afresh for each run.
    let mut commands = vec![Command::new("sh")];
    commands[0].args([Path::new("-c"), Path::new(r#"exec "$0" repl < "$1""#), &settings.bps, &script]);
    let mut header = vec!["Benchmark".to_owned(), "bps".into()];
    if measure::is_installed("sbcl", "--version") {
        commands.push(Command::new("sbcl"));
        commands[1].arg("--script").arg(script.with_extension("lisp"));
        header.extend(["SBCL".into(), "bps / SBCL".into()]);
    } else {
        eprintln!("Skipping SBCL: `sbcl` is not installed");
    }
    eprintln!("Running reinstance");
    let seconds = measure::in_turns(&mut commands, &measure::checksum(&script)?, settings.runs)?;
    let mut row = vec!["reinstance".into()];
    row.extend(seconds.iter().map(|seconds| format!("{:.0} ms", median(seconds) * 1e3)));
    row.extend(seconds.get(1).map(|theirs| format!("{:.3}", median_ratio(&seconds[0], theirs))));
    Ok(Table { header, rows: vec![row] })
}

/// Times `Vm::reload`, which compiles the whole program, for each edit. The edit is taken back between runs.
/// Linking is how much longer the first pass over all objects then takes than the second.
fn latency(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let original = program();
    let file = Arc::new(Mutex::new(original.clone()));
    let disk = file.clone();
    let mut vm = Vm::builder().loader(move |_: &str| Ok(disk.lock().expect("nothing panics").clone())).build()?;
    vm.load_file("generated.bps")?;
    vm.call_function::<()>("main", ())?;
    let mut reload = |text: String| {
        *file.lock().expect("nothing panics") = text;
        let start = Instant::now();
        let report = vm.reload()?.to_string();
        let reloading = start.elapsed().as_secs_f64();
        let mut think = || {
            let start = Instant::now();
            vm.call_function::<()>("think", ()).map(|()| start.elapsed().as_secs_f64())
        };
        Ok::<_, Error>((reloading, think()? - think()?, report))
    };
    reload(original.clone())?;

    let mut rows = Vec::new();
    for edit in EDITS.iter().filter(|edit| names.iter().any(|name| name == edit.name)) {
        eprintln!("Running {}", edit.name);
        let (mut samples, mut linking) = (Vec::new(), Vec::new());
        for _ in 0..settings.runs.get() {
            let (seconds, extra, printed) = reload(original.replacen(edit.from, edit.to, 1))?;
            if !printed.contains(edit.reported) {
                return Err(Error::WrongChecksum {
                    command: edit.name.into(),
                    printed,
                    expected: edit.reported.into(),
                });
            }
            samples.push(seconds);
            linking.push(extra);
            reload(original.clone())?;
        }
        let seconds = median(&samples);
        rows.push(vec![
            edit.name.into(),
            format!("{:.1} ms", seconds * 1e3),
            format!("{:.2}", seconds / FRAME_SECONDS),
            format!("{:.1} ms", median(&linking) * 1e3),
        ]);
    }
    Ok(Table { header: vec!["Edit".into(), "Reload".into(), "60 Hz frames".into(), "Linking again".into()], rows })
}

/// The declarations of a typical program, about this many lines of them.
pub fn declarations(lines: usize) -> String {
    BASE.to_owned() + &numbers(lines).map(|number| KIND.replace('#', &number)).collect::<String>()
}

fn numbers(lines: usize) -> impl Iterator<Item = String> {
    (0..lines.div_ceil(KIND.lines().count())).map(|number| number.to_string())
}

fn program() -> String {
    let declarations = declarations(LINES);
    let classes: String = numbers(LINES).map(|number| format!("Kind{number}, ")).collect();
    format!(
        "{declarations}
fn main() {{
    let kinds: [class<Unit>] = [{classes}];
    for i in 0..{OBJECTS} {{
        units.push(new (kinds[i % kinds.len()])());
        units[i].target = units[i / 2];
    }}
}}

fn think() {{
    for unit in units {{ unit.think(0.016); }}
}}
"
    )
}
