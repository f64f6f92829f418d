//! An app over a temporary folder of assets.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::AssetPlugin;
use bevy_bpvm::{Script, ScriptNotice, ScriptPlugin, behavior_of, scripts_are_loaded, with_scripts};
use bevy_ecs::prelude::*;
use bevy_math::Vec3;
use bevy_time::{Fixed, Time, TimePlugin, TimeUpdateStrategy};
use bevy_transform::components::Transform;
use bpvm::FromScript;
use tempfile::TempDir;

pub const FRAME: f64 = 0.125;

pub struct Game {
    pub app: App,
    pub folder: Arc<TempDir>,
    notices: Vec<ScriptNotice>,
}

pub fn plugin() -> ScriptPlugin {
    ScriptPlugin::new("main.bps").fuel(10_000)
}

pub fn folder_with(files: &[(&str, &str)]) -> Arc<TempDir> {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("assets")).unwrap();
    for (path, text) in files {
        let path = folder.path().join("assets").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    Arc::new(folder)
}

pub fn new_app(folder: &Path, plugin: ScriptPlugin) -> App {
    let file_path = folder.join("assets").to_str().unwrap().into();
    let assets = AssetPlugin { file_path, watch_for_changes_override: Some(true), ..AssetPlugin::default() };
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TimePlugin, assets, plugin.api_file(folder.join("api.bps"))));
    app
}

impl Game {
    /// One that has run the frame in which its scripts were loaded.
    pub fn new(plugin: ScriptPlugin, main: &str) -> Self {
        Self::unloaded(folder_with(&[("main.bps", main)]), plugin).loaded()
    }

    pub fn unloaded(folder: Arc<TempDir>, plugin: ScriptPlugin) -> Self {
        let mut app = new_app(folder.path(), plugin);
        app.insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f64(FRAME)));
        app.insert_resource(Time::<Fixed>::from_seconds(FRAME / 2.0));
        let mut game = Self { app, folder, notices: Vec::new() };
        game.collect_notices();
        game
    }

    #[track_caller]
    pub fn loaded(mut self) -> Self {
        self.until(|game| scripts_are_loaded(game.app.world()) || !game.notices.is_empty());
        assert_eq!(self.notices.remove(0), ScriptNotice::Loaded(String::new()));
        self
    }

    pub fn world(&mut self) -> &mut World {
        self.app.world_mut()
    }

    pub fn frames(&mut self, count: usize) {
        for _ in 0..count {
            self.app.update();
            self.collect_notices();
        }
    }

    fn collect_notices(&mut self) {
        self.notices.extend(self.app.world_mut().resource_mut::<Messages<ScriptNotice>>().drain());
    }

    /// Runs frames until something has happened that depends on another thread.
    #[track_caller]
    pub fn until(&mut self, mut has_happened: impl FnMut(&mut Self) -> bool) {
        let started = Instant::now();
        while !has_happened(self) {
            assert!(started.elapsed() < Duration::from_secs(60), "it never happened: {:#?}", self.notices);
            std::thread::sleep(Duration::from_millis(5));
            self.frames(1);
        }
    }

    #[track_caller]
    pub fn next_notice(&mut self) -> ScriptNotice {
        self.until(|game| !game.notices.is_empty());
        self.notices.remove(0)
    }

    /// The report of the next reload.
    #[track_caller]
    pub fn reload(&mut self) -> String {
        match self.next_notice() {
            ScriptNotice::Loaded(report) => report,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub fn rejection(&mut self, words: &str) {
        let notice = self.next_notice();
        assert!(matches!(&notice, ScriptNotice::Rejected(cause) if cause.contains(words)), "{notice:?}");
    }

    /// Asserts that the notices so far are errors with these words, in order.
    #[track_caller]
    pub fn errors(&mut self, expected: &[&str]) {
        self.collect_notices();
        let notices = std::mem::take(&mut self.notices);
        let has_words =
            |(notice, words): (&ScriptNotice, &&str)| matches!(notice, ScriptNotice::Error(it) if it.contains(words));
        assert!(notices.len() == expected.len() && notices.iter().zip(expected).all(has_words), "{notices:#?}");
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("assets").join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub fn spawn(&mut self, class: &str) -> Entity {
        self.world().spawn(Script::new(class)).id()
    }

    pub fn exists(&mut self, entity: Entity) -> bool {
        self.world().get_entity(entity).is_ok()
    }

    pub fn translation(&mut self, entity: Entity) -> Vec3 {
        self.world().get::<Transform>(entity).unwrap().translation
    }

    #[track_caller]
    pub fn get<T: FromScript>(&mut self, entity: Entity, property: &str) -> T {
        let behavior = behavior_of(self.world(), entity).unwrap();
        with_scripts(self.world(), |cx| cx.get(&behavior, property)).unwrap()
    }

    #[track_caller]
    pub fn global<T: FromScript>(&mut self, name: &str) -> T {
        with_scripts(self.world(), |cx| cx.global(name)).unwrap()
    }

    #[track_caller]
    pub fn call<T: FromScript>(&mut self, function: &str) -> T {
        self.try_call(function).unwrap()
    }

    pub fn try_call<T: FromScript>(&mut self, function: &str) -> Result<T, String> {
        with_scripts(self.world(), |cx| cx.call_function(function, ())).map_err(|error| error.render(false))
    }
}
