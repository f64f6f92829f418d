//! Completion and signature help, in code that does not parse.

use serde_json::{Value, json};

use super::client::Editor;
use crate::sandbox::PROGRAM;

const PRELUDE: &str = "
enum Team { Red, Blue }
struct Stats { var armor = 1; var crit: float; }
class Blend extends Component { @fold var curve = 1.0; @pin var alpha = 0.5; var elapsed = 0.0; }
class Enemy extends Pawn {
    var health = 100.0;
    var stats: Stats;
    private var secret = 1;
    component walk: Blend;
    event died(killer: Actor);
    /// Hurts it.
    fn hit(amount: float, times: int = 1) -> bool { return true; }
}
enum Effect {
    Stun,
    Damage(amount: float, crit: bool = false),
    Aim(at: Enemy);

    fn cost() -> float { return 1.0; }
    static fn basic() -> Effect { return Effect.Stun; }
}
abstract class Pool<T> {
    const LIMIT = 4;
    var free: [T];
    event returned(item: T);
    abstract fn make(like: T) -> T;
    fn take() -> T? { return none; }
    fn convert<U>(change: fn(T) -> U) -> U { return change(free[0]); }
}
class Crate<T> { var content: T; }
class Horde extends Pool<Enemy> {
    static var made = 0;
    static fn spawn(size: int) -> Horde { return new Horde(); }
    override fn make(like: Enemy) -> Enemy { return like; }
}
fn apply<T>(action: fn(T), to: T) { action(to); }
fn find_stats() -> Stats? { return none; }
";

