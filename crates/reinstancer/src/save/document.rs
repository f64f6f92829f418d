//! A parsed JSON document, as one flat list of small nodes with each distinct string kept once.
//!
//! `serde_json` does the parsing. Its own tree takes many times the memory of this, which decides whether a world of a
//! million objects can be restored.

use std::fmt;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use serde_core::Deserializer;
use serde_core::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::checksum::Checksum;
use super::collections::try_push;
use super::{Result, SaveError, damaged};
use crate::stack::recurse;

/// Levels of lists and records. Chains of any length go through the tables, so only a very deep type comes near it.
pub const MAX_DEPTH: usize = 1_000;

/// Cargo builds one `serde_json` for us and the host. If the host turns on `arbitrary_precision`, every number but a
/// 64-bit int arrives as a record with this one key, and with the number's text as its value.
const NUMBER_KEY: &str = "$serde_json::private::Number";

pub struct Document {
    /// In the order of the text, so a list or a record is followed by all that is inside it.
    pub nodes: Vec<Node>,
    /// The distinct strings, end to end, and where each ends.
    text: String,
    ends: Vec<usize>,
    checksum: String,
}

/// The position of a string in its document's list of them.
#[derive(Clone, Copy, Default)]
pub struct TextId(u32);

#[derive(Clone, Copy)]
pub struct Node {
    /// It means something only for an entry of a record.
    pub key: TextId,
    pub content: Content,
}

/// Numbers are kept as bytes, since their alignment would make a node half as large again.
#[derive(Clone, Copy)]
pub enum Content {
    Null,
    Bool(bool),
    Int([u8; 8]),
    Float([u8; 8]),
    Text(TextId),
    List(Extent),
    Record(Extent),
}

#[derive(Clone, Copy)]
pub struct Extent {
    /// The number of items or entries.
    pub len: u32,
    /// The number of nodes inside, at any depth.
    pub nodes: u32,
}

struct Builder {
    document: Document,
    ids: HashTable<TextId>,
    hasher: DefaultHashBuilder,
    checksum: Checksum,
    /// Set before the parser is stopped for this reason, as its errors are only text.
    is_out_of_memory: bool,
}

/// Reads a value, and adds its nodes.
struct ValueSeed<'b> {
    builder: &'b mut Builder,
    key: TextId,
    depth: usize,
}

/// Reads the key of an entry.
struct KeySeed<'b>(&'b mut Builder);

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut parser =
            serde_json::Deserializer::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
        parser.disable_recursion_limit();
        let mut builder = Builder {
            document: Self { nodes: Vec::new(), text: String::new(), ends: Vec::new(), checksum: String::new() },
            ids: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            checksum: Checksum::default(),
            is_out_of_memory: false,
        };
        let root = ValueSeed { builder: &mut builder, key: TextId::default(), depth: 0 };
        match root.deserialize(&mut parser).and_then(|()| parser.end()) {
            Ok(()) => {
                builder.document.nodes.shrink_to_fit();
                Ok(Self { checksum: builder.checksum.spell(), ..builder.document })
            }
            Err(_) if builder.is_out_of_memory => Err(SaveError::OutOfMemory),
            Err(error) if error.is_eof() => Err(damaged(format_args!("it is truncated at line {}", error.line()))),
            Err(error) => Err(damaged(format_args!("it is not valid JSON: {error}"))),
        }
    }

    /// The checksum that its contents have, whatever it claims.
    pub fn checksum(&self) -> &str {
        &self.checksum
    }

    #[inline]
    pub fn text(&self, TextId(id): TextId) -> &str {
        let start = id.checked_sub(1).map_or(0, |previous| self.ends[previous as usize]);
        &self.text[start..self.ends[id as usize]]
    }
}

impl Builder {
    fn intern<E: de::Error>(&mut self, text: &str) -> Result<TextId, E> {
        let hash = self.hasher.hash_one(text);
        match self.ids.find(hash, |&id| self.document.text(id) == text) {
            Some(&id) => Ok(id),
            None => self.add_text(hash, text).ok_or_else(|| self.run_out()),
        }
    }

    fn add_text(&mut self, hash: u64, text: &str) -> Option<TextId> {
        let document = &mut self.document;
        let id = TextId(document.ends.len().try_into().ok()?);
        document.text.try_reserve(text.len()).ok()?;
        document.text.push_str(text);
        try_push(&mut document.ends, document.text.len()).ok()?;
        let hash_of = |&id: &TextId| self.hasher.hash_one(document.text(id));
        self.ids.try_reserve(1, hash_of).ok()?;
        self.ids.insert_unique(hash, id, hash_of);
        Some(id)
    }

    #[cold]
    fn run_out<E: de::Error>(&mut self) -> E {
        self.is_out_of_memory = true;
        E::custom("out of memory")
    }
}

impl ValueSeed<'_> {
    /// Adds the value's own node.
    #[inline]
    fn add<E: de::Error>(&mut self, content: Content) -> Result<(), E> {
        let nodes = &mut self.builder.document.nodes;
        if nodes.len() == u32::MAX as usize || try_push(nodes, Node { key: self.key, content }).is_err() {
            return Err(self.builder.run_out());
        }
        Ok(())
    }

    /// Adds the node of a list or a record, which [`Self::close`] fills in, and gives its position.
    fn open<E: de::Error>(&mut self) -> Result<usize, E> {
        self.add(Content::Null)?;
        Ok(self.builder.document.nodes.len() - 1)
    }

    fn close(self, position: usize, len: u32, content: fn(Extent) -> Content) {
        let nodes = &mut self.builder.document.nodes;
        nodes[position].content = content(Extent { len, nodes: (nodes.len() - position - 1) as u32 });
        self.builder.checksum.end();
    }

    fn inner(&mut self, key: TextId) -> ValueSeed<'_> {
        ValueSeed { builder: self.builder, key, depth: self.depth + 1 }
    }
}

