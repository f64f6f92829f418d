//! Runs a target on a range of seeds, writes its corpus, or cuts down an input that fails.

use std::alloc::System;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;
use std::{fs, io};

use bpvm_fuzz::{Tally, Target, shrink};
use clap::Parser;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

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
    /// Where to keep the inputs that fail.
    #[arg(long, default_value = "target/findings")]
    folder: PathBuf,
    /// Check this file instead, and print as little of it as still fails.
    #[arg(long, value_name = "FILE")]
    shrink: Option<PathBuf>,
    /// Check nothing, and write the inputs that a guided fuzzer starts from into this folder.
    #[arg(long, value_name = "FOLDER", conflicts_with = "shrink")]
    write_corpus: Option<PathBuf>,
}

fn main() -> io::Result<ExitCode> {
    let options = Options::parse();
    if let Some(folder) = &options.write_corpus {
        write_corpus(options.target, folder)?;
        return Ok(ExitCode::SUCCESS);
    }
    let findings = options.shrink.as_ref().map_or_else(|| search(&options), |file| explain(options.target, file))?;
    Ok(if findings == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn search(&Options { target, seed, inputs, ref folder, .. }: &Options) -> io::Result<usize> {
    fs::create_dir_all(folder)?;
    let (name, start) = (format!("{target:?}").to_lowercase(), Instant::now());
    let (mut tally, mut tried, mut findings) = (Tally::default(), 0, 0);
    for seed in (seed..).take(inputs) {
        let input = target.input(seed);
        fs::write(folder.join(format!("{name}-last.txt")), &input)?;
        tried += 1;
        if let Err(finding) = target.check_with_leaks(&input, &mut tally, ALLOCATOR) {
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
    let input = String::from_utf8_lossy(&fs::read(file)?).into_owned();
    let check = |input: &str| target.check_with_leaks(input, &mut Tally::default(), ALLOCATOR).err();
    let Some(finding) = check(&input) else { return Ok(0) };
    std::panic::set_hook(Box::new(|_| ()));
    let small =
        shrink(&input, |input| check(input).is_some_and(|other| other.lines().next() == finding.lines().next()));
    println!("{small}\n\n{}", check(&small).unwrap_or(finding));
    Ok(1)
}

fn write_corpus(target: Target, folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    for (number, input) in target.corpus().iter().enumerate() {
        fs::write(folder.join(format!("start-{number}.txt")), input)?;
    }
    Ok(())
}
