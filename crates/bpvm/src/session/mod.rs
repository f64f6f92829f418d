//! The REPL's program, with no terminal. Every input, `:remove` and `:undo` makes a new `edition`, compiles the whole
//! of it, and goes through the same reload as an edited file. What an input then has to run is in `agenda`.

mod agenda;
mod edition;
mod queries;
mod tasks;

use std::collections::VecDeque;
use std::sync::Arc;

pub use agenda::{Evaluated, Pending};
use bpvm_bytecode::{Name, Program, SourceFile};
use bpvm_compiler::prompt::{self, Agenda, is_scaffolding};
use bpvm_grammar::Bump;
use bpvm_reinstancer::{Edit, Line, Options, Report};
use edition::{Edition, Request};
use hashbrown::{HashMap, HashSet};
pub use queries::{disassemble_named, instances, parked};
pub use tasks::describe_tasks;

use crate::{Context, Diagnostic, Error, Result};

/// How many changes can be undone. Each keeps its sources.
const UNDO_DEPTH: usize = 100;
/// The path that messages show for what was typed.
const INPUT_PATH: &str = "<repl>";

/// A program that is built up input by input. It belongs with one VM, which must load nothing else.
#[derive(Default)]
pub struct Session {
    edition: Edition,
    history: VecDeque<Past>,
    inputs: u64,
}

/// What the user should hear of a change that stands.
pub struct Notice {
    /// The warnings about the source that is new.
    pub warnings: Vec<Diagnostic>,
    /// A line for each change.
    pub report: String,
    /// The failures of initializers and of `on_reloaded()`.
    pub errors: Vec<Error>,
}

/// What it takes to undo a change.
struct Past {
    edition: Edition,
    /// The globals that were declared together with it.
    entered: HashSet<Name>,
}

/// An edition that compiled, and is not installed yet.
struct Draft {
    edition: Edition,
    program: Arc<Program>,
    agenda: Agenda,
    warnings: Vec<Diagnostic>,
}

impl Session {
    /// Takes in the declarations of an input that begins at `line`. If it fails, nothing has changed. If not,
    /// [`run`](Self::run) must follow.
    pub fn enter(&mut self, cx: &mut Context, text: &str, line: u32) -> Result<(Notice, Pending)> {
        let mut draft = Draft::of_input(cx, self.edition.clone(), text, line)?;
        let (pending, options) = Pending::new(cx, &mut draft)?;
        Ok((self.change(cx, draft, &options, pending.entered(), false)?, pending))
    }

    /// Adds a file to the program, or reads it again.
    pub fn load(&mut self, cx: &mut Context, path: &str) -> Result<Notice> {
        let mut edition = self.edition.clone();
        edition.load(path);
        let draft = Draft::of_input(cx, edition, "", 1)?;
        self.change(cx, draft, &Options::default(), HashSet::new(), false)
    }

    /// Reads all files again.
    pub fn reload(&mut self, cx: &mut Context) -> Result<Notice> {
        let draft = self.reread(cx)?;
        self.change(cx, draft, &Options::default(), HashSet::new(), true)
    }

    /// What [`reload`](Self::reload) would report. Nothing changes.
    pub fn plan(&self, cx: &mut Context) -> Result<Notice> {
        let draft = self.reread(cx)?;
        let mut report = bpvm_reinstancer::preview(&mut cx.machine, draft.program, &Options::default())?;
        tidy(&mut report, &draft.edition, &HashSet::new());
        Ok(Notice { warnings: draft.warnings, report: report.to_string(), errors: Vec::new() })
    }

    /// Removes a top-level declaration.
    pub fn remove(&mut self, cx: &mut Context, name: &str) -> Result<Notice> {
        if !queries::declarations(cx.heap().schema().program()).any(|(declared, _)| &**declared == name) {
            return Err(Error::not_found(format_args!("the program has no top-level declaration `{name}`")));
        }
        let mut edition = self.edition.clone();
        edition.remove(&[name].into());
        let draft = Draft::of_input(cx, edition, "", 1)?;
        self.change(cx, draft, &Options::default(), HashSet::new(), true)
    }

    /// Reloads the program as it was before the last change. Globals that were entered since then stay.
    pub fn undo(&mut self, cx: &mut Context) -> Result<Notice> {
        let past = self.history.back().ok_or_else(|| Error::not_found("there is no change to undo"))?;
        let mut edition = past.edition.clone();
        let positions: HashMap<Name, usize> =
            past.edition.globals.iter().map(|then| then.shape.name.clone()).zip(0..).collect();
        let mut settled: HashSet<Name> = positions.keys().cloned().collect();
        for now in &self.edition.globals {
            match positions.get(&now.shape.name).map(|&position| &mut edition.globals[position]) {
                Some(then) if then.input == now.input => {}
                // The change gave this name to another global, by a `@was`.
                Some(then)
                    if past.entered.contains(&now.shape.name)
                        && !now.shape.was.is_empty()
                        && now.shape.was != then.shape.was => {}
                Some(then) => {
                    settled.remove(&now.shape.name);
                    *then = now.clone();
                }
                None if past.entered.contains(&now.shape.name) => {}
                None => edition.globals.push(now.clone()),
            }
        }
        let draft = Draft::new(cx, edition, source("", 1), &settled)?;
        let mut outcome = bpvm_reinstancer::reload(&mut cx.machine, draft.program, &Options::default())?;
        tidy(&mut outcome.report, &draft.edition, &HashSet::new());
        self.edition = draft.edition;
        self.history.pop_back();
        Ok(Notice::new(Vec::new(), outcome))
    }

