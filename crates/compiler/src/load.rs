//! Follows imports. The caller's [`Loader`] does all reading and knows what a path means.

use std::io;
use std::sync::Arc;

use bpvm_bytecode::limits::SOURCE_BYTES;
use bpvm_bytecode::{FileId, SourceFile, Sources, Span};
use bpvm_grammar::ast::{Entry, Item, ItemKind};
use hashbrown::{HashMap, HashSet};

use crate::prelude::{self, Selection};
use crate::report::locate;
use crate::table::{self, TableFile, is_table};
use crate::{Code, Diagnostic, ParsedFile, Report};

/// Where source text comes from.
pub trait Loader {
    /// Reads `path`, which is relative to the file `importer` if there is one. It is a script, or else
    /// [a table](is_table). The error is the cause, in words.
    fn load(&mut self, importer: Option<&str>, path: &str) -> Result<Loaded, String>;
}

/// A file that a [`Loader`] has read.
#[derive(Clone, Debug)]
pub struct Loaded {
    /// The same for every path that leads to this file.
    pub key: String,
    /// Shown in messages, and passed back as the importer of this file's imports.
    pub path: String,
    pub text: String,
}

/// A top-level declaration or import: its file, and its position among the entries of that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Declaration {
    pub file: FileId,
    pub entry: usize,
}

/// The parsed files of a program.
#[derive(Clone, Default)]
pub struct Files {
    pub sources: Sources,
    parsed: Vec<Arc<ParsedFile>>,
    /// A file's come after those of the files that it imports.
    pub declarations: Vec<Declaration>,
    pub(crate) tables: table::Imports,
    /// By the loader's key for them.
    table_ids: HashMap<String, FileId>,
}

/// The last parse of each file, by the loader's key for it.
#[derive(Default)]
pub struct FileCache(HashMap<String, Arc<ParsedFile>>);

impl Files {
    /// Adds a file, and none of its declarations.
    pub fn add(&mut self, file: Arc<ParsedFile>) -> FileId {
        let id = self.sources.add(file.source().clone());
        self.parsed.push(file);
        id
    }

    /// Reads the tables that a file imports. One that cannot be read is an error only if its `import` is checked, which that
    /// of a declaration that the REPL has replaced is not.
    pub fn load_tables(&mut self, file: FileId, loader: &mut dyn Loader, cache: &mut FileCache) {
        let importer = self.parsed(file).clone();
        for import in &importer.parsed().tables {
            let loaded =
                check_table(import.path).and_then(|()| loader.load(Some(importer.source().path()), import.path));
            let table = loaded.and_then(|loaded| self.add_table(loaded, cache));
            self.tables.insert((file, import.path.into()), table);
        }
    }

    fn add_table(&mut self, loaded: Loaded, cache: &mut FileCache) -> Result<TableFile, String> {
        if loaded.text.len() > SOURCE_BYTES {
            return Err(format!("it is larger than the limit of {} MiB", SOURCE_BYTES >> 20));
        }
        let key = loaded.key.clone();
        let id = self.table_ids.get(&key).copied().unwrap_or_else(|| self.add(cache.parse(loaded)));
        self.table_ids.insert(key, id);
        Ok(TableFile { id, source: self.sources[id].clone() })
    }

    pub fn parsed(&self, file: FileId) -> &Arc<ParsedFile> {
        if file.is_prelude() { prelude::parsed(file) } else { &self.parsed[file.0 as usize] }
    }

    pub fn item(&self, declaration: Declaration) -> &Item<'_> {
        match self.parsed(declaration.file).parsed().tree.entries[declaration.entry] {
            Entry::Item(item) => item,
            Entry::Stmt(_) => unreachable!("a statement is no declaration"),
        }
    }

    /// The files of the prelude that any of them names.
    pub(crate) fn prelude(&self) -> Selection {
        self.parsed.iter().fold(Selection::default(), |all, file| all.union(file.prelude()))
    }

    /// Whether both have the very same parses, and the same of their declarations.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.parsed.iter().map(Arc::as_ptr).eq(other.parsed.iter().map(Arc::as_ptr))
            && self.declarations == other.declarations
            && self.tables == other.tables
    }

    /// The files that the declarations are in.
    pub(crate) fn with_declarations(&self) -> impl Iterator<Item = FileId> {
        self.declarations.chunk_by(|a, b| a.file == b.file).map(|run| run[0].file)
    }
}

impl FileCache {
    /// Parses a file, unless its text is the same as last time.
    pub fn parse(&mut self, Loaded { key, path, text }: Loaded) -> Arc<ParsedFile> {
        let text = if is_table(&path) { with_line_feeds(text) } else { text };
        let without_mark = text.strip_prefix('\u{feff}').unwrap_or(&text);
        if let Some(known) = self.0.get(&key)
            && (known.source().path(), known.source().text()) == (&*path, without_mark)
        {
            return known.clone();
        }
        let parse = if is_table(&path) { ParsedFile::of_table } else { ParsedFile::of_file };
        let parsed = Arc::new(parse(Arc::new(SourceFile::new(path, text))));
        self.0.insert(key, parsed.clone());
        parsed
    }

    /// Forgets the files whose keys are not wanted.
    pub fn retain(&mut self, is_wanted: impl Fn(&str) -> bool) {
        self.0.retain(|key, _| is_wanted(key));
    }
}

