//! Whether a REPL input can end where it does, or needs another line.

use crate::brackets::count_unmatched;
use crate::explain::Expected;
use crate::roles::TokenRole;
use crate::token::{Token, TokenKind};
use crate::{Bump, lexer, run_parser, supply_semicolon};

/// Whether a REPL input can end here, or needs another line. Input that no further line can mend counts as complete.
pub fn is_complete(source: &str) -> bool {
    use TokenKind::*;
    let lexed = lexer::lex(source);
    if lexed.ends_open {
        return false;
    }
    let mut closers = Vec::new();
    // The outermost tokens of the last statement or declaration.
    let mut last = Vec::new();
    for token in &lexed.tokens {
        if closers.is_empty() {
            last.push(token.kind);
        }
        match token.kind {
            LeftParen => closers.push(RightParen),
            LeftBracket => closers.push(RightBracket),
            LeftBrace => closers.push(RightBrace),
            RightParen | RightBracket | RightBrace if closers.pop() != Some(token.kind) => return true,
            Semicolon if closers.last() == Some(&RightParen) => return true,
            // The rest of an open block is still read, so that its lines are not run one by one.
            Error => return !closers.contains(&RightBrace) || count_unmatched(&lexed.tokens).0 == 0,
            _ => {}
        }
        if closers.is_empty() && token.kind.is_boundary() {
            last.clear();
        }
    }
    closers.is_empty() && !lacks_declaration_or_body(&last) && !stops_mid_expression(source, lexed.tokens)
}

fn lacks_declaration_or_body(statement: &[TokenKind]) -> bool {
    use TokenKind::*;
    let mut rest = statement;
    while let [At, _, LeftParen, after @ ..] | [At, _, after @ ..] = rest {
        rest = after;
    }
    if let [Private, after @ ..] = rest
        && !after.is_empty()
    {
        rest = after;
    }
    match rest {
        [Module, name] => name.is_name(),
        [] => !statement.is_empty(),
        [Class | Struct | Enum | Interface | Fn | If | Else | While | For | Match, ..] => true,
        [Async, Fn, ..] | [Abstract, Class, ..] | [Let | Var | Const, .., Else] => true,
        _ => false,
    }
}

/// Whether the tokens end with an operator, or inside type arguments, a closure's head or the subject of a `match`.
fn stops_mid_expression(source: &str, mut tokens: Vec<Token>) -> bool {
    use TokenKind::*;
    let Some(&last) = tokens.last() else { return false };
    supply_semicolon(&mut tokens);
    let arena = Bump::new();
    let Ok((_, findings)) = run_parser(&arena, source, &tokens, &[], InputStart) else { return false };

    let is_operator = matches!(last.kind, Operator(_) | CompoundAssign(_) | Minus | Pipe | PipePipe | Less | Greater)
        || matches!(last.kind, Equal | Dot | Question | QuestionQuestion | QuestionDot | Colon);
    if is_operator && !matches!(findings.roles.of(last), Some(TokenRole::CloseAngle | TokenRole::Optional)) {
        return true;
    }
    let may_be_in_head = !findings.roles.is_empty() || tokens.iter().any(|token| token.kind == Match);
    may_be_in_head
        && findings.stumbles.first().is_some_and(|stumble| {
            let goes_on = ["name", ">", "|", "{"].iter().any(|next| Expected(&stumble.expected).has(next));
            goes_on && stumble.at.is_none_or(|start| start >= last.span.end)
        })
}
