//! Where a waiting call goes on after an edit of its body, by a reload and through a save.

use serde_json::{Value as Json, json};

use crate::live::Live;
use crate::story::Story;
use crate::tasks::{HEIST, START, VERSION_1, check, check_stalls, frames, work};

/// Checks what a task prints once its body has been edited, and that undoing the edit leaves it as it was.
#[track_caller]
fn check_body(before: &str, after: &str, expected: &str) -> String {
    let mut unbroken = Live::new(&format!("{START} {}", work(before)));
    unbroken.run("start();");
    frames(&mut unbroken, 1);
    check(&[&work(before), &work(after), &work(before)], &frames(&mut unbroken, 4));
    check(&[&work(before), &work(after)], expected)
}

#[track_caller]
fn check_body_stalls(before: &str, after: &str, reason: &str) {
    check_stalls(&work(before), &work(after), reason);
}

#[test]
fn removed_await_is_finished_and_then_the_next_old_statement_runs() {
    let before = "print(1); await delay(3.0); print(frame());";
    check_body(before, "print(1); print(frame());", "3");
    check_body(before, "print(1); random(); print(\"new\"); print(frame()); print(\"last\");", "3 last");
    check_body(before, "print(1); print(frame() * 10);", "30");
    check_body(before, "print(1); if frame() > 0 { print(frame()); }", "3");
    check_body(before, "print(1);", "");
}

#[test]
fn removed_await_at_the_end_of_a_block_goes_on_at_that_end() {
    let blocks = [
        ("for i in 0..2 { print(i); # } print(\"end\");", "1 end"),
        ("for i in [7, 8] { print(i); # } print(\"end\");", "8 end"),
        ("for k, v in [1: 2, 3: 4] { print(k + v); # } print(\"end\");", "7 end"),
        ("var n = 0; while n < 2 { n += 1; print(n); # } print(\"end\");", "2 end"),
        ("if frame() == 0 { # } else { print(\"else\"); } print(\"end\");", "end"),
        ("if frame() > 0 { } else if frame() == 0 { # } else { print(\"else\"); } print(\"end\");", "end"),
        ("if frame() > 0 { print(\"then\"); } else { # } print(\"end\");", "end"),
        ("match frame() { 0 => { # } _ => { print(\"other\"); } } print(\"end\");", "end"),
        ("{ # } print(\"end\");", "end"),
    ];
    for (body, expected) in blocks {
        check_body(&body.replace('#', "await delay(2.0);"), &body.replace('#', ""), expected);
    }
    let (body, expected) = blocks[4];
    check_body(&body.replace('#', "await delay(2.0);"), &body.replace('#', "return;"), expected);
}

#[test]
fn call_whose_await_was_removed_waits_again_like_any_other() {
    let before =
        "var n = 5; await delay(2.0); let s = \"s{n}\"; for i in 0..2 { await next_frame(); print(\"{s}{i}\"); }";
    check_body(before, &before.replace("await delay(2.0);", ""), "s50 s51");
}

