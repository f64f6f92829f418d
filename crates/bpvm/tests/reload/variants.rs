//! Enums with data across edits.

use crate::live::Live;
use crate::story::Story;

fn effects() -> Story {
    let mut story = Story::new(
        "enum Effect { Stun, Damage(amount: int, crit: bool = false), All(effects: [Effect]) }
         class Unit { var last: Effect; var note: any; }
         let unit = new Unit(); var effects: [Effect];",
    );
    story.run(
        "unit.last = Effect.Damage(1, true); unit.note = Effect.Damage(2);
         effects = [Effect.Damage(3, true), Effect.Stun, Effect.All([Effect.Damage(4)])];",
    );
    story
}

#[test]
fn variants_and_fields_keep_their_values_by_name() {
    let mut story = effects();
    let report = story.edit(
        "Stun, Damage(amount: int, crit: bool = false)",
        r#"Heal(amount: int), @was("Damage") Hit(kind: string = "cut", @was("amount") power: float), Stun"#,
    );
    story.shows(
        &["unit.last", "unit.note"],
        r#"Effect.Hit(kind: "cut", power: 1.0) Effect.Hit(kind: "cut", power: 2.0)"#,
    );
    story.run("effects.push(effects[0]);");
    let restored = story.restored.clone();
    story.undo();
    story.shows(
        &["effects[3]", "effects[2]"],
        "Effect.Damage(amount: 3, crit: true) Effect.All(effects: [Effect.Damage(amount: 4, crit: false)])",
    );
    insta::assert_snapshot!(format!("{report}\n\n----- restore\n{restored}"));
}

