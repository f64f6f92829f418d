//! How a command ends: what it says on standard error, and its exit status.

use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use bpvm::{Diagnostic, Error, ErrorKind};
use bpvm_debugger::{Outbox, Stream};

use crate::screen;

/// The exit status for a compile error or a runtime error.
pub const FAILED: u8 = 1;
/// The exit status for bad usage or an unreadable file. Clap uses it too.
pub const MISUSED: u8 = 2;

/// The editor that has launched the run, which then gets what would go to standard error.
static EDITOR: OnceLock<Outbox> = OnceLock::new();

pub type Outcome = Result<(), Failure>;

/// Why a command did not succeed.
pub enum Failure {
    Errors(Vec<Error>),
    /// Standard output could not be written.
    Output(io::Error),
    /// The user has been told, and this is the exit status.
    Reported(u8),
}

impl Failure {
    /// Tells the user of bad usage or a file that cannot be used.
    pub fn misuse(message: String) -> Self {
        Self::with_status(MISUSED, message)
    }

    /// Shows an error now.
    pub fn with_status(status: u8, message: String) -> Self {
        error(&Error::new(message));
        Self::Reported(status)
    }

    /// Tells the user, and gives the exit status. A closed pipe is no failure: the reader has had all that it wanted.
    pub fn show(self) -> u8 {
        match self {
            Self::Errors(mut errors) => {
                errors.retain(|error| error.kind() != ErrorKind::Output(io::ErrorKind::BrokenPipe));
                errors.iter().for_each(error);
                errors.iter().map(status_of).max().unwrap_or(0)
            }
            Self::Output(error) if error.kind() == io::ErrorKind::BrokenPipe => 0,
            Self::Output(error) => Self::from(Error::new(format!("cannot write the output: {error}"))).show(),
            Self::Reported(status) => status,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Errors(bpvm::internal::split_error(error))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

pub fn send_to_editor(editor: Outbox) {
    EDITOR.get_or_init(|| editor);
}

pub fn status_of(error: &Error) -> u8 {
    if error.kind() == ErrorKind::Unreadable { MISUSED } else { FAILED }
}

pub fn error(error: &Error) {
    show(&error.render(true));
}

pub fn warn(warnings: &[Diagnostic]) {
    for warning in warnings {
        show(&warning.render(true));
    }
}

/// Writes what a reload changed to standard error, if that is anything.
pub fn changes(report: &str) {
    let text = format!("{}\n", report.trim_end());
    match EDITOR.get() {
        _ if report.is_empty() => {}
        Some(editor) => editor.output(Stream::Console, &text),
        None => screen::write_error(&text),
    }
}

/// Writes a report and an empty line to standard error. Its colours are taken out where they are not wanted.
pub fn show(report: &str) {
    let text = format!("{report}\n\n");
    if let Some(editor) = EDITOR.get() {
        editor.output(Stream::Errors, &strip_str(&text).to_string());
    } else if screen::is_diverted() && io::stderr().is_terminal() {
        let is_plain = AutoStream::choice(&io::stderr()) == ColorChoice::Never;
        screen::write_error(&if is_plain { strip_str(&text).to_string() } else { text });
    } else {
        // There is nowhere left to say that this failed.
        _ = anstream::stderr().write_all(text.as_bytes());
    }
}
