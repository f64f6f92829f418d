//! The tables at the end of a save, which hold the containers, boxes and strings that values refer to by number.

use bpvm_object::{Container, Identity, ParkedFields, Str, StructValue, Value};

use super::Result;
use super::collections::{Keyed, Table, try_push};
use super::encode::Encoder;
use super::writer::Writer;

/// The document and the table, which every entry of a table is inside.
const ENTRY_DEPTH: usize = 2;

pub(super) struct Tables<'h> {
    pub containers: Table<Container<'h>>,
    pub strings: Table<Str<'h>>,
    /// Each comes after those that it holds.
    boxes: Table<Boxed<'h>>,
    /// The boxes that have been found and have no number yet, each with whether it has been looked into.
    unnumbered: Vec<(Boxed<'h>, bool)>,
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
            containers: Table::new(),
            strings: Table::new(),
            boxes: Table::new(),
            unnumbered: Vec::new(),
            is_in_box: false,
        }
    }
}

impl<'h> Encoder<'_, 'h> {
    pub(super) fn tables(&mut self) -> Result<()> {
        self.out.key("containers")?;
        self.out.begin_list()?;
        // In the rehearsal, the table grows as it is written.
        let mut written = 0;
        while let Some(&container) = self.tables.containers.items().get(written) {
            self.container_entry(container)?;
            written += 1;
        }
        self.out.end()?;

        self.out.key("boxes")?;
        self.out.begin_list()?;
        for number in 0..self.tables.boxes.items().len() {
            self.box_entry(self.tables.boxes.items()[number].clone())?;
        }
        self.out.end()?;

        self.out.key("strings")?;
        self.out.begin_list()?;
        self.tables.strings.items().iter().try_for_each(|text| self.out.put(text.as_str()))?;
        self.out.end()
    }

    /// A box's position in the table. If it has none, it and all the boxes below it get theirs now, the innermost first.
    pub(super) fn box_number(&mut self, boxed: Boxed<'h>) -> Result<usize> {
        if let Some(number) = self.tables.boxes.find(&boxed) {
            return Ok(number);
        }
        debug_assert!(self.out.is_silent(), "the rehearsal has found every box");
        try_push(&mut self.tables.unnumbered, (boxed, false))?;
        if self.tables.is_in_box {
            // The loop below is looking into another box, and comes to this one next. Nothing keeps this number.
            return Ok(0);
        }
        let out = std::mem::replace(&mut self.out, Writer::silent(ENTRY_DEPTH));
        let mut number = 0;
        while let Some((boxed, is_looked_into)) = self.tables.unnumbered.pop() {
            if is_looked_into {
                number = self.tables.boxes.add(boxed)?;
            } else if self.tables.boxes.find(&boxed).is_none() {
                try_push(&mut self.tables.unnumbered, (boxed.clone(), true))?;
                self.box_entry(boxed)?;
            }
        }
        self.out = out;
        Ok(number)
    }

    fn box_entry(&mut self, boxed: Boxed<'h>) -> Result<()> {
        self.tables.is_in_box = true;
        match boxed {
            Boxed::Struct(value) => self.with_type(&Value::Struct(value), 0)?,
            Boxed::Parked(fields) => {
                self.out.begin_record()?;
                self.out.key("parked")?;
                self.parked_values(&fields.values())?;
                self.out.end()?;
            }
        }
        self.tables.is_in_box = false;
        Ok(())
    }

    fn container_entry(&mut self, container: Container<'h>) -> Result<()> {
        self.out.begin_record()?;
        self.out.entry("$type", &self.describer.spell(container.ty()))?;
        self.out.optional_entry("read_only", container.is_read_only())?;
        self.out.optional_key("items")?;
        self.items(container, 0)?;
        self.parked_items(container)?;
        self.out.end()
    }
}

impl Keyed for Container<'_> {
    type Key = u64;

    fn key(&self) -> u64 {
        self.word()
    }
}

impl Keyed for Boxed<'_> {
    type Key = BoxKey;

    fn key(&self) -> BoxKey {
        match self {
            Self::Struct(value) => BoxKey::Struct(value.identity()),
            Self::Parked(fields) => BoxKey::Parked(fields.word()),
        }
    }
}

impl Keyed for Str<'_> {
    type Key = u64;

    fn key(&self) -> u64 {
        self.word()
    }
}
