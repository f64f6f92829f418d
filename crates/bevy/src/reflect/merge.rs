//! Puts a script's value into the game's own.
//!
//! Bevy's `apply` never shortens a list, and does not say whether anything changed.

use std::sync::Arc;

use bevy_asset::StrongHandle;
use bevy_reflect::list::List;
use bevy_reflect::map::Map;
use bevy_reflect::set::Set;
use bevy_reflect::{PartialReflect, ReflectMut, ReflectRef};
use bpvm::{Error, Result};

use super::leaves::unexpected;

/// Makes `old` equal to `new` in each field that `new` has, and gives whether that changed it.
pub fn merge(old: &mut dyn PartialReflect, new: &dyn PartialReflect) -> Result<bool> {
    let merge_field = |old: Option<&mut dyn PartialReflect>, field| merge(old.ok_or_else(|| unexpected(new))?, field);
    let mut has_changed = false;
    match (old.reflect_mut(), new.reflect_ref()) {
        (ReflectMut::Struct(old), ReflectRef::Struct(new)) => {
            for (name, field) in new.iter_fields() {
                has_changed |= merge_field(old.field_mut(name), field)?;
            }
        }
        (ReflectMut::TupleStruct(old), ReflectRef::TupleStruct(new)) => {
            for (position, field) in new.iter_fields().enumerate() {
                has_changed |= merge_field(old.field_mut(position), field)?;
            }
        }
        (ReflectMut::Tuple(old), ReflectRef::Tuple(new)) => {
            for (position, field) in new.iter_fields().enumerate() {
                has_changed |= merge_field(old.field_mut(position), field)?;
            }
        }
        (ReflectMut::Array(old), ReflectRef::Array(new)) => {
            for (position, element) in new.iter().enumerate() {
                has_changed |= merge_field(old.get_mut(position), element)?;
            }
        }
        (ReflectMut::Set(old), ReflectRef::Set(new)) => has_changed = merge_set(old, new),
        (ReflectMut::Enum(old), ReflectRef::Enum(new)) if old.variant_name() == new.variant_name() => {
            for (position, field) in new.iter_fields().enumerate() {
                has_changed |= merge_field(old.field_at_mut(position), field.value())?;
            }
        }
        (ReflectMut::List(old), ReflectRef::List(new)) => has_changed = merge_list(old, new)?,
        (ReflectMut::Map(old), ReflectRef::Map(new)) => has_changed = merge_map(old, new)?,
        _ => has_changed = replace(old, new)?,
    }
    Ok(has_changed)
}

fn replace(old: &mut dyn PartialReflect, new: &dyn PartialReflect) -> Result<bool> {
    if is_same(old, new) {
        return Ok(false);
    }
    old.try_apply(new).map_err(Error::new)?;
    Ok(true)
}

fn is_same(old: &dyn PartialReflect, new: &dyn PartialReflect) -> bool {
    match old.try_downcast_ref::<Arc<StrongHandle>>().zip(new.try_downcast_ref()) {
        Some((old, new)) => Arc::ptr_eq(old, new),
        None => old.reflect_partial_eq(new) == Some(true),
    }
}

fn merge_list(old: &mut dyn List, new: &dyn List) -> Result<bool> {
    let mut has_changed = old.len() != new.len();
    while old.len() > new.len() {
        old.pop();
    }
    for (position, element) in new.iter().enumerate() {
        match old.get_mut(position) {
            Some(old) => has_changed |= merge(old, element)?,
            None => old.push(element.to_dynamic()),
        }
    }
    Ok(has_changed)
}

fn merge_set(old: &mut dyn Set, new: &dyn Set) -> bool {
    let length = old.len();
    old.retain(&mut |element| new.contains(element));
    let has_changed = old.len() != length || old.len() != new.len();
    for element in new.iter() {
        old.insert_boxed(element.to_dynamic());
    }
    has_changed
}

fn merge_map(old: &mut dyn Map, new: &dyn Map) -> Result<bool> {
    let length = old.len();
    old.retain(&mut |key, _| new.get(key).is_some());
    let mut has_changed = old.len() != length || old.len() != new.len();
    for (key, value) in new.iter() {
        match old.get_mut(key) {
            Some(old) => has_changed |= merge(old, value)?,
            None => _ = old.insert_boxed(key.to_dynamic(), value.to_dynamic()),
        }
    }
    Ok(has_changed)
}
