//! Any text gets diagnostics or runs. The formatter keeps its meaning, and both ways of linking give the same result.

use bpvm::internal;

use super::Tally;
use crate::host::{Finding, Host, PATH, same};
use crate::mutate::{self, SCRIPTS, sample};
use crate::random::Random;

pub fn input(random: &Random) -> String {
    let start =
        if random.percent(3) { crate::generate::program(random.seed()) } else { sample(random, &SCRIPTS).into() };
    let changes = random.pick([1, 1, 1, 2, 3, 6]).unwrap_or(1);
    (0..changes).fold(start, |text, _| mutate(random, &text))
}

pub fn mutate(random: &Random, source: &str) -> String {
    mutate::source(random, source, sample(random, &SCRIPTS))
}

pub fn check(source: &str, tally: &mut Tally) -> Result<(), Finding> {
    if let Ok(formatted) = bpvm_formatter::format(source) {
        tally.add("parsed", 1);
        let again =
            bpvm_formatter::format(&formatted).map_err(|_| format!("formatting broke the syntax\n{formatted}"))?;
        same("formatting twice differs from formatting once", &formatted, &again)?;
    }
    let Some(cached) = run(source, Host::limited(|builder| builder))? else { return Ok(()) };
    tally.add("ran", 1);
    let uncached = run(source, Host::limited(internal::without_cache))?.unwrap_or_default();
    // Inlined calls take no room, so the two reach these limits at different points.
    let is_near_a_limit = |output: &&String| output.contains("call depth") || output.contains("out of memory");
    match [&cached, &uncached].iter().any(is_near_a_limit) {
        true => Ok(()),
        false => same("the VM without its cache disagrees", &cached, &uncached),
    }
}

/// What a program prints and how it fails, if it loads.
fn run(source: &str, mut host: Host) -> Result<Option<String>, Finding> {
    if host.attempt(|vm| vm.load_source(PATH, source))?.is_none() {
        return Ok(None);
    }
    host.vm.warnings().iter().for_each(|warning| _ = warning.render(true));
    (0..2).try_for_each(|turn| host.play(turn))?;
    Ok(Some(host.take_output()))
}
