//! Text to tokens. Logos reads code; a stack of open strings round it reads interpolation, where code and text nest
//! inside each other. The lexer never fails: it reports what it cannot read and goes on.

use logos::Logos;

use crate::token::{Comment, CommentKind, Span, Token, TokenKind};
use crate::{MAX_ERRORS, MAX_SOURCE_BYTES, SyntaxError, SyntaxErrorKind};

/// The tokens and comments of a source, each in order. Only white space lies between them.
#[derive(Debug, Default)]
pub struct Lexed {
    pub tokens: Vec<Token>,
    pub comments: Vec<Comment>,
    pub errors: Vec<SyntaxError>,
    /// The source ends inside a string or a comment.
    pub ends_open: bool,
    pub(crate) has_multiline_string: bool,
}

impl Lexed {
    /// Whether there is nothing but white space and comments.
    pub fn is_blank(&self) -> bool {
        self.tokens.is_empty() && self.errors.is_empty()
    }
}

/// Splits a source into tokens.
pub fn lex(source: &str) -> Lexed {
    lex_with(source, StringLines::Many)
}

/// Whether a script can write this text as a name.
pub fn is_name(text: &str) -> bool {
    matches!(lex(text).tokens[..], [token] if token.kind.is_name() && token.span.range() == (0..text.len()))
}

/// Whether a string may go on past a line end. `One` serves only to find a forgotten quote.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum StringLines {
    One,
    Many,
}

pub(crate) fn lex_with(source: &str, lines: StringLines) -> Lexed {
    let mut lexer = Lexer { source, lines, code: TokenKind::lexer(source), strings: Vec::new(), out: Lexed::default() };
    if source.len() > MAX_SOURCE_BYTES {
        let message = format!("this file is larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
        lexer.out.errors.push(SyntaxError::new(SyntaxErrorKind::Limit, Span::at(0), message));
    } else {
        lexer.run();
    }
    lexer.out
}

struct Lexer<'a> {
    source: &'a str,
    lines: StringLines,
    code: logos::Lexer<'a, TokenKind>,
    /// The strings that are open, outermost first.
    strings: Vec<OpenString>,
    out: Lexed,
}

#[derive(Default)]
struct OpenString {
    /// The index of its opening quote among the tokens.
    first_token: usize,
    /// The `{` of the interpolation being read, if any.
    interpolation: Option<Span>,
    /// Brackets open inside that interpolation, in which `:` is ordinary.
    brackets: usize,
    /// Braces open inside it, in which `:` and `}` are ordinary.
    braces: usize,
    /// Whether it has had a `match` or a closure's bar. Any other `{` was meant as text, and opens no block.
    expects_braces: bool,
}

