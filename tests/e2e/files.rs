//! Source files as people really save them. These are made here, because editors and Git would tidy them.

use crate::sandbox::{PROGRAM, Sandbox, run};

const CLEAN: &str = "/// A unit.\nclass Unit {\n    var name = \"é\"; // Its name.\n}\n\
                     fn main() {\n    print(new Unit().name);\n}\n";

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for source in variants(CLEAN) {
        assert_eq!(run(&source, &[]).success(), "é\n", "{source:?}");
    }
}

#[test]
fn the_way_an_import_is_saved_changes_nothing() {
    for source in variants(CLEAN) {
        let sandbox = Sandbox::with_program("import \"unit.bps\";");
        sandbox.write("unit.bps", &source);
        assert_eq!(sandbox.bps(&["run", PROGRAM]).success(), "é\n", "{source:?}");
    }
}

#[test]
fn positions_count_characters_whatever_the_encoding_marks() {
    run("\u{feff}fn main() { missing(); }", &[]).failure(1, "case.bps:1:13");
    run("fn main() {\r\n\r\n  missing();\r\n}\r\n", &[]).failure(1, "case.bps:3:3");
    run("#!/usr/bin/env bps\nfn main() { missing(); }", &[]).failure(1, "case.bps:2:13");
    run("fn main() { let é = 1; missing(); }", &[]).failure(1, "case.bps:1:24");
    run("\u{feff}fn main() {\r\n  let é = 1; error(\"x\");\r\n}", &[]).failure(1, "case.bps:2:14");
}

#[test]
fn paths_may_hold_spaces_and_any_script() {
    let sandbox = Sandbox::new();
    sandbox.write("мои игры/冒険.bps", "import \"données/outil à part.bps\";\nfn main() { print(1); fail(); }");
    sandbox.write("мои игры/données/outil à part.bps", "fn fail() { error(\"stop\"); }");
    let outcome =
        sandbox.bps(&["run", "мои игры/冒険.bps"]).failure(1, "冒険.bps:2:").failure(1, "outil à part.bps:1:");
    assert_eq!(outcome.stdout, "1\n");
}

#[test]
fn an_import_may_lead_back_to_the_first_file() {
    let sandbox = Sandbox::with_program("import \"lib/two.bps\";\nconst ONE = 1;\nfn main() { print(TWO); }");
    sandbox.write("lib/two.bps", "import \"../case.bps\";\nconst TWO = ONE + 1;");
    for path in [PROGRAM, "./case.bps", "lib/../case.bps"] {
        assert_eq!(sandbox.bps(&["run", path]).success(), "2\n");
    }
}

#[test]
fn other_encodings_are_refused_by_name() {
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<u8> = CLEAN.chars().map(|character| u8::try_from(character).unwrap()).collect();
    for bytes in [utf16, latin1] {
        let sandbox = Sandbox::with_program("import \"old.bps\";");
        sandbox.write("old.bps", bytes);
        sandbox.bps(&["run", "old.bps"]).failure(2, "old.bps").failure(2, "UTF-8");
        sandbox.bps(&["run", PROGRAM]).failure(1, "old.bps").failure(1, "UTF-8");
    }
}

#[test]
fn an_empty_file_compiles_but_has_no_main() {
    let sandbox = Sandbox::with_program("");
    assert_eq!(sandbox.bps(&["check", PROGRAM]).success(), "");
    sandbox.bps(&["run", PROGRAM]).failure(1, "main");
}

#[test]
fn a_file_cut_short_anywhere_gets_a_diagnostic() {
    let source = "fn main() { let m = [\"é{1:>3}\\n\": 0x1F]; /* c */ if m.len() > 0 { print(1.5e3); } }";
    for (end, _) in source.char_indices().skip(1) {
        Sandbox::with_program(&source[..end]).bps(&["check", PROGRAM]).failure(1, "case.bps:1:");
    }
}

#[cfg(unix)]
#[test]
fn only_a_regular_bps_file_is_imported() {
    use crate::sandbox::Outcome;

    let sandbox = Sandbox::new();
    sandbox.write("notes.txt", "private words");
    sandbox.write("folder.bps/inside.bps", "");
    std::os::unix::fs::symlink("notes.txt", sandbox.path().join("link.bps")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(sandbox.path().join("pipe.bps")).status().unwrap().success());
    for (path, cause) in [
        ("notes.txt", "ends in `.bps`"),
        ("absent.txt", "ends in `.bps`"),
        ("link.bps", "a link to a file whose name"),
        ("folder.bps", "not a file"),
        ("pipe.bps", "not a file"),
    ] {
        let import = format!("import \"{path}\";\n");
        sandbox.write(PROGRAM, format!("{import} fn main() {{ }}"));
        let typed = Outcome::of(sandbox.command(&["repl"]), &import);
        for outcome in [sandbox.bps(&["run", PROGRAM]), sandbox.bps(&["check", PROGRAM]), typed] {
            let outcome = outcome.failure(1, &format!("cannot import `{path}`")).failure(1, cause);
            assert!(!outcome.mentions("private"), "{}", outcome.summary());
        }
    }
}

#[cfg(unix)]
#[test]
fn the_first_file_may_have_any_name_and_an_import_may_be_a_link() {
    let sandbox = Sandbox::new();
    sandbox.write("tool", "import \"link.bps\"; fn main() { print(ONE); }");
    sandbox.write("real.bps", "const ONE = 1;");
    std::os::unix::fs::symlink("real.bps", sandbox.path().join("link.bps")).unwrap();
    assert_eq!(sandbox.bps(&["run", "tool"]).success(), "1\n");
}

fn variants(clean: &str) -> [String; 7] {
    let crlf = clean.replace('\n', "\r\n");
    [
        format!("\u{feff}{clean}"),
        clean.replace("    ", "\t"),
        format!("#!/usr/bin/env bps\n{clean}"),
        format!("{clean}// No newline follows."),
        format!("// An old Mac's line ends.\r{}", clean.replace('\n', "\r")),
        format!("\u{feff}#!/usr/bin/env bps\r\n{}", crlf.trim_end()),
        crlf,
    ]
}
