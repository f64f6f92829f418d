//! What would mend a mistake, as data. It says what to write and near what, and leaves the layout to the editor.

use bpvm_bytecode::Span;

/// The body of an arm or a method that the user has yet to write. It never returns, so it suits any result.
pub(crate) const UNWRITTEN: &str = "error(\"not written yet\")";

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    /// What it does, for a menu.
    pub title: String,
    pub span: Span,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// This takes the place of the span.
    Replace(String),
    /// The method whose name is the span gains `override`.
    AddOverride,
    /// These go last in the first braces after the span.
    Append {
        lines: Vec<String>,
        /// What is last there now has to end in a comma, which it may lack.
        needs_comma: bool,
    },
}
