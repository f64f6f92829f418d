//! What an edit costs: in a large project against compiling it from cold, and in a large heap against an edit that
//! concerns every object.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use bpvm::{Jit, Vm};

use crate::error::Error;
use crate::measure::{self, median, median_ratio};
use crate::project::Project;
use crate::table::Table;
use crate::{Settings, Suite};

pub const PROJECT_SUITE: Suite = Suite {
    title: "One edit in 50,000 lines in 200 files, with 20,000 objects and 20,000 waiting tasks",
    benchmarks: |_| Ok(PROJECT_EDITS.iter().map(|edit| edit.name.into()).collect()),
    run: in_project,
};

pub const LAYOUT_SUITE: Suite = Suite {
    title: "A layout edit, with 100,000 live objects",
    benchmarks: |_| Ok(vec!["layout_of_few".into()]),
    run: |settings, _| layout(settings),
};

const FRAME_SECONDS: f64 = 1.0 / 60.0;

/// A replacement in a file, and what the report must then say.
struct Edit {
    name: &'static str,
    file: &'static str,
    from: &'static str,
    to: &'static str,
    reported: &'static str,
}

const PROJECT_EDITS: [Edit; 5] = [
    Edit {
        name: "project_body",
        file: "zone100.bps",
        from: "return max(sum, 1);",
        to: "sum += 2;\n    return max(sum, 1);",
        reported: "damage400: body changed",
    },
    Edit {
        name: "project_async_body",
        file: "zone100.bps",
        from: "ammo += rounds;",
        to: "ammo += rounds * 2;",
        reported: "Kind400.patrol: body changed; 25 tasks resumed",
    },
    Edit {
        name: "project_inlined_body",
        file: "common.bps",
        from: "return hp > 0;",
        to: "return hp >= 1;",
        reported: "Unit.is_alive: body changed",
    },
    Edit {
        name: "project_new_function",
        file: "zone100.bps",
        from: "fn drill400() {",
        to: "fn bonus() -> int { return 3; }\n\nfn drill400() {\n    total += bonus();",
        reported: "bonus: function added",
    },
    Edit {
        name: "project_new_property",
        file: "zone100.bps",
        from: "var speed = 1.5;",
        to: "var shield = 9.0;\n    var speed = 1.5;",
        reported: "Kind400: 25 instances migrated",
    },
];

/// One object in a hundred is a `Rare`.
const HEAP: &str = "class Unit {
    var hp = 100;
    var place: Vec3;
    var target: Unit;
}
class Common extends Unit { var speed = 1.5; }
class Rare extends Unit { var speed = 2.5; }
let units: [Unit] = [];

fn main() {
    for i in 0..100000 {
        if i % 100 == 0 { units.push(new Rare()); } else { units.push(new Common()); }
        units[i].target = units[i / 2];
    }
}
";

const LAYOUT_EDITS: [Edit; 2] = [
    Edit {
        name: "few",
        file: "heap.bps",
        from: "class Rare extends Unit {",
        to: "class Rare extends Unit { var shield = 9.0;",
        reported: "Rare: 1000 instances migrated",
    },
    Edit {
        name: "all",
        file: "heap.bps",
        from: "class Unit {",
        to: "class Unit { var shield = 9.0;",
        reported: "Common: 99000 instances migrated",
    },
];

/// Each round runs a cold `bps check`, makes the edit, and takes it back. A frame calls every function, so it links again
/// all that the edit has dropped. A second VM, which only interprets, gets the same edits.
fn in_project(settings: &Settings, names: &[String]) -> Result<Table, Error> {
    let folder = tempfile::tempdir()?;
    let main = Project::write(folder.path())?.path("main.bps");
    let mut check = Command::new(&settings.bps);
    check.arg("check").arg(&main);
    let (mut vm, mut interpreter) = (start(&main, Jit::On)?, start(&main, Jit::Off)?);
    step(&mut vm)?;
    step(&mut interpreter)?;

    let mut rows = Vec::new();
    for edit in PROJECT_EDITS.iter().filter(|edit| names.iter().any(|name| name == edit.name)) {
        eprintln!("Running {}", edit.name);
        let (mut checks, mut reloads, mut frames, mut totals) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut interpreted = Vec::new();
        for _ in 0..settings.runs.get() {
            checks.push(measure::time(&mut check, "")?);
            let (reload, frame) = edit.make_and_undo(&mut vm, folder.path())?;
            reloads.push(reload);
            frames.push(frame);
            totals.push(reload + frame);
            let (reload, frame) = edit.make_and_undo(&mut interpreter, folder.path())?;
            interpreted.push(reload + frame);
        }
        let mut row = vec![edit.name.into()];
        row.extend([&reloads, &frames, &checks].map(|seconds| milliseconds(seconds)));
        row.push(format!("{:.3}", median_ratio(&totals, &checks)));
        row.push(format!("{:.2}", median_ratio(&totals, &interpreted)));
        rows.push(row);
    }
    let header =
        ["Edit", "Reload", "Next frame", "Cold `bps check`", "Reload and frame / check", "/ without machine code"];
    Ok(Table { header: header.map(String::from).into(), rows })
}

fn layout(settings: &Settings) -> Result<Table, Error> {
    eprintln!("Running layout_of_few");
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("heap.bps");
    fs::write(&file, HEAP)?;
    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..settings.runs.get() {
        for (edit, seconds) in LAYOUT_EDITS.iter().zip(&mut seconds) {
            // A migration moves bodies away from their slots, so each starts from a heap that has had none.
            seconds.push(edit.make_and_undo(&mut start(&file, Jit::On)?, folder.path())?.0);
        }
    }
    let [few, all] = &seconds;
    let row =
        vec!["layout_of_few".into(), milliseconds(few), milliseconds(all), format!("{:.2}", median_ratio(few, all))];
    let header = ["Benchmark", "1,000 objects change", "All change", "Ratio"];
    Ok(Table { header: header.map(String::from).into(), rows: vec![row] })
}

impl Edit {
    /// Gives the seconds of the reload and of the frame after it.
    fn make_and_undo(&self, vm: &mut Vm, folder: &Path) -> Result<(f64, f64), Error> {
        let path = folder.join(self.file);
        let original = fs::read_to_string(&path)?;
        fs::write(&path, original.replacen(self.from, self.to, 1))?;
        let start = Instant::now();
        let report = vm.reload()?;
        let reloaded = Instant::now();
        step(vm)?;
        let seconds = ((reloaded - start).as_secs_f64(), reloaded.elapsed().as_secs_f64());

        let printed = report.to_string();
        if !printed.contains(self.reported) {
            return Err(Error::WrongChecksum { command: self.name.into(), printed, expected: self.reported.into() });
        }
        fs::write(&path, original)?;
        vm.reload()?;
        step(vm)?;
        Ok(seconds)
    }
}

fn start(main: &Path, jit: Jit) -> Result<Vm, Error> {
    let mut vm = Vm::builder().jit(jit).build()?;
    vm.load_file(main)?;
    vm.call_function::<()>("main", ())?;
    Ok(vm)
}

fn step(vm: &mut Vm) -> Result<(), Error> {
    Ok(bpvm::internal::join_errors(vm.step(FRAME_SECONDS))?)
}

fn milliseconds(seconds: &[f64]) -> String {
    format!("{:.1} ms", median(seconds) * 1e3)
}
