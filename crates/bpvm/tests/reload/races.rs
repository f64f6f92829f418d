//! What an edit does to a task that waits in a race.

use crate::defers::check_story;
use crate::live::Live;

const CHOSE: &str = "let (index, by) = await ui.chose => { print(\"{by} chose {index}\"); }";
const LATE: &str = "await delay(4.0) => { print(\"late at {time()}\"); }";
const BLINK: &str = "await blink() => { }";

fn race(arms: &[&str]) -> String {
    format!("race {{ {} }}", arms.join(" "))
}

#[test]
fn an_edited_arm_finishes_the_wait_that_it_began() {
    let (before, after) = (race(&[CHOSE, LATE]), race(&[&LATE.replace("4.0", "9.0").replace("late", "slow"), CHOSE]));
    let report = check_story(&before, &[(&after, "step(4.0);")], &["slow at 4.0"]);
    assert!(report.contains("as its `await` was edited"), "{report}");
    check_story(&race(&["await ui.chose => { }"]), &[(&after, "ui.chose.emit(1, \"Ann\");")], &["Ann chose 1"]);
}

#[test]
fn a_new_arm_begins_at_the_next_frame() {
    let (before, after) = (race(&[BLINK]), race(&[CHOSE, LATE, BLINK]));
    let steps = [(&*after, "ui.chose.emit(1, \"early\");"), (&after, "step(1.0);"), (&after, "step(3.0); step(1.0);")];
    check_story(&before, &steps, &["blink stops", "late at 5.0"]);
}

#[test]
fn a_new_arm_that_lacks_a_local_stalls_the_task() {
    let after = format!("let n = seven(); {}", race(&[CHOSE, "await delay(n) => { }"]));
    let report = check_story(&race(&[CHOSE]), &[(&after, "step(1.0); print(task.state());")], &["TaskState.Stalled"]);
    assert!(report.contains("needs `n`"), "{report}");
}

#[test]
fn a_removed_arm_stalls_until_it_returns() {
    let (whole, less) = (race(&[CHOSE, LATE, BLINK]), race(&[BLINK]));
    let report = check_story(&whole, &[(&less, "step(9.0); print(task.state());")], &["TaskState.Running"]);
    assert!(report.contains("has lost the arm `await delay(4.0)`"), "{report}");
    check_story(&whole, &[(&less, "step(9.0);"), (&whole, "step(3.0); step(1.0);")], &["blink stops", "late at 13.0"]);
    check_story(
        &whole,
        &[(&less, "ui.chose.emit(2, \"Bo\");"), (&whole, "step(0.1);")],
        &["blink stops", "Bo chose 2"],
    );
}

#[test]
fn a_removed_arm_is_cancelled_when_the_race_ends() {
    check_story(&race(&[LATE, BLINK]), &[(&race(&[LATE]), "step(4.0);")], &["blink stops", "late at 4.0"]);
}

#[test]
fn an_arm_of_another_kind_is_new() {
    check_story(&race(&[CHOSE]), &[(&race(&[LATE]), "step(1.0); step(4.0);")], &["late at 5.0"]);
}

#[test]
fn an_arm_that_dropped_out_does_not_begin_again() {
    let shown = "await other.show() => { }";
    let (before, after) = (race(&[shown, LATE]), race(&[shown, LATE, CHOSE]));
    check_story(
        &before,
        &[(&before, "other.destroy();"), (&after, "step(1.0);"), (&before, "step(3.0);")],
        &["late at 4.0"],
    );
    let steps = [("seven();", "other.destroy();"), (&*before, "step(4.0);")];
    check_story(&before, &steps, &["late at 4.0"]);
}

