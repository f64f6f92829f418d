//! The language server behind `bps lsp`. This crate is internal to bpvm: its API may change in any release.
//!
//! It runs on the incremental compiler that reloads use, and reads the disk afresh for each request. So an answer is
//! never stale and never disagrees with `bps check`, and a keystroke in a body checks only that file.

pub mod search;

mod analysis;
mod client;
mod colours;
mod completion;
mod cursor;
mod describe;
mod diagnostics;
mod document;
mod fixes;
mod handshake;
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
mod survey;
mod transport;
mod watching;
mod workspace;

use std::path::Path;
use std::sync::Arc;

use bpvm_bytecode::HostApi;

use crate::inbox::Inbox;

/// Reads the host's API. It is asked again whenever files may have changed, and its error is shown to the user.
pub type ApiSource<'a> = &'a dyn Fn() -> Result<HostApi, String>;

/// Why the server stopped before it was asked to.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the editor left without a `shutdown` request")]
    NoShutdown,
}

/// Serves one editor on standard input and output, until it says to exit. `built_in` stands in for the host's API until
/// that has been read. `api_file` is the file that `api` reads, if there is one, and the editor is asked to watch it.
pub fn serve(built_in: HostApi, api: ApiSource, api_file: Option<&Path>) -> Result<(), Error> {
    let inbox = Arc::new(Inbox::default());
    let shared = inbox.clone();
    // The thread is never joined, since it may be waiting for input that never comes.
    std::thread::spawn(move || shared.fill(std::iter::from_fn(transport::receive)));
    server::run(&inbox, built_in, api, api_file)
}
