//! Saves and restores who is whose child. A transform is relative to the parent, so it means nothing without that.

use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use serde::{Deserialize, Serialize};

use super::entities::{insert, remove};
use crate::ScriptEntity;
use crate::entity::can_adopt;

/// Where a child is.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Place {
    parent: ScriptEntity,
    /// Among its siblings.
    position: usize,
}

pub fn places_among_siblings(world: &mut World) -> EntityHashMap<Place> {
    let mut places = EntityHashMap::new();
    for (parent, children) in world.query_filtered::<(Entity, &Children), Allow<Disabled>>().iter(world) {
        for (position, child) in children.iter().enumerate() {
            places.insert(child, Place { parent: ScriptEntity(parent), position });
        }
    }
    places
}

/// Puts each entity of this app under the one that stands for its saved parent, or under none. If nothing stands for that parent,
/// it stays where the game has put it.
pub fn restore_places(
    world: &mut World,
    places: impl Iterator<Item = (Entity, Option<Place>)>,
    map: &EntityHashMap<Entity>,
) {
    let mut adoptions = Vec::new();
    for (child, place) in places {
        let present = world.get::<ChildOf>(child).map(ChildOf::parent);
        match place.map(|place| (place.position, map.get(&place.parent.0).copied())) {
            None => remove::<ChildOf>(world, child),
            Some((position, Some(parent))) if present != Some(parent) => {
                // All leave their parents before any joins one, or two that change places would make a cycle.
                remove::<ChildOf>(world, child);
                adoptions.push((position, child, parent));
            }
            Some((_, None)) if present.is_none() => {
                tracing::warn!(
                    "nothing in this app stands for the parent of {child}: give it a unique `Name`, or map it"
                );
            }
            Some(_) => {}
        }
    }
    adoptions.sort_by_key(|&(position, ..)| position);
    for (_, child, parent) in adoptions {
        if can_adopt(world, parent, child) {
            insert(world, child, Some(ChildOf(parent)));
        } else {
            tracing::warn!("{child} cannot go back under {parent}, which is gone or is now inside it");
        }
    }
}

/// Takes those that are `kept` out of the hierarchy under `root`, so that they are not despawned with it.
pub fn release_descendants(world: &mut World, root: Entity, kept: &EntityHashSet) {
    let mut parents = vec![root];
    while let Some(parent) = parents.pop() {
        for child in world.get::<Children>(parent).map(|children| children.to_vec()).unwrap_or_default() {
            if kept.contains(&child) { remove::<ChildOf>(world, child) } else { parents.push(child) }
        }
    }
}
