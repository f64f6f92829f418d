//! Declarations that move into, out of and between modules.

use crate::live::{Live, check};
use crate::renames::through;

/// One of each kind of declaration that holds state. `§` stands before each.
const GAME: &str = "
    §Cold interface Cold { fn chill() -> int; }
    §Stats struct Stats { var armor = 1; }
    §Kind enum Kind { Ice, Snow(depth: int) }
    §Breath class Breath extends Component { var power = 0; }
    §Wolf class Wolf implements Cold {
        static var count = 0;
        private var secret = 0;
        component breath: Breath;
        event howled();
        fn chill() -> int { return secret; }
        private fn whisper() -> int { return secret + 100; }
        fn confide(news: int) -> fn() -> int { secret = news; return whisper; }
        async fn rest(dream: int) { await delay(1.0); gold += dream; }
        async fn show<T>(what: T) { await delay(1.0); shown = \"{what}\"; }
    }
    §Pup class Pup extends Wolf { var secret = 0; fn whisper() -> int { return -1; } }
    §Pool class Pool<T> { var free: [T]; }
    §gold var gold = 0;
    §shown var shown = \"\";
    §hear fn hear() { gold += 1000; }
    §counter fn counter() -> fn() -> int { var n = 0; return || { n += 1; return n; }; }
    §fill fn fill() {
        let pup = new Pup(secret: 2);
        calls = [pup.confide(1), counter()];
        calls[1]();
        pup.breath.power = 3;
        pup.howled.bind(hear);
        async pup.rest(10);
        async pup.show(Kind.Ice);
        Wolf.count = 4;
        gold = 5;
        held = [pup, Stats(6), Kind.Snow(7), new Pool<Cold>(free: [pup])];
    }
    §report fn report() -> string {
        let pup = held[0] as Pup;
        pup.howled.emit();
        step(1.0);
        let pooled = (held[3] as (Pool<Cold>)).free[0] == pup;
        let depth = match held[2] as Kind { Kind.Snow(depth) => depth, _ => 0 };
        return \"{pup.chill()} {pup.secret} {pup.breath.power} {Wolf.count} {gold} {(held[1] as Stats).armor} {depth} {pooled} \"
            + \"{calls[0]()} {calls[1]()} {shown.ends_with(\"Kind.Ice\")}\";
    }";

/// The game in a module or in the root. With `was`, each declaration says that it had its name after that prefix.
fn game(module: &str, was: Option<&str>) -> String {
    let mark = |part: &str| {
        let (name, rest) = part.split_once(' ').unwrap();
        was.map(|prefix| format!("@was(\"{prefix}{name}\") ")).unwrap_or_default() + rest
    };
    let (head, prefix) =
        if module.is_empty() { Default::default() } else { (format!("module {module};"), format!("{module}.")) };
    let root = format!(
        "var held: [any]; var calls: [fn() -> int];
         fn start() {{ {prefix}fill(); }} fn outcome() -> string {{ return {prefix}report(); }}"
    );
    root + &head + &GAME.split('§').skip(1).map(mark).collect::<String>()
}

#[track_caller]
fn keeps_everything(versions: &[(&str, Option<&str>)]) {
    let programs = Vec::from_iter(versions.iter().map(|&(module, was)| game(module, was)));
    let programs = Vec::from_iter(programs.iter().map(String::as_str));
    through("start();", &programs, &["outcome()"], "1 2 3 4 1015 6 7 true 101 2 true");
}

#[test]
fn state_stays_in_a_module_that_is_unchanged() {
    keeps_everything(&[("frost", None), ("frost", None)]);
}

#[test]
fn state_follows_a_move_into_between_and_out_of_modules() {
    keeps_everything(&[("", None), ("frost", Some(""))]);
    keeps_everything(&[("frost", None), ("ember", Some("frost."))]);
    keeps_everything(&[("frost", None), ("", Some("frost."))]);
    keeps_everything(&[("", None), ("frost", Some("")), ("ember", Some("frost.")), ("", Some("ember."))]);
}

#[test]
fn reverting_a_move_brings_state_back_with_or_without_a_mark() {
    keeps_everything(&[("", None), ("frost", Some("")), ("", None)]);
    keeps_everything(&[("", None), ("frost", None), ("", None)]);
    keeps_everything(&[("frost", None), ("ember", Some("frost.")), ("frost", None)]);
    keeps_everything(&[("frost", None), ("", None), ("frost", None)]);
}

#[test]
fn a_late_mark_gives_what_it_would_have_given_in_time() {
    keeps_everything(&[("", None), ("frost", None), ("frost", Some(""))]);
    keeps_everything(&[("frost", None), ("ember", None), ("ember", Some("frost."))]);
    keeps_everything(&[("frost", None), ("", None), ("", Some("frost."))]);
}

#[test]
fn a_bare_mark_looks_in_its_module_and_then_in_the_root_if_that_has_given_the_name_up() {
    let (both, setup) = ("var gold = 0; module frost { var gold = 0; }", "gold = 1; frost.gold = 2;");
    let marked = "module frost { @was(\"gold\") var coins = 0; }";
    check(both, setup, marked, &["frost.coins"], "2");
    check("var gold = 0;", "gold = 1;", marked, &["frost.coins"], "1");
    check("var gold = 0;", "gold = 1;", &format!("var gold = 0; {marked}"), &["gold", "frost.coins"], "1 0");
    check("var gold = 0;", "gold = 1;", "module frost { @was(\"frost.gold\") var coins = 0; }", &["frost.coins"], "0");
    check("module ember { var gold = 0; }", "ember.gold = 1;", marked, &["frost.coins"], "0");
}

#[test]
fn a_root_declaration_that_goes_does_not_replace_what_a_module_has_had_all_along() {
    let module = "var kept: Object; module frost { @was(\"gold\") var coins = 0; @was(\"Idle\") class Nap { } }";
    let (with, edited) = (format!("var gold = 0; class Idle {{ }} {module}"), format!("struct Other {{ }} {module}"));
    let setup = "gold = 1; frost.coins = 2; kept = new Idle();";
    through(setup, &[&with, module, &edited], &["frost.coins", "kept.get_class()"], "2 Object");
    through(setup, &[&with, module, &with], &["gold", "frost.coins", "kept.get_class()"], "1 2 Idle");
}

#[test]
fn a_value_moves_between_a_static_member_or_a_field_and_a_global_of_a_module() {
    let as_static = "module frost { class Wolf { static var count = 0; } }";
    let as_global = "module frost { class Wolf { } @was(\"Wolf.count\") var wolves = 0; }";
    check(as_static, "frost.Wolf.count = 3;", as_global, &["frost.wolves"], "3");
    let gathered = "module frost { class Wolf { @was(\"wolves\") static var count = 0; } }";
    check("module frost { var wolves = 0; }", "frost.wolves = 3;", gathered, &["frost.Wolf.count"], "3");

    let as_field = "module frost { struct Stats { var xp = 0; } var stats = Stats(); }";
    let (unmarked, marked) = ("module frost { var xp = 0; }", "module frost { @was(\"stats.xp\") var xp = 0; }");
    through("frost.stats.xp = 4;", &[as_field, marked], &["frost.xp"], "4");
    through("frost.stats.xp = 4;", &[as_field, unmarked, marked], &["frost.xp"], "4");
    through("frost.stats.xp = 4;", &[as_field, marked, as_field], &["frost.stats.xp"], "4");
}

#[test]
fn a_class_of_static_members_can_become_a_module() {
    let before =
        "class Part extends Component { } class Bank { static var gold = 0; component Vault: Part; } var kept: Object;";
    let after = "module Bank { var gold = 0; class Vault { } } var kept: Object;";
    through(
        "Bank.gold = 9; kept = new Bank();",
        &[before, after],
        &["Bank.gold", "new Bank.Vault().get_class()"],
        "9 Bank.Vault",
    );
    through(
        "Bank.gold = 9; kept = new Bank();",
        &[before, after, before],
        &["Bank.gold", "(kept as Bank).Vault.get_class()"],
        "9 Bank.Vault",
    );
}

#[test]
fn a_move_without_a_mark_gets_a_hint() {
    let mut live =
        Live::new("class Idle { var naps = 0; } async fn nap() { await delay(1.0); } module frost { var gold = 0; }");
    let report = live.edit("module ember { class Idle { var naps = 0; } var gold = 0; }");
    assert!(report.contains("if `ember.Idle` is `Idle` renamed, mark it `@was(\"Idle\")`"), "{report}");
    assert!(report.contains("if `ember.gold` is `frost.gold` renamed, mark it `@was(\"frost.gold\")`"), "{report}");
}

#[test]
fn a_report_does_not_take_a_function_of_a_module_for_a_static_one() {
    let functions = "async fn nap() { await delay(1.0); } fn make() -> fn() { return || { }; }";
    let mut live = Live::new(&format!("var made: fn(); module frost {{ {functions} }}"));
    live.run("async frost.nap(); made = frost.make();");
    let report = live.edit(&format!("var made: fn(); {functions}"));
    assert!(report.contains("`frost.nap` is no longer an `async fn`"), "{report}");
    assert!(report.contains("needs `@was(\"frost.make\")`"), "{report}");
}

#[test]
fn a_race_its_cleanup_and_the_closure_of_a_constant_follow_a_move() {
    let program = |[ask, half]: [&str; 2]| {
        format!(
            "{half} const HALF = |price: int| price / 2;
             {ask} async fn ask() {{ defer {{ log += \"closed\"; }} race {{ await delay(1.0) => {{ log += \"late \"; }} await delay(9.0) => {{ }} }} }}
             fn start() {{ async ask(); sale = HALF; }}"
        )
    };
    let root = "var log = \"\"; var sale: fn(int) -> int; fn later() -> string { step(1.0); return log; }";
    let (before, moved) = (program(["", ""]), program(["@was(\"ask\")", "@was(\"HALF\")"]));
    let (before, after) = (format!("{root} {before}"), format!("{root} module frost; {moved}"));
    through("start();", &[&before, &after], &["later()", "sale(8)"], "late closed 4");
    through("start();", &[&before, &after, &before], &["later()", "sale(8)"], "late closed 4");
}

/// Checks the state after an edit, and that going back to the old text gives what there was.
#[track_caller]
fn there_and_back(setup: &str, [before, after]: [&str; 2], there: (&[&str], &str), back: (&[&str], &str)) {
    through(setup, &[before, after], there.0, there.1);
    through(setup, &[before, after, before], back.0, back.1);
    let edited = format!("struct Unrelated {{ }} {after}");
    through(setup, &[before, after, &edited], there.0, there.1);
    through(setup, &[before, after, &edited, before], back.0, back.1);
}

#[test]
fn a_field_moves_out_of_a_global_that_is_moved_or_renamed_in_the_same_edit() {
    let (before, setup) = ("struct A { var v = 1; var w = 1; } var audio = A();", "audio.v = 7; audio.w = 8;");
    let back = (&["audio.v", "audio.w"][..], "7 8");
    let moved = r#"struct A { var w = 1; } module snd { @was("audio") var audio = A(); @was("audio.v") var v = 1; }"#;
    there_and_back(setup, [before, moved], (&["snd.v", "snd.audio.w"], "7 8"), back);
    for holder in ["audio", "sound"] {
        let renamed =
            format!(r#"struct A {{ var w = 1; }} @was("audio") var sound = A(); @was("{holder}.v") var v = 1;"#);
        there_and_back(setup, [before, &renamed], (&["v", "sound.w"], "7 8"), back);
    }
}

#[test]
fn a_value_moves_into_a_struct_that_is_renamed_in_the_same_edit() {
    let before = "struct A { var w = 1; } var s = A(); var xp = 0;";
    let after = r#"struct A { var w = 1; @was("owner.xp") var xp = 0; } @was("s") var t = A();"#;
    there_and_back("xp = 7; s.w = 8;", [before, after], (&["t.xp", "t.w"], "7 8"), (&["xp", "s.w"], "7 8"));
}

#[test]
fn the_owner_of_a_struct_in_a_module_is_that_module_and_then_the_root() {
    let before = "module m { struct A { var w = 1; } var s = A(); var xp = 0; }";
    let after = r#"module m { struct A { var w = 1; @was("owner.xp") var xp = 0; } var s = A(); }"#;
    there_and_back("m.xp = 7;", [before, after], (&["m.s.xp"], "7"), (&["m.xp"], "7"));

    let [both, root_stays] = [before, after].map(|module| format!("var xp = 0; {module}"));
    let (setup, back) = ("m.xp = 7; xp = 100;", (&["m.xp", "xp"][..], "7 100"));
    there_and_back(setup, [&both, &root_stays], (&["m.s.xp", "xp"], "7 100"), back);
    there_and_back(setup, [&both, after], (&["m.s.xp"], "7"), back);
    through("xp = 100;", &[&both, &root_stays, after], &["m.s.xp"], "0");

    let in_root = "var xp = 0; module m { struct A { var w = 1; } var s = A(); }";
    there_and_back("xp = 100;", [in_root, after], (&["m.s.xp"], "100"), (&["xp"], "100"));
    through("xp = 100;", &[in_root, &root_stays], &["m.s.xp", "xp"], "0 100");
}

#[test]
fn a_qualified_mark_is_not_also_a_path_within_its_module() {
    let holder = "struct P { var gold = 0; } var ember = P();";
    let before = format!("module ember {{ var gold = 0; }} module frost {{ {holder} }}");
    let (setup, back) = ("ember.gold = 7; frost.ember.gold = 99;", (&["ember.gold", "frost.ember.gold"][..], "7 99"));
    let after = format!(r#"module frost {{ {holder} @was("ember.gold") var coins = 0; }}"#);
    there_and_back(setup, [&before, &after], (&["frost.coins", "frost.ember.gold"], "7 99"), back);
    let without_holder = r#"module frost { @was("ember.gold") var coins = 0; }"#;
    there_and_back(setup, [&before, without_holder], (&["frost.coins"], "7"), back);
}

#[test]
fn a_late_mark_finds_a_field_of_a_module_that_is_gone() {
    let before = "module a { struct S { var x = 0; var y = 0; } var s = S(); }";
    let marked = r#"@was("a.s.x") var g = 0;"#;
    through("a.s.x = 5;", &[before, "var g = 0;", marked], &["g"], "5");
    through("a.s.x = 5;", &[before, "module b { var g = 0; }", &format!("module b {{ {marked} }}")], &["b.g"], "5");
}

#[test]
fn a_struct_global_can_become_a_module() {
    let (before, setup) = ("struct Audio { var volume = 1; } var audio = Audio();", "audio.volume = 7;");
    for name in ["level", "volume"] {
        let unmarked = format!("module audio {{ var {name} = 1; }}");
        let marked = format!(r#"module audio {{ @was("audio.volume") var {name} = 1; }}"#);
        let shown = format!("audio.{name}");
        there_and_back(setup, [before, &marked], (&[&shown], "7"), (&["audio.volume"], "7"));
        through(setup, &[before, &marked, &unmarked], &[&shown], "7");
        through(setup, &[before, &unmarked, &marked], &[&shown], "7");
    }
}

#[test]
fn a_rename_in_the_root_wins_over_a_bare_mark_in_a_module() {
    let before = "var gold = 0; class I { } var x: any;";
    let module = r#"module f { @was("gold") var coins = 0; @was("I") class J { } }"#;
    let root = r#"@was("gold") var money = 0; @was("I") class K { } var x: any;"#;
    for after in [format!("{module} {root}"), format!("{root} {module}")] {
        let there = (&["money", "f.coins", "x is K"][..], "5 0 true");
        there_and_back("gold = 5; x = new I();", [before, &after], there, (&["gold", "x is I"], "5 true"));
    }
}

#[test]
fn a_rename_in_the_root_wins_over_a_mark_on_a_static_member_in_a_module() {
    let after = r#"module f { class Bank { @was("gold") static var coins = 0; } } @was("gold") var money = 0;"#;
    there_and_back("gold = 5;", ["var gold = 0;", after], (&["money", "f.Bank.coins"], "5 0"), (&["gold"], "5"));
}

#[test]
fn a_class_that_is_asked_for_by_its_bare_name_is_pointed_to() {
    let live = Live::new("module frost { class Idle { } }");
    let error = live.vm.class("Idle").err().unwrap();
    assert_eq!(error.message(), "there is no class `Idle`: did you mean `frost.Idle`?");
}

#[test]
fn hints_pair_what_has_kept_its_bare_name() {
    let cases = [
        (
            "module a { var gold = 0; var lives = 0; var xp = 0; }",
            "module b { var xp = 0; var level = 0; var gold = 0; }",
            &[("b.gold", "a.gold"), ("b.level", "a.lives"), ("b.xp", "a.xp")][..],
        ),
        (
            "class Idle { } class Flee { }",
            "module ai { class Flee { } class Idle { } }",
            &[("ai.Idle", "Idle"), ("ai.Flee", "Flee")],
        ),
        (
            "class Q { static var made = 0; } var score = 0;",
            "module f { class Q { static var made = 0; } var score = 0; }",
            &[("f.Q", "Q"), ("f.score", "score")],
        ),
        ("var score = 0;", "class Q { static var made = 0; } var points = 0;", &[("points", "score")]),
    ];
    for (before, after, pairs) in cases {
        let report = Live::new(before).edit(after);
        for (new, old) in pairs {
            assert!(report.contains(&format!("if `{new}` is `{old}` renamed")), "{report}");
        }
        assert_eq!(report.matches("renamed, mark it").count(), pairs.len(), "{report}");
    }
}

#[test]
fn a_move_in_two_edits_gets_a_hint() {
    let module = r#"module f { @was("g") var g = 0; @was("Idle") class Idle { } }"#;
    let report = Live::new(&format!("var g = 0; class Idle {{ }} {module}")).edit(module);
    assert!(report.contains("`f.g` takes nothing from `g`, as both were declared at once"), "{report}");
    assert!(report.contains("`f.Idle` takes nothing from `Idle`"), "{report}");
}

#[test]
fn a_waiting_function_that_moves_neither_skips_nor_replays_a_call_that_is_now_spelled_as_another_was() {
    let intros = r#"var log = "";
        module frost { async fn intro() { await delay(1.0); log += "frost "; } }
        module sun { async fn intro() { await delay(1.0); log += "sun "; } }"#;
    let orders = [
        ("await intro(); await sun.intro();", "await frost.intro(); await intro();", "frost sun end"),
        ("await sun.intro(); await intro();", "await intro(); await frost.intro();", "sun frost end"),
    ];
    for (old, new, expected) in orders {
        let before = format!(r#"{intros} module frost {{ async fn day() {{ {old} log += "end"; }} }}"#);
        let after = format!(
            r#"{intros} module sun {{ @was("frost.day") async fn day() {{ {new} log += "end"; }} }}
            fn finish() -> string {{ for i in 0..4 {{ step(1.0); }} return log; }}"#
        );
        for setup in ["async frost.day();", "async frost.day(); step(1.0);"] {
            through(setup, &[&before, &after], &["finish()"], expected);
        }
    }
}
