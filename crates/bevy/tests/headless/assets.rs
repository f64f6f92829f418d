use std::io;
use std::sync::Arc;

use bevy_asset::io::Reader;
use bevy_asset::{Asset, AssetApp, AssetLoader, Assets, Handle, LoadContext};
use bevy_bpvm::{restore, save};
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_reflect::prelude::*;
use tempfile::TempDir;

use crate::game::{Game, folder_with, plugin};

#[derive(Asset, TypePath)]
struct Song(String);

#[derive(TypePath)]
struct SongLoader;

#[derive(Component, Reflect)]
struct Singer(Handle<Song>);

impl AssetLoader for SongLoader {
    type Asset = Song;
    type Settings = ();
    type Error = io::Error;

    async fn load(&self, reader: &mut dyn Reader, _: &(), _: &mut LoadContext<'_>) -> io::Result<Song> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        String::from_utf8(bytes).map(Song).map_err(io::Error::other)
    }

    fn extensions(&self) -> &[&str] {
        &["song"]
    }
}

const SOURCE: &str = r#"
    var path = "";
    async fn sing(from: string) { let song = await load_asset(from); Entity.spawn().singer = Singer(song); path = song.path ?? ""; }
    fn good() { async sing("la.song"); }
    fn absent() { async sing("absent.song"); }
    fn outside() { async sing("../la.song"); }
    fn malformed() { async sing("://#"); }
    fn wrong_type() { async sing("main.bps"); }"#;

fn game_in(folder: Arc<TempDir>) -> Game {
    let mut game = Game::unloaded(folder, plugin().component::<Singer>());
    game.app.init_asset::<Song>().register_asset_loader(SongLoader);
    game.loaded()
}

fn new_game() -> Game {
    game_in(folder_with(&[("main.bps", SOURCE), ("la.song", "la la")]))
}

fn song(game: &mut Game) -> Option<String> {
    let world = game.world();
    let singer = world.query::<&Singer>().iter(world).next()?;
    Some(world.resource::<Assets<Song>>().get(&singer.0)?.0.clone())
}

#[test]
fn a_task_awaits_an_asset_and_gives_it_to_a_component() {
    let mut game = new_game();
    game.call::<()>("good");
    game.until(|game| song(game).is_some());
    assert_eq!((song(&mut game).unwrap(), game.global::<String>("path")), ("la la".into(), "la.song".into()));
}

#[test]
fn a_load_that_fails_fails_its_task_with_the_cause() {
    for (function, words) in [("absent", "absent.song"), ("wrong_type", "not of the type")] {
        let mut game = new_game();
        game.call::<()>(function);
        assert!(format!("{:?}", game.next_notice()).contains(words));
    }
    let mut game = new_game();
    assert!(game.try_call::<()>("outside").unwrap_err().contains("outside the folder"));
    assert!(game.try_call::<()>("malformed").unwrap_err().contains("cannot load `://#`"));
}

#[test]
fn an_asset_and_a_wait_for_one_both_survive_a_save() {
    let mut game = new_game();
    game.call::<()>("good");
    let waiting = save(game.world()).unwrap();
    game.until(|game| song(game).is_some());
    for saved in [waiting, save(game.world()).unwrap()] {
        let mut later = game_in(game.folder.clone());
        restore(later.world(), &saved, &mut EntityHashMap::new()).unwrap();
        later.until(|game| song(game).is_some());
        assert_eq!(song(&mut later).unwrap(), "la la");
        later.errors(&[]);
    }
}
