//! The compiler's errors and warnings, each with the source that it points into.

use std::fmt;
use std::sync::Arc;

use bpvm_bytecode::{Sources, Span};
use bpvm_compiler::Code;

/// An error or a warning from the compiler. `Display` shows it with its source.
#[derive(Clone)]
pub struct Diagnostic {
    inner: bpvm_compiler::Diagnostic,
    sources: Arc<Sources>,
}

/// A stretch of a source file. Lines and columns start at 1, and columns count Unicode scalar values.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The path of the file.
    pub file: String,
    /// The line of the first character.
    pub line: u32,
    /// The column of the first character.
    pub column: u32,
    /// The line of the position after the last character.
    pub end_line: u32,
    /// The column of the position after the last character.
    pub end_column: u32,
}

impl Diagnostic {
    /// Whether it stops the program from compiling.
    pub fn is_error(&self) -> bool {
        self.inner.is_error()
    }

    /// A name for its kind, such as `unknown-name`.
    pub fn code(&self) -> &'static str {
        self.inner.code.name()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.inner.message
    }

    /// The place at fault.
    pub fn location(&self) -> Option<Location> {
        self.inner.span().map(|span| Location::of(span, &self.sources))
    }

    /// Other places that explain it, each with a few words.
    pub fn related(&self) -> impl Iterator<Item = (Location, &str)> {
        self.inner.secondary.iter().map(|label| (Location::of(label.span, &self.sources), &*label.message))
    }

    /// Suggestions for mending it.
    pub fn help(&self) -> impl Iterator<Item = &str> {
        self.inner.helps.iter().map(String::as_str)
    }

    /// The report that `bps` would print, without a last newline. With `color`, it has ANSI escapes.
    pub fn render(&self, color: bool) -> String {
        bpvm_compiler::render(&self.inner, &self.sources, color)
    }

    pub(crate) fn all(diagnostics: Vec<bpvm_compiler::Diagnostic>, sources: &Sources) -> Vec<Self> {
        let sources = Arc::new(sources.clone());
        diagnostics.into_iter().map(|inner| Self { inner, sources: sources.clone() }).collect()
    }

    pub(crate) fn is_unreadable(&self) -> bool {
        self.inner.code == Code::UnreadableFile
    }
}

impl Location {
    pub(crate) fn of(span: Span, sources: &Sources) -> Self {
        let file = &sources[span.file];
        let (start, end) = (file.location(span.start), file.location(span.end));
        Self {
            file: file.path().into(),
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
