//! The prompt of `bps run --watch`, and how it shares the terminal with the game and with the shell.

use std::process::Command;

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
    // Frames without a script to run are beyond the watchdog's reach, so only the key can end these.
    enter(&mut run, "for actor in actors(Speaker) { actor.destroy(); }");
    enter(&mut run, "\x1b[200~6 * 111\n:tick 1000000000000\x1b[201~");
    run.expect("666\r");
    run.press("\x03");
    expect_next_prompt(&mut run);
    run.expect("interrupted after");
    run.press("class Half {\x03");
    expect_next_prompt(&mut run);
    enter(&mut run, "gold = 77; gold + 1");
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

fn game() -> Sandbox {
    Sandbox::with_program(word("first") + GAME)
}

fn word(text: &str) -> String {
    format!("fn word() -> string {{ return \"{text}\"; }}")
}

/// Starts a run, and waits for its prompt.
fn watch(sandbox: &Sandbox, flags: &[&str]) -> Live {
    let mut run = Live::start(sandbox, &[&["run", PROGRAM, "--watch"], flags].concat(), &[("NO_COLOR", "1")]);
    run.expect(READY);
    run
}

fn enter(run: &mut Live, keys: &str) {
    run.press(&format!("{keys}\r"));
    expect_next_prompt(run);
}

/// Keys that are typed between two prompts may be lost. What is printed before the next one can still be expected.
fn expect_next_prompt(run: &mut Live) {
    let shown = run.expect("\x1b[?2004l") + &run.expect(READY);
    run.put_back(&shown);
}
