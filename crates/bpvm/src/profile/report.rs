//! A profile as text: its functions, its hottest lines and its slowest frames.

use std::fmt::{self, Write};
use std::time::Duration;

use super::text::printable;
use super::{FunctionKind, FunctionTime, Profile};

/// Beyond this many functions, only the VM's own jobs are shown, and those with a notable share of the time or the bytes.
const SHOWN_FUNCTIONS: usize = 15;
const NOTABLE_SHARE: f64 = 0.1;
const SHOWN_LINES: usize = 10;
const SHOWN_FRAMES: usize = 5;
const SHOWN_LINE_CHARACTERS: usize = 70;

/// With fewer samples than this, a share is often more than five points out.
const ENOUGH_SAMPLES: u64 = 400;

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, duration) = (milliseconds(self.time()), milliseconds(self.duration()));
        write!(f, "profile: {time} in the VM during {duration}, from {}", counted(self.samples(), "sample"))?;
        if self.samples() < ENOUGH_SAMPLES {
            f.write_str("\nthat is few, so the shares are rough: a longer run gives better ones")?;
        }
        self.write_functions(f)?;
        self.write_lines(f)?;
        self.write_frames(f)
    }
}

impl Profile {
    fn write_functions(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.functions().is_empty() {
            return Ok(());
        }
        let (all_time, all_bytes) = (self.time(), self.functions().iter().map(|function| function.bytes).sum::<u64>());
        write!(f, "\n\n{:>19} {:>19} {:>10}  function", "own", "total", "allocated")?;
        let mut hidden = 0;
        for (position, function) in self.functions().iter().enumerate() {
            let is_notable = matches!(function.kind, FunctionKind::Vm(_))
                || function.total > all_time.mul_f64(NOTABLE_SHARE)
                || function.bytes as f64 > all_bytes as f64 * NOTABLE_SHARE;
            if position >= SHOWN_FUNCTIONS && !is_notable {
                hidden += 1;
                continue;
            }
            let (own, total) = (time_and_share(function.own, all_time), time_and_share(function.total, all_time));
            write!(f, "\n{own:>19} {total:>19} {:>10}  {}", size(function.bytes), described(function))?;
        }
        if hidden > 0 {
            write!(f, "\n{:52}and {hidden} more", "")?;
        }
        Ok(())
    }

    fn write_lines(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hottest = Vec::from_iter(self.lines().iter().filter(|line| !line.time.is_zero()).take(SHOWN_LINES));
        let places = Vec::from_iter(hottest.iter().map(|line| printable(&format!("{}:{}", line.path, line.line))));
        let Some(width) = places.iter().map(|place| place.chars().count()).max() else { return Ok(()) };
        write!(f, "\n\n{:>19} {:>10}  line", "time", "allocated")?;
        for (line, place) in hottest.into_iter().zip(places) {
            let mut text = printable(&line.text.replace('\t', " "));
            if let Some((end, _)) = text.char_indices().nth(SHOWN_LINE_CHARACTERS) {
                text.replace_range(end.., "...");
            }
            write!(
                f,
                "\n{:>19} {:>10}  {place:width$}  {text}",
                time_and_share(line.time, self.time()),
                size(line.bytes)
            )?;
        }
        Ok(())
    }

    fn write_frames(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.frame_count() == 0 {
            return Ok(());
        }
        let mean = milliseconds(self.frame_time().div_f64(self.frame_count() as f64));
        write!(f, "\n\nthe slowest of {}, whose mean is {mean}", counted(self.frame_count(), "frame"))?;
        for frame in self.slowest_frames().iter().take(SHOWN_FRAMES) {
            write!(f, "\n{:>12}  frame {}", milliseconds(frame.time), frame.number)?;
            if !frame.parts.is_empty() {
                write!(f, ": {}", frame_summary(frame))?;
            }
        }
        Ok(())
    }
}

/// The largest parts of a frame, as in `Wolf.tick 12.00 ms, array.sort in Pack.plan 3.00 ms`.
pub fn frame_summary(frame: &super::FrameTime) -> String {
    const SHOWN_PARTS: usize = 3;

    let mut summary = String::new();
    for (position, part) in frame.parts.iter().take(SHOWN_PARTS).enumerate() {
        let separator = if position == 0 { "" } else { ", " };
        let caller = part.caller.as_ref().map_or(String::new(), |caller| format!(" in {caller}"));
        _ = write!(summary, "{separator}{}{caller} {}", part.name, milliseconds(part.time));
    }
    printable(&summary)
}

fn described(function: &FunctionTime) -> String {
    match function.kind {
        FunctionKind::Library => format!("{} (library)", printable(&function.name)),
        FunctionKind::Native => format!("{} (native)", printable(&function.name)),
        _ => super::text::label(function),
    }
}

fn time_and_share(time: Duration, all: Duration) -> String {
    let share = if all.is_zero() { 0.0 } else { time.div_duration_f64(all) };
    format!("{} {:5.1}%", milliseconds(time), 100.0 * share)
}

/// One unit throughout lets a column be compared at a glance.
fn milliseconds(time: Duration) -> String {
    let milliseconds = time.as_secs_f64() * 1e3;
    if milliseconds < 1e3 { format!("{milliseconds:.2} ms") } else { format!("{milliseconds:.0} ms") }
}

fn size(bytes: u64) -> String {
    match bytes.checked_ilog2() {
        None => String::new(),
        Some(0..10) => format!("{bytes} B"),
        Some(10..20) => format!("{:.1} KiB", bytes as f64 / f64::from(1 << 10)),
        Some(20..30) => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        Some(_) => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
