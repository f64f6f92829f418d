//! Arrays and maps, as lists that are searched from the start.

use bpvm_bytecode::{Builtin, FormatSpec, Type};

use super::expressions::order;
use super::{Evaluator, Outcome, Value};

impl Evaluator<'_> {
    pub(super) fn array_method(&mut self, builtin: Builtin, arguments: &[Value]) -> Outcome<Value> {
        let (array, arguments) = (arguments[0].array(), &arguments[1..]);
        let (ty, items) = (self.arrays[array].ty.clone(), self.arrays[array].items.clone());
        self.spend(items.len() / 8)?;
        Ok(match (builtin, arguments) {
            (Builtin::ArrayLen, []) => Value::Int(items.len() as i64),
            (Builtin::ArrayIsEmpty, []) => Value::Bool(items.is_empty()),
            (Builtin::ArrayContains, [item]) => Value::Bool(self.position(&items, item)?.is_some()),
            (Builtin::ArrayIndexOf, [item]) => Value::Int(self.position(&items, item)?.map_or(-1, |at| at as i64)),
            (Builtin::ArraySlice, [from, to]) => self.new_array(&ty, self.slice(&items, from, to)?.into())?,
            (Builtin::ArrayCopy, []) => self.new_array(&ty, items)?,
            (Builtin::ArrayFilter, [keep]) => {
                self.check_callback(keep)?;
                let mut kept = Vec::new();
                for item in items {
                    kept.extend(self.call_back(keep, [&item])?.then_some(item));
                }
                self.new_array(&ty, kept)?
            }
            (Builtin::ArrayJoin, [separator]) => {
                let mut text = String::new();
                for (position, item) in items.iter().enumerate() {
                    text += if position == 0 { "" } else { separator.text() };
                    self.format(&mut text, item, FormatSpec::default())?;
                }
                self.new_string(&text)?
            }
            _ => {
                self.check_writable(&Value::Array(array))?;
                self.change_items(builtin, array, &items, arguments)?
            }
        })
    }

    pub(super) fn map_method(&mut self, builtin: Builtin, arguments: &[Value], result: &Type) -> Outcome<Value> {
        let map = arguments[0].map();
        let entries = self.entries(map);
        self.spend(entries.len() / 8)?;
        Ok(match (builtin, &arguments[1..]) {
            (Builtin::MapGet, [key, fallback]) => self.lookup(map, key).unwrap_or_else(|| fallback.clone()),
            (Builtin::MapHas, [key]) => Value::Bool(self.lookup(map, key).is_some()),
            (Builtin::MapLen, []) => Value::Int(entries.len() as i64),
            (Builtin::MapIsEmpty, []) => Value::Bool(entries.is_empty()),
            (Builtin::MapKeys, []) => self.new_array(result, entries.into_iter().map(|(key, _)| key).collect())?,
            (Builtin::MapValues, []) => {
                self.new_array(result, entries.into_iter().map(|(_, value)| value).collect())?
            }
            (Builtin::MapCopy, []) => self.new_map(result, entries)?,
            (Builtin::MapRemove | Builtin::MapClear, only) => {
                self.check_writable(&arguments[0])?;
                let stays = |(key, _): &&(Value, Value)| only.first().is_some_and(|removed| removed != key);
                let kept: Vec<_> = entries.iter().filter(stays).cloned().collect();
                let has_changed = kept.len() < entries.len();
                if has_changed {
                    self.maps[map].entries = kept;
                    self.maps[map].changes += 1;
                }
                Value::Bool(has_changed)
            }
            _ => panic!("{builtin:?} is not evaluated"),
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

    /// `items` is a copy of the array's elements.
    fn change_items(&mut self, builtin: Builtin, array: usize, items: &[Value], arguments: &[Value]) -> Outcome<Value> {
        match (builtin, arguments) {
            (Builtin::ArrayPush, [item]) => self.arrays[array].insert(items.len(), item.clone()),
            (Builtin::ArrayPop, []) if items.is_empty() => return self.fail("empty array"),
            (Builtin::ArrayPop, []) => return Ok(self.arrays[array].remove(items.len() - 1)),
            (Builtin::ArrayInsert, [at, item]) => {
                let at = self.index(at.int(), items.len() + 1)?;
                self.arrays[array].insert(at, item.clone());
            }
            (Builtin::ArrayRemoveAt, [at]) => {
                let at = self.index(at.int(), items.len())?;
                return Ok(self.arrays[array].remove(at));
            }
            (Builtin::ArrayRemove, [item]) => {
                let removed = self.position(items, item)?.map(|at| self.arrays[array].remove(at));
                return Ok(Value::Bool(removed.is_some()));
            }
            _ => {
                let order = self.new_order(builtin, items, arguments)?;
                self.arrays[array].rearrange(items, &order);
            }
        }
        Ok(Value::None)
    }

    fn new_order(&mut self, builtin: Builtin, items: &[Value], arguments: &[Value]) -> Outcome<Vec<usize>> {
        let mut positions = Vec::from_iter(0..items.len());
        match (builtin, arguments) {
            (Builtin::ArrayClear, []) => positions.clear(),
            (Builtin::ArrayReverse, []) => positions.reverse(),
            (Builtin::ArraySort, []) => positions.sort_by(|&a, &b| {
                let (a, b) = (&items[a], &items[b]);
                order(a, b).unwrap_or_else(|| a.float().is_nan().cmp(&b.float().is_nan()))
            }),
            // Which pairs a sort asks about is not specified, so this agrees only for a pure and consistent order.
            (Builtin::ArraySortBy, [less]) => {
                self.check_callback(less)?;
                for mut at in 1..items.len() {
                    while at > 0 && self.call_back(less, [&items[positions[at]], &items[positions[at - 1]]])? {
                        positions.swap(at, at - 1);
                        at -= 1;
                    }
                }
            }
            _ => panic!("{builtin:?} is not evaluated"),
        }
        Ok(positions)
    }

    fn position(&mut self, items: &[Value], wanted: &Value) -> Outcome<Option<usize>> {
        let matches: Vec<bool> = items.iter().map(|item| self.equal(item, wanted, 0)).collect::<Outcome<_>>()?;
        Ok(matches.into_iter().position(|is_equal| is_equal))
    }

    fn check_callback(&self, function: &Value) -> Outcome {
        if self.is_none(function) { self.fail("is none") } else { Ok(()) }
    }

    fn call_back<const N: usize>(&mut self, function: &Value, arguments: [&Value; N]) -> Outcome<bool> {
        let (function, receiver) = self.callable(function)?;
        Ok(self.call(function, receiver.into_iter().chain(arguments.map(Value::clone)).collect())?.bool())
    }
}
