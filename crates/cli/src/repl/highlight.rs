//! Colours an input by the lexer's tokens, so it agrees with the language even inside an interpolation.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::{Token, TokenKind};

/// The same text, with ANSI escapes.
pub fn paint(text: &str) -> String {
    let lexed = lex(text);
    let tokens = lexed.tokens.iter().enumerate().map(|(index, token)| {
        let kind = if is_used_as_name(&lexed.tokens, index) { TokenKind::Identifier } else { token.kind };
        (token.span.range(), style(kind, &text[token.span.range()]))
    });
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

/// Whether a word such as `by` or `static` is a name here. Its neighbours tell, even in an input that is half typed.
fn is_used_as_name(tokens: &[Token], index: usize) -> bool {
    use TokenKind::*;
    match tokens[index].kind {
        By => index == 0 || !tokens[index - 1].kind.ends_operand(),
        Private if tokens.get(index + 1).is_some_and(|next| matches!(next.kind, Enum | Interface | Struct)) => false,
        Defer | Race => {
            let begins_statement = index == 0 || tokens[index - 1].kind.is_boundary();
            !(begins_statement && tokens.get(index + 1).is_some_and(|next| next.kind == LeftBrace))
        }
        kind if kind.is_contextual_keyword() => !tokens
            .get(index + 1)
            .is_some_and(|next| next.kind.is_name() || matches!(next.kind, Async | Class | Const | Fn | Let | Var)),
        _ => false,
    }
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

#[test]
fn a_contextual_keyword_is_painted_only_where_it_is_one() {
    for (input, keywords) in [
        ("abstract class A { static fn f(by: int); }", "abstract class static fn"),
        ("for i in 0..by by -by { static = a?.abstract; }", "for in by"),
        ("defer { if race { defer = 1; } } race { }", "defer if race"),
        ("\"{match x { _ => |a| { let b: int = a; } }:>4} let\"", "match let"),
    ] {
        let painted = paint(input);
        let words = painted.split("\x1b[35m").skip(1).map(|rest| rest.split('\x1b').next().unwrap());
        assert_eq!(words.collect::<Vec<_>>().join(" "), keywords);
    }
}
