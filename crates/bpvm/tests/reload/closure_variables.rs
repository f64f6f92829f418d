//! The variables of a live closure across edits.

use crate::closures::adding;
use crate::story::Story;

/// Two closures that share `count`, and have been called once. `said()` counts up and then reads.
fn counter() -> Story {
    let mut story = adding(
        r#"var count = all.len();
           add(|| -> string { count += 1; return "up"; });
           add(|| "is {count}");"#,
    );
    story.shows(&["said()"], "up is 1");
    story
}

#[test]
fn a_shared_variable_stays_shared_through_a_rename_and_a_conversion() {
    let mut story = counter();
    story.edit("count", "total");
    story.shows(&["said()"], "up is 2");
    story.edit_all(&[("= all.len()", "= float(all.len())"), ("+= 1", "+= 1.0")]);
    story.shows(&["said()"], "up is 3.0");
    story.undo();
    story.shows(&["said()"], "up is 4");
}

#[test]
fn one_statement_inside_a_closure_confirms_a_rename() {
    let mut story = counter();
    story.edit_all(&[("count", "total"), ("\"up\"", "\"going\" + \" up\""), ("is {", "was {")]);
    story.shows(&["said()"], "going up was 2");
}

#[test]
fn a_variable_that_is_no_longer_used_is_parked_and_is_still_shared_when_it_returns() {
    let mut story = counter();
    assert_eq!(story.edit("is {count}", "is away"), "setup: body changed; 1 value parked");
    story.shows(&["said()"], "up is away");
    story.edit_all(&[("= all.len()", "= float(all.len())"), ("+= 1", "+= 1.0")]);
    story.shows(&["said()"], "up is away");
    assert_eq!(story.edit("is away", "is {count}"), "setup: body changed; 1 value restored");
    story.shows(&["said()"], "up is 4.0");
}

#[test]
fn a_var_that_becomes_a_let_gets_its_cell_back() {
    let mut story = counter();
    story.edit_all(&[("var count", "let count"), ("count += 1; return \"up\";", "return \"at {count}\";")]);
    story.shows(&["said()"], "at 1 is 1");
    story.undo();
    story.shows(&["said()"], "up is 2");
}

