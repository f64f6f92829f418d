//! The `bps` command itself: exit statuses, flags and output streams.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use crate::sandbox::{Outcome, PROGRAM, Sandbox, TIMEOUT, run};

const HELLO: &str = "fn main() { print(\"hello\"); }";
const MISTYPED: &str = "fn main() { let n: int = \"one\"; }";
const CLOCK: &str = "class Clock extends Actor { override fn tick(dt: float) { print(dt); } }
                     fn main() { new Clock(); }";
const DICE: &str = "fn main() { print(\"{random()} {random_int(0, 1_000_000)}\"); }";

#[test]
fn success_leaves_standard_error_empty() {
    assert_eq!(run(HELLO, &[]), Outcome { status: Some(0), stdout: "hello\n".into(), stderr: String::new() });
}

#[test]
fn compile_error_exits_with_1_before_anything_runs() {
    let outcome = run("fn main() { print(1); missing(); }", &[]).failure(1, "case.bps:1:23");
    assert!(outcome.stderr.starts_with("error: "), "{}", outcome.stderr);
    assert_eq!(outcome.stdout, "");
}

#[test]
fn runtime_error_exits_with_1_and_keeps_earlier_output() {
    let outcome = run("fn main() { print(1); print([1][args().len() + 1]); }", &[]).failure(1, "index");
    assert_eq!(outcome.stdout, "1\n");
}

#[test]
fn bad_usage_exits_with_2() {
    let sandbox = Sandbox::with_program(HELLO);
    sandbox.bps(&["launch"]).failure(2, "launch");
    sandbox.bps(&["run"]).failure(2, "FILE");
    sandbox.bps(&["layout", PROGRAM]).failure(2, "CLASS");
    sandbox.bps(&["check", PROGRAM, "--format", "yaml"]).failure(2, "yaml");
    sandbox.bps(&["run", PROGRAM, "--fast"]).failure(2, "--fast");
}

#[test]
fn bad_flag_values_exit_with_2() {
    for (flag, value) in [
        ("--frames", "many"),
        ("--frames", "-1"),
        ("--dt", "soon"),
        ("--dt", "nan"),
        ("--dt", "inf"),
        ("--dt", "-1"),
        ("--seed", "lucky"),
        ("--fuel", "1.5"),
        ("--max-memory", "64Q"),
        ("--max-memory", "99999999999999999999G"),
    ] {
        run(HELLO, &[&format!("{flag}={value}")]).failure(2, flag);
    }
}

#[test]
fn unreadable_file_exits_with_2() {
    let sandbox = Sandbox::new();
    sandbox.write("folder.bps/inside.bps", HELLO);
    for command in ["run", "check", "disasm"] {
        sandbox.bps(&[command, "absent.bps"]).failure(2, "absent.bps");
        sandbox.bps(&[command, "folder.bps"]).failure(2, "folder.bps");
    }
}

#[test]
fn help_lists_the_commands() {
    let help = Sandbox::new().bps(&["--help"]).success();
    for command in ["run", "check", "disasm", "layout", "graph", "test", "fmt", "lsp"] {
        assert!(help.contains(command), "{help}");
    }
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = Sandbox::new().bps(&["completions", shell]).success();
        assert!(script.contains("disasm") && script.contains("max-memory"), "{shell}");
    }
    Sandbox::new().bps(&["completions", "dos"]).failure(2, "bash");
}

#[test]
fn frames_bounds_the_run() {
    assert_eq!(run(CLOCK, &["--frames", "0"]).success(), "");
    assert_eq!(run(CLOCK, &["--frames", "2"]).success(), "0.016666666666666666\n".repeat(2));
    // At 60 frames a second, this many would outlast the timeout.
    assert_eq!(run(CLOCK, &["--frames", "10000"]).success().lines().count(), 10_000);
}

#[test]
fn frames_stop_early_when_the_world_is_empty() {
    let source = CLOCK.replace("print(dt);", "print(frame()); destroy();");
    assert_eq!(run(&source, &["--frames", "1000000000000"]).success(), "1\n");
}

