//! What the game is told of its scripts, and what becomes of a behaviour that fails.

use std::collections::HashSet;

use bevy_ecs::prelude::*;
use bpvm::{Actor, Context, Error};

use crate::pauses::Pauses;
use crate::scripts_are_loaded;

/// News of the scripts. Each goes to Bevy's log, and is a message too, for a game that shows it on the screen.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
pub enum ScriptNotice {
    /// The scripts were loaded or reloaded, with this report. The first is empty.
    Loaded(String),
    /// The scripts cannot be read or do not compile, so the game goes on with those that it had.
    Rejected(String),
    /// A script failed as it ran, or the plugin could not start.
    Error(String),
}

/// The failures since the last reload.
#[derive(Default)]
pub struct Faults {
    /// Where each was. A thousand instances that fail on one line are one fault.
    places: HashSet<String>,
    pub pauses: Pauses,
    pub unannounced: Vec<ScriptNotice>,
}

impl ScriptNotice {
    pub(crate) fn announce(self, world: &mut World) {
        match &self {
            Self::Loaded(report) => tracing::info!("{}", format!("scripts loaded\n{report}").trim_end()),
            Self::Rejected(cause) => {
                let outcome = if scripts_are_loaded(world) {
                    "the edit was refused, and the scripts go on as they were"
                } else {
                    "scripts not loaded"
                };
                tracing::error!("{outcome}\n{cause}");
            }
            Self::Error(cause) => tracing::error!("{cause}"),
        }
        world.write_message(self);
    }
}

impl Faults {
    /// Reports an error unless its like has been, and pauses the actor that it came from.
    pub fn add(&mut self, cx: &mut Context, error: &Error) {
        let place = error.trace().find_map(|frame| frame.location);
        let place = place.map_or_else(|| error.message().into(), |at| format!("{}:{}:{}", at.file, at.line, at.column));
        if self.places.insert(place) {
            self.unannounced.push(ScriptNotice::Error(error.render(false)));
        }
        if let Some(actor) = error.object().and_then(|object| object.cast::<Actor>(cx).ok()) {
            self.pauses.add_failed(cx, actor);
        }
        for other in error.others() {
            self.add(cx, &other);
        }
    }

    pub fn add_all(&mut self, cx: &mut Context, errors: &[Error]) {
        for error in errors {
            self.add(cx, error);
        }
    }

    /// Gives everything that has failed another chance.
    pub fn forgive(&mut self, cx: &mut Context) {
        self.places.clear();
        self.pauses.forgive_failed(cx);
    }
}
