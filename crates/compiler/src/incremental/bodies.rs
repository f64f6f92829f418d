//! Checks the bodies that need it, and keeps what came of them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bpvm_bytecode::{FileId, SourceFile, Span};

use super::comparison::Comparison;
use super::declarations::Declarations;
use super::{Purpose, Work};
use crate::check::{BodyChecker, Charges, Findings, Scope};
use crate::codegen::{self, BodyCode};
use crate::declare::WrittenBody;
use crate::model::{Definition, Reads};
use crate::tree::Arena;
use crate::{Diagnostic, Report};

/// A body that was found to have no mistakes.
pub(super) struct CheckedBody {
    /// The text that was checked: the function, from its name on.
    source: Arc<SourceFile>,
    range: Range<usize>,
    reads: Reads,
    /// It names no id of the model, so it can pass from one model to another.
    pub outcome: Arc<Outcome>,
}

pub(super) struct Outcome {
    pub version: BodyVersion,
    /// Where the function was when it was checked. The spans here have to be shifted if it has moved since.
    pub origin: Span,
    warnings: Vec<Diagnostic>,
    charges: Charges,
    /// There is none for an editor, or if the program had errors at the time.
    pub code: Option<BodyCode>,
}

/// Identifies one checking of a body. Where two programs have the same, its names mean the same in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BodyVersion(u64);

impl Declarations {
    /// Adds to the report the diagnostics of the bodies in some files.
    pub fn check_bodies(
        &mut self,
        purpose: Purpose,
        is_wanted: impl Fn(FileId) -> bool,
        report: &mut Report,
        work: &mut Work,
    ) -> Findings {
        let (mut arena, mut findings) = (Arena::default(), Findings::default());
        findings.meter.charges = self.charges;
        for position in 0..self.written.len() {
            let body = self.written[position];
            let needs_code = purpose == Purpose::Running && !report.has_errors();
            if is_wanted(body.file) && !self.reuse(body, needs_code, report, &mut findings) {
                work.bodies_checked += 1;
                self.check_body(body, needs_code, &arena, report, &mut findings);
                arena.reset();
            }
        }
        findings
    }

    /// Takes over the bodies of another model whose reads would give the same in this one. Their text is compared when
    /// they are next needed.
    pub fn adopt_bodies(&mut self, other: &Self) {
        let mut comparison = Comparison::new(&other.model, &self.model);
        for written in &other.written {
            if let Some(body) = &other.checked[written.function.0 as usize]
                && let Some(Definition::Function(id)) =
                    comparison.counterparts.of(Definition::Function(written.function))
                && self.checked[id.0 as usize].is_none()
                && let Some(reads) = comparison.unchanged_reads(&body.reads)
            {
                let (source, range, outcome) = (body.source.clone(), body.range.clone(), body.outcome.clone());
                self.checked[id.0 as usize] = Some(CheckedBody { source, range, reads, outcome });
            }
        }
    }

    /// What is known of a body as it is now. After a syntax error the same text may parse in another way, so nothing is
    /// known of the bodies in that file.
    pub fn outcome(&self, body: WrittenBody) -> Option<&Outcome> {
        let (known, file) = (self.checked[body.function.0 as usize].as_ref()?, self.files.parsed(body.file));
        let range = body.span(&self.files).range();
        let is_same = Arc::ptr_eq(&known.source, file.source()) && known.range == range
            || known.source.text()[known.range.clone()] == file.source().text()[range];
        (is_same && !file.has_errors()).then_some(&known.outcome)
    }

    /// Stands in for checking a body whose outcome is known: it repeats the warnings, and charges the budgets for constants
    /// what the body cost before. It is false if the body has to be checked.
    fn reuse(&mut self, body: WrittenBody, needs_code: bool, report: &mut Report, findings: &mut Findings) -> bool {
        let Some(outcome) = self.outcome(body).filter(|outcome| outcome.code.is_some() || !needs_code) else {
            return false;
        };
        // The body that goes past a budget is checked, so that it gets the error.
        let Some(charges) = findings.meter.charges.plus(outcome.charges) else { return false };
        findings.meter.charges = charges;
        let span = body.span(&self.files);
        for warning in &outcome.warnings {
            let mut warning = warning.clone();
            for label in warning.primary.iter_mut().chain(&mut warning.secondary) {
                label.span = label.span.relative_to(outcome.origin).at(span);
            }
            report.add(warning);
        }
        // This lets go of the earlier version of the file, and makes the next comparison one of pointers.
        if let Some(known) = &mut self.checked[body.function.0 as usize] {
            let source = self.files.parsed(body.file).source();
            if !Arc::ptr_eq(&known.source, source) {
                known.source = source.clone();
            }
            known.range = span.range();
        }
        true
    }

    fn check_body(
        &mut self,
        body: WrittenBody,
        needs_code: bool,
        arena: &Arena,
        report: &mut Report,
        findings: &mut Findings,
    ) {
        static VERSIONS: AtomicU64 = AtomicU64::new(0);

        let (model, file, origin) = (&self.model, self.files.parsed(body.file), body.span(&self.files));
        let (mistakes, warnings, charges) = (report.mistakes(), report.warnings().len(), findings.meter.charges);
        findings.begin_body();
        // Code generation reads the model too, for the values of constants and defaults.
        let (code, reads) = model.recording(|| {
            let scope = Scope::of_function(body.file, model, body.function);
            let tree = BodyChecker::new(arena, model, report, findings, scope).function_body(body.syntax(&self.files));
            let can_generate = needs_code && !report.has_errors();
            can_generate.then(|| codegen::body_code(model, &model[body.function], tree, origin, arena, findings))
        });
        if report.mistakes() == mistakes && !file.has_errors() {
            let outcome = Arc::new(Outcome {
                version: BodyVersion(VERSIONS.fetch_add(1, Ordering::Relaxed)),
                origin,
                warnings: report.warnings()[warnings..].to_vec(),
                charges: findings.meter.charges.since(charges),
                code,
            });
            let (source, range) = (file.source().clone(), origin.range());
            self.checked[body.function.0 as usize] = Some(CheckedBody { source, range, reads, outcome });
        }
    }
}