/// Only the least time is checked, which no busy machine can fail.
#[test]
fn frames_wait_for_the_clock() {
    let started = Instant::now();
    run(&CLOCK.replace("print(dt);", "if frame() > 60 { destroy(); }"), &[]).success();
    assert!(started.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_frame_flushes_what_it_printed_into_a_pipe() {
    let sandbox = Sandbox::with_program(CLOCK.replace("print(dt);", "if frame() == 2 { print(\"once\"); }"));
    let mut child = sandbox.command(&["run", PROGRAM]).stdout(Stdio::piped()).spawn().unwrap();
    let (stdout, (sender, lines)) = (child.stdout.take().unwrap(), mpsc::channel());
    thread::spawn(move || BufReader::new(stdout).lines().try_for_each(|line| sender.send(line.unwrap())));
    let first = lines.recv_timeout(TIMEOUT);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(first.as_deref(), Ok("once"));
}

#[test]
fn dt_sets_the_frame_length() {
    assert_eq!(run(CLOCK, &["--frames", "2", "--dt", "0.5"]).success(), "0.5\n0.5\n");
}

#[test]
fn seed_repeats_a_run() {
    let roll = |flags: &[&str]| run(DICE, flags).success();
    assert_eq!(roll(&["--seed", "7"]), roll(&["--seed", "7"]));
    assert_ne!(roll(&["--seed", "7"]), roll(&["--seed", "8"]));
    assert_ne!(roll(&[]), roll(&[]));
}

#[test]
fn seed_flag_and_seed_random_agree() {
    let seeded = DICE.replace("print", "seed_random(7); print");
    assert_eq!(run(&seeded, &[]).success(), run(DICE, &["--seed", "7"]).success());
}

#[test]
fn fuel_counts_calls_and_loop_turns() {
    let source = "fn work(n: int) { if n > 0 { work(n - 1); } }
                  fn main() { for i in 0..500 { } work(500); print(\"done\"); }";
    assert_eq!(run(source, &["--fuel", "1010"]).success(), "done\n");
    run(source, &["--fuel", "600"]).failure(1, "fuel");
}

#[test]
fn max_memory_bounds_the_heap() {
    let source = "fn main() { print([0; 1_000_000].len()); }";
    for enough in ["64M", "2G"] {
        assert_eq!(run(source, &["--max-memory", enough]).success(), "1000000\n");
    }
    run(source, &["--max-memory", "4M"]).failure(1, "heap");
}

#[test]
fn max_memory_counts_every_kind_of_growth() {
    for body in [
        "let list = [0]; while true { list.push(0); }",
        "let map = [0: 0]; while true { map[map.len()] = 0; }",
        "var head: Node; while true { head = new Node(next: head); }",
        "let name = \"x\".repeat(1000); while true { new Actor(name: name + \"!\"); }",
    ] {
        let source = format!("class Node {{ var next: Node; }} fn main() {{ {body} }}");
        run(&source, &["--max-memory", "2M"]).failure(1, "heap");
    }
}

#[test]
fn arguments_after_two_dashes_reach_the_script() {
    let output = run("fn main() { print(args()); }", &["--", "two words", "--seed", "", "é"]).success();
    assert_eq!(output, "[\"two words\", \"--seed\", \"\", \"é\"]\n");
}

#[test]
fn closed_pipe_ends_the_run_quietly() {
    for source in ["fn main() { while true { print(\"line\"); } }", CLOCK] {
        let sandbox = Sandbox::with_program(source);
        let mut command = sandbox.command(&["run", PROGRAM]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stdout = child.stdout.take().unwrap();
        let reader = thread::spawn(|| BufReader::new(stdout).lines().next().is_some());

        let deadline = Instant::now() + TIMEOUT;
        while child.try_wait().unwrap().is_none() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
        }
        child.kill().unwrap();
        let status = child.wait().unwrap();

        let mut stderr = String::new();
        child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        assert!(reader.join().unwrap(), "nothing was printed by {source}");
        assert_eq!((status.code(), stderr.as_str()), (Some(0), ""), "{source}");
    }
}

#[test]
fn check_does_not_run_the_program() {
    assert_eq!(Sandbox::with_program(HELLO).bps(&["check", PROGRAM]).success(), "");
}

#[test]
fn every_command_reports_compile_errors() {
    let sandbox = Sandbox::with_program(MISTYPED);
    for args in [&["check", PROGRAM][..], &["disasm", PROGRAM], &["layout", PROGRAM, "Object"]] {
        assert_eq!(sandbox.bps(args).failure(1, "case.bps:1:").stdout, "");
    }
}

#[test]
fn one_mistake_gives_one_error() {
    let source = "fn main() { let a = missing(); let b = a + 1; print(b.x); }\nfn other() -> int { return true; }";
    let stderr = Sandbox::with_program(source).bps(&["check", PROGRAM]).failure(1, "missing").stderr;
    assert_eq!(stderr.matches("case.bps:").count(), 2, "{stderr}");
}

#[test]
fn check_writes_valid_json() {
    let check = |source: &str| Sandbox::with_program(source).bps(&["check", PROGRAM, "--format", "json"]);
    let parse = |text: &str| serde_json::from_str::<serde_json::Value>(text).expect(text).to_string();
    assert!(!parse(&check(HELLO).success()).contains(PROGRAM));

    // The import puts a quote and a tab into a message.
    for (source, word) in [(MISTYPED, "string"), (r#"import "größe\"\t.bps"; fn main() { }"#, "größe")] {
        let outcome = check(source);
        assert_eq!(outcome.status, Some(1), "{}", outcome.summary());
        let json = parse(&outcome.stdout);
        assert!(json.contains(PROGRAM) && json.contains(word), "{json}");
    }
}

#[test]
fn disasm_shows_source_and_member_names() {
    let source = "class Unit {\n var health = 1;\n fn hit() { health -= 1; }\n}\nfn main() { }";
    let listing = Sandbox::with_program(source).bps(&["disasm", PROGRAM]).success();
    assert!(listing.contains("health -= 1;"), "{listing}");
    assert!(listing.lines().any(|line| line.contains("health") && !line.contains(';')), "{listing}");
}

#[test]
fn layout_names_an_unknown_class() {
    Sandbox::with_program(HELLO).bps(&["layout", PROGRAM, "Ghost"]).failure(2, "Ghost");
}

#[test]
fn colour_is_only_for_terminals_and_obeys_no_color() {
    let sandbox = Sandbox::with_program(MISTYPED);
    let is_coloured = |variables: &[&str]| {
        let mut command = sandbox.command(&["check", PROGRAM]);
        command.envs(variables.iter().map(|name| (name, "1")));
        Outcome::of(command, "").failure(1, "string").stderr.contains('\x1b')
    };
    assert!(!is_coloured(&[]));
    // `CLICOLOR_FORCE` stands in for a terminal.
    assert!(is_coloured(&["CLICOLOR_FORCE"]));
    assert!(!is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}
