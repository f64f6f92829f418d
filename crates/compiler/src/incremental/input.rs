//! Compiles the statements and the last expression of a REPL input. They run once, so nothing of them is kept.

use bpvm_bytecode::{FileId, Span, Symbol};

use super::declarations::Declarations;
use crate::Report;
use crate::check::{BodyChecker, Findings, Scope};
use crate::codegen::{self, BodyCode};
use crate::model::{Function, Head};
use crate::prompt::{Agenda, Step, input_symbol, statement_runs};
use crate::tree::{Arena, Body};
use crate::types::Ty;

/// A function that no script can name. Its spans count from the start of the first file.
pub(super) struct InputFunction {
    pub function: Function,
    pub code: BodyCode,
}

impl Declarations {
    /// The functions are complete only if the report then has no errors.
    pub fn check_input(
        &self,
        file: FileId,
        report: &mut Report,
        findings: &mut Findings,
    ) -> (Agenda, Vec<InputFunction>) {
        let (input, mut count) = (self.files.parsed(file).parsed().tree, 0);
        let (mut steps, mut functions) = (self.entered.steps.clone(), Vec::new());
        for run in statement_runs(input) {
            count += 1;
            let (symbol, arena) = (input_symbol(count), Arena::default());
            findings.begin_body();
            let mut checker =
                BodyChecker::new(&arena, &self.model, report, findings, Scope::of_input(file, symbol.clone()));
            let (body, start) = checker.input_statements(run);
            functions.extend(self.input_function(&symbol, body, Ty::VOID, &arena, report, findings));
            steps.push((start, Step::Call(symbol)));
        }
        let value = input.value.map(|value| {
            let (symbol, arena) = (input_symbol(count + 1), Arena::default());
            findings.begin_body();
            let scope = Scope::of_input(file, symbol.clone());
            let (body, ty) = BodyChecker::new(&arena, &self.model, report, findings, scope).last_value(value);
            functions.extend(self.input_function(&symbol, body, ty, &arena, report, findings));
            (symbol, self.model.types.lower_result(ty))
        });
        steps.sort_by_key(|&(offset, _)| offset);
        let steps = steps.into_iter().map(|(_, step)| step).collect();
        (Agenda { replaced: self.entered.replaced.clone(), steps, value }, functions)
    }

    fn input_function<'a>(
        &self,
        symbol: &Symbol,
        body: Body<'a>,
        result: Ty,
        arena: &'a Arena,
        report: &Report,
        findings: &mut Findings,
    ) -> Option<InputFunction> {
        // An editor's compiler asks only for the index.
        if report.has_errors() || findings.index.is_some() {
            return None;
        }
        let function = Function::new(Head::of_input(symbol), Vec::new(), result);
        let code = codegen::body_code(&self.model, &function, body, Span::default(), arena, findings);
        Some(InputFunction { function, code })
    }
}
