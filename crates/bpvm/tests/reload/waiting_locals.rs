//! The locals and loops of a waiting call across edits, by a reload and through a save.

use crate::live::Live;
use crate::tasks::{START, check, check_stalls, frames, work};

/// Starts `work()` in the first version, and runs a frame in each. It gives all that was printed.
#[track_caller]
fn check_with_frames(versions: &[&str], expected: &str) {
    for through_save in [false, true] {
        let mut live = Live::new(&format!("{START} {}", versions[0]));
        live.run("start();");
        let mut printed = vec![frames(&mut live, 1)];
        for version in &versions[1..] {
            if through_save {
                let save = live.save();
                live = Live::new(&format!("{START} {version}"));
                live.restore(&save);
            } else {
                live.edit(&format!("{START} {version}"));
            }
            printed.push(frames(&mut live, 1));
        }
        assert_eq!(printed.join("|"), expected, "through a save: {through_save}");
    }
}

#[test]
fn removed_local_returns_even_after_the_call_has_run() {
    let with = work("var gold = 0; while true { await next_frame(); gold += 10; print(gold); }");
    let without = work("while true { await next_frame(); }");
    check_with_frames(&[&with, &without, &without, &with, &without, &with], "10|||20||30");
    let report = check(&[&with, &without], "");
    assert_eq!(report, "work: body changed; 1 value parked, 1 task resumed");
    check_with_frames(
        &[&with, &without, &with.replace("0;", "0.5;").replace("= 0.5", "= \"\"").replace("10.5", "\"x\"")],
        "10||x",
    );
}

#[test]
fn removed_local_of_an_earlier_turn_does_not_return() {
    let with = work("while true { let began = frame(); await next_frame(); print(began); }");
    let without = work("while true { await next_frame(); }");
    check(&[&with, &without, &with], "1 2 3 4");
    check_with_frames(&[&with, &without, &with], "0||");
}

#[test]
fn renamed_locals_keep_their_values() {
    let body = "var a = frame() + 5; var b = frame() + 7; await delay(2.0); print(\"{a} {b}\");";
    check(&[&work(body), &work(&body.replace("var a", "var x").replace("{a}", "{x}"))], "5 7");
    let both = body.replace("var a", "var x").replace("var b", "var y").replace("{a} {b}", "{x} {y}");
    check(&[&work(body), &work(&both)], "5 7");
    let before = work("var a = 0; a += 3; await delay(2.0); print(a);");
    check(&[&before, &work("var n = 0; var b = 0; b += 3; await delay(2.0); print(b); print(n);")], "3 0");

    let taking = |name: &str| {
        format!("async fn pay({name}: int) {{ await delay(2.0); print({name}); }} {}", work("await pay(4);"))
    };
    check(&[&taking("gold"), &taking("coins")], "4");
}

#[test]
fn declaration_alone_does_not_make_a_rename() {
    let before = work("var hits = 0; hits += 3; await delay(2.0); print(hits);");
    check(&[&before, &work("var misses = 0; await delay(2.0); print(misses + 0);")], "0");
}

