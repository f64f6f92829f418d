//! Shows a diagnostic with its source. Each label gets an excerpt of one line, cut to a window round the place, so
//! neither the output nor the time taken grows with the source.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use bpvm_bytecode::{SourceFile, Sources, Span};

use crate::{Diagnostic, Label, Severity};

/// A longer line is shown only in part.
const LONG_LINE_BYTES: usize = 400;
/// How much of such a line is shown on each side of the place's start.
const WINDOW_BYTES: usize = 60;
/// Messages quote names and types, which can be of any length.
const MESSAGE_CHARACTERS: usize = 600;

/// The text of a diagnostic, without a last newline.
pub fn render(diagnostic: &Diagnostic, sources: &Sources, color: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let mut group = Group::with_title(level.primary_title(abridged(&diagnostic.message)));
    let primary = diagnostic.primary.iter().map(|label| (AnnotationKind::Primary, label));
    let secondary = diagnostic.secondary.iter().map(|label| (AnnotationKind::Context, label));
    let mut labels: Vec<(AnnotationKind, &Label)> = primary.chain(secondary).collect();

    while let Some(&(_, first)) = labels.first() {
        let file = &sources[first.span.file];
        let line = line_range(file, first.span);
        if line.len() > LONG_LINE_BYTES {
            let (kind, label) = labels.remove(0);
            let location = file.location(label.span.start);
            let origin = Origin::path(file.path()).line(location.line as usize).char_column(location.column as usize);
            let (text, place) = window(file, label.span, line);
            let snippet = Snippet::source(text).line_start(location.line as usize);
            group = group.element(origin).element(snippet.annotation(annotate(kind, label, place)));
            continue;
        }
        // The short lines of one file share an excerpt, which folds what lies between them.
        let is_near = |span: Span| span.file == first.span.file && line_range(file, span).len() <= LONG_LINE_BYTES;
        let near: Vec<_> = labels.extract_if(.., |(_, label)| is_near(label.span)).collect();
        let lines = near.iter().map(|(_, label)| line_range(file, label.span));
        let shown = lines.fold(line, |all, line| all.start.min(line.start)..all.end.max(line.end));
        let annotations = near.iter().map(|&(kind, label)| {
            let place = clip(label.span, &line_range(file, label.span));
            annotate(kind, label, place.start - shown.start..place.end - shown.start)
        });
        let snippet = Snippet::source(&file.text()[shown.clone()]).path(file.path());
        group = group.element(snippet.line_start(file.line_of(shown.start as u32) as usize).annotations(annotations));
    }
    group = group.elements(diagnostic.helps.iter().map(|help| Level::HELP.message(abridged(help))));
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group])
}

fn annotate(kind: AnnotationKind, label: &Label, place: Range<usize>) -> annotate_snippets::Annotation<'static> {
    kind.span(place).label((!label.message.is_empty()).then(|| abridged(&label.message)))
}

fn line_range(file: &SourceFile, span: Span) -> Range<usize> {
    file.line_range(file.line_of(span.start))
}

fn clip(span: Span, within: &Range<usize>) -> Range<usize> {
    let clamp = |offset: u32| (offset as usize).clamp(within.start, within.end);
    clamp(span.start)..clamp(span.end)
}

/// The part of a long line round a span, and the span's place in that part.
fn window(file: &SourceFile, span: Span, line: Range<usize>) -> (String, Range<usize>) {
    let at = clip(span, &line).start;
    let start = file.text().floor_char_boundary(at.saturating_sub(WINDOW_BYTES).max(line.start));
    let end = file.text().floor_char_boundary((at + WINDOW_BYTES).min(line.end));
    let [before, after] = [start > line.start, end < line.end].map(|is_cut| if is_cut { "..." } else { "" });
    let place = clip(span, &(start..end));
    let shift = |offset: usize| offset - start + before.len();
    ([before, &file.text()[start..end], after].concat(), shift(place.start)..shift(place.end))
}

fn abridged(message: &str) -> String {
    let Some((head, _)) = message.char_indices().nth(MESSAGE_CHARACTERS) else { return message.into() };
    let tail = message.ceil_char_boundary(message.len().saturating_sub(MESSAGE_CHARACTERS / 3).max(head));
    if tail == head { message.into() } else { format!("{}...{}", &message[..head], &message[tail..]) }
}
