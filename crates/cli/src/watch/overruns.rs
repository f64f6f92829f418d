//! Says when frames take longer than they have, and in what.
//!
//! The first such frame is reported at once. Those that follow are gathered into one line every few seconds, so a game that is
//! slow throughout does not flood the terminal.

use std::time::{Duration, Instant};

use bpvm::profile::{Activity, FrameTime, FunctionKind};
use bpvm::{Context, internal};

use crate::report;
use crate::run::FRAME_SECONDS;

const QUIET_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Overruns {
    last_report: Option<Instant>,
    /// How many frames have overrun since then, and the slowest of them.
    unreported: Option<(u64, FrameTime)>,
}

impl Overruns {
    /// Call it after each frame of a VM that is being profiled.
    pub fn check(&mut self, cx: &Context) {
        if let Some(message) = cx.last_frame_time().and_then(|frame| self.add(frame, Instant::now())) {
            report::changes(&message);
        }
    }

    /// Call it when the run ends, for the overruns that are still being gathered.
    pub fn finish(mut self) {
        if let Some(message) = self.take_message() {
            report::changes(&message);
        }
    }

    /// Notes a frame, and gives what there is to say now.
    fn add(&mut self, frame: FrameTime, now: Instant) -> Option<String> {
        if has_overrun(&frame) {
            self.unreported = Some(match self.unreported.take() {
                Some((count, slowest)) if slowest.time >= frame.time => (count + 1, slowest),
                Some((count, _)) => (count + 1, frame),
                None => (1, frame),
            });
        }
        if self.last_report.is_some_and(|last_report| now < last_report + QUIET_TIME) {
            return None;
        }
        self.take_message().inspect(|_| self.last_report = Some(now))
    }

    fn take_message(&mut self) -> Option<String> {
        let (count, slowest) = self.unreported.take()?;
        let (number, taken, allowed) = (slowest.number, slowest.time.as_secs_f64() * 1e3, FRAME_SECONDS * 1e3);
        let mut message = match count {
            1 => format!("overrun: frame {number} took {taken:.1} ms of its {allowed:.1}"),
            _ => {
                format!("overrun: {count} more frames, of which frame {number} took {taken:.1} ms of its {allowed:.1}")
            }
        };
        if !slowest.parts.is_empty() {
            message += &format!(": {}", internal::frame_summary(&slowest));
        }
        Some(message)
    }
}

/// Functions are linked once, in the first frames and after a reload. That is no fault of the script's, so it does not count.
fn has_overrun(frame: &FrameTime) -> bool {
    let linker = frame.parts.iter().find(|part| part.kind == FunctionKind::Vm(Activity::Linker));
    frame.time.saturating_sub(linker.map_or(Duration::ZERO, |linker| linker.time)).as_secs_f64() > FRAME_SECONDS
}

#[cfg(test)]
mod tests {
    use bpvm::profile::FramePart;

    use super::*;

    fn frame(number: u64, script_ms: u64, linker_ms: u64) -> FrameTime {
        let part =
            |name: &str, kind, ms| FramePart { name: name.into(), kind, caller: None, time: Duration::from_millis(ms) };
        let mut parts = vec![part("Wolf.tick", FunctionKind::Script, script_ms)];
        if linker_ms > 0 {
            parts.push(part("(linker)", FunctionKind::Vm(Activity::Linker), linker_ms));
        }
        FrameTime { number, time: Duration::from_millis(script_ms + linker_ms), parts }
    }

    #[test]
    fn linking_alone_is_no_overrun() {
        let (mut overruns, now) = (Overruns::default(), Instant::now());
        assert_eq!(overruns.add(frame(1, 16, 100), now), None);
        assert!(overruns.add(frame(2, 17, 100), now).is_some());
    }

    #[test]
    fn overruns_after_the_first_are_gathered() {
        let (mut overruns, start) = (Overruns::default(), Instant::now());
        let mut said = Vec::new();
        // Each frame starts a tenth of a second after the last. The first eight seconds are slow.
        for number in 0..200 {
            let script_ms = if number == 30 {
                90
            } else if number < 80 {
                20
            } else {
                1
            };
            said.extend(overruns.add(frame(number, script_ms, 0), start + Duration::from_millis(100 * number)));
        }
        insta::assert_snapshot!(said.join("\n"), @"
        overrun: frame 0 took 20.0 ms of its 16.7: Wolf.tick 20.00 ms
        overrun: 50 more frames, of which frame 30 took 90.0 ms of its 16.7: Wolf.tick 90.00 ms
        overrun: 29 more frames, of which frame 51 took 20.0 ms of its 16.7: Wolf.tick 20.00 ms
        ");
    }
}
