//! The saves suites. Ten times the objects should take about ten times as long to save and to restore, and a save should
//! take little memory beside the world's own.

use std::fs;
use std::process::Command;
use std::time::Instant;

use bpvm::Vm;

use crate::error::Error;
use crate::measure::{self, median};
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite =
    Suite { title: "Saving and restoring a chain of objects", benchmarks: |_| Ok(vec!["saves".into()]), run };

pub const MEMORY_SUITE: Suite = Suite {
    title: "Peak memory of a run that saves or restores",
    benchmarks: |_| Ok(vec!["save_memory".into()]),
    run: run_memory,
};

/// What a world holds, and a program whose `main` builds it.
const WORLDS: [(&str, &str); 4] = [
    (
        "1,000,000 objects in a chain",
        "class Node { var id = 0; var weight = 1.0; var tag = \"node\"; var next: Node; } var head: Node;
         fn main() { for i in 0..1000000 { head = new Node(id: i, weight: i * 0.5, next: head); } }",
    ),
    (
        "300,000 structs nested through `any`",
        "struct Link { var next: any; var id: int; } var chain: any;
         fn main() { for i in 0..300000 { chain = Link(chain, i); } }",
    ),
    ("500,000 small arrays", "var rows: [[int]]; fn main() { for i in 0..500000 { rows.push([i, i, i]); } }"),
    (
        "200,000 waiting tasks",
        "async fn wait(id: int) { let twice = 2 * id; await delay(id % 8 + 1); assert_eq(twice, 2 * id); }
         fn main() { for id in 0..200000 { async wait(id); } }",
    ),
];

const COUNTS: [i64; 2] = [100_000, 1_000_000];

const PROGRAM: &str = r#"
class Node { var id = 0; var weight = 1.0; var tag = "node"; var next: Node; }
var head: Node;
fn fill(count: int) { for i in 0..count { head = new Node(id: i, next: head); head.weight = i * 0.5; } }
fn check(count: int) {
    var at = head;
    for i in 1..=count { assert_eq(at.id, count - i); at = at.next; }
    assert(at == none);
}"#;

fn run(settings: &Settings, _: &[String]) -> Result<Table, Error> {
    let (mut rows, mut medians) = (Vec::new(), Vec::new());
    for count in COUNTS {
        eprintln!("Running saves with {count} objects");
        let mut vm = start()?;
        vm.call_function::<()>("fill", (count,))?;
        let (mut saving, mut restoring, mut save) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..settings.runs.get() {
            save.clear();
            let mut restored = start()?;
            saving.push(seconds(|| vm.save(&mut save))?);
            restoring.push(seconds(|| restored.restore(save.as_slice()))?);
            restored.call_function::<()>("check", (count,))?;
        }
        let times = [median(&saving), median(&restoring)];
        let size = format!("{:.0} MB", save.len() as f64 / 1e6);
        rows.push(
            [count.to_string(), size].into_iter().chain(times.map(|time| format!("{:.0} ms", time * 1e3))).collect(),
        );
        medians.push(times);
    }
    let ratios = [0, 1].map(|column| format!("{:.1}", medians[1][column] / medians[0][column]));
    rows.push(["Ratio".into(), String::new()].into_iter().chain(ratios).collect());
    Ok(Table { header: ["Objects", "Size", "Save", "Restore"].map(String::from).into(), rows })
}

/// Each figure is that of a whole `bps run`: one that only builds the world, one that then saves it, and one that
/// restores that save.
fn run_memory(settings: &Settings, _: &[String]) -> Result<Table, Error> {
    let folder = tempfile::tempdir()?;
    let (script, save) = (folder.path().join("world.bps"), folder.path().join("save.json"));
    let peak = |flag: Option<&str>| {
        let mut command = Command::new(&settings.bps);
        command.args(["run", "--frames", "0"]).arg(&script);
        if let Some(flag) = flag {
            command.arg(flag).arg(&save);
        }
        measure::peak_bytes(&command, None, "")
    };
    let mut rows = Vec::new();
    for (world, program) in WORLDS {
        eprintln!("Running save_memory with {world}");
        fs::write(&script, program)?;
        let (live, saving, restoring) = (peak(None)?, peak(Some("--save"))?, peak(Some("--restore"))?);
        let mut row = vec![world.to_owned()];
        let sizes = [fs::metadata(&save)?.len() as f64, live, saving, restoring];
        row.extend(sizes.map(|bytes| format!("{:.0} MB", bytes / 1e6)));
        row.extend([saving, restoring].map(|bytes| format!("{:.2}", bytes / live)));
        rows.push(row);
    }
    let header = ["World", "File", "Live", "Saving", "Restoring", "Saving / live", "Restoring / live"];
    Ok(Table { header: header.map(String::from).into(), rows })
}

fn start() -> bpvm::Result<Vm> {
    let mut vm = Vm::builder().build()?;
    vm.load_source("chain.bps", PROGRAM)?;
    Ok(vm)
}

fn seconds<T>(work: impl FnOnce() -> bpvm::Result<T>) -> bpvm::Result<f64> {
    let start = Instant::now();
    work().map(|_| start.elapsed().as_secs_f64())
}