    /// Makes the present program the first that [`undo`](Self::undo) can go back to.
    pub fn forget_history(&mut self) {
        self.history.clear();
    }

    /// The report of a restore, as the REPL words it.
    pub fn notice_of(&self, crate::Report { mut changes, errors }: crate::Report) -> Notice {
        tidy(&mut changes, &self.edition, &HashSet::new());
        Notice { warnings: Vec::new(), report: changes.to_string(), errors }
    }

    fn reread(&self, cx: &Context) -> Result<Draft> {
        if !self.edition.has_files() {
            return Err(Error::not_found("there is no file to read again: add one with `:load FILE`"));
        }
        let mut edition = self.edition.clone();
        edition.forget_texts();
        Draft::of_input(cx, edition, "", 1)
    }

    /// Installs a draft, and notes how to undo it if it changed any declaration.
    fn change(
        &mut self,
        cx: &mut Context,
        draft: Draft,
        options: &Options,
        entered: HashSet<Name>,
        lists_additions: bool,
    ) -> Result<Notice> {
        let mut outcome = bpvm_reinstancer::reload(&mut cx.machine, draft.program, options)?;
        let report = &mut outcome.report;
        tidy(report, &draft.edition, &entered);
        let before = std::mem::replace(&mut self.edition, draft.edition);
        if report.changes_marks || report.lines.iter().any(|line| !line.edits.is_empty()) {
            if self.history.len() == UNDO_DEPTH {
                self.history.pop_front();
            }
            self.history.push_back(Past { edition: before, entered });
        }
        let is_mere_addition = |line: &Line| {
            matches!(line.edits[..], [Edit::Added(_)]) && line.effects.is_empty() && !line.subject.contains('.')
        };
        report.lines.retain(|line| lists_additions || !is_mere_addition(line));
        Ok(Notice::new(draft.warnings, outcome))
    }
}

impl Notice {
    fn new(warnings: Vec<Diagnostic>, outcome: bpvm_reinstancer::Outcome) -> Self {
        Self { warnings, report: outcome.report.to_string(), errors: outcome.errors.into_iter().map(Error).collect() }
    }
}

impl Draft {
    fn of_input(cx: &Context, edition: Edition, text: &str, line: u32) -> Result<Self> {
        Self::new(cx, edition, source(text, line), &HashSet::new())
    }

    fn new(cx: &Context, mut edition: Edition, input: Arc<SourceFile>, settled: &HashSet<Name>) -> Result<Self> {
        let (arena, mut globals, mut report) = (Bump::new(), Vec::new(), bpvm_compiler::Report::default());
        let request = Request { input, installed: cx.heap().schema().program(), settled };
        let assembly = edition.assemble(&arena, &mut globals, &request, &mut report);
        let api = &cx.machine.natives().api;
        let (model, agenda, _) =
            prompt::check_prompt(&arena, &assembly.declarations, assembly.prompt, api, &mut report);
        if report.has_errors() {
            return Err(Error::from_diagnostics(Diagnostic::all(report.finish(), &assembly.sources)));
        }
        let mut warnings = report.finish();
        warnings.retain(|warning| warning.span().is_some_and(|span| assembly.unseen.contains(&span.file)));
        let warnings = Diagnostic::all(warnings, &assembly.sources);
        let program = Arc::new(Program { sources: assembly.sources, ..prompt::generate(&model) });
        bpvm_bytecode::debug_verify(&program, api);
        Ok(Self { edition, program, agenda, warnings })
    }
}

fn source(text: &str, line: u32) -> Arc<SourceFile> {
    Arc::new(SourceFile::new(INPUT_PATH.into(), text.into()).starting_at(line))
}

/// Leaves out of a report what is only the REPL's way of doing things: the functions that run inputs, the start values
/// that stand in for forgotten initializers, and the globals that the input is about to set.
fn tidy(report: &mut Report, edition: &Edition, entered: &HashSet<Name>) {
    let remembered: HashSet<&str> = edition.globals.iter().map(|global| &*global.shape.name).collect();
    report.lines.retain_mut(|line| {
        if entered.contains(&*line.subject) {
            line.edits.retain(|edit| matches!(edit, Edit::Removed(_) | Edit::Renamed(_)));
        } else if remembered.contains(&*line.subject) {
            line.edits.retain(|edit| !matches!(edit, Edit::Default(..)));
        }
        !(is_scaffolding(&line.subject) || line.edits.is_empty() && line.effects.is_empty())
    });
}
