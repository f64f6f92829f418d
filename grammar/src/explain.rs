//! Turns the parser's stumbles into messages. It says what was expected in the language's words, blames an unclosed
//! bracket where there is one, and keeps quiet about a stumble that only follows from an earlier mistake.

use crate::ast::BinaryOp;
use crate::brackets::Repair;
use crate::builder::{Mistakes, Stumble};
use crate::token::{Span, Token, TokenKind};
use crate::{MAX_ERRORS, SyntaxError, SyntaxErrorKind};

/// Gathers the errors of one parse, and the stretches that they spoiled.
pub(crate) struct Report<'a, 'b> {
    source: &'a str,
    tokens: &'b [Token],
    errors: Vec<SyntaxError>,
    damaged: Vec<Span>,
}

impl<'a, 'b> Report<'a, 'b> {
    pub fn new(source: &'a str, tokens: &'b [Token], lexer_errors: Vec<SyntaxError>) -> Self {
        Report { source, tokens, errors: lexer_errors, damaged: Vec::new() }
    }

    pub fn add(&mut self, mistakes: Mistakes, repairs: Vec<Repair>) {
        self.damaged.extend(mistakes.errors.iter().map(|error| error.span));
        self.errors.extend(mistakes.errors);
        let unreliable_from = self.add_repairs(&repairs, &mistakes.stumbles);
        let mut previous = None;
        let mut last_index = None;
        // The end of the braces that the last stumble made no sense of.
        let mut garbled_until = None;
        for stumble in &mistakes.stumbles {
            let index = stumble.at.map_or(self.tokens.len(), |start| self.index_at(start));
            let is_echo = last_index.replace(index) == Some(index)
                || self.kind(index) == Some(TokenKind::Error)
                || self.span(index).start > unreliable_from
                || garbled_until.is_some_and(|end| self.span(index).start <= end)
                || previous.is_some_and(|previous| self.follows_from(previous, index));
            if !is_echo {
                self.errors.push(self.explain(index, &Expected(&stumble.expected)));
                if let Some(end) = self.garbled_block(index, &Expected(&stumble.expected), &repairs) {
                    garbled_until = Some(end);
                    self.damaged.push(Span::new(self.span(index).start, end));
                }
            }
            let only_lacks_semicolon = Expected(&stumble.expected).has(";") && self.ends_line(index);
            match stumble.skipped {
                Some(skipped) => self.damaged.push(skipped),
                None if only_lacks_semicolon => {}
                None => self.damaged.push(self.statement_around(index)),
            }
            // A `;` forgotten at the end of a line does not throw the next line off.
            previous = (stumble.skipped.is_some() || !only_lacks_semicolon).then_some((index, stumble.skipped));
        }
    }

    /// The errors, the damaged stretches and the names in them.
    pub fn finish(mut self) -> (Vec<SyntaxError>, Vec<Span>, Vec<&'a str>) {
        self.errors.sort_by_key(|error| error.span.start);
        self.errors.truncate(MAX_ERRORS);
        self.damaged.sort();
        self.damaged.dedup_by(|next, kept| {
            let overlaps = next.start <= kept.end;
            kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
            overlaps
        });
        let tokens = self.damaged.iter().flat_map(|span| {
            self.tokens[self.index_at(span.start)..].iter().take_while(|token| token.span.start < span.end)
        });
        let names = tokens.filter(|token| token.kind.is_name()).map(|token| &self.source[token.span.range()]).collect();
        (self.errors, self.damaged, names)
    }

    /// Reports unbalanced braces, and returns the offset after which blocks were only guessed at.
    fn add_repairs(&mut self, repairs: &[Repair], stumbles: &[Stumble]) -> u32 {
        // An unterminated string or comment may have swallowed the brace.
        let swallowed = self.errors.iter().any(|error| error.kind == SyntaxErrorKind::Unclosed);
        let mut unreliable_from = u32::MAX;
        for repair in repairs {
            match *repair {
                Repair::Closed { opener, after, is_sure } => {
                    if !swallowed && unreliable_from == u32::MAX {
                        let error = SyntaxError::new(SyntaxErrorKind::Unclosed, opener, "unclosed `{`");
                        self.errors.push(error.related(after, "expected `}` after this"));
                    }
                    if !is_sure {
                        unreliable_from = unreliable_from.min(opener.start);
                        self.damaged.push(opener.to(after));
                    }
                }
                Repair::Dropped(span) => {
                    let lacks_opener =
                        |stumble: &Stumble| stumble.at < Some(span.start) && Expected(&stumble.expected).has("{");
                    if !swallowed && !stumbles.iter().any(lacks_opener) {
                        let message = "unexpected `}`: there is no open `{` for it to close";
                        self.errors.push(SyntaxError::new(SyntaxErrorKind::Unclosed, span, message));
                    }
                }
            }
        }
        unreliable_from
    }

