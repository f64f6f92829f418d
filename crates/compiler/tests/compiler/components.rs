//! Each misuse of components and folded properties gives one error.

use crate::host::{compile_text, rendered};

const PRELUDE: &str =
    "class Blend extends Component { @fold var curve = 1.0; @fold @pin var at: Vec2; var time = 0.0; }
class Hero { component idle: Blend; component walk: Blend { connect at = Vec2(); } }
";

macro_rules! misuses {
    ($($name:ident: [$($source:literal,)*])*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!([$($source),*].map(only_error).join("\n\n"));
        }
    )*};
}

misuses! {
    assignments: [
        "fn f(blend: Blend) { blend.curve = 2.0; }",
        "fn f(hero: Hero) { hero.idle.at.x += 1.0; }",
        "fn f(hero: Hero) { hero.walk.at = Vec2(); }",
        "fn f() { new Blend(curve: 2.0); }",
        "fn f(hero: Hero) { hero.idle = hero.walk; }",
        "class A extends Hero { dynamic idle.curve; } fn f(a: A) { let b: Blend = a.idle; b.curve = 2.0; }",
    ]
    connections: [
        "class A extends Hero { connect idle.curve = 1.0; }",
        "class A extends Hero { connect idle.at = 1.0; }",
        "class A extends Hero { connect idle.at.x = 1.0; }",
        "class A extends Blend { connect at = Vec2(); }",
        "class A { component b: Blend { connect at = Vec2(); } connect b.at = Vec2(); }",
        "class A { component b: Blend { connect at = Vec2(time, 0.0); } }",
        "class A { override fn update_pins() { } }",
    ]
    settings: [
        "class A extends Hero { dynamic idle.time; }",
        "class A { @fold var x = 1; dynamic x; }",
        "class A extends Hero { dynamic idle.at.x; }",
        "class A extends Hero { default idle = none; }",
        "class A { component b: Blend { default curv = 1.0; } }",
        "class A { component b: Blend { default curve = 1.0; dynamic curve = 2.0; } }",
        "class A { var x = 1.0; component b: Blend { default curve = x; } }",
        "class A { component b: Blend { var extra = 1; } }",
        "class A { @transient component b: Blend; }",
        "struct S { @fold var x = 1; }",
        "class A { component b: Missing { default x = 1; } fn f() { b.x = 2; } }",
    ]
    overrides: [
        "class A extends Hero { component idle: Blend; }",
        "class A extends Hero { override component idle: Component; }",
        "class A extends Hero { override component idel: Blend { default curve = 2.0; } }",
        "class A extends Blend { override component time: Blend; }",
    ]
    cycles: [
        "class A extends Component { component a: A; }",
        "class A extends Component { component b: B; } class B extends Component { component a: A; }",
        "class A extends Component { component b: B; } class B extends A { }",
        "class A extends Component { component b: Blend; } class B extends A { override component b: C; } class C extends Blend { component b: B; }",
    ]
}

fn only_error(source: &str) -> String {
    let compilation = compile_text(&format!("{PRELUDE}{source}"));
    let report = rendered(&compilation);
    assert!(compilation.has_errors() && compilation.diagnostics.len() == 1, "{source}\n{report}");
    report
}
