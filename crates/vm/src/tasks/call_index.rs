//! The waiting calls of each function, so that an edit finds the tasks that it concerns without looking at the others.

use bpvm_object::FunctionId;

use super::SuspendedCall;
use super::paged_slab::PagedSlab;

/// The position of a call that belongs to no task yet.
pub(super) const UNLISTED: u32 = u32::MAX;
/// An emptied list keeps up to this much room, since a game may fill and empty it in every frame.
const KEPT_CAPACITY: usize = 64;

#[derive(Default)]
pub(super) struct CallIndex {
    /// In no order. Each call knows its position, so it is removed in constant time.
    by_function: Vec<Vec<Listed>>,
    /// The room in all the lists.
    capacity: usize,
}

#[derive(Clone, Copy)]
struct Listed {
    call: u32,
    task: u32,
}

impl CallIndex {
    pub fn insert(&mut self, calls: &mut PagedSlab<SuspendedCall>, call: u32, task: u32) {
        let own = &mut calls[call];
        let function = own.function.0 as usize;
        if self.by_function.len() <= function {
            self.by_function.resize_with(function + 1, Vec::new);
        }
        let list = &mut self.by_function[function];
        own.position = list.len() as u32;
        self.capacity -= list.capacity();
        list.push(Listed { call, task });
        self.capacity += list.capacity();
    }

    /// Forgets a call that has just been taken out of `calls`.
    pub fn remove(&mut self, calls: &mut PagedSlab<SuspendedCall>, removed: &SuspendedCall) {
        if removed.position == UNLISTED {
            return;
        }
        let list = &mut self.by_function[removed.function.0 as usize];
        list.swap_remove(removed.position as usize);
        if let Some(moved) = list.get(removed.position as usize) {
            calls[moved.call].position = removed.position;
        } else if list.is_empty() && list.capacity() > KEPT_CAPACITY {
            self.capacity -= std::mem::take(list).capacity();
        }
    }

    /// The functions that have waiting calls.
    pub fn functions(&self) -> impl Iterator<Item = FunctionId> {
        self.by_function.iter().zip(0..).filter(|(list, _)| !list.is_empty()).map(|(_, id)| FunctionId(id))
    }

    /// The task of each call of a function.
    pub fn tasks_in(&self, function: FunctionId) -> impl Iterator<Item = u32> {
        self.by_function.get(function.0 as usize).into_iter().flatten().map(|listed| listed.task)
    }

    pub fn task_of(&self, call: &SuspendedCall) -> u32 {
        self.by_function[call.function.0 as usize][call.position as usize].task
    }

    pub fn bytes(&self) -> usize {
        self.capacity * size_of::<Listed>()
    }
}
