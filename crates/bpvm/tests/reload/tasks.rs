//! Waiting tasks and bound handlers across edits, by a reload and through a save.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::live::Live;

pub const HEIST: &str = include_str!("fixtures/version_1_tasks.bps");
/// Never regenerate this.
pub const VERSION_1: &str = include_str!("fixtures/version_1_tasks.json");

pub const START: &str = "var task: Task; fn start() { task = async work(); }";

pub fn frames(live: &mut Live, count: usize) -> String {
    (0..count).for_each(|_| assert_eq!(live.vm.step(1.0).iter().map(ToString::to_string).collect::<String>(), ""));
    live.take_printed().join(" ")
}

/// Starts `work()` and runs a frame. Then it goes through each later version, both by reloads and by saves, and runs four
/// frames in the last. It gives the report of the first edit.
#[track_caller]
pub fn check(versions: &[&str], expected: &str) -> String {
    let program = |version: &str| format!("{START} {version}");
    let mut live = Live::new(&program(versions[0]));
    live.run("start();");
    frames(&mut live, 1);
    let (mut save, mut reports) = (live.save(), Vec::new());
    for version in &versions[1..] {
        let mut restored = Live::new(&program(version));
        restored.restore(&save);
        save = restored.save();
        reports.push(live.edit(&program(version)));
    }
    let mut restored = Live::new(&program(versions[versions.len() - 1]));
    restored.restore(&save);
    assert_eq!(frames(&mut live, 4), expected, "after reloads");
    assert_eq!(frames(&mut restored, 4), expected, "after restores");
    reports.swap_remove(0)
}

/// Checks that an edit stalls the task for a reason, and that undoing it revives the task.
#[track_caller]
pub fn check_stalls(before: &str, after: &str, reason: &str) {
    let report = check(&[before, after], "");
    assert!(report.contains("1 task stalled") && report.contains(reason), "{report}");
    let mut unbroken = Live::new(&format!("{START} {before}"));
    unbroken.run("start();");
    frames(&mut unbroken, 1);
    let expected = frames(&mut unbroken, 4);
    assert_ne!(expected, "");
    check(&[before, after, after, before], &expected);
}

pub fn work(body: &str) -> String {
    format!("async fn work() {{ {body} }}")
}

const LAPS: &str = "var laps = frame(); while true { await delay(2.0); laps += 1; print(\"{laps}@{frame()}\"); }";

#[test]
fn changed_delay_leaves_the_present_wait_alone() {
    let report = check(&[&work(LAPS), &work(&LAPS.replace("2.0", "3.0"))], "1@2 2@5");
    let hint = "hint: 1 task in `work` now waits at line 1 of game.bps, as its `await` was edited";
    assert_eq!(report, format!("work: body changed; 1 task resumed\n{hint}"));
}

#[test]
fn unchanged_source_says_nothing() {
    assert_eq!(check(&[&work(LAPS), &work(LAPS)], "1@2 2@4"), "");
}

#[test]
fn new_lines_and_awaits_run_when_their_turn_comes() {
    let edited =
        LAPS.replace("await delay(2.0);", "await next_frame(); print(\"above\"); await delay(2.0); print(\"below\");");
    check(&[&work(LAPS), &work(&edited)], "below 1@2 above below 2@5");
}

#[test]
fn new_local_takes_a_constant_initializer_or_default() {
    let edited = LAPS.replace("laps += 1", "laps += stride * pace.len()");
    check(&[&work(LAPS), &format!("async fn work(stride: int = 5) {{ let pace = [1, 2]; {edited} }}")], "10@2 20@4");
}

#[test]
fn local_that_the_old_body_had_finished_with_keeps_its_value() {
    let body = "let born = \"b{frame()}\"; print(born); await delay(2.0);";
    check(&[&work(body), &work(&format!("{body} print(born);"))], "b0");
}

#[test]
fn local_is_converted() {
    check(&[&work(LAPS), &work(&LAPS.replace("frame();", "0.5;"))], "1.0@2 2.0@4");
    let holding = |fields| {
        format!(
            "struct Bag {{ {fields} }} {}",
            work("let bag = [Bag(gold: 7)]; let one = bag[0]; await delay(2.0); print(\"{bag} {one}\");")
        )
    };
    let expected = "[Bag(keys: 2, gold: 7.0)] Bag(keys: 2, gold: 7.0)";
    check(&[&holding("var gold = 0;"), &holding("var keys = 2; var gold = 0.0;")], expected);
}

