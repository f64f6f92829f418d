//! The game in a window: `towers [--debug] [FOLDER]` plays the scripts in the folder, and reloads them when one is saved.
//! With `--debug`, an editor can attach to it.

mod overlay;
mod paint;

use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, iter, process};

use bpvm::Debugger;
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
    let (flags, folders): (Vec<_>, Vec<_>) = env::args_os().skip(1).partition(|argument| argument == "--debug");
    let scripts = folders.first().map_or(SCRIPTS.into(), PathBuf::from);
    if let Err(error) = play(&scripts, !flags.is_empty()).await {
        eprintln!("{}", error.render(false));
        process::exit(1);
    }
}

async fn play(scripts: &Path, is_debugged: bool) -> bpvm::Result<()> {
    let mut game = Game::new(scripts, SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs())?;
    if is_debugged {
        let token = Debugger::random_token()?;
        let debugger = Debugger::listen(0, &token)?;
        eprintln!("a debugger can attach to port {} with the token {token}", debugger.address().port());
        game.vm.set_debugger(Some(debugger))?;
    }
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
