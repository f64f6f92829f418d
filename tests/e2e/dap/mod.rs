//! `bps dap`, over its real protocol: launching, and what a client may send.

mod attaching;
mod breakpoints;
mod client;
mod evaluating;
mod reloading;
mod schema;
mod stepping;
mod variables;

use std::rc::Rc;

use client::Editor;
use serde_json::json;

use crate::sandbox::{PROGRAM, Sandbox};

const COUNTER: &str = "
var total = 0;
class Counter extends Actor {
    override fn tick(dt: float) {
        total += 1; // count
    }
}
fn main() {
    new Counter(); // first
}";

#[test]
fn launch_takes_arguments_and_the_options_of_run() {
    let source = r#"
        class Clock extends Actor { override fn tick(dt: float) { print(dt); } }
        fn main() { print(args()); print(random_int(0, 1000000)); new Clock(); }"#;
    let options = json!({ "args": ["a b", "--frames", 3], "frames": 2, "dt": 0.25, "seed": 7, "maxMemory": "64M", "type": "bps" });
    let mut editor = Editor::launch(source, options, &[]);
    assert_eq!(editor.exit_status(), 0);
    let flags = ["--frames", "2", "--dt", "0.25", "--seed", "7", "--", "a b", "--frames", "3"];
    assert_eq!(editor.output, crate::sandbox::run(source, &flags).success());
    editor.ask("disconnect", json!({}));
    assert!(editor.adapter.take().unwrap().wait().unwrap().success());
}

#[test]
fn what_is_printed_stays_text_and_has_its_line() {
    let source = "fn main() {\n    print(\"Content-Length: 2\\r\\n\\r\\n\\\"é😀\\\\\"); // print\n}";
    let mut editor = Editor::launch(source, json!({}), &[]);
    let event = editor.event("output");
    assert_eq!(event["output"], "Content-Length: 2\r\n\r\n\"é😀\\\n");
    assert_eq!(
        (&event["category"], &event["line"], &event["source"]["name"]),
        (&json!("stdout"), &json!(2), &json!(PROGRAM))
    );
}

#[test]
fn a_launch_that_cannot_work_says_why() {
    let refusal = |source: &str, options| {
        Editor::adapter(Rc::new(Sandbox::with_program(source))).request("launch", options).unwrap_err()
    };
    assert!(refusal("", json!({})).contains("`program`"));
    assert!(refusal("", json!({ "program": "other.bps" })).contains("other.bps"));
    assert!(refusal("", json!({ "program": PROGRAM, "frames": "many" })).contains("--frames"));
    assert!(refusal("", json!({ "program": PROGRAM, "args": "a b" })).contains("list"));
    assert!(refusal("", json!({ "program": PROGRAM, "cwd": "nowhere" })).contains("nowhere"));
    assert!(refusal("fn main() { prnt(1); }", json!({ "program": PROGRAM })).contains("prnt"));
}

#[test]
fn it_stops_on_entry() {
    let mut editor = Editor::launch(COUNTER, json!({ "stopOnEntry": true, "frames": 1 }), &[]);
    assert_eq!(editor.stop(), ("entry".into(), "first".into()));
    assert_eq!(editor.finish(), 0);
}

#[test]
fn without_debugging_it_never_stops() {
    let mut editor =
        Editor::launch("fn main() {\n print(1); // here\n error(\"bad\"); }", json!({ "noDebug": true }), &["here"]);
    assert_eq!(editor.exit_status(), 1);
    assert!(editor.output.starts_with("1\nerror") && editor.output.contains("bad"), "{}", editor.output);
}

#[test]
fn breakpoints_may_come_before_launch() {
    let mut editor = Editor::adapter(Rc::new(Sandbox::with_program(COUNTER)));
    let early = editor.break_at(&["count"]);
    assert_eq!(early[0]["verified"], false);
    editor.ask("configurationDone", json!({}));
    editor.start(json!({}));
    let changed = editor.event("breakpoint")["breakpoint"].take();
    assert_eq!((&changed["id"], &changed["verified"]), (&early[0]["id"], &json!(true)));
    assert_eq!(editor.stop().1, "count");
}

#[test]
fn leaving_ends_the_program_after_its_frame_and_saves_it() {
    let mut editor = Editor::launch(COUNTER, json!({ "save": "game.json" }), &["count"]);
    editor.stop();
    editor.walk("continue continue");
    editor.ask("disconnect", json!({}));
    assert!(editor.adapter.take().unwrap().wait().unwrap().success());
    editor.sandbox.write(PROGRAM, COUNTER.replace("total += 1;", "print(total);"));
    assert_eq!(editor.sandbox.bps(&["run", PROGRAM, "--restore", "game.json", "--frames", "1"]).success(), "3\n");
}

#[test]
fn bad_requests_are_refused_and_the_session_goes_on() {
    let mut editor = Editor::stopped_at(COUNTER, "count");
    editor.send_bytes(b"Content-Length: 5\r\n\r\n{oops");
    for (command, arguments) in [
        ("stepBack", json!({ "threadId": 1 })),
        ("scopes", json!({ "frameId": 99 })),
        ("scopes", json!({ "frameId": "top" })),
        ("variables", json!({ "variablesReference": 0 })),
        ("variables", json!({ "variablesReference": 77 })),
        ("stackTrace", json!({ "threadId": 12345 })),
        ("next", json!({ "threadId": 12345 })),
        ("setBreakpoints", json!({ "source": {} })),
        ("source", json!({ "sourceReference": 4 })),
        ("exceptionInfo", json!({ "threadId": 1 })),
        ("launch", json!({ "program": PROGRAM })),
    ] {
        assert!(editor.request(command, arguments).is_err(), "{command}");
    }
    assert!(editor.output.contains("not a request"));
    assert_eq!(editor.set_breakpoints(json!([{ "line": u32::MAX }, { "line": 0 }]))[0]["verified"], false);
    assert_eq!(editor.evaluate("total").unwrap(), "0");
}
