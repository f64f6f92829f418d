//! A frame, in its three parts: the clock moves, each member of the world takes a turn, and the tasks that are due resume.
//! `step` runs them together, and a host that has several kinds of update runs them apart.

use bpvm_object::{ClassId, Object, Selector, Value};

use crate::tasks::OnError;
use crate::{Error, Machine, Target, Turn, World};

/// A walk through the members that existed when it began, which passes over those that get no turn.
pub(crate) struct Round {
    /// If there is one, only its instances get turns.
    class: Option<ClassId>,
    next: usize,
    end: usize,
    saw_destroyed: bool,
}

impl Round {
    /// `member_at` gives the member at a position, unless that has been destroyed.
    #[inline(always)]
    pub fn next<'m>(
        &mut self,
        machine: &Machine,
        member_at: impl Fn(usize) -> Option<Object<'m>>,
    ) -> Option<Object<'m>> {
        while self.next < self.end {
            self.next += 1;
            let Some(member) = member_at(self.position()) else {
                self.saw_destroyed = true;
                continue;
            };
            let is_left_out = self.class.is_some_and(|class| !member.class().is_child_of(machine.heap.class(class)));
            if !is_left_out && !machine.world.is_paused(member) {
                return Some(member);
            }
        }
        None
    }

    /// Makes it give the last member again.
    pub fn put_back(&mut self) {
        self.next -= 1;
    }

    /// The position of the member that it gave last.
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.next - 1
    }
}

impl Machine {
    /// Runs one frame to its end, and returns every error in it. Only an error that
    /// [stops everything](Error::stops_everything) cuts it short.
    pub fn step(&mut self, dt: f64) -> Vec<Error> {
        self.serve_observer();
        self.logging(|machine, on_error| machine.whole_frame(dt, on_error))
    }

    /// Begins a frame, and runs no script.
    pub fn advance_clock(&mut self, dt: f64) -> Result<(), Error> {
        Self::check_dt(dt)?;
        self.check_outside_frame()?;
        self.serve_observer();
        if !self.world.has_quit {
            self.move_clock(dt);
        }
        Ok(())
    }

    /// Gives a turn to each member of a class, with `method` in the place of [`Turn::advance`].
    pub fn tick_members(&mut self, class: ClassId, method: Selector, dt: f64) -> Vec<Error> {
        self.logging(|machine, on_error| {
            Self::check_dt(dt)?;
            let Some(turn) = machine.world.turn else { return Ok(()) };
            machine.give_turns(Turn { advance: method, ..turn }, Some(class), dt, on_error)
        })
    }

    /// Resumes the tasks that are due, and that were waiting when the clock last moved.
    pub fn resume_tasks(&mut self) -> Vec<Error> {
        self.logging(|machine, on_error| machine.resume_due(machine.world.frame_start, on_error))
    }

    /// Refuses a `dt` that would turn the clock back, or leave it at a value that no later frame could mend.
    pub fn check_dt(dt: f64) -> Result<(), Error> {
        if dt.is_finite() && dt >= 0.0 {
            return Ok(());
        }
        Err(Error::script(format_args!("a frame cannot last {dt:?} seconds: `dt` must be finite and not negative")))
    }

    /// Whether another frame would have anything to do.
    pub fn has_work(&self) -> bool {
        !self.world.has_quit && (self.world.tasks.has_work() || self.world.members(&self.heap).next().is_some())
    }

    /// The script's `step`, which fails with the first error of a member or a due task.
    pub(crate) fn step_from_script(&mut self, dt: f64) -> Result<(), Error> {
        Self::check_dt(dt)?;
        let mut errors = Vec::new();
        self.in_frame(|machine, on_error| machine.whole_frame(dt, on_error), |_, error| errors.push(error));
        Error::join(errors)
    }

