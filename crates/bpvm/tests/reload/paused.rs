//! Tasks that an error pauses, and where they go on after an edit, by a reload and through a save.

use std::sync::{Arc, Mutex};

use bpvm::{Builder, Error, ErrorKind, Promise, Task, TaskState, Vm, internal, promise};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use crate::live::Live;
use crate::tasks::{START, frames, work};

/// `bad` prints its argument and fails, and `good` only prints it.
const HELPERS: &str = r#"
    fn bad(n: int) -> int { print("bad{n}"); error("bang"); }
    fn good(n: int) -> int { print("good{n}"); return n; }
"#;

const MODES: [fn(Builder) -> Builder; 4] = [
    |builder| builder,
    internal::without_cache,
    internal::with_gc_stress,
    |builder| internal::with_stress(internal::linked_for_debugging(builder), internal::Stress::Steps),
];

fn pausing() -> Builder {
    Vm::builder().pause_on_error(true)
}

fn program(source: &str) -> String {
    format!("{START} {HELPERS} {source}")
}

fn state(live: &Live) -> TaskState {
    live.vm.global::<Task>("task").unwrap().state(&live.vm).unwrap()
}

/// Starts `work()` and runs three frames. It gives what they print, and their errors.
fn start(builder: Builder, source: &str) -> (Live, String, Vec<Error>) {
    let mut live = Live::with(builder, &program(source));
    let started = live.vm.call_function::<()>("start", ());
    let mut errors = started.err().map_or_else(Vec::new, internal::split_error);
    errors.extend((0..3).flat_map(|_| live.vm.step(1.0)));
    live.verify();
    let printed = live.take_printed().join(" ");
    (live, printed, errors)
}

/// `expected` is what is printed up to the pause, a `|`, and what is printed after the last version is there. That is so in
/// each mode, by reloads and by saves. It gives the report of the first edit.
#[track_caller]
fn check_with(builder: impl Fn() -> Builder, versions: &[&str], expected: &str) -> String {
    let mut reports = Vec::new();
    for mode in MODES {
        let (mut live, before, errors) = start(mode(builder()), versions[0]);
        assert_eq!(errors.iter().map(Error::has_paused).collect::<Vec<_>>(), [true], "{errors:?}");
        let (mut save, mut restored) = (live.save(), None);
        for version in &versions[1..] {
            let mut next = Live::with(mode(builder()), &program(version));
            next.restore(&save);
            (save, restored) = (next.save(), Some(next));
            reports.push(live.edit(&program(version)));
        }
        for (how, mut live) in [("reloads", live), ("restores", restored.unwrap())] {
            assert_eq!(format!("{before} | {}", frames(&mut live, 5)).trim(), expected, "after {how}");
            live.verify();
        }
    }
    reports.swap_remove(0)
}

#[track_caller]
fn check_body(before: &str, after: &str, expected: &str) -> String {
    check_with(pausing, &[&work(before), &work(after)], expected)
}

/// The edit turns each `bad` into `good`.
#[track_caller]
fn check_mended(source: &str, expected: &str) {
    check_with(pausing, &[source, &source.replace("bad(", "good(")], expected);
}

#[track_caller]
fn check_mended_body(body: &str, expected: &str) {
    check_mended(&work(body), expected);
}

#[test]
fn it_goes_on_from_the_statement_that_failed_with_its_locals() {
    let body = r#"let name = "n{1}"; var list = [1]; let grow = || { list = list + [2]; }; grow(); # print("a");
                  list = [bad(3)] + list; print("{name} {list}");"#;
    for wait in ["", "await next_frame();"] {
        check_mended_body(&body.replace('#', wait), "a bad3 | good3 n1 [3, 1, 2]");
    }
    let report = check_body("print(1);\nbad(2);", "\nprint(1);\ngood(2);", "1 bad2 | good2");
    let hint = "hint: 1 task that failed in `work` will go on at line 6 of game.bps";
    assert_eq!(report, format!("work: body changed; 1 task resumed\n{hint}"));
    let overflow = "var n = 9223372036854775807; n += 1; print(n);";
    check_body(overflow, &overflow.replace("+=", "-="), "| 9223372036854775806");
    check_body("print(1); await delay(1e308 * 10.0); print(2);", "print(1); await delay(1.0); print(2);", "1 | 2");
}

