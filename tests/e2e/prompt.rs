//! The prompt of `bps run --watch`, and how it shares the terminal with the game and with the shell.

use std::process::Command;
use std::thread;
use std::time::Duration;

use crate::live::Live;
use crate::sandbox::{Outcome, PROGRAM, Sandbox};

/// The line editor asks for bracketed paste each time that it begins to read.
const READY: &str = "\x1b[?2004h";

/// An actor that says what `word()` gives whenever that changes, and "tock" in every frame while it is noisy.
const GAME: &str = r#"
var is_noisy = false;
var gold = 40;
class Speaker extends Actor {
    var last = "";
    override fn tick(dt: float) {
        if word() != last { last = word(); print("said {last}"); }
        if is_noisy { print("tock"); }
    }
}
fn main() { new Speaker(); }
"#;

#[test]
fn inputs_and_commands_reach_the_game_while_it_goes_on() {
    let sandbox = game();
    let mut run = watch(&sandbox, &["--seed", "7", "--", "easy"]);
    enter(&mut run, "async fn later() { await delay(0.1); print(\"then {gold + 2}\"); } async later();");
    run.expect("then 42");
    enter(&mut run, "fn word() -> string {\rreturn args()[0];\r}");
    run.expect("said easy");
    enter(&mut run, ":undo");
    run.expect("said first");
    enter(&mut run, ":instances Spea\t");
    run.expect("Speaker#1");
    enter(&mut run, "gol\t * 3");
    run.expect("120\r");
    enter(&mut run, "gold += 1; nonsense");
    run.expect("unknown name `nonsense`");
    run.press(":quit\r");
    assert_eq!(run.status(), 0);

    let mut run = watch(&sandbox, &[]);
    enter(&mut run, "\x1b[A\x1b[A\x1b[A");
    run.expect("120\r");
}

#[test]
fn a_save_takes_back_only_the_names_of_its_own_file() {
    let sandbox = Sandbox::with_program(format!("import \"words.bps\"; {GAME}"));
    sandbox.write("words.bps", word("first"));
    let mut run = watch(&sandbox, &[]);
    enter(&mut run, "let mine = 1234; fn word() -> string { return \"typed\"; }");
    run.expect("said typed");
    sandbox.write(PROGRAM, format!("import \"words.bps\"; {}", GAME.replace("40", "50")));
    run.expect("gold: default 40 -> 50");
    enter(&mut run, "\"{word()} {mine + gold}\"");
    run.expect("typed 1284");
    sandbox.write("words.bps", word("saved"));
    run.expect("said saved");

    // An undone save stays undone, and a file that is loaded is watched too.
    enter(&mut run, ":undo");
    run.expect("said typed");
    sandbox.write("more.bps", "fn more() -> int { return 1; }");
    enter(&mut run, ":load more.bps");
    enter(&mut run, "more() + 500");
    run.expect("501\r");
    sandbox.write("more.bps", "fn more() -> int { return 2; }");
    run.expect("more: body changed");
}

#[test]
fn a_task_that_fails_or_hangs_waits_for_a_reload_and_not_for_a_statement() {
    let quest = "var parts = 0; async fn quest() { let loot = 84; await next_frame(); print(\"share {loot / parts}\"); \
                 while true { } print(\"done {loot}\"); }";
    let sandbox = Sandbox::with_program(word("first") + GAME + quest);
    let mut run = watch(&sandbox, &[]);
    enter(&mut run, "for _ in 0..3 { async quest(); }");
    assert_eq!(run.expect("a task that fails is paused").matches("error: ").count(), 1);
    enter(&mut run, "parts = 2; step(0.0);");
    enter(&mut run, ":tasks");
    let shown = run.expect("waits for the next reload");
    assert!(!shown.contains("division by zero") && !shown.contains("share 42"), "{shown}");
    run.expect("loot = 84");

    enter(&mut run, ":reload");
    for _ in 0..3 {
        run.expect("share 42");
    }
    // The third has begun its loop, so this is read once the watchdog has paused it.
    sandbox.write(PROGRAM, word("first") + GAME + &quest.replace("while true { }", ""));
    assert!(!run.expect("done 84").contains("share 42"));
}

