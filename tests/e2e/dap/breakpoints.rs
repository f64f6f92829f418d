//! The reasons to stop: lines, conditions, errors, writes and a pause.

use serde_json::json;

use super::client::{Editor, text};

const LOOP: &str = r#"
fn main() { // head
    var sum = 0; // start
    // blank
    for i in 0..4 { // loop
        sum += max( // add
            i, // middle
            0);
    }
    print(sum); // end
}
// outside
"#;

fn with_breakpoint(source: &str, mark: &str, mut breakpoint: serde_json::Value) -> Editor {
    let mut editor = Editor::launch(source, json!({ "stopOnEntry": true }), &[]);
    editor.stop();
    breakpoint["line"] = editor.line_of(mark).into();
    editor.set_breakpoints(json!([breakpoint]));
    editor.ask("continue", json!({ "threadId": 1 }));
    editor
}

#[test]
fn a_breakpoint_goes_to_the_statement_that_its_line_belongs_to() {
    let mut editor = Editor::stopped_at(LOOP, "start");
    let set = editor.break_at(&["head", "blank", "middle", "outside"]);
    for (position, mark) in ["start", "loop", "add"].into_iter().enumerate() {
        assert_eq!((&set[position]["verified"], &set[position]["line"]), (&json!(true), &json!(editor.line_of(mark))));
    }
    assert_eq!(set[3]["verified"], false);
}

#[test]
fn a_condition_picks_the_turn() {
    let mut editor = with_breakpoint(LOOP, "add", json!({ "condition": "i == 3 && sum > 0" }));
    assert_eq!(editor.stop().1, "add");
    assert_eq!(editor.show("Locals"), "sum = 3; i = 3");
    assert_eq!(editor.finish(), 0);
}

#[test]
fn a_condition_that_is_wrong_stops_and_says_so() {
    let mut editor = with_breakpoint(LOOP, "add", json!({ "condition": "summ > 0" }));
    assert_eq!(editor.stop().1, "add");
    assert!(editor.output.contains("condition failed") && editor.output.contains("summ"), "{}", editor.output);
}

#[test]
fn a_log_message_does_not_stop() {
    let message = r#"turn {i:02}: {"{sum}!"} {nothing} {"#;
    let mut editor = with_breakpoint(LOOP, "add", json!({ "logMessage": message, "condition": "i >= 2" }));
    assert_eq!(editor.exit_status(), 0);
    let lines = Vec::from_iter(editor.output.lines());
    assert!(
        lines[0].starts_with("turn 02: 1! <") && lines[0].ends_with("> {") && lines[1].starts_with("turn 03: 3! <"),
        "{lines:?}"
    );
    assert_eq!(lines[2], "6");
}

