//! JSON as a tree that borrows its text, and the checksum of such a tree.
//!
//! `serde_json` does the reading and writing. Its own tree takes several times the memory of this one, which decides
//! whether a world of a million objects can be restored.

use std::borrow::Cow;
use std::fmt;
use std::io::{self, Write};

use serde_core::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_core::{Deserializer, Serialize, Serializer};

use super::{Result, SaveError, damaged};
use crate::recurse;

/// Levels of lists and records. Chains of any length go through the tables, so only a very deep type comes near it.
pub const MAX_DEPTH: usize = 1_000;
/// Larger ints are written as text, since many tools round every number to a float.
const LARGEST_EXACT: i64 = (1 << 53) - 1;
/// Cargo builds one `serde_json` for us and the host. If the host turns on `arbitrary_precision`, every number but a
/// 64-bit int arrives as a record with this one key, and with the number's text as its value.
const NUMBER_KEY: &str = "$serde_json::private::Number";

#[derive(Clone, Debug, PartialEq)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
    List(Box<[Json<'a>]>),
    Record(Box<[Entry<'a>]>),
}

pub type Entry<'a> = (Cow<'a, str>, Json<'a>);

impl<'a> Json<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut parser =
            serde_json::Deserializer::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes));
        parser.disable_recursion_limit();
        let parsed = Level(0).deserialize(&mut parser).and_then(|json| parser.end().map(|()| json));
        parsed.map_err(|error| match error.is_eof() {
            true => damaged(format_args!("it is truncated at line {}", error.line())),
            false => damaged(format_args!("it is not valid JSON: {error}")),
        })
    }

    /// Writes a record with a line for each entry, and for each item of an entry that is a list.
    pub fn write_document(entries: &[Entry<'_>], out: &mut dyn Write) -> io::Result<()> {
        let mut out = io::BufWriter::new(out);
        for (index, (key, value)) in entries.iter().enumerate() {
            write!(out, "{}\n\"{key}\": ", if index == 0 { '{' } else { ',' })?;
            let Some(items) = value.list().ok().filter(|items| !items.is_empty()) else {
                serde_json::to_writer(&mut out, value)?;
                continue;
            };
            for (index, item) in items.iter().enumerate() {
                out.write_all(if index == 0 { b"[\n  " } else { b",\n  " })?;
                serde_json::to_writer(&mut out, item)?;
            }
            out.write_all(b"\n]")?;
        }
        out.write_all(b"\n}\n")?;
        out.flush()
    }

    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    /// A record of those entries that say something: `null`, `false` and what is empty go without saying.
    pub fn sparse<const N: usize>(entries: [(&'static str, Self); N]) -> Self {
        let is_silent = |value: &Self| match value {
            Self::List(items) => items.is_empty(),
            Self::Record(entries) => entries.is_empty(),
            other => matches!(other, Self::Null | Self::Bool(false)),
        };
        entries.into_iter().filter(|(_, value)| !is_silent(value)).map(|(key, value)| (key.into(), value)).collect()
    }

    pub fn of_int(value: i64) -> Self {
        if (-LARGEST_EXACT..=LARGEST_EXACT).contains(&value) { Self::Int(value) } else { Self::text(value.to_string()) }
    }

    pub fn of_float(value: f64) -> Self {
        let is_plain = value.is_finite() && value.to_bits() != (-0.0f64).to_bits();
        if is_plain { Self::Float(value) } else { Self::text(format!("{value:?}")) }
    }

    pub fn int(&self) -> Result<i64> {
        match self {
            Self::Int(value) => Some(*value),
            Self::Float(value) if value.fract() == 0.0 && value.abs() <= LARGEST_EXACT as f64 => Some(*value as i64),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| self.unexpected("an int"))
    }

    pub fn float(&self) -> Result<f64> {
        match self {
            Self::Int(value) => Some(*value as f64),
            Self::Float(value) => Some(*value),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| self.unexpected("a float"))
    }

    pub fn bool(&self) -> Result<bool> {
        if let Self::Bool(value) = self { Ok(*value) } else { Err(self.unexpected("a bool")) }
    }

    pub fn str(&self) -> Result<&str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(self.unexpected("a string")) }
    }

    pub fn list(&self) -> Result<&[Self]> {
        if let Self::List(items) = self { Ok(items) } else { Err(self.unexpected("a list")) }
    }

    pub fn record(&self) -> Result<&[Entry<'a>]> {
        if let Self::Record(entries) = self { Ok(entries) } else { Err(self.unexpected("a record")) }
    }

    pub fn find(&self, key: &str) -> Option<&Self> {
        self.record().ok()?.iter().find(|(other, _)| other == key).map(|(_, value)| value)
    }

    /// Reads an entry that has to be there.
    pub fn get<'s, T>(&'s self, key: &str, read: impl FnOnce(&'s Self) -> Result<T>) -> Result<T> {
        self.record()?;
        let value = self.find(key).ok_or_else(|| damaged(format_args!("`{key}` is missing")))?;
        read(value).map_err(|error| error.within(format_args!("`{key}`")))
    }

    /// Reads an entry of a [sparse](Self::sparse) record.
    pub fn get_or_default<'s, T: Default>(&'s self, key: &str, read: impl FnOnce(&'s Self) -> Result<T>) -> Result<T> {
        self.find(key).map_or_else(|| Ok(T::default()), |_| self.get(key, read))
    }

    /// Visits the text of every entry, at any depth, whose key starts with `$`.
    pub fn for_each_mention<'s>(&'s self, visit: &mut dyn FnMut(&str, &'s str)) {
        let mut work = vec![self];
        while let Some(json) = work.pop() {
            let is_compound = |json: &&Self| matches!(json, Self::List(_) | Self::Record(_));
            match json {
                Self::List(items) => work.extend(items.iter().filter(is_compound)),
                Self::Record(entries) => entries.iter().for_each(|(key, value)| match value {
                    Self::Text(text) if key.starts_with('$') => visit(key, text),
                    _ => work.extend(Some(value).filter(is_compound)),
                }),
                _ => {}
            }
        }
    }

    #[cold]
    pub fn unexpected(&self, expected: &str) -> SaveError {
        let found = match self {
            Self::List(_) => "a list".into(),
            Self::Record(_) => "a record".into(),
            scalar => bpvm_bytecode::disasm::abridged(serde_json::to_string(scalar).unwrap_or_default()),
        };
        damaged(format_args!("expected {expected}, found {found}"))
    }

    /// A hash that spacing, escapes, the order of keys and the spelling of numbers do not change.
    fn digest(&self, depth: usize) -> Option<u64> {
        let inner = |json: &Self| recurse(|| json.digest(depth + 1));
        (depth <= MAX_DEPTH).then_some(())?;
        Some(match self {
            Self::Null => mix(1, 0),
            Self::Bool(value) => mix(2, u64::from(*value)),
            Self::Int(value) => mix(3, (*value as f64).to_bits()),
            Self::Float(value) => mix(3, value.to_bits()),
            Self::Text(text) => digest_text(text),
            Self::List(items) => items.iter().try_fold(5, |hash, item| Some(mix(hash, inner(item)?)))?,
            Self::Record(entries) => digest_entries(entries.iter(), depth)?,
        })
    }
}

