//! Keeps each behaviour's `transform` and its entity's `Transform` the same.
//!
//! A script reaches its own as it would any field. Before scripts run, each `Transform` that the game has changed is copied in,
//! and afterwards each that a script has changed is copied out. An actor's `position` follows the translation, and moves it if a
//! script assigns it.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_math::{DVec3, Quat, Vec3};
use bevy_transform::components::Transform;
use bpvm::{Context, Result};

use crate::behavior::{Behavior, Instance};

pub type ScriptTransform = bpvm::Transform<Vec3, Quat>;

pub fn to_script(Transform { translation, rotation, scale }: Transform) -> ScriptTransform {
    ScriptTransform { translation, rotation, scale }
}

pub fn to_bevy(ScriptTransform { translation, rotation, scale }: ScriptTransform) -> Transform {
    Transform { translation, rotation, scale }
}

pub fn read(cx: &Context, instance: &Instance) -> Result<Transform> {
    let position = instance.actor.borrow(cx)?.position.to_array();
    Ok(moved_to(instance.behavior.borrow(cx)?, position))
}

pub fn write(cx: &mut Context, instance: &Instance, transform: &Transform) -> Result<()> {
    let position = transform.translation.as_dvec3();
    let behavior = instance.behavior.borrow_mut(cx)?;
    (behavior.transform, behavior.mirrored_position) = (to_script(*transform), position);
    instance.actor.borrow_mut(cx)?.position = position.to_array().into();
    Ok(())
}

/// A behaviour's transform, which is at its actor's `position` if a script has assigned that.
#[inline]
fn moved_to(behavior: &Behavior, position: [f64; 3]) -> Transform {
    let (mut transform, position) = (to_bevy(behavior.transform), DVec3::from_array(position));
    if position != behavior.mirrored_position {
        transform.translation = position.as_vec3();
    }
    transform
}

/// Makes a behaviour's transform and its `position` agree, and gives the transform.
#[inline]
fn settle(cx: &mut Context, instance: &Instance) -> Result<Transform> {
    let position = instance.actor.borrow(cx)?.position.to_array();
    let behavior = instance.behavior.borrow_mut(cx)?;
    let transform = moved_to(behavior, position);
    let position = transform.translation.as_dvec3();
    (behavior.transform.translation, behavior.mirrored_position) = (transform.translation, position);
    instance.actor.borrow_mut(cx)?.position = position.to_array().into();
    Ok(transform)
}

/// It compares values, since Bevy's change detection misses a system that bypasses it.
pub fn copy_in(cx: &mut Context, world: &mut World) {
    for (mut instance, transform) in world.query_filtered::<(&mut Instance, &Transform), Allow<Disabled>>().iter_mut(world) {
        if instance.copied != Some(*transform) {
            instance.copied = Some(*transform);
            // It fails for a behaviour that has been destroyed, which `copy_out` deals with.
            _ = write(cx, &instance, transform);
        }
    }
}

/// Gives the entities whose behaviours have been destroyed.
pub fn copy_out(cx: &mut Context, world: &mut World) -> Vec<Entity> {
    let mut orphans = Vec::new();
    let mut query = world.query_filtered::<(Entity, &mut Instance, Option<&mut Transform>), Allow<Disabled>>();
    for (entity, mut instance, transform) in query.iter_mut(world) {
        let instance = instance.bypass_change_detection();
        let Ok(new) = settle(cx, instance) else {
            orphans.push(entity);
            continue;
        };
        // If scripts have left it alone, a native may have changed the component meanwhile.
        if instance.copied != Some(new) {
            instance.copied = Some(new);
            if let Some(mut transform) = transform {
                transform.set_if_neq(new);
            }
        }
    }
    orphans
}
