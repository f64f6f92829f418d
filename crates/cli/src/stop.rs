//! Ends a run early, in time to save it or to show its profile.
//!
//! A world is consistent only between frames. So a signal, or output that can no longer be written, does not end the
//! process or the script: it makes a request, which the frame loop looks at. Further signals change nothing, since
//! shells and `timeout` send one twice. Only a script that does not finish within [`GRACE`] is interrupted.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use bpvm::{Error, Interrupt};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::lock;

/// How long `main` or a frame may go on after a request. Service managers commonly kill a process after ten seconds.
pub const GRACE: Duration = Duration::from_secs(5);
/// The same where there is no world to save, only a profile, which an interrupt does not spoil.
pub const SHORT_GRACE: Duration = Duration::from_millis(250);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The request to stop. Its clones share it.
#[derive(Clone, Default)]
pub struct Stop {
    is_requested: Arc<AtomicBool>,
    /// Why the output failed, if it has.
    output_error: Arc<Mutex<Option<io::Error>>>,
    /// The VM to interrupt. It is set from the time that signals are caught.
    interrupt: Arc<Mutex<Option<Interrupt>>>,
}

impl Stop {
    /// From now on a signal makes a request, and this VM is interrupted if it is too slow to meet one.
    pub fn listen(&self, interrupt: Interrupt, grace: Duration) -> Result<(), Error> {
        let is_listening = lock(&self.interrupt).replace(interrupt).is_some();
        if is_listening {
            return Ok(());
        }
        let mut signals = vec![SIGINT, SIGTERM];
        signals.extend(hangup_signal());
        for signal in signals {
            signal_hook::flag::register(signal, self.is_requested.clone())
                .map_err(|cause| Error::new(format!("cannot catch signals: {cause}")))?;
        }
        let stop = self.clone();
        thread::spawn(move || stop.enforce(grace));
        Ok(())
    }

    /// Whether signals make a request. If not, they end the process.
    #[cfg(unix)]
    pub fn is_listening(&self) -> bool {
        lock(&self.interrupt).is_some()
    }

    pub fn is_requested(&self) -> bool {
        self.is_requested.load(Ordering::Relaxed)
    }

    /// Makes a request, if there is anything to lose by ending the process at once.
    pub fn request_or_exit(&self) {
        if lock(&self.interrupt).is_none() {
            std::process::exit(0);
        }
        self.is_requested.store(true, Ordering::Relaxed);
    }

    /// Makes a request because the output has failed.
    pub fn fail_output(&self, error: io::Error) {
        *lock(&self.output_error) = Some(error);
        self.is_requested.store(true, Ordering::Relaxed);
    }

    pub fn take_output_error(&self) -> Option<io::Error> {
        lock(&self.output_error).take()
    }

    /// Runs until the process ends.
    fn enforce(&self, grace: Duration) {
        while !self.is_requested() {
            thread::sleep(POLL_INTERVAL);
        }
        thread::sleep(grace);
        // An interrupt ends one call, and another may follow it.
        loop {
            if let Some(interrupt) = &*lock(&self.interrupt) {
                interrupt.request();
            }
            thread::sleep(POLL_INTERVAL);
        }
    }
}

/// SIGHUP, unless it is ignored: a run under `nohup` must outlive its terminal.
///
/// Safe Rust can learn that only from Linux's `/proc`, where bit `n - 1` of a mask stands for signal `n`.
#[cfg(unix)]
pub fn hangup_signal() -> Option<i32> {
    use signal_hook::consts::SIGHUP;

    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    (ignored & (1 << (SIGHUP - 1)) == 0).then_some(SIGHUP)
}

#[cfg(not(unix))]
fn hangup_signal() -> Option<i32> {
    None
}
