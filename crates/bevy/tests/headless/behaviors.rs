use bevy_app::AppExit;
use bevy_bpvm::{Script, ScriptEntity, behavior_of, with_scripts};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_input::ButtonInput;
use bevy_input::keyboard::KeyCode;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;

use crate::game::{Game, plugin};

#[test]
fn a_behaviour_moves_and_turns_its_entity() {
    let source = "class Spinner extends Behavior {
        override fn tick(dt: float) {
            transform.rotation = transform.rotation * Quat.from_axis_angle(Vec3.Y, 2.0 * dt);
            transform.translation.x += 8.0 * dt;
        }
    }";
    let mut game = Game::new(plugin(), source);
    let entity = game.world().spawn((Script::new("Spinner"), Transform::from_xyz(10.0, 1.0, 0.0))).id();
    game.frames(4);
    assert_eq!(game.translation(entity), Vec3::new(14.0, 1.0, 0.0));
    assert!(game.world().get::<Transform>(entity).unwrap().rotation.abs_diff_eq(Quat::from_rotation_y(1.0), 1e-6));

    game.world().get_mut::<Transform>(entity).unwrap().translation.x = 0.0;
    game.frames(1);
    assert_eq!(game.translation(entity), Vec3::new(1.0, 1.0, 0.0));
    game.errors(&[]);
}

#[test]
fn a_transform_counts_as_changed_only_if_it_differs() {
    let source = "class Still extends Behavior { override fn tick(dt: float) { transform.translation.x = 0.0; } }
                  class Mover extends Behavior { override fn tick(dt: float) { position.x += 1.0; } }";
    let mut game = Game::new(plugin(), source);
    let entities = [game.spawn("Still"), game.spawn("Mover")];
    let changed_at =
        |game: &mut Game| entities.map(|it| game.world().entity(it).get_ref::<Transform>().unwrap().last_changed());
    game.frames(1);
    let before = changed_at(&mut game);
    game.frames(2);
    let after = changed_at(&mut game);
    assert!(before[0] == after[0] && before[1] != after[1]);
    assert_eq!(game.translation(entities[1]), Vec3::X * 3.0);
}

#[test]
fn fixed_tick_follows_the_fixed_clock() {
    let source = "class Clock extends Behavior {
        var steps = 0; var seconds = 0.0; var frames = 0;
        override fn fixed_tick(dt: float) { steps += 1; seconds += dt; }
        override fn tick(dt: float) { frames += 1; }
    }";
    let mut game = Game::new(plugin(), source);
    let clock = game.spawn("Clock");
    game.frames(8);
    assert_eq!((game.get(clock, "steps"), game.get(clock, "seconds"), game.get(clock, "frames")), (16, 1.0, 8));
}

const MORTAL: &str = r#"
    var log: [string] = [];
    class Mortal extends Behavior {
        override fn tick(dt: float) { log.push("tick " + name); }
        override fn on_destroyed() { log.push("gone " + name); }
    }
    class Killer extends Behavior { override fn tick(dt: float) { Entity.named("a")?.despawn(); } }
    class Quitter extends Mortal { override fn tick(dt: float) { entity.despawn(); } }
    class Stillborn extends Behavior { override fn construct() { destroy(); } }
    fn destroy_a() { Entity.named("a").behavior.destroy(); }
    fn make() -> Entity { return new Mortal(name: "made", position: Vec3(1, 2, 3)).entity; }"#;

fn spawn_named(game: &mut Game, class: &str, name: &'static str) -> Entity {
    game.world().spawn((Script::new(class), Name::new(name))).id()
}

#[test]
fn despawning_and_destroying_each_cause_the_other() {
    let mut game = Game::new(plugin(), MORTAL);
    let (a, b) = (spawn_named(&mut game, "Mortal", "a"), spawn_named(&mut game, "Mortal", "b"));
    let stillborn = game.spawn("Stillborn");
    game.frames(1);
    game.call::<()>("destroy_a");
    assert!(!game.exists(a) && !game.exists(stillborn));
    game.world().despawn(b);
    game.frames(1);
    assert_eq!(game.global::<Vec<String>>("log"), ["tick a", "tick b", "gone a", "gone b"]);
    game.errors(&[]);
}

