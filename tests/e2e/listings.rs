//! What the listings of `bps` and its REPL show of closures, instances, initializers and the library.

use crate::sandbox::{Outcome, PROGRAM, Sandbox};

const SOURCE: &str = "
abstract class Unit { private var ammo = 1; var luck = random(); var slot: int?; }
class Orc extends Unit { var ammo = 2.0; default luck = 0.5; var rage = ammo * 2; }
class Pool<T> { var free: [T]; fn size() -> int { return free.len(); } }
fn same<T>(value: T) -> T { return value; }
let pool = new Pool<[Orc]>();
let seen = new Set<int>();
fn main() { print([same(1)].map(|n| n + 1)); same(true); }
@test fn doubles() { assert([1].map(|n| n * 2) == [2]); }
";

fn bps(args: &[&str]) -> String {
    Sandbox::with_program(SOURCE).bps(args).success()
}

/// The names of the functions in a listing of bytecode.
fn listed(listing: &str) -> Vec<&str> {
    listing.lines().filter_map(|line| line.strip_prefix("fn ")?.split('(').next()).collect()
}

#[test]
fn a_layout_shows_written_names_and_which_defaults_are_computed() {
    insta::assert_snapshot!(bps(&["layout", PROGRAM, "Orc"]) + &bps(&["layout", PROGRAM, "Pool<[Orc]>"]));
}

#[test]
fn a_graph_shows_instances_and_abstract_classes_and_not_the_library() {
    insta::assert_snapshot!(bps(&["graph", PROGRAM]));
}

#[test]
fn bytecode_is_listed_with_closures_and_instances_and_without_the_library() {
    let listing = bps(&["disasm", PROGRAM]);
    let names = listed(&listing);
    assert!(["main.<closure 1>", "same<int>", "Pool<[Orc]>.size"].iter().all(|it| names.contains(it)), "{names:?}");
    assert!(!names.iter().any(|name| name.contains("<library>") || name.starts_with("Set")), "{names:?}");
}

#[test]
fn the_repl_lists_a_function_with_its_closures_and_its_instances() {
    for (asked, expected) in [
        ("main", &["main", "main.<closure 1>"][..]),
        ("same", &["same<bool>", "same<int>"]),
        ("same<int>", &["same<int>"]),
        ("Pool", &["Pool<[Orc]>.size"]),
        ("Pool.size", &["Pool<[Orc]>.size"]),
    ] {
        let sandbox = Sandbox::with_program(SOURCE);
        let listing = Outcome::of(sandbox.command(&["repl", PROGRAM]), format!(":disasm {asked}\n")).success();
        let mut names = listed(&listing);
        names.sort_unstable();
        assert_eq!(names, expected);
    }
}

#[test]
fn a_closure_in_a_test_is_no_test() {
    assert!(bps(&["test", PROGRAM]).contains("1 passed; 0 failed"));
}
