//! Looks for faults in bpvm with inputs that nobody wrote. This crate is for tests only.
//!
//! Each [`Target`] makes a text from a seed, and checks a text. So a finding is a file that anyone can read, cut down
//! and run again. Inputs come from a generator of well-typed programs and from mutations of the repository's scripts.
//! Coverage-guided fuzzers need a nightly compiler for their sanitizers, and rarely get a program past a type checker.

mod evaluate;
mod generate;
mod host;
mod mutate;
mod random;
mod shrink;
mod targets;

pub use shrink::shrink;
pub use targets::{Tally, Target};