    /// Where a block ends, if a stumble is at its start: at a `{` that has no place there, or where its `{` is missing.
    fn garbled_block(&self, index: usize, expected: &Expected, repairs: &[Repair]) -> Option<u32> {
        let is_expression = expected.has("new") && !expected.has("while");
        let starts_block = match self.kind(index)? {
            TokenKind::LeftBrace => !self.ends_line(index),
            TokenKind::If | TokenKind::Match | TokenKind::Fn => is_expression,
            _ => false,
        };
        if !starts_block {
            let is_later = |span: &Span| span.start > self.span(index).start && expected.has("{");
            let mut dropped =
                repairs.iter().filter_map(|repair| if let Repair::Dropped(span) = repair { Some(*span) } else { None });
            return dropped.find(is_later).map(|span| span.start);
        }
        let mut depth = 0;
        for (position, token) in self.tokens.iter().enumerate().skip(index) {
            match token.kind {
                TokenKind::LeftBrace => depth += 1,
                TokenKind::RightBrace if depth > 1 || self.kind(position + 1) == Some(TokenKind::Else) => depth -= 1,
                TokenKind::RightBrace => return Some(self.span(position + 1).start.min(token.span.end + 1)),
                TokenKind::Semicolon if depth == 0 => break,
                _ => {}
            }
        }
        None
    }

    /// Whether a stumble at `index` is in the wake of the one before it.
    fn follows_from(&self, (earlier, skipped): (usize, Option<Span>), index: usize) -> bool {
        let on_same_line = !self.source[self.span(earlier).to(self.span(index)).range()].contains('\n');
        let in_same_statement = !self.tokens[earlier..index].iter().any(|token| token.kind.is_boundary());
        let is_next = skipped.is_some_and(|skipped| self.index_at(skipped.end) == index);
        match self.kind(index) {
            Some(TokenKind::Else | TokenKind::Comma | TokenKind::Semicolon) if is_next => true,
            // The block of a garbled `if` was read as a statement of its own.
            Some(TokenKind::Else) if self.kind(earlier) == Some(TokenKind::LeftBrace) => true,
            Some(TokenKind::RightParen | TokenKind::RightBracket) => is_next || on_same_line,
            _ => on_same_line && in_same_statement,
        }
    }

    fn explain(&self, index: usize, expected: &Expected) -> SyntaxError {
        let found = self.describe(index);
        let previous = self.span(index.saturating_sub(1));
        let wants_closer = expected.has(")") || expected.has("]");
        if wants_closer
            && self.kind(index) != Some(TokenKind::Fn)
            && let Some(opener) = self.unclosed_bracket(index)
        {
            let (open, close) = if opener.kind == TokenKind::LeftParen { ('(', ')') } else { ('[', ']') };
            let error = SyntaxError::new(SyntaxErrorKind::Unclosed, opener.span, format!("unclosed `{open}`"));
            return error.related(self.span(index), format!("expected `{close}` before {found}"));
        }
        let ends_here = expected.has(";") && !wants_closer && !expected.has("{") && !expected.has("let");
        if ends_here && self.ends_line(index) {
            return SyntaxError::new(SyntaxErrorKind::Unexpected, previous, "expected `;` after this statement");
        }
        // What is missing at the end of a line belongs to that line.
        let is_missing = index > 0 && self.ends_line(index) && !self.tokens[index - 1].kind.is_boundary();
        let span =
            if is_missing && self.kind(index) != Some(TokenKind::RightBrace) { previous } else { self.span(index) };
        let message = format!("expected {}, found {found}", expected.in_words());
        SyntaxError { help: self.help(index, expected), ..SyntaxError::new(SyntaxErrorKind::Unexpected, span, message) }
    }

