//! Runs bpvm's scripts in a Bevy game. They are assets, so saving one changes the game as it runs.
//!
//! Add a [`ScriptPlugin`], and give an entity a [`Script`]. The manual is `docs/bevy.md`.

mod api_file;
mod assets;
mod behavior;
mod entity;
mod exposed;
mod faults;
mod input;
mod pauses;
mod plugin;
mod reflect;
mod runtime;
mod save;
mod sources;
mod testing;
mod transforms;

pub use assets::ScriptAsset;
pub use behavior::{Behavior, Script, behavior_of};
pub use bpvm;
pub use entity::ScriptEntity;
pub use faults::ScriptNotice;
pub use plugin::{ScriptPlugin, ScriptSystems};
pub use runtime::{scripts_are_loaded, with_scripts};
pub use save::{restore, save};
pub use sources::ScriptSource;
pub use testing::run_tests;
