//! Compiles the statements and the last expression of a REPL input. They run once, so nothing of them is kept. The exception is
//! an input that makes closures, which is compiled again with each later one. What a debugger evaluates is compiled
//! in the same way.

use bpvm_bytecode::{FileId, Span, Symbol, Type};
use bpvm_grammar::ast::{self, Entry};

use super::declarations::Declarations;
use crate::check::{BodyChecker, Findings, InSight, Scope};
use crate::codegen::{self, BodyCode, Need, Unit};
use crate::model::{Bindings, Definition, Function, Head, Parameter};
use crate::prompt::{Agenda, Earlier, Prompt, Step, as_global, input_symbol, statement_runs};
use crate::tree::{Arena, Body};
use crate::types::{Ty, TyKind};
use crate::{Code, Diagnostic, Evaluation, Report};

/// A function that no script can name. Its spans count from the start of the first file.
pub(super) struct InputFunction {
    pub function: Function,
    pub code: BodyCode,
    pub needs: Vec<(Need, Span)>,
}

/// What becomes one function.
#[derive(Clone, Copy)]
enum Part<'a> {
    Statements(&'a [Entry<'a>]),
    /// The initializer of a global, with the type that is written for it.
    Initializer(Option<&'a ast::Type<'a>>, &'a ast::Expr<'a>),
    Value(&'a ast::Expr<'a>),
}

impl Declarations {
    /// The functions are complete only if the report then has no errors.
    pub fn check_prompt(
        &self,
        prompt: Prompt<'_>,
        report: &mut Report,
        findings: &mut Findings,
    ) -> (Agenda, Vec<InputFunction>) {
        let (mut agenda, mut functions) = self.check_input(prompt.file, prompt.number, report, findings);
        let initializers = agenda.steps.iter().filter_map(|step| match step {
            Step::Compute(_, symbol) => self.generated.get(symbol),
            Step::Call(_) | Step::Set(..) | Step::Initialize(_) => None,
        });
        agenda.makes_closures = functions.iter().map(|it| &it.code).chain(initializers).any(makes_closures);
        if !report.has_errors() {
            functions.extend(prompt.earlier.iter().flat_map(|&earlier| self.closure_makers(earlier)));
        }
        (agenda, functions)
    }

    pub fn check_input(
        &self,
        file: FileId,
        number: u32,
        report: &mut Report,
        findings: &mut Findings,
    ) -> (Agenda, Vec<InputFunction>) {
        let parsed = self.files.parsed(file);
        let (input, mut count) = (parsed.parsed().tree, 0);
        let (mut steps, mut functions) = (self.entered.steps.clone(), Vec::new());
        for (entry, run) in statement_runs(input) {
            count += 1;
            let symbol = input_symbol(parsed, number, count, entry);
            functions.extend(self.check_part(file, &symbol, Part::Statements(run), report, findings).1);
            if let [Entry::Stmt(first), ..] = run {
                steps.push((first.span.start, Step::Call(symbol)));
            }
        }
        let value = input.value.map(|value| {
            let symbol = input_symbol(parsed, number, count + 1, input.entries.len());
            let (ty, function) = self.check_part(file, &symbol, Part::Value(value), report, findings);
            functions.extend(function);
            (symbol, self.model.types.lower_result(ty))
        });
        steps.sort_by_key(|&(offset, _)| offset);
        let steps = steps.into_iter().map(|(_, step)| step).collect();
        (Agenda { replaced: self.entered.replaced.clone(), steps, value, makes_closures: false }, functions)
    }

    /// The functions of an earlier input that make closures, and still compile. The closures of the others are parked.
    fn closure_makers(&self, Earlier { file, number }: Earlier) -> Vec<InputFunction> {
        let parsed = self.files.parsed(file);
        let input = parsed.parsed().tree;
        let initializers = parsed.items().filter_map(|(entry, item)| {
            let global = as_global(item)?;
            Some((entry, Part::Initializer(global.ty, global.value?)))
        });
        let parts = (statement_runs(input).map(|(entry, run)| (entry, Part::Statements(run))))
            .chain(initializers)
            .chain(input.value.map(|value| (input.entries.len(), Part::Value(value))));
        let compile = |(entry, part)| {
            let symbol = input_symbol(parsed, number, entry + 1, entry);
            self.check_part(file, &symbol, part, &mut Report::default(), &mut Findings::default()).1
        };
        parts.filter_map(compile).filter(|function| makes_closures(&function.code)).collect()
    }

