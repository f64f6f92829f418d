//! Loops that wait while their array changes, across reloads and saves.

use bpvm::Value;

use crate::live::Live;
use crate::story::Story;

const WALK: &str = "let items = [1, 2, 3, 4, 5];
    async fn walk() { for n in items { print(n); await next_frame(); } }";

fn frames(live: &mut Live, count: usize) -> String {
    for _ in 0..count {
        assert!(live.vm.step(1.0).is_empty());
    }
    live.take_printed().join(" ")
}

/// The loop has visited 1 and 2.
fn begun() -> Live {
    let mut live = Live::new(WALK);
    live.run("async walk();");
    assert_eq!(frames(&mut live, 1), "1 2");
    live
}

fn restored(from: &Live, source: &str) -> Live {
    let mut live = Live::new(source);
    live.restore(&from.save());
    live
}

#[test]
fn a_loop_follows_changes_on_both_sides_of_a_reload_or_a_save() {
    for (before, after, expected) in [
        ("items.remove(1);", "items.remove(2); items.remove(4);", "3 5"),
        ("items.insert(0, 8);", "items.insert(3, 9);", "9 3 4 5"),
        ("items.reverse();", "items.remove(5); items.push(6);", "4 3 6"),
        ("items.reverse();", "items.sort();", "3 4 5"),
        ("items.clear();", "items.push(7);", "7"),
    ] {
        let mut reloaded = begun();
        reloaded.run(before);
        let edited = WALK.replace("print(n);", "print(n + 0);");
        let restored = restored(&reloaded, &edited);
        reloaded.edit(&edited);
        for mut live in [reloaded, restored] {
            live.run(after);
            assert_eq!(frames(&mut live, 6), expected, "{before} {after}");
        }
    }
}

#[test]
fn a_stalled_loop_follows_its_array() {
    let without = "let items = [1, 2, 3, 4, 5];";
    let mut stalled = begun();
    assert!(stalled.edit(without).contains("1 task stalled"));
    stalled.run("items.remove(1); items.reverse();");
    for mut live in [restored(&stalled, without), stalled] {
        live.run("items.remove(5);");
        live.edit(WALK);
        assert_eq!(frames(&mut live, 6), "4 3");
    }
}

#[test]
fn a_loop_follows_what_the_host_removes() {
    let mut live = begun();
    let Value::Array(items) = live.vm.global("items").unwrap() else { panic!("it is an array") };
    items.remove(&mut live.vm, 0).unwrap();
    assert_eq!(frames(&mut live, 6), "3 4 5");
}

#[test]
fn a_loop_that_an_error_has_left_does_not_disturb_the_one_round_it() {
    let mut live = Live::with(
        bpvm::Vm::builder().function("attempt", |cx: &mut bpvm::Context| cx.call_function::<()>("fail", ()).is_err()),
        "fn fail() { for n in [7, 8] { error(\"{n}\"); } }",
    );
    live.run("let items = [1, 2, 3]; for n in items { print(\"{n} {attempt()}\"); items.remove(n); }");
    assert_eq!(live.take_printed(), ["1 true", "2 true", "3 true"]);
}

#[test]
fn a_step_that_becomes_zero_stalls_its_loop() {
    for (range, from, to, expected) in [
        ("9..0 by STEP", "STEP = -2", "STEP = 0", ["9", "7"]),
        ("0..9 by -STEP", "STEP = -2", "STEP = 0", ["0", "2"]),
        ("0..9", "0..9", "0..9 by STEP + 2", ["0", "1"]),
    ] {
        let mut story = Story::new(&format!(
            "const STEP = -2; async fn count() {{ for i in {range} {{ await next_frame(); print(i); }} }}"
        ));
        let report = story.run("async count();").edit(from, to);
        assert!(report.contains("the loop of `i`, whose step cannot be zero"), "{report}");
        story.frame("").undo();
        story.frame(expected[0]).frame(expected[1]);
    }
}
