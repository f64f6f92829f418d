//! The rules of a reload, one at a time. Those that need only one edit are checked through a save as well.

use crate::live::{Live, check};

/// A class with these members, and one instance.
pub fn unit(members: &str) -> String {
    format!("class Unit {{ {members} }} let u = new Unit();")
}

#[test]
fn property_moves_up_and_down_the_chain() {
    let before = "class A { var x = 0; } class B extends A { var y = 0; } let b = new B();";
    let after = "class A { var y = 0; } class B extends A { var x = 0; } let b = new B();";
    check(before, "b.x = 1; b.y = 2;", after, &["b.x", "b.y"], "1 2");
}

#[test]
fn added_containers_are_not_shared() {
    let [before, after] = ["", "var bag = [1];"].map(|members| format!("{} let v = new Unit();", unit(members)));
    let mut live = Live::new(&before);
    live.edit(&after);
    live.run("u.bag.push(2);");
    assert_eq!(live.show(&["u.bag", "v.bag", "new Unit().bag"]), "[1, 2] [1] [1]");
}

#[test]
fn conversions_lose_nothing_or_park() {
    for (from, value, to, expected) in [
        ("int", "3", "float", "3.0 none"),
        ("int", "9007199254740993", "float", "0.0 9007199254740993"),
        ("int", "9223372036854775807", "float", "0.0 9223372036854775807"),
        ("float", "3.0", "int", "3 none"),
        ("float", "2.5", "int", "0 2.5"),
        ("float", "9223372036854775808.0", "int", "0 9.223372036854776e18"),
        ("float", "INF", "int", "0 inf"),
        ("int", "3", "any", "3 none"),
        ("any", "3", "float", "3.0 none"),
        ("any", "\"a\"", "int", "0 a"),
        ("int", "3", "string", " 3"),
        ("Object", "u", "Unit", "Unit#1 none"),
        ("Object", "u", "Actor", "none Unit#1"),
        ("[int]", "[1, 2]", "[float]", "[1.0, 2.0] none"),
        ("[float]", "[1.0, 2.5]", "[int]", "[] [1.0, 2.5]"),
        ("[int]", "[1]", "[any]", "[1] none"),
        ("[int: int]", "[1: 2]", "[int: float]", "[1: 2.0] none"),
        ("[int: int]", "[1: 2]", "[int]", "[] [1: 2]"),
        ("Vec2", "Vec2(1.0, 2.0)", "Vec3", "(0.0, 0.0, 0.0) (1.0, 2.0)"),
    ] {
        let [before, after] = [from, to].map(|ty| unit(&format!("var p: {ty};")));
        check(&before, &format!("u.p = {value};"), &after, &["u.p", "u.parked(\"p\")"], expected);
    }
}

#[test]
fn what_was_shared_stays_shared() {
    let [before, after] = ["int", "float"].map(|ty| format!("var a: [{ty}]; var b: [{ty}]; var c: [int];"));
    let mut live = Live::new(&before);
    live.run("a = [1]; b = a; c = a;");
    live.edit(&after);
    live.run("a.push(2.0);");
    assert_eq!(live.show(&["b", "c"]), "[1.0, 2.0] [1]");
}

#[test]
fn cycles_and_long_chains_convert() {
    let [before, after] = ["", "var extra = 7;"]
        .map(|field| format!("struct Link {{ {field} var next: any; }} var head: any; let ring: [any] = [];"));
    let setup = "for i in 0..20000 { head = Link(head); } ring.push(ring); ring.push(Link(ring));";
    let after = format!(
        "{after} fn sum() -> int {{ var n = 0; var at = head; while at is Link {{ n += (at as Link).extra; at = (at as Link).next; }} return n; }}"
    );
    check(&before, setup, &after, &["sum()", "((ring[0] as [any])[1] as Link).extra"], "140000 7");
}

#[test]
fn structs_that_share_their_boxes_convert_once() {
    let [before, after] =
        ["", "var n = 1;"].map(|field| format!("struct Pair {{ var a: any; var b: any; {field} }} var top: any;"));
    check(&before, "for i in 0..80 { top = Pair(top, top); }", &after, &["((top as Pair).b as Pair).n"], "1");
}

#[test]
fn new_globals_are_initialized_in_order() {
    let after = "var a = 1; fn peek() -> int { return a * 100 + c; } let b = peek(); var c = 5;";
    check("var a = 1;", "a = 2;", after, &["b", "c"], "200 5");
}

#[test]
fn keys_that_collide_keep_the_first() {
    let program = |fields| format!("struct K {{ var a = 0; {fields} }} var m: [K: string];");
    check(
        &program("var b = 0;"),
        "m = [K(1, 1): \"first\", K(1, 2): \"second\"];",
        &program(""),
        &["m"],
        "[K(a: 1): \"first\"]",
    );
}

#[test]
fn destroyed_object_stays_none_when_its_class_goes() {
    let before = "class A { } class B extends A { } var a: A; var all: [A]; var held: any;";
    check(
        before,
        "a = new B(); all = [a]; held = a; a.destroy();",
        &before.replace("class B extends A { }", ""),
        &["a", "all", "held"],
        "none [none] none",
    );
}

#[test]
fn objects_join_and_leave_the_world_in_creation_order() {
    let program = |a, b| {
        format!("class A {a} {{ }} class B {b} {{ }} let all: [Object] = [new A(), new Actor(), new B(), new A()];")
    };
    check(&program("", "extends Actor"), "", &program("extends Pawn", ""), &["actors()"], "[A#1, Actor#2, A#4]");
}

#[test]
fn function_values_that_no_longer_fit_become_none() {
    let holders = "var a: fn(); var b: fn(); var c: fn(); var all: [fn()];";
    let (before, after) = (
        format!("fn f() {{ }} fn g() {{ }} fn h() {{ }} {holders}"),
        format!("fn g(n: int) {{ }} fn h() {{ }} {holders}"),
    );
    check(&before, "a = f; b = g; c = h; all = [f, h];", &after, &["a", "b", "c", "all"], "none none h [none, h]");
}

#[test]
fn was_does_not_apply_where_the_new_name_exists() {
    let (before, after) = (unit("var hp = 0; var health = 0;"), unit("@was(\"hp\") var health = 0;"));
    check(&before, "u.hp = 1;", &after, &["u.health", "u.parked(\"hp\")"], "0 1");
}

#[test]
fn on_reloaded_runs_on_changed_classes_after_new_globals() {
    let program = |extra: &str, global: &str| {
        format!(
            "class Base {{ override fn on_reloaded() {{ print(self); }} }} class A extends Base {{ {extra} }} class B extends A {{ }}
             let all: [Base] = [new B(), new Base(), new A()]; fn say() -> int {{ print(\"global\"); return 0; }} {global}"
        )
    };
    let mut live = Live::new(&program("fn f() -> int { return 1; }", ""));
    live.run("new A();");
    live.edit(&program("fn f() -> int { return 2; }", "let g = say();"));
    assert_eq!(live.take_printed(), ["global", "B#1", "A#3"]);
    live.edit(&program("fn f() -> int { return 2; /* the same */ }", "let g = say();"));
    assert!(live.take_printed().is_empty());
}

#[test]
fn on_reloaded_can_migrate_by_hand() {
    let after = unit("@was(\"hp\") var label = \"\"; override fn on_reloaded() { label = \"{parked(\"hp\")} hp\"; }");
    check(&unit("var hp = 0;"), "u.hp = 7;", &after, &["u.label"], "7 hp");
}
