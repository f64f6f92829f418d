//! What is typed into the debugger means what it would in the script.

use serde_json::json;

use super::client::Editor;

const GAME: &str = r#"
module arena {
    private const BONUS = 5;
    class Foe {
        private var health = 10;
        var on_death: fn();
        static fn strong() -> Foe { return new Foe(health: 50); }
        fn heal(amount: int) -> int { health += amount; print("healed"); return health; }
        fn fight(others: [Foe]) {
            var round = 1;
            print("{round} {health} {others.len()}"); // here
        }
    }
}
struct Cell {
    var x = 1;
    mut fn shift(by: int) {
        x += by; // cell
    }
}
fn larger<T: Ordered>(a: T, b: T) -> T { if a > b { return a; } return b; }
fn spin() { while true { } }
fn main() {
    var cell = Cell();
    new arena.Foe().fight([arena.Foe.strong(), new arena.Foe()]);
    cell.shift(2);
    print(cell);
}"#;

#[test]
fn it_sees_what_the_call_sees() {
    let mut editor = Editor::stopped_at(GAME, "here");
    for (expression, value) in [
        ("health + BONUS * round", "15"),
        ("strong().health", "50"),
        ("others.filter(|foe| foe.health > health).len()", "1"),
        ("others.map(|foe| foe.health / 4.0).sum()", "15.0"),
        ("others.max_by(|foe| foe.health)?.health ?? 0", "50"),
        ("larger(2.5, 1.0)", "2.5"),
        ("\"{round:03}\"", "\"001\""),
        ("none", "none"),
    ] {
        assert_eq!(editor.evaluate(expression).as_deref(), Ok(value), "{expression}");
    }
    let main = editor.frames(1).remove(1);
    assert_eq!(editor.evaluate_in(&main, "cell.x").unwrap(), "1");
    assert!(editor.evaluate_in(&main, "arena.BONUS").unwrap_err().contains("private"));
}

#[test]
fn it_runs_statements_and_calls() {
    let mut editor = Editor::stopped_at(GAME, "here");
    assert_eq!(editor.evaluate("heal(2)").unwrap(), "12");
    assert_eq!(editor.evaluate("round += 4").unwrap(), "");
    assert_eq!(editor.evaluate("others.clear(); round").unwrap(), "5");
    editor.break_at(&["cell"]);
    editor.walk("continue");
    assert_eq!(editor.evaluate("x + by").unwrap(), "3");
    editor.set("Locals/self/x", "10").unwrap();
    editor.finish();
    assert_eq!(editor.output, "healed\n5 12 0\nCell(x: 12)\n");
}

#[test]
fn a_mistake_is_only_a_message() {
    let mut editor = Editor::stopped_at(GAME, "here");
    for (expression, cause) in [
        ("helth", "`health`"),
        ("1 +", "expected"),
        ("others[9]", "out of range"),
        ("let x = 1;", "declared"),
        ("await delay(1.0)", "async"),
        ("return 1;", "return"),
        ("spin()", "stopped after"),
        ("new Set<int>()", "cannot add"),
        ("on_death = || { print(round); }", "closure"),
        ("others.map(|foe| || foe.health)", "closure"),
    ] {
        let message = editor.evaluate(expression).unwrap_err();
        assert!(message.contains(cause), "{expression}: {message}");
    }
    assert_eq!(editor.finish(), 0);
    assert_eq!(editor.output, "1 10 2\nCell(x: 3)\n");
}

#[test]
fn it_uses_none_of_the_scripts_fuel() {
    let source =
        "fn count(n: int) { for i in 0..n { } }\nfn main() {\n count(20); // here\n print(\"done\"); count(20); }";
    let mut editor = Editor::launch(source, json!({ "fuel": 30 }), &["here"]);
    editor.stop();
    editor.evaluate("count(1000)").unwrap();
    editor.ask("continue", json!({ "threadId": 1 }));
    assert_eq!((&*editor.stop().0, &*editor.output), ("exception", "done\n"));
}

#[test]
fn a_name_means_what_it_means_in_the_call() {
    let source = "
const LIMIT = 1;
class Car {
    var speed = 1;
    fn drive(speed: int) {
        const LIMIT = 7;
        const GEARS = [3];
        print(LIMIT + speed + GEARS[0]); // body
        [2].map(|gear| {
            return gear; // closure
        });
    }
}
fn main() { new Car().drive(5); }";
    let mut editor = Editor::launch(source, json!({}), &["body", "closure"]);
    editor.stop();
    assert_eq!(editor.evaluate("\"{LIMIT} {speed} {GEARS}\"").unwrap(), "\"7 5 [3]\"");
    editor.walk("continue");
    assert!(editor.evaluate("speed = 9").unwrap_err().contains("this closure does not use it"));
    assert_eq!(editor.evaluate("self.speed + gear + LIMIT").unwrap(), "10");
}

#[test]
fn a_method_that_has_destroyed_its_object_still_has_its_members() {
    let source =
        "class Foe { var gold = 3; fn die() { destroy();\n print(gold); // here\n } }\n fn main() { new Foe().die(); }";
    assert_eq!(Editor::stopped_at(source, "here").evaluate("[1, 2].map(|n| n * gold)").unwrap(), "[3, 6]");
}

const BELL: &str = r#"
class Bell { event rang(); }
async fn count(bell: Bell) { var rings = 0; while true { await bell.rang; rings += 1; print(rings); } }
async fn other(name: string) { var lives = 77; await delay(0.01); print("{name} {lives}"); }
fn main() {
    let bell = new Bell();
    let _counting = async count(bell);
    print("main"); // main
    bell.rang.bind(|| {
        print("handler"); // handler
    });
    bell.rang.emit();
}"#;

fn first_task(editor: &mut Editor) -> serde_json::Value {
    let thread = editor.threads()[1]["id"].as_u64().unwrap();
    editor.frames(thread).remove(0)
}

#[test]
fn a_task_that_an_evaluation_resumes_keeps_its_progress() {
    let mut editor = Editor::stopped_at(BELL, "main");
    let task = first_task(&mut editor);
    for before in ["0", "1"] {
        assert_eq!(editor.evaluate_in(&task, "bell.rang.emit(); rings").unwrap(), before);
    }
    assert_eq!(editor.output, "1\n2\n");
}

#[test]
fn the_frame_of_a_task_that_has_ended_leads_to_no_other() {
    let mut editor = Editor::stopped_at(BELL, "main");
    let task = first_task(&mut editor);
    editor.evaluate(r#"_counting.cancel(); async other("new");"#).unwrap();
    assert!(editor.evaluate_in(&task, "rings = 0").unwrap_err().contains("no longer waits"));
    let task = first_task(&mut editor);
    assert_eq!(editor.show_in(&task, "Locals"), r#"name = "new"; lives = 77"#);
}

#[test]
fn an_emit_goes_on_with_its_object_when_the_local_is_set() {
    let mut editor = Editor::stopped_at(BELL, "handler");
    let main = editor.frames(1).remove(1);
    editor.evaluate_in(&main, "bell = none").unwrap();
    assert_eq!((editor.finish(), &*editor.output), (json!(0), "main\nhandler\n1\n"));
}
