//! Saves the scripts together with what they can see of the world, and restores them into this app or another.

mod entities;
mod hierarchy;

use std::any::Any;
use std::collections::{HashMap, HashSet};

use bevy_asset::AssetServer;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bpvm::{ArrayOf, Builder, Context, Error, Report, Result, Value};
use entities::{Mapper, SavedEntities};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::exposed::{Exposed, Kind};
use crate::runtime::{State, limited, run_loaded};
use crate::{ScriptAsset, ScriptEntity, behavior};

const VERSION: u32 = 1;
const SNAPSHOT: &str = "BevySnapshot";

#[derive(Serialize, Deserialize)]
struct Save<'a> {
    bevy_bpvm: u32,
    entities: SavedEntities,
    /// The types that were exposed. An entity is known to have had no component only of these.
    types: Vec<String>,
    /// The VM's own save.
    #[serde(borrow)]
    scripts: &'a RawValue,
}

/// What a save of any version begins with.
#[derive(Deserialize)]
struct Version {
    bevy_bpvm: u32,
}

/// Holds components and resources as script values while a save is written or restored. That way they migrate as any other value
/// does, and the entities and assets in them are mapped.
#[derive(Default, bpvm::Native)]
#[bpvm(name = "BevySnapshot", shared(#[bpvm(private)] values: ArrayOf<SavedValue>))]
struct Snapshot {}

/// A component, or without an owner a resource, in a save.
#[derive(Default, bpvm::ScriptType)]
#[bpvm(name = "BevySavedValue")]
struct SavedValue {
    owner: Option<ScriptEntity>,
    type_name: String,
    value: Value,
}

pub(crate) fn define(builder: Builder) -> Builder {
    builder.class::<Snapshot>()
}

/// Saves the scripts' state, the exposed resources, and the exposed components of each entity that has a [`Script`](crate::Script)
/// or a `Name` or that a script spawned. It gives JSON.
pub fn save(world: &mut World) -> Result<String> {
    run_loaded(world, |cx, state| {
        behavior::link_new(cx)?;
        let entities = SavedEntities::of(cx, state.app_id)?;
        let (values, snapshot) = (gather(cx, &mut state.exposed, &entities)?, cx.create(SNAPSHOT)?);
        cx.set(&snapshot, Snapshot::VALUES.name(), values)?;
        cx.set_named(SNAPSHOT, Some(&snapshot))?;
        let mut scripts = Vec::new();
        let written = cx.save(&mut scripts);
        cx.set_named(SNAPSHOT, None)?;
        written?;
        let types = state.exposed.iter().map(|it| it.name.clone()).collect();
        let scripts = serde_json::from_slice(&scripts).map_err(Error::new)?;
        serde_json::to_string(&Save { bevy_bpvm: VERSION, entities, types, scripts }).map_err(Error::new)
    })
}

/// Restores a [`save`], by the rules of a reload if the scripts have changed. If it is refused, nothing changes.
///
/// `map` has the entities of this app that stand for saved ones, where the game knows them, as it does after loading a scene. It
/// may be empty. The restore adds every other entity that it has paired or spawned.
pub fn restore(world: &mut World, save: &str, map: &mut EntityHashMap<Entity>) -> Result<Report> {
    let mut save = parse(save)?;
    run_loaded(world, |cx, state| {
        save.entities.rename_classes(cx);
        let mut mapper = Mapper::new(cx, &save.entities, state.app_id, map.clone())?;
        let map_value = |cx: &mut Context, value: &mut dyn Any| {
            let world = cx.state::<World>()?;
            if let Some(entity) = value.downcast_mut::<ScriptEntity>() {
                entity.0 = mapper.map(world, entity.0);
            }
            value
                .downcast_mut::<ScriptAsset>()
                .map_or(Ok(()), |it| it.load_after_restore(world.resource::<AssetServer>()))
        };
        match limited(cx, state.job_fuel(), |cx| cx.restore_mapping(save.scripts.get().as_bytes(), map_value)) {
            Ok(report) => {
                *map = mapper.finish(cx.state()?);
                settle(cx, state, &save, map)?;
                state.faults.add_all(cx, report.errors());
                Ok(report)
            }
            Err(error) => {
                mapper.abandon(cx.state()?);
                Err(error)
            }
        }
    })
}

