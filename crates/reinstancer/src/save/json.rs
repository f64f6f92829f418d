//! Reads the values of a parsed [`Document`], with errors that say what was expected.

use super::document::{Content, Document, Extent, Node};
use super::{Result, SaveError, Within, damaged};
use bpvm_bytecode::{FieldPath, Name};

/// Larger ints are written as text, since many tools round every number to a float.
pub const LARGEST_EXACT: i64 = (1 << 53) - 1;

#[derive(Clone, Copy)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(&'a str),
    List(List<'a>),
    Record(Record<'a>),
}

/// The items of a list, as an iterator.
#[derive(Clone, Copy, Default)]
pub struct List<'a> {
    /// A default one, which is empty, has none.
    document: Option<&'a Document>,
    /// Those of the items that are left.
    nodes: &'a [Node],
    len: usize,
}

/// The keys and values of a record, as an iterator.
#[derive(Clone, Copy, Default)]
pub struct Record<'a>(List<'a>);

impl Document {
    pub fn root(&self) -> Json<'_> {
        Json::first_of(self, &self.nodes)
    }
}

impl<'a> Json<'a> {
    /// The value that begins at the first of these nodes.
    #[inline]
    pub fn first_of(document: &'a Document, nodes: &'a [Node]) -> Self {
        let children = |extent: Extent| List {
            document: Some(document),
            nodes: &nodes[1..1 + extent.nodes as usize],
            len: extent.len as usize,
        };
        match nodes[0].content {
            Content::Null => Self::Null,
            Content::Bool(value) => Self::Bool(value),
            Content::Int(bytes) => Self::Int(i64::from_ne_bytes(bytes)),
            Content::Float(bytes) => Self::Float(f64::from_ne_bytes(bytes)),
            Content::Text(id) => Self::Text(document.text(id)),
            Content::List(extent) => Self::List(children(extent)),
            Content::Record(extent) => Self::Record(Record(children(extent))),
        }
    }

    pub fn int(self) -> Result<i64> {
        match self {
            Self::Int(value) => Some(value),
            Self::Float(value) if value.fract() == 0.0 && value.abs() <= LARGEST_EXACT as f64 => Some(value as i64),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| self.unexpected("an int"))
    }

    pub fn float(self) -> Result<f64> {
        match self {
            Self::Int(value) => Some(value as f64),
            Self::Float(value) => Some(value),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| self.unexpected("a float"))
    }

    pub fn bool(self) -> Result<bool> {
        if let Self::Bool(value) = self { Ok(value) } else { Err(self.unexpected("a bool")) }
    }

    pub fn str(self) -> Result<&'a str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(self.unexpected("a string")) }
    }

    pub fn list(self) -> Result<List<'a>> {
        if let Self::List(items) = self { Ok(items) } else { Err(self.unexpected("a list")) }
    }

    pub fn record(self) -> Result<Record<'a>> {
        if let Self::Record(entries) = self { Ok(entries) } else { Err(self.unexpected("a record")) }
    }

    pub fn find(self, key: &str) -> Option<Self> {
        let Self::Record(Record(mut entries)) = self else { return None };
        let (document, nodes) =
            std::iter::from_fn(|| entries.next_nodes()).find(|(document, nodes)| document.text(nodes[0].key) == key)?;
        Some(Self::first_of(document, nodes))
    }

    /// Reads an entry that has to be there.
    pub fn get<T>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        self.record()?;
        let value = self.find(key).ok_or_else(|| damaged(format_args!("`{key}` is missing")))?;
        read(value).within(format_args!("`{key}`"))
    }

    /// Reads an entry that is left out where it would be `null`, `false` or empty.
    pub fn get_or_default<T: Default>(self, key: &str, read: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        let Some(value) = self.find(key) else { return Ok(T::default()) };
        read(value).within(format_args!("`{key}`"))
    }

    /// Visits the text of every entry, at any depth, whose key starts with `$`.
    pub fn for_each_mention(self, visit: &mut dyn FnMut(&str, &'a str)) {
        // Only the lists and records on the way to the present value are kept.
        let mut open = vec![self];
        while let Some(innermost) = open.last_mut() {
            let next = match innermost {
                Self::List(items) => items.next().map(|item| ("", item)),
                Self::Record(entries) => entries.next(),
                _ => None,
            };
            match next {
                Some((key, Self::Text(text))) if key.starts_with('$') => visit(key, text),
                Some((_, inner @ (Self::List(_) | Self::Record(_)))) => open.push(inner),
                Some(_) => {}
                None => _ = open.pop(),
            }
        }
    }

    #[cold]
    pub fn unexpected(self, expected: &str) -> SaveError {
        let spelled = match self {
            Self::List(_) => Ok("a list".into()),
            Self::Record(_) => Ok("a record".into()),
            Self::Null => Ok("null".into()),
            Self::Bool(value) => Ok(value.to_string()),
            Self::Int(value) => Ok(value.to_string()),
            Self::Float(value) => serde_json::to_string(&value),
            Self::Text(text) => serde_json::to_string(text),
        };
        let found = bpvm_bytecode::disasm::abridged(spelled.unwrap_or_default());
        damaged(format_args!("expected {expected}, found {found}"))
    }
}

impl<'a> List<'a> {
    /// Takes the nodes of the next item.
    #[inline]
    fn next_nodes(&mut self) -> Option<(&'a Document, &'a [Node])> {
        let inside = match self.nodes.first()?.content {
            Content::List(extent) | Content::Record(extent) => extent.nodes as usize,
            _ => 0,
        };
        let (child, rest) = self.nodes.split_at(1 + inside);
        (self.nodes, self.len) = (rest, self.len - 1);
        Some((self.document?, child))
    }
}

impl<'a> Iterator for List<'a> {
    type Item = Json<'a>;

    #[inline]
    fn next(&mut self) -> Option<Json<'a>> {
        self.next_nodes().map(|(document, nodes)| Json::first_of(document, nodes))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len, Some(self.len))
    }
}

impl<'a> Iterator for Record<'a> {
    type Item = (&'a str, Json<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next_nodes().map(|(document, nodes)| (document.text(nodes[0].key), Json::first_of(document, nodes)))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for List<'_> {}

impl ExactSizeIterator for Record<'_> {}

pub fn names(list: Json<'_>) -> Result<Vec<Name>> {
    list.list()?.map(name).collect()
}

pub fn paths(list: Json<'_>) -> Result<Vec<FieldPath>> {
    list.list()?.map(path).collect()
}

pub fn path(json: Json<'_>) -> Result<FieldPath> {
    match json {
        Json::List(names) if names.len() > 0 => names.map(name).collect(),
        _ => json.str().map(FieldPath::parse),
    }
}

pub fn name(json: Json<'_>) -> Result<Name> {
    json.str().map(Name::from)
}

/// The word that a save has for a kind of something.
pub fn word_for<K: PartialEq>(table: &[(K, &'static str)], kind: K) -> Option<&'static str> {
    table.iter().find(|(other, _)| *other == kind).map(|&(_, word)| word)
}

/// The reverse of [`word_for`].
pub fn kind_for<K: Copy>(table: &[(K, &str)], word: Json<'_>, expected: &str) -> Result<K> {
    let found = table.iter().find(|(_, known)| word.str().is_ok_and(|word| word == *known));
    found.map(|&(kind, _)| kind).ok_or_else(|| word.unexpected(expected))
}
