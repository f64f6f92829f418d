//! Bevy's own types, and types that are built as its sprites and colours are.

use std::time::Duration;

use bevy_asset::Handle;
use bevy_bpvm::{ScriptSource, restore, save};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_math::{Rect, Vec2};
use bevy_reflect::prelude::*;

use crate::game::{Game, plugin};

#[derive(Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default)]
struct Srgba {
    red: f32,
    alpha: f32,
}

#[derive(Reflect, Clone, Debug, Default, PartialEq)]
enum Color {
    #[default]
    None,
    Srgba(Srgba),
}

#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default)]
struct Sprite {
    image: Handle<ScriptSource>,
    frames: Vec<Handle<ScriptSource>>,
    color: Color,
    custom_size: Option<Vec2>,
    rect: Option<Rect>,
}

#[test]
fn a_sprite_with_the_default_image_is_changed_saved_and_restored() {
    let source = "var image: Asset;
        fn paint() {
            let it = Sprite.entities()[0];
            if let old = it.sprite {
                image = old.image;
                it.sprite = Sprite(..old, frames: [image], color: Color.Srgba(Srgba(red: 1.0)), rect: Rect(max: Vec2(1, 2)));
            }
        }
        fn is_same() -> bool { return Sprite.entities()[0].sprite?.image == image; }";
    let mut game = Game::new(plugin().component::<Sprite>(), source);
    let entity = game.world().spawn((Name::new("hero"), Sprite::default())).id();
    game.call::<()>("paint");
    let saved = save(game.world()).unwrap();
    game.world().entity_mut(entity).remove::<Sprite>();
    restore(game.world(), &saved, &mut EntityHashMap::new()).unwrap();
    let (color, rect) = (Color::Srgba(Srgba { red: 1.0, alpha: 0.0 }), Some(Rect::new(0.0, 0.0, 1.0, 2.0)));
    let expected = Sprite { frames: vec![Handle::default()], color, rect, ..Sprite::default() };
    assert_eq!(game.world().get(entity), Some(&expected));
    assert!(game.call::<bool>("is_same"));
    game.errors(&[]);
}

#[test]
fn the_longest_duration_crosses_both_ways() {
    #[derive(Resource, Reflect, Debug, PartialEq)]
    struct Fuse {
        length: Duration,
        is_lit: bool,
    }

    let source = "fn light() { world().fuse = Fuse(..world().fuse, is_lit: true); }";
    let mut game = Game::new(plugin().resource::<Fuse>(), source);
    game.world().insert_resource(Fuse { length: Duration::MAX, is_lit: false });
    game.call::<()>("light");
    assert_eq!(game.world().resource::<Fuse>(), &Fuse { length: Duration::MAX, is_lit: true });
}

#[test]
fn a_type_or_a_field_may_be_named_as_a_keyword_of_scripts() {
    #[derive(Component, Reflect)]
    struct Class {
        class: u8,
        r#type: u8,
        none: u8,
    }

    let source = "fn make() { Entity.spawn().class_ = Class(class_: 1, type: 2, none_: 3); }";
    let mut game = Game::new(plugin().component::<Class>(), source);
    game.call::<()>("make");
    let world = game.world();
    let hero = world.query::<&Class>().single(world).unwrap();
    assert_eq!((hero.class, hero.r#type, hero.none), (1, 2, 3));
}

#[test]
fn children_can_be_read_and_neither_a_script_nor_a_restore_sets_them() {
    let source = r#"fn count() -> int { return Entity.named("parent").children?._0.len() ?? 0; }
                    fn adopt() { Entity.named("parent").children = Children([Entity.spawn()]); }"#;
    let mut game = Game::new(plugin().component::<Children>(), source);
    let child = game.world().spawn_empty().id();
    game.world().spawn(Name::new("parent")).add_child(child);
    assert_eq!(game.call::<i64>("count"), 1);
    assert!(game.try_call::<()>("adopt").unwrap_err().contains("relationship"));

    let saved = save(game.world()).unwrap();
    game.world().despawn(child);
    restore(game.world(), &saved, &mut EntityHashMap::new()).unwrap();
    assert_eq!(game.call::<i64>("count"), 0);
    game.errors(&[]);
}

#[derive(Component, Reflect, Clone, Debug, Default, PartialEq)]
#[reflect(Default)]
struct Everyday {
    cell: (i32, i32),
    nested: ((u8, u8), Vec<u8>),
    weights: [f32; 3],
    seen: std::collections::HashSet<u32>,
    letter: char,
    label: std::borrow::Cow<'static, str>,
    seed: u64,
}

#[test]
fn tuples_arrays_sets_and_characters_cross_and_are_saved() {
    let source = r#"fn old() -> Everyday { return Entity.named("it").everyday ?? Everyday(); }
        fn change() {
            assert(old().cell._1 == 2 && old().weights[2] == 0.5 && old().seen.len() == 2 && old().label == "one");
            let nested = Tuple_Tuple_u8_u8_End_Vec_u8(Tuple_u8_u8(8, 9), []);
            Entity.named("it").everyday =
                Everyday(..old(), cell: Tuple_i32_i32(3, 4), nested: nested, weights: [1.0, 2.0, 3.0], seen: [2, 7, 7], letter: "é");
        }
        fn too_short() { Entity.named("it").everyday = Everyday(..old(), weights: [1.0]); }"#;
    let new_game = || Game::new(plugin().component::<Everyday>(), source);
    let (seen, nested) = ([1, 2].into(), ((0, 0), vec![5]));
    let first = Everyday { cell: (1, 2), nested, weights: [0.5; 3], seen, letter: 'a', label: "one".into(), seed: 1 };
    let mut game = new_game();
    let entity = game.world().spawn((Name::new("it"), first.clone())).id();
    game.call::<()>("change");
    let error = game.try_call::<()>("too_short").unwrap_err();
    assert!(error.contains("in `Everyday.weights`: the array must have 3 elements, not 1"), "{error}");
    let (seen, nested) = ([2, 7].into(), ((8, 9), Vec::new()));
    let changed = Everyday { cell: (3, 4), nested, weights: [1.0, 2.0, 3.0], seen, letter: 'é', ..first };
    assert_eq!(game.world().get(entity), Some(&changed));

    let (saved, mut later) = (save(game.world()).unwrap(), new_game());
    let bare = later.world().spawn(Name::new("it")).id();
    restore(later.world(), &saved, &mut EntityHashMap::new()).unwrap();
    assert_eq!(later.world().get(bare), Some(&changed));

    game.world().get_mut::<Everyday>(entity).unwrap().seed = u64::MAX;
    let error = save(game.world()).unwrap_err();
    assert!(error.message().contains("the `Everyday` of the entity `it`: in `Everyday.seed`"), "{error}");
}

#[derive(Component, Reflect, Default)]
#[reflect(Default)]
struct Book {
    text: String,
}

#[test]
fn garbage_is_collected_when_a_field_does_not_fit_in_the_heap() {
    let source = r#"fn read_book() -> int { return (Entity.named("it").book ?? Book()).text.len(); }"#;
    let plugin = plugin().component::<Book>().configure(|builder| builder.heap_limit(1_000_000));
    let mut game = Game::new(plugin, source);
    let entity = game.world().spawn(Name::new("it")).id();
    // The first text leaves too little garbage to start a collection, and too much for the second to fit.
    for length in [200_000, 850_000] {
        game.world().entity_mut(entity).insert(Book { text: "a".repeat(length) });
        assert_eq!(game.call::<usize>("read_book"), length);
    }
}
