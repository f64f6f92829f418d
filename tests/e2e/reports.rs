//! Snapshots of what `bps` writes for people to read: class layouts, and runtime errors with their stack traces.
//! Each shows the source above the result.

use insta::assert_snapshot;

use crate::sandbox::{PROGRAM, Sandbox, run};

#[test]
fn layout_over_native_classes() {
    assert_snapshot!(layout(
        "Boss",
        "struct Stats { var armor = 1; var crit: float; }
class Enemy extends Pawn { var health = 100.0; var stats: Stats; }
class Boss extends Enemy { default health = 500.0; default stats.armor = 5; var phase = 1; }"
    ));
}

#[test]
fn layout_of_every_type() {
    assert_snapshot!(layout(
        "Sample",
        r#"enum Team { Red, Blue }
interface Named { }
class Sample implements Named {
    var alive = true;
    var armed: bool;
    var count = 3;
    private var title = "sample";
    var team = Team.Blue;
    var at: Vec2;
    var bag = ["rope"];
    var prices: [string: int];
    var friend: Named;
    var kind: class<Actor> = Pawn;
    var callback: fn(int) -> bool;
    var note: any;
}"#
    ));
}

#[test]
fn layout_of_folded_properties() {
    let source =
        "class Blend extends Component { @fold var curve = 1.0; @fold @pin var alpha = 0.5; var elapsed = 0.0; }
class Hero extends Actor {
    @fold var size = Vec2(1.0, 2.0);
    var speed = 4.0;
    component idle: Blend { default curve = 3.0; }
    component walk: Blend { connect alpha = speed / 8.0; }
    component aim: Blend { dynamic curve = 2.0; }
}";
    assert_snapshot!("layout_of_an_owner", layout("Hero", source));
    assert_snapshot!("layout_of_a_component", layout("Hero.walk", source));
}

#[test]
fn layout_of_a_native_class() {
    assert_snapshot!(layout("Pawn", ""));
}

#[test]
fn trace_through_small_functions() {
    assert_snapshot!(runtime_error(
        "fn share(total: int, among: int) -> int { return total / among; }
fn payout(players: [string]) -> int { return share(100, players.len()); }
fn main() { print(payout([])); }"
    ));
}

#[test]
fn trace_through_overrides_and_a_frame() {
    assert_snapshot!(runtime_error(
        "class Enemy extends Pawn {
    var path = [1, 2];
    override fn tick(dt: float) { print(path[2]); }
}
class Boss extends Enemy {
    override fn tick(dt: float) { super.tick(dt); }
}
fn main() {
    new Boss();
    step(0.1);
}"
    ));
}

#[test]
fn trace_through_a_setter_and_reflection() {
    assert_snapshot!(runtime_error(
        r#"class Unit {
    @setter(set_hp) var hp = 1;
    fn set_hp(value: int) { assert(value >= 0, "hp cannot be {value}"); }
}
fn main() { new Unit().set_property("hp", -5); }"#
    ));
}

#[test]
fn trace_of_endless_recursion() {
    assert_snapshot!(runtime_error("fn dive(n: int) -> int { return dive(n + 1) + 1; }\nfn main() { dive(0); }"));
}

#[test]
fn member_of_none() {
    assert_snapshot!(runtime_error(
        "class Unit { var health = 3; var target: Unit; }
fn main() {
    let units = [new Unit()];
    print(units[0].target.health);
}"
    ));
}

#[test]
fn member_of_a_destroyed_object() {
    assert_snapshot!(runtime_error(
        "class Unit { var target: Unit; fn taunt() { } }
fn main() {
    let hunter = new Unit(target: new Unit());
    hunter.target.destroy();
    hunter.target.taunt();
}"
    ));
}

#[test]
fn overflow() {
    assert_snapshot!(runtime_error("fn main() {\n    var n = 1;\n    while true { n *= 10; }\n}"));
}

#[test]
fn missing_key() {
    assert_snapshot!(runtime_error("fn main() {\n    let prices = [\"axe\": 5];\n    print(prices[\"bow\"]);\n}"));
}

#[test]
fn map_changed_in_a_loop() {
    assert_snapshot!(runtime_error(
        "fn main() {\n    let map = [1: 1, 2: 2];\n    for key, _ in map {\n        map.remove(key);\n    }\n}"
    ));
}

#[test]
fn cast_mismatch() {
    assert_snapshot!(runtime_error("fn main() {\n    let x: any = [1.5];\n    print(x as string);\n}"));
}

#[test]
fn unknown_property_name() {
    assert_snapshot!(runtime_error(
        "class Unit { var health = 3; }\nfn main() { new Unit().get_property(\"helth\"); }"
    ));
}

#[test]
fn unequal_values() {
    assert_snapshot!(runtime_error("fn main() { assert_eq(\"a b\".split(\" \"), [\"a\", \"c\"]); }"));
}

fn layout(class: &str, source: &str) -> String {
    let table = Sandbox::with_program(source).bps(&["layout", PROGRAM, class]).success();
    format!("{source}\n\n----- bps layout {PROGRAM} {class}\n{table}")
}

/// Also asserts that linking leaves no mark on the report: inlined calls show like any other.
fn runtime_error(source: &str) -> String {
    let report = run(source, &[]).failure(1, PROGRAM).stderr;
    assert_eq!(run(source, &["--no-cache"]).stderr, report);
    format!("{source}\n\n----- bps run {PROGRAM}\n{report}")
}