impl Lexer<'_> {
    fn run(&mut self) {
        self.out.tokens.reserve(self.source.len() / 4);
        if self.source.starts_with('\u{feff}') {
            self.code.bump('\u{feff}'.len_utf8());
        }
        if self.code.remainder().starts_with("#!") {
            let start = self.offset();
            self.skip_line();
            self.comment(CommentKind::Shebang, start);
        }
        while self.out.errors.len() < MAX_ERRORS {
            if self.strings.last().is_some_and(|string| string.interpolation.is_none()) {
                self.string_text();
            } else if self.lines == StringLines::One && !self.strings.is_empty() && self.at_line_end() {
                self.unclosed_string();
            } else if let Some(token) = self.code.next() {
                self.code_token(token);
            } else if self.strings.is_empty() {
                break;
            } else {
                self.unclosed_string();
            }
        }
    }

    fn code_token(&mut self, token: Result<TokenKind, ()>) {
        let start = self.code.span().start as u32;
        let Ok(mut kind) = token else { return self.stray_character(start) };
        match kind {
            TokenKind::CommentStart if self.code.slice() == "/*" => return self.block_comment(start),
            TokenKind::CommentStart => return self.line_comment(start),
            TokenKind::StringStart => {
                self.strings.push(OpenString { first_token: self.out.tokens.len(), ..OpenString::default() });
            }
            TokenKind::ShiftRightStart => return self.split(start, &[kind, TokenKind::Greater]),
            TokenKind::GreaterEqualStart => return self.split(start, &[kind, TokenKind::Equal]),
            TokenKind::ShiftRightAssignStart => {
                return self.split(start, &[kind, TokenKind::GreaterEqualStart, TokenKind::Equal]);
            }
            // In `c ?.5 : 1`, the mistake is in the number.
            TokenKind::QuestionDot if self.code.remainder().starts_with(|next: char| next.is_ascii_digit()) => {
                return self.split(start, &[TokenKind::Question, TokenKind::Dot]);
            }
            _ => {
                if !self.strings.is_empty() {
                    kind = self.in_interpolation(kind);
                }
            }
        }
        self.push(kind, start);
    }

    /// Makes a token of each character that was just read.
    fn split(&mut self, start: u32, kinds: &[TokenKind]) {
        let tokens = (start..).zip(kinds).map(|(start, &kind)| Token { kind, span: Span::new(start, start + 1) });
        self.out.tokens.extend(tokens);
    }

    fn in_interpolation(&mut self, kind: TokenKind) -> TokenKind {
        let Some(string) = self.strings.last_mut() else { return kind };
        match kind {
            TokenKind::LeftParen | TokenKind::LeftBracket => string.brackets += 1,
            TokenKind::RightParen | TokenKind::RightBracket => string.brackets = string.brackets.saturating_sub(1),
            TokenKind::Match | TokenKind::Pipe | TokenKind::PipePipe => string.expects_braces = true,
            TokenKind::LeftBrace if string.expects_braces => string.braces += 1,
            TokenKind::LeftBrace => return TokenKind::InterpolationStart,
            TokenKind::RightBrace if string.braces > 0 => string.braces -= 1,
            TokenKind::RightBrace => {
                *string = OpenString { first_token: string.first_token, ..OpenString::default() };
                return TokenKind::InterpolationEnd;
            }
            TokenKind::Colon if string.brackets == 0 && string.braces == 0 => {
                let rest = self.code.remainder();
                self.code.bump(rest.find(['}', '"', '\r', '\n']).unwrap_or(rest.len()));
                return TokenKind::Format;
            }
            _ => {}
        }
        kind
    }

    /// Reads text up to the next `{` or the closing quote, and that too.
    fn string_text(&mut self) {
        let start = self.offset();
        let rest = self.code.remainder();
        let bytes = rest.as_bytes();
        let mut length = 0;
        while let Some(&byte) = bytes.get(length) {
            match (byte, bytes.get(length + 1)) {
                (b'"' | b'{', _) => break,
                (b'\n', _) if self.lines == StringLines::One => break,
                (b'\n', _) => self.out.has_multiline_string = true,
                (b'\\', Some(b'u')) if bytes.get(length + 2) == Some(&b'{') => length += 2,
                (b'\\', Some(b'"' | b'{' | b'\\')) => length += 1,
                _ => {}
            }
            length += 1;
        }
        if length > 0 {
            self.code.bump(length);
            self.push(TokenKind::StringText, start);
        }
        let delimiter = self.offset();
        let kind = match (bytes.get(length), self.strings.last_mut()) {
            (Some(b'{'), Some(string)) => {
                string.interpolation = Some(Span::new(delimiter, delimiter + 1));
                TokenKind::InterpolationStart
            }
            (Some(b'"'), _) => {
                self.strings.pop();
                TokenKind::StringEnd
            }
            _ => return self.unclosed_string(),
        };
        self.code.bump(1);
        self.push(kind, delimiter);
    }

    /// Replaces everything since the outermost open quote by one error token.
    fn unclosed_string(&mut self) {
        let OpenString { first_token, interpolation, .. } = self.strings.swap_remove(0);
        let quote = self.out.tokens[first_token].span;
        self.strings.clear();
        self.out.tokens.truncate(first_token);
        self.out.errors.retain(|error| error.span.start < quote.start);
        self.out.comments.retain(|comment| comment.span.start < quote.start);
        self.out.errors.push(match interpolation {
            Some(brace) => SyntaxError::new(SyntaxErrorKind::Unclosed, brace, "unclosed `{` in a string")
                .help("end the inserted expression with `}`, or write `\\{` for a brace itself"),
            None => SyntaxError::new(SyntaxErrorKind::Unclosed, quote, "unterminated string").help("end it with `\"`"),
        });
        self.out.ends_open = self.code.remainder().is_empty();
        self.push(TokenKind::Error, quote.start);
    }

    fn line_comment(&mut self, start: u32) {
        let rest = self.code.remainder();
        let is_doc = rest.starts_with('/') && !rest.starts_with("//");
        self.skip_line();
        self.comment(if is_doc { CommentKind::Doc } else { CommentKind::Line }, start);
    }

    fn block_comment(&mut self, start: u32) {
        let rest = self.code.remainder().as_bytes();
        let (mut depth, mut length) = (1_usize, 0);
        while depth > 0 && length < rest.len() {
            match rest[length..] {
                [b'/', b'*', ..] => (depth, length) = (depth + 1, length + 2),
                [b'*', b'/', ..] => (depth, length) = (depth - 1, length + 2),
                _ => length += 1,
            }
        }
        self.code.bump(length);
        if depth == 0 {
            return self.comment(CommentKind::Block, start);
        }
        let error = SyntaxError::new(SyntaxErrorKind::Unclosed, Span::new(start, start + 2), "unterminated comment");
        self.out.errors.push(error.help("end it with `*/`; comments nest, so each `/*` needs its own"));
        self.out.ends_open = true;
        self.push(TokenKind::Error, start);
    }

    fn stray_character(&mut self, start: u32) {
        let text = &self.source[start as usize..];
        let Some(character) = text.chars().next() else { return };
        let stray = Stray::describe(character);
        // A pair of wrong quotes, or a run of one character, is one mistake.
        let after = &text[character.len_utf8()..];
        let closer = after.char_indices().find(|&(_, next)| next == '\n' || stray.closers.contains(next));
        let length = match closer {
            Some((index, next)) if next != '\n' => character.len_utf8() + index + next.len_utf8(),
            _ if character == '#' => text.find(['\r', '\n']).unwrap_or(text.len()),
            _ => text.len() - text.trim_start_matches(character).len(),
        };
        self.code.bump((start as usize + length).saturating_sub(self.offset() as usize));

        let span = Span::new(start, start + character.len_utf8() as u32);
        let error = SyntaxError::new(SyntaxErrorKind::StrayCharacter, span, format!("unexpected {}", stray.name));
        self.out.errors.push(SyntaxError { help: stray.help.map(String::from), ..error });
        if !stray.is_blank {
            self.push(TokenKind::Error, start);
        }
    }

    fn at_line_end(&self) -> bool {
        self.code.remainder().trim_start_matches([' ', '\t', '\r', '\u{c}']).starts_with('\n')
    }

    fn skip_line(&mut self) {
        self.code.bump(self.code.remainder().split(['\n', '\r']).next().map_or(0, str::len));
    }

    fn offset(&self) -> u32 {
        self.code.span().end as u32
    }

    fn push(&mut self, kind: TokenKind, start: u32) {
        self.out.tokens.push(Token { kind, span: Span::new(start, self.offset()) });
    }

    fn comment(&mut self, kind: CommentKind, start: u32) {
        self.out.comments.push(Comment { kind, span: Span::new(start, self.offset()) });
    }
}

