//! The incremental compiler: the one engine behind reloads, the REPL and the language server.
//!
//! It keeps two things from one compilation to the next.
//!
//! - **The model of the declarations.** It stays while the files differ only inside bodies, so typing in a body
//!   invalidates nothing else. Any other edit builds it again.
//! - **What came of each body, and of each instance of a generic one,** with all that checking it read of the model. It stays while its text is the same and
//!   those reads would give the same. So adding a parameter checks the function's callers again, and no other body.
//!
//! Nothing that has a mistake in it outlasts an edit, because errors depend on each other. A refused declaration silences the
//! errors at its uses, and only so many errors are shown. Finding them all afresh, in the same order, makes them exactly
//! those of a first compilation.

mod assembly;
mod bodies;
mod comparison;
mod counterparts;
mod declarations;
mod generated;
mod indexing;
mod input;
mod instances;

pub use bodies::BodyVersion;
use bpvm_bytecode::{FileId, HostApi, Name, Program, SELF_CHECKS};
use declarations::Declarations;

use crate::check::Findings;
use crate::model::Model;
use crate::prelude::Selection;
use crate::prompt::{Agenda, Prompt};
use crate::{Compilation, Evaluation, Files, ProgramInput, Report};

/// The longest program that the self-checks compile twice.
const SELF_CHECKED_BYTES: usize = 32 << 10;

/// Compiles one version of a program after another. The result never depends on what came before, only the time does.
pub struct Compiler {
    api: HostApi,
    purpose: Purpose,
    declarations: Option<Declarations>,
    /// The last program that had no errors. The next one shares with it whatever is the same.
    program: Program,
    /// See [`Compiler::keep_instances`].
    kept: Vec<Name>,
    work: Work,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// It generates bytecode.
    Running,
    /// It records what each name means.
    Editing,
}

/// What a compiler has done since it was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub models_built: usize,
    pub bodies_checked: usize,
}

impl Compiler {
    /// A compiler that can [`compile`](Self::compile).
    pub fn new(api: HostApi) -> Self {
        let (program, kept, work) = Default::default();
        Self { api, purpose: Purpose::Running, declarations: None, program, kept, work }
    }

    /// A compiler that can [`check`](Self::check) and [`index`](Self::index).
    pub fn for_editor(api: HostApi) -> Self {
        Self { purpose: Purpose::Editing, ..Self::new(api) }
    }

    /// Has the next programs contain these instances and parts of the prelude, whether or not their source needs them. A name
    /// may be from an earlier version of the program, and one that means nothing any more is passed over.
    pub fn keep_instances(&mut self, names: Vec<Name>) {
        self.kept = names;
    }

    pub fn work(&self) -> Work {
        self.work
    }

    /// The model of the last files that it was given.
    pub fn model(&self) -> &Model {
        &self.current().model
    }

    /// Brings the model up to date, and checks no body. `report` is the one that the files were loaded with.
    pub fn declare(&mut self, files: &Files, prompt: Option<Prompt<'_>>, report: &mut Report) {
        // The model stays if only bodies were edited, or if it has mistakes and nothing at all was edited.
        let prelude = self.prelude(files, prompt);
        if let Some(kept) = self.declarations.as_mut().filter(|kept| kept.prelude.contains(prelude)) {
            if kept.follow_body_edits(files, prompt) {
                for warning in &kept.warnings {
                    report.add(warning.clone());
                }
                return;
            }
            if prompt.is_none() && kept.repeat_mistakes(files, report) {
                return;
            }
        }
        self.work.models_built += 1;
        let mut declarations = Declarations::new(files, prelude, prompt, &self.api, self.purpose, report);
        if let Some(earlier) = &self.declarations {
            declarations.adopt_bodies(earlier);
        }
        self.declarations = Some(declarations);
    }

    /// Takes what another compiler knows of the bodies that their programs have in common. Both must be for the same
    /// host API, and this one must have [declared](Self::declare) its program.
    pub fn share_work_of(&mut self, other: &Self) {
        if let (Some(own), Some(other)) = (&mut self.declarations, &other.declarations) {
            own.adopt_bodies(other);
        }
    }

    /// Adds the diagnostics of the bodies in some files to those that [`declare`](Self::declare) has just given.
    pub fn check(&mut self, is_wanted: impl Fn(FileId) -> bool, report: &mut Report) {
        self.check_bodies(is_wanted, report);
    }

    pub fn compile(&mut self, files: &Files, report: Report) -> Compilation {
        self.compile_checked(files, None, report).0
    }

