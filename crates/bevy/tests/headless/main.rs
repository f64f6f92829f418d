//! The plugin in a real Bevy app with no window, over real asset files that are watched.

mod assets;
mod behaviors;
mod debugging;
mod exposed;
mod game;
mod manual;
mod real_types;
mod reloading;
mod restoring;
mod saves;
mod testing;
