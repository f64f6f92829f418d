//! After any sequence of edits, a VM that has kept what it could behaves as one that starts afresh.
//!
//! The program is a template with numbered choices, and an edit changes up to three of them. Three VMs then run the same
//! frames, and must print the same text and fail with the same traces:
//!
//! - `warm` has gone through every edit, and keeps its linked code.
//! - `relinked` has gone through them too, but takes no shortcut. It drops all linked code before each edit, gets a program
//!   that was compiled afresh, and visits every object and task. Its reports and its saves must be the same as well.
//! - `cold` has only ever loaded the present text, and gets its state from a save of `warm`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bpvm::internal::reinstancer::{self, Options};
use bpvm::{ErrorKind, Vm, internal};
use proptest::test_runner::{Config, contextualize_config};

const EDITS: usize = 25;
const CHOICES: usize = 62;
/// Far more than a case needs. If some choices make a loop that never waits, the test fails and does not hang.
const FUEL: u64 = 1_000_000;

/// `«7 a¦b»` is `a` or `b`, as choice 7 says. Some combinations do not compile, which makes a failed edit.
const FILES: [(&str, &str); 3] = [("main.bps", MAIN), ("units.bps", UNITS), ("data.bps", DATA)];

const DATA: &str = r#"«1 ¦
// The text below moves.

¦fn spare() -> int { return 1; }
»
enum Mood { «2 Calm, Wary, Angry¦Angry, Calm, Wary¦Calm, Wary, Angry, Wild» }
struct Stats {
    «3 ¦var luck = 0.5;¦var tags = ["new"];»
    var armor = «4 2¦3»;
    var is_elite = false;
    fn absorb(amount: int) -> int { return amount - armor«5 ¦ - 1¦ * 2»; }
    fn rank(n: int) -> «61 int¦Vec3» { if n > 0 { rank(n - 1); print("rank {n}"); } return «61 n¦Vec3()»; }
    mut fn harden() { armor = (armor + «6 1¦2») % 9; }
}
const STEPS = [«7 1, 2, 3¦1, 5¦4, 4, 4, 4»];
const MOODS = [Mood.Calm, Mood.«8 Angry¦Wary¦Wild»];
const MIXED: [any] = [Stats(), Mood.Wary, Boss];
const SCALE = «9 0.0¦-0.0¦2.5»;
«10 ¦var early = [1.5];¦var early = "first"; var wide = Vec3(1, 2, 3);»
var score«11  = 0¦ = 10¦: any = 0»;
var rounds = 0;
var kept = STEPS;
var boxed: [any] = [];
«62 ¦struct Pose { var a: Vec3; var b: Vec3; var c: Vec3; } struct Rig { var a: Pose; var b: Pose; var c: Pose; } struct Crew { var a: Rig; var b: Rig; var c: Rig; } var left: Crew; var right: Crew;»
«12 ¦var late = twice(21);»

fn twice(n: int) -> int { return n «13 * 2¦+ n + 1¦* 2 »; }
fn ratio(n: int) -> int { «14 ¦
    ¦let unused = 1; »return 12 / n; }
fn long(n: int) -> «15 int¦float¦string» {
    var sum = 0;
    for i in 0..n { sum += i * «16 3¦4»; if sum > 100 { sum -= 7; } else if sum > 50 { sum -= 3; } else { sum += 1; } }
    for i in 0..n { sum += i * twice(i); if sum > 100 { sum -= 7; } else if sum > 50 { sum -= 3; } else { sum += 1; } }
    for i in 0..n { sum += i * ratio(n); if sum > 100 { sum -= 7; } else if sum > 50 { sum -= 3; } else { sum += 1; } }
    return «15 sum¦sum * 0.5¦"sum {sum}"»;
}
fn note(n: int) { print("noted {n «17 + 1¦- 1»}"); }
fn countdown(n: int) -> int { if n == 0 { return «18 0¦100»; } return 1 + countdown(n - 1); }
"#;

const UNITS: &str = r#"«19 ¦