#[test]
fn a_let_becomes_a_var_only_where_no_other_copy_would_go_stale() {
    let mut alone = adding(r#"let n = all.len() + 5; add(|| -> string { return "{n}"; });"#);
    alone.edit_all(&[("let n", "var n"), ("{ return \"{n}", "{ n += 1; return \"{n}")]);
    alone.shows(&["said()", "said()"], "6 7");

    let mut two = adding(r#"let n = all.len() + 5; add(|| -> string { return "{n}"; }); add(|| "is {n}");"#);
    two.edit("let n", "var n");
    two.shows(&["said()"], "5 is 5");
    let mut two = adding(r#"let n = all.len() + 5; add(|| -> string { return "{n}"; }); add(|| "is {n}");"#);
    let report = two.edit_all(&[("let n", "var n"), ("{ return \"{n}", "{ n += 1; return \"{n}")]);
    two.shows(&["said()"], "- -");
    two.undo();
    two.shows(&["said()"], "5 is 5");
    insta::assert_snapshot!(report);
}

#[test]
fn a_new_variable_starts_from_a_constant_initializer() {
    let mut story = adding(r#"add(|| -> string { return "a"; });"#);
    story.run("setup();");
    story.edit(
        r#"add(|| -> string { return "a"; });"#,
        r#"let by = 2; var n = 0; add(|| -> string { n += by; return "a{n}"; });"#,
    );
    story.shows(&["said()", "said()"], "a2 a2 a4 a4");
}

#[test]
fn closures_that_share_a_cell_share_a_new_variable_too() {
    let mut story = counter();
    story.run("setup();");
    story.edit_all(&[
        ("var count", "var calls = 0; var count"),
        ("count += 1;", "count += 1; calls += 1;"),
        ("{count}", "{count}/{calls}"),
    ]);
    story.shows(&["said()"], "up is 2/1 up is 3/1");
}

#[test]
fn an_initializer_is_not_used_where_it_could_be_wrong() {
    for (maker, used) in [
        ("let n = all.len();", "n"),
        ("var n = 0; n += 1;", "n"),
        ("let list = [1]; list.push(2);", "list"),
        ("var n = 0; let bump = || { n += 1; }; bump();", "n"),
    ] {
        let mut story = adding(&format!(r#"{maker} add(|| "a" + "b");"#));
        let report = story.edit(r#""b")"#, &format!("string({used}))"));
        assert!(report.contains(&format!("needs `{used}`, which has no value")), "{report}");
        story.shows(&["said()"], "-");
        story.undo();
        story.shows(&["said()"], "ab");
    }
}

#[test]
fn a_default_serves_only_a_parameter_that_is_new() {
    let mut story = Story::new("fn make(old: int = 1) -> fn() -> int { return || 0 + 0; } let f = make(7);");
    story.edit("0 + 0", "0 + old");
    story.shows(&["f == none"], "true");
    story.edit_all(&[("= 1)", "= 1, more: int = 2)"), ("0 + old", "0 + more")]);
    story.shows(&["f()"], "2");
}

#[test]
fn a_variable_is_known_by_its_declaration() {
    let mut story =
        adding(r#"let a = string(1 + all.len()); let b = string(1 + all.len()); if true { add(|| "is " + a); }"#);
    story.edit(r#""is " + a"#, r#""is " + b"#);
    story.shows(&["said()"], "-");
    story.undo();
    story.edit("if true {", r#"if true { let a = "inner";"#);
    story.shows(&["said()"], "is inner");
    story.undo();
    story.shows(&["said()"], "is 1");
}

#[test]
fn a_variable_that_no_longer_fits_parks_its_closure() {
    for keyword in ["let", "var"] {
        let mut story = adding(&format!(r#"{keyword} n = 2.5 + float(all.len()); add(|| "is {{n}}");"#));
        let report = story.edit("2.5 + float(all.len())", "2 + all.len()");
        assert!(report.contains("needs `n` as `int`, but it holds `float`"), "{report}");
        story.shows(&["said()"], "-");
        story.undo();
        story.shows(&["said()"], "is 2.5");
    }
}

#[test]
fn an_edit_to_a_type_alone_can_park_a_closure() {
    let mut story = Story::new(
        "enum Mood { Calm, Angry } var one: fn() -> any;
         fn keep(mood: Mood) { one = || -> any { return mood; }; }",
    );
    story.run("keep(Mood.Angry);");
    story.edit(", Angry", "");
    story.shows(&["one == none"], "true");
    story.undo();
    story.shows(&["one()"], "Mood.Angry");
}

#[test]
fn variables_follow_edits_to_their_types() {
    let mut story = Story::new(
        r#"struct Spot { var x = 0; var y = 0; fn teller() -> fn() -> string { return || "{self}"; } }
        var bag: [int]; var all: [fn() -> string];
        fn setup(copy: Spot) { var cell = copy; let alias = bag; all = [copy.teller(), || "{copy} {cell} {alias}"]; }"#,
    );
    story.run("setup(Spot(1, 2));");
    story.edit_all(&[("var x = 0;", ""), ("bag: [int]", "bag: [float]")]);
    story.run("bag.push(1.0);").shows(&["all[0]()", "all[1]()"], "Spot(y: 2) Spot(y: 2) Spot(y: 2) [1.0]");
    story.undo();
    story.shows(&["all[0]()", "all[1]()"], "Spot(x: 1, y: 2) Spot(x: 1, y: 2) Spot(x: 1, y: 2) [1]");
}

#[test]
fn a_closure_remembers_self_for_an_edit_that_starts_to_use_it() {
    let mut story = Story::new(
        "class Unit { var hp = 0; fn make() -> fn() -> int { return || 1 + 0; } }
         let units = [new Unit(hp: 5), new Unit(), new Unit()]; let all = [units[0].make(), units[1].make(), units[2].make()];",
    );
    story.run("units[1].destroy();");
    story.edit("1 + 0", "1 + hp");
    story.run("units[2].destroy();").shows(&["all[0]()", "all[1] == none", "all[2] == none"], "6 true true");
    story.undo();
    story.shows(&["all[0]()", "all[1]()", "all[2] == none"], "1 1 true");
}

#[test]
fn each_turn_of_a_loop_keeps_its_own_variables() {
    let mut story = adding(r#"for i in 0..2 { var n = i * 10; add(|| -> string { n += 1; return "{i}:{n}"; }); }"#);
    story.edit("for i", "let first = || 0; for i");
    story.shows(&["said()", "said()"], "0:1 1:11 0:2 1:12");
}

#[test]
fn variables_of_its_own_statement_are_paired_too() {
    let mut story = Story::new(
        r#"enum Job { Dig(depth: int) }
        fn make(job: Job) -> fn() -> int { return match job { Job.Dig(depth) => || depth + 1 }; } let f = make(Job.Dig(4));"#,
    );
    story.edit_all(&[("{ return match", "{ let first = || 0; return match"), ("+ 1", "+ 2")]);
    story.shows(&["f()"], "6");
}

#[test]
fn a_captured_function_that_goes_is_none_until_it_returns() {
    let mut story = Story::new(
        "fn one() -> int { return 1; } fn wrap(f: fn() -> int) -> fn() -> int { return || f?.() ?? 0; }
         var g: fn() -> int; fn setup() { g = wrap(one); }",
    );
    story.run("setup();");
    story.edit_all(&[("fn one() -> int { return 1; }", ""), ("g = wrap(one);", "")]);
    story.shows(&["g()"], "0");
    story.undo();
    story.shows(&["g()"], "1");
}

#[test]
fn a_variable_may_move_between_a_closure_and_the_function_round_it() {
    let mut story = adding(
        r#"let word = string(all.len()); let make = || -> fn() -> string { /*here*/ return || word; }; add(make());"#,
    );
    story.edit_all(&[("let word = string(all.len());", ""), ("/*here*/", "let word = string(all.len());")]);
    story.shows(&["said()"], "0");
    story.undo();
    story.shows(&["said()"], "0");
}
