//! Quick fixes. Each is applied, and `bps check` then has to accept the program.

use serde_json::{Value, json};

use super::client::Editor;
use crate::sandbox::{PROGRAM, Sandbox};

/// Stands for the body of a new arm or method.
const TODO: &str = "TODO";

/// Those for the whole file.
pub fn actions(editor: &mut Editor) -> Vec<Value> {
    actions_on_lines(editor, 0, 9999, Value::Null)
}

fn actions_on_lines(editor: &mut Editor, first: u32, last: u32, only: Value) -> Vec<Value> {
    let range = json!({ "start": { "line": first, "character": 0 }, "end": { "line": last, "character": 9999 } });
    let actions = editor.ask("codeAction", json!({ "range": range, "context": { "diagnostics": [], "only": only } }));
    serde_json::from_value(actions.unwrap()).unwrap()
}

/// In each case `«old|new»` marks what the one fix changes.
fn assert_fixes(cases: &[&str]) {
    let mut editor = Editor::on(&[]);
    for case in cases {
        let (start, rest) = case.split_once('«').unwrap();
        let (change, end) = rest.split_once('»').unwrap();
        let (old, new) = change.split_once('|').unwrap();
        editor.edit(PROGRAM, &[start, old, end].concat());
        let offered = actions(&mut editor);
        assert_eq!(offered.len(), 1, "{case}");
        let fixed = editor.edited(PROGRAM, &offered[0]["edit"]["changes"][editor.uri(PROGRAM)]);
        assert_eq!(fixed, [start, new, end].concat().replace(TODO, "error(\"not written yet\")"));
        Sandbox::with_program(fixed).bps(&["check", PROGRAM]).success();
    }
}

#[test]
fn a_misspelt_name_is_replaced() {
    assert_fixes(&[
        "fn main() { /* 😀 */ «prnt|print»(1); }",
        "fn f(größe: int) { print(\"{«größ|größe»}\"); }",
        "class Enemy { } var all: [«Enmy|Enemy»] = [];",
        "class Pool<T> { } var pool: «Pol|Pool»<int> = none;",
        "class A { var health = 1; } fn f(a: A) { print(a.«helth|health»); }",
        "class A { var health = 1; } class B extends A { default «helth|health» = 2; }",
        "struct S { var armor: int; } let s = S(«armr|armor»: 1);",
        "fn hit(amount: int) { hit(«amont|amount»: 1); }",
        "enum E { Burning(turns: int) } let e = E.«Burnin|Burning»(1);",
        "enum E { Burning(turns: int) } let e = E.Burning(«turn|turns»: 1);",
        "module frost { class Imp { } } var imp: «frst|frost».Imp = none;",
        "module frost { class Idle { } } var idle: frost.«Idel|Idle» = none;",
        "class A { event hit(); fn f() { hit.«emti|emit»(); } }",
        "class A { fn attack() { } } class B extends A { override fn «atack|attack»() { } }",
        "@«wsa|was»(\"old\") var n = 1;",
        "let v = Vec2.«ZER|ZERO»;",
        "fn f(a: [int]) { a.«append|push»(1); }",
        "var n: int? = «null|none»;",
        "class A { fn f() { print(«this|self»); } }",
    ]);
}

#[test]
fn a_missing_override_is_added() {
    assert_fixes(&[
        "class A extends Actor { «|override »fn tick(dt: float) { } }",
        "class A { async fn f() { } } class B extends A {\n/// Doc.\n@was(\"g\")\nprivate «|override »async fn /* */ f() { } }",
    ]);
}

#[test]
fn missing_arms_are_added() {
    assert_fixes(&[
        "enum E { A, B(n: int), C }\nfn f(e: E) {\n    match e {\n        E.A => { }«|\n        E.B => TODO,\n        E.C => TODO,»\n    }\n}",
        "fn f(b: bool) -> int {\r\n\treturn match b {\r\n\t\ttrue => 1« // Yes.|, // Yes.\r\n\t\tfalse => TODO,»\r\n\t};\r\n}",
        "fn f(b: bool) -> int { match b { true => { return 1; }«| false => TODO,» } }",
        "fn f(n: int?) -> int { return match n { 1 => 1,«| none => TODO, _ => TODO,» }; }",
        "fn f(b: bool) { print(\"{match b { true => 1«|, false => TODO,» }}\"); }",
        "fn f(b: bool) -> int { return match (match b { _ => b }) { true => match b { _ => 1 }«|, false => TODO,» }; }",
        "module m { enum E<T> { A(t: T), B } }\nfn f(e: m.E<int>) {\n    match e {« |\n        m.E.A => TODO,\n        m.E.B => TODO,\n    »}\n}",
        "module m { private enum E { A, B } fn f() { match E.A { E.A => { }«| m.E.B => TODO,» } } }",
    ]);
}

#[test]
fn missing_abstract_methods_are_added() {
    assert_fixes(&[
        "abstract class A { abstract fn cry() -> string; abstract async fn go(to: Vec2 = Vec2(1.0, 2.0)); }\n\
         class B extends A {« |\n    override fn cry() -> string { TODO; }\n    \
         override async fn go(to: Vec2 = Vec2(1.0, 2.0)) { TODO; }\n»}\nasync fn f(b: B) { await b.go(); }",
        "abstract class A<T> { abstract fn f(all: [T], test: fn(T) -> bool) -> T?; abstract fn g(); }\n\
         abstract class B<U> extends A<U> { override fn g() { } }\n\
         class C extends B<int> {\n  var n = 1;«|\n  override fn f(all: [int], test: fn(int) -> bool) -> int? { TODO; }»\n}",
        "module m { struct S { var n: int; } abstract class A<T> { abstract fn f(s: S, t: T, a: class<Actor>); } }\n\
         class B<V> extends m.A<[V]> { var n = 1;«| override fn f(s: m.S, t: [V], a: class<Actor>) { TODO; }» }",
    ]);
}

#[test]
fn only_the_fixes_that_are_asked_for_are_offered() {
    let mut editor = Editor::with("fn main() {\n    prnt(1);\n    print(null);\n    nothing_like_it();\n}");
    let published = editor.diagnostics(PROGRAM);
    let offered = actions_on_lines(&mut editor, 1, 1, json!(["quickfix"]));
    let described = offered.iter().map(|action| json!([action["title"], action["kind"], action["diagnostics"]]));
    assert_eq!(Value::from_iter(described), json!([["Change to `print`", "quickfix", [published[0]]]]));
    assert!(actions_on_lines(&mut editor, 1, 1, json!(["refactor"])).is_empty());
    assert!(actions_on_lines(&mut editor, 3, 3, Value::Null).is_empty());
}

#[test]
fn an_editor_that_takes_only_commands_gets_no_fixes() {
    let mut editor = Editor::launch(Sandbox::new(), &[]);
    assert_eq!(editor.initialize(json!({ "capabilities": {} }))["codeActionProvider"], false);
    editor.edit(PROGRAM, "fn main() { prnt(1); }");
    assert!(actions(&mut editor).is_empty());

    let offered =
        Editor::launch(Sandbox::new(), &[]).initialize(json!({ "capabilities": super::client::capabilities() }));
    assert_eq!(offered["codeActionProvider"], json!({ "codeActionKinds": ["quickfix"] }));
}