#[test]
fn output_goes_above_the_line_that_is_being_typed() {
    let sandbox = game();
    let mut run = watch(&sandbox, &[]);
    enter(&mut run, "is_noisy = true;");
    run.press("gold + ");
    run.expect("> gold + ");
    sandbox.write(PROGRAM, "fn main() { oops(); }");
    for text in ["tock\r\n", "unknown name `oops`"] {
        // The editor clears its line first, and draws it again afterwards.
        let before = run.expect(text);
        assert!(before.rfind("\x1b[K") > before.rfind("> gold + "), "{before:?}");
        run.expect("> gold + ");
    }
    enter(&mut run, "2");
    run.expect("42\r");
}

#[test]
fn the_game_goes_on_during_a_search_of_the_history_and_its_last_words_are_shown() {
    let sandbox = game();
    let mut run = watch(&sandbox, &[]);
    let countdown = "async fn end() { while word() == \"first\" { await next_frame(); } \
                     for n in 1..=5 { print(\"count {n}\"); await delay(0.1); } quit(); } async end();";
    enter(&mut run, countdown);
    run.press("\x12");
    run.expect("reverse-i-search");
    sandbox.write(PROGRAM, word("second") + GAME);
    let shown = run.expect("count 5");
    for line in ["said second", "count 1", "count 2", "count 3", "count 4"] {
        assert_eq!(shown.matches(line).count(), 1, "{line} in {shown:?}");
    }
    assert_eq!(run.status(), 0);
}

#[test]
fn control_c_stops_an_input_or_drops_a_line_before_it_ends_the_run() {
    let sandbox = game();
    let mut run = watch(&sandbox, &["--save", "world.json"]);
    // Frames without a script to run never see an interrupt, so `:tick` itself must look for the key.
    enter(&mut run, "for actor in actors(Speaker) { actor.destroy(); }");
    // The two lines are pasted as one input, so the task speaks only once `:tick` has begun.
    let task = "async fn speak() { await next_frame(); print(6 * 111); } async speak();";
    enter(&mut run, &format!("\x1b[200~{task}\n:tick 1000000000000\x1b[201~"));
    run.expect("666\r");
    run.press("\x03");
    expect_next_prompt(&mut run);
    run.expect("interrupted");
    run.press("class Half {\x03");
    expect_next_prompt(&mut run);
    // A frame prints this, so by then the input has ended, and the key has nothing to stop.
    enter(&mut run, "gold = 77; async fn tell() { await next_frame(); print(gold + 1); } async tell();");
    run.expect("78\r");
    run.press("\x03");
    assert_eq!(run.status(), 0);
    assert_eq!(Outcome::of(sandbox.command(&["repl", PROGRAM]), ":restore world.json\ngold").success(), "77\n");

    let mut run = watch(&sandbox, &["--restore", "world.json"]);
    enter(&mut run, "gold * 2");
    run.expect("154\r");
}

#[test]
fn an_endless_input_is_interrupted_and_the_game_goes_on() {
    let sandbox = game();
    let mut run = watch(&sandbox, &[]);
    enter(&mut run, "is_noisy = true; while true { }");
    run.expect("interrupted");
    run.expect("it had run for 2 s");
    run.expect("tock");
    run.press("\x04");
    assert_eq!(run.status(), 0);
}