#[test]
fn local_with_no_value_stalls_only_once_it_is_needed() {
    let unneeded = format!("let began = time(); {LAPS}");
    check(&[&work(LAPS), &work(&unneeded)], "1@2 2@4");
    check(&[&work(LAPS), &work(&unneeded), &work(&unneeded.replace("{laps}", "{began}"))], "");
    check(
        &[&work(LAPS), &work(&unneeded.replace("let", "var").replace("laps += 1", "began = 9; laps += int(began)"))],
        "9@2 18@4",
    );
}

#[test]
fn what_cannot_be_matched_stalls() {
    let before = work(LAPS);
    check_stalls(
        &before,
        &before.replace("laps", "rounds").replace("= frame()", "= frame() + 1"),
        "`work` needs `rounds`, which has no value",
    );
    check_stalls(
        &before,
        &work("var laps = \"\"; await delay(2.0); print(laps);"),
        "`laps` as `string`, but it holds `int`",
    );
    check_stalls(&before, &work(""), "`work` keeps none of its statements");
    let nested =
        "async fn work() { let n = await inner(); print(n); } async fn inner() -> int { await delay(2.0); return 4; }";
    check_stalls(
        nested,
        "async fn work() { let n = await other(); print(n); } async fn other() -> int { return 4; }",
        "`inner` is no longer an `async fn`",
    );
}

