//! Renames that are reverted, marked late or chained, and values that move into and out of structs and components.

use crate::edits::unit;
use crate::live::{Live, check};

/// Takes one state through each program in turn, by reloads and also by saves.
#[track_caller]
pub fn through(setup: &str, programs: &[&str], expressions: &[&str], expected: &str) {
    let [mut live, mut restored] = [0; 2].map(|_| Live::new(programs[0]));
    live.run(setup);
    restored.run(setup);
    for program in &programs[1..] {
        live.edit(program);
        let save = restored.save();
        restored = Live::new(program);
        restored.restore(&save);
    }
    assert_eq!(live.show(expressions), expected, "after reloads");
    assert_eq!(restored.show(expressions), expected, "after restores");
}

#[test]
fn first_of_two_with_one_old_name_takes_the_value_and_gives_it_back() {
    let (before, after) = (unit("var a = 0;"), unit("@was(\"a\") var b = 0; @was(\"a\") var c = 0;"));
    through("u.a = 5;", &[&before, &after], &["u.b", "u.c"], "5 0");
    through("u.a = 5;", &[&before, &after, &before], &["u.a"], "5");
}

#[test]
fn reused_names_open_state_from_before_between_and_after() {
    let program = |marks: [&str; 2], [a, b]: [&str; 2]| {
        let [first, second] = marks.map(|old| if old.is_empty() { String::new() } else { format!("@was(\"{old}\") ") });
        let upper = |text: &str| text.to_uppercase().replace("@WAS", "@was");
        let (class_a, class_b) = (upper(a), upper(b));
        let [class_first, class_second] = [&first, &second].map(|mark| upper(mark));
        format!(
            "{class_first}class {class_a} {{ {first}var {a} = 0; {second}var {b} = 0; }} {class_second}class {class_b} {{ }}
             enum E {{ Z, {class_first}{class_a}, {class_second}{class_b} }}
             {first}fn {a}() -> int {{ return 1; }} {second}fn {b}() -> int {{ return 2; }}
             var o: {class_a}; var p: Object; var variants: [E]; var calls: [fn() -> int];"
        )
    };
    let before = program(["", ""], ["range", "spread"]);
    let between = program(["range", ""], ["reach", "spread"]);
    let after = program(["range", "spread"], ["reach", "range"]);
    let setup = "o = new RANGE(range: 70, spread: 4); p = new SPREAD(); variants = [E.RANGE, E.SPREAD]; calls = [range, spread];";
    let shown = ["o", "p", "o.reach", "o.range", "variants", "calls[0]()", "calls[1]()"];
    for programs in [&[&*before, &after][..], &[&before, &between, &after], &[&before, &after, &after]] {
        through(setup, programs, &shown, "REACH#1 RANGE#2 70 4 [E.REACH, E.RANGE] 1 2");
    }
    let shown = ["o", "p", "o.range", "o.spread", "variants", "calls[0]()", "calls[1]()"];
    through(setup, &[&before, &after, &before], &shown, "RANGE#1 SPREAD#2 70 4 [E.RANGE, E.SPREAD] 1 2");
}

#[test]
fn late_mark_wins_over_an_initialized_global_which_is_parked() {
    let program = |head| format!("fn make() -> [int] {{ return [0]; }} {head} = make();");
    let programs = [program("let bag"), program("let pack"), program("@was(\"bag\") let pack")];
    through("bag.push(7);", &programs.each_ref().map(String::as_str), &["pack"], "[0, 7]");
}

#[test]
fn function_value_returns_to_a_new_function_that_is_marked_with_its_name() {
    let program = |function: &str| format!("var held: fn() -> int; {function}");
    let programs = ["fn old() -> int { return 1; }", "", "@was(\"old\") fn fresh() -> int { return 2; }"].map(program);
    let mut live = Live::new(&programs[0]);
    live.run("held = old;");
    live.edit(&programs[1]);
    assert_eq!(live.edit(&programs[2]), "fresh: function added\nheld: 1 value restored");
    assert_eq!(live.show(&["held()"]), "2");
}

#[test]
fn array_in_an_any_gets_its_type_back_when_its_interface_returns() {
    let (with, without) = ("interface Named { } var held: any;", "var held: any;");
    through("let all: [Named] = []; held = all;", &[with, without, with], &["held is [Named]"], "true");
}

#[test]
fn task_stalls_if_the_class_name_of_its_local_goes_to_another_class() {
    let hold = "async fn hold() { let item = new Item(); await next_frame(); print(item.weight); }";
    let mut live = Live::new(&format!("class Item {{ var weight = 1; }} {hold}"));
    live.run("async hold();");
    let classes = "@was(\"Item\") class Relic { var weight = 1; } class Item { var name = \"\"; var weight = 1; }";
    let report = live.edit(&format!("{classes} {hold}"));
    assert!(report.contains("hold: 1 task stalled"), "{report}");
}

