//! Pairs each entity that has a [`Script`] with a [`Behavior`]. Whichever of the two comes first makes the other, and whichever
//! goes first takes the other with it.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use bpvm::define::Accessor;
use bpvm::{Actor, Builder, ClassRef, Context, Error, Handle, Result, Type};

use crate::ScriptEntity;
use crate::entity::SpawnedByScript;
use crate::runtime::limited;
use crate::transforms;

/// Attaches an instance of a script class, which extends `Behavior`, to its entity.
///
/// Removing or replacing it destroys the instance, and leaves the entity.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable, on_discard = detach)]
#[require(Transform)]
pub struct Script {
    class: String,
}

/// An actor that is attached to an entity.
#[derive(Default, bpvm::Native)]
#[bpvm(extends = Actor, shared(#[bpvm(private)] own_entity: ScriptEntity))]
pub struct Behavior {
    /// The entity's `Transform`.
    #[bpvm(property)]
    pub transform: bpvm::Transform<Vec3, Quat>,
    /// The transform that it and its entity last agreed on.
    pub(crate) agreed: Transform,
    /// A copy of `own_entity`, which is missing until the two have been linked. Saves hold and map only the property.
    linked: Option<Entity>,
}

/// The behaviour of an entity. It is not `Clone`, so that Bevy's copy of an entity gets a behaviour of its own.
#[derive(Component)]
pub struct Instance {
    pub behavior: Handle<Behavior>,
}

/// Marks an entity whose behaviour could not be made. It is tried again after the next reload.
#[derive(Component)]
struct Unattached;

/// The behaviours whose entities have been despawned or have lost their scripts, and that have yet to be destroyed.
#[derive(Resource, Default)]
pub struct Detached(Vec<(Entity, Handle<Behavior>)>);

impl Script {
    /// One for the class of this name.
    pub fn new(class: impl Into<String>) -> Self {
        Self { class: class.into() }
    }

    /// The name that the class had when it was attached.
    pub fn class(&self) -> &str {
        &self.class
    }
}

#[bpvm::methods]
impl Behavior {
    /// Runs in each step of `FixedUpdate`. `dt` is the step's length in seconds.
    #[bpvm(overridable)]
    fn fixed_tick(&self, _dt: f64) {}
}

/// The behaviour of an entity, once it has been attached. Use it in [`with_scripts`](crate::with_scripts).
pub fn behavior_of(world: &World, entity: Entity) -> Option<Handle<Behavior>> {
    world.get::<Instance>(entity).map(|instance| instance.behavior.clone())
}

pub(crate) fn define(builder: Builder) -> Builder {
    let entity = |cx: &mut Context, behavior: Handle<Behavior>| link(cx, &behavior).map(ScriptEntity);
    builder.define(
        Accessor::new(Type::of::<Handle<Behavior>>(), "entity", entity).doc("The entity that it is attached to."),
    )
}

/// The VM may be running as this is called, so the behaviour is only noted.
fn detach(mut world: DeferredWorld<'_>, HookContext { entity, .. }: HookContext) {
    if let Some(behavior) = behavior_of(&world, entity)
        && let Some(mut detached) = world.get_resource_mut::<Detached>()
    {
        detached.0.push((entity, behavior));
    }
    world.commands().entity(entity).try_remove::<Unattached>();
}

/// Gives the failures of their `on_destroyed()`. Without `fuel` of their own, those run on that of the script that caused this.
pub(crate) fn destroy_detached(cx: &mut Context, fuel: Option<u64>) -> Result<Vec<Error>> {
    let mut errors = Vec::new();
    while let Some((entity, behavior)) = cx.state::<World>()?.resource_mut::<Detached>().0.pop() {
        let world = cx.state::<World>()?;
        if behavior_of(world, entity).as_ref() == Some(&behavior) {
            world.entity_mut(entity).remove::<Instance>();
        }
        if behavior.is_alive(cx) {
            let destroyed = match fuel {
                Some(fuel) => limited(cx, fuel, |cx| cx.destroy(&behavior)),
                None => cx.destroy(&behavior),
            };
            errors.extend(destroyed.err());
        }
    }
    Ok(errors)
}

/// Makes a behaviour for each entity that is waiting for one, and gives the failures.
pub(crate) fn attach_waiting(cx: &mut Context, fuel: u64) -> Result<Vec<Error>> {
    let world = cx.state::<World>()?;
    let mut query = world.query_filtered::<Entity, (With<Script>, Without<Instance>, Without<Unattached>)>();
    let mut waiting: Vec<Entity> = query.iter(world).collect();
    waiting.sort_by_key(|entity| entity.index());
    let mut errors = Vec::new();
    for entity in waiting {
        let Err(error) = limited(cx, fuel, |cx| attach(cx, entity)) else { continue };
        // The error's own object may be another, such as one whose handler `construct()` set off.
        link_new(cx)?;
        let half_made = behavior_of(cx.state()?, entity).filter(|behavior| behavior.is_alive(cx));
        if let Ok(mut entity) = cx.state::<World>()?.get_entity_mut(entity) {
            entity.remove::<Instance>().insert(Unattached);
        }
        errors.push(error);
        errors.extend(half_made.and_then(|behavior| limited(cx, fuel, |cx| cx.destroy(&behavior)).err()));
    }
    Ok(errors)
}

