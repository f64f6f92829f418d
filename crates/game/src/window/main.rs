//! The game in a window: `towers [FOLDER]` plays the scripts in the folder, and reloads them when one is saved.

mod overlay;
mod paint;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, iter, process, thread};

use bpvm_game::{FRAME, Game, Input, SCRIPTS};
use macroquad::prelude::*;
use notify::{RecursiveMode, Watcher};

use overlay::Overlay;

const SAVE: &str = "towers.save.json";
/// How long the scripts must be left alone, since an editor may save in several steps.
const QUIET: Duration = Duration::from_millis(80);
/// The most seconds that the world catches up by at once. A slower machine gets a slower game.
const LONGEST_LAG: f64 = 0.1;

fn window() -> Conf {
    Conf {
        window_title: "Towers".into(),
        window_width: 960,
        window_height: 600,
        window_resizable: false,
        sample_count: 4,
        ..Conf::default()
    }
}

#[macroquad::main(window)]
async fn main() {
    let scripts = env::args_os().nth(1).map_or(SCRIPTS.into(), PathBuf::from);
    if let Err(error) = play(&scripts).await {
        eprintln!("error: cannot play {}: {error}", scripts.display());
        process::exit(1);
    }
}

async fn play(scripts: &Path) -> Result<(), Box<dyn Error>> {
    let edits = watch(scripts)?;
    let mut game = Game::new(scripts, SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs())?;
    let mut overlay = Overlay::default();
    let mut lag = 0.0;
    loop {
        if edits.try_iter().count() > 0 {
            game.reload();
        }
        read_input(&mut game);
        lag = LONGEST_LAG.min(lag + f64::from(get_frame_time()));
        while lag >= FRAME {
            game.step();
            lag -= FRAME;
        }
        paint::paint(&game.draw());
        overlay.show(game.notices.drain(..));
        next_frame().await;
    }
}

fn read_input(game: &mut Game) {
    game.send(Input::Point(mouse_position().into()));
    for key in iter::from_fn(get_char_pressed) {
        game.send(Input::Key(key.to_ascii_lowercase()));
    }
    if is_mouse_button_pressed(MouseButton::Left) {
        game.send(Input::Click);
    }
    if is_key_pressed(KeyCode::F5) {
        game.save(Path::new(SAVE));
    }
    if is_key_pressed(KeyCode::F9) {
        game.restore(Path::new(SAVE));
    }
}

/// Gives a message whenever scripts in the folder have been saved.
fn watch(folder: &Path) -> notify::Result<Receiver<()>> {
    let (on_event, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(on_event)?;
    watcher.watch(folder, RecursiveMode::Recursive)?;

    let is_script = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "bps");
    let is_edit = move |event: &notify::Event| !event.kind.is_access() && event.paths.iter().any(is_script);
    let (on_edit, edits) = mpsc::channel();
    thread::spawn(move || {
        let _watching = watcher;
        events.iter().flatten().filter(is_edit).try_for_each(|_| {
            while events.recv_timeout(QUIET).is_ok() {}
            on_edit.send(())
        })
    });
    Ok(edits)
}