#[test]
fn stalled_task_keeps_values_of_types_that_are_gone() {
    let before = "enum Mood { Calm, Angry } struct Plan { var moods: [Mood]; }
        class Guard { var rank = 0; async fn patrol(plan: Plan) { await delay(2.0); print(\"{rank} {plan}\"); } }
        async fn work() { await new Guard(rank: 3).patrol(Plan([Mood.Angry])); }";
    check_stalls(before, &work(""), "`work`");
}

#[test]
fn stalled_wait_stands_still() {
    let mut live = Live::new(&format!("{START} {}", work(LAPS)));
    live.run("start(); step(1.0);");
    live.edit(&format!("{START} {}", work("")));
    assert_eq!((frames(&mut live, 10), live.show(&["task.is_running()"])), (String::new(), "false".into()));
    assert!(!live.vm.has_work());
    let report = live.edit(&format!("{START} {}", work(LAPS)));
    assert_eq!(report, "work: body changed; 1 stalled task resumed");
    assert_eq!(frames(&mut live, 1), "1@12");
}

#[test]
fn stalled_task_can_be_cancelled_and_awaited() {
    let program = |body| {
        format!(
            "class Guard {{ async fn patrol() {{ {body} }} }} let guard = new Guard();
            async fn watch(task: Task) {{ await task; print(\"over\"); }}"
        )
    };
    let mut live = Live::new(&program("await delay(1.0); print(\"never\");"));
    live.run("async watch(async guard.patrol());");
    live.edit(&program(""));
    live.run("guard.destroy();");
    assert_eq!(live.take_printed(), ["over"]);
    live.edit(&program("await delay(1.0); print(\"never\");"));
    assert_eq!(frames(&mut live, 2), "");
}

#[test]
fn renames_and_moves_are_followed() {
    let before = "class Base { } class Guard extends Base { event go(n: int); async fn patrol() { let n = await go; print(n); } }
        let guard = new Guard(); async fn work() { async ring(); await guard.patrol(); print(\"done\"); }
        async fn ring() { await delay(2.0); guard.go.emit(7); }";
    let after = "class Base { @was(\"go\") event run(n: float); @was(\"patrol\") async fn walk() { let n = await run; print(n); } }
        @was(\"Guard\") class Sentry extends Base { }
        let guard = new Sentry(); async fn work() { async ring(); await guard.walk(); print(\"done\"); }
        async fn ring() { await delay(2.0); guard.run.emit(7); }";
    check(&[before, after], "7.0 done");
}

#[test]
fn loops_go_on_in_their_place() {
    let table =
        |items| format!("const WAVES = {items}; {}", work("for wave in WAVES { await next_frame(); print(wave); }"));
    check(&[&table("[1, 2, 3]"), &table("[10, 20, 30, 40]")], "2 30 40");
    check(&[&table("[1, 2, 3]"), &table("[10]")], "2");
    let range = |end| work(&format!("for i in 0..{end} {{ await next_frame(); print(i); }}"));
    check(&[&range(2), &range(4)], "1 2 3");
    let map = |fields| {
        let body = "let bags = [1: Bag(), 2: Bag(), 3: Bag(), 4: Bag(), 5: Bag()]; bags.remove(1); bags.remove(4);
            for key, _ in bags { await next_frame(); print(key); }";
        format!("struct Bag {{ {fields} }} {}", work(body))
    };
    check(&[&map("var gold = 0;"), &map("var gold = 0; var keys = 0;")], "3 5");
}

#[test]
fn handlers_stay_bound_while_they_fit() {
    let program = |event: &str, first: &str, second: &str| {
        format!(
            "class Gong {{ {event}; }} let gong = new Gong(); fn {first} {{ print(\"first\"); }} fn {second} {{ print(\"second\"); }}"
        )
    };
    let mut live = Live::new(&program("event struck(n: int)", "first(n: int)", "second(n: int)"));
    live.run("gong.struck.bind(first); gong.struck.bind(second);");
    assert_eq!(
        live.edit(&program("", "first(n: int)", "second(n: int)").replace("{ ; }", "{ }")).lines().nth(1),
        Some("Gong.struck: event removed; 1 value parked")
    );
    live.edit(&program("event struck(n: int)", "first(n: int)", "second(n: int)"));
    let report = live.edit(&program("event struck(n: float)", "first(n: int)", "second(n: float)"));
    assert!(report.contains("1 handler parked"), "{report}");
    live.run("gong.struck.emit(1);");
    assert_eq!(live.take_printed(), ["second"]);
    let report = live.edit(
        &program("event struck(n: float)", "first(n: int)", "second(n: float)").replace("fn second", "async fn second"),
    );
    assert_eq!(report, "second: signature changed");
    live.run("gong.struck.emit(1);");
    assert_eq!(live.take_printed(), ["second"]);
}

/// A world with every kind of wait, and a task that the program [`HEIST`] stalls.
fn played() -> Live {
    let mut live = Live::new(&format!("{HEIST} async fn scheme(loot: [Loot]) {{ await delay(2.0); print(loot); }}"));
    live.run("begin(); async scheme([Loot(\"gem\")]);");
    frames(&mut live, 1);
    live.edit(HEIST);
    live
}

#[test]
fn version_1_opens() {
    for save in [VERSION_1, &played().save()] {
        let mut live = Live::new(HEIST);
        assert!(live.restore(save).to_string().contains("scheme: 1 task stalled"));
        live.edit(&format!("{HEIST} async fn scheme(loot: [Loot]) {{ await delay(2.0); print(loot); }}"));
        let expected = "[Loot(name: \"gem\")] cracked b alarm 3 vault 3 away Loot(name: \"gold\")";
        assert_eq!(frames(&mut live, 2), expected);
    }
}

/// The program of the property test. Each bit of `edits` makes one that leaves its output as it is, but for the last two.
fn relay(edits: u16) -> String {
    let pick = |bit: u16, plain: &'static str, edited: &'static str| if edits >> bit & 1 == 0 { plain } else { edited };
    let (fields, spare) = (pick(0, "var n = 0;", "var tag = \"\"; var n = 0;"), pick(1, "", "let _spare = [time()];"));
    let (property, number) = (pick(2, "", "var pad: Vec3;"), pick(3, "int", "float"));
    let (other_await, first) = (pick(4, "", "if frame() < 0 { await delay(7.0); }"), pick(5, "", "fn unused() { }"));
    let (parent, wait) = (pick(6, "Object", "Actor"), pick(7, "delay(legs)", "delay(legs + 0)"));
    let run = if edits >> 8 == 3 {
        String::new()
    } else {
        format!(
        "var laps: {number} = 0; var baton = Baton(); {spare}
         while true {{ {other_await} for leg in [1, 2] {{ await rest(leg); baton.n += leg; }} laps += 1; passed.emit(baton.n + int(laps)); }}"
    )
    };
    format!(
        "{first} struct Baton {{ {fields} }}
         class Runner extends {parent} {{ {property} event passed(n: int);
             async fn rest(legs: int) {{ await {wait}; }}
             async fn run() {{ {run} }}
             fn cheer(n: int) {{ print(\"cheer {{n}}\"); }}
         }}
         async fn count(runner: Runner) {{ {spare} while true {{ let n = await runner.passed; print(\"count {{n}}\"); }} }}
         fn start() {{ let runner = new Runner(); runner.passed.bind(new Runner().cheer); async count(runner); async runner.run(); }}"
    )
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    /// While the runner is stalled it gets no frames, so the output must be that of a run which never had those frames.
    #[test]
    fn edits_leave_tasks_and_handlers_running(steps in prop::collection::vec((0..1024u16, any::<bool>(), 0..4usize), 10)) {
        let (mut live, mut unbroken) = (Live::new(&relay(0)), Live::new(&relay(0)));
        [&mut live, &mut unbroken].into_iter().for_each(|live| live.run("start();"));
        for (edits, through_save, count) in steps {
            if through_save {
                let save = live.save();
                live = Live::new(&relay(edits));
                live.restore(&save);
            } else {
                live.edit(&relay(edits));
            }
            let expected = frames(&mut unbroken, if edits >> 8 == 3 { 0 } else { count });
            prop_assert_eq!(frames(&mut live, count), expected);
        }
    }
}
