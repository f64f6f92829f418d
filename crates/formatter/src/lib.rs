//! The formatter behind `bps fmt` and the language server. This crate is internal to bpvm: its API may change in any
//! release.
//!
//! It works on tokens, and parses only to refuse a broken file and to learn the roles of tokens such as `<` and `|`.
//! Every token and comment is copied in order, and only white space and optional commas change, so no construct can be
//! printed wrongly or forgotten, as it could be from a tree.
//!
//! `words` reads the source, `spacing` decides the spaces within a line, `layout` decides where lines end, and `page`
//! writes them with their comments.

mod layout;
mod page;
mod spacing;
mod words;

use bpvm_grammar::{Bump, Parsed, SyntaxError, parse_file};

/// Code is wrapped to this many columns. Comments and strings are never split.
pub const MAX_WIDTH: usize = 120;
const INDENT: usize = 4;

/// Formats a source file, or gives its syntax errors. A byte order mark and CRLF line ends are kept.
pub fn format(source: &str) -> Result<String, Vec<SyntaxError>> {
    let arena = Bump::new();
    let Parsed { errors, roles, .. } = parse_file(&arena, source);
    if !errors.is_empty() {
        return Err(errors);
    }
    let mark = if source.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let words = words::Words::read(source, &roles);
    let page = page::Page::new(if source.contains("\r\n") { "\r\n" } else { "\n" });
    Ok(mark.to_string() + &layout::lay_out(&words, page))
}
