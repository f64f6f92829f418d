//! Writes a JSON document a value at a time, and keeps its checksum. `serde_json` spells the numbers and strings.
//!
//! The document is a record. It has a line for each entry, and for each item of an entry that is a list.

use std::io::{self, BufWriter, Write};

use bpvm_bytecode::{FieldPath, LocalName, Name, Symbol};
use serde_core::Serialize;

use super::checksum::{self, Checksum};
use super::document::MAX_DEPTH;
use super::json::LARGEST_EXACT;
use super::{Result, SaveError};

const BUFFER_BYTES: usize = 64 << 10;

pub struct Writer<'w> {
    /// A silent writer has none, and only checks how deeply values nest.
    output: Option<Output<'w>>,
    depth: usize,
}

struct Output<'w> {
    bytes: BufWriter<&'w mut dyn Write>,
    checksum: Checksum,
    /// The lists and records that have begun and not ended, outermost first.
    open: Vec<Open>,
    /// An optional key, which is held back until it is known to have a value that says something.
    held_key: Option<&'static str>,
    /// The list or record that has begun as the value of `held_key`, and is still empty.
    held_shape: Option<Shape>,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    List,
    Record,
}

struct Open {
    shape: Shape,
    is_empty: bool,
}

/// What [`Writer::put`] can write in one call.
pub trait Writable {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()>;
}

impl<'w> Writer<'w> {
    pub fn new(out: &'w mut dyn Write) -> Self {
        let output = Output {
            bytes: BufWriter::with_capacity(BUFFER_BYTES, out),
            checksum: Checksum::default(),
            open: Vec::new(),
            held_key: None,
            held_shape: None,
        };
        Self { output: Some(output), depth: 0 }
    }

    /// A writer that writes nothing, as if it were inside this many lists and records.
    pub fn silent(depth: usize) -> Self {
        Self { output: None, depth }
    }

    pub fn is_silent(&self) -> bool {
        self.output.is_none()
    }

    pub fn put(&mut self, value: impl Writable) -> Result<()> {
        value.write_to(self)
    }

    pub fn null(&mut self) -> Result<()> {
        self.write(|output| output.scalar(&(), true, Checksum::null))
    }

    pub fn entry(&mut self, key: &str, value: impl Writable) -> Result<()> {
        self.key(key)?;
        self.put(value)
    }

    /// Writes an entry, unless its value is `null`, `false` or an empty list.
    pub fn optional_entry(&mut self, key: &'static str, value: impl Writable) -> Result<()> {
        self.optional_key(key)?;
        self.put(value)
    }

    pub fn key(&mut self, key: &str) -> Result<()> {
        self.write(|output| {
            output.release_held()?;
            output.key(key)
        })
    }

    /// A key that is left out, with its value, if that is `null`, `false`, or an empty list or record.
    pub fn optional_key(&mut self, key: &'static str) -> Result<()> {
        self.write(|output| {
            output.release_held()?;
            output.held_key = Some(key);
            Ok(())
        })
    }

    /// Writes a list, with what `write` makes of each item.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        self.begin_list()?;
        items.into_iter().try_for_each(|item| write(self, item))?;
        self.end()
    }

    pub fn begin_list(&mut self) -> Result<()> {
        self.begin(Shape::List)
    }

    pub fn begin_record(&mut self) -> Result<()> {
        self.begin(Shape::Record)
    }

    /// Ends the innermost list or record.
    pub fn end(&mut self) -> Result<()> {
        self.depth -= 1;
        self.write(Output::end)
    }

    /// Ends the document with its checksum, and flushes it.
    pub fn finish(&mut self) -> Result<()> {
        let checksum = self.output.as_ref().map(|output| output.checksum.spell());
        self.entry(checksum::KEY, checksum.as_deref())?;
        self.end()?;
        self.write(|output| {
            output.bytes.write_all(b"\n")?;
            output.bytes.flush()
        })
    }

    fn begin(&mut self, shape: Shape) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(SaveError::TooDeep);
        }
        self.write(|output| {
            if output.held_key.is_some() && output.held_shape.is_none() {
                output.held_shape = Some(shape);
                return Ok(());
            }
            output.release_held()?;
            output.begin(shape)
        })
    }

    #[inline]
    fn write(&mut self, write: impl FnOnce(&mut Output<'w>) -> io::Result<()>) -> Result<()> {
        match &mut self.output {
            Some(output) => Ok(write(output)?),
            None => Ok(()),
        }
    }
}

