//! `bps run --save` and `--restore`, and the REPL's commands for the same, on real files.

use std::fs;

use crate::sandbox::{Outcome, PROGRAM, Sandbox};

const FARM: &str = r#"
class Farm extends Actor {
    var wheat = 0;
    override fn begin_play() { print("sown"); }
    override fn tick(dt: float) { wheat += random_int(1, 100); print("{frame()}: {wheat}"); }
}
fn found() -> Farm { print("founded"); return new Farm(); }
let farm = found();
fn main() { print("main"); }
"#;

fn run(sandbox: &Sandbox, frames: &str, flags: &[&str]) -> Outcome {
    sandbox.bps(&[&["run", PROGRAM, "--seed", "1", "--frames", frames], flags].concat())
}

fn saved_farm() -> Sandbox {
    let sandbox = Sandbox::with_program(FARM);
    run(&sandbox, "2", &["--save", "farm.json"]).success();
    sandbox
}

#[test]
fn run_in_three_parts_prints_the_same_as_in_one() {
    let sandbox = Sandbox::with_program(FARM);
    let parts = [&["--save", "a.json"][..], &["--restore", "a.json", "--save", "a.json"], &["--restore", "a.json"]];
    let printed = parts.map(|flags| run(&sandbox, "2", flags).success());
    assert_eq!(printed.concat(), run(&sandbox, "6", &[]).success());
}

#[test]
fn save_opens_in_an_edited_program_with_a_report() {
    let sandbox = saved_farm();
    let unedited = run(&sandbox, "1", &["--restore", "farm.json"]);
    assert_eq!(unedited.stderr, "");
    sandbox.write(PROGRAM, FARM.replace("wheat", "crop").replace("var crop", "@was(\"wheat\") var crop"));
    let edited = run(&sandbox, "1", &["--restore", "farm.json"]);
    assert_eq!(edited.stderr.trim_end(), "Farm.crop: renamed from wheat");
    assert_eq!(edited.success(), unedited.success());
}

#[test]
fn bad_saves_are_refused_by_name() {
    let sandbox = saved_farm();
    let save = sandbox.read("farm.json");
    run(&sandbox, "1", &["--restore", "missing.json"]).failure(2, "missing.json");
    for (text, cause) in [
        (save[..save.len() / 2].to_owned(), "truncated"),
        (save.replace("\"version\": 2", "\"version\": 7"), "newer"),
        (save.replace("\"frame\":2", "\"frame\":3"), "checksum"),
    ] {
        sandbox.write("bad.json", text);
        assert_eq!(run(&sandbox, "1", &["--restore", "bad.json"]).failure(1, cause).failure(1, "bad.json").stdout, "");
    }
}

