//! What a debugger costs: each benchmark under `bps dap` with no breakpoint, and with one that only listens, beside a plain run.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::json;

use crate::error::Error;
use crate::measure::{self, geometric_mean, median_ratio};
use crate::table::Table;
use crate::{Settings, Suite, lua};

pub const SUITE: Suite =
    Suite { title: "Run time with a debugger / without", benchmarks: |_| Ok(vec!["debugger_cost".into()]), run };

fn run(settings: &Settings, _: &[String]) -> Result<Table, Error> {
    let (mut rows, mut ratios) = (Vec::new(), [Vec::new(), Vec::new()]);
    for name in lua::benchmarks(&settings.scripts)? {
        eprintln!("Running {name}");
        let script = settings.scripts.join(&name).with_extension("bps");
        let checksum = measure::checksum(&script)?;
        let time =
            |flags: &[&str]| measure::time(Command::new(&settings.bps).arg("run").arg(&script).args(flags), &checksum);
        let [mut plain, mut listening, mut attached] = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..settings.runs.get() {
            plain.push(time(&[])?);
            listening.push(time(&["--debug"])?);
            attached.push(time_launch(&settings.bps, &script, &checksum)?);
        }
        let own = [listening, attached].map(|seconds| median_ratio(&seconds, &plain));
        rows.push(vec![name, format!("{:.2}", own[0]), format!("{:.1}", own[1])]);
        ratios.iter_mut().zip(own).for_each(|(all, ratio)| all.push(ratio));
    }
    let [listening, attached] = ratios.map(|all| geometric_mean(&all));
    rows.push(vec!["Geometric mean".into(), format!("{listening:.2}"), format!("{attached:.1}")]);
    Ok(Table { header: ["Benchmark", "Listening", "Attached"].map(String::from).into(), rows })
}

/// The seconds until the adapter says that the program has ended.
fn time_launch(bps: &Path, script: &Path, checksum: &str) -> Result<f64, Error> {
    let (command, start) = (format!("{} dap", bps.display()), Instant::now());
    let launch = || {
        let mut adapter = Command::new(bps).arg("dap").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) = adapter.stdin.take().zip(adapter.stdout.take()).expect("both are piped");
        let requests = [
            ("initialize", json!({ "adapterID": "bps" })),
            ("launch", json!({ "program": script })),
            ("configurationDone", json!({})),
        ];
        for ((command, arguments), seq) in requests.into_iter().zip(1..) {
            let content =
                json!({ "seq": seq, "type": "request", "command": command, "arguments": arguments }).to_string();
            write!(input, "Content-Length: {}\r\n\r\n{content}", content.len())?;
        }
        // A message runs on into the header of the next, so `exited` is whole once `terminated` has begun.
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        let messages: String = lines.take_while(|line| !line.contains(r#""event":"exited""#)).collect();
        drop(input);
        adapter.wait().map(|_| messages)
    };
    let printed = launch().map_err(|cause| Error::NotStarted { command: command.clone(), cause })?;
    if !checksum.lines().all(|line| printed.contains(&json!(format!("{line}\n")).to_string())) {
        return Err(Error::WrongChecksum { command, printed, expected: checksum.into() });
    }
    Ok(start.elapsed().as_secs_f64())
}
