//! Tables in the editor: their mistakes show in their own files, and the names in their cells are uses like any other.

use serde_json::json;

use super::client::Editor;

const SCRIPT: &str = r#"struct Item { var price: int; var act: fn(); }
const ITEMS: [string: Item] = import "items.csv";
fn swing() { }"#;

#[test]
fn a_table_has_diagnostics_that_follow_the_disk() {
    let mut editor = Editor::on(&[("items.csv", "id,price\r\nhäxe,cheap\r\n")]);
    editor.edit("main.bps", SCRIPT);
    let diagnostics = editor.diagnostics("items.csv");
    assert_eq!(diagnostics[0]["message"], "row 2, column `price`: expected a whole number, found `cheap`");
    assert_eq!(diagnostics[0]["range"]["start"], json!({ "line": 1, "character": 5 }));

    editor.sandbox.write("items.csv", "id,price\nhäxe,4\n");
    let changes = json!([{ "uri": editor.uri("items.csv"), "type": 2 }]);
    editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": changes }));
    assert!(editor.diagnostics("items.csv").is_empty());
}

#[test]
fn renaming_a_function_edits_the_cells_that_name_it() {
    let mut editor = Editor::on(&[("items.csv", "id,act\naxe,swing\n")]);
    editor.edit("main.bps", &SCRIPT.replace("fn swing", "fn §swing"));
    let edit = editor.ask("rename", json!({ "newName": "chop" })).unwrap();
    assert_eq!(editor.edited("items.csv", &edit["changes"][editor.uri("items.csv")]), "id,act\naxe,chop\n");
}
