//! Renaming, and the `@was` that it leaves.

use serde_json::json;

use super::client::Editor;
use super::navigation::hover;
use crate::sandbox::PROGRAM;

/// The text after renaming the name at the cursor, or the refusal.
pub fn rename(editor: &mut Editor, code: &str, new: &str) -> Result<String, String> {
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

/// `old` marks the places that are renamed, `WAS` those that gain a `@was`, and `same` a namesake that stays.
#[test]
fn renames_in_closures_patterns_and_generic_and_static_members() {
    let mut editor = Editor::on(&[]);
    for code in [
        "fn f() { var old = 1; let g = || { let h = || §old; old += h(); }; let k = |same: int| same; }",
        "fn f(same: [int]) { same.map(|§old| \"{old}\"); }",
        "let a = [1].map(|old| §old + 1); class A { var b = a.map(|same| same); }",
        "enum E { A(same: int) } fn f(e: E) -> int { return match e { E.A(§old) if old > 1 => old, E.A(same) => same }; }",
        "enum E { A(WASold: int), B(same: int) } let e = [E.A(§old: 1), E.B(same: 1)];",
        "enum E { WASold(n: int); fn f() { match self { E.§old(_) => { } } } }",
        "enum E { A; WASfn old() { } } fn f() { E.A.§old(); }",
        "class A<old: Actor> { var a: [§old]; fn f<U>(x: any) -> old { return x as old; } } fn g<same>(a: same) { }",
        "fn f<§old>(a: old) -> old? { let b: [old] = [a]; return b[0]; }",
        "class A { WASstatic var old = 1; } class B extends A { fn f() { old += B.§old + A.old; } }",
        "struct S { const §old = 1; var x = old; } let n = S.old;",
        "class P<T> { WASfn old(x: T) { } } class Q extends P<int> { WASoverride fn old(x: int) { } } fn f(q: P<string>) { q.§old(\"\"); }",
        "abstract class A { WASabstract fn §old(); } class B extends A { WASoverride fn old() { } }",
        "struct S { WASvar old: int; } fn f(s: S?) { if let t = s && t.old > 0 { print(S(..t, §old: s?.old ?? 1)); } }",
        "class A { WASprivate var §old = 1; fn f(b: B) { b.old += old; } } class B extends A { var c = 1; private var same = 2; }",
        "class A { private fn same() { same(); } } class B extends A { WASprivate fn §old() { old(); } }",
        "class A { WASprivate fn §old() { } } class B extends A { WASprivate override fn old() { } }",
        "class H extends Actor { WASvar old = 1; } class C extends Component<H> { fn f() { owner.§old += 1; } }",
        "fn f(a: [int]) { for §old, x in a { for i in 0..x by old { print(i); } } }",
        "fn f(n: int?) { let §old = n else { return; }; print(old); }",
    ] {
        let before = code.replace("WAS", "").replace("same", "old");
        let after = code.replace('§', "").replace("old", "neü").replace("same", "old").replace("WAS", "@was(\"old\") ");
        assert_eq!(rename(&mut editor, &before, "neü"), Ok(after));
    }
}

#[test]
fn renames_in_defers_and_races() {
    let program = |name: &str, cursor: &str| {
        format!(
            "class Ui {{ event chose(index: int, by: string); }} async fn f(ui: Ui) {{ race {{
                let ({name}, _) = await ui.chose => {{ defer {{ print({cursor}{name}); }} }}
                let old = await ui.chose => print(old),
            }} }}"
        )
    };
    assert_eq!(rename(&mut Editor::on(&[]), &program("old", "§"), "picked"), Ok(program("picked", "")));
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
        ("fn f(§a: int) { [1].map(|b| a + b); }", "b", "something else"),
        ("class §A { } fn f<T>(a: A, t: T) { }", "T", "something else"),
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

#[test]
fn parameters_without_a_body_have_hover_definition_and_rename() {
    let mut editor = Editor::on(&[]);
    for code in [
        "class A { fn g() { } event hit(old: int); fn f(same: int) { hit.emit(old: same); } }",
        "fn g() { } interface I { fn hit(old: int); } class A implements I { fn hit(same: int) { } } fn f(i: I) { i.hit(old: 1); }",
        "fn g() { } abstract class A { abstract fn hit(old: int = 2); fn f() { hit(old: 1); } }",
    ] {
        // The second round edits only a body, which moves the declarations of a model that is kept.
        for code in [code.to_owned(), code.replace("g() { }", "g() { print(1); }")] {
            let after = code.replace("old", "neü").replace("same", "old");
            for (at, _) in code.match_indices("old") {
                let before = format!("{}§{}", &code[..at], &code[at..]).replace("same", "old");
                editor.edit(PROGRAM, &before);
                assert_eq!(hover(&mut editor), "old: int", "{before}");
                let definition = editor.ask("definition", json!({})).unwrap();
                assert_eq!(definition["range"]["start"]["character"], code.find("old").unwrap());
                assert_eq!(rename(&mut editor, &before, "neü").as_ref(), Ok(&after));
            }
        }
    }
}