    /// Compiles a program together with an input of the REPL. The agenda is empty if there is any error.
    pub fn compile_input(&mut self, files: &Files, prompt: Prompt<'_>, report: Report) -> (Compilation, Agenda) {
        self.compile_checked(files, Some(prompt), report)
    }

    /// Compiles a program together with something that a debugger is to evaluate.
    pub fn compile_evaluation(&mut self, program: &ProgramInput, evaluation: Evaluation<'_>) -> Compilation {
        let (mut files, mut report) = (program.files.clone(), Report::default());
        let file = evaluation.add_to(&mut files, &mut report);
        self.run(&files, program.prompt(), Some((evaluation, file)), report).0
    }

    /// With self-checks, it compares the result with that of a new compiler. So every test and fuzzer that edits a
    /// small program also tests that nothing stale was kept.
    fn compile_checked(&mut self, files: &Files, prompt: Option<Prompt<'_>>, report: Report) -> (Compilation, Agenda) {
        let is_small =
            || files.sources.files().iter().map(|file| file.text().len()).sum::<usize>() <= SELF_CHECKED_BYTES;
        let is_compared = SELF_CHECKS && self.declarations.is_some() && is_small();
        let cold = is_compared.then(|| {
            Self { kept: self.kept.clone(), ..Self::new(self.api.clone()) }.run(files, prompt, None, report.clone())
        });
        let warm = self.run(files, prompt, None, report);
        if let Some(cold) = cold {
            assert!(warm == cold, "an incremental compilation differs from a first one");
        }
        warm
    }

    fn run(
        &mut self,
        files: &Files,
        prompt: Option<Prompt<'_>>,
        evaluation: Option<(Evaluation<'_>, FileId)>,
        mut report: Report,
    ) -> (Compilation, Agenda) {
        assert!(self.purpose == Purpose::Running, "a compiler for an editor has no bytecode");
        self.declare(files, prompt, &mut report);
        let mut findings = self.check_bodies(|_| true, &mut report);
        let mut sources = files.sources.clone();
        self.prelude(files, prompt).add_to(&mut sources);
        let declarations = self.declarations.as_mut().expect("the program has been declared");
        let input = prompt.map(|prompt| declarations.check_prompt(prompt, &mut report, &mut findings));
        let (agenda, mut functions) = input.unwrap_or_default();
        if let Some((evaluation, file)) = evaluation.filter(|_| !report.has_errors()) {
            functions.extend(declarations.check_evaluation(evaluation, file, &mut report, &mut findings));
        }
        // The host may call its own `async fn`s, and then needs the function that waits for them.
        let waiter = self.api.async_functions().next().map(|_| Name::from(bpvm_bytecode::hooks::UNTIL));
        let kept = Vec::from_iter(self.kept.iter().cloned().chain(waiter));
        let instances = (!report.has_errors()).then(|| declarations.instantiate(&functions, &kept, &mut self.work));
        let instances = match instances {
            Some(Ok(instances)) => instances,
            refused => {
                if let Some(Err(refusal)) = refused {
                    report.add(*refusal);
                }
                let program = Program { sources, ..Program::default() };
                return (Compilation { program, diagnostics: report.finish() }, Agenda::default());
            }
        };
        self.program = declarations.assemble(&self.program, sources, &instances, &functions);
        bpvm_bytecode::debug_verify(&self.program, &self.api);
        (Compilation { program: self.program.clone(), diagnostics: report.finish() }, agenda)
    }

    /// The files of the prelude that a program may use. An editor offers them all.
    fn prelude(&self, files: &Files, prompt: Option<Prompt<'_>>) -> Selection {
        if self.purpose == Purpose::Editing {
            return Selection::ALL;
        }
        let types = prompt
            .into_iter()
            .flat_map(|prompt| prompt.globals)
            .map(|global| Selection::named_in(&global.ty.to_string()));
        let named = types.chain(self.kept.iter().map(|name| Selection::named_in(name)));
        named.fold(files.prelude().union(Selection::of_api(&self.api)), Selection::union).complete()
    }

    fn check_bodies(&mut self, is_wanted: impl Fn(FileId) -> bool, report: &mut Report) -> Findings {
        let declarations = self.declarations.as_mut().expect("the program has been declared");
        declarations.check_bodies(self.purpose, is_wanted, report, &mut self.work)
    }

    fn current(&self) -> &Declarations {
        self.declarations.as_ref().expect("the program has been declared")
    }
}
