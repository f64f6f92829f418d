//! The REPL, beyond the sessions in `tests/repl`: how it starts and ends, what it shows, and the terminal.

use std::fs;

use crate::live::Live;
use crate::sandbox::{Outcome, PROGRAM, Sandbox, repository};

/// The line editor asks for bracketed paste each time that it begins to read.
const READY: &str = "\x1b[?2004h";
const PLAIN: &[(&str, &str)] = &[("NO_COLOR", "1")];

#[test]
fn it_loads_a_file_without_running_main() {
    let sandbox = Sandbox::with_program("var n = 4; fn main() { print(\"main\"); }");
    let outcome = Outcome::of(sandbox.command(&["repl", PROGRAM]), "\u{feff}n +\r\n1\r\n:tick\r\nquit();\r\nn");
    assert_eq!(outcome, Outcome { status: Some(0), stdout: "5\n".into(), stderr: String::new() });
    sandbox.bps(&["repl", "absent.bps"]).failure(2, "absent.bps");
}

#[test]
fn an_unfinished_last_input_is_an_error() {
    Outcome::of(Sandbox::new().command(&["repl"]), "1\nfn f() {\n").failure(1, "<repl>:2:");
}

#[test]
fn a_piped_line_that_is_not_text_drops_its_whole_input_and_no_other() {
    let input = b"var n = 1;
print(\"caf\xe9\");
fn f() {
    // caf\xe9
    n += 10;
}
:begin
n += 100;
\xff
n += 1000;
:end
:load caf\xe9.bps
n + 1
";
    let outcome = Outcome::of(Sandbox::new().command(&["repl"]), input);
    let errors: Vec<&str> = outcome.stderr.lines().filter(|line| !line.is_empty()).collect();
    let expected = [2, 4, 9, 12].map(|line| format!("error: line {line} is not UTF-8 text, so its input was not run"));
    assert_eq!(errors, expected);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(1), "2\n"));
}

#[cfg(unix)]
#[test]
fn a_byte_from_the_terminal_that_is_not_text_drops_only_its_input() {
    let sandbox = Sandbox::new();
    let mut repl = Live::start(&sandbox, &["repl"], PLAIN);
    enter(&mut repl, "var n = 40;");
    // The second is a paste that is longer than the editor reads at once.
    for rest in ["\r".into(), "\rn += 1;".repeat(300)] {
        repl.expect(READY);
        repl.send(&[b"n = 0; // caf\xe9 ", rest.as_bytes()].concat());
        repl.expect("not UTF-8 text");
    }
    enter(&mut repl, "n + 2");
    repl.expect("\n42\r");
}

