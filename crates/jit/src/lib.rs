//! The linker's second back end: it compiles the IR of one function to machine code, with Cranelift.
//!
//! Every function that is compiled also has the interpreter's code, made from the same IR with nothing fused. So each instruction
//! of the IR has a [`Place`] there, and each word has a register in the interpreter's frame. Machine code keeps words in the
//! processor's registers and does only the common cases itself. For the rest it leans on the interpreter, in three ways:
//!
//! - **A step.** It writes an instruction's inputs to the frame, has Rust run the interpreter's instruction, and reads the outputs
//!   back. That is how it looks in a map, calls a native or collects garbage.
//! - **A failure.** It notes which instruction has failed and why, and returns. The interpreter's driver makes the error.
//! - **An exit.** It writes every live word to the frame and returns, and the interpreter goes on from there. That is how it calls a
//!   function that has no machine code, and how it keeps clear of the limits on depth.
//!
//! After a failure or an exit, each caller that is machine code writes out its own words and returns too. The VM's stack is then just
//! as if the interpreter had run all along, so nothing that handles an error knows of machine code. The interpreter comes back to it
//! at the next call or turn of a loop.
//!
//! [`abi`] has what the two sides agree on. A [`Worker`] takes a [`Job`] to its own thread, where `backend` compiles it.
//!
//! This crate is internal to `bpvm`, and its API may change in any release.

pub mod abi;
#[cfg(all(feature = "cranelift", target_os = "linux"))]
#[allow(unsafe_code)]
mod affinity;
mod job;
mod worker;

// These are not in a `cfg_select!`, because rustfmt does not follow the modules that a macro declares.
#[cfg(all(feature = "cranelift", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod backend;
#[cfg(not(all(feature = "cranelift", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "absent.rs"]
mod backend;

pub use backend::{Code, IS_BUILT, is_available};
pub use job::{Job, Place, Source, Start, Step};
pub use worker::{Pending, Worker};

/// The addresses at which one version of some machine code is called.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// By other machine code.
    pub code: usize,
    /// By Rust.
    pub trampoline: usize,
}

/// Why a function has no machine code. The interpreter goes on running it.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the function is too large")]
    TooLarge,
    #[error("the system has refused: {0}")]
    System(String),
    /// It is a bug in this crate or in Cranelift.
    #[error("the compiler has failed: {0}")]
    Fault(String),
}
