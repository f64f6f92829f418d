//! Keeps each behaviour's `transform`, its actor's `position` and its entity's `Transform` the same.
//!
//! A script reaches its own as it would any field. Each behaviour remembers the transform that all three last agreed on, which
//! tells who has changed what since. They are made to agree before scripts run, where Bevy has seen a change, and afterwards.

use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use bpvm::{Actor, Context, Handle, Result};

use crate::ScriptEntity;
use crate::behavior::{Behavior, Instance, behavior_of};

pub type ScriptTransform = bpvm::Transform<Vec3, Quat>;

#[inline]
pub fn to_script(Transform { translation, rotation, scale }: Transform) -> ScriptTransform {
    ScriptTransform { translation, rotation, scale }
}

#[inline]
pub fn to_bevy(ScriptTransform { translation, rotation, scale }: ScriptTransform) -> Transform {
    Transform { translation, rotation, scale }
}

/// For the entities whose `Transform` has changed after a tick.
pub fn reconcile_changed(cx: &mut Context, world: &mut World, since: Tick) {
    world.last_change_tick_scope(since, |world| {
        let mut query = world.query_filtered::<(&Instance, &mut Transform), (Changed<Transform>, Allow<Disabled>)>();
        // It fails for a behaviour that has been destroyed, which `reconcile_all` deals with.
        query.iter_mut(world).for_each(|(instance, component)| _ = reconcile(cx, &instance.behavior, component));
    });
}

/// Gives the entities whose behaviours have been destroyed.
pub fn reconcile_all(cx: &mut Context, world: &mut World) -> Vec<Entity> {
    let mut without = world.query_filtered::<(Entity, &Instance), (Without<Transform>, Allow<Disabled>)>();
    let gone = without.iter(world).filter(|(_, instance)| instance.behavior.borrow(cx).is_err());
    let mut orphans: Vec<Entity> = gone.map(|(entity, _)| entity).collect();
    let mut query = world.query_filtered::<(Entity, &Instance, &mut Transform), Allow<Disabled>>();
    // Bevy's `fold` is a plain loop over each table, and unlike `for_each` it inlines the closure.
    query.iter_mut(world).fold(
        (),
        #[inline(always)]
        |(), (entity, instance, component)| {
            if reconcile(cx, &instance.behavior, component).is_err() {
                orphans.push(entity);
            }
        },
    );
    orphans
}

/// An entity's transform while scripts run, with what its behaviour has changed so far.
pub fn current(cx: &mut Context, entity: Entity) -> Result<Option<Transform>> {
    let Some(&component) = cx.state::<World>()?.get::<Transform>(entity) else { return Ok(None) };
    let parts = behavior_of(cx.state()?, entity).and_then(|behavior| behavior.borrow_with_base(cx).ok());
    Ok(Some(parts.map_or(component, |(behavior, actor)| merged(behavior, actor, &component))))
}

/// Gives a transform to an entity that exists, and to its behaviour.
pub fn assign(cx: &mut Context, entity: ScriptEntity, transform: Transform) -> Result<()> {
    let mut in_world = entity.in_world(cx.state()?)?;
    match in_world.get_mut::<Transform>() {
        Some(mut old) => _ = old.set_if_neq(transform),
        None => _ = in_world.insert(transform),
    }
    let parts = behavior_of(cx.state()?, entity.0).and_then(|behavior| behavior.borrow_with_base(cx).ok());
    if let Some((behavior, actor)) = parts {
        agree_on(behavior, actor, transform);
    }
    Ok(())
}

#[inline(always)]
fn reconcile(cx: &mut Context, behavior: &Handle<Behavior>, mut component: Mut<'_, Transform>) -> Result<()> {
    let (behavior, actor) = behavior.borrow_with_base(cx)?;
    if is_position_assigned(behavior, actor) || transforms_differ(&behavior.agreed, &component) {
        std::hint::cold_path();
        let new = merged(behavior, actor, &component);
        component.set_if_neq(new);
        agree_on(behavior, actor, *component);
    } else if transforms_differ(&behavior.agreed, &to_bevy(behavior.transform)) {
        // The usual case, in which only the script has changed it.
        *component = to_bevy(behavior.transform);
        note_agreement(behavior, actor);
    }
    Ok(())
}

/// What the script has changed, and the component's for the rest. Each axis counts by itself, and the rotation as a whole.
#[inline(never)]
fn merged(behavior: &Behavior, actor: &Actor, component: &Transform) -> Transform {
    let (old, by_script) = (behavior.agreed, to_bevy(behavior.transform));
    let position = Vec3::from_array(actor.position.as_vec3().to_array());
    let translation = changed_axes(old.translation, by_script.translation, component.translation);
    let has_turned = differ(by_script.rotation.to_array().map(f32::to_bits), old.rotation.to_array().map(f32::to_bits));
    Transform {
        translation: changed_axes(old.translation, position, translation),
        rotation: if has_turned { by_script.rotation } else { component.rotation },
        scale: changed_axes(old.scale, by_script.scale, component.scale),
    }
}

/// Each axis of `new` that is not as in `old`, and otherwise that of `rest`.
fn changed_axes(old: Vec3, new: Vec3, rest: Vec3) -> Vec3 {
    Vec3::from_array(std::array::from_fn(|axis| {
        if new[axis].to_bits() == old[axis].to_bits() { rest[axis] } else { new[axis] }
    }))
}

fn agree_on(behavior: &mut Behavior, actor: &mut Actor, transform: Transform) {
    behavior.transform = to_script(transform);
    note_agreement(behavior, actor);
}

#[inline(always)]
fn note_agreement(behavior: &mut Behavior, actor: &mut Actor) {
    behavior.agreed = to_bevy(behavior.transform);
    actor.position = behavior.transform.translation.as_dvec3().to_array().into();
}

#[inline(always)]
fn is_position_assigned(behavior: &Behavior, actor: &Actor) -> bool {
    let agreed = behavior.agreed.translation.as_dvec3();
    differ(actor.position.to_array().map(f64::to_bits), agreed.to_array().map(f64::to_bits))
}

/// It compares bits, which is quicker than comparing floats, and by which a NaN equals itself.
#[inline(always)]
fn transforms_differ(a: &Transform, b: &Transform) -> bool {
    let bits = |Transform { translation: t, rotation: r, scale: s }: &Transform| {
        [r.x, r.y, r.z, r.w, t.x, t.y, t.z, s.x, s.y, s.z].map(f32::to_bits)
    };
    differ(bits(a), bits(b))
}

/// `!=` on arrays calls `memcmp`, which takes several times as long.
#[inline(always)]
fn differ<T: PartialEq, const N: usize>(a: [T; N], b: [T; N]) -> bool {
    (0..N).fold(false, |differs, at| differs | (a[at] != b[at]))
}
