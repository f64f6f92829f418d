//! The host of an example game, a tower defence. The rules and the looks are all in `scripts/`.
//!
//! This library runs the scripts and knows nothing of graphics: a frame takes [`Input`] and gives a [`Canvas`]. The
//! `towers` binary connects those to a window. Once it has started, no mistake in a script stops the game; it becomes a
//! [`Notice`].

mod canvas;
mod classes;

use std::fs::File;
use std::io::Write;
use std::path::Path;

use bpvm::glam::Vec2;
use bpvm::{Context, Error, FileLoader, Handle, Native, Report, Result, Vm};
pub use canvas::{Canvas, Color, Shape};
pub use classes::{Controller, Sprite};
use tempfile::NamedTempFile;

/// The folder of the game's own scripts.
pub const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts");
/// The seconds in a frame.
pub const FRAME: f64 = 1.0 / 60.0;

/// The calls and loop turns that scripts get for one job, so that an endless loop is an error and not a hang.
const FUEL: u64 = 1_000_000;

pub struct Game {
    pub vm: Vm,
    /// What the player has yet to be told, oldest first.
    pub notices: Vec<Notice>,
}

/// Something that the player did.
#[derive(Clone, Copy)]
pub enum Input {
    Point(Vec2),
    Click,
    Key(char),
}

#[derive(Debug, PartialEq)]
pub enum Notice {
    /// The scripts were loaded, with this report.
    Loaded(String),
    /// The scripts do not compile, so the game goes on with the old ones.
    Rejected(String),
    /// A save or a restore is done.
    Done(String),
    Error(String),
}

impl Game {
    /// Starts the game whose `main.bps` is in the folder.
    pub fn new(scripts: &Path, seed: u64) -> Result<Self> {
        let builder = Vm::builder().loader(FileLoader::confined_to(scripts)).seed(seed).fuel_per_turn(FUEL);
        let builder = builder.class::<Controller>();
        let mut game = Self { vm: canvas::with_drawing(builder).build()?, notices: Vec::new() };
        game.vm.set_fuel(FUEL);
        game.vm.load_file("main.bps")?;
        game.attempt(|vm| vm.call_function("main", ()));
        Ok(game)
    }

    /// Applies the scripts if one has been saved, and calls `main` if no game is under way.
    pub fn reload_if_changed(&mut self) {
        self.vm.set_fuel(FUEL);
        match self.vm.reload_if_changed() {
            Ok(None) => return,
            Ok(Some(report)) => self.announce(Notice::Loaded, "Scripts reloaded", &report),
            Err(error) => return self.notices.push(Notice::Rejected(error.render(false))),
        }
        if self.vm.actors().is_empty() {
            self.attempt(|vm| vm.call_function("main", ()));
        }
    }

    pub fn send(&mut self, input: Input) {
        for controller in self.all::<Controller>() {
            self.attempt(|vm| match input {
                Input::Point(at) => controller.borrow_mut(vm).map(|it| it.cursor = at.extend(0.0).as_dvec3()),
                Input::Click => vm.call(&controller, "on_click", ()),
                Input::Key(key) => vm.call(&controller, "on_key", (key.to_string(),)),
            });
        }
    }

    /// Advances the world by one [`FRAME`].
    pub fn step(&mut self) {
        // Each tick and each task has its own fuel, so one that loops stops no other.
        self.vm.set_fuel(None);
        self.notices.extend(self.vm.step(FRAME).iter().map(Notice::from));
    }

    pub fn draw(&mut self) -> Canvas {
        let mut sprites = self.all::<Sprite>();
        sprites.sort_by_key(|sprite| sprite.borrow(&self.vm).map_or(0, |sprite| sprite.layer));
        let mut canvas = Canvas::default();
        for sprite in sprites {
            self.attempt(|vm| vm.lend(&mut canvas, |vm| vm.call(&sprite, "draw", ())));
        }
        canvas
    }

    /// Writes a save. If that fails, the previous one is still whole.
    pub fn save(&mut self, path: &Path) {
        let write = || -> Result<(), Box<dyn std::error::Error>> {
            let mut json = Vec::new();
            self.vm.save(&mut json)?;
            let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            file.write_all(&json)?;
            file.persist(path)?;
            Ok(())
        };
        self.notices.push(match write() {
            Ok(()) => Notice::Done(format!("Saved to {}", path.display())),
            Err(error) => Notice::Error(format!("cannot save to {}: {error}", path.display())),
        });
    }

    pub fn restore(&mut self, path: &Path) {
        self.vm.set_fuel(FUEL);
        match File::open(path).map_err(Error::new).and_then(|file| self.vm.restore(file)) {
            Ok(report) => self.announce(Notice::Done, "Restored", &report),
            Err(error) => self.notices.push(Notice::Error(format!("cannot restore {}: {error}", path.display()))),
        }
    }

    /// The actors that are a `T`, oldest first.
    pub fn all<T: Native>(&self) -> Vec<Handle<T>> {
        self.vm.actors().iter().filter_map(|actor| actor.cast(&self.vm).ok()).collect()
    }

    fn attempt(&mut self, job: impl FnOnce(&mut Context) -> Result<()>) {
        self.vm.set_fuel(FUEL);
        self.notices.extend(job(&mut self.vm).as_ref().err().map(Notice::from));
    }

    fn announce(&mut self, notice: fn(String) -> Notice, title: &str, report: &Report) {
        self.notices.push(notice(format!("{title}\n{report}").trim_end().into()));
        self.notices.extend(report.errors().iter().map(Notice::from));
    }
}

impl From<&Error> for Notice {
    fn from(error: &Error) -> Self {
        Self::Error(error.render(false))
    }
}
