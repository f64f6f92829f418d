//! Turns the parser's stumbles into messages. It says what was expected in the language's words, blames an unclosed
//! bracket where there is one, and keeps quiet about a stumble that only follows from an earlier mistake.

use crate::brackets::Repair;
use crate::builder::Stumble;
use crate::roles::TokenRoles;
use crate::site::Site;
use crate::token::{Span, Token, TokenKind};
use crate::{MAX_ERRORS, SyntaxError, SyntaxErrorKind};

/// Gathers the errors of one parse, and the stretches that they spoiled.
pub(crate) struct Report<'a, 'b> {
    source: &'a str,
    tokens: &'b [Token],
    roles: &'b TokenRoles,
    errors: Vec<SyntaxError>,
    damaged: Vec<Span>,
}

impl<'a, 'b> Report<'a, 'b> {
    pub fn new(source: &'a str, tokens: &'b [Token], roles: &'b TokenRoles, lexer_errors: Vec<SyntaxError>) -> Self {
        Report { source, tokens, roles, errors: lexer_errors, damaged: Vec::new() }
    }

    pub fn add(&mut self, errors: Vec<SyntaxError>, stumbles: &[Stumble], repairs: Vec<Repair>) {
        self.damaged.extend(errors.iter().map(|error| error.span));
        self.errors.extend(errors);
        let unreliable_from = self.add_repairs(&repairs, stumbles);
        let mut previous = None;
        let mut last_index = None;
        // The end of the braces that the last stumble made no sense of.
        let mut garbled_until = None;
        for stumble in stumbles {
            let index = self.index_of(stumble);
            let is_echo = last_index.replace(index) == Some(index)
                || self.kind(index) == Some(TokenKind::Error)
                || self.span(index).start > unreliable_from
                || self.follows_supplied_brace(index, &Expected(&stumble.expected))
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
        let lacks_opener =
            stumbles.iter().find(|stumble| self.may_lack_brace(self.index_of(stumble), &Expected(&stumble.expected)));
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
                    if !swallowed && lacks_opener.is_none_or(|stumble| stumble.at >= Some(span.start)) {
                        let message = "unexpected `}`: there is no open `{` for it to close";
                        self.errors.push(SyntaxError::new(SyntaxErrorKind::Unclosed, span, message));
                    }
                }
            }
        }
        unreliable_from
    }

    /// Where a block ends, if a stumble is at its start: at a `{` that has no place there, in the head of a
    /// `match` or of another language's statement, or where its `{` is missing.
    fn garbled_block(&self, index: usize, expected: &Expected, repairs: &[Repair]) -> Option<u32> {
        let is_expression = expected.has("new") && !expected.has("while");
        let site = self.site(index);
        let is_foreign = site.is_in_foreign_statement();
        let starts_block = match self.kind(index)? {
            _ if is_foreign || site.is_in_subject() => true,
            TokenKind::LeftBrace => !self.ends_line(index),
            TokenKind::If | TokenKind::Fn => is_expression,
            _ => false,
        };
        let mut dropped =
            repairs.iter().filter_map(|repair| if let Repair::Dropped(span) = repair { Some(*span) } else { None });
        if let Some(closer) = dropped.find(|span| span.start > self.span(index).start)
            && self.kind(index) != Some(TokenKind::LeftBrace)
            && self.may_lack_brace(index, expected)
        {
            // What touches the `}` of a closure or a `match` is the rest of the same statement.
            return Some(closer.end);
        }
        if !starts_block {
            return None;
        }
        let goes_on = |position: usize| matches!(self.text(position), "else" | "catch" | "except" | "finally");
        // The head of a loop in the style of C has two.
        let mut semicolons_left = if is_foreign && self.kind(index) == Some(TokenKind::LeftParen) { 2 } else { 0 };
        let mut depth = 0;
        for (position, token) in self.tokens.iter().enumerate().skip(index) {
            match token.kind {
                TokenKind::LeftBrace => depth += 1,
                TokenKind::RightBrace if depth > 1 || goes_on(position + 1) => depth -= 1,
                TokenKind::RightBrace
                    if is_foreign
                        && self.kind(position + 1) == Some(TokenKind::While)
                        && !self.ends_line(position + 1) =>
                {
                    depth -= 1
                }
                TokenKind::RightBrace => return Some(self.span(position + 1).start.min(token.span.end + 1)),
                TokenKind::Semicolon if depth == 0 && semicolons_left > 0 => semicolons_left -= 1,
                TokenKind::Semicolon if depth == 0 => return is_foreign.then_some(token.span.start),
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
            // Skipping ended with the braces of a closure or a `match`, and the expression goes on.
            Some(TokenKind::Dot | TokenKind::QuestionDot | TokenKind::QuestionQuestion | TokenKind::Operator(_))
                if is_next =>
            {
                true
            }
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
            let error = SyntaxError::new(SyntaxErrorKind::Unexpected, previous, "expected `;` after this statement");
            return SyntaxError { help: self.site(index).on_missing_semicolon().map(String::from), ..error };
        }
        // What is missing at the end of a line belongs to that line.
        let is_missing = index > 0 && self.ends_line(index) && !self.tokens[index - 1].kind.is_boundary();
        let span =
            if is_missing && self.kind(index) != Some(TokenKind::RightBrace) { previous } else { self.span(index) };
        let message = format!("expected {}, found {found}", expected.in_words());
        SyntaxError {
            help: self.site(index).advice(expected),
            ..SyntaxError::new(SyntaxErrorKind::Unexpected, span, message)
        }
    }

    /// Whether a stumble may come from a `}` that was put in the wrong place in an expression.
    fn follows_supplied_brace(&self, index: usize, expected: &Expected) -> bool {
        let is_supplied = |index| self.kind(index) == Some(TokenKind::RightBrace) && self.text(index).is_empty();
        let is_mid_statement = !expected.has("var");
        index > 0 && is_supplied(index - 1) && is_mid_statement
    }

    /// Whether a forgotten `{` would explain a stumble.
    fn may_lack_brace(&self, index: usize, expected: &Expected) -> bool {
        expected.has("{") || self.site(index).is_in_bare_closure()
    }

    fn site(&self, index: usize) -> Site<'_> {
        Site::new(self.source, self.tokens, self.roles, index)
    }

    /// The innermost `(` or `[` round a token, if the statement ends without closing it.
    fn unclosed_bracket(&self, index: usize) -> Option<Token> {
        fn first_unmatched<'t>(tokens: impl Iterator<Item = &'t Token>, inward: i32) -> Option<Token> {
            // Braces on the way may be those of a closure or a `match`, and are passed over whole.
            let (mut depth, mut braces) = (0, 0);
            for token in tokens {
                match token.kind {
                    TokenKind::LeftBrace => braces += inward,
                    TokenKind::RightBrace => braces -= inward,
                    _ if braces > 0 => {}
                    TokenKind::Semicolon => break,
                    TokenKind::LeftParen | TokenKind::LeftBracket => depth += inward,
                    TokenKind::RightParen | TokenKind::RightBracket => depth -= inward,
                    _ => {}
                }
                if depth < 0 || braces < 0 {
                    return (depth < 0).then_some(*token);
                }
            }
            None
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
            Some(TokenKind::ShiftRightStart) => "`>>`".into(),
            Some(TokenKind::GreaterEqualStart) => "`>=`".into(),
            Some(TokenKind::ShiftRightAssignStart) => "`>>=`".into(),
            Some(TokenKind::StringStart) => "a string".into(),
            Some(TokenKind::Format) => "a format".into(),
            _ if self.text(index).chars().nth(40).is_some() => "a very long word".into(),
            _ => format!("`{}`", self.text(index)),
        }
    }

    fn index_of(&self, stumble: &Stumble) -> usize {
        stumble.at.map_or(self.tokens.len(), |start| self.index_at(start))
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
pub(crate) struct Expected<'a>(pub &'a [String]);