impl<'de> DeserializeSeed<'de> for ValueSeed<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if self.depth > MAX_DEPTH {
            return Err(de::Error::custom(format_args!("it is nested past the limit of {MAX_DEPTH} levels")));
        }
        recurse(|| deserializer.deserialize_any(self))
    }
}

impl<'de> Visitor<'de> for ValueSeed<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(mut self) -> Result<(), E> {
        self.builder.checksum.null();
        self.add(Content::Null)
    }

    fn visit_bool<E: de::Error>(mut self, value: bool) -> Result<(), E> {
        self.builder.checksum.bool(value);
        self.add(Content::Bool(value))
    }

    fn visit_i64<E: de::Error>(mut self, value: i64) -> Result<(), E> {
        self.builder.checksum.number(value as f64);
        self.add(Content::Int(value.to_ne_bytes()))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        match i64::try_from(value) {
            Ok(value) => self.visit_i64(value),
            Err(_) => self.visit_f64(value as f64),
        }
    }

    fn visit_f64<E: de::Error>(mut self, value: f64) -> Result<(), E> {
        self.builder.checksum.number(value);
        self.add(Content::Float(value.to_ne_bytes()))
    }

    fn visit_str<E: de::Error>(mut self, text: &str) -> Result<(), E> {
        self.builder.checksum.text(text);
        let id = self.builder.intern(text)?;
        self.add(Content::Text(id))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let (position, mut len) = (self.open()?, 0);
        self.builder.checksum.begin_list();
        while items.next_element_seed(self.inner(TextId::default()))?.is_some() {
            len += 1;
        }
        self.close(position, len, Content::List);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        let mut next_key = map.next_key_seed(KeySeed(self.builder))?;
        if next_key.is_some_and(|key| self.builder.document.text(key) == NUMBER_KEY) {
            return self.visit_f64(number_from_text(&map.next_value::<String>()?)?);
        }
        let (position, mut len) = (self.open()?, 0);
        self.builder.checksum.begin_record();
        while let Some(key) = next_key {
            self.builder.checksum.key(self.builder.document.text(key));
            map.next_value_seed(self.inner(key))?;
            len += 1;
            next_key = map.next_key_seed(KeySeed(self.builder))?;
        }
        self.close(position, len, Content::Record);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for KeySeed<'_> {
    type Value = TextId;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<TextId, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeySeed<'_> {
    type Value = TextId;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<TextId, E> {
        self.0.intern(key)
    }
}

/// Gives what `serde_json` gives without `arbitrary_precision`, so that every host reads a save alike.
fn number_from_text<E: de::Error>(text: &str) -> Result<f64, E> {
    text.parse::<f64>().ok().filter(|value| value.is_finite()).ok_or_else(|| E::custom("number out of range"))
}

/// `.ci/run` runs these a second time, with every feature of `serde_json` that a host could turn on.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::save::json::{Json, LARGEST_EXACT};
    use crate::save::writer::Writer;

    fn parse(text: &str) -> Result<Document> {
        Document::parse(text.as_bytes())
    }

    #[test]
    fn a_document_comes_back_bit_for_bit_and_in_order() -> Result<()> {
        let floats = [0.1, -2.5, 3.0, -0.0, 1e21, 5e-324, f64::MAX, 0.1 + 0.2, f64::INFINITY];
        let ints = [0, -7, LARGEST_EXACT, i64::MIN, i64::MAX];
        let mut bytes = Vec::new();
        let mut out = Writer::new(&mut bytes);
        out.begin_record()?;
        out.entry("z", "1.5")?;
        out.key("floats")?;
        out.begin_list()?;
        floats.into_iter().try_for_each(|float| out.put(float))?;
        out.end()?;
        out.key("ints")?;
        out.begin_list()?;
        ints.into_iter().try_for_each(|int| out.put(int))?;
        out.end()?;
        out.finish()?;
        drop(out);

        let document = Document::parse(&bytes)?;
        let root = document.root();
        assert_eq!(Vec::from_iter(root.record()?.map(|(key, _)| key)), ["z", "floats", "ints", "checksum"]);
        assert_eq!(root.get("z", Json::str)?, "1.5");
        let bits = root.get("floats", Json::list)?.map(|float| float.float().map(f64::to_bits));
        assert_eq!(bits.collect::<Result<Vec<_>>>()?, floats.map(f64::to_bits));
        assert_eq!(root.get("ints", Json::list)?.map(Json::int).collect::<Result<Vec<_>>>()?, ints);
        assert_eq!(root.get("checksum", Json::str)?, document.checksum());
        Ok(())
    }

    #[test]
    fn another_tool_may_spell_a_number_its_own_way() {
        for (text, value) in [("1180591620717411303424", 2f64.powi(70)), ("1.232500E+2", 123.25), ("-0", -0.0)] {
            assert_eq!(parse(text).unwrap().root().float().unwrap().to_bits(), value.to_bits(), "{text}");
        }
        assert_eq!(parse("4567.0").unwrap().root().int().unwrap(), 4567);
    }

    #[test]
    fn a_number_too_large_for_a_float_is_refused() {
        let error = parse("[1e999]").err().unwrap().to_string();
        assert!(error.contains("number out of range"), "{error}");
    }

    #[test]
    fn a_float_is_no_level_of_nesting() {
        let nested = |depth| format!("{}1.5{}", "[".repeat(depth), "]".repeat(depth));
        assert!(parse(&nested(MAX_DEPTH)).is_ok());
        assert!(parse(&nested(MAX_DEPTH + 1)).err().unwrap().to_string().contains("nested past the limit"));
    }
}
