//! Symbolic links: imports go through them as in `bps check`, and a file keeps one URI.

use serde_json::json;

use super::client::Editor;
use super::folders::renamed_files;
use super::messages;
use crate::sandbox::Sandbox;

/// Each link is its path and what it holds.
fn sandbox(files: &[(&str, &str)], links: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    for (link, target) in links {
        std::os::unix::fs::symlink(target, sandbox.path().join(link)).unwrap();
    }
    sandbox
}

#[test]
fn an_import_starts_from_the_path_that_reached_its_file() {
    const PART: &str = "import \"§value.bps\"; import \"../top.bps\"; const BOTH: int = VALUE + TOP;";
    let files = [
        ("game/main.bps", "import \"part.bps\";"),
        ("game/value.bps", "const VALUE = 1;"),
        ("top.bps", "const TOP = 1;"),
        ("shared/deep/part.bps", &PART.replace('§', "")),
        ("shared/deep/value.bps", "const VALUE = \"wrong\";"),
    ];
    // The file is opened as the link, and then as itself.
    for name in ["game/part.bps", "shared/deep/part.bps"] {
        let mut editor = Editor::start(sandbox(&files, &[("game/part.bps", "../shared/deep/part.bps")]), &[]);
        editor.sandbox.bps(&["check", "game/main.bps"]).success();
        editor.edit(name, PART);
        assert_eq!(messages(&editor.diagnostics(name)), [""; 0]);
        let place = editor.ask("definition", json!({})).unwrap();
        assert_eq!(editor.place(&place), "game/value.bps:0:0");
    }
}

#[test]
fn two_dots_undo_a_linked_folder_by_its_name() {
    let main = "import \"linked/../value.bps\"; const COPY: int = VALUE;";
    let files = [("main.bps", main), ("far/deep/a.bps", ""), ("far/value.bps", "const VALUE = 1;")];
    let mut editor = Editor::start(sandbox(&files, &[("linked", "far/deep")]), &[]);
    editor.edit("main.bps", main);
    let diagnostics = editor.diagnostics("main.bps");
    editor.sandbox.bps(&["check", "main.bps"]).failure(1, messages(&diagnostics)[0]);
}

#[test]
fn a_workspace_that_is_a_link_keeps_its_uris() {
    let files = [("real/lib.bps", "fn go() { }"), ("real/bad.bps", "let n: int = true;")];
    let mut editor = Editor::launch(sandbox(&files, &[("link", "real")]), &[]);
    editor.initialize(json!({ "capabilities": {}, "rootUri": editor.uri("link") }));
    editor.edit("link/main.bps", "import \"lib.bps\"; import \"bad.bps\"; fn main() { §go(); }");
    let place = editor.ask("definition", json!({})).unwrap();
    assert_eq!(editor.place(&place), "link/lib.bps:0:3");
    assert_eq!(renamed_files(&mut editor).unwrap(), ["link/lib.bps", "link/main.bps"]);
    editor.notify("textDocument/didSave", json!({}));
    assert_eq!(editor.diagnostics("link/bad.bps").len(), 1);
}

#[test]
fn a_file_that_is_open_twice_stays_open_when_one_is_closed() {
    let mut editor = Editor::start(sandbox(&[("real.bps", "")], &[("link.bps", "real.bps")]), &[]);
    editor.edit("link.bps", "fn go() { }");
    editor.edit("real.bps", "fn §go() { }");
    assert_eq!(renamed_files(&mut editor).unwrap(), ["real.bps"]);
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri("real.bps") } }));
    assert_eq!(renamed_files(&mut editor).unwrap(), ["link.bps"]);
}

#[test]
fn links_in_a_circle_are_not_followed_for_ever() {
    let main = "import \"a/main.bps\"; import \"b/main.bps\"; const ONCE = 1;";
    let mut editor = Editor::start(sandbox(&[("main.bps", main)], &[("a", "."), ("b", ".")]), &[]);
    editor.sandbox.bps(&["check", "main.bps"]).success();
    editor.edit("main.bps", main);
    assert!(editor.diagnostics("main.bps").is_empty());
}
