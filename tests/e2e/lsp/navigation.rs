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

/// The parts of the hover at the cursor, with `|` between them.
pub fn hover(editor: &mut Editor) -> String {
    let hover = editor.ask("hover", json!({})).unwrap();
    let text = hover["contents"]["value"].as_str().unwrap_or("no hover");
    text.replace("```bps\n", "").replace("\n```", "").replace("\n\n", "|")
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
        assert_eq!(hover(&mut editor(code)), expected);
    }
}

const DECLARATIONS: &str = r#"
abstract class Pool<T: Object> { var free: [T]; abstract fn take() -> T; static fn size() -> int { return 1; } }
class Shot { const LIMIT = 3; static var made = 0; var id = made + 1; @derived var near: [Shot]; private fn aim() { } }
enum Effect { Stun, Damage(amount: float, crit: bool = false) }
struct Cell { var x: int; @operator("+") fn plus(other: Cell) -> Cell { return other; } }
fn larger<T: Ordered>(a: T, b: T) -> T { return a; }
"#;

#[test]
fn hover_shows_modifiers_and_type_parameters_as_they_are_for_the_receiver() {
    let mut editor = Editor::on(&[]);
    for (code, expected) in [
        ("fn f(p: §Pool<Shot>) { }", "abstract class Pool<T: Object> extends Object"),
        ("abstract class §Shots extends Pool<Shot> { }", "abstract class Shots extends Pool<Shot>"),
        ("fn f(p: Pool<Shot>) { p.§take(); }", "abstract fn take() -> Shot|Declared in the class `Pool<Shot>`."),
        (
            "abstract class A extends Pool<Shot> { fn f() { print(§free); } }",
            "var free: [Shot] = []|Declared in the class `Pool<Shot>`.",
        ),
        ("let n = Shot.§made;", "static var made: int = 0|Declared in the class `Shot`."),
        ("let n = Shot.§LIMIT;", "const LIMIT: int = 3|Declared in the class `Shot`."),
        ("fn f() { Pool.§size(); }", "static fn size() -> int|Declared in the class `Pool<T>`."),
        ("fn f(s: Shot) { print(s.§id); }", "var id: int|Declared in the class `Shot`."),
        ("fn f(s: Shot) { print(s?.§near); }", "@derived var near: [Shot] = []|Declared in the class `Shot`."),
        ("class A extends Shot { fn §aim() { } }", "fn aim()|Declared in the class `A`."),
        ("let n = §larger(1, 2);", "fn larger<T: Ordered>(a: T, b: T) -> T"),
        ("fn f<K: Key>(key: §K) { }", "K: Key"),
        ("fn f<K: §Key>(key: K) { }", "Key"),
        ("let e = Effect.§Damage(1.0);", "Effect.Damage(amount: float = 0.0, crit: bool = false)"),
        ("let e = Effect.Damage(§amount: 1.0);", "amount: float = 0.0|Declared in the variant `Effect.Damage`."),
        ("fn f(e: Effect) { match e { Effect.Damage(§a, _) => { } _ => { } } }", "let a: float"),
        ("fn f(all: [Shot]) { all.map(|§one| one.id); }", "one: Shot"),
        ("fn f(n: int?) { let g = || §n; }", "n: int?"),
        ("let v = Vec2.§ZERO;", "ZERO: Vec2"),
        (
            "fn f(c: Cell) { c.§plus(c); }",
            "@operator(\"+\") fn plus(other: Cell) -> Cell|Declared in the struct `Cell`.",
        ),
    ] {
        editor.edit("main.bps", &format!("{DECLARATIONS}{code}"));
        assert_eq!(hover(&mut editor), expected, "{code}");
    }
    for (code, start) in [
        ("fn f(all: [Shot]) { all.§map(|one| one.id); }", "fn map<U>(change: fn(Shot) -> U) -> [U]|A new array"),
        ("fn f(seen: Set<int>) { seen.§values(); }", "fn values() -> [int]|Declared in the class `Set<int>`."),
        ("class A extends Component<Shot> { fn f() { print(§owner); } }", "var owner: Shot"),
    ] {
        editor.edit("main.bps", &format!("{DECLARATIONS}{code}"));
        let text = hover(&mut editor);
        assert!(text.starts_with(start), "{code}: {text}");
    }
}

#[test]
fn nothing_leads_into_the_prelude() {
    for code in ["let a = [1].§map(|n| n);", "let a = [1].filter(§keep: |n| true);", "let s = new §Set<int>();"] {
        let mut editor = Editor::with(code);
        assert_eq!(editor.ask("definition", json!({})), Ok(Value::Null), "{code}");
        let found = editor.ask("references", json!({ "context": { "includeDeclaration": true } })).unwrap();
        assert_eq!(found.as_array().unwrap().len(), 1, "{code}");
        assert!(editor.ask("rename", json!({ "newName": "other" })).unwrap_err().contains("library"), "{code}");
    }
    let mut editor = Editor::with("class Seen extends Set<int> { override fn §clear() { } }");
    let own = editor.ask("definition", json!({})).unwrap();
    assert_eq!(own["range"]["start"], json!({ "line": 0, "character": 42 }));

    // The compiler's messages for these point at declarations too.
    editor.edit("other.bps", "fn f() { [1].map(); let s: Set<float>? = none; print(s); }");
    let diagnostics = editor.diagnostics("other.bps");
    assert_eq!(diagnostics.len(), 2);
    assert!(diagnostics.iter().all(|it| it["relatedInformation"] == json!([])), "{diagnostics:?}");
}

#[test]
fn the_outline_has_variants_with_their_fields_and_static_members() {
    let mut editor =
        Editor::with("enum E { A(x: int), B; const C = 1; static var n = 0; static fn s() { } fn m() { } }");
    let outline = editor.ask("documentSymbol", json!({})).unwrap();
    let entries = |parent: &Value| {
        Value::from_iter(parent["children"].as_array().unwrap().iter().map(|it| json!([it["name"], it["kind"]])))
    };
    let (method, field, function, variable, constant, variant) = (6, 8, 12, 13, 14, 22);
    assert_eq!(
        entries(&outline[0]),
        json!([["A", variant], ["B", variant], ["C", constant], ["n", variable], ["s", function], ["m", method]])
    );
    assert_eq!(entries(&outline[0]["children"][0]), json!([["x", field]]));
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