#[test]
fn late_mark_leaves_a_value_that_was_assigned_meanwhile() {
    let mut live = Live::new(&unit("var hp = 1;"));
    live.run("u.hp = 7;");
    live.edit(&unit("var health = 1;"));
    live.run("u.health = 3;");
    live.edit(&unit("@was(\"hp\") var health = 1;"));
    assert_eq!(live.show(&["u.health", "u.parked(\"hp\")"]), "3 7");
}

#[test]
fn value_moves_out_and_back() {
    let structs = |fields| format!("struct Stats {{ var armor = 0; {fields} }}");
    let parts = |fields| format!("class Stats extends Component {{ var armor = 0; {fields} }}");
    let (xp, moved) = ("var xp = 1;", "@was(\"stats.xp\") var xp = 1.0;");
    for (holder, with, without) in
        [("var stats: Stats;", structs(xp), structs("")), ("component stats: Stats;", parts(xp), parts(""))]
    {
        let before = with.clone() + &unit(holder);
        // The old place goes, or its whole holder does, or even its type. Or it stays, for the sake of others.
        for (types, rest) in [(&*without, holder), (&with, ""), ("", ""), (&with, holder)] {
            let after = format!("{types} {}", unit(&format!("{rest} {moved}")));
            let setup = "u.stats.xp = 70; u.stats.armor = 2;";
            through(setup, &[&before, &after], &["u.xp"], "70.0");
            through(setup, &[&before, &after, &before], &["u.stats.xp", "u.stats.armor"], "70 2");
        }
        let after = format!("{without} {}", unit(&format!("{holder} {moved}")));
        let unmarked = after.replace("@was(\"stats.xp\")", "");
        through("u.stats.xp = 70;", &[&before, &unmarked, &after], &["u.xp"], "70.0");
    }
}

#[test]
fn value_moves_in_and_back() {
    let before = unit("var xp = 1;");
    let field = "@was(\"owner.xp\") var points = 1;";
    let constructed = "override fn construct() { points = 5; }";
    for after in [
        format!("struct Stats {{ {field} }} {}", unit("var stats: Stats;")),
        format!("class Stats extends Component {{ {field} {constructed} }} {}", unit("component stats: Stats;")),
    ] {
        through("u.xp = 70;", &[&before, &after], &["u.stats.points", "u.parked(\"xp\")"], "70 none");
        through("u.xp = 70;", &[&before, &after, &before], &["u.xp"], "70");
        let unmarked = after.replace("@was(\"owner.xp\")", "");
        through("u.xp = 70;", &[&before, &unmarked, &after], &["u.stats.points"], "70");
    }
}

#[test]
fn value_moves_only_once_and_what_it_became_moves_back() {
    let before = format!("struct Stats {{ var xp = 0; }} {}", unit("var stats: Stats;"));
    let after = unit("@was(\"stats.xp\") var xp = 0;");
    let mut live = Live::new(&before);
    live.run("u.stats.xp = 70;");
    live.edit(&after);
    live.run("u.xp = 0;");
    live.edit(&unit("var other = 1; @was(\"stats.xp\") var xp = 0;"));
    assert_eq!(live.show(&["u.xp"]), "0");
    live.edit(&before);
    assert_eq!(live.show(&["u.stats.xp"]), "0");
}

#[test]
fn global_moves_out_of_a_struct_and_needs_no_initializer() {
    let after = "fn ask() -> int { return 5; } @was(\"stats.xp\") var xp = ask();";
    check("struct Stats { var xp = 0; } var stats: Stats;", "stats.xp = 70;", after, &["xp"], "70");
}

#[test]
fn report_hints_at_like_variants_and_types() {
    let program = |[variant, class, structure]: [&str; 3]| {
        format!("enum Tile {{ Grass, {variant} }} class {class} {{ var hp = 1; }} struct {structure} {{ var n = 0; }}")
    };
    let report = Live::new(&program(["Water", "Enemy", "Item"])).edit(&program(["Sea", "Foe", "Thing"]));
    insta::assert_snapshot!(report);
}

#[test]
fn unedited_struct_follows_its_class_name_to_another_class() {
    let program = |classes, field| format!("{classes} struct S {{ var a: A; {field} }} var s: S;");
    // Undoing the rename gives `B` its name back, and removes the `A` that `S` was laid out with.
    let mut live = Live::new(&program("@was(\"A\") class B { } class A { }", ""));
    live.run("s.a = new A();");
    live.edit(&program("class A { }", ""));
    assert_eq!(live.show(&["s"]), "S(a: none)");
    live.run("s.a = new A();");
    live.edit(&program("enum E { X } class A { }", "var b = 0;"));
    assert_eq!(live.show(&["s"]), "S(a: A#2, b: 0)");
}
