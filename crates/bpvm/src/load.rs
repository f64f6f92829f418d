//! Loading scripts. A VM runs one program, made of every file and source string that it has been given. Each load
//! compiles a new version of that program, and the list of sources changes only once the new version is installed.

use std::sync::Arc;

use bpvm_bytecode::{HostApi, Name, Program};
use bpvm_compiler::{Compiler, FileCache, ProgramInput};
use bpvm_vm::profiler::Activity;
use hashbrown::HashSet;
use indexmap::IndexMap;

use crate::instances::{Keeper, KeptNames};
use crate::program_inputs::ProgramInputs;
use crate::reader::{Reader, Text, Texts};
use crate::watcher::{Watched, Watcher};
use crate::{Context, Diagnostic, Error, ErrorKind, Loader, Report, Result};

/// Where a VM's program came from.
pub(crate) struct Scripts {
    pub loader: Box<dyn Loader>,
    installed: Inputs,
    pub program_inputs: ProgramInputs,
    warnings: Vec<Diagnostic>,
    watcher: Watcher,
    parses: FileCache,
    /// It is made at the first load, when the host's API is complete.
    compiler: Option<Compiler>,
}

/// How the next program differs from the installed one.
#[derive(Clone, Copy)]
pub(crate) enum Change<'a> {
    /// A file is added, or read again.
    File(&'a str),
    /// Each source string is added or replaces the one of its name, and each name without a text is removed.
    Sources(&'a [(&'a str, Option<&'a str>)]),
    /// Every file is read again.
    AllFiles,
    /// The files have these texts, which a poll has found.
    Saved(&'a Texts),
    /// No source changes.
    Nothing,
}

/// A compilation, whether or not it succeeded.
pub(crate) struct Attempt {
    pub compiled: Result<Compiled>,
    watched: Watched,
}

/// A program that compiled, and is not installed yet.
pub(crate) struct Compiled {
    pub program: Arc<Program>,
    pub warnings: Vec<Diagnostic>,
    inputs: Inputs,
}

/// All that one compilation read.
#[derive(Clone, Default)]
struct Inputs {
    /// What the host loaded, in order.
    roots: Vec<String>,
    /// The text of every source. They are kept so that loading one does not pick up a half-made edit to another.
    texts: Texts,
    /// What it was to have even though the source may not use it.
    kept_names: KeptNames,
}

/// What a VM's program was made of, for something else to compile from now on.
pub struct TakenSources {
    /// What the host loaded, in order.
    pub roots: Vec<String>,
    /// The text of every source.
    pub texts: Texts,
    /// What the program has even though the source may not use it.
    pub kept_names: KeptNames,
    /// It knows the files as they were read, so it misses no save that has come since.
    pub watcher: Watcher,
    /// The trees of the texts.
    pub parses: FileCache,
    /// It remembers the last compilation, so the next costs only what has changed.
    pub compiler: Option<Compiler>,
}

/// Leaves a VM running its program, with no source to reload it from.
pub fn take_sources(cx: &mut Context) -> TakenSources {
    let Scripts { installed, watcher, parses, compiler, .. } = &mut cx.host_mut().scripts;
    let Inputs { roots, texts, kept_names } = std::mem::take(installed);
    let (watcher, parses) = (std::mem::take(watcher), std::mem::take(parses));
    TakenSources { roots, texts, kept_names, watcher, parses, compiler: compiler.take() }
}

/// # Loading
impl Context {
    /// Adds a file and all that it imports to the program, and initializes their globals. It does not call `main`.
    ///
    /// Loading a file again is a [reload](Self::reload) of that file. If an initializer or an `on_reloaded()` fails,
    /// the first such error is returned and the program stays loaded.
    pub fn load_file(&mut self, path: impl AsRef<std::path::Path>) -> Result<Report> {
        self.install(Change::file(path.as_ref())?)?.without_errors()
    }

    /// Adds source text to the program, as if it were a file at the path `name`. See [`load_file`](Self::load_file).
    ///
    /// If the name ends in `.csv` or `.tsv`, the text is a table for scripts to import.
    pub fn load_source(&mut self, name: &str, text: &str) -> Result<Report> {
        self.install(Change::Sources(&[(name, Some(text))]))?.without_errors()
    }

    /// Sets, adds and removes any number of sources in one [reload](Self::reload), so they need only compile together.
    ///
    /// A name with a text is as in [`load_source`](Self::load_source). One with `None` is no longer a part of the program,
    /// whether it was a string or a file, unless something imports it: then it is read from the [`Loader`].
    ///
    /// ```
    /// let mut vm = bpvm::Vm::builder().build()?;
    /// vm.edit_sources([("main.bps", Some(r#"import "a.bps"; var n = START;"#)), ("a.bps", Some("const START = 1;"))])?;
    /// vm.edit_sources([
    ///     ("main.bps", Some(r#"import "b.bps"; var n = START;"#)),
    ///     ("a.bps", None),
    ///     ("b.bps", Some("const START = 2;")),
    /// ])?;
    /// assert_eq!(vm.global::<i64>("n")?, 2);
    /// # Ok::<(), bpvm::Error>(())
    /// ```
    pub fn edit_sources<'a>(&mut self, edits: impl IntoIterator<Item = (&'a str, Option<&'a str>)>) -> Result<Report> {
        self.install(Change::Sources(&Vec::from_iter(edits)))
    }

    /// The compiler's warnings about the program.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.host().scripts.warnings
    }
}