#[test]
fn one_breakpoint_serves_every_instance_and_a_column_picks_a_closure() {
    let source = "
fn first<T>(items: [T]) -> T {
    return items[0]; // generic
}
fn main() {
    print(first([1])); print(first([\"a\"]));
    print([5, 6].map(|n| n * 2)); // closure
}";
    let mut editor = Editor::stopped_at(source, "generic");
    assert_eq!(editor.show("Locals"), "items = [1]");
    editor.walk("continue");
    assert_eq!(editor.evaluate("items[0].len()").unwrap(), "1");
    editor.set_breakpoints(json!([{ "line": editor.line_of("closure"), "column": 22 }]));
    editor.walk("continue continue");
    assert_eq!(editor.show("Locals"), "n = 6");
    assert_eq!(Vec::from_iter(editor.frames(1).iter().map(|it| text(&it["name"]))), ["main.<closure 1>", "main"]);
}

const FAILING: &str = r#"
fn pick(items: [string], index: int) -> string {
    let label = "{index} of {items.len()}";
    return items[index] + label; // fails
}
fn main() {
    defer { print("cleaned"); }
    print(pick(["a"], 3));
}"#;

#[test]
fn an_error_stops_before_anything_is_unwound() {
    let mut editor = Editor::launch(FAILING, json!({ "gcStress": true }), &[]);
    assert_eq!(editor.stop(), ("exception".into(), "fails".into()));
    assert!(
        text(&editor.ask("exceptionInfo", json!({ "threadId": 1 }))["description"]).contains("index 3 is out of range")
    );
    assert_eq!(editor.evaluate(r#"items.map(|it| it + "!")"#).unwrap(), r#"["a!"]"#);
    assert_eq!(editor.show("Locals"), r#"items = ["a"]; index = 3; label = "3 of 1""#);
    assert_eq!(editor.output, "");
    assert_eq!(editor.finish(), 1);
    assert!(editor.output.starts_with("cleaned\nerror"), "{}", editor.output);
}

#[test]
fn stopping_at_errors_can_be_turned_off() {
    let mut editor = Editor::launch(FAILING, json!({ "stopOnEntry": true }), &[]);
    editor.stop();
    editor.ask("setExceptionBreakpoints", json!({ "filters": [] }));
    assert_eq!(editor.finish(), 1);
}

#[test]
fn a_limit_stops_like_any_error_and_the_frames_can_be_read() {
    let source = "fn down(n: int) -> int {\n return down(n + 1); // deep\n }\n fn main() { down(0); }";
    let mut editor = Editor::launch(source, json!({}), &[]);
    editor.event("stopped");
    let page = editor.ask("stackTrace", json!({ "threadId": 1, "startFrame": 9997, "levels": 20 }));
    assert_eq!((page["stackFrames"].as_array().unwrap().len(), &page["totalFrames"]), (3, &json!(10_000)));
    assert_eq!(editor.show_in(&page["stackFrames"][0], "Locals"), "n = 1");

    let mut editor = Editor::launch(source, json!({ "fuel": 50 }), &[]);
    assert_eq!(editor.stop().0, "exception");
    assert_eq!(editor.evaluate("n * 2").unwrap(), "96");
}

#[test]
fn a_write_stops_only_for_its_object_and_property() {
    let source = r#"
struct Stats { var armor = 1; }
class Unit { var health = 10; var mana = 0; var stats: Stats; }
fn main() {
    let one = new Unit();
    let other = new Unit();
    other.health = 1; // start
    one.mana = 2;
    one.health = 10; // same
    one.set_property("health", 4); // reflected
    one.stats.armor += 1; // field
    one.health = 5;
    one.health = 0; // dead
}"#;
    let mut editor = Editor::stopped_at(source, "start");
    let frame = editor.frames(1).remove(0);
    let reference = editor.reference(&frame, "Locals/one/Unit");
    let health =
        editor.ask("dataBreakpointInfo", json!({ "variablesReference": reference, "name": "health" }))["dataId"].take();
    let stats =
        editor.ask("dataBreakpointInfo", json!({ "frameId": frame["id"], "name": "one.stats" }))["dataId"].take();
    let locals = editor.reference(&frame, "Locals");
    assert_eq!(
        editor.ask("dataBreakpointInfo", json!({ "variablesReference": locals, "name": "one" }))["dataId"],
        json!(null)
    );

    editor.ask("setDataBreakpoints", json!({ "breakpoints": [{ "dataId": health }, { "dataId": stats }] }));
    editor.ask("continue", json!({ "threadId": 1 }));
    assert_eq!(editor.stop(), ("data breakpoint".into(), "same".into()));
    assert_eq!(editor.walk("continue continue"), "reflected field");
    assert_eq!(editor.evaluate("one.stats.armor").unwrap(), "2");
    editor.ask("setDataBreakpoints", json!({ "breakpoints": [{ "dataId": health, "condition": "one.health == 0" }] }));
    assert_eq!(editor.walk("continue"), "dead");
}

#[test]
fn a_pause_stops_an_endless_loop() {
    let source = "fn main() {\n var is_done = false; print(\"in\");\n while !is_done { } // spin\n print(\"out\"); }";
    let mut editor = Editor::launch(source, json!({}), &[]);
    editor.wait_for_output("in");
    editor.ask("pause", json!({ "threadId": 1 }));
    assert_eq!(editor.stop(), ("pause".into(), "spin".into()));
    editor.set("Locals/is_done", "true").unwrap();
    assert_eq!((editor.finish(), &*editor.output), (json!(0), "in\nout\n"));
}

#[test]
fn a_pause_stops_between_frames_if_nothing_runs() {
    let source = "var gold = 5; async fn sleep() { await delay(1e6); } fn main() { async sleep(); print(\"in\"); }";
    let mut editor = Editor::launch(source, json!({}), &[]);
    editor.wait_for_output("in");
    editor.ask("pause", json!({ "threadId": 1 }));
    assert_eq!(editor.stop().0, "pause");
    assert_eq!((editor.show("Globals"), editor.evaluate("gold + 1").unwrap()), ("gold = 5".into(), "6".into()));
    assert_eq!(editor.threads().len(), 2);
}

#[test]
fn a_statement_that_fails_for_many_actors_stops_once_in_a_frame() {
    let source = "
class Foe extends Actor { override fn tick(dt: float) { print([1][frame()]); } }
fn main() { for i in 0..5 { new Foe(); } }";
    let mut editor = Editor::launch(source, json!({}), &[]);
    assert_eq!(editor.stop().0, "exception");
    assert_eq!((editor.finish(), editor.output.matches("out of range").count()), (json!(1), 5));
}
