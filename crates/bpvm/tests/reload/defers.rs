//! Which `defer`s a waiting call runs after an edit.

use crate::live::Live;

/// Starts `work` in one body, goes to each of the others in turn, both by reloads and through saves, and runs the statements
/// that come with it. It checks all that is printed, and gives the last report of a reload.
#[track_caller]
pub fn check_story(first: &str, steps: &[(&str, &str)], expected: &[&str]) -> String {
    let program = |body: &str| {
        format!(
            "class Ui {{ event chose(index: int, by: string); event closed(); async fn show() {{ await delay(50.0); }} }}
            let ui = new Ui(); let other = new Ui(); var task: Task;
            fn start() {{ task = async work(); }}
            fn seven() -> int {{ return 7; }}
            async fn blink() {{ defer {{ print(\"blink stops\"); }} while true {{ await delay(0.5); }} }}
            async fn work() {{ {body} }}"
        )
    };
    let mut report = String::new();
    for through_save in [false, true] {
        let (mut live, mut printed) = (Live::new(&program(first)), Vec::new());
        live.run("start();");
        for (body, statements) in steps {
            printed.extend(live.take_printed());
            if through_save {
                let save = live.save();
                live = Live::new(&program(body));
                live.restore(&save);
            } else {
                report = live.edit(&program(body));
            }
            live.run(statements);
        }
        printed.extend(live.take_printed());
        assert_eq!(printed, expected, "through a save: {through_save}");
    }
    report
}

/// After one edit, the task must print the same whether it goes on or is cancelled.
#[track_caller]
fn check(before: &str, after: &str, expected: &[&str]) -> String {
    check_story(before, &[(after, "step(1.0);")], expected);
    check_story(before, &[(after, "task.cancel();")], expected)
}

#[test]
fn an_edited_one_runs_its_new_block_with_any_local() {
    let before = "var n = seven(); defer { print(0); } n += 1; await delay(1.0);";
    check(before, &before.replace("print(0)", "n += 1; print(n)"), &["9"]);
}

#[test]
fn a_new_one_runs_unless_it_follows_a_new_statement() {
    let before = "let n = seven(); await delay(1.0);";
    check(before, "let n = seven(); defer { print(n); } defer { print(1); } await delay(1.0);", &["1", "7"]);
    let after =
        "let n = seven(); let pan = async blink(); defer { pan.cancel(); } defer { print(1); } await delay(1.0);";
    assert!(check(before, after, &[]).contains("will not run a new `defer`"));
}

#[test]
fn one_that_was_skipped_stays_so_until_it_is_reached() {
    let before = "for i in 0..2 { await delay(1.0); await delay(1.0); }";
    let after = "for i in 0..2 { let n = seven() + i; defer { print(n); } await delay(1.0); await delay(1.0); }";
    let retuned = &after.replace("print(n)", "print(-n)");
    check_story(before, &[(after, "step(1.0);"), (retuned, "step(1.0);"), (retuned, "task.cancel();")], &["-8"]);
}

#[test]
fn a_removed_one_is_reported_and_returns_on_undo() {
    let (before, after) =
        ("defer { print(1); } defer { print(2); } await delay(1.0);", "defer { print(2); } await delay(1.0);");
    assert!(check(before, after, &["2"]).contains("will not run `defer { print(1); }`"));
    check_story(before, &[(after, ""), (before, "task.cancel();")], &["2", "1"]);
}

#[test]
fn one_that_has_run_does_not_run_again() {
    check("{ defer { print(1); } } await delay(1.0);", "defer { print(1); } await delay(1.0);", &["1"]);
}

#[test]
fn a_call_whose_await_is_gone_runs_them_at_the_end_of_its_block() {
    check("{ defer { print(1); } await delay(1.0); }", "{ defer { print(1); } }", &["1"]);
    check("defer { print(1); } await delay(1.0);", "defer { print(1); }", &["1"]);
}

#[test]
fn a_pending_one_that_lacks_a_local_stalls_the_task() {
    let before = "defer { print(1); } defer { print(2); } await delay(1.0);";
    let after = "defer { print(1); } let n = seven(); defer { print(2 + n); } await delay(1.0);";
    let report =
        check_story(before, &[(after, "step(1.0); print(task.state()); task.cancel();")], &["TaskState.Stalled", "1"]);
    assert!(report.contains("needs `n`"), "{report}");
}

#[test]
fn a_stalled_task_runs_those_that_have_a_pair() {
    let before =
        "var n = seven(); defer { print(n); } defer { n += 1; } defer { ui.destroy(); } await blink(); seven();";
    let after = "var n: float = seven(); defer { print(-n); } defer { n += 1; } seven(); await blink();";
    check_story(
        before,
        &[(after, "step(1.0);"), (after, "task.cancel(); print(ui == none);")],
        &["blink stops", "-8.0", "false"],
    );
}

#[test]
fn none_runs_in_a_world_that_a_restore_replaces() {
    let mut live = Live::new("async fn work() { defer { print(1); } await delay(1.0); }");
    let save = live.save();
    live.run("async work();");
    live.restore(&save);
    live.run("step(1.0);");
    assert_eq!(live.take_printed(), [""; 0]);
}

#[test]
fn how_a_task_ended_is_saved() {
    let body = "await delay(1.0);";
    check_story(body, &[(body, "task.cancel();"), (body, "print(task.state());")], &["TaskState.Cancelled"]);
    check_story(body, &[(body, "step(1.0);"), (body, "print(task.state());")], &["TaskState.Done"]);
}

#[test]
fn a_stalled_task_runs_them_in_their_new_order() {
    let before = "defer { print(1); } defer { ui.destroy(); } defer { print(2); } await delay(1.0); seven();";
    let after = "defer { print(2); } defer { print(1); } seven(); await delay(1.0);";
    let report = check_story(before, &[(after, "task.cancel();")], &["1", "2"]);
    assert!(report.contains("will not run the `defer`s that were removed"), "{report}");
}

#[test]
fn those_of_a_removed_function_are_reported() {
    let helper = "async fn helper() { defer { print(1); } await delay(1.0); }";
    let mut live = Live::new(&format!("{helper} async fn work() {{ await helper(); print(2); }}"));
    live.run("async work();");
    live.edit(&format!("{helper} async fn work() {{ print(2); }}"));
    assert!(live.edit("async fn work() { print(2); }").contains("`helper` was removed, so its pending `defer`s"));
}
