//! A debugger that speaks the Debug Adapter Protocol.
//!
//! A client's requests are read on a thread of their own, and served on the thread that runs the scripts: between frames, or at
//! the next statement. While a script is stopped, that thread does nothing else. So the machine needs no lock.
//!
//! | Module | Its job |
//! |---|---|
//! | `transport`, `handshake`, `listener`, `relay` | Get a client as far as `launch` or `attach` |
//! | `debugger`, `session`, `requests` | Decide when to stop, and answer the client |
//! | `breakpoints`, `statements`, `watchpoints`, `stepping` | The reasons to stop |
//! | `calls`, `places`, `variables`, `sources` | Show what has stopped |
//! | `evaluation`, `guests` | Compile and run what the user types |
//!
//! This crate is internal to `bpvm`, and its API may change in any release.

#![forbid(unsafe_code)]

mod breakpoints;
mod calls;
mod debugger;
mod evaluation;
mod guests;
mod handshake;
mod listener;
mod places;
mod relay;
mod requests;
mod session;
mod sources;
mod statements;
mod stepping;
mod transport;
mod variables;
mod watchpoints;

pub use debugger::{Debugger, Host, Launch};
pub use handshake::Client;
pub use listener::random_token;
pub use transport::{Outbox, Stream};

/// The error is a message for the user.
type Result<T, E = String> = std::result::Result<T, E>;
