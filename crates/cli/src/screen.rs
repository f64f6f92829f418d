//! Standard output and standard error, for a run that may have a prompt.
//!
//! Text that went straight to the terminal would land in the middle of the line that is being typed. So while output is
//! [diverted](divert) it goes to a backlog, and the line editor shows that above its line.

use std::io::{self, IsTerminal, Write};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::lock;

/// Past this, a script's `print` waits for the terminal, as it does when there is no prompt.
const MOST_BYTES: usize = 1 << 20;

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { is_open: false, bytes: Vec::new() });
static BACKLOG_CHANGED: Condvar = Condvar::new();

struct Backlog {
    is_open: bool,
    bytes: Vec<u8>,
}

/// Standard output, or the backlog.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let backlog = wait_while(|backlog| backlog.bytes.len() > MOST_BYTES && backlog.bytes.contains(&b'\n'));
        if add(backlog, bytes) { Ok(bytes.len()) } else { io::stdout().write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

/// Writes to standard error, or to the backlog. It never waits for the line editor, whose own thread uses it too.
pub fn write_error(text: &str) {
    if !(io::stderr().is_terminal() && add(lock(&BACKLOG), text.as_bytes())) {
        // There is nowhere left to say that this failed.
        _ = io::stderr().write_all(text.as_bytes());
    }
}

/// Begins or ends the use of the backlog. While it is in use, some thread must keep calling [`take_lines`].
#[cfg(unix)]
pub fn divert(is_diverted: bool) {
    lock(&BACKLOG).is_open = is_diverted;
    BACKLOG_CHANGED.notify_all();
}

pub fn is_diverted() -> bool {
    lock(&BACKLOG).is_open
}

/// Waits for whole lines, and takes them from the backlog. Once that is out of use, it gives what is left and then `None`.
#[cfg(unix)]
pub fn take_lines() -> Option<String> {
    let mut backlog = wait_while(|backlog| !backlog.bytes.contains(&b'\n'));
    let end = match backlog.bytes.iter().rposition(|&byte| byte == b'\n') {
        Some(last_newline) if backlog.is_open => last_newline + 1,
        _ => backlog.bytes.len(),
    };
    let lines = String::from_utf8_lossy(backlog.bytes.drain(..end).as_slice()).into_owned();
    BACKLOG_CHANGED.notify_all();
    (!lines.is_empty()).then_some(lines)
}

/// Says whether the backlog is in use, and so has taken the bytes.
fn add(mut backlog: MutexGuard<'_, Backlog>, bytes: &[u8]) -> bool {
    if backlog.is_open {
        backlog.bytes.extend(bytes);
        BACKLOG_CHANGED.notify_all();
    }
    backlog.is_open
}

/// Locks the backlog, once a condition no longer holds or it is out of use.
fn wait_while(condition: impl Fn(&Backlog) -> bool) -> MutexGuard<'static, Backlog> {
    let waited = BACKLOG_CHANGED.wait_while(lock(&BACKLOG), |backlog| backlog.is_open && condition(backlog));
    waited.unwrap_or_else(PoisonError::into_inner)
}
