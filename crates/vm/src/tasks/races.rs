//! Races. Each arm is a task of its own, which scripts never see. The task that has the race, the *racer*, is in no queue.
//!
//! The racer first waits like any other task. Then the scheduler begins its arms, one by one. So an arm may win, or the racer
//! may be cancelled, at any moment, and an arm that an edit adds begins in the same way as the others did.

use std::collections::VecDeque;

use bpvm_object::{FunctionId, Heap, Root, Value};

use super::agenda::Agenda;
use super::{Awaiting, NO_CALL, Stall, State, TaskState, Tasks};
use crate::{Error, Machine};

#[derive(Default)]
pub(super) struct Race {
    /// The tasks of the arms that have begun and not ended, in the order of the source.
    pub arms: Vec<u32>,
    /// The positions of the arms that have yet to begin.
    pub to_begin: VecDeque<usize>,
    /// Whether an edit has taken away the last arm that could win.
    pub is_hopeless: bool,
    /// The closure's function of the arm that has won, and the values that it gave.
    winner: Option<(FunctionId, Vec<Root>)>,
}

#[derive(Clone, Copy)]
pub(super) struct ArmOf {
    pub racer: u32,
    /// The function of the arm's closure. There is none if an edit has removed the arm.
    pub function: Option<FunctionId>,
}

impl Race {
    /// Whether the scheduler has yet to begin an arm, or to cancel the racer.
    pub fn is_due(&self) -> bool {
        self.is_hopeless || !self.to_begin.is_empty()
    }
}

impl Tasks {
    /// The task whose arm a task is, the task whose arm that is, and so on.
    pub(super) fn racers_above(&self, task: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(task), |task| Some(self.arms.get(task)?.racer)).skip(1)
    }

    /// The task that a script takes this one to be.
    pub(super) fn outermost_racer(&self, task: u32) -> u32 {
        self.racers_above(task).last().unwrap_or(task)
    }

    /// A task, its arms, theirs and so on. Each comes before its arms.
    pub(super) fn with_arms(&self, task: u32) -> Vec<u32> {
        let (mut all, mut next) = (vec![task], 0);
        while let Some(member) = all.get(next) {
            all.extend(self.races.get(member).iter().flat_map(|race| &race.arms));
            next += 1;
        }
        all
    }

    /// For a task whose outermost call has returned. If it is an arm, it wins.
    pub(super) fn finish(&mut self, heap: &Heap, task: u32, agenda: &mut Agenda) {
        let Some(&ArmOf { racer, function }) = self.arms.get(&task) else { return self.end(heap, task) };
        self.keep(heap, racer);
        let race = self.races.get_mut(&racer).expect("a race outlasts its arms");
        race.winner = Some((function.expect("an arm that was removed is stalled"), std::mem::take(&mut self.received)));
        race.to_begin.clear();
        let mut losers = Vec::new();
        for arm in race.arms.clone().into_iter().filter(|&arm| arm != task) {
            self.mark(heap, arm, TaskState::Cancelled, &mut losers);
        }
        self.end_arm_or_task(heap, task, agenda);
        agenda.unwind_all(losers);
    }

    /// Ends a task. If it was the last arm of a race, the racer is next.
    pub(super) fn end_arm_or_task(&mut self, heap: &Heap, task: u32, agenda: &mut Agenda) {
        let arm = self.arms.remove(&task);
        self.end(heap, task);
        let Some(ArmOf { racer, .. }) = arm else { return };
        let race = self.races.get_mut(&racer).expect("a race outlasts its arms");
        race.arms.retain(|&other| other != task);
        match (race.arms.is_empty(), self.tasks[racer].state) {
            (true, State::Cancelled) => agenda.unwind(racer),
            (true, _) if race.winner.is_some() => agenda.run_winner(racer),
            _ => self.cancel_if_hopeless(heap, racer, agenda),
        }
    }

    /// For an arm that has been unwound as far as its outermost call. It has a `stall` if it was stalled.
    pub(super) fn drop_out(&mut self, heap: &mut Heap, task: u32, stall: Option<Stall>, agenda: &mut Agenda) {
        let handle = self.handle(heap, task);
        super::set_slot(handle, task.into()).expect("no script can destroy the handle of an arm");
        self.tasks[task].state = State::DroppedOut;
        if let Some(mut stall) = stall {
            stall.places.truncate(1);
            (stall.objects, stall.defers) = Default::default();
            self.add_stalled(heap, task, Awaiting::Nothing, stall, 0.0);
        }
        self.cancel_if_hopeless(heap, self.arms[&task].racer, agenda);
    }

    /// Cancels a racer whose arms have all dropped out.
    fn cancel_if_hopeless(&mut self, heap: &Heap, racer: u32, agenda: &mut Agenda) {
        if self.is_hopeless(racer) {
            let mut idle = Vec::new();
            self.cancel_dependant(heap, racer, &mut idle);
            agenda.unwind_all(idle);
        }
    }

    fn is_hopeless(&self, racer: u32) -> bool {
        let has_dropped_out = |arm: &u32| {
            matches!(self.tasks[*arm].state, State::DroppedOut)
                || self.stalls.get(arm).is_some_and(|stalled| matches!(stalled.awaiting, Awaiting::Nothing))
        };
        let race = &self.races[&racer];
        race.to_begin.is_empty() && race.arms.iter().all(has_dropped_out)
    }

    /// For a racer that an edit has just put in place, with its arms. The next frame begins any that it lacks, or cancels it if none
    /// is left.
    pub(super) fn find_new_arms(&mut self, heap: &mut Heap, racer: u32) {
        let recipes = self.recipes_of(heap, self.racing_call(racer));
        let race = self.races.entry(racer).or_default();
        let positions: hashbrown::HashMap<_, _> = recipes.arms.iter().map(|arm| arm.function).zip(0..).collect();
        let position = |arm: &u32| positions.get(&self.arms[arm].function?).copied();
        race.arms.sort_by_key(|arm| position(arm).unwrap_or(usize::MAX));
        let begun: Vec<usize> = race.arms.iter().filter_map(position).collect();
        race.to_begin = (0..recipes.arms.len()).filter(|position| begun.binary_search(position).is_err()).collect();
        let is_hopeless = self.is_hopeless(racer);
        self.races.entry(racer).or_default().is_hopeless = is_hopeless;
        self.edited_racers.push(racer);
    }

    fn racing_call(&self, racer: u32) -> u32 {
        self.tasks[racer].innermost.expect("a racer that is not stalled has a call")
    }
}

