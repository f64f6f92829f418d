//! Collects diagnostics. One mistake should give one error, so the report knows what earlier mistakes have spoiled
//! and drops their echoes.

use std::cell::Cell;

use bpvm_bytecode::{FileId, Span};
use bpvm_grammar::{Parsed, SyntaxErrorKind};
use hashbrown::HashSet;

use crate::{Change, Code, Diagnostic};

/// The most errors, or warnings, in one run.
const MAX_DIAGNOSTICS: usize = 100;
/// Longer names get no suggestion, as comparing them takes quadratic time.
const MAX_SUGGESTED_BYTES: usize = 100;

/// The diagnostics of one compilation.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    has_more_errors: bool,
    damaged: Vec<Span>,
    excused_names: HashSet<String>,
    excuses_all_names: bool,
    mistakes: Cell<usize>,
}

impl Report {
    pub fn add(&mut self, diagnostic: Diagnostic) {
        if !diagnostic.is_error() {
            return self.warnings.push(diagnostic);
        }
        self.count(true);
        if !self.has_more_errors && !diagnostic.span().is_some_and(|span| self.is_damaged(span)) {
            self.add_error(diagnostic);
        }
    }

    /// Takes a parse's errors, and notes what they spoiled.
    pub fn add_syntax_errors<T>(&mut self, file: FileId, parsed: &Parsed<'_, T>) {
        for error in &parsed.errors {
            let code = match error.kind {
                SyntaxErrorKind::Unexpected => Code::Syntax,
                SyntaxErrorKind::Unclosed => Code::Unclosed,
                SyntaxErrorKind::StrayCharacter => Code::StrayCharacter,
                SyntaxErrorKind::BadLiteral => Code::BadLiteral,
                SyntaxErrorKind::Limit => Code::Limit,
            };
            let mut diagnostic = Diagnostic::error(code, &error.message).at(locate(file, error.span));
            if let Some((span, label)) = &error.related {
                diagnostic = diagnostic.also(locate(file, *span), label);
            }
            diagnostic.helps.extend(error.help.clone());
            self.add_error(diagnostic);
        }
        if !self.has_more_errors {
            self.damaged.extend(parsed.damaged.iter().map(|&span| locate(file, span)));
        }
        self.excused_names.extend(parsed.damaged_names.iter().map(|&name| name.to_owned()));
        self.excuses_all_names |= parsed.abandoned;
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// The errors in source order, or the warnings if there are none: a warning about broken code is a guess.
    pub fn finish(self) -> Vec<Diagnostic> {
        let mut diagnostics = if self.has_errors() { self.errors } else { self.warnings };
        diagnostics.truncate(MAX_DIAGNOSTICS);
        diagnostics.sort_by_key(Diagnostic::span);
        if self.has_more_errors {
            let message = format!("too many errors: only the first {MAX_DIAGNOSTICS} are shown");
            diagnostics.push(Diagnostic::error(Code::Limit, message));
        }
        diagnostics
    }

    /// How often the checker has added an error, or has been excused from one. If a piece of code leaves this as it
    /// was, the code is right, and what came of it did not depend on the mistakes elsewhere.
    pub(crate) fn mistakes(&self) -> usize {
        self.mistakes.get()
    }

    /// In the order in which they were added.
    pub(crate) fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// In the order in which they were added.
    pub(crate) fn errors(&self) -> &[Diagnostic] {
        &self.errors
    }

    pub(crate) fn errors_mut(&mut self) -> &mut [Diagnostic] {
        &mut self.errors
    }

    /// Whether it takes no more errors.
    pub(crate) fn is_full(&self) -> bool {
        self.count(self.has_more_errors)
    }

    /// Adds an error, unless there is one with the same message.
    pub(crate) fn add_once(&mut self, error: Diagnostic) {
        if !self.count(self.errors.iter().any(|other| other.message == error.message)) {
            self.add(error);
        }
    }

    /// Notes that a declaration of this name was refused, so that its uses are not.
    pub(crate) fn excuse_name(&mut self, name: &str) {
        self.excused_names.insert(name.to_owned());
    }

    /// Notes that a whole file is missing, which may have declared anything.
    pub(crate) fn excuse_all_names(&mut self) {
        self.excuses_all_names = true;
    }

    /// Whether it is pointless to say that `name` is unknown at `span`.
    pub(crate) fn excuses(&self, name: &str, span: Span) -> bool {
        self.count(self.excuses_all_names || self.excused_names.contains(name)) || self.ignores(span)
    }

    /// Whether a syntax error has spoiled any stretch.
    pub(crate) fn has_damage(&self) -> bool {
        self.count(!self.damaged.is_empty())
    }

    /// Whether an error about this stretch would be dropped.
    pub(crate) fn ignores(&self, span: Span) -> bool {
        self.count(self.has_more_errors || self.is_damaged(span))
    }

    /// Counts a mistake if there is one, and passes the answer on.
    fn count(&self, is_mistake: bool) -> bool {
        self.mistakes.set(self.mistakes.get() + usize::from(is_mistake));
        is_mistake
    }

    fn is_damaged(&self, span: Span) -> bool {
        self.damaged.iter().any(|damage| damage.file == span.file && damage.start < span.end && span.start < damage.end)
    }

    fn add_error(&mut self, error: Diagnostic) {
        if self.errors.len() < MAX_DIAGNOSTICS {
            self.errors.push(error);
        } else {
            self.has_more_errors = true;
        }
    }
}

impl Diagnostic {
    /// Adds "did you mean" if one of the candidates is close to `name`, which is the place at fault.
    pub(crate) fn suggest<'n>(self, name: &str, candidates: impl IntoIterator<Item = &'n str>) -> Self {
        // A table's cell may have quotes round the name, and then gets no fix.
        let span = self.span().filter(|span| span.range().len() == name.len());
        self.suggest_at(span, name, candidates)
    }

    /// The same for a name that is only a part of the place at fault. The fix needs its span.
    pub(crate) fn suggest_at<'n>(
        self,
        span: Option<Span>,
        name: &str,
        candidates: impl IntoIterator<Item = &'n str>,
    ) -> Self {
        if name.len() > MAX_SUGGESTED_BYTES {
            return self;
        }
        let (lowercase, length) = (name.to_lowercase(), name.chars().count());
        let allowed = if length < 3 { 0 } else { (length + 1) / 3 };
        let near = candidates.into_iter().filter(|other| *other != name && other.len() <= MAX_SUGGESTED_BYTES);
        let near = near.filter(|other| other.chars().count().abs_diff(length) <= allowed);
        match near.map(|other| (strsim::osa_distance(&lowercase, &other.to_lowercase()), other)).min() {
            Some((distance, other)) if distance <= allowed => self.did_you_mean(span, other),
            _ => self,
        }
    }

    /// Suggests a name in place of the one at `span`.
    pub(crate) fn did_you_mean(self, span: Option<Span>, name: &str) -> Self {
        let helped = self.help(format!("did you mean `{name}`?"));
        match span {
            Some(span) => helped.with_fix(format!("Change to `{name}`"), span, Change::Replace(name.into())),
            None => helped,
        }
    }

    /// Points at a declaration too, unless it is native or in the prelude.
    pub(crate) fn also_declared(self, span: Option<Span>, message: &str) -> Self {
        match span.filter(|span| !span.file.is_prelude()) {
            Some(span) => self.also(span, message),
            None => self,
        }
    }
}

/// A stretch of syntax as a stretch of a program.
pub(crate) fn locate(file: FileId, span: bpvm_grammar::Span) -> Span {
    Span { file, start: span.start, end: span.end }
}
