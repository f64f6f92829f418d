//! Looks for faults in bpvm with inputs that nobody wrote. This crate is for tests only.
//!
//! Each [`Target`] makes a text from a seed, and checks a text. So a finding is a file that anyone can read, cut down
//! and run again. Inputs come from a generator of well-typed programs and from mutations of the repository's scripts.
//! The package in `guided/` runs the same targets under libFuzzer, which keeps the mutations that reach new code.

mod evaluate;
mod generate;
mod host;
mod mutate;
mod random;
mod shrink;
mod targets;

pub use shrink::shrink;
pub use targets::{Tally, Target};