impl Machine {
    /// For a task whose innermost call has just begun to wait in a race.
    pub(super) fn begin_race(&mut self, racer: u32, agenda: &mut Agenda) {
        let (tasks, heap) = (&mut self.world.tasks, &mut self.heap);
        let count = tasks.recipes_of(heap, tasks.racing_call(racer)).arms.len();
        // So in the order of waits, a racer comes before its arms.
        (tasks.tasks[racer].state, tasks.tasks[racer].link) = (State::Racing, tasks.queues.new_link());
        tasks.races.insert(racer, Race { to_begin: (0..count).collect(), ..Race::default() });
        tasks.handle(heap, racer).watch();
        agenda.begin_arm(racer, tasks.tasks[racer].link.since);
    }

    /// For a task whose race an edit has left [due](Race::is_due). It may have ended since.
    pub(super) fn follow_edited_race(&mut self, racer: u32) -> Result<(), Error> {
        let (tasks, mut agenda) = (&mut self.world.tasks, Agenda::default());
        if tasks.races.get(&racer).is_some_and(Race::is_due) && matches!(tasks.tasks[racer].state, State::Racing) {
            // A new arm shares the locals as they are now, so no later reload may make those anew.
            tasks.note_run(tasks.racing_call(racer));
            agenda.begin_arm(racer, tasks.tasks[racer].link.since);
            tasks.cancel_if_hopeless(&self.heap, racer, &mut agenda);
        }
        self.work_through(agenda)
    }

    pub(super) fn begin_next_arm(&mut self, racer: u32, since: u64, agenda: &mut Agenda) {
        let tasks = &mut self.world.tasks;
        if !tasks.tasks.get(racer).is_some_and(|it| matches!(it.state, State::Racing) && it.link.since == since) {
            return;
        }
        let Some(&position) = tasks.races[&racer].to_begin.front() else { return };
        if agenda.is_stopped && self.config.pauses_on_error {
            // The error has paused an earlier arm, so the race stands, and the next frame begins the rest.
            return tasks.edited_racers.push(racer);
        }
        if agenda.is_stopped {
            return self.fail_racer(racer, None, agenda);
        }
        if agenda.depth() >= self.stack.call_depth() {
            return self.fail_racer(racer, Some(self.stack.too_deep()), agenda);
        }
        tasks.keep(&self.heap, racer);
        let arm = match self.add_task() {
            Ok(task) => task,
            Err(error) => return self.fail_racer(racer, Some(error), agenda),
        };
        let (call, tasks) = (self.world.tasks.racing_call(racer), &mut self.world.tasks);
        let recipes = tasks.recipes_of(&mut self.heap, call);
        let race = tasks.races.get_mut(&racer).expect("it is racing");
        race.to_begin.pop_front();
        race.arms.insert(position.min(race.arms.len()), arm);
        tasks.arms.insert(arm, ArmOf { racer, function: Some(recipes.arms[position].function) });
        tasks.keep(&self.heap, arm);

        agenda.begin_arm(racer, since);
        let closure = self.closure_of_arm(call, &recipes.arms[position]);
        // Its `defer`s are its own, and not those of whichever task is running round it.
        let (outer, logged) = (std::mem::replace(&mut self.world.tasks.resumed, NO_CALL), self.logged());
        let returned = self.call_enclosed(&closure).map(|()| None);
        self.world.tasks.resumed = outer;
        self.extend_traces(logged, |machine, error| machine.trace_through_awaits(error, arm));
        self.return_to_callers(arm, returned, agenda);
    }

    /// Has a racer go on in the block of the arm that has won.
    pub(super) fn run_winner(&mut self, racer: u32, agenda: &mut Agenda) {
        if agenda.is_stopped {
            return self.fail_racer(racer, None, agenda);
        }
        let (tasks, heap) = (&mut self.world.tasks, &mut self.heap);
        let (call, race) = (tasks.racing_call(racer), tasks.races.remove(&racer));
        let (function, values) = race.and_then(|race| race.winner).expect("an arm has won");
        let position = tasks.recipes_of(heap, call).arms.iter().position(|arm| arm.function == function);
        let position = Value::Int(position.expect("an arm that its race does not have is stalled") as i64);
        let given = heap.past_the_limit(|| heap.root(&position)).expect("the heap has no limit");
        (tasks.tasks[racer].state, tasks.received) = (State::Running, values);
        let returned = self.run_innermost(racer, call, Some(&given));
        if let Some(returned) = returned {
            self.return_to_callers(racer, returned, agenda);
        }
    }

    /// Ends a racer that cannot go on. It has no error of its own if an earlier one has stopped everything.
    fn fail_racer(&mut self, racer: u32, error: Option<Error>, agenda: &mut Agenda) {
        if let Some(mut error) = error {
            self.trace_through_awaits(&mut error, racer);
            agenda.add_failure(error);
        }
        let mut idle = Vec::new();
        self.world.tasks.cancel_after_failure(&self.heap, racer, &mut idle);
        agenda.unwind_all(idle);
    }
}
