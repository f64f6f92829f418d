//! `bps graph`.

use crate::sandbox::{PROGRAM, Sandbox};

fn graph(source: &str) -> String {
    Sandbox::with_program(source).bps(&["graph", PROGRAM]).success()
}

#[test]
fn shows_parents_and_interfaces() {
    insta::assert_snapshot!(graph(
        "interface Target { } class Enemy extends Actor implements Target { } class Boss extends Enemy { }"
    ));
}

#[test]
fn any_name_stays_text() {
    insta::assert_snapshot!(graph("class note { } class __Größe__ extends note { } class Actor extends Pawn { }"));
}
