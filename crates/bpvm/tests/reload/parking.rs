//! What an edit cannot keep is parked, and returns when it can.

use crate::edits::unit;
use crate::live::{Live, check};
use crate::story::Story;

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
    assert_eq!(live.show(&["u.parked(\"s\")", "u.parked(\"all\")"]), r#"["e": "B"] [["e": "B"]]"#);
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
fn removed_field_is_parked_wherever_its_struct_is() {
    let program = |fields| format!("struct S {{ var a = 0; {fields} }} {} var g: S; var all: [S];", unit("var s: S;"));
    let mut live = Live::new(&program("var b = 0;"));
    live.run("u.s.b = 1; g.b = 2; all.push(S(0, 3));");
    live.edit(&program(""));
    assert_eq!(live.show(&["u.parked(\"s.b\")"]), "1");
    live.edit(&program("var b = 0;"));
    assert_eq!(live.show(&["u.s.b", "g.b", "all[0].b"]), "1 2 3");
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
fn removed_variant_is_parked_in_every_holder() {
    let program = |variants| {
        let holders = "var all: [E]; var keyed: [E: int]; var valued: [int: E]; var held: any;";
        format!("enum E {{ {variants} }} {} {holders}", unit("var e: E;"))
    };
    let setup = "u.e = E.B; all = [E.B, E.A]; keyed = [E.B: 1, E.A: 2]; valued = [1: E.B]; held = E.B;";
    let shown = ["u.e", "all", "keyed", "valued", "held"];
    check(&program("A, B"), setup, &program("A"), &shown, "E.A [E.A, E.A] [E.A: 2] [1: E.A] none");
    let mut live = Live::new(&program("A, B"));
    live.run(setup);
    live.edit(&program("A"));
    live.edit(&program("B, A"));
    assert_eq!(live.show(&shown), "E.B [E.B, E.A] [E.B: 1, E.A: 2] [1: E.B] E.B");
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
    check(&before, setup, &program(""), &["all", "keyed", "pens"], "[none, none] [:] [Pen(guest: none)]");
    let mut live = Live::new(&before);
    live.run(setup);
    live.edit(&program(""));
    live.edit(&before);
    assert_eq!(live.show(&shown), "Dog#1 Dog#1 Dog Dog#1.call_it Dog#1");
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
fn the_host_forgets_what_is_parked_but_not_the_locals_of_stalled_tasks() {
    let whole = "class Unit { var hp = 1; } let unit = new Unit(hp: 7); var gold = 1; var task: Task;
                 async fn work(n: int) { await delay(1.0); print(n); }";
    let mut live = Live::new(whole);
    live.run("gold = 5; task = async work(3);");
    live.edit("class Unit { } let unit = new Unit(); var task: Task;");
    live.run("task.take_parked(\"0/n\");");
    live.vm.forget_parked();
    live.verify();
    assert_eq!(live.show(&["unit.parked(\"hp\")"]), "none");
    live.edit(whole);
    assert_eq!(live.show(&["unit.hp", "gold"]), "1 1");
    assert!(live.vm.step(2.0).is_empty());
    assert_eq!(live.take_printed(), ["3"]);
}

#[test]
fn many_parked_values_each_return_to_their_own_place() {
    let program = |member: &dyn Fn(usize) -> String| {
        format!("class Unit {{ {} }} var unit: Unit;", (0..30).map(member).collect::<String>())
    };
    let mut live = Live::new(&program(&|n| format!("@was(\"first{n}\") var p{n} = -1;")));
    live.run(&format!("unit = new Unit({});", (0..30).map(|n| format!("p{n}: {n}, ")).collect::<String>()));
    // Some are removed and some retyped. They return under their own name, by a `@was`, or under their earlier name.
    live.edit(&program(&|n| if n % 3 == 0 { format!("var p{n} = \"\";") } else { String::new() }));
    let name = |n: usize| format!("{}{n}", ["p", "q", "first"][n % 3]);
    let mark = |n: usize| if n % 3 == 1 { format!("@was(\"p{n}\")") } else { String::new() };
    live.edit(&program(&|n| format!("{} var {} = -1;", mark(n), name(n))));
    for n in 0..30 {
        assert_eq!(live.show(&[&format!("unit.{}", name(n))]), n.to_string());
    }
}

#[test]
fn containers_of_a_removed_interface_are_read_as_plain_data() {
    let types = "interface Pet { } class Dog implements Pet { } struct Pen { var pets: [Pet]; var ages: [Pet: int]; }";
    let mut story = Story::new(&format!("{types} class Farm {{ var pen: Pen; }} let farm = new Farm();"));
    story.run("let dog: Pet = new Dog(); farm.pen = Pen([dog], [dog: 3]);");
    story.edit_all(&[(types, ""), ("var pen: Pen;", "")]);
    let pen = r#"(farm.parked("pen") as [string: any])"#;
    let [pets, ages] = [r#"["pets"] as [any]).len()"#, r#"["ages"] as [Object: any]).values()"#];
    story.shows(&[&format!("({pen}{pets}"), &format!("({pen}{ages}")], "1 [3]");
    story.undo();
    story.shows(&["farm.pen.ages[farm.pen.pets[0]]", "farm.pen.pets[0] is Dog"], "3 true");
}

#[test]
fn a_field_that_is_parked_inside_a_parked_struct_returns() {
    let (place, variant, number) = ("var plan: Plan;", ", Chase", "var reach: int;");
    let orders: [&[(&str, &str)]; 3] = [
        &[(place, "/* gone */"), (variant, " /* none */"), ("/* gone */", place), (" /* none */", variant)],
        &[(variant, " /* none */"), (place, "/* gone */"), ("/* gone */", place), (" /* none */", variant)],
        &[(place, "/* gone */"), (number, "var reach: string;"), ("/* gone */", place), ("var reach: string;", number)],
    ];
    for edits in orders {
        let mut story = Story::new(
            "enum Mood { Idle, Chase } struct Goal { var mood: Mood; var reach: int; } struct Plan { var goal: Goal; }
             class Guard { var plan: Plan; } let guard = new Guard();",
        );
        story.run("guard.plan.goal = Goal(Mood.Chase, 5);");
        for (from, to) in edits {
            story.edit(from, to);
        }
        story.shows(&["guard.plan.goal"], "Goal(mood: Mood.Chase, reach: 5)");
    }
}
