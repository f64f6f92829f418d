//! Saves: what survives, what is refused, and the version 1 fixture, which every later build must go on opening.

use std::io::{self, Write};

use bpvm::ErrorKind;
use bpvm::internal::reinstancer::{MissingGlobals, Save};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value as Json;

use crate::live::{Live, check};
use crate::tasks;

const GAME: &str = include_str!("fixtures/version_1.bps");
/// Never regenerate this. A new format version gets a fixture of its own.
const VERSION_1: &str = include_str!("fixtures/version_1.json");

/// A world that uses every feature of the format, and the program [`GAME`].
fn played() -> Live {
    let earlier = GAME.replace("var note: any;", "var note: any; var gear: Gear; var mood: Mood;");
    let mut live = Live::new(&format!(
        "{earlier} enum Mood {{ Calm, Angry }} struct Gear {{ var parts: [Mood]; }} class Ghost extends Unit {{ var fade = 0; }} var score = 0;"
    ));
    live.run(
        r#"hero = new Unit(name: "Åsa \"the\" \\ \n\u{1F600}", hp: 10, velocity: Vec3(1.0, 0.0, 0.0));
        let boss = new Boss(name: "boss", friend: hero, kind: Ghost, note: Team.Blue);
        step(0.5);
        let ghost = new Ghost(name: "ghost", fade: 3, mood: Mood.Angry, gear: Gear([Mood.Angry]), note: hero);
        hero.friend = boss; hero.on_hit = boss.hit; hero.cache = 9; hero.stats.team = Team.Blue; hero.kind = Boss;
        hero.bag.push("rope"); boss.bag = hero.bag; owners[boss] = hero.bag; owners[ghost] = [];
        let gone = new Unit(); ghost.friend = gone; owners[gone] = []; gone.destroy();
        ints = [-9223372036854775807 - 1, 9223372036854775807, 9007199254740993, 0];
        floats = [INF, -INF, 0.0 / 0.0, -0.0, 0.1, 1.0, 5e-324, 1.7976931348623157e308];
        table = TABLE; scores[Stats(2, Team.Blue)] = ""; chain = Link(Link(Vec2(1.0, 2.0))); ring.push(ring); ring.push("");
        pick = double; score = 12; random();"#,
    );
    live.edit(GAME);
    live.take_printed();
    live
}

/// Checks every part of what [`played`] makes.
#[track_caller]
fn check_opens(save: &str) {
    let mut live = Live::new(GAME);
    assert_eq!(live.restore(save).to_string(), "");
    for (expression, expected) in [
        ("hero.name", "Åsa \"the\" \\  \u{1F600}"),
        ("\"{time()} {frame()} {hero.position} {actors()}\"", "0.5 1 (0.5, 0.0, 0.0) [Unit#1, Boss#2, Unit#3]"),
        ("\"{hero.cache} {hero.stats} {hero.kind} {hero.on_hit(8)}\"", "0 Stats(armor: 1, team: Team.Blue) Boss 42"),
        ("\"{(hero.friend as Unit).friend} {(hero.friend as Unit).note} {pick(4)}\"", "Unit#1 Team.Blue 8"),
        ("ints", "[-9223372036854775808, 9223372036854775807, 9007199254740993, 0]"),
        ("floats", "[inf, -inf, NaN, -0.0, 0.1, 1.0, 5e-324, 1.7976931348623157e308]"),
        (
            "\"{table} {scores} {chain}\"",
            "[1, 2] [Stats(armor: 2, team: Team.Blue): \"\"] Link(next: Link(next: (1.0, 2.0)))",
        ),
        ("new Unit()", "Unit#5"),
    ] {
        assert_eq!(live.show(&[expression]), expected);
    }
    live.run("hero.bag.push(\"lamp\"); (ring[0] as [any]).push(1); step(0.5);");
    assert_eq!(live.take_printed(), ["ghost begins", " begins"]);
    assert_eq!(live.show(&["owners", "ring.len()"]), "[Boss#2: [\"rope\", \"lamp\"], Unit#3: []] 3");
    assert_eq!(live.show(&["random()"]), played().show(&["random()"]));
    assert!(live.vm.global::<bpvm::Array>("table").unwrap().push(&mut live.vm, 3).is_err());

    let later = GAME.replace("var hp = 10;", "var hp = 20; var gear: Gear; var mood: Mood;");
    live.edit(&format!("{later} enum Mood {{ Angry, Calm }} struct Gear {{ var parts: [Mood]; }} class Ghost extends Unit {{ var fade = 0; }} var score = 0;"));
    let ghost = "\"{actors(Ghost)[0].fade} {actors(Ghost)[0].gear} {actors(Ghost)[0].hp} {actors(Boss)[0].kind}\"";
    assert_eq!(live.show(&["hero.hp", "score", ghost]), "10 12 3 Gear(parts: [Mood.Angry]) 20 Ghost");
}

