//! Gathers lines until they make a command or a whole input.

use bpvm_grammar::is_complete;
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::TokenKind;

/// The lines of an input so far.
///
/// Parsing the whole text after each line would take quadratic time in a long declaration. So lines that leave a bracket
/// open are not read again: after `class A { fn f(`, only `{(` and the next line are checked.
#[derive(Default)]
pub struct Unfinished {
    text: String,
    /// The length of the start of the text that `open_brackets` stands for.
    skipped_len: usize,
    open_brackets: String,
    /// Set by `:begin`. All lines up to `:end` are then one input.
    pub is_in_block: bool,
}

/// What a line has turned out to be.
pub enum Line<'l> {
    /// With its name and its argument.
    Command(&'l str, &'l str),
    /// The input is whole, and ready to be [taken](Unfinished::take).
    EndOfInput,
    PartOfInput,
}

impl Unfinished {
    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    /// Whether the next line can be a command.
    pub fn is_between_inputs(&self) -> bool {
        self.is_empty() && !self.is_in_block
    }

    pub fn add<'l>(&mut self, line: &'l str) -> Line<'l> {
        match command(line) {
            Some(("end", "")) if self.is_in_block => Line::EndOfInput,
            Some((name, argument)) if self.is_between_inputs() => Line::Command(name, argument),
            _ => {
                self.text.extend([line.trim_end_matches('\r'), "\n"]);
                if !self.is_in_block && self.is_complete() { Line::EndOfInput } else { Line::PartOfInput }
            }
        }
    }

    /// Whether the input can end here.
    fn is_complete(&mut self) -> bool {
        let short = format!("{}{}", self.open_brackets, &self.text[self.skipped_len..]);
        match open_brackets(&short) {
            Some(open) if !open.is_empty() && !is_complete(&short) => {
                (self.open_brackets, self.skipped_len) = (open, self.text.len());
                false
            }
            _ => is_complete(&self.text),
        }
    }

    /// Gives the lines, and starts again.
    pub fn take(&mut self) -> String {
        std::mem::take(self).text
    }
}

/// The name and the argument of a line such as `:tick 60`.
pub fn command(line: &str) -> Option<(&str, &str)> {
    let line = line.trim().strip_prefix(':')?;
    let (name, argument) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    Some((name, if argument.trim().starts_with("//") { "" } else { argument.trim() }))
}

/// The brackets that a text leaves open, unless it has something that is no token, such as a string with no end.
fn open_brackets(text: &str) -> Option<String> {
    let mut open = String::new();
    for token in lex(text).tokens {
        match token.kind {
            TokenKind::LeftParen => open.push('('),
            TokenKind::LeftBracket => open.push('['),
            TokenKind::LeftBrace => open.push('{'),
            TokenKind::RightParen | TokenKind::RightBracket | TokenKind::RightBrace => _ = open.pop(),
            TokenKind::Error => return None,
            _ => {}
        }
    }
    Some(open)
}

#[test]
fn an_input_ends_where_the_whole_text_says() {
    check_every_order(&[
        "class A {",
        "fn f(",
        "a: int)",
        "{ [",
        "] }",
        "}",
        "1 +",
        "x;",
        "\"{",
        "\"",
        "/* }",
        "*/",
        "$",
        "// )",
    ]);
    check_every_order(&[
        "f(|| {",
        "})",
        "let x = match a",
        "{ _ =>",
        "} ??",
        "var p: A<",
        "int>",
        "|a,",
        "\"{match a {",
        "}}\"",
        "$",
    ]);
}

/// Enters each sequence of four of these lines.
#[cfg(test)]
fn check_every_order(pieces: &[&str]) {
    for mut choice in 0..pieces.len().pow(4) {
        let (mut unfinished, mut whole) = (Unfinished::default(), String::new());
        for _ in 0..4 {
            let line = pieces[choice % pieces.len()];
            choice /= pieces.len();
            whole.extend([line, "\n"]);
            assert_eq!(matches!(unfinished.add(line), Line::EndOfInput), is_complete(&whole), "{whole}");
            if is_complete(&whole) {
                break;
            }
        }
    }
}
