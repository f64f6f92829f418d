//! Makes an editor's [`Index`] of a part of the program. A request is about one place, one file or one name, so the
//! bodies that it concerns are checked again for it, and no index of a body is kept.

use bpvm_bytecode::{FileId, Span};
use bpvm_grammar::{Bump, parse_input};

use super::{BodyVersion, Compiler};
use crate::Report;
use crate::check::{BodyChecker, Findings, Scope};
use crate::index::{Answer, Entity, Index};
use crate::model::{Definition, EnumId, Model, VariableKind};
use crate::tree::{Arena, LocalKind};

impl Compiler {
    /// The names in the declarations and bodies that `is_wanted` picks. It is given the span of each name in a
    /// declaration, and of each whole function. For a function that has been checked, it is also given the version.
    pub fn index(&self, mut is_wanted: impl FnMut(Span, Option<BodyVersion>) -> bool) -> Index {
        let (declarations, model) = (self.current(), self.model());
        let mut index = Index { answer: declarations.answer.clone(), ..Index::default() };
        for definition in definitions(model) {
            if let Some(span) =
                model.head(definition).span().filter(|&span| !span.file.is_prelude() && is_wanted(span, None))
            {
                index.mentions.insert(span, Entity::Declared(definition));
            }
        }
        // No body would list those of an event, an abstract method or a method of an interface.
        for parameter in model.functions.iter().flat_map(|function| &function.parameters).filter(|it| &*it.name != "_")
        {
            if let Some(span) = parameter.span.filter(|&span| !span.file.is_prelude() && is_wanted(span, None)) {
                let (name, ty) = (parameter.name.clone(), parameter.ty);
                index.mentions.insert(span, Entity::Local { name, span, ty, kind: LocalKind::Parameter });
            }
        }
        for (name, module) in &model.modules.by_name {
            let heads = module.heads.iter().filter(|&&span| is_wanted(span, None));
            index.mentions.extend(heads.map(|&span| (span, Entity::Module(name.clone()))));
        }
        index.mentions.extend(declarations.mentions.iter().filter(|(span, _)| is_wanted(*span, None)).cloned());

        let (mut arena, mut report, mut findings) = (Arena::default(), silent_report(), Findings::with_index(index));
        for &body in &declarations.written {
            if is_wanted(body.span(&declarations.files), declarations.outcome(body).map(|outcome| outcome.version)) {
                let (scope, syntax) =
                    (Scope::of_function(body.file, model, body.function), body.syntax(&declarations.files));
                findings.begin_body();
                BodyChecker::new(&arena, model, &mut report, &mut findings, scope).function_body(syntax);
                arena.reset();
            }
        }
        findings.index.unwrap_or_default()
    }

    /// Answers a question that is no part of the program, as if it stood in a method of `owner`, or with none in a
    /// function, in the module of `place`. `question` is an expression with [`CURSOR`](crate::index::CURSOR) in it.
    pub fn ask(&self, place: Span, owner: Option<Definition>, question: &str) -> Option<Answer> {
        let (model, syntax, arena) = (self.model(), Bump::new(), Arena::default());
        let question = parse_input(&syntax, question).tree.value?;
        let mut scope = Scope::new(FileId::default(), owner);
        scope.stands_at = Some(place);
        scope.receiver = owner.and_then(|owner| model.own_type(owner));
        let (mut report, mut findings) = (silent_report(), Findings::with_index(Index::default()));
        BodyChecker::new(&arena, model, &mut report, &mut findings, scope).question(question);
        findings.index?.answer
    }

    /// The names in the input of the REPL that is this file.
    pub fn index_input(&self, file: FileId) -> Index {
        let mut findings = Findings::with_index(self.index(|span, _| span.file == file));
        self.current().check_input(file, 0, &mut silent_report(), &mut findings);
        findings.index.unwrap_or_default()
    }
}

/// Nobody reads it, so it need not look for what an unknown name may have meant.
fn silent_report() -> Report {
    let mut report = Report::default();
    report.excuse_all_names();
    report
}

/// An event comes after the function that holds its parameters, which has the same span, and so takes its place.
fn definitions(model: &Model) -> impl Iterator<Item = Definition> {
    let variants = |id: EnumId| (0..model[id].variants.len() as u32).map(move |index| Definition::Variant(id, index));
    let is_default =
        |definition| matches!(definition, Definition::Variable(id) if model[id].kind == VariableKind::ParameterDefault);
    model.definitions().filter(move |&definition| !is_default(definition)).chain(model.enum_ids().flat_map(variants))
}
