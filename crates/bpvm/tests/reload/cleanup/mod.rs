//! Each `defer` that was reached runs exactly once, whatever befalls its task and wherever that is.
//!
//! Each case generates methods with nested races and `defer`s, and a game that steps and emits. That is played once as it is,
//! and then again for each point in it and each thing that can happen there.

mod program;

use std::collections::HashMap;

use bpvm::Vm;
use bpvm::internal::{self, Stress};
use program::{Edit, Program};
use proptest::test_runner::{Config, contextualize_config};

use crate::live::Live;

/// How many steps and emits a game has.
const MOVES: usize = 8;

/// What the script's `disturb` does, by its argument.
const DISTURBANCES: [&str; 5] = ["cancel", "destroy a unit", "destroy the other", "destroy a bell", "fail"];

struct Game {
    seed: u64,
    program: Program,
    live: Live,
    /// The world before the first move.
    start: String,
    moves: Vec<i64>,
    printed: Vec<String>,
}

#[test]
fn cancelling_destroying_or_failing_at_any_point_runs_each_defer_once() {
    for mut game in games(4) {
        game.play(|_| {}, 0);
        let points = game.live.vm.call_function::<i64>("points_passed", ()).unwrap();
        for (kind, name) in (0..).zip(DISTURBANCES) {
            for position in 0..MOVES {
                let printed = game.play(|game| game.call("disturb", kind), position);
                game.check(&printed, None, &format!("{name} before move {position}"));
            }
            for point in 1..=points {
                let printed = game.play(|game| game.call("plan", point * 10 + kind), 0);
                game.check(&printed, None, &format!("{name} while running, at point {point}"));
            }
        }
    }
}

#[test]
fn saving_or_undoing_an_edit_at_any_point_changes_nothing() {
    for mut game in games(2) {
        let expected = game.play(|_| {}, 0);
        for position in 0..MOVES {
            let printed = game.play(Game::save_and_restore, position);
            assert_eq!(printed, expected, "{}", game.describe(&format!("a save before move {position}")));
            for edit in game.program.edits(position as u64) {
                let there_and_back = |game: &mut Game| {
                    game.live.edit(&game.program.source(Some(edit)));
                    if position % 2 == 1 {
                        game.save_and_restore();
                    }
                    game.live.edit(&game.program.source(None));
                };
                let printed = game.play(there_and_back, position);
                assert_eq!(printed, expected, "{}", game.describe(&format!("undoing {edit:?} before move {position}")));
            }
        }
    }
}

#[test]
fn editing_at_any_point_runs_each_defer_that_is_left_once() {
    for mut game in games(2) {
        for position in 0..MOVES {
            for edit in game.program.edits(position as u64) {
                let apply = |game: &mut Game| {
                    let report = game.live.edit(&game.program.source(Some(edit)));
                    let may_stall = matches!(edit, Edit::Stall | Edit::RemoveArm(..));
                    assert!(
                        may_stall || !report.contains("stalled"),
                        "{report}\n{}",
                        game.describe(&format!("{edit:?}"))
                    );
                    game.printed.push(format!("edited: {report}"));
                    game.call("play", 0);
                    if position % 2 == 1 {
                        game.save_and_restore();
                    }
                };
                let printed = game.play(apply, position);
                game.check(&printed, Some(edit), &format!("{edit:?} before move {position}"));
                game.live.edit(&game.program.source(None));
            }
        }
    }
}

fn games(cases: u32) -> impl Iterator<Item = Game> {
    (0..contextualize_config(Config { cases, ..Config::default() }).cases).map(|seed| Game::new(seed.into()))
}

impl Game {
    fn new(seed: u64) -> Self {
        let (program, mut random) = (Program::new(seed), fastrand::Rng::with_seed(seed));
        let stress = if seed % 4 == 3 { Stress::Steps } else { Stress::Off };
        let mut live = Live::with(internal::with_stress(Vm::builder(), stress), &program.source(None));
        live.vm.call_function::<()>("start", ()).unwrap();
        let moves = (0..MOVES).map(|position| if position == 0 { 0 } else { random.i64(-2..3).max(0) }).collect();
        Self { seed, program, start: live.save(), live, moves, printed: Vec::new() }
    }

    /// Plays from the start, with something before one of the moves, and cancels what is left. It gives all that was printed.
    fn play(&mut self, interlude: impl Fn(&mut Self), before: usize) -> Vec<String> {
        self.live.vm.restore(self.start.as_bytes()).unwrap();
        for position in 0..MOVES {
            if position == before {
                interlude(self);
            }
            self.call("play", self.moves[position]);
        }
        self.call("disturb", 0);
        assert_eq!(bpvm_session::describe_tasks(&mut self.live.vm).unwrap(), "no tasks\n", "{}", self.describe(""));
        std::mem::take(&mut self.printed)
    }

    /// A task may fail, on purpose or by calling a destroyed object, but in no other way.
    fn call(&mut self, function: &str, argument: i64) {
        if let Err(error) = self.live.vm.call_function::<()>(function, (argument,)) {
            for message in error.others().map(|other| other.to_string()).chain([error.to_string()]) {
                assert!(message.contains("on purpose") || message.contains("destroyed"), "{}", self.describe(&message));
            }
        }
        self.printed.extend(self.live.take_printed());
    }

    fn save_and_restore(&mut self) {
        let save = self.live.save();
        self.live.restore(&save);
    }

    /// Each `open CALL STATEMENT` must get its `close`, last first within a call, unless an edit removed that and said so.
    fn check(&self, printed: &[String], edit: Option<Edit>, what: &str) {
        let context = || format!("{}\n{}", self.describe(what), printed.join("\n"));
        let mut open: HashMap<&str, Vec<&str>> = HashMap::new();
        let mut removed = None;
        for line in printed {
            match *line.split(' ').collect::<Vec<_>>() {
                ["open", _, statement] if removed.as_deref() == Some(statement) => {}
                ["open", call, statement] => open.entry(call).or_default().push(statement),
                ["close", call, statement] => {
                    assert_eq!(open.get_mut(call).and_then(Vec::pop), Some(statement), "{}", context());
                }
                ["edited:", ..] if let Some(Edit::RemoveDefer(id)) = edit => {
                    let id = id.to_string();
                    let was_pending = open.values().flatten().any(|statement| *statement == id);
                    assert_eq!(line.contains("which was removed"), was_pending, "{}", context());
                    open.values_mut().for_each(|statements| statements.retain(|statement| *statement != id));
                    removed = Some(id);
                }
                ["edited:", ..] if let Some(Edit::RemoveArm(first, last)) = edit => {
                    let is_kept = |statement: &&str| !(first..=last).contains(&statement.parse().unwrap());
                    assert!(open.values().flatten().all(is_kept) || line.contains("will not run"), "{}", context());
                    open.values_mut().for_each(|statements| statements.retain(is_kept));
                }
                _ => {}
            }
        }
        assert!(open.values().all(Vec::is_empty), "{open:?} never closed\n{}", context());
    }

    fn describe(&self, what: &str) -> String {
        format!("seed {}, {what}, with the moves {:?}, in:\n{}", self.seed, self.moves, self.program.source(None))
    }
}
