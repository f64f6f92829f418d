//! Arrays and maps, as lists that are searched from the start.

use bpvm_bytecode::FormatSpec;
use bpvm_bytecode::builtin::{ArrayFn, MapFn};
use bpvm_compiler::types::{Ty, TyKind};

use super::expressions::order;
use super::{Evaluator, Outcome, Stop, Value};

impl Evaluator<'_> {
    pub(super) fn array_method(&mut self, function: ArrayFn, arguments: &[Value]) -> Outcome<Value> {
        use ArrayFn::*;
        let array = arguments[0].array();
        let (ty, items) = (self.arrays[array].ty, self.arrays[array].items.clone());
        self.spend(items.len() / 8)?;
        let only_reads = [
            ArrayLen,
            ArrayIsEmpty,
            ArrayContains,
            ArrayIndexOf,
            ArraySlice,
            ArrayCopy,
            ArrayConcat,
            ArrayJoin,
            ArraySortedPositions,
        ];
        if !only_reads.contains(&function) {
            self.check_writable(&arguments[0])?;
        }
        let mut positions = Vec::from_iter(0..items.len());
        Ok(match function {
            ArrayLen => Value::Int(items.len() as i64),
            ArrayIsEmpty => Value::Bool(items.is_empty()),
            ArrayContains => Value::Bool(self.position(&items, &arguments[1])?.is_some()),
            ArrayIndexOf => Value::Int(self.position(&items, &arguments[1])?.map_or(-1, |at| at as i64)),
            ArraySlice => self.new_array(ty, self.slice(&items, &arguments[1], &arguments[2])?.into())?,
            ArrayCopy => self.new_array(ty, items)?,
            ArrayConcat => self.new_array(ty, [&items[..], &self.arrays[arguments[1].array()].items].concat())?,
            ArraySwap => {
                let (a, b) =
                    (self.index(arguments[1].int(), items.len())?, self.index(arguments[2].int(), items.len())?);
                self.arrays[array].swap(a, b);
                Value::None
            }
            ArrayJoin => {
                let mut text = String::new();
                for (position, item) in items.iter().enumerate() {
                    text += if position == 0 { "" } else { arguments[1].text() };
                    self.format(&mut text, item, FormatSpec::default())?;
                }
                self.new_string(&text)?
            }
            ArrayPush => {
                self.arrays[array].insert(items.len(), arguments[1].clone());
                Value::None
            }
            ArrayInsert => {
                let at = self.index(arguments[1].int(), items.len() + 1)?;
                self.arrays[array].insert(at, arguments[2].clone());
                Value::None
            }
            ArrayPop if items.is_empty() => return self.fail("empty array"),
            ArrayPop => self.arrays[array].remove(items.len() - 1),
            ArrayRemoveAt => {
                let at = self.index(arguments[1].int(), items.len())?;
                self.arrays[array].remove(at)
            }
            ArrayRemove => {
                let removed = self.position(&items, &arguments[1])?.map(|at| self.arrays[array].remove(at));
                Value::Bool(removed.is_some())
            }
            ArrayClear => self.rearrange(array, &items, &[]),
            ArrayReverse => {
                positions.reverse();
                self.rearrange(array, &items, &positions)
            }
            ArraySort => self.rearrange(array, &items, &sorted_positions(&items)),
            ArraySortedPositions => {
                let positions = sorted_positions(&items).into_iter().map(|position| Value::Int(position as i64));
                self.new_array(self.model.intern(TyKind::Array(Ty::INT)), positions.collect())?
            }
            ArrayCheckWritable => Value::None,
            ArrayRearrange => {
                let [copy, positions] = [1, 2].map(|at| self.arrays[arguments[at].array()].items.clone());
                self.rearrange(array, &copy, &Vec::from_iter(positions.iter().map(|position| position.int() as usize)))
            }
            ArrayRemoveRejected => {
                let [copy, verdicts] = [1, 2].map(|at| &self.arrays[arguments[at].array()].items);
                // Which of two equal strings an element is, is not modelled.
                if items != *copy && copy.iter().any(has_string) {
                    return Err(Stop::GaveUp);
                }
                let mut judged: Vec<_> = copy.iter().zip(verdicts).collect();
                positions.retain(|&position| {
                    let found = judged.iter().position(|(element, _)| is_identical(element, &items[position]));
                    found.is_none_or(|found| judged.remove(found).1.bool())
                });
                self.rearrange(array, &items, &positions)
            }
        })
    }

    pub(super) fn map_method(&mut self, function: MapFn, arguments: &[Value], result: Ty) -> Outcome<Value> {
        use MapFn::*;
        let map = arguments[0].map();
        let entries = self.entries(map);
        self.spend(entries.len() / 8)?;
        Ok(match function {
            MapFind => self.lookup(map, &arguments[1]).unwrap_or(Value::None),
            MapGet => self.lookup(map, &arguments[1]).unwrap_or_else(|| arguments[2].clone()),
            MapHas => Value::Bool(self.lookup(map, &arguments[1]).is_some()),
            MapLen => Value::Int(entries.len() as i64),
            MapIsEmpty => Value::Bool(entries.is_empty()),
            MapKeys => self.new_array(result, entries.into_iter().map(|(key, _)| key).collect())?,
            MapValues => self.new_array(result, entries.into_iter().map(|(_, value)| value).collect())?,
            MapCopy => self.new_map(result, entries)?,
            MapRemove | MapClear => {
                self.check_writable(&arguments[0])?;
                let stays = |(key, _): &&(Value, Value)| arguments.get(1).is_some_and(|removed| removed != key);
                let kept: Vec<_> = entries.iter().filter(stays).cloned().collect();
                let has_changed = kept.len() < entries.len();
                if has_changed {
                    self.maps[map].entries = kept;
                    self.maps[map].changes += 1;
                }
                Value::Bool(has_changed)
            }
        })
    }

    /// The entries that a script can see.
    pub(super) fn entries(&self, map: usize) -> Vec<(Value, Value)> {
        self.maps[map].entries.iter().filter(|(key, _)| !self.is_none(key)).cloned().collect()
    }

    pub(super) fn lookup(&self, map: usize, key: &Value) -> Option<Value> {
        let entry = self.maps[map].entries.iter().find(|entry| entry.0 == *key && !self.is_none(key));
        entry.map(|(_, value)| value.clone())
    }

    pub(super) fn insert(&mut self, map: usize, key: Value, value: Value) -> Outcome {
        if self.is_none(&key) {
            return self.fail("under the key `none`");
        }
        let map = &mut self.maps[map];
        match map.entries.iter_mut().find(|entry| entry.0 == key) {
            Some(entry) => entry.1 = value,
            None => {
                map.entries.push((key, value));
                map.changes += 1;
            }
        }
        Ok(())
    }

    pub(super) fn check_writable(&self, container: &Value) -> Outcome {
        let is_read_only = match *container {
            Value::Array(array) => self.arrays[array].is_read_only,
            _ => self.maps[container.map()].is_read_only,
        };
        if is_read_only { self.fail("read-only") } else { Ok(()) }
    }

    pub(super) fn index(&self, index: i64, len: usize) -> Outcome<usize> {
        if (0..len as i64).contains(&index) { Ok(index as usize) } else { self.fail(format!("index {index} is out")) }
    }

    pub(super) fn slice<'i, T>(&self, items: &'i [T], from: &Value, to: &Value) -> Outcome<&'i [T]> {
        let (from, to) = (from.int(), to.int());
        items.get(from as usize..to as usize).map_or_else(|| self.fail(format!("range {from}..{to}")), Ok)
    }

    /// Leaves an array with those of `items`, a copy of its elements, that are at these positions.
    fn rearrange(&mut self, array: usize, items: &[Value], positions: &[usize]) -> Value {
        self.arrays[array].rearrange(items, positions);
        Value::None
    }

    fn position(&mut self, items: &[Value], wanted: &Value) -> Outcome<Option<usize>> {
        let matches: Vec<bool> = items.iter().map(|item| self.equal(item, wanted, 0)).collect::<Outcome<_>>()?;
        Ok(matches.into_iter().position(|is_equal| is_equal))
    }
}

/// NaN goes last.
fn sorted_positions(items: &[Value]) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..items.len());
    positions.sort_by(|&a, &b| {
        let (a, b) = (&items[a], &items[b]);
        order(a, b).unwrap_or_else(|| a.float().is_nan().cmp(&b.float().is_nan()))
    });
    positions
}

/// Unlike `==`, it tells equal arrays apart, and finds a NaN again.
fn is_identical(left: &Value, right: &Value) -> bool {
    let all = |a: &[Value], b: &[Value]| a.iter().zip(b).all(|(a, b)| is_identical(a, b));
    match (left, right) {
        (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
        (Value::Struct(own, a), Value::Struct(other, b)) => own == other && all(a, b),
        (Value::Variant(own, i, a), Value::Variant(other, j, b)) => (own, i) == (other, j) && all(a, b),
        _ => left == right,
    }
}

fn has_string(value: &Value) -> bool {
    match value {
        Value::Struct(_, fields) | Value::Variant(_, _, fields) => fields.iter().any(has_string),
        _ => matches!(value, Value::String(_)),
    }
}
