//! Instances of generics across edits.

use crate::live::Live;
use crate::story::Story;

const PAIR: &str = "struct Pair<A, B> { var first: A; var second: B; }";

#[test]
fn one_instance_converts_to_another_field_by_field() {
    let mut story = Story::new(&format!(
        "{PAIR} enum Maybe<T> {{ Nothing, Just(value: T) }}
         var one: Pair<int, string>; var many: [Pair<int, string>]; var maybe: Maybe<int>;"
    ));
    story.run(r#"one = Pair(1, "a"); many = [Pair(2, "b")]; maybe = Maybe.Just(3);"#);
    let report = story.edit_all(&[("<int, string>", "<float, bool>"), ("Maybe<int>", "Maybe<float>")]);
    story.shows(
        &["one", "many", "maybe"],
        "Pair(first: 1.0, second: false) [Pair(first: 2.0, second: false)] Maybe.Just(value: 3.0)",
    );
    story.run("many.push(one);");
    story.undo();
    story.shows(
        &["many", "maybe"],
        r#"[Pair(first: 2, second: "b"), Pair(first: 1, second: "a")] Maybe.Just(value: 3)"#,
    );
    insta::assert_snapshot!(report);
}

#[test]
fn a_pin_is_parked_with_the_field_of_an_instance() {
    let mut story = Story::new(&format!("{PAIR} var one: Pair<int, int> = Pair(1, 1);"));
    story.run("one.first = 5;");
    story.edit("Pair(1, 1)", "Pair(2, 1)");
    story.edit("Pair<int, int> = Pair(2, 1)", r#"Pair<string, int> = Pair("a", 2)"#);
    story.shows(&["one"], r#"Pair(first: "a", second: 2)"#);
    story.edit("var second: B;", "var second: B; var third = 0;");
    story.undo();
    story.undo();
    story.shows(&["one"], "Pair(first: 5, second: 1)");
}

#[test]
fn an_any_gets_back_the_instance_that_it_held() {
    let mut story = Story::new(&format!("{PAIR} var held: any;"));
    story.run("held = Pair(1, 2);");
    story.edit("held: any", "held: Pair<float, int>");
    story.shows(&["held"], "Pair(first: 1.0, second: 2)");
    story.undo();
    story.shows(&["held"], "Pair(first: 1, second: 2)");
}

#[test]
fn a_struct_that_is_made_generic_keeps_its_values() {
    let mut story = Story::new("struct Box { var item: int; } var boxes: [Box];");
    story.run("boxes = [Box(4)];");
    story.edit_all(&[("struct Box { var item: int", "struct Box<T> { var item: T"), ("[Box]", "[Box<int>]")]);
    story.shows(&["boxes"], "[Box(item: 4)]");
    story.undo();
    story.shows(&["boxes"], "[Box(item: 4)]");
}

const POOLS: &str = "class Shot { } class Pool<T> { var free: [T]; fn size() -> int { return free.len(); } }
    fn twice<T>(item: T) -> [T] { return [item, item]; }
    let shots = new Pool<Shot>(free: twice(new Shot())); let numbers = new Pool<int>(free: twice(1));
    let makers = new Pool<[string: fn(int) -> Shot]>();";

#[test]
fn one_edit_to_a_generic_has_one_line() {
    let mut story = Story::new(POOLS);
    let report = story.edit_all(&[
        ("var free: [T];", "var free: [T]; var limit = 8;"),
        ("free.len()", "free.len() + limit"),
        ("[item, item]", "[item]"),
    ]);
    story.shows(&["shots.size()", "numbers.size()", "makers.size()"], "10 10 8");
    insta::assert_snapshot!(format!("{report}\n\n----- restore\n{}", story.restored));
}

#[test]
fn instances_follow_renames_quietly() {
    let mut story = Story::new(POOLS);
    let report = story.edit_all(&[("Shot", "Bolt"), ("class Bolt", r#"@was("Shot") class Bolt"#)]);
    assert!(report.starts_with("Bolt: renamed from Shot\n") && !report.contains("Pool"), "{report}");
    let report = story.edit_all(&[("Pool", "Bin"), ("class Bin", r#"@was("Pool") class Bin"#)]);
    assert!(report.starts_with("Bin: renamed from Pool\n") && report.matches("Bin").count() == 1, "{report}");
    story.shows(&["shots", "shots.size()"], "Bin<Bolt>#2 2");
}

#[test]
fn instances_and_the_prelude_come_and_go_unreported() {
    let mut story = Story::new(&format!("{PAIR} fn same<T>(item: T) -> T {{ return item; }} fn work() {{ }}"));
    let uses = "fn work() { print(same(Pair(1, true))); print([1].filter(|n| n > 0)); }";
    assert_eq!(story.edit("fn work() { }", uses), "work: body changed");
    assert_eq!(story.restored, "");
    assert_eq!(story.undo(), "work: body changed");
    assert_eq!(story.restored, "");
}

#[test]
fn an_instance_lasts_while_a_value_a_closure_or_a_call_needs_it() {
    let uses = r#"held = [Pair(1, "a"), new Box<bool>()]; f = keep(2.5); async show([3]);"#;
    let mut story = Story::new(&format!(
        "{PAIR} class Box<T> {{ var item: T; async fn wait<U>(other: U) {{ await next_frame(); print(other); }} }}
         fn keep<T>(item: T) -> fn() -> string {{ return || string(item); }}
         async fn show<T>(item: T) {{ await new Box<T>().wait(item); }}
         var held: [any]; var f: fn() -> string; fn setup() {{ {uses} }}"
    ));
    story.run("setup();");
    story.edit(uses, "");
    story.edit_all(&[
        ("string(item)", "string(item) + \"!\""),
        ("var second: B;", "var second: B; var third = 0;"),
        ("print(other)", "print([other])"),
    ]);
    story.shows(&["held", "f()"], r#"[Pair(first: 1, second: "a", third: 0), Box<bool>#1] 2.5!"#).frame("[[3]]");
}

#[test]
fn a_library_type_stays_itself_when_the_program_takes_its_name() {
    let mut story = Story::new("var held: any; fn setup() { held = Vec2i(1, 2); } /*own*/");
    story.run("setup();");
    let report = story.edit_all(&[("held = Vec2i(1, 2);", ""), ("/*own*/", "struct Vec2i { var n = 0; }")]);
    assert_eq!(report, "Vec2i: struct added\nsetup: body changed");
    story.shows(&["held is Vec2i", "held == none"], "false false");
    story.undo();
    story.shows(&["held as Vec2i == Vec2i(1, 2)"], "true");
}

#[test]
fn an_instance_from_the_library_follows_the_rename_of_its_argument() {
    let mut story = Story::new("enum Key { A, B } let keys = new Set<Key>(); let queue = new PriorityQueue<Key>();");
    story.run("keys.add(Key.B); queue.push(Key.A, 1.0);");
    let report = story.edit_all(&[("Key", "Kind"), ("enum Kind", r#"@was("Key") enum Kind"#)]);
    story.shows(&["keys.values()", "queue.len()"], "[Kind.B] 1").undo();
    story.shows(&["keys.values()", "queue.len()"], "[Key.B] 1");
    assert!(!report.contains("parked"), "{report}");
}

#[test]
fn a_library_type_that_only_a_value_uses_outlives_a_namesake() {
    let mut story = Story::new("var held: any; fn setup() { held = Vec2i(1, 2); } /*own*/");
    story.run("setup();").edit("held = Vec2i(1, 2);", "");
    story.edit("/*own*/", "struct Vec2i { var x: int; var y: int; }");
    story.shows(&["held is Vec2i", "held"], "false Vec2i(x: 1, y: 2)").undo();
    story.shows(&["held"], "Vec2i(x: 1, y: 2)");
}

const GENERICS: &str = r#"class Box<T> { var item: T; } struct Wrap<T> { var item: T; }
    fn same<T>(item: T) -> T { return item; }
    fn keep<T>(item: T) -> fn() -> string { return || "kept {item}"; }
    async fn show<T>(item: T) { await next_frame(); print(item); }"#;

/// A world whose values need an instance of each of the [`GENERICS`], though its source uses none.
fn holding_instances() -> Story {
    let uses = "held = [new Box<Key>(item: Key.B), Wrap(Key.B)]; f = keep(Key.B); g = same; async show(Key.B);";
    let mut story = Story::new(&format!(
        "enum Key {{ A, B }} {GENERICS} var held: [any]; var f: fn() -> string; var g: fn(Key) -> Key; fn setup() {{ {uses} }}"
    ));
    story.run("setup();").edit(uses, "");
    story
}

#[track_caller]
fn check_instances(story: &mut Story, key: &str) {
    story.shows(&["held", "f()"], &format!("[Box<{key}>#1, Wrap(item: {key}.B)] kept {key}.B"));
    story.shows(&[&format!("(held[0] as (Box<{key}>)).item"), &format!("g({key}.A)")], &format!("{key}.B {key}.A"));
    story.frame(&format!("{key}.B"));
}

#[test]
fn what_is_parked_under_an_instance_follows_the_renames_of_its_argument() {
    for emptied in
        ["/*gone*/", "fn keep<T>(item: T) -> fn() -> string { return none; } fn same<T>(item: T, n: int) { }"]
    {
        let mut story = holding_instances();
        story.edit(GENERICS, emptied);
        story.edit_all(&[("Key", "Kind"), ("enum Kind", r#"@was("Key") enum Kind"#)]);
        story.edit(r#"@was("Key")"#, "");
        story.edit_all(&[("Kind", "Sort"), ("enum Sort", r#"@was("Kind") enum Sort"#)]);
        story.edit(r#"@was("Kind")"#, "");
        story.edit(emptied, GENERICS);
        check_instances(&mut story, "Sort");
    }
}

#[test]
fn reverts_bring_back_what_was_parked_under_an_instance_across_a_rename() {
    let rename = [("Key", "Kind"), ("enum Kind", r#"@was("Key") enum Kind"#)];
    let revert = [(r#"@was("Key") "#, ""), ("Kind", "Key")];
    let (remove, restore) = ([(GENERICS, "/*gone*/")], [("/*gone*/", GENERICS)]);
    for edits in [
        vec![[&rename[..], &remove].concat(), [&revert[..], &restore].concat()],
        vec![rename.to_vec(), remove.to_vec(), [&revert[..], &restore].concat()],
        vec![rename.to_vec(), [&revert[..], &remove].concat(), restore.to_vec()],
        vec![rename.to_vec(), remove.to_vec(), revert.to_vec(), restore.to_vec()],
    ] {
        let mut story = holding_instances();
        for edit in edits {
            story.edit_all(&edit);
        }
        check_instances(&mut story, "Key");
    }
}

#[test]
fn an_instance_that_a_restore_has_parked_returns_with_its_generic() {
    let program = |generics: &str| format!("{generics} var held: any;");
    let mut live = Live::new(&program(GENERICS));
    live.run("held = Wrap(1);");
    let mut restored = Live::new(&program(""));
    restored.restore(&live.save());
    restored.edit(&program(GENERICS));
    assert_eq!(restored.show(&["held"]), "Wrap(item: 1)");
}

#[test]
fn a_generic_method_moves_along_the_class_chain() {
    for (parameters, arguments) in [("", ""), ("<U>", "<bool>")] {
        let methods = "async fn show<T>(x: T) { await next_frame(); print(x); }
            fn keep<T>(x: T) -> fn() -> T { return || x; }";
        let alone = format!("class Ui{parameters} {{ {methods} }}");
        let moved =
            format!("class Panel{parameters} {{ {methods} }} class Ui{parameters} extends Panel{parameters} {{ }}");
        for (before, after) in [(&alone, &moved), (&moved, &alone)] {
            let mut story = Story::new(&format!("{before} var f: fn() -> int;"));
            story.run(&format!("let ui = new Ui{arguments}(); async ui.show(3); f = ui.keep(4);"));
            story.edit(before, after);
            story.shows(&["f()"], "4").frame("3");
        }
    }
}

#[test]
fn a_closure_follows_the_static_function_of_a_generic_class_to_its_parent() {
    let method = "static fn keep(x: T) -> fn() -> T { return || x; }";
    let mut story = Story::new(&format!("class Box<T> {{ {method} }} var f: fn() -> int;"));
    story.run("f = Box.keep(4);");
    story.edit("class Box<T> {", "class Box<T> extends Base<T> { } class Base<T> {");
    story.shows(&["f()"], "4");
}

#[test]
fn an_instance_that_was_out_of_bounds_returns_when_a_rename_is_undone() {
    let mut story = Story::new("struct Key { var n = 0; } var held: any;");
    story.run("let keys = new Set<Key>(); keys.add(Key(1)); held = keys;");
    story.edit("var n = 0;", "var n = 0; var x = 0.5;");
    story.edit_all(&[("struct Key", r#"@was("Key") struct Kind"#), ("var x = 0.5;", "")]);
    story.shows(&["held"], "Set<Kind>#1").undo();
    story.undo();
    story.shows(&["held"], "Set<Key>#1").shows(&["(held as (Set<Key>)).values()"], "[Key(n: 1)]");
}

#[test]
fn a_refused_save_that_needs_another_instance_leaves_former_names_alone() {
    let program = |key: &str, hp: &str| format!("{PAIR} {key} class Unit {{ {hp} }} var unit: Unit; var held: any;");
    let mut other = Live::new(&program("enum Key { A }", ""));
    other.run("held = Pair(1, 2);");
    let damaged = other.save().replace("\"second\":2", "\"second\":3");

    let mut live = Live::new(&program("enum Key { A }", "var hp = 1;"));
    live.run("unit = new Unit(hp: 5);");
    live.edit(&program("@was(\"Key\") enum Kind { A }", ""));
    live.run("unit = none;");
    live.vm.collect_garbage();
    let before = live.save();
    assert!(before.contains("former_names"));
    assert!(live.vm.restore(damaged.as_bytes()).is_err());
    assert_eq!(live.save(), before);
}
