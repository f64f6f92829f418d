//! A property test of the law that undo is exact: after any edit and its reverse, with no script run between, values,
//! identities, sharing, order, handlers and tasks are as before. And a `@was` that comes one edit late gives what it would
//! have given in time.
//!
//! Some edits are left standing and the program plays on, so later ones meet whatever those have parked. An edit that
//! brings such a value back cannot always be reversed exactly, because the value may then stay. Those are counted, and
//! must be rare. Run with `--nocapture` to see them.

mod closures;
mod edits;
mod picture;
mod play;
mod program;

use std::path::PathBuf;

use bpvm::Vm;
use bpvm::internal;
use bpvm_object::Root;
use bpvm_session::Session;
use fastrand::Rng;
use program::Program;
use proptest::test_runner::{Config, contextualize_config};

const ROUNDS: usize = 3;
const EDITS_PER_ROUND: usize = 4;

struct World {
    vm: Vm,
    session: Session,
    folder: tempfile::TempDir,
    /// What the host holds. A restore starts another world, so it ends these.
    held: Vec<Root>,
    /// What has been done, for the message of a failure.
    log: String,
    /// Where the heap was not as expected, of the times that an earlier edit had left something parked.
    differences: Vec<String>,
}

#[test]
fn undo_is_exact() {
    let cases = contextualize_config(Config { cases: 10, ..Config::default() }).cases;
    let mut inexact = 0;
    for seed in 0..u64::from(cases) {
        let rng = &mut Rng::with_seed(seed);
        let mut program = Program::random(rng);
        let mut world = World::new(&program);
        for round in 0..ROUNDS {
            world.play(&program, rng, round == 0);
            for _ in 0..EDITS_PER_ROUND {
                world.edit_and_reverse(&mut program, rng);
            }
            world.mark_late(&mut program, rng);
            program = edited(&program, rng);
            world.load(&program);
        }
        for difference in &world.differences {
            println!("seed {seed}: {difference}");
        }
        inexact += world.differences.len();
    }
    let checked = cases as usize * ROUNDS * (EDITS_PER_ROUND + 1);
    println!("{inexact} of {checked} reversals and late marks were not exact");
    assert!(inexact * 500 <= checked);
}

fn edited(program: &Program, rng: &mut Rng) -> Program {
    let mut program = program.clone();
    (0..rng.usize(1..5)).for_each(|_| program.edit(rng));
    program
}

impl World {
    fn new(program: &Program) -> Self {
        let (vm, folder) = (Vm::builder().seed(1).build().unwrap(), tempfile::tempdir().unwrap());
        let mut world = Self {
            vm,
            session: Session::default(),
            folder,
            held: Vec::new(),
            log: String::new(),
            differences: Vec::new(),
        };
        world.write(&program.source());
        let path = world.path();
        let loaded = world.session.load(&mut world.vm, path.to_str().unwrap());
        loaded.unwrap_or_else(|error| panic!("{error}\n{}", world.log));
        world
    }

    fn play(&mut self, program: &Program, rng: &mut Rng, is_first_round: bool) {
        self.reload(&format!(
            "{}fn play() {{\n{}\n}}\n",
            program.source(),
            play::statements(program, rng, is_first_round)
        ));
        self.vm.call_function::<()>("play", ()).unwrap_or_else(|error| panic!("{error}\n{}", self.log));
        self.load(program);
        let heap = internal::machine(&mut self.vm).heap();
        let globals = heap.globals().block().unwrap();
        let chosen = globals.structure().properties().filter(|_| rng.usize(..4) == 0);
        // As in `play`, nothing shares a stand-in.
        let is_own = |name: &str| heap.globals().list_parked().iter().all(|(path, _)| !path.starts_with(name));
        let chosen = chosen.filter(|global| is_own(&global.def.name));
        self.held = chosen.map(|global| heap.root(&globals.get(global).unwrap()).unwrap()).collect();
    }

