//! Calls that wait in the arms of a `match`, and closures that are made there.

use crate::story::Story;

const ACTS: &str = "enum Act { Hurt(n: int), Heal(n: int), Rest, Flee }";

/// A block that waits for a frame, and then prints a word.
fn waits(word: &str) -> String {
    format!(r#"{{ await next_frame(); print("{word}"); }}"#)
}

/// Starts a call with a value, replaces the arms, and checks what the call prints. One that stalls must be revived by the
/// undo, and then print `old`. In the arms, `<word>` stands for a block that [`waits`].
#[track_caller]
fn check((ty, value): (&str, &str), before: &str, after: &str, expected: Option<&str>) {
    let expand = |arms: &str| {
        ["old", "new", "other"]
            .iter()
            .fold(arms.to_owned(), |arms, word| arms.replace(&format!("<{word}>"), &waits(word)))
    };
    let (before, after) = (expand(before), expand(after));
    let mut story = Story::new(&format!("{ACTS} const LOW = 1; async fn act(a: {ty}) {{ match a {{ {before} }} }}"));
    story.run(&format!("async act({value});"));
    let report = story.edit(&before, &after);
    assert_eq!(report.contains("1 task stalled"), expected.is_none(), "{after}\n{report}");
    story.frame(expected.unwrap_or(""));
    if expected.is_none() {
        story.undo();
        story.frame("old");
    }
}

#[test]
fn a_call_stays_with_its_variant_when_its_arm_is_copied_and_edited() {
    let (heal, before) = (("Act", "Act.Heal(3)"), "Act.Heal(n) => <old> _ => { }");
    for head in ["Act.Heal(n)", "Act.Heal(n) if n > 0", "Act.Heal(_)", "Act.Heal | Act.Rest"] {
        check(heal, before, &format!("Act.Hurt(n) => <old> {head} => <new> _ => {{ }}"), Some("new"));
        check(heal, before, &format!("{head} => <new> Act.Hurt(n) => <old> _ => {{ }}"), Some("new"));
    }
}

#[test]
fn a_call_stays_with_its_values() {
    check(("int", "2"), "1..5 => <old> _ => { }", "-5..0 => <old> 1..=5 => <new> _ => { }", Some("new"));
    check(("int", "1"), "1 => <old> _ => { }", "2 => <old> LOW => <new> _ => { }", Some("new"));
    check(
        ("int", "6"),
        "0..5 => <other> 5..9 => <old> _ => { }",
        "0..7 => <other> 7..9 => <old> _ => { }",
        Some("old"),
    );
    check(("string", r#""a""#), r#""a" => <old> _ => { }"#, r#""b" => <old> "a" | "c" => <new> _ => { }"#, Some("new"));
    check(("bool", "true"), "true => <old> false => <other>", "false => <old> true => <new>", Some("new"));
    check(("int?", "none"), "none => <old> _ => { }", "0 => <old> none | 1 => <new> _ => { }", Some("new"));
    check(("Act", "Act.Rest"), "Act.Heal => { } _ => <old>", "Act.Heal => <old> _ => <new>", Some("new"));
}

#[test]
fn a_call_stalls_if_its_arm_is_gone_or_split() {
    let (rest, before) = (("Act", "Act.Rest"), "Act.Rest => <old> _ => { }");
    check(rest, before, "Act.Flee => <old> _ => { }", None);
    check(rest, before, "Act.Flee => <new> _ => { }", None);
    check(rest, before, "Act.Flee => <old> _ => <new>", None);
    check(rest, before, "Act.Flee => { match frame() { 0 => { } _ => <old> } } _ => { }", None);
    check(rest, "Act.Flee | Act.Rest => <old> _ => { }", "Act.Flee => <old> Act.Rest => <new> _ => { }", None);
    check(
        rest,
        "Act.Hurt | Act.Heal => { } _ => <old>",
        "Act.Hurt | Act.Heal => { } Act.Flee => <old> Act.Rest => <new>",
        None,
    );
    check(("int", "7"), "0..10 => <old> _ => { }", "0..5 => <old> 5..10 => <new> _ => { }", None);
    check(("int", "1"), "1 => <old> _ => { }", "2 => <old> _ => { }", None);
}

#[test]
fn an_arm_follows_its_constant_and_the_renames_of_its_variant() {
    let mut story = Story::new(&format!(
        "enum Act {{ Rest, Flee }} const LOW = 1;
         async fn act(a: Act, n: int) {{ match a {{ Act.Rest => {{ match n {{ LOW => {} _ => {{ }} }} }} _ => {{ }} }} }}",
        waits("rest")
    ));
    story.run("async act(Act.Rest, 1);");
    let report =
        story.edit_all(&[("LOW = 1", "LOW = 2"), ("Act.Rest", "Act.Nap"), ("{ Rest", r#"{ @was("Rest") Nap"#)]);
    assert!(!report.contains("stalled"), "{report}");
    assert!(!story.edit(r#"@was("Rest") "#, "").contains("stalled"));
    assert!(story.edit("Nap", "Doze").contains("1 task stalled"));
    story.edit("{ Doze", r#"{ @was("Nap") Doze"#);
    story.frame("rest");
}

#[test]
fn a_copied_arm_does_not_take_a_closure() {
    let arm = "Act.Heal(n) => { return || n + 1; }";
    for head in ["Act.Heal(n)", "Act.Heal(n) if n > 0"] {
        let mut story = Story::new(&format!(
            "{ACTS} var f: fn() -> int; fn act(a: Act) -> fn() -> int {{ match a {{ {arm} _ => {{ return none; }} }} }}"
        ));
        story.run("f = act(Act.Heal(3));");
        story.edit(arm, &format!("Act.Hurt(n) => {{ return || n + 1; }} {head} => {{ return || n * 2; }}"));
        story.shows(&["f()"], "6").undo();
        story.shows(&["f()"], "4");
    }
}
