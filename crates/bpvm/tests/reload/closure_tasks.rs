//! Waiting calls that are in closures or share variables with them, async function values, and the newer loops.

use crate::story::Story;

const SHARING: &str = r#"var bump: fn();
    async fn work() {
        var n = 0;
        bump = || { n += 10; };
        while true { await next_frame(); n += 1; print(n); }
    }"#;

#[test]
fn a_call_and_a_closure_go_on_sharing_a_local() {
    let mut story = Story::new(SHARING);
    story.run("async work(); bump();").frame("11");
    story.edit_all(&[("n = 0", "n = 0.0"), ("+= 10", "+= 10.0"), ("n += 1;", "n += 1.0;")]);
    story.run("bump();").frame("22.0");
    story.undo();
    story.run("bump();").frame("33");
}

#[test]
fn a_local_that_stops_being_shared_is_shared_again_with_its_latest_value() {
    for (from, to) in [("n += 10;", "print(\"idle\");"), ("bump = || { n += 10; };", "")] {
        let mut story = Story::new(SHARING);
        story.run("async work(); bump();");
        story.edit(from, to);
        story.frame("11").frame("12");
        story.undo();
        story.run("bump();");
        story.edit("print(n)", "print(0 + n)");
        story.run("bump();").frame("33");
    }
}

#[test]
fn a_local_becomes_a_cell_for_a_closure_that_is_yet_to_be_made() {
    let mut story = Story::new("async fn work() { var n = frame() + 4; await next_frame(); print(n); }");
    story.run("async work();");
    story.edit("print(n);", "let bump = || { n += 1; }; bump(); print(n);");
    story.frame("5");
}

#[test]
fn a_call_waits_on_in_its_edited_closure() {
    let mut story = Story::new(
        r#"fn start(name: string) {
            var turns = 0;
            let job = async |by: int| { while true { await next_frame(); turns += by; print("{name} {turns}"); } };
            async job(2);
        }"#,
    );
    story.run(r#"start("a");"#).frame("a 2");
    story.edit_all(&[("var turns", "let other = async || { await delay(5.0); }; var turns"), ("{name} ", "{name}:")]);
    story.edit("turns", "sum");
    story.frame("a:4");
    let job = r#"let job = async |by: int| { while true { await next_frame(); sum += by; print("{name}:{sum}"); } };"#;
    let report = story.edit_all(&[(job, ""), ("async job(2);", "")]);
    story.frame("");
    story.undo();
    story.frame("a:6");
    insta::assert_snapshot!(report);
}

#[test]
fn a_call_does_not_take_one_capture_for_another() {
    let mut story =
        Story::new("fn start(a: int, b: int) { let job = async || { await next_frame(); print(a); }; async job(); }");
    story.run("start(1, 2);");
    story.edit("print(a)", "print(b)");
    story.frame("");
    story.undo();
    story.frame("1");
}

