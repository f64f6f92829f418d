//! Paths of fields, such as `stats.armor`.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use smallvec::SmallVec;

use crate::{Name, hooks};

/// The names that lead into a value: a property or a global, and then the fields or components inside it. The empty path
/// is the value itself.
///
/// It dereferences to a slice, which has `starts_with`, `strip_prefix` and `split_first`. In a sorted list, a path is
/// followed at once by the paths inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldPath(SmallVec<[Name; 1]>);

impl FieldPath {
    /// Reads a path as a save, a `@was` or a script's `parked("stats.xp")` writes it.
    pub fn parse(text: &str) -> Self {
        text.split('.').map(Name::from).collect()
    }

    /// The path of a field of this one.
    pub fn child(&self, field: &Name) -> Self {
        self.join(std::slice::from_ref(field))
    }

    pub fn join(&self, rest: &[Name]) -> Self {
        self.iter().chain(rest).cloned().collect()
    }

    /// The `xp` of `owner.xp`, which is how a `@was` names a property of what holds a struct or a component.
    pub fn in_owner(&self) -> Option<&[Name]> {
        match &**self {
            [first, rest @ ..] if &**first == hooks::OWNER && !rest.is_empty() => Some(rest),
            _ => None,
        }
    }

    /// The path as text, which is how a `@was` has it.
    pub fn spell(path: &[Name]) -> Name {
        match path {
            [name] => name.clone(),
            _ => path.join(".").into(),
        }
    }
}

impl Deref for FieldPath {
    type Target = [Name];

    #[inline]
    fn deref(&self) -> &[Name] {
        &self.0
    }
}

impl Borrow<[Name]> for FieldPath {
    fn borrow(&self) -> &[Name] {
        self
    }
}

impl From<Name> for FieldPath {
    fn from(name: Name) -> Self {
        Self(SmallVec::from_buf([name]))
    }
}

impl From<&[Name]> for FieldPath {
    fn from(names: &[Name]) -> Self {
        Self(names.into())
    }
}

impl FromIterator<Name> for FieldPath {
    fn from_iter<I: IntoIterator<Item = Name>>(names: I) -> Self {
        Self(names.into_iter().collect())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Self::spell(self))
    }
}