impl Context {
    /// Compiles the program as it would be after a change, with the instances that the running world needs. It leaves the
    /// watcher alone, so a later poll still finds the edit.
    pub(crate) fn compile(&mut self, change: Change<'_>) -> Attempt {
        let start = self.machine.begin_activity();
        let natives = self.machine.natives().clone();
        let mut keeper = Keeper::new(self, &self.host().scripts.installed.kept_names);
        let inputs = Inputs { kept_names: keeper.names.clone(), ..self.host().scripts.installed.clone() };
        let mut attempt = self.host_mut().scripts.compile_from(inputs, &natives.api, change);
        while let Ok(compiled) = &attempt.compiled
            && keeper.rescue(self, &compiled.program)
        {
            let inputs = Inputs { kept_names: keeper.names.clone(), ..compiled.inputs.clone() };
            attempt.compiled = self.host_mut().scripts.compile_from(inputs, &natives.api, Change::Nothing).compiled;
        }
        self.machine.end_activity(Activity::Compiler, start);
        attempt
    }

    /// Compiles a change that is to be installed, and from then on watches the files that it read.
    pub(crate) fn compile_and_watch(&mut self, change: Change<'_>) -> Result<Compiled> {
        let (Attempt { compiled, watched }, scripts) = (self.compile(change), &mut self.host_mut().scripts);
        // A load that fails may be of a file that is no part of the program, whose own files must stay watched.
        let is_failed_load = compiled.is_err() && matches!(change, Change::File(_) | Change::Sources(_));
        if !(is_failed_load && scripts.has_program()) {
            scripts.watcher.watch(watched);
        }
        compiled
    }

    /// Compiles the installed sources again, with more instances.
    pub(crate) fn compile_with_instances(&mut self, names: Vec<Name>) -> Result<Compiled> {
        let (natives, mut inputs) = (self.machine.natives().clone(), self.host().scripts.installed.clone());
        inputs.kept_names.extend(names);
        let start = self.machine.begin_activity();
        let attempt = self.host_mut().scripts.compile_from(inputs, &natives.api, Change::Nothing);
        self.machine.end_activity(Activity::Compiler, start);
        attempt.compiled
    }
}

impl<'a> Change<'a> {
    pub fn file(path: &'a std::path::Path) -> Result<Self> {
        let not_text =
            || Error::of_kind(ErrorKind::Unreadable, format_args!("the path `{}` is not UTF-8", path.display()));
        path.to_str().map(Self::File).ok_or_else(not_text)
    }
}

