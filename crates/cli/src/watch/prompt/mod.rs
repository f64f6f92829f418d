//! The REPL's prompt beside a running game.
//!
//! The line editor blocks while it waits for a key, so it has a thread of its own (`keyboard`). The VM stays on the frame
//! loop's thread, which serves the editor's requests between frames. A third thread hands the editor all that is printed
//! meanwhile (`relay`). `terminal` has what is left: job control, signals and the terminal's mode.

mod keyboard;
mod relay;
mod terminal;

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use bpvm::Vm;
use bpvm_session::{Notice, Session};
use keyboard::{Keyboard, Request, RunningInput};
use terminal::Terminal;

use super::watchdog::Watchdog;
use crate::repl::{Shell, completion};
use crate::report::Failure;
use crate::run::Run;
use crate::screen;

/// How long each of the threads gets to end. One takes longer only if the terminal has stopped taking text.
const CLOSING_TIME: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

pub struct Prompt {
    shell: Shell,
    running_input: Arc<RunningInput>,
    /// It is dropped before the threads are ended, which frees an editor that is waiting for an answer.
    requests: Receiver<Request>,
    _threads: Threads,
}

/// Dropping it shows all that has been printed, and leaves the terminal in its normal mode.
struct Threads {
    terminal: Arc<Terminal>,
    keyboard: JoinHandle<()>,
    relay: Option<JoinHandle<String>>,
}

impl Prompt {
    /// There is none unless the run is on a terminal that can edit lines. If there is one, it has taken over the program's
    /// sources, and reloads must go through it.
    pub fn open(vm: &mut Vm, run: &Run, watchdog: &Watchdog) -> Result<Option<Self>, Failure> {
        if !terminal::is_attached() {
            return Ok(None);
        }
        let (sender, requests) = mpsc::channel();
        let mut keyboard = Keyboard::new(sender, run.debugging.stop_signal())?;
        let Some(printer) = keyboard.printer() else { return Ok(None) };
        let mut shell = Shell::new(Session::take_over(vm));
        shell.watchdog = Some(watchdog.clone());
        let running_input = Arc::new(RunningInput::new(vm.interrupt_handle(), shell.control_c.clone()));
        let terminal = Terminal::new(&run.stop)?;

        screen::divert(true);
        let relay = Some(thread::spawn(move || relay::run(printer)));
        let shared = (terminal.clone(), running_input.clone());
        let keyboard = thread::spawn(move || keyboard.run(&shared.0, &shared.1));
        Ok(Some(Self { shell, running_input, requests, _threads: Threads { terminal, keyboard, relay } }))
    }

    /// Runs the inputs that have been entered, and answers Tab. It does not wait for either.
    ///
    /// If an input was a reload, it says whether the reload's own scripts failed.
    pub fn serve(&mut self, vm: &mut Vm, watchdog: &Watchdog) -> Result<Option<bool>, Failure> {
        while !self.shell.has_quit {
            match self.requests.try_recv() {
                Ok(Request::Run(text)) => {
                    watchdog.guard(|| self.running_input.during(|| self.shell.take_text(vm, &text)))?;
                }
                Ok(Request::Complete(before, answer)) => {
                    _ = answer.send(completion::complete(&self.shell, vm, &before))
                }
                Ok(Request::End) => self.shell.has_quit = true,
                Err(TryRecvError::Empty | TryRecvError::Disconnected) => break,
            }
        }
        Ok(self.shell.has_reload_failed.take())
    }

    /// Whether the user has asked for the run to end.
    pub fn has_quit(&self) -> bool {
        self.shell.has_quit
    }

    pub fn reload_if_changed(&mut self, vm: &mut Vm) -> bpvm::Result<Option<Notice>> {
        self.shell.session.reload_if_changed(vm)
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        let Some(relay) = self.relay.take() else { return };
        screen::divert(false);
        wait_for(&relay, || {});
        self.terminal.is_closing.store(true, Ordering::Relaxed);
        // The editor misses a signal that comes just before it begins to read, so it is sent more than one.
        if !wait_for(&self.keyboard, || terminal::interrupt_editor(&self.keyboard)) {
            self.terminal.restore();
        } else if wait_for(&relay, || {})
            && let Ok(unshown) = relay.join()
        {
            _ = io::stdout().write_all(unshown.as_bytes());
        }
    }
}

/// Says whether a thread has ended in time. `urge` is called again and again meanwhile.
fn wait_for<T>(thread: &JoinHandle<T>, urge: impl Fn()) -> bool {
    let deadline = Instant::now() + CLOSING_TIME;
    while !thread.is_finished() && Instant::now() < deadline {
        urge();
        thread::sleep(POLL_INTERVAL);
    }
    thread.is_finished()
}
