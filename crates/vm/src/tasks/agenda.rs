//! What has yet to be done about some tasks, one of which has ended, been cancelled or begun a race.
//!
//! One such thing leads to others: an arm wins, so the losers unwind, so the winner's block runs and begins the next race. Races
//! nest and follow each other without limit, so these steps are kept on a stack of their own and not on Rust's.

use super::run::Returned;
use crate::{Error, Machine};

#[derive(Default)]
pub(super) struct Agenda {
    /// The next is last.
    steps: Vec<Step>,
    /// Those of the tasks that have failed and of their `defer`s, and any that is fatal.
    errors: Vec<Error>,
    /// After an error that [stops everything](Error::stops_everything), the steps only tidy up, and no script runs.
    pub is_stopped: bool,
}

#[derive(Clone, Copy)]
enum Step {
    /// The task is cancelled, is not running and has no arms.
    Unwind(u32),
    /// The task's race has been won, and the other arms are gone.
    RunWinner(u32),
    /// Begins the next arm of a task, if it is still in the race that it began at this timestamp.
    BeginArm(u32, u64),
}

impl Agenda {
    pub fn unwind(&mut self, task: u32) {
        self.steps.push(Step::Unwind(task));
    }

    /// They are unwound in the order in which they are given.
    pub fn unwind_all(&mut self, tasks: Vec<u32>) {
        self.steps.extend(tasks.into_iter().rev().map(Step::Unwind));
    }

    pub fn run_winner(&mut self, task: u32) {
        // The winner may have been the arm that was beginning. A loop of such races must leave nothing behind.
        self.steps.pop_if(|step| matches!(*step, Step::BeginArm(racer, _) if racer == task));
        self.steps.push(Step::RunWinner(task));
    }

    pub fn begin_arm(&mut self, task: u32, since: u64) {
        self.steps.push(Step::BeginArm(task, since));
    }

    /// While arms are beginning, this is how deeply their races nest.
    pub fn depth(&self) -> usize {
        self.steps.len()
    }

    pub fn add_failure(&mut self, error: Error) {
        self.is_stopped |= error.stops_everything();
        self.errors.push(error);
    }
}

impl Machine {
    /// Sees to a task whose innermost call has returned or failed, or has begun a wait that is more than joining a queue.
    #[inline(never)]
    pub(super) fn follow_up(&mut self, task: u32, returned: Returned) -> Result<(), Error> {
        let mut agenda = Agenda::default();
        self.return_to_callers(task, returned, &mut agenda);
        if agenda.steps.is_empty() && agenda.errors.is_empty() {
            return Ok(());
        }
        self.work_through(agenda)
    }

    /// Takes every step, whatever fails.
    pub(super) fn work_through(&mut self, mut agenda: Agenda) -> Result<(), Error> {
        self.take_steps(&mut agenda);
        Error::join(agenda.errors)
    }

    /// Unwinds tasks for `cancel()` or `destroy()`, which only a fatal error fails.
    pub(super) fn unwind_cancelled(&mut self, tasks: Vec<u32>) -> Result<(), Error> {
        if tasks.is_empty() {
            return Ok(());
        }
        let mut agenda = Agenda::default();
        for task in tasks {
            agenda.unwind(task);
            self.take_steps(&mut agenda);
            // A `defer` may have decided a race, and the winner's block may have failed.
            if let Err(error) = Error::join(std::mem::take(&mut agenda.errors)) {
                agenda.errors.extend(self.contain(error).err());
            }
        }
        Error::join(agenda.errors)
    }

    fn take_steps(&mut self, agenda: &mut Agenda) {
        self.claiming_released(|machine| {
            while let Some(step) = agenda.steps.pop() {
                match step {
                    Step::Unwind(task) => machine.unwind(task, agenda),
                    Step::RunWinner(task) => machine.run_winner(task, agenda),
                    Step::BeginArm(task, since) => machine.begin_next_arm(task, since, agenda),
                }
            }
        });
        self.world.tasks.received.clear();
    }

    /// The error of a `defer` goes with the failure that made it run. If there is none, it ends nothing but that `defer`.
    pub(super) fn report_defer(&mut self, error: Error, agenda: &mut Agenda) {
        let contained = if agenda.errors.is_empty() { self.contain(error) } else { Err(error) };
        if let Err(error) = contained {
            agenda.add_failure(error);
        }
    }
}
