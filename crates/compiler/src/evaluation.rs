//! What a debugger evaluates in a call that has stopped. It is compiled as a function of its own, which sees what that call sees.

use std::sync::Arc;

use bpvm_bytecode::{FileId, Name, SourceFile, Span, Symbol, Type};
use bpvm_grammar::ast::Entry;
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::TokenKind;

use crate::diagnostic::error;
use crate::prompt::{Earlier, Prompt, Remembered};
use crate::report::locate;
use crate::{Code, Files, ParsedFile, Report};

/// All that a program was compiled from.
#[derive(Clone)]
pub struct ProgramInput {
    pub(crate) files: Files,
    prompt: Option<(FileId, Vec<Remembered>, u32, Vec<Earlier>)>,
}

/// Statements, an expression, or statements and then an expression.
#[derive(Clone, Copy)]
pub struct Evaluation<'a> {
    pub text: &'a str,
    /// The function to make. It takes `self` if there is one, and then a [cell](bpvm_bytecode::Capture) for each local.
    pub symbol: &'a Symbol,
    /// Where the call has got to. It decides the module, and whose private members are visible.
    pub place: Option<Span>,
    pub receiver: Option<&'a Type>,
    pub locals: &'a [(Name, Type)],
    /// The type that the expression must have, if it matters.
    pub expected: Option<&'a Type>,
}

impl ProgramInput {
    pub fn new(files: Files, prompt: Option<Prompt<'_>>) -> Self {
        Self { files, prompt: prompt.map(|it| (it.file, it.globals.to_vec(), it.number, it.earlier.to_vec())) }
    }

    pub(crate) fn prompt(&self) -> Option<Prompt<'_>> {
        self.prompt.as_ref().map(|(file, globals, number, earlier)| Prompt {
            file: *file,
            globals,
            number: *number,
            earlier,
        })
    }
}

impl Evaluation<'_> {
    /// The names in some text that may be those of locals.
    pub fn names_in(text: &str) -> Vec<&str> {
        let (mut names, mut is_member) = (Vec::new(), false);
        for token in lex(text).tokens {
            if token.kind.is_name() && !is_member {
                names.push(&text[token.span.range()]);
            }
            is_member = matches!(token.kind, TokenKind::Dot | TokenKind::QuestionDot);
        }
        names
    }

    /// Adds its text to the files. Its last `;` may be left out.
    pub(crate) fn add_to(&self, files: &mut Files, report: &mut Report) -> FileId {
        let parse = |text: String| ParsedFile::of_input(Arc::new(SourceFile::new("<evaluation>".into(), text)));
        let mut parsed = parse(self.text.into());
        if parsed.has_errors() {
            parsed = Some(parse(format!("{}\n;", self.text))).filter(|ended| !ended.has_errors()).unwrap_or(parsed);
        }
        let parsed = Arc::new(parsed);
        let file = files.add(parsed.clone());
        report.add_syntax_errors(file, parsed.parsed());
        for entry in parsed.parsed().tree.entries {
            if let Entry::Item(item) = entry {
                report.add(error(Code::Syntax, locate(file, item.span), "nothing can be declared in the debugger"));
            }
        }
        file
    }
}
