//! Reads the code before the cursor, which seldom parses, from its tokens alone.
//!
//! To learn what a name there could mean, a small, sound statement such as `enemy.stats.CURSOR;` is put in front of
//! the one being typed, and the checker reports what it would have accepted for the last word. The same locals are in
//! sight from there, since no expression declares one, and the state of the unfinished statement does not matter.
//! Outside a body there are no locals, so the question is put to the compiler apart from the text.

use std::rc::Rc;

use bpvm_compiler::index::{Answer, CURSOR};
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::{Token, TokenKind};

use crate::analysis::{Analysis, Overlay};
use crate::document::Document;
use crate::workspace::Target;

/// How many strings may be open round the cursor, one inside another.
const MAX_OPEN_STRINGS: usize = 3;

/// Tokens are named by their index. The word at the cursor, which may be empty, comes after them all.
pub struct Cursor<'p> {
    target: &'p Target<'p>,
    tokens: Vec<Token>,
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
    /// Those of the `match` that starts at this token.
    Arms(usize),
}

/// The innermost argument list that is open at the cursor.
pub struct OpenCall<'p> {
    pub callee: &'p str,
    pub is_new: bool,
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
        Some((Cursor { target, tokens, word_start: word.span.start as usize }, word.kind))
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

    /// The kinds of the tokens from `start` up to `end`.
    pub fn kinds(&self, start: usize, end: usize) -> impl DoubleEndedIterator<Item = TokenKind> {
        self.tokens[start..end].iter().map(|token| token.kind)
    }

    /// The source from the token `start` up to the token `end`.
    pub fn text(&self, start: usize, end: usize) -> &'p str {
        &self.target.document.text[self.offset(start)..self.offset(end)]
    }

    /// The first token of the statement, member or declaration that holds a token.
    pub fn statement_start(&self, index: usize) -> usize {
        use TokenKind::*;
        let starts_statement = |&index: &usize| match (self.tokens[index - 1].kind, self.before(index + 1, 1)) {
            (LeftBrace | RightBrace, _) => true,
            (Semicolon, _) => self.opener(index).is_none_or(|open| self.tokens[open].kind != LeftBracket),
            // A line may lack its `;` as yet.
            (last, next) => {
                last.ends_operand()
                    && next.is_none_or(|next| next.is_name() || next == SelfValue)
                    && self.text(index - 1, index).contains('\n')
            }
        };
        (1..=index).rev().find(starts_statement).unwrap_or(0)
    }

    pub fn context(&self, index: usize) -> Context {
        use TokenKind::*;
        let Some(brace) = self.openers(index).find(|&open| self.tokens[open].kind == LeftBrace) else {
            return Context::Declarations;
        };
        let start = self.statement_start(brace - usize::from(brace > 0 && self.tokens[brace - 1].kind.ends_operand()));
        let keyword = (start..brace).find_map(|index| match (self.tokens[index].kind, self.tokens[index + 1].kind) {
            (Class | Struct | Interface, name) if name.is_name() => Some(Context::Members),
            (Component, name) if name.is_name() => Some(Context::Settings(start)),
            (Enum, _) => Some(Context::Variants),
            (Match, _) => Some(Context::Arms(start)),
            _ => Option::None,
        });
        keyword.unwrap_or(Context::Statements)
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
    fn openers(&self, index: usize) -> impl Iterator<Item = usize> {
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
                if last == StringEnd || !self.before(start, 1).is_some_and(TokenKind::ends_operand) {
                    break;
                }
            } else if last.ends_operand() || last == Super {
                start -= 1;
                if self.before(start, 1) != Some(Dot) {
                    break;
                }
                start -= 1;
            } else {
                break;
            }
        }
        start - usize::from(has_call && self.before(start, 1) == Some(New))
    }

    pub fn call(&self) -> Option<OpenCall<'p>> {
        use TokenKind::*;
        let statement = self.statement_start(self.here());
        let is_call = |&open: &usize| self.tokens[open].kind == LeftParen && self.operand_start(open) < open;
        let open = self.openers(self.here()).take_while(|&open| open >= statement).find(is_call)?;
        let start = self.operand_start(open);
        if matches!(self.before(start, 1), Some(Fn | At | Event)) {
            return Option::None;
        }
        let (mut depth, mut position, mut argument) = (0, 0, open + 1);
        for index in open + 1..self.here() {
            match self.tokens[index].kind {
                LeftParen | LeftBracket => depth += 1,
                RightParen | RightBracket => depth -= 1,
                Comma if depth == 0 => (position, argument) = (position + 1, index + 1),
                _ => {}
            }
        }
        let name = (self.before(argument + 2, 1) == Some(Colon)).then(|| self.text(argument, argument + 1).trim());
        Some(OpenCall { callee: self.text(start, open), is_new: self.before(start, 1) == Some(New), position, name })
    }

    /// Checks the program with a question in it: what may follow `receiver.`, or with none, what a bare name may be.
    pub fn ask(&self, receiver: Option<&str>) -> Option<(Analysis<'p>, Answer)> {
        let question = receiver.map_or(CURSOR.to_owned(), |receiver| format!("{receiver}.{CURSOR}"));
        match self.context(self.here()) {
            Context::Arms(start) => self.ask_in_body(start, &question),
            Context::Statements => self.ask_in_body(self.statement_start(self.here()), &question),
            Context::Declarations | Context::Members | Context::Settings(_) | Context::Variants => {
                let analysis = Analysis::around(self.target, &Overlay::new());
                let answer = analysis.ask(self.declaration_name(), &question)?;
                Some((analysis, answer))
            }
        }
    }

    /// The name of the class, struct or interface whose braces the cursor is in.
    fn declaration_name(&self) -> Option<&'p str> {
        use TokenKind::{Class, Interface, Struct};
        let declares = |&index: &usize| {
            matches!(self.tokens[index].kind, Class | Struct | Interface) && self.tokens[index + 1].kind.is_name()
        };
        let mut openers = self.openers(self.here());
        let keyword = openers.find_map(|open| (self.statement_start(open.checked_sub(1)?)..open).find(declares))?;
        Some(&self.target.document.text[self.tokens[keyword + 1].span.range()])
    }

    /// Puts the question in front of the statement that starts at the token `start`.
    fn ask_in_body(&self, start: usize, question: &str) -> Option<(Analysis<'p>, Answer)> {
        let lacks_end = self.before(start, 1).is_some_and(TokenKind::ends_operand);
        let (before, after) = self.target.document.text.split_at(self.offset(start));
        let text = format!("{before}{}{question}; {after}", if lacks_end { ";" } else { "" });
        let document = Rc::new(Document::new(self.target.document.uri.clone(), &text, None));
        let analysis = Analysis::around(self.target, &Overlay::from([(self.target.key.clone(), document)]));
        let file = analysis.file(&self.target.key)?;
        let answer = analysis.index(|span, _| span.file == file && analysis.text(span).contains(CURSOR)).answer?;
        Some((analysis, answer))
    }

    fn offset(&self, index: usize) -> usize {
        self.tokens.get(index).map_or(self.word_start, |token| token.span.start as usize)
    }
}
