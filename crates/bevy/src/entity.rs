//! Entities as scripts hold them. A script may keep one after it has been despawned, so nothing here assumes that it exists.

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;
use bpvm::define::{Accessor, Function};
use bpvm::{Builder, Context, Error, Handle, Result, Type};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::behavior::{self, Behavior, behavior_of};
use crate::transforms::{self, ScriptTransform};

/// An entity of the game. It stays itself after it has been despawned, and never comes to mean another.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, bpvm::ScriptType)]
#[bpvm(opaque, save, name = "Entity")]
pub struct ScriptEntity(#[serde(serialize_with = "write_bits", deserialize_with = "read_bits")] pub Entity);

/// Marks an entity that only a restore can bring back, because the game's own code knows nothing of it.
#[derive(Component)]
pub struct SpawnedByScript;

impl std::fmt::Debug for ScriptEntity {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", self.0)
    }
}

fn write_bits<S: Serializer>(entity: &Entity, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_u64(entity.to_bits())
}

fn read_bits<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Entity, D::Error> {
    Entity::try_from_bits(u64::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("no entity has that number"))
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
    let parent =
        |world: &mut World, entity: ScriptEntity| world.get(entity.0).map(|it: &ChildOf| ScriptEntity(it.parent()));
    let name = |world: &mut World, entity: ScriptEntity| world.get::<Name>(entity.0).map(Name::to_string);
    let spawn = |world: &mut World| ScriptEntity(world.spawn((SpawnedByScript, Transform::IDENTITY)).id());
    builder
        .define(Accessor::new(owner(), "exists", exists).doc("Whether it has not been despawned."))
        .define(
            Accessor::new(owner(), "behavior", live_behavior).doc("The behaviour that is attached to it, or `none`."),
        )
        .define(Accessor::new(owner(), "name", name).setter(set_name).doc("Its `Name`, if it has one."))
        .define(
            Accessor::new(owner(), "parent", parent)
                .setter(set_parent)
                .doc("The one that its transform is relative to, if any."),
        )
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

/// An entity outlasts a behaviour that has been destroyed, until the scripts next stop.
fn live_behavior(cx: &mut Context, entity: ScriptEntity) -> Result<Option<Handle<Behavior>>> {
    Ok(behavior_of(cx.state()?, entity.0).filter(|behavior| behavior.is_alive(cx)))
}

fn set_parent(world: &mut World, child: ScriptEntity, parent: Option<ScriptEntity>) -> Result<()> {
    let Some(parent) = parent else {
        child.in_world(world)?.remove::<ChildOf>();
        return Ok(());
    };
    parent.in_world(world)?;
    if !can_adopt(world, parent.0, child.0) {
        return Err(Error::new(format!("the entity {} cannot be inside itself", child.0)));
    }
    child.in_world(world)?.insert(ChildOf(parent.0));
    Ok(())
}

/// Whether `parent` exists, and is neither `child` nor one of its descendants.
pub(crate) fn can_adopt(world: &World, parent: Entity, child: Entity) -> bool {
    let mut ancestors = std::iter::successors(Some(parent), |&it| world.get::<ChildOf>(it).map(ChildOf::parent));
    world.get_entity(parent).is_ok() && !ancestors.any(|ancestor| ancestor == child)
}

fn transform(cx: &mut Context, entity: ScriptEntity) -> Result<ScriptTransform> {
    entity.in_world(cx.state()?)?;
    let missing = || Error::new(format!("the entity {} has no `Transform`", entity.0));
    transforms::current(cx, entity.0)?.map(transforms::to_script).ok_or_else(missing)
}

fn set_transform(cx: &mut Context, entity: ScriptEntity, transform: ScriptTransform) -> Result<()> {
    transforms::assign(cx, entity, transforms::to_bevy(transform))
}

fn despawn(cx: &mut Context, entity: ScriptEntity) -> Result<()> {
    // Its behaviour goes first, so that `on_destroyed()` can still read its components.
    let behavior = live_behavior(cx, entity)?;
    let destroyed = behavior.map_or(Ok(()), |behavior| cx.destroy(&behavior));
    // It fails only for one that is already gone.
    _ = cx.state::<World>()?.try_despawn(entity.0);
    let errors = behavior::destroy_detached(cx, None)?;
    destroyed.and(errors.into_iter().try_for_each(Err))
}
