//! An edit costs only what it changed. These tests count the functions that are linked again, and the classes, objects
//! and tasks that a reload visits.

use std::sync::{Arc, Mutex};

use bpvm::Vm;
use bpvm::internal::{self, ReloadWork};
use bpvm_session::Session;

/// `long` is too large to be inlined.
const GAME: &str = r#"
const STEPS = [1, 2];
var score = 0;
struct Stats { var armor = 2; }
class Unit extends Actor {
    var hp = 10;
    @fold var pace = 2;
    @fold var reach = 1;
    event hit();
    fn power() -> int { return hp; }
}
class Scout extends Unit { var range = 5; }
class Crate { var weight = 4; fn lift() -> int { return weight; } }
let units: [Unit] = [];
let crates: [Crate] = [];

fn small() -> int { return 1; }
fn long() -> int {
    var sum = 0;
    for i in 0..3 { sum += i * 3; if sum > 100 { sum -= 7; } else if sum > 50 { sum -= 3; } else { sum += 1; } }
    for i in 0..3 { sum += i * 4; if sum > 100 { sum -= 7; } else if sum > 50 { sum -= 3; } else { sum += 1; } }
    for i in 0..3 { sum += i * 5; if sum > 100 { sum -= 7; } else if sum > 50 { sum -= 3; } else { sum += 1; } }
    return sum;
}
fn use_small() -> int { return small(); }
fn use_long() -> int { return long(); }
fn use_power() -> int { return units[0].power(); }
fn use_range() -> int { return (units[0] as Scout).range; }
fn use_pace() -> int { return units[0].pace; }
fn use_reach() -> int { return units[0].reach; }
fn use_steps() -> int { return STEPS[1]; }
fn use_score() -> int { return score; }
fn use_stats() -> int { let stats = Stats(); return stats.armor; }

async fn often() { while true { await next_frame(); score += 1; } }
async fn rarely() { await delay(100.0); print("rarely"); }
async fn outer() { await rarely(); }
async fn listen(unit: Unit) { await unit.hit; print("heard"); }

fn main() {
    for _ in 0..3 { units.push(new Scout()); async rarely(); }
    for _ in 0..20 { units.push(new Unit()); crates.push(new Crate()); async often(); }
    async outer();
    async listen(units[0]);
}
"#;

const USERS: [&str; 9] =
    ["use_small", "use_long", "use_power", "use_range", "use_pace", "use_reach", "use_steps", "use_score", "use_stats"];
const NOTHING: ReloadWork = ReloadWork { classes: 0, objects: 0, tasks: 0, collections: 0 };

struct Game {
    vm: Vm,
    file: Arc<Mutex<String>>,
}

impl Game {
    fn new() -> Self {
        let file = Arc::new(Mutex::new(GAME.to_owned()));
        let disk = file.clone();
        let mut vm = Vm::builder().loader(move |_: &str| Ok(disk.lock().unwrap().clone())).build().unwrap();
        vm.load_file("game.bps").unwrap();
        start(&mut vm);
        Self { vm, file }
    }

    #[track_caller]
    fn replace(&self, from: &str, to: &str) {
        let mut text = self.file.lock().unwrap();
        assert!(text.contains(from), "{from}");
        *text = text.replacen(from, to, 1);
    }

    #[track_caller]
    fn edit(&mut self, from: &str, to: &str) -> (String, ReloadWork) {
        self.replace(from, to);
        cost(&mut self.vm, |vm| _ = vm.reload().unwrap())
    }
}

fn start(vm: &mut Vm) {
    vm.call_function::<()>("main", ()).unwrap();
    play(vm);
}

fn play(vm: &mut Vm) {
    for user in USERS {
        vm.call_function::<i64>(user, ()).unwrap();
    }
    assert!(vm.step(0.1).is_empty());
}

/// The functions that have to be linked again after a change, in alphabetical order, and the work of the change.
fn cost(vm: &mut Vm, change: impl FnOnce(&mut Vm)) -> (String, ReloadWork) {
    let before = internal::reload_work(vm);
    change(vm);
    let (links, after) = (internal::links(vm), internal::reload_work(vm));
    play(vm);
    let work = ReloadWork {
        classes: after.classes - before.classes,
        objects: after.objects - before.objects,
        tasks: after.tasks - before.tasks,
        collections: after.collections - before.collections,
    };
    let mut linked = internal::linked_since(vm, links);
    linked.sort();
    (linked.join(" "), work)
}

