//! The saves suite: ten times the objects should take about ten times as long to save and to restore.

use std::time::Instant;

use bpvm::Vm;

use crate::error::Error;
use crate::measure::median;
use crate::table::Table;
use crate::{Settings, Suite};

pub const SUITE: Suite =
    Suite { title: "Saving and restoring a chain of objects", benchmarks: |_| Ok(vec!["saves".into()]), run };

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

fn start() -> bpvm::Result<Vm> {
    let mut vm = Vm::builder().build()?;
    vm.load_source("chain.bps", PROGRAM)?;
    Ok(vm)
}

fn seconds<T>(work: impl FnOnce() -> bpvm::Result<T>) -> bpvm::Result<f64> {
    let start = Instant::now();
    work().map(|_| start.elapsed().as_secs_f64())
}
