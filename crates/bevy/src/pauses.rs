//! Stops the ticks of an actor that has failed, until the next reload, and those of a behaviour while its entity is `Disabled`.

#![expect(clippy::mutable_key_type, reason = "the hash of a handle never changes")]

use std::collections::HashSet;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bpvm::{Actor, Context, Handle};

use crate::behavior::Instance;

type Actors = HashSet<Handle<Actor>>;

/// The actors that the plugin has paused, by its reason. One that the game had paused already is in neither, so it stays paused.
#[derive(Default)]
pub struct Pauses {
    failed: Actors,
    disabled: Actors,
}

impl Pauses {
    pub fn add_failed(&mut self, cx: &mut Context, actor: Handle<Actor>) {
        if self.pause(cx, &actor) {
            self.failed.insert(actor);
        }
    }

    pub fn forgive_failed(&mut self, cx: &mut Context) {
        let failed = std::mem::take(&mut self.failed);
        self.resume(cx, failed);
    }

    pub fn follow_disabled(&mut self, cx: &mut Context, world: &mut World) {
        let mut query = world.query_filtered::<&Instance, With<Disabled>>();
        let actors = query.iter(world).map(|instance| instance.behavior.upcast());
        let disabled = actors.filter(|actor| self.pause(cx, actor)).collect();
        let were_disabled = std::mem::replace(&mut self.disabled, disabled);
        self.resume(cx, were_disabled);
    }

    fn has_reason(&self, actor: &Handle<Actor>) -> bool {
        self.failed.contains(actor) || self.disabled.contains(actor)
    }

    /// Says whether the pause is the plugin's.
    fn pause(&self, cx: &mut Context, actor: &Handle<Actor>) -> bool {
        (self.has_reason(actor) || !cx.is_paused(actor)) && cx.set_paused(actor, true).is_ok()
    }

    /// Resumes those for which no reason is left.
    fn resume(&self, cx: &mut Context, actors: Actors) {
        for actor in actors.iter().filter(|actor| !self.has_reason(actor)) {
            // It fails only for one that has been destroyed since.
            _ = cx.set_paused(actor, false);
        }
    }
}