/// The checksum of a document: of all its entries but the checksum itself. There is none past [`MAX_DEPTH`].
pub fn checksum(entries: &[Entry<'_>]) -> Option<String> {
    digest_entries(entries.iter().filter(|(key, _)| key != "checksum"), 0).map(|hash| format!("{hash:016x}"))
}

fn digest_entries<'e>(mut entries: impl Iterator<Item = &'e Entry<'e>>, depth: usize) -> Option<u64> {
    let add = |sum: u64, (key, value): &Entry<'_>| {
        Some(sum.wrapping_add(mix(digest_text(key), recurse(|| value.digest(depth + 1))?)))
    };
    Some(mix(6, entries.try_fold(0, add)?))
}

fn digest_text(text: &str) -> u64 {
    text.bytes().fold(4, |hash, byte| mix(hash, byte.into()))
}

#[inline]
fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
}

impl<'a> FromIterator<Json<'a>> for Json<'a> {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl<'a> FromIterator<Entry<'a>> for Json<'a> {
    fn from_iter<I: IntoIterator<Item = Entry<'a>>>(entries: I) -> Self {
        Self::Record(entries.into_iter().collect())
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => recurse(|| serializer.collect_seq(items)),
            Self::Record(entries) => {
                recurse(|| serializer.collect_map(entries.iter().map(|(key, value)| (&**key, value))))
            }
        }
    }
}