#[test]
fn what_is_despawned_during_a_tick_gets_no_tick_after_it() {
    let mut game = Game::new(plugin(), MORTAL);
    game.spawn("Killer");
    game.frames(1);
    let (a, child) = (spawn_named(&mut game, "Mortal", "a"), spawn_named(&mut game, "Mortal", "child"));
    let quitter = spawn_named(&mut game, "Quitter", "quitter");
    game.world().entity_mut(a).add_child(child);
    game.frames(2);
    assert_eq!(game.global::<Vec<String>>("log"), ["gone a", "gone child", "gone quitter"]);
    assert!(!game.exists(a) && !game.exists(child) && !game.exists(quitter));
    game.errors(&[]);
}

#[test]
fn removing_or_replacing_the_script_leaves_the_entity() {
    let mut game = Game::new(plugin(), MORTAL);
    let entity = spawn_named(&mut game, "Mortal", "x");
    game.frames(1);
    game.world().entity_mut(entity).insert(Script::new("Mortal"));
    game.frames(1);
    game.world().entity_mut(entity).remove::<Script>();
    game.frames(1);
    assert_eq!(game.global::<Vec<String>>("log"), ["tick x", "gone x", "tick x", "gone x"]);
    assert!(game.exists(entity) && behavior_of(game.world(), entity).is_none());
}

#[test]
fn a_behaviour_that_a_script_creates_gets_an_entity() {
    let mut game = Game::new(plugin(), MORTAL);
    let ScriptEntity(entity) = game.call("make");
    assert_eq!(game.translation(entity), Vec3::new(1.0, 2.0, 3.0));
    assert_eq!(game.world().get::<Name>(entity).unwrap().as_str(), "made");
    assert_eq!(game.world().get::<Script>(entity).unwrap().class(), "Mortal");
}

#[test]
fn a_stale_entity_is_never_another() {
    let source = r#"var old: Entity;
        fn keep() { old = Entity.spawn(); old.name = "old"; old.despawn(); old.despawn(); }
        fn look() -> bool { return old != none && !old.exists && old.name == none && old.behavior == none && old != Entity.spawn(); }
        fn touch() { old.transform = Transform(); }"#;
    let mut game = Game::new(plugin(), source);
    game.call::<()>("keep");
    for _ in 0..1000 {
        game.world().spawn(Name::new("new"));
    }
    assert!(game.call::<bool>("look"));
    assert!(game.try_call::<()>("touch").unwrap_err().contains("has been despawned"));
}

