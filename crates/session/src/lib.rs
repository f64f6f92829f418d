//! The REPL's program, with no terminal. Every input, `:remove` and `:undo` makes a new `source_set`, compiles what has
//! changed of it, and goes through the same reload as an edited file. What an input then has to run is in `agenda`.
//!
//! This crate is internal to `bps`, and its API may change in any release.

#![forbid(unsafe_code)]

mod agenda;
mod earlier;
mod generics;
mod modules;
mod queries;
mod source_set;
mod tasks;
mod type_names;
mod watching;

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::Read;
use std::sync::Arc;

pub use agenda::{Evaluated, Pending};
use bpvm::internal::{self, Keeper, KeptNames, heap, machine};
use bpvm::{Context, Diagnostic, Error, ErrorKind, Result};
use bpvm_bytecode::{Name, Program, SourceFile};
use bpvm_compiler::modules::declared_name;
use bpvm_compiler::prompt::{Agenda, as_global};
use bpvm_compiler::{Compiler, FileCache, ParsedFile, ProgramInput};
use bpvm_reinstancer::{Edit, Line, MissingGlobals, Options, Outcome, Report};
use earlier::EarlierInputs;
use hashbrown::{HashMap, HashSet};
pub use queries::{disassemble_named, instances, parked, static_member};
use source_set::{Assembly, Request, SourceSet};
pub use tasks::describe_tasks;
use watching::WatchedFiles;

/// How many changes can be undone. Each keeps its sources.
const UNDO_DEPTH: usize = 100;
/// The path that messages show for what was typed.
const INPUT_PATH: &str = "<repl>";

/// A program that is built up input by input. It belongs with one VM, which must load nothing else.
#[derive(Default)]
pub struct Session {
    source_set: SourceSet,
    history: VecDeque<UndoStep>,
    inputs: u64,
    watched: WatchedFiles,
    /// These two follow the values and not the source, so an undo leaves them as they are.
    earlier: EarlierInputs,
    kept_names: KeptNames,
    /// These two are only caches, so the methods that take `&self` may fill them.
    parses: RefCell<FileCache>,
    compiler: RefCell<Option<Compiler>>,
}

/// What to show the user after a change has been applied.
pub struct Notice {
    /// The warnings about the source that is new.
    pub warnings: Vec<Diagnostic>,
    /// A line for each change.
    pub report: String,
    /// The failures of initializers and of `on_reloaded()`.
    pub errors: Vec<Error>,
}

/// What it takes to undo a change.
struct UndoStep {
    source_set: SourceSet,
    /// The globals that the input which made the change declared.
    entered: HashSet<Name>,
}

/// A source set that compiled, and is not installed yet.
struct Compiled {
    source_set: SourceSet,
    kept_names: KeptNames,
    program: Arc<Program>,
    agenda: Agenda,
    warnings: Vec<Diagnostic>,
}

impl Session {
    /// Takes in the declarations of an input that begins at `line`. If it fails, nothing has changed. If not,
    /// [`run`](Self::run) must follow.
    pub fn enter(&mut self, cx: &mut Context, text: &str, line: u32) -> Result<(Notice, Pending)> {
        if self.earlier.is_review_due() {
            self.earlier.review(Keeper::new(cx, &KeptNames::new()).in_use(cx));
        }
        let input = parse(text, line);
        let mut compiled = self.compile_with(cx, self.source_set.clone(), input.clone(), &HashSet::new())?;
        let (mut pending, mut options) = Pending::new(cx, &mut compiled)?;
        options.keeps_derived = input.items().all(|(_, item)| as_global(item).is_some());
        pending.is_reload = !options.keeps_derived;
        let mut outcome = bpvm_reinstancer::reload(machine(cx), compiled.program.clone(), &options)?;
        pending.postponed = std::mem::take(&mut outcome.postponed);
        pending.renamed.extend(outcome.filled_globals.drain(..));
        let notice = self.note_change(compiled, outcome, pending.entered(), false);
        self.earlier.add(input, self.input_number(), &pending.agenda);
        Ok((notice, pending))
    }

