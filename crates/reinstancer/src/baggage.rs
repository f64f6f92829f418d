//! An object's pins and parked values, while it is carried to its new class.

use std::borrow::Cow;

use bpvm_bytecode::Name;
use bpvm_object::{Class, ClassId, Parked, ParkedValue};

use crate::mapping::Place;

/// What an object has beside its values.
pub(crate) struct Baggage<'h> {
    pub pins: Cow<'h, [Name]>,
    pub parked: Parked<'h>,
    pub is_parked_changed: bool,
    /// The positions of the properties that a parked value has returned to.
    pub restored: Vec<usize>,
    /// What this reload has parked, which it does not try to bring back.
    pub just_parked: Vec<ParkedValue<'h>>,
}

impl<'h> Baggage<'h> {
    #[inline]
    pub fn new(pins: Cow<'h, [Name]>, parked: Parked<'h>) -> Self {
        Self { pins, parked, is_parked_changed: false, restored: Vec::new(), just_parked: Vec::new() }
    }

    /// Notes that the object changes class. It remembers the first class that it lost, until it has that again. A
    /// component in its place need not, as its owner decides its class.
    pub fn change_class(&mut self, from: ClassId, to: &Class) {
        let former = self.parked.former_class.or(Some(from));
        self.parked.former_class = former.filter(|&former| former != to.id && !to.def.symbol.is_placement());
        self.is_parked_changed = true;
    }

    /// Drops the pins and parked values of a property.
    pub fn forget(&mut self, name: &str) {
        self.take_pins(name);
        self.is_parked_changed |= !self.parked.values.is_empty();
        self.parked.values.retain(|parked| rest_after(&parked.name, name).is_none());
    }

    /// Whether a place that holds its default may take a new one. While its value is parked, the default only stands in.
    #[inline]
    pub fn lets_follow(&self, place: &Place<'_>) -> bool {
        let is_pinned = |pin: &Name| rest_after(&place.path, pin).is_some() || rest_after(pin, &place.path).is_some();
        !(place.is_state || self.pins.iter().any(is_pinned))
            || self.parked.values.iter().any(|parked| parked.name == place.path) && !self.has_own_value(&place.path)
    }

    /// Whether this very place is known to have been given a value, as it was pinned or parked for holding one.
    pub fn has_own_value(&self, path: &Name) -> bool {
        self.pins
            .iter()
            .chain(self.just_parked.iter().map(|parked| &parked.name))
            .any(|own| rest_after(own, path).is_some())
    }

    pub fn pin(&mut self, path: &Name) {
        if !self.pins.iter().any(|pin| rest_after(path, pin).is_some()) {
            self.pins.to_mut().push(path.clone());
        }
    }

    /// Removes the pins of a place and of the fields in it, and gives the rest of each one's path.
    pub fn take_pins(&mut self, path: &str) -> Vec<Name> {
        let taken: Vec<Name> = self.pins.iter().filter_map(|pin| rest_after(pin, path)).map(Name::from).collect();
        if !taken.is_empty() {
            self.pins.to_mut().retain(|pin| rest_after(pin, path).is_none());
        }
        taken
    }

    #[inline]
    pub fn rename(&mut self, renames: &[(Name, Name)]) {
        let renamed = |path: &Name| -> Option<Name> {
            let (new, rest) = renames.iter().rev().find_map(|(old, new)| Some((new, rest_after(path, old)?)))?;
            Some(if rest.is_empty() { new.clone() } else { format!("{new}{rest}").into() })
        };
        if self.pins.iter().any(|pin| renamed(pin).is_some()) {
            self.pins = self.pins.iter().map(|pin| renamed(pin).unwrap_or_else(|| pin.clone())).collect();
        }
        for position in 0..self.parked.values.len() {
            let is_free = |name: &Name| self.parked.values.iter().all(|other| other.name != *name);
            if let Some(name) = renamed(&self.parked.values[position].name).filter(is_free) {
                self.parked.values[position].name = name;
                self.is_parked_changed = true;
            }
        }
    }
}

/// If `path` is `outer` or a field inside it, the rest of `path`: nothing, or a dot and more names.
#[inline]
fn rest_after<'p>(path: &'p str, outer: &str) -> Option<&'p str> {
    path.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with('.'))
}
