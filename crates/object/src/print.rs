//! Values as text. The text counts against the heap's limit as it grows, since shared arrays can make it enormous.

use std::fmt::{self, Write};
use std::ops::Range;

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{FormatSpec, LIBRARY_PREFIX, Quoted, Symbol, written_name};

use crate::sharing::{Identity, Memo, identity};
use crate::{Fault, Heap, OutOfMemory, StructValue, Typing, Value};

impl Heap {
    /// Makes room for more text, if both the heap's limit and the system allow it.
    #[inline]
    pub fn reserve_text(&self, out: &mut String, bytes: usize) -> Result<(), OutOfMemory> {
        self.check_room(out.len().saturating_add(bytes))?;
        out.try_reserve(bytes).map_err(|_| OutOfMemory)
    }
}

impl Value<'_> {
    /// Appends it as `print` shows it.
    #[inline]
    pub fn print(&self, heap: &Heap, out: &mut String) -> Result<(), Fault> {
        let Value::String(text) = self else { return Printer::new(heap.typing(), out).value(self, 0) };
        heap.reserve_text(out, text.len())?;
        out.push_str(text);
        Ok(())
    }

    /// Its text as it appears inside another value, where a string is quoted.
    pub fn quote(&self, heap: &Heap) -> Result<String, Fault> {
        let mut out = String::new();
        Printer::new(heap.typing(), &mut out).value(self, 0)?;
        Ok(out)
    }

    /// [`Value::quote`], cut short with `…` at about `bytes`, or wherever it cannot go on.
    pub fn quote_start(&self, typing: Typing<'_>, bytes: usize) -> String {
        let mut out = String::new();
        let printed = Printer { most_bytes: bytes, ..Printer::new(typing, &mut out) }.value(self, 0);
        if printed.is_ok() { out } else { out + "…" }
    }

    /// Appends it in the format of an interpolation.
    pub fn format(&self, heap: &Heap, out: &mut String, spec: &FormatSpec) -> Result<(), Fault> {
        if let Value::Int(value) = *self {
            spec.write_int(out, value);
        } else if let Value::Float(value) = *self {
            spec.write_float(out, value);
        } else if let Value::String(text) = self {
            heap.reserve_text(out, text.len())?;
            spec.write_string(out, text);
        } else {
            let mut text = String::new();
            Printer { precision: spec.precision, ..Printer::new(heap.typing(), &mut text) }.value(self, 0)?;
            heap.reserve_text(out, text.len())?;
            spec.write_padded(out, &text);
        }
        Ok(heap.check_room(out.len())?)
    }
}

struct Printer<'a> {
    typing: Typing<'a>,
    out: &'a mut String,
    precision: Option<u16>,
    most_bytes: usize,
    /// Where in `out` a value has been printed already.
    printed: Memo<Identity, Range<usize>>,
}

impl<'a> Printer<'a> {
    fn new(typing: Typing<'a>, out: &'a mut String) -> Self {
        Self { typing, out, precision: None, most_bytes: usize::MAX, printed: Memo::new() }
    }

    fn value(&mut self, value: &Value<'_>, depth: usize) -> Result<(), Fault> {
        let start = self.out.len();
        if let Some(earlier) = self.printed.get(|| identity(value)).cloned()
            && start + earlier.len() <= self.most_bytes
        {
            self.typing.heap.reserve_text(self.out, earlier.len())?;
            self.out.extend_from_within(earlier);
            return Ok(());
        }
        self.new_value(value, depth)?;
        self.printed.note((self.out.len() - start) as u64, || identity(value), start..self.out.len());
        Ok(())
    }

