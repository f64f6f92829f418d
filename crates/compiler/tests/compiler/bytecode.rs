//! Snapshots of source beside its bytecode.

use bpvm_bytecode::disasm;

use crate::host::program;

macro_rules! listings {
    ($($name:ident: $source:literal)*) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!(format!("{}\n\n{}", $source, disasm::program(&program($source))));
        }
    )*};
}

listings! {
tasks: "class Door {
    event opened(by: string);
    async fn open(keys: [string]) -> int {
        for key in keys { await delay(0.5); opened.emit(key); }
        return keys.len();
    }
}
async fn main() {
    let door = new Door();
    door.opened.bind(print);
    let task = async door.open([]);
    let _by = await door.opened;
    await task;
    let _count: float = await door.open([]);
}"
connections: "class Blend extends Component { @fold var curve = 1.0; @fold @pin var alpha = 0.5; }
class Graph extends Component {
    component blend: Blend { connect alpha = blend.curve; }
}
class Hero {
    var speed = 4.0;
    component walk: Blend { connect alpha = speed / 8.0; }
    component graph: Graph;
}
class Sprinter extends Hero {
    connect walk.alpha = 1;
}"
components: "class Blend extends Component { @fold var curve = 1.0; }
class Fancy extends Blend { }
class Hero { component aim: Blend { dynamic curve; } }
class Dancer extends Hero { override component aim: Fancy; }
fn bend(hero: Hero, dancer: Dancer) {
    hero.aim.curve = Hero.aim.curve;
    print(dancer.aim);
}"
arithmetic: "fn mix(n: int, x: float) -> float {
    let bits = ~n & 0xFF << 2;
    return -x + bits % 3 * 2;
}"
vectors: "fn steer(v: Vec3, speed: int) -> Vec3 {
    var out = 2 * -v + Vec3(y: 1.0);
    out.x /= speed;
    return out.normalized();
}"
conditions: "fn test(a: bool, b: bool, n: int) -> bool {
    if a && !(b || n < 0) { print(1); }
    else if b { print(2); }
    else { print(3); }
    return a || b;
}"
conditional: "fn pick(flag: bool) -> float {
    return flag ? 1 : 2.5;
}"
while_loops: "fn count(limit: int) -> int {
    var n = 0;
    while n < limit {
        n += 1;
        if n == 2 { continue; }
        if n == 5 { break; }
    }
    while true {
        if n > 9 { return n; }
        n *= 2;
    }
}"
range_loops: "fn walk(n: int) {
    var end = n;
    for i in 0..end { end -= i; }
    for i in 1..=n { print(i); }
}"
collection_loops: "fn show(list: [int], map: [string: float]) {
    for item in list { print(item); }
    for key, value in map { print(value); }
}"
match_on_enum: "enum Tile { Grass, Sand, Water }
fn cost(tile: Tile) -> int {
    match tile {
        Tile.Grass | Tile.Water => { return 1; }
        Tile.Sand => { return 2; }
    }
}"
match_on_values: "const STOP = \"stop\";
fn obey(word: string) {
    match word {
        \"go\" | STOP => { print(1); }
        _ => { print(2); }
    }
}"
strings: "fn label(name: string, hp: float) -> string {
    return \"<\" + name + \" {hp:.1}\" + string(3);
}"
value_is_printed_before_a_later_call: "fn grow(list: [int]) -> int { return 0; }
fn show(list: [int]) {
    print(\"{list} {grow(list)} {list}\");
}"
collection_literals: "fn build(n: int) {
    let rows = [[], [n], [2.5]];
    let map = [\"a\": [0; n]];
    print([:]);
}"
compound_assignment_reads_first: "struct Stats { var armor = 1; }
class Unit { var stats: Stats; }
fn next() -> int { return 0; }
fn train(units: [Unit], all: [Stats]) {
    units[next()].stats.armor += next();
    all[next()].armor = next();
}"
named_arguments_run_as_written: "struct Pair { var a: int; var b: int; var c = 7; }
fn next(by: int = 1, from: int = 0) -> int { return by; }
fn make() -> Pair {
    return Pair(b: next(), a: next(from: 2, by: 3));
}"
wide_struct_literal: "struct Wide {
    var a = 0; var b = 0; var c = 0; var d = 0; var e = 0; var f = 0; var g = 0; var h = 0; var i = 0;
    var j = 0; var k = 0; var l = 0; var m = 0; var n = 0; var o = 0; var p = 0; var q = 0; var r = 0;
}
fn make() -> Wide {
    return Wide(q: 1);
}"
mut_methods: "struct Count {
    var n: int;
    mut fn next() -> Count { n += 1; return self; }
}
fn both(a: Count, b: Count) { }
fn run(counts: [Count]) {
    var count = Count();
    both(count, count.next());
    count = count.next();
    counts[0].next();
}"
methods_and_super: "class Enemy extends Pawn {
    var health = 1.0;
    override fn tick(dt: float) {
        super.tick(dt);
        if health <= 0 { destroy(); }
    }
}"
accessors: "class Unit {
    @getter(get_at) @setter(set_at) var at: Vec2;
    fn get_at() -> Vec2 { return at; }
    fn set_at(value: Vec2) { at = value; }
    fn nudge() {
        at.x += 1.0;
        at.y = Unit.at.y;
    }
}"
class_values: "class Item extends Actor { var price = 1; }
fn buy(kind: class<Item>) -> Actor {
    print(\"{kind.name()} {kind.name}\");
    print(actors(kind));
    return new kind(price: 2);
}"
casts: "interface Named { fn title() -> string; }
fn show(value: any) {
    if let named = value as Named { print(named.title()); }
    if value is int && value != none { show(value as int); }
}"
function_values: "class Door { fn open(speed: float) { } }
fn run(door: Door) {
    var action = door.open;
    action(1);
    action = print;
    let size: fn(int) -> int = abs;
    print(run);
}"
constants_and_globals: "const SIDE = sqrt(9.0) * 2;
const LOOT = [\"gold\"];
var level = SIDE + 1;
let seed = random();
fn main() {
    const LOCAL = [SIDE];
    level += LOCAL[0] + SIDE;
    print(LOOT[0]);
}"
error_ends_a_path: "fn positive(n: int) -> int {
    if n > 0 { return n; }
    error(\"not positive\");
}"
closures: "class Door {
    var speed = 1;
    fn counter(step: int) -> fn() -> int {
        var count = 0;
        return || -> int { count += step * speed; return count; };
    }
}"
async_values: "class Door { event opened(); }
async fn run(door: Door, wait: async fn(float)) {
    door.opened.bind(async || await wait(1.0));
    await wait(2.0);
}"
optionals: "fn first(slot: int?, goal: Vec2?, unit: Actor) -> float? {
    let index = slot else { return none; };
    if let at = goal && at.x > 0 { return at.x; }
    print(unit?.name ?? \"nobody\");
    return index;
}"
variants: "enum Effect {
    Stun,
    Damage(amount: float, crit: bool = false);

    fn doubled() -> Effect {
        return match self {
            Effect.Damage(amount, crit) if crit => Effect.Damage(amount * 2.0),
            _ => Effect.Stun,
        };
    }
}"
match_on_ranges: "fn crowd(count: int?) -> int {
    return match count { none => 0, 1..10 => 1, _ => error(\"too many\") };
}"
generics: "class Pool<T> {
    var spare: T?;
    fn give(item: T) { spare = item; }
}
fn larger<T: Ordered>(a: T, b: T) -> T { return a < b ? b : a; }
enum Rank { Low, High }
fn run() {
    new Pool<int>().give(larger(1, 2));
    new Pool<Actor>().give(none);
    print(larger(Rank.Low, Rank.High));
}"
class_members: "abstract class Enemy {
    static var count = 0;
    private var id = next();
    static fn next() -> int { return count; }
    abstract fn cry();
}
abstract class Wolf extends Enemy { var id = 0; }
class Walk extends Component<Enemy> { fn step() { owner.cry(); } }"
defers_and_races: "class Ui { event chose(index: int, by: string); }
fn count(items: [int]) -> int {
    var total = 0;
    defer { print(total); }
    for item in items { if item < 0 { return total; } total += item; }
    return total;
}
async fn ask(ui: Ui) {
    defer { ui.destroy(); }
    race {
        let (_, by) = await ui.chose => { print(by); }
        await every(4.0) => { return; }
    }
}"
struct_operators: "struct Cell {
    var x: int;
    var y: int;
    @operator(\"+\") fn plus(other: Cell) -> Cell { return Cell(..self, x: x + other.x); }
}
fn shift(cells: [Cell]) { cells[0] += Cell(1, 0); }"
stepped_and_indexed_loops: "fn walk(items: [int], step: int) {
    for i in 10..=0 by -2 { print(i); }
    for i in 0..10 by step { print(i); }
    for index, item in items { print(index); }
}"
}
