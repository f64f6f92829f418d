//! Checks the bodies that need it, and keeps what came of them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bpvm_bytecode::{FileId, RelativeSpan, SourceFile, Span, Symbol};

use super::comparison::Comparison;
use super::declarations::Declarations;
use super::{Purpose, Work};
use crate::check::{BodyChecker, Charges, Findings, Scope};
use crate::codegen::{self, BodyCode, Need, Unit};
use crate::declare::WrittenBody;
use crate::model::{Bindings, Definition, Reads};
use crate::tree::Arena;
use crate::types::Ty;
use crate::{Diagnostic, Files, Report};

/// A body that was found to have no mistakes.
pub(super) struct CheckedBody {
    /// The text that was checked: the function, from its name on.
    source: Arc<SourceFile>,
    range: Range<usize>,
    reads: Reads,
    /// The instances that its code needs.
    pub needs: Box<[(Need, RelativeSpan)]>,
    /// It names no id of the model, so it can pass from one model to another.
    pub outcome: Arc<Outcome>,
}

pub(super) struct Outcome {
    pub version: BodyVersion,
    /// Where the function was when it was checked. The spans here have to be shifted if it has moved since.
    pub origin: Span,
    warnings: Vec<Diagnostic>,
    charges: Charges,
    /// Such a body is checked each time, since its value and its warnings are in another file. The model keeps the rows.
    imports_tables: bool,
    /// There is none for an editor, for a generic body apart from its instances, or if the program had errors at the time.
    pub code: Option<BodyCode>,
}

/// Identifies one checking of a body. Where two programs have the same, its names mean the same in both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BodyVersion(u64);

impl CheckedBody {
    /// Whether a body still has the text that was checked. After a syntax error the same text may parse in another way, so
    /// nothing is known of the bodies in that file.
    fn is_of(&self, body: WrittenBody, files: &Files) -> bool {
        let (file, range) = (files.parsed(body.file), body.span(files).range());
        let is_same = Arc::ptr_eq(&self.source, file.source()) && self.range == range
            || self.source.text()[self.range.clone()] == file.source().text()[range];
        is_same && !file.has_errors()
    }

    /// Lets go of the earlier version of the file, and makes the next comparison one of pointers.
    fn follow(&mut self, body: WrittenBody, files: &Files) {
        let source = files.parsed(body.file).source();
        if !Arc::ptr_eq(&self.source, source) {
            self.source = source.clone();
        }
        self.range = body.span(files).range();
    }