»interface Named { fn title() -> «20 string¦int¦Vec3»; }
class Light extends Component {
    @fold var power = «21 1¦2»;
    @fold @pin var level = 0;
    fn shine() -> int { return power + level; }
    «60 ¦var heat = 0.5;¦override fn on_reloaded() { print("lit {shine()}"); }»
}
class Unit extends Actor implements Named {
    «22 ¦var shield = 9.0;¦var items = [1, 2];»
    «23 var hp = 10;¦var hp = 20;¦@state var hp = 10;»
    var stats: Stats;
    var mood = Mood.Wary;
    «24 @fold ¦»var pace = «25 2¦3»;
    @fold var route = [«26 1, 2, 3¦7, 8, 9, 10»];
    @fold var motto = "«27 on¦off»";
    «28 event hit(amount: int);¦event hit(amount: int); event healed();»
    «29 ¦override fn construct() { hp += 1; }¦override fn construct() { }»
    «30 ¦override fn on_reloaded() { print("{self} reloaded with {power()}"); }»
    fn title() -> «20 string¦int¦Vec3» { return «20 "unit"¦7¦Vec3(1, 2, 3)»; }
    fn power() -> int { return hp «31 +¦*» pace; }
    fn strike(n: int) -> int { return power() + stats.absorb(ratio(n)); }
    override fn tick(dt: float) { hp = (hp + power()«32 ¦ + 1») % 50; stats.harden(); }
    async fn patrol() {
        for stop in route {
            «33 await delay(1.0);¦await next_frame();¦let gap = hp; await delay(1.0); print(gap);»
            print("{self} at {stop} «34 walks¦runs»");
        }
        async patrol();
    }
}
class Scout extends Unit {
    «35 ¦override fn power() -> int { return super.power() + 5; }¦override fn power() -> int { return 1; }»
    «36 ¦default pace = 9;¦dynamic pace;¦default motto = "ahead";»
    «37 ¦component lamp: Light;¦component lamp: Light { connect level = hp; }»
}
class Boss extends «38 Unit¦Scout» {
    «39 ¦var rage = 3;»
    «40 ¦override fn tick(dt: float) { hp = 1; }»
}
«41 class Crate¦@was("Crate") class Chest¦class Crate» extends «42 Object¦Actor» {
    var weight = «43 4¦5»;
    «44 ¦var loot = ["gem"];»
    «55 ¦override fn on_reloaded() { print("{self} weighs {weight}"); }»
    «56 var marks = [1, 2];¦var marks = [3];¦var marks = [1.0, 2.0];¦»
    fn lift() -> int { return weight«45 ¦ + 1»; }
}
«46 ¦class Drone extends Unit { override fn strike(n: int) -> int { return -1; } }»
"#;

const MAIN: &str = r#"import "data.bps";
import "units.bps";
«47 ¦// A comment.
»
let units: [Unit] = [new Unit(), new Scout(), new Boss(hp: 30)];
let box = new «41 Crate¦Chest¦Crate»();
let stored: fn(int) -> int = twice;

async fn rest(n: int) -> int {
    «48 await delay(2.0);¦await delay(2.0); print("rested");¦print("brief");»
    return n + «49 1¦2»;
}
async fn quest(name: string) {
    var step = 0;
    while true {
        «50 let next = await rest(step); step = next;¦let next = await rest(step); step = next + 1;¦let next = await rest(step); step = next; print(name.len());»
        print("{name} {step} {twice(step)}");
        await next_frame();
    }
}
async fn listen(unit: Unit) {
    «51 ¦let start = rounds;¦let start = 5;»
    while true {
        let amount = await unit.hit;
        print("hit for {amount}«51 ¦ since {start}¦ since {start}»");
    }
}
async fn watch(name: string) {
    «52 ¦let born = rounds;»
    while true { await next_frame(); print("{name}«52 ¦ {born}»"); }
}
«57 async fn nap()¦@was("nap") async fn doze()¦async fn rise()» { while true { await delay(«58 2.0¦1.0 + 1.0¦3.0»); print("napped"); } }
«59 fn cheer¦fn applaud¦@was("cheer") fn hail»(n: int) { print("cheered {n}"); }
async fn clock() { while true { await next_frame(); print("tick «53 a¦b»"); } }

fn main() {
    for unit in units { async unit.patrol(); async listen(unit); unit.hit.bind(note); }
    boxed = [Stats(), Mood.Wary];
    async watch("first");
    async clock();
    async watch("second");
    async quest("gold");
    async «57 nap¦doze¦rise»();
    units[0].hit.bind(«59 cheer¦applaud¦hail»);
}

