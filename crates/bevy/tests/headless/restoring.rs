//! Restores into a world that has moved on since the save.

use bevy_bpvm::{Script, behavior_of, restore, save};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_transform::components::Transform;

use crate::game::{Game, plugin};

const COUNTER: &str = "class Counter extends Behavior { var count = 0; override fn tick(dt: float) { count += 1; } }";

/// A game with two counters that have counted to 3, and its save.
fn counted() -> (Game, [Entity; 2], String) {
    let mut game = Game::new(plugin(), COUNTER);
    let counters = [game.spawn("Counter"), game.spawn("Counter")];
    game.frames(3);
    let saved = save(game.world()).unwrap();
    (game, counters, saved)
}

fn restore_unmapped(game: &mut Game, saved: &str) -> EntityHashMap<Entity> {
    let mut map = EntityHashMap::new();
    restore(game.world(), saved, &mut map).unwrap();
    map
}

#[test]
fn a_saved_entity_outlives_a_parent_that_is_left_over() {
    let (mut game, [child, grandchild], saved) = counted();
    let (cart, seat) = (game.spawn("Counter"), game.world().spawn_empty().add_child(grandchild).id());
    game.world().entity_mut(cart).add_children(&[child, seat]);
    restore_unmapped(&mut game, &saved);
    assert_eq!([cart, seat, child, grandchild].map(|it| game.exists(it)), [false, false, true, true]);
    assert_eq!([child, grandchild].map(|it| game.get::<i64>(it, "count")), [3, 3]);
}

#[test]
fn a_map_can_be_used_again_after_its_entities_are_despawned() {
    let (mut game, [counter, _], saved) = counted();
    let mut map = restore_unmapped(&mut game, &saved);
    game.world().despawn(counter);
    restore(game.world(), &saved, &mut map).unwrap();
    assert_eq!(game.get::<i64>(map[&counter], "count"), 3);
}

#[test]
fn a_map_that_joins_two_entities_is_refused() {
    let (mut game, [a, b], saved) = counted();
    game.frames(1);
    let error = restore(game.world(), &saved, &mut EntityHashMap::from([(a, a), (b, a)])).unwrap_err();
    assert!(error.message().contains("two saved entities"), "{error}");
    assert_eq!([a, b].map(|it| game.get::<i64>(it, "count")), [4, 4]);
}

#[test]
fn a_name_or_a_script_that_came_after_the_save_is_removed() {
    let (mut game, [counter, _], _) = counted();
    let plain = game.world().spawn_empty().id();
    let saved = save(game.world()).unwrap();
    game.world().entity_mut(counter).insert(Name::new("later"));
    game.world().entity_mut(plain).insert(Script::new("Counter"));
    game.frames(1);
    restore_unmapped(&mut game, &saved);
    game.frames(1);
    assert_eq!((game.world().get::<Name>(counter).cloned(), behavior_of(game.world(), plain)), (None, None));
    assert!(game.exists(plain));
}

#[test]
fn a_disabled_entity_is_saved_and_restored() {
    let (mut game, [counter, _], _) = counted();
    game.world().entity_mut(counter).insert(Disabled);
    let saved = save(game.world()).unwrap();
    restore_unmapped(&mut game, &saved);
    game.world().entity_mut(counter).remove::<Disabled>();
    game.frames(1);
    assert_eq!(game.get::<i64>(counter, "count"), 4);
}

#[test]
fn an_entity_whose_class_is_missing_keeps_its_place() {
    let mut game = Game::new(plugin(), COUNTER);
    let entity = game.world().spawn((Script::new("Absent"), Transform::from_xyz(1.0, 2.0, 3.0))).id();
    let saved = save(game.world()).unwrap();
    game.world().despawn(entity);
    let map = restore_unmapped(&mut game, &saved);
    assert_eq!(game.translation(map[&entity]), Vec3::new(1.0, 2.0, 3.0));
}

