//! What is parked inside arrays, maps, structs and events, while scripts go on changing those.

use crate::edits::unit;
use crate::live::Live;

/// Runs `setup`, makes an edit, runs `between` and reverts the edit, both with and without a save before the last step.
#[track_caller]
fn there_and_back(programs: [&str; 2], setup: &str, between: &str, expressions: &[&str], expected: [&str; 2]) {
    let mut live = Live::new(programs[0]);
    live.run(setup);
    live.edit(programs[1]);
    live.run(between);
    assert_eq!(live.show(expressions), expected[0], "under the edit");
    let mut restored = Live::new(programs[0]);
    restored.restore(&live.save());
    live.edit(programs[0]);
    assert_eq!(live.show(expressions), expected[1], "after a reload");
    assert_eq!(restored.show(expressions), expected[1], "after a restore");
}

fn tiles(holders: &str) -> [String; 2] {
    ["A, B, C, D", "A, D"].map(|variants| format!("enum T {{ {variants} }} {holders}"))
}

#[test]
fn parked_element_moves_with_its_stand_in() {
    let [with, without] =
        tiles("var row: [T]; var other: [T]; fn later(a: T, b: T) -> bool { return int(a) > int(b); }");
    for (change, expected) in [
        ("row.insert(0, T.D);", "[T.D, T.B, T.D, T.C]"),
        ("row.remove_at(0);", "[T.D, T.C]"),
        ("row.pop(); row.push(T.A);", "[T.B, T.D, T.A]"),
        ("row.reverse();", "[T.C, T.D, T.B]"),
        ("row.sort_by(later);", "[T.D, T.B, T.C]"),
        ("row[0] = T.A;", "[T.A, T.D, T.C]"),
        ("row = row.slice(1, 3);", "[T.D, T.C]"),
        ("row.clear(); row.push(T.A);", "[T.A]"),
    ] {
        let mut live = Live::new(&with);
        live.run("row = [T.B, T.D, T.C];");
        live.edit(&without);
        live.run(change);
        let mut restored = Live::new(&with);
        restored.restore(&live.save());
        live.edit(&with);
        assert_eq!([live.show(&["row"]), restored.show(&["row"])], [expected; 2], "{change}");
    }
}

#[test]
fn parked_entry_keeps_its_position_while_the_map_changes() {
    let [with, without] = tiles("var keyed: [T: int]; var valued: [int: T];");
    there_and_back(
        [&with, &without],
        "keyed = [T.A: 1, T.B: 2, T.D: 3, T.C: 4]; valued = [1: T.B, 2: T.C, 3: T.B];",
        "keyed.remove(T.A); keyed[T.A] = 5; valued[2] = T.A; valued.remove(1); for n in 4..40 { valued[n] = T.D; }
         for n in 4..40 { valued.remove(n); } valued = valued.copy();",
        &["keyed", "valued"],
        ["[T.D: 3, T.A: 5] [2: T.A, 3: T.A]", "[T.B: 2, T.D: 3, T.C: 4, T.A: 5] [2: T.A, 3: T.B]"],
    );
}