fn play() {
    rounds += 1;
    score = (score as int) + 1;
    for unit in units {
        let named: Named = unit;
        named.title();
        print("{named.title()} {unit.strike(3)} {unit.pace} {unit.motto} {unit.route} {unit.mood} {unit is Scout} {unit.stats}");
        unit.hit.emit(unit.hp);
    }
    long(2);
    let made = new «41 Crate¦Chest¦Crate»();
    let kind: class<Unit> = «46 Scout¦Drone»;
    let fresh = new Boss();
    let other = new (kind)();
    print("{made.lift()} {box.lift()} {fresh.power()} {other.strike(1)} {actors(Actor).len()}");
    for object in [made as Object, fresh, other] { object.destroy(); }
    print("{long(4)} {stored(4)} {STEPS} {kept} {MOODS} {MIXED} {[Stats(), Stats(armor: 1)]} {1.0 / SCALE} {countdown(3)} {score}");
}

// Each of these takes little for granted, so that no second assumption hides one that was not checked.
fn probe_method() { print((units[1] as Scout).power()); }
fn probe_override() { print(units[1].power()); }
fn probe_struct_method() { units[0].stats.rank(2); }
fn probe_interface() { let named: Named = units[0]; let before = rounds; named.title(); print(before); }
fn probe_struct() { print((boxed[0] as Stats).armor); }
fn probe_enum() { print(boxed[1] is Mood); }
fn probe_new() { let made = new «41 Crate¦Chest¦Crate»(); print(actors(Actor).len()); made.destroy(); }
fn probe_global() { rounds += 1; print(rounds); }
fn probe_fold() { print(units[1].pace); }

fn fail_inlined() { «54 ¦  »print(units[1].strike(0)); }
fn fail_called() { long(1); let nobody: Unit = none; print(nobody.hp); }
"#;

type Choices = BTreeMap<usize, usize>;
type Disk = Arc<Mutex<BTreeMap<&'static str, String>>>;

struct Player {
    vm: Vm,
    printed: Arc<Mutex<String>>,
}

/// One saved edit.
struct Edit {
    /// Each is the number of a choice, and the option that it takes.
    choices: Vec<(usize, usize)>,
    is_only_planned: bool,
    /// Whether scripts run before the next edit.
    is_played: bool,
}

/// Chance would take long to come to each of these edits with no other beside it.
#[test]
fn every_single_edit_and_its_reverse_behave_as_a_cold_start() {
    let mut edits = Vec::new();
    for choice in 1..=CHOICES {
        let (_, rest) = FILES.iter().find_map(|(_, text)| text.split_once(&format!("«{choice} "))).unwrap();
        let options = rest.split('»').next().unwrap().split('¦').count();
        let edit = |option| Edit { choices: vec![(choice, option)], is_only_planned: false, is_played: true };
        edits.extend((1..=options).map(edit));
    }
    let (applied, _) = check("each choice in turn".into(), &edits);
    assert!(applied > edits.len() - 5, "only {applied} of {} edits were applied", edits.len());
}

#[test]
fn random_edits_behave_as_a_cold_start() {
    let cases = contextualize_config(Config { cases: 3, ..Config::default() }).cases;
    let (mut applied, mut refused) = (0, 0);
    for seed in 0..u64::from(cases) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut edit = || Edit {
            choices: (0..random.usize(1..=3)).map(|_| (random.usize(1..=CHOICES), random.usize(..12))).collect(),
            is_only_planned: random.usize(..5) == 0,
            is_played: random.usize(..4) > 0,
        };
        let counts = check(format!("seed {seed}"), &Vec::from_iter((0..EDITS).map(|_| edit())));
        (applied, refused) = (applied + counts.0, refused + counts.1);
    }
    assert!(applied > refused && refused > 0, "{applied} edits were applied, and {refused} were refused");
}