#[test]
fn a_body_edit_links_that_function_and_those_that_inlined_it() {
    let mut game = Game::new();
    assert_eq!(game.edit("i * 3", "i * 6"), ("long".into(), NOTHING));
    assert_eq!(game.vm.call_function::<i64>("use_long", ()).unwrap(), 50);
    assert_eq!(game.edit("return 1;", "return 2;"), ("use_small".into(), NOTHING));
    assert_eq!(game.edit("return hp;", "return hp + 1;"), ("use_power".into(), NOTHING));
}

#[test]
fn text_that_only_moves_keeps_its_code_and_traces_follow_it() {
    let mut game = Game::new();
    game.edit("fn small", "fn fail() -> int { return units[99].hp; }\nfn small");
    let line = |game: &mut Game| {
        let error = game.vm.call_function::<i64>("fail", ()).unwrap_err();
        error.trace().next().unwrap().location.unwrap().line
    };
    let (before, links) = (line(&mut game), internal::links(&game.vm));
    assert_eq!(game.edit("const STEPS", "// One more line.\nconst STEPS"), (String::new(), NOTHING));
    assert_eq!(line(&mut game), before + 1);
    assert_eq!(internal::links(&game.vm), links);
}

#[test]
fn a_declaration_edit_links_only_what_depended_on_it() {
    for (from, to, linked) in [
        ("fn small", "fn extra() { } struct Extra { } class Other extends Unit { } fn small", ""),
        ("var score", "var first = 1; var score", ""),
        ("var range = 5;", "var range = 5; override fn power() -> int { return 0; }", "Scout.power use_power"),
        ("var range = 5;", "var ammo = 1; var range = 5;", "use_range"),
        ("var range = 5;", "var range = 6;", ""),
        ("var range = 5;", "var range = 5; default reach = 3;", "use_reach"),
        ("pace = 2", "pace = 3", "use_pace"),
        ("[1, 2]", "[1, 3]", "use_steps"),
        ("var armor = 2;", "var luck = 0.5; var armor = 2;", "use_stats"),
    ] {
        assert_eq!(Game::new().edit(from, to).0, linked, "{to}");
    }
}

#[test]
fn a_layout_edit_visits_only_the_instances_of_its_classes() {
    // The one task that awaits an event could be garbage, which takes a collection.
    let work = |classes, objects| ReloadWork { classes, objects, tasks: 0, collections: 1 };
    assert_eq!(Game::new().edit("var range", "var ammo = 1; var range").1, work(1, 3));
    assert_eq!(Game::new().edit("var hp = 10", "var hp = 11").1, work(2, 23));
}

#[test]
fn a_layout_edit_collects_only_if_an_instance_is_not_found_near_the_roots() {
    const SOURCE: &str = "class Item { var weight = 1; } class Shelf { var item: Item; var items: [int: Item]; }
        struct Pair { var count = 0; var item: Item; } var held: any; let shelves: [Shelf] = []; let pairs: [Pair] = [];
        class Porter extends Actor { var item: Item; }";
    for (statements, migrated, collections) in [
        ("", 0, 0),
        ("held = new Item();", 1, 0),
        ("shelves.push(new Shelf(item: new Item())); shelves[0].items[7] = new Item();", 2, 0),
        ("pairs.push(Pair(item: new Item())); new Porter(item: new Item());", 2, 0),
        ("held = new Item(); new Item();", 1, 1),
        ("new Porter(item: new Item()).destroy();", 0, 1),
        ("new Shelf(item: new Item());", 0, 1),
        // The search does not open a box.
        ("held = Pair(item: new Item());", 1, 1),
    ] {
        let source = format!("{SOURCE} fn main() {{ {statements} }}");
        let mut vm = Vm::builder().build().unwrap();
        vm.load_source("items.bps", &source).unwrap();
        vm.call_function::<()>("main", ()).unwrap();
        let before = internal::reload_work(&vm);
        vm.load_source("items.bps", &source.replace("var weight", "var price = 2; var weight")).unwrap();
        let after = internal::reload_work(&vm);
        let work = (after.objects - before.objects, after.collections - before.collections);
        assert_eq!(work, (migrated, collections), "{statements}");
        internal::verify_heap(&vm).unwrap();
    }
}

