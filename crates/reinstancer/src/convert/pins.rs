//! An object's pins, while it is carried to its new class. A pin is the path of a place that follows no default.

use std::borrow::Cow;
use std::ops::Range;

use bpvm_bytecode::Name;
use bpvm_object::rest_after;
use hashbrown::HashMap;

/// By its old path: the new path of each place that is renamed, and none for each that is removed.
pub(crate) type PathChanges = HashMap<Name, Option<Name>>;

/// Both lists are sorted, which puts a place's pin just before those of the fields in it.
#[derive(Default)]
pub(crate) struct Pins<'p> {
    /// In the names of the old program.
    old: Cow<'p, [Name]>,
    /// In the names of the new one, once they differ.
    new: Option<Vec<Name>>,
}

impl<'p> Pins<'p> {
    #[inline]
    pub fn new(paths: &'p [Name]) -> Self {
        // The heap's are sorted already, and those of a save or a parked value may not be.
        let mut old = Cow::Borrowed(paths);
        if !paths.is_sorted() {
            old.to_mut().sort_unstable();
        }
        Self { old, new: None }
    }

    /// The new pins, if they are not the old ones.
    pub fn into_changed(self) -> Option<Vec<Name>> {
        self.new
    }

    /// Takes the pins to the new program's names. Each goes by the innermost place round it that has changed.
    #[inline]
    pub fn translate(&mut self, changes: &PathChanges) {
        let change = |pin: &Name| {
            let (old, new) = enclosing(pin).find_map(|outer| changes.get_key_value(outer))?;
            Some(new.as_ref().map(|new| Name::from(format!("{new}{}", &pin[old.len()..]))))
        };
        if !changes.is_empty() && self.paths().iter().any(|pin| change(pin).is_some()) {
            let translated = self.paths().iter().filter_map(|pin| change(pin).unwrap_or_else(|| Some(pin.clone())));
            let mut translated: Vec<Name> = translated.collect();
            translated.sort_unstable();
            self.new = Some(translated);
        }
    }

    /// The pins that [touched](Self::touches) a place which has only an old path.
    pub fn former(&self, path: &str) -> Pins<'static> {
        let outer = enclosing(path).skip(1).filter_map(|outer| find(&self.old, outer));
        let mut touching: Vec<Name> = outer.chain(&self.old[within(&self.old, path)]).cloned().collect();
        touching.sort_unstable();
        Pins { old: Cow::Owned(touching), new: None }
    }

    /// Whether a place is pinned, by itself or as part of a larger one.
    pub fn covers(&self, path: &str) -> bool {
        !self.paths().is_empty() && enclosing(path).any(|outer| find(self.paths(), outer).is_some())
    }

    /// Whether this very place, or a field in it, has been given a value.
    pub fn has_within(&self, path: &str) -> bool {
        !within(self.paths(), path).is_empty()
    }

    /// Whether any part of a place is pinned.
    #[inline]
    pub fn touches(&self, path: &str) -> bool {
        self.covers(path) || self.has_within(path)
    }

    pub fn pin(&mut self, path: &Name) {
        if !self.covers(path) {
            let position = within(self.paths(), path).start;
            self.paths_mut().insert(position, path.clone());
        }
    }

    /// Removes the pins of a place and of the fields in it, and gives the rest of each one's path.
    pub fn take(&mut self, path: &str) -> Vec<Name> {
        let taken = within(self.paths(), path);
        if taken.is_empty() {
            return Vec::new();
        }
        self.paths_mut().drain(taken).map(|pin| Name::from(&pin[path.len()..])).collect()
    }

    #[inline]
    fn paths(&self) -> &[Name] {
        self.new.as_deref().unwrap_or(&self.old)
    }

    fn paths_mut(&mut self) -> &mut Vec<Name> {
        self.new.get_or_insert_with(|| self.old.to_vec())
    }
}

/// A path, and then that of each place that it is in, innermost first.
fn enclosing(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once('.')?.0))
}

fn find<'a>(sorted: &'a [Name], path: &str) -> Option<&'a Name> {
    sorted.binary_search_by(|pin| (**pin).cmp(path)).ok().map(|position| &sorted[position])
}

/// The positions of the pins of a place and of the fields in it. They are together, as a dot sorts before any character of a name.
#[inline]
fn within(sorted: &[Name], path: &str) -> Range<usize> {
    let start = sorted.partition_point(|pin| **pin < *path);
    start..start + sorted[start..].iter().take_while(|pin| rest_after(pin, path).is_some()).count()
}

#[test]
fn a_pin_touches_the_places_round_it_and_in_it_and_no_namesake() {
    let paths = ["stats2", "stats.armor.head", "hp", "stats_old.x", "stats.xp"].map(Name::from);
    let mut pins = Pins::new(&paths);
    assert!(pins.covers("stats.xp.total") && pins.has_within("stats") && !pins.covers("stats"));
    assert!(!pins.touches("stat") && !pins.touches("stats.x") && !pins.touches("hp2"));
    pins.translate(&[("stats".into(), Some("a".into())), ("stats.xp".into(), None)].into());
    assert_eq!(pins.former("stats").take("stats"), [".armor.head", ".xp"].map(Name::from));
    assert_eq!(pins.into_changed().unwrap(), ["a.armor.head", "hp", "stats2", "stats_old.x"].map(Name::from));
}