    fn new_value(&mut self, value: &Value<'_>, depth: usize) -> Result<(), Fault> {
        let heap = self.typing.heap;
        match value {
            Value::Object(object) if let Some(opaque) = object.opaque() => self.text(format_args!("{opaque:?}")),
            Value::Object(object) if !object.is_destroyed() => {
                self.text(format_args!("{}#{}", object.class().name(), object.serial()))
            }
            // A closure's function has a number in its name, which an edit elsewhere can change.
            Value::Function(function) if !value.is_none() && function.callee().is_closure() => self.text("<closure>"),
            Value::Function(function) if !value.is_none() => {
                if let Some(object) = function.receiver() {
                    self.value(&Value::Object(object), depth)?;
                    self.text('.')?;
                }
                self.text(written_name(function.name()))
            }
            Value::None | Value::Object(_) | Value::Function(_) => self.text("none"),
            Value::Bool(value) => self.text(value),
            Value::Int(value) => self.text(itoa::Buffer::new().format(*value)),
            Value::Float(value) => match self.precision.map(usize::from) {
                Some(digits) => self.text(format_args!("{value:.digits$}")),
                None => self.text(format_args!("{value:?}")),
            },
            Value::String(text) => self.text(Quoted(text)),
            Value::Class(class) => self.text(&self.typing.schema().class_symbol(*class).name),
            Value::Variant(..) | Value::DataVariant(_) => {
                if let Some((ty, index)) = value.variant() {
                    let def = heap.type_info(ty).enumeration();
                    let (enumeration, variant) = (type_name(&def.symbol), &def.variants[index as usize].name);
                    for piece in [enumeration, ".", variant] {
                        self.write_str(piece).map_err(|_| Fault::OutOfMemory)?;
                    }
                }
                value.fields().filter(|it| it.fields().len() > 0).map_or(Ok(()), |it| self.fields(it, depth))
            }
            Value::Struct(value) if value.ty().is_vector() => {
                self.list(['(', ')'], value.fields(), depth, |printer, axis| printer.value(&axis, depth + 1))
            }
            Value::Struct(value) => {
                self.text(type_name(&value.structure().symbol))?;
                self.fields(value, depth)
            }
            Value::Array(array) => {
                self.list(['[', ']'], array.iter(), depth, |printer, item| printer.value(&item, depth + 1))
            }
            Value::Map(map) if map.is_empty() => self.text("[:]"),
            Value::Map(map) => self.list(['[', ']'], map.iter(), depth, |printer, (key, value)| {
                printer.value(&key, depth + 1)?;
                printer.text(": ")?;
                printer.value(&value, depth + 1)
            }),
        }
    }

    fn fields(&mut self, value: &StructValue<'_>, depth: usize) -> Result<(), Fault> {
        let fields = value.structure().own_properties().iter().zip(value.fields());
        self.list(['(', ')'], fields, depth, |printer, (field, value)| {
            printer.text(format_args!("{}: ", field.name()))?;
            printer.value(&value, depth + 1)
        })
    }

    fn list<T>(
        &mut self,
        [open, close]: [char; 2],
        items: impl Iterator<Item = T>,
        depth: usize,
        mut print: impl FnMut(&mut Self, T) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if depth == VALUE_NESTING {
            return Err(Fault::TooDeep);
        }
        self.text(open)?;
        for (index, item) in items.enumerate() {
            self.text(if index == 0 { "" } else { ", " })?;
            print(self, item)?;
        }
        self.text(close)
    }

    fn text(&mut self, text: impl fmt::Display) -> Result<(), Fault> {
        write!(self, "{text}").map_err(|_| Fault::OutOfMemory)
    }
}

/// The name that the values of a struct or an enum print with.
fn type_name(symbol: &Symbol) -> &str {
    let name = symbol.without_type_arguments();
    name.strip_prefix(LIBRARY_PREFIX).unwrap_or(name)
}

/// A write fails once the text reaches `most_bytes` or the heap's limit.
impl Write for Printer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = &text[..text.floor_char_boundary(self.most_bytes.saturating_sub(self.out.len()))];
        self.typing.heap.reserve_text(self.out, fitting.len()).map_err(|_| fmt::Error)?;
        self.out.push_str(fitting);
        if fitting.len() == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}