/// Code, the labels that it must be offered, and those that it must not.
const CASES: &[(&str, &str, &str)] = &[
    ("fn f(e: Enemy) { e.§ }", "health hit velocity position destroy take_parked", "secret print e"),
    ("class Boss extends Enemy { fn f() { § } }", "parked take_parked", "push"),
    ("fn f(e: Enemy) { defer { e.§ } }", "health hit", "print"),
    ("fn f(e: Enemy) { let before = 1; defer { § } let after = 2; }", "e before print", "after"),
    ("async fn f(e: Enemy) { race { § } }", "await let", "print none"),
    ("async fn f(e: Enemy) { race { await § } }", "e delay every until", "health"),
    (
        "async fn f(e: Enemy) {\n    race {\n        await delay(1.0) => { }\n        await e.§\n    }\n}",
        "died",
        "print",
    ),
    ("async fn f(e: Enemy) { race { let killer = await e.died => { killer.§ } } }", "destroy", "health"),
    ("async fn f(e: Enemy) { race { let (killer) = await e.died => { } await delay(1.0) => { § } } }", "e", "killer"),
    ("fn f(task: Task) { task.§ }", "cancel is_running state", "task_state"),
    ("fn f(e: Enemy) { e.hea§lth = 1.0; }", "health", "print"),
    ("fn f(e: Enemy) {\n    if e.stats.§\n}", "armor crit", "health"),
    ("fn f(e: Enemy) {\n    if true { } else if (1 + e.§", "health", "armor"),
    ("fn f(all: [Enemy]) { print(max(1, all[0].position.§\n}", "x z cross length", "health"),
    ("fn f(e: Enemy) { print(\"hp {e.§}\"); }", "health", "print"),
    ("fn f(e: Enemy) {\n    print(\"hp {e.§\n}", "health", "print"),
    ("fn f() {\n    let e = new Enemy()\n    e.§\n}", "health", "print"),
    ("fn f(x: any) { (x as Enemy).§ }", "health", "print"),
    ("fn f() { new Enemy(health: 1.0).§ }", "health hit", "super_class"),
    ("fn f() { Enemy.§ }", "health super_class", "hit"),
    ("fn f() { for e in actors(Enemy) { e.§ } }", "health", "print"),
    ("fn f() { \"a\".§ }", "len to_upper", "push"),
    ("fn f() { let a = [1]; let b = [0; a.§ }", "push sort", "keys"),
    ("fn f(t: Team) { match t { Team.Red => { } Team.§ } }", "Red Blue values", "print"),
    ("fn f(a: int) { { let b = 1; } let c = 2; §\n let d = 3; }", "a c f Enemy print PI while", "b d health"),
    ("let x = §", "Enemy sqrt true", "while"),
    ("class Boss extends Enemy { fn f() { § } }", "health hit position print", "secret"),
    ("class Boss extends Enemy { fn f() { super.§ } }", "hit tick", "health f"),
    ("class Boss extends Enemy { default § }", "health velocity", "hit print"),
    ("class Boss extends Enemy { default stats.§ }", "armor", "health"),
    ("class Boss extends Enemy { override fn tick(dt: float) { } override fn § }", "hit construct", "tick destroy"),
    ("class Boss extends Enemy { § }", "var override default", "health"),
    ("class Boss extends §", "Enemy Pawn", "print"),
    ("class Boss { var team: [§ }", "Team int", "print"),
    ("fn f(a: int = 1, b: §) { }", "Stats float", "print"),
    ("fn f() { let s: § }", "Stats", "print"),
    ("fn f(a: int) { let s = Stats(armor: § }", "a", "crit:"),
    ("fn f() { new Enemy(health: 1.0, § }", "stats: velocity:", "secret: hit: print"),
    ("fn f(e: Enemy) { e.hit(§ }", "e amount: times:", "health"),
    ("class Boss extends Enemy { dynamic walk.§ }", "curve", "elapsed"),
    ("class Boss extends Enemy { component run: Blend { connect § } }", "alpha", "curve health"),
    ("class Boss extends Enemy { component run: Blend { connect alpha = stats.§ } }", "crit", "alpha"),
    ("class Boss extends Enemy { component run: Blend { § } }", "default connect", "var"),
    ("fn f(e: Enemy) { e.walk.§ }", "curve owner", "health"),
    ("fn f(e: Enemy) { e.died.§ }", "bind unbind emit", "push"),
    ("async fn f(e: Enemy) { let killer = await e.died; killer.§ }", "position", "health"),
    ("async fn f() { let task = async f(); task.§ }", "cancel is_running", "print"),
    ("async fn f() { await § }", "delay next_frame f", "while"),
    ("@§", "was test", "class"),
    ("§", "class fn import", "print"),
    ("fn f() { let § }", "", "print"),
    ("fn f(e: Enemy) { // e.§\n}", "", "health"),
    ("fn f(e: Enemy) { print(\"e.§\"); }", "", "health e"),
];