/// Gives how many of the edits were applied, and how many did not compile.
fn check(mut log: String, edits: &[Edit]) -> (usize, usize) {
    let (disk, mut choices) = (Disk::default(), Choices::new());
    write(&disk, &choices);
    let [mut warm, mut relinked] = [(); 2].map(|()| Player::new(&disk));
    for player in [&mut warm, &mut relinked] {
        player.vm.call_function::<()>("main", ()).unwrap();
        player.play();
    }
    let (mut applied, mut refused) = (0, 0);
    for edit in edits {
        let mut edited = choices.clone();
        edited.extend(edit.choices.iter().copied());
        write(&disk, &edited);
        log += &format!(", {:?}", edit.choices);
        let report = if edit.is_only_planned { warm.vm.plan_reload() } else { warm.vm.reload() };
        let report = report.map(|report| report.to_string()).map_err(|error| error.kind());
        assert_eq!(report, relinked.reload_everything(&disk, edit.is_only_planned), "{log}");
        assert_eq!(warm.take_printed(), relinked.take_printed(), "{log}");
        let save = warm.save();
        assert_eq!(save, relinked.save(), "{log}");
        if report.is_ok() && !edit.is_only_planned {
            (choices, applied) = (edited, applied + 1);
        } else {
            assert!(matches!(report, Ok(_) | Err(ErrorKind::Compile)), "{log}");
            (log, refused) = (log + " (not applied)", refused + usize::from(report.is_err()));
            write(&disk, &choices);
        }
        if edit.is_played {
            let mut cold = Player::new(&disk);
            cold.vm.restore(save.as_bytes()).unwrap();
            let played = warm.play();
            assert_eq!(played, relinked.play(), "{log}");
            assert_eq!(played, cold.play(), "{log}");
            internal::verify_heap(&warm.vm).unwrap();
        }
    }
    let links = [&warm, &relinked].map(|player| internal::links(&player.vm));
    assert!(links[0] < links[1] / 2, "little code stayed warm: {links:?}");
    (applied, refused)
}

impl Player {
    fn new(disk: &Disk) -> Self {
        let mut player = Self::empty(disk);
        player.vm.load_file("main.bps").unwrap_or_else(|error| panic!("{}", error.render(false)));
        player
    }

    fn empty(disk: &Disk) -> Self {
        let (disk, printed) = (disk.clone(), Arc::new(Mutex::new(String::new())));
        let output = printed.clone();
        let builder = Vm::builder().loader(move |path: &str| Ok(disk.lock().unwrap()[path].clone()));
        let builder = builder.seed(1).fuel(FUEL).on_print(move |line| *output.lock().unwrap() += &format!("{line}\n"));
        Self { vm: builder.build().unwrap(), printed }
    }

    /// Gives the report of a reload that owes nothing to the last compilation, and leaves nothing out.
    fn reload_everything(&mut self, disk: &Disk, is_only_planned: bool) -> Result<String, ErrorKind> {
        let mut fresh = Self::empty(disk).vm;
        drop(internal::load_without_running(&mut fresh, "main.bps".as_ref()).map_err(|error| error.kind())?);
        let (program, machine) = (internal::heap(&fresh).schema().program().clone(), internal::machine(&mut self.vm));
        let options = Options { is_unscoped: true, ..Options::default() };
        machine.drop_linked_code();
        let report = match is_only_planned {
            true => reinstancer::preview(machine, program, &options).unwrap(),
            false => reinstancer::reload(machine, program, &options).unwrap().report,
        };
        Ok(report.to_string().trim_end().into())
    }

    fn save(&self) -> String {
        let mut save = Vec::new();
        self.vm.save(&mut save).unwrap();
        String::from_utf8(save).unwrap()
    }

    fn take_printed(&mut self) -> String {
        std::mem::take(&mut self.printed.lock().unwrap())
    }

    /// Calls everything, and gives all that it printed and each error with its trace.
    fn play(&mut self) -> String {
        self.take_printed();
        self.vm.call_function::<()>("play", ()).unwrap();
        let probes = self.vm.functions().filter(|function| function.name().starts_with("probe"));
        for probe in Vec::from_iter(probes) {
            self.vm.call_function::<()>(probe.name(), ()).unwrap();
        }
        let mut errors = self.vm.step(1.0);
        assert!(errors.iter().all(|error| error.kind() != ErrorKind::Fuel), "{errors:?}");
        errors.extend(["fail_inlined", "fail_called"].map(|name| self.vm.call_function::<()>(name, ()).unwrap_err()));
        self.take_printed() + &errors.iter().map(|error| error.render(false)).collect::<String>()
    }
}

fn write(disk: &Disk, choices: &Choices) {
    for (path, template) in FILES {
        let mut pieces = template.split(['«', '»']);
        let mut text = String::from(pieces.next().unwrap());
        while let (Some(choice), Some(plain)) = (pieces.next(), pieces.next()) {
            let (number, options) = choice.split_once(' ').unwrap();
            let options: Vec<&str> = options.split('¦').collect();
            text += options[choices.get(&number.parse().unwrap()).unwrap_or(&0) % options.len()];
            text += plain;
        }
        disk.lock().unwrap().insert(path, text);
    }
}