#[test]
fn every_kind_of_value_survives() {
    check_opens(&played().save());
}

#[test]
fn version_1_opens() {
    check_opens(VERSION_1);
}

#[test]
fn saving_what_was_restored_gives_the_same_save() {
    let (save, mut live) = (played().save(), Live::new(GAME));
    live.restore(&save);
    assert_eq!(live.save(), save);
}

#[test]
fn reformatted_save_opens() {
    // This sorts the keys, too.
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Json>(VERSION_1).unwrap()).unwrap();
    check_opens(&format!("\u{feff}{}", pretty.replace("1.0,", "1,").replace('Å', "\\u00c5").replace('\n', "\r\n")));
}

#[test]
fn values_equal_to_their_default_are_left_out() {
    let live = Live::new("class Unit { var hp = 10; var bag = [\"rope\"]; var mana = 1; } let u = new Unit(mana: 2);");
    let save: Json = serde_json::from_str(&live.save()).unwrap();
    assert_eq!(save["objects"][0]["values"], serde_json::json!({ "mana": 2 }));
}

#[test]
fn long_chains_stay_flat() {
    let program = "class Node { var next: Node; } var head: Node; var nested: [any];
        fn length() -> int { var n = 0; var at = head; while at != none { n += 1; at = at.next; } return n; }
        fn depth() -> int { var n = 0; var at = nested; while !at.is_empty() { n += 1; at = at[0] as [any]; } return n; }";
    let mut live = Live::new(program);
    live.run("for i in 0..20000 { head = new Node(next: head); nested = [nested]; }");
    let mut restored = Live::new(program);
    restored.restore(&live.save());
    assert_eq!(restored.show(&["length()", "depth()"]), "20000 20000");
}

#[test]
fn a_long_chain_of_structs_in_any_is_saved_and_converted() {
    let program = |field: &str| {
        format!(
            "struct Link {{ var next: any; {field} var items: [int]; }} var chain: any;
            fn sum() -> int {{
                var total = 0; var at = chain;
                while at != none {{ total += (at as Link).items[0]; at = (at as Link).next; }}
                return total;
            }}"
        )
    };
    let setup = "for i in 1..=5000 { chain = Link(next: chain, items: [i]); }";
    check(&program(""), setup, &program("var added = 1;"), &["sum()"], "12502500");
}

#[test]
fn each_link_of_a_long_chain_is_counted_once() {
    let program = |field: &str| format!("struct Link {{ var next: any; {field} }} var chain: any;");
    let mut live = Live::new(&program("var id = 0;"));
    live.run("for i in 1..=300 { chain = Link(chain, i); }");
    assert_eq!(live.edit(&program("")), "Link.id: field removed\nchain: 300 values parked");
}

#[test]
fn shared_structs_in_any_are_written_once_in_every_generation() {
    let program = "struct Pair { var a: any; var b: any; } var top: any; var holders: [any];
        fn depth(from: any) -> int { var n = 0; var at = from; while at != none { n += 1; at = (at as Pair).b; } return n; }";
    let mut live = Live::new(program);
    live.run("for i in 0..100 { top = Pair(top, top); } for i in 0..100 { holders.push(top); }");
    for _ in 0..4 {
        let save = live.save();
        assert!(save.len() < 12_000, "{} bytes", save.len());
        live.restore(&save);
    }
    assert_eq!(live.show(&["depth(top)", "depth(holders[99])"]), "100 100");
}

