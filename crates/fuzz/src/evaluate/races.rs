//! `race`. Each arm is a task that knows its *racer*, the task that has the race.

use bpvm_bytecode::Span;
use bpvm_compiler::tree::{ExprKind, LocalId, RaceArm, StmtKind};

use super::cancelling::Aftermath;
use super::statements::Work;
use super::tasks::{Activity, State};
use super::{Evaluator, Frame, Outcome, Stop, Value, Wait};

/// What makes a task an arm.
#[derive(Clone, Copy)]
pub struct Arm<'a> {
    pub racer: usize,
    written: &'a RaceArm<'a>,
}

/// The arm that has won a race.
pub struct Winner<'a> {
    written: &'a RaceArm<'a>,
    /// What its `let` has taken.
    values: Vec<Value>,
}

impl<'a> Evaluator<'a> {
    /// The statement, which always waits. The arms begin once the waiting calls belong to a task.
    pub(super) fn race(&mut self, arms: &'a [RaceArm<'a>], span: Span) -> Outcome {
        for arm in arms {
            let closure = self.enclosed(arm.wait);
            self.frame().arms.push((arm, closure));
        }
        self.at(span);
        Err(Stop::Waits(Wait::Race))
    }

    /// Begins the arms of the race that a task has just come to, in order, for as long as it is undecided.
    pub(super) fn begin_arms(&mut self, racer: usize, aftermath: &mut Aftermath) {
        self.note("with races", true);
        self.note("with nested races", self.tasks[racer].arm.is_some());
        let arms = std::mem::take(&mut self.racing_call(racer).arms);
        let since = self.tasks[racer].since;
        self.tasks[racer].arms_to_begin = arms.len();
        for (written, closure) in arms {
            let task = &mut self.tasks[racer];
            // An earlier arm may have won, and the racer may even have gone on to another race.
            if task.since != since || task.arms_to_begin == 0 {
                return self.note("with arms that never begin", true);
            }
            task.arms_to_begin -= 1;
            let Ok(arm) = self.new_task() else { return self.give_up() };
            let call = self.closures[closure].frame(Vec::new());
            let task = &mut self.tasks[arm];
            (task.arm, task.calls) = (Some(Arm { racer, written }), vec![call]);
            self.resume(arm, Vec::new(), aftermath);
        }
    }

    /// For an arm whose wait has ended, and has left its closure's frame like this.
    pub(super) fn win(&mut self, arm: usize, frame: &Frame<'a>, aftermath: &mut Aftermath) {
        let Arm { racer, written } = self.tasks[arm].arm.expect("it is an arm");
        let values = declared_by(written).iter().map(|local| frame.locals[local.0 as usize].take()).collect();
        self.tasks[racer].winner = Some(Winner { written, values });
        self.tasks[racer].arms_to_begin = 0;
        let losers: Vec<_> = self.arms_of(racer).into_iter().flat_map(|loser| self.mark(loser, aftermath)).collect();
        let is_running = |&loser: &usize| self.tasks[loser].activity == Activity::Running;
        self.note("with arms that lose while they run", losers.iter().any(is_running));
        self.unwind_all(&losers, aftermath);
        self.review_race(racer, aftermath);
    }

    /// Does what follows once a race has no arm left.
    pub(super) fn review_race(&mut self, racer: usize, aftermath: &mut Aftermath) {
        let task = &self.tasks[racer];
        if task.activity != Activity::Waiting(Wait::Race) || task.arms_to_begin > 0 || !self.arms_of(racer).is_empty() {
            return;
        }
        if task.state != State::Running {
            return self.unwind_all(&[racer], aftermath);
        }
        let Some(Winner { written, values }) = self.tasks[racer].winner.take() else {
            self.note("with races that lose every arm", true);
            let marked = self.mark(racer, aftermath);
            return self.unwind_all(&marked, aftermath);
        };
        self.note("with races that are won", true);
        let call = self.racing_call(racer);
        for (&local, value) in written.taken.iter().zip(values) {
            call.bind(local, value);
        }
        call.work.push(Work::Block(written.body));
        self.resume(racer, Vec::new(), aftermath);
    }

    /// The arms of a task that have begun and not ended, in order.
    pub(super) fn arms_of(&self, racer: usize) -> Vec<usize> {
        let is_arm = |&task: &usize| self.racer_of(task) == Some(racer) && self.tasks[task].activity != Activity::Ended;
        (racer..self.tasks.len()).filter(is_arm).collect()
    }

    pub(super) fn racer_of(&self, task: usize) -> Option<usize> {
        self.tasks[task].arm.map(|arm| arm.racer)
    }

    /// A task and the racers above it, outermost first. To a script they are all one task.
    pub(super) fn lineage(&self, task: usize) -> Vec<usize> {
        let mut tasks: Vec<_> = std::iter::successors(Some(task), |&task| self.racer_of(task)).collect();
        tasks.reverse();
        tasks
    }

    fn racing_call(&mut self, racer: usize) -> &mut Frame<'a> {
        self.tasks[racer].calls.last_mut().expect("a racer waits in a call")
    }
}

/// The locals of an arm's closure that take what it has waited for.
fn declared_by<'a>(arm: &RaceArm<'a>) -> &'a [LocalId] {
    let ExprKind::Closure(closure) = arm.wait.kind else { panic!("the checker makes a closure of an arm's wait") };
    match &closure.body.block[0].kind {
        StmtKind::Let(local, _) => std::slice::from_ref(local),
        StmtKind::LetAll(locals, _) => locals,
        _ => &[],
    }
}
