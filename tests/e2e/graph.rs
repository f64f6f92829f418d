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
fn shows_components_where_they_are_placed_or_changed() {
    insta::assert_snapshot!(graph(
        "class Blend extends Component { @fold var curve = 1.0; } class Fancy extends Blend { }
         class Hero { component idle: Blend; component fast_walk: Blend; }
         class Sprinter extends Hero { default idle.curve = 2.0; override component fast_walk: Fancy { } }"
    ));
}

#[test]
fn any_name_stays_text() {
    insta::assert_snapshot!(graph("class note { } class __Größe__ extends note { } class Actor extends Pawn { }"));
}
