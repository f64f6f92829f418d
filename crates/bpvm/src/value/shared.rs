//! Arrays, maps and function values, which Rust shares with the script through a root.

use bpvm_object::{self as object, Fault, Heap, Root, Value as Raw};

use super::Value;
use crate::convert::{build, read};
use crate::handle::rooted;
use crate::{Arguments, Context, Error, FromScript, Result, ToScript};

/// A script's array. For a copy of its elements, convert the [`Value`] to a `Vec`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array(pub(super) Root);

/// A script's map.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map(pub(super) Root);

/// A script's function value. [`Function`](crate::Function) is the typed kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionValue(pub(crate) Root);

impl Array {
    /// The number of elements.
    pub fn len(&self, cx: &Context) -> Result<usize> {
        Ok(self.raw(cx.heap())?.len())
    }

    /// An element.
    pub fn get<T: FromScript>(&self, cx: &Context, index: usize) -> Result<T> {
        let array = self.raw(cx.heap())?;
        read(cx.heap(), array.get(index).ok_or(Fault::Index { index: signed(index), len: array.len() })?)
    }

    /// Replaces an element.
    pub fn set(&self, cx: &mut Context, index: usize, value: impl ToScript) -> Result<()> {
        cx.retrying(|heap| {
            let array = self.raw(heap)?;
            Ok(array.set(signed(index), &build(heap, array.element_type(), &value)?)?)
        })
    }

    /// Adds an element at the end.
    pub fn push(&self, cx: &mut Context, value: impl ToScript) -> Result<()> {
        cx.retrying(|heap| {
            let array = self.raw(heap)?;
            Ok(array.push(&build(heap, array.element_type(), &value)?)?)
        })
    }

    /// Takes out an element, and moves up those after it.
    pub fn remove(&self, cx: &mut Context, index: usize) -> Result<Value> {
        read(cx.heap(), self.raw(cx.heap())?.remove(signed(index))?)
    }

    fn raw<'h>(&self, heap: &'h Heap) -> Result<object::Array<'h>> {
        match rooted(heap, &self.0)? {
            Raw::Array(array) => Ok(array),
            _ => Err(cleared("array")),
        }
    }
}

impl Map {
    /// The number of entries.
    pub fn len(&self, cx: &Context) -> Result<usize> {
        Ok(self.raw(cx.heap())?.len())
    }

    /// The value under a key.
    pub fn get<T: FromScript>(&self, cx: &Context, key: impl ToScript) -> Result<Option<T>> {
        let (heap, map) = (cx.heap(), self.raw(cx.heap())?);
        map.get(&build(heap, map.entry_types().0, &key)?)?.map(|value| read(heap, value)).transpose()
    }

    /// Stores a value under a key.
    pub fn insert(&self, cx: &mut Context, key: impl ToScript, value: impl ToScript) -> Result<()> {
        cx.retrying(|heap| {
            let map = self.raw(heap)?;
            let (key_type, value_type) = map.entry_types();
            Ok(map.insert(&build(heap, key_type, &key)?, &build(heap, value_type, &value)?)?)
        })
    }

    /// Takes out an entry, and says whether there was one.
    pub fn remove(&self, cx: &mut Context, key: impl ToScript) -> Result<bool> {
        cx.retrying(|heap| {
            let map = self.raw(heap)?;
            Ok(map.remove(&build(heap, map.entry_types().0, &key)?)?)
        })
    }

    /// A copy of the entries, in order.
    pub fn entries<K: FromScript, V: FromScript>(&self, cx: &Context) -> Result<Vec<(K, V)>> {
        let heap = cx.heap();
        self.raw(heap)?.iter().map(|(key, value)| Ok((read(heap, key)?, read(heap, value)?))).collect()
    }

    fn raw<'h>(&self, heap: &'h Heap) -> Result<object::Map<'h>> {
        match rooted(heap, &self.0)? {
            Raw::Map(map) => Ok(map),
            _ => Err(cleared("map")),
        }
    }
}

impl FunctionValue {
    /// Calls it, with an argument for every parameter.
    pub fn call<R: FromScript>(&self, cx: &mut Context, arguments: impl Arguments) -> Result<R> {
        cx.invoke(|heap| self.target(heap), &arguments, &[])
    }

    #[inline]
    pub(crate) fn target<'h>(&self, heap: &'h Heap) -> Result<bpvm_vm::Target<'h>> {
        match rooted(heap, &self.0)? {
            Raw::Function(function) if Raw::Function(function).is_none() => Err(Fault::Destroyed.into()),
            Raw::Function(function) => Ok(bpvm_vm::Target::Value(function)),
            _ => Err(cleared("function")),
        }
    }
}

fn signed(index: usize) -> i64 {
    index.try_into().unwrap_or(i64::MAX)
}

#[cold]
fn cleared(what: &str) -> Error {
    Error::not_found(format_args!("a reload removed this {what}, or changed its type"))
}
