//! The opaque values of a save that is being written: those that scripts hold, and then those that only hidden fields do.

use std::collections::BTreeMap;

use bpvm_bytecode::Name;
use hashbrown::HashMap;

/// A value's class and its text.
type OpaqueText = (Name, String);

#[derive(Default)]
pub(super) struct OpaqueTexts {
    /// By their ids, which are negative.
    pub records: BTreeMap<i64, OpaqueText>,
    ids: HashMap<OpaqueText, i64>,
}

impl OpaqueTexts {
    pub fn add(&mut self, id: i64, value: OpaqueText) {
        self.records.insert(id, value.clone());
        self.ids.insert(value, id);
    }

    /// A value in a hidden field shares the id of one with the same text, so that a restore maps the two alike.
    pub fn id_of(&mut self, value: OpaqueText) -> i64 {
        if let Some(&known) = self.ids.get(&value) {
            return known;
        }
        let id = self.records.first_key_value().map_or(-1, |(lowest, _)| lowest - 1);
        self.add(id, value);
        id
    }
}