    /// Gives the type of its value, and its function if there are no errors.
    fn check_part(
        &self,
        file: FileId,
        symbol: &Symbol,
        part: Part<'_>,
        report: &mut Report,
        findings: &mut Findings,
    ) -> (Ty, Option<InputFunction>) {
        let (model, arena) = (&self.model, Arena::default());
        findings.begin_body();
        let mut checker = BodyChecker::new(&arena, model, report, findings, Scope::of_input(file, symbol.clone()));
        let (body, result): (Body<'_>, Ty) = match part {
            Part::Statements(run) => (checker.input_statements(run), Ty::VOID),
            Part::Initializer(ty, value) => checker.initializer_again(ty, value),
            Part::Value(value) => checker.last_value(value),
        };
        // An editor's compiler asks only for the index.
        if report.has_errors() || findings.index.is_some() {
            return (result, None);
        }
        let function = Function::new(Head::of_input(symbol), Vec::new(), result);
        (result, Some(self.generate_input(function, body, &arena, findings)))
    }

    /// `file` has the text. It gives nothing if there are errors.
    pub fn check_evaluation(
        &self,
        evaluation: Evaluation<'_>,
        file: FileId,
        report: &mut Report,
        findings: &mut Findings,
    ) -> Option<InputFunction> {
        let (model, arena) = (&self.model, Arena::default());
        let find_type = |ty: &Type| model.find_type(ty, &mut |_| {});
        let receiver = evaluation.receiver.map(find_type);
        let locals = Vec::from_iter(evaluation.locals.iter().map(|(name, ty)| (&**name, find_type(ty))));
        let (owner, in_sight) = evaluation.place.and_then(|place| self.look_round(place)).unwrap_or_default();
        // Such a name would otherwise be taken for a member or a global.
        let is_lost = |name: &&String| *name != "self" && evaluation.locals.iter().all(|(own, _)| **own != ***name);
        let names = Evaluation::names_in(evaluation.text);
        if let Some(name) = in_sight.locals.iter().filter(is_lost).find(|name| names.contains(&name.as_str())) {
            let message = format!("`{name}` has no value here, since this closure does not use it");
            report.add(Diagnostic::error(Code::UnknownName, message));
            return None;
        }
        let mut scope = Scope::of_input(file, evaluation.symbol.clone());
        (scope.receiver, scope.stands_at) = (receiver, evaluation.place);
        scope.owner = receiver.and_then(|ty| model.owner_of(ty)).or(owner);

        findings.begin_body();
        let (input, expected) = (self.files.parsed(file).parsed().tree, evaluation.expected.map(find_type));
        let (body, result) = BodyChecker::new(&arena, model, report, findings, scope).evaluation(
            input,
            &locals,
            &in_sight.constants,
            expected,
        );
        if report.has_errors() {
            return None;
        }
        let cell = |&(name, ty): &(&str, Ty)| Parameter {
            name: name.into(),
            span: None,
            ty: model.intern(TyKind::Array(ty)),
            default: None,
        };
        let function = Function::new(Head::of_input(evaluation.symbol), locals.iter().map(cell).collect(), result);
        Some(self.generate_input(Function { receiver, ..function }, body, &arena, findings))
    }

    /// The type that the body round a place is a member of, and what that body has declared by then. An initializer has no body.
    fn look_round(&self, place: Span) -> Option<(Option<Definition>, InSight)> {
        let has_place = |whole: Span| whole.file == place.file && whole.range().contains(&(place.start as usize));
        let body = self.written.iter().find(|body| has_place(body.span(&self.files)))?;
        let (arena, mut report, mut findings) = (Arena::default(), Report::default(), Findings::default());
        findings.in_sight = Some(InSight::at(place));
        let scope = Scope::of_function(body.file, &self.model, body.function);
        BodyChecker::new(&arena, &self.model, &mut report, &mut findings, scope)
            .function_body(body.syntax(&self.files));
        Some((self.model[body.function].owner, findings.in_sight?))
    }

    fn generate_input(&self, function: Function, body: Body<'_>, arena: &Arena, findings: &Findings) -> InputFunction {
        let bindings = Bindings::default();
        let unit = Unit::new(&self.model, &bindings, Span::default(), &findings.initializers);
        let (mut code, mut needs) = unit.compile(&function.head.symbol(), &function, body);
        code.constants = codegen::local_constants(&self.model, arena, &mut needs);
        InputFunction { function, code, needs: needs.0.into_iter().collect() }
    }
}

fn makes_closures(code: &BodyCode) -> bool {
    !(code.bytecode.closures.is_empty() && code.constant_makers.is_empty())
}
