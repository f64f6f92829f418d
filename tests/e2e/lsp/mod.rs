//! The language server, driven over its real protocol.

mod capabilities;
mod client;
mod completion;
mod fixes;
mod folders;
mod incremental;
#[cfg(unix)]
mod links;
mod modules;
mod navigation;
mod protocol;
mod rename;
mod tables;

use client::Editor;
use serde_json::{Value, json};

use crate::sandbox::{PROGRAM, Sandbox, repository};

fn messages(diagnostics: &[Value]) -> Vec<&str> {
    diagnostics.iter().map(|diagnostic| diagnostic["message"].as_str().unwrap()).collect()
}

#[test]
fn exit_status_says_whether_it_was_shut_down() {
    let mut editor = Editor::on(&[]);
    assert_eq!(editor.request("shutdown", Value::Null), Ok(Value::Null));
    assert_eq!(editor.request("workspace/symbol", json!({ "query": "" })), Err("the server is shut down".into()));
    assert_eq!(editor.exit(), Some(0));
    assert_eq!(Editor::on(&[]).exit(), Some(1));
}

#[test]
fn bad_messages_get_errors_and_it_goes_on() {
    let mut editor = Editor::with("fn §main() { }");
    assert!(editor.request("textDocument/teleport", json!({})).unwrap_err().contains("unknown method"));
    assert!(editor.request("textDocument/hover", json!({ "position": 1 })).is_err());
    let at = |name, line| json!({ "textDocument": { "uri": editor.uri(name) }, "position": { "line": line, "character": 999 } });
    let (missing, far) = (at("missing.bps", 0), at(PROGRAM, 999));
    assert!(editor.request("textDocument/hover", missing).unwrap_err().contains("missing.bps"));
    assert_eq!(editor.request("textDocument/hover", far), Ok(Value::Null));
    editor.notify("textDocument/didOpen", json!({}));
    assert!(editor.ask("hover", json!({})).unwrap().is_object());
}

#[test]
fn diagnostics_follow_the_unsaved_text() {
    let mut editor = Editor::on(&[(PROGRAM, "fn main() { }")]);
    editor.edit(PROGRAM, "fn main() {\r\n    print(\"😀é\" + prnt);\r\n}");
    let diagnostics = editor.diagnostics(PROGRAM);
    assert_eq!(messages(&diagnostics), ["unknown name `prnt`\nhelp: did you mean `print`?"]);
    let range = json!({ "start": { "line": 1, "character": 18 }, "end": { "line": 1, "character": 22 } });
    assert_eq!((&diagnostics[0]["range"], &diagnostics[0]["severity"]), (&range, &json!(1)));

    editor.edit(PROGRAM, "\u{feff}fn main() { let spare = 1; }");
    let warning = editor.diagnostics(PROGRAM).remove(0);
    assert_eq!((&warning["range"]["start"]["character"], &warning["severity"]), (&json!(17), &json!(2)));
    editor.edit(PROGRAM, "fn main() { }");
    assert!(editor.diagnostics(PROGRAM).is_empty());
}

#[test]
fn a_file_is_checked_with_the_program_that_imports_it() {
    let (main, part) = ("import \"größe 1/part.bps\"; const MAX = 1; fn main() { go(); }", "größe 1/part.bps");
    let mut editor = Editor::on(&[("main.bps", main), (part, "fn go() { }")]);
    editor.edit(part, "fn go() { print(MAX); }");
    assert!(editor.diagnostics(part).is_empty());
    editor.edit(part, "fn went() { }");
    assert_eq!(messages(&editor.diagnostics("main.bps")), ["unknown name `go`"]);
    editor.notify("textDocument/didClose", json!({ "textDocument": { "uri": editor.uri(part) } }));
    assert!(editor.diagnostics("main.bps").is_empty());
}

#[cfg(unix)]
#[test]
fn only_a_bps_file_is_imported() {
    let sandbox = Sandbox::with_program("");
    sandbox.write("notes.txt", "const PRIVATE = 1;");
    std::os::unix::fs::symlink("notes.txt", sandbox.path().join("link.bps")).unwrap();
    let mut editor = Editor::start(sandbox, &[]);
    editor.edit(PROGRAM, "import \"notes.txt\"; import \"li§nk.bps\";");
    let refusals = [
        "cannot import `notes.txt`: only a file whose name ends in `.bps` can be imported",
        "cannot import `link.bps`: it is a link to a file whose name does not end in `.bps`",
    ];
    assert_eq!(messages(&editor.diagnostics(PROGRAM)), refusals);
    assert_eq!(editor.ask("definition", json!({})), Ok(Value::Null));
}

#[test]
fn files_may_import_each_other() {
    let mut editor = Editor::on(&[("a.bps", "import \"b.bps\"; const A = 1;"), ("b.bps", "")]);
    editor.edit("b.bps", "import \"a.bps\"; const B: string = A;");
    assert_eq!(editor.diagnostics("b.bps").len(), 1);
}

