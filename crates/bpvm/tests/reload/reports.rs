//! Snapshots of reports. Each shows the two programs above what a person would read.

use insta::assert_snapshot;

use crate::live::Live;

fn report(before: &str, setup: &str, after: &str) -> String {
    let mut live = Live::new(before);
    live.run(setup);
    format!("{before}\n\n----- run\n{setup}\n\n----- edit to\n{after}\n\n----- report\n{}", live.edit(after))
}

#[test]
fn layout() {
    assert_snapshot!(report(
        "class Enemy extends Actor { var hp = 10; var loot = \"none\"; var level = 1; var speed = 1.0; }
class Boss extends Enemy { var phase = 1; var rage = 0; default speed = 2.0; }",
        "new Boss(loot: \"gem\"); new Boss(); new Enemy();",
        "class Enemy extends Actor { var level = 1; @was(\"hp\") var health = 10.0; var drop = \"\"; var speed = 1.5; var rage = 0; }
class Boss extends Enemy { var phase = 1; default speed = 3.0; }"
    ));
}

#[test]
fn long_values_are_shown_where_they_differ() {
    let road = |turn| format!("const ROAD = [100, 200, 300, 400, 500, 600, 700, {turn}, 900, 1000, 1100, 1200, 1300];");
    assert_snapshot!(report(&road(800), "", &road(850)));
}

#[test]
fn events_components_and_connections_go_by_those_words() {
    assert_snapshot!(report(
        "class Blend extends Component { @fold @pin var alpha = 0.5; }
class Hero { event hit(by: int); component walk: Blend { connect alpha = 1.0; } component aim: Blend; }",
        "",
        "class Blend extends Component { @fold @pin var alpha = 0.5; }
class Hero { event hit(by: float); component walk: Blend { connect alpha = 0.0; } }
class Pet { component walk: Blend; }"
    ));
}

#[test]
fn types() {
    assert_snapshot!(report(
        "enum Slot { Head, Hand, Tail }
struct Item { var name = \"\"; var weight = 0; var slot: Slot; }
class Hero { var held: Item; var likes = [Slot.Tail]; }
let hero = new Hero();
let bag: [Item] = [];
let worn: [Slot: int] = [:];
fn make() -> Item { return Item(slot: Slot.Hand); }",
        "hero.held = Item(\"axe\", 3, Slot.Tail); bag.push(hero.held); worn[Slot.Tail] = 1;",
        "enum Slot { Hand, Head }
struct Item { var name = \"\"; var slot: Slot; }
class Hero { var held: Item; var likes = [Slot.Head]; }
let hero = new Hero();
let bag: [Item] = [];
let worn: [Slot: int] = [:];
fn make() -> Item { return Item(slot: Slot.Hand); }"
    ));
}

#[test]
fn hierarchy() {
    assert_snapshot!(report(
        "interface Pet { }
class Animal { }
class Dog extends Animal implements Pet { }
class Cat extends Animal { var lives = 9; }
class Kennel { var guest: Animal; var kind: class<Animal>; }
var kennel: Kennel;
let all: [Animal] = [];",
        "all.push(new Dog()); all.push(new Cat(lives: 3)); kennel = new Kennel(guest: all[0], kind: Cat);",
        "interface Pet { }
class Animal { }
class Dog extends Pawn { }
class Kennel { var guest: Animal; var kind: class<Animal>; }
var kennel: Kennel;
let all: [Animal] = [];"
    ));
}

#[test]
fn code() {
    assert_snapshot!(report(
        "const LIMIT = 3;
class Unit { override fn construct() { print(1); } fn hit(n: int) { } fn limit() -> int { return LIMIT; } }
fn spaced() -> int { return 1+2; }
fn old() { }
var callback: fn();",
        "callback = old;",
        "const LIMIT = 4;
class Unit { override fn construct() { print(2); } fn hit(n: float) { } fn limit() -> int { return LIMIT; } }
fn spaced() -> int { return 1 + 2; }
var callback: fn();"
    ));
}

#[test]
fn parking_over_an_earlier_value_and_restoring() {
    let program = |members| format!("class Unit {{ {members} }} let u = new Unit();");
    let mut live = Live::new(&program("var hp = 1;"));
    live.run("u.hp = 7;");
    live.edit(&program("var hp = \"\";"));
    live.run("u.hp = \"x\";");
    let removed =
        "Unit: 1 instance migrated\nUnit.hp: property removed; 1 value parked, 1 earlier parked value overwritten";
    assert_eq!(live.edit(&program("")), removed);
    assert_eq!(
        live.edit(&program("var hp = \"\";")),
        "Unit: 1 instance migrated\nUnit.hp: property added; 1 value restored"
    );
}

#[test]
fn unchanged_source_reports_nothing() {
    let source = "enum E { A } struct S { var x = 0.0 / 0.0; } class Unit extends Pawn { var s: S; var all = [1.5]; default name = \"u\"; }
                  let u = new Unit(); fn nan() -> float { return 0.0 / 0.0; }";
    let mut live = Live::new(source);
    assert_eq!(live.edit(source), "");
    assert_eq!(live.edit(&format!("// A comment moves everything.\n{source}")), "");
}

#[test]
fn a_changed_table_is_reported_by_row_and_field() {
    let program = |rows: &str| {
        format!(
            "struct Stats {{ var armor = 0; }} struct Item {{ var price: int; var stats: Stats; }} const ITEMS = [{rows}];"
        )
    };
    let mut live = Live::new(&program(r#""axe": Item(1), "rope": Item(2)"#));
    let report = live.edit(&program(r#""cape": Item(9), "axe": Item(3, Stats(1))"#));
    let changes = r#"["cape"] added, ["axe"].price 1 -> 3, ["axe"].stats.armor 0 -> 1, ["rope"] removed"#;
    assert_eq!(report.trim_end(), format!("ITEMS: value {changes}"));
    live.edit(&program("Item(0)"));
    let report = live.edit(&program(&["Item(0)"; 8].join(", ")));
    assert_eq!(report.trim_end(), "ITEMS: value [1] added, [2] added, [3] added, [4] added and 3 more");
}
