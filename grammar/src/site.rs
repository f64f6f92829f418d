//! The place of a mistake, and ways to look at the tokens round it.

use crate::roles::{TokenRole, TokenRoles};
use crate::token::TokenKind::{self, *};
use crate::token::{Span, Token};

/// How many tokens a rule searches through, so that a mistake in a huge statement is still quick to explain.
pub(crate) const REACH: usize = 64;

/// A token, and what is round it.
pub(crate) struct Site<'a> {
    source: &'a str,
    pub tokens: &'a [Token],
    pub roles: &'a TokenRoles,
    pub index: usize,
    /// The innermost bracket or brace that is open here.
    pub opener: Option<usize>,
}

impl<'a> Site<'a> {
    pub fn new(source: &'a str, tokens: &'a [Token], roles: &'a TokenRoles, index: usize) -> Self {
        Site { source, tokens, roles, index, opener: opener_before(tokens, index) }
    }

    /// The last bar of a closure that began earlier in the statement, and within the innermost brackets.
    pub fn closure_head(&self) -> Option<usize> {
        let mut before = (self.statement_start()..self.index).rev().take_while(|&index| Some(index) != self.opener);
        before.find(|&index| matches!(self.role_at(index), Some(TokenRole::CloseBar | TokenRole::EmptyBars)))
    }

    /// The `>` that matches a `<`, if all between them could be types.
    pub fn closing_angle(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        for index in open..open + REACH {
            match self.kind_at(index) {
                Less => depth += 1,
                kind if kind.is_greater_sign() && depth == 1 => return Some(index),
                kind if kind.is_greater_sign() => depth -= 1,
                Comma | Colon | Dot | Question | LeftBracket | RightBracket | Class => {}
                kind if kind.is_name() => {}
                _ => break,
            }
        }
        Option::None
    }

    /// The bracket that closes the one open here, if it is near.
    pub fn closer(&self) -> Option<usize> {
        let mut depth = 0;
        (self.index..self.index + REACH).find(|&index| {
            depth += nesting_change(self.kind_at(index));
            depth < 0
        })
    }

    /// Whether the innermost brackets are parentheses that belong to no call or declaration.
    pub fn is_in_grouping(&self) -> bool {
        self.opener.is_some_and(|open| {
            let before = self.kind_at(open.wrapping_sub(1));
            self.kind_at(open) == LeftParen && !before.ends_operand() && !before.is_greater_sign() && before != Fn
        })
    }

    /// Whether a token of this kind comes earlier in the statement.
    pub fn follows(&self, kind: TokenKind) -> bool {
        self.tokens[self.statement_start()..self.index].iter().any(|token| token.kind == kind)
    }

    pub fn statement_start(&self) -> usize {
        let before = self.tokens[..self.index].iter().rev().take(REACH);
        self.index - before.take_while(|token| !token.kind.is_boundary()).count()
    }

    pub fn first_word(&self) -> &'a str {
        self.word_at(self.statement_start())
    }

    pub fn opener_role(&self) -> Option<TokenRole> {
        self.role_at(self.opener?)
    }

    pub fn found(&self) -> TokenKind {
        self.kind(0)
    }

    /// The kind of the token this far after the site, or before it.
    pub fn kind(&self, distance: isize) -> TokenKind {
        self.kind_at(self.index.wrapping_add_signed(distance))
    }

    pub fn word(&self, distance: isize) -> &'a str {
        self.word_at(self.index.wrapping_add_signed(distance))
    }

    pub fn kind_at(&self, index: usize) -> TokenKind {
        self.token(index).kind
    }

    pub fn word_at(&self, index: usize) -> &'a str {
        &self.source[self.token(index).span.range()]
    }

    pub fn role_at(&self, index: usize) -> Option<TokenRole> {
        self.roles.of(self.token(index))
    }

    /// Beyond either end of the source there are empty tokens, which no rule looks for.
    pub fn token(&self, index: usize) -> Token {
        self.tokens.get(index).copied().unwrap_or(Token { kind: FileStart, span: Span::at(0) })
    }
}

/// The innermost bracket or brace that is open at a token.
pub(crate) fn opener_before(tokens: &[Token], index: usize) -> Option<usize> {
    let mut depth = 0;
    tokens[..index].iter().rposition(|token| {
        depth += nesting_change(token.kind);
        depth > 0
    })
}

fn nesting_change(kind: TokenKind) -> i32 {
    match kind {
        LeftParen | LeftBracket | LeftBrace | InterpolationStart => 1,
        RightParen | RightBracket | RightBrace | InterpolationEnd => -1,
        _ => 0,
    }
}
