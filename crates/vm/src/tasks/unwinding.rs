//! An `await` that has to wait stores its record and returns, and so does each `await` that called it. This *unwinding*
//! ends at the `async` or the resumption that began it, which adopts the chain and queues it. No script runs in between.
//!
//! # Invariant
//! [`Tasks::suspend`] is called only by linked code that is about to return. It is told how many loops that code is in, and
//! the word of its `self`, which its record holds.

use bpvm_object::{Heap, Object};

use super::{Key, State, SuspendedCall, Tasks};
use crate::ir::Suspension;

/// The calls that have begun to wait and belong to no task yet.
#[derive(Clone, Copy)]
pub(super) struct Unwinding {
    pub key: Key,
    pub innermost: u32,
    pub outermost: u32,
    /// An object that they depend on is destroyed already.
    pub depends_on_destroyed: bool,
}

impl Tasks {
    /// The `self` of the outermost call of a task that has one.
    pub(super) fn outermost_receiver<'h>(&self, heap: &'h Heap, task: u32) -> Option<Object<'h>> {
        let receivers = self.chain_from(self.tasks[task].innermost).map(|call| self.calls[call].receiver);
        // SAFETY: by the invariant, the word is an object that the call's record keeps alive.
        receivers.filter(|&word| word != 0).last().map(|word| unsafe { Object::from_word(heap, word) })
    }

    /// Adds a call, whose record is in place, to the unwinding. The innermost has a `key`, and begins it.
    #[inline(always)]
    pub(crate) fn suspend(
        &mut self,
        heap: &Heap,
        at: Suspension,
        receiver: u64,
        depends_on_destroyed: bool,
        key: Option<Key>,
    ) {
        let call = if at.is_resumed {
            self.calls[self.resumed].point = at.point;
            self.resumed
        } else {
            self.add_call(at.function, at.point, receiver, None)
        };
        if at.loops > 0 {
            // SAFETY: by the invariant, these are the loops of the call, which takes no further turn of them.
            self.calls[call].loops = unsafe { heap.loops().suspend(at.loops as usize) };
        }
        if let Some(key) = key {
            self.unwinding = Some(Unwinding { key, innermost: call, outermost: call, depends_on_destroyed });
        } else if let Some(unwinding) = &mut self.unwinding {
            self.calls[std::mem::replace(&mut unwinding.outermost, call)].caller = Some(call);
            unwinding.depends_on_destroyed |= depends_on_destroyed;
        }
    }

    /// Gives the unwinding to the task that was running, which joins a queue, and says whether that was all that there was to
    /// do. If not, it has done nothing, and the rest is for an agenda.
    #[inline(always)]
    pub(super) fn adopt(&mut self, heap: &Heap, task: u32) -> bool {
        let Some(Unwinding { key, depends_on_destroyed: false, .. }) = self.unwinding else { return false };
        if !key.has_queue() || matches!(self.tasks[task].state, State::Cancelled) {
            return false;
        }
        self.adopt_calls(heap, task);
        let awaited = self.awaited.take();
        self.begin_wait(heap, task, key, awaited);
        true
    }

    /// Ends the unwinding, whose calls become the task's.
    #[inline(always)]
    pub(super) fn adopt_calls(&mut self, heap: &Heap, task: u32) {
        let Some(Unwinding { innermost, .. }) = self.unwinding else { return };
        self.unwinding = None;
        let known = self.tasks[task].innermost.replace(innermost);
        if known != Some(innermost) {
            self.register_calls(task, known);
            self.count_memory(heap);
        }
    }

    /// Watches the `self` of each of a task's calls, from the innermost up to one that is known already.
    pub(super) fn register_calls(&mut self, task: u32, known: Option<u32>) {
        let mut next = self.tasks[task].innermost;
        while let Some(call) = next.filter(|_| next != known) {
            let SuspendedCall { receiver, caller, .. } = self.calls[call];
            if receiver != 0 {
                self.watches.insert((receiver, task, call));
            }
            next = caller;
        }
    }
}