    fn help(&self, index: usize, expected: &Expected) -> Option<String> {
        use TokenKind::*;
        const PLUS: TokenKind = Operator(BinaryOp::Add);
        let before = index.checked_sub(1).and_then(|index| self.kind(index));
        let previous_word = before.map_or("", |_| self.text(index - 1));
        let help = match (before, self.kind(index)?) {
            (Some(PLUS), PLUS) => "there is no `++`; write `+= 1`",
            (Some(Minus), Semicolon) if self.kind(index.saturating_sub(2)) == Some(Minus) => {
                "there is no `--`; write `-= 1`"
            }
            (_, Format) if expected.has(":") => "a `?:` inside a string needs parentheses, as `:` starts the format",
            (Some(InterpolationStart), _) => "`{` in a string inserts an expression; write `\\{` for a brace itself",
            (Some(Dot), _) if self.kind(index.saturating_sub(2)) == Some(Int) => "a float has digits after its point",
            (_, Dot) if self.kind(index + 1) == Some(Int) => "a float has digits before its point, as in `0.5`",
            (_, Equal) if expected.has("{") && expected.has("op") => "compare with `==`",
            (_, DotDot | DotDotEqual) => "a range can only follow `in` in a `for` loop",
            (_, If) if expected.has("new") => "`if` gives no value; write `condition ? a : b`",
            (_, LeftBrace) if expected.has("new") && !expected.has("while") => "a map is written `[\"a\": 1]`",
            (_, LeftBrace) if previous_word == "loop" => "write `while true { }`",
            (Some(Identifier), LeftBrace) if self.kind(index + 2) == Some(Colon) => {
                "a struct is built like a call, as in `Stats(armor: 2)`"
            }
            (Some(LeftParen), SelfValue) if expected.has("name") => "a method has `self` without naming it",
            (Some(For), LeftParen) => "a loop is written `for i in 0..n { }`",
            (_, Colon) if before == Some(Colon) || self.kind(index + 1) == Some(Colon) => {
                "members and variants follow a `.`"
            }
            (Some(RightBrace), Semicolon) => "no `;` follows a declaration's `}`",
            (Some(FatArrow), _) => "an arm that is a statement needs a block, as in `1 => { return; }`",
            (_, Fn | Pipe) if expected.has("new") => "functions have names, and are declared outside other functions",
            (_, Class | Struct | Enum | Interface | Import) if expected.has("var") => {
                "this declaration belongs at the top level of a file"
            }
            (Some(Mut), _) => "a local that can be reassigned is declared with `var`",
            _ if previous_word == "elif" || previous_word == "elseif" => "write `else if`",
            _ if matches!(self.text(index), "and" | "or") => "the logical operators are `&&`, `||` and `!`",
            _ if matches!(self.text(index), "func" | "function" | "def" | "void") => "a function starts with `fn`",
            (_, Colon) if expected.has("extends") && !expected.has("name") => "name the parent class with `extends`",
            (_, Colon) if expected.has("->") => "a result type follows `->`",
            (_, Comma | RightParen) if expected.0.len() == 1 && expected.has(":") => {
                "a parameter needs a type, as in `amount: float`"
            }
            _ if expected.has("import") && !expected.has("while") => {
                "a file holds only declarations; statements go in a function such as `fn main() { }`"
            }
            (_, found) if found.is_reserved_word() && expected.has("name") && !expected.has("new") => {
                return Some(format!("`{}` is a reserved word, and cannot be a name", self.text(index)));
            }
            _ if expected.has("{") && (expected.has("op") || expected.has("if")) => "braces are always required",
            _ => return Option::None,
        };
        Some(help.to_string())
    }