/// Reads and parses `roots` and all that they import, each file once.
pub fn load(roots: &[&str], loader: &mut dyn Loader, cache: &mut FileCache, report: &mut Report) -> Files {
    let mut files = Files::default();
    let (mut seen, mut given_tables) = (HashSet::new(), Vec::new());
    let mut steps: Vec<Step> = roots.iter().rev().map(|&path| Step::Read(path.into(), None)).collect();
    while let Some(step) = steps.pop() {
        let (path, import) = match step {
            Step::Read(path, import) => (path, import),
            Step::Declare(file) => {
                let entries = 0..files.parsed(file).parsed().tree.entries.len();
                files.declarations.extend(entries.map(|entry| Declaration { file, entry }));
                continue;
            }
        };
        let path = path.as_str();
        let loaded = match import {
            Some(span) => check_import(path).and_then(|()| loader.load(Some(files.sources[span.file].path()), path)),
            None => loader.load(None, path),
        };
        match (loaded, import) {
            // A host gives the text of a table as it does that of a script. It counts only once something imports it.
            (Ok(loaded), None) if is_table(&loaded.path) => given_tables.push((loaded.key, loaded.path)),
            (Ok(loaded), _) => {
                if seen.insert(loaded.key.clone()) {
                    let parsed = cache.parse(loaded);
                    let file = files.add(parsed.clone());
                    report.add_syntax_errors(file, parsed.parsed());
                    steps.push(Step::Declare(file));
                    steps.extend(parsed.items().rev().filter_map(|(_, item)| match item.kind {
                        ItemKind::Import(path, span) => Some(Step::Read(path.into(), Some(locate(file, span)))),
                        _ => None,
                    }));
                }
            }
            (Err(cause), Some(span)) => refuse_import(report, path, &cause, span),
            (Err(cause), None) => {
                report.add(Diagnostic::error(Code::UnreadableFile, format!("cannot read `{path}`: {cause}")));
                report.excuse_all_names();
            }
        }
    }
    for file in 0..files.parsed.len() {
        files.load_tables(FileId(file as u32), loader, cache);
    }
    for (_, path) in given_tables.iter().filter(|(key, _)| !files.table_ids.contains_key(key)) {
        report.add(Diagnostic::warning(
            Code::Import,
            format!("no script imports the table `{path}`, so it is not checked"),
        ));
    }
    files
}

/// The paths that a file imports, as they are written, without those that would be refused unread.
pub fn imports(path: &str, text: &str) -> Vec<String> {
    if is_table(path) || text.len() > SOURCE_BYTES {
        return Vec::new();
    }
    let file = ParsedFile::of_file(Arc::new(SourceFile::new(path.into(), text.into())));
    let scripts = file.items().filter_map(|(_, item)| match item.kind {
        ItemKind::Import(path, _) if check_import(path).is_ok() => Some(path),
        _ => None,
    });
    let tables = file.parsed().tables.iter().map(|import| import.path).filter(|path| is_table(path));
    scripts.chain(tables).map(String::from).collect()
}

/// Replaces each carriage return that ends a line on its own, as in a spreadsheet's "CSV (Macintosh)". No position changes.
fn with_line_feeds(text: String) -> String {
    if !text.contains('\r') {
        return text;
    }
    text.split("\r\n").map(|lines| lines.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

fn check_table(path: &str) -> Result<(), String> {
    if is_table(path) { Ok(()) } else { Err("a table is a file whose name ends in `.csv` or `.tsv`".into()) }
}

/// Refuses to import a file that is not named as a script. Errors quote their source, so a program that could import
/// any file could show what is in it.
pub fn check_import(path: &str) -> Result<(), String> {
    if path.ends_with(".bps") { Ok(()) } else { Err("only a file whose name ends in `.bps` can be imported".into()) }
}

/// Refuses a link that passes another kind of file off as a script or a table. `target` is where the imported `path` leads.
pub fn check_link(path: &str, target: &str) -> Result<(), String> {
    let (is_alike, endings) =
        if is_table(path) { (is_table(target), "`.csv` or `.tsv`") } else { (check_import(target).is_ok(), "`.bps`") };
    if is_alike { Ok(()) } else { Err(format!("it is a link to a file whose name does not end in {endings}")) }
}

/// Adds what to do about it to the error of a table whose bytes are not text.
pub fn explain_unreadable(path: &str, error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::InvalidData if is_table(path) => io::Error::new(error.kind(), crate::table::NOT_UTF8),
        _ => error,
    }
}

/// Reports an `import` that cannot be followed. Any unknown name may then be one that its file declares.
pub fn refuse_import(report: &mut Report, path: &str, cause: &str, span: Span) {
    let mut refusal = Diagnostic::error(Code::Import, format!("cannot import `{path}`: {cause}")).at(span);
    if is_table(path) {
        refusal = refusal.help(format!("a table is a value, as in `const ROWS: [Row] = import \"{path}\";`"));
    }
    report.add(refusal);
    report.excuse_all_names();
}

/// Imports are followed with a stack of these, since a chain of them can be of any length.
enum Step {
    /// Reads the file at a path. The span is that of its `import`, unless the host asked for the file.
    Read(String, Option<Span>),
    /// Lists a file's declarations, once all of its imports have been followed.
    Declare(FileId),
}
