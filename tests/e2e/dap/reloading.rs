//! Fixing the code and going on.

use serde_json::json;

use super::client::{Editor, text};
use crate::sandbox::PROGRAM;

const GAME: &str = r#"
class Hero extends Actor {
    var gold = 0;
    var title = "squire";
    override fn tick(dt: float) {
        title = "knight";
        gold += 1; // earn
        print("old {gold}");
    }
}
fn helper() -> int {
    return 1;
}
fn main() { new Hero(); }"#;

fn edit(editor: &Editor, changes: &[(&str, &str)]) {
    let edited = changes.iter().fold(editor.sandbox.read(PROGRAM), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    editor.sandbox.write(PROGRAM, edited);
}

#[test]
fn a_save_while_stopped_reloads_when_the_frame_has_ended() {
    for watch in [false, true] {
        let mut editor = Editor::launch(GAME, json!({ "watch": watch }), &["earn"]);
        editor.stop();
        edit(&editor, &[("old {gold}", "new {gold}")]);
        assert_eq!(editor.evaluate("[gold].map(|it| it + 1)").unwrap(), "[1]");
        editor.walk("continue continue");
        let printed = editor.output.lines().filter(|line| line.starts_with("old") || line.starts_with("new"));
        assert_eq!(Vec::from_iter(printed), ["old 1", "new 2"]);
        assert_eq!(editor.evaluate("[gold].map(|it| it + 1)").unwrap(), "[3]");
    }
}

#[test]
fn a_breakpoint_follows_its_statement() {
    let mut editor = Editor::stopped_at(GAME, "earn");
    let moves: [&[(&str, &str)]; 4] = [
        &[("class Hero", "// one\n// two\nclass Hero")],
        &[("gold += 1; // earn", "gold -= 0;\n        helper();\n        gold += 1; // earn")],
        &[
            ("gold += 1; // earn", "if dt > 0.0 {\n            gold += 100; // earn\n        }"),
            ("gold -= 0;\n", "\n\n"),
        ],
        &[("fn helper() -> int {\n    return 1;\n}\n", ""), ("// one", "fn helper() -> int {\n    return 1;\n}")],
    ];
    for changes in moves {
        edit(&editor, changes);
        assert_eq!(editor.walk("continue"), "earn");
        assert_eq!(editor.event("breakpoint")["breakpoint"]["line"], editor.line_of("earn"));
    }
}

#[test]
fn lines_that_are_sent_before_the_reload_count_in_the_saved_text() {
    let mut editor = Editor::stopped_at(GAME, "earn");
    edit(&editor, &[("title = \"knight\";", "title = \"knight\";\n\n\n        helper(); // new")]);
    let set = editor.break_at(&["new", "earn"]);
    assert_eq!((&set[0]["verified"], &set[1]["verified"]), (&json!(false), &json!(true)));
    assert_eq!(editor.walk("continue continue continue"), "new earn new");
}

#[test]
fn an_edit_that_does_not_compile_leaves_the_debugger_with_the_old_code() {
    let mut editor = Editor::stopped_at(GAME, "earn");
    edit(&editor, &[("var gold = 0;", "var coins = 0;")]);
    assert_eq!(editor.walk("continue"), "earn");
    assert!(editor.output.contains("not reloaded"), "{}", editor.output);
    assert_eq!(editor.evaluate("gold").unwrap(), "1");
}

#[test]
fn parked_values_are_shown_and_a_watch_follows_a_rename() {
    let mut editor = Editor::stopped_at(GAME, "earn");
    let frame = editor.frames(1).remove(0);
    let gold = editor.ask("dataBreakpointInfo", json!({ "frameId": frame["id"], "name": "gold" }))["dataId"].take();
    editor.break_at(&[]);
    editor.ask("setDataBreakpoints", json!({ "breakpoints": [{ "dataId": gold }] }));
    editor.walk("continue");
    edit(
        &editor,
        &[
            ("gold", "coins"),
            ("var coins", "@was(\"gold\") var coins"),
            ("var title = \"squire\";", ""),
            ("title = \"knight\";", ""),
        ],
    );
    assert_eq!(editor.walk("continue"), "earn");
    assert_eq!(
        (editor.show("Locals/self/Hero"), editor.show("Locals/self/(parked)")),
        ("coins = 2".into(), "title = \"knight\"".into())
    );
}

const QUEST: &str = r#"
class World extends Actor {
    override fn tick(dt: float) {
        let _now = dt; // tick
    }
}
async fn quest(name: string) {
    let reward = name.len();
    await delay(0.1); // wait
    print(reward); // after
}
fn main() { new World(); async quest("dragon"); async quest("rat"); }"#;

#[test]
fn a_step_over_an_await_lasts_through_a_reload() {
    let mut editor = Editor::stopped_at(QUEST, "wait");
    editor.break_at(&[]);
    edit(
        &editor,
        &[
            ("print(reward); // after", "let bonus = 1; // added\n    print(reward + bonus);"),
            ("class World", "class Other {}\nclass World"),
        ],
    );
    assert_eq!((editor.walk("next"), editor.show("Locals")), ("added".into(), "name = \"dragon\"; reward = 6".into()));
}

#[test]
fn a_stalled_task_shows_why_and_what_it_keeps() {
    let mut editor = Editor::stopped_at(QUEST, "tick");
    edit(
        &editor,
        &[("    await delay(0.1); // wait\n    print(reward); // after", "    print(reward);\n    await delay(0.1);")],
    );
    editor.walk("continue");
    let task = editor.threads().remove(1);
    assert!(text(&task["name"]).contains("is stalled: `quest` has moved"), "{task}");
    let frame = editor.frames(task["id"].as_u64().unwrap()).remove(0);
    assert_eq!(editor.show_in(&frame, "Locals"), "name = \"dragon\"; reward = 6");
}

#[test]
fn a_breakpoint_whose_function_is_gone_waits_for_it_to_return() {
    let mut editor = Editor::launch(QUEST, json!({ "stopOnEntry": true }), &["tick"]);
    editor.stop();
    editor.walk("continue");
    edit(
        &editor,
        &[(
            "    override fn tick(dt: float) {\n        let _now = dt; // tick\n",
            "    fn other() {\n        print(1);\n",
        )],
    );
    editor.ask("continue", json!({ "threadId": 1 }));
    assert_eq!(editor.event("breakpoint")["breakpoint"]["message"], "its statement is gone");
    editor.sandbox.write(PROGRAM, QUEST);
    assert_eq!(editor.stop().1, "tick");
}

#[test]
fn until_the_reload_frames_are_shown_in_the_saved_text() {
    let mut editor = Editor::stopped_at(GAME, "earn");
    edit(&editor, &[("class Hero", "// one\n// two\nclass Hero")]);
    assert_eq!(editor.walk("next"), r#"print("old {gold}");"#);
}
