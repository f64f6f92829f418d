//! Shares the terminal with the shell. The editor uses it only while the run is the foreground job, since the system stops
//! any other job that reads it or sets its mode. A signal that ends the process first puts the normal mode back.

use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::os::unix::thread::JoinHandleExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::pthread::pthread_kill;
use nix::sys::signal::{Signal, killpg};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp, write};
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use crate::lock;
use crate::repl::editor::terminal_failure;
use crate::report::Failure;
use crate::stop::{self, Stop};

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// Turns off bracketed paste, which the editor turns on, and leaves the prompt's line.
const LEAVE_PROMPT: &[u8] = b"\x1b[?2004l\n";

pub struct Terminal {
    /// From the time that this is set, SIGINT is only the way to [end the editing](interrupt_editor).
    pub is_closing: AtomicBool,
    /// The mode to go back to, while the editor has set another.
    normal_mode: Mutex<Option<Termios>>,
    stop: Stop,
}

/// Whether standard input and output are a terminal, and that of this process's own session.
pub fn is_attached() -> bool {
    io::stdout().is_terminal() && tcgetpgrp(io::stdin()).is_ok()
}

/// Makes the editor on a thread give up its line. It has no other way to be told than SIGINT, which it catches while it reads.
pub fn interrupt_editor(thread: &JoinHandle<()>) {
    // It fails only if the thread has ended.
    _ = pthread_kill(thread.as_pthread_t() as _, Signal::SIGINT);
}

impl Terminal {
    /// Catches the signals that would end the process, and that `stop` does not catch.
    pub fn new(stop: &Stop) -> Result<Arc<Self>, Failure> {
        let mut fatal = vec![SIGQUIT];
        if !stop.is_listening() {
            fatal.extend([SIGINT, SIGTERM].into_iter().chain(stop::hangup_signal()));
        }
        let mut signals = Signals::new(fatal).map_err(terminal_failure)?;
        let terminal = Arc::new(Self { is_closing: false.into(), normal_mode: Mutex::new(None), stop: stop.clone() });
        let shared = terminal.clone();
        thread::spawn(move || signals.forever().for_each(|signal| shared.end_process(signal)));
        Ok(terminal)
    }

    /// Waits until the run is the foreground job. It gives `false` if the prompt is closed first.
    pub fn wait_for_foreground(&self) -> bool {
        while !self.is_closing.load(Ordering::Relaxed) {
            if tcgetpgrp(io::stdin()) == Ok(getpgrp()) {
                return true;
            }
            thread::sleep(POLL_INTERVAL);
        }
        false
    }

    /// Runs the editor, which changes the terminal's mode until it returns.
    pub fn editing<T>(&self, edit: impl FnOnce() -> T) -> T {
        *lock(&self.normal_mode) = tcgetattr(io::stdin()).ok();
        let result = edit();
        *lock(&self.normal_mode) = None;
        result
    }

    /// Does what Ctrl-Z does on a terminal in its normal mode. The editor's own way would take the terminal again after a `bg`.
    pub fn suspend(&self) {
        _ = killpg(getpgrp(), Signal::SIGTSTP);
        // Another thread may be the one that takes the signal, and this must not go on before that has stopped them all.
        thread::sleep(POLL_INTERVAL);
    }

    /// Ends the process as SIGINT does when there is no prompt. If the run catches signals, it is for the caller to end it.
    pub fn pass_on_interrupt(&self) {
        if !self.stop.is_listening() {
            self.end_process(SIGINT);
        }
    }

    /// Puts the normal mode back for an editor that is not going to. It never waits for the terminal.
    pub fn restore(&self) {
        let Some(mode) = lock(&self.normal_mode).take() else { return };
        // These fail only if the terminal is gone.
        _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &mode);
        let screen = io::stdout();
        if poll(&mut [PollFd::new(screen.as_fd(), PollFlags::POLLOUT)], PollTimeout::ZERO) == Ok(1) {
            _ = write(&screen, LEAVE_PROMPT);
        }
    }

    fn end_process(&self, signal: i32) {
        if signal == SIGINT && self.is_closing.load(Ordering::Relaxed) {
            return;
        }
        self.restore();
        // It fails only for a signal that it does not know.
        _ = emulate_default_handler(signal);
    }
}
