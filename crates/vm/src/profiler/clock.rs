//! Where the profiler's time comes from: a thread that says when to take a sample, and a clock for what is timed exactly.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crate::Random;

/// The microseconds from a sample to the next warning. They vary, so that samples do not fall in step with a loop or a frame.
const REST_MICROS: Range<u64> = 400..1_300;
/// From a warning to its sample. That is longer than nearly any slice of fuel, so the machine has time to see the warning. They
/// vary too, since a warning disturbs the program a little, and a sample must not come at a fixed distance from that.
const WARNING_MICROS: Range<u64> = 20..100;

const WARNING_BIT: u64 = 1;

/// What the timer tells the machine. The lowest bit warns that a sample is near, and the others hold the nanoseconds that
/// nothing has been charged with yet. They share a word so that a poll is one comparison.
#[derive(Default)]
// It has a cache line to itself, or writes to a neighbour would slow every poll.
#[repr(C, align(64))]
pub struct Signal(AtomicU64);

pub trait Clock: Send {
    /// The time since some fixed moment.
    fn now(&self) -> Duration;

    /// The machine has just lowered the signal. A test's clock can raise it again, to get a sample at every poll.
    fn note_poll(&mut self) {}
}

/// The real clock. Its thread ends soon after the machine lets go of the signal.
pub(super) struct Timer(Instant);

impl Signal {
    /// Says that a sample will soon be due.
    pub fn warn(&self) {
        self.0.fetch_or(WARNING_BIT, Relaxed);
    }

    /// Asks for a sample that stands for this much time. That ends a warning.
    pub fn raise(&self, time: Duration) {
        self.0.update(Relaxed, Relaxed, |word| (word & !WARNING_BIT).saturating_add(encode(time)));
    }

    #[inline(always)]
    pub(super) fn is_raised(&self) -> bool {
        self.0.load(Relaxed) != 0
    }

    /// Lowers it, and gives its time and whether there was a warning.
    pub(super) fn take(&self) -> (Duration, bool) {
        let word = if self.is_raised() { self.0.swap(0, Relaxed) } else { 0 };
        (decode(word), word & WARNING_BIT != 0)
    }

    /// Takes its time, and leaves a warning as it is.
    pub(super) fn take_time(&self) -> Duration {
        decode(self.0.fetch_and(WARNING_BIT, Relaxed))
    }

    pub(super) fn replace_time(&self, time: Duration) {
        self.0.update(Relaxed, Relaxed, |word| word & WARNING_BIT | encode(time));
    }
}

impl Timer {
    pub fn start(signal: Arc<Signal>) -> io::Result<Self> {
        let start = Instant::now();
        let run = move || {
            let (mut random, mut last_sample) = (Random(0), start);
            let mut sleep = |micros: Range<u64>| {
                thread::sleep(Duration::from_micros(micros.start + random.below(micros.end - micros.start)));
            };
            while Arc::strong_count(&signal) > 1 {
                sleep(REST_MICROS);
                signal.warn();
                sleep(WARNING_MICROS);
                // A sleep may last much longer than was asked, so a sample stands for the time that has really passed.
                let now = Instant::now();
                signal.raise(now - last_sample);
                last_sample = now;
            }
        };
        thread::Builder::new().name("bpvm-profiler".into()).spawn(run)?;
        Ok(Self(start))
    }
}

impl Clock for Timer {
    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}

fn encode(time: Duration) -> u64 {
    u64::try_from(time.as_nanos() << 1).unwrap_or(!WARNING_BIT)
}

fn decode(word: u64) -> Duration {
    Duration::from_nanos(word >> 1)
}
