//! Reads the code before the cursor, which seldom parses, from its tokens alone.

use bpvm_compiler::index::CURSOR;
use bpvm_grammar::MAX_NESTING;
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::{Token, TokenKind};

use crate::lists::open_lists;
use crate::workspace::Target;

/// How many strings may be open round the cursor, one inside another.
const MAX_OPEN_STRINGS: usize = 3;

/// Tokens are named by their index. The word at the cursor, which may be empty, comes after them all.
pub struct Cursor<'p> {
    pub target: &'p Target<'p>,
    tokens: Vec<Token>,
    /// See [`open_lists`].
    lists: Vec<Option<usize>>,
    word_start: usize,
}

/// What the braces round a token hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Declarations,
    Members,
    /// Those of the `component` line that starts at this token.
    Settings(usize),
    Variants,
    Statements,
    /// Those of a `match` or a `race`, which are opened by the brace at this token.
    Arms(usize),
}

/// The innermost argument list that is open at the cursor.
pub struct OpenCall<'p> {
    /// The token of its `(`.
    pub open: usize,
    pub is_new: bool,
    /// It belongs to `new`, or begins with `..base`.
    pub needs_names: bool,
    /// How many arguments come before the cursor's.
    pub position: usize,
    /// The name of the cursor's argument, if it has one yet.
    pub name: Option<&'p str>,
}

impl<'p> Cursor<'p> {
    /// There is none in a comment, a number or the text of a string.
    pub fn new(target: &'p Target<'p>) -> Option<Self> {
        Self::in_text(target).filter(|(_, kind)| kind.is_name()).map(|(cursor, _)| cursor)
    }

    /// A cursor that may also be in a number or a string, and the kind of token that it is in.
    pub fn in_text(target: &'p Target<'p>) -> Option<(Self, TokenKind)> {
        let before = &target.document.text[..target.offset as usize];
        let endings =
            (0..=MAX_OPEN_STRINGS).flat_map(|depth| ["", "\""].map(|quote| quote.to_string() + &"}\"".repeat(depth)));
        let mut tokens =
            endings.map(|ending| lex(&format!("{before}{CURSOR}{ending}"))).find(|lexed| !lexed.ends_open)?.tokens;
        let index = tokens.iter().position(|token| token.span.range().contains(&before.len()))?;
        let word = tokens.drain(index..).next()?;
        let lists = open_lists(before, &tokens);
        let cursor = Cursor { target, tokens, lists, word_start: word.span.start as usize };
        // The parser would refuse deeper code, and each level costs a walk over the tokens.
        let is_too_deep = cursor.openers(cursor.here()).nth(MAX_NESTING).is_some();
        (!is_too_deep).then_some((cursor, word.kind))
    }

    /// The index of the word at the cursor.
    pub fn here(&self) -> usize {
        self.tokens.len()
    }

