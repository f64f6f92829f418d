//! A run with `--save` that is ended from outside, by a signal or by its output, is not lost.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use crate::sandbox::{Outcome, PROGRAM, Sandbox, TIMEOUT};

/// Each frame prints more than a pipe holds, between two counts that agree only once the frame is over.
const COUNTER: &str = r#"
var begun = 0;
var ended = 0;
class Counter extends Actor {
    override fn tick(dt: float) {
        begun += 1;
        for line in 0..200 { print("{line}" + ".".repeat(1000)); }
        ended += 1;
    }
}
fn main() { new Counter(); }
"#;

const FOREVER: &str = "1000000000";

/// A `bps run --save world.json` whose output goes into a pipe.
struct Piped {
    child: Child,
    output: Option<BufReader<ChildStdout>>,
}

impl Piped {
    /// Starts it after some shell commands, and waits for its first line.
    fn start(sandbox: &Sandbox, shell: &str, flags: &[&str]) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("{shell} exec \"$@\" 2>errors"), "sh", env!("CARGO_BIN_EXE_bps")]);
        command.args(["run", PROGRAM, "--save", "world.json"]).args(flags);
        let mut child = command.current_dir(sandbox.path()).stdout(Stdio::piped()).spawn().unwrap();
        let mut run = Self { output: child.stdout.take().map(BufReader::new), child };
        run.read_lines(1);
        run
    }

    fn read_lines(&mut self, count: usize) {
        assert_eq!(self.output.as_mut().unwrap().lines().take(count).count(), count, "the run has ended");
    }

    fn keep_reading(&mut self) {
        let mut output = self.output.take().unwrap();
        thread::spawn(move || io::copy(&mut output, &mut io::sink()));
    }

    fn close_pipe(&mut self) {
        self.output = None;
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn status(&mut self) -> Option<i32> {
        let deadline = Instant::now() + TIMEOUT;
        while Instant::now() < deadline {
            if let Some(status) = self.child.try_wait().unwrap() {
                return status.code();
            }
            thread::sleep(Duration::from_millis(10));
        }
        panic!("the run did not end");
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// What an expression gives in a save of the sandbox's program.
fn saved(sandbox: &Sandbox, save: &str, expression: &str) -> String {
    Outcome::of(sandbox.command(&["repl", PROGRAM]), format!(":restore {save}\n{expression}\n")).success()
}

#[track_caller]
fn assert_saved_between_frames(sandbox: &Sandbox) {
    assert_eq!(saved(sandbox, "world.json", "begun > 0 && begun == ended && ended == frame()"), "true\n");
}

#[test]
fn a_closed_pipe_ends_the_run_after_its_frame() {
    for flags in [&[][..], &["--frames", FOREVER], &["--watch"]] {
        let sandbox = Sandbox::with_program(COUNTER);
        let mut run = Piped::start(&sandbox, "", flags);
        run.close_pipe();
        assert_eq!(run.status(), Some(0));
        // Under `--watch`, a frame that waits for the pipe may overrun.
        assert_eq!(sandbox.read("errors").lines().find(|line| !line.starts_with("overrun: ")), None);
        assert_saved_between_frames(&sandbox);
    }
}

#[test]
fn a_signal_ends_the_run_after_its_frame_even_if_it_comes_twice() {
    for signal in ["INT", "TERM", "HUP"] {
        let sandbox = Sandbox::with_program(COUNTER);
        let mut run = Piped::start(&sandbox, "", &["--frames", FOREVER]);
        run.signal(signal);
        run.signal(signal);
        run.close_pipe();
        assert_eq!(run.status(), Some(0), "{signal}");
        assert_saved_between_frames(&sandbox);
    }
}

#[test]
fn a_signal_alone_is_enough() {
    // The tests themselves may run under `nohup`, which a child inherits. GNU `env` can undo that.
    let shell = if cfg!(target_os = "linux") { "set -- env --default-signal=HUP \"$@\";" } else { "" };
    for (signal, flags) in [("INT", &[][..]), ("TERM", &[]), ("HUP", &[]), ("TERM", &["--watch"])] {
        let sandbox = Sandbox::with_program(COUNTER);
        let mut run = Piped::start(&sandbox, shell, flags);
        run.keep_reading();
        run.signal(signal);
        assert_eq!(run.status(), Some(0), "{signal}");
        assert_saved_between_frames(&sandbox);
    }
}

#[test]
fn a_signal_does_not_wait_for_a_reader_that_takes_nothing() {
    let sandbox = Sandbox::with_program(COUNTER);
    let mut run = Piped::start(&sandbox, "", &[]);
    run.signal("TERM");
    assert_eq!(run.status(), Some(1));
    assert!(sandbox.read("errors").contains("nothing is reading it"));
    assert_saved_between_frames(&sandbox);
}

#[cfg(target_os = "linux")]
#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let sandbox = Sandbox::with_program(COUNTER);
    let mut run = Piped::start(&sandbox, "trap '' HUP;", &[]);
    run.signal("HUP");
    run.read_lines(1000);
}

#[test]
fn main_runs_to_its_end_after_the_pipe_has_closed() {
    let program =
        "var is_done = false; fn main() { for line in 0..500 { print(\".\".repeat(1000)); } is_done = true; }";
    let sandbox = Sandbox::with_program(program);
    let mut run = Piped::start(&sandbox, "", &[]);
    run.close_pipe();
    assert_eq!(run.status(), Some(0));
    assert_eq!(saved(&sandbox, "world.json", "is_done"), "true\n");
}

#[test]
fn a_script_that_never_finishes_is_saved_beside_the_last_good_save() {
    let sandbox = Sandbox::with_program("var gold = 0; fn main() { gold = 7; while true { print(gold); } }");
    sandbox.write("world.json", "the last good save");
    let mut run = Piped::start(&sandbox, "", &[]);
    run.close_pipe();
    assert_eq!(run.status(), Some(1));
    assert!(sandbox.read("errors").contains("saved in `world.json.partial`"));
    assert_eq!(sandbox.read("world.json"), "the last good save");
    assert_eq!(saved(&sandbox, "world.json.partial", "gold"), "7\n");
}

#[test]
fn a_save_whose_place_is_taken_meanwhile_goes_to_the_temporary_folder() {
    let sandbox = Sandbox::with_program(COUNTER);
    let mut run = Piped::start(&sandbox, "mkdir spare; export TMPDIR=spare;", &[]);
    fs::create_dir(sandbox.path().join("world.json")).unwrap();
    run.close_pipe();
    assert_eq!(run.status(), Some(2));
    let spare = fs::read_dir(sandbox.path().join("spare")).unwrap().next().unwrap().unwrap();
    assert!(sandbox.read("errors").contains(spare.file_name().to_str().unwrap()));
    assert_eq!(saved(&sandbox, spare.path().to_str().unwrap(), "ended > 0"), "true\n");
}
