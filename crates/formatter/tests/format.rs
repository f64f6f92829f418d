//! The formatter's promises, checked on every script in the repository as it is and with its white space scrambled,
//! and its style, checked on `style/before.bps`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bpvm_formatter::format;
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::TokenKind;
use bpvm_grammar::{Bump, MAX_CHAIN_TERMS, MAX_NESTING, parse_file};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const BEFORE: &str = include_str!("style/before.bps");
const AFTER: &str = include_str!("style/after.bps");

/// The scripts that parse.
static SCRIPTS: LazyLock<Vec<(PathBuf, String)>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries = ["scripts", "tests", "crates"]
        .into_iter()
        .flat_map(|folder| walkdir::WalkDir::new(root.join(folder)).sort_by_file_name());
    let paths = entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.extension() == Some("bps".as_ref()));
    let scripts = paths.filter_map(|path| Some((path.clone(), std::fs::read_to_string(path).ok()?)));
    scripts.filter(|(_, source)| parse_file(&Bump::new(), source).errors.is_empty()).collect()
});

/// Formats a source, and checks that only its layout changed and that a second pass changes nothing.
fn check(source: &str) -> String {
    let formatted = format(source).unwrap_or_else(|errors| panic!("{errors:?} in\n{source}"));
    assert_eq!(content(&formatted), content(source), "in\n{source}");
    let again = format(&formatted).unwrap_or_else(|errors| panic!("{errors:?} in\n{formatted}"));
    let changed = again.lines().zip(formatted.lines()).find(|(again, first)| again != first);
    assert!(again == formatted, "a second pass changed {changed:?} in\n{formatted}");
    formatted
}

/// The tokens and comments in order. Commas are left out: a text that parses has all those that it needs.
fn content(source: &str) -> Vec<&str> {
    let lexed = lex(source);
    let tokens = lexed.tokens.iter().filter(|token| token.kind != TokenKind::Comma);
    let tokens = tokens.map(|token| (token.span, &source[token.span.range()]));
    let comments = lexed.comments.iter().map(|comment| (comment.span, source[comment.span.range()].trim_end()));
    let mut content: Vec<_> = tokens.chain(comments).collect();
    content.sort();
    content.into_iter().map(|(_, text)| text).collect()
}

/// Puts each insertion before the token that it picks, outside strings.
fn scramble(source: &str, insertions: &[(prop::sample::Index, &str)]) -> String {
    let mut depth = 0;
    let mut places = vec![source.len()];
    let mut is_mid_operator = false;
    for token in lex(source).tokens {
        places.extend((depth == 0 && !is_mid_operator).then_some(token.span.start as usize));
        is_mid_operator = token.kind.is_greater_sign() && token.kind != TokenKind::Greater;
        depth += i32::from(token.kind == TokenKind::StringStart) - i32::from(token.kind == TokenKind::StringEnd);
    }
    let mut insertions: Vec<_> = insertions.iter().map(|(place, text)| (*place.get(&places), text)).collect();
    insertions.sort();
    let mut scrambled = source.to_string();
    for (place, text) in insertions.into_iter().rev() {
        scrambled.insert_str(place, text);
    }
    scrambled
}

#[test]
fn style() {
    assert_eq!(check(BEFORE), AFTER);
}

#[test]
fn every_script_keeps_its_content() {
    assert!(SCRIPTS.len() > 100);
    for (_, source) in SCRIPTS.iter() {
        check(source);
    }
}

#[test]
fn the_examples_are_formatted() {
    for (path, source) in SCRIPTS.iter().filter(|(path, _)| path.iter().any(|part| part == "scripts")) {
        assert_eq!(&check(source), source, "{}", path.display());
    }
}

#[test]
fn a_file_keeps_its_byte_order_mark_and_line_ends() {
    let source = "\u{feff}#!/usr/bin/env bps\r\nfn main(){\r\n\tprint(\"a\r\n  b\");// é\r\n}";
    assert_eq!(check(source), "\u{feff}#!/usr/bin/env bps\r\nfn main() {\r\n    print(\"a\r\n  b\"); // é\r\n}\r\n");
    assert_eq!(check(&BEFORE.replace('\n', "\r\n")), AFTER.replace('\n', "\r\n"));
}

#[test]
fn a_file_may_have_no_code() {
    assert_eq!(check(""), "");
    assert_eq!(check("\n\n"), "");
    assert_eq!(check("\n  // only this"), "// only this\n");
}

#[test]
fn an_empty_map_may_hold_a_comment() {
    assert_eq!(check("let m = [: // none\n];"), "let m = [\n    : // none\n];\n");
}

#[test]
fn a_syntax_error_is_refused() {
    assert_eq!(format("fn main() { let x = ; }").unwrap_err().len(), 1);
}

#[test]
fn the_largest_constructs_are_formatted() {
    let depth = MAX_NESTING - 1;
    check(&format!("let x = {}1{};", "(a || b && c == d | e ^ f & g << h + i * ".repeat(depth), ")".repeat(depth)));
    check(&format!("let x = {}1{};", "match a {\n_ => a || b && c == d | e + ".repeat(depth), "}".repeat(depth)));
    check(&format!("let x = {}1{};", "f(|| {\nreturn ".repeat(depth / 3), "; })".repeat(depth / 3)));
    check(&format!("let x: {}int{};", "Pair<int, ".repeat(depth), ">".repeat(depth)));
    check(&format!("let x = 1{};", " + 1".repeat(MAX_CHAIN_TERMS - 1)));
    check(&format!("let x = [{}];", "1, ".repeat(50_000)));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn comments_and_line_ends_may_be_anywhere(
        script in any::<prop::sample::Index>(),
        insertions in prop::collection::vec(
            (any::<prop::sample::Index>(), prop::sample::select(&[
                "\n", "\n\n\n", "\t", " /* a */ ", " /* a\n b */", " // b\n", "    // c\n", "\n/// d\n", "\n/* e */ ",
                " /* a comment that is long enough to push the end of most lines past the margin */ ",
            ][..])),
            1..40,
        ),
    ) {
        check(&scramble(&script.get(&SCRIPTS).1, &insertions));
        check(&scramble(BEFORE, &insertions));
    }
}