#[test]
fn it_waits_for_a_reload_and_fails_again_if_nothing_is_mended() {
    let source = work("defer { print(\"end\"); } await next_frame(); bad(1);");
    let (mut live, _, errors) = start(pausing(), &source);
    let task = live.vm.global::<Task>("task").unwrap();
    assert_eq!(errors[0].task().as_ref(), Some(&task));
    for _ in 0..2 {
        assert_eq!((state(&live), task.is_running(&live.vm), live.vm.has_work()), (TaskState::Stalled, false, false));
        assert_eq!(frames(&mut live, 2), "");
        assert_eq!(live.edit(&program(&source)), "");
        assert_eq!((state(&live), live.vm.has_work()), (TaskState::Running, true));
        assert!(live.vm.step(1.0)[0].has_paused());
        assert_eq!(live.take_printed(), ["bad1"]);
    }

    let (live, printed, errors) = start(Vm::builder(), &source);
    assert_eq!((state(&live), printed.as_str(), errors[0].has_paused()), (TaskState::Failed, "bad1 end", false));
}

#[test]
fn loops_keep_their_places() {
    for head in ["for i in 1..4", "for i in [1, 2, 3]", "for i, _ in [1: 0, 2: 0, 3: 0]"] {
        let body = format!("for _ in [0] {{ {head} {{ print(i); if i == 2 {{ bad(i); }} }} }} print(\"end\");");
        check_mended_body(&body, "1 2 bad2 | good2 3 end");
    }
    // The loop follows its array while it is paused.
    let source = format!(
        "var all = [1, 2, 3]; fn cut() {{ all.remove_at(0); }} {}",
        work("for i in all { if i == 2 { bad(i); } print(i); }")
    );
    let (mut live, ..) = start(pausing(), &source);
    live.vm.call_function::<()>("cut", ()).unwrap();
    live.edit(&program(&source.replace("bad(", "good(")));
    assert_eq!(frames(&mut live, 1), "good2 2 3");
}

#[test]
fn a_failure_in_a_head_tries_the_whole_statement_again() {
    for (body, expected) in [
        ("for i in 0..bad(2) { print(i); }", "bad2 | good2 0 1"),
        ("for i in [bad(2)] { print(i); }", "bad2 | good2 2"),
        ("var n = 0; while n < 1 || bad(n) < 2 { n += 1; print(n); }", "1 bad1 | good1 2 good2"),
        ("if good(1) == 0 { defer { print(0); } } else if bad(2) == 2 { print(3); }", "good1 bad2 | good1 good2 3"),
        ("match good(1) { 0 => print(0), 1 if bad(2) == 2 => print(3), _ => print(4) }", "good1 bad2 | good1 good2 3"),
        ("let x = [bad(1)].first() else { return; }; print(x);", "bad1 | good1 1"),
    ] {
        check_mended_body(&format!("print(\"a\"); {body} print(\"z\");"), &format!("a {expected} z"));
    }
}

#[test]
fn it_ends_where_going_on_would_do_finished_work_again() {
    let with_result = |body: &str| {
        format!("var all = [1, 2]; async fn inner() -> int {{ {body} }} {}", work("let n = await inner(); print(n);"))
    };
    for (source, expected) in [
        (
            work(
                "await next_frame(); defer { print(0); } let map = [1: 0, 2: 0]; for key, _ in map { map[3] = 0; print(key); }",
            ),
            "1 0",
        ),
        (with_result("defer { bad(0); } await next_frame(); return all.pop();"), "bad0"),
        (with_result("var n = 1; defer { bad(n); } defer { n = 9; } await next_frame(); return n;"), "bad9"),
    ] {
        let (live, printed, errors) = start(pausing(), &source);
        assert_eq!((state(&live), printed.as_str()), (TaskState::Failed, expected));
        assert_eq!(errors.iter().map(Error::has_paused).collect::<Vec<_>>(), [false]);
    }
    // These results cost nothing to work out again.
    check_mended(&with_result("defer { bad(0); } await next_frame(); return 5;"), "bad0 | good0 5");
    check_mended(&with_result("let n = all.pop(); defer { bad(0); } await next_frame(); return n;"), "bad0 | good0 2");
}

#[test]
fn what_the_statement_had_begun_is_ended() {
    let helper = "fn helper() { defer { print(\"inner\"); } for i in [1, 2] { [i].map(|n| bad(n)); } }";
    let body = "defer { print(\"outer\"); } for i in [7] { helper(); }";
    check_mended(&format!("{helper} {}", work(body)), "bad1 inner | good1 good2 inner outer");
    let in_value = "for i in [7, 8] { let n = match i { 7 => { defer { print(\"inner\"); } for j in [1] { bad(j); } continue; } \
                    _ => 0 }; print(i + n); }";
    check_mended_body(in_value, "bad1 inner | good1 inner 8");
}

