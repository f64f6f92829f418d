//! An edit never replays or skips a statement of a waiting call, and undoing it leaves the task exactly as it was.
//!
//! Each case generates a body, runs it to one of its waits and edits it there, by a reload or through a save. The rest
//! of its output must be what the oracle says, unless the task stalls. Run with `--nocapture` to see how often that is.

mod body;
mod edits;
mod oracle;

use std::collections::BTreeMap;

use body::{Generator, Host, Kind, Statement, Version, Wait, flatten, source};
use edits::Edit;
use oracle::Oracle;
use proptest::test_runner::{Config, contextualize_config};

use crate::live::Live;

struct Case {
    seed: u64,
    edit: Edit,
    body: Vec<Statement>,
    /// The old version, run up to the wait.
    before: Oracle,
    old: String,
    new: String,
    through_save: bool,
}

#[test]
fn an_edit_never_replays_or_skips() {
    let cases = contextualize_config(Config { cases: 140, ..Config::default() }).cases;
    let mut counts: BTreeMap<Edit, [usize; 3]> = BTreeMap::new();
    for case in (0..).filter_map(Case::new).take(cases as usize) {
        let (has_stalled, [total, stalled, excused]) = (case.check_edit(), counts.entry(case.edit).or_default());
        *total += 1;
        *stalled += usize::from(has_stalled);
        *excused += usize::from(has_stalled && case.has_to_allow_a_stall());
    }
    for (edit, [total, stalled, excused]) in counts {
        let percent = stalled * 100 / total;
        println!(
            "{edit:?}: {stalled} of {total} tasks stalled ({percent}%), {excused} for a lost block, a move or a local"
        );
    }
}

#[test]
fn undoing_an_edit_leaves_a_task_as_it_was() {
    let cases = contextualize_config(Config { cases: 70, ..Config::default() }).cases;
    (1 << 32..).filter_map(Case::new).take(cases as usize).for_each(|case| case.check_undo());
}

impl Case {
    fn new(seed: u64) -> Option<Self> {
        let mut generator = Generator::new(seed);
        let mut body = generator.body();
        let last_wait = generator.random.choice(1..Oracle::run(&body, None).waits.len() + 1)?;
        let before = Oracle::run(&body, Some(last_wait));
        let edit = generator.random.choice(Edit::ALL)?;
        edit.apply(&mut generator, &mut body, before.waits.last()?.0);
        let host = generator.random.choice([Host::Function, Host::Function, Host::Closure, Host::GenericMethod])?;
        let old = source(&body, Version::Old, "v", host);
        let new = source(&body, Version::New, if edit == Edit::Rename { "renamed" } else { "v" }, host);
        (old != new).then(|| Self { seed, edit, body, before, old, new, through_save: generator.random.bool() })
    }

    /// Says whether the task stalled.
    fn check_edit(&self) -> bool {
        let mut live = self.start();
        let report = self.change(&mut live, &self.new);
        let context = self.describe(&report);
        if !is_running(&mut live) {
            let is_single = !matches!(self.edit, Edit::Several | Edit::Move);
            assert!(report.contains("1 task stalled"), "the task has ended\n{context}");
            assert!(!is_single || self.has_to_allow_a_stall(), "the task has stalled\n{context}");
            return true;
        }
        let expected = self.before.resume(&self.body, Version::New);
        assert!(!expected.lacks_a_value, "a local has been made up\n{context}");
        assert!(!self.moves_a_counter_across_the_wait(), "the task has not stalled\n{context}");
        assert_eq!(self.comparable(finish(&mut live)), self.comparable(expected.printed), "{context}");
        false
    }

    fn check_undo(&self) {
        let mut live = self.start();
        let saved = live.save();
        let context = self.describe(&self.change(&mut live, &self.new));
        self.change(&mut live, &self.old);
        assert_eq!(live.save(), saved, "{context}");
        assert_eq!(finish(&mut live), self.before.resume(&self.body, Version::Old).printed, "{context}");
    }

