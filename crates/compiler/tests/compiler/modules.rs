//! The mistakes that modules make possible.

use crate::host::{compile_text, rendered};

#[track_caller]
fn snapshot(name: &str, source: &str) {
    insta::assert_snapshot!(name, format!("{source}\n\n{}", rendered(&compile_text(source))));
}

#[test]
fn a_name_that_cannot_be_seen_says_where_it_is() {
    snapshot(
        "names",
        "module frost { class Idle { } private class Nap { } private fn chance() { } fn report() { hidden(); } }
module ember { class Idle { } }
private fn hidden() { }
fn greet() { }
fn f(_a: Idle, _b: frost.Nap) {
    frost.chance();
    chance();
    report();
    frost.reprot();
    frost.greet();
    forst.report();
}",
    );
}

#[test]
fn a_module_is_neither_a_value_nor_a_type() {
    snapshot(
        "kinds",
        "module frost { class Idle { } var gold = 0; }
enum Effect { Stun }
fn f(x: any, _a: frost, _b: frost.gold, _c: forst.Idle) {
    print(frost);
    print(x is Effect.Stun);
    print(x as Actor.name);
}",
    );
}

#[test]
fn some_declarations_are_refused() {
    snapshot(
        "declarations",
        "module host { }
module int { }
class Idle { }
module Idle { }
@was(\"ice\") module frost { class Idle extends Idle { } fn twice() { } interface Cold { } }
module frost { fn twice() { } class Wolf implements Cold, frost.Cold { } @was(\"ember.B\") class A { } }
module ember { @was(\"frost.A\") class B { } }",
    );
}

#[test]
fn an_error_says_when_a_declaration_hides_a_module() {
    let source = "module ember { class Imp { } } module frost { var ember = 1; fn f() { print(new ember.Imp()); } }";
    let text = rendered(&compile_text(source));
    assert!(text.contains("a nearer `ember` hides the module of that name"), "{text}");
}
