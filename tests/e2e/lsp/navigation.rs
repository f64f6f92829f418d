//! Hover, definitions, references and symbols.

use serde_json::{Value, json};

use super::client::Editor;

const ENEMY: &str = "\
interface Target { fn hit(amount: float); }
class Enemy extends Pawn implements Target {
    /// What is left.
    var health = 100.0;
    /// Hurts it.
    fn hit(amount: float) { health -= amount; }
}";

fn editor(code: &str) -> Editor {
    let mut editor =
        Editor::on(&[("enemy.bps", ENEMY), ("other.bps", "import \"enemy.bps\"; fn g(t: Target) { t.hit(1.0); }")]);
    editor.edit("main.bps", &format!("import \"enemy.bps\";\n{code}"));
    editor
}

#[test]
fn hover_gives_the_type_the_class_and_the_comment() {
    for (code, expected) in [
        (
            "class Boss extends Enemy { default hea§lth = 1.0; }",
            "var health: float = 100.0|Declared in the class `Enemy`.|What is left.",
        ),
        (
            "class Boss extends Enemy { override fn §hit(n: float) { } }",
            "override fn hit(n: float)|Declared in the class `Boss`.|Hurts it.",
        ),
        ("fn f(e: Enemy§) { }", "class Enemy extends Pawn implements Target"),
        ("fn f() { var all = [new Enemy()]; print(\"😀{§all}\"); }", "var all: [Enemy]"),
        ("fn f(all: [Enemy]) { all.§pop(); }", "fn pop() -> Enemy|Removes the last element and gives it."),
        (
            "class A { event hit(by: Enemy); async fn f() { await §hit; } }",
            "event hit(by: Enemy)|Declared in the class `A`.",
        ),
        ("class A { component §c: Component; }", "component c: Component|Declared in the class `A`."),
        ("class A { @fold var §x = 1; }", "@fold var x: int = 1|Declared in the class `A`."),
        ("async fn §f() { }", "async fn f()"),
        ("fn f() { const §MAX = 2 * 3; }", "const MAX: int = 6"),
    ] {
        let hover = editor(code).ask("hover", json!({})).unwrap();
        let text = hover["contents"]["value"].as_str().expect(code);
        assert_eq!(text.replace("```bps\n", "").replace("\n```", "").replace("\n\n", "|"), expected);
    }
}

#[test]
fn definition_follows_imports_and_shadowing() {
    for (code, expected) in [
        ("fn f(e: Enemy) { e.§health = missing; }", Some("enemy.bps:3:8")),
        ("fn f(e: Enemy) { e.hit(§amount: 1.0); }", Some("enemy.bps:5:11")),
        ("class Boss extends Enemy { override fn §hit(n: float) { } }", Some("enemy.bps:5:7")),
        ("fn f(a: int) { let a = §a; }", Some("main.bps:1:5")),
        ("fn f(a: int) { let a = a; print(§a); }", Some("main.bps:1:19")),
        ("import \"oth§er.bps\";", Some("other.bps:0:0")),
        ("class Boss extends §Actor { }", None),
    ] {
        let mut editor = editor(code);
        let location = editor.ask("definition", json!({})).unwrap();
        assert_eq!((!location.is_null()).then(|| editor.place(&location)).as_deref(), expected, "{code}");
    }
}

#[test]
fn references_take_in_overrides_and_other_programs() {
    let mut editor = editor("class Boss extends Enemy { override fn hit(n: float) { super.§hit(n); } }\nfn hit() { }");
    let mut references = |with_declarations: bool| -> Vec<String> {
        let found =
            editor.ask("references", json!({ "context": { "includeDeclaration": with_declarations } })).unwrap();
        found.as_array().unwrap().iter().map(|location| editor.place(location)).collect()
    };
    assert_eq!(references(false), ["main.bps:1:61", "other.bps:0:40"]);
    assert_eq!(
        references(true),
        ["enemy.bps:0:22", "enemy.bps:5:7", "main.bps:1:39", "main.bps:1:61", "other.bps:0:40"]
    );
}

#[test]
fn symbols_survive_syntax_errors() {
    let names = |list: &Value| Value::from_iter(list.as_array().unwrap().iter().map(|symbol| symbol["name"].clone()));
    let mut editor = editor("class Boss { var rage = 1; fn heal() { let = ; } }\nenum Team { Red }");
    let outline = editor.ask("documentSymbol", json!({})).unwrap();
    assert_eq!((names(&outline), names(&outline[0]["children"])), (json!(["Boss", "Team"]), json!(["rage", "heal"])));
    assert_eq!(
        names(&editor.request("workspace/symbol", json!({ "query": "HEL" })).unwrap()),
        json!(["health", "heal"])
    );
}
