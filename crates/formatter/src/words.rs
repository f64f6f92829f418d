//! A source as the formatter sees it: a list of words, each with the gap before it.
//!
//! A word is a token or a whole string. Optional commas are left out, and the layout puts them back where a list takes
//! several lines. Running totals make "does this range fit on a line?" a subtraction.

use std::ops::{Index, Range};

use bpvm_grammar::ast::BinaryOp;
use bpvm_grammar::lexer::lex;
use bpvm_grammar::roles::{TokenRole, TokenRoles};
use bpvm_grammar::token::{CommentKind, Span, Token, TokenKind};
use unicode_width::UnicodeWidthStr;

use crate::INDENT;
use crate::spacing::{assign_roles, is_spaced};

/// The words of a source that parses. The last is empty, and holds the comments at the end of the file.
pub struct Words<'a> {
    words: Vec<Word<'a>>,
    /// For each word, the totals up to its start and up to its end, with everything on one line.
    totals: Vec<(Totals, Totals)>,
}

pub struct Word<'a> {
    pub text: &'a str,
    pub kind: TokenKind,
    /// What the parser found it to be. A `}` has the same as its `{`.
    pub parsed_as: Option<TokenRole>,
    pub role: Role,
    pub gap: Gap<'a>,
    /// Whether a space separates it from the word before, on one line.
    pub spaced: bool,
    /// Whether an optional comma before it was left out.
    pub had_comma: bool,
}

/// What a word does, where its kind alone does not say.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    /// A bracket or brace, with the index of the one that closes it.
    Open(usize),
    Close,
    Prefix,
    Infix(BinaryOp),
    /// The `?` or the `:` of `?:`.
    Conditional,
    /// The `<` of type arguments or the first `|` of a closure, with the index of its partner. These stay on one line.
    Head(usize),
    /// The keyword of a `match` expression, with the index of its `{`.
    Match(usize),
}

/// What lies between two words.
#[derive(Default)]
pub struct Gap<'a> {
    pub comments: Vec<Comment<'a>>,
    /// The line ends after the last comment.
    pub newlines: usize,
}

pub struct Comment<'a> {
    pub text: &'a str,
    pub newlines_before: usize,
    /// The column of a line comment that its author padded with extra spaces.
    pub aligned_at: Option<usize>,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    width: usize,
    kept_breaks: usize,
}

impl<'a> Words<'a> {
    pub fn read(source: &'a str, roles: &TokenRoles) -> Self {
        let lexed = lex(source);
        let mut comments = lexed.comments.iter().peekable();
        let mut words = Vec::new();
        let mut offset = 0;
        let end = Token { kind: TokenKind::FileStart, span: Span::at(source.len() as u32) };
        let tokens = without_optional_commas(&join_operators(&join_strings(&lexed.tokens), roles), roles);
        for (token, had_comma) in tokens.into_iter().chain([(end, false)]) {
            let Token { kind, span } = token;
            let mut gap = Gap::default();
            while let Some(comment) = comments.next_if(|comment| comment.span.start < span.start) {
                let (before, text) = (&source[..comment.span.start as usize], &source[comment.span.range()]);
                // A comment inside an interpolation was copied with its string.
                let Some(space) = before.get(offset..) else { continue };
                let is_aligned = comment.kind != CommentKind::Block && (space.ends_with("  ") || space.ends_with('\t'));
                gap.comments.push(Comment {
                    text: text.trim_end(),
                    newlines_before: space.matches('\n').count(),
                    aligned_at: is_aligned.then(|| last_line_width(before)),
                });
                offset = comment.span.end as usize;
            }
            gap.newlines = source[offset..span.start as usize].matches('\n').count();
            offset = span.end as usize;
            let parsed_as = roles.of(token);
            words.push(Word {
                text: &source[span.range()],
                kind,
                parsed_as,
                role: Role::Plain,
                gap,
                spaced: false,
                had_comma,
            });
        }
        assign_roles(&mut words);
        for index in 1..words.len() {
            words[index].spaced = is_spaced(&words[index - 1], &words[index]);
        }
        Words { totals: add_up(&words), words }
    }

    /// The index of the empty last word.
    pub fn end(&self) -> usize {
        self.words.len() - 1
    }

    /// The width of a range on one line, unless the author broke it somewhere that must stay broken.
    pub fn flat_width(&self, range: Range<usize>) -> Option<usize> {
        let (start, end) = (self.totals[range.start].0, self.totals[range.end - 1].1);
        (start.kept_breaks == end.kept_breaks).then_some(end.width - start.width)
    }

    /// The width that a range adds to the word before it, whatever breaks it has.
    pub fn added_width(&self, range: Range<usize>) -> usize {
        self.totals[range.end - 1].1.width - self.totals[range.start - 1].1.width
    }

    /// The index after a word, or after the whole of the brackets or the `match` expression that it opens.
    pub fn after(&self, index: usize) -> usize {
        match self.words[index].role {
            Role::Open(close) | Role::Head(close) => close + 1,
            Role::Match(open) => self.after(open),
            _ => index + 1,
        }
    }

    /// The words of a range that are in none of its brackets. An opening bracket stands for the pair.
    pub fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        let within = move |index: usize| (index < range.end).then_some(index);
        std::iter::successors(within(range.start), move |&index| within(self.after(index)))
    }
}

impl<'a> Index<usize> for Words<'a> {
    type Output = Word<'a>;

    fn index(&self, index: usize) -> &Word<'a> {
        &self.words[index]
    }
}