/// A character that means nothing in code, described for someone who may not be able to see it.
struct Stray {
    name: String,
    help: Option<&'static str>,
    /// For a quote, the characters that would close it.
    closers: &'static str,
    /// It looks like white space, so the code round it is read as if it were.
    is_blank: bool,
}

impl Stray {
    fn describe(character: char) -> Stray {
        const QUOTES: Option<&str> = Some("strings use straight double quotes: `\"`");
        const SPACE: Option<&str> = Some("replace it with an ordinary space");
        const DELETE: Option<&str> = Some("delete it");
        let (name, help, closers) = match character {
            '“' | '”' | '„' => ("curly quote", QUOTES, "“”\""),
            '‘' | '’' => ("curly quote", QUOTES, "‘’'"),
            '\'' => ("single quote", QUOTES, "'"),
            '`' => ("backtick", QUOTES, "`"),
            '\u{a0}' | '\u{202f}' => ("non-breaking space", SPACE, ""),
            '\u{200b}'..='\u{200f}' | '\u{2060}' => ("zero-width character", DELETE, ""),
            '\u{feff}' => ("byte order mark", DELETE, ""),
            '–' | '—' | '−' => ("dash", Some("the minus sign is `-`"), ""),
            '；' | '\u{37e}' => ("character", Some("it looks like `;` but is not"), ""),
            '#' => ("character", Some("comments start with `//`"), ""),
            _ if character.is_whitespace() => ("space character", SPACE, ""),
            _ if character.is_control() => ("control character", DELETE, ""),
            _ => ("character", None, ""),
        };
        let is_blank = help == SPACE || help == DELETE;
        let code = u32::from(character);
        let name = match character {
            _ if is_blank => format!("{name} (U+{code:04X})"),
            '`' => name.to_string(),
            _ if character.is_ascii() => format!("{name} `{character}`"),
            _ => format!("{name} `{character}` (U+{code:04X})"),
        };
        Stray { name, help, closers, is_blank }
    }
}
