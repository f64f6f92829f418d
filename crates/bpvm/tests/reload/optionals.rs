//! Optionals across edits.

use crate::story::Story;

#[test]
fn a_value_becomes_optional_and_back() {
    let mut story = Story::new("struct Slot { var at: int = 1; } var n: int = 1; var slot: Slot; var kept: Slot;");
    story.run("n = 5; slot.at = 6; kept.at = 7;");
    story.edit_all(&[(": int", ": float?"), ("kept: Slot", "kept: Slot?"), ("= 1;", "= 1.0;")]);
    story.shows(&["n", "slot", "kept"], "5.0 Slot(at: 6.0) Slot(at: 7.0)");
    story.undo();
    story.shows(&["n", "slot", "kept"], "5 Slot(at: 6) Slot(at: 7)");
}

#[test]
fn none_is_parked_where_a_value_is_needed() {
    let mut story = Story::new("struct Slot { var at: int? = 1; } var n: int? = 2; var slots = [Slot(), Slot()];");
    story.run("n = none; slots[1].at = none;");
    let report = story.edit("int?", "int");
    story.shows(&["n", "slots"], "2 [Slot(at: 1), Slot(at: 1)]");
    story.undo();
    story.shows(&["n", "slots"], "none [Slot(at: 1), Slot(at: none)]");
    insta::assert_snapshot!(report);
}

#[test]
fn containers_convert_element_by_element() {
    let mut story = Story::new("var list: [int?]; var alias: [int?]; var table: [string: int?]; var grid: [[int?]];");
    story.run(r#"list = [1, none, 3]; alias = list; table = ["a": none, "b": 2]; grid = [[none, 4]];"#);
    story.edit("int?", "float");
    story.shows(&["list", "table", "grid"], r#"[1.0, 0.0, 3.0] ["a": 0.0, "b": 2.0] [[0.0, 4.0]]"#);
    story.run(r#"list.insert(0, 9.0); table["c"] = 5.0;"#);
    story.undo();
    story.shows(&["alias", "table", "grid"], r#"[9, 1, none, 3] ["a": none, "b": 2, "c": 5] [[none, 4]]"#);
}

#[test]
fn an_array_of_none_does_not_pass_for_one_of_any_other_type() {
    let mut story = Story::new("var list: [int?];");
    story.run("list = [none, none];");
    story.edit("int?", "string");
    story.shows(&["list"], "[]");
    story.undo();
    story.shows(&["list"], "[none, none]");
}

#[test]
fn an_array_that_becomes_optional_is_still_shared() {
    let mut story = Story::new("var one: [int]; var other: [int];");
    story.run("one.push(1); other = one;");
    story.edit("other: [int]", "other: [int]?");
    story.run("one.push(2);").shows(&["other"], "[1, 2]");
}

#[test]
fn what_an_optional_holds_follows_edits_to_its_type() {
    let mut story =
        Story::new("enum Mood { Calm, Angry } struct Tree { var mood: Mood?; var twigs: [Tree?]; } var tree: Tree?;");
    story.run("tree = Tree(Mood.Angry, [none, Tree(Mood.Calm, [])]);");
    story.edit("Calm, Angry", "Happy, Calm");
    story.shows(&["tree"], "Tree(mood: none, twigs: [none, Tree(mood: Mood.Calm, twigs: [])])");
    story.undo();
    story.shows(&["tree?.mood"], "Mood.Angry");
}

#[test]
fn a_waiting_call_stalls_for_a_local_that_is_none() {
    let mut story = Story::new(
        "fn find(n: int) -> int? { if n > 0 { return n; } return none; }
         async fn work(n: int) { let found: int? = find(n); await next_frame(); print(found); }",
    );
    story.run("async work(0); async work(4);");
    story.edit("found: int? = find(n)", "found: int = find(n) ?? 1");
    story.frame("4");
    story.undo();
    story.frame("none");
}

#[test]
fn a_wait_that_is_under_way_gives_its_result_to_an_optional() {
    let mut story = Story::new(
        "class Bell { event rang(n: int); } let bell = new Bell();
         async fn count() -> int { await next_frame(); return 3; }
         async fn guess() -> float? { return none; }
         async fn work() { let n = await count(); print(n); }
         async fn listen() { let n = await bell.rang; print(n); }",
    );
    story.run("async work(); async listen();");
    story.edit_all(&[("await count()", "await guess()"), ("(n: int)", "(n: int?)")]);
    story.frame("3.0").prints("bell.rang.emit(none);", "none");
}