    /// The old program, at the wait.
    fn start(&self) -> Live {
        let mut live = Live::new(&self.old);
        live.vm.call_function::<()>("start", ()).unwrap();
        for &(_, wait) in &self.before.waits[..self.before.waits.len() - 1] {
            advance(&mut live, wait);
        }
        assert_eq!(live.take_printed(), self.before.printed, "{}", self.describe(""));
        live
    }

    fn change(&self, live: &mut Live, source: &str) -> String {
        if !self.through_save {
            return live.edit(source);
        }
        let save = live.save();
        *live = Live::new(source);
        live.restore(&save).to_string()
    }

    fn wait(&self) -> usize {
        self.before.waits[self.before.waits.len() - 1].0
    }

    /// Whether the rules let this edit stall the task, whatever else it does.
    fn has_to_allow_a_stall(&self) -> bool {
        let [old, new] = [Version::Old, Version::New].map(|version| flatten(&self.body, version));
        let is_gone = |statement: &Statement| new.iter().all(|other| other.id != statement.id);
        let has_lost_block = old.iter().any(|it| it.id != self.wait() && it.contains(self.wait()) && is_gone(it));
        let behind = new.iter().take_while(|statement| statement.id != self.wait());
        let has_new_local = behind.into_iter().any(|it| matches!(it.kind, Kind::Declare(_)) && it.only_in.is_some());
        has_lost_block || has_new_local || !self.moved_across_the_wait().is_empty()
    }

    fn moved_across_the_wait(&self) -> Vec<&Statement> {
        let [old, new] = [Version::Old, Version::New].map(|version| flatten(&self.body, version));
        let is_behind = |all: &[&Statement], id: usize| {
            let position = |id: usize| all.iter().position(|statement| statement.id == id);
            Some(position(id)? < position(self.wait())?)
        };
        let has_moved = |id: usize| is_behind(&new, id).is_some_and(|now| Some(now) != is_behind(&old, id));
        old.iter().copied().filter(|statement| has_moved(statement.id)).collect()
    }

    fn moves_a_counter_across_the_wait(&self) -> bool {
        let is_counted =
            |statement: &&Statement| matches!(statement.kind, Kind::Hit | Kind::Bump(_) | Kind::Declare(_));
        self.moved_across_the_wait().iter().any(is_counted)
    }

    /// Among several edits, a new statement cannot be told from an edited one, so it may or may not run.
    fn comparable(&self, mut printed: Vec<String>) -> Vec<String> {
        if self.edit == Edit::Several {
            let old = flatten(&self.body, Version::Old);
            let id = |line: &str| line.split(':').next()?.parse::<usize>().ok();
            printed.retain(|line| id(line).is_none_or(|id| old.iter().any(|statement| statement.id == id)));
        }
        printed
    }

    fn describe(&self, report: &str) -> String {
        let [old, new] = [&self.old, &self.new].map(|source| source.split("class Bell").next().unwrap_or_default());
        let Self { seed, edit, through_save, .. } = self;
        format!("seed {seed}, {edit:?} at statement {}, saved: {through_save}\n{old}\n{new}\n{report}", self.wait())
    }
}

fn advance(live: &mut Live, wait: Wait) {
    if wait == Wait::Event {
        live.vm.call_function::<()>("ring", ()).unwrap();
    } else {
        assert_eq!(live.vm.step(1.0).iter().map(ToString::to_string).collect::<String>(), "");
    }
}

fn is_running(live: &mut Live) -> bool {
    live.vm.call_function("is_running", ()).unwrap()
}

fn finish(live: &mut Live) -> Vec<String> {
    for _ in 0..10_000 {
        if !is_running(live) {
            break;
        }
        advance(live, Wait::Frame);
        advance(live, Wait::Event);
    }
    live.verify();
    live.take_printed()
}