/// Locals that the unfinished statement itself declares.
const UNFINISHED: &[(&str, &str, &str)] = &[
    ("fn f(all: [Enemy]) {\n    all.filter(|one| one.§\n}", "health hit", "print"),
    ("fn f(all: [Enemy]) {\n    all.filter(|one| o§\n}", "one all", "keep:"),
    ("fn f(all: [Enemy]) { all.map(|one| one.stats).filter(|s| s.ar§mor > 1); }", "armor crit", "health"),
    (
        "fn f(all: [Enemy]) {\n    if all.filter(|one| {\n        let s = one.stats;\n        if s.§\n}",
        "armor",
        "health",
    ),
    ("fn f(all: [Enemy]) {\n    all.map(|a| all.map(|b| a == b ? b.§\n}", "health", "print"),
    ("fn f(all: [Enemy]) {\n    print(\"{all.map(|one| one.§\n}", "health", "print"),
    ("fn f(all: [Enemy]) {\n    all.sort_by(|a, b| a.health < b.§\n}", "health", "print"),
    ("fn f(all: [Enemy]) {\n    all.filter(|one| { return true; }).map(|e| e.§\n}", "health", "print"),
    ("fn f(e: Enemy) { apply(|one| one.§, e); }", "health", "print"),
    ("fn f(e: Enemy) { e.died.bind(|killer| { killer.§ }); }", "position", "health"),
    ("fn f() { let g = |e: Enemy| -> int { return e.§ }", "health", "print"),
    ("let all = [new Enemy()];\nlet hurt = all.filter(|one| one.§", "health", "print"),
    ("class Boss { var all: [Enemy]; var hurt = all.filter(|one| { return one.§ }); }", "health", "all"),
    ("fn f() {\n    if let s = find_stats() && s.§\n}", "armor", "print"),
    ("fn f() {\n    if false { } else if let s = find_stats() && s.§\n}", "armor", "print"),
    ("fn f(x: Effect) {\n    let n = match x {\n        Effect.Aim(foe) => foe.§\n    };\n}", "health", "print"),
    (
        "fn f(x: Effect) {\n    match x {\n        Effect.Stun => { }\n        Effect.Aim(foe) if foe.§\n    }\n}",
        "health",
        "",
    ),
    ("fn f(x: Effect) { print(match x { Effect.Aim(foe) => 1, Effect.Damage(a, c) => max(1, §", "a c x", "foe"),
    ("fn f(x: Effect) { match x { Effect.Aim(foe) => { foe.§ } } }", "health", "print"),
    ("fn f(x: Effect) { match x { Effect.Stun => print(1), § } }", "Effect _ none", "print x"),
    ("fn f(x: Effect) { match x { Effect.Damage(a, § } }", "crit _", "amount x"),
    ("fn f(all: [Enemy]) { for i, one in all { one.§ } }", "health", "print"),
    ("fn f(all: [Enemy]) { all.map(|§", "", "all print"),
    ("fn f(all: [Enemy]) { all.sort_by(|a: Enemy, §", "", "all Enemy"),
    ("fn f(all: [Enemy]) { all.map(|one: §", "Enemy int", "all"),
    ("fn f(all: [Enemy]) { for i, §", "", "all"),
];

/// What belongs to a type, and what to its values.
const MEMBERS: &[(&str, &str, &str)] = &[
    ("fn f() { find_stats()?.§ }", "armor", "print"),
    ("fn f() { find_stats().§ }", "", "armor"),
    ("fn f(h: Horde) { h?.take()?.stats.§ }", "armor", "health"),
    ("fn f() { Horde.§ }", "made spawn LIMIT free super_class", "take"),
    ("fn f(h: Horde) { h.§ }", "free take returned", "made spawn LIMIT"),
    ("fn f(kind: class<Horde>) { kind.§ }", "free", "made spawn"),
    ("fn f() { Pool.§ }", "LIMIT", "free take"),
    ("fn f() { Effect.§ }", "Stun Damage basic", "cost values amount"),
    ("fn f(x: Effect) { x.§ }", "cost name", "Stun basic amount"),
    ("fn f() { Vec2.§ }", "ZERO X Y", "Z x length"),
    ("fn f(v: Vec3) { v.§ }", "x length", "ZERO"),
    ("fn f() { new Crate<Stats>().content.§ }", "armor", "content"),
    ("fn f<T: Enemy>(one: T) { one.§ }", "health destroy", "secret"),
    ("fn f<T>(one: T) { one.§ }", "", "health destroy"),
    ("class Aim extends Component<Enemy> { fn f() { owner.§ } }", "health", "print"),
    ("class Big extends Horde { static fn f() { § } }", "made spawn LIMIT", "free take"),
    ("class Big extends Horde { static var n = § }", "made spawn LIMIT", "free take"),
    ("class Big extends Horde { var n = § }", "made free take", ""),
    ("class Big extends Horde { fn f() { § } }", "made free take", ""),
    ("class Big extends Pool<int> { fn f() { super.§ } }", "take", "make LIMIT"),
    ("class Big extends Pool<int> { override fn § }", "make take", "convert"),
    ("class Big extends Horde { override fn § }", "make", "spawn"),
    ("class A { private var n = 1; fn f(b: B) { b.§ } } class B extends A { private var n = 2; }", "n", ""),
    ("enum Mood { Calm; fn g() { } fn f() { § } }", "g name Mood", "Calm"),
    ("fn f(all: [int]) { all.§ }", "map filter push sum min", "this"),
    ("fn f(all: [Enemy]) { all.§ }", "map min_by", "sum min sort check_writable"),
    ("fn f(seen: Set<int>) { seen.§ }", "add has values", "push members"),
    ("fn f() { Quat.§ }", "IDENTITY from_euler", "slerp from_axes"),
    ("fn f() { § }", "Set Quat smoothstep", "map this PriorityQueueEntry"),
    ("fn f() { new Horde(§ }", "free:", "made: LIMIT:"),
    ("fn f(s: Stats) { Stats(..s, § }", "armor:", "print"),
    ("fn f() { Effect.Damage(§ }", "amount: crit: print", ""),
];

