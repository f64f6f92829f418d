//! `every`, which counts from when the task's last `every` was due.
//!
//! That holds only until the task waits for anything else, which is to say for the one turn that the last `every` gave it. Only
//! one task at a time has a turn from a timer, so no task has to carry this.

use super::{Due, Tasks};

#[derive(Default)]
pub(super) struct Beats {
    /// The task that a timer resumed last, and when that was due.
    turn: (u32, f64),
    /// Whether that turn is under way, and came from an `every`.
    is_on_beat: bool,
}

impl Beats {
    #[inline(always)]
    pub fn begin_turn(&mut self, task: u32, due: Due) {
        self.turn = (task, due.seconds());
    }

    #[inline(always)]
    pub fn end_turn(&mut self) {
        self.is_on_beat = false;
    }
}

impl Tasks {
    /// For a task that a timer has just resumed at an `every`. To a script, an arm is part of the task that has the race.
    pub(crate) fn note_beat(&mut self) {
        self.beats.turn.0 = self.outermost_racer(self.beats.turn.0);
        self.beats.is_on_beat = true;
    }

    /// For a task that any wait is about to resume. That can be within its own turn, if one of its arms wakes another.
    #[inline(always)]
    pub(super) fn leave_beat(&mut self, task: u32) {
        if self.beats.is_on_beat && self.beats.turn.0 == self.outermost_racer(task) {
            self.beats.is_on_beat = false;
        }
    }

    /// When an `every` that a task begins now is due.
    pub(super) fn next_beat(&self, task: u32, period: f64, now: f64) -> Due {
        let (holder, last) = self.beats.turn;
        let is_in_step = self.beats.is_on_beat && holder == self.outermost_racer(task) && last + period > now;
        Due::of(if is_in_step { last } else { now } + period)
    }
}
