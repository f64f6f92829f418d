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
fn json_is_printed_whatever_goes_wrong() {
    let sandbox = Sandbox::with_program("fn main() { }");
    sandbox.write("latin1.bps", b"// caf\xe9");
    sandbox.write("broken.bps", "class {");
    std::fs::create_dir(sandbox.path().join("empty")).unwrap();
    for (args, status, code) in [
        (&[PROGRAM][..], 0, None),
        (&["absent.bps"], 2, Some("unreadable-file")),
        (&["latin1.bps"], 2, Some("unreadable-file")),
        (&["empty"], 2, Some("unreadable-file")),
        (&[PROGRAM, "--api", "absent.bps"], 2, Some("unreadable-file")),
        (&[PROGRAM, "--api", PROGRAM], 2, Some("unreadable-file")),
        (&[PROGRAM, "--api", "broken.bps"], 1, Some("syntax")),
    ] {
        let outcome = sandbox.bps(&[&["check", "--format", "json"], args].concat());
        let listed: Vec<serde_json::Value> = serde_json::from_str(&outcome.stdout).unwrap();
        assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(status), ""), "{args:?}");
        assert_eq!(listed.last().and_then(|last| last["code"].as_str()), code, "{args:?}");
    }
}

#[cfg(unix)]
#[test]
fn json_is_printed_for_a_path_that_is_not_text() {
    use std::os::unix::ffi::OsStrExt;

    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["check", "--format", "json"]);
    let output = command.arg(std::ffi::OsStr::from_bytes(b"caf\xe9.bps")).output().unwrap();
    let listed: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(listed[0]["message"], "the path `caf\u{fffd}.bps` is not UTF-8");
    assert_eq!(output.status.code(), Some(2));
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
