//! `bps check` as a tool's back end: its JSON, and scripts that are written for a game's own API.

use crate::sandbox::{PROGRAM, Sandbox};

#[derive(Default, bpvm::Native)]
#[bpvm(extends = bpvm::Actor)]
struct Door {
    #[bpvm(property, read_only)]
    open: bool,
}

#[test]
fn json_has_every_part_of_a_diagnostic() {
    let source = "fn heal() { }\nfn heal() { }\nfn main() { hael(); }\nfn idle() { let unused = 1; }";
    let outcome = Sandbox::with_program(source).bps(&["check", PROGRAM, "--format", "json"]);
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(1), ""));
    insta::assert_snapshot!(format!("{source}\n\n----- bps check {PROGRAM} --format json\n{}", outcome.stdout));
}

#[test]
fn a_declarations_file_stands_in_for_the_game() {
    let game = bpvm::Vm::builder().class::<Door>().function("roll", |sides: i64| sides).build().unwrap();
    let sandbox = Sandbox::with_program("class Gate extends Door { fn luck() -> int { return open ? roll(6) : 0; } }");
    sandbox.write("game.bps", game.declarations());
    sandbox.write("bad.bps", "fn force(door: Door) { door.open = true; }");

    sandbox.bps(&["check", PROGRAM]).failure(1, "Door");
    assert_eq!(sandbox.bps(&["check", PROGRAM, "--api", "game.bps"]).success(), "");
    assert!(sandbox.bps(&["disasm", PROGRAM, "--api", "game.bps"]).success().contains("Gate.luck"));
    sandbox.bps(&["check", "bad.bps", "--api", "game.bps"]).failure(1, "read-only");
    sandbox.bps(&["check", PROGRAM, "--api", "absent.bps"]).failure(2, "absent.bps");
}
