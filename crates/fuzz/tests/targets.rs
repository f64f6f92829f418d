//! A few seeds of each target. Each must also show that its inputs still get as far as they are meant to.

use bpvm_fuzz::{Tally, Target};

fn run(target: Target, inputs: u64, least: &[(&str, usize)]) {
    run_seeds(target, 0..inputs, least);
}

fn run_seeds(target: Target, seeds: impl Iterator<Item = u64>, least: &[(&str, usize)]) {
    let mut tally = Tally::default();
    for seed in seeds {
        if let Err(finding) = target.check(&target.input(seed), &mut tally) {
            panic!("{target:?} with seed {seed}: {finding}");
        }
    }
    assert!(least.iter().all(|&(stage, least)| tally.count(stage) >= least), "too little was reached{tally}");
}

#[test]
fn generated_programs_agree_everywhere() {
    let totals = [("calls", 150), ("errors", 5), ("lines printed", 1_000)];
    let features = [
        "with closures that share variables",
        "with ?? or ?.",
        "with patterns that bind",
        "with generic code",
        "with functions in constants",
        "with modules",
        "with property initializers",
        "with functions given to the prelude",
    ];
    run(Target::Programs, 12, &[&totals[..], &features.map(|feature| (feature, 3))].concat());
}

#[test]
fn cleanups_and_races_agree_everywhere() {
    let has_scenes = |&seed: &u64| Target::Programs.input(seed).contains("fn cue()");
    let features = [
        "pauses",
        "with defers run by the end of a block",
        "with defers run by return",
        "with defers run by break or continue",
        "with defers run by errors",
        "with defers run by cancelling",
        "with defers that fail in a cleanup",
        "with races that are won",
        "with nested races",
        "with arms that never begin",
        "with arms that drop out",
        "with arms that lose while they run",
        "with tasks cancelled while they run",
        "with all the arguments of an event",
        "with every on its beat",
        "with until",
        "with the states of tasks",
    ];
    run_seeds(Target::Programs, (0..200).filter(has_scenes).take(16), &features.map(|feature| (feature, 1)));
}

#[test]
fn machine_code_agrees_with_the_interpreter() {
    let modes = [
        "machine code",
        "machine code that warms up",
        "machine code that collects in full",
        "machine code that warms up and collects in steps",
    ];
    run_seeds(Target::MachineCode, 1_000..1_016, &modes.map(|mode| (mode, 1)));
}

#[test]
fn mutated_source_gets_an_answer() {
    run(Target::Front, 200, &[("parsed", 40), ("ran", 10)]);
}

#[test]
fn the_repl_takes_any_lines() {
    run(Target::Repl, 10, &[("inputs taken", 50), ("inputs refused", 10)]);
}

#[test]
fn any_edit_reloads() {
    run(Target::Reloads, 8, &[("reloads", 10), ("restores", 3)]);
}

#[test]
fn damaged_saves_are_refused_or_sound() {
    run(Target::Restore, 6, &[("saves restored", 5), ("saves refused", 5)]);
}

/// Only the command counts allocations, since that needs a process with one thread.
#[test]
fn a_dropped_vm_gives_back_all_its_memory() {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_bpvm-fuzz"));
    let output = command.args(["restore", "--inputs", "6", "--folder", env!("CARGO_TARGET_TMPDIR")]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