    /// Runs a part of a frame for the host, and gives all the errors in it.
    fn logging(&mut self, part: impl FnOnce(&mut Self, OnError<'_>) -> Result<(), Error>) -> Vec<Error> {
        let outer = self.error_log.take();
        self.in_frame(part, Self::log_error);
        let errors = self.take_errors();
        self.error_log = outer;
        errors
    }

    /// `report` is given the errors of the members and tasks that the frame itself runs.
    fn in_frame(
        &mut self,
        part: impl FnOnce(&mut Self, OnError<'_>) -> Result<(), Error>,
        mut report: impl FnMut(&mut Self, Error),
    ) {
        if let Err(error) = self.check_outside_frame() {
            return report(self, error);
        }
        if self.world.has_quit {
            return;
        }
        self.begin_profiled_frame();
        self.world.is_in_frame = true;
        if !self.is_running() {
            self.renew_turns();
        }
        let ended = part(self, &mut |machine: &mut Self, error: Error| {
            if error.stops_everything() {
                return Err(error);
            }
            report(machine, error);
            Ok(())
        });
        if let Err(error) = ended {
            report(self, error);
        }
        self.end_profiled_frame();
        self.world.is_in_frame = false;
        self.release_if_idle();
    }

    fn check_outside_frame(&self) -> Result<(), Error> {
        if self.world.is_in_frame { Err(Error::script("`step` cannot be called inside a frame")) } else { Ok(()) }
    }

    fn whole_frame(&mut self, dt: f64, on_error: OnError<'_>) -> Result<(), Error> {
        Self::check_dt(dt)?;
        self.move_clock(dt);
        if let Some(turn) = self.world.turn {
            self.give_turns(turn, None, dt, on_error)?;
        }
        self.resume_due(self.world.frame_start, on_error)
    }

    fn move_clock(&mut self, dt: f64) {
        self.world.time += dt;
        self.world.frame = self.world.frame.saturating_add(1);
        self.world.frame_start = self.world.tasks.timestamp();
    }

    /// Gives a turn to each member that exists now, is of the class if there is one, and is not paused.
    fn give_turns(&mut self, turn: Turn, class: Option<ClassId>, dt: f64, on_error: OnError<'_>) -> Result<(), Error> {
        let mut round = Round { class, next: 0, end: self.world.list(&self.heap).len(), saw_destroyed: false };
        loop {
            self.collect_if_due();
            let Some(member) = round.next(self, |position| self.world.member(&self.heap, position)) else { break };
            let is_plain = self.has_plain_turn(member, turn.advance);
            let (is_first, has_connections) = (member.raise_flag(World::HAD_TURN), member.class().has_connections);
            let outer = self.begin_turn();
            let taken = if is_plain {
                self.give_plain_turns(&mut round, turn.advance, dt)
            } else {
                self.take_turn(round.position(), turn, is_first, has_connections, dt)
            };
            if let Err(mut error) = self.end_turn(outer, taken) {
                self.note_failed_turn(round.position(), &mut error);
                on_error(self, error)?;
            }
        }
        if round.saw_destroyed
            && let Err(fault) = self.sweep_members()
        {
            on_error(self, fault)?;
        }
        Ok(())
    }

    #[cold]
    fn note_failed_turn(&mut self, position: usize, error: &mut Error) {
        let member = self.world.list(&self.heap).object_at(position);
        error.note_origin(&self.heap, member, None);
        if let Some(member) = member.filter(|member| self.config.pauses_on_error && !member.is_destroyed()) {
            self.world.failed.insert(member.serial());
            error.has_paused = true;
        }
    }

    fn sweep_members(&mut self) -> Result<(), Error> {
        self.world.sweep(&self.heap)?;
        if !self.world.paused.is_empty() {
            let living = self.world.members(&self.heap).map(|member| member.serial());
            self.world.paused = living.filter(|serial| self.world.paused.contains(serial)).collect();
        }
        Ok(())
    }

    #[inline]
    fn take_turn(
        &mut self,
        member: usize,
        turn: Turn,
        is_first: bool,
        is_connected: bool,
        dt: f64,
    ) -> Result<(), Error> {
        if is_first {
            self.call_member(member, turn.first, None)?;
        }
        if is_connected {
            self.call_member(member, turn.connect, None)?;
        }
        self.call_member(member, turn.advance, Some(dt))
    }

    /// Calls a method of the member at a position, unless that has been destroyed.
    #[inline(always)]
    fn call_member(&mut self, position: usize, method: Selector, argument: Option<f64>) -> Result<(), Error> {
        let called = self.call_if(
            #[inline(always)]
            |machine| Ok(machine.world.member(&machine.heap, position).map(|member| Target::Method(member, method))),
            |arguments| argument.map_or(Ok(()), |argument| arguments.push(&Value::Float(argument))),
            |_, _| Ok(()),
        );
        called.map(drop)
    }
}
