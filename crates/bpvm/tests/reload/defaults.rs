//! A value that nothing has chosen follows its default.

use crate::edits::unit;
use crate::live::{Live, check};

#[test]
fn globals_follow_only_constant_initializers() {
    let program = |n| {
        format!("fn id(n: int) -> int {{ return n; }} var a = {n}; var b = {n}; var c = id({n}); @state var d = {n};")
    };
    check(&program(0), "b = 5;", &program(2), &["a", "b", "c", "d"], "2 5 0 0");
}

#[test]
fn dragging_a_default_never_captures_a_chosen_value() {
    let program = |n| format!("class Unit {{ var speed = {n}; @state var hp = {n}; }} let all: [Unit] = [];");
    let mut live = Live::new(&program(100));
    live.run("all.push(new Unit()); all.push(new Unit(speed: 100)); all.push(new Unit()); all[2].speed = 200;");
    live.edit(&program(200));
    let mut restored = Live::new(&program(300));
    restored.restore(&live.save());
    live.edit(&program(300));
    for mut live in [live, restored] {
        assert_eq!(live.show(&["all[0].speed", "all[1].speed", "all[2].speed", "all[0].hp"]), "300 100 200 100");
    }
}

#[test]
fn subclasses_follow_unless_they_set_their_own() {
    let program = |n| {
        format!(
            "class A extends Actor {{ var x = {n}; default name = \"{n}\"; }} class B extends A {{ }} class C extends A {{ default x = 0; }}
             let b = new B(); let c = new C();"
        )
    };
    check(&program(1), "c.name = \"own\";", &program(2), &["b.x", "c.x", "c.name"], "2 0 own");
    // A native property follows in a reload, and never in a restore.
    let (mut live, mut restored) = (Live::new(&program(1)), Live::new(&program(2)));
    restored.restore(&live.save());
    live.edit(&program(2));
    assert_eq!([live.show(&["b.name"]), restored.show(&["b.name"])], ["2", "1"]);
}

#[test]
fn struct_follows_field_by_field_and_pins_follow_renames() {
    let mut live = Live::new(&format!("struct S {{ var a = 1; var b = 1; }} {}", unit("var s: S;")));
    live.run("u.s.b = 2;");
    live.edit(&format!("struct S {{ var a = 2; var b = 2; }} {}", unit("var s: S;")));
    live.edit(&format!("struct S {{ var a = 2; @was(\"b\") var c = 2; }} {}", unit("@was(\"s\") var t: S;")));
    live.edit(&format!("struct S {{ var a = 3; var c = 3; }} {}", unit("var t: S;")));
    assert_eq!(live.show(&["u.t"]), "S(a: 3, c: 2)");
}

#[test]
fn containers_follow_in_place_unless_they_are_shared() {
    let program =
        |n| format!("{} var alias: [int];", unit(&format!("var a = [{n}]; var m = [0: {n}]; var own = [{n}];")));
    check(
        &program(1),
        "alias = u.a; u.own.push(5);",
        &program(2),
        &["u.a", "alias", "u.m", "u.own"],
        "[1] [1] [0: 2] [1, 5]",
    );
    let program = |n| {
        let held = "async fn show(held: [int]) { await next_frame(); print(held); }";
        format!("{} let aliases: [[int]] = []; {held}", unit(&format!("var a = [{n}]; var b = [{n}];")))
    };
    let mut live = Live::new(&program(1));
    live.run("aliases.push(u.a); async show(u.b);");
    live.edit(&program(2));
    assert!(live.vm.step(0.1).is_empty());
    assert_eq!(live.take_printed(), ["[2]"]);
    assert_eq!(live.show(&["u.a", "aliases", "u.b"]), "[1] [[1]] [2]");
}

#[test]
fn an_array_that_a_waiting_call_holds_does_not_follow_its_default_to_none() {
    let program = |default| {
        let held = "async fn grow(held: [int]) { await next_frame(); held.push(2); }";
        format!("{} {held}", unit(&format!("var a: [int]? = {default};")))
    };
    let mut live = Live::new(&program("[1]"));
    live.run("async grow(u.a ?? []);");
    live.edit(&program("none"));
    live.edit(&program("[1]"));
    assert!(live.vm.step(0.1).is_empty());
    assert_eq!(live.show(&["u.a"]), "[1, 2]");
}

#[test]
fn constant_that_a_property_holds_is_not_changed_by_following() {
    let program = |n| format!("const BASE = [1]; {} var alias: [int];", unit(&format!("var a = [{n}];")));
    check(&program(1), "u.a = BASE; alias = BASE;", &program(2), &["u.a", "alias", "BASE"], "[1] [1] [1]");
}
