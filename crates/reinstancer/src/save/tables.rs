//! The tables at the end of a save, which hold the closures, containers, boxes and strings that values refer to by number.

use bpvm_object::{Container, Identity, ParkedFields, Str, StructValue};

use super::collections::Table;
use super::origins::ClosureTables;

pub(super) struct Tables<'h> {
    pub containers: Table<Container<'h>>,
    pub closures: ClosureTables<'h>,
    pub strings: Table<Str<'h>>,
    /// Each comes after those that it holds.
    pub boxes: Table<Boxed<'h>, BoxKey>,
    /// The boxes that have been found and have no number yet, each with whether it has been looked into.
    pub unnumbered: Vec<(Boxed<'h>, bool)>,
    /// Set while an entry of `boxes` is written.
    pub is_in_box: bool,
}

#[derive(Clone)]
pub(super) enum Boxed<'h> {
    Struct(StructValue<'h>),
    /// What is parked inside a struct. Copies of the struct share it.
    Parked(ParkedFields<'h>),
}

/// A struct goes by its contents, since a restore gives each of its holders a copy.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum BoxKey {
    Struct(Identity),
    Parked(u64),
}

impl Tables<'_> {
    pub fn new() -> Self {
        Self {
            containers: Table::new(|container| container.word()),
            closures: ClosureTables::new(),
            strings: Table::new(|text| text.word()),
            boxes: Table::new(|boxed| match boxed {
                Boxed::Struct(value) => BoxKey::Struct(value.identity()),
                Boxed::Parked(fields) => BoxKey::Parked(fields.word()),
            }),
            unnumbered: Vec::new(),
            is_in_box: false,
        }
    }
}
