//! `bps run --watch`, with files saved in the ways that editors save them.

use std::time::Duration;
use std::{fs, thread};

use crate::live::Live;
use crate::sandbox::{PROGRAM, Sandbox};

/// An actor that says what `word()` gives whenever that changes, with how many words it has said.
const SPEAKER: &str = r#"
class Speaker extends Actor {
    var last = "";
    var count = 0;
    override fn tick(dt: float) {
        if word() != last { last = word(); count += 1; print("said {count} {last}"); }
    }
}
fn main() { new Speaker(); }
"#;

#[test]
fn every_way_of_saving_is_one_reload() {
    let sandbox = Sandbox::with_program(saying("first"));
    let mut run = watch(&sandbox);
    run.expect("said 1 first");

    sandbox.write(PROGRAM, saying("in place"));
    run.expect("word: body changed");
    run.expect("said 2 in place");

    for (count, word) in [(3, "renamed"), (4, "renamed again")] {
        sandbox.write("case.tmp", saying(word));
        fs::rename(sandbox.path().join("case.tmp"), sandbox.path().join(PROGRAM)).unwrap();
        run.expect(&format!("said {count} {word}"));
    }

    sandbox.write(PROGRAM, "");
    thread::sleep(Duration::from_millis(300));
    sandbox.write(PROGRAM, saying("truncated"));
    assert!(!run.expect("said 5 truncated").contains("removed"));

    fs::rename(sandbox.path().join(PROGRAM), sandbox.path().join("case.bak")).unwrap();
    thread::sleep(Duration::from_millis(300));
    sandbox.write(PROGRAM, saying("moved away"));
    assert!(!run.expect("said 6 moved away").contains("error"));
}

#[test]
fn imports_are_followed_as_they_come_and_go() {
    let sandbox = Sandbox::with_program(saying("first"));
    let mut run = watch(&sandbox);
    run.expect("said 1 first");

    sandbox.write(PROGRAM, format!("import \"lib/deep/words.bps\"; {SPEAKER}"));
    run.expect("cannot import");
    sandbox.write("lib/deep/words.bps", word("imported"));
    run.expect("said 2 imported");
    sandbox.write("lib/deep/words.bps", word("edited"));
    run.expect("said 3 edited");

    // Neither of these compiles without the other.
    sandbox.write("lib/deep/words.bps", "const WORD = \"both\";");
    sandbox.write(PROGRAM, format!("import \"lib/deep/words.bps\"; fn word() -> string {{ return WORD; }} {SPEAKER}"));
    run.expect("said 4 both");

    sandbox.write(PROGRAM, saying("alone"));
    run.expect("said 5 alone");
    sandbox.write("lib/deep/words.bps", "not a program");
    thread::sleep(Duration::from_millis(300));
    sandbox.write(PROGRAM, saying("still alone"));
    assert_eq!(run.expect("said 6 still alone").matches("reloaded").count(), 1);
}

#[test]
fn a_retargeted_link_and_a_replaced_folder_are_saves() {
    use std::os::unix::fs::symlink;

    let sandbox = Sandbox::with_program(format!("import \"current/lib/words.bps\"; {SPEAKER}"));
    let rename = |from: &str, to: &str| fs::rename(sandbox.path().join(from), sandbox.path().join(to)).unwrap();
    for version in ["one", "two", "three"] {
        sandbox.write(format!("{version}/lib/words.bps"), word(version));
    }
    symlink("one", sandbox.path().join("current")).unwrap();
    let mut run = watch(&sandbox);
    run.expect("said 1 one");

    symlink("two", sandbox.path().join("next")).unwrap();
    rename("next", "current");
    run.expect("said 2 two");

    rename("two", "old");
    rename("three", "two");
    run.expect("said 3 three");
    sandbox.write("two/lib/words.bps", word("edited"));
    run.expect("said 4 edited");
}

#[test]
fn an_import_that_stays_away_is_reported_and_may_come_back() {
    let sandbox = Sandbox::with_program(format!("import \"words.bps\"; {SPEAKER}"));
    sandbox.write("words.bps", word("first"));
    let mut run = watch(&sandbox);
    run.expect("said 1 first");
    fs::remove_file(sandbox.path().join("words.bps")).unwrap();
    run.expect("cannot import `words.bps`");
    sandbox.write("words.bps", word("back"));
    assert!(!run.expect("said 2 back").contains("cannot import"));
}