#[test]
fn keys_that_become_equal_return_unless_their_key_is_taken() {
    let program = |field| format!("struct Cell {{ var x = 0; {field} }} var grid: [Cell: string];");
    there_and_back(
        [&program("var y = 0;"), &program("")],
        r#"grid = [Cell(1, 1): "a", Cell(1, 2): "b", Cell(2, 0): "c"];"#,
        r#"grid[Cell(1)] += "!";"#,
        &["grid.values()", "grid.len()"],
        [r#"["a!", "c"] 2"#, r#"["a!", "b", "c"] 3"#],
    );
    let mut emptied = Live::new(&program("var y = 0;"));
    emptied.run(r#"grid = [Cell(1, 1): "a", Cell(1, 2): "b"];"#);
    emptied.edit(&program(""));
    emptied.run("grid.remove(Cell(1));");
    emptied.restore(&emptied.save());
    emptied.edit(&(program("") + "enum Unrelated { A }"));
    assert_eq!(emptied.show(&["grid"]), "[:]");
    emptied.edit(&program("var y = 0;"));
    assert_eq!(emptied.show(&["grid"]), r#"[Cell(x: 1, y: 2): "b"]"#);

    let classes = |child| format!("class Foe {{ }} {child} var kills: [class<Foe>: int];");
    there_and_back(
        [&classes("class Rat extends Foe { } class Bat extends Foe { }"), &classes("")],
        "kills[Rat] = 1; kills[Bat] = 2;",
        "",
        &["kills"],
        ["[Foe: 1]", "[Rat: 1, Bat: 2]"],
    );
}

#[test]
fn parked_field_travels_with_copies_and_is_not_seen() {
    let program =
        |field| format!("struct S {{ var a = 0; {field} }} {} var all: [S]; var held: any;", unit("var s: S;"));
    let mut live = Live::new(&program("var b = 0;"));
    live.run("u.s.b = 7; all = [S(0, 8)];");
    live.edit(&program(""));
    assert_eq!(live.show(&["u.s == all[0]", "u.s == S()", "[u.s: 1].has(S())", "u.s"]), "true true true S(a: 0)");
    there_and_back(
        [&program("var b = 0;"), &program("")],
        "u.s.b = 7; all = [S(0, 8)];",
        "all.push(u.s); held = u.s; u.s = all[0]; u.s.a = 1; all.push(S(2));",
        &["u.s", "all", "held"],
        [
            "S(a: 1) [S(a: 0), S(a: 0), S(a: 2)] S(a: 0)",
            "S(a: 1, b: 8) [S(a: 0, b: 8), S(a: 0, b: 7), S(a: 2, b: 0)] S(a: 0, b: 7)",
        ],
    );
}

#[test]
fn retyped_field_returns_unless_it_was_assigned() {
    let program = |field| format!("struct S {{ {field} }} var all: [S];");
    there_and_back(
        [&program("var n = 0.0;"), &program("var n = 0;")],
        "all = [S(1.5), S(2.5)];",
        "all[1].n = 4;",
        &["all"],
        ["[S(n: 0), S(n: 4)]", "[S(n: 1.5), S(n: 4.0)]"],
    );
}

#[test]
fn struct_is_larger_only_while_a_field_is_parked() {
    let program = |field| format!("struct S {{ var a = 0; {field} }} {}", unit("var s: S;"));
    let size = |live: &mut Live| live.show(&["Unit.instance_size()"]);
    let [with, without] = [program("var b = 0;"), program("")];
    let mut live = Live::new(&with);
    live.run("u.s.b = 7;");
    let before = size(&mut live);
    live.edit(&without);
    assert_ne!(size(&mut live), size(&mut Live::new(&without)));
    live.edit(&with);
    assert_eq!(size(&mut live), before);
}

#[test]
fn split_container_is_shared_again_if_the_copy_is_unchanged() {
    let program = |ty| format!("var a: [[{ty}]]; var b: [[int]];");
    let programs = [program("int"), program("float")];
    let shown = ["a", "b"];
    for (between, expected) in [
        ("b.push([2]);", ["[[1.0]] [[1], [2]]", "[[1], [2]] [[1], [2]]"]),
        ("a.push([2.0]);", ["[[1.0], [2.0]] [[1]]", "[[1], [2]] [[1]]"]),
        ("a[0][0] = 3.0;", ["[[3.0]] [[1]]", "[[3]] [[1]]"]),
    ] {
        there_and_back([&programs[0], &programs[1]], "b = [[1]]; a = b;", between, &shown, expected);
    }
}

#[test]
fn parked_handler_keeps_its_position_while_others_come_and_go() {
    let program = |second| {
        format!(
            "fn one() {{ log.push(1); }} {second} fn three() {{ log.push(3); }} fn four() {{ log.push(4); }} let log: [int] = [];
             {} fn heard() -> [int] {{ log.clear(); u.rang.emit(); return log; }}",
            unit("event rang();")
        )
    };
    there_and_back(
        [&program("fn two() { log.push(2); }"), &program("")],
        "u.rang.bind(one); u.rang.bind(two); u.rang.bind(three);",
        "u.rang.bind(four); u.rang.unbind(one);",
        &["heard()"],
        ["[3, 4]", "[2, 3, 4]"],
    );
}

#[test]
fn two_parked_handlers_that_return_as_one_function_are_bound_once() {
    let door = "class Door { event opened(); } let door = new Door(); var calls = 0;";
    let mut live = Live::new(&format!("{door} fn a() {{ }} fn b() {{ }}"));
    live.run("door.opened.bind(a); door.opened.bind(b);");
    live.edit(door);
    live.edit(&format!("{door} @was(\"a\") fn b() {{ calls += 1; }}"));
    live.run("door.opened.emit(); door.opened.unbind(b); door.opened.emit();");
    assert_eq!(live.show(&["calls"]), "1");
}

#[test]
fn many_handlers_stay_right_when_a_script_changes_their_array() {
    let program = |event: &str| {
        format!(
            "class Door {{ {event} }} class Bell {{ fn ring() {{ calls += 1; }} }}
             let door = new Door(); let bells: [Bell] = []; var held: [fn()]; var calls = 0;"
        )
    };
    let mut live = Live::new(&program("event opened();"));
    live.run("for i in 0..20 { bells.push(new Bell()); door.opened.bind(bells[i].ring); }");
    live.edit(&program(""));
    live.run("held = door.parked(\"opened\") as [fn()];");
    live.edit(&program("event opened();"));
    live.run(
        "door.opened.bind(bells[5].ring); held.remove_at(0); door.opened.bind(bells[5].ring);
         door.opened.unbind(bells[9].ring); door.opened.emit();",
    );
    assert_eq!(live.show(&["calls"]), "18");
}

#[test]
fn handlers_of_a_parked_component_do_not_run() {
    let program = |component| {
        format!(
            "class Ear extends Component {{ component drum: Drum; fn hear() {{ heard += 1; }} }}
             class Drum extends Component {{ fn beat() {{ heard += 10; }} }} var heard = 0;
             {} fn ring() -> int {{ heard = 0; u.rang.emit(); return heard; }}",
            unit(&format!("event rang(); {component}"))
        )
    };
    let setup = "u.rang.bind(u.ear.hear); u.rang.bind(u.ear.drum.beat);";
    there_and_back([&program("component ear: Ear;"), &program("")], setup, "", &["ring()"], ["0", "11"]);
    let programs = [program("component ear: Ear;") + "var ear: Ear;", program("") + "var ear: Ear;"];
    there_and_back([&programs[0], &programs[1]], "ear = u.ear;", "u.rang.bind(ear.hear);", &["ring()"], ["0", "1"]);
}

#[test]
fn value_of_a_type_that_is_gone_reads_as_plain_data_once() {
    let members = "var bag: [Item]; var by_slot: [Slot: Item]; var by_id: [int: Item]; var by_item: [Item: int];";
    let mut live = Live::new(&format!("enum Slot {{ Hand }} struct Item {{ var slot: Slot; }} {}", unit(members)));
    live.run("u.bag = [Item()]; u.by_slot[Slot.Hand] = Item(); u.by_id[7] = Item(); u.by_item[Item()] = 1;");
    live.edit(&unit(""));
    let mut restored = Live::new(&unit(""));
    restored.restore(&live.save());
    for mut live in [live, restored] {
        let taken = ["bag", "by_slot", "by_id", "by_item", "bag"].map(|name| format!("u.take_parked(\"{name}\")"));
        assert_eq!(
            live.show(&taken.each_ref().map(String::as_str)),
            r#"[["slot": "Hand"]] ["Hand": ["slot": "Hand"]] [7: ["slot": "Hand"]] [[["slot": "Hand"], 1]] none"#
        );
    }
}

#[test]
fn field_is_taken_once_and_a_forgotten_component_still_ends_with_its_owner() {
    let program = |field, component| {
        format!(
            "struct S {{ var a = 0; {field} }} class Part extends Component {{ }} var part: Part; {}",
            unit(&format!("var s: S; {component}"))
        )
    };
    let whole = program("var b = 0;", "component part: Part;");
    let mut live = Live::new(&whole);
    live.run("u.s.b = 7; part = u.part;");
    live.edit(&program("", ""));
    assert_eq!(live.show(&["u.take_parked(\"s.b\")", "u.take_parked(\"s.b\")"]), "7 none");
    live.vm.forget_parked();
    live.edit(&whole);
    assert_eq!(live.show(&["u.s.b", "u.part == part"]), "0 false");
    live.run("u.destroy();");
    assert_eq!(live.show(&["part"]), "none");
}

#[test]
fn untouched_parts_of_a_parked_value_follow_their_defaults() {
    let program = |n, member| format!("struct S {{ var a = {n}; var b = {n}; }} {}", unit(member));
    let mut live = Live::new(&program(1, "var s: S;"));
    live.run("u.s.b = 5;");
    live.edit(&program(1, ""));
    let mut restored = Live::new(&program(2, "var s: S;"));
    restored.restore(&live.save());
    live.edit(&program(2, ""));
    live.edit(&program(2, "var s: S;"));
    assert_eq!([live.show(&["u.s"]), restored.show(&["u.s"])], ["S(a: 2, b: 5)"; 2]);
}

#[test]
fn parked_value_is_not_taken_for_the_stand_in_of_its_default() {
    let with = format!("enum K {{ A, B }} struct S {{ var k = K.A; }} {}", unit("var s: S;"));
    let without = format!("enum K {{ B }} struct S {{ var k = K.B; }} {}", unit(""));
    let mut live = Live::new(&format!("{with} fn touch() {{ u.s.k = K.B; }}"));
    live.run("touch();");
    live.edit(&without);
    live.edit(&with);
    assert_eq!(live.show(&["u.s"]), "S(k: K.B)");
}

#[test]
fn stand_in_that_is_a_container_is_renewed_like_any_other() {
    let program = |variants, field| format!("enum K {{ {variants} }} struct W {{ var f{field}; }} var all: [W];");
    let mut live = Live::new(&program("A, B", " = 1"));
    live.run("all = [W(5)];");
    live.edit(&program("A, B", ": [K] = [K.B]"));
    live.restore(&live.save());
    live.edit(&program("B, A", ": [K] = [K.B]"));
    assert_eq!(live.show(&["all"]), "[W(f: [K.B])]");
    live.edit(&program("B, A", " = 1"));
    assert_eq!(live.show(&["all"]), "[W(f: 5)]");
}

#[test]
fn container_of_a_removed_struct_is_not_taken_for_one_that_once_had_its_name() {
    let program = |a, members| format!("{a} @was(\"A\") struct B {{ var text = \"\"; }} {}", unit(members));
    let a = "struct A { var n = 0; }";
    let mut live = Live::new(&program(a, "var all: [A];"));
    live.run("u.all = [A(7)];");
    live.edit(&program(a, ""));
    live.edit(&program("", ""));
    live.edit(&program("", "var all: [B];"));
    assert_eq!(live.show(&["u.all", "u.parked(\"all\")"]), r#"[] [["n": 7]]"#);
}

#[test]
fn container_in_a_cycle_does_not_keep_a_copy_that_failed() {
    let program = |ty| format!("struct N {{ var kids: [{ty}]; }} var a: [{ty}]; var b: [{ty}];");
    let setup = "a.push(N(b)); a.push(5); b.push(N(a));";
    let mut live = Live::new(&program("any"));
    live.run(setup);
    live.edit(&program("N"));
    live.run("b.push(N());");
    live.edit(&program("any"));
    assert_eq!(live.show(&["(b[0] as N).kids.len()"]), "2");
}

#[test]
fn plain_data_includes_what_was_parked_in_it() {
    let program = |variants| format!("enum K {{ {variants} }} {}", unit("var all: [K: int];"));
    let mut live = Live::new(&program("A, B"));
    live.run("u.all = [K.A: 1, K.B: 2];");
    live.edit(&program("A"));
    live.edit(&unit(""));
    assert_eq!(live.show(&["u.parked(\"all\")"]), r#"["A": 1, "B": 2]"#);
}

#[test]
fn class_in_a_waiting_local_returns_however_often_the_task_has_run_without_it() {
    let program = |rat| {
        format!(
            "class Foe {{ }} {rat} async fn show(kind: class<Foe>) {{ while true {{ await next_frame(); print(kind); }} }}"
        )
    };
    let with = program("class Rat extends Foe { }");
    let mut live = Live::new(&with);
    live.run("async show(Rat);");
    live.edit(&program(""));
    for _ in 0..2 {
        assert!(live.vm.step(0.1).is_empty());
        assert_eq!(live.edit(&program("")), "");
    }
    live.edit(&with);
    assert!(live.vm.step(0.1).is_empty());
    assert_eq!(live.take_printed(), ["Foe", "Foe", "Rat"]);
}