#[test]
fn a_named_entity_is_paired_although_its_class_has_been_renamed() {
    let (mut game, [old, _], _) = counted();
    game.world().entity_mut(old).insert(Name::new("clock"));
    let saved = save(game.world()).unwrap();
    let mut game = Game::new(plugin(), &COUNTER.replace("class Counter", r#"@was("Counter") class Tally"#));
    let new = game.world().spawn((Script::new("Tally"), Name::new("clock"))).id();
    assert_eq!(restore_unmapped(&mut game, &saved)[&old], new);
    game.frames(1);
    assert_eq!(game.get::<i64>(new, "count"), 4);
    game.errors(&[]);
}

#[test]
fn a_restored_behaviour_has_the_place_that_on_reloaded_gives_it() {
    let source = "class Lift extends Behavior { override fn on_reloaded() { transform.translation.y = 1.0; } }";
    let mut game = Game::new(plugin(), source);
    let lift = game.world().spawn((Script::new("Lift"), Transform::from_xyz(5.0, 0.0, 0.0))).id();
    let saved = save(game.world()).unwrap();
    game.world().entity_mut(lift).insert(Transform::from_xyz(9.0, 0.0, 0.0));
    restore_unmapped(&mut game, &saved);
    assert_eq!(game.translation(lift), Vec3::new(5.0, 1.0, 0.0));
}

#[test]
fn unnamed_entities_are_paired_by_the_former_name_of_their_class() {
    let (_, old, saved) = counted();
    let mut game = Game::new(plugin(), &COUNTER.replace("class Counter", r#"@was("Counter") class Tally"#));
    let new = [game.spawn("Tally"), game.spawn("Counter")];
    game.frames(1);
    let map = restore_unmapped(&mut game, &saved);
    assert_eq!(old.map(|it| map[&it]), new);
    assert_eq!(new.map(|it| game.get::<i64>(it, "count")), [3, 3]);
    game.errors(&[]);
}

#[test]
fn an_entity_that_a_restore_spawns_goes_under_its_parent() {
    let (mut game, [child, grandchild], _) = counted();
    let cart = game.world().spawn(Name::new("cart")).add_child(child).id();
    game.world().entity_mut(child).add_child(grandchild);
    let saved = save(game.world()).unwrap();
    let mut game = Game::new(plugin(), COUNTER);
    let new_cart = game.world().spawn(Name::new("cart")).id();
    let map = restore_unmapped(&mut game, &saved);
    let parents = [child, grandchild].map(|it| game.world().get::<ChildOf>(map[&it]).map(ChildOf::parent));
    assert_eq!((map[&cart], parents), (new_cart, [Some(new_cart), Some(map[&child])]));
}

#[test]
fn a_restore_puts_back_parents_their_order_and_what_was_disabled() {
    let (mut game, [hero, sword], _) = counted();
    let coins = [(); 3].map(|()| game.spawn("Counter"));
    game.frames(1);
    game.world().entity_mut(hero).add_children(&[coins[2], sword, coins[0], coins[1]]).insert(Disabled);
    let saved = save(game.world()).unwrap();
    game.world().entity_mut(hero).detach_all_children().remove::<Disabled>().insert(ChildOf(sword));
    game.world().entity_mut(sword).insert(Disabled);
    game.world().despawn(coins[0]);
    let map = restore_unmapped(&mut game, &saved);
    assert_eq!(game.world().get::<Children>(hero).unwrap().to_vec(), [coins[2], sword, map[&coins[0]], coins[1]]);
    assert!(game.world().get::<ChildOf>(hero).is_none());
    game.frames(1);
    assert_eq!([hero, sword].map(|it| game.get::<i64>(it, "count")), [4, 5]);
}

#[test]
fn a_save_has_the_name_that_a_class_was_given_while_the_game_ran() {
    let (mut game, old, _) = counted();
    let renamed = COUNTER.replace("Counter", "Tally");
    for source in [format!(r#"@was("Counter") {renamed}"#), renamed.clone()] {
        game.write("main.bps", &source);
        game.reload();
    }
    let saved = save(game.world()).unwrap();
    let mut game = Game::new(plugin(), &renamed);
    let new = [game.spawn("Tally"), game.spawn("Tally")];
    let map = restore_unmapped(&mut game, &saved);
    assert_eq!(old.map(|it| map[&it]), new);
}
