//! What the editor has said that it can do. It gets the plainest form of whatever it has not mentioned.

use gen_lsp_types::{Documentation, MarkupContent, MarkupKind};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Client {
    pub hover: Format,
    pub completion: Format,
    pub signature: Format,
    /// A parameter may be given as a range of its signature, and not only as text.
    pub has_label_offsets: bool,
    pub has_nested_symbols: bool,
    /// It takes a code action with an edit, and not only a command.
    pub has_code_actions: bool,
    pub can_watch: bool,
    /// It can watch a folder of the server's choice, and not only those of the workspace.
    pub has_relative_patterns: bool,
}

/// How the editor wants some kind of documentation.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Plain,
    Markdown,
}

impl Client {
    /// It looks at single fields, so that a mistake in one that the server does not use does no harm.
    pub fn new(capabilities: &Value) -> Client {
        let document = &capabilities["textDocument"];
        let signature = &document["signatureHelp"]["signatureInformation"];
        let watching = &capabilities["workspace"]["didChangeWatchedFiles"];
        Client {
            hover: Format::preferred(&document["hover"]["contentFormat"]),
            completion: Format::preferred(&document["completion"]["completionItem"]["documentationFormat"]),
            signature: Format::preferred(&signature["documentationFormat"]),
            has_label_offsets: signature["parameterInformation"]["labelOffsetSupport"] == true,
            has_nested_symbols: document["documentSymbol"]["hierarchicalDocumentSymbolSupport"] == true,
            has_code_actions: document["codeAction"]["codeActionLiteralSupport"].is_object(),
            can_watch: watching["dynamicRegistration"] == true,
            has_relative_patterns: watching["relativePatternSupport"] == true,
        }
    }
}

impl Format {
    pub fn content(self, value: String) -> MarkupContent {
        MarkupContent {
            kind: if self == Format::Markdown { MarkupKind::Markdown } else { MarkupKind::PlainText },
            value,
        }
    }

    pub fn documentation(self, text: String) -> Documentation {
        match self {
            Format::Plain => Documentation::String(text),
            Format::Markdown => self.content(text).into(),
        }
    }

    /// The editor lists its favourite first.
    fn preferred(formats: &Value) -> Format {
        let mut formats = formats.as_array().into_iter().flatten().filter_map(Value::as_str);
        match formats.find(|&format| matches!(format, "markdown" | "plaintext")) {
            Some("markdown") => Format::Markdown,
            _ => Format::Plain,
        }
    }
}
