//! Bounds how deep a source nests, so that nothing that walks the tree needs to count it.
//!
//! The count follows just behind the parser, which tells it the roles of tokens. The parser does not recurse, and is
//! stopped as soon as the limit is passed.

use crate::roles::{TokenRole, TokenRoles};
use crate::token::{Token, TokenKind};
use crate::{MAX_NESTING, SyntaxError, SyntaxErrorKind};

pub(crate) struct Nesting<'t> {
    tokens: &'t [Token],
    /// How many of them have been counted.
    counted: usize,
    outer: Vec<Level>,
    level: Level,
    /// The depth of the last token, or of the deepest in the brackets that it closed.
    reached: usize,
    previous: (TokenKind, Option<TokenRole>),
    /// Whether a `-` would subtract.
    follows_operand: bool,
    error: Option<SyntaxError>,
}

/// What is open at one level of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    kind: LevelKind,
    /// The depth of the bracket itself.
    base: usize,
    prefixes: usize,
    /// Each `?`, `->` and closure takes in the rest of its expression or type.
    tails: usize,
    deepest: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum LevelKind {
    #[default]
    Block,
    /// Those of a `match` expression.
    Arms,
    /// Parentheses, square brackets or an interpolation.
    Brackets,
    /// Type arguments, a closure's parameters or the subject of a `match`. A mistake can hide the end of these.
    Head,
}

impl<'t> Nesting<'t> {
    pub fn new(tokens: &'t [Token]) -> Self {
        Nesting {
            tokens,
            counted: 0,
            outer: Vec::new(),
            level: Level::default(),
            reached: 0,
            previous: (TokenKind::Semicolon, None),
            follows_operand: false,
            error: None,
        }
    }

    /// Counts the tokens before `end`, and says whether they are within the limit.
    pub fn allows(&mut self, end: usize, roles: &TokenRoles) -> bool {
        while self.counted < end && self.error.is_none() {
            let token = self.tokens[self.counted];
            self.counted += 1;
            self.count(token, roles);
            if self.reached > MAX_NESTING {
                let message = format!("this is nested too deeply: the nesting limit is {MAX_NESTING}");
                let error = SyntaxError::new(SyntaxErrorKind::Limit, token.span, message);
                self.error = Some(error.help("move the inner part into a local or a function"));
            }
        }
        self.error.is_none()
    }

    pub fn finish(self) -> Option<SyntaxError> {
        self.error
    }

    fn count(&mut self, token: Token, roles: &TokenRoles) {
        use TokenKind::*;
        use TokenRole::*;
        let kind = token.kind;
        // Most tokens are of no kind that takes a role, and this saves searching for theirs.
        let may_have_role = matches!(kind, Less | Pipe | PipePipe | Question | QuestionQuestion | LeftBrace);
        let role = if may_have_role || kind.is_greater_sign() { roles.of(token) } else { Option::None };
        let previous = std::mem::replace(&mut self.previous, (kind, role));
        let follows_operand = std::mem::replace(&mut self.follows_operand, kind.ends_operand());
        // A type's `?` wraps all that came before it, so it adds to the depth of that.
        let wrapped = std::mem::take(&mut self.reached);
        match (kind, role) {
            (_, Some(Optional)) => self.reached = wrapped + token.span.range().len(),
            (_, Some(OpenAngle)) => self.open(LevelKind::Head),
            (_, Some(CloseAngle)) => self.close(),
            (_, Some(OpenBar)) => {
                self.level.prefixes = 0;
                self.open(LevelKind::Head);
            }
            (_, Some(CloseBar)) => {
                self.close();
                self.begin_tail();
            }
            (_, Some(EmptyBars)) => self.begin_tail(),
            (_, Some(ClosureBody)) => self.open(LevelKind::Block),
            (Match, _) if !previous.0.is_boundary() => self.open(LevelKind::Head),
            (_, Some(ValueArms)) => {
                self.close();
                self.open(LevelKind::Arms);
            }
            (LeftBrace, _) => {
                self.end_statement();
                self.open(LevelKind::Block);
            }
            (LeftParen | LeftBracket | InterpolationStart, _) => self.open(LevelKind::Brackets),
            // As in the parser's recovery, a stray bracket closes no brace, and a brace closes any open brackets.
            (RightParen | RightBracket | InterpolationEnd, _) => {
                self.close_heads();
                if self.level.kind == LevelKind::Brackets {
                    self.close();
                }
            }
            (RightBrace, _) => {
                while matches!(self.level.kind, LevelKind::Head | LevelKind::Brackets) {
                    self.close();
                }
                self.follows_operand = self.level.kind == LevelKind::Arms;
                self.close();
            }
            (Minus, _) if follows_operand => self.level.prefixes = 0,
            (Minus | Bang | Tilde | Async | Await, _) => self.level.prefixes += 1,
            (Arrow, _) if matches!(previous.1, Some(CloseBar | EmptyBars)) => {}
            (Question | Arrow, _) => self.begin_tail(),
            (Equal, _) if previous == (GreaterEqualStart, Option::None) => self.level.prefixes = 0,
            (Operator(_) | Pipe | PipePipe | QuestionQuestion | Less | Greater | Colon | As | Is | Fn, _) => {
                self.level.prefixes = 0;
            }
            (Comma | Equal | FatArrow, _) => self.end_expression(),
            (Semicolon, _) => self.end_statement(),
            _ => {}
        }
        self.reached = self.reached.max(self.depth());
        self.level.deepest = self.level.deepest.max(self.reached);
    }

    fn depth(&self) -> usize {
        self.level.base + self.level.prefixes + self.level.tails
    }

    fn open(&mut self, kind: LevelKind) {
        self.outer.push(self.level);
        self.level = Level { kind, base: self.depth() + 1, ..Level::default() };
    }

    fn close(&mut self) {
        self.reached = self.level.deepest;
        self.level = self.outer.pop().unwrap_or_default();
    }

    fn close_heads(&mut self) {
        while self.level.kind == LevelKind::Head {
            self.close();
        }
    }

    fn begin_tail(&mut self) {
        (self.level.prefixes, self.level.tails) = (0, self.level.tails + 1);
    }

    fn end_expression(&mut self) {
        (self.level.prefixes, self.level.tails) = (0, 0);
    }

    fn end_statement(&mut self) {
        self.close_heads();
        self.end_expression();
    }
}
