//! The rules of a reload, one at a time. Those that need only one edit are checked through a save as well.

use crate::live::{Live, check};

/// A class with these members, and one instance.
fn unit(members: &str) -> String {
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
fn commenting_a_property_out_and_in_loses_nothing() {
    let [with, without] = [unit("var hp = 1; var bag = [0];"), unit("")];
    let mut live = Live::new(&with);
    live.run("u.hp = 7; u.bag.push(1);");
    live.edit(&without);
    assert_eq!(live.show(&["u.parked(\"hp\")", "u.parked(\"other\")"]), "7 none");
    live.edit(&with);
    assert_eq!(live.show(&["u.hp", "u.bag", "u.parked(\"hp\")"]), "7 [0, 1] none");
}

#[test]
fn parked_value_waits_for_its_type() {
    let with = format!("enum E {{ A, B }} struct S {{ var e: E; }} {}", unit("var s: S; var all: [S];"));
    let mut live = Live::new(&with);
    live.run("u.s.e = E.B; u.all.push(u.s);");
    live.edit(&unit(""));
    live.edit(&unit("var other = 1;"));
    assert_eq!(live.show(&["u.parked(\"s\")", "u.parked(\"all\")"]), "none none");
    let back = with.replace("A, B", "B, C, A");
    let mut restored = Live::new(&back);
    restored.restore(&live.save());
    live.edit(&back);
    for mut live in [live, restored] {
        assert_eq!(live.show(&["u.s", "u.all"]), "S(e: E.B) [S(e: E.B)]");
    }
}

#[test]
fn parked_value_keeps_its_pin_and_an_untouched_one_is_not_parked() {
    let program = |members| format!("class Unit {{ {members} }} var pinned: Unit; var plain: Unit;");
    let mut live = Live::new(&program("var hp = 1;"));
    live.run("pinned = new Unit(hp: 1); plain = new Unit();");
    live.edit(&program(""));
    assert_eq!(live.show(&["pinned.parked(\"hp\")", "plain.parked(\"hp\")"]), "1 none");
    live.edit(&program("var hp = 1;"));
    live.edit(&program("var hp = 2;"));
    assert_eq!(live.show(&["pinned.hp", "plain.hp"]), "1 2");
}

#[test]
fn parked_value_does_not_return_over_a_newer_one() {
    let mut live = Live::new(&unit("var hp = 1.0;"));
    live.run("u.hp = 2.5;");
    live.edit(&unit("var hp = 1;"));
    live.run("u.hp = 4;");
    live.edit(&unit("var hp = 1.0;"));
    assert_eq!(live.show(&["u.hp", "u.parked(\"hp\")"]), "4.0 2.5");
}

#[test]
fn parked_value_returns_to_state_and_by_was() {
    let mut live = Live::new(&unit("@state var hp = 1;"));
    live.run("u.hp = 7;");
    live.edit(&unit("@state var hp = \"\";"));
    live.edit(&unit("@state var hp = 1;"));
    assert_eq!(live.show(&["u.hp"]), "7");
    live.edit(&unit("var health = 1;"));
    live.edit(&unit("@was(\"hp\") var health = 1;"));
    assert_eq!(live.show(&["u.health"]), "7");
}

#[test]
fn parked_value_keeps_what_it_refers_to_and_dies_with_its_object() {
    let program = |members| format!("class Unit {{ {members} }} var u: Unit;");
    let mut live = Live::new(&program("var big: [int];"));
    let empty = live.vm.heap_bytes();
    live.run("u = new Unit(big: [1; 100000]);");
    live.edit(&program(""));
    assert_eq!(live.show(&["(u.parked(\"big\") as [int]).len()"]), "100000");
    live.run("u = none;");
    live.verify();
    assert!(live.vm.heap_bytes() <= empty);
}

#[test]
fn removed_field_is_parked_where_it_is_inline() {
    let program = |fields| format!("struct S {{ var a = 0; {fields} }} {} var g: S; var all: [S];", unit("var s: S;"));
    let mut live = Live::new(&program("var b = 0;"));
    live.run("u.s.b = 1; g.b = 2; all.push(S(0, 3));");
    live.edit(&program(""));
    assert_eq!(live.show(&["u.parked(\"s.b\")"]), "1");
    live.edit(&program("var b = 0;"));
    assert_eq!(live.show(&["u.s.b", "g.b", "all[0].b"]), "1 2 0");
}

#[test]
fn removed_global_returns_without_its_initializer() {
    let with = "fn make() -> [int] { print(\"ran\"); return [1]; } let g = make();";
    let mut live = Live::new(with);
    live.run("g.push(2);");
    live.edit("");
    live.edit(with);
    assert_eq!(live.take_printed(), ["ran"]);
    assert_eq!(live.show(&["g"]), "[1, 2]");
}

#[test]
fn globals_follow_only_constant_initializers() {
    let program = |n| {
        format!("fn id(n: int) -> int {{ return n; }} var a = {n}; var b = {n}; var c = id({n}); @state var d = {n};")
    };
    check(&program(0), "b = 5;", &program(2), &["a", "b", "c", "d"], "2 5 0 0");
}

#[test]
fn new_globals_are_initialized_in_order() {
    let after = "var a = 1; fn peek() -> int { return a * 100 + c; } let b = peek(); var c = 5;";
    check("var a = 1;", "a = 2;", after, &["b", "c"], "200 5");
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
    check(&program(1), "c.name = \"own\";", &program(2), &["b.x", "c.x", "b.name", "c.name"], "2 0 2 own");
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
fn containers_follow_in_place() {
    let program =
        |n| format!("{} var alias: [int];", unit(&format!("var a = [{n}]; var m = [0: {n}]; var own = [{n}];")));
    check(
        &program(1),
        "alias = u.a; u.own.push(5);",
        &program(2),
        &["u.a", "alias", "u.m", "u.own"],
        "[2] [2] [0: 2] [1, 5]",
    );
}

#[test]
fn constant_that_a_property_holds_is_not_changed_by_following() {
    let program = |n| format!("const BASE = [1]; {} var alias: [int];", unit(&format!("var a = [{n}];")));
    check(&program(1), "u.a = BASE; alias = BASE;", &program(2), &["u.a", "alias", "BASE"], "[2] [1] [1]");
}

#[test]
fn removed_variant_is_parked_or_taken_out() {
    let program = |variants| {
        let holders = "var all: [E]; var keyed: [E: int]; var valued: [int: E]; var held: any;";
        format!("enum E {{ {variants} }} {} {holders}", unit("var e: E;"))
    };
    let setup = "u.e = E.B; all = [E.B, E.A]; keyed = [E.B: 1, E.A: 2]; valued = [1: E.B]; held = E.B;";
    let shown = ["u.e", "all", "keyed", "valued", "held"];
    check(&program("A, B"), setup, &program("A"), &shown, "E.A [E.A] [E.A: 2] [:] none");
    let mut live = Live::new(&program("A, B"));
    live.run(setup);
    live.edit(&program("A"));
    live.edit(&program("B, A"));
    assert_eq!(live.show(&["u.e", "held"]), "E.B E.B");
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
fn references_that_stop_fitting_are_cleared_and_return() {
    let program = |header| {
        format!(
            "interface Pet {{ }} class Animal {{ fn call_it() {{ }} }} class Dog {header} {{ }} struct Pen {{ var guest: Animal; }}
             let dog = new Dog(); var all: [Animal]; var keyed: [Pet: int]; var pens: [Pen]; {}",
            unit("var a: Animal; var p: Pet; var k: class<Animal>; var f: fn(); var pen: Pen;")
        )
    };
    let setup = "u.a = dog; u.p = dog; u.k = Dog; u.f = dog.call_it; u.pen.guest = dog; all = [dog, none]; keyed[dog] = 1; pens = [Pen(dog)];";
    let (before, shown) = (program("extends Animal implements Pet"), ["u.a", "u.p", "u.k", "u.f", "u.pen.guest"]);
    check(&before, setup, &program(""), &shown, "none none none none none");
    check(&before, setup, &program(""), &["all", "keyed", "pens"], "[none] [:] [Pen(guest: none)]");
    let mut live = Live::new(&before);
    live.run(setup);
    live.edit(&program(""));
    live.edit(&before);
    assert_eq!(live.show(&shown), "Dog#1 Dog#1 Dog Dog#1.call_it Dog#1");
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
fn removed_class_returns_with_its_objects() {
    let (a, b, c) = (
        "class A { } var o: A; var k: class<A>;",
        "class B extends A { var x = 0; }",
        "class C extends B { var y = 0; }",
    );
    let mut live = Live::new(&format!("{a} {b} {c}"));
    live.run("o = new C(x: 1, y: 2); k = C;");
    live.edit(a);
    assert_eq!(live.show(&["o", "k", "o.parked(\"y\")"]), "A#1 A 2");
    let mut restored = Live::new(a);
    restored.restore(&live.save());
    for mut live in [live, restored] {
        live.edit(&format!("{a} {b}"));
        assert_eq!(live.show(&["o", "(o as B).x"]), "B#1 1");
        live.edit(&format!("{a} {b} {c}"));
        assert_eq!(live.show(&["o", "k", "(o as C).x", "(o as C).y"]), "C#1 C 1 2");
    }
}

#[test]
fn function_values_that_no_longer_fit_become_none() {
    let holders = "var a: fn(); var b: fn(); var c: fn(); var all: [fn()];";
    let (before, after) = (
        format!("fn f() {{ }} fn g() {{ }} fn h() {{ }} {holders}"),
        format!("fn g(n: int) {{ }} fn h() {{ }} {holders}"),
    );
    check(&before, "a = f; b = g; c = h; all = [f, h];", &after, &["a", "b", "c", "all"], "none none h [h]");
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
