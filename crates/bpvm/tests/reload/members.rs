//! Static, private, abstract, computed and `@derived` members across edits.

use crate::live::Live;
use crate::story::Story;

#[test]
fn a_static_is_a_global_that_follows_its_class() {
    let mut story = Story::new(
        "class Foe { static var count = 0; static fn spawn() -> int { count += 1; return count; } } let make = Foe.spawn;",
    );
    story.shows(&["make()"], "1");
    let report = story.edit_all(&[("Foe", "Enemy"), ("class", r#"@was("Foe") class"#)]);
    assert_eq!(report, "Enemy: renamed from Foe\nmake: default Foe.spawn -> Enemy.spawn");
    story.shows(&["make()"], "2");
    story.edit_all(&[("static var count = 0;", ""), ("count += 1; return count;", "return 0;")]);
    story.undo();
    story.shows(&["Enemy.count"], "2");
    story.edit_all(&[("static var count = 0;", ""), ("let make", r#"@was("Enemy.count") var count = 0; let make"#)]);
    story.shows(&["make()"], "3");
}

#[test]
fn a_private_value_stays_with_its_class_when_a_descendant_reuses_its_name() {
    let mut story = Story::new(
        r#"class Turret {
            private var ammo = 0;
            private fn fire() -> string { return "turret {ammo}"; }
            private async fn reload() { await next_frame(); print(fire()); }
            fn load(n: int) -> fn() -> string { ammo = n; async reload(); return fire; }
        }
        class Cannon extends Turret { /*own*/ }
        let gun = new Cannon(); var trigger: fn() -> string;"#,
    );
    story.run("trigger = gun.load(7);");
    let own = r#"var ammo = 1; fn fire() -> string { return "cannon {ammo}"; } async fn reload() { }"#;
    let report = story.edit("/*own*/", own);
    story.run("gun.ammo += 2;").shows(&["trigger()", "gun.fire()"], "turret 7 cannon 3");
    story.edit(own, "");
    story.shows(&["trigger()"], "turret 7");
    story.undo();
    story.shows(&["trigger()", "gun.fire()"], "turret 7 cannon 3");
    story.edit_all(&[(&format!("class Cannon extends Turret {{ {own} }}"), ""), ("new Cannon", "new Turret")]);
    story.shows(&["trigger()"], "turret 7").frame("turret 7");
    insta::assert_snapshot!(report);
}

const TWO_METHODS_OF_ONE_NAME: &str = r#"
    class A { private fn who() -> string { return "A"; } fn a() -> fn() -> string { return who; } }
    class B extends A { private fn who() -> string { return "B"; } fn b() -> fn() -> string { return who; } }
    let o = new B(); var first: fn() -> string; var both: [fn() -> string];"#;

#[test]
fn a_bound_method_does_not_fall_to_another_of_its_name() {
    let (removal, shown) = ((r#"private fn who() -> string { return "B"; }"#, ""), ["both[0]?.()", "both[1]?.()"]);
    let private = [removal, ("fn b() -> fn() -> string { return who; }", "")];
    let public = [removal, ("private fn who", "fn who")];
    for edit in [private, public] {
        let mut story = Story::new(TWO_METHODS_OF_ONE_NAME);
        story.run("both = [o.a(), o.b()];").edit_all(&edit);
        story.shows(&shown, "A none").edit("var first", "struct Other { } var first");
        story.shows(&shown, "A none").undo();
        story.undo();
        story.shows(&shown, "A B");
    }
}

#[test]
fn a_bound_method_stays_itself_when_it_becomes_private_and_is_reused() {
    let own = r#"private fn who() -> string { return "B"; }"#;
    let mut story = Story::new(&TWO_METHODS_OF_ONE_NAME.replace(own, "/*own*/").replace("private ", "/**/"));
    story.run("first = o.b();").edit_all(&[("/**/", "private "), ("/*own*/", own)]);
    story.shows(&["first()"], "A");
}

#[test]
fn a_handler_returns_with_a_method_that_reused_a_name() {
    for kind in ["private fn", "private async fn", "fn"] {
        let own = format!(r#"{kind} hear() {{ print("B"); }} fn wire() {{ rang.bind(hear); }}"#);
        let mut story = Story::new(&format!(
            r#"class A {{ event rang(); private fn hear() {{ print("A"); }} }} class B extends A {{ {own} }} let o = new B();"#
        ));
        story.run("o.wire();").edit(&own, "");
        story.prints("o.rang.emit();", "").undo();
        story.prints("o.rang.emit();", "B");
    }
}

#[test]
fn a_bound_private_method_follows_a_move_along_the_chain() {
    let method = "private fn who() -> int { return 1; } fn get() -> fn() -> int { return who; }";
    let mut story = Story::new(&format!("class A {{ /**/ }} class B extends A {{ {method} }} let f = new B().get();"));
    story.edit_all(&[(method, ""), ("/**/", method)]);
    story.shows(&["f()"], "1");
}

#[test]
fn two_values_of_one_written_name_are_parked_apart() {
    let mut story = Story::new(
        "class Turret { private var ammo = 0; fn load(n: int) -> int { ammo += n; return ammo; } }
         class Cannon extends Turret { var ammo = 1; } class Big extends Cannon { } let guns = [new Big(), new Big()];",
    );
    story.run("guns[0].ammo = 2; guns[1].ammo = 3; guns[1].load(4);");
    story.edit_all(&[("var ammo = 1;", ""), ("Big extends Cannon", "Big")]);
    story.undo();
    story.shows(&["guns[0].ammo", "guns[0].load(0)", "guns[1].ammo", "guns[1].load(0)"], "2 0 3 4");
}

#[test]
fn a_reused_private_name_follows_a_late_mark_on_its_class() {
    let mut story = Story::new(
        "class Turret { static var made = 0; private var ammo = 0; fn load() -> int { ammo += 7; return ammo; } }
         class Cannon extends Turret { var ammo = 1; } let gun = new Cannon();",
    );
    story.shows(&["gun.load()"], "7");
    assert_eq!(story.edit("Turret", "Tower").matches("hint:").count(), 1);
    story.edit("class Tower", r#"@was("Turret") class Tower"#);
    story.shows(&["gun.load()", "gun.ammo"], "14 1");
}

#[test]
fn an_instance_outlives_its_class_becoming_abstract() {
    let mut story =
        Story::new("class Shape { var sides = 0; } var shape: Shape; fn setup() { shape = new Shape(sides: 3); }");
    story.run("setup();");
    let report = story.edit_all(&[("class", "abstract class"), ("shape = new Shape(sides: 3);", "")]);
    assert_eq!(report, "Shape: now abstract\nsetup: body changed");
    story.shows(&["shape", "shape.sides"], "Shape#1 3");
}

#[test]
fn the_initializer_of_a_new_property_runs_unless_a_value_returns() {
    let mut story = Story::new(
        "class Unit { var hp = 0; /*more*/ } class Boss extends Unit { /*default*/ }
         let units = [new Unit(hp: 1), new Unit(hp: 2), new Boss()];",
    );
    let more = "var most = hp * 10; var half = most / 2;";
    let report = story.edit_all(&[("/*more*/", more), ("/*default*/", "default most = 8;")]);
    let shown = ["units[0].most", "units[1].half", "units[2].most", "units[2].half"];
    story.shows(&shown, "10 10 8 4").run("units[0].hp = 5;");
    assert_eq!(story.edit("hp * 10", "hp * 20"), "Unit.most: initializer changed and not run again");
    story.edit_all(&[("var most = hp * 20; var half = most / 2;", ""), ("default most = 8;", "")]);
    story.undo();
    story.shows(&shown, "10 10 8 4");
    insta::assert_snapshot!(report);
}

#[test]
fn an_initializer_does_not_run_over_a_stand_in_that_returns() {
    let mut story = Story::new(r#"class Unit { var hp = 1; var tag = "a"; } let unit = new Unit();"#);
    story.run(r#"unit.tag = "b";"#);
    story.edit(r#"tag = "a""#, "tag = hp + 1");
    story.edit("var tag = hp + 1;", "");
    story.undo();
    story.shows(&["unit.tag"], "0");
    story.undo();
    story.shows(&["unit.tag"], "b");
}

#[test]
fn a_late_mark_or_a_move_wins_over_an_initializer() {
    let mut story = Story::new(
        "struct Stats { var xp = 0; } class Unit { var hp = 1; var gold = 0; var stats: Stats; } let unit = new Unit(gold: 9, stats: Stats(4));",
    );
    story.edit_all(&[
        ("var gold = 0;", "var coins = hp + 1;"),
        ("gold: 9, stats: Stats(4)", ""),
        ("var stats: Stats;", r#"@was("stats.xp") var xp = hp * 2;"#),
    ]);
    story.shows(&["unit.coins", "unit.xp"], "2 4");
    story.edit("var coins", r#"@was("gold") var coins"#);
    story.shows(&["unit.coins"], "9");
}

const DERIVED: &str = r#"fn say(text: string, n: int) -> int { print("{text}={n}"); return n; }
    class Unit { var hp = 1; @derived var power = say("power", hp * boost); override fn on_reloaded() { print("reloaded"); } }
    class Orc extends Actor { @derived var rage = say("rage", boost); @derived var hits = 0; }
    var level = 2; @derived var boost = say("boost", level * 10);
    let first = new Unit(); let orc = new Orc(); let last = new Unit(hp: 3);"#;

#[test]
fn what_is_derived_is_computed_once_after_each_reload_and_restore() {
    let mut live = Live::new(DERIVED);
    assert_eq!(live.take_printed(), ["boost=20", "power=20", "rage=20", "power=60"]);
    live.vm.set_global("level", 3).unwrap();
    let orc: bpvm::Handle<bpvm::Object> = live.vm.global("orc").unwrap();
    live.vm.set(&orc, "hits", 5).unwrap();
    let (save, expected) = (live.save(), ["boost=30", "power=30", "rage=30", "power=90", "reloaded", "reloaded"]);
    assert!(!save.contains("boost") && !save.contains("\"hits\":"));

    live.edit(&DERIVED.replace("var hp = 1;", "var hp = 1; var mana = 0;"));
    assert_eq!(live.take_printed(), expected);
    assert_eq!(live.vm.get::<i64>(&orc, "hits").unwrap(), 0);
    assert_eq!(live.restore(&save).to_string(), "Unit.mana: property added");
    assert_eq!(live.take_printed(), expected);
}

#[test]
fn what_is_derived_sees_new_values_and_is_seen_by_new_globals() {
    let mut story =
        Story::new("class Unit { var hp = 2; } let unit = new Unit(); @derived var double = unit.hp * 2; /*more*/");
    story.edit_all(&[
        ("hp = 2;", "hp = 2; var most = hp + 1;"),
        ("/*more*/", "var copy = double + 0; @derived var best = unit.most;"),
    ]);
    story.shows(&["copy", "best"], "4 3");
}

#[test]
fn a_value_that_becomes_derived_returns_when_it_no_longer_is() {
    let mut story = Story::new("class Unit { var hp = 2; var most = hp * 2; } let unit = new Unit(most: 9);");
    story.edit_all(&[("var most", "@derived var most"), ("most: 9", "")]);
    story.shows(&["unit.most"], "4");
    story.undo();
    story.shows(&["unit.most"], "9");
}

#[test]
fn a_value_moves_out_of_a_static_struct_and_a_pin_stays_with_a_static() {
    let mut story =
        Story::new("struct Stats { var xp = 0; } class Foe { static var stats: Stats; static var speed = 1; } /*xp*/");
    story.run("Foe.stats.xp = 4; Foe.speed = 2;");
    story.edit_all(&[
        ("static var stats: Stats;", ""),
        ("/*xp*/", r#"@was("Foe.stats.xp") var xp = 0;"#),
        ("= 1", "= 2"),
    ]);
    story.edit("= 2", "= 3");
    story.shows(&["xp", "Foe.speed"], "4 2");
}
