//! The `bps` command. Each subcommand is a file with its own arguments, and a host like any other.

#![forbid(unsafe_code)]

mod api;
mod check;
mod completions;
mod dap;
mod debugging;
mod disasm;
mod fmt;
mod graph;
mod jit;
mod layout;
mod lsp;
mod output;
mod profile;
mod repl;
mod replace;
mod report;
mod run;
mod saves;
mod screen;
mod scripts;
mod stop;
mod test;
mod watch;

use std::process::ExitCode;
use std::sync::{Mutex, MutexGuard, PoisonError};

use bpvm_bytecode::SELF_CHECKS;
use clap::Parser;

/// Runs, checks and inspects .bps programs.
#[derive(Parser)]
// Only the subcommand that runs has its arguments built, which shortens start-up.
#[command(name = "bps", version, defer = true)]
enum Command {
    /// Run a program: `main`, then frames until no actor is left
    Run(Box<run::Run>),
    /// Type declarations and statements into a running program
    Repl(repl::Repl),
    /// Report every error and warning without running
    Check(check::Check),
    /// Print a program's bytecode beside its source
    Disasm(disasm::Disasm),
    /// Print a class's chain, and the offset, size and default of each property, and what folding saves
    Layout(layout::Layout),
    /// Print the classes, components and interfaces as a Mermaid diagram
    Graph(graph::Graph),
    /// Run each `@test fn` in a fresh world
    Test(test::Test),
    /// Format scripts in place, keeping comments
    Fmt(fmt::Fmt),
    /// Run the language server on standard input and output
    Lsp(lsp::Lsp),
    /// Run the debug adapter on standard input and output
    Dap(dap::Dap),
    /// Print a shell's completion script
    Completions(completions::Completions),
}

/// Leaves a VM to the end of the process, which frees a large heap much sooner than a sweep would. A build with
/// self-checks drops it, so that a leak check means something.
fn leave_to_exit<T>(owner: T) {
    if !SELF_CHECKS {
        std::mem::forget(owner);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(command) => command.execute(),
        Command::Repl(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Disasm(command) => command.execute(),
        Command::Layout(command) => command.execute(),
        Command::Graph(command) => command.execute(),
        Command::Test(command) => command.execute(),
        Command::Fmt(command) => command.execute(),
        Command::Lsp(command) => command.execute(),
        Command::Dap(command) => command.execute(),
        Command::Completions(command) => command.execute(),
    };
    outcome.map_or_else(|failure| failure.show().into(), |()| ExitCode::SUCCESS)
}
