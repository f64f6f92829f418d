//! Every request, on modules and on what is in them.

use serde_json::{Value, json};

use super::client::Editor;
use super::completion::check_offers;
use super::navigation::hover;
use super::rename::rename;

const FROST: &str = "\
/// Cold things.
module frost;
/// Asleep.
class Idle { }
private fn chance() -> int { return 10; }
fn report() -> int { return chance(); }";

fn editor(code: &str) -> Editor {
    let mut editor = Editor::on(&[("frost.bps", FROST)]);
    editor.edit("main.bps", &format!("import \"frost.bps\";\n{code}"));
    editor
}

#[test]
fn completion_offers_what_can_be_seen_from_each_module() {
    let frost = "module frost { class Idle { var naps = 0; } enum Kind { Ice } var gold = 0; private fn chance(percent: int) { } }
                 private fn hidden() { }\n";
    let cases = [
        ("fn f() { frost.§ }", "Idle Kind gold", "chance Enemy print"),
        ("let x = frost.§", "Idle gold", "chance"),
        ("fn f() { § }", "frost hidden", "Idle gold"),
        ("fn f() { new frost.Idle().§ }", "naps", "gold"),
        ("fn f() { new frost.§ }", "Idle", "Enemy"),
        ("fn f(k: frost.Kind) { match k { frost.Kind.§ } }", "Ice", "gold"),
        ("fn f(k: frost.Kind) { match k { § } }", "frost", "print"),
        ("fn f(idle: §) { }", "frost Enemy", "Idle"),
        ("fn f(idle: frost.§) { }", "Idle Kind", "gold Enemy"),
        ("fn f(x: any) { print(x as frost.§ }", "Idle", "gold"),
        ("fn f() { let x: Crate<frost.§ }", "Idle", "gold"),
        ("class Nap extends frost.§", "Idle", "gold"),
        ("fn f(frost: Enemy) { frost.§ }", "health", "gold"),
        ("module frost { fn f() { § } }", "Idle chance Enemy print frost", "hidden"),
        ("module frost { fn f() { frost.§ } }", "chance", "Enemy"),
        ("module frost { let x = § }", "gold chance", "hidden"),
        ("module frost { class Nap extends § }", "Idle Enemy", "gold"),
        ("module frost { class Nap extends Idle { default § } }", "naps", "gold"),
        ("module frost { § }", "class fn private", "while gold"),
        ("module frost;\nvar x: §", "Idle", "gold"),
        ("module ember { fn f() { frost.§ } }", "gold", "chance"),
        ("module §", "", "class frost"),
    ];
    let cases = cases.map(|(code, wanted, unwanted)| (format!("{frost}{code}"), wanted, unwanted));
    check_offers(&Vec::from_iter(cases.iter().map(|(code, wanted, unwanted)| (code.as_str(), *wanted, *unwanted))));
}

#[test]
fn hover_and_definition_know_the_module() {
    for (code, text, place) in [
        ("var idle: fr§ost.Idle;", "module frost|Cold things.", "frost.bps:1:7"),
        (
            "var idle = new frost.§Idle();",
            "class Idle extends Object|Declared in the module `frost`.|Asleep.",
            "frost.bps:3:6",
        ),
        (
            "module frost { let x = §chance(); }",
            "private fn chance() -> int|Declared in the module `frost`.",
            "frost.bps:4:11",
        ),
    ] {
        let mut editor = editor(code);
        let location = editor.ask("definition", json!({})).unwrap();
        assert_eq!((hover(&mut editor).as_str(), editor.place(&location).as_str()), (text, place));
    }
}

#[test]
fn references_tell_a_name_in_a_module_from_the_roots() {
    for (code, expected) in [
        ("fn report() { }\nfn f() { report(); frost.§report(); }", &["frost.bps:5:3", "main.bps:2:25"][..]),
        ("module frost { }\nvar idle: §frost.Idle;", &["frost.bps:1:7", "main.bps:1:7", "main.bps:2:10"]),
    ] {
        let mut editor = editor(code);
        let found = editor.ask("references", json!({ "context": { "includeDeclaration": true } })).unwrap();
        assert_eq!(Vec::from_iter(found.as_array().unwrap().iter().map(|it| editor.place(it))), expected);
    }
}

#[test]
fn renaming_a_module_marks_each_declaration() {
    let mut editor = Editor::on(&[]);
    for (before, new, after) in [
        (
            "module §frost { class A { } const B = 1; } module frost { private var c = B; } var a: frost.A;",
            "ice",
            "module ice { @was(\"frost.A\") class A { } @was(\"frost.B\") const B = 1; } module ice { @was(\"frost.c\") private var c = B; } var a: ice.A;",
        ),
        ("module §ice { @was(\"frost.A\") class A { } }", "frost", "module frost { @was(\"ice.A\") class A { } }"),
        (
            "module §frost { @was(\"Old\") class A { } }",
            "ice",
            "module ice { @was(\"frost.A\", \"frost.Old\", \"Old\") class A { } }",
        ),
        (
            "class A { } module frost { @was(\"A\") class §A { } } var a: frost.A; var b: A;",
            "B",
            "class A { } module frost { @was(\"A\") class B { } } var a: frost.B; var b: A;",
        ),
    ] {
        assert_eq!(rename(&mut editor, before, new).as_deref(), Ok(after));
    }
    for (code, new) in [
        ("module §frost { } module ember { }", "ember"),
        ("module §frost { }", "host"),
        ("fn f() { } module frost { fn §g() { } fn h() { f(); } }", "f"),
    ] {
        assert!(rename(&mut editor, code, new).is_err(), "{code}");
    }
}

#[test]
fn symbols_and_colours_show_modules() {
    let names = |list: &Value| Value::from_iter(list.as_array().unwrap().iter().map(|symbol| symbol["name"].clone()));
    let mut editor =
        editor("module ember { class Imp { var heat = 1; } }\nfn f() { }\nmodule ash;\nvar dust: ember.Imp;");
    let outline = editor.ask("documentSymbol", json!({})).unwrap();
    assert_eq!(names(&outline), json!(["ember", "f", "ash"]));
    assert_eq!([0, 2].map(|at| names(&outline[at]["children"])), [json!(["Imp"]), json!(["dust"])]);
    let found = editor.request("workspace/symbol", json!({ "query": "heat" })).unwrap();
    assert_eq!((names(&found), &found[0]["containerName"]), (json!(["heat"]), &json!("Imp")));

    // Each token is five numbers, of which the fourth is its place in the legend. These are the keyword and the name.
    let mut editor = Editor::with("module frost;");
    let colours = editor.ask("semanticTokens/full", json!({})).unwrap();
    assert_eq!([3, 8].map(|at| colours["data"][at].as_u64()), [Some(3), Some(15)]);
}
