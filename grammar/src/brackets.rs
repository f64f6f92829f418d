//! Balances braces before parsing, so that the parser can recover block by block. The parser alone would notice a
//! missing `}` only at the end of the file; indentation tells where it belongs.

use crate::token::{Span, Token, TokenKind};
use crate::{MAX_ERRORS, MAX_NESTING};

/// A change that [`balance_braces`] made.
pub(crate) enum Repair {
    /// A `}` for `opener` was put in after the token `after`. Unless it `is_sure`, that is just the end of the file.
    Closed { opener: Span, after: Span, is_sure: bool },
    /// A `}` that closes nothing was taken out.
    Dropped(Span),
}

/// Inserts and removes `}` tokens until every brace has its partner.
pub(crate) fn balance_braces(source: &str, tokens: &mut Vec<Token>) -> Vec<Repair> {
    struct Open {
        brace: Span,
        /// The indentation of the statement or declaration that the brace belongs to.
        indent: usize,
        /// Whether what it holds is indented further, without which indentation says nothing.
        is_indented: bool,
        /// How many `(` and `[` were open at the brace, as they are round a closure that is an argument.
        brackets: usize,
    }
    let (mut missing, mut extra) = count_unmatched(tokens);
    let mut repairs = Vec::new();
    // With that many open, the source is about to be refused for its nesting.
    if (missing == 0 && extra == 0) || missing > MAX_NESTING {
        return repairs;
    }
    let mut open: Vec<Open> = Vec::new();
    let mut balanced: Vec<Token> = Vec::with_capacity(tokens.len() + missing);
    let mut close = |balanced: &mut Vec<Token>, opener: Span, is_sure: bool| {
        let after = balanced.last().map_or(opener, |token| token.span);
        balanced.push(Token { kind: TokenKind::RightBrace, span: Span::at(after.end) });
        repairs.push(Repair::Closed { opener, after, is_sure });
    };
    let mut dropped = Vec::new();
    let mut brackets = 0;
    let (mut line_indent, mut statement_indent) = (0, 0);
    let mut previous = Token { kind: TokenKind::Semicolon, span: Span::at(0) };
    for &token in tokens.iter() {
        let is_closer = token.kind == TokenKind::RightBrace;
        let indent = indentation(&source[previous.span.end as usize..token.span.start as usize]);
        if let Some(indent) = indent {
            line_indent = indent;
            if let (TokenKind::LeftBrace, Some(block)) = (previous.kind, open.last_mut()) {
                block.is_indented = indent > block.indent;
            }
            let has_ended = |block: &mut Open| block.is_indented && indent + usize::from(is_closer) <= block.indent;
            while missing > 0
                && token.kind != TokenKind::LeftBrace
                && let Some(block) = open.pop_if(has_ended)
            {
                close(&mut balanced, block.brace, true);
                missing -= 1;
            }
        }
        match token.kind {
            TokenKind::LeftParen | TokenKind::LeftBracket => brackets += 1,
            TokenKind::RightParen | TokenKind::RightBracket if brackets > 0 => {
                while missing > 0
                    && let Some(block) = open.pop_if(|block| block.brackets == brackets)
                {
                    close(&mut balanced, block.brace, true);
                    missing -= 1;
                }
                brackets -= 1;
            }
            _ => {}
        }
        // The braces of a closure or a `match` line up with the line that it starts on, even in a wrapped statement.
        let ends_closure_head = matches!(previous.kind, TokenKind::Pipe | TokenKind::PipePipe)
            && matches!(token.kind, TokenKind::LeftBrace | TokenKind::Arrow);
        if previous.kind.is_boundary() || ends_closure_head || token.kind == TokenKind::Match {
            statement_indent = line_indent;
        }
        previous = token;
        if token.kind == TokenKind::LeftBrace {
            open.push(Open { brace: token.span, indent: statement_indent, is_indented: true, brackets });
        } else if is_closer {
            if open.last().is_none_or(|block| extra > 0 && indent.is_some_and(|indent| indent > block.indent)) {
                extra = extra.saturating_sub(1);
                dropped.push(Repair::Dropped(token.span));
                continue;
            }
            open.pop();
        }
        balanced.push(token);
    }
    while let Some(block) = open.pop() {
        close(&mut balanced, block.brace, false);
    }
    *tokens = balanced;
    repairs.extend(dropped.into_iter().take(MAX_ERRORS));
    repairs
}

/// How many `{` and how many `}` have no partner.
pub(crate) fn count_unmatched(tokens: &[Token]) -> (usize, usize) {
    tokens.iter().fold((0, 0), |(open, extra), token| match token.kind {
        TokenKind::LeftBrace => (open + 1, extra),
        TokenKind::RightBrace if open == 0 => (open, extra + 1),
        TokenKind::RightBrace => (open - 1, extra),
        _ => (open, extra),
    })
}

/// The indentation of the token after this gap, if it is the first on its line.
fn indentation(gap: &str) -> Option<usize> {
    let (_, line) = gap.rsplit_once('\n')?;
    Some(line.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum())
}
