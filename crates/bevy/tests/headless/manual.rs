//! Keeps the scripts that users are shown true.

use crate::exposed::exposing;
use crate::game::Game;

#[test]
fn the_scripts_in_the_manual_compile_and_run() {
    let blocks = include_str!("../../../../docs/bevy.md").split("```bps,bevy").skip(1);
    let source: String = blocks.map(|rest| rest.split("```").next().unwrap()).collect();
    let mut game = Game::new(exposing(), &source);
    game.spawn("Spinner");
    game.frames(2);
    game.call::<()>("shake");
    assert!(!game.call::<bool>("is_jumping"));
    game.errors(&[]);
}
