//! A diagnostic is plain data. `render` is the one place that knows how it looks.

use bpvm_bytecode::Span;

use crate::{Change, Fix};

/// An error or a warning.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// The place at fault, if there is one.
    pub primary: Option<Label>,
    /// Other places that explain it.
    pub secondary: Vec<Label>,
    pub helps: Vec<String>,
    /// An edit that mends it, in the file at fault. Few have one, so it is boxed.
    pub fix: Option<Box<Fix>>,
}

/// An underlined place. Its message may be empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub span: Span,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
}

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// The kind of a diagnostic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($(#[$doc])* $variant),* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            /// A stable name for tools, such as `unknown-name`.
            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name),* }
            }
        }
    };
}

codes! {
    /// A root file that the loader could not read.
    UnreadableFile "unreadable-file",
    /// An imported file that the loader could not read.
    Import "import",
    Syntax "syntax",
    /// A bracket, string or comment without its other end.
    Unclosed "unclosed",
    StrayCharacter "stray-character",
    BadLiteral "bad-literal",
    Limit "limit",

    Duplicate "duplicate",
    /// A declaration that is incomplete, or not allowed where it is.
    BadDeclaration "bad-declaration",
    BadAttribute "bad-attribute",
    Cycle "cycle",
    Override "override",
    Interface "interface",
    /// An abstract class or method that is used or declared against the rules.
    Abstract "abstract",
    Default "default",
    /// A component, `dynamic` or `connect` line that breaks a rule.
    Component "component",

    UnknownName "unknown-name",
    UnknownType "unknown-type",
    UnknownMember "unknown-member",
    /// A name used as something that it is not, such as a struct as a value.
    WrongKind "wrong-kind",
    Private "private",
    ReadOnly "read-only",

    TypeMismatch "type-mismatch",
    CannotInfer "cannot-infer",
    /// Type arguments that are missing, too many or outside their bounds.
    TypeArguments "type-arguments",
    BadOperands "bad-operands",
    BadCast "bad-cast",
    BadMapKey "bad-map-key",
    BadFormat "bad-format",
    Arguments "arguments",
    NotConstant "not-constant",
    /// Overflow or another failure in a constant expression.
    Arithmetic "arithmetic",
    /// A header, a row or a cell of an imported table.
    Table "table",

    /// `self`, `super`, `break` or `continue` where it means nothing, or an expression that does nothing.
    Misplaced "misplaced",
    /// `await` or `async` where it cannot be, or missing where it must be.
    Await "await",
    MissingReturn "missing-return",
    BadPattern "bad-pattern",
    NotExhaustive "not-exhaustive",

    Unreachable "unreachable",
    UnusedLocal "unused-local",
    EmptyRange "empty-range",

    /// A failure while a program runs. The compiler never gives it.
    Runtime "runtime",
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        let (primary, secondary, helps, fix) = Default::default();
        Self { severity: Severity::Error, code, message: message.into(), primary, secondary, helps, fix }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    /// Sets the place at fault.
    pub fn at(self, span: Span) -> Self {
        Self { primary: Some(Label { span, message: String::new() }), ..self }
    }

    /// Adds another place that explains it.
    pub fn also(mut self, span: Span, message: impl Into<String>) -> Self {
        self.secondary.push(Label { span, message: message.into() });
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.helps.push(help.into());
        self
    }

    pub(crate) fn with_fix(self, title: impl Into<String>, span: Span, change: Change) -> Self {
        Self { fix: Some(Box::new(Fix { title: title.into(), span, change })), ..self }
    }

    /// Every span in it.
    pub(crate) fn spans_mut(&mut self) -> impl Iterator<Item = &mut Span> {
        let labels = self.primary.iter_mut().chain(&mut self.secondary).map(|label| &mut label.span);
        labels.chain(self.fix.as_mut().map(|fix| &mut fix.span))
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The place at fault.
    pub fn span(&self) -> Option<Span> {
        self.primary.as_ref().map(|label| label.span)
    }
}

pub(crate) fn error(code: Code, span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(code, message).at(span)
}

/// `1 argument`, `2 arguments`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `A -> B -> A`, from `A` and `B`.
pub(crate) fn spell_cycle(names: &[&str]) -> String {
    format!("{} -> {}", names.join(" -> "), names[0])
}
