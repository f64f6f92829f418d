//! The flag that says which functions are compiled to machine code.

use bpvm::{Builder, Jit};

#[derive(clap::Args)]
pub struct JitFlag {
    /// Which functions to compile to machine code
    #[arg(long, value_name = "WHEN", default_value = "on")]
    jit: When,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum When {
    /// None: only interpret
    Off,
    /// Those that are hot, on another thread
    On,
    /// Each, before its first call (slow to start)
    Always,
}

impl JitFlag {
    pub fn apply(&self, builder: Builder) -> Builder {
        builder.jit(match self.jit {
            When::Off => Jit::Off,
            When::On => Jit::On,
            When::Always => Jit::Always,
        })
    }
}
