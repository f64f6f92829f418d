//! The language server behind `bps lsp`. This crate is internal to bpvm: its API may change in any release.
//!
//! It runs on the incremental compiler that reloads use, and reads the disk afresh for each request. So an answer is
//! never stale and never disagrees with `bps check`, and a keystroke in a body checks only that file.

mod analysis;
mod colours;
mod completion;
mod cursor;
mod describe;
mod diagnostics;
mod document;
mod inbox;
mod lists;
mod navigation;
mod occurrences;
mod outline;
mod pruning;
mod question;
mod rename;
mod server;
mod signature;
mod workspace;

use bpvm_bytecode::HostApi;
use lsp_server::{Connection, ProtocolError};

/// Reads the host's API. It is asked again whenever files may have changed, and its error is shown to the user.
pub type ApiSource<'a> = &'a dyn Fn() -> Result<HostApi, String>;

/// Why the server stopped before it was asked to.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Protocol(#[from] ProtocolError),
    #[error("the editor's `initialize` request is not valid: {0}")]
    Initialize(#[from] serde_json::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the editor left without a `shutdown` request")]
    NoShutdown,
}

/// Serves one editor on standard input and output, until it says to exit. `built_in` stands in for the host's API until
/// that has been read.
pub fn serve(built_in: HostApi, api: ApiSource) -> Result<(), Error> {
    let (connection, threads) = Connection::stdio();
    let outcome = server::run(&connection, built_in, api);
    drop(connection);
    // After any other error, the thread that reads may be waiting for input that never comes.
    if matches!(outcome, Ok(()) | Err(Error::NoShutdown)) {
        threads.join()?;
    }
    outcome
}
