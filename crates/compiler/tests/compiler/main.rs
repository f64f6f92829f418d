//! The compiler's tests, which need no VM: they look at diagnostics and bytecode.

mod host;
mod scripts;