    /// The part of the word that is before the cursor.
    pub fn typed_word(&self) -> &'p str {
        &self.target.document.text[self.word_start..self.target.offset as usize]
    }

    /// The kind of the token `distance` places before `index`.
    pub fn before(&self, index: usize, distance: usize) -> Option<TokenKind> {
        Some(self.tokens.get(index.checked_sub(distance)?)?.kind)
    }

    pub fn kind(&self, index: usize) -> TokenKind {
        self.tokens[index].kind
    }

    /// The kinds of the tokens from `start` up to `end`.
    pub fn kinds(&self, start: usize, end: usize) -> impl DoubleEndedIterator<Item = TokenKind> {
        self.tokens[start..end].iter().map(|token| token.kind)
    }

    /// The source from the token `start` up to the token `end`.
    pub fn text(&self, start: usize, end: usize) -> &'p str {
        &self.target.document.text[self.offset(start)..self.offset(end)]
    }

    /// The first token of the statement, member or declaration that holds a token.
    pub fn statement_start(&self, mut index: usize) -> usize {
        use TokenKind::*;
        while let Some(last) = self.before(index, 1) {
            let next = self.before(index + 1, 1);
            let starts_statement = match last {
                LeftBrace => true,
                RightBrace => !next.is_some_and(goes_on_after_braces),
                Semicolon => self.opener(index).is_none_or(|open| self.kind(open) != LeftBracket),
                // A line may lack its `;` as yet.
                _ => {
                    last.ends_operand()
                        && next.is_none_or(|next| next.is_name() || next == SelfValue)
                        && self.text(index - 1, index).contains('\n')
                }
            };
            if starts_statement {
                break;
            }
            index = if last == RightBrace { self.group_start(index - 1) } else { index - 1 };
        }
        index
    }

    /// The tokens from `start` up to `end`, last first, without those inside brackets, braces and lists that have been
    /// closed. What opens those is kept.
    pub fn outer_tokens(&self, start: usize, end: usize) -> impl Iterator<Item = usize> + Clone {
        let previous = |&index: &usize| Some(self.group_start(index.checked_sub(1)?));
        std::iter::successors(previous(&end), previous).take_while(move |&index| index >= start)
    }

    /// The kinds of the [outer tokens](Self::outer_tokens).
    pub fn outer_kinds(&self, start: usize, end: usize) -> impl Iterator<Item = TokenKind> + Clone {
        self.outer_tokens(start, end).map(|index| self.kind(index))
    }

    /// The token that opens what this one closes, or else itself.
    fn group_start(&self, index: usize) -> usize {
        use TokenKind::*;
        let opener = match self.kind(index) {
            RightBrace => self.openers(index).find(|&open| self.kind(open) == LeftBrace),
            RightParen | RightBracket | StringEnd => self.opener(index).filter(|&open| self.kind(open) != LeftBrace),
            kind if kind == Pipe || kind.is_greater_sign() => {
                self.lists[index].filter(|&open| (self.kind(open) == Pipe) == (kind == Pipe))
            }
            _ => Option::None,
        };
        opener.unwrap_or(index)
    }

    /// The `|` or `<` whose list is open at a token.
    pub fn list_opener(&self, index: usize) -> Option<usize> {
        self.lists[index]
    }

    pub fn context(&self, index: usize) -> Context {
        use TokenKind::*;
        let Some(brace) = self.openers(index).find(|&open| self.kind(open) == LeftBrace) else {
            return Context::Declarations;
        };
        let start = self.statement_start(brace - usize::from(brace > 0 && self.kind(brace - 1).ends_operand()));
        let mut head = self.outer_tokens(start, brace).take_while(|&it| !matches!(self.kind(it), LeftBrace | FatArrow));
        let keyword = head.find_map(|keyword| match (self.kind(keyword), self.kind(keyword + 1)) {
            (Class | Struct | Interface, name) if name.is_name() => Some(Context::Members),
            (Module, name) if name.is_name() && keyword + 2 == brace => Some(Context::Declarations),
            (Component, name) if name.is_name() => Some(Context::Settings(start)),
            (Enum, _) if self.outer_kinds(brace, index).any(|kind| kind == Semicolon) => Some(Context::Members),
            (Enum, _) => Some(Context::Variants),
            (Match, _) => Some(Context::Arms(brace)),
            (Race, LeftBrace) if self.opens_race(brace) => Some(Context::Arms(brace)),
            (Pipe | PipePipe, _) if keyword + 1 == brace => Some(Context::Statements),
            _ => Option::None,
        });
        keyword.unwrap_or(Context::Statements)
    }

    /// Whether a brace opens the arms of a `race`, which is a name anywhere but at the start of a statement.
    pub fn opens_race(&self, brace: usize) -> bool {
        self.before(brace, 1) == Some(TokenKind::Race) && self.before(brace, 2).is_some_and(TokenKind::is_boundary)
    }

    /// The kinds of the outer tokens in the arm of a `match` that holds a token, last first.
    pub fn arm_so_far(&self, brace: usize, index: usize) -> impl Iterator<Item = TokenKind> + Clone {
        let start = self.statement_start(index).max(brace + 1);
        // A comma inside a bracket or list that is still open does not end the arm.
        let open = self.openers(index).take_while(|&open| open > brace).last().or(self.lists[index]);
        self.outer_kinds(start, open.unwrap_or(index)).take_while(|&kind| kind != TokenKind::Comma)
    }

    /// The bracket or brace that is open at a token.
    pub fn opener(&self, index: usize) -> Option<usize> {
        use TokenKind::*;
        // Braces balance even where the brackets between them do not.
        let (mut braces, mut brackets) = (0, 0);
        (0..index).rev().find(|&index| {
            match (self.tokens[index].kind, braces, brackets) {
                (LeftBrace, 0, _) | (LeftParen | LeftBracket | StringStart, 0, 0) => return true,
                (RightBrace, ..) => braces += 1,
                (LeftBrace, ..) => braces -= 1,
                (RightParen | RightBracket | StringEnd, 0, _) => brackets += 1,
                (LeftParen | LeftBracket | StringStart, 0, _) => brackets -= 1,
                _ => {}
            }
            false
        })
    }

    /// All the brackets and braces that are open at a token, innermost first.
    pub fn openers(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.opener(index), |&open| self.opener(open))
    }

    /// The start of the operand, such as `a.b(c)[d]`, that ends before the token `end`.
    pub fn operand_start(&self, end: usize) -> usize {
        use TokenKind::*;
        let (mut start, mut has_call) = (end, false);
        while let Some(last) = self.before(start, 1) {
            if matches!(last, RightParen | RightBracket | StringEnd) {
                start = self.opener(start - 1).unwrap_or(start - 1);
                has_call |= last == RightParen;
                if last == StringEnd || !self.is_suffix(start) {
                    break;
                }
            } else if last == QuestionDot || self.closes_types(start - 1) {
                start = self.group_start(start - 1);
            } else if last.ends_operand() || last == Super {
                start -= 1;
                if !matches!(self.before(start, 1), Some(Dot | QuestionDot)) {
                    break;
                }
                start -= 1;
            } else {
                break;
            }
        }
        start - usize::from(has_call && self.before(start, 1) == Some(New))
    }

    /// Whether the bracket at a token calls or indexes what stands before it.
    fn is_suffix(&self, open: usize) -> bool {
        let Some(last) = self.before(open, 1) else { return false };
        last.ends_operand() || last == TokenKind::QuestionDot || self.closes_types(open - 1)
    }

    pub fn closes_types(&self, index: usize) -> bool {
        self.kind(index).is_greater_sign() && self.group_start(index) < index
    }

    pub fn call(&self) -> Option<OpenCall<'p>> {
        use TokenKind::*;
        let (here, statement) = (self.here(), self.statement_start(self.here()));
        let is_call = |&open: &usize| self.kind(open) == LeftParen && self.is_suffix(open);
        let open = self.openers(here).take_while(|&open| open >= statement).find(is_call)?;
        let before_callee = self.before(self.operand_start(open), 1);
        let declares_variant = self.context(open) == Context::Variants && self.opener(open) < Some(statement);
        if declares_variant || matches!(before_callee, Some(Fn | At | Event)) {
            return Option::None;
        }
        // The commas of a bracket or list that is still open inside this one do not count.
        let inner = self.openers(here).take_while(|&inner| inner > open).last();
        let outer = self.outer_tokens(open, inner.unwrap_or(here));
        let commas = outer.filter(|&index| self.kind(index) == Comma && self.lists[index] < Some(open));
        let argument = commas.clone().next().unwrap_or(open) + 1;
        let name = (self.before(argument + 2, 1) == Some(Colon)).then(|| self.text(argument, argument + 1).trim());
        let is_new = before_callee == Some(New);
        let needs_names = is_new || self.before(open + 2, 1) == Some(DotDot);
        Some(OpenCall { open, is_new, needs_names, position: commas.count(), name })
    }

    /// The name of the class, struct, enum or interface whose braces the cursor is in.
    pub fn declaration_name(&self) -> Option<&'p str> {
        use TokenKind::{Class, Enum, Interface, Struct};
        let declares = |&index: &usize| {
            matches!(self.kind(index), Class | Struct | Enum | Interface) && self.kind(index + 1).is_name()
        };
        let mut openers = self.openers(self.here());
        let keyword = openers.find_map(|open| (self.statement_start(open.checked_sub(1)?)..open).find(declares))?;
        Some(self.word(keyword + 1))
    }

    /// The text of one token.
    pub fn word(&self, index: usize) -> &'p str {
        &self.target.document.text[self.tokens[index].span.range()]
    }

    /// Where a token starts.
    pub fn offset(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(self.word_start, |token| token.span.start as usize)
    }
}

/// Whether a token after a `}` belongs to the same statement, as after a closure that is an argument.
fn goes_on_after_braces(next: TokenKind) -> bool {
    use TokenKind::*;
    matches!(next, Comma | Colon | RightParen | RightBracket | InterpolationEnd | Format | Else | As | Is)
        || matches!(next, Dot | Question | QuestionDot | QuestionQuestion | Operator(_))
}