#[test]
fn a_behaviour_that_fails_or_loops_is_reported_once_and_paused_until_a_reload() {
    let source = r#"
        class Broken extends Behavior { var ticks = 0; override fn tick(dt: float) { ticks += 1; assert(false, "broken"); } }
        class Endless extends Behavior { var ticks = 0; override fn tick(dt: float) { ticks += 1; while true { } } }
        class Sound extends Behavior { var ticks = 0; override fn tick(dt: float) { ticks += 1; } }"#;
    let mut game = Game::new(plugin(), source);
    let entities = ["Broken", "Broken", "Endless", "Sound"].map(|class| game.spawn(class));
    game.frames(5);
    game.errors(&["broken", "fuel"]);
    assert_eq!(entities.map(|entity| game.get::<i64>(entity, "ticks")), [1, 1, 1, 5]);

    game.write("main.bps", &source.replace(r#"assert(false, "broken");"#, "").replace("while true { }", ""));
    game.reload();
    game.frames(2);
    assert_eq!(entities[..3].iter().map(|&entity| game.get(entity, "ticks")).collect::<Vec<i64>>(), [4, 4, 4]);
    game.errors(&[]);
}

#[test]
fn a_class_that_cannot_be_attached_is_tried_again_after_a_reload() {
    let mut game = Game::new(plugin(), "class Slow extends Behavior { override fn construct() { while true { } } }");
    let entities = ["Absent", "Absent", "Slow"].map(|class| game.spawn(class));
    game.frames(3);
    game.errors(&["cannot attach `Absent`", "fuel"]);
    assert!(with_scripts(game.world(), |cx| Ok(cx.actors().is_empty())).unwrap());

    game.write("main.bps", "class Slow extends Behavior { } class Absent extends Behavior { }");
    game.reload();
    assert!(entities.iter().all(|&entity| behavior_of(game.world(), entity).is_some()));
}

#[test]
fn scripts_read_the_keyboard_and_can_end_the_game() {
    let source = "fn keys() -> [bool] { return [KeyCode.Space.pressed(), KeyCode.Space.just_pressed(), KeyCode.KeyA.pressed()]; }
                  fn click() -> bool { return MouseButton.Left.pressed(); }
                  fn stop() { quit(); }";
    let mut game = Game::new(plugin(), source);
    game.world().get_resource_or_init::<ButtonInput<KeyCode>>().press(KeyCode::Space);
    assert_eq!(game.call::<Vec<bool>>("keys"), [true, true, false]);
    assert!(!game.call::<bool>("click"));
    game.call::<()>("stop");
    game.frames(1);
    assert_eq!(game.app.should_exit(), Some(AppExit::Success));
}

#[test]
fn a_native_gets_the_world_and_cannot_enter_the_scripts_again() {
    let reenter = |world: &mut World| with_scripts(world, |_| Ok(()));
    let mut game = Game::new(plugin().configure(move |vm| vm.function("reenter", reenter)), "fn go() { reenter(); }");
    assert!(game.try_call::<()>("go").unwrap_err().contains("already running"));
}

#[test]
fn construct_sees_and_changes_the_place_of_its_entity() {
    let source = "class Nudged extends Behavior { override fn construct() { position.x += 1.0; } }
                  class Homed extends Behavior { override fn construct() { position = Vec3(0, 0, 0); } }
                  class Lifted extends Behavior { override fn construct() { transform.translation.y = 1.0; entity.name = \"up\"; } }";
    let mut game = Game::new(plugin(), source);
    let entities = ["Nudged", "Homed", "Lifted"]
        .map(|class| game.world().spawn((Script::new(class), Transform::from_xyz(5.0, 0.0, 0.0))).id());
    game.frames(1);
    assert_eq!(entities.map(|it| game.translation(it)), [Vec3::X * 6.0, Vec3::ZERO, Vec3::new(5.0, 1.0, 0.0)]);
}

#[test]
fn a_behaviour_is_found_by_name_as_soon_as_it_is_made() {
    let source = r#"class Boss extends Behavior { }
                    fn find() -> bool { let boss = new Boss(name: "boss"); return Entity.named("boss")?.behavior == boss; }"#;
    assert!(Game::new(plugin(), source).call::<bool>("find"));
}

#[test]
fn a_failure_in_construct_destroys_only_the_behaviour_that_was_being_made() {
    let source = r#"
        class Shop extends Behavior { event rung(); fn refuse() { assert(false, "closed"); } override fn construct() { rung.bind(refuse); } }
        class Caller extends Behavior { override fn construct() { (Entity.named("shop").behavior as Shop).refuse(); } }
        class Ringer extends Behavior { override fn construct() { (Entity.named("shop").behavior as Shop).rung.emit(); } }
        class Part extends Behavior { override fn construct() { assert(false, "no part"); } }
        class Maker extends Behavior { override fn construct() { new Part(); } }"#;
    let mut game = Game::new(plugin(), source);
    let shop = spawn_named(&mut game, "Shop", "shop");
    game.frames(1);
    let [caller, _, maker] = ["Caller", "Ringer", "Maker"].map(|class| game.spawn(class));
    game.frames(2);
    assert_eq!([shop, caller, maker].map(|it| behavior_of(game.world(), it).is_some()), [true, false, false]);
}

#[test]
fn a_behaviour_may_despawn_its_entity_as_it_is_destroyed() {
    let source = "var ends = 0;
        class Tidy extends Behavior {
            override fn tick(dt: float) { let own = entity; destroy(); assert(own.behavior == none); }
            override fn on_destroyed() { ends += 1; entity.despawn(); }
        }";
    let mut game = Game::new(plugin(), source);
    let entity = game.spawn("Tidy");
    game.frames(2);
    assert_eq!((game.exists(entity), game.global::<i64>("ends")), (false, 1));
    game.errors(&[]);
}

#[test]
fn a_disabled_entity_gets_no_ticks_and_one_that_failed_stays_paused() {
    let source = "class Counter extends Behavior { var count = 0; override fn tick(dt: float) { count += 1; } }
                  class Broken extends Counter { override fn tick(dt: float) { super.tick(dt); assert(false); } }";
    let mut game = Game::new(plugin(), source);
    let entities = [game.spawn("Counter"), game.spawn("Broken")];
    game.frames(1);
    game.errors(&["assert"]);
    for entity in entities {
        game.world().entity_mut(entity).insert(Disabled);
    }
    game.frames(3);
    assert_eq!(entities.map(|it| game.get::<i64>(it, "count")), [1, 1]);
    for entity in entities {
        game.world().entity_mut(entity).remove::<Disabled>();
    }
    game.frames(2);
    assert_eq!(entities.map(|it| game.get::<i64>(it, "count")), [3, 1]);
}

#[test]
fn a_transform_that_a_native_or_an_unnoticed_system_changes_is_kept() {
    let lift =
        |world: &mut World, entity: ScriptEntity| world.get_mut::<Transform>(entity.0).unwrap().translation.y += 1.0;
    let source = "class Lifted extends Behavior { override fn tick(dt: float) { lift(entity); transform.scale.x += 1.0; position.z += 1.0; } }";
    let mut game = Game::new(plugin().configure(move |vm| vm.function("lift", lift)), source);
    let entity = game.spawn("Lifted");
    game.frames(3);
    game.world().get_mut::<Transform>(entity).unwrap().bypass_change_detection().translation.x = 7.0;
    with_scripts(game.world(), |_| Ok(())).unwrap();
    assert_eq!(game.get::<Vec3>(entity, "position"), Vec3::new(7.0, 3.0, 3.0));
    assert_eq!(
        game.world().get(entity),
        Some(&Transform::from_xyz(7.0, 3.0, 3.0).with_scale(Vec3::new(4.0, 1.0, 1.0)))
    );
}

#[test]
fn a_change_straight_after_the_scripts_have_run_is_seen_before_they_next_do() {
    let source = "class Mover extends Behavior { override fn tick(dt: float) { transform.translation.x += 1.0; } }";
    let mut game = Game::new(plugin(), source);
    let entity = game.spawn("Mover");
    game.frames(2);
    for x in [10.0, 20.0] {
        game.world().get_mut::<Transform>(entity).unwrap().translation.x = x;
        assert_eq!(game.get::<Vec3>(entity, "position").x, x);
    }
    game.frames(1);
    assert_eq!(game.translation(entity).x, 21.0);
}

#[test]
fn a_behaviour_that_fails_while_it_is_disabled_stays_paused_until_a_reload() {
    let source = "class Late extends Behavior {
        var count = 0;
        override fn begin_play() { async fail(); }
        override fn tick(dt: float) { count += 1; }
        async fn fail() { await delay(0.25); assert(false); }
    }";
    let mut game = Game::new(plugin(), source);
    let entity = game.spawn("Late");
    game.frames(1);
    game.world().entity_mut(entity).insert(Disabled);
    game.frames(4);
    game.errors(&["assert"]);
    game.world().entity_mut(entity).remove::<Disabled>();
    game.frames(2);
    assert_eq!(game.get::<i64>(entity, "count"), 1);
    game.write("main.bps", &format!("{source} fn more() {{ }}"));
    game.reload();
    assert_eq!(game.get::<i64>(entity, "count"), 2);
}

#[test]
fn reading_the_transform_through_the_entity_changes_nothing() {
    let source = "class Peeker extends Behavior { override fn tick(dt: float) {
        transform.translation.x = 5.0;
        assert(entity.transform.translation.x == 5.0 && position.x == 0.0);
        transform.translation.x = 0.0;
    } }";
    let mut game = Game::new(plugin(), source);
    let entity = game.spawn("Peeker");
    let changed_at = |game: &mut Game| game.world().entity(entity).get_ref::<Transform>().unwrap().last_changed();
    let before = changed_at(&mut game);
    game.frames(2);
    game.errors(&[]);
    assert_eq!(changed_at(&mut game), before);
}

#[test]
fn an_entity_has_no_behaviour_once_that_is_destroyed() {
    let source = r#"class Orc extends Behavior { }
        fn hit_twice() -> bool {
            let orc = new Orc().entity;
            orc.behavior.destroy();
            return orc.exists && orc.behavior == none;
        }"#;
    assert!(Game::new(plugin(), source).call::<bool>("hit_twice"));
}

#[test]
fn scripts_read_and_set_a_parent_and_cannot_make_a_cycle() {
    let source = "var hand: Entity; var sword: Entity;
        fn main() { hand = Entity.spawn(); sword = Entity.spawn(); sword.parent = hand; assert(sword.parent == hand); }
        fn tangle() { hand.parent = sword; }
        fn drop() { sword.parent = none; hand.despawn(); assert(sword.exists && sword.parent == none); }";
    let mut game = Game::new(plugin(), source);
    let [hand, sword] = ["hand", "sword"].map(|name| game.global::<ScriptEntity>(name).0);
    assert_eq!(game.world().get::<Children>(hand).unwrap().to_vec(), [sword]);
    assert!(game.try_call::<()>("tangle").unwrap_err().contains("inside itself"));
    game.call::<()>("drop");
    game.errors(&[]);
}
