//! An object's pins, while it is migrated. A pin is the path of a place that keeps its value when its default changes.

use std::borrow::Cow;
use std::ops::Range;

use bpvm_bytecode::{FieldPath, Name};
use hashbrown::HashMap;

/// By its old path: the new path of each place that is renamed, and none for each that is removed.
pub(crate) type PathChanges = HashMap<FieldPath, Option<FieldPath>>;

/// Both lists are sorted, which puts a place's pin just before those of the fields in it.
#[derive(Default)]
pub(crate) struct Pins<'p> {
    /// In the names of the old program.
    old: Cow<'p, [FieldPath]>,
    /// In the names of the new one, once they differ.
    new: Option<Vec<FieldPath>>,
}

impl<'p> Pins<'p> {
    #[inline]
    pub fn new(paths: &'p [FieldPath]) -> Self {
        // The heap's are sorted already, and those of a save or a parked value may not be.
        let mut old = Cow::Borrowed(paths);
        if !paths.is_sorted() {
            old.to_mut().sort_unstable();
        }
        Self { old, new: None }
    }

    /// The new pins, if they are not the old ones.
    pub fn into_changed(self) -> Option<Vec<FieldPath>> {
        self.new
    }

    /// Renames the pins for the new program. Each follows the innermost place round it that has changed: if `stats`
    /// becomes `a` and `stats.xp` is removed, then `stats.armor` becomes `a.armor`, and `stats.xp.total` goes.
    #[inline]
    pub fn translate(&mut self, changes: &PathChanges) {
        let change = |pin: &FieldPath| enclosing(pin).find_map(|outer| changes.get_key_value(outer));
        if changes.is_empty() || self.paths().iter().all(|pin| change(pin).is_none()) {
            return;
        }
        let mut translated = Vec::new();
        for pin in self.paths() {
            match change(pin) {
                None => translated.push(pin.clone()),
                Some((old, Some(new))) => translated.push(new.join(&pin[old.len()..])),
                Some((_, None)) => {}
            }
        }
        translated.sort_unstable();
        self.new = Some(translated);
    }

    /// The old pins that [touched](Self::touches) a place which has been removed.
    pub fn of_removed(&self, path: &[Name]) -> Pins<'static> {
        let outer = enclosing(path).skip(1).filter_map(|outer| find(&self.old, outer));
        let mut touching: Vec<FieldPath> = outer.chain(&self.old[within(&self.old, path)]).cloned().collect();
        touching.sort_unstable();
        Pins { old: Cow::Owned(touching), new: None }
    }

    /// Whether a place is pinned, by itself or as part of a larger one.
    pub fn covers(&self, path: &[Name]) -> bool {
        !self.paths().is_empty() && enclosing(path).any(|outer| find(self.paths(), outer).is_some())
    }

    /// Whether this very place, or a field in it, is pinned.
    pub fn has_within(&self, path: &[Name]) -> bool {
        !within(self.paths(), path).is_empty()
    }

    /// Whether any part of a place is pinned.
    #[inline]
    pub fn touches(&self, path: &[Name]) -> bool {
        self.covers(path) || self.has_within(path)
    }

    pub fn pin(&mut self, path: &FieldPath) {
        if !self.covers(path) {
            let position = within(self.paths(), path).start;
            self.paths_mut().insert(position, path.clone());
        }
    }

    /// Removes the pins of a place and of the fields in it, and gives them as paths from that place.
    pub fn take(&mut self, path: &[Name]) -> Vec<FieldPath> {
        let taken = within(self.paths(), path);
        if taken.is_empty() {
            return Vec::new();
        }
        self.paths_mut().drain(taken).map(|pin| FieldPath::from(&pin[path.len()..])).collect()
    }

    #[inline]
    fn paths(&self) -> &[FieldPath] {
        self.new.as_deref().unwrap_or(&self.old)
    }

    fn paths_mut(&mut self) -> &mut Vec<FieldPath> {
        self.new.get_or_insert_with(|| self.old.to_vec())
    }
}

/// A path, and then that of each place that it is in, down to the empty one.
fn enclosing(path: &[Name]) -> impl Iterator<Item = &[Name]> {
    (0..=path.len()).rev().map(|len| &path[..len])
}

fn find<'a>(sorted: &'a [FieldPath], path: &[Name]) -> Option<&'a FieldPath> {
    sorted.binary_search_by(|pin| (**pin).cmp(path)).ok().map(|position| &sorted[position])
}

/// The positions of the pins of a place and of the fields in it.
#[inline]
fn within(sorted: &[FieldPath], path: &[Name]) -> Range<usize> {
    let start = sorted.partition_point(|pin| **pin < *path);
    start..start + sorted[start..].iter().take_while(|pin| pin.starts_with(path)).count()
}

#[test]
fn a_pin_touches_the_places_round_it_and_in_it_and_no_namesake() {
    let path = FieldPath::parse;
    let paths = ["stats2", "stats.armor.head", "hp", "stats_old.x", "stats.xp"].map(path);
    let mut pins = Pins::new(&paths);
    assert!(pins.covers(&path("stats.xp.total")) && pins.has_within(&path("stats")) && !pins.covers(&path("stats")));
    assert!(!pins.touches(&path("stat")) && !pins.touches(&path("stats.x")) && !pins.touches(&path("hp2")));
    pins.translate(&[(path("stats"), Some(path("a"))), (path("stats.xp"), None)].into());
    assert_eq!(pins.of_removed(&path("stats")).take(&path("stats")), ["armor.head", "xp"].map(path));
    assert_eq!(pins.into_changed().unwrap(), ["a.armor.head", "hp", "stats2", "stats_old.x"].map(path));
}