#[test]
fn failed_run_or_bad_path_leaves_the_previous_save_and_no_other_file() {
    let sandbox = saved_farm();
    let before = sandbox.read("farm.json");
    run(&sandbox, "1", &["--save", "nowhere/farm.json"]).failure(2, "nowhere/farm.json");
    run(&sandbox, "1", &["--save", "."]).failure(2, "not a file");
    sandbox.write(PROGRAM, FARM.replace("print(\"sown\")", "error(\"frost\")"));
    run(&sandbox, "1", &["--save", "farm.json"]).failure(1, "frost");
    assert_eq!(sandbox.read("farm.json"), before);
    assert_eq!(fs::read_dir(sandbox.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn write_that_fails_halfway_leaves_the_previous_save_whole() {
    let sandbox = saved_farm();
    let before = sandbox.read("farm.json");
    sandbox.write(PROGRAM, "var text = \"\"; fn main() { text = \"x\".repeat(100000); }");
    // A limit on the size of files stands in for a full disk.
    let mut command = std::process::Command::new("sh");
    let script = format!("trap '' XFSZ; ulimit -f 8; exec \"$0\" run {PROGRAM} --save farm.json");
    command.args(["-c", &script, env!("CARGO_BIN_EXE_bps")]).current_dir(sandbox.path());
    Outcome::of(command, "").failure(2, "cannot save to `farm.json`");
    assert_eq!(sandbox.read("farm.json"), before);
    assert_eq!(fs::read_dir(sandbox.path()).unwrap().count(), 2);
}

#[cfg(unix)]
#[test]
fn saving_keeps_a_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = saved_farm();
    fs::set_permissions(sandbox.path().join("farm.json"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("farm.json", sandbox.path().join("latest.json")).unwrap();
    run(&sandbox, "5", &["--save", "latest.json"]).success();
    assert!(sandbox.path().join("latest.json").is_symlink() && sandbox.read("farm.json").contains("\"frame\":5"));
    assert_eq!(fs::metadata(sandbox.path().join("farm.json")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[cfg(unix)]
#[test]
fn an_unusable_target_is_refused_before_anything_runs() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let program = format!("import \"lib/part.bps\"; {FARM}");
    let sandbox = Sandbox::with_program(&program);
    let at = |name: &str| sandbox.path().join(name);
    sandbox.write("lib/part.bps", "// A part.");
    sandbox.write("locked.json", "locked");
    fs::set_permissions(at("locked.json"), fs::Permissions::from_mode(0o444)).unwrap();
    fs::hard_link(at("lib/part.bps"), at("hard.json")).unwrap();
    for (link, target) in [("soft.json", PROGRAM), ("astray.json", "nowhere/farm.json"), ("loop.json", "loop.json")] {
        symlink(target, at(link)).unwrap();
    }
    for (target, cause) in [
        ("nowhere/farm.json", "does not exist"),
        ("astray.json", "does not exist"),
        ("loop.json", "links"),
        ("lib", "not a file"),
        ("new/", "not a file"),
        ("locked.json", "read-only"),
        (PROGRAM, "own script"),
        ("lib/../lib/part.bps", "own script"),
        ("soft.json", "own script"),
        ("hard.json", "own script"),
    ] {
        let refusal = format!("cannot save to `{target}`");
        for flags in [&["--save", target][..], &["--save", target, "--watch"]] {
            assert_eq!(run(&sandbox, "1", flags).failure(2, &refusal).failure(2, cause).stdout, "");
        }
        let typed = Outcome::of(sandbox.command(&["repl", PROGRAM]), format!(":save {target}\n"));
        typed.failure(1, &refusal).failure(1, cause);
    }
    let texts = [PROGRAM, "lib/part.bps", "locked.json"].map(|name| sandbox.read(name));
    assert_eq!(texts, [&program, "// A part.", "locked"]);
}

#[test]
fn the_repl_does_not_save_over_a_file_that_failed_to_compile() {
    let sandbox = Sandbox::with_program("fn main() {");
    Outcome::of(sandbox.command(&["repl", PROGRAM]), format!(":save {PROGRAM}\n")).failure(1, "own script");
    assert_eq!(sandbox.read(PROGRAM), "fn main() {");
}

#[cfg(unix)]
#[test]
fn a_dangling_link_stays_a_link() {
    use std::os::unix::fs::symlink;

    let sandbox = Sandbox::with_program(FARM);
    fs::create_dir(sandbox.path().join("slots")).unwrap();
    symlink("slots/latest.json", sandbox.path().join("farm.json")).unwrap();
    symlink("first.json", sandbox.path().join("slots/latest.json")).unwrap();
    run(&sandbox, "5", &["--save", "farm.json"]).success();
    assert!(sandbox.path().join("farm.json").is_symlink() && sandbox.path().join("slots/latest.json").is_symlink());
    assert!(sandbox.read("slots/first.json").contains("\"frame\":5"));
}

#[cfg(unix)]
#[test]
fn saving_keeps_the_owner() {
    use std::os::unix::fs::{MetadataExt, chown};

    let sandbox = saved_farm();
    let save = sandbox.path().join("farm.json");
    let owner = || fs::metadata(&save).map(|file| (file.uid(), file.gid())).unwrap();
    // Only root can give a file away. For anyone else it stays their own.
    _ = chown(&save, Some(1234), Some(5678));
    let before = owner();
    run(&sandbox, "5", &["--save", "farm.json"]).success();
    assert!(sandbox.read("farm.json").contains("\"frame\":5"));
    assert_eq!(owner(), before);
}
