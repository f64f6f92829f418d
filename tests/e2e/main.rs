//! End-to-end tests: everything here runs the `bps` binary as a user would.
//!
//! Most tests are data. A script says what it must do in comments (see [`case`]), so adding a test is adding a file.
//! `BPS_CASE=maps/ cargo test --test e2e` runs only the scripts whose path contains `maps/`.

mod case;
mod checking;
mod commands;
mod dap;
mod files;
mod fmt;
mod graph;
#[cfg(unix)]
mod limits;
mod listings;
#[cfg(unix)]
mod live;
mod lsp;
mod manual;
mod profile;
#[cfg(unix)]
mod prompt;
#[cfg(unix)]
mod repl;
mod reports;
mod rpg;
mod sandbox;
mod saves;
#[cfg(unix)]
mod stopping;
mod suites;
mod testing;
#[cfg(unix)]
mod watch;

/// Cargo links `bps` with the same build of each library as these tests.
#[test]
fn self_checks_are_on_in_every_test_but_those_of_a_release_build() {
    assert_eq!(bpvm_bytecode::SELF_CHECKS, cfg!(debug_assertions));
}