#[test]
fn the_calls_that_await_it_wait_too() {
    for wait in ["", "await next_frame();"] {
        let source = format!(
            r#"async fn inner(n: int) -> [string] {{ defer {{ print("i"); }} {wait} return ["r{{bad(n)}}"]; }}
            async fn middle() -> [string] {{ defer {{ print("m"); }} for n in [5] {{ return await inner(n); }} return []; }}
            async fn follow() {{ await next_frame(); await task; print("after"); }}
            async fn work() {{ async follow(); let got = await middle(); print(got); }}"#
        );
        check_mended(&source, "bad5 | good5 i m [\"r5\"] after");
        let trace: Vec<_> = start(pausing(), &source).2[0].trace().map(|frame| frame.function).collect();
        assert_eq!(trace[..4], ["bad", "inner", "middle", "work"]);
        assert_eq!(trace.len(), if wait.is_empty() { 5 } else { 4 });
    }
}

#[test]
fn what_has_started_it_goes_on() {
    let child = "async fn child() -> string { bad(1); return \"\"; }";
    check_mended(&format!("{child} {}", work("async child(); print(\"on\");")), "bad1 on | good1");
    check_mended_body(
        "let n = 4; let f = async || { print(n); bad(n); }; async f(); print(\"on\");",
        "4 bad4 on | good4",
    );
    let bell = "class Bell { event rang(n: int); } var bell = new Bell();";
    let body = "bell.rang.bind(async |n: int| { bad(n); }); bell.rang.bind(|n: int| print(n)); bell.rang.emit(2); print(\"on\");";
    check_mended(&format!("{bell} {}", work(body)), "bad2 2 on | good2");

    // A plain handler ends alone, as it always does.
    let body = "bell.rang.bind(|n: int| { bad(n); }); bell.rang.emit(2); print(\"on\");";
    let (live, printed, errors) = start(pausing(), &format!("{bell} {}", work(body)));
    assert_eq!((state(&live), printed.as_str(), errors[0].has_paused()), (TaskState::Done, "bad2 on", false));
}

#[test]
fn a_defer_that_fails_runs_again_and_those_that_have_run_do_not() {
    let defers = "let s = \"s{1}\"; defer { print(s); } defer { bad(2); } defer { print(3); }";
    for (body, expected) in [
        ("#", "3 bad2 | good2 s1"),
        ("{ # } print(\"end\");", "3 bad2 | good2 s1 end"),
        ("for s in [0] { # } print(\"end\");", "3 bad2 | good2 s1 end"),
        ("while true { # break; } print(\"end\");", "3 bad2 | good2 s1 end"),
        ("for i in [0] { # return; }", "3 bad2 | good2 s1"),
    ] {
        check_mended_body(&body.replace('#', defers), expected);
    }
}

#[test]
fn cancelling_or_destroying_it_runs_its_defers() {
    let source = r#"class Guard { async fn go() { defer { print("inner"); } for i in [1] { bad(i); } defer { print("no"); } } }
        var guard = new Guard(); fn cancel() { task.cancel(); } fn destroy() { guard.destroy(); }
        async fn work() { defer { print("outer"); } await guard.go(); }"#;
    for end in ["cancel", "destroy"] {
        let (mut live, ..) = start(pausing(), source);
        live.vm.call_function::<()>(end, ()).unwrap();
        assert_eq!((live.take_printed().join(" ").as_str(), state(&live)), ("inner outer", TaskState::Cancelled));
        live.edit(&program(source));
        assert_eq!(frames(&mut live, 1), "");
    }
    // One that is cancelled while it runs has nothing to be paused for.
    for end in ["task.cancel();", "destroy();"] {
        let source = format!(
            r#"class Guard {{ async fn go() {{ defer {{ print("inner"); }} await next_frame(); {end} bad(1); }} }}
            async fn work() {{ await new Guard().go(); }}"#
        );
        let (live, printed, errors) = start(pausing(), &source);
        assert_eq!((state(&live), printed.as_str()), (TaskState::Cancelled, "bad1 inner"));
        assert_eq!(errors.iter().map(Error::has_paused).collect::<Vec<_>>(), [false]);
    }
}