    /// Adds a file to the program, or reads it again.
    pub fn load(&mut self, cx: &mut Context, path: &str) -> Result<Notice> {
        let mut source_set = self.source_set.clone();
        source_set.load(path);
        let compiled = self.compile(cx, source_set, "", 1)?;
        self.change(cx, compiled, false)
    }

    /// Reads all files again.
    pub fn reload(&mut self, cx: &mut Context) -> Result<Notice> {
        let compiled = self.reread(cx)?;
        self.change(cx, compiled, true)
    }

    /// What [`reload`](Self::reload) would report. Nothing changes.
    pub fn plan(&self, cx: &mut Context) -> Result<Notice> {
        let compiled = self.reread(cx)?;
        let mut report = bpvm_reinstancer::preview(machine(cx), compiled.program, &Options::default())?;
        hide_repl_details(&mut report, &compiled.source_set, &HashSet::new());
        let generics = compiled.source_set.generics.describe_changes(&self.source_set.generics, &report, true);
        Ok(Notice { warnings: compiled.warnings, report: generics + &report.to_string(), errors: Vec::new() })
    }

    /// Removes a top-level declaration, or all those of a module.
    pub fn remove(&mut self, cx: &mut Context, name: &str) -> Result<Notice> {
        let mut names = self.declared_names(cx);
        names.retain(|declared| {
            &**declared == name || declared.split_once('.').is_some_and(|(module, _)| module == name)
        });
        if names.is_empty() {
            return Err(not_found(format_args!("the program has no top-level declaration `{name}`")));
        }
        let mut source_set = self.source_set.clone();
        source_set.remove(&names);
        source_set.remove_extensions(name, &names);
        let compiled = self.compile(cx, source_set, "", 1)?;
        self.change(cx, compiled, true)
    }

    /// Reloads the program as it was before the last change. Globals that were entered since then stay.
    pub fn undo(&mut self, cx: &mut Context) -> Result<Notice> {
        let step = self.history.back().ok_or_else(|| not_found("there is no change to undo"))?;
        let mut source_set = step.source_set.clone();
        let positions: HashMap<Name, usize> =
            step.source_set.globals.iter().map(|then| then.declared.name.clone()).zip(0..).collect();
        let mut up_to_date: HashSet<Name> = positions.keys().cloned().collect();
        for now in &self.source_set.globals {
            match positions.get(&now.declared.name).map(|&position| &mut source_set.globals[position]) {
                // It is the same declaration as before the change.
                Some(then) if then.input == now.input => {}
                // The change gave this name to another global, by a `@was`.
                Some(then)
                    if step.entered.contains(&now.declared.name)
                        && !now.declared.was.is_empty()
                        && now.declared.was != then.declared.was => {}
                // It has been declared again, and the newer declaration stays.
                Some(then) => {
                    up_to_date.remove(&now.declared.name);
                    *then = now.clone();
                }
                // It came with the change, and goes with it.
                None if step.entered.contains(&now.declared.name) => {}
                // It was declared after the change.
                None => source_set.globals.push(now.clone()),
            }
        }
        let compiled = self.compile_with(cx, source_set, parse("", 1), &up_to_date)?;
        let mut outcome = bpvm_reinstancer::reload(machine(cx), compiled.program, &Options::default())?;
        hide_repl_details(&mut outcome.report, &compiled.source_set, &HashSet::new());
        let generics = compiled.source_set.generics.describe_changes(&self.source_set.generics, &outcome.report, true);
        (self.source_set, self.kept_names) = (compiled.source_set, compiled.kept_names);
        self.history.pop_back();
        Ok(Notice::new(Vec::new(), generics, outcome))
    }

    /// Makes the present program the first that [`undo`](Self::undo) can go back to.
    pub fn forget_history(&mut self) {
        self.history.clear();
    }

    /// Notes that the world has been saved, so that the closures in the save can be restored later.
    pub fn note_save(&mut self) {
        self.earlier.note_save();
    }

