//! The sampling profiler.
//!
//! A timer thread raises a [`Signal`] about once a millisecond, with the time since it last did. The machine *polls* that
//! signal, and charges the time to whatever it was doing just before the poll. So the profile is only as fine as the polls are:
//!
//! - Linked code polls after each line, jump, call and call of Rust. The code itself is not changed, only the handlers that its
//!   instructions point at, so nothing is slower while no profile is being taken. See `link::polls`.
//! - Machine code polls at the same places. It is compiled again when a profile begins, in a version that rests and one that is awake.
//! - Rust polls before it calls script. That time belongs to the native that is calling, or to the frame's scheduler, or else to
//!   the host, whose time is left out.
//! - The driver polls after each pause, which includes every refill of fuel.
//!
//! Polling after each line would slow a tight loop by a third. So a function in which a sample has landed *rests*: it gets most
//! of its fast handlers back. Shortly before each sample the timer gives a warning. The machine sees that at one of the polls
//! that remain, and wakes the resting functions in time for the sample.
//!
//! The collector, the linker and the compiler are not sampled but timed, so that even a short run shows them.

mod allocations;
mod call_tree;
mod clock;
mod frames;
mod rows;
mod samples;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use allocations::AllocationSampler;
use bpvm_bytecode::limits::NATIVE_CALL_DEPTH;
use bpvm_jit::abi::Alertness;
pub use call_tree::StackTime;
use clock::Timer;
pub use clock::{Clock, Signal};
use frames::Frames;
pub use frames::{FramePart, FrameTime};
pub use rows::{Activity, FunctionKind, FunctionTime, LineTime};
use samples::Samples;

use crate::Machine;
use crate::link::{Linked, Polling, RestingCode};
use crate::op::Address;

/// What polls read. It is there with or without a profile, so that a poll has nothing else to test.
pub(crate) struct Profiling {
    signal: Arc<Signal>,
    /// For machine code, which cannot follow an `Arc`.
    pub signal_address: Address<Signal>,
    /// The count of bytes ever allocated at which the next allocation is sampled.
    pub bytes_due: u64,
    /// A call from Rust looks further if this many are under way already. That is past the limit on nesting, or else 0 while a
    /// profile is being taken, so one comparison serves both.
    pub nesting_to_check: usize,
    profiler: Option<Box<Profiler>>,
}

struct Profiler {
    clock: Box<dyn Clock>,
    resting: RestingCode,
    is_resting: bool,
    /// The time of samples that came while code was resting, as when the system had paused the thread through the warning. Such a
    /// sample is seen far from where it fell. So the code stays awake, and the next sample in a script stands for it too.
    postponed: Duration,
    allocations: AllocationSampler,
    began_at: Duration,
    /// The time that rows have been given since then.
    charged: Duration,
    samples: Samples,
    frames: Frames,
    /// The time and the bytes of all activities so far, by which one leaves out those inside it.
    timed: (Duration, u64),
}

/// All that was measured.
#[derive(Clone, Debug)]
pub struct Recording {
    /// From the start of the profile to its end, with the host's time.
    pub duration: Duration,
    pub samples: u64,
    /// By own time, the most first.
    pub functions: Vec<FunctionTime>,
    /// By time, the most first.
    pub lines: Vec<LineTime>,
    pub stacks: Vec<StackTime>,
    pub frame_count: u64,
    /// What all the frames add up to.
    pub frame_time: Duration,
    /// The slowest first.
    pub slowest_frames: Vec<FrameTime>,
}

/// The beginning of an [`Activity`].
#[must_use]
pub struct ActivityStart {
    at: Duration,
    allocated: u64,
    timed: (Duration, u64),
    /// What the signal held. It belongs to whatever ran before.
    pending: Duration,
}

impl Default for Profiling {
    fn default() -> Self {
        Self::with_signal(Arc::default())
    }
}

impl Profiling {
    fn with_signal(signal: Arc<Signal>) -> Self {
        let (signal_address, nesting_to_check) = (Address::of(Arc::as_ptr(&signal)), NATIVE_CALL_DEPTH + 1);
        Self { signal, signal_address, bytes_due: u64::MAX, nesting_to_check, profiler: None }
    }
}

