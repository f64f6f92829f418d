//! A damaged save is refused and changes nothing, or else gives a well-typed heap that a program can run on. An input
//! is a program, and then the saves to try on it.

use serde_json::Value;

use super::{SEPARATOR, Tally};
use crate::host::{Finding, Host, PATH, same};
use crate::mutate::{self, SCRIPTS, sample};
use crate::random::Random;

/// Compiling costs more than restoring, so one program gets many saves.
const SAVES: usize = 12;

pub fn input(random: &Random) -> String {
    let versions = match random.percent(60) {
        true => crate::generate::versions(random.seed(), 2),
        false => vec![sample(random, &SCRIPTS).into()],
    };
    let whole = save_after(&versions);
    let damaged = |_| (0..random.pick([1, 1, 2, 4]).unwrap_or(1)).fold(whole.clone(), |save, _| damage(random, &save));
    let source = sample(random, &versions).to_owned();
    std::iter::once(source).chain((0..SAVES).map(damaged)).collect::<Vec<_>>().join(SEPARATOR)
}

/// The save of a world that has run each version in turn. After an edit, it has parked values too.
pub fn save_after(versions: &[String]) -> String {
    let mut host = Host::limited(|builder| builder);
    for (turn, source) in versions.iter().enumerate() {
        // A fault on the way is for the other targets to find.
        _ = host.attempt(|vm| vm.load_source(PATH, source)).and_then(|_| host.play(turn));
    }
    let whole = host.save().ok().flatten().unwrap_or_default();
    let mut document: Value = serde_json::from_str(&whole).unwrap_or_default();
    // The checksum would refuse nearly every change, and a hostile file has a good one.
    document["checksum"] = "unchecked".into();
    document.to_string()
}

/// Damages the last save, or now and then edits the program that has to take it.
pub fn mutate(random: &Random, input: &str) -> String {
    let (before, save) = input.rsplit_once(SEPARATOR).unwrap_or((input, ""));
    if random.percent(10) {
        [&mutate::source(random, before, sample(random, &SCRIPTS)), save].join(SEPARATOR)
    } else {
        [before, &damage(random, save)].join(SEPARATOR)
    }
}

fn damage(random: &Random, save: &str) -> String {
    match serde_json::from_str(save) {
        Ok(mut document) if random.percent(95) => {
            mutate::json(random, &mut document);
            document.to_string()
        }
        _ => mutate::source(random, save, save),
    }
}

pub fn check(input: &str, tally: &mut Tally) -> Result<(), Finding> {
    let (mut host, mut parts) = (Host::limited(|builder| builder), input.split(SEPARATOR));
    host.attempt(|vm| vm.load_source(PATH, parts.next().unwrap_or_default()))?;
    let mut state = host.save()?;
    for (turn, save) in parts.enumerate() {
        let Some(report) = host.attempt(|vm| vm.restore(save.as_bytes()))? else {
            tally.add("saves refused", 1);
            if let (Some(before), Some(after)) = (&state, host.save()?) {
                same("a refused save changes the world", before, &after)?;
            }
            continue;
        };
        tally.add("saves restored", 1);
        _ = report.to_string();
        host.note(report.errors())?;
        host.play(turn)?;
        state = host.save()?;
    }
    host.vm.collect_garbage();
    host.verify()
}