#[test]
fn statement_that_has_moved_confirms_a_rename_unless_another_disagrees() {
    let before = work("var hits = 0; hits += 70; await delay(2.0); print(hits); print(\"p\"); print(\"q\");");
    let after = "var score = 0; score = 70; await delay(2.0); print(\"p\"); print(\"q\"); print(score);";
    check(&[&before, &work(after)], "p q 70");
    let after = "var misses = 0; var score = 0; score += 70; await delay(2.0);
        print(\"p\"); print(\"q\"); print(misses); print(score + 0);";
    check(&[&before, &work(after)], "p q 0 70");
}

#[test]
fn property_with_the_name_of_a_local_confirms_no_rename() {
    let program = |body| format!("class P {{ var gold = 1; var errors = 2; }} let p = new P(); {}", work(body));
    let before = program("var gold = 0; gold += 70; await delay(2.0); p.gold = 3; print(1); print(gold);");
    check(&[&before, &program("var errors = 0; await delay(2.0); p.errors = 3; print(1); print(errors + 0);")], "1 0");
    check(&[&before, &program("var errors = 0; await delay(2.0); print(1); print(errors + 0); p.errors = 3;")], "1 0");
}

#[test]
fn head_of_a_loop_is_enough_for_a_rename() {
    for (old, new, expected) in [
        ("_ in 0..3", "n in 0..3", "1 2"),
        ("_ in [4, 5, 6]", "n in [4, 5, 6]", "5 6"),
        ("_, _v in [1: 2, 3: 4]", "n, _v in [1: 2, 3: 4]", "3"),
    ] {
        let before = work(&format!("for {old} {{ await next_frame(); }}"));
        check(&[&before, &work(&format!("for {new} {{ await next_frame(); print(n); }}"))], expected);
    }
}

#[test]
fn shadowed_locals_pair_by_their_declarations() {
    let body = |outer: &str, middle: &str, inner: &str| {
        work(&format!("{outer} {{ {middle} {{ {inner} await delay(2.0); print(x); }} print(x); }}"))
    };
    let [one, two, three] = ["let x = frame() + 1;", "let x = frame() + 2;", "let x = frame() + 3;"];
    let all = body(one, two, three);
    check(&[&all, &body(one, two, "")], "2 2");
    check(&[&all, &body(one, "", three)], "3 1");
    check(&[&all, &body("", two, three)], "3 2");
    check(&[&all, &body(one, "", ""), &all], "3 2");
    check_stalls(&body(one, "", ""), &body(one, "", three), "needs `x`, which has no value");
    let loops = |first: &str| work(&format!("{first} for i in 0..3 {{ await next_frame(); print(i); }}"));
    check(&[&loops("for i in 0..3 { random(); }"), &loops("")], "1 2");
}

#[test]
fn local_that_no_longer_fits_keeps_its_value() {
    let program = |variants: &str, last: &str| {
        format!(
            "enum Mood {{ {variants} }} {}",
            work(&format!("let mood = Mood.values()[1]; for _ in 0..9 {{ await next_frame(); {last} }}"))
        )
    };
    let before = program("Calm, Angry", "print(mood);");
    check_stalls(&before, &program("Calm, Sad", "print(mood);"), "it holds `Mood.Angry`, which is gone");
    check_with_frames(&[&before, &program("Calm, Sad", ""), &before], "Mood.Angry||Mood.Angry");
    let late = program("Calm, @was(\"Angry\") Cross", "print(mood);");
    check_with_frames(&[&before, &program("Calm, Cross", "print(mood);"), &late], "Mood.Angry||Mood.Cross");
}

#[test]
fn function_in_a_local_returns_with_its_function() {
    let body = work("let f = choose(); while true { await next_frame(); print(f == none); }");
    let with = format!("fn one() {{ }} fn choose() -> fn() {{ return one; }} {body}");
    let without = format!("fn choose() -> fn() {{ return none; }} {body}");
    check_with_frames(&[&with, &without, &with], "false|true|false");
}

#[test]
fn local_that_was_given_a_blank_value_has_a_value() {
    let before = work("while true { await next_frame(); }");
    let after = work(
        "while true { let zero = frame() * 0; if frame() > 1 { await delay(2.0); print(zero); } await next_frame(); }",
    );
    check_with_frames(&[&before, &after, &after, &after], "|||0");
}

#[test]
fn converted_array_stays_shared_while_the_call_waits() {
    let program =
        |ty: &str| format!("{START} var all: [{ty}] = [1]; {}", work("let own = all; await delay(2.0); print(own);"));
    let mut live = Live::new(&program("int"));
    live.run("start();");
    live.edit(&program("float").replace("print(own);", "print(own); random();"));
    live.run("all.push(2.5);");
    assert_eq!(frames(&mut live, 2), "[1.0, 2.5]");
}

/// Each of these loops has reached its second element, and prints an element once it has waited in its turn.
#[test]
fn loop_goes_on_after_the_element_that_it_had_reached() {
    let forms: [fn(&str) -> String; 5] = [
        |items| work(&format!("for n in {items} {{ await next_frame(); print(n); }}")),
        |items| format!("const ALL = {items}; {}", work("for n in ALL { await next_frame(); print(n); }")),
        |items| {
            format!("class W {{ @fold var all = {items}; async fn go() {{ for n in all {{ await next_frame(); print(n); }} }} }}
                {}", work("await new W().go();"))
        },
        |items| {
            format!(
                "class W {{ @fold var all = {items}; }} {}",
                work("for n in new W().all { await next_frame(); print(n); }")
            )
        },
        |items| {
            format!(
                "struct Plan {{ var all: [int]; }} class W {{ @fold var plan = Plan({items}); }} {}",
                work("var w = new W(); for n in w.plan.all { w = none; await next_frame(); print(n); }")
            )
        },
    ];
    for form in forms {
        let before = form("[1, 2, 3]");
        check(&[&before, &form("[9, 8, 1, 2, 3]")], "2 3");
        check(&[&before, &form("[2, 4]")], "2 4");
        check(&[&before, &form("[10, 20, 30]")], "2 30");
        check(&[&before, &form("[7]"), &form("[2]"), &before], "2 3");
    }
    check(&[&forms[0]("[1, 1, 2]"), &forms[0]("[5, 1, 1, 2, 3]")], "1 2 3");
    check(&[&forms[0]("[1, 1, 2]"), &forms[0]("[1, 2]")], "1 2");
}

#[test]
fn loop_follows_its_array_while_an_edit_has_taken_it_or_its_await_away() {
    let program = |body: &str| format!("{START} let all = [1, 2, 3, 4]; var sum = 0; {}", work(body));
    let whole = "for n in all { sum = sum * 10 + n; await next_frame(); } print(sum);";
    let without_loop = "await next_frame(); print(sum);";
    for versions in [&[&*whole.replace("await next_frame();", "")][..], &[without_loop, whole]] {
        let mut live = Live::new(&program(whole));
        live.run("start(); step(1.0);");
        live.edit(&program(versions[0]));
        live.run("all.remove(1);");
        live.edit(&program(versions[versions.len() - 1]));
        assert_eq!(frames(&mut live, 4), "1234");
    }
}

#[test]
fn loop_over_a_map_keeps_its_place_while_entries_are_parked() {
    let program = |variants: &str| {
        format!(
            "enum E {{ {variants} }} fn all() -> [E: int] {{ var all: [E: int]; for e in E.values() {{ all[e] = all.len(); }} return all; }} {}",
            work("for _, n in all() { await next_frame(); print(n); }")
        )
    };
    check(&[&program("A, B, C, D"), &program("B, C, D")], "1 2 3");
    check(&[&program("A, B, C, D"), &program("A, D")], "1 3");
    check(&[&program("A, B, C, D"), &program("D"), &program("A, B, C, D")], "1 2 3");
}

#[test]
fn local_that_was_split_from_a_shared_array_shares_it_again() {
    let program = |declaration: &str| {
        format!("let all = [1]; {}", work(&format!("{declaration} await delay(2.0); own.push(2); print(all);")))
    };
    let (shared, split) = (program("let own = all;"), program("let own: [float] = [];"));
    check(&[&shared, &split], "[1]");
    check(&[&shared, &split, &shared], "[1, 2]");
}

#[test]
fn loop_over_a_dynamic_property_keeps_its_array() {
    let program = |items: &str| {
        format!(
            "class W {{ @fold var all = {items}; }} class V extends W {{ dynamic all; }} {}",
            work("for n in new V(all: [4, 5, 6]).all { await next_frame(); print(n); }")
        )
    };
    check(&[&program("[1, 2, 3]"), &program("[7]")], "5 6");
}