    fn edit_and_reverse(&mut self, program: &mut Program, rng: &mut Rng) {
        let (other, save_comes) = (edited(program, rng), rng.usize(..4));
        program.skip_names_of(&other);
        let [saves_before, saves_after] = [save_comes == 0, save_comes == 1];
        if saves_before || saves_after {
            self.held.clear();
        }
        let (before, earlier_save) = (self.picture(), saves_before.then(|| self.save()));
        let had_parked = self.has_parked();
        self.session.forget_history();
        let has_changed = self.load(&other);
        if let Some(save) = earlier_save.or_else(|| saves_after.then(|| self.save())) {
            self.restore(&save);
        }
        if has_changed && rng.bool() {
            self.write(&program.source());
            self.log += "// :undo\n";
            self.session.undo(&mut self.vm).unwrap_or_else(|error| panic!("{error}\n{}", self.log));
            self.verify();
        } else {
            self.load(program);
        }
        self.expect(&before, had_parked, "the reverse of an edit");
    }

    fn mark_late(&mut self, program: &mut Program, rng: &mut Rng) {
        let mut unmarked = program.clone();
        let is_move = rng.usize(..3) == 0;
        let (position, old_name) = if is_move {
            unmarked.move_one(rng, false)
        } else {
            let position = rng.usize(..unmarked.declarations().len());
            (position, unmarked.rename(position, false))
        };
        let mut marked = unmarked.clone();
        (if is_move { marked.top_level() } else { marked.declarations() })[position].was = vec![old_name];
        program.skip_names_of(&marked);
        let goes_through_save = rng.usize(..3) == 0;
        if goes_through_save {
            self.held.clear();
        }
        self.load(&marked);
        let (in_time, had_parked) = (self.picture(), self.has_parked());
        self.load(program);
        self.load(&unmarked);
        let save = goes_through_save.then(|| self.save());
        self.load(&marked);
        if let Some(save) = save {
            self.restore(&save);
        }
        self.expect(&in_time, had_parked, "a late `@was`");
        *program = marked;
    }

    #[track_caller]
    fn expect(&mut self, expected: &str, had_parked: bool, after: &str) {
        let found = self.picture();
        if found != expected {
            let lines = expected.lines().zip(found.lines()).find(|(expected, found)| expected != found);
            let difference = format!("the heap differs after {after}: {lines:#?}");
            assert!(had_parked, "{}\n{difference}", self.log);
            self.differences.push(difference);
        }
    }

    fn has_parked(&mut self) -> bool {
        internal::machine(&mut self.vm).heap().has_parked()
    }

    /// The tasks show their locals by running for a frame, which changes nothing else.
    fn picture(&mut self) -> String {
        assert!(self.vm.step(0.1).is_empty());
        let picture = picture::picture(internal::machine(&mut self.vm).heap(), &self.held);
        self.vm.call_function::<()>("clear_shown", ()).unwrap_or_else(|error| panic!("{}\n{error}", self.log));
        picture
    }

    /// Says whether any declaration changed, so that there is something to undo.
    fn load(&mut self, program: &Program) -> bool {
        // Locals that only swap their names leave the bytecode as it was.
        let is_edit = |line: &str| {
            let (subject, news) = line.rsplit_once(": ").unwrap_or_default();
            !subject.starts_with("hint") && !news.starts_with(|first: char| first.is_ascii_digit())
        };
        self.reload(&program.source()).lines().any(is_edit)
    }

    fn reload(&mut self, source: &str) -> String {
        self.write(source);
        let notice = self.session.reload(&mut self.vm).unwrap_or_else(|error| panic!("{}\n{error}", self.log));
        assert!(notice.errors.is_empty(), "{:?}", notice.errors);
        self.log += &notice.report;
        self.verify();
        notice.report
    }

    fn save(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.vm.save(&mut bytes).unwrap();
        self.log += "// :save\n";
        bytes
    }

    fn restore(&mut self, mut save: &[u8]) {
        let report = self.session.restore(&mut self.vm, &mut save);
        let report = report.unwrap_or_else(|error| panic!("{}\n{error}", self.log));
        self.log += &format!("// :restore\n{report}\n");
        self.verify();
    }

    fn verify(&mut self) {
        self.vm.collect_garbage();
        let heap = internal::machine(&mut self.vm).heap();
        assert_eq!(heap.verify(), Ok(()), "{}", self.log);
    }

    fn write(&mut self, source: &str) {
        self.log += &format!("// ---\n{source}");
        std::fs::write(self.path(), source).unwrap();
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("game.bps")
    }
}
