//! Equality by content, which is the language's `==`, and the stricter sameness that a reload needs.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use bpvm_bytecode::limits::VALUE_NESTING;

use crate::sharing::{Identity, Memo, identity};
use crate::{Fault, Value};

/// The bytes of text that count as one step of a comparison.
const TEXT_PER_STEP: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Strictness {
    Equal,
    /// Floats by their bits, maps in order, and no int beside a float.
    Identical,
}

/// How many steps a comparison may take. Values can share their parts, so one may take far more steps than the heap has bytes.
pub struct Budget<'a> {
    pub steps: Cell<u64>,
    /// Ends the comparison if it is set, and is then cleared.
    pub interrupt: &'a AtomicBool,
}

struct Comparer<'p> {
    strictness: Strictness,
    budget: &'p Budget<'p>,
    /// Pairs that were found to be the same. One that differs ends the comparison.
    same: Memo<(Identity, Identity), ()>,
}

impl<'h> Value<'h> {
    pub fn equals(&self, other: &Value<'h>, budget: &Budget<'_>) -> Result<bool, Fault> {
        Comparer::new(Strictness::Equal, budget).compare(self, other, 0)
    }

    /// Whether nothing but their addresses tells the values apart. NaN is identical to itself.
    pub fn is_identical(&self, other: &Value<'h>) -> Result<bool, Fault> {
        let endless = Budget { steps: Cell::new(u64::MAX), interrupt: &AtomicBool::new(false) };
        Comparer::new(Strictness::Identical, &endless).compare(self, other, 0)
    }
}

impl Budget<'_> {
    #[inline]
    fn spend(&self, steps: usize) -> Result<(), Fault> {
        if self.interrupt.load(Ordering::Relaxed) {
            self.interrupt.store(false, Ordering::Relaxed);
            return Err(Fault::Interrupted);
        }
        self.steps.set(self.steps.get().checked_sub(steps as u64).ok_or(Fault::OutOfFuel)?);
        Ok(())
    }
}

impl<'p> Comparer<'p> {
    fn new(strictness: Strictness, budget: &'p Budget<'p>) -> Self {
        Self { strictness, budget, same: Memo::new() }
    }

    fn compare<'h>(&mut self, left: &Value<'h>, right: &Value<'h>, depth: usize) -> Result<bool, Fault> {
        self.budget.spend(if let Value::String(text) = left { 1 + text.len() / TEXT_PER_STEP } else { 1 })?;
        let is_loose = self.strictness == Strictness::Equal;
        let mut all = |pairs: &mut dyn Iterator<Item = (Value<'h>, Value<'h>)>| {
            if depth == VALUE_NESTING {
                return Err(Fault::TooDeep);
            }
            let (key, steps) = (|| identity(left).zip(identity(right)), self.budget.steps.get());
            if self.same.get(key).is_none() {
                for (a, b) in pairs {
                    if !self.compare(&a, &b, depth + 1)? {
                        return Ok(false);
                    }
                }
                self.same.note(steps - self.budget.steps.get(), key, ());
            }
            Ok(true)
        };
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
            (Value::DataVariant(a), Value::DataVariant(b)) => {
                left.variant() == right.variant() && all(&mut a.fields().zip(b.fields()))?
            }
            (Value::Array(a), Value::Array(b)) => a.len() == b.len() && all(&mut a.iter().zip(b.iter()))?,
            (Value::Map(a), Value::Map(b)) if a.len() != b.len() => false,
            (Value::Map(a), Value::Map(b)) if is_loose => {
                // A key of another type is simply not there.
                let mut has_every_key = true;
                let mut pairs = a.iter().map_while(|(key, value)| {
                    let partner = b.get(&key).ok().flatten();
                    has_every_key = partner.is_some();
                    Some((value, partner?))
                });
                all(&mut pairs)? && has_every_key
            }
            (Value::Map(a), Value::Map(b)) => {
                all(&mut a.iter().zip(b.iter()).flat_map(|(a, b)| [(a.0, b.0), (a.1, b.1)]))?
            }
            // The values are of different kinds. These are spelled out so that a new kind has to get an arm above.
            (Value::None | Value::Object(_) | Value::Function(_), _) => left.is_none() && right.is_none(),
            (Value::Bool(_) | Value::Int(_) | Value::Float(_) | Value::String(_) | Value::Variant(..), _) => false,
            (Value::Class(_) | Value::Struct(_) | Value::DataVariant(_) | Value::Array(_) | Value::Map(_), _) => false,
        })
    }
}
