//! Edits to components and folded properties, one at a time.

use crate::live::{Live, check};
use crate::story::Story;

const BLEND: &str = r#"class Blend extends Component {
    @fold var curve = 1.0;
    @fold @pin var alpha = 0.5;
    var elapsed = 0.0;
    override fn construct() { print("construct {get_class()}"); }
}
class Fancy extends Blend { var extra = 7; }
"#;

/// A hero and a sprinter, which extends it, with these members.
fn heroes(hero: &str, sprinter: &str) -> String {
    format!("{BLEND} class Hero {{ {hero} }} class Sprinter extends Hero {{ {sprinter} }} let s = new Sprinter();")
}

fn car(member: &str) -> String {
    format!("class Car {{ {member} }} let a = new Car(); let b = new Car();")
}

#[test]
fn folding_parks_what_differs_and_unfolding_brings_it_back() {
    let (plain, folded) = (car("var speed = 1;"), car("@fold var speed = 2;"));
    let shown = ["a.speed", "b.speed", r#"a.parked("speed")"#, r#"b.parked("speed")"#];
    check(&plain, "a.speed = 5;", &folded, &shown, "2 2 5 none");
    let mut live = Live::new(&plain);
    live.run("a.speed = 5;");
    live.edit(&folded);
    live.edit(&car("var speed = 3;"));
    assert_eq!(live.show(&shown), "5 3 none none");
}

#[test]
fn unfolded_array_belongs_to_each_instance() {
    let mut live = Live::new(&car("@fold var gears = [1];"));
    live.edit(&car("var gears = [1];"));
    live.run("a.gears.push(2);");
    assert_eq!(live.show(&["a.gears", "b.gears"]), "[1, 2] [1]");
}

#[test]
fn value_that_was_mutable_already_is_kept() {
    let before = heroes("component walk: Blend { dynamic curve; }", "");
    let after = heroes("component walk: Blend;", "").replace("@fold var curve", "var curve");
    check(&before, "s.walk.curve = 4.0;", &after, &["s.walk.curve"], "4.0");
    check(&after, "s.walk.curve = 4.0;", &before, &["s.walk.curve"], "4.0");
}

#[test]
fn changed_constant_moves_no_instance() {
    let mut live = Live::new(&heroes("component walk: Blend { default curve = 2.0; }", ""));
    let report = live.edit(&heroes("component walk: Blend { default curve = 3.0; }", ""));
    assert_eq!(report, "Hero.walk.curve: default 2.0 -> 3.0");
    assert_eq!(live.show(&["s.walk.curve"]), "3.0");
}

#[test]
fn connection_runs_at_the_next_update() {
    let mut live = Live::new(&heroes("component walk: Blend;", ""));
    live.edit(&heroes("component walk: Blend { connect alpha = 0.75; }", ""));
    assert_eq!(live.show(&["s.walk.alpha"]), "0.5");
    live.run("s.update_pins();");
    assert_eq!(live.show(&["s.walk.alpha"]), "0.75");
}

#[test]
fn added_component_is_constructed_before_its_owner_is_told() {
    let hook = "override fn on_reloaded() { print(get_property(\"walk\")); }";
    let mut live = Live::new(&heroes(hook, ""));
    live.edit(&heroes(&format!("component walk: Blend; {hook}"), ""));
    assert_eq!(live.take_printed(), ["construct Hero.walk", "Hero.walk#2"]);
    check(&heroes("", ""), "", &heroes("component walk: Blend;", ""), &["s.walk.owner == s"], "true");
}

#[test]
fn destroyed_component_is_not_made_again() {
    let [before, after] = ["", "var hp = 1;"].map(|more| heroes("component walk: Blend;", more));
    check(&before, "s.walk.destroy();", &after, &["s.walk"], "none");
}

#[test]
fn component_follows_the_class_of_its_owner() {
    let versions = [
        ("", "Hero.walk#2 1.0 4.0"),
        ("default walk.curve = 2.0;", "Sprinter.walk#2 2.0 4.0"),
        ("override component walk: Fancy;", "Sprinter.walk#2 1.0 4.0"),
    ];
    for (before, _) in versions {
        for (after, expected) in versions {
            let [before, after] = [before, after].map(|line| heroes("component walk: Blend;", line));
            check(&before, "s.walk.elapsed = 4.0;", &after, &["s.walk", "s.walk.curve", "s.walk.elapsed"], expected);
        }
    }
}

#[test]
fn renamed_component_or_owner_keeps_its_values() {
    let before = heroes("component walk: Blend { dynamic curve; }", "");
    let after = heroes(r#"@was("walk") component run: Blend { dynamic curve; }"#, "");
    let after = after.replace("class Hero", r#"@was("Hero") class Hero"#).replace(" Hero", " Knight");
    check(&before, "s.walk.curve = 4.0;", &after, &["s.run", "s.run.curve"], "Knight.run#2 4.0");
}

#[test]
fn property_that_becomes_a_component_is_parked() {
    let (before, after) = (heroes("var walk: Blend;", ""), heroes("component walk: Blend;", ""));
    check(&before, "s.walk = new Blend();", &after, &["s.walk", r#"s.parked("walk")"#], "Hero.walk#3 Blend#2");
}

#[test]
fn nested_component_follows_its_owners() {
    let graph = "class Graph extends Component { component blend: Blend; }";
    let [before, after] =
        ["", "dynamic graph.blend.curve = 6.0;"].map(|line| heroes("component graph: Graph;", line) + graph);
    let shown = ["s.graph.blend", "s.graph.blend.curve", "s.graph.blend.elapsed"];
    check(&before, "s.graph.blend.elapsed = 1.0;", &after, &shown, "Sprinter.graph.blend#3 6.0 1.0");
    check(&after, "s.graph.blend.elapsed = 1.0;", &before, &shown, "Graph.blend#3 1.0 1.0");
}

#[test]
fn reports() {
    let mut live = Live::new(&heroes("", ""));
    let mut text = String::new();
    for (hero, sprinter, then) in [
        ("component walk: Blend;", "", ""),
        ("component walk: Blend { dynamic curve; connect alpha = 1; }", "", "s.walk.curve = 2.0;"),
        ("component walk: Blend { connect alpha = 0; }", "", ""),
        ("component walk: Fancy;", "default walk.curve = 3.0;", ""),
        ("", "", ""),
        ("", "component walk: Blend { dynamic curve; }", ""),
    ] {
        text += &format!("Hero {{ {hero} }} Sprinter {{ {sprinter} }}\n{}\n", live.edit(&heroes(hero, sprinter)));
        live.run(then);
    }
    insta::assert_snapshot!(text);
}

#[test]
fn new_initializers_run_for_components_before_their_owners() {
    let mut story = Story::new(
        "fn roll() -> int { return 8; }
         class Cell extends Component { /*cell*/ }
         class Aura extends Component<Unit> { var power = roll(); }
         class Hp extends Component<Unit> { component cell: Cell; /*hp*/ }
         class Unit extends Actor { /*aura*/ component hp: Hp; /*unit*/ }
         var unit: Unit;",
    );
    story.run("unit = new Unit();").edit_all(&[
        ("/*cell*/", "var size = roll();"),
        ("/*hp*/", "var max = cell.size + owner.aura.power;"),
        ("/*aura*/", "component aura: Aura;"),
        ("/*unit*/", "var sum = hp.max + aura.power + 1;"),
    ]);
    story.shows(&["unit.hp.max", "unit.sum", "new Unit().sum"], "16 25 25");
}
