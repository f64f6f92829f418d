//! Looks for faults in bpvm with inputs that nobody wrote. This crate is for tests only.
//!
//! [`generate`] writes well-typed programs, and [`differential`] runs each in a plain evaluator and in every mode of
//! the VM.

pub mod differential;
pub mod generate;
pub mod shrink;

mod evaluate;
mod random;
