//! `bps fmt`. The formatter's own tests cover its style.

use crate::sandbox::{Outcome, PROGRAM, Sandbox, repository};

const UNTIDY: &str = "fn main(){print(1);}// one";
const TIDY: &str = "fn main() { print(1); } // one\n";

#[test]
fn formats_folders_and_leaves_broken_files_alone() {
    let sandbox = Sandbox::new();
    let (broken, others) = ("fn main(){print(;}", ["src/notes.txt", "src/.cache/c.bps", "src/target/d.bps"]);
    sandbox.write("src/a.bps", broken);
    ["src/deep/größe.bps"].iter().chain(&others).for_each(|path| sandbox.write(path, UNTIDY));
    sandbox.bps(&["fmt", "src"]).failure(1, "a.bps:1:16");
    assert_eq!((sandbox.read("src/a.bps").as_str(), sandbox.read("src/deep/größe.bps").as_str()), (broken, TIDY));
    assert_eq!(others.map(|path| sandbox.read(path)), [UNTIDY; 3]);
}

#[test]
fn check_changes_nothing() {
    let sandbox = Sandbox::with_program(UNTIDY);
    sandbox.write("tidy.bps", TIDY);
    assert_eq!(
        sandbox.bps(&["fmt", "--check", PROGRAM, "tidy.bps"]).failure(1, "").stdout,
        "case.bps is not formatted\n"
    );
    assert_eq!(sandbox.read(PROGRAM), UNTIDY);
    assert_eq!(sandbox.bps(&["fmt", "--check", "tidy.bps"]).success(), "");
}

#[test]
fn a_dash_is_standard_input() {
    assert_eq!(Outcome::of(Sandbox::new().command(&["fmt", "-"]), UNTIDY).success(), TIDY);
}

#[test]
fn unreadable_files_exit_with_2() {
    let sandbox = Sandbox::with_program(b"// \xff");
    sandbox.bps(&["fmt", "missing.bps"]).failure(2, "missing.bps");
    sandbox.bps(&["fmt", PROGRAM]).failure(2, "UTF-8");
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = Sandbox::with_program(UNTIDY);
    let (file, link) = (sandbox.path().join(PROGRAM), sandbox.path().join("link.bps"));
    symlink(&file, &link).unwrap();
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o555)).unwrap();
    sandbox.bps(&["fmt", "link.bps"]).failure(2, "read-only");
    std::fs::set_permissions(&file, PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.bps(&["fmt", "link.bps"]).success();
    assert_eq!(sandbox.read(PROGRAM), TIDY);
    assert!(link.is_symlink() && file.metadata().unwrap().permissions().mode() & 0o777 == 0o755);
}

#[test]
fn the_bytecode_stays_the_same() {
    let example = std::fs::read_to_string(repository().join("scripts/arena.bps")).unwrap();
    let untidy = example.replace(" { ", " {\n").replace(", ", " ,");
    let sandbox = Sandbox::with_program(&untidy);
    let instructions = || -> Vec<String> {
        let listing = sandbox.bps(&["disasm", PROGRAM]).success();
        listing.lines().filter(|line| !line.contains(" | ")).map(String::from).collect()
    };
    let before = instructions();
    sandbox.bps(&["fmt", PROGRAM]).success();
    assert!(sandbox.read(PROGRAM) != untidy && before.len() > 100);
    assert_eq!(instructions(), before);
}