#[test]
fn what_the_commands_show() {
    let input = "class Unit { var hp = 10; var loot = \"none\"; fn hit() { hp -= 1; } }
class Boss extends Unit { var rage = 0.5; @fold var size = 2; event died(); }
let boss = new Boss(hp: 7, loot: \"gem\");
class Unit { var hp = 10; fn hit() { hp -= 2; } }
:inspect boss
:resolve Boss.hp
:resolve Boss.size
:resolve Boss.died
:layout Boss
:disasm Boss.hit
[1][boss.hp]
";
    let Outcome { stdout, stderr, .. } = Outcome::of(Sandbox::new().command(&["repl"]), input);
    insta::assert_snapshot!(format!("{input}---\n{stdout}---\n{stderr}"));
}

#[test]
fn commands_reach_into_components_and_undo_keeps_the_first_file() {
    let source = "class Leg extends Component { fn step() { } } class Hero { component leg: Leg; async fn go() { } }";
    let input = ":resolve Hero.leg\n:resolve Hero.go\n:resolve Hero.leg.step\n:disasm Hero.leg.step\n:undo\n";
    let outcome = Outcome::of(Sandbox::with_program(source).command(&["repl", PROGRAM]), input);
    let expected =
        "Hero: component leg: Leg, at offset 0\nHero: async fn go()\nHero.leg: not here\nLeg: fn step()\nfn Leg.step()";
    assert!(outcome.stdout.starts_with(expected), "{}", outcome.stdout);
    outcome.failure(1, "no change to undo");
}

#[test]
fn a_file_that_is_mended_can_be_reloaded() {
    let sandbox = Sandbox::with_program("var speed = ;");
    let mut repl = Live::start(&sandbox, &["repl", PROGRAM], PLAIN);
    repl.expect("error:");
    sandbox.write(PROGRAM, "var speed = 1;");
    enter(&mut repl, ":reload");
    enter(&mut repl, "speed * 100");
    repl.expect("\n100\r");
    sandbox.write(PROGRAM, "var speed = 2;");
    enter(&mut repl, ":reload");
    repl.expect("speed: default 1 -> 2");
}

#[test]
fn the_terminal_has_completion_and_lines_and_history() {
    let sandbox = Sandbox::new();
    let mut repl = Live::start(&sandbox, &["repl"], PLAIN);
    enter(&mut repl, "class Boss {\rvar health = 40;\r}");
    enter(&mut repl, "let dragon = new Bo\t();");
    enter(&mut repl, "dra\t.hea\t + 2");
    repl.expect("\n42\r");
    enter(&mut repl, ":begin\rlet a = 6;\ra * 9\r:end");
    repl.expect("\n54\r");
    repl.expect(READY);
    repl.press("\x04");
    assert_eq!(repl.status(), 0);

    let mut repl = Live::start(&sandbox, &["repl"], PLAIN);
    enter(&mut repl, "\x1b[A");
    repl.expect("\n54\r");
}

#[test]
fn the_terminal_has_colour_unless_it_is_refused() {
    for (variables, is_painted) in [(&[][..], true), (PLAIN, false)] {
        let sandbox = Sandbox::new();
        let mut repl = Live::start(&sandbox, &["repl"], variables);
        enter(&mut repl, "let n = 20; n + 1");
        assert_eq!(repl.expect("\n21\r").contains("\x1b[35mlet"), is_painted);
    }
}

#[test]
fn control_c_stops_a_script_and_keeps_the_state() {
    let sandbox = Sandbox::new();
    let mut repl = Live::start(&sandbox, &["repl"], PLAIN);
    enter(&mut repl, "var turns = 0; while true { turns += 1; if turns == 1 { print(\"GO\".len()); } }");
    repl.expect("\n2\r");
    repl.press("\x03");
    repl.expect("interrupted");
    // At the prompt it only drops the line.
    repl.expect(READY);
    repl.press("class Half {\r\x03");
    enter(&mut repl, "turns > 0");
    repl.expect("\ntrue\r");
}

/// A `repl` block of the manual is what a terminal shows: inputs after `> `, each followed by what it prints.
#[test]
fn the_transcripts_in_the_manual_are_real() {
    let pages = ["docs/repl.md", "README.md"].map(|page| fs::read_to_string(repository().join(page)).unwrap());
    let blocks = pages.iter().flat_map(|page| page.split("```repl\n").skip(1));
    let transcripts: Vec<&str> = blocks.filter_map(|block| block.split("```").next()).collect();
    assert!(!transcripts.is_empty());
    for transcript in transcripts {
        let sandbox = Sandbox::new();
        let mut repl = Live::start(&sandbox, &["repl"], PLAIN);
        repl.expect(READY);
        for exchange in format!("\n{transcript}").split("\n> ").skip(1) {
            let (input, expected) = exchange.split_once('\n').unwrap_or((exchange, ""));
            repl.press(&format!("{input}\r"));
            repl.expect("\x1b[?2004l");
            assert_eq!(repl.expect(READY).replace('\r', "").trim(), expected.trim(), "after {input}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn memory_stays_flat_over_many_redeclarations() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["repl"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    writeln!(input, "class Unit {{ }} let unit = new Unit();").unwrap();
    let padding = "x".repeat(2000);
    let mut kilobytes_after = |rounds: std::ops::Range<usize>| {
        for round in rounds.clone() {
            let extra = ["", "var extra = [1.5];"][round % 2];
            writeln!(
                input,
                "struct Stats {{ {extra} var level = {round}; }} \
                 class Unit {{ {extra} var stats: Stats; fn text() -> string {{ return \"{padding}{round}\"; }} }} \
                 let text = unit.text();"
            )
            .unwrap();
        }
        writeln!(input, "unit.stats.level").unwrap();
        assert_eq!(output.next().unwrap().unwrap(), (rounds.end - 1).to_string());
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        resident.trim_end_matches("kB").trim().parse::<usize>().unwrap()
    };
    let (early, late) = (kilobytes_after(0..500), kilobytes_after(500..3000));
    drop(input);
    assert!(child.wait().unwrap().success());
    assert!(late < early + 512, "{early} kB after 500 redeclarations, and {late} kB after 3,000");
}

fn enter(repl: &mut Live, keys: &str) {
    repl.expect(READY);
    repl.press(&format!("{keys}\r"));
}
