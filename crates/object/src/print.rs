//! Values as text. The text counts against the heap's limit as it grows, since shared arrays can make it enormous.

use std::fmt::Write;

use bpvm_bytecode::limits::VALUE_NESTING;
use bpvm_bytecode::{FormatSpec, Notation, Quoted};

use crate::{Fault, Field, Heap, Value};

impl Heap {
    /// Appends a value as `print` shows it.
    #[inline]
    pub fn print(&self, out: &mut String, value: &Value<'_>) -> Result<(), Fault> {
        match value {
            Value::String(text) => {
                self.check_room(out.len() + text.len())?;
                out.push_str(text);
                Ok(())
            }
            _ => Printer { heap: self, out, precision: None }.value(value, 0),
        }
    }

    /// A value as it appears inside another, where a string is quoted.
    pub fn quote(&self, value: &Value<'_>) -> Result<String, Fault> {
        let mut out = String::new();
        Printer { heap: self, out: &mut out, precision: None }.value(value, 0)?;
        Ok(out)
    }

    /// Appends a value in the format of an interpolation.
    pub fn format(&self, out: &mut String, value: &Value<'_>, spec: &FormatSpec) -> Result<(), Fault> {
        match value {
            Value::Int(value) if spec.precision.is_some() || spec.notation == Some(Notation::Exponent) => {
                spec.write_float(out, *value as f64);
            }
            Value::Int(value) => spec.write_int(out, *value),
            Value::Float(value) => spec.write_float(out, *value),
            Value::String(text) => spec.write_string(out, text),
            _ => {
                let mut text = String::new();
                Printer { heap: self, out: &mut text, precision: spec.precision }.value(value, 0)?;
                spec.write_padded(out, &text);
            }
        }
        Ok(self.check_room(out.len())?)
    }
}

struct Printer<'a> {
    heap: &'a Heap,
    out: &'a mut String,
    precision: Option<u16>,
}

impl Printer<'_> {
    fn value(&mut self, value: &Value<'_>, depth: usize) -> Result<(), Fault> {
        let heap = self.heap;
        match value {
            Value::Object(object) if !object.is_destroyed() => {
                self.text(format_args!("{}#{}", object.class().name(), object.serial()))
            }
            Value::Function(function) if !value.is_none() => {
                if let Some(object) = function.receiver() {
                    self.value(&Value::Object(object), depth)?;
                    self.out.push('.');
                }
                self.text(function.name())
            }
            Value::None | Value::Object(_) | Value::Function(_) => self.text("none"),
            Value::Bool(value) => self.text(value),
            Value::Int(value) => self.text(itoa::Buffer::new().format(*value)),
            Value::Float(value) => match self.precision.map(usize::from) {
                Some(digits) => self.text(format_args!("{value:.digits$}")),
                None => self.text(format_args!("{value:?}")),
            },
            Value::String(text) => self.text(Quoted(text)),
            Value::Class(class) => self.text(heap.class(*class).name()),
            Value::Variant(ty, index) => {
                let def = heap.type_info(*ty).enumeration();
                self.text(format_args!("{}.{}", def.symbol, def.variants[*index as usize].name))
            }
            Value::Struct(value) if value.ty().is_vector() => {
                self.list(['(', ')'], value.fields(), depth, |printer, axis| printer.value(&axis, depth + 1))
            }
            Value::Struct(value) => {
                self.text(value.structure().name())?;
                let fields = value.structure().own_properties().iter().zip(value.fields());
                self.list(['(', ')'], fields, depth, |printer, (field, value)| {
                    printer.text(format_args!("{}: ", field.name()))?;
                    printer.value(&value, depth + 1)
                })
            }
            Value::Array(array) => {
                self.list(['[', ']'], array.iter(), depth, |printer, item| printer.value(&item, depth + 1))
            }
            Value::Map(map) if map.is_empty() => self.text("[:]"),
            Value::Map(map) => self.list(['[', ']'], map.iter(), depth, |printer, (key, value)| {
                printer.value(&key, depth + 1)?;
                printer.out.push_str(": ");
                printer.value(&value, depth + 1)
            }),
        }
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
        self.out.push(open);
        for (index, item) in items.enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            print(self, item)?;
        }
        self.text(close)
    }

    fn text(&mut self, text: impl std::fmt::Display) -> Result<(), Fault> {
        write!(self.out, "{text}").expect("writing to a string cannot fail");
        Ok(self.heap.check_room(self.out.len())?)
    }
}
