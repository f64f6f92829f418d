//! Editors that can do less, or more, than the one of the other tests.

use serde_json::{Value, json};

use super::client::Editor;
use crate::sandbox::{PROGRAM, Sandbox};

const HIT: &str = "/// Hurts it.\nfn hit(amount: int, times: int) { }\n";

fn editor(capabilities: Value, flags: &[&str]) -> Editor {
    let mut editor = Editor::launch(Sandbox::new(), flags);
    editor.initialize(json!({ "capabilities": capabilities, "rootUri": editor.uri("") }));
    editor
}

/// The documentation of one function in a hover, a completion and a signature.
fn documentation(editor: &mut Editor) -> [Value; 3] {
    editor.edit(PROGRAM, &format!("{HIT}fn f() {{ hi§t(1, 2); }}"));
    let hover = editor.ask("hover", json!({})).unwrap()["contents"].take();
    let items = editor.ask("completion", json!({})).unwrap();
    let item = items.as_array().unwrap().iter().find(|item| item["label"] == "hit").unwrap();
    [hover, item["documentation"].clone(), signature(editor)["documentation"].take()]
}

fn signature(editor: &mut Editor) -> Value {
    editor.edit(PROGRAM, &format!("{HIT}fn f() {{ hit(§); }}"));
    editor.ask("signatureHelp", json!({})).unwrap()["signatures"][0].take()
}

#[test]
fn markdown_goes_only_where_the_editor_prefers_it() {
    let hover = json!({ "kind": "plaintext", "value": "fn hit(amount: int, times: int)\n\nHurts it." });
    let (plain, markdown) = (json!("Hurts it."), json!({ "kind": "markdown", "value": "Hurts it." }));
    assert_eq!(documentation(&mut editor(json!({}), &[])), [hover.clone(), plain.clone(), plain.clone()]);

    let mixed = json!({ "textDocument": {
        "hover": { "contentFormat": ["plaintext", "markdown"] },
        "completion": { "completionItem": { "documentationFormat": ["html", "markdown"] } },
    } });
    assert_eq!(documentation(&mut editor(mixed, &[])), [hover, markdown.clone(), plain]);

    let [hover, _, signature] = documentation(&mut Editor::on(&[]));
    assert_eq!((&hover["kind"], signature), (&json!("markdown"), markdown));
}

#[test]
fn parameters_are_text_unless_the_editor_takes_offsets() {
    let as_text = json!([{ "label": "amount: int" }, { "label": "times: int" }]);
    assert_eq!(signature(&mut editor(json!({}), &[]))["parameters"], as_text);
    assert_eq!(signature(&mut Editor::on(&[]))["parameters"], json!([{ "label": [4, 15] }, { "label": [17, 27] }]));
}

#[test]
fn symbols_are_a_list_unless_the_editor_takes_a_tree() {
    let mut editor = editor(json!({}), &[]);
    editor.edit(PROGRAM, "module m { enum E { A(x: int) } }");
    let symbols = editor.ask("documentSymbol", json!({})).unwrap();
    let row = |it: &Value| json!([it["name"], it["containerName"], it["location"]["range"]["start"]["character"]]);
    let rows: Value = symbols.as_array().unwrap().iter().map(row).collect();
    assert_eq!(rows, json!([["m", null, 0], ["E", "m", 11], ["A", "E", 20], ["x", "A", 22]]));
}

#[test]
fn the_api_file_is_watched() {
    const API: &str = "out/../host/api[1].txt";
    for is_relative in [false, true] {
        let watching = json!({ "dynamicRegistration": true, "relativePatternSupport": is_relative });
        let mut editor = editor(json!({ "workspace": { "didChangeWatchedFiles": watching } }), &["--api", API]);
        let request = editor.receive();
        assert_eq!(request["method"], "client/registerCapability");
        let expected = match is_relative {
            true => json!({ "baseUri": editor.uri("host"), "pattern": "api?1?.txt" }),
            false => json!("**/api?1?.txt"),
        };
        assert_eq!(request["params"]["registrations"][0]["registerOptions"]["watchers"][2]["globPattern"], expected);

        editor.edit(PROGRAM, "fn main() { ring(); }");
        assert_eq!(editor.diagnostics(PROGRAM).len(), 1);
        editor.sandbox.write(API, bpvm::Vm::builder().function("ring", || {}).build().unwrap().declarations());
        let changes = json!([{ "uri": editor.uri("host/api[1].txt"), "type": 1 }]);
        editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": changes }));
        assert!(editor.diagnostics(PROGRAM).is_empty());
    }
}
