//! What a program says of its declarations: values, annotations and order.

use bpvm_bytecode::{Constant, Initializer};

use crate::host::program;

#[test]
fn constant_expressions() {
    for (expression, value) in [
        ("-9223372036854775808", "-9223372036854775808"),
        ("7 / 2 + 7 % -2 * 0.5", "3.5"),
        ("false && 1 / 0 == 0 ? 1 / 0 : max(2, int(Team.Blue))", "2"),
        ("2 * -Vec2(1, 2) / 4", "(-0.5, -1.0)"),
        ("\"a\" + string([\"b\"]) + \"{PI:.2} {7:03}\"", r#""a[\"b\"]3.14 007""#),
        ("Stats(crit: 2)", "Stats(armor: 1, crit: 2.0)"),
        ("[[], [1], [2.5]]", "[[], [1.0], [2.5]]"),
        ("[1: 1, 2: 2, 1: 3]", "[1: 3, 2: 2]"),
        ("[1: 1, 2: 2] == [2: 2, 1: 1]", "true"),
        ("[[\"k\": Stats()]; 2][1][\"k\"].armor", "1"),
        ("Team.values()", "[Team.Red, Team.Blue]"),
        ("[Pawn, none, Actor]", "[Pawn, none, Actor]"),
    ] {
        let source = format!(
            "const C = {expression}; enum Team {{ Red, Blue }} struct Stats {{ var armor = 1; var crit: float; }}"
        );
        assert_eq!(program(&source).constants[0].value.to_string(), value, "{expression}");
    }
}

#[test]
fn literals_take_the_nearest_common_type() {
    for (expression, ty) in [
        ("[1, 2.5]", "[float]"),
        ("[1, \"a\"]", "[any]"),
        ("[none, new Pawn(), new Actor()]", "[Actor]"),
        ("[\"a\": [], \"b\": [Pawn]]", "[string: [class<Pawn>]]"),
        ("[sqrt, abs]", "[fn(float) -> float]"),
        ("actors(Pawn)", "[Pawn]"),
    ] {
        assert_eq!(program(&format!("let g = {expression};")).globals[0].ty.to_string(), ty, "{expression}");
    }
}

#[test]
fn annotations_are_kept() {
    let program = program(
        "/// A unit.
         @was(\"Old\", \"Older\") @meta(weight: 2 * 3)
         class Unit { @state @transient private var hp = 1; }
         @test fn works() { }",
    );
    let (class, flags) = (&program.classes[0].annotations, program.classes[0].properties[0].flags);
    assert_eq!(class.doc.as_deref(), Some("A unit."));
    assert_eq!(class.was, ["Old".into(), "Older".into()]);
    assert_eq!(class.meta, [("weight".into(), Constant::Int(6))]);
    assert!(flags.state && flags.transient && flags.private && program.functions[0].is_test);
}

#[test]
fn declarations_follow_what_they_are_built_on() {
    let program = program("class B extends A { } class A { } struct Outer { var inner: Inner; } struct Inner { }");
    assert_eq!(program.classes.iter().map(|class| &*class.symbol.name).collect::<Vec<_>>(), ["A", "B"]);
    assert_eq!(program.structs.iter().map(|it| &*it.symbol.name).collect::<Vec<_>>(), ["Inner", "Outer"]);
}

#[test]
fn only_a_constant_initializer_is_evaluated() {
    let globals = program("var a = [1 + 1]; var b = a; var c: int;").globals;
    let is_constant: Vec<_> = globals.iter().map(|it| matches!(it.initializer, Initializer::Constant(_))).collect();
    assert_eq!(is_constant, [true, false, true]);
}
