//! Runs a target until it has used up its time or its inputs. `just soak` and `just fuzz` call it.

use std::alloc::System;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, io};

use bpvm_fuzz::{Tally, Target, shrink};
use clap::Parser;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// After this many, more would most likely be the same fault again.
const MOST_FINDINGS: usize = 10;

/// Looks for faults in bpvm.
///
/// Each input is written to the folder before it runs, so after a crash or a hang it is there as `TARGET-last.txt`.
#[derive(Parser)]
struct Options {
    target: Target,
    /// The seed of the first input.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Stop after this many inputs.
    #[arg(long, default_value_t = usize::MAX, hide_default_value = true)]
    inputs: usize,
    /// Stop after this long.
    #[arg(long)]
    seconds: Option<u64>,
    /// Where to keep the inputs that fail.
    #[arg(long, default_value = "target/findings")]
    folder: PathBuf,
    /// Check this file instead, and print as little of it as still fails.
    #[arg(long, value_name = "FILE")]
    shrink: Option<PathBuf>,
}

fn main() -> io::Result<ExitCode> {
    let options = Options::parse();
    let findings = options.shrink.as_ref().map_or_else(|| search(&options), |file| explain(options.target, file))?;
    Ok(if findings == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn search(&Options { target, seed, inputs, seconds, ref folder, .. }: &Options) -> io::Result<usize> {
    fs::create_dir_all(folder)?;
    let (name, start) = (format!("{target:?}").to_lowercase(), Instant::now());
    let has_time = |_: &u64| seconds.is_none_or(|seconds| start.elapsed() < Duration::from_secs(seconds));
    let (mut tally, mut tried, mut findings) = (Tally::default(), 0, 0);
    for seed in (seed..).take(inputs).take_while(has_time) {
        let input = target.input(seed);
        fs::write(folder.join(format!("{name}-last.txt")), &input)?;
        tried += 1;
        if let Err(finding) = check(target, &input, &mut tally) {
            let file = folder.join(format!("{name}-{seed}.txt"));
            fs::write(&file, &input)?;
            println!("{}: {finding}", file.display());
            findings += 1;
        }
        if findings == MOST_FINDINGS {
            break;
        }
    }
    println!("{name}: {findings} findings in {tried} inputs and {} s{tally}", start.elapsed().as_secs());
    Ok(findings)
}

fn explain(target: Target, file: &Path) -> io::Result<usize> {
    let (input, check) = (fs::read_to_string(file)?, |input: &str| check(target, input, &mut Tally::default()).err());
    let Some(finding) = check(&input) else { return Ok(0) };
    std::panic::set_hook(Box::new(|_| ()));
    let small =
        shrink(&input, |input| check(input).is_some_and(|other| other.lines().next() == finding.lines().next()));
    println!("{small}\n\n{}", check(&small).unwrap_or(finding));
    Ok(1)
}

/// Checks an input, and that it gives back all its memory. What only the first run keeps is no leak.
fn check(target: Target, input: &str, tally: &mut Tally) -> Result<(), String> {
    let kept_by = |run: &mut dyn FnMut() -> Result<(), String>| {
        let region = Region::new(ALLOCATOR);
        run().map(|()| region.change().bytes_allocated.saturating_sub(region.change().bytes_deallocated))
    };
    if kept_by(&mut || target.check(input, tally))? == 0 {
        return Ok(());
    }
    match kept_by(&mut || target.check(input, &mut Tally::default()))? {
        0 => Ok(()),
        bytes => Err(format!("memory leaks\n{bytes} bytes were never freed")),
    }
}
