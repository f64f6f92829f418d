//! Tokens and their places. A token holds no text: it is a kind and a span of the source.

use logos::Logos;

use crate::ast::BinaryOp;

/// A range of bytes in one source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn new(start: u32, end: u32) -> Span {
        Span { start, end }
    }

    /// The empty span at an offset.
    pub fn at(offset: u32) -> Span {
        Span::new(offset, offset)
    }

    /// From the start of this span to the end of a later one.
    pub fn to(self, last: Span) -> Span {
        Span::new(self.start, last.end)
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

/// A comment, with its delimiters and without its line end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Comment {
    pub kind: CommentKind,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommentKind {
    Line,
    /// `/* */`, which nests.
    Block,
    /// `///`
    Doc,
    /// A first line that starts with `#!`.
    Shebang,
}

/// What a token is. The kinds without a pattern are made by the lexer's modes, or mark where a parse starts.
#[rustfmt::skip]
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f]+")]
pub enum TokenKind {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")] Identifier,
    // Trailing letters belong to the number, so that `12px` is one mistake.
    #[regex(r"[0-9][0-9A-Za-z_]*")] Int,
    #[regex(r"[0-9][0-9_]*\.[0-9][0-9A-Za-z_]*")]
    #[regex(r"[0-9][0-9_]*(\.[0-9][0-9_]*)?[eE][+-]?[0-9][0-9A-Za-z_]*", priority = 20)] Float,

    #[token("as")] As,
    #[token("async")] Async,
    #[token("await")] Await,
    #[token("break")] Break,
    #[token("class")] Class,
    #[token("const")] Const,
    #[token("continue")] Continue,
    #[token("else")] Else,
    #[token("enum")] Enum,
    #[token("false")] False,
    #[token("fn")] Fn,
    #[token("for")] For,
    #[token("if")] If,
    #[token("import")] Import,
    #[token("in")] In,
    #[token("interface")] Interface,
    #[token("is")] Is,
    #[token("let")] Let,
    #[token("match")] Match,
    #[token("new")] New,
    #[token("none")] None,
    #[token("return")] Return,
    #[token("self")] SelfValue,
    #[token("struct")] Struct,
    #[token("super")] Super,
    #[token("true")] True,
    #[token("var")] Var,
    #[token("while")] While,

    #[token("abstract")] Abstract,
    #[token("by")] By,
    #[token("component")] Component,
    #[token("connect")] Connect,
    #[token("default")] Default,
    #[token("defer")] Defer,
    #[token("dynamic")] Dynamic,
    #[token("event")] Event,
    #[token("extend")] Extend,
    #[token("extends")] Extends,
    #[token("implements")] Implements,
    #[token("module")] Module,
    #[token("mut")] Mut,
    #[token("override")] Override,
    #[token("private")] Private,
    #[token("race")] Race,
    #[token("static")] Static,

    #[token("(")] LeftParen,
    #[token(")")] RightParen,
    #[token("[")] LeftBracket,
    #[token("]")] RightBracket,
    #[token("{")] LeftBrace,
    #[token("}")] RightBrace,
    #[token(",")] Comma,
    #[token(";")] Semicolon,
    #[token(":")] Colon,
    #[token(".")] Dot,
    #[token("..")] DotDot,
    #[token("..=")] DotDotEqual,
    #[token("->")] Arrow,
    #[token("=>")] FatArrow,
    #[token("@")] At,
    #[token("?")] Question,
    #[token("??")] QuestionQuestion,
    #[token("?.")] QuestionDot,
    #[token("=")] Equal,
    #[token("!")] Bang,
    #[token("~")] Tilde,
    #[token("-")] Minus,
    #[token("|")] Pipe,
    #[token("||")] PipePipe,
    #[token("<")] Less,
    #[token(">")] Greater,

    // Any `>` may close type arguments, as in `var all: Pool<Set<int>>= x`. So the lexer splits these operators into
    // a token for each character, and the kind of the first says which operator it would begin.
    #[token(">>")] ShiftRightStart,
    #[token(">=")] GreaterEqualStart,
    #[token(">>=")] ShiftRightAssignStart,

    /// A binary operator with no other use in the grammar.
    #[token("+", |_| BinaryOp::Add)]
    #[token("*", |_| BinaryOp::Multiply)]
    #[token("/", |_| BinaryOp::Divide)]
    #[token("%", |_| BinaryOp::Remainder)]
    #[token("<<", |_| BinaryOp::ShiftLeft)]
    #[token("&", |_| BinaryOp::BitAnd)]
    #[token("^", |_| BinaryOp::BitXor)]
    #[token("==", |_| BinaryOp::Equal)]
    #[token("!=", |_| BinaryOp::NotEqual)]
    #[token("<=", |_| BinaryOp::LessEqual)]
    #[token("&&", |_| BinaryOp::And)]
    Operator(BinaryOp),

    #[token("+=", |_| BinaryOp::Add)]
    #[token("-=", |_| BinaryOp::Subtract)]
    #[token("*=", |_| BinaryOp::Multiply)]
    #[token("/=", |_| BinaryOp::Divide)]
    #[token("%=", |_| BinaryOp::Remainder)]
    #[token("&=", |_| BinaryOp::BitAnd)]
    #[token("|=", |_| BinaryOp::BitOr)]
    #[token("^=", |_| BinaryOp::BitXor)]
    #[token("<<=", |_| BinaryOp::ShiftLeft)]
    CompoundAssign(BinaryOp),

    /// The opening quote.
    #[token("\"")] StringStart,
    /// A run of text in a string, escapes included.
    StringText,
    InterpolationStart,
    /// From the `:` in an interpolation up to its `}`.
    Format,
    InterpolationEnd,
    /// The closing quote.
    StringEnd,

    /// Opens a comment. The lexer moves comments to a list of their own, so this never reaches its output.
    #[token("//")]
    #[token("/*")] CommentStart,
    /// Text that the lexer could not read, and has reported.
    Error,
    FileStart,
    InputStart,
}

impl TokenKind {
    /// A word that can never be a name.
    pub fn is_reserved_word(self) -> bool {
        use TokenKind::*;
        matches!(self, As | Async | Await | Break | Class | Const | Continue | Else | Enum | False | Fn | For | If)
            || matches!(self, Import | In | Interface | Is | Let | Match | New | None | Return | SelfValue | Struct)
            || matches!(self, Super | True | Var | While)
    }

    /// A word that is a keyword where a declaration expects it, and a name elsewhere.
    pub fn is_contextual_keyword(self) -> bool {
        use TokenKind::*;
        matches!(self, Abstract | By | Component | Connect | Default | Dynamic | Event | Extends | Implements | Mut)
            || matches!(self, Defer | Extend | Module | Override | Private | Race | Static)
    }

    pub fn is_name(self) -> bool {
        self == TokenKind::Identifier || self.is_contextual_keyword()
    }

    /// Whether this token is a `>`, alone or as part of an operator.
    pub fn is_greater_sign(self) -> bool {
        use TokenKind::*;
        matches!(self, Greater | ShiftRightStart | GreaterEqualStart | ShiftRightAssignStart)
    }

    /// Whether an expression can end with this token.
    pub fn ends_operand(self) -> bool {
        use TokenKind::*;
        self.is_name()
            || matches!(self, Int | Float | True | False | None | SelfValue | StringEnd | RightParen | RightBracket)
    }

    /// Whether this token separates statements, members or declarations.
    pub fn is_boundary(self) -> bool {
        matches!(self, TokenKind::Semicolon | TokenKind::LeftBrace | TokenKind::RightBrace)
    }
}
