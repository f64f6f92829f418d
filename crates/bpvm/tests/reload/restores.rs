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