#[test]
fn an_arm_is_paused_alone_and_can_still_win_or_lose() {
    let fight = "async fn fight(n: int) -> int { defer { print(\"d\"); } await next_frame(); return bad(n); }";
    let race = |seconds| {
        let arms = format!("let n = await fight(1) => print(\"won{{n}}\"), await delay({seconds}) => print(\"late\"),");
        format!("{fight} {}", work(&format!("race {{ {arms} }} print(\"end\");")))
    };
    check_mended(&race("9.0"), "bad1 | good1 d won1 end");
    check_mended(&race("2.0"), "bad1 d late end |");
    let in_wait = "race { await delay(float(bad(1))) => print(\"won\"), await delay(20.0) => print(\"late\"), }";
    check_mended_body(in_wait, "bad1 | good1 won");
    check_mended_body("race { await delay(1.0) => { print(\"won\"); bad(1); } }", "won bad1 | good1");
}

#[test]
fn what_is_new_at_the_failure_runs() {
    for (after, expected) in [
        ("print(1); print(3);", "3"),
        ("print(1); print(\"other\"); print(3);", "other 3"),
        ("print(1); if frame() == 0 { bad(2); } print(3);", "3"),
        ("print(1); if frame() > 0 { return; } bad(2); print(3);", ""),
        ("print(1); let n = frame() * 0; for i in n..2 { good(i); } print(3);", "good0 good1 3"),
        ("random(); print(1); good(2); print(3); print(4);", "good2 3 4"),
        ("{ print(1); good(2); } print(3);", "good2 3"),
    ] {
        check_body("print(1); bad(2); print(3);", after, format!("1 bad2 | {expected}").trim());
    }
    check_body("bad(1);", "print(\"all\"); print(\"new\");", "bad1 | all new");
    check_body("print(1); if true { bad(2); print(3); }", "print(1); print(\"x\" + \"y\"); print(3);", "1 bad2 | xy 3");
    check_body("if false { print(1); } else { bad(2); } print(3);", "if false { print(1); } print(3);", "bad2 | 3");
    check_body("match 1 { 1 => bad(2), _ => print(0) } print(3);", "match 1 { _ => print(0) } print(3);", "bad2 | 3");
    // What stands in the place of a statement that had run may be that statement in other words.
    let before = "var n = 1; n += 1; print(bad(n) + 10);";
    check_body(before, "var n = 1; for _ in [0] { print(\"again\"); } print(good(n) + 10);", "bad2 | good2 12");
}

#[test]
fn it_stalls_where_an_edit_would_replay_or_skip_and_undoing_that_revives_it() {
    for (before, after, reason) in [
        ("print(1); bad(2); print(3);", "bad(2); print(1); print(3);", "has moved `"),
        ("print(1); bad(2); print(3);", "print(1); print(3); bad(2);", "has moved `"),
        ("print(1); bad(2); print(3);", "await delay(0.0); print(3);", "also `print(1)`, which had run"),
        (
            "for i in [1] { print(1); bad(2); } print(3);",
            "for i in [1] { print(1); } bad(2); print(3);",
            "out of a loop",
        ),
        ("print(1); bad(2); print(3);", "let n = frame(); print(1); bad(2); print(n);", "needs `n`"),
        ("print(1); bad(2); print(3);", "if frame() == 0 { print(1); good(2); } print(3);", "under a new test"),
        ("print(1); bad(2); print(3);", "if true { } else { print(1); good(2); } print(3);", "under a new test"),
    ] {
        let report = check_body(before, after, "1 bad2 |");
        assert!(report.contains("1 task stalled") && report.contains(reason), "{report}");
        let versions = [before, after, before, &before.replace("bad(", "good(")].map(work);
        check_with(pausing, &versions.each_ref().map(String::as_str), "1 bad2 | good2 3");
    }
}