impl Machine {
    /// Begins a profile, in the place of any that is being taken. It fails if the timer's thread cannot be started.
    pub fn start_profiling(&mut self) -> io::Result<()> {
        let signal = Arc::<Signal>::default();
        let timer = Timer::start(signal.clone())?;
        self.start_profiling_with(signal, Box::new(timer));
        Ok(())
    }

    /// Begins a profile whose signal the caller raises, which lets a test decide where time goes.
    pub fn start_profiling_with(&mut self, signal: Arc<Signal>, clock: Box<dyn Clock>) {
        let allocations = AllocationSampler::new(self.heap.bytes_allocated());
        let (bytes_due, began_at) = (allocations.due(), clock.now());
        let (resting, is_resting, postponed, charged, samples, frames, timed) = Default::default();
        let profiler =
            Profiler { clock, resting, is_resting, postponed, allocations, began_at, charged, samples, frames, timed };
        self.profiling = Profiling {
            bytes_due,
            nesting_to_check: 0,
            profiler: Some(Box::new(profiler)),
            ..Profiling::with_signal(signal)
        };
        self.drop_machine_code();
        self.set_alertness(Alertness::Awake);
        for linked in self.code.all() {
            linked.set_polling(Polling::Awake, self.heap.schema());
        }
    }

    #[inline(always)]
    pub fn is_profiling(&self) -> bool {
        self.profiling.profiler.is_some()
    }

    /// Gives what has been measured so far, and goes on with an empty profile.
    pub fn take_profile(&mut self) -> Option<Recording> {
        self.poll_profiler();
        let profiler = self.profiling.profiler.as_mut()?;
        profiler.allocations = AllocationSampler::new(self.heap.bytes_allocated());
        self.profiling.bytes_due = profiler.allocations.due();
        let now = profiler.clock.now();
        let duration = now.saturating_sub(std::mem::replace(&mut profiler.began_at, now));
        profiler.charged = Duration::ZERO;
        let (samples, frames) = (std::mem::take(&mut profiler.samples), profiler.frames.take(now));
        Some(samples.into_recording(duration, frames))
    }

    pub fn stop_profiling(&mut self) -> Option<Recording> {
        let recording = self.take_profile()?;
        self.profiling = Profiling::default();
        self.drop_machine_code();
        self.set_alertness(Alertness::Resting);
        for linked in self.code.all() {
            linked.set_polling(Polling::Off, self.heap.schema());
        }
        Some(recording)
    }

    /// The frame that ran last, as far as it has got.
    pub fn last_frame_time(&self) -> Option<FrameTime> {
        let profiler = self.profiling.profiler.as_ref()?;
        profiler.frames.latest(profiler.samples.rows())
    }

    /// Starts to time work that has a row of its own. It must run no script.
    #[inline]
    pub fn begin_activity(&mut self) -> Option<ActivityStart> {
        let profiler = self.profiling.profiler.as_ref()?;
        let (allocated, pending) = (self.heap.bytes_allocated(), self.profiling.signal.take_time());
        Some(ActivityStart { at: profiler.clock.now(), allocated, timed: profiler.timed, pending })
    }

    #[inline]
    pub fn end_activity(&mut self, activity: Activity, start: Option<ActivityStart>) {
        if let Some(start) = start {
            self.record_activity(activity, start);
        }
    }

    #[cold]
    fn record_activity(&mut self, activity: Activity, start: ActivityStart) {
        let Profiling { signal, bytes_due, profiler: Some(profiler), .. } = &mut self.profiling else { return };
        let inner = (profiler.timed.0.saturating_sub(start.timed.0), profiler.timed.1.saturating_sub(start.timed.1));
        let time = profiler.clock.now().saturating_sub(start.at + inner.0);
        let bytes = self.heap.bytes_allocated().saturating_sub(start.allocated + inner.1);
        profiler.timed = (profiler.timed.0 + time, profiler.timed.1 + bytes);
        profiler.charged += time;
        // The activity has been measured exactly, so the samples that fell in it must not count again.
        signal.replace_time(start.pending);
        profiler.allocations.skip(bytes);
        *bytes_due = profiler.allocations.due();
        let row = profiler.samples.add_activity(activity, time, bytes);
        profiler.frames.add_timed(row, time);
    }

