//! The `bps` command. Each subcommand is a file with its own arguments, and a host like any other.

#![forbid(unsafe_code)]

mod check;
mod disasm;
mod layout;
mod report;
mod run;
mod saves;

use std::process::ExitCode;

use clap::Parser;

/// Runs, checks and inspects .bps programs.
#[derive(Parser)]
#[command(name = "bps", version)]
enum Command {
    Run(run::Run),
    Check(check::Check),
    Disasm(disasm::Disasm),
    Layout(layout::Layout),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Disasm(command) => command.execute(),
        Command::Layout(command) => command.execute(),
    };
    outcome.map_or_else(report::Failure::report, |()| ExitCode::SUCCESS)
}
