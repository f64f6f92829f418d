//! Keeps each behaviour's `transform` and its entity's `Transform` the same.
//!
//! They are copied in before scripts run and out afterwards, so that a script reaches its own as it would any field. An actor's
//! `position` follows the translation, and moves it if a script assigns it.

use bevy_ecs::prelude::*;
use bevy_math::{DVec3, Quat, Vec3};
use bevy_transform::components::Transform;
use bpvm::{Context, Result};

use crate::behavior::Instance;

pub type ScriptTransform = bpvm::Transform<Vec3, Quat>;

pub fn to_script(Transform { translation, rotation, scale }: Transform) -> ScriptTransform {
    ScriptTransform { translation, rotation, scale }
}

pub fn to_bevy(ScriptTransform { translation, rotation, scale }: ScriptTransform) -> Transform {
    Transform { translation, rotation, scale }
}

#[inline]
pub fn read(cx: &Context, instance: &Instance) -> Result<Transform> {
    let behavior = instance.behavior.borrow(cx)?;
    let position = DVec3::from_array(instance.actor.borrow(cx)?.position.to_array());
    let mut transform = to_bevy(behavior.transform);
    if position != behavior.mirrored_position {
        transform.translation = position.as_vec3();
    }
    Ok(transform)
}

#[inline]
pub fn write(cx: &mut Context, instance: &Instance, transform: &Transform) -> Result<()> {
    let position = transform.translation.as_dvec3();
    let behavior = instance.behavior.borrow_mut(cx)?;
    (behavior.transform, behavior.mirrored_position) = (to_script(*transform), position);
    instance.actor.borrow_mut(cx)?.position = position.to_array().into();
    Ok(())
}

pub fn copy_in(cx: &mut Context, world: &mut World) {
    for (instance, transform) in world.query::<(&Instance, &Transform)>().iter(world) {
        // It fails for a behaviour that has been destroyed, which `copy_out` deals with.
        _ = write(cx, instance, transform);
    }
}

/// Gives the entities whose behaviours have been destroyed.
pub fn copy_out(cx: &Context, world: &mut World) -> Vec<Entity> {
    let mut orphans = Vec::new();
    for (entity, instance, transform) in world.query::<(Entity, &Instance, Option<&mut Transform>)>().iter_mut(world) {
        match (read(cx, instance), transform) {
            (Ok(new), Some(mut old)) => _ = old.set_if_neq(new),
            (Ok(_), None) => {}
            (Err(_), _) => orphans.push(entity),
        }
    }
    orphans
}