impl Output<'_> {
    /// `says_nothing` is whether an optional key is left out with this value.
    fn scalar(
        &mut self,
        value: &(impl Serialize + ?Sized),
        says_nothing: bool,
        add_to_checksum: impl FnOnce(&mut Checksum),
    ) -> io::Result<()> {
        if says_nothing && self.held_shape.is_none() && self.held_key.take().is_some() {
            return Ok(());
        }
        self.release_held()?;
        self.begin_value()?;
        add_to_checksum(&mut self.checksum);
        Ok(serde_json::to_writer(&mut self.bytes, value)?)
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        self.separate()?;
        self.checksum.key(key);
        serde_json::to_writer(&mut self.bytes, key)?;
        self.bytes.write_all(if self.open.len() == 1 { b": " } else { b":" })
    }

    fn begin(&mut self, shape: Shape) -> io::Result<()> {
        self.begin_value()?;
        self.open.push(Open { shape, is_empty: true });
        match shape {
            Shape::List => self.checksum.begin_list(),
            Shape::Record => self.checksum.begin_record(),
        }
        self.bytes.write_all(if shape == Shape::List { b"[" } else { b"{" })
    }

    fn end(&mut self) -> io::Result<()> {
        if self.held_shape.take().is_some() {
            self.held_key = None;
            return Ok(());
        }
        let has_lines = self.line_break().is_some();
        let ended = self.open.pop().expect("only what has begun is ended");
        if has_lines && !ended.is_empty {
            self.bytes.write_all(b"\n")?;
        }
        self.checksum.end();
        self.bytes.write_all(if ended.shape == Shape::List { b"]" } else { b"}" })
    }

    /// Writes what has been held back, now that something follows it.
    #[inline]
    fn release_held(&mut self) -> io::Result<()> {
        if let Some(key) = self.held_key.take() {
            self.key(key)?;
            if let Some(shape) = self.held_shape.take() {
                self.begin(shape)?;
            }
        }
        Ok(())
    }

    /// In a record, the key has brought the comma.
    fn begin_value(&mut self) -> io::Result<()> {
        match self.open.last() {
            Some(Open { shape: Shape::List, .. }) => self.separate(),
            _ => Ok(()),
        }
    }

    /// Writes what comes before an item or an entry.
    fn separate(&mut self) -> io::Result<()> {
        if let Some(open) = self.open.last_mut()
            && !std::mem::take(&mut open.is_empty)
        {
            self.bytes.write_all(b",")?;
        }
        self.line_break().map_or(Ok(()), |line_break| self.bytes.write_all(line_break))
    }

    /// What begins each item or entry at this depth, if those have lines of their own.
    fn line_break(&self) -> Option<&'static [u8]> {
        match self.open[..] {
            [_] => Some(b"\n"),
            [_, Open { shape: Shape::List, .. }] => Some(b"\n  "),
            _ => None,
        }
    }
}

impl Writable for bool {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        writer.write(|output| output.scalar(&self, !self, |checksum| checksum.bool(self)))
    }
}

impl Writable for i64 {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        if !(-LARGEST_EXACT..=LARGEST_EXACT).contains(&self) {
            return writer.put(self.to_string().as_str());
        }
        writer.write(|output| output.scalar(&self, false, |checksum| checksum.number(self as f64)))
    }
}

/// A position or a count.
impl Writable for usize {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        writer.put(self as i64)
    }
}

impl Writable for f64 {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        // JSON has no infinities and no NaN, and many tools drop the sign of a zero.
        if !self.is_finite() || self.to_bits() == (-0.0f64).to_bits() {
            return writer.put(format!("{self:?}").as_str());
        }
        writer.write(|output| output.scalar(&self, false, |checksum| checksum.number(self)))
    }
}

impl Writable for &str {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        writer.write(|output| output.scalar(self, false, |checksum| checksum.text(self)))
    }
}

impl Writable for &Name {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        writer.put(&**self)
    }
}

impl Writable for &Symbol {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        writer.put(&self.name)
    }
}

/// A path is written with dots, or as a list if one of its names has a dot itself, as that of a `static var` does.
impl Writable for &FieldPath {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        if self.iter().any(|name| name.contains('.')) {
            writer.put(&self[..])
        } else {
            writer.put(&FieldPath::spell(self))
        }
    }
}

impl Writable for &LocalName {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        writer.put(&self.spell())
    }
}

impl<'a, T> Writable for &'a [T]
where
    &'a T: Writable,
{
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        writer.list(self, Writer::put)
    }
}

impl<T: Writable> Writable for Option<T> {
    fn write_to(self, writer: &mut Writer<'_>) -> Result<()> {
        match self {
            Some(value) => writer.put(value),
            None => writer.null(),
        }
    }
}

#[test]
fn an_optional_entry_is_left_out_only_if_it_says_nothing() -> Result<()> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes);
    writer.begin_record()?;
    writer.optional_entry("false", false)?;
    writer.optional_entry("null", None::<i64>)?;
    writer.optional_entry("empty", &[] as &[Name])?;
    writer.optional_entry("zero", 0usize)?;
    writer.optional_key("list")?;
    writer.begin_list()?;
    writer.null()?;
    writer.begin_record()?;
    writer.optional_entry("false", false)?;
    writer.entry("kept", false)?;
    writer.end()?;
    writer.end()?;
    writer.end()?;
    drop(writer);
    assert_eq!(String::from_utf8_lossy(&bytes), "{\n\"zero\": 0,\n\"list\": [\n  null,\n  {\"kept\":false}\n]\n}");
    Ok(())
}