    /// [`Context::restore`], except that the globals which the save lacks stay as they are.
    pub fn restore(&mut self, cx: &mut Context, reader: &mut dyn Read) -> Result<bpvm::Report> {
        let (report, kept_names) =
            internal::restore_with_instances(cx, reader, MissingGlobals::Keep, &mut |_, _| Ok(()), |cx, names| {
                let kept_names = self.kept_names.iter().cloned().chain(names).collect();
                let compiled =
                    self.compile_keeping(cx, self.source_set.clone(), parse("", 1), &HashSet::new(), kept_names)?;
                Ok((compiled.program, compiled.kept_names))
            })?;
        if let Some(kept_names) = kept_names {
            self.kept_names = kept_names;
        }
        Ok(report)
    }

    /// The report of a restore, as the REPL words it.
    pub fn notice_of(&self, report: bpvm::Report) -> Notice {
        let (mut changes, errors) = internal::report_parts(report);
        hide_repl_details(&mut changes, &self.source_set, &HashSet::new());
        Notice { warnings: Vec::new(), report: changes.to_string(), errors }
    }

    /// The qualified name of each top-level declaration and global.
    fn declared_names(&self, cx: &Context) -> HashSet<Name> {
        let up_to_date = HashSet::new();
        let (request, mut report) = (self.request(cx, parse("", 1), &up_to_date), bpvm_compiler::Report::default());
        let Assembly { files, .. } =
            self.source_set.clone().assemble(&request, &mut self.parses.borrow_mut(), &mut report);
        let declared = files.declarations.iter().filter_map(|&at| declared_name(files.item(at)));
        declared.chain(self.source_set.globals.iter().map(|global| global.declared.name.clone())).collect()
    }

    fn reread(&self, cx: &Context) -> Result<Compiled> {
        if !self.source_set.has_files() {
            return Err(not_found("there is no file to read again: add one with `:load FILE`"));
        }
        let mut source_set = self.source_set.clone();
        source_set.forget_texts();
        self.compile(cx, source_set, "", 1)
    }

    fn compile(&self, cx: &Context, source_set: SourceSet, text: &str, line: u32) -> Result<Compiled> {
        self.compile_with(cx, source_set, parse(text, line), &HashSet::new())
    }

    /// Compiles with the instances that the running world needs. See [`Request`] for `input` and `up_to_date`.
    fn compile_with(
        &self,
        cx: &Context,
        source_set: SourceSet,
        input: Arc<ParsedFile>,
        up_to_date: &HashSet<Name>,
    ) -> Result<Compiled> {
        let mut keeper = Keeper::new(cx, &self.kept_names);
        loop {
            let compiled =
                self.compile_keeping(cx, source_set.clone(), input.clone(), up_to_date, keeper.names.clone())?;
            if !keeper.rescue(cx, &compiled.program) {
                return Ok(compiled);
            }
        }
    }

    fn compile_keeping(
        &self,
        cx: &Context,
        mut source_set: SourceSet,
        input: Arc<ParsedFile>,
        up_to_date: &HashSet<Name>,
        kept_names: KeptNames,
    ) -> Result<Compiled> {
        let (mut report, mut compiler) = (bpvm_compiler::Report::default(), self.compiler.borrow_mut());
        let request = self.request(cx, input, up_to_date);
        let assembly = source_set.assemble(&request, &mut self.parses.borrow_mut(), &mut report);
        let compiler = compiler.get_or_insert_with(|| Compiler::new(internal::host_api(cx).clone()));
        compiler.keep_instances(kept_names.iter().cloned().collect());
        let (mut compilation, agenda) = compiler.compile_input(&assembly.files, assembly.prompt(), report);
        let sources = &compilation.program.sources;
        if compilation.has_errors() {
            return Err(internal::compile_error(internal::diagnostics(compilation.diagnostics, sources)));
        }
        compilation.diagnostics.retain(|it| it.span().is_some_and(|span| assembly.new_files.contains(&span.file)));
        let warnings = internal::diagnostics(compilation.diagnostics, sources);
        let program = Arc::new(compilation.program);
        internal::note_program_input(cx, &program, ProgramInput::new(assembly.files.clone(), Some(assembly.prompt())));
        Ok(Compiled { source_set, kept_names, program, agenda, warnings })
    }

