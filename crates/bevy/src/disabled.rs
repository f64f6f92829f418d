//! Stops the ticks of a behaviour for as long as its entity is `Disabled`.

use std::collections::HashSet;

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bpvm::{Actor, Context, Handle};

use crate::behavior::Instance;

/// The behaviours that are paused for that reason. One that was paused already is not among them, so it stays paused.
#[derive(Default)]
pub struct DisabledBehaviors(HashSet<Handle<Actor>>);

impl DisabledBehaviors {
    pub fn update(&mut self, cx: &mut Context, world: &mut World) {
        let mut query = world.query_filtered::<&Instance, With<Disabled>>();
        let mut still_disabled = HashSet::new();
        for actor in query.iter(world).map(|instance| instance.behavior.upcast::<Actor>()) {
            // Pausing fails only for one that has been destroyed.
            let is_ours = self.0.remove(&actor) || !cx.is_paused(&actor);
            if is_ours && cx.set_paused(&actor, true).is_ok() {
                still_disabled.insert(actor);
            }
        }
        for enabled in std::mem::replace(&mut self.0, still_disabled) {
            _ = cx.set_paused(&enabled, false);
        }
    }
}