#[test]
fn an_object_whose_handle_was_dropped_is_not_migrated() {
    let mut vm = Vm::builder().build().unwrap();
    vm.load_source("items.bps", "class Item { }").unwrap();
    let _kept = vm.create("Item").unwrap();
    drop(vm.create("Item").unwrap());
    let report = vm.load_source("items.bps", "class Item { var price = 2; }").unwrap().to_string();
    assert!(report.starts_with("Item: 1 instance migrated\n"), "{report}");
}

#[test]
fn a_layout_edit_keeps_every_value_at_any_point_of_a_collection() {
    const SOURCE: &str = r#"class Item { var name: string; var next: Item; } let items: [Item] = [];
        fn main() { for i in 0..30 { items.push(new Item(name: "item {i}", next: items.len() > 0 ? items[i - 1] : none)); } }
        fn churn(times: int) { for i in 0..times { let text = "{i} and more"; text.len(); } }
        fn names() -> string { var all = ""; for item in items { all += item.name; } return all + items[9].next.name; }"#;
    let expected = (0..30).chain([8]).map(|number| format!("item {number}")).collect::<String>();
    for steps in 0..100 {
        let mut vm = Vm::builder().build().unwrap();
        vm.load_source("items.bps", SOURCE).unwrap();
        vm.call_function::<()>("main", ()).unwrap();
        internal::machine(&mut vm).edit().unwrap().set_stress(bpvm_object::Stress::Steps);
        vm.call_function::<()>("churn", (steps,)).unwrap();
        let edited = SOURCE.replace("var name", "var tags = [\"new\"]; var name");
        let report = vm.load_source("items.bps", &edited).unwrap().to_string();
        assert!(report.starts_with("Item: 30 instances migrated\n"), "{report}");
        vm.call_function::<()>("churn", (200,)).unwrap();
        assert_eq!(vm.call_function::<String>("names", ()).unwrap(), expected);
        internal::verify_heap(&vm).unwrap();
    }
}

#[test]
fn a_body_edit_visits_only_the_objects_whose_hook_is_due() {
    let mut game = Game::new();
    let hook = "override fn on_reloaded() { score += 1; }";
    assert_eq!(game.edit("var range = 5;", &format!("var range = 5; {hook}")).1, ReloadWork { objects: 3, ..NOTHING });
    assert_eq!(game.edit("return hp;", "return hp + 1;").1, ReloadWork { objects: 3, ..NOTHING });
    game.edit("var weight = 4;", &format!("var weight = 4; {hook}"));
    assert_eq!(game.edit("return weight;", "return 0;").1, ReloadWork { objects: 20, collections: 1, ..NOTHING });
}

#[test]
fn an_edit_to_an_async_fn_visits_only_the_tasks_with_a_call_in_it() {
    let mut game = Game::new();
    assert_eq!(
        game.edit("print(\"rarely\")", "print(\"seldom\")"),
        (String::new(), ReloadWork { tasks: 4, ..NOTHING })
    );
    assert_eq!(game.edit("score += 1", "score += 2"), ("often".into(), ReloadWork { tasks: 20, ..NOTHING }));
    assert_eq!(game.edit("\"heard\"", "\"got it\"").1, ReloadWork { tasks: 1, collections: 1, ..NOTHING });
}

#[test]
fn a_stalled_task_is_tried_again_by_every_edit() {
    let mut game = Game::new();
    let (fitting, unfit) = ("{ await rarely(); }", "{ let start = score; await rarely(); print(start); }");
    assert_eq!(game.edit(fitting, unfit).1, ReloadWork { tasks: 1, ..NOTHING });
    assert_eq!(game.edit("return 1;", "return 2;").1, ReloadWork { tasks: 1, ..NOTHING });
    assert_eq!(game.edit("score += 1", "score += 2").1, ReloadWork { tasks: 21, ..NOTHING });
    game.replace(unfit, fitting);
    assert_eq!(game.vm.reload().unwrap().to_string(), "outer: body changed\nrarely: 1 stalled task resumed");
}

