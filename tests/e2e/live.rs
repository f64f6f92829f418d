//! A `bps` that keeps running while a test talks to it, on a pseudo-terminal as a user would.

use std::io::{Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::sandbox::{Sandbox, TIMEOUT};

pub struct Live {
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    /// What has been written since the last text that was expected.
    unread: Vec<u8>,
    _terminal: Box<dyn MasterPty + Send>,
}

impl Live {
    pub fn start(sandbox: &Sandbox, args: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::spawn(sandbox, env!("CARGO_BIN_EXE_bps"), args, variables)
    }

    /// Runs a shell script, in which `$BPS` is the command.
    pub fn shell(sandbox: &Sandbox, script: &str) -> Self {
        let variables = [("BPS", env!("CARGO_BIN_EXE_bps")), ("PATH", env!("PATH")), ("NO_COLOR", "1")];
        Self::spawn(sandbox, "/bin/sh", &["-c", script], &variables)
    }

    fn spawn(sandbox: &Sandbox, program: &str, args: &[&str], variables: &[(&str, &str)]) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 40, cols: 120, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(program);
        command.args(args);
        command.cwd(sandbox.path());
        command.env_clear();
        for (name, value) in [("TERM", "xterm"), ("BPS_HISTORY", "history")].iter().chain(variables) {
            command.env(name, value);
        }
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut screen, (sender, output)) = (pair.master.try_clone_reader().unwrap(), mpsc::channel());
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                _ = sender.send(buffer[..count].to_vec());
            }
        });
        Self { child, keyboard: pair.master.take_writer().unwrap(), output, unread: Vec::new(), _terminal: pair.master }
    }

    pub fn press(&mut self, keys: &str) {
        self.send(keys.as_bytes());
    }

    pub fn send(&mut self, bytes: &[u8]) {
        self.keyboard.write_all(bytes).unwrap();
    }

    /// Waits for `text` to be written, and gives what came before it.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            if let Some(at) = self.unread.windows(text.len()).position(|window| window == text.as_bytes()) {
                let before = String::from_utf8_lossy(&self.unread[..at]).into_owned();
                self.unread.drain(..at + text.len());
                return before;
            }
            match deadline.checked_duration_since(Instant::now()).map(|left| self.output.recv_timeout(left)) {
                Some(Ok(bytes)) => self.unread.extend(bytes),
                _ => panic!("expected {text:?}, but got:\n{}", String::from_utf8_lossy(&self.unread)),
            }
        }
    }

    /// Makes text that has been read count as unread.
    pub fn put_back(&mut self, text: &str) {
        self.unread.splice(..0, text.bytes());
    }

    /// Waits for the process to end, and gives its exit status.
    pub fn status(mut self) -> u32 {
        while self.output.recv_timeout(TIMEOUT).is_ok() {}
        _ = self.child.try_wait().unwrap().is_none().then(|| self.child.kill());
        self.child.wait().unwrap().exit_code()
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            _ = self.child.kill();
        }
    }
}
