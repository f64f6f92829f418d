//! Which closure of an edited program a live one becomes.

use bpvm::{Vm, internal};
use bpvm_session::Session;

use crate::live::Live;
use crate::story::Story;

/// A program whose `setup()` has run some statements, which may `add` closures to the list that `said()` calls.
pub fn adding(statements: &str) -> Story {
    let mut story = Story::new(&format!(
        r#"var all: [fn() -> string];
        fn add(f: fn() -> string) {{ all.push(f); }}
        fn said() -> string {{ var words: [string]; for f in all {{ words.push(f?.() ?? "-"); }} return words.join(" "); }}
        fn setup() {{ {statements} }}"#
    ));
    story.run("setup();");
    story
}

#[test]
fn a_closure_runs_its_edited_body_however_much_has_changed() {
    let mut story = Story::new("fn make() -> fn() -> int { return || 1; } var f = make();");
    let long = "|| -> int { var sum = 0; for i in 0..4 { sum += i * i; } return sum; }";
    assert_eq!(story.edit("|| 1", long), "make: body changed");
    story.shows(&["f()"], "14");
    story.edit(long, "|| [7].len() + 1");
    story.shows(&["f()"], "2");
}

#[test]
fn closures_follow_their_statements() {
    let mut story = adding(r#"add(|| "a"); add(|| "b" + "c");"#);
    story.edit(r#"add(|| "a"); add(|| "b" + "c");"#, r#"add(|| "new"); add(|| "a"); print(1); add(|| "b" + "d");"#);
    story.shows(&["said()"], "a bd");
    story.edit_all(&[(r#"add(|| "a");"#, ""), (r#""d");"#, r#""d"); let moved = || "a"; add(moved);"#)]);
    story.shows(&["said()"], "a bd");
    story.undo();
    story.undo();
    story.shows(&["said()"], "a bc");
}

#[test]
fn within_a_statement_they_pair_by_text_then_key_then_position() {
    let mut story = Story::new(
        r#"@state let table: [string: fn() -> int] = ["a": || 1, "b": || 2, "c": || 3];
           @state let list: [fn() -> int] = [|| 1, || 2, || 3];"#,
    );
    let report = story.edit_all(&[
        (r#""a": || 1, "b": || 2, "c": || 3"#, r#""new": || 0, "c": || 30, "d": || 2, "a": || 10"#),
        ("[|| 1, || 2, || 3]", "[|| 3, || 10, || 20]"),
    ]);
    let shown = [r#"table["a"]()"#, r#"table["b"]()"#, r#"table["c"]()"#, "list[0]()", "list[1]()", "list[2]()"];
    story.shows(&shown, "10 2 30 10 20 3");
    assert!(!report.contains("parked"), "{report}");
    story.edit("[|| 3, || 10, || 20]", "[|| 3, || 11]");
    story.shows(&["list[0] == none", "list[1] == none", "list[2]()"], "true true 3");
    story.undo();
    story.undo();
    story.shows(&shown, "1 2 3 1 2 3");
}

#[test]
fn the_rows_of_a_table_are_told_apart_by_their_names() {
    let (fire, ice) = (r#"Skill("fire", |x| x * 2)"#, r#"Skill("ice", |x| x + 100)"#);
    let mut story = Story::new(&format!(
        "struct Skill {{ var name: string; var cast: fn(int) -> int; }} @state let skills = [{fire}, {ice}];"
    ));
    let (rows, casts) = (format!("{fire}, {ice}"), ["skills[0].cast?.(5)", "skills[1].cast?.(5)"]);
    let edits = [
        (r#"Skill("ice", |x| x + 200), Skill("fire", |x| x * 3)"#, "15 205"),
        (r#"Skill("flame", |x| x * 4), Skill("ice", |x| x + 100)"#, "20 105"),
        (r#"Skill("ice", |x| x + 100), Skill("rock", |x| -x)"#, "none 105"),
    ];
    for (edited, expected) in edits {
        story.edit(&rows, edited);
        story.shows(&casts, expected);
        story.undo();
        story.shows(&casts, "10 105");
    }
}

#[test]
fn the_arms_of_a_match_are_told_apart_by_their_patterns() {
    let mut story = adding(r#"for k in 0..3 { add(match k { 0 => || "zero", 1 => || "one", _ => || "many" }); }"#);
    story.edit(r#"0 => || "zero", 1 => || "one""#, r#"1 => || "one!", 0 => || "zero!""#);
    story.shows(&["said()"], "zero! one! many");
}

#[test]
fn an_async_handler_that_gains_a_result_is_parked() {
    let mut story = Story::new(
        "class Bell { event rang(); } let bell = new Bell(); var heard = 0; async fn hear() { heard += 1; }",
    );
    story.run("bell.rang.bind(hear);");
    let report = story.edit("hear() { heard += 1; }", "hear() -> int { heard += 1; return 1; }");
    assert!(report.contains("parked"), "{report}");
    story.run("bell.rang.emit();");
    story.undo();
    story.run("bell.rang.emit();");
    story.shows(&["heard"], "1");
}

#[test]
fn a_closure_of_an_instance_follows_the_undoing_of_its_argument_s_rename() {
    let mut story = Story::new(
        r#"enum Kind { A, B } fn keep<T>(it: T) -> fn() -> string { return || "{it}"; }
        var held: fn() -> string; fn setup() { held = keep(Kind.B); }"#,
    );
    story.run("setup();");
    story.edit("held = keep(Kind.B);", "");
    story.edit("enum Kind", r#"@was("Kind") enum Sort"#);
    story.shows(&["held()"], "Sort.B");
    story.undo();
    story.shows(&["held()"], "Kind.B");
}

#[test]
fn one_without_a_pair_is_parked_and_reported_until_it_has_one() {
    let mut story = adding(r#"let name = "x" + string(all.len()); add(|| name); add(|| "other");"#);
    let removed = story.edit("add(|| name);", "");
    story.shows(&["said()"], "- other");
    let unrelated = story.edit("other", "another");
    story.edit("fn setup", r#"@was("setup") fn begin"#);
    story.edit(r#"@was("setup") "#, "");
    let returned = story.edit(r#"add(|| "another");"#, r#"add(|| name + "!"); add(|| "another");"#);
    story.shows(&["said()"], "x0! another");
    insta::assert_snapshot!([removed, unrelated, returned].join("\n-----\n"));
}

#[test]
fn a_removed_closure_does_not_return_as_another_that_has_been_edited() {
    let mut story = adding(r#"add(|| "one"); add(|| "two");"#);
    story.edit(r#"add(|| "one");"#, "");
    for (from, to) in [("two", "once"), ("once", "once more")] {
        story.edit(from, to);
        story.shows(&["said()"], &format!("- {to}"));
    }
    story.edit("fn setup() {", r#"fn setup() { add(|| "one");"#);
    story.shows(&["said()"], "one once more");
}

#[test]
fn a_closure_keeps_its_identity_and_its_place_among_handlers() {
    let mut story = Story::new(
        r#"class Bell { event rang(); fn ring() { rang.emit(); } }
        let bell = new Bell(); var first: fn(); var held: any;
        fn setup() { first = || print("first"); held = first; bell.rang.bind(first); bell.rang.bind(|| print("second")); }"#,
    );
    story.run("setup();");
    story.edit("fn setup() {", "fn setup() { let unused = |n: int| n;");
    story.prints("bell.ring(); print(held as fn() == first);", "first second true");
    story.edit(r#"first = || print("first");"#, "");
    story.prints("bell.ring();", "second");
    story.undo();
    story.prints("bell.ring(); bell.rang.unbind(first); bell.ring();", "first second second");
}

#[test]
fn nested_closures_pair_level_by_level() {
    let mut story = adding(
        r#"let outer = string(all.len());
           let make = |inner: string| -> fn() -> string { return || outer + inner; };
           add(make("a")); add(make("b"));"#,
    );
    story.edit_all(&[
        ("let outer", "let first = || 0; let outer"),
        ("{ return ||", "{ let other = || 1; return || \"<\" +"),
    ]);
    story.shows(&["said()"], "<0a <0b");
    story.edit("outer", "prefix");
    story.edit("inner", "word");
    story.shows(&["said()"], "<0a <0b");
}

#[test]
fn closures_follow_the_renames_and_moves_of_what_they_are_in() {
    let mut story = Story::new(
        "class Base { var hp = 3; }
         class Unit extends Base { var ask: fn() -> int = || hp; fn make() -> fn() -> int { return || hp * 2; } }
         let unit = new Unit(); var made = unit.make(); let top: fn() -> int = || 5;",
    );
    let report = story.edit_all(&[("|| hp;", "|| hp + 1;"), ("|| 5", "|| 6")]);
    assert_eq!(report, "Unit.ask: closure changed\ntop: closure changed");
    story.edit_all(&[
        ("class Unit", r#"@was("Unit") class Hero"#),
        ("new Unit", "new Hero"),
        ("var ask", r#"@was("ask") var query"#),
        ("fn make", r#"@was("make") fn build"#),
        ("unit.make", "unit.build"),
        ("let top", r#"@was("top") let best"#),
    ]);
    story.shows(&["unit.query()", "made()", "best()"], "4 6 6");
    story.undo();
    let method = "fn make() -> fn() -> int { return || hp * 2; }";
    story.edit_all(&[(method, ""), ("var hp = 3;", &format!("var hp = 3; {method}"))]);
    story.shows(&["unit.ask()", "made()"], "4 6");
}

#[test]
fn a_closure_whose_type_no_longer_fits_is_parked() {
    let mut story =
        Story::new("struct Hit { var by = 1; } var f: fn(Hit) -> int; fn setup() { f = |hit| hit.by; } var kept: any;");
    story.run("setup(); kept = f;");
    story.edit("var by = 1;", "var at = 0.5; var by = 1;");
    story.shows(&["f(Hit(by: 4))"], "4");
    story.edit_all(&[("fn(Hit) -> int", "fn(Hit) -> float"), ("hit.by", "hit.at")]);
    story.shows(&["f == none", "kept"], "true none");
    story.undo();
    story.shows(&["f(Hit(by: 5))", "kept as fn(Hit) -> int == f"], "5 true");
}

#[test]
fn an_edit_to_a_closure_calls_on_reloaded_of_its_class() {
    let program = r#"class Unit { fn make() -> fn() -> int { return || 1; } fn pick<T>(it: T) -> T { return it; }
        override fn on_reloaded() { print("reloaded"); } } let unit = new Unit(); let n = unit.pick(1);"#;
    let mut live = Live::new(program);
    let program = program.replace("|| 1", "|| 2");
    assert_eq!(live.edit(&program), "Unit.make: body changed");
    assert_eq!(live.edit(&program.replace("return it;", "print(it); return it;")), "Unit.pick: body changed");
    assert_eq!(live.take_printed(), ["reloaded", "reloaded"]);
}

#[test]
fn an_edit_to_a_body_alone_visits_nothing() {
    let program =
        "class Unit { } let units = [new Unit()]; async fn idle() { await delay(9.0); } let task = async idle();
        fn make(step: int) -> fn() -> int { var n = 0; return || -> int { n += step; return n; }; } let f = make(1);";
    let mut live = Live::new(program);
    let before = internal::reload_work(&live.vm);
    live.vm.load_source(crate::live::PROGRAM, &program.replace("n += step", "n += step * 10")).unwrap();
    assert_eq!(internal::reload_work(&live.vm), before);
    assert_eq!(live.show(&["f()"]), "10");
}

#[test]
fn long_chains_and_circles_of_closures_are_saved_and_converted() {
    let mut story = Story::new(
        "var head: fn() -> any; var fact: fn(int) -> int;
         fn link(rest: fn() -> any) -> fn() -> any { return || -> any { return rest; }; }
         fn setup() {
             for _ in 0..5000 { head = link(head); }
             var own: fn(int) -> int;
             own = |n: int| -> int { if n < 2 { return 1; } return n * own(n - 1); };
             fact = own;
         }
         fn length() -> int { var n = 0; var at: any = head; while at != none { n += 1; at = (at as fn() -> any)(); } return n; }",
    );
    story.run("setup();");
    story.edit_all(&[("{ return || ->", "{ let other = || 0; return || ->"), ("var own", "let other = || 0; var own")]);
    story.shows(&["length()", "fact(4)"], "5000 24");
}

#[test]
fn a_closure_that_the_host_holds_follows_edits() {
    let program = "fn make(n: int) -> fn() -> int { return || n + 1; }";
    let mut live = Live::new(program);
    let held: bpvm::FunctionValue = live.vm.call_function("make", (2,)).unwrap();
    live.edit(&program.replace("return || n + 1", "let other = || 0; return || n + 10"));
    assert_eq!(held.call::<i64>(&mut live.vm, ()).unwrap(), 12);
}

#[test]
fn a_closure_that_was_typed_at_the_repl_pairs_only_with_the_same_text() {
    let typed = |inputs: &[&str]| {
        let (mut vm, mut session) = (Vm::builder().build().unwrap(), Session::default());
        for input in inputs {
            let (_, pending) = session.enter(&mut vm, input, 1).unwrap();
            session.run(&mut vm, pending).unwrap();
        }
        (vm, session)
    };
    let mut save = Vec::new();
    typed(&["var f = || 1;"]).0.save(&mut save).unwrap();
    for (second, expected) in [("var f: fn() -> int;", None), ("var f = || 1;", Some(1))] {
        let (mut vm, mut session) = typed(&["let g = || 2;", second]);
        session.restore(&mut vm, &mut &save[..]).unwrap();
        let restored: Option<bpvm::FunctionValue> = vm.global("f").unwrap();
        assert_eq!(restored.map(|f| f.call::<i64>(&mut vm, ()).unwrap()), expected);
    }
}

#[test]
fn a_closure_follows_its_maker_into_a_new_base_class_and_back() {
    for (kind, receiver) in [("fn", "new Npc()"), ("static fn", "Npc")] {
        let members = format!("{{ {kind} make() -> fn() -> int {{ return || 7; }} }}");
        let mut story = Story::new(&format!("class Npc {members} let made = {receiver}.make();"));
        story.edit(&format!("class Npc {members}"), &format!("class Mob {members} class Npc extends Mob {{ }}"));
        story.shows(&["made()"], "7").undo();
        story.shows(&["made()"], "7");
    }
}

#[test]
fn members_that_go_to_a_new_base_class_are_reported_as_moved() {
    let mut story = Story::new("class Npc { var mood = 0; }");
    let report = story.edit("class Npc { var mood = 0; }", "class Mob { var mood = 0; } class Npc extends Mob { }");
    assert_eq!(report, "Mob: class added\nNpc: parent Object -> Mob\nNpc.mood: moved to Mob");
    assert_eq!(story.undo(), "Mob: class removed\nNpc: parent Mob -> Object\nNpc.mood: moved from Mob");
}

#[test]
fn a_closure_whose_maker_seems_renamed_asks_for_a_mark() {
    let mut story = Story::new("fn make() -> fn() -> int { return || 7; } let made = make();");
    let report = story.edit("make()", "build()");
    assert!(report.contains(r#"has lost its function, which needs `@was("make")` if it was renamed"#), "{report}");
    story.edit("fn build", r#"@was("make") fn build"#);
    story.shows(&["made()"], "7");
}

#[test]
fn a_closure_that_is_parked_as_its_method_moves_returns_with_its_text() {
    let (plain, needy) = ("return || 7;", "let z = frame(); return || 7 + z;");
    for (from, to) in [("/*ui*/", "/*panel*/"), ("/*panel*/", "/*ui*/")] {
        let method = |body: &str| format!("fn make() -> fn() -> int {{ {body} }}");
        let program = "class Panel { /*panel*/ } class Ui extends Panel { /*ui*/ } var f: fn() -> int;";
        let mut story = Story::new(&program.replace(from, &method(plain)));
        story.run("f = new Ui().make();").edit_all(&[(&method(plain), ""), (to, &method(needy))]);
        story.shows(&["f == none"], "true").edit(needy, plain);
        story.shows(&["f()"], "7");
    }
}

#[test]
fn what_is_parked_under_a_static_member_follows_the_rename_of_its_class() {
    let members = "static var count = 0; static fn make() -> fn() -> int { return || 7; }
        static async fn wait() { await next_frame(); print(1); }";
    let mut story = Story::new(&format!("class Wolf {{ {members} }} var f: fn() -> int; var g: fn() -> fn() -> int;"));
    story.run("f = Wolf.make(); g = Wolf.make; Wolf.count = 5; async Wolf.wait();");
    story.edit_all(&[(members, "/*members*/"), ("class Wolf", r#"@was("Wolf") class Hound"#)]);
    story.edit(r#"@was("Wolf")"#, "");
    story.edit("/*members*/", members);
    story.shows(&["f()", "g()()", "Hound.count"], "7 7 5").frame("1");
}
