//! Entities as scripts hold them. A script may keep one after it has been despawned, so nothing here assumes that it exists.

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use bpvm::define::{Accessor, Function};
use bpvm::{Builder, Context, Error, Result, Type};
use serde::{Deserialize, Serialize};

use crate::behavior::{self, behavior_of};
use crate::transforms::{self, ScriptTransform};

/// An entity of the game. It stays itself after it has been despawned, and never comes to mean another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, bpvm::ScriptType)]
#[serde(into = "u64", try_from = "u64")]
#[bpvm(opaque, save, name = "Entity")]
pub struct ScriptEntity(pub Entity);

/// Marks an entity that only a restore can bring back, because the game's own code knows nothing of it.
#[derive(Component)]
pub struct SpawnedByScript;

impl std::fmt::Debug for ScriptEntity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.0)
    }
}

impl From<ScriptEntity> for u64 {
    fn from(entity: ScriptEntity) -> u64 {
        entity.0.to_bits()
    }
}

impl TryFrom<u64> for ScriptEntity {
    type Error = &'static str;

    fn try_from(bits: u64) -> std::result::Result<Self, Self::Error> {
        Entity::try_from_bits(bits).map(Self).ok_or("no entity has that number")
    }
}

impl ScriptEntity {
    /// The entity, to change. It is an error if it has been despawned.
    pub(crate) fn in_world(self, world: &mut World) -> Result<EntityWorldMut<'_>> {
        world.get_entity_mut(self.0).map_err(|_| Error::new(format!("the entity {} has been despawned", self.0)))
    }
}

pub(crate) fn define(builder: Builder) -> Builder {
    let owner = Type::of::<ScriptEntity>;
    let exists = |world: &mut World, entity: ScriptEntity| world.get_entity(entity.0).is_ok();
    let behavior = |world: &mut World, entity: ScriptEntity| behavior_of(world, entity.0);
    let name = |world: &mut World, entity: ScriptEntity| world.get::<Name>(entity.0).map(Name::to_string);
    let spawn = |world: &mut World| ScriptEntity(world.spawn((SpawnedByScript, Transform::IDENTITY)).id());
    builder
        .define(Accessor::new(owner(), "exists", exists).doc("Whether it has not been despawned."))
        .define(Accessor::new(owner(), "behavior", behavior).doc("The behaviour that is attached to it, or `none`."))
        .define(Accessor::new(owner(), "name", name).setter(set_name).doc("Its `Name`, if it has one."))
        .define(Accessor::new(owner(), "transform", transform).setter(set_transform).doc("Where it is."))
        .define(Function::new("despawn", despawn).method_of(owner()).doc("Despawns it and its children, if it exists."))
        .define(Function::new("spawn", spawn).static_of(owner()).doc("Makes an entity that has only a transform."))
        .define(
            Function::new("named", named)
                .static_of(owner())
                .param("name", "")
                .doc("One that has the `Name`, or `none`."),
        )
}

fn named(cx: &mut Context, name: String) -> Result<Option<ScriptEntity>> {
    // It may be the name of a behaviour that has no entity yet.
    behavior::link_new(cx)?;
    let world = cx.state::<World>()?;
    let mut names = world.query::<(Entity, &Name)>();
    let found = names.iter(world).filter(|(_, it)| it.as_str() == name).map(|(entity, _)| entity);
    Ok(found.min_by_key(|entity| entity.index()).map(ScriptEntity))
}

fn set_name(world: &mut World, entity: ScriptEntity, name: Option<String>) -> Result<()> {
    let mut entity = entity.in_world(world)?;
    match name {
        Some(name) => entity.insert(Name::new(name)),
        None => entity.remove::<Name>(),
    };
    Ok(())
}

fn transform(cx: &mut Context, entity: ScriptEntity) -> Result<ScriptTransform> {
    transforms::reconcile_entity(cx, entity.0)?;
    let transform = entity.in_world(cx.state()?)?.get::<Transform>().copied();
    transform
        .map(transforms::to_script)
        .ok_or_else(|| Error::new(format!("the entity {} has no `Transform`", entity.0)))
}

fn set_transform(cx: &mut Context, entity: ScriptEntity, transform: ScriptTransform) -> Result<()> {
    // What its behaviour has changed comes first, so that this replaces it.
    transforms::reconcile_entity(cx, entity.0)?;
    let (transform, mut in_world) = (transforms::to_bevy(transform), entity.in_world(cx.state()?)?);
    match in_world.get_mut::<Transform>() {
        Some(mut old) => _ = old.set_if_neq(transform),
        None => _ = in_world.insert(transform),
    }
    transforms::reconcile_entity(cx, entity.0)
}

fn despawn(cx: &mut Context, entity: ScriptEntity) -> Result<()> {
    // Its behaviour goes first, so that `on_destroyed()` can still read its components.
    let behavior = behavior_of(cx.state()?, entity.0).filter(|behavior| behavior.is_alive(cx));
    let destroyed = behavior.map_or(Ok(()), |behavior| cx.destroy(&behavior));
    // It fails only for one that is already gone.
    _ = cx.state::<World>()?.try_despawn(entity.0);
    let errors = behavior::destroy_detached(cx, None)?;
    destroyed.and(errors.into_iter().try_for_each(Err))
}
