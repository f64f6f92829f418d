use std::collections::HashMap;
use std::fs;

use bevy_bpvm::{Script, ScriptPlugin};
use bevy_ecs::prelude::*;
use bevy_math::{Vec3, Vec4};
use bevy_reflect::prelude::*;

use crate::game::{Game, folder_with, plugin};

/// What is left of a life.
#[derive(Component, Reflect, Clone, Debug, PartialEq)]
#[reflect(Default)]
pub struct Health {
    pub points: f32,
    pub most: u8,
}

impl Default for Health {
    fn default() -> Self {
        Self { points: 10.0, most: 10 }
    }
}

#[derive(Component, Reflect)]
pub struct Player;

#[derive(Resource, Reflect, Default, Debug, PartialEq)]
pub struct Score(pub u32);

#[derive(Message, Reflect, Debug, PartialEq)]
pub struct BigHit {
    pub target: Entity,
    pub damage: i32,
}

#[derive(Reflect, Debug, PartialEq)]
enum Order {
    Wait,
    Go(Vec3),
    Follow { leader: Option<Entity>, route: Vec<i32> },
}

#[derive(Component, Reflect, Debug, PartialEq)]
struct Mind {
    orders: Vec<Order>,
    likes: HashMap<String, f32>,
    nickname: Option<String>,
    tint: Vec4,
    unseen: Option<Option<u8>>,
    #[reflect(ignore)]
    cache: u32,
}

pub fn exposing() -> ScriptPlugin {
    plugin().component::<Health>().component::<Player>().resource::<Score>().message::<BigHit>()
}

#[test]
fn a_component_is_read_changed_added_and_removed() {
    let source = r#"
        class Healer extends Behavior {
            override fn tick(dt: float) {
                if let health = entity.health { entity.health = Health(..health, points: min(health.points + 1.0, 3.0)); }
            }
        }
        fn crown() { for it in Health.entities() { it.player = Player(); it.health = none; } }
        fn revive() { Player.entities()[0].health = Health(points: 2.0); }
        fn overflow() { Player.entities()[0].health = Health(most: 256); }"#;
    let mut game = Game::new(exposing(), source);
    let entity = game.world().spawn((Script::new("Healer"), Health { points: 1.0, most: 3 })).id();
    let changed_at = |game: &mut Game| game.world().entity(entity).get_ref::<Health>().unwrap().last_changed();
    game.spawn("Healer");
    game.frames(1);
    let first = changed_at(&mut game);
    game.frames(1);
    let second = changed_at(&mut game);
    game.frames(2);
    assert!(first != second && second == changed_at(&mut game));
    assert_eq!(game.world().get(entity), Some(&Health { points: 3.0, most: 3 }));

    game.call::<()>("crown");
    assert!(game.world().get::<Health>(entity).is_none() && game.world().get::<Player>(entity).is_some());
    game.call::<()>("revive");
    assert!(game.try_call::<()>("overflow").unwrap_err().contains("256"));
    assert_eq!(game.world().get(entity), Some(&Health { points: 2.0, most: 10 }));
    game.errors(&[]);
}

#[test]
fn nested_types_cross_and_what_scripts_cannot_see_is_kept() {
    let source = r#"
        fn think() {
            let it = Mind.entities()[0];
            let mind = it.mind ?? Mind();
            assert_eq(mind.orders[1], Order.Go(Vec3(1, 2, 3)));
            assert_eq(mind.likes["tea"], 0.5);
            it.mind = Mind(..mind, orders: [Order.Follow(it, [7])], likes: ["rain": 1.0], nickname: "Kit");
        }
        fn invent() { Entity.spawn().mind = Mind(); }"#;
    let mut game = Game::new(plugin().component::<Mind>(), source);
    let orders =
        vec![Order::Follow { leader: None, route: vec![1, 2, 3] }, Order::Go(Vec3::new(1.0, 2.0, 3.0)), Order::Wait];
    let (likes, tint) = (HashMap::from([("tea".into(), 0.5)]), Vec4::splat(0.25));
    let entity = game.world().spawn(Mind { orders, likes, nickname: None, tint, unseen: Some(None), cache: 9 }).id();
    game.call::<()>("think");
    let (orders, likes) =
        (vec![Order::Follow { leader: Some(entity), route: vec![7] }], HashMap::from([("rain".into(), 1.0)]));
    let expected = Mind { orders, likes, nickname: Some("Kit".into()), tint, unseen: Some(None), cache: 9 };
    assert_eq!(game.world().get(entity), Some(&expected));
    assert!(game.try_call::<()>("invent").unwrap_err().contains("cannot make a `Mind`"));
}

#[test]
fn resources_are_properties_and_messages_are_events() {
    let source = r#"
        fn on_hit(hit: BigHit) { world().score = Score(world().score._0 + hit.damage); }
        fn main() { world().big_hit.bind(on_hit); }
        fn strike() { BigHit(target: Entity.spawn(), damage: 4).send(); }
        fn score() -> int { return world().score._0; }"#;
    let mut game = Game::new(exposing(), source);
    assert!(game.try_call::<i64>("score").unwrap_err().contains("the world has no `Score`"));
    game.world().init_resource::<Score>();
    game.world().write_message(BigHit { target: Entity::PLACEHOLDER, damage: 3 });
    game.call::<()>("strike");
    assert_eq!(game.world().resource::<Messages<BigHit>>().len(), 2);
    game.frames(3);
    assert_eq!(game.world().resource::<Score>(), &Score(7));
    game.errors(&[]);
}

#[test]
fn the_api_file_is_kept_up_to_date_and_replaces_no_other_file() {
    let folder = folder_with(&[]);
    let path = folder.path().join("api.bps");
    Game::unloaded(folder.clone(), plugin());
    assert!(!fs::read_to_string(&path).unwrap().contains("Health"));
    Game::unloaded(folder.clone(), exposing());
    let api = fs::read_to_string(&path).unwrap();
    assert!(api.contains("/// What is left of a life.\nstruct Health {\n    var points: float = 10.0;"), "{api}");

    fs::write(&path, "// Mine.").unwrap();
    Game::unloaded(folder.clone(), exposing());
    assert_eq!(fs::read_to_string(&path).unwrap(), "// Mine.");
}

#[test]
fn a_type_that_cannot_cross_is_named() {
    #[derive(Component, Reflect)]
    struct Pair(std::ops::Range<u8>);

    Game::unloaded(folder_with(&[]), plugin().component::<Pair>()).errors(&["scripts cannot have `Pair`"]);
}

#[test]
fn messages_wait_for_the_scripts_to_load() {
    let source = "var damage: [int] = [];
                  fn on_hit(hit: BigHit) { damage.push(hit.damage); }
                  fn main() { world().big_hit.bind(on_hit); }";
    let mut game = Game::unloaded(folder_with(&[("main.bps", "fn broken(")]), exposing());
    game.rejection("main.bps");
    for damage in 0..10_002 {
        game.world().write_message(BigHit { target: Entity::PLACEHOLDER, damage });
    }
    game.frames(10);
    game.write("main.bps", source);
    game.reload();
    assert_eq!(game.global::<Vec<i32>>("damage"), Vec::from_iter(2..10_002));
}