fn attach(cx: &mut Context, entity: Entity) -> Result<()> {
    let world = cx.state::<World>()?;
    // The `construct()` of an earlier one may have despawned it.
    let Some(script) = world.get::<Script>(entity).cloned() else { return Ok(()) };
    let transform = world.get::<Transform>(entity).copied().unwrap_or_default();
    let name = world.get::<Name>(entity).map(Name::to_string);
    let class = find_class(cx, &script.class)
        .map_err(|cause| cause.context(format_args!("cannot attach `{}` to an entity", script.class)))?;
    let mut properties = vec![
        (Behavior::OWN_ENTITY.name(), cx.value(ScriptEntity(entity))?),
        ("transform", cx.value(transforms::to_script(transform))?),
        ("position", cx.value(transform.translation)?),
    ];
    if let Some(name) = name {
        properties.push(("name", cx.value(name)?));
    }
    let behavior = class.create_with(cx, properties)?;
    if behavior.is_alive(cx) {
        link(cx, &behavior)?;
        // Its first tick sees what `construct()` has changed, in both `transform` and `position`.
        let moved = transforms::current(cx, entity)?;
        return moved.map_or(Ok(()), |moved| transforms::assign(cx, ScriptEntity(entity), moved));
    }
    // It has destroyed itself in `construct()`. This fails only if it has despawned the entity too.
    _ = cx.state::<World>()?.try_despawn(entity);
    Ok(())
}

/// The game's code, and its saves, may know a class by a name in its `@was`.
pub(crate) fn find_class(cx: &Context, name: &str) -> Result<ClassRef<Behavior>> {
    cx.find_class(name).or_else(|error| {
        let renamed = cx.classes().find(|class| class.former_names().any(|former| former == name));
        cx.find_class(renamed.ok_or(error)?.name())
    })
}

/// Gives an entity to each behaviour that a script has created.
pub(crate) fn link_new(cx: &mut Context) -> Result<()> {
    let actors = cx.take_new_actors();
    link_behaviors(cx, &actors)
}

fn link_behaviors(cx: &mut Context, actors: &[Handle<Actor>]) -> Result<()> {
    for actor in actors {
        if let Ok(behavior) = actor.cast::<Behavior>(cx) {
            link(cx, &behavior)?;
        }
    }
    Ok(())
}

/// An edit can make a class a behaviour or stop it being one, and can mend one that could not be attached.
pub(crate) fn relink_after_reload(cx: &mut Context) -> Result<()> {
    let world = cx.state::<World>()?;
    let unattached: Vec<Entity> =
        world.query_filtered::<Entity, (With<Unattached>, Allow<Disabled>)>().iter(world).collect();
    for entity in unattached {
        world.entity_mut(entity).remove::<Unattached>();
    }
    let mut query = world.query_filtered::<(Entity, &Script, &Instance), Allow<Disabled>>();
    let pairs: Vec<_> =
        query.iter(world).map(|(entity, script, it)| (entity, script.clone(), it.behavior.clone())).collect();
    for (entity, script, behavior) in pairs {
        // The entity stays, since it may hold much else.
        if behavior.borrow(cx).is_err() && find_class(cx, &script.class).is_err() {
            cx.state::<World>()?.entity_mut(entity).remove::<Instance>();
        }
    }
    let actors = cx.actors();
    link_behaviors(cx, &actors)
}

/// A restore ends every behaviour of the old world. Their entities stay, and one that has been given no other gets a new one.
/// The entities must have their saved transforms by now.
pub(crate) fn relink_after_restore(cx: &mut Context) -> Result<()> {
    link_new(cx)?;
    let world = cx.state::<World>()?;
    let mut query = world.query_filtered::<(Entity, &Instance), Allow<Disabled>>();
    let pairs: Vec<_> = query.iter(world).map(|(entity, it)| (entity, it.behavior.clone())).collect();
    for (entity, behavior) in pairs {
        if behavior.is_alive(cx) {
            note_first_transform(cx, &behavior, entity)?;
        } else {
            cx.state::<World>()?.entity_mut(entity).remove::<Instance>();
        }
    }
    Ok(())
}

/// A behaviour that is attached or restored starts with its entity's transform, so whatever differs is a script's doing.
fn note_first_transform(cx: &mut Context, behavior: &Handle<Behavior>, entity: Entity) -> Result<()> {
    let transform = cx.state::<World>()?.get::<Transform>(entity).copied().unwrap_or_default();
    behavior.borrow_mut(cx)?.agreed = transform;
    Ok(())
}

/// Gives a behaviour's entity, which is spawned if it has none.
fn link(cx: &mut Context, behavior: &Handle<Behavior>) -> Result<Entity> {
    if let Some(entity) = behavior.borrow(cx)?.linked {
        return Ok(entity);
    }
    let own: Option<ScriptEntity> = cx.get(behavior, Behavior::OWN_ENTITY.name())?;
    let entity = match own {
        Some(own) => own.0,
        None => cx.state::<World>()?.spawn(SpawnedByScript).id(),
    };
    cx.set(behavior, Behavior::OWN_ENTITY.name(), ScriptEntity(entity))?;
    behavior.borrow_mut(cx)?.linked = Some(entity);
    note_first_transform(cx, behavior, entity)?;

    let instance = Instance { behavior: behavior.clone() };
    let (script, name) = (Script::new(behavior.class(cx)?.name()), behavior.upcast::<Actor>().borrow(cx)?.name.clone());
    let world = cx.state::<World>()?;
    let Ok(mut in_world) = world.get_entity_mut(entity) else {
        world.resource_mut::<Detached>().0.push((entity, instance.behavior));
        return Ok(entity);
    };
    let name = (!name.is_empty() && !in_world.contains::<Name>()).then(|| Name::new(name));
    let script = (in_world.get::<Script>() != Some(&script)).then_some(script);
    // One insertion, since an observer of it may despawn the entity.
    match (script, name) {
        (Some(script), Some(name)) => in_world.insert((script, instance, name)),
        (Some(script), None) => in_world.insert((script, instance)),
        (None, Some(name)) => in_world.insert((instance, name)),
        (None, None) => in_world.insert(instance),
    };
    Ok(entity)
}