#[test]
fn the_terminal_is_left_in_its_normal_mode_however_the_run_ends() {
    for (flags, keys, signal, status) in [
        ("", "\x04", "", 0),
        ("", "\x03", "", 130),
        ("", "quit();\r", "", 0),
        ("--frames 30", "", "", 0),
        ("--fuel 100000", "while true { }\r", "", 1),
        ("", "", "INT", 130),
        ("", "", "TERM", 143),
        ("--save world.json", "", "TERM", 0),
        ("--save world.json", "", "INT", 0),
    ] {
        let sandbox = game();
        let bps = format!("sh -c 'echo $$ >pid; exec \"$BPS\" run {PROGRAM} --watch {flags}'");
        let script = format!("stty -g >before; {bps}; status=$?; stty -g >after; echo \"status $status.\"");
        let mut run = Live::shell(&sandbox, &script);
        if !flags.contains("--frames") {
            run.expect(READY);
            run.expect("> ");
        }
        run.press(keys);
        if !signal.is_empty() {
            let kill = format!("kill -s {signal} {}", sandbox.read("pid"));
            assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        }
        let (shown, case) = (run.expect("status "), (flags, keys, signal));
        assert_eq!(run.expect("."), status.to_string(), "{case:?}");
        assert_eq!(sandbox.read("before"), sandbox.read("after"), "{case:?}");
        assert!(shown.rfind(READY) <= shown.rfind("\x1b[?2004l"), "{case:?}");
        assert_eq!(sandbox.path().join("world.json").exists(), flags.contains("--save"));
    }
}

#[test]
fn a_job_in_the_background_runs_on_and_has_its_prompt_in_the_foreground() {
    let sandbox = game();
    let script = format!("set -m; \"$BPS\" run {PROGRAM} --watch & read line; fg; bg; echo behind; read line; fg");
    let mut run = Live::shell(&sandbox, &script);
    let first = run.expect("said first");
    sandbox.write(PROGRAM, word("second") + GAME);
    assert!(!(first + &run.expect("said second")).contains(READY));
    run.press("\r");
    run.expect(READY);

    run.press("gold + \x1a");
    run.expect("behind");
    sandbox.write(PROGRAM, word("third") + GAME);
    assert!(!run.expect("said third").contains(READY));
    run.press("\r");
    run.expect("> gold + ");
    enter(&mut run, "2");
    run.expect("42\r");
    run.press("\x04");
    assert_eq!(run.status(), 0);
}

#[test]
fn without_a_terminal_at_both_ends_it_reloads_and_leaves_the_input_alone() {
    let bps = format!("\"$BPS\" run {PROGRAM} --watch");
    for script in [format!("{bps} | cat; cat"), format!("echo unread | ({bps}; cat)")] {
        let sandbox = game();
        let mut run = Live::shell(&sandbox, &script);
        let first = run.expect("said first");
        sandbox.write(PROGRAM, format!("fn word() -> string {{ quit(); return \"bye\"; }} {GAME}"));
        assert!(!(first + &run.expect("said bye")).contains(READY));
        if script.contains("unread") {
            run.expect("unread");
        }
    }
}

#[test]
fn lines_that_arrive_together_all_run() {
    let sandbox = game();
    for mut run in [watch(&sandbox, &[]), Live::start(&sandbox, &["repl"], &[("NO_COLOR", "1")])] {
        run.expect("> ");
        run.press("print(100 + 1)\rprint(100 + 2)\rprint(100 + 3)\r");
        for line in ["101\r", "102\r", "103\r"] {
            run.expect(line);
        }
    }
}

#[test]
fn control_c_in_a_search_cancels_only_the_search() {
    let sandbox = game();
    let mut run = watch(&sandbox, &[]);
    enter(&mut run, "gold += 1;");
    for search in ["", "zzz", "zz\x7f\x12", "gol"] {
        run.press(&format!("\x12{search}\x03"));
        enter(&mut run, "gold * 3");
        run.expect("123\r");
    }
    run.press("gold * \x12zzz\x03");
    enter(&mut run, "4");
    run.expect("164\r");
    // Ctrl-G has ended this search, so the key is the usual one again.
    run.press("\x12\x07\x03");
    assert_ne!(run.status(), 0);
}

