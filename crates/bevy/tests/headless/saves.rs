use bevy_bpvm::{Script, ScriptEntity, restore, save};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_math::Vec3;

use crate::exposed::{BigHit, Health, Player, Score, exposing};
use crate::game::Game;

const SOURCE: &str = r#"
    var seen: [Entity: string] = [:];
    var hits = 0;
    class Hunter extends Behavior {
        var prey: Entity;
        override fn tick(dt: float) { transform.translation.x += 1.0; }
    }
    fn on_hit(hit: BigHit) { hits += hit.damage; }
    fn main() { world().big_hit.bind(on_hit); }
    fn play() {
        let hunter = new Hunter(name: "made");
        let coin = Entity.spawn();
        let dead = Entity.spawn();
        hunter.prey = Entity.named("camp");
        hunter.entity.health = Health(points: 4.0);
        coin.transform = Transform(translation: Vec3(0, 9, 0));
        dead.despawn();
        seen = [coin: "coin", dead: "dead", Player.entities()[0]: "player"];
    }"#;

/// A game with a named entity, a scripted one, and one that has nothing to be known by. Others come first, to move their numbers.
fn new_game(others: usize) -> (Game, [Entity; 3]) {
    let mut game = Game::new(exposing(), SOURCE);
    game.world().init_resource::<Score>();
    for _ in 0..others {
        game.world().spawn(Health::default());
    }
    let entities = [game.world().spawn(Name::new("camp")).id(), game.spawn("Hunter"), game.world().spawn(Player).id()];
    game.frames(1);
    (game, entities)
}

fn seen(game: &mut Game, label: &str) -> Entity {
    let seen: std::collections::HashMap<ScriptEntity, String> = game.global("seen");
    seen.into_iter().find(|(_, it)| it == label).unwrap().0.0
}

fn named(game: &mut Game, name: &str) -> Vec<Entity> {
    let world = game.world();
    world.query::<(Entity, &Name)>().iter(world).filter(|(_, it)| it.as_str() == name).map(|(it, _)| it).collect()
}

fn played() -> (Game, [Entity; 3], String) {
    let (mut game, entities) = new_game(0);
    game.call::<()>("play");
    game.world().insert_resource(Score(12));
    game.frames(2);
    let saved = save(game.world()).unwrap();
    (game, entities, saved)
}

#[test]
fn a_save_restores_into_a_new_app_whose_entities_differ() {
    let (_, [_, _, old_player], saved) = played();
    let (mut game, [camp, hunter, player]) = new_game(5);
    let extra = game.spawn("Hunter");
    game.world().entity_mut(hunter).insert(Health::default());
    let mut map = EntityHashMap::from([(old_player, player)]);
    assert!(restore(game.world(), &saved, &mut map).unwrap().is_empty());

    let [made] = named(&mut game, "made")[..] else { panic!("there should be one") };
    assert_eq!(game.get::<ScriptEntity>(made, "prey").0, camp);
    assert_eq!(game.world().get(made), Some(&Health { points: 4.0, most: 10 }));
    assert!(game.world().get::<Health>(hunter).is_none() && !game.exists(extra));
    assert_eq!(game.world().resource::<Score>(), &Score(12));
    let (coin, dead) = (seen(&mut game, "coin"), seen(&mut game, "dead"));
    assert_eq!((seen(&mut game, "player"), game.translation(coin), game.exists(dead)), (player, Vec3::Y * 9.0, false));

    game.world().write_message(BigHit { target: camp, damage: 2 });
    game.frames(1);
    assert_eq!((game.translation(hunter).x, game.translation(made).x, game.global::<i64>("hits")), (4.0, 3.0, 2));
    game.errors(&[]);
}

#[test]
fn an_entity_that_nothing_stands_for_comes_back_despawned() {
    let (_, _, saved) = played();
    let (mut game, _) = new_game(5);
    restore(game.world(), &saved, &mut EntityHashMap::new()).unwrap();
    let player = seen(&mut game, "player");
    assert!(!game.exists(player) && player != seen(&mut game, "dead"));
}

#[test]
fn in_the_same_app_each_entity_that_is_left_stands_for_itself() {
    let (mut game, [_, hunter, player], saved) = played();
    let made = named(&mut game, "made")[0];
    game.call::<()>("play");
    game.world().despawn(hunter);
    game.frames(5);
    let mut map = EntityHashMap::new();
    restore(game.world(), &saved, &mut map).unwrap();
    assert_eq!((named(&mut game, "made"), seen(&mut game, "player")), (vec![made], player));
    assert_eq!((game.translation(made).x, game.translation(map[&hunter]).x), (2.0, 3.0));
    assert_eq!(game.world().get::<Script>(map[&hunter]).unwrap().class(), "Hunter");
    game.frames(1);
    assert_eq!(game.translation(made).x, 3.0);
    game.errors(&[]);
}

#[test]
fn a_save_that_is_refused_changes_nothing() {
    let (_, _, saved) = played();
    let (mut game, [_, hunter, _]) = new_game(5);
    let count = |game: &mut Game| game.world().query::<Entity>().iter(game.app.world()).count();
    let before = count(&mut game);
    for (damaged, words) in [
        (saved[..saved.len() / 2].into(), "not a whole save"),
        (saved.replace("\"bevy_bpvm\":1", "\"bevy_bpvm\":2"), "version 2"),
        (saved.replace("\"coin\"", "\"cion\""), "damaged"),
    ] {
        let error = restore(game.world(), &damaged, &mut EntityHashMap::new()).unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
    assert_eq!((count(&mut game), game.translation(hunter).x), (before, 1.0));
}

/// The file is a save of `played`. It is never written again, since every later version has to open it.
#[test]
fn a_save_of_version_1_opens() {
    let (mut game, [camp, hunter, _]) = new_game(5);
    assert!(
        restore(game.world(), include_str!("../fixtures/version_1.json"), &mut EntityHashMap::new())
            .unwrap()
            .is_empty()
    );
    let (made, coin) = (named(&mut game, "made")[0], seen(&mut game, "coin"));
    assert_eq!(game.get::<ScriptEntity>(made, "prey").0, camp);
    assert_eq!(game.world().get(made), Some(&Health { points: 4.0, most: 10 }));
    assert_eq!(game.world().resource::<Score>(), &Score(12));
    assert_eq!([hunter, made, coin].map(|it| game.translation(it)), [Vec3::X * 3.0, Vec3::X * 2.0, Vec3::Y * 9.0]);
}
