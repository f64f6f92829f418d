//! An object's pins, while it is carried to its new class. A pin is the path of a place that follows no default.

use std::borrow::Cow;

use bpvm_bytecode::Name;
use bpvm_object::rest_after;

#[derive(Default)]
pub(crate) struct Pins<'p> {
    /// In the names of the old program.
    old: &'p [Name],
    /// In the names of the new one.
    new: Cow<'p, [Name]>,
}

impl<'p> Pins<'p> {
    #[inline]
    pub fn new(paths: &'p [Name]) -> Self {
        Self { old: paths, new: Cow::Borrowed(paths) }
    }

    /// The new pins, if they are not the old ones.
    pub fn into_changed(self) -> Option<Vec<Name>> {
        if let Cow::Owned(paths) = self.new { Some(paths) } else { None }
    }

    /// Takes the pins to the new program's names. Each change is an old path and its new one, or none if the place is
    /// removed. Inner places come after outer ones.
    #[inline]
    pub fn translate(&mut self, changes: &[(Name, Option<Name>)]) {
        let change = |pin: &Name| {
            let (new, rest) = changes.iter().rev().find_map(|(old, new)| Some((new, rest_after(pin, old)?)))?;
            Some(new.as_ref().map(|new| Name::from(format!("{new}{rest}"))))
        };
        if self.new.iter().any(|pin| change(pin).is_some()) {
            self.new = self.new.iter().filter_map(|pin| change(pin).unwrap_or_else(|| Some(pin.clone()))).collect();
        }
    }

    /// The pins as they were, for a place that has only an old path.
    pub fn former(&self) -> Self {
        Self::new(self.old)
    }

    /// Whether a place is pinned, by itself or as part of a larger one.
    pub fn covers(&self, path: &str) -> bool {
        self.new.iter().any(|pin| rest_after(path, pin).is_some())
    }

    /// Whether this very place, or a field in it, has been given a value.
    pub fn has_within(&self, path: &str) -> bool {
        self.new.iter().any(|pin| rest_after(pin, path).is_some())
    }

    /// Whether any part of a place is pinned.
    #[inline]
    pub fn touches(&self, path: &str) -> bool {
        self.covers(path) || self.has_within(path)
    }

    pub fn pin(&mut self, path: &Name) {
        if !self.covers(path) {
            self.new.to_mut().push(path.clone());
        }
    }

    /// Removes the pins of a place and of the fields in it, and gives the rest of each one's path.
    pub fn take(&mut self, path: &str) -> Vec<Name> {
        let taken: Vec<Name> = self.new.iter().filter_map(|pin| rest_after(pin, path)).map(Name::from).collect();
        if !taken.is_empty() {
            self.new.to_mut().retain(|pin| rest_after(pin, path).is_none());
        }
        taken
    }
}
