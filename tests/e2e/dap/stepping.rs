//! Stepping through calls, loops and waits.

use serde_json::json;

use super::client::{Editor, text};

const CALLS: &str = "
fn small(n: int) -> int {
    return n + 1; // small
}
fn both() -> int {
    let first = small(1); // both
    return small(first) + small(2); // sum
}
fn main() {
    let a = both(); // a
    let b = both(); // b
    print(a + b); // print
}";

#[test]
fn in_over_and_out() {
    assert_eq!(Editor::stopped_at(CALLS, "a").walk("next next"), "b print");
    assert_eq!(
        Editor::stopped_at(CALLS, "a").walk("stepIn stepIn stepIn stepIn stepIn stepIn"),
        "both small sum small small b"
    );
    assert_eq!(Editor::stopped_at(CALLS, "a").walk("stepIn stepIn stepOut stepOut"), "both small sum b");
}

#[test]
fn stepping_off_the_end_of_a_call_does_not_enter_the_next() {
    assert_eq!(Editor::stopped_at(CALLS, "a").walk("stepIn next stepIn next"), "both sum small b");
}

#[test]
fn each_turn_of_a_loop_comes_back_to_its_head() {
    let source = r#"
fn main() {
    var n = 0;
    while n < 2 { // while
        n += 1; // inc
    }
    for item in ["a"] { // array
        print(item); // item
    }
    for i in 0..1 { // range
        continue; // skip
    }
    if n == 0 { // if
        print(0);
    } else if n == 2 { // elif
        print(2); // two
    }
    while true { // forever
        if n == 3 { break; } // test
        n += 1; // more
    }
}"#;
    let mut editor = Editor::stopped_at(source, "while");
    let expected = "inc while inc while array item array range skip range if elif two forever test more forever test";
    assert_eq!(editor.walk(&["next"; 18].join(" ")), expected);
}

const TASKS: &str = "
class Noise extends Actor { var ticks = 0; override fn tick(dt: float) { ticks += 1; } }
async fn inner(name: string) -> int {
    await delay(0.05); // inner
    return name.len(); // result
}
async fn walk(name: string, pause: float) {
    await delay(pause); // first
    let length = await inner(name); // call
    race { // race
        await delay(0.03) => {
            print(length); // won
        }
        await delay(9.0) => { }
    }
    print(name); // last
}
fn main() {
    new Noise();
    async walk(\"slow\", 0.1);
    async walk(\"quick\", 0.01);
}";

fn in_slow_task() -> Editor {
    let mut editor = Editor::launch(TASKS, json!({ "frames": 60 }), &["first"]);
    editor.stop();
    editor.break_at(&[]);
    editor
}

#[test]
fn stepping_over_an_await_stays_in_its_task() {
    let mut editor = in_slow_task();
    for expected in ["call", "race", "won", "last"] {
        assert_eq!((editor.walk("next"), editor.evaluate("name").unwrap()), (expected.into(), "\"slow\"".into()));
    }
}

#[test]
fn stepping_goes_into_an_awaited_call_and_back_to_its_caller() {
    let mut editor = in_slow_task();
    assert_eq!(editor.walk("stepIn stepIn next"), "call inner result");
    let frames = editor.frames(1);
    assert_eq!(Vec::from_iter(frames.iter().map(|it| text(&it["name"]))), ["inner", "walk"]);
    assert_eq!(editor.show_in(&frames[1], "Locals"), "name = \"slow\"; pause = 0.1");
    assert_eq!((editor.walk("next"), editor.evaluate("length").unwrap()), ("race".into(), "4".into()));

    let mut editor = in_slow_task();
    assert_eq!(editor.walk("next stepIn stepOut"), "call inner race");
    assert_eq!(editor.evaluate("name").unwrap(), "\"slow\"");
}

#[test]
fn a_waiting_task_can_be_stepped() {
    let mut editor = Editor::launch(TASKS, json!({ "frames": 60 }), &["first"]);
    editor.stop();
    editor.walk("continue");
    let other = editor.threads().into_iter().find(|it| text(&it["name"]).contains("walk")).unwrap();
    editor.ask("next", json!({ "threadId": other["id"] }));
    assert_eq!((editor.stop().1, editor.evaluate("name").unwrap()), ("call".into(), "\"slow\"".into()));
}

#[test]
fn a_step_whose_task_is_cancelled_stops_in_no_other() {
    let source = "
async fn nap(seconds: float) {
    await delay(seconds); // nap
    print(seconds);
}
async fn boss(task: Task) { await delay(0.02); task.cancel(); async nap(0.02); }
fn main() { async boss(async nap(0.5)); }";
    let mut editor = Editor::stopped_at(source, "nap");
    editor.break_at(&[]);
    editor.ask("next", json!({ "threadId": 1 }));
    assert_eq!(editor.exit_status(), 0);
    assert!(editor.output.contains("the task has ended") && editor.output.ends_with("0.02\n"), "{}", editor.output);
}

#[test]
fn the_arm_of_a_match_that_gives_a_value_is_a_step() {
    let source = "
fn main() {
    let name = match args().len() { // match
        0 => \"none\", // zero
        _ => \"some\",
    };
    print(name); // print
}";
    assert_eq!(Editor::stopped_at(source, "match").walk("next next"), "zero print");
}