#[test]
fn async_function_values_follow_renames_and_are_awaited_across_edits() {
    let mut story = Story::new(
        "class Unit { async fn rest() -> int { await next_frame(); return 1; } }
         async fn nap() -> int { await next_frame(); return 2; }
         let jobs: [async fn() -> int] = [new Unit().rest, nap, async || -> int { await next_frame(); return 3; }];
         async fn work(job: async fn() -> int) { let result = await job(); print(result); }",
    );
    story.run("for job in jobs { async work(job); }");
    story.edit_all(&[("nap,", "doze,"), ("async fn nap", r#"@was("nap") async fn doze"#), ("return ", "return 10 + ")]);
    story.frame("11 12 13").run("for job in jobs { async work(job); }").frame("11 12 13");
}

#[test]
fn a_handler_may_become_async_and_back() {
    let mut story = Story::new(
        r#"class Bell { event rang(n: int); fn ring() { rang.emit(1); } } let bell = new Bell();
        fn hear(n: int) { /*wait*/ print("heard"); } var kept: async fn(int);
        fn setup() { bell.rang.bind(hear); kept = async |n: int| { await next_frame(); print("late"); }; bell.rang.bind(kept); }"#,
    );
    story.run("setup();");
    story.edit_all(&[
        ("fn hear", "async fn hear"),
        ("/*wait*/", "await next_frame();"),
        ("setup() {", "setup() { let first = || 0;"),
    ]);
    story.prints("bell.ring();", "").frame("heard late");
    story.undo();
    story.prints("bell.ring();", "heard").frame("late");
    story.prints("bell.rang.unbind(kept); bell.ring();", "heard").frame("");
}

#[test]
fn the_closures_of_a_parked_component_do_not_run() {
    let mut story = Story::new(
        r#"class Ear extends Component<Bell> { override fn construct() { owner.rang.bind(|| print("heard")); } }
        class Bell { event rang(); component ear: Ear; fn ring() { rang.emit(); } } let bell = new Bell();"#,
    );
    story.edit("component ear: Ear;", "");
    story.prints("bell.ring();", "");
    story.undo();
    story.prints("bell.ring();", "heard");
}

#[test]
fn a_range_gains_a_step_changes_it_and_loses_it() {
    let mut story = Story::new("async fn work() { for i in 0..100 { await next_frame(); print(i); } }");
    story.run("async work();").frame("0");
    story.edit("100", "100 by 10");
    story.frame("1").frame("11");
    story.edit("by 10", "by 2");
    story.frame("21").frame("23");
    story.edit(" by 2", "");
    story.frame("25").frame("26");
}

#[test]
fn a_loop_keeps_its_place_when_it_gains_or_loses_an_index() {
    let mut story =
        Story::new(r#"async fn work() { for word in ["a", "b", "c", "d"] { print(word); await next_frame(); } }"#);
    story.run("async work();");
    story.edit_all(&[("for word", "for at, word"), ("print(word)", "print(at); print(word)")]);
    story.frame("1 b");
    story.edit("next_frame();", "next_frame(); print(at);");
    story.frame("1 2 c");
    story.edit_all(&[("at, ", ""), ("print(at);", "")]);
    story.frame("d");
}

#[test]
fn calls_wait_in_and_after_let_else_and_while_let() {
    let mut story = Story::new(
        r#"async fn work(n: int?, queue: [string: int]) {
            let n = n else { await next_frame(); print("no {n}"); return; };
            while let next = queue.get("k") && next > 0 { await next_frame(); print("{n} {next}"); queue["k"] = next - 1; }
        }"#,
    );
    story.run(r#"async work(none, [:]); async work(7, ["k": 2]);"#);
    story.edit_all(&[("no {n}", "not {n}"), ("{n} {next}", "{n}:{next}")]);
    story.frame("not none 7:2");
    story.edit_all(&[("let next", "let left"), ("next >", "left >"), ("{next}", "{left}"), ("next -", "left -")]);
    story.frame("7:1").frame("");
}

#[test]
fn a_call_stalls_where_it_would_not_leave_the_else_of_a_let() {
    let mut story = Story::new(
        r#"async fn work(n: int?) { let found = n else { print("a"); await next_frame(); print("b"); return; }; print(found); }"#,
    );
    story.run("async work(none);");
    let report =
        story.edit_all(&[(" return;", ""), (r#"print("a");"#, r#"print("a"); if true { return; } else { return; }"#)]);
    assert!(report.contains("1 task stalled"), "{report}");
    story.frame("");
    story.undo();
    story.frame("b");
}

#[test]
fn a_destroyed_self_ends_only_the_calls_of_closures_that_use_it() {
    let mut story = Story::new(
        r#"class Unit {
            var hp = 1;
            fn start() {
                let free = async || { await next_frame(); print("free"); };
                let bound = async || { await next_frame(); print(hp); };
                async free(); async bound();
            }
        }
        let unit = new Unit();"#,
    );
    story.run("unit.start(); unit.destroy();");
    let report = story.edit(r#"print("free")"#, r#"print("free" + string(hp))"#);
    assert!(report.contains("needs `self`, which has no value"), "{report}");
    story.frame("");
    story.undo();
    story.frame("free");
}

#[test]
fn calls_wait_on_in_static_fns_and_the_methods_of_enums_and_instances() {
    let mut story = Story::new(
        r#"enum Job { Dig(depth: int); async fn run() { await next_frame(); print(self); } }
        struct Load<T> { var item: T; async fn run() { await next_frame(); print(item); } }
        class Crew { static async fn run(n: int) { await next_frame(); print(n); } }"#,
    );
    story.run("async Job.Dig(1).run(); async Load(2.5).run(); async Crew.run(3);");
    story.edit_all(&[
        ("depth: int", "depth: float"),
        ("enum Job", r#"@was("Job") enum Chore"#),
        ("struct Load", r#"@was("Load") struct Cargo"#),
        ("class Crew", r#"@was("Crew") class Team"#),
    ]);
    story.frame("Chore.Dig(depth: 1.0) 2.5 3");
}