/// Types and keywords.
const WORDS: &[(&str, &str, &str)] = &[
    ("fn f<Item>(a: §", "Item Enemy Set", "print"),
    ("fn f<Item>(a: int) -> §", "Item", "print"),
    ("fn f<Item>(a: fn(int, §", "Item", "print"),
    ("fn f<Item>() { let a: § }", "Item", "print"),
    ("class Bag<Item> { fn f<Other>(a: § }", "Item Other", "print"),
    ("enum Maybe<Item> { No(n: int = 1), Yes(value: § }", "Item int", "print"),
    ("fn f<§", "", "Enemy Key"),
    ("fn f<A: Key, §", "", "Enemy Key"),
    ("struct S<A, B: §", "Key Ordered Enemy", "int Stats print"),
    ("class Bag<Item> extends Pool<§", "Item Enemy", "print"),
    ("fn f() { let a: Pool<Crate<§ }", "Enemy", "print"),
    ("fn f() { new Crate<§ }", "Enemy int", "print"),
    ("fn f(x: any) { x as (§ }", "Pool", "print"),
    ("fn f(a: int) { if a < § }", "a print", ""),
    ("class Bag<Item> §", "extends", "print"),
    ("class Boss { § }", "static abstract const", ""),
    ("enum Mood { Calm; § }", "fn static", ""),
    ("enum Mood { Calm(n: int = 1), § }", "", "fn print"),
    ("§", "abstract", ""),
    ("@§", "derived operator", ""),
    ("fn f() { let a = § }", "match", "while"),
    ("fn f() { for i in 0..9 § }", "by", "print"),
    ("fn f() { let s = find_stats() § }", "else", "by"),
];

fn complete(editor: &mut Editor, code: &str) -> Vec<Value> {
    editor.edit(PROGRAM, &format!("{PRELUDE}{code}"));
    editor.ask("completion", json!({})).unwrap().as_array().cloned().unwrap_or_default()
}