#[test]
fn a_long_tick_outlasts_the_watchdog_and_control_c_ends_it_between_frames() {
    let busy = "var begun = 0; var ended = 0; var is_stuck = false; class Busy extends Actor { override fn tick(dt: float) { \
                begun += 1; if is_stuck { print(7 * 111); while true { } } for _ in 0..100000 { } ended += 1; } }";
    let sandbox = Sandbox::with_program(word("first") + GAME + busy);
    let task = "new Busy(); async fn speak() { await next_frame(); print(6 * 111); } async speak();";
    let mut repl = Live::start(&sandbox, &["repl", PROGRAM], &[("NO_COLOR", "1")]);
    repl.expect(READY);
    for (run, milliseconds) in [(&mut watch(&sandbox, &[]), 2500), (&mut repl, 0)] {
        run.press(&format!("\x1b[200~{task}\n:tick 1000000000000\x1b[201~\r"));
        run.expect("666\r");
        thread::sleep(Duration::from_millis(milliseconds));
        run.press("\x03");
        let shown = run.expect("interrupted after");
        assert!(!shown.contains("interrupted"), "{shown}");
        run.expect("> ");
        run.press("begun - ended + 500\r");
        run.expect("500\r");
    }

    // A frame that never ends takes a second key.
    repl.expect(READY);
    repl.press("\x1b[200~is_stuck = true;\n:tick\x1b[201~\r");
    repl.expect("777\r");
    repl.press("\x03");
    // Two signals that come together count as one.
    thread::sleep(Duration::from_millis(300));
    repl.press("\x03");
    repl.expect("Busy.tick at");
}

#[test]
fn a_reload_at_the_prompt_clears_the_exit_status() {
    let source = "var parts = 0; fn main() { new Sharer(); } \
                  class Sharer extends Actor { override fn tick(dt: float) { let _ = 10 / parts; } }";
    let sandbox = Sandbox::with_program(source);
    for (input, status) in [(":reload", 0), ("fn more() { }", 0), (":plan", 1), ("let more = 1;", 1)] {
        let mut run = start(&sandbox, &[]);
        run.expect("an actor that fails is paused");
        run.press(&format!("parts = 1;\r{input}\rquit();\r"));
        assert_eq!(run.status(), status, "{input}");
    }
}

#[test]
fn tasks_are_listed_when_the_heap_is_full() {
    let source = r#"var a: [string];
        async fn g() { await next_frame(); for i in 0..100000000 { a.push("x{i}"); } print("end"); }
        fn main() { async g(); }"#;
    let sandbox = Sandbox::with_program(source);
    let mut run = start(&sandbox, &["--max-memory", "4M"]);
    run.expect("a task that fails is paused");
    // The second try takes what little room the first has left.
    run.press(":reload\r");
    run.expect("a task that fails is paused");
    run.press(":tasks\r");
    run.expect("Task#1 waits for the next reload");
    run.expect("i = ");
}

fn game() -> Sandbox {
    Sandbox::with_program(word("first") + GAME)
}

fn word(text: &str) -> String {
    format!("fn word() -> string {{ return \"{text}\"; }}")
}

/// Starts a run whose first frames may print before there is a prompt.
fn start(sandbox: &Sandbox, flags: &[&str]) -> Live {
    Live::start(sandbox, &[&["run", PROGRAM, "--watch"], flags].concat(), &[("NO_COLOR", "1")])
}

/// Starts a run, and waits for its prompt.
fn watch(sandbox: &Sandbox, flags: &[&str]) -> Live {
    let mut run = start(sandbox, flags);
    run.expect(READY);
    run
}

fn enter(run: &mut Live, keys: &str) {
    run.press(&format!("{keys}\r"));
    expect_next_prompt(run);
}

/// Ctrl-C between two prompts would be a signal and not a key. What is printed before the next one can still be expected.
fn expect_next_prompt(run: &mut Live) {
    let shown = run.expect("\x1b[?2004l") + &run.expect(READY);
    run.put_back(&shown);
}
