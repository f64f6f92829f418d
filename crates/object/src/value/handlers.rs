//! The handlers of an event: an array of function values in the order they were bound, with no function in it twice.
//!
//! A long one gets an index in a side table, so that binding and unbinding need not search it. Unbinding from such an
//! array leaves `none` behind, which keeps every other position true, and the gaps are closed once they are half of it.
//! The index is only a cache. A reload drops it, as does any other change to the array, and it is built again when it is
//! next needed.
//!
//! See [`value`](super) for the invariants.

use std::cell::RefCell;

use hashbrown::hash_map::{Entry, HashMap};

use super::function::FunctionKey;
use crate::memory::cell::flag;
use crate::{Array, Fault, FunctionValue, Heap, OutOfMemory, TypeId, Value};

/// An array of at most this many handlers is simply searched.
const FEW_HANDLERS: usize = 16;

#[derive(Clone, Copy)]
pub struct Handlers<'h>(pub Array<'h>);

/// By the word of the array. Each such array has the flag `INDEXED`, which has a change or the collector drop its index.
#[derive(Default)]
pub(crate) struct HandlerIndexes(RefCell<HashMap<u64, Index>>);

struct Index {
    /// An entry may be stale, so the array is checked at the position that it gives.
    positions: HashMap<HandlerKey, u32>,
    /// The length at which binding next takes out the handlers of destroyed objects.
    tidy_at: usize,
}

/// A parked handler keeps its old type, and then differs from the edited function of its name.
type HandlerKey = (FunctionKey, TypeId);

impl<'h> Handlers<'h> {
    /// Adds a function at the end, unless it is there already. If `is_parked`, its slot holds `none` and it is parked there.
    /// One that is `async` is kept in a [starter](FunctionValue::starter).
    pub fn bind(self, handler: &Value<'h>, is_parked: bool) -> Result<(), Fault> {
        let Some(key) = key_of(handler) else { return Ok(()) };
        let array = self.0;
        if array.len() <= FEW_HANDLERS || self.with_index(|index| array.len() >= index.tidy_at)? {
            self.tidy()?;
        }
        if self.position(key)?.is_some() {
            return Ok(());
        }
        let starter = if let Value::Function(function) = *handler {
            FunctionValue::starter(array.0.heap, array.element_type(), function)?.map(Value::Function)
        } else {
            None
        };
        let (handler, position) = (starter.as_ref().unwrap_or(handler), array.len());
        self.keeping_index(|| array.push(if is_parked { &Value::None } else { handler }))?;
        if position >= FEW_HANDLERS {
            // The handler is bound now, so the index must hear of it.
            array.0.heap.past_the_limit(|| self.with_index(|index| index.positions.insert(key, position as u32)))?;
        }
        if is_parked {
            array.park_at(position, handler)?;
        }
        Ok(())
    }

    pub fn unbind(self, handler: &Value<'h>) -> Result<(), Fault> {
        let Some(key) = key_of(handler) else { return Ok(()) };
        let Some(position) = self.position(key)? else { return Ok(()) };
        if self.0.len() <= FEW_HANDLERS {
            return self.0.remove(position as i64).map(drop);
        }
        self.keeping_index(|| self.0.set(position as i64, &Value::None))?;
        let remaining = self.with_index(|index| {
            index.positions.remove(&key);
            index.positions.len()
        })?;
        if 2 * remaining < self.0.len() { self.tidy() } else { Ok(()) }
    }

    /// Takes out the gaps, and the handlers of destroyed objects.
    pub fn tidy(self) -> Result<(), Fault> {
        let array = self.0;
        let stays = |&position: &usize| self.key_at(position).is_some();
        if !(0..array.len()).all(|position| stays(&position)) {
            let kept: Vec<usize> = (0..array.len()).filter(stays).collect();
            array.assign_from(array, &kept)?;
        } else if array.len() > FEW_HANDLERS {
            self.with_index(|index| index.tidy_at = 2 * array.len())?;
        }
        Ok(())
    }

    fn position(self, key: HandlerKey) -> Result<Option<usize>, OutOfMemory> {
        let is_there = |&position: &usize| self.key_at(position) == Some(key);
        if self.0.len() <= FEW_HANDLERS {
            return Ok((0..self.0.len()).find(is_there));
        }
        let listed = self.with_index(|index| index.positions.get(&key).copied())?;
        Ok(listed.map(|position| position as usize).filter(is_there))
    }

    /// A handler that a reload has parked counts like the others, although `none` stands in for it.
    fn key_at(self, position: usize) -> Option<HandlerKey> {
        key_of(&self.0.parked_at(position).or_else(|| self.0.get(position))?)
    }

    /// Changes the array without dropping its index, which the caller then has to update.
    fn keeping_index(self, change: impl FnOnce() -> Result<(), Fault>) -> Result<(), Fault> {
        let header = &self.0.cell().header;
        let had_flag = header.has(flag::INDEXED);
        header.lower(flag::INDEXED);
        let result = change();
        if had_flag {
            header.raise(flag::INDEXED);
        }
        result
    }

    fn with_index<T>(self, work: impl FnOnce(&mut Index) -> T) -> Result<T, OutOfMemory> {
        let (array, heap) = (self.0, self.0.0.heap);
        let mut indexes = heap.handler_indexes.0.borrow_mut();
        let (before, index) = match indexes.entry(array.word()) {
            Entry::Occupied(known) => (known.get().bytes(), known.into_mut()),
            Entry::Vacant(vacant) => (0, vacant.insert(self.build_index()?)),
        };
        let result = work(index);
        heap.count_outside(before, index.bytes());
        Ok(result)
    }

    fn build_index(self) -> Result<Index, OutOfMemory> {
        let array = self.0;
        array.0.heap.check_room(array.len().saturating_mul(size_of::<(HandlerKey, u32)>()))?;
        array.cell().header.raise(flag::INDEXED);
        let mut positions = HashMap::with_capacity(array.len());
        positions.extend((0..array.len()).filter_map(|position| Some((self.key_at(position)?, position as u32))));
        Ok(Index { tidy_at: 2 * positions.len(), positions })
    }
}

impl Index {
    fn bytes(&self) -> usize {
        size_of::<(u64, Self)>() + self.positions.allocation_size()
    }
}

impl Array<'_> {
    #[inline]
    pub(super) fn forget_handler_index(self) {
        if self.cell().header.has(flag::INDEXED) {
            self.cell().header.lower(flag::INDEXED);
            let index = self.0.heap.handler_indexes.0.borrow_mut().remove(&self.word());
            self.0.heap.count_outside(index.as_ref().map_or(0, Index::bytes), 0);
        }
    }
}

impl Heap {
    /// For a reload or a restore, which may change any array of handlers.
    pub(super) fn forget_handler_indexes(&self) {
        self.count_outside(self.handler_indexes.0.take().values().map(Index::bytes).sum(), 0);
    }
}

fn key_of(handler: &Value<'_>) -> Option<HandlerKey> {
    let Value::Function(function) = handler else { return None };
    Some((handler.function_key()?, function.callee().ty()))
}