pub fn check_offers(cases: &[(&str, &str, &str)]) {
    let mut editor = Editor::on(&[]);
    let mut wrong = Vec::new();
    for (code, wanted, unwanted) in cases {
        let items = complete(&mut editor, code);
        let is_offered = |label: &&str| items.iter().any(|item| item["label"] == *label);
        wrong.extend(
            wanted.split_whitespace().filter(|label| !is_offered(label)).map(|label| format!("{code:?} lacks {label}")),
        );
        wrong.extend(unwanted.split_whitespace().filter(is_offered).map(|label| format!("{code:?} offers {label}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn offers_what_is_in_sight() {
    check_offers(CASES);
}

#[test]
fn offers_the_locals_of_an_unfinished_statement() {
    check_offers(UNFINISHED);
}

#[test]
fn keeps_static_members_and_those_of_values_apart() {
    check_offers(MEMBERS);
}

#[test]
fn offers_types_and_keywords_where_they_fit() {
    check_offers(WORDS);
}

#[test]
fn an_abstract_method_is_offered_first_with_its_types_filled_in() {
    let items = complete(&mut Editor::on(&[]), "class Numbers extends Pool<int> { override § }");
    assert_eq!(items[0]["insertText"], "fn make(like: int) -> int");
}

#[test]
fn an_override_is_written_out() {
    let items = complete(&mut Editor::on(&[]), "class Boss extends Enemy { override § }");
    assert_eq!(items[0]["insertText"], "fn hit(amount: float, times: int = 1) -> bool");
    assert_eq!(items[0]["documentation"]["value"], "Hurts it.");
}

#[test]
fn signature_help_marks_the_parameter() {
    let mut editor = Editor::on(&[]);
    for (code, expected) in [
        ("e.hit(§", "hit(«amount: float», times: int = 1) -> bool"),
        ("e.hit(max(1, 2), §);", "hit(amount: float, «times: int = 1») -> bool"),
        ("e.hit(times: [1, §", "hit(amount: float, «times: int = 1») -> bool"),
        ("e.hit(12§", "hit(«amount: float», times: int = 1) -> bool"),
        ("e.hit(sqrt(§", "sqrt(«x: float») -> float"),
        ("assert(true, \"a, §", "assert(condition: bool, «message: string»)"),
        ("[e].insert(0, §", "insert(index: int, «value: Enemy»)"),
        ("e.died.emit(§", "emit(«killer: Actor»)"),
        ("e.died.bind(§", "bind(«handler: fn(Actor)»)"),
        ("Stats(1, §", "Stats(armor: int = 1, «crit: float = 0.0»)"),
        ("let g = e.hit; g(§", "fn(«float», int) -> bool"),
        ("let g = e.hit; g?.(1.0, §", "fn(float, «int») -> bool"),
        ("let g = async |n: int| n; await g(§", "async fn(«int») -> int"),
        ("e?.hit(§", "hit(«amount: float», times: int = 1) -> bool"),
        ("Effect.Damage(1.0, §", "Effect.Damage(amount: float = 0.0, «crit: bool = false»)"),
        ("match Effect.Stun { Effect.Damage(a, §", "Effect.Damage(amount: float = 0.0, «crit: bool = false»)"),
        ("Horde.spawn(§", "spawn(«size: int») -> Horde"),
        ("new Horde().make(§", "make(«like: Enemy») -> Enemy"),
        ("new Horde().convert(§", "convert<U>(«change: fn(Enemy) -> U») -> U"),
        ("new Horde().returned.emit(§", "emit(«item: Enemy»)"),
        ("new Crate<Stats>(content: §", "new Crate<Stats>(«content: Stats»)"),
        ("new Crate(content: §", "new Crate<T>(«content: T»)"),
        ("apply(|a, b| a§", "apply<T>(«action: fn(T)», to: T)"),
        ("apply(|a| { print(a, a); }, §", "apply<T>(action: fn(T), «to: T»)"),
        ("apply(new Crate<[int: int]>(), §", "apply<T>(action: fn(T), «to: T»)"),
        ("[e].filter(§", "filter(«keep: fn(Enemy) -> bool») -> [Enemy]"),
        ("[e].filter(|one| one.hit(1.0, §", "hit(amount: float, «times: int = 1») -> bool"),
        ("Stats(..Stats(), crit: §", "Stats(armor: int = 1, «crit: float = 0.0»)"),
    ] {
        editor.edit(PROGRAM, &format!("{PRELUDE}fn f(e: Enemy) {{\n    {code}\n}}"));
        let help = editor.ask("signatureHelp", json!({})).unwrap();
        let number = |value: &Value| value.as_u64().expect(code) as usize;
        let signature = &help["signatures"][number(&help["activeSignature"])];
        let range = &signature["parameters"][number(&help["activeParameter"])]["label"];
        let mut label = signature["label"].as_str().unwrap().to_string();
        label.insert(number(&range[1]), '»');
        label.insert(number(&range[0]), '«');
        assert_eq!(label, expected);
    }
}
