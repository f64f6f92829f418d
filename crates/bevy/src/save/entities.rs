//! Decides which entity of the app stands for each entity of a save.

use std::collections::HashMap;
use std::hash::Hash;

use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use bpvm::{Class, Context, Error, Result};
use serde::{Deserialize, Serialize};

use super::hierarchy::{Place, places_among_siblings, release_descendants, restore_places};
use crate::behavior::{behavior_of, find_class};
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
    is_disabled: bool,
    /// The bits of the ten numbers of its transform. JSON has no form for NaN.
    transform: Option<[u32; 10]>,
    place: Option<Place>,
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
    pub fn of(cx: &mut Context, app: u64) -> Result<Self> {
        let (mut described, mut others, mut behaviors) = (Vec::new(), Vec::new(), Vec::new());
        let world = cx.state::<World>()?;
        let places = places_among_siblings(world);
        for entity in world.query_filtered::<EntityRef, Allow<Disabled>>().iter(world) {
            let (name, script) = (entity.get::<Name>(), entity.get::<Script>());
            let (id, is_spawned_by_script) = (ScriptEntity(entity.id()), entity.contains::<SpawnedByScript>());
            if name.is_none() && script.is_none() && !is_spawned_by_script {
                others.push(id);
                continue;
            }
            behaviors.push(behavior_of(world, id.0));
            described.push(Description {
                id,
                name: name.map(Name::to_string),
                class: script.map(|it| it.class().into()),
                is_spawned_by_script,
                is_disabled: entity.contains::<Disabled>(),
                transform: entity.get::<Transform>().map(to_bits),
                place: places.get(&id.0).copied(),
            });
        }
        // A `Script` keeps the name that it was made with, and the class may have been renamed since.
        for (class, behavior) in described.iter_mut().map(|it| &mut it.class).zip(behaviors) {
            if let (Some(class), Some(Ok(present))) = (class, behavior.map(|behavior| behavior.class(cx))) {
                *class = present.name().into();
            }
        }
        described.sort_by_key(|it| it.id.0.index());
        Ok(Self { app, described, others })
    }

    /// How a message names a saved entity.
    pub fn label(&self, entity: Entity) -> String {
        let name = self.description(entity).and_then(|it| it.name.as_ref());
        name.map_or_else(|| format!("the entity {entity}"), |name| format!("the entity `{name}`"))
    }

    fn description(&self, entity: Entity) -> Option<&Description> {
        let position = self.described.binary_search_by_key(&entity.index(), |it| it.id.0.index()).ok()?;
        self.described.get(position).filter(|it| it.id.0 == entity)
    }

    /// Gives each class the name that it has now.
    pub fn rename_classes(&mut self, cx: &Context) {
        let mut present: HashMap<String, Option<Class>> = HashMap::new();
        for name in self.described.iter_mut().filter_map(|it| it.class.as_mut()) {
            let find = || find_class(cx, name).and_then(|class| class.get(cx)).ok();
            if let Some(class) = present.entry(name.clone()).or_insert_with(find) {
                *name = class.name().into();
            }
        }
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
}

