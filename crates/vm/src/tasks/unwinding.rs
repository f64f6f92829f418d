//! An `await` that has to wait stores its record and returns, and so does each `await` that called it. This *unwinding*
//! ends at the `async` or the resumption that began it, which adopts the chain and queues it. No script runs in between.
//!
//! # Invariant
//! [`Tasks::suspend`] is called only by linked code that is about to return, and is told how many loops that code is in.

use bpvm_object::{Fault, Heap, Object, PinSet};

use super::{Key, NO_CALL, State, SuspendedCall, Tasks};
use crate::ir::Suspension;

/// The calls that have begun to wait and belong to no task yet.
#[derive(Clone, Copy)]
pub(super) struct Unwinding {
    key: Key,
    pub innermost: u32,
    outermost: u32,
    /// An object that they depend on is destroyed already.
    depends_on_destroyed: bool,
}

impl Tasks {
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

    /// Drops the calls of an unwinding that an error has cut short.
    #[cold]
    pub(crate) fn abandon_unwinding(&mut self, heap: &Heap) {
        self.awaited = None;
        let innermost = self.unwinding.take().map(|unwinding| unwinding.innermost);
        self.remove_calls(heap, NO_CALL, innermost);
    }

    /// Makes a handle for the call of an `async fn` that has just returned, and a task too if it is waiting.
    pub(crate) fn start<'h>(&mut self, heap: &'h Heap) -> Result<Object<'h>, Fault> {
        let handle = Object::new(heap, self.class, PinSet::default())?;
        if self.unwinding.is_some() {
            let task = self.add(heap, handle)?;
            self.adopt(heap, task);
        }
        Ok(handle)
    }

    /// Gives the unwinding to the task that was running, which then waits.
    #[inline(always)]
    pub(super) fn adopt(&mut self, heap: &Heap, task: u32) {
        let Some(Unwinding { key, innermost, depends_on_destroyed, .. }) = self.unwinding else { return };
        self.unwinding = None;
        let awaited = self.awaited.take();
        let own = &mut self.tasks[task];
        let (known, is_cancelled) = (own.innermost.replace(innermost), matches!(own.state, State::Cancelled));
        if depends_on_destroyed || is_cancelled {
            return self.end(heap, task);
        }
        if known != Some(innermost) {
            self.register_calls(task, known);
            self.count_memory(heap);
        }
        self.begin_wait(heap, task, key, awaited);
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
