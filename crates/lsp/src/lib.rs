//! The language server behind `bps lsp`. This crate is internal to bpvm: its API may change in any release.
//!
//! It keeps only text, and which file imports which. Each request checks its program afresh with the compiler's own
//! checker, so an answer is never stale and never disagrees with `bps check`.

mod analysis;
mod colours;
mod completion;
mod cursor;
mod describe;
mod diagnostics;
mod document;
mod navigation;
mod outline;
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
