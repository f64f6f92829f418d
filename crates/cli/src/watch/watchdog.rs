//! Interrupts script code that runs too long, so that an endless loop does not keep its own fix from being loaded.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use bpvm::{Interrupt, StopSignal};

use crate::{lock, report};

const LIMIT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Its clones share it.
#[derive(Clone)]
pub struct Watchdog {
    /// Its lock is held to interrupt, so that a late request cannot hit the next piece of work.
    deadline: Arc<Mutex<Option<Instant>>>,
    interrupt: Interrupt,
}

impl Watchdog {
    /// The time starts afresh when a debugger lets the script go on.
    pub fn new(interrupt: Interrupt, debugger: Option<StopSignal>) -> Self {
        let watchdog = Self { deadline: Arc::default(), interrupt: interrupt.clone() };
        let deadline = Arc::downgrade(&watchdog.deadline);
        thread::spawn(move || {
            while let Some(deadline) = deadline.upgrade() {
                thread::sleep(POLL_INTERVAL);
                let mut deadline = lock(&deadline);
                if debugger.as_ref().is_some_and(StopSignal::is_stopped) {
                    *deadline = deadline.map(|_| Instant::now() + LIMIT);
                } else if deadline.take_if(|deadline| *deadline <= Instant::now()).is_some() {
                    interrupt.request();
                }
            }
        });
        watchdog
    }

    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> T {
        *lock(&self.deadline) = Some(Instant::now() + LIMIT);
        let result = work();
        *lock(&self.deadline) = None;
        self.interrupt.cancel();
        result
    }

    /// Gives the work that is being guarded its whole time again.
    pub fn restart(&self) {
        if let Some(deadline) = &mut *lock(&self.deadline) {
            *deadline = Instant::now() + LIMIT;
        }
    }

    /// Whether it has interrupted the work that is being guarded.
    pub fn has_interrupted(&self) -> bool {
        lock(&self.deadline).is_none()
    }
}

/// Follows the error of a script that the watchdog has stopped, which says only "interrupted".
pub fn explain_interrupt() {
    report::changes(&format!("it had run for {} s", LIMIT.as_secs()));
}
