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
    // After an edit, a save has parked values too. A fault on the way there is for the other targets to find.
    let mut host = Host::limited(|builder| builder);
    for (turn, source) in versions.iter().enumerate() {
        _ = host.attempt(|vm| vm.load_source(PATH, source)).and_then(|_| host.play(turn));
    }
    let whole = host.save().ok().flatten().unwrap_or_default();
    let mut document: Value = serde_json::from_str(&whole).unwrap_or_default();
    // The checksum would refuse nearly every change, and a hostile file has a good one.
    document["checksum"] = "unchecked".into();
    let damaged = |_| {
        if random.percent(10) {
            return mutate::source(random, &whole, &whole);
        }
        let mut document = document.clone();
        (0..random.pick([1, 1, 2, 4]).unwrap_or(1)).for_each(|_| mutate::json(random, &mut document));
        document.to_string()
    };
    let source = sample(random, &versions).to_owned();
    std::iter::once(source).chain((0..SAVES).map(damaged)).collect::<Vec<_>>().join(SEPARATOR)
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
