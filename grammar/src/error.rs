//! Syntax errors as plain data, in the words of the language. Rendering them is the compiler's job.

use crate::Span;

/// One mistake in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub kind: SyntaxErrorKind,
    pub message: String,
    pub span: Span,
    /// Another place that explains this one.
    pub related: Option<(Span, String)>,
    pub help: Option<String>,
}

/// The broad cause of a [`SyntaxError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyntaxErrorKind {
    /// Something that the grammar does not allow there.
    Unexpected,
    /// A bracket, string or comment without its other end.
    Unclosed,
    /// A character that means nothing outside a string.
    StrayCharacter,
    /// A malformed number or escape.
    BadLiteral,
    /// The source is too large or too deeply nested.
    Limit,
}

impl SyntaxError {
    pub(crate) fn new(kind: SyntaxErrorKind, span: Span, message: impl Into<String>) -> Self {
        SyntaxError { kind, message: message.into(), span, related: None, help: None }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        SyntaxError { help: Some(help.into()), ..self }
    }

    pub(crate) fn related(self, span: Span, label: impl Into<String>) -> Self {
        SyntaxError { related: Some((span, label.into())), ..self }
    }
}