impl<'a> Mapper<'a> {
    /// Pairs all that it can, and spawns the scripts' own entities that are left.
    pub fn new(cx: &mut Context, saved: &'a SavedEntities, app: u64, mut map: EntityHashMap<Entity>) -> Result<Self> {
        let mut present = SavedEntities::of(cx, app)?;
        present.rename_classes(cx);
        let world = cx.state::<World>()?;
        // The map may be left from an earlier restore.
        map.retain(|_, entity| world.get_entity(*entity).is_ok());
        let mut taken = EntityHashSet::new();
        if let Some(entity) = map.values().find(|&&entity| !taken.insert(entity)) {
            return Err(Error::new(format!("the map has the entity {entity} for two saved entities")));
        }
        let is_same_app = saved.app == app;
        for entity in saved.all().filter(|&entity| is_same_app && world.get_entity(entity).is_ok()) {
            if !map.contains_key(&entity) && taken.insert(entity) {
                map.insert(entity, entity);
            }
        }
        for ((_, class), (old, new)) in unpaired_by(saved, &present, &map, |it| (&it.name, &it.class)) {
            // Entities of one class get all their state from the save. A name alone has to be unique.
            if class.is_some() || (old.len() == 1 && new.len() == 1) {
                map.extend(old.into_iter().zip(new));
            }
        }
        // The game may have given it another class since.
        for ((name, _), (old, new)) in unpaired_by(saved, &present, &map, |it| (&it.name, it.class.is_some())) {
            if let (Some(_), [old], [new]) = (name, &old[..], &new[..]) {
                map.insert(*old, *new);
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
        Ok(Self { saved, map, existed: saved.all().collect(), owned, spawned })
    }

    /// One that nothing stands for becomes an entity that has been despawned, and that differs from every other.
    pub fn map(&mut self, world: &mut World, saved: Entity) -> Entity {
        if let Some(&entity) = self.map.get(&saved) {
            return entity;
        }
        if self.existed.contains(&saved) {
            let is_named = self.saved.description(saved).is_some_and(|it| it.name.is_some());
            let advice = if is_named {
                "no entity, or more than one, has that `Name`"
            } else {
                "give it a unique `Name`, or map it"
            };
            tracing::warn!("nothing in this app stands for {} of the save: {advice}", self.saved.label(saved));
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
        for &entity in self.owned.iter().filter(|&entity| !kept.contains(entity)) {
            release_descendants(world, entity, &kept);
            // It fails for the child of an earlier one.
            _ = world.try_despawn(entity);
        }
        for &entity in self.saved.others.iter().filter_map(|id| self.map.get(&id.0)) {
            remove::<Script>(world, entity);
        }
        for it in &self.saved.described {
            let Some(&entity) = self.map.get(&it.id.0) else { continue };
            match &it.name {
                Some(name) => insert(world, entity, Some(Name::new(name.clone()))),
                None => remove::<Name>(world, entity),
            }
            insert(world, entity, it.transform.map(from_bits));
            insert(world, entity, it.is_spawned_by_script.then_some(SpawnedByScript));
            if it.is_disabled {
                insert(world, entity, Some(Disabled));
            } else {
                remove::<Disabled>(world, entity);
            }
            let script = it.class.as_ref().map(Script::new);
            if world.get::<Script>(entity).is_none() {
                insert(world, entity, script);
            } else if script.is_none() {
                remove::<Script>(world, entity);
            }
        }
        let places = self.saved.described.iter().filter_map(|it| Some((*self.map.get(&it.id.0)?, it.place)));
        restore_places(world, places, &self.map);
        self.map
    }
}

/// An observer of an earlier insertion may have despawned the entity.
pub(super) fn insert(world: &mut World, entity: Entity, component: Option<impl Component>) {
    if let (Ok(mut entity), Some(component)) = (world.get_entity_mut(entity), component) {
        entity.insert(component);
    }
}

pub(super) fn remove<T: Component>(world: &mut World, entity: Entity) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.remove::<T>();
    }
}

/// Groups the saved and the present entities that have yet to be paired. What a script has spawned may have been given any
/// components, so it neither stands for another nor is stood for.
fn unpaired_by<'a, K: Eq + Hash>(
    saved: &'a SavedEntities,
    present: &'a SavedEntities,
    map: &EntityHashMap<Entity>,
    key: impl Fn(&'a Description) -> K,
) -> HashMap<K, (Vec<Entity>, Vec<Entity>)> {
    let taken: EntityHashSet = map.values().copied().collect();
    let mut groups: HashMap<K, (Vec<_>, Vec<_>)> = HashMap::new();
    for it in saved.described.iter().filter(|it| !it.is_spawned_by_script && !map.contains_key(&it.id.0)) {
        groups.entry(key(it)).or_default().0.push(it.id.0);
    }
    for it in present.described.iter().filter(|it| !it.is_spawned_by_script && !taken.contains(&it.id.0)) {
        groups.entry(key(it)).or_default().1.push(it.id.0);
    }
    groups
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
