//! Saves that hold closures, variants, optionals and instances, and that have been edited by hand.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use crate::live::Live;
use crate::saves::pointers;

const GAME: &str = r#"enum Effect { Stun, Damage(amount: int, at: Spot?), All(effects: [Effect]) }
    struct Spot { var x = 0; var tag: string?; fn teller() -> fn() -> string { return || "{self}"; } }
    struct Pair<A, B> { var first: A; var second: B; }
    class Box<T> { var item: T; async fn hold<U>(other: U) { await delay(1.5); print("{item} {other}"); } }
    class Unit {
        static var count = 0;
        var hp = 3;
        event hit(by: int);
        private fn hurt(by: int) { hp -= by; }
        fn setup() {
            var total = 0;
            let list = [1, 2];
            hit.bind(hurt);
            hit.bind(|by| { total += by + list.len() + hp; });
            hit.bind(async |by: int| { for i in 0..9 by 2 { await next_frame(); total += i + hp; } });
            tellers = [|| "{total}", Spot(1, "a").teller()];
            count += 1;
        }
        fn poke() { hit.emit(1); }
    }
    let unit = new Unit(); let box = new Box<[string: fn(int) -> int?]>();
    var tellers: [fn() -> string]; var effects: [Effect]; var maybe: [Pair<int?, Effect>?];
    fn setup() {
        unit.setup(); unit.poke(); async box.hold(Pair(1.5, Effect.Stun));
        effects = [Effect.Damage(2, Spot(3, none)), Effect.All([Effect.Stun])]; maybe = [none, Pair(4, effects[0])];
    }
    fn play() { unit.poke(); for teller in tellers { print(teller()); } print("{effects} {maybe} {Unit.count}"); }"#;

/// A game in which an edit has parked a closure, a variable and a variant's field.
fn played() -> Live {
    let earlier =
        GAME.replace("at: Spot?)", "at: Spot?, crit: bool = true)").replace("\"{total}\"", "\"{total} {list}\"");
    let mut live = Live::new(&earlier.replace("count += 1;", "count += 1; hit.bind(|n| print(list[n]));"));
    live.run("setup(); step(1.0);");
    live.edit(GAME);
    live
}

fn unchecked() -> Json {
    let mut save: Json = serde_json::from_str(&played().save()).unwrap();
    save["checksum"] = "unchecked".into();
    save
}

#[test]
fn a_restored_game_saves_and_goes_on_as_the_original_does() {
    let (mut original, mut restored) = (played(), Live::new(GAME));
    let save = original.save();
    assert_eq!(restored.restore(&save).to_string(), "");
    assert_eq!(restored.save(), save);
    let [original, restored] = [&mut original, &mut restored].map(|live| {
        live.take_printed();
        live.run("step(1.0); play();");
        live.take_printed()
    });
    assert_eq!((original.len(), restored), (4, original));
}

#[test]
fn refusals_name_their_cause() {
    let (sound, mut live) = (unchecked(), Live::new(GAME));
    for (place, value, cause) in [
        ("/closures/0/origin", json!(99), "closure 0: `origin`: expected a position"),
        ("/closures/0/$type", json!("int"), "`int` is not the type of a function"),
        ("/closures/0/$type", json!("int??"), "`int??` is not a type that it declares"),
        ("/origins/0/path", json!([]), "the path to a closure must have"),
        ("/origins/0/path/0/closure", json!(99), "`closure`: expected a position"),
        ("/makers/0/closures/0/statement", json!(99), "`statement`: expected a position"),
        ("/globals/values/tellers/0/closure", json!(99), "expected the number of a closure"),
        ("/globals/values/effects/0", json!("Damage"), "expected a record with the fields of the variant"),
        ("/globals/values/effects/0/$variant", json!("Heal"), "expected a variant of `Effect`"),
    ] {
        let mut save = sound.clone();
        *save.pointer_mut(place).unwrap_or_else(|| panic!("the save lacks {place}")) = value;
        let refusal = live.vm.restore(save.to_string().as_bytes()).unwrap_err();
        assert!(refusal.message().contains(cause), "{place}: {refusal}");
    }
}

#[test]
fn a_variant_that_holds_itself_is_refused() {
    let save = unchecked().to_string().replace(r#""type":"[Effect]""#, r#""type":"Effect?""#);
    let refusal = Live::new(GAME).vm.restore(save.as_bytes()).unwrap_err();
    assert!(refusal.message().contains("which is not listed earlier"), "{refusal}");
}

#[test]
fn a_task_that_awaits_no_handle_goes_on() {
    let source = r#"async fn rest() { await delay(9.0); } async fn watch(t: Task) { await t; print("over"); }"#;
    let mut live = Live::new(source);
    live.run("let t = async rest(); async watch(t);");
    let mut save: Json = serde_json::from_str(&live.save()).unwrap();
    save["checksum"] = "unchecked".into();
    save["tasks"][1].as_object_mut().unwrap().remove("object").unwrap();
    live.restore(&save.to_string());
    live.verify();
    live.restore(&live.save());
    live.edit(&source.replace("over", "done"));
    live.run("step(1.0);");
    assert_eq!(live.take_printed(), ["done"]);
}

proptest! {
    #![proptest_config(Config { cases: 8, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    /// Values are copied over one another. Each save is refused whole, or opens as a sound world that can be saved again.
    #[test]
    fn no_edit_makes_the_heap_unsound(edits in prop::collection::vec(any::<[prop::sample::Index; 2]>(), 50)) {
        let (original, mut all) = (unchecked(), Vec::new());
        pointers(&original, String::new(), &mut all);
        let mut live = Live::new(GAME);
        for [from, to] in edits {
            let (mut save, to) = (original.clone(), to.get(&all));
            // A value of the same JSON kind gets further.
            let kind = |at: &str| original.pointer(at).map(std::mem::discriminant);
            let alike: Vec<_> = all.iter().filter(|at| kind(at) == kind(to)).collect();
            let (Some(place), Some(value)) = (save.pointer_mut(to), original.pointer(alike[from.index(alike.len())])) else { continue };
            *place = value.clone();
            let before = live.save();
            if live.vm.restore(save.to_string().as_bytes()).is_err() {
                prop_assert_eq!(live.save(), before);
                continue;
            }
            // What scripts make of strange values is their own affair.
            _ = live.vm.call_function::<()>("play", ());
            _ = live.vm.step(1.0);
            live.verify();
            live.restore(&live.save());
        }
    }
}
