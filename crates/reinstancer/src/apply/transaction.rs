//! Begins and commits changes to the heap. This is the crate's only unsafe code, and all the rest has to keep the
//! promises that are made here.
//!
//! # Invariants
//! 1. The typing of a migration stores only in what that migration has made: new containers, structs and objects. A cell
//!    that was there before changes through [`Migration`](bpvm_object::Migration), and so only at the commit.
//! 2. The roots that a preparation makes end up in its `Applied`, which is used only after the commit.
//! 3. A struct or enum keeps its id only if the plan found its layout and its variants unchanged. See `continuity`.
//! 4. A save's structs and enums are all defined before its first value is read. See `SavedSchema::read`.
//! 5. Before a commit, every holder that the edit can affect has been through the `Converter`: objects, globals, tasks,
//!    closures, containers and host handles. The `Converter` gives a value only if it fits its place, and parks any other.
//!
//! The heap checks each store, and that each instance of a reshaped class got a body. Self-checks verify the whole heap
//! after the commit.

use bpvm_object::{Heap, Reach, Staging};

pub(crate) fn begin(heap: &mut Heap, reach: Reach) -> Staging<'_> {
    // SAFETY: invariants 1 to 4.
    unsafe { Staging::new(heap, reach) }
}

pub(crate) fn commit(staging: Staging<'_>) {
    // SAFETY: invariant 5.
    unsafe { staging.commit() }
}
