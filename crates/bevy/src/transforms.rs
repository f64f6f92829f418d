//! Keeps each behaviour's `transform` and its entity's `Transform` the same.
//!
//! A script reaches its own as it would any field. Before scripts run, each `Transform` that the game has changed is copied in,
//! and afterwards each that a script has changed is copied out. An actor's `position` follows the translation, and moves it if a
//! script assigns it.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_math::{Quat, Vec3};
use bevy_transform::components::Transform;
use bpvm::{Actor, Context, Handle, Result};

use crate::behavior::{Behavior, Instance};

pub type ScriptTransform = bpvm::Transform<Vec3, Quat>;

pub fn to_script(Transform { translation, rotation, scale }: Transform) -> ScriptTransform {
    ScriptTransform { translation, rotation, scale }
}

pub fn to_bevy(ScriptTransform { translation, rotation, scale }: ScriptTransform) -> Transform {
    Transform { translation, rotation, scale }
}

/// The ten numbers of a transform. Unlike floats they compare quickly, and JSON has a form for each.
pub type Bits = [u32; 10];

#[inline]
pub fn to_bits(Transform { translation: t, rotation: r, scale: s }: &Transform) -> Bits {
    [r.x, r.y, r.z, r.w, t.x, t.y, t.z, s.x, s.y, s.z].map(f32::to_bits)
}

pub fn from_bits(bits: Bits) -> Transform {
    let numbers = bits.map(f32::from_bits);
    Transform {
        rotation: Quat::from_slice(&numbers[..4]),
        translation: Vec3::from_slice(&numbers[4..7]),
        scale: Vec3::from_slice(&numbers[7..]),
    }
}

/// A behaviour's transform. It and the actor's `position` are first made to agree.
#[inline(always)]
pub fn read(cx: &mut Context, behavior: &Handle<Behavior>) -> Result<Transform> {
    let (behavior, actor) = behavior.borrow_with_base::<Actor>(cx)?;
    if differ(actor.position.to_array().map(f64::to_bits), behavior.mirrored_position.to_array().map(f64::to_bits)) {
        std::hint::cold_path();
        behavior.transform.translation = actor.position.as_vec3().to_array().into();
    }
    mirror_position(behavior, actor);
    Ok(to_bevy(behavior.transform))
}

pub fn write(cx: &mut Context, behavior: &Handle<Behavior>, transform: &Transform) -> Result<()> {
    let (behavior, actor) = behavior.borrow_with_base::<Actor>(cx)?;
    behavior.transform = to_script(*transform);
    mirror_position(behavior, actor);
    Ok(())
}

#[inline(always)]
fn mirror_position(behavior: &mut Behavior, actor: &mut Actor) {
    let position = behavior.transform.translation.as_dvec3();
    (behavior.mirrored_position, actor.position) = (position, position.to_array().into());
}

/// `!=` on arrays calls `memcmp`, which takes several times as long.
#[inline(always)]
fn differ<T: PartialEq, const N: usize>(a: [T; N], b: [T; N]) -> bool {
    (0..N).fold(false, |differs, at| differs | (a[at] != b[at]))
}

/// It compares values, since Bevy's change detection misses a system that bypasses it.
pub fn copy_in(cx: &mut Context, world: &mut World) {
    let mut query = world.query_filtered::<(&mut Instance, &Transform), Allow<Disabled>>();
    query.iter_mut(world).for_each(|(mut instance, transform)| {
        if instance.copied.is_none_or(|copied| differ(copied, to_bits(transform))) {
            instance.copied = Some(to_bits(transform));
            // It fails for a behaviour that has been destroyed, which `copy_out` deals with.
            _ = write(cx, &instance.behavior, transform);
        }
    });
}

/// Gives the entities whose behaviours have been destroyed.
pub fn copy_out(cx: &mut Context, world: &mut World) -> Vec<Entity> {
    let mut orphans = Vec::new();
    let mut query = world.query_filtered::<(Entity, &mut Instance, Option<&mut Transform>), Allow<Disabled>>();
    for (entity, mut instance, transform) in query.iter_mut(world) {
        let instance = instance.bypass_change_detection();
        let Ok(new) = read(cx, &instance.behavior) else {
            orphans.push(entity);
            continue;
        };
        let (old, Some(mut transform)) = (instance.copied.replace(to_bits(&new)), transform) else { continue };
        match old {
            Some(old) if !differ(old, to_bits(&new)) => {}
            Some(old) if !differ(old, to_bits(&transform)) => *transform = new,
            Some(old) => _ = transform.set_if_neq(merge(old, &new, &transform)),
            None => _ = transform.set_if_neq(new),
        }
    }
    orphans
}

/// For when a native has changed the component while a script changed the property. A part that both changed is the script's.
#[cold]
fn merge(old: Bits, by_script: &Transform, by_native: &Transform) -> Transform {
    let old = from_bits(old);
    let newer = |is_changed_by_script: bool| if is_changed_by_script { by_script } else { by_native };
    Transform {
        translation: newer(by_script.translation != old.translation).translation,
        rotation: newer(by_script.rotation != old.rotation).rotation,
        scale: newer(by_script.scale != old.scale).scale,
    }
}
