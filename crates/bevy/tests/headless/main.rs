//! The plugin in a real Bevy app with no window, over real asset files that are watched.

mod assets;
mod behaviors;
mod exposed;
mod game;
mod manual;
mod reloading;
mod saves;
mod testing;
