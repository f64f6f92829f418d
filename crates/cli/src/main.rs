//! The `bps` command. Each subcommand is a file with its own arguments, and a host like any other.

#![forbid(unsafe_code)]

mod api;
mod check;
mod completions;
mod disasm;
mod fmt;
mod graph;
mod layout;
mod lsp;
mod output;
mod repl;
mod replace;
mod report;
mod run;
mod saves;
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
#[command(name = "bps", version)]
enum Command {
    Run(run::Run),
    Repl(repl::Repl),
    Check(check::Check),
    Disasm(disasm::Disasm),
    Layout(layout::Layout),
    Graph(graph::Graph),
    Test(test::Test),
    Fmt(fmt::Fmt),
    Lsp(lsp::Lsp),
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
        Command::Completions(command) => command.execute(),
    };
    outcome.map_or_else(|failure| failure.show().into(), |()| ExitCode::SUCCESS)
}
