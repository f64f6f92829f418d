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

#[test]
fn a_program_with_no_classes_shows_the_root() {
    assert_eq!(graph("fn main() { }"), "classDiagram\n    class Object { <<native>> }\n");
}

#[test]
fn no_line_ends_in_the_keyword_for_a_direction() {
    insta::assert_snapshot!(graph(
        "class Aim extends Component { } class Redirection { } class LRU extends Redirection { component _aim_: Aim; }
         class TBone { component direction: Aim; component wind_direction: Aim; }"
    ));
}
