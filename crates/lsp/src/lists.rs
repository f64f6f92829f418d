//! Finds the lists that no ordinary bracket encloses: a closure's parameters in `|a, b|`, and the types in `<A, B>`.
//!
//! The parser tells these from operators only in code that parses, so for unfinished code it is done by their neighbours.

use bpvm_grammar::token::{Token, TokenKind};

/// For each token, and for the place after the last, the index of the `|` or `<` whose list is open there. The token that
/// closes a list is still in it.
pub fn open_lists(text: &str, tokens: &[Token]) -> Vec<Option<usize>> {
    use TokenKind::*;
    let (mut open, mut lists) = (Vec::<usize>::new(), Vec::with_capacity(tokens.len() + 1));
    for (index, token) in tokens.iter().enumerate() {
        lists.push(open.last().copied());
        let innermost = open.last().map(|&opener| tokens[opener].kind);
        match token.kind {
            Pipe if innermost == Some(Pipe) => _ = open.pop(),
            Pipe if tokens[..index].last().is_none_or(|last| !last.kind.ends_operand()) => open = vec![index],
            Less if innermost.is_some() || opens_types(text, &tokens[..index], *token) => open.push(index),
            kind if kind.is_greater_sign() && innermost == Some(Less) => _ = open.pop(),
            Comma | Colon | Arrow | Question | QuestionQuestion | Fn | Async | Class => {}
            LeftParen | RightParen | LeftBracket | RightBracket => {}
            kind if kind.is_name() => {}
            // No list has such a token in it, so any that is open was left unfinished, or was none.
            _ => open.clear(),
        }
    }
    lists.push(open.last().copied());
    lists
}

/// Where no keyword settles it, a `<` is taken to follow a type if it touches a name that has a capital.
fn opens_types(text: &str, before: &[Token], less: Token) -> bool {
    use TokenKind::*;
    match before {
        [.., last] if last.kind == Class => true,
        [.., last] if !last.kind.is_name() => false,
        [.., keyword, _] if matches!(keyword.kind, Class | Enum | Extends | Fn | New | Struct | Arrow) => true,
        [.., name] => name.span.end == less.span.start && text[name.span.range()].starts_with(char::is_uppercase),
        [] => false,
    }
}
