//! Any edit that compiles applies to a running program, and leaves a heap that is well typed and can be saved. An input
//! is the versions of one program.

use bpvm::internal::{self, Stress};
use bpvm::{ErrorKind, Jit};

use super::{SEPARATOR, Tally};
use crate::host::{Finding, Host, PATH, same};
use crate::mutate::{self, SCRIPTS, sample};
use crate::random::Random;

pub fn input(random: &Random) -> String {
    if random.percent(40) {
        return crate::generate::versions(random.seed(), random.within(2..=5)).join(SEPARATOR);
    }
    let original = sample(random, &SCRIPTS);
    let version = |number| match random.within(0..8) {
        _ if number == 0 => original.into(),
        0 => original.into(),
        1 => sample(random, &SCRIPTS).into(),
        _ => mutate::source(random, original, sample(random, &SCRIPTS)),
    };
    (0..8).map(version).collect::<Vec<String>>().join(SEPARATOR)
}

/// Edits one version in its place, or puts a copy of it, edited or not, somewhere in the sequence.
pub fn mutate(random: &Random, input: &str) -> String {
    let mut versions: Vec<&str> = input.split(SEPARATOR).collect();
    let (chosen, place) = (random.within(0..versions.len()), random.within(0..=versions.len()));
    let edited = mutate::source(random, versions[chosen], sample(random, &SCRIPTS));
    match random.within(0..10) {
        0 => versions.insert(place, versions[chosen]),
        1 | 2 => versions.insert(place, &edited),
        _ => versions[chosen] = &edited,
    }
    versions.join(SEPARATOR)
}

pub fn check(input: &str, tally: &mut Tally) -> Result<(), Finding> {
    let plain = run(input, Host::limited(|builder| builder), tally)?;
    let stressed = Host::limited(|builder| internal::with_stress(builder.jit(Jit::Always), Stress::Steps));
    let stressed = run(input, stressed, &mut Tally::default())?;
    match plain.contains("out of memory") || stressed.contains("out of memory") {
        true => Ok(()),
        false => same("machine code, or the collector's timing, changes the result", &plain, &stressed),
    }
}

/// Gives all that was printed. Reports are left out, because their counts may include garbage.
fn run(input: &str, mut host: Host, tally: &mut Tally) -> Result<String, Finding> {
    let mut older_save: Option<String> = None;
    for (turn, source) in input.split(SEPARATOR).enumerate() {
        host.vm.collect_garbage();
        let outcome = host.attempt(|vm| Ok(vm.load_source(PATH, source)))?.expect("the attempt itself cannot fail");
        let is_installed = !matches!(&outcome, Err(error) if matches!(error.kind(), ErrorKind::Compile | ErrorKind::Memory | ErrorKind::Unreadable));
        host.note(outcome.map(|report| report.to_string()).err().as_slice())?;
        if !is_installed {
            continue;
        }
        tally.add("reloads", 1);
        if let Some(again) = host.attempt(|vm| vm.load_source(PATH, source))?.filter(|report| !report.is_empty()) {
            return Err(format!("reloading unchanged source changes something\n{again}"));
        }
        host.play(turn)?;
        // Now and then the world goes back to a save of an earlier version, or through one of this.
        let save = host.save()?;
        if let Some(save) = [&None, &older_save, &save][(source.len() + turn) % 3] {
            restore(&mut host, save)?;
            tally.add("restores", 1);
            host.play(turn + 1)?;
        }
        older_save = save;
    }
    Ok(host.take_output())
}

fn restore(host: &mut Host, save: &str) -> Result<(), Finding> {
    match host.attempt(|vm| Ok(vm.restore(save.as_bytes())))?.expect("the attempt itself cannot fail") {
        Ok(report) => host.note(report.errors()),
        Err(error) if error.kind() == ErrorKind::Memory => host.note(&[error]),
        Err(error) => Err(format!("a whole save is refused\n{error}")),
    }
}