impl Scripts {
    pub fn new(loader: Box<dyn Loader>) -> Self {
        let (installed, program_inputs, warnings, watcher, parses, compiler) = Default::default();
        Self { loader, installed, program_inputs, warnings, watcher, parses, compiler }
    }

    pub fn has_program(&self) -> bool {
        !self.installed.roots.is_empty()
    }

    /// The program's texts, if a file has been saved since it was last compiled.
    pub fn poll(&mut self, debugger_stops: u64) -> Option<Texts> {
        self.watcher.poll_after_stops(&mut *self.loader, debugger_stops)
    }

    /// Compiles a first program, with no world that needs anything of it.
    pub fn compile_first(&mut self, api: &HostApi, change: Change<'_>) -> Result<Compiled> {
        self.compile_from(Inputs::default(), api, change).compiled
    }

    fn compile_from(&mut self, inputs: Inputs, api: &HostApi, change: Change<'_>) -> Attempt {
        let Inputs { mut roots, texts: mut kept, kept_names } = inputs;
        match change {
            Change::File(path) => self.edit_roots(&mut roots, &mut kept, &[(path, None)], true),
            Change::Sources(edits) => self.edit_roots(&mut roots, &mut kept, edits, false),
            Change::AllFiles => kept.retain(|_, text| !text.is_file),
            Change::Saved(texts) => kept = texts.clone(),
            Change::Nothing => {}
        }
        let mut strings = kept.clone();
        strings.retain(|_, text| !text.is_file);
        let mut reader = Reader::new(&mut *self.loader, kept);
        let (paths, mut report): (Vec<&str>, _) = (roots.iter().map(String::as_str).collect(), Default::default());
        let files = bpvm_compiler::load(&paths, &mut reader, &mut self.parses, &mut report);
        self.parses.retain(|key| reader.used.contains_key(key));
        let compiler = self.compiler.get_or_insert_with(|| Compiler::new(api.clone()));
        compiler.keep_instances(kept_names.iter().cloned().collect());
        let compilation = compiler.compile(&files, report);
        let watched = Watched { roots: roots.clone(), strings, files: reader.files, importers: reader.importers };
        let has_errors = compilation.has_errors();
        let diagnostics = Diagnostic::all(compilation.diagnostics, &compilation.program.sources);
        let compiled = if has_errors {
            Err(Error::from_diagnostics(diagnostics))
        } else {
            let inputs = Inputs { roots, texts: reader.used, kept_names };
            let program = Arc::new(compilation.program);
            self.program_inputs.add(&program, ProgramInput::new(files, None));
            Ok(Compiled { program, warnings: diagnostics, inputs })
        };
        Attempt { compiled, watched }
    }

    /// A path without a text is a file that is to be read again if `are_files`, and otherwise is no longer a root.
    fn edit_roots(
        &mut self,
        roots: &mut Vec<String>,
        kept: &mut Texts,
        edits: &[(&str, Option<&str>)],
        are_files: bool,
    ) {
        let mut by_key: IndexMap<String, String> =
            roots.drain(..).map(|root| (self.loader.identify(&root), root)).collect();
        let mut removed = HashSet::new();
        for &(path, text) in edits {
            let key = self.loader.identify(path);
            if text.is_some() || are_files {
                removed.remove(&key);
                by_key.entry(key.clone()).or_insert_with(|| path.into());
            } else {
                removed.insert(key.clone());
            }
            match text {
                Some(text) => kept.insert(key, Text { text: text.into(), is_file: false }),
                None => kept.remove(&key),
            };
        }
        roots.extend(by_key.into_iter().filter(|(key, _)| !removed.contains(key)).map(|(_, root)| root));
    }

    /// Notes that a compiled program is now the installed one.
    pub fn commit(&mut self, compiled: Compiled) {
        (self.installed, self.warnings) = (compiled.inputs, compiled.warnings);
    }
}
