//! The server keeps work between requests, and none of it may show in an answer.

use serde_json::json;

use super::client::Editor;
use super::messages;

#[test]
fn answers_follow_declarations_that_an_edit_to_a_body_has_moved() {
    let library = |body: &str| format!("fn first() {{{body}}}\nfn second(size: int) {{ let spare = size; }}");
    let main = "import \"library.bps\"; fn main() { second(si§ze: 1); }";
    let mut editor = Editor::on(&[("main.bps", &main.replace('§', "")), ("library.bps", &library(""))]);
    for (body, line) in [("", 1), ("\n\n", 3), ("\nprint(", 2), ("", 1)] {
        editor.edit("library.bps", &library(body));
        editor.edit("main.bps", main);
        let found = editor.ask("definition", json!({})).unwrap();
        assert_eq!(editor.place(&found), format!("library.bps:{line}:10"));
    }
}

#[test]
fn a_file_that_changes_on_the_disk_is_seen_without_any_notice() {
    let mut editor = Editor::on(&[("library.bps", "const SIZE = 1;")]);
    editor.edit("main.bps", "import \"library.bps\"; fn main() { let n: int = §SIZE; print(n); }");
    assert!(editor.diagnostics("main.bps").is_empty());
    editor.sandbox.write("library.bps", "const SIZE = 2;");
    assert!(editor.ask("hover", json!({})).unwrap().to_string().contains("SIZE: int = 2"));
    editor.sandbox.write("library.bps", "const SIZE = 2.5;");
    editor.edit("main.bps", "import \"library.bps\"; fn main() { let n: int = SIZE; print(n); }\n");
    assert!(messages(&editor.diagnostics("main.bps"))[0].starts_with("expected `int`, found `float`"));
}

#[test]
fn a_rename_joins_the_methods_that_only_one_of_several_programs_links() {
    let library = "interface Noisy { fn speak(); }
        class Dog { fn §speak() { } }
        fn hear(it: Noisy) { it.speak(); }";
    let mut editor = Editor::on(&[
        ("library.bps", &library.replace('§', "")),
        ("a.bps", "import \"library.bps\"; fn main() { new Dog().speak(); }"),
        ("b.bps", "import \"library.bps\"; fn main() { new Dog().speak(); }"),
        ("c.bps", "import \"library.bps\"; class Pup extends Dog implements Noisy { }"),
    ]);
    editor.edit("library.bps", library);
    let changes = editor.ask("rename", json!({ "newName": "bark" })).unwrap()["changes"].clone();
    let renamed = editor.edited("library.bps", &changes[editor.uri("library.bps")]);
    assert_eq!(renamed.matches("bark").count(), 3, "{renamed}");
    for file in ["a.bps", "b.bps"] {
        assert!(editor.edited(file, &changes[editor.uri(file)]).contains(".bark()"));
    }
}

/// The requests before it keep the server busy until the cancellation has arrived.
#[test]
fn a_cancelled_request_gets_that_error_and_the_others_their_answers() {
    let text: String = (0..3000).map(|number| format!("fn f{number}() {{ f0(); }}\n")).collect();
    let mut editor = Editor::on(&[]);
    editor.edit("main.bps", &text);
    let params = json!({ "textDocument": { "uri": editor.uri("main.bps") } });
    let ids = [(); 20].map(|()| editor.send_request("textDocument/semanticTokens/full", params.clone()));
    for id in &ids[1..] {
        editor.notify("$/cancelRequest", json!({ "id": id }));
    }
    let answers = ids.map(|_| editor.response().map(drop));
    assert_eq!((&answers[0], &answers[19]), (&Ok(()), &Err("the request was cancelled".into())));
}

#[test]
fn columns_count_utf16_units_along_a_line_of_wide_characters() {
    let mut editor = Editor::on(&[]);
    editor.edit("main.bps", &format!("/* é */\n/* {} */ fn f() {{ §f(); }}", "é😀".repeat(1000)));
    let found = editor.ask("definition", json!({})).unwrap();
    assert_eq!(editor.place(&found), "main.bps:1:3010");
}

#[test]
fn a_long_list_of_names_is_narrowed_by_the_typed_word_and_asked_for_again() {
    let functions: String = (0..500).map(|number| format!("fn spawn{number}() {{ }}\n")).collect();
    let mut editor = Editor::on(&[]);
    let mut complete = |typed: &str| {
        editor.edit("main.bps", &format!("{functions}fn main() {{ {typed}§ }}"));
        let list = editor.ask("completion", json!({})).unwrap();
        assert_eq!(list["isIncomplete"], true);
        let items = list["items"].as_array().unwrap().iter();
        items.filter(|item| item["label"].as_str().unwrap().starts_with("spawn")).cloned().collect::<Vec<_>>()
    };
    assert_eq!(complete("").len(), 500);
    let narrowed = complete("SP499");
    assert_eq!((narrowed.len(), &narrowed[0]["detail"]), (1, &json!("fn spawn499()")));
}

/// Programs after the first are pruned to what their root needs, unless it declares a name that the library uses.
#[test]
fn a_rename_is_tried_in_every_root_over_one_library() {
    let library = "class Dog { var tail: Tail; fn §speak() { } }
        class Tail { fn wag() -> Dog { return none; } }
        fn report() { new Dog().speak(); print(max(1, 2)); }";
    let import = |rest: &str| format!("import \"library.bps\"; {rest}");
    let roots = [
        ("a.bps", import("fn a() { }")),
        ("b.bps", import("fn b(dog: Dog) { dog.tail.wag().speak(); }")),
        ("c.bps", import("class Pup extends Dog { fn yap() { } override fn speak() { } }")),
        ("d.bps", import("fn max(a: int, b: int) -> int { new Dog().speak(); return a; }")),
    ];
    let mut editor = Editor::on(&roots.each_ref().map(|(name, text)| (*name, text.as_str())));
    editor.sandbox.write("library.bps", library.replace('§', ""));
    editor.edit("library.bps", library);
    assert!(editor.ask("rename", json!({ "newName": "yap" })).unwrap_err().contains("would be an error"));
    let changes = editor.ask("rename", json!({ "newName": "bark" })).unwrap()["changes"].clone();
    for (file, count) in [("library.bps", 2), ("b.bps", 1), ("c.bps", 1), ("d.bps", 1)] {
        assert_eq!(editor.edited(file, &changes[editor.uri(file)]).matches("bark").count(), count, "{file}");
    }
    // Only `d.bps` gives this name a declaration.
    editor.edit("library.bps", &library.replace('§', "").replace("max", "§max"));
    assert_eq!(
        editor
            .ask("references", json!({ "context": { "includeDeclaration": true } }))
            .unwrap()
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[test]
fn references_are_found_below_an_unclosed_string() {
    let mut editor = Editor::on(&[]);
    editor.edit("main.bps", "fn first() { print(\"oops); }\nfn second() { }\nfn main() { sec§ond(); }");
    let found = editor.ask("references", json!({ "context": { "includeDeclaration": true } })).unwrap();
    assert_eq!(found.as_array().unwrap().len(), 2);
}

#[test]
fn a_class_has_its_completions_below_an_unclosed_bracket() {
    let mut editor = Editor::on(&[]);
    editor.edit(
        "main.bps",
        "class Unit { var hp = 1; }\nfn f() { print(1\nclass Scout extends Unit {\n    default §\n}\n",
    );
    assert_eq!(editor.ask("completion", json!({})).unwrap()[0]["label"], "hp");
}