    /// Gives code that has just been linked its polls, if a profile is being taken.
    pub(crate) fn add_polls(&self, linked: &Linked) {
        if self.is_profiling() {
            linked.set_polling(Polling::Awake, self.heap.schema());
        }
    }

    /// Comes before a frame, or a part of one.
    #[inline]
    pub(crate) fn begin_profiled_frame(&mut self) {
        if self.is_profiling() {
            self.poll_profiler();
        }
        if let Some(profiler) = &mut self.profiling.profiler {
            profiler.frames.begin_part(profiler.clock.now());
        }
    }

    #[inline]
    pub(crate) fn end_profiled_frame(&mut self) {
        if self.is_profiling() {
            self.poll_profiler();
        }
        if let Some(profiler) = &mut self.profiling.profiler {
            profiler.frames.end_part(self.world.frame.unsigned_abs(), profiler.clock.now());
        }
    }

    /// A debugger has kept the script waiting, which is no cost of the script's.
    pub(crate) fn leave_stop_out_of_profile(&mut self) {
        if let Some(profiler) = &mut self.profiling.profiler {
            self.profiling.signal.take_time();
            profiler.frames.restart_part(profiler.clock.now());
        }
    }

    #[inline(always)]
    pub(crate) fn is_signal_raised(&self) -> bool {
        self.profiling.signal.is_raised()
    }

    #[inline(always)]
    pub(crate) fn is_allocation_due(&self) -> bool {
        self.heap.bytes_allocated() >= self.profiling.bytes_due
    }

    /// Charges the time and the bytes that are due to the instruction that the stack records, if there is one.
    #[inline(always)]
    pub(crate) fn poll_profiler(&mut self) {
        if self.is_signal_raised() || self.is_allocation_due() {
            self.take_samples();
        }
    }

    #[cold]
    #[inline(never)]
    fn take_samples(&mut self) {
        let Self { profiling, stack, code, heap, world, debugging, .. } = self;
        let Profiling { signal, bytes_due, profiler: Some(profiler), .. } = profiling else { return };
        let (schema, innermost) = (heap.schema(), stack.instructions().next());
        // Outside scripts and frames it is the host that has been running. What a debugger evaluates is left out too.
        let is_hosts = innermost.is_none() && !world.is_in_frame || debugging.is_observer_busy;

        let bytes = profiler.allocations.take(heap.bytes_allocated());
        *bytes_due = profiler.allocations.due();
        if bytes > 0 && !is_hosts {
            profiler.samples.add_bytes(stack.instructions(), code, schema, bytes);
        }

        let (time, is_warned) = signal.take();
        if !time.is_zero() && !is_hosts {
            let is_in_script = innermost.map(|it| code.locate(it)).is_some_and(|(code, at)| !code.calls_rust_at(at));
            if is_in_script && profiler.is_resting {
                profiler.postponed += time;
            } else {
                let time = if is_in_script { time + std::mem::take(&mut profiler.postponed) } else { time };
                // A sample reaches back to the one before it, and so may overlap an activity that has been timed since.
                let time = time.min(profiler.clock.now().saturating_sub(profiler.began_at + profiler.charged));
                if !time.is_zero() {
                    profiler.charged += time;
                    let culprit = profiler.samples.add_time(stack.instructions(), code, schema, time);
                    profiler.frames.add_sampled(culprit, time);
                }
            }
            if let Some(instruction) = innermost {
                profiler.resting.add(code, schema, instruction);
            }
        }
        if is_warned || !time.is_zero() {
            profiler.is_resting = !is_warned && profiler.postponed.is_zero();
            let level = if profiler.is_resting { Polling::Resting } else { Polling::Awake };
            profiler.resting.set_polling(level, code, schema);
        }
        profiler.clock.note_poll();
        let alertness = if profiler.is_resting { Alertness::Resting } else { Alertness::Awake };
        self.set_alertness(alertness);
    }
}