#[test]
fn the_old_code_runs_on_after_a_broken_edit() {
    let clock = "class Clock extends Actor { override fn tick(dt: float) { print(\"tock\"); } }";
    let sandbox = Sandbox::with_program(format!("{clock} fn main() {{ new Clock(); }}"));
    let mut run = watch(&sandbox);
    run.expect("tock");
    sandbox.write(PROGRAM, "fn main() { oops(); }");
    run.expect("unknown name `oops`");
    run.expect("the old code keeps running");
    run.expect("tock");
}

#[test]
fn an_actor_that_fails_or_hangs_waits_for_the_next_reload() {
    let sandbox = Sandbox::with_program(format!("fn word() -> string {{ error(\"bang\"); }} {SPEAKER}"));
    let mut run = watch(&sandbox);
    run.expect("paused");
    sandbox.write(PROGRAM, format!("fn word() -> string {{ while true {{ }} }} {SPEAKER}"));
    assert!(!run.expect("interrupted").contains("bang"));
    sandbox.write(PROGRAM, saying("mended"));
    assert!(!run.expect("said 1 mended").contains("interrupted"));
    sandbox.write(PROGRAM, format!("fn word() -> string {{ quit(); return \"bye\"; }} {SPEAKER}"));
    assert_eq!(run.status(), 0);
}

#[test]
fn a_program_that_cannot_start_waits_for_a_save() {
    let sandbox = Sandbox::with_program("fn main() {");
    let mut run = watch(&sandbox);
    run.expect("waiting for a save");
    sandbox.write(PROGRAM, "fn main() { error(\"bang\"); }");
    run.expect("bang");
    sandbox.write(PROGRAM, saying("started"));
    run.expect("said 1 started");
    sandbox.bps(&["run", "--watch", "absent.bps"]).failure(2, "absent.bps");
}

#[test]
fn a_task_or_a_handler_that_fails_during_main_leaves_the_world_standing() {
    let program = |statements: &str| {
        Sandbox::with_program(format!(
            r#"var zero = 0; fn bad() {{ print(10 / zero); }} async fn task() {{ bad(); }}
            class Clock extends Actor {{ event rung(); override fn tick(dt: float) {{ print("tock"); }} }}
            fn main() {{ let clock = new Clock(); {statements} print("made"); }}"#
        ))
    };
    for statements in ["async task();", "clock.rung.bind(bad); clock.rung.emit();"] {
        let outcome = program(statements).bps(&["run", PROGRAM, "--watch", "--frames", "2"]);
        assert_eq!(outcome.failure(1, "division by zero").stdout, "made\ntock\ntock\n");
    }
    watch(&program("async task(); bad();")).expect("not started");
}

#[test]
fn tasks_that_fail_at_one_place_show_one_error_whatever_their_values() {
    for wait in ["", "await next_frame();"] {
        let sandbox = Sandbox::with_program(format!(
            "var empty: [int]; async fn read(n: int) {{ {wait} print(empty[n]); }} fn main() {{ new Starter(); }}
            class Starter extends Actor {{ override fn tick(dt: float) {{ async read(frame()); }} }}"
        ));
        let stderr = sandbox.bps(&["run", PROGRAM, "--watch", "--frames", "10"]).failure(1, "paused").stderr;
        assert_eq!(stderr.matches("error: ").count(), 1, "{stderr}");
    }
}

fn watch(sandbox: &Sandbox) -> Live {
    Live::start(sandbox, &["run", PROGRAM, "--watch"], &[("NO_COLOR", "1")])
}

fn saying(text: &str) -> String {
    word(text) + SPEAKER
}

fn word(text: &str) -> String {
    format!("fn word() -> string {{ return \"{text}\"; }}")
}

#[test]
fn ctrl_c_ends_a_run_with_its_save() {
    let sandbox = Sandbox::with_program(saying("first"));
    let mut run = Live::start(&sandbox, &["run", PROGRAM, "--watch", "--save", "world.json"], &[]);
    run.expect("said 1 first");
    run.press("\x03");
    assert_eq!(run.status(), 0);
    assert!(sandbox.read("world.json").contains("first"));
}

#[test]
fn a_saved_table_is_a_reload() {
    let table = r#"struct Row { var word: string; }
        const ROWS: [Row] = import "words.csv";
        fn word() -> string { return ROWS[0].word; }"#;
    let sandbox = Sandbox::with_program(format!("{SPEAKER}{table}"));
    sandbox.write("words.csv", "word\nfirst\n");
    let mut run = watch(&sandbox);
    run.expect("said 1 first");
    sandbox.write("words.csv", "word\n\"second\n");
    run.expect("words.csv:2:1");
    sandbox.write("words.csv", "word\nthird\n");
    run.expect("said 2 third");
}
