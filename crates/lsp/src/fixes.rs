//! Quick fixes. The compiler's diagnostics say what to write, and this lays it out like the text around it.

use std::ops::Range;

use bpvm_compiler::{Change, Fix};
use bpvm_grammar::lexer::lex;
use bpvm_grammar::token::{Token, TokenKind};
use gen_lsp_types::{self as lsp, CodeAction, CodeActionKind, CodeActionResponse, WorkspaceEdit};

use crate::analysis::{Analysis, Overlay};
use crate::diagnostics::convert;
use crate::workspace::Target;

const INDENT: &str = "    ";

/// A stretch of the text, and what takes its place.
type Edit = (Range<usize>, String);

/// The fixes for the diagnostics that touch the stretch from the target to `end`. `only` has the kinds that are wanted.
pub fn actions(target: &Target, end: lsp::Position, only: Option<&[CodeActionKind]>) -> Vec<CodeActionResponse> {
    // The empty kind is the parent of all others.
    let is_wanted =
        only.is_none_or(|kinds| kinds.contains(&CodeActionKind::QuickFix) || kinds.contains(&CodeActionKind::Empty));
    if !is_wanted || !target.workspace.client.has_code_actions {
        return Vec::new();
    }
    let mut analysis = Analysis::around(target, &Overlay::new());
    let Some(file) = analysis.file(&target.key) else { return Vec::new() };
    let (document, end) = (&target.document, target.document.offset(end));

    // Several diagnostics may have one fix, which is offered once.
    let mut fixes: Vec<(Fix, Vec<lsp::Diagnostic>)> = Vec::new();
    for diagnostic in analysis.check(|other| other == file) {
        let (Some(span), Some(fix)) = (diagnostic.span(), diagnostic.fix.as_deref()) else { continue };
        if span.file == file && span.start <= end && target.offset <= span.end {
            let mended = convert(&analysis, &diagnostic, document.range(span.range()));
            match fixes.iter_mut().find(|(other, _)| other == fix) {
                Some((_, all)) => all.push(mended),
                None => fixes.push((fix.clone(), vec![mended])),
            }
        }
    }
    let action = |(fix, diagnostics): (Fix, _)| {
        let (range, text) = edit(&document.text, &fix)?;
        let changes = [(document.uri.clone(), vec![document.edit(range, text)])].into();
        Some(CodeActionResponse::CodeAction(CodeAction {
            title: fix.title,
            kind: Some(CodeActionKind::QuickFix),
            diagnostics: Some(diagnostics),
            edit: Some(WorkspaceEdit { changes: Some(changes), ..WorkspaceEdit::default() }),
            ..CodeAction::default()
        }))
    };
    fixes.into_iter().filter_map(action).collect()
}

/// There is none if a syntax error has left no place for it.
fn edit(text: &str, fix: &Fix) -> Option<Edit> {
    match &fix.change {
        Change::Replace(new) => Some((fix.span.range(), new.clone())),
        Change::AddOverride => add_override(&lex(text).tokens, fix.span.start),
        Change::Append { lines, needs_comma } => append(text, &lex(text).tokens, fix.span.end, lines, *needs_comma),
    }
}

/// It goes before the `fn` or the `async fn` of the method whose name starts at `name`.
fn add_override(tokens: &[Token], name: u32) -> Option<Edit> {
    let before = tokens.iter().rev().skip_while(|token| token.span.start >= name);
    let first = before.take_while(|token| matches!(token.kind, TokenKind::Fn | TokenKind::Async)).last()?;
    let start = first.span.start as usize;
    Some((start..start, "override ".into()))
}

fn append(text: &str, tokens: &[Token], after: u32, lines: &[String], needs_comma: bool) -> Option<Edit> {
    let (open, close) = braces_after(tokens, after)?;
    let (first, last) = (&tokens[open + 1], &tokens[close - 1]);
    let (start, end) = (last.span.end as usize, tokens[close].span.start as usize);
    let comma = if needs_comma && last.kind != TokenKind::Comma { "," } else { "" };
    // Only comments and space stand before the closing brace, and the comments stay where they are.
    let kept = format!("{comma}{}", text[start..end].trim_end());

    let (opening, is_empty) = (tokens[open].span.start as usize, close == open + 1);
    // What is on one line stays so, as it has to inside a string.
    if !is_empty && !text[opening..end].contains(['\r', '\n']) {
        return Some((start..end, format!("{kept} {} ", lines.join(" "))));
    }
    let outer = indentation(text, opening);
    let inner = match indentation(text, first.span.start as usize) {
        own if own.len() > outer.len() => own.to_string(),
        _ => format!("{outer}{INDENT}"),
    };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let added: String = lines.iter().map(|line| format!("{newline}{inner}{line}")).collect();
    Some((start..end, format!("{kept}{added}{newline}{outer}")))
}

/// The positions, among the tokens, of the first opening brace after an offset and of the one that closes it.
fn braces_after(tokens: &[Token], offset: u32) -> Option<(usize, usize)> {
    let open = tokens.iter().position(|token| token.span.start >= offset && token.kind == TokenKind::LeftBrace)?;
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match token.kind {
            TokenKind::LeftBrace => depth += 1,
            TokenKind::RightBrace if depth == 1 => return Some((open, index)),
            TokenKind::RightBrace => depth -= 1,
            _ => {}
        }
    }
    None
}

/// That of the line which holds an offset.
fn indentation(text: &str, offset: usize) -> &str {
    let line = text[..offset].rsplit(['\r', '\n']).next().unwrap_or_default();
    &line[..line.len() - line.trim_start().len()]
}