impl Expected<'_> {
    pub fn has(&self, terminal: &str) -> bool {
        self.0.iter().any(|quoted| quoted.trim_matches('"') == terminal)
    }

    pub fn is_type(&self) -> bool {
        self.has("class") && self.has("[") && !self.has("new")
    }

    fn in_words(&self) -> String {
        // Each construct is known by a terminal that no construct below it starts with.
        let constructs = [
            ("while", "a statement"),
            ("interface", "a declaration"),
            ("var", "a member such as `var` or `fn`"),
            ("new", "an expression"),
            ("true", "a pattern"),
            ("async", "a type"),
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
                "|",
                ",",
                ")",
                "]",
                "if",
                "fn",
                "class",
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
        // Nor does it help to list the optional parts of a name or a pattern.
        let is_noise = |choice: &str| match choice {
            ";" | ":" => is_element,
            "<" => self.0.len() > 1,
            "(" => self.has(",") || self.has("=>"),
            "if" | "|" => self.has("=>"),
            _ => false,
        };
        let choices = choices.iter().filter(|&&choice| self.has(choice) && !is_noise(choice));
        let words: Vec<_> = choices.map(|choice| format!("`{}`", choice.replace("close insert", "}"))).collect();
        match &words[..] {
            [] => "something else".into(),
            [only] => only.clone(),
            [most @ .., last] => format!("{} or {last}", most.join(", ")),
        }
    }
}
