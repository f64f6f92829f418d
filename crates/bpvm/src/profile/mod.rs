//! Finding out where the scripts' time and memory go. It needs the feature `profiler`.
//!
//! ```
//! let mut vm = bpvm::Vm::builder().build()?;
//! vm.start_profiling()?;
//! vm.load_source("game.bps", "class Ball extends Actor { override fn tick(dt: float) { position.y -= dt; } }")?;
//! vm.create("Ball")?;
//! for _ in 0..100 {
//!     assert!(vm.step(1.0 / 60.0).is_empty());
//! }
//!
//! let profile = vm.stop_profiling().unwrap();
//! assert_eq!(profile.frame_count(), 100);
//! eprintln!("{profile}");
//!
//! let mut svg = Vec::new();
//! profile.write_flame_graph(&mut svg)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod flame_graph;
pub(crate) mod report;
mod speedscope;
mod text;

use std::time::Duration;

use bpvm_vm::profiler::Recording;
pub use bpvm_vm::profiler::{Activity, FramePart, FrameTime, FunctionKind, FunctionTime, LineTime, StackTime};

use crate::{Context, Error, ErrorKind, Result};

/// Where a VM's time and memory went. It prints as a report, without a last newline.
#[derive(Clone, Debug)]
pub struct Profile(Recording);

/// # Profiling
impl Context {
    /// Begins a [`Profile`], and drops any that was being taken. Start before loading to see the compiler in it too.
    ///
    /// Scripts behave as they do without it, and run a little slower. It lasts through reloads, and its memory is bounded. It
    /// fails only if its timer cannot have a thread.
    pub fn start_profiling(&mut self) -> Result<()> {
        self.machine.start_profiling().map_err(|cause| {
            Error::of_kind(ErrorKind::Io(cause.kind()), format_args!("cannot start the profiler's timer: {cause}"))
        })
    }

    /// Whether a profile is being taken.
    pub fn is_profiling(&self) -> bool {
        self.machine.is_profiling()
    }

    /// Gives the profile so far, if one is being taken, and goes on with an empty one.
    pub fn take_profile(&mut self) -> Option<Profile> {
        self.machine.take_profile().map(Profile)
    }

    /// Ends the profile and gives it, if one is being taken.
    pub fn stop_profiling(&mut self) -> Option<Profile> {
        self.machine.stop_profiling().map(Profile)
    }

    /// The time of the present profile's latest frame, and what ran in it. It is cheap enough to ask after every frame.
    ///
    /// A frame is one [`step`](Self::step), or all the calls of [`tick_actors`](Self::tick_actors) and
    /// [`resume_tasks`](Self::resume_tasks) since the clock last moved. What the host does between those is left out.
    pub fn last_frame_time(&self) -> Option<FrameTime> {
        self.machine.last_frame_time()
    }
}

impl Profile {
    /// The time from its start to its end, whatever the host did in it.
    pub fn duration(&self) -> Duration {
        self.0.duration
    }

    /// What the own times of all [functions](Self::functions) add up to. Time that the host spent outside scripts is left out.
    pub fn time(&self) -> Duration {
        self.0.functions.iter().map(|function| function.own).sum()
    }

    /// How many samples it rests on. There is about one for each millisecond in scripts.
    pub fn samples(&self) -> u64 {
        self.0.samples
    }

    /// Every function that a sample found, and the VM's own jobs, from the most own time to the least.
    pub fn functions(&self) -> &[FunctionTime] {
        &self.0.functions
    }

    /// Every line that a sample found, from the most time to the least.
    pub fn lines(&self) -> &[LineTime] {
        &self.0.lines
    }

    /// The time of each distinct stack of calls.
    pub fn stacks(&self) -> &[StackTime] {
        &self.0.stacks
    }

    /// How many frames ran.
    pub fn frame_count(&self) -> u64 {
        self.0.frame_count
    }

    /// What the times of all frames add up to.
    pub fn frame_time(&self) -> Duration {
        self.0.frame_time
    }

    /// The ten slowest frames, the slowest first.
    pub fn slowest_frames(&self) -> &[FrameTime] {
        &self.0.slowest_frames
    }
}
