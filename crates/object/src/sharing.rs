//! Memoising walks over values that share their parts.
//!
//! After `a = [a, a]` has run 60 times, `a` takes a few kilobytes but has 2^60 leaves. So comparing and printing remember
//! the result for each costly part, and visit it once.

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

/// The key to memoise a value under. One with no parts is not worth it.
pub(crate) fn identity(value: &Value<'_>) -> Option<Identity> {
    match value {
        Value::Array(array) => Some((array.ty(), Words::from_slice(&[array.word()]))),
        Value::Map(map) => Some((map.ty(), Words::from_slice(&[map.word()]))),
        Value::Struct(value) | Value::DataVariant(value) => Some(value.identity()),
        Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) => None,
        Value::Variant(..) | Value::Object(_) | Value::Class(_) | Value::Function(_) => None,
    }
}