#[test]
fn it_knows_the_hosts_api() {
    #[derive(Default, bpvm::Native)]
    #[bpvm(extends = bpvm::Actor)]
    struct Door {
        /// Whether it lets you through.
        #[bpvm(property)]
        open: bool,
    }

    let sandbox = Sandbox::new();
    sandbox.write("api.bps", bpvm::Vm::builder().class::<Door>().build().unwrap().declarations());
    let mut editor = Editor::start(sandbox, &["--api", "api.bps"]);
    editor.edit(PROGRAM, "class Vault extends Door { fn shut() { op§en = false; } }");
    assert!(editor.diagnostics(PROGRAM).is_empty());
    let hover = editor.ask("hover", json!({})).unwrap().to_string();
    assert!(hover.contains("native class `Door`") && hover.contains("lets you through"), "{hover}");
}

#[test]
fn a_missing_api_is_reported_once() {
    let mut editor = Editor::start(Sandbox::new(), &["--api", "gone.bps"]);
    editor.edit(PROGRAM, "class Hero extends Actor { }");
    assert!(editor.diagnostics(PROGRAM).is_empty());
    assert_eq!(editor.notifications.iter().filter(|sent| sent.params.to_string().contains("gone.bps")).count(), 1);
}

#[test]
fn formatting_leaves_a_broken_file_alone() {
    let mut editor = Editor::with("fn main(){print(\"😀\");}// é");
    let options = json!({ "options": { "tabSize": 8, "insertSpaces": false } });
    let edits = editor.ask("formatting", options.clone()).unwrap();
    assert_eq!(editor.edited(PROGRAM, &edits), "fn main() { print(\"😀\"); } // é\n");
    editor.edit(PROGRAM, "fn main(){print(;}");
    assert_eq!(editor.ask("formatting", options), Ok(Value::Null));
}

#[test]
fn semantic_tokens_tell_names_from_keywords() {
    let mut editor = Editor::with("/* a\né */ let event = 1;");
    let data = editor.ask("semanticTokens/full", json!({})).unwrap()["data"].clone();
    let (comment, number, keyword, variable) = (0, 2, 3, 13);
    let tokens = [
        [0, 0, 4, comment, 0],
        [1, 0, 4, comment, 0],
        [0, 5, 3, keyword, 0],
        [0, 4, 5, variable, 0],
        [0, 8, 1, number, 0],
    ];
    assert_eq!(data, json!(tokens.concat()));
}

#[test]
fn semantic_tokens_know_type_parameters_and_contextual_keywords() {
    let text = "abstract class A<T> { event e(by: T); static fn f() { for i in 0..1 by 1 { Set.x; } } }";
    let data = Editor::with(text).ask("semanticTokens/full", json!({})).unwrap()["data"].clone();
    let (data, mut start): (Vec<usize>, _) = (serde_json::from_value(data).unwrap(), 0);
    let mut coloured = Vec::new();
    for token in data.chunks(5) {
        start += token[1];
        coloured.push((&text[start..start + token[2]], token[3]));
    }
    let colours = |word| Vec::from_iter(coloured.iter().filter(|it| it.0 == word).map(|it| it.1));
    let (keyword, class, function, variable, type_parameter) = (3, 5, 10, 13, 14);
    assert_eq!(["abstract", "static"].map(colours), [[keyword]; 2]);
    assert_eq!(colours("by"), [variable, keyword]);
    assert_eq!(["T", "f", "Set"].map(colours), [vec![type_parameter; 2], vec![function], vec![class]]);
}

const NESTED_EXPRESSIONS: &str = r#"enum Tree<T: Ordered> {
    Leaf(value: T? = none),
    Fork(parts: [Tree<T>]);

    fn count(test: fn(T) -> bool) -> int {
        return match self {
            Tree.Leaf(value) if value != none => [value].filter(|it| { return it != none; }).len(),
            Tree.Fork(parts) => parts.map(|part| part.count(test) > 1 ? 1 : 0).len(),
            _ => new Set<Pool<int>>()?.len() ?? "{[1].map(|n: int| -> int { return n >> 1; })}".len(),
        };
    }
}
"#;

/// Someone types an example, and the editor asks about the cursor as they go.
#[test]
fn half_typed_code_gets_answers() {
    let source = std::fs::read_to_string(repository().join("scripts/dungeon.bps")).unwrap();
    type_with_requests(&source, 41);
}

#[test]
fn half_typed_closures_patterns_and_type_arguments_get_answers() {
    type_with_requests(NESTED_EXPRESSIONS, 3);
}

/// Stops after every `step` characters.
fn type_with_requests(source: &str, step: usize) {
    let mut editor = Editor::on(&[]);
    for (offset, _) in source.char_indices().step_by(step) {
        let (typed, rest) = source.split_at(offset);
        let later_lines = rest.find('\n').filter(|_| offset % 2 == 0).map_or("", |end| &rest[end..]);
        editor.edit(PROGRAM, &format!("{typed}§{later_lines}"));
        for method in ["completion", "signatureHelp", "hover", "definition", "documentSymbol"] {
            editor.ask(method, json!({})).unwrap();
        }
        fixes::actions(&mut editor);
    }
}
