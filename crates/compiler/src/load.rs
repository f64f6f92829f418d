//! Follows imports. The caller's [`Loader`] does all reading and knows what a path means.

use std::sync::Arc;

use bpvm_bytecode::{FileId, SourceFile, Sources, Span};
use bpvm_grammar::ast::{Item, ItemKind};
use bpvm_grammar::{Bump, parse_file};
use hashbrown::HashSet;

use crate::report::locate;
use crate::{Code, Diagnostic, Report};

/// Where source text comes from.
pub trait Loader {
    /// Reads `path`, which is relative to the file `importer` if there is one. The error is the cause, in words.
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

/// A top-level declaration, and the file that it is in.
pub type Declaration<'a> = (FileId, &'a Item<'a>);

/// The parsed files of a program.
#[derive(Default)]
pub struct Files<'a> {
    pub sources: Sources,
    /// A file's come after those of the files that it imports.
    pub declarations: Vec<Declaration<'a>>,
}

/// Reads and parses `roots` and all that they import, each file once.
pub fn load<'a>(arena: &'a Bump, roots: &[&str], loader: &mut dyn Loader, report: &mut Report) -> Files<'a> {
    let mut files = Files::default();
    let mut seen = HashSet::new();
    let mut steps: Vec<Step> = roots.iter().rev().map(|path| Step::Read(arena.alloc_str(path), None)).collect();
    while let Some(step) = steps.pop() {
        let (path, import) = match step {
            Step::Read(path, import) => (path, import),
            Step::Declare(file, items) => {
                files.declarations.extend(items.iter().map(|&item| (file, item)));
                continue;
            }
        };
        let loaded = match import {
            Some(span) => check_import(path).and_then(|()| loader.load(Some(files.sources[span.file].path()), path)),
            None => loader.load(None, path),
        };
        match loaded {
            Ok(Loaded { key, path, text }) => {
                if seen.insert(key) {
                    let file = files.sources.add(Arc::new(SourceFile::new(path, text)));
                    let parsed = parse_file(arena, arena.alloc_str(files.sources[file].text()));
                    report.add_syntax_errors(file, &parsed);
                    steps.push(Step::Declare(file, parsed.tree));
                    steps.extend(parsed.tree.iter().rev().filter_map(|item| match item.kind {
                        ItemKind::Import(path, span) => Some(Step::Read(path, Some(locate(file, span)))),
                        _ => None,
                    }));
                }
            }
            Err(cause) => match import {
                Some(span) => refuse_import(report, path, &cause, span),
                None => {
                    report.add(Diagnostic::error(Code::UnreadableFile, format!("cannot read `{path}`: {cause}")));
                    report.excuse_all_names();
                }
            },
        }
    }
    files
}

/// Refuses to import a file that is not named as a script. Errors quote their source, so a program that could import
/// any file could show what is in it.
pub fn check_import(path: &str) -> Result<(), String> {
    if path.ends_with(".bps") { Ok(()) } else { Err("only a file whose name ends in `.bps` can be imported".into()) }
}

/// Reports an `import` that cannot be followed. Any unknown name may then be one that its file declares.
pub fn refuse_import(report: &mut Report, path: &str, cause: &str, span: Span) {
    report.add(Diagnostic::error(Code::Import, format!("cannot import `{path}`: {cause}")).at(span));
    report.excuse_all_names();
}

/// Imports are followed with a stack of these, since a chain of them can be of any length.
enum Step<'a> {
    Read(&'a str, Option<Span>),
    Declare(FileId, &'a [&'a Item<'a>]),
}
