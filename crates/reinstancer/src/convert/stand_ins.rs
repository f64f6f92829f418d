//! Tells a stand-in, which a place holds while its value is parked, from a value that somebody has stored there since.

use bpvm_bytecode::Name;
use bpvm_object::{ParkedValue, PlaceState, StructValue, Value};

use super::Pins;

/// Whether a place still holds what it was given when its value was parked.
pub(super) fn holds_stand_in<'h>(parked: &ParkedValue<'h>, held: &Value<'h>, path: &[Name], pins: &Pins<'_>) -> bool {
    let PlaceState::StandIn(stand_in) = &parked.place else { return false };
    held.is_identical(stand_in) == Ok(true) && !pins.has_within(path)
}

/// Whether what a field of a struct holds is the stand-in for a value that is parked out of it.
pub(super) fn has_stand_in<'h>(value: &StructValue<'h>, field: &Name, held: &Value<'h>) -> bool {
    let is_its = |parked: &ParkedValue<'h>| {
        matches!(parked.key.path(), [own] if own == field) && holds_stand_in(parked, held, &[], &Pins::default())
    };
    value.parked_values().iter().any(is_its)
}

/// Whether a path into a struct leads to a stand-in, or through one.
pub(super) fn is_in_stand_in(value: &Value<'_>, path: &[Name]) -> bool {
    let mut value = value.clone();
    for name in path {
        let Value::Struct(outer) = value else { return false };
        let Some(position) = outer.structure().properties().position(|field| field.name() == name) else {
            return false;
        };
        value = outer.get(position);
        if has_stand_in(&outer, name, &value) {
            return true;
        }
    }
    false
}
