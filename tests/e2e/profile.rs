//! `bps run --profile`, and the overruns that `--watch` reports. Where the time goes is tested in the crate `bpvm`, with a clock
//! that the tests control.

use crate::sandbox::{Outcome, PROGRAM, Sandbox, run};

/// Bytes are counted and not timed, so `hoard` has a row however fast the machine is.
const HOARDER: &str = r#"
var kept: [int] = [];
fn hoard() { for n in 0..5000 { kept.push(n); } }
class Hoarder extends Actor {
    override fn tick(dt: float) {
        hoard();
        print("frame {frame()}");
        if frame() == 3 { ENDING }
    }
}
fn main() { new Hoarder(); }
"#;

fn hoarder(ending: &str) -> String {
    HOARDER.replace("ENDING", ending)
}

#[track_caller]
fn assert_has_report(text: &str) {
    for part in ["profile: ", "hoard (case.bps:3)", "(compiler)", "(linker)", "the slowest of "] {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn the_report_comes_last_however_the_run_ends_and_changes_nothing_else() {
    for ending in ["destroy();", "quit();", "print(kept[-1]);", ""] {
        let plain = run(&hoarder(ending), &["--frames", "5"]);
        let profiled = run(&hoarder(ending), &["--frames", "5", "--profile"]);
        assert_has_report(&profiled.stderr);
        let before = profiled.stderr.split("profile: ").next().unwrap().to_string();
        assert_eq!(Outcome { stderr: before, ..profiled }, plain);
    }
}

#[test]
fn a_watched_run_has_a_report_only_if_it_is_asked_for() {
    assert_has_report(&run(&hoarder("quit();"), &["--watch", "--profile"]).stderr);
    assert_has_report(
        &run(&hoarder("while true {}"), &["--watch", "--profile", "--fuel", "100000"]).failure(1, "fuel").stderr,
    );
    assert!(!run(&hoarder("quit();"), &["--watch"]).mentions("profile"));
}

#[test]
fn the_extension_chooses_the_kind_of_file_in_any_case() {
    let sandbox = Sandbox::with_program(hoarder("quit();"));
    for name in ["out.svg", "Out 2.SVG", "out.json", "OUT2.Json"] {
        sandbox.write(name, "an older profile");
        let outcome = sandbox.bps(&["run", PROGRAM, "--frames", "5", &format!("--profile={name}")]);
        assert_has_report(&outcome.stderr);
        outcome.success();
        let start = if name.to_lowercase().ends_with("svg") { "<?xml" } else { "{\"$schema\":" };
        assert!(sandbox.read(name).starts_with(start) && sandbox.read(name).contains("(compiler)"), "{name}");
    }
}

#[test]
fn a_file_that_cannot_be_used_is_refused_before_the_run() {
    let sandbox = Sandbox::with_program("import \"part.bps\"; fn main() { print(1); }");
    sandbox.write("part.bps", "// A part.");
    std::fs::hard_link(sandbox.path().join("part.bps"), sandbox.path().join("part.json")).unwrap();
    sandbox.write("folder.svg/file", "");
    std::fs::hard_link(sandbox.path().join(PROGRAM), sandbox.path().join("linked.svg")).unwrap();
    sandbox.bps(&["run", PROGRAM, "--save", "old.json"]).success();
    let save = sandbox.read("old.json");
    for (flags, cause) in [
        (&["--profile=out.png"][..], ".svg"),
        (&["--profile=svg"], ".svg"),
        (&["--profile=missing/out.svg"], "does not exist"),
        (&["--profile=folder.svg"], "not a file"),
        (&["--profile=part.json"], "own script"),
        (&["--profile=linked.svg", "--watch"], "own script"),
        (&["--profile=folder.svg/../new.json", "--save", "new.json"], "it is the save"),
        (&["--profile=./old.json", "--restore", "old.json"], "it is the save"),
    ] {
        let outcome = sandbox.bps(&[&["run", PROGRAM], flags].concat()).failure(2, cause);
        assert!(outcome.stdout.is_empty() && !outcome.mentions("samples"), "{flags:?}");
    }
    assert_eq!(sandbox.read("old.json"), save);
    assert!(!sandbox.path().join("new.json").exists());
}

#[test]
fn a_program_that_does_not_compile_leaves_the_last_profile_alone() {
    let sandbox = Sandbox::with_program("fn main() {");
    sandbox.write("out.svg", "the last profile");
    assert!(!sandbox.bps(&["run", PROGRAM, "--profile=out.svg"]).failure(1, "error").mentions("profile"));
    assert_eq!(sandbox.read("out.svg"), "the last profile");
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_the_run_with_a_report() {
    for (ending, flags) in [("", &[][..]), ("while true {}", &[]), ("", &["--watch"])] {
        let sandbox = Sandbox::with_program(hoarder(ending));
        let mut run =
            crate::live::Live::start(&sandbox, &[&["run", PROGRAM, "--profile=out.json"], flags].concat(), &[]);
        run.expect("frame 3");
        run.press("\x03");
        run.expect("hoard (case.bps:3)");
        assert_eq!(run.status(), u32::from(!ending.is_empty()));
        assert!(sandbox.read("out.json").contains("hoard"));
    }
}

/// The frame never ends by itself, so it overruns on any machine.
#[test]
fn a_watched_run_says_in_what_a_frame_overran() {
    let source = "fn spin() { while true {} }
        class Stuck extends Actor { override fn tick(dt: float) { spin(); } }
        fn main() { new Stuck(); }";
    let stderr = run(source, &["--watch", "--frames", "3"]).failure(1, "interrupted").stderr;
    let overruns = Vec::from_iter(stderr.lines().filter(|line| line.starts_with("overrun: ")));
    assert!(
        matches!(overruns[..], [line] if line.contains("frame 1 took") && line.contains("16.7: spin ")),
        "{stderr}"
    );
}

#[test]
fn a_watched_run_ends_with_the_overruns_that_it_has_gathered() {
    let source = "class Stuck extends Actor { var at = 0; override fn tick(dt: float) { while frame() == at {} } }
        fn main() { new Stuck(at: 1); new Stuck(at: 2); }";
    let stderr = run(source, &["--watch", "--frames", "2"]).failure(1, "interrupted").stderr;
    assert!(stderr.contains("overrun: frame 2 took"), "{stderr}");
}
