//! Renaming, and the `@was` that it leaves.

use serde_json::json;

use super::client::Editor;
use crate::sandbox::PROGRAM;

/// The text after renaming the name at the cursor, or the refusal.
fn rename(editor: &mut Editor, code: &str, new: &str) -> Result<String, String> {
    editor.edit(PROGRAM, code);
    let edit = editor.ask("rename", json!({ "newName": new }))?;
    Ok(editor.edited(PROGRAM, &edit["changes"][editor.uri(PROGRAM)]))
}

#[test]
fn renames_every_use_and_remembers_the_old_name() {
    let mut editor = Editor::on(&[]);
    for (before, after) in [
        (
            "class A { private var §old = 1; fn f() { print(\"😀 old {old}\"); self.old += new A(old: 2).old; } }",
            "class A { @was(\"old\") private var neü = 1; fn f() { print(\"😀 old {neü}\"); self.neü += new A(neü: 2).neü; } }",
        ),
        (
            "/// Doc.\r\nclass Old { }\r\nclass B extends §Old { var k: class<Old> = Old; }",
            "/// Doc.\r\n@was(\"Old\") class neü { }\r\nclass B extends neü { var k: class<neü> = neü; }",
        ),
        (
            "struct S { var old: int; } class A { var s = S(old: 1); } class B extends A { default s.§old = 2; }",
            "struct S { @was(\"old\") var neü: int; } class A { var s = S(neü: 1); } class B extends A { default s.neü = 2; }",
        ),
        ("enum E { A, §Old } let e = E.Old;", "enum E { A, @was(\"Old\") neü } let e = E.neü;"),
        (
            "class A { @setter(old) var x = 1; fn old(n: int) { } } class B extends A { override fn §old(n: int) { } }",
            "class A { @setter(neü) var x = 1; @was(\"old\") fn neü(n: int) { } } class B extends A { @was(\"old\") override fn neü(n: int) { } }",
        ),
        ("@state @was(\"first\") var §old = 1;", "@state @was(\"old\", \"first\") var neü = 1;"),
        ("@was(\"neü\") var §old = 1;", "@was(\"old\") var neü = 1;"),
        (
            "class A { component §old: Component; } class B extends A { override component old: Component; }",
            "class A { @was(\"old\") component neü: Component; } class B extends A { override component neü: Component; }",
        ),
        (
            "class A { event §old(); fn f() { old.emit(); } }",
            "class A { @was(\"old\") event neü(); fn f() { neü.emit(); } }",
        ),
        ("const §OLD = 1; let x = OLD;", "const neü = 1; let x = neü;"),
        ("fn f(§old: int) { let old = old; f(old: old); }", "fn f(neü: int) { let old = neü; f(neü: old); }"),
    ] {
        assert_eq!(rename(&mut editor, before, "neü").as_deref(), Ok(after));
    }
}

#[test]
fn refuses_what_would_change_the_program() {
    let mut editor = Editor::on(&[]);
    for (code, new, word) in [
        ("let §a = 1;", "while", "cannot be a name"),
        ("let §a = 1;", "b c", "cannot be a name"),
        ("let §a = 1; let b = 2;", "b", "declared twice"),
        ("let b = 1; fn f(§a: int) { print(a + b); }", "b", "something else"),
        ("let §a = 1; fn f(b: int) { print(a + b); }", "b", "something else"),
        ("class A extends Actor { override fn §tick(dt: float) { } }", "b", "host"),
        ("fn f() { §print(1); }", "b", "library"),
        ("let §a = 1; fn f() { print(a a); }", "b", "syntax error"),
        ("fn f() { § }", "b", "no name"),
    ] {
        let refusal = rename(&mut editor, code, new).expect_err(code);
        assert!(refusal.contains(word), "{code}: {refusal}");
    }
}

#[test]
fn reaches_files_that_are_not_open() {
    let user = "\u{feff}import \"unit.bps\"; let hp = new Unit().hp;";
    let mut editor =
        Editor::on(&[("unit.bps", ""), ("a.bps", user), ("b.bps", user), ("apart.bps", "class Unit { var hp = 1; }")]);
    editor.edit("unit.bps", "class Unit { var h§p = 1; }");
    assert_eq!(editor.ask("prepareRename", json!({})).unwrap()["start"], json!({ "line": 0, "character": 17 }));
    let changes = editor.ask("rename", json!({ "newName": "health" })).unwrap()["changes"].take();
    let files: Vec<String> = changes.as_object().unwrap().keys().map(|uri| editor.name(uri)).collect();
    assert_eq!(files, ["a.bps", "b.bps", "unit.bps"]);
    assert_eq!(changes[editor.uri("b.bps")][0]["range"]["start"], json!({ "line": 0, "character": 39 }));
}
