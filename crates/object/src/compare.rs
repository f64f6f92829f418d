//! Equality by content, which is the language's `==`, and the stricter sameness that a reload needs.

use bpvm_bytecode::limits::VALUE_NESTING;

use crate::{Fault, Value};

#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    Equal,
    /// Floats by their bits, maps in order, and no int beside a float.
    Identical,
}

impl<'h> Value<'h> {
    pub fn equals(&self, other: &Value<'h>) -> Result<bool, Fault> {
        compare(self, other, Strictness::Equal, 0)
    }

    /// Whether nothing but their addresses tells the values apart. NaN is identical to itself.
    pub fn is_identical(&self, other: &Value<'h>) -> Result<bool, Fault> {
        compare(self, other, Strictness::Identical, 0)
    }
}

fn compare<'h>(left: &Value<'h>, right: &Value<'h>, strictness: Strictness, depth: usize) -> Result<bool, Fault> {
    let all = |pairs: &mut dyn Iterator<Item = (Value<'h>, Value<'h>)>| {
        if depth == VALUE_NESTING {
            return Err(Fault::TooDeep);
        }
        pairs.map(|(a, b)| compare(&a, &b, strictness, depth + 1)).find(|same| *same != Ok(true)).unwrap_or(Ok(true))
    };
    let is_loose = strictness == Strictness::Equal;
    Ok(match (left, right) {
        (Value::Bool(a), Value::Bool(b)) => a == b,
        (Value::Int(a), Value::Int(b)) => a == b,
        (Value::Float(a), Value::Float(b)) if is_loose => a == b,
        (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
        (Value::Int(int), Value::Float(float)) | (Value::Float(float), Value::Int(int)) => {
            is_loose && *int as f64 == *float
        }
        (Value::String(a), Value::String(b)) => a.as_str() == b.as_str(),
        (Value::Variant(a, i), Value::Variant(b, j)) => (a, i) == (b, j),
        (Value::Class(a), Value::Class(b)) => a == b,
        (Value::Object(a), Value::Object(b)) if a == b => true,
        (Value::Function(a), Value::Function(b)) if a == b => true,
        (Value::Struct(a), Value::Struct(b)) => a.ty() == b.ty() && all(&mut a.fields().zip(b.fields()))?,
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && all(&mut a.iter().zip(b.iter()))?,
        (Value::Map(a), Value::Map(b)) if a.len() != b.len() => false,
        (Value::Map(a), Value::Map(b)) if is_loose => {
            // A key of another type is simply not there.
            let partners: Option<Vec<_>> = a.iter().map(|(key, value)| Some((value, b.get(&key).ok()??))).collect();
            partners.map_or(Ok(false), |pairs| all(&mut pairs.into_iter()))?
        }
        (Value::Map(a), Value::Map(b)) => all(&mut a.iter().zip(b.iter()).flat_map(|(a, b)| [(a.0, b.0), (a.1, b.1)]))?,
        _ => left.is_none() && right.is_none(),
    })
}