    /// The same for another model, if all that it read gives the same there.
    fn adopted(&self, comparison: &mut Comparison<'_>) -> Option<Self> {
        if self.outcome.imports_tables {
            return None;
        }
        let reads = comparison.unchanged_reads(&self.reads)?;
        let needs =
            self.needs.iter().map(|&(need, span)| Some((comparison.same_need(need)?, span))).collect::<Option<_>>()?;
        Some(Self {
            source: self.source.clone(),
            range: self.range.clone(),
            reads,
            needs,
            outcome: self.outcome.clone(),
        })
    }
}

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
            let needs_code =
                purpose == Purpose::Running && !report.has_errors() && !self.on_demand.contains_key(&body.function);
            if is_wanted(body.file) && !self.reuse(body, needs_code, report, &mut findings) {
                work.bodies_checked += 1;
                let checked = self.check_body(body, needs_code.then_some(&[]), &arena, report, &mut findings);
                if checked.is_some() {
                    self.checked[body.function.0 as usize] = checked;
                }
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
            {
                self.checked[id.0 as usize] = body.adopted(&mut comparison);
            }
        }
        for (symbol, body) in &other.instances {
            self.instances.extend(body.adopted(&mut comparison).map(|body| (symbol.clone(), body)));
        }
    }

    /// What is known of a body as it is now.
    pub fn outcome(&self, body: WrittenBody) -> Option<&Outcome> {
        let known = self.checked[body.function.0 as usize].as_ref()?;
        known.is_of(body, &self.files).then_some(&known.outcome)
    }

    /// Makes sure that an instance of a body has its code. The generic body has no mistakes, so checking it again finds none.
    /// There is no code if one of its types is too large.
    pub fn instantiate_body(&mut self, body: WrittenBody, arguments: &[Ty], symbol: &Symbol, work: &mut Work) {
        if let Some(known) = self.instances.get_mut(symbol).filter(|known| known.is_of(body, &self.files)) {
            return known.follow(body, &self.files);
        }
        work.bodies_checked += 1;
        let (arena, mut report, mut findings) = Default::default();
        match self.check_body(body, Some(arguments), &arena, &mut report, &mut findings) {
            Some(checked) if !self.model.types.take_overflow() => self.instances.insert(symbol.clone(), checked),
            _ => self.instances.remove(symbol),
        };
    }

    /// Stands in for checking a body whose outcome is known: it repeats the warnings, and charges the budgets for constants
    /// what the body cost before. It is false if the body has to be checked.
    fn reuse(&mut self, body: WrittenBody, needs_code: bool, report: &mut Report, findings: &mut Findings) -> bool {
        let Some(outcome) =
            self.outcome(body).filter(|outcome| (outcome.code.is_some() || !needs_code) && !outcome.imports_tables)
        else {
            return false;
        };
        // The body that goes past a budget is checked, so that it gets the error.
        let Some(charges) = findings.meter.charges.plus(outcome.charges) else { return false };
        findings.meter.charges = charges;
        let span = body.span(&self.files);
        for warning in &outcome.warnings {
            let mut warning = warning.clone();
            for own in warning.spans_mut() {
                *own = own.relative_to(outcome.origin).at(span);
            }
            report.add(warning);
        }
        if let Some(known) = &mut self.checked[body.function.0 as usize] {
            known.follow(body, &self.files);
        }
        true
    }

    /// With type arguments for all its generics, it generates the code for those. It gives nothing if the body has a mistake.
    fn check_body(
        &self,
        body: WrittenBody,
        instance: Option<&[Ty]>,
        arena: &Arena,
        report: &mut Report,
        findings: &mut Findings,
    ) -> Option<CheckedBody> {
        static VERSIONS: AtomicU64 = AtomicU64::new(0);

        let (model, file, origin) = (&self.model, self.files.parsed(body.file), body.span(&self.files));
        let (mistakes, warnings, charges) = (report.mistakes(), report.warnings().len(), findings.meter.charges);
        findings.begin_body();
        // Code generation reads the model too, for the values of constants and defaults.
        let (code, reads) = model.recording(|| {
            let scope = Scope::of_function(body.file, model, body.function);
            let tree = BodyChecker::new(arena, model, report, findings, scope).function_body(body.syntax(&self.files));
            let arguments = instance.filter(|_| !report.has_errors())?;
            for &argument in arguments {
                model.read_declarations_in(argument);
            }
            let (function, symbol) = (&model[body.function], model.function_symbol(body.function, arguments));
            let bindings = Bindings::new(&function.generics, arguments);
            let (mut code, mut needs) =
                Unit::new(model, &bindings, origin, &findings.initializers).compile(&symbol, function, tree);
            code.constants = codegen::local_constants(model, arena, &mut needs);
            Some((code, needs))
        });
        if report.mistakes() != mistakes || file.has_errors() {
            return None;
        }
        let (code, needs) = code.unzip();
        let needs =
            needs.into_iter().flat_map(|needs| needs.0).map(|(need, span)| (need, span.relative_to(origin))).collect();
        let outcome = Arc::new(Outcome {
            version: BodyVersion(VERSIONS.fetch_add(1, Ordering::Relaxed)),
            origin,
            warnings: report.warnings()[warnings..].to_vec(),
            charges: findings.meter.charges.since(charges),
            imports_tables: findings.imports_tables,
            code,
        });
        Some(CheckedBody { source: file.source().clone(), range: origin.range(), reads, needs, outcome })
    }
}
