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
        match loader.load(import.map(|span| files.sources[span.file].path()), path) {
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
            Err(cause) => {
                report.add(match import {
                    Some(span) => Diagnostic::error(Code::Import, format!("cannot import `{path}`: {cause}")).at(span),
                    None => Diagnostic::error(Code::UnreadableFile, format!("cannot read `{path}`: {cause}")),
                });
                report.excuse_all_names();
            }
        }
    }
    files
}

/// Imports are followed with a stack of these, since a chain of them can be of any length.
enum Step<'a> {
    Read(&'a str, Option<Span>),
    Declare(FileId, &'a [&'a Item<'a>]),
}