    fn request<'r>(&'r self, cx: &'r Context, input: Arc<ParsedFile>, up_to_date: &'r HashSet<Name>) -> Request<'r> {
        let (number, installed) = (self.input_number(), heap(cx).schema().program());
        Request { input, number, earlier: &self.earlier.inputs, installed, up_to_date }
    }

    /// The number of the input that is being entered, or else of the next.
    fn input_number(&self) -> u32 {
        self.inputs as u32 + 1
    }

    fn change(&mut self, cx: &mut Context, compiled: Compiled, lists_additions: bool) -> Result<Notice> {
        let outcome = bpvm_reinstancer::reload(machine(cx), compiled.program.clone(), &Options::default())?;
        Ok(self.note_change(compiled, outcome, HashSet::new(), lists_additions))
    }

    /// Takes over a program that has been installed, and notes how to undo it if it changed any declaration. `entered` has the
    /// globals that the input declares. Without `lists_additions`, the report leaves out the declarations that are simply new.
    fn note_change(
        &mut self,
        compiled: Compiled,
        mut outcome: Outcome,
        entered: HashSet<Name>,
        lists_additions: bool,
    ) -> Notice {
        let report = &mut outcome.report;
        hide_repl_details(report, &compiled.source_set, &entered);
        let before = std::mem::replace(&mut self.source_set, compiled.source_set);
        self.kept_names = compiled.kept_names;
        let generics = self.source_set.generics.describe_changes(&before.generics, report, lists_additions);
        let changes_source = before.generics != self.source_set.generics || before.marks != self.source_set.marks;
        if changes_source || report.changes_marks || report.lines.iter().any(|line| !line.edits.is_empty()) {
            if self.history.len() == UNDO_DEPTH {
                self.history.pop_front();
            }
            self.history.push_back(UndoStep { source_set: before, entered });
        }
        let is_mere_addition =
            |line: &Line| line.is_top_level && matches!(line.edits[..], [Edit::Added(_)]) && line.effects.is_empty();
        report.lines.retain(|line| lists_additions || !is_mere_addition(line));
        Notice::new(compiled.warnings, generics, outcome)
    }
}

impl Notice {
    /// `generics` has the lines that go before those of the report.
    fn new(warnings: Vec<Diagnostic>, generics: String, outcome: Outcome) -> Self {
        Self {
            warnings,
            report: generics + &outcome.report.to_string(),
            errors: outcome.errors.into_iter().map(Error::from).collect(),
        }
    }
}

fn not_found(message: impl std::fmt::Display) -> Error {
    internal::error(ErrorKind::NotFound, message)
}

fn parse(text: &str, line: u32) -> Arc<ParsedFile> {
    Arc::new(ParsedFile::of_input(Arc::new(SourceFile::new(INPUT_PATH.into(), text.into()).starting_at(line))))
}

/// Leaves out of a report what is only the REPL's way of doing things: the functions that run inputs, the start values
/// that stand in for forgotten initializers, and the globals that the input is about to set.
fn hide_repl_details(report: &mut Report, source_set: &SourceSet, entered: &HashSet<Name>) {
    let remembered: HashSet<&str> = source_set.globals.iter().map(|global| &*global.declared.name).collect();
    report.lines.retain_mut(|line| {
        if entered.contains(&*line.subject) {
            line.edits.retain(|edit| matches!(edit, Edit::Removed(_) | Edit::Renamed(_)));
        } else if remembered.contains(&*line.subject) {
            line.edits.retain(|edit| !matches!(edit, Edit::Default(..)));
        }
        !(line.is_repl_item || line.edits.is_empty() && line.effects.is_empty())
    });
}