#[test]
fn an_array_inside_a_shared_struct_stays_one_array() {
    let program = "struct Bag { var inner: any; var items: [any]; } var a: any; var b: any; var c: any;";
    let setup = "let inner: any = Bag(none, []); a = Bag(inner, []); b = a; c = Bag(inner, [1]);
        (inner as Bag).items.push(c);";
    let mut live = Live::new(program);
    live.run(setup);
    live.restore(&live.save());
    live.run("(a as Bag).items.push(1); ((a as Bag).inner as Bag).items.push(2); (c as Bag).items.push(3);");
    let cycle = "(((b as Bag).inner as Bag).items[0] as Bag).items";
    assert_eq!(live.show(&["(b as Bag).items", "((c as Bag).inner as Bag).items.len()", cycle]), "[1] 2 [1, 3]");
}

#[test]
fn restore_runs_only_on_reloaded_and_the_initializers_of_missing_globals() {
    let program = "fn say(text: string) -> int { print(text); return 1; }
        class Unit extends Actor {
            override fn construct() { say(\"construct\"); }
            override fn on_destroyed() { say(\"destroyed\"); }
            override fn on_reloaded() { say(\"reloaded {self}\"); }
        }
        let units = [new Unit(), new Unit()]; let saved = say(\"saved\"); @transient var cache = say(\"transient\");";
    let save = Live::new(program).save();
    let mut live = Live::new(&format!("{program} var fresh = 5;"));
    live.run("fresh = 6;");
    live.take_printed();
    assert_eq!(live.restore(&save).to_string(), "fresh: global added");
    assert_eq!(live.take_printed(), ["transient", "reloaded Unit#1", "reloaded Unit#2"]);
    assert_eq!(live.show(&["fresh"]), "5");

    live.run("fresh = 7;");
    let (save, machine) = (Save::read(&mut save.as_bytes()).unwrap(), bpvm::internal::machine(&mut live.vm));
    assert!(save.restore(machine, MissingGlobals::Keep, &Default::default()).unwrap().report.is_empty());
    assert_eq!(live.show(&["fresh"]), "7");
}

#[test]
fn refusals_name_their_cause_and_change_nothing() {
    let mut live = played();
    let before = live.save();
    let edited = |from: &str, to: &str| {
        assert!(VERSION_1.contains(from), "{from}");
        VERSION_1.replacen(from, to, 1)
    };
    let mut causes = Vec::new();
    for save in [
        String::new(),
        VERSION_1[..VERSION_1.find("\"objects\"").unwrap()].into(),
        "[1, 2]".into(),
        "hello".into(),
        "[".repeat(100_000),
        edited("\"version\": 1", "\"version\": 3"),
        edited("\"time\":0.5", "\"time\":1.5"),
        edited("\"name\":\"boss\"", "\"name\":7"),
        edited("\"friend\":2", "\"friend\":99"),
        edited("\"team\":\"Blue\"", "\"team\":\"Green\""),
        edited("\"class\":\"Boss\"", "\"class\":\"Nobody\""),
        edited("{\"id\":2,", "{\"id\":1,"),
        edited("{\"name\":\"next\",\"type\":\"any\"}", "{\"name\":\"next\",\"type\":\"Link\"}"),
        edited("[Stats: string]", "[Link: string]"),
    ] {
        let error = live.vm.restore(save.as_bytes()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadSave);
        assert_eq!(live.save(), before);
        causes.push(error.to_string());
    }
    insta::assert_snapshot!(causes.join("\n"));
}

#[test]
fn failing_writer_is_reported() {
    struct Full;
    impl Write for Full {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            Err(io::ErrorKind::StorageFull.into())
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    assert_eq!(played().vm.save(Full).unwrap_err().kind(), ErrorKind::Io(io::ErrorKind::StorageFull));
}

/// Every value in a document, by its JSON pointer.
pub fn pointers(json: &Json, at: String, all: &mut Vec<String>) {
    match json {
        Json::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| pointers(item, format!("{at}/{index}"), all))
        }
        Json::Object(entries) => entries.iter().for_each(|(key, value)| pointers(value, format!("{at}/{key}"), all)),
        _ => {}
    }
    all.push(at);
}

const ARENA: &str = "enum State { Idle, Hunting }
    struct Memory { var seen: [string: int]; var state: State; }
    class Bug extends Pawn {
        var memory: Memory;
        var prey: Bug;
        var act: fn(float);
        event ate(prey: string);
        async fn rest() -> int { await delay(random() * 0.4); return frame(); }
        async fn dream() {
            for who, when in memory.seen.copy() { let woke = await rest(); print(\"{self} dreams of {who} {when} at {woke}\"); }
        }
        async fn live() { while true { let meal = await ate; await async dream(); print(\"{self} digested {meal}\"); } }
        fn envy(prey: string) { print(\"{self} wanted {prey}\"); }
        override fn begin_play() { print(\"{self} hatches\"); act = self.wander; async live(); }
        override fn tick(dt: float) { super.tick(dt); act(dt); }
        fn wander(dt: float) {
            velocity = Vec3(random() - 0.5, random() - 0.5, 0.0);
            prey = actors(Bug)[random_int(0, actors(Bug).len())];
            prey.ate.bind(self.envy);
            memory.seen[\"{prey}\"] = frame();
            if random() < 0.3 { new Bug(position: position); }
            if random() < 0.3 && prey != self { act = self.hunt; memory.state = State.Hunting; }
        }
        fn hunt(dt: float) {
            print(\"{self} at {position} at {time()} after {prey}: {memory}\");
            if prey != none { ate.emit(\"{prey}\"); prey.destroy(); eaten.push(self); }
            act = self.wander;
        }
    }
    let eaten: [Bug] = [];
    let first = [new Bug(), new Bug(), new Bug()];";

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn restoring_at_any_frame_goes_on_as_an_unbroken_run(seed in 0..1000, at in 0..24usize) {
        let frames = |live: &mut Live, count| {
            (0..count).for_each(|_| assert!(live.vm.step(0.1).is_empty()));
            live.take_printed()
        };
        let (mut unbroken, mut resumed) = (Live::new(ARENA), Live::new(ARENA));
        unbroken.run(&format!("seed_random({seed});"));
        frames(&mut unbroken, at);
        resumed.restore(&unbroken.save());
        resumed.take_printed();
        prop_assert_eq!(frames(&mut resumed, 30 - at), frames(&mut unbroken, 30 - at));
        prop_assert_eq!(resumed.save(), unbroken.save());
    }

    /// With the checksum off, values are copied over one another. Each save is refused whole or opens well typed.
    #[test]
    fn no_edit_puts_an_ill_typed_value_in_the_heap(edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 60), has_tasks: bool) {
        let (program, save) = if has_tasks { (tasks::HEIST, tasks::VERSION_1) } else { (GAME, VERSION_1) };
        let (mut original, mut all) = (serde_json::from_str::<Json>(save).unwrap(), Vec::new());
        original["checksum"] = "unchecked".into();
        pointers(&original, String::new(), &mut all);
        let mut live = Live::new(program);
        for [from, to] in edits {
            let (mut save, to) = (original.clone(), to.get(&all));
            // A value of the same JSON kind gets further.
            let kind = |at: &str| original.pointer(at).map(std::mem::discriminant);
            let alike: Vec<_> = all.iter().filter(|at| kind(at) == kind(to)).collect();
            let (Some(place), Some(value)) = (save.pointer_mut(to), original.pointer(alike[from.index(alike.len())])) else { continue };
            *place = value.clone();
            let before = live.save();
            match live.vm.restore(save.to_string().as_bytes()) {
                Ok(_) => {
                    live.verify();
                    // What a task makes of strange values is its own affair, as long as the heap stays sound.
                    (0..3).for_each(|_| _ = live.vm.step(1.0));
                    live.verify();
                }
                Err(_) => prop_assert_eq!(live.save(), before),
            }
        }
    }
}

/// Never regenerate the save.
#[test]
fn version_1_with_components_opens() {
    let program = include_str!("fixtures/version_1_components.bps");
    let mut live = Live::new(program);
    assert_eq!(live.restore(include_str!("fixtures/version_1_components.json")).to_string(), "");
    let walk = ["hero.walk.get_class()", "hero.walk.owner == hero", "hero.walk.curve", "hero.walk.alpha"];
    assert_eq!(live.show(&walk), "Sprinter.walk true 9.0 0.75");
    live.edit(&program.replace("var speed = 4.0;", "var speed = 4.0; component aim: Blend;"));
    assert_eq!(live.show(&["(hero.walk as Fancy).inner.curve", "hero.aim.elapsed"]), "7.0 2.5");
}
