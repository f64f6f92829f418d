//! Values can share their parts, so a few kilobytes may stand for more elements than any walk could visit. A walk that
//! remembers its costly parts visits each of those once.

use std::hash::Hash;

use hashbrown::HashMap;

use crate::value::Words;
use crate::{TypeId, Value};

/// A part that cost less than this, in steps or bytes, is quicker to do again than to look up.
const WORTH_REMEMBERING: u64 = 1024;

/// The same for two values exactly if one [is](Value::is) the other.
pub type Identity = (TypeId, Words);

pub(crate) struct Memo<K, V>(Option<HashMap<K, V>>);

impl<K: Hash + Eq, V> Memo<K, V> {
    pub fn new() -> Self {
        Self(None)
    }

    #[inline]
    pub fn get(&self, key: impl FnOnce() -> Option<K>) -> Option<&V> {
        self.0.as_ref()?.get(&key()?)
    }

    #[inline]
    pub fn note(&mut self, cost: u64, key: impl FnOnce() -> Option<K>, value: V) {
        if cost >= WORTH_REMEMBERING {
            self.0.get_or_insert_default().extend(key().map(|key| (key, value)));
        }
    }
}

/// Only a value that has parts has one.
pub(crate) fn identity(value: &Value<'_>) -> Option<Identity> {
    match value {
        Value::Array(array) => Some((array.ty(), Words::from_slice(&[array.word()]))),
        Value::Map(map) => Some((map.ty(), Words::from_slice(&[map.word()]))),
        Value::Struct(value) => Some(value.identity()),
        Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => None,
        Value::Variant(..) | Value::Object(_) | Value::Class(_) | Value::Function(_) => None,
    }
}
