//! Changes the pins of an object that exists: the paths that do not follow a changed default.
//!
//! See [`memory`](super) for the invariants. The tag in an object's header is always a [`PinSet`] of its heap.

use bpvm_bytecode::{FieldPath, Name};

use super::cell;
use crate::{Heap, Object, PinSet, Root};

impl Heap {
    /// Pins a path such as `stats.armor`, in the object that a root holds, or with no root in the globals. It allocates
    /// nothing if the path is pinned already.
    pub fn pin(&mut self, object: Option<&Root>, path: &[impl AsRef<str>]) {
        let Some(pins) = self.holder(object).map(|holder| self.pinned(holder.pins())) else { return };
        let covers = |pin: &FieldPath| pin.len() <= path.len() && pin.iter().zip(path).all(|(a, b)| **a == *b.as_ref());
        if !pins.iter().any(covers) {
            let path = path.iter().map(|name| Name::from(name.as_ref())).collect();
            let pins = self.pin_set(pins.iter().cloned().chain([path]).collect());
            self.set_pins(object, pins);
        }
    }

    /// Removes the pins of a property and of the fields in it.
    pub fn unpin(&mut self, object: &Root, property: &str) {
        let Some(pins) = self.holder(Some(object)).map(|holder| self.pinned(holder.pins())) else { return };
        let others = pins.iter().filter(|pin| pin.first().is_none_or(|first| **first != *property));
        let pins = self.pin_set(others.cloned().collect());
        self.set_pins(Some(object), pins);
    }

    /// There is none if the object has been destroyed, as by the setter that was just called.
    fn holder(&self, object: Option<&Root>) -> Option<Object<'_>> {
        match object {
            Some(root) => self.reference(root).object(),
            None => Some(self.globals()),
        }
    }

    fn set_pins(&self, object: Option<&Root>, pins: PinSet) {
        if let Some(holder) = self.holder(object) {
            // SAFETY: the word is that of an object, and the set is of this heap.
            unsafe { cell::header(holder.word()) }.tag.set(pins.0);
        }
    }
}
