//! Which folders the server searches, and what a rename does about those that it does not.

use serde_json::{Value, json};

use super::client::Editor;
use crate::sandbox::Sandbox;

const LIBRARY: &str = "fn §go() { let step = 1; print(step); }";

/// An editor with these files on the disk, whose workspace is some folders of them.
fn editor(folders: &[&str], files: &[(&str, &str)]) -> Editor {
    let mut editor = Editor::launch(Sandbox::new(), &[]);
    files.iter().for_each(|(name, text)| editor.sandbox.write(name, text.replace('§', "")));
    let offered = editor.initialize(json!({ "capabilities": {}, "workspaceFolders": listed(&editor, folders) }));
    assert_eq!(offered["workspace"]["workspaceFolders"], json!({ "supported": true, "changeNotifications": true }));
    editor
}

fn listed(editor: &Editor, folders: &[&str]) -> Value {
    folders.iter().map(|name| json!({ "uri": editor.uri(name), "name": name })).collect()
}

fn change_folders(editor: &mut Editor, added: &[&str], removed: &[&str]) {
    let event = json!({ "added": listed(editor, added), "removed": listed(editor, removed) });
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
}

/// The files that a rename at the cursor changes.
pub fn renamed_files(editor: &mut Editor) -> Result<Vec<String>, String> {
    let edit = editor.ask("rename", json!({ "newName": "run" }))?;
    Ok(edit["changes"].as_object().unwrap().keys().map(|uri| editor.name(uri)).collect())
}

fn symbols(editor: &mut Editor) -> Vec<String> {
    let found = editor.request("workspace/symbol", json!({ "query": "" })).unwrap();
    found.as_array().unwrap().iter().map(|symbol| symbol["name"].as_str().unwrap().into()).collect()
}

#[test]
fn folders_may_be_added_and_removed() {
    let game = ("game/main.bps", "import \"../lib/lib.bps\"; fn main() { go(); }");
    let mut editor = editor(&["lib"], &[("lib/lib.bps", LIBRARY), game]);
    editor.edit("lib/lib.bps", LIBRARY);
    change_folders(&mut editor, &["game"], &[]);
    assert_eq!(renamed_files(&mut editor).unwrap(), ["game/main.bps", "lib/lib.bps"]);
    change_folders(&mut editor, &[], &["game"]);
    assert_eq!(symbols(&mut editor), ["go"]);
}

#[test]
fn an_importer_above_the_workspace_is_found() {
    let main = ("game/main.bps", "import \"src/lib/lib.bps\"; fn main() { go(); }");
    let beyond_repository = ("old.bps", "import \"game/src/lib/lib.bps\"; fn old() { go(); }");
    let files = [main, beyond_repository, ("game/.git/HEAD", ""), ("game/apart.bps", "fn apart() { }")];
    for folders in [&["game/src/lib"][..], &[]] {
        let mut editor = editor(folders, &[&files[..], &[("game/src/lib/lib.bps", LIBRARY)]].concat());
        editor.edit("game/src/lib/lib.bps", LIBRARY);
        assert_eq!(renamed_files(&mut editor).unwrap(), ["game/main.bps", "game/src/lib/lib.bps"]);
        assert_eq!(symbols(&mut editor), ["main", "go"]);
    }
}

#[test]
fn only_a_local_is_renamed_outside_the_workspace() {
    let game = ("game/main.bps", "import \"../lib/lib.bps\"; fn main() { go(); }");
    let mut editor = editor(&["other"], &[("other/a.bps", ""), ("lib/lib.bps", LIBRARY), game]);
    editor.edit("lib/lib.bps", &LIBRARY.replace('§', "").replace("let ", "let §"));
    assert_eq!(renamed_files(&mut editor).unwrap(), ["lib/lib.bps"]);
    editor.edit("lib/lib.bps", LIBRARY);
    assert!(renamed_files(&mut editor).unwrap_err().contains("outside the workspace"));
    change_folders(&mut editor, &[""], &[]);
    assert_eq!(renamed_files(&mut editor).unwrap(), ["game/main.bps", "lib/lib.bps"]);
}

#[test]
fn a_rename_is_refused_if_the_search_was_cut_short() {
    let sandbox = Sandbox::new();
    // Links are quicker to make than files, and one file can have only so many.
    for folder in 0..100 {
        let first = sandbox.path().join(format!("assets/{folder}/first"));
        sandbox.write(&first, "");
        (0..1000).for_each(|link| std::fs::hard_link(&first, first.with_file_name(link.to_string())).unwrap());
    }
    let mut editor = Editor::start(sandbox, &[]);
    editor.edit("lib.bps", LIBRARY);
    assert!(renamed_files(&mut editor).unwrap_err().contains("open a smaller folder"));
}

#[test]
fn it_searches_the_folders_that_the_commands_do() {
    let files = ["a/one.bps", "node_modules/two.bps", "target/three.bps", ".hidden/four.bps", "a/.five.bps"];
    let tests = files.map(|file| format!("@test fn in_{}() {{ }}", file.replace(['/', '.'], "_")));
    let mut editor = editor(&[""], &Vec::from_iter(files.into_iter().zip(tests.iter().map(String::as_str))));
    let (found, report) = (symbols(&mut editor), editor.sandbox.bps(&["test", "."]).success());
    assert_eq!(found, ["in_a_one_bps", "in_node_modules_two_bps"]);
    assert!(report.contains("2 passed"), "{report}");
}