    /// The innermost `(` or `[` round a token, if the statement ends without closing it.
    fn unclosed_bracket(&self, index: usize) -> Option<Token> {
        fn first_unmatched<'t>(tokens: impl Iterator<Item = &'t Token>, inward: i32) -> Option<Token> {
            let mut depth = 0;
            let mut statement = tokens.take_while(|token| !token.kind.is_boundary());
            let unmatched = statement.find(|token| {
                match token.kind {
                    TokenKind::LeftParen | TokenKind::LeftBracket => depth += inward,
                    TokenKind::RightParen | TokenKind::RightBracket => depth -= inward,
                    _ => {}
                }
                depth < 0
            });
            unmatched.copied()
        }
        let opener = first_unmatched(self.tokens[..index].iter().rev(), -1)?;
        let closer = first_unmatched(self.tokens[index..].iter(), 1);
        let is_paren = opener.kind == TokenKind::LeftParen;
        closer.is_none_or(|closer| is_paren != (closer.kind == TokenKind::RightParen)).then_some(opener)
    }

    fn statement_around(&self, index: usize) -> Span {
        let is_boundary = |token: &Token| token.kind.is_boundary();
        let first = self.tokens[..index].iter().rposition(is_boundary).map_or(0, |boundary| boundary + 1);
        let last = self.tokens[index..].iter().position(is_boundary).map_or(self.tokens.len(), |offset| index + offset);
        self.span(first).to(self.span(last))
    }

    /// Whether the line, or the block, ends just before a token.
    fn ends_line(&self, index: usize) -> bool {
        let gap = self.span(index.saturating_sub(1)).end as usize..self.span(index).start as usize;
        matches!(self.kind(index), None | Some(TokenKind::RightBrace))
            || self.source.get(gap).is_some_and(|gap| gap.contains('\n'))
    }

    fn describe(&self, index: usize) -> String {
        match self.kind(index) {
            _ if self.text(index).is_empty() && self.kind(index) != Some(TokenKind::RightBrace) => {
                "the end of the input".into()
            }
            Some(TokenKind::RightBrace) => "`}`".into(),
            Some(TokenKind::StringStart) => "a string".into(),
            Some(TokenKind::Format) => "a format".into(),
            _ if self.text(index).chars().nth(40).is_some() => "a very long word".into(),
            _ => format!("`{}`", self.text(index)),
        }
    }

    fn index_at(&self, offset: u32) -> usize {
        self.tokens.partition_point(|token| token.span.start < offset)
    }

    fn kind(&self, index: usize) -> Option<TokenKind> {
        self.tokens.get(index).map(|token| token.kind)
    }

    fn span(&self, index: usize) -> Span {
        let end = || Span::at(self.tokens.last().map_or(0, |token| token.span.end));
        self.tokens.get(index).map_or_else(end, |token| token.span)
    }

    fn text(&self, index: usize) -> &'a str {
        &self.source[self.span(index).range()]
    }
}

/// The terminals that the parser could have taken, by their quoted names in the grammar.
struct Expected<'a>(&'a [String]);

impl Expected<'_> {
    fn has(&self, terminal: &str) -> bool {
        self.0.iter().any(|quoted| quoted.trim_matches('"') == terminal)
    }

    fn in_words(&self) -> String {
        // Each construct is known by a terminal that no construct below it starts with.
        let constructs = [
            ("while", "a statement"),
            ("import", "a declaration"),
            ("var", "a member such as `var` or `fn`"),
            ("new", "an expression"),
            ("true", "a pattern"),
            ("class", "a type"),
            ("name", "a name"),
            ("open quote", "a string"),
        ];
        if let Some((_, words)) = constructs.iter().find(|(terminal, _)| self.has(terminal)) {
            return words.to_string();
        }
        // An operator could always go on with an expression, so saying so helps nobody.
        let choices: &[&str] = if self.has("op") {
            &[",", ")", "]", "{", ";", ":", "close insert"]
        } else {
            &[
                "(",
                ":",
                "=",
                "in",
                "<",
                ">",
                ",",
                ")",
                "]",
                "if",
                "fn",
                "extends",
                "implements",
                "->",
                "=>",
                "{",
                "}",
                ";",
            ]
        };
        let is_element = self.has("op") && self.has(",");
        let choices =
            choices.iter().filter(|&&choice| self.has(choice) && !(is_element && matches!(choice, ";" | ":")));
        let words: Vec<_> = choices.map(|choice| format!("`{}`", choice.replace("close insert", "}"))).collect();
        match &words[..] {
            [] => "something else".into(),
            [only] => only.clone(),
            [most @ .., last] => format!("{} or {last}", most.join(", ")),
        }
    }
}