#[test]
fn calls_of_one_function_go_on_at_different_places() {
    let program = |first: &str, second: &str| {
        format!(
            "async fn run(n: int) {{ if n == 0 {{ {first} print(\"a\"); }} if n < 2 {{ {second} print(\"b{{n}}\"); }}
            await delay(3.0); print(\"c{{n}}\"); }}
            async fn work() {{ for n in 0..3 {{ async run(n); }} }}"
        )
    };
    check(&[&program("await delay(2.0);", "await delay(1.5);"), &program("", "")], "b1 a b0 c2 c1 c0");
}

#[test]
fn new_return_behind_the_wait_does_not_end_the_call() {
    check_body("await delay(2.0); print(1);", "return; await delay(2.0); print(1);", "1");
}

#[test]
fn edits_pair_against_the_body_that_last_ran() {
    let [first, second, third] = [
        "await delay(2.0); print(\"paid\"); await delay(9.0);",
        "print(\"paid\"); await delay(9.0);",
        "await delay(5.0); print(\"new\"); print(\"paid\"); await delay(9.0);",
    ]
    .map(work);
    check(&[&first, &second, &third], "new paid");
}

#[test]
fn call_that_has_run_pairs_against_its_new_body() {
    let program = |body| format!("{START} {}", work(body));
    let mut live = Live::new(&program("await delay(1.0); print(1); await delay(1.0); print(2);"));
    live.run("start();");
    live.edit(&program("print(1); await delay(1.0); print(2);"));
    assert_eq!(frames(&mut live, 1), "1");
    live.edit(&program("await delay(1.0); print(1); await delay(1.0); print(2);"));
    assert_eq!(frames(&mut live, 3), "2");
}

#[test]
fn removed_await_of_a_call_is_finished() {
    let scene = |line: &str| work(&format!("print(0); {line} print(frame());"));
    let say = "async fn say() -> int { await pause(); print(\"said\"); return 1; }";
    let pause = "async fn pause() { await delay(3.0); print(\"paused\"); }";
    let before = format!("{} {say} {pause}", scene("await say();"));
    for (functions, expected) in
        [(format!("{say} {pause}"), "paused said 3"), (pause.into(), "paused 3"), (String::new(), "3")]
    {
        let after = format!("{} {functions}", scene(""));
        check(&[&before, &after], expected);
        check(&[&before, &after, &after, &before], "paused said 3");
    }
}

#[test]
fn edited_await_finishes_the_wait_that_it_began() {
    let program = |event: &str| {
        format!(
            "class Door {{ event opened(); event closed(); }} let door = new Door();
            async fn use_door() {{ await delay(2.0); door.closed.emit(); await delay(1.0); door.opened.emit(); }}
            async fn work() {{ async use_door(); await door.{event}; print(frame()); }}"
        )
    };
    check(&[&program("opened"), &program("closed")], "3");
}

#[test]
fn statement_that_moves_across_the_wait_stalls() {
    let reason = "has moved `print(1)` across `await delay(2.0)`";
    check_body_stalls("print(1); await delay(2.0); print(2);", "await delay(2.0); print(1); print(2);", reason);
    check_body_stalls("await delay(2.0); print(1); print(2);", "print(1); print(2); await delay(2.0);", reason);
    check_body_stalls(
        "if frame() == 0 { print(1); await delay(2.0); } else { print(1); } print(2);",
        "if frame() == 0 { await delay(2.0); } else { } print(1); print(2);",
        reason,
    );
    check_body_stalls(
        "var gold = 0; gold += 100; await delay(2.0); print(gold);",
        "var gold = 0; await delay(2.0); gold += 200; print(gold);",
        "has moved `gold += 100` across",
    );
}

#[test]
fn await_that_changes_its_loop_or_branch_stalls() {
    let (inside, outside) =
        ("for i in 0..2 { print(i); await delay(2.0); }", "for i in 0..2 { print(i); } await delay(2.0);");
    let reason = "into or out of a loop or a branch";
    check_body_stalls(inside, outside, reason);
    check_body_stalls(&format!("{outside} print(9);"), &format!("{inside} print(9);"), reason);
    check_body_stalls(
        "if frame() == 0 { await delay(2.0); } else { print(1); } print(9);",
        "if frame() == 0 { } else { await delay(2.0); print(1); } print(9);",
        reason,
    );
}

#[test]
fn lost_await_does_not_lead_back_into_a_loop_that_has_ended() {
    check_body_stalls(
        "for i in 0..2 { print(i); } await delay(2.0); print(9);",
        "for i in 0..2 { print(i); print(9); }",
        "moved what followed it into another loop or branch",
    );
}

#[test]
fn statements_may_move_on_their_own_side_and_branches_may_swap() {
    check_body(
        "print(1); print(2); await delay(2.0); print(3); print(4);",
        "print(2); print(1); await delay(2.0); print(4); print(3);",
        "4 3",
    );
    let (waiting, other) = ("{ await delay(2.0); print(1); }", "{ print(2); print(3); print(4); }");
    check_body(
        &format!("if frame() == 0 {waiting} else {other}"),
        &format!("if frame() != 0 {other} else {waiting}"),
        "1",
    );
    let arms = |first: &str, second: &str| format!("match frame() {{ {first} {second} _ => {{ }} }}");
    let (zero, one) = (format!("0 => {waiting}"), "1 => { await delay(2.0); print(2); }");
    check_body(&arms(&zero, one), &arms(one, &zero), "1");
}

#[test]
fn statements_that_may_have_moved_into_a_helper_stall() {
    let program = |body: &str| {
        format!(
            "var gold = 0; async fn intro() {{ await delay(2.0); }} async fn pay() {{ await intro(); gold += 1; }}
            async fn work() {{ print(0); {body} print(gold); }}"
        )
    };
    let reason = "`gold += 1`, which had not run";
    check_stalls(&program("await delay(2.0); gold += 1;"), &program("await pay();"), reason);
    check_stalls(&program("await intro(); gold += 1;"), &program("await pay();"), reason);
}

#[test]
fn lost_block_or_result_stalls() {
    check_body_stalls("if frame() == 0 { await delay(2.0); } print(1);", "print(1);", "the block that it was in");
    check_body_stalls(
        "if frame() > 0 { } else { await delay(2.0); } print(1);",
        "if frame() > 0 { } print(1);",
        "the block",
    );
    let program = |body: &str| {
        format!(
            "async fn slow() -> int {{ await delay(2.0); return 4; }} async fn get() -> int {{ random(); {body} }}
            async fn work() {{ let n = await get(); print(n); }}"
        )
    };
    check_stalls(&program("return await slow();"), &program("return 5;"), "`get` could end without a result");
}

#[test]
fn report_gives_the_new_line_once() {
    let program = |wait: &str| format!("{START}\nasync fn work() {{\nprint(0);\n{wait}\nprint(1);\n}}");
    let mut live = Live::new(&program("await delay(2.0);"));
    live.run("start(); start();");
    let hint = "hint: 2 tasks in `work` now wait at line 5 of game.bps, as their `await` was removed";
    assert_eq!(live.edit(&program("")), format!("work: body changed; 2 tasks resumed\n{hint}"));
    assert_eq!(live.edit(&program("")), "");
    assert!(live.edit(&program("await delay(3.0);")).contains("at line 4 of game.bps, as their `await` was edited"));
    assert_eq!(live.edit(&program("await delay(2.0);")), "work: body changed; 2 tasks resumed");
}

#[test]
fn long_body_takes_a_small_edit() {
    let body = |skipped: usize| {
        let line = |n: usize| if n == 1000 { "await delay(2.0);".into() } else { format!("sum += {};", n % 3) };
        work(&format!("var sum = 0; {} print(sum);", (0..2000).filter(|&n| n != skipped).map(line).collect::<String>()))
    };
    check(&[&body(usize::MAX), &body(1000)], "1998");
    check(&[&body(usize::MAX), &body(1502)], "1996");
}

#[test]
fn version_1_call_follows_an_edit_but_not_a_lost_await() {
    let mut live = Live::new(
        &HEIST
            .replace("await delay(turns);", "await delay(turns * 2);")
            .replace("var code", "var sum")
            .replace("code += turns", "sum += turns")
            .replace("emit(code)", "emit(sum)"),
    );
    live.restore(VERSION_1);
    assert!(frames(&mut live, 2).starts_with("cracked b alarm 3"));

    let lost = HEIST.replace("await delay(turns);", "");
    let mut live = Live::new(&lost);
    assert!(live.restore(VERSION_1).to_string().contains("`Vault.crack` has no match for `await delay(turns)`"));
    let mut again = Live::new(HEIST);
    again.restore(&live.save());
    // It has now been seen in a whole body, blocks and all.
    again.edit(&lost);
    assert!(frames(&mut again, 2).starts_with("cracked b alarm 3"));
}

#[test]
fn damaged_outline_is_refused_or_does_no_harm() {
    let program =
        format!("{START} {}", work("for i in [1, 2] { match i { 1 => { await delay(2.0); } _ => { } } print(i); }"));
    let mut live = Live::new(&program);
    live.run("start();");
    let mut original: Json = serde_json::from_str(&live.save()).unwrap();
    original["checksum"] = "unchecked".into();
    let restore = |edited: &str, statement: usize, key: &str, value: Json| {
        let (mut save, mut live) = (original.clone(), Live::new(edited));
        save["async_functions"][0]["statements"][statement][key] = value;
        let result = live.vm.restore(save.to_string().as_bytes()).map(drop).map_err(|error| error.to_string());
        (0..3).for_each(|_| _ = live.vm.step(1.0));
        live.verify();
        result
    };
    assert!(restore(&program, 1, "depth", json!(5)).unwrap_err().contains("deeper than the blocks round it"));
    assert!(restore(&program, 1, "depth", json!(-1)).unwrap_err().contains("a depth up to"));
    assert!(restore(&program, 0, "kind", json!("loop")).unwrap_err().contains("a kind of statement"));
    let edited = program.replace("await delay(2.0);", "");
    for statement in 0..6 {
        for kind in ["else", "else if", "arm", "match", "for"] {
            assert_eq!(restore(&edited, statement, "kind", json!(kind)), Ok(()));
        }
        assert_eq!(restore(&edited, statement, "declares", json!(["i", "i:index", "self"])), Ok(()));
    }
}

#[test]
fn call_goes_on_in_the_method_that_its_self_has_after_leaving_the_class() {
    let program = |parent: &str, added: &str| {
        format!(
            "var said: [string]; class Guard extends {parent} {{ }} {added}
            class Walker {{ async fn go() {{ await delay(1.0); said.push(\"walks\"); }} }}
            class Flyer {{ async fn go() {{ await delay(1.0); said.push(\"flies\"); }} }}"
        )
    };
    let mut live = Live::new(&program("Walker", ""));
    live.run("async new Guard().go(); async new Walker().go();");
    let mut restored = Live::new(&program("Flyer", ""));
    restored.restore(&live.save());
    live.edit(&program("Flyer", ""));
    for mut live in [live, restored] {
        // An edit that changes no class has to find the same method again.
        live.edit(&program("Flyer", "fn unrelated() { }"));
        assert!(live.vm.step(2.0).is_empty());
        assert_eq!(live.show(&["said"]), "[\"flies\", \"walks\"]");
    }
}

#[test]
fn a_call_goes_on_when_its_if_becomes_a_while_and_back() {
    for (before, after, frames) in [("if", "while", ["3", "2 end"]), ("while", "if", ["3 end", ""])] {
        let mut story = Story::new(&format!(
            r#"var queue = [2, 3]; async fn work() {{ {before} let x = queue.pop_last() {{ await next_frame(); print(x); }} print("end"); }}"#
        ));
        story.run("async work();").edit(before, after);
        story.frame(frames[0]).frame(frames[1]);
    }
}
