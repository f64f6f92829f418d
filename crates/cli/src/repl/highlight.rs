//! Colours an input by the lexer's tokens, so it agrees with the language even inside an interpolation.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::TokenKind;

/// The same text, with ANSI escapes.
pub fn paint(text: &str) -> String {
    let lexed = lex(text);
    let tokens = lexed.tokens.iter().map(|token| (token.span.range(), style(token.kind, &text[token.span.range()])));
    let comments = lexed.comments.iter().map(|comment| (comment.span.range(), Style::new().dimmed()));
    let mut pieces: Vec<_> = tokens.chain(comments).collect();
    pieces.sort_by_key(|(range, _)| range.start);

    let (mut painted, mut done) = (String::new(), 0);
    for (range, style) in pieces {
        if range.start >= done {
            _ = write!(painted, "{}{style}{}{style:#}", &text[done..range.start], &text[range.clone()]);
            done = range.end;
        }
    }
    painted + &text[done..]
}

fn style(kind: TokenKind, text: &str) -> Style {
    use TokenKind::*;
    let color = match kind {
        Int | Float | True | False | None => AnsiColor::Yellow,
        StringStart | StringText | StringEnd | Format => AnsiColor::Green,
        Identifier if text.starts_with(char::is_uppercase) => AnsiColor::Cyan,
        Error => AnsiColor::Red,
        _ if kind.is_reserved_word() || kind.is_contextual_keyword() => AnsiColor::Magenta,
        _ => return Style::new(),
    };
    color.on_default()
}

#[test]
fn painting_changes_no_text() {
    let input = "class É { /* c */ var s = \"a{b + 1:>4}\\q\"; } $ // end\n\"open {x";
    for (cut, _) in input.char_indices() {
        assert_eq!(anstream::adapter::strip_str(&paint(&input[..cut])).to_string(), input[..cut]);
    }
    assert_eq!(paint("let n"), "\x1b[35mlet\x1b[0m n");
}
