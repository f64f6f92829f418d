//! Standard output for a run that will be saved.
//!
//! A `print` that failed would cut its frame short, and one that blocked would keep a signal from ending the run. So
//! here a write always succeeds. A failure [stops](crate::stop) the run after its frame, and the rest is discarded.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use crate::stop::Stop;

/// How long a run that is stopping waits for a reader that takes nothing, such as a pager.
const BLOCKED_WRITE_TIMEOUT: Duration = Duration::from_secs(1);

/// A blocked write cannot be called off, so a thread does the writing and is left behind if it has to be.
pub struct Output {
    chunks: Sender<Vec<u8>>,
    results: Receiver<io::Result<()>>,
    stop: Stop,
    has_failed: bool,
}

impl Output {
    pub fn new(stop: Stop) -> Self {
        let (chunks, to_write) = mpsc::channel::<Vec<u8>>();
        let (written, results) = mpsc::channel();
        thread::spawn(move || {
            let mut stdout = crate::screen::Stdout;
            for chunk in to_write {
                _ = written.send(stdout.write_all(&chunk).and_then(|()| stdout.flush()));
            }
        });
        Self { chunks, results, stop, has_failed: false }
    }

    fn write_and_wait(&self, bytes: &[u8]) -> io::Result<()> {
        self.chunks.send(bytes.to_vec()).map_err(io::Error::other)?;
        loop {
            let is_last_wait = self.stop.is_requested();
            match self.results.recv_timeout(BLOCKED_WRITE_TIMEOUT) {
                Ok(result) => return result,
                Err(_) if is_last_wait => return Err(io::Error::other("nothing is reading it")),
                Err(_) => {}
            }
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.has_failed
            && let Err(error) = self.write_and_wait(bytes)
        {
            self.has_failed = true;
            self.stop.fail_output(error);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
