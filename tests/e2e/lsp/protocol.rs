//! Messages that are malformed or out of turn. Each gets the protocol's answer, and the server goes on.

use serde_json::{Value, json};

use super::client::Editor;
use crate::sandbox::{PROGRAM, Sandbox};

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const NOT_INITIALIZED: i32 = -32002;

/// The id and the code of the next message, which is to be an error.
fn refusal(editor: &mut Editor) -> Value {
    let answer = editor.receive();
    json!([answer.get("id").expect("even a null id is written"), answer["error"]["code"]])
}

fn symbol_count(editor: &mut Editor) -> usize {
    editor.request("workspace/symbol", json!({ "query": "" })).unwrap().as_array().unwrap().len()
}

#[test]
fn a_malformed_message_gets_an_error() {
    let mut editor = Editor::on(&[(PROGRAM, "fn main() { }")]);
    for (text, id, code) in [
        ("{ nonsense", Value::Null, PARSE_ERROR),
        ("", Value::Null, PARSE_ERROR),
        (r#""\ud8é\"#, Value::Null, PARSE_ERROR),
        (&"[".repeat(100_000), Value::Null, PARSE_ERROR),
        ("[]", Value::Null, INVALID_REQUEST),
        ("7", Value::Null, INVALID_REQUEST),
        (r#"{"id":"a"}"#, json!("a"), INVALID_REQUEST),
        (r#"{"id":5,"method":1}"#, json!(5), INVALID_REQUEST),
        (r#"{"id":null,"method":"shutdown"}"#, Value::Null, INVALID_REQUEST),
        (r#"{"id":1.5,"method":"shutdown"}"#, json!(1.5), INVALID_REQUEST),
    ] {
        editor.send_text(text);
        assert_eq!(refusal(&mut editor), json!([id, code]), "{text:.40}");
        assert_eq!(symbol_count(&mut editor), 1);
    }
}

#[test]
fn it_finds_the_next_message_after_bad_headers() {
    let mut editor = Editor::on(&[(PROGRAM, "fn main() { }")]);
    for bytes in [&b"Content-Length: many\r\n\r\n{}"[..], b"\xff\r\n\r\n", b"Content-Length: 3\r\n\r\n{\"id\":1}"] {
        editor.send_bytes(bytes);
        assert_eq!(refusal(&mut editor), json!([null, PARSE_ERROR]));
        assert_eq!(symbol_count(&mut editor), 1);
    }
}

#[test]
fn a_response_gets_no_answer_whatever_its_id() {
    let mut editor = Editor::on(&[]);
    editor.send_text(r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"what?"}}"#);
    editor.send_text(r#"{"jsonrpc":"2.0","id":9,"result":null}"#);
    let id = editor.send_request("shutdown", Value::Null);
    assert_eq!(editor.receive(), json!({ "jsonrpc": "2.0", "id": id, "result": null }));
}

#[test]
fn a_lone_surrogate_counts_as_one_character() {
    let mut editor = Editor::on(&[]);
    let file = json!({ "uri": editor.uri(PROGRAM), "version": 1, "languageId": "bps", "text": "/*HERE*/ let a = b;" });
    let opening = json!({ "method": "textDocument/didOpen", "params": { "textDocument": file } }).to_string();
    // Two lone halves, a pair, and six characters that only look like an escape.
    editor.send_text(&opening.replace("HERE", r"\udc00\ud83d\ud83d\ude00\\ud800"));
    assert_eq!(editor.diagnostics(PROGRAM)[0]["range"]["start"]["character"], "/**/ let a = ".len() + 2 + 2 + 6);
}

#[test]
fn a_folder_that_is_not_valid_is_left_out() {
    for (params, symbols) in [
        (r#"{ "rootUri": "" }"#, 0),
        (r#"{ "rootUri": 1, "rootPath": "", "workspaceFolders": {} }"#, 0),
        ("null", 0),
        (r#"{ "rootUri": "", "workspaceFolders": [{ "uri": "" }, { "uri": "URI" }] }"#, 1),
        (r#"{ "rootUri": "URI", "workspaceFolders": [] }"#, 1),
        (r#"{ "rootUri": null, "rootPath": PATH }"#, 1),
    ] {
        let mut editor = Editor::launch(Sandbox::with_program("fn main() { }"), &[]);
        let text = params.replace("PATH", &json!(editor.sandbox.path()).to_string());
        editor.initialize(serde_json::from_str(&text.replace("\"URI\"", &json!(editor.uri("")).to_string())).unwrap());
        assert_eq!(symbol_count(&mut editor), symbols, "{params}");
    }
}

#[test]
fn a_request_out_of_turn_gets_an_error() {
    let mut editor = Editor::launch(Sandbox::new(), &[]);
    editor.notify("textDocument/didSave", json!({}));
    let early = editor.send_request("shutdown", Value::Null);
    assert_eq!(refusal(&mut editor), json!([early, NOT_INITIALIZED]));

    editor.request("initialize", json!({ "capabilities": {} })).unwrap();
    let again = editor.send_request("initialize", json!({ "capabilities": {} }));
    assert_eq!(refusal(&mut editor), json!([again, INVALID_REQUEST]));

    editor.request("shutdown", Value::Null).unwrap();
    let late = editor.send_request("shutdown", Value::Null);
    assert_eq!(refusal(&mut editor), json!([late, INVALID_REQUEST]));
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(Editor::launch(Sandbox::new(), &[]).exit(), Some(1));
}