/// Reads a value at this depth.
#[derive(Clone, Copy)]
struct Level(usize);

impl<'a> DeserializeSeed<'a> for Level {
    type Value = Json<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Json<'a>, D::Error> {
        if self.0 > MAX_DEPTH {
            return Err(de::Error::custom(format_args!("it is nested past the limit of {MAX_DEPTH} levels")));
        }
        recurse(|| deserializer.deserialize_any(self))
    }
}

impl<'a> Visitor<'a> for Level {
    type Value = Json<'a>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Json<'a>, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Json<'a>, E> {
        Ok(Json::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Json<'a>, E> {
        Ok(Json::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Json<'a>, E> {
        Ok(i64::try_from(value).map_or(Json::Float(value as f64), Json::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Json<'a>, E> {
        Ok(Json::Float(value))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Json<'a>, E> {
        Ok(Json::text(text))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json<'a>, E> {
        Ok(Json::text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Json<'a>, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(Self(self.0 + 1)).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'a>>(self, mut map: A) -> Result<Json<'a>, A::Error> {
        let mut entries = Vec::new();
        while let Some(Json::Text(key)) = map.next_key_seed(self)? {
            if entries.is_empty() && key == NUMBER_KEY {
                return number_from_text(&map.next_value::<String>()?);
            }
            entries.push((key, map.next_value_seed(Self(self.0 + 1))?));
        }
        Ok(Json::Record(entries.into()))
    }
}

/// Gives what `serde_json` gives without `arbitrary_precision`, so that every host reads a save alike.
fn number_from_text<'a, E: de::Error>(text: &str) -> Result<Json<'a>, E> {
    match text.parse::<f64>() {
        Ok(value) if value.is_finite() => Ok(Json::Float(value)),
        _ => Err(E::custom("number out of range")),
    }
}

/// `.ci/run` runs these a second time, with every feature of `serde_json` that a host could turn on.
#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Json<'_>> {
        Json::parse(text.as_bytes())
    }

    #[test]
    fn a_document_comes_back_bit_for_bit_and_in_order() {
        let floats = [0.1, -2.5, 3.0, -0.0, 1e21, 5e-324, f64::MAX, 0.1 + 0.2, f64::INFINITY];
        let ints = [0, -7, LARGEST_EXACT, i64::MIN, i64::MAX];
        let document = [
            ("time".into(), Json::of_float(0.5)),
            ("floats".into(), floats.into_iter().map(Json::of_float).collect()),
            ("ints".into(), ints.into_iter().map(Json::of_int).collect()),
            ("record".into(), Json::sparse([("z", Json::of_float(1.5)), ("a", Json::text("1.5"))])),
        ];
        let mut bytes = Vec::new();
        Json::write_document(&document, &mut bytes).unwrap();
        let read = Json::parse(&bytes).unwrap();
        assert_eq!(read.record().unwrap(), document);
        assert_eq!(checksum(read.record().unwrap()), checksum(&document));
    }

    #[test]
    fn another_tool_may_spell_a_number_its_own_way() {
        for (text, value) in [("1180591620717411303424", 2f64.powi(70)), ("1.232500E+2", 123.25), ("-0", -0.0)] {
            assert_eq!(parse(text).unwrap().float().unwrap().to_bits(), value.to_bits(), "{text}");
        }
        assert_eq!(parse("4567.0").unwrap().int().unwrap(), 4567);
    }

    #[test]
    fn a_number_too_large_for_a_float_is_refused() {
        let error = parse("[1e999]").unwrap_err().to_string();
        assert!(error.contains("number out of range"), "{error}");
    }

    #[test]
    fn a_float_is_no_level_of_nesting() {
        let nested = |depth| format!("{}1.5{}", "[".repeat(depth), "]".repeat(depth));
        assert!(parse(&nested(MAX_DEPTH)).is_ok());
        assert!(parse(&nested(MAX_DEPTH + 1)).unwrap_err().to_string().contains("nested past the limit"));
    }
}
