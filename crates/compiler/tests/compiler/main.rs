//! The compiler's tests, which need no VM: they look at diagnostics and bytecode.

mod assignments;
mod bytecode;
mod components;
mod declarations;
mod diagnostics;
mod host;
mod incremental;
mod limits;
mod modules;
mod old_names;
mod prelude;
mod scripts;
mod tables;
