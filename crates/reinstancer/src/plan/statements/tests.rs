use std::cell::Cell;

use super::*;

/// Statements are separated by `;`, and each has a `>` before it for every block that it is in.
fn body(text: &str) -> Vec<Statement> {
    let statement = |line: &str| {
        let text = line.trim().trim_start_matches('>');
        let kind = match text.split([' ', '(']).collect::<Vec<_>>()[..] {
            ["await", "delay", ..] => DELAY,
            ["await", ..] => StatementKind::Await(AwaitKind::Call),
            ["if", ..] => StatementKind::If,
            ["while", ..] => StatementKind::While,
            ["match", ..] => StatementKind::Match,
            ["case", ..] => StatementKind::Arm,
            _ => StatementKind::Simple,
        };
        let (declares, cases) = Default::default();
        Statement { kind, text: text.into(), depth: line.trim().len() - text.len(), declares, cases }
    };
    text.split(';').map(statement).collect()
}

/// The counterpart of each old statement, or `-`. The function `old` has been renamed to `new`.
fn paired(old: &str, new: &str) -> String {
    let (old, new) = (body(old), body(new));
    let pairing = Pairing::new(&old, &new, &|old, new| (old, new) == ("old", "new"));
    let counterparts = (0..old.len()).map(|at| pairing.counterpart(at).map_or("-".into(), |new| new.to_string()));
    counterparts.collect::<Vec<_>>().join(" ")
}

#[test]
fn unchanged_statements_pair_before_edited_ones() {
    assert_eq!(paired("await a(1); x()", "await a(2); await a(1); x()"), "1 2");
    assert_eq!(paired("a(); b(1); c(); d()", "d(); a(); b(2); c()"), "1 2 3 0");
}

#[test]
fn an_edited_statement_pairs_only_within_its_stretch() {
    assert_eq!(paired("await say(a); x(); y()", "x(); y(); await say(b)"), "- 0 1");
    assert_eq!(paired("await a(1); x(); await a(2)", "await a(3); x()"), "0 1 -");
}

#[test]
fn an_edited_statement_needs_its_callee_or_half_its_tokens() {
    assert_eq!(paired("f(a, b, c)", "f(x)"), "0");
    assert_eq!(paired("f(a, b, c)", "g(a, b)"), "0");
    assert_eq!(paired("f(a, b, c)", "g(a)"), "-");
    assert_eq!(paired("old(a, b, c)", "new(x)"), "0");
    assert_eq!(paired("await delay(a)", "await f(a)"), "-");
}

#[test]
fn the_most_alike_pair_first() {
    assert_eq!(paired("f(a, 1); f(b, 2)", "f(b, 3)"), "- 0");
    assert_eq!(paired(r#"say("Hello"); say("Goodbye")"#, r#"say("Goodbye!")"#), "- 0");
    assert_eq!(paired("await old()", "await other(); await new()"), "1");
}

#[test]
fn like_statements_are_told_apart_by_their_blocks() {
    assert_eq!(paired("if c; >await f(); await f()", "if c; await f()"), "0 - 1");
    assert_eq!(paired("if c; >await f(); >x(); if c; >await f(); >y()", "if c; >await f(); >y(); >z()"), "- - - 0 1 2");
    assert_eq!(
        paired("match m; >case a; >>f(1); >case b; >>f(1)", "match m; >case b; >>f(1); >case a; >>f(2)"),
        "0 3 4 1 2"
    );
}

#[test]
fn statements_are_followed_into_and_out_of_blocks() {
    assert_eq!(paired("t(); await f(); t(); u()", "if c; >t(); >await f(); t(); v()"), "1 2 3 -");
    assert_eq!(paired("if a > b + c; >x(); >y(); z()", "if ready; >x(); >y(); z()"), "0 1 2 3");
}

#[test]
fn delays_that_swap_their_durations_stay_where_they_are() {
    assert_eq!(paired("await delay(1); x(); await delay(2)", "await delay(2); x(); await delay(1)"), "0 1 2");
    assert_eq!(paired("await delay(1); x()", "x(); await delay(1)"), "1 0");
}

#[test]
fn a_statement_that_moved_is_known_with_other_numbers() {
    assert_eq!(paired("gold += 5; x()", "x(); gold += 8 * n"), "1 0");
    assert_eq!(paired("gold += 5; x()", "x(); fame += 5"), "- 0");
    assert_eq!(paired("if roll(6); x()", "x(); if roll(8)"), "1 0");
}

/// Each comparison of two statements with different callees asks about a rename, which counts the comparisons.
#[test]
fn comparisons_grow_in_step_with_the_body() {
    let comparisons = |count: usize| {
        let calls = |name: &str| body(&(0..count).map(|n| format!("{name}(x{n})")).collect::<Vec<_>>().join(";"));
        let (old, new, asked) = (calls("f"), calls("g"), Cell::new(0));
        let is_renamed = |_: &str, _: &str| asked.replace(asked.get() + 1) == usize::MAX;
        let pairing = Pairing::new(&old, &new, &is_renamed);
        assert!((0..count).all(|statement| pairing.counterpart(statement) == Some(statement)));
        asked.get()
    };
    assert!(comparisons(12_000) < 5 * comparisons(3_000));
}
