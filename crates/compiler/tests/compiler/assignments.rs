//! What a program's code counts as assigning.

use bpvm_bytecode::{Assignments, FieldPath, Symbol};

use crate::host::{api, program};

const DECLARATIONS: &str = r#"
    struct Level { var rank = 1; var title = ""; mut fn up() { rank += 1; } }
    struct Stats {
        var xp = 0;
        var level: Level;
        var tags: [string];
        mut fn gain() { xp += 1; }
        mut fn promote(times: int) { if times > 0 { level.up(); promote(times - 1); } }
        mut fn reset() { self = Stats(); }
        fn count() -> int { return tags.len() + xp; }
        fn mark() { tags.push("a"); }
    }
    class Unit { var hp = 1; var aim: Vec2; var stats: Stats; var items = [1]; var extra: any = [1]; }
    class Hero extends Unit { var grid = [[1]]; var ranks: [Level]; var prices = ["a": 1]; }
    class Other { var hp = 1; }
    var gold = 100;
    var log = [1];
    fn take(value: any) { }
    fn take_stats(value: Stats) { }
    fn keep(value: int) -> bool { return value > 0; }
"#;

const PATHS: &str = "Unit.hp Unit.aim.x Unit.aim.y Unit.stats.xp Unit.stats.level.rank Unit.stats.level.title \
                     Unit.stats.tags Unit.items Unit.extra Hero.grid Hero.ranks Hero.prices Other.hp gold log";

fn is_assigned(assignments: &Assignments, path: &str) -> bool {
    match path.split_once('.') {
        Some((class, rest)) => assignments.assigns(Some(&Symbol::script(class)), &FieldPath::parse(rest)),
        None => assignments.assigns(None, &FieldPath::parse(path)),
    }
}

/// Checks which of [`PATHS`] each body assigns, in a function that has the `Hero` `h` and the string `name`.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        let source = format!("{DECLARATIONS} async fn f(h: Hero, name: string) {{ {body} }}");
        let assignments = Assignments::of(&program(&source), &api());
        let found: Vec<_> = PATHS.split(' ').filter(|path| is_assigned(&assignments, path)).collect();
        assert_eq!(found.join(" "), *expected, "{body}");
    }
}

#[test]
fn stores_count_field_by_field() {
    check(&[
        ("", ""),
        ("h.hp = 1;", "Unit.hp"),
        ("gold -= 30;", "gold"),
        ("h.aim.x += 1.0;", "Unit.aim.x"),
        ("h.aim = Vec2();", "Unit.aim.x Unit.aim.y"),
        ("h.stats.xp = 1;", "Unit.stats.xp"),
        ("h.stats.level = Level();", "Unit.stats.level.rank Unit.stats.level.title"),
        ("var level = h.stats.level; level.rank = 2; level.up();", ""),
        ("take(new Hero(hp: 3));", ""),
    ]);
}

#[test]
fn a_method_counts_for_what_it_does_to_its_struct() {
    check(&[
        ("h.stats.gain();", "Unit.stats.xp"),
        ("h.stats.level.up();", "Unit.stats.level.rank"),
        ("h.stats.promote(2);", "Unit.stats.level.rank"),
        ("h.stats.reset();", "Unit.stats.xp Unit.stats.level.rank Unit.stats.level.title Unit.stats.tags"),
        ("print(h.stats.count());", ""),
        ("h.stats.mark();", "Unit.stats.tags"),
        ("h.ranks[0].up();", "Hero.ranks"),
    ]);
}