#[test]
fn arms_stall_with_their_task_and_the_first_emit_wins() {
    let whole = race(&[LATE, "await ui.closed => { print(\"closed\"); }", CHOSE]);
    let steps = [("seven();", "step(9.0); ui.chose.emit(3, \"Cy\"); ui.closed.emit();"), (&*whole, "step(0.1);")];
    check_story(&whole, &steps, &["Cy chose 3"]);
    assert!(check_story(&whole, &steps[..1], &[]).contains("has lost its `race`"));
}

#[test]
fn a_call_in_the_block_of_an_arm_stays_in_that_arm() {
    let arm = |wait: &str, name: &str| format!("await {wait} => {{ await delay(1.0); print(\"{name}\"); }}");
    let (closed, chose) = (arm("ui.closed", "closed"), arm("other.chose", "chose"));
    let before = race(&[&closed]);
    check_story(&before, &[(&before, "ui.closed.emit();"), (&race(&[&chose, &closed]), "step(1.0);")], &["closed"]);
}

#[test]
fn every_and_until_go_on_through_edits() {
    let beat = "for _ in 0..2 { await every(1.0); print(time()); }";
    check_story(beat, &[(beat, "step(1.5);"), (&beat.replace("print(", "print(-"), "step(0.5);")], &["1.5", "-2.0"]);
    let wait = "await until(|| time() > 9.0); print(time());";
    check_story(wait, &[(wait, "step(1.0);"), (&wait.replace("9.0", "1.5"), "step(1.0);")], &["2.0"]);
}

#[test]
fn a_new_arm_shares_locals_with_its_task_from_then_on() {
    let late = "await delay(3.0) => { print(\"{n} {seen}\"); }";
    let before = format!("var n = 0; {}", race(&["await delay(3.0) => { print(\"{n}\"); }"]));
    let counts = "await until(|| { n += 1; seen.push(n); return false; }) => { }";
    let after = format!("var n = 0; let seen: [int] = []; {}", race(&[late, counts]));
    check_story(&before, &[(&*after, "step(1.0);"); 3], &["3 [1, 2, 3]"]);
}

#[test]
fn a_race_that_an_edit_leaves_with_no_arm_is_cancelled() {
    let closed = "await other.closed => { }";
    let [before, after] = [&[closed][..], &[closed, LATE]].map(|arms| format!("defer {{ print(1); }} {}", race(arms)));
    let steps = [(&*after, "other.destroy();"), (&before, "step(0.1); print(task.state());")];
    check_story(&before, &steps, &["1", "TaskState.Cancelled"]);
}

#[test]
fn among_revived_arms_an_awaited_task_counts_from_its_end() {
    let whole = format!("let slow = async other.show(); {}", race(&["await slow => { print(\"shown\"); }", CHOSE]));
    for (ends, expected) in
        [("ui.chose.emit(1, \"Di\"); step(50.0);", "Di chose 1"), ("step(50.0); ui.chose.emit(1, \"Di\");", "shown")]
    {
        check_story(&whole, &[("seven();", ends), (&whole, "step(0.1);")], &[expected]);
    }
}

#[test]
fn a_stalled_arm_drops_out_and_runs_its_defers_once() {
    let program = |arms: &[&str]| {
        format!(
            "class Unit {{ async fn walk(n: int) {{ defer {{ print(n); }} await delay(9.0); }} }}
            let unit = new Unit();
            async fn work() {{ {} }}",
            race(arms)
        )
    };
    let mut live = Live::new(&program(&["await unit.walk(7) => { }", LATE]));
    live.run("async work();");
    live.edit(&program(&[LATE]));
    live.run("unit.destroy(); step(4.0);");
    assert_eq!(live.take_printed(), ["7", "late at 4.0"]);
}

#[test]
fn a_call_whose_until_is_gone_goes_on_in_the_next_frame() {
    let (before, after) = ("await until(|| time() > 2.0); print(time());", "print(time());");
    check_story(before, &[(after, "step(1.0);")], &["1.0"]);
    check_story(before, &[(after, ""), (before, "for _ in 0..3 { step(1.0); }")], &["3.0"]);
}
