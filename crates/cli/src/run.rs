//! `bps run`: calls `main`, then runs frames while there is work.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use bpvm::{Builder, Error, ErrorKind, Jit, Vm, internal};

use crate::debugging::Debugging;
use crate::output::Output;
use crate::profile::Profiling;
use crate::report::{self, Failure, Outcome};
use crate::stop::{self, Stop};
use crate::watch::reloader::{self, Reloader};
use crate::{saves, watch};

pub const FRAME_SECONDS: f64 = 1.0 / 60.0;

const OUTPUT_BUFFER_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Run {
    /// The program's first file
    pub file: PathBuf,
    /// Run at most N frames, as fast as they go
    #[arg(long, value_name = "N")]
    pub frames: Option<u64>,
    /// Keep running, and reload when a file of the program is saved
    #[arg(long)]
    watch: bool,
    /// The seconds that each frame adds to the clock [default: 1/60]
    #[arg(long, value_name = "S", allow_hyphen_values = true, value_parser = parse_seconds)]
    dt: Option<f64>,
    /// Seed `random`, so that runs repeat
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = parse_seed)]
    seed: Option<u64>,
    /// Limit the calls and loop turns
    #[arg(long, value_name = "N")]
    fuel: Option<u64>,
    /// Limit the heap, as in 64M or 2G [default: 4G]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_memory: Option<usize>,
    /// Write a save when the run ends, by a signal or a closed pipe too
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Start from a save instead of running `main`
    #[arg(long, value_name = "FILE")]
    restore: Option<PathBuf>,
    #[command(flatten)]
    pub debugging: Debugging,
    #[command(flatten)]
    pub profiling: Profiling,
    /// Which functions to compile to machine code
    #[arg(long, value_name = "WHEN", default_value = "on")]
    jit: JitChoice,
    /// Walk the class chain by name on every access and call (slow)
    #[arg(long)]
    no_cache: bool,
    /// Collect garbage at every allocation (slow)
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "full")]
    gc_stress: Option<GcStress>,
    /// What `args()` gives
    #[arg(last = true)]
    args: Vec<String>,
    /// It is only ever requested if there is a save or a profile to write.
    #[arg(skip)]
    pub stop: Stop,
    /// Whether an editor has started it. Standard output then carries the protocol, and the editor is sent what is printed.
    #[arg(skip)]
    pub is_launched: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum JitChoice {
    /// None: only interpret
    Off,
    /// Those that are hot, on another thread
    On,
    /// Each, before its first call (slow to start)
    Always,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GcStress {
    /// A whole collection each time
    Full,
    /// The smallest step each time, so that a collection is always under way
    Steps,
}

/// Keeps frames to the clock on the wall.
pub struct FrameLimiter(Instant);

impl Run {
    pub fn execute(&self) -> Outcome {
        self.debugging.listen()?;
        if self.watch {
            return self.profiling.finish(watch::execute(self), &self.saves());
        }
        let mut vm = self.builder().build()?;
        let outcome = self.play(&mut vm).map_err(|failure| self.save_if_cut_short(&mut vm, failure));
        // What was printed comes before the error that followed it.
        let flushed = vm.flush_output();
        self.debugging.take_back(&mut vm);
        self.profiling.keep(&mut vm);
        crate::leave_to_exit(vm);
        self.profiling.finish(outcome.and(flushed.map_err(Failure::from)), &self.saves())
    }

    /// The saves that the run reads and writes.
    fn saves(&self) -> Vec<&Path> {
        self.save.iter().chain(&self.restore).map(PathBuf::as_path).collect()
    }

    pub fn builder(&self) -> Builder {
        let mut builder = Vm::builder().args(&self.args).output(self.output());
        builder = builder.jit(match self.jit {
            JitChoice::Off => Jit::Off,
            JitChoice::On => Jit::On,
            JitChoice::Always => Jit::Always,
        });
        if let Some(seed) = self.seed {
            builder = builder.seed(seed);
        }
        if let Some(fuel) = self.fuel {
            builder = builder.fuel(fuel);
        }
        if let Some(max_memory) = self.max_memory {
            builder = builder.heap_limit(max_memory);
        }
        if self.no_cache {
            builder = internal::without_cache(builder);
        }
        match self.gc_stress {
            Some(GcStress::Full) => builder = internal::with_stress(builder, internal::Stress::Full),
            Some(GcStress::Steps) => builder = internal::with_stress(builder, internal::Stress::Steps),
            None => {}
        }
        builder
    }

    fn output(&self) -> Box<dyn Write + Send> {
        let output: Box<dyn Write + Send> = match self.save {
            _ if self.is_launched => Box::new(io::sink()),
            Some(_) => Box::new(Output::new(self.stop.clone())),
            None => Box::new(crate::screen::Stdout),
        };
        if io::stdout().is_terminal() {
            output
        } else {
            Box::new(BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, output))
        }
    }

    /// Loads the program, and runs `main` or restores the save. No script runs until `--save` is known to be usable.
    pub fn begin(&self, vm: &mut Vm) -> Outcome {
        // Under `--watch`, the profiler is what tells why a frame overran.
        if self.profiling.is_wanted() || self.watch {
            vm.start_profiling()?;
        }
        let loaded = internal::load_without_running(vm, &self.file);
        report::warn(vm.warnings());
        let checked = loaded.map_err(Failure::from).and_then(|loaded| self.check_outputs(vm).map(|()| loaded));
        // A run that never began has no profile to show.
        let loaded = checked.inspect_err(|_| drop(vm.stop_profiling()))?;
        self.debugging.lend(vm)?;
        // Signals are caught from the time that there is something to lose. Until then they end the process at once,
        // which matters if it is waiting to read a file.
        if let Some(save) = &self.restore {
            restore(vm, save)?;
            return self.catch_signals(vm);
        }
        self.catch_signals(vm)?;
        internal::initialize(vm, loaded)?;
        if !vm.functions().any(|function| function.name() == "main") {
            let misplaced = vm.functions().find(|function| function.name().ends_with(".main"));
            let advice = misplaced.map(|it| format!(": move `{}` to the root, outside any module or type", it.name()));
            let message = format!("`{}` has no `fn main()` to run{}", self.file.display(), advice.unwrap_or_default());
            return Err(Error::new(message).into());
        }
        Ok(vm.call_function("main", ())?)
    }

    fn check_outputs(&self, vm: &Vm) -> Outcome {
        if let Some(path) = &self.save {
            saves::check(vm, path)?;
        }
        self.profiling.check(vm, &self.saves())
    }

    fn catch_signals(&self, vm: &Vm) -> Outcome {
        if self.save.is_some() || self.profiling.is_wanted() {
            // Under `--watch` it is the watchdog that ends an endless frame.
            let grace = if self.save.is_some() || self.watch { stop::GRACE } else { stop::SHORT_GRACE };
            self.stop.listen(vm.interrupt_handle(), grace)?;
        }
        Ok(())
    }

    /// The frames that may run. They end early if a stop is requested.
    pub fn frame_numbers(&self) -> impl Iterator<Item = u64> {
        (0..self.frames.unwrap_or(u64::MAX)).take_while(|_| !self.stop.is_requested())
    }

    pub fn dt(&self) -> f64 {
        self.dt.unwrap_or(FRAME_SECONDS)
    }

    pub fn finish(&self, vm: &mut Vm) -> Outcome {
        vm.flush_output()?;
        if let Some(path) = &self.save {
            saves::write_last(vm, path)?;
        }
        self.stop.take_output_error().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Keeps the world if the failure is that a stop had to interrupt the script. Some of its work is then half done, so
    /// it goes beside the last good save and not in its place.
    pub fn save_if_cut_short(&self, vm: &mut Vm, failure: Failure) -> Failure {
        let is_interrupt = |error: &Error| error.kind() == ErrorKind::Interrupted;
        let was_cut_short = matches!(&failure, Failure::Errors(errors) if errors.iter().any(is_interrupt));
        let path = match &self.save {
            Some(path) if was_cut_short => path,
            _ => return failure,
        };
        _ = vm.flush_output();
        let partial = path.with_added_extension("partial");
        let saved = saves::write_last(vm, &partial);
        let status = failure.show();
        if let Err(failure) = saved {
            return failure;
        }
        report::show(&format!(
            "the script was still running {} s after it had to stop, so `{}` is left as it was\n\
             the world, with the work above half done, is saved in `{}`",
            stop::GRACE.as_secs(),
            path.display(),
            partial.display(),
        ));
        Failure::Reported(status)
    }

    fn play(&self, vm: &mut Vm) -> Outcome {
        self.begin(vm)?;
        vm.flush_output()?;
        let mut limiter = self.frames.is_none().then(FrameLimiter::new);
        let mut reloader = Reloader::new();
        for _ in self.frame_numbers() {
            if !vm.has_work() {
                break;
            }
            if let Some(limiter) = &mut limiter {
                limiter.wait();
            }
            // Whoever is debugging can mend the code and go on.
            if internal::is_debugged(vm) && self.file.is_file() && reloader.is_due(vm) {
                let reloaded = reloader::reload_if_changed(vm);
                reloader.show(vm, reloaded)?;
            }
            let errors = vm.step(self.dt());
            if !errors.is_empty() {
                return Err(Failure::Errors(errors));
            }
            vm.flush_output()?;
        }
        self.finish(vm)
    }
}

impl FrameLimiter {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    /// Waits until the next frame is due. A late frame does not make later ones hurry.
    pub fn wait(&mut self) {
        let now = Instant::now();
        thread::sleep(self.0.saturating_duration_since(now));
        self.0 = self.0.max(now) + Duration::from_secs_f64(FRAME_SECONDS);
    }
}

/// Only the globals that the save lacks are initialized.
fn restore(vm: &mut Vm, save: &Path) -> Outcome {
    let (changes, errors) = internal::report_parts(saves::read(save, |file| vm.restore(file))?);
    if !changes.is_empty() {
        report::show(changes.to_string().trim_end());
    }
    if errors.is_empty() { Ok(()) } else { Err(Failure::Errors(errors)) }
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    let seconds = text.parse().ok().filter(|seconds: &f64| seconds.is_finite() && *seconds >= 0.0);
    seconds.ok_or("expected a number of seconds that is finite and not negative, such as 0.02")
}

/// Takes any `int` too, with the meaning that it has in `seed_random`.
pub fn parse_seed(text: &str) -> Result<u64, &'static str> {
    text.parse().or_else(|_| text.parse().map(i64::cast_unsigned)).map_err(|_| "expected a whole number of 64 bits")
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    let (digits, unit) = text.split_at(text.find(|character: char| !character.is_ascii_digit()).unwrap_or(text.len()));
    let shift = match unit.to_ascii_uppercase().as_str() {
        _ if digits.is_empty() => None,
        "" | "B" => Some(0),
        "K" | "KB" | "KIB" => Some(10),
        "M" | "MB" | "MIB" => Some(20),
        "G" | "GB" | "GIB" => Some(30),
        _ => None,
    };
    let shift = shift.ok_or("expected a whole number of bytes, with K, M or G if you like, such as 64M")?;
    digits.parse::<usize>().ok().and_then(|count| count.checked_mul(1 << shift)).ok_or("the size is too large")
}