#[test]
fn changing_or_sharing_a_container_counts() {
    check(&[
        ("h.items.push(1); log.sort();", "Unit.items log"),
        ("h.items[0] += 1; h.prices[\"b\"] = 2;", "Unit.items Hero.prices"),
        ("h.grid[0][0] = 1; h.ranks[0].rank = 2;", "Hero.grid Hero.ranks"),
        ("take(h.items);", "Unit.items"),
        ("let _alias = h.items;", "Unit.items"),
        ("h.items = log;", "Unit.items log"),
        ("take([log]);", "log"),
        ("take(new Hero(items: log));", "log"),
        ("(gold > 0 ? h.items : log).clear();", "Unit.items log"),
        ("take_stats(h.stats);", "Unit.stats.tags"),
        ("take(h.grid[0]);", "Hero.grid"),
        ("for row in h.grid { print(row); }", "Hero.grid"),
        ("h.grid.copy()[0].clear();", "Hero.grid"),
        ("(h.extra as [int]).clear();", "Unit.extra"),
    ]);
}

#[test]
fn reading_a_container_does_not_count() {
    check(&[
        ("take(h.items[0] + h.grid[0][0] + h.grid[0].len() + h.prices.get(name, 0));", ""),
        ("take(h.items.contains(1) && h.prices.has(name) && h.items == log && h.extra is int);", ""),
        (
            "for item in h.items { await delay(float(item)); } for key, price in h.prices { take(key); take(price); }",
            "",
        ),
        ("print(h.grid); print(\"{h.stats} {log.join(name)}\");", ""),
        ("take(h.items.copy()); take(log.filter(keep)); take(h.prices.keys()); take(h.ranks[0]);", ""),
        ("take(Hero.items); take([h.items; 2]);", ""),
    ]);
}

#[test]
fn access_by_name_counts_where_it_can_be_seen() {
    check(&[
        ("h.set_property(\"hp\", 2);", "Unit.hp Other.hp"),
        ("h.set_property(name, 2);", ""),
        ("print(h.get_property(name)); take(h.get_property(\"hp\"));", ""),
        ("take(h.get_property(\"items\"));", "Unit.items"),
        ("take(h.get_property(name));", "Unit.stats.tags Unit.items Unit.extra Hero.grid Hero.ranks Hero.prices"),
    ]);
}

#[test]
fn connections_setters_and_initializers_are_code() {
    let source = "
        class Lamp extends Component { @pin var on = false; var watts = 1; }
        class Room { component lamp: Lamp; connect lamp.on = true; default lamp.watts = 2; }
        class Door { @setter(set_open) var open = false; fn set_open(value: bool) { open = value; } }
        var first = [1]; var second = first; var third = [1];
        fn give() -> [int] { return third; }";
    let assignments = Assignments::of(&program(source), &api());
    let paths = ["Lamp.on", "Lamp.watts", "Door.open", "first", "second", "third"];
    assert_eq!(paths.map(|path| is_assigned(&assignments, path)), [true, false, true, true, false, true]);
}

#[test]
fn a_struct_is_assigned_if_any_field_is() {
    let source = format!("{DECLARATIONS} fn f(h: Hero) {{ h.stats.promote(1); }}");
    let assignments = Assignments::of(&program(&source), &api());
    let paths = ["Unit.stats", "Unit.stats.level", "Unit.aim"];
    assert_eq!(paths.map(|path| is_assigned(&assignments, path)), [true, true, false]);
}

#[test]
fn a_closure_counts_for_what_its_body_does() {
    check(&[
        ("take(|| { gold += 1; h.stats.gain(); });", "Unit.stats.xp gold"),
        ("take(|| h.items.len() + gold);", ""),
        ("take(|| h.items);", "Unit.items"),
    ]);
}

#[test]
fn the_prelude_counts_for_what_it_does_to_its_arguments() {
    check(&[
        ("take(log.map(|n| n + 1)); take(h.items.min_by(|n| -n)); take(log.sum()); take(log + h.items);", ""),
        ("log.retain(keep);", "log"),
        ("log.extend(h.items);", "log"),
        ("take(h.grid.filter(|row| row.is_empty()).len());", "Hero.grid"),
    ]);
}

#[test]
fn a_container_is_followed_through_an_optional() {
    check(&[
        ("if let row = h.grid.first() { row.clear(); }", "Hero.grid"),
        ("let held: [int]? = log; take(held == none);", "log"),
        ("take(h.prices.get(name) ?? 0);", ""),
    ]);
}
