//! A save's checksum, which spacing, escapes, the order of keys and the spelling of numbers do not change.
//! It is worked out value by value, as a document is written or read. `docs/saves.md` defines it.

/// The key that holds a document's checksum, and so is no part of it.
pub const KEY: &str = "checksum";

#[derive(Default)]
pub struct Checksum {
    /// The lists and records that have begun and not ended, outermost first.
    open: Vec<Open>,
    /// The hash of the document, once that has ended.
    whole: u64,
}

enum Open {
    List {
        hash: u64,
    },
    /// `key` is the hash of the next value's key, unless that entry does not count.
    Record {
        sum: u64,
        key: Option<u64>,
    },
}

impl Checksum {
    pub fn null(&mut self) {
        self.add(mix(1, 0));
    }

    pub fn bool(&mut self, value: bool) {
        self.add(mix(2, u64::from(value)));
    }

    pub fn number(&mut self, value: f64) {
        self.add(mix(3, value.to_bits()));
    }

    pub fn text(&mut self, text: &str) {
        self.add(hash_text(text));
    }

    pub fn begin_list(&mut self) {
        self.open.push(Open::List { hash: 5 });
    }

    pub fn begin_record(&mut self) {
        self.open.push(Open::Record { sum: 0, key: None });
    }

    pub fn key(&mut self, name: &str) {
        let counts = self.open.len() > 1 || name != KEY;
        if let Some(Open::Record { key, .. }) = self.open.last_mut() {
            *key = counts.then(|| hash_text(name));
        }
    }

    /// Ends the innermost list or record.
    pub fn end(&mut self) {
        if let Some(ended) = self.open.pop() {
            self.add(ended.hash());
        }
    }

    /// The checksum of the entries that are complete, as a save spells it.
    pub fn spell(&self) -> String {
        format!("{:016x}", self.open.first().map_or(self.whole, Open::hash))
    }

    #[inline]
    fn add(&mut self, value: u64) {
        match self.open.last_mut() {
            Some(Open::List { hash }) => *hash = mix(*hash, value),
            Some(Open::Record { sum, key: Some(key) }) => *sum = sum.wrapping_add(mix(*key, value)),
            Some(Open::Record { key: None, .. }) => {}
            None => self.whole = value,
        }
    }
}

impl Open {
    fn hash(&self) -> u64 {
        match *self {
            Self::List { hash } => hash,
            Self::Record { sum, .. } => mix(6, sum),
        }
    }
}

fn hash_text(text: &str) -> u64 {
    text.bytes().fold(4, |hash, byte| mix(hash, byte.into()))
}

#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
}
