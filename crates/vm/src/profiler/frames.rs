//! Times each frame, and keeps the slowest with what ran in them.
//!
//! A host may run a frame in parts, with work of its own in between. A frame's time is the sum of its parts, and it ends when a
//! part with another number does.

use std::cmp::Reverse;
use std::time::Duration;

use super::rows::{FunctionKind, RowId, Rows};

const SLOWEST_KEPT: usize = 10;

/// One frame, and what ran in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameTime {
    /// What `frame()` gave in it.
    pub number: u64,
    /// The time that the VM spent on it. This is measured, and not sampled.
    pub time: Duration,
    /// By own time, the most first. A frame that is shorter than a millisecond may have had no sample, and so have none.
    pub parts: Vec<FramePart>,
}

/// A function's own time in one frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FramePart {
    /// As in the profile's functions.
    pub name: String,
    /// Whose code it is.
    pub kind: FunctionKind,
    /// For a native or a function of the library, the script's function that called it.
    pub caller: Option<String>,
    /// Its share of the frame's samples, as a time. That of the collector and the linker is measured.
    pub time: Duration,
}

/// What a sample was charged to.
#[derive(Clone, Copy, PartialEq)]
pub struct Culprit {
    pub row: RowId,
    /// The nearest script's function, if the row is not one.
    pub caller: Option<RowId>,
}

#[derive(Default)]
pub struct Frames {
    /// The part that is running, and when it began.
    part: Frame,
    part_began_at: Option<Duration>,
    /// It may still get more parts.
    latest: Option<Frame>,
    count: u64,
    time: Duration,
    /// The slowest first.
    slowest: Vec<Frame>,
}

/// Its lists are short, since a frame has about one sample for each millisecond.
#[derive(Default)]
struct Frame {
    number: u64,
    time: Duration,
    sampled: Vec<(Culprit, Duration)>,
    timed: Vec<(Culprit, Duration)>,
}

impl Frames {
    pub fn begin_part(&mut self, now: Duration) {
        self.part_began_at = Some(now);
    }

    /// Forgets what the running part, if there is one, has taken so far.
    pub fn restart_part(&mut self, now: Duration) {
        self.part = Frame::default();
        self.part_began_at = self.part_began_at.map(|_| now);
    }

    pub fn add_sampled(&mut self, culprit: Culprit, time: Duration) {
        if self.part_began_at.is_some() {
            add_to(&mut self.part.sampled, culprit, time);
        }
    }

    pub fn add_timed(&mut self, row: RowId, time: Duration) {
        if self.part_began_at.is_some() {
            add_to(&mut self.part.timed, Culprit { row, caller: None }, time);
        }
    }

    pub fn end_part(&mut self, number: u64, now: Duration) {
        // A native may have started the profile in the middle of the part.
        let Some(began_at) = self.part_began_at.take() else { return };
        if self.latest.as_ref().is_some_and(|latest| latest.number != number) {
            self.close_latest();
        }
        let latest = self.latest.get_or_insert_with(|| Frame { number, ..Frame::default() });
        latest.time += now.saturating_sub(began_at);
        for (culprit, time) in self.part.sampled.drain(..) {
            add_to(&mut latest.sampled, culprit, time);
        }
        for (culprit, time) in self.part.timed.drain(..) {
            add_to(&mut latest.timed, culprit, time);
        }
    }

    pub fn latest(&self, rows: &Rows) -> Option<FrameTime> {
        self.latest.as_ref().map(|latest| latest.describe(rows))
    }

    /// Gives the frames so far, and starts again. The rest of a part that is running counts for the new ones.
    pub fn take(&mut self, now: Duration) -> Self {
        let mut taken = std::mem::take(self);
        taken.close_latest();
        self.part_began_at = taken.part_began_at.map(|_| now);
        taken
    }

    /// How many frames have ended, and their time.
    pub fn totals(&self) -> (u64, Duration) {
        (self.count, self.time)
    }

    pub fn slowest(&self, rows: &Rows) -> Vec<FrameTime> {
        self.slowest.iter().map(|frame| frame.describe(rows)).collect()
    }

    fn close_latest(&mut self) {
        let Some(frame) = self.latest.take() else { return };
        self.count += 1;
        self.time += frame.time;
        // A restore turns the frame number back. Two rows with one number could not be told apart, so the slower is kept.
        if self.slowest.iter().any(|kept| kept.number == frame.number && kept.time >= frame.time) {
            return;
        }
        self.slowest.retain(|kept| kept.number != frame.number);
        let position = self.slowest.partition_point(|slower| slower.time >= frame.time);
        if position < SLOWEST_KEPT {
            self.slowest.insert(position, frame);
            self.slowest.truncate(SLOWEST_KEPT);
        }
    }
}

impl Frame {
    fn describe(&self, rows: &Rows) -> FrameTime {
        let sum = |list: &[(Culprit, Duration)]| list.iter().map(|&(_, time)| time).sum::<Duration>();
        // A sample can stand for time from before the frame, so the samples only say how to share out what was measured.
        let (untimed, all_sampled) = (self.time.saturating_sub(sum(&self.timed)), sum(&self.sampled));
        let share =
            |time: Duration| Duration::from_nanos_u128(untimed.as_nanos() * time.as_nanos() / all_sampled.as_nanos());
        let sampled = self.sampled.iter().map(|&(culprit, time)| (culprit, share(time)));

        let mut parts = Vec::new();
        for (Culprit { row, caller }, time) in sampled.chain(self.timed.iter().copied()) {
            let (function, caller) = (&rows.functions[row], caller.map(|row| rows.functions[row].name.clone()));
            parts.push(FramePart { name: function.name.clone(), kind: function.kind, caller, time });
        }
        parts.sort_by_key(|part| Reverse(part.time));
        FrameTime { number: self.number, time: self.time, parts }
    }
}

fn add_to(list: &mut Vec<(Culprit, Duration)>, culprit: Culprit, time: Duration) {
    match list.iter_mut().find(|(other, _)| *other == culprit) {
        Some((_, sum)) => *sum += time,
        None => list.push((culprit, time)),
    }
}
