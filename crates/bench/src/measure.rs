//! Times whole processes, start-up included, and sums up the samples.
//!
//! Rivals run in turns, and a ratio is taken within each round, so a slow spell of the machine falls on both sides.

use std::fs;
use std::num::NonZero;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Instant;

use crate::error::Error;

/// Runs the commands in turns, and gives each one's seconds in each round. All must print `checksum`.
pub fn in_turns(commands: &mut [Command], checksum: &str, rounds: NonZero<usize>) -> Result<Vec<Vec<f64>>, Error> {
    let mut seconds = vec![Vec::new(); commands.len()];
    for _ in 0..rounds.get() {
        for (command, seconds) in commands.iter_mut().zip(&mut seconds) {
            seconds.push(time(command, checksum)?);
        }
    }
    Ok(seconds)
}

/// The most memory that a command holds, with one more argument. It must print `checksum`. This needs GNU time.
pub fn peak_bytes(command: &Command, argument: Option<&str>, checksum: &str) -> Result<f64, Error> {
    let mut watched = Command::new("time");
    watched.args(["--format", "%M"]).arg(command.get_program()).args(command.get_args()).args(argument);
    let output = run(&mut watched, checksum)?;
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    let kibibytes: Option<f64> = stderr.lines().last().and_then(|line| line.parse().ok());
    Ok(1024.0 * kibibytes.ok_or(Error::Failed { command: format!("{watched:?}"), status: output.status, stderr })?)
}

/// The output that the `// expect:` lines of `script` promise.
pub fn checksum(script: &Path) -> Result<String, Error> {
    let source = read(script)?;
    let lines: Vec<&str> = source.lines().filter_map(|line| Some(line.split_once("// expect: ")?.1)).collect();
    if lines.is_empty() {
        return Err(Error::NoChecksum { path: script.into() });
    }
    Ok(lines.join("\n"))
}

/// The rest of the name of each function in a script whose name starts with `prefix`.
pub fn functions_named(script: &Path, prefix: &str) -> Result<Vec<String>, Error> {
    let source = read(script)?;
    let name = |line: &str| Some(line.strip_prefix("fn ")?.strip_prefix(prefix)?.split_once('(')?.0.into());
    Ok(source.lines().filter_map(name).collect())
}

/// Whether `program` can be started. `version_flag` must make it exit at once.
pub fn is_installed(program: &str, version_flag: &str) -> bool {
    Command::new(program).arg(version_flag).stdin(Stdio::null()).output().is_ok()
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// The median, over the rounds, of our time divided by theirs.
pub fn median_ratio(ours: &[f64], theirs: &[f64]) -> f64 {
    median(&ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).collect::<Vec<_>>())
}

pub fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

fn read(script: &Path) -> Result<String, Error> {
    fs::read_to_string(script).map_err(|cause| Error::Unreadable { path: script.into(), cause })
}

/// The seconds that one run takes. It must print `checksum`.
pub fn time(command: &mut Command, checksum: &str) -> Result<f64, Error> {
    let start = Instant::now();
    run(command, checksum).map(|_| start.elapsed().as_secs_f64())
}

/// Runs a command, which must succeed.
pub fn output(command: &mut Command) -> Result<Output, Error> {
    let output = command.output();
    let command = format!("{command:?}");
    let output = output.map_err(|cause| Error::NotStarted { command: command.clone(), cause })?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        return Err(Error::Failed { command, status: output.status, stderr });
    }
    Ok(output)
}

fn run(command: &mut Command, checksum: &str) -> Result<Output, Error> {
    let output = output(command)?;
    let printed = String::from_utf8_lossy(&output.stdout);
    if !printed.lines().eq(checksum.lines()) {
        let command = format!("{command:?}");
        return Err(Error::WrongChecksum { command, printed: printed.trim_end().into(), expected: checksum.into() });
    }
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn median_of_odd_and_even_counts() {
        assert_eq!(median(&[9.0, 1.0, 2.0]), 2.0);
        assert_eq!(median(&[9.0, 1.0, 2.0, 4.0]), 3.0);
    }

    #[test]
    fn ratios_are_taken_within_a_round() {
        assert_eq!(median_ratio(&[1.0, 4.0, 3.0], &[2.0, 8.0, 1.0]), 0.5);
    }

    #[test]
    fn opposite_ratios_cancel_out() {
        assert!((geometric_mean(&[0.25, 4.0, 8.0]) - 2.0).abs() < 1e-12);
    }

    #[cfg(unix)]
    #[test]
    fn only_the_right_checksum_is_timed() {
        assert!(time(Command::new("echo").arg("42"), "42").is_ok());
        assert!(matches!(time(Command::new("echo").arg("41"), "42"), Err(Error::WrongChecksum { .. })));
        assert!(matches!(time(&mut Command::new("false"), ""), Err(Error::Failed { .. })));
    }
}