fn parse(text: &str) -> Result<Save<'_>> {
    let text = text.trim_start_matches('\u{feff}');
    let damaged = |cause| Error::new(format!("this is not a whole save of `bevy_bpvm`: {cause}"));
    match serde_json::from_str::<Version>(text).map_err(damaged)?.bevy_bpvm {
        VERSION => serde_json::from_str(text).map_err(damaged),
        other => Err(Error::new(format!("the save has version {other}, and this `bevy_bpvm` reads version {VERSION}"))),
    }
}

fn gather(cx: &mut Context, exposed: &mut [Exposed], entities: &SavedEntities) -> Result<Vec<SavedValue>> {
    let mut values = Vec::new();
    for it in &*exposed {
        let saved = |owner, value| SavedValue { owner, type_name: it.name.clone(), value };
        match it.kind {
            Kind::Component { get, .. } => {
                for entity in entities.described() {
                    let refuse = |cause: Error| {
                        cause.context(format_args!("cannot save the `{}` of {}", it.name, entities.label(entity.0)))
                    };
                    values.push(saved(Some(entity), get(cx, entity.0).map_err(refuse)?));
                }
            }
            Kind::Resource { get, .. } => values.push(saved(None, get(cx)?)),
            Kind::Message => {}
        }
    }
    values.retain(|saved| !matches!(saved.value, Value::None));
    for it in exposed.iter_mut().filter(|it| !it.unseen_fields.is_empty()) {
        if values.iter().any(|saved| saved.type_name == it.name) {
            // Once is enough, since a game may save often.
            let fields = std::mem::take(&mut it.unseen_fields).join("`, `");
            tracing::warn!(
                "saves leave out these fields of `{}`, whose types cannot cross to scripts: `{fields}`",
                it.name
            );
        }
    }
    Ok(values)
}

/// Makes the world agree with scripts that have just been restored.
fn settle(cx: &mut Context, state: &mut State, save: &Save<'_>, map: &EntityHashMap<Entity>) -> Result<()> {
    state.faults.forgive(cx);
    state.should_call_main = false;
    behavior::relink_after_restore(cx)?;

    let snapshot = cx.named(SNAPSHOT).ok_or_else(|| Error::new("the save has lost its components"))?;
    let values: Vec<SavedValue> = cx.get(&snapshot, Snapshot::VALUES.name())?;
    cx.set_named(SNAPSHOT, None)?;
    let mut values: HashMap<_, _> = values.into_iter().map(|it| ((it.owner, it.type_name), it.value)).collect();
    let (types, world): (HashSet<_>, &World) = (save.types.iter().collect(), cx.state()?);
    let owners = save.entities.described().filter_map(|saved| map.get(&saved.0).copied());
    let owners: Vec<Entity> = owners.filter(|&entity| world.get_entity(entity).is_ok()).collect();

    let mut errors = Vec::new();
    for it in state.exposed.iter().filter(|it| types.contains(&it.name)) {
        let mut take = |owner| values.remove(&(owner, it.name.clone()));
        match it.kind {
            Kind::Component { set, .. } => {
                for &entity in &owners {
                    errors.extend(set(cx, entity, &take(Some(ScriptEntity(entity))).unwrap_or_default()).err());
                }
            }
            Kind::Resource { set, .. } => errors.extend(take(None).and_then(|value| set(cx, &value).err())),
            Kind::Message => {}
        }
    }
    for type_name in values.into_keys().map(|(_, type_name)| type_name).collect::<HashSet<_>>() {
        let is_exposed = state.exposed.iter().any(|it| it.name == type_name);
        let cause = if is_exposed { "nothing in this app stands for its entity" } else { "its type is not exposed" };
        tracing::warn!("a saved `{type_name}` was not restored: {cause}");
    }
    state.faults.add_all(cx, &errors);
    Ok(())
}
