//! The game in a window: `towers [FOLDER]` plays the scripts in the folder, and reloads them when one is saved.

mod overlay;
mod paint;

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, iter, process};

use bpvm_game::{FRAME, Game, Input, SCRIPTS};
use macroquad::prelude::*;
use overlay::Overlay;

const SAVE: &str = "towers.save.json";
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
        eprintln!("{}", error.render(false));
        process::exit(1);
    }
}

async fn play(scripts: &Path) -> bpvm::Result<()> {
    let mut game = Game::new(scripts, SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs())?;
    let mut overlay = Overlay::default();
    let mut lag = 0.0;
    loop {
        game.reload_if_changed();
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
