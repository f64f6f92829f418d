//! Passes over the tokens that come before parsing. They bound nesting, so that nothing later needs to count it, and
//! balance braces, so that the parser can recover block by block. The parser alone would notice a missing `}` only
//! at the end of the file; indentation tells where it belongs.

use crate::token::{Span, Token, TokenKind};
use crate::{MAX_ERRORS, MAX_NESTING, SyntaxError, SyntaxErrorKind};

/// A change that [`balance_braces`] made.
pub(crate) enum Repair {
    /// A `}` for `opener` was put in after the token `after`. Unless it `is_sure`, that is just the end of the file.
    Closed { opener: Span, after: Span, is_sure: bool },
    /// A `}` that closes nothing was taken out.
    Dropped(Span),
}

/// Finds the first token that is nested too deeply.
pub(crate) fn check_nesting(tokens: &[Token]) -> Option<SyntaxError> {
    /// What is open at one level of brackets.
    #[derive(Clone, Copy, Default)]
    struct Level {
        /// The depth of the bracket itself.
        base: usize,
        prefixes: usize,
        /// Each `?` and `->` takes in the rest of its expression or type.
        tails: usize,
    }
    use TokenKind::*;
    let mut outer = Vec::new();
    let mut level = Level::default();
    let mut previous = Semicolon;
    for token in tokens {
        match token.kind {
            LeftBrace | LeftParen | LeftBracket | InterpolationStart => {
                if token.kind == LeftBrace {
                    (level.prefixes, level.tails) = (0, 0);
                }
                outer.push(level);
                level = Level { base: level.base + level.prefixes + level.tails + 1, ..Level::default() };
            }
            RightBrace | RightParen | RightBracket | InterpolationEnd => level = outer.pop().unwrap_or_default(),
            Minus if previous.ends_operand() => level.prefixes = 0,
            Minus | Bang | Tilde | Async | Await => level.prefixes += 1,
            Question | Arrow => (level.prefixes, level.tails) = (0, level.tails + 1),
            Operator(_) | Pipe | PipePipe | QuestionQuestion | Less | Greater | GreaterEqualStart | Colon | As | Is
            | Fn => level.prefixes = 0,
            Equal if previous == GreaterEqualStart => {}
            Comma | Semicolon | Equal => (level.prefixes, level.tails) = (0, 0),
            _ => {}
        }
        if level.base + level.prefixes + level.tails > MAX_NESTING {
            let message = format!("this is nested too deeply: the nesting limit is {MAX_NESTING}");
            let error = SyntaxError::new(SyntaxErrorKind::Limit, token.span, message);
            return Some(error.help("move the inner part into a local or a function"));
        }
        previous = token.kind;
    }
    Option::None
}

/// Inserts and removes `}` tokens until every brace has its partner.
pub(crate) fn balance_braces(source: &str, tokens: &mut Vec<Token>) -> Vec<Repair> {
    struct Open {
        brace: Span,
        /// The indentation of the statement or declaration that the brace belongs to.
        indent: usize,
        /// Whether what it holds is indented further, without which indentation says nothing.
        is_indented: bool,
    }
    let (mut missing, mut extra) = count_unmatched(tokens);
    let mut repairs = Vec::new();
    if missing == 0 && extra == 0 {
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
        if previous.kind.is_boundary() {
            statement_indent = line_indent;
        }
        previous = token;
        if token.kind == TokenKind::LeftBrace {
            open.push(Open { brace: token.span, indent: statement_indent, is_indented: true });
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

/// Whether the tokens stop where more must follow: in a bracket, after an operator, or before a body.
pub(crate) fn awaits_more(tokens: &[Token]) -> bool {
    use TokenKind::*;
    let mut closers = Vec::new();
    // The outermost tokens of the last statement or declaration.
    let mut last = Vec::new();
    for token in tokens {
        if closers.is_empty() {
            last.push(token.kind);
        }
        match token.kind {
            LeftParen => closers.push(RightParen),
            LeftBracket => closers.push(RightBracket),
            LeftBrace => closers.push(RightBrace),
            RightParen | RightBracket | RightBrace if closers.pop() != Some(token.kind) => return false,
            Semicolon if closers.last() == Some(&RightParen) => return false,
            Error => return closers.first() == Some(&RightBrace) && count_unmatched(tokens).0 > 0,
            _ => {}
        }
        if closers.is_empty() && token.kind.is_boundary() {
            last.clear();
        }
    }
    let mut rest = &last[..];
    while let [At, _, LeftParen, after @ ..] | [At, _, after @ ..] = rest {
        rest = after;
    }
    let is_cut_short = match rest {
        [] => !last.is_empty(),
        [Class | Struct | Enum | Interface | Fn | If | Else | While | For | Match, ..] | [Async, Fn, ..] => true,
        [.., Class, Less, _, Greater] => false,
        [.., Operator(_) | CompoundAssign(_) | Minus | Pipe | Less | Greater | Equal | Dot | Question | Colon] => true,
        [.., PipePipe | QuestionQuestion | QuestionDot] => true,
        _ => false,
    };
    is_cut_short || !closers.is_empty()
}

/// How many `{` and how many `}` have no partner.
fn count_unmatched(tokens: &[Token]) -> (usize, usize) {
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
