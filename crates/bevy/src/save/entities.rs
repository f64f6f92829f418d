//! Decides which entity of the app stands for each entity of a save.

use std::collections::HashMap;

use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use serde::{Deserialize, Serialize};

use crate::entity::SpawnedByScript;
use crate::{Script, ScriptEntity};

/// The entities that existed at a save.
#[derive(Serialize, Deserialize)]
pub struct SavedEntities {
    app: u64,
    /// Those that have a script or a name, or that a script spawned.
    described: Vec<Description>,
    /// The rest. They are listed so that a reference which is lost can be told from one that was already stale.
    others: Vec<ScriptEntity>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    id: ScriptEntity,
    name: Option<String>,
    class: Option<String>,
    is_spawned_by_script: bool,
    /// The bits of the ten numbers of its transform, if it has no behaviour to hold them. JSON has no form for NaN.
    transform: Option<[u32; 10]>,
}

pub struct Mapper<'a> {
    saved: &'a SavedEntities,
    map: EntityHashMap<Entity>,
    existed: EntityHashSet,
    /// What the scripts owned before the restore.
    owned: Vec<Entity>,
    spawned: Vec<Entity>,
}

impl SavedEntities {
    pub fn of(world: &mut World, app: u64) -> Self {
        let (mut described, mut others) = (Vec::new(), Vec::new());
        let mut query =
            world.query::<(Entity, Option<&Name>, Option<&Script>, Has<SpawnedByScript>, Option<&Transform>)>();
        for (entity, name, script, is_spawned_by_script, transform) in query.iter(world) {
            let (id, name, class) =
                (ScriptEntity(entity), name.map(Name::to_string), script.map(|it| it.class().into()));
            if name.is_some() || script.is_some() || is_spawned_by_script {
                let transform = transform.filter(|_| script.is_none()).map(to_bits);
                described.push(Description { id, name, class, is_spawned_by_script, transform });
            } else {
                others.push(id);
            }
        }
        described.sort_by_key(|it| it.id.0.index());
        Self { app, described, others }
    }

    pub fn described(&self) -> impl Iterator<Item = ScriptEntity> {
        self.described.iter().map(|it| it.id)
    }

    fn all(&self) -> impl Iterator<Item = Entity> {
        self.described().chain(self.others.iter().copied()).map(|id| id.0)
    }
}

impl Description {
    /// Whether it comes and goes with the scripts' state.
    fn is_owned(&self) -> bool {
        self.class.is_some() || self.is_spawned_by_script
    }

    fn likeness(&self) -> (Option<&str>, Option<&str>, bool) {
        (self.name.as_deref(), self.class.as_deref(), self.is_spawned_by_script)
    }
}

impl<'a> Mapper<'a> {
    /// Pairs all that it can, and spawns the scripts' own entities that are left.
    pub fn new(world: &mut World, saved: &'a SavedEntities, app: u64, mut map: EntityHashMap<Entity>) -> Self {
        let mut taken: EntityHashSet = map.values().copied().collect();
        let is_same_app = saved.app == app;
        for entity in saved.all().filter(|&entity| is_same_app && world.get_entity(entity).is_ok()) {
            if !map.contains_key(&entity) && taken.insert(entity) {
                map.insert(entity, entity);
            }
        }
        let present = SavedEntities::of(world, app);
        let mut alike: HashMap<_, (Vec<&Description>, Vec<&Description>)> = HashMap::new();
        for it in saved.described.iter().filter(|it| !map.contains_key(&it.id.0)) {
            alike.entry(it.likeness()).or_default().0.push(it);
        }
        // What a script has spawned since may have been given any components, so it stands for nothing else.
        for it in present.described.iter().filter(|it| !taken.contains(&it.id.0) && !it.is_spawned_by_script) {
            alike.entry(it.likeness()).or_default().1.push(it);
        }
        for ((_, class, _), (old, new)) in alike {
            // Entities of one class get all their state from the save. A name alone has to be unique.
            if class.is_some() || (old.len() == 1 && new.len() == 1) {
                map.extend(old.iter().zip(new).map(|(old, new)| (old.id.0, new.id.0)));
            }
        }
        let mut spawned = Vec::new();
        for it in saved.described.iter().filter(|it| it.is_owned()) {
            map.entry(it.id.0).or_insert_with(|| {
                let entity = world.spawn_empty().id();
                spawned.push(entity);
                entity
            });
        }
        let owned = present.described.iter().filter(|it| it.is_owned()).map(|it| it.id.0).collect();
        Self { saved, map, existed: saved.all().collect(), owned, spawned }
    }

    /// One that nothing stands for becomes an entity that has been despawned, and that differs from every other.
    pub fn map(&mut self, world: &mut World, saved: Entity) -> Entity {
        if let Some(&entity) = self.map.get(&saved) {
            return entity;
        }
        if self.existed.contains(&saved) {
            tracing::warn!(
                "nothing in this app stands for the saved entity {saved}: give it a unique `Name`, or map it"
            );
        }
        let entity = world.spawn_empty().id();
        world.despawn(entity);
        entity
    }

    /// Undoes what it has done, because the restore was refused.
    pub fn abandon(self, world: &mut World) {
        for entity in self.spawned {
            _ = world.try_despawn(entity);
        }
    }

    /// Despawns the scripts' entities that the save does not have, and gives the others what it says of them.
    pub fn finish(self, world: &mut World) -> EntityHashMap<Entity> {
        let kept: EntityHashSet = self.map.values().copied().collect();
        for entity in self.owned.into_iter().filter(|entity| !kept.contains(entity)) {
            // It fails for the child of an earlier one.
            _ = world.try_despawn(entity);
        }
        for it in &self.saved.described {
            let Some(&entity) = self.map.get(&it.id.0) else { continue };
            insert(world, entity, it.name.clone().map(Name::new));
            insert(world, entity, it.transform.map(from_bits));
            insert(world, entity, it.is_spawned_by_script.then_some(SpawnedByScript));
            let script = it.class.as_ref().map(Script::new);
            if world.get::<Script>(entity).is_none() {
                insert(world, entity, script);
            } else if script.is_none() {
                world.entity_mut(entity).remove::<Script>();
            }
        }
        self.map
    }
}

/// An observer of an earlier insertion may have despawned the entity.
fn insert(world: &mut World, entity: Entity, component: Option<impl Component>) {
    if let (Ok(mut entity), Some(component)) = (world.get_entity_mut(entity), component) {
        entity.insert(component);
    }
}

fn to_bits(Transform { translation: t, rotation: r, scale: s }: &Transform) -> [u32; 10] {
    [t.x, t.y, t.z, r.x, r.y, r.z, r.w, s.x, s.y, s.z].map(f32::to_bits)
}

fn from_bits(bits: [u32; 10]) -> Transform {
    let numbers = bits.map(f32::from_bits);
    Transform {
        translation: bevy_math::Vec3::from_slice(&numbers[..3]),
        rotation: bevy_math::Quat::from_slice(&numbers[3..7]),
        scale: bevy_math::Vec3::from_slice(&numbers[7..]),
    }
}
