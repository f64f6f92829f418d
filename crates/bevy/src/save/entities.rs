//! Decides which entity of the app stands for each entity of a save.

use std::collections::HashMap;
use std::hash::Hash;
use std::iter::successors;

use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use bpvm::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::behavior::present_name;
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
    /// The bits of the ten numbers of its transform. JSON has no form for NaN.
    transform: Option<[u32; 10]>,
    parent: Option<ScriptEntity>,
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
        for entity in world.query_filtered::<EntityRef, Allow<Disabled>>().iter(world) {
            let (name, script) = (entity.get::<Name>(), entity.get::<Script>());
            let is_spawned_by_script = entity.contains::<SpawnedByScript>();
            let (id, name, class) =
                (ScriptEntity(entity.id()), name.map(Name::to_string), script.map(|it| it.class().into()));
            if name.is_some() || script.is_some() || is_spawned_by_script {
                let transform = entity.get::<Transform>().map(to_bits);
                let parent = entity.get::<ChildOf>().map(|it| ScriptEntity(it.parent()));
                described.push(Description { id, name, class, is_spawned_by_script, transform, parent });
            } else {
                others.push(id);
            }
        }
        described.sort_by_key(|it| it.id.0.index());
        Self { app, described, others }
    }

    /// Gives each class the name that it has now.
    pub fn rename_classes(&mut self, cx: &Context) {
        let mut names: HashMap<String, String> = HashMap::new();
        for class in self.described.iter_mut().filter_map(|it| it.class.as_mut()) {
            *class = names.entry(class.clone()).or_insert_with(|| present_name(cx, class)).clone();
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
        let mut present = SavedEntities::of(cx.state()?, app);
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
            let script = it.class.as_ref().map(Script::new);
            if world.get::<Script>(entity).is_none() {
                insert(world, entity, script);
            } else if script.is_none() {
                remove::<Script>(world, entity);
            }
        }
        self.adopt_spawned(world);
        self.map
    }

    /// An entity that the restore has spawned goes under its parent, to which its transform is relative. The game has put the
    /// others where it wants them.
    fn adopt_spawned(&self, world: &mut World) {
        let spawned: EntityHashSet = self.spawned.iter().copied().collect();
        for it in &self.saved.described {
            let child = self.map.get(&it.id.0).filter(|child| spawned.contains(*child));
            let Some((&child, ScriptEntity(saved_parent))) = child.zip(it.parent) else { continue };
            let Some(&parent) = self.map.get(&saved_parent) else {
                tracing::warn!(
                    "nothing in this app stands for the parent of {child}: give it a unique `Name`, or map it"
                );
                continue;
            };
            // Only a damaged save has a cycle.
            let mut ancestors = successors(Some(parent), |&entity| world.get::<ChildOf>(entity).map(ChildOf::parent));
            if world.get_entity(parent).is_ok() && !ancestors.any(|ancestor| ancestor == child) {
                insert(world, child, Some(ChildOf(parent)));
            }
        }
    }
}

/// An observer of an earlier insertion may have despawned the entity.
fn insert(world: &mut World, entity: Entity, component: Option<impl Component>) {
    if let (Ok(mut entity), Some(component)) = (world.get_entity_mut(entity), component) {
        entity.insert(component);
    }
}

fn remove<T: Component>(world: &mut World, entity: Entity) {
    if let Ok(mut entity) = world.get_entity_mut(entity) {
        entity.remove::<T>();
    }
}

/// Takes those that are `kept` out of the hierarchy under `root`, so that they are not despawned with it.
fn release_descendants(world: &mut World, root: Entity, kept: &EntityHashSet) {
    let mut parents = vec![root];
    while let Some(parent) = parents.pop() {
        for child in world.get::<Children>(parent).map(|children| children.to_vec()).unwrap_or_default() {
            if kept.contains(&child) { remove::<ChildOf>(world, child) } else { parents.push(child) }
        }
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
