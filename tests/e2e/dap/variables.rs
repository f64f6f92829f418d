//! What a stop shows, and setting it.

use serde_json::json;

use super::client::{Editor, text};

const WORLD: &str = r#"
struct Stats { var armor = 1; var is_magic = false; }
enum Effect { Stun, Damage(amount: float) }
var gold = 10;
let LIMITS = [1];
class Unit { var health = 10; private var secret = "unit"; var stats: Stats; }
class Boss extends Unit {
    private var secret = "boss";
    var loot = ["gem": 2];
    var path = [Vec2(1, 2)];
    fn hit(amount: int) {
        var total = amount * 2;
        let effect = Effect.Damage(1.5);
        var shared = 1;
        let bump = || { shared += 1; };
        if total > 0 {
            let amount: int? = 7;
            bump(); // here
            print("{amount} {total} {shared} {effect} {health} {stats} {loot} {path} {gold}");
        }
        let later = 0; // after
    }
}
fn main() { new Boss().hit(4); }"#;

#[test]
fn a_frame_shows_the_locals_that_are_in_scope() {
    let mut editor = Editor::stopped_at(WORLD, "here");
    let locals = editor.show("Locals");
    assert!(locals.starts_with("self = Boss#"), "{locals}");
    assert!(
        locals.contains("; amount (shadowed) = 4; total = 8; effect = Effect.Damage(amount: 1.5); shared = 1; bump = "),
        "{locals}"
    );
    assert!(locals.ends_with("; amount = 7"), "{locals}");
    editor.walk("next next");
    let locals = editor.show("Locals");
    assert!(
        locals.contains("; amount = 4; ") && locals.contains("shared = 2") && !locals.contains("later"),
        "{locals}"
    );
    assert_eq!(editor.show("Globals"), "gold = 10; LIMITS = [1]");
}

#[test]
fn each_property_is_under_the_class_that_declares_it() {
    let mut editor = Editor::stopped_at(WORLD, "here");
    assert_eq!(editor.show("Locals/self/Boss"), r#"secret = "boss"; loot = ["gem": 2]; path = [(1.0, 2.0)]"#);
    assert_eq!(
        editor.show("Locals/self/Unit"),
        r#"health = 10; secret = "unit"; stats = Stats(armor: 1, is_magic: false)"#
    );
    assert_eq!(editor.show("Locals/self/Boss/path/[0]"), "x = 1.0; y = 2.0");
    assert!(editor.show("Locals/self").starts_with(r#"Boss = secret: "boss", loot: "#));
}

#[test]
fn what_is_set_is_what_the_script_goes_on_with() {
    let mut editor = Editor::launch(WORLD, json!({ "gcStress": true }), &["here"]);
    editor.stop();
    for (path, value, shown) in [
        ("Locals/amount", "none", "none"),
        ("Locals/total", "total + health", "18"),
        ("Locals/shared", "40", "40"),
        ("Locals/effect/amount", "3", "3.0"),
        ("Locals/self/Unit/health", "99", "99"),
        ("Locals/self/Unit/secret", "secret + \"!\"", "\"boss!\""),
        ("Locals/self/Unit/stats/is_magic", "true", "true"),
        ("Locals/self/Boss/loot/[\"gem\"]", "5", "5"),
        ("Locals/self/Boss/path/[0]/y", "-1", "-1.0"),
        ("Globals/gold", "0", "0"),
    ] {
        assert_eq!(editor.set(path, value).as_deref(), Ok(shown), "{path}");
    }
    assert_eq!(editor.evaluate("secret").unwrap(), "\"boss\"");
    editor.finish();
    let expected =
        r#"none 18 41 Effect.Damage(amount: 3.0) 99 Stats(armor: 1, is_magic: true) ["gem": 5] [(1.0, -1.0)] 0"#;
    assert_eq!(editor.output.lines().last().unwrap(), expected);
}

#[test]
fn what_cannot_be_set_is_refused_with_the_reason() {
    let mut editor = Editor::stopped_at(WORLD, "here");
    assert!(editor.set("Locals/total", "\"many\"").unwrap_err().contains("`int`"));
    assert!(editor.set("Locals/self", "new Boss()").unwrap_err().contains("which object"));
    assert!(editor.set("Globals/LIMITS", "[2]").unwrap_err().contains("read-only"));
    let source = "fn main() { let all = [1: 2];\n for key, value in all {\n print(key + value); // here\n } }";
    assert!(Editor::stopped_at(source, "here").set("Locals/all", "[3: 4]").unwrap_err().contains("loop"));
}

#[test]
fn a_long_array_comes_in_pages() {
    let mut editor = Editor::stopped_at(
        "fn main() { let all: [int] = []; for i in 0..50000 { all.push(i); }\n print(1); // here\n }",
        "here",
    );
    let frame = editor.frames(1).remove(0);
    let all = editor.ask("evaluate", json!({ "expression": "all", "frameId": frame["id"], "context": "watch" }));
    assert!(all["indexedVariables"] == 50_000 && text(&all["result"]).len() < 300);
    let wanted =
        json!({ "variablesReference": all["variablesReference"], "filter": "indexed", "start": 49_998, "count": 100 });
    let page = editor.ask("variables", wanted)["variables"].take();
    assert_eq!(
        (page.as_array().unwrap().len(), &page[1]["name"], &page[1]["value"]),
        (2, &json!("[49999]"), &json!("49999"))
    );
}

#[test]
fn waiting_tasks_are_threads_with_calls_and_locals() {
    let source = r#"
class Door { event opened(); }
async fn knock(door: Door, times: int) { await door.opened; print(times); }
async fn visit(door: Door) { let gifts = ["pie"]; for gift in gifts { await knock(door, 3); print(gift); } }
fn main() {
    let door = new Door();
    async visit(door);
    door.opened.emit(); // here
}"#;
    let mut editor = Editor::stopped_at(source, "here");
    let task = editor.threads().remove(1);
    assert!(
        text(&task["name"]).contains("visit: waits for Door#") && text(&task["name"]).contains(".opened (Task#"),
        "{task}"
    );
    let frames = editor.frames(task["id"].as_u64().unwrap());
    assert_eq!(
        Vec::from_iter(frames.iter().map(|it| (text(&it["name"]), it["line"].clone()))),
        [("knock".into(), json!(3)), ("visit".into(), json!(4))]
    );
    assert!(editor.show_in(&frames[1], "Locals").ends_with(r#"gifts = ["pie"]; gift = "pie""#));
    assert_eq!(editor.evaluate_in(&frames[0], "times * 2").unwrap(), "6");
    editor.set_in(&frames[0], "Locals/times", "8").unwrap();
    editor.evaluate_in(&frames[1], r#"gift = "tart""#).unwrap();
    editor.finish();
    assert_eq!(editor.output, "8\ntart\n");
}