#[test]
fn a_removed_variant_is_parked_with_its_fields() {
    let mut story = effects();
    story.edit("Stun, Damage(amount: int, crit: bool = false),", "Wait(turns: int = 2), Stun,");
    story.shows(&["effects[0]", "unit.note"], "Effect.Wait(turns: 2) none");
    story.shows(&["unit.parked(\"last\")"], r#"["variant": "Damage", "amount": 1, "crit": true]"#);
    story.undo();
    story.shows(
        &["effects[0]", "unit.note"],
        "Effect.Damage(amount: 3, crit: true) Effect.Damage(amount: 2, crit: false)",
    );
}

#[test]
fn a_mark_that_comes_late_gives_what_it_would_have_in_time() {
    let mut story = effects();
    story.edit_all(&[("Damage(amount", "Hit(power")]);
    story.edit("Hit(", r#"@was("Damage") Hit("#);
    story.shows(&["effects[0]"], "Effect.Hit(power: 0, crit: true)");
    story.edit("power", r#"@was("amount") power"#);
    story.shows(&["effects[0]", "unit.last"], "Effect.Hit(power: 3, crit: true) Effect.Hit(power: 1, crit: true)");
}

#[test]
fn an_enum_gains_data_and_loses_it() {
    let mut story =
        Story::new("enum Loot { Nothing, Coins } var drops: [Loot]; var best: Loot; var seen: [Loot: int];");
    story.run("drops = [Loot.Coins, Loot.Nothing]; seen[Loot.Coins] = 1;");
    story.edit("Coins }", "Coins(count: int = 5) }");
    story.run("drops.push(Loot.Coins(9)); best = Loot.Coins(7); seen[Loot.Coins(8)] = 2;");
    let with_data = "[Loot.Coins(count: 5), Loot.Nothing, Loot.Coins(count: 9)] Loot.Coins(count: 7) \
                     [Loot.Coins(count: 5): 1, Loot.Coins(count: 8): 2]";
    story.shows(&["drops", "best", "seen"], with_data);
    story.edit("(count: int = 5)", "");
    story.shows(&["drops", "best", "seen"], "[Loot.Coins, Loot.Nothing, Loot.Coins] Loot.Coins [Loot.Coins: 1]");
    story.undo();
    story.shows(&["drops", "best", "seen"], with_data);
}

#[test]
fn a_bare_variant_goes_on_standing_in_through_other_edits() {
    let mut story = Story::new(
        "enum Loot { Nothing, Coins(count: int) } var held: [any]; var drops: [Loot]; var tell: fn() -> Loot;
         fn keep(loot: Loot) { tell = || loot; }
         async fn wait(loot: Loot) { await next_frame(); print(loot); }",
    );
    story.run("drops = [Loot.Coins(1)]; held = [drops[0]]; keep(drops[0]); async wait(drops[0]);");
    story.edit("(count: int)", "");
    story.edit("print(loot)", "print([loot])");
    story.edit("{ tell", "{ let other = || 0; tell");
    story.shows(&["drops", "held", "tell()"], "[Loot.Coins] [Loot.Coins] Loot.Coins").frame("[Loot.Coins]");
    story.edit("Coins", "Coins(count: int)");
    story.shows(&["drops[0]", "held[0]", "tell()"], &["Loot.Coins(count: 1)"; 3].join(" "));
}

#[test]
fn keys_that_become_equal_are_parked_whole() {
    let mut story = Story::new("enum Spot { Home, At(x: int, y: int) } var names: [Spot: string];");
    story.run(r#"names = [Spot.At(1, 2): "a", Spot.Home: "b", Spot.At(1, 3): "c"];"#);
    story.edit(", y: int", "");
    story.shows(&["names", "names[Spot.At(1)]"], r#"[Spot.At(x: 1): "a", Spot.Home: "b"] a"#);
    story.undo();
    story.shows(&["names"], r#"[Spot.At(x: 1, y: 2): "a", Spot.Home: "b", Spot.At(x: 1, y: 3): "c"]"#);
}

#[test]
fn an_untouched_variant_follows_its_default_whole() {
    let mut story = Story::new(
        "enum Gun { Bow(range: int) } class Unit { var gun = Gun.Bow(1); } let units = [new Unit(), new Unit(gun: Gun.Bow(5))];",
    );
    story.edit_all(&[("range: int", "range: int, arrows: int = 3")]);
    story.edit("Gun.Bow(1)", "Gun.Bow(2)");
    story.shows(&["units[0].gun", "units[1].gun"], "Gun.Bow(range: 2, arrows: 3) Gun.Bow(range: 5, arrows: 3)");
}

#[test]
fn structs_and_variants_that_hold_each_other_follow_an_edit_to_the_innermost() {
    let mut story = Story::new(
        "struct Order { var goal: Goal; } enum Goal { Idle, Go(to: Cell?) } struct Cell { var x = 0; var y = 0; } var order: Order;",
    );
    story.run("order = Order(Goal.Go(Cell(1, 2)));");
    story.edit("var x = 0;", "var name = \"\";");
    story.shows(&["order"], r#"Order(goal: Goal.Go(to: Cell(name: "", y: 2)))"#);
    story.undo();
    story.shows(&["order"], "Order(goal: Goal.Go(to: Cell(x: 1, y: 2)))");
}

#[test]
fn a_save_leaves_out_transient_fields_unless_they_are_in_a_key() {
    let program = "enum Path { Open(@transient steps: [int], to: int) } enum Hint { Near(@transient by: int = 1) }
        struct Cache { @transient var hits = 3; var size = 0; } struct Key { @transient var id = 0; }
        var path: Path; var hint: Hint; var cache: Cache; var table: [Key: int];";
    let mut live = Live::new(program);
    live.run("path = Path.Open([1], 2); hint = Hint.Near(4); cache = Cache(9, 8); table = [Key(1): 1, Key(2): 2];");
    let mut restored = Live::new(program);
    assert_eq!(restored.restore(&live.save()).to_string(), "");
    let shown = restored.show(&["path", "hint", "cache", "table.len()"]);
    assert_eq!(shown, "Path.Open(steps: [], to: 2) Hint.Near(by: 1) Cache(hits: 3, size: 8) 2");
}

#[test]
fn a_long_chain_of_variants_in_any_is_saved_and_converted() {
    let mut story = Story::new(
        "enum List { End, Link(n: int, rest: any) } var head: any = List.End;
         fn length() -> int {
             var count = 0; var at = head as List;
             while true { match at { List.Link(_, rest) => { count += 1; at = rest as List; } _ => { break; } } }
             return count;
         }",
    );
    story.run("for n in 0..5000 { head = List.Link(n, head); }");
    story.edit("n: int,", "n: float,");
    story.shows(&["length()"], "5000");
}

#[test]
fn a_call_that_waits_in_an_arm_keeps_its_fields() {
    let mut story = Story::new(
        r#"enum Job { Rest, Dig(depth: int, fast: bool) }
        async fn work(job: Job) {
            let depth = match job { Job.Dig(depth, _) => depth * 10, _ => 0 };
            await next_frame();
            match job {
                Job.Dig(metres, fast) if fast => { await next_frame(); print("fast {metres} {depth}"); }
                Job.Dig(metres, _) => { await next_frame(); print("slow {metres}"); }
                _ => { }
            }
        }"#,
    );
    story.run("async work(Job.Dig(1, true)); async work(Job.Dig(2, false));");
    story.edit_all(&[("slow", "slowly"), ("if fast", "if fast && metres > 0")]);
    story.frame("");
    story.edit_all(&[("metres", "far"), ("Job.Dig(far, _) =>", "Job.Rest => { } Job.Dig(far, _) =>")]);
    story.frame("fast 1 10 slowly 2");
}

#[test]
fn values_return_when_their_type_gets_its_kind_back() {
    let kinds = [
        ("struct S { var n: int; }", "S(1)", "held[0].n"),
        ("enum S { A(n: int) }", "S.A(1)", "match held[0] { S.A(n) => n }"),
        ("class S { var n: int; }", "new S(n: 1)", "held[0].n"),
    ];
    for (kind, value, read) in kinds {
        for (other, ..) in kinds.iter().filter(|(other, ..)| *other != kind) {
            let mut story = Story::new(&format!("{kind} var held: [S];"));
            story.run(&format!("held = [{value}];"));
            assert!(story.edit(kind, other).contains("held: type [S] -> another [S]"));
            story.undo();
            story.shows(&[read], "1");
        }
    }
}

#[test]
fn a_parked_map_whose_keys_are_no_longer_keys_is_saved() {
    let mut story = Story::new("enum S { A, B } var counts: [S: int];");
    story.run("counts[S.B] = 1;").edit_all(&[("A, B", "A, B(f: float)"), ("[S: int]", "[string: int]")]);
    story.undo();
    story.shows(&["counts[S.B]"], "1");
}
