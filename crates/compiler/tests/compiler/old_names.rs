//! Which names `@was` takes.

use crate::host::{compile_text, program, rendered};

/// The source must have one error, whose report has this text.
#[track_caller]
fn refuses(source: &str, text: &str) {
    let compilation = compile_text(source);
    let report = rendered(&compilation);
    assert!(compilation.diagnostics.len() == 1 && report.contains(text), "{source}\n{report}");
}

/// Two declarations of each kind, `a` and `b`, with `A` and `B` where their attributes go.
const PAIRS: [&str; 13] = [
    "class C { A var a = 1; B var b = 1; }",
    "class C { A var a = 1; } class D extends C { B var b = 1; } class E extends D { @was(\"b\") var c = 1; }",
    "class C { B var b = 1; } class D extends C { A var a = 1; }",
    "class C { A event a(); B event b(); }",
    "class C { A fn a() { } } class D extends C { override fn a() { } B fn b() { } }",
    "struct S { A var a = 1; B var b = 1; }",
    "enum E { A a, B b }",
    "A var a = 1; B var b = 1;",
    "A class a { } B class b { }",
    "A struct a { } B struct b { }",
    "A enum a { X } B enum b { X }",
    "A interface a { } B interface b { }",
    "A fn a() { } B fn b() { }",
];

fn marked(pair: &str, of_a: &str, of_b: &str) -> String {
    pair.replace("A ", &format!("@was(\"{of_a}\") ")).replace("B ", &format!("@was(\"{of_b}\") "))
}

#[test]
fn an_old_name_may_be_declared_again() {
    for pair in PAIRS {
        let compilation = compile_text(&marked(pair, "b", "older"));
        assert_eq!(rendered(&compilation), "", "{pair}");
    }
}

#[test]
fn a_swap_is_refused() {
    for pair in PAIRS {
        refuses(&marked(pair, "b", "a"), "through a fresh name");
    }
}

#[test]
fn any_cycle_is_refused() {
    refuses(r#"@was("a") var a = 1;"#, "its own name");
    refuses(r#"@was("x", "b") var a = 1; @was("c") var b = 1; @was("a", "y") var c = 1;"#, "a -> b -> c -> a");
    refuses(
        r#"struct S { @was("owner.xp") var xp = 0; } class C { @was("s.xp") var xp = 0; var s: S; }"#,
        "xp -> s.xp -> xp",
    );
    refuses(
        r#"class P extends Component { @was("owner.b") var a = 0; } class C { component p: P; @was("p.a") var b = 0; }"#,
        "b -> p.a -> b",
    );
}

#[test]
fn names_in_different_scopes_are_no_cycle() {
    let source = r#"class C { } class D extends C { @was("b") var a = 1; } class E extends C { @was("a") var b = 1; }"#;
    assert_eq!(rendered(&compile_text(source)), "");
}

#[test]
fn paths_are_kept_as_written() {
    let program = program(
        r#"class Hero { @was("stats.xp", "gone.inner.xp") var xp = 0; }
           class Bag extends Component { @was("owner.gold") var gold = 0; }
           struct Stats { @was("owner.level") var level = 0; }
           @was("settings.volume") var volume = 1;"#,
    );
    let class = |name| program.classes.iter().find(|class| &*class.symbol.name == name).unwrap();
    assert_eq!(class("Hero").properties[0].annotations.was, ["stats.xp".into(), "gone.inner.xp".into()]);
    assert_eq!(class("Bag").properties[0].annotations.was, ["owner.gold".into()]);
    assert_eq!(program.structs[0].fields[0].annotations.was, ["owner.level".into()]);
    assert_eq!(program.globals[0].annotations.was, ["settings.volume".into()]);
}

#[test]
fn other_paths_on_members_are_refused() {
    for (source, path) in [
        ("class C { @ fn f() { } }", "a.b"),
        ("class C { @ event e(); }", "a.b"),
        ("class P extends Component { } class C { @ component p: P; }", "a.b"),
        ("interface I { @ fn f(); }", "a.b"),
        ("enum E { @ X }", "E.Y"),
        ("struct S { @ var x = 0; }", "inner.x"),
        ("struct S { @ var x = 0; }", "owner.a.x"),
        ("class P extends Component { @ var x = 0; }", "owner.a.x"),
        ("class C { @ var x = 0; }", "owner.x"),
        ("class C { @ var x = 0; }", "a..x"),
        ("class C { @ var x = 0; }", ".x"),
        ("class C { @ var x = 0; }", "a. x"),
        ("struct S { @ var x = 0; }", "owner."),
    ] {
        refuses(&source.replace('@', &format!("@was(\"{path}\")")), &format!("`{path}` cannot be the old name"));
    }
}

#[test]
fn a_path_begins_with_what_could_have_held_the_value() {
    refuses(r#"class Hero { @was("Hero.hp") var health = 1; }"#, "a path begins with");
    refuses(r#"class Hero { var level = 1; @was("level.xp") var xp = 1; }"#, "a path begins with");
    assert_eq!(rendered(&compile_text(r#"class Hero { @was("gone.xp") var xp = 1; }"#)), "");
}
