//! A source as the formatter sees it: a list of words, each with the gap before it.
//!
//! A word is a token or a whole string. Optional commas are left out, and the layout puts them back where a list takes
//! several lines. Running totals make "does this range fit on a line?" a subtraction.

use std::ops::{Index, Range};

use bpvm_grammar::ast::BinaryOp;
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::{CommentKind, Span, Token, TokenKind};
use unicode_width::UnicodeWidthStr;

use crate::INDENT;

/// The words of a source that parses. The last is empty, and holds the comments at the end of the file.
pub struct Words<'a> {
    words: Vec<Word<'a>>,
    /// For each word, the totals up to its start and up to its end, with everything on one line.
    totals: Vec<(Totals, Totals)>,
}

pub struct Word<'a> {
    pub text: &'a str,
    pub kind: TokenKind,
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
    /// The `<` or the `>` of `class<T>`.
    Angle,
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
    pub fn read(source: &'a str) -> Self {
        let lexed = lex(source);
        let mut comments = lexed.comments.iter().peekable();
        let mut words = Vec::new();
        let mut offset = 0;
        let end = Token { kind: TokenKind::FileStart, span: Span::at(source.len() as u32) };
        for (Token { kind, span }, had_comma) in
            without_optional_commas(&join_operators(&join_strings(&lexed.tokens))).chain([(end, false)])
        {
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
            words.push(Word { text: &source[span.range()], kind, role: Role::Plain, gap, spaced: false, had_comma });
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

    /// The index after a word, or after the whole of the brackets that it opens.
    pub fn after(&self, index: usize) -> usize {
        match self.words[index].role {
            Role::Open(close) => close + 1,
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
        self.kind.ends_operand()
            || self.kind == TokenKind::Super
            || (self.kind, self.role) == (TokenKind::Greater, Role::Angle)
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

/// Puts together the operators that the lexer split, as any `>` might have closed a type.
fn join_operators(tokens: &[Token]) -> Vec<Token> {
    use TokenKind::*;
    let mut joined: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut rest = tokens;
    while let Some(first) = rest.first() {
        let closes_type = matches!(joined[..], [.., Token { kind: Class, .. }, Token { kind: Less, .. }, _]);
        let (kind, length) = match first.kind {
            kind if kind.is_greater_sign() && closes_type => (Greater, 1),
            ShiftRightStart => (Operator(BinaryOp::ShiftRight), 2),
            GreaterEqualStart => (Operator(BinaryOp::GreaterEqual), 2),
            ShiftRightAssignStart => (CompoundAssign(BinaryOp::ShiftRight), 3),
            PipePipe => (Operator(BinaryOp::Or), 1),
            kind => (kind, 1),
        };
        joined.push(Token { kind, span: first.span.to(rest[length - 1].span) });
        rest = &rest[length..];
    }
    joined
}

/// Leaves out the comma at the end of a list, and the one after a `match` arm. Says which tokens followed one.
fn without_optional_commas(tokens: &[Token]) -> impl Iterator<Item = (Token, bool)> {
    use TokenKind::*;
    let is_optional = |index: usize| {
        tokens[index].kind == Comma
            && (tokens[index - 1].kind == RightBrace
                || matches!(tokens[index + 1].kind, RightParen | RightBracket | RightBrace | LeftBrace))
    };
    let kept = (0..tokens.len()).filter(move |&index| !is_optional(index));
    kept.map(move |index| (tokens[index], index > 0 && is_optional(index - 1)))
}

fn assign_roles(words: &mut [Word]) {
    use TokenKind::*;
    // The open brackets, and each `?` that still waits for its `:`.
    let mut open = Vec::new();
    for index in 0..words.len() {
        let before = |distance: usize| index.checked_sub(distance).map(|index| &words[index]);
        words[index].role = match words[index].kind {
            LeftParen | LeftBracket | LeftBrace => {
                open.push(index);
                continue;
            }
            Question => {
                open.push(index);
                Role::Conditional
            }
            RightParen | RightBracket | RightBrace => {
                let opener = open.pop().expect("the source has parsed, so its brackets balance");
                words[opener].role = Role::Open(index);
                Role::Close
            }
            Colon if open.pop_if(|last| words[*last].kind == Question).is_some() => Role::Conditional,
            Less if before(1).is_some_and(|word| word.kind == Class) => Role::Angle,
            Greater if before(3).is_some_and(|word| word.kind == Class) => Role::Angle,
            Minus if before(1).is_some_and(Word::ends_operand) => Role::Infix(BinaryOp::Subtract),
            Minus | Bang | Tilde | At => Role::Prefix,
            Less => Role::Infix(BinaryOp::Less),
            Greater => Role::Infix(BinaryOp::Greater),
            Pipe => Role::Infix(BinaryOp::BitOr),
            Operator(op) => Role::Infix(op),
            _ => Role::Plain,
        };
    }
}

fn is_spaced(left: &Word, right: &Word) -> bool {
    use TokenKind::*;
    match (left.kind, right.kind) {
        _ if left.role == Role::Prefix || right.role == Role::Angle => false,
        (Less, _) => left.role != Role::Angle,
        (LeftParen | LeftBracket | Dot | DotDot | DotDotEqual, _) | (Fn, LeftParen) => false,
        (_, RightParen | RightBracket | Dot | DotDot | DotDotEqual | Comma | Semicolon) => false,
        (_, Colon) => right.role == Role::Conditional,
        (_, LeftParen | LeftBracket) => !left.ends_operand(),
        _ => true,
    }
}

fn add_up(words: &[Word]) -> Vec<(Totals, Totals)> {
    let width = |text: &str| text.lines().next().map_or(0, str::width);
    let mut total = Totals::default();
    let mut totals = Vec::with_capacity(words.len());
    for (index, word) in words.iter().enumerate() {
        total.width += word.gap.comments.iter().map(|comment| width(comment.text) + 1).sum::<usize>();
        total.width += usize::from(word.spaced);
        total.kept_breaks += usize::from(index > 0 && keeps_break(&words[index - 1], word));
        let start = total;
        total.width += width(word.text);
        totals.push((start, total));
    }
    totals
}

/// The line ends that are the author's to choose: those that a comment needs, those after an opening bracket, and
/// those between statements.
fn keeps_break(left: &Word, right: &Word) -> bool {
    use TokenKind::*;
    let is_chosen = match (left.role, right.role) {
        (Role::Open(_), Role::Close) => false,
        (Role::Open(_), _) => true,
        _ => matches!(left.kind, Semicolon | RightBrace),
    };
    right.gap.must_break() || (is_chosen && right.gap.has_newline())
}
