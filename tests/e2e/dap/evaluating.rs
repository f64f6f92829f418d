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