#[test]
fn a_loop_over_a_folded_array_is_visited_only_by_an_edit_to_that_property() {
    let mut game = Game::new();
    let walk = "@fold var route = [1, 2]; async fn walk() { for stop in route { await delay(9.0); print(stop); } }";
    game.edit("var range = 5;", &format!("var range = 5; {walk}"));
    game.edit("fn main", "fn set_off() { let scout = units[0] as Scout; async scout.walk(); } fn main");
    game.vm.call_function::<()>("set_off", ()).unwrap();
    assert_eq!(game.edit("var weight = 4;", "var weight = 5;").1.tasks, 0);
    assert_eq!(game.edit("route = [1, 2]", "route = [1, 3]").1.tasks, 1);
}

#[test]
fn a_rename_visits_only_the_tasks_in_functions_that_it_changes() {
    let mut game = Game::new();
    game.replace("return small();", "return tiny();");
    assert_eq!(game.edit("fn small", "@was(\"small\") fn tiny").1, NOTHING);
    game.replace("return weight;", "return mass;");
    assert_eq!(game.edit("var weight", "@was(\"weight\") var mass").1.tasks, 0);
    game.replace("await rarely();", "await seldom();");
    game.replace("async rarely();", "async seldom();");
    assert_eq!(game.edit("async fn rarely", "@was(\"rarely\") async fn seldom").1, ReloadWork { tasks: 4, ..NOTHING });
}

#[test]
fn a_plan_and_a_failed_reload_drop_no_code() {
    let mut game = Game::new();
    game.replace("var armor = 2;", "var luck = 0.5; var armor = 2;");
    game.replace("var hp = 10;", "var mana = 1; var hp = 10;");
    assert_eq!(cost(&mut game.vm, |vm| assert!(!vm.plan_reload().unwrap().is_empty())).0, "");
    game.replace("return 1;", "return one;");
    assert_eq!(cost(&mut game.vm, |vm| assert!(vm.reload().is_err())), (String::new(), NOTHING));
}

#[test]
fn a_constant_that_only_code_holds_is_not_reported() {
    let source = "enum Mood { Calm, Wild } const ALL = [Mood.Calm, Mood.Wild]; var held: [Mood] = [];
        fn count() -> int { return ALL.len() + [Mood.Wild].len(); } fn hold() { held = ALL; }";
    for (function, expected) in [("count", false), ("hold", true)] {
        let mut vm = Vm::builder().build().unwrap();
        vm.load_source("moods.bps", source).unwrap();
        vm.call_function::<bpvm::Value>(function, ()).unwrap();
        let report = vm.load_source("moods.bps", &source.replace("Wild", "Tame")).unwrap().to_string();
        assert_eq!(report.contains("parked"), expected, "{report}");
    }
}

#[test]
fn an_input_at_the_repl_drops_no_code_and_visits_no_task() {
    let (mut vm, mut session) = (Vm::builder().build().unwrap(), Session::default());
    let mut enter = |vm: &mut Vm, input: &str| {
        let (_, pending) = session.enter(vm, input, 1).unwrap();
        session.run(vm, pending).unwrap();
    };
    enter(&mut vm, GAME);
    start(&mut vm);
    for (input, classes) in [
        ("score = use_long();", 0),
        ("1 + 2", 0),
        ("for unit in units { unit.hp += 1; }", 0),
        ("let names = [\"a\"];", 1),
        ("let count = names.len();", 1),
        ("let count = 5;", 1),
        ("fn extra() -> int { return count; }", 0),
        ("class Other extends Unit { }", 1),
    ] {
        let (linked, work) = cost(&mut vm, |vm| enter(vm, input));
        assert_eq!((&*linked, work.objects, work.tasks, work.collections), ("", 0, 0, 0), "{input}");
        // The globals are a class, and the one that an input has declared may be built twice.
        assert!(work.classes <= classes + 1, "{input}: {work:?}");
    }
}