impl Word<'_> {
    /// Whether a `(` or `[` after it would be a call or an index, and a `-` a subtraction.
    pub fn ends_operand(&self) -> bool {
        match self.parsed_as {
            Some(TokenRole::CloseAngle) => true,
            Some(TokenRole::ValueArms) => self.role == Role::Close,
            Some(_) => false,
            None => self.kind.ends_operand() || self.kind == TokenKind::Super,
        }
    }

    /// Whether it is a brace of a closure or a `match` expression, and so part of an expression.
    pub fn is_value_brace(&self) -> bool {
        matches!(self.parsed_as, Some(TokenRole::ClosureBody | TokenRole::ValueArms))
    }

    /// Whether it is a `{` that is part of no expression.
    pub fn opens_block(&self) -> bool {
        self.kind == TokenKind::LeftBrace && !self.is_value_brace()
    }
}

impl Gap<'_> {
    pub fn has_newline(&self) -> bool {
        self.newlines > 0 || self.comments.iter().any(|comment| comment.newlines_before > 0)
    }

    /// Whether its comments keep it from being closed up.
    pub fn must_break(&self) -> bool {
        !self.comments.is_empty() && self.has_newline()
    }
}

/// The column at which a text ends.
pub fn last_line_width(text: &str) -> usize {
    let line = text.rsplit('\n').next().unwrap_or(text);
    let mut cells = line.split('\t').map(str::width);
    let first = cells.next().unwrap_or(0);
    cells.fold(first, |column, cell| (column / INDENT + 1) * INDENT + cell)
}

/// Makes each string one token, with all that it inserts.
fn join_strings(tokens: &[Token]) -> Vec<Token> {
    let mut joined: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut depth = 0;
    for token in tokens {
        match joined.last_mut() {
            Some(string) if depth > 0 => *string = Token { kind: token.kind, span: string.span.to(token.span) },
            _ => joined.push(*token),
        }
        depth += i32::from(token.kind == TokenKind::StringStart) - i32::from(token.kind == TokenKind::StringEnd);
    }
    joined
}

/// Puts together the operators that the lexer split because any `>` might have closed a type.
fn join_operators(tokens: &[Token], roles: &TokenRoles) -> Vec<Token> {
    use TokenKind::*;
    let mut joined = Vec::with_capacity(tokens.len());
    let mut rest = tokens;
    while let Some(&first) = rest.first() {
        let (kind, length) = match first.kind {
            kind if kind.is_greater_sign() && roles.of(first).is_some() => (Greater, 1),
            ShiftRightStart => (Operator(BinaryOp::ShiftRight), 2),
            GreaterEqualStart => (Operator(BinaryOp::GreaterEqual), 2),
            ShiftRightAssignStart => (CompoundAssign(BinaryOp::ShiftRight), 3),
            kind => (kind, 1),
        };
        joined.push(Token { kind, span: first.span.to(rest[length - 1].span) });
        rest = &rest[length..];
    }
    joined
}

/// Leaves out the comma at the end of a list, and the one after an arm's block. Says which tokens followed one.
fn without_optional_commas(tokens: &[Token], roles: &TokenRoles) -> Vec<(Token, bool)> {
    use TokenKind::*;
    let mut kept = Vec::with_capacity(tokens.len());
    // For each open brace, whether it is an arm's.
    let mut braces = Vec::new();
    let (mut follows_arm, mut had_comma) = (false, false);
    for (index, &token) in tokens.iter().enumerate() {
        let ends_list = |next: Token| {
            matches!(next.kind, RightParen | RightBracket | RightBrace | LeftBrace | Semicolon)
                || matches!(roles.of(next), Some(TokenRole::CloseAngle | TokenRole::CloseBar))
        };
        let is_optional = token.kind == Comma && (follows_arm || ends_list(tokens[index + 1]));
        if !is_optional {
            kept.push((token, had_comma));
        }
        if token.kind == LeftBrace {
            braces.push(tokens[index - 1].kind == FatArrow);
        }
        (follows_arm, had_comma) = (token.kind == RightBrace && braces.pop() == Some(true), is_optional);
    }
    kept
}

fn add_up(words: &[Word]) -> Vec<(Totals, Totals)> {
    let width = |text: &str| text.lines().next().map_or(0, str::width);
    let mut total = Totals::default();
    let mut totals = Vec::with_capacity(words.len());
    // The end of the outermost type arguments or closure parameters so far.
    let mut head_end = 0;
    for (index, word) in words.iter().enumerate() {
        total.width += word.gap.comments.iter().map(|comment| width(comment.text) + 1).sum::<usize>();
        total.width += usize::from(word.spaced);
        let is_chosen = index > head_end && is_chosen_break(&words[index - 1], word);
        total.kept_breaks += usize::from(is_chosen || (index > 0 && word.gap.must_break()));
        if let Role::Head(close) = word.role {
            head_end = head_end.max(close);
        }
        let start = total;
        total.width += width(word.text);
        totals.push((start, total));
    }
    totals
}

/// Whether a line ends where that is the author's to choose: after an opening bracket, or between statements.
fn is_chosen_break(left: &Word, right: &Word) -> bool {
    let may_choose = match (left.role, right.role) {
        (Role::Open(_), Role::Close) => false,
        (Role::Open(_), _) => true,
        _ => matches!(left.kind, TokenKind::Semicolon | TokenKind::RightBrace) && !left.is_value_brace(),
    };
    may_choose && right.gap.has_newline()
}
