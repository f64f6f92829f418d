//! Raw memory: the allocator, the layout of cells, the collector, and Rust values inside instances.
//!
//! # Invariants
//! 1. A *reference* is a word that is 0 or the address of a cell of this heap that has not been freed. Every word that
//!    a type lists in `references` is one, in every cell that can be reached from a root.
//! 2. A cell is freed only by the sweep, and the body of an object only by the sweep, a release or a commit. All need
//!    `&mut Heap`, so anything reached through `&Heap` stays valid for that borrow.
//! 3. A cell's header says what it is, and its contents have the layout of the type or class that it names.
//! 4. While marking is under way, a reference that is overwritten, removed or moved within a cell goes through
//!    [`Heap::shade`](crate::Heap::shade) first.
//!
//! Self-checks look at the header of every cell that is reached, and poison cells as they are freed.

pub mod allocator;
pub mod cell;
pub mod collector;
pub mod exposed_vec;
pub mod foreign;
mod marking;
pub mod native;
pub mod offsets;
pub mod storage;
pub mod user_table;
pub mod weak;

const _: () = assert!(cfg!(target_endian = "little"), "a bool in a register must be its word's first byte");