#[test]
fn it_stalls_if_the_one_left_of_two_like_statements_may_be_the_one_that_failed() {
    let program = |body: &str| format!("fn give(who: string, n: int) {{ print(who); print(1 / n); }} {}", work(body));
    let versions = [program(r#"give("a", 1); give("b", 0);"#), program(r#"give("b", 1);"#)];
    let report = check_with(pausing, &[&versions[0], &versions[1]], "a 1 b |");
    assert!(report.contains("has removed what failed and changed"), "{report}");
}

#[test]
fn a_limit_pauses_it_between_two_turns_of_a_loop() {
    // Whichever turn uses up the fuel, each is made once.
    for head in ["for i in 0..50", "for i in all", "for i, _ in map", "while let i = all.pop_last()"] {
        let source = work(&format!(
            "defer {{ print(\"end\"); }} let all: [int] = []; let map: [int: int] = [:]; var sum = 0; # \
             await next_frame(); {head} {{ sum += i; }} print(sum);"
        ));
        let filled = source.replace('#', &(0..50).map(|i| format!("all.push({i}); map[{i}] = 0;")).collect::<String>());
        let (mut live, mut printed, errors) = start(pausing().fuel_per_turn(15), &filled);
        assert_eq!((errors.len(), errors[0].kind(), state(&live)), (1, ErrorKind::Fuel, TaskState::Stalled));
        for _ in 0..20 {
            let save = live.save();
            live.restore(&save);
            assert!(live.vm.step(1.0).iter().all(Error::has_paused));
            printed += &live.take_printed().join(" ");
        }
        assert_eq!(printed, "1225 end", "{head}");
    }
    let limited = || pausing().fuel_per_turn(100);
    let endless = |body: &str| work(&format!("await next_frame(); print(1); {body} print(2);"));
    check_with(limited, &[&endless("while true { }"), &endless("")], "1 | 2");
    check_with(limited, &[&endless("while true { }"), &endless("while true { break; }")], "1 | 2");
    let in_value = |body: &str| {
        let branch = "if frame() == 0 { let s = \"s{1}\"; defer { print(s); } }";
        endless(&format!("{branch} else if match 0 {{ 1 => true, _ => {{ {body} print(3); return; }} }} {{ }}"))
    };
    check_with(limited, &[&in_value("for _ in 0..200 { }"), &in_value("for _ in 0..2 { }")], "1 | 3");
    let racing = |body: &str| {
        let arms = "await spin() => print(\"spun\"), await delay(1.0) => print(\"late\"),";
        format!("async fn spin() {{ {body} await delay(9.0); }} {}", endless(&format!("race {{ {arms} }}")))
    };
    check_with(limited, &[&racing("while true { }"), &racing("")], "1 late 2 |");
}

#[test]
fn an_interrupt_or_too_deep_a_call_pauses_the_task_that_has_waited() {
    let host = || {
        pausing().call_depth_limit(50).function("interrupt", |cx: &mut bpvm::Context| cx.interrupt_handle().request())
    };
    for helper in ["interrupt(); while true { }", "helper();"] {
        let source = |helper: &str| {
            format!(
                "fn helper() {{ {helper} }} async fn child() {{ print(\"child\"); helper(); }}
                 async fn middle() {{ print(\"middle\"); async child(); print(\"on\"); }} {}",
                work("defer { print(\"end\"); } await next_frame(); await middle();")
            )
        };
        check_with(host, &[&source(helper), &source("")], "middle child | child on end");
    }
}

#[test]
fn a_panic_or_a_full_heap_pauses_it() {
    let host = || pausing().heap_limit(4 << 20).function("explode", || -> i64 { panic!("boom") });
    let source =
        |statement: &str| work(&format!("let n: int? = 7; await next_frame(); print(1); {statement} print(n);"));
    for statement in ["explode();", "\"x\".repeat(8000000).len();"] {
        check_with(host, &[&source(statement), &source("")], "1 | 7");
    }
}

#[test]
fn a_promise_or_a_condition_that_fails_is_asked_for_again() {
    let promises: Arc<Mutex<Vec<Promise<i64>>>> = Arc::default();
    let asked = promises.clone();
    let host = pausing().function("fetch", move || {
        let (promise, pending) = promise();
        asked.lock().unwrap().push(promise);
        pending
    });
    let source = work("defer { print(\"end\"); } for i in [1] { print(i); let n = await fetch(); print(n + i); }");
    let (mut live, printed, _) = start(host, &source);
    // The call has not run since this edit.
    let source = source.replace("n + i", "n - i");
    live.edit(&program(&source));
    promises.lock().unwrap().remove(0).fail("no disk");
    let errors = live.vm.step(1.0);
    assert!(errors[0].message().contains("no disk") && errors[0].has_paused());
    let save = live.save();
    live.restore(&save);
    assert_eq!(frames(&mut live, 1), "");
    promises.lock().unwrap().remove(0).resolve(43);
    assert_eq!(format!("{printed} | {}", frames(&mut live, 1)), "1 | 42 end");

    check_mended_body("print(1); await until(|| frame() > 0 && bad(2) == 2); print(3);", "1 bad2 | good2 3");
}

#[test]
fn an_actor_is_paused_until_the_next_reload() {
    let source =
        "class Clock extends Actor { override fn tick(dt: float) { bad(1); } } async fn work() { new Clock(); }";
    let (mut live, printed, errors) = start(pausing(), source);
    assert_eq!((printed.as_str(), errors.len(), errors[0].has_paused()), ("bad1", 1, true));
    assert!(live.vm.is_paused(&live.vm.actors()[0]));
    live.edit(&program(&source.replace("bad(", "good(")));
    assert_eq!(frames(&mut live, 2), "good1 good1");
}

#[test]
fn a_save_with_a_place_that_is_not_in_its_function_is_refused() {
    let (mut live, ..) = start(pausing(), &work("print(1); bad(2);"));
    let save: Json = serde_json::from_str(&live.save()).unwrap();
    assert_eq!(save["tasks"][0]["calls"][0], json!({ "function": 0, "failed_at": 1 }));
    for (call, problem) in [
        (json!({ "function": 0, "failed_at": 2 }), "a position in a list of 2"),
        (json!({ "function": 0, "failed_at_end_of": 1 }), "has no block"),
    ] {
        let mut damaged = save.clone();
        damaged["tasks"][0]["calls"][0] = call;
        let error = live.vm.restore(damaged.to_string().as_bytes()).unwrap_err();
        assert!(error.message().contains(problem), "{error}");
    }
}

/// A line of a generated body. Each statement prints its own number, and reads like no other.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    Statement(usize),
    Failure,
    Open(usize),
    Close,
}

const STATEMENTS: usize = 8;

fn render(lines: &[Line]) -> String {
    let text = |line: &Line| match *line {
        Line::Statement(number) => format!("say{number}();"),
        Line::Failure => "check();".into(),
        Line::Open(number) => ["{", "if true {", "for _ in [0] {", "if false { } else {"][number % 4].into(),
        Line::Close => "}".to_owned(),
    };
    let helpers: String = (0..2 * STATEMENTS).map(|n| format!("fn say{n}() {{ print({n}); }}")).collect();
    format!(
        "var is_mended = false; fn check() {{ if !is_mended {{ bad(0); }} }} {helpers} {}",
        work(&lines.iter().map(text).collect::<Vec<_>>().join(" "))
    )
}

/// Removes, adds, moves or wraps statements, by its `kind`. An added one gets the number `new`.
fn edit(lines: &mut Vec<Line>, (kind, from, to): (usize, usize, usize), new: usize) {
    let (from, to) = (from % lines.len(), to % lines.len());
    let is_simple = |line: &Line| matches!(line, Line::Statement(_) | Line::Failure);
    match kind {
        0 if is_simple(&lines[from]) && lines.len() > 1 => _ = lines.remove(from),
        1 => lines.insert(to, Line::Statement(new)),
        2 if is_simple(&lines[from]) => {
            let line = lines.remove(from);
            lines.insert(to, line);
        }
        _ => {
            let length = lines[from..].iter().take_while(|line| is_simple(line)).count().min(to % 4 + 1);
            lines.insert(from + length, Line::Close);
            lines.insert(from, Line::Open(to));
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_edit_replays_or_skips_a_statement_and_each_can_be_undone(
        failure in 0..=STATEMENTS,
        blocks in prop::collection::vec((3..4usize, 0..99usize, 0..99usize), 0..3),
        edits in prop::collection::vec((0..4usize, 0..99usize, 0..99usize), 1..5),
    ) {
        let mut old = Vec::from_iter((0..STATEMENTS).map(Line::Statement));
        old.insert(failure, Line::Failure);
        blocks.into_iter().for_each(|block| edit(&mut old, block, 0));
        let mut new = old.clone();
        edits.into_iter().zip(STATEMENTS..).for_each(|(change, number)| edit(&mut new, change, number));

        let (mut live, before, _) = start(pausing(), &render(&old));
        live.vm.set_global("is_mended", true).unwrap();
        live.edit(&program(&render(&old)));
        let unedited = live.save();
        live.edit(&program(&render(&new)));
        live.edit(&program(&render(&old)));
        prop_assert_eq!(live.save(), unedited);

        live.edit(&program(&render(&new)));
        if state(&live) != TaskState::Stalled {
            let printed = format!("{before} {}", frames(&mut live, 1));
            for number in (0..STATEMENTS).filter(|&number| new.contains(&Line::Statement(number))) {
                let runs = printed.split(' ').filter(|word| *word == number.to_string()).count();
                prop_assert_eq!(runs, 1, "{} in {}\n{}\n{}", number, printed, render(&old), render(&new));
            }
        }
    }
}
