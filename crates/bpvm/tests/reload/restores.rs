//! What a restore does that a reload does not, and what format 2 adds.

use crate::edits::unit;
use crate::live::Live;

#[test]
fn only_plain_tuning_follows_a_changed_default() {
    let program = |n| {
        let members = format!("var gold = {n}; var speed = {n}; var s: S; var bag = [{n}]; var table = [{n}];");
        format!(
            "struct S {{ var xp = {n}; var cap = {n}; }} {} let named = new Unit(speed: 1);
             fn play() -> int {{ u.gold += 1; u.s.xp += 1; u.bag.push(0); return u.table[0]; }}",
            unit(&members)
        )
    };
    let mut restored = Live::new(&program(2));
    let report = restored.restore(&Live::new(&program(1)).save());
    let shown = ["u.gold", "u.speed", "named.speed", "u.s", "u.bag", "u.table"];
    assert_eq!(restored.show(&shown), "1 2 1 S(xp: 1, cap: 2) [1] [2]");
    insta::assert_snapshot!(report);
}

#[test]
fn shared_string_is_written_once() {
    let program = "struct Note { var text = \"\"; } var notes: [Note]; var lines: [string]; var held: [any];";
    let mut live = Live::new(program);
    live.run(
        "let text = \"a line that many hold {1}\";
         for _ in 0..50 { notes.push(Note(text)); lines.push(text); held.push(text); held.push(held.len()); }",
    );
    let save = live.save();
    assert_eq!(save.matches("a line that many hold").count(), 1);
    let mut restored = Live::new(program);
    restored.restore(&save);
    assert_eq!(restored.show(&["notes[49].text == lines[0]", "held[98]"]), "true a line that many hold 1");
    assert_eq!(restored.save(), save);
}

/// Release 0.1.0 saved this after an edit that removed or retyped all but `armor`. `mana` was then assigned.
#[test]
fn what_version_1_parked_returns() {
    let mut live = Live::new(include_str!("fixtures/version_1_parked.bps"));
    live.restore(include_str!("fixtures/version_1_parked.json"));
    let shown =
        ["hero.stats", "hero.hp", "hero.mana", "hero.parked(\"mana\")", "hero.mood", "hero.kind", "hero.bag.gold"];
    assert_eq!(live.show(&shown), "Stats(armor: 2, crit: 7, luck: 0.5) 2.5 4.0 3.5 Mood.Angry Rat 50");
}

#[test]
fn saved_value_that_code_assigns_is_kept_through_a_move_or_a_late_mark() {
    let program =
        |types: &str, members: &str, path: &str| format!("{types} {} fn buy() {{ u.{path} -= 1; }}", unit(members));
    let own = program("", "var gold = 100; var price = 1;", "gold");
    let fields = "@was(\"owner.gold\") var gold = 250; @was(\"owner.price\") var price = 2;";
    for (types, member) in [
        (format!("struct Purse {{ {fields} }}"), "var purse: Purse;"),
        (format!("class Purse extends Component {{ {fields} }}"), "component purse: Purse;"),
    ] {
        let inside = program(&types, member, "purse.gold");
        let [mut moved_in, mut moved_out] = [&inside, &own].map(|program| Live::new(program));
        moved_in.restore(&Live::new(&own).save());
        moved_out.restore(&Live::new(&inside).save());
        assert_eq!(moved_in.show(&["u.purse.gold", "u.purse.price"]), "100 2");
        assert_eq!(moved_out.show(&["u.gold", "u.price"]), "250 1");
    }
    let mut late = Live::new(&program("", "var coins = 250; var cost = 2;", "coins"));
    late.restore(&Live::new(&own).save());
    late.edit(&program("", "@was(\"gold\") var coins = 250; @was(\"price\") var cost = 2;", "coins"));
    assert_eq!(late.show(&["u.coins", "u.cost"]), "100 2");
}

#[test]
fn edited_save_whose_struct_holds_itself_is_refused() {
    let mut live = Live::new("struct A { var x = 0; } var a: A;");
    let sound = live.save();
    let (head, _) = sound.split_once("\"checksum\"").unwrap();
    let field = r#"{"name":"q","type":"int","was":["owner.q"]},{"name":"x","type":"A"}"#;
    let save = head.replace(r#"{"name":"x","type":"int"}"#, field) + "\"checksum\": \"unchecked\" }";
    let refusal = live.vm.restore(save.as_bytes()).unwrap_err();
    assert!(refusal.message().contains("not listed earlier"), "{refusal}");
}

#[test]
fn edited_save_cannot_pass_a_struct_off_as_a_record_of_locals() {
    let mut live = Live::new("struct A { var x = 0; } var a: A;");
    let mut save: serde_json::Value = serde_json::from_str(&live.save()).unwrap();
    save["checksum"] = "unchecked".into();
    save["types"].as_array_mut().unwrap().push(serde_json::json!({ "name": "<locals>" }));
    live.restore(&save.to_string());
    assert_eq!(live.show(&["a"]), "A(x: 0)");
}
