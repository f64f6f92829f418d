//! The program's files as the client knows them: by their paths on the disk, and by its own way of counting lines and columns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bpvm_bytecode::{FileId, SourceFile, Span};
use bpvm_vm::Machine;
use dapts::Source;
use hashbrown::HashMap;

use crate::statements::follow_line;
use crate::{Host, Result};

pub(crate) struct Sources {
    /// By [`FileId`].
    files: Vec<File>,
    /// By the canonical path of a file, the path that the client has used for it. Under any other, an editor opens it again.
    spellings: HashMap<PathBuf, String>,
    /// The texts that the client has to ask for, since they are on no disk. A reference is a position here, plus one.
    in_memory: Vec<Arc<SourceFile>>,
    first_line: u32,
    first_column: u32,
}

struct File {
    source: Arc<SourceFile>,
    home: Home,
}

/// Where a file is.
#[derive(Clone, PartialEq)]
pub(crate) enum Home {
    /// The path is canonical.
    Disk(PathBuf),
    /// It has the path that the program knows it by.
    Memory(String),
}

/// A stretch of source, as the client counts.
pub(crate) struct Described {
    pub source: Source,
    pub line: u32,
    pub column: u32,
}

impl Default for Sources {
    fn default() -> Self {
        Self { files: Vec::new(), spellings: HashMap::new(), in_memory: Vec::new(), first_line: 1, first_column: 1 }
    }
}

impl Sources {
    pub fn count_from(&mut self, lines_start_at_1: bool, columns_start_at_1: bool) {
        (self.first_line, self.first_column) = (lines_start_at_1.into(), columns_start_at_1.into());
    }

    /// Takes the files of the program that is installed now.
    pub fn follow(&mut self, machine: &mut Machine, host: &Host) {
        let program = machine.heap().schema().program().clone();
        self.files.clear();
        for source in program.sources.files() {
            let path = match &host.source_folder {
                Some(folder) => folder.join(source.path()),
                None => (host.locate)(machine, source.path()),
            };
            let home = dunce::canonicalize(path).map_or_else(|_| Home::Memory(source.path().into()), Home::Disk);
            if matches!(home, Home::Memory(_)) && !self.in_memory.contains(source) {
                self.in_memory.push(source.clone());
            }
            self.files.push(File { source: source.clone(), home });
        }
    }

    /// The home of a source that the client names, and the text that the client sees there.
    pub fn open(&mut self, source: &Source) -> Result<(Home, Option<Arc<SourceFile>>)> {
        if let Some(reference) = source.source_reference.filter(|&reference| reference > 0) {
            let text = self.referenced(reference)?;
            return Ok((Home::Memory(text.path().into()), Some(text.clone())));
        }
        let written = source.path.as_ref().ok_or("the source has no path")?;
        let path = dunce::canonicalize(written).unwrap_or_else(|_| written.into());
        self.spellings.insert(path.clone(), written.clone());
        Ok((Home::Disk(path), None))
    }

    /// A file that the host has given as text is known only by a relative path, which the client's then has to end with.
    pub fn find(&self, home: &Home) -> Option<(FileId, &Arc<SourceFile>)> {
        let ends_alike =
            |file: &File| matches!((&file.home, home), (Home::Memory(end), Home::Disk(path)) if path.ends_with(end));
        let files = || self.files.iter().zip(0..);
        let found = files().find(|(file, _)| file.home == *home);
        let found = found
            .or_else(|| files().filter(|(file, _)| ends_alike(file)).max_by_key(|(file, _)| file.source.path().len()));
        found.map(|(file, id)| (FileId(id), &file.source))
    }

    pub fn get(&self, file: FileId) -> Option<(&Home, &Arc<SourceFile>)> {
        self.files.get(file.0 as usize).map(|file| (&file.home, &file.source))
    }

    pub fn describe(&self, span: Span) -> Option<Described> {
        let (home, text) = self.get(span.file)?;
        let (line, column) = position_of(text, span.start);
        Some(Described {
            source: self.source(home, text),
            line: self.line_to_client(line),
            column: column + self.first_column,
        })
    }

    /// [`Sources::describe`], for stack frames. The client shows a file as it was last saved, which may not be what is running.
    pub fn describe_as_saved(&self, spans: impl Iterator<Item = Option<Span>>) -> Vec<Option<Described>> {
        let (mut saved, mut lines) = (HashMap::new(), HashMap::new());
        let mut describe = |span: Span| {
            let ((home, running), mut described) = (self.get(span.file)?, self.describe(span)?);
            let newer = saved.entry(span.file).or_insert_with(|| home.read().filter(|it| it.text() != running.text()));
            if let Some(newer) = newer {
                let line = running.line_of(span.start);
                let line = *lines.entry((span.file, line)).or_insert_with(|| follow_line(running, line, newer).0);
                described.line = self.line_to_client(line);
            }
            Some(described)
        };
        spans.map(|span| describe(span?)).collect()
    }

    pub fn source(&self, home: &Home, text: &Arc<SourceFile>) -> Source {
        let name = Path::new(text.path()).file_name().map(|name| name.to_string_lossy().into());
        let path = match home {
            Home::Disk(path) => {
                Some(self.spellings.get(path).cloned().unwrap_or_else(|| path.to_string_lossy().into()))
            }
            Home::Memory(end) => {
                self.spellings.iter().find(|(path, _)| path.ends_with(end)).map(|(_, spelt)| spelt.clone())
            }
        };
        let position = self.in_memory.iter().position(|other| other == text).filter(|_| path.is_none());
        Source { name, path, source_reference: position.map(|position| position as u32 + 1), ..Source::default() }
    }

    pub fn text_of(&self, reference: u32) -> Result<&str> {
        Ok(self.referenced(reference)?.text())
    }

    /// Here lines count from 1.
    pub fn line_from_client(&self, line: u32) -> u32 {
        line.saturating_add(1 - self.first_line)
    }

    pub fn line_to_client(&self, line: u32) -> u32 {
        line.saturating_sub(1 - self.first_line)
    }

    /// Here columns count from 0.
    pub fn column_from_client(&self, column: u32) -> u32 {
        column.saturating_sub(self.first_column)
    }

    pub fn column_to_client(&self, column: u32) -> u32 {
        column.saturating_add(self.first_column)
    }

    fn referenced(&self, reference: u32) -> Result<&Arc<SourceFile>> {
        let text = reference.checked_sub(1).and_then(|position| self.in_memory.get(position as usize));
        text.ok_or_else(|| "there is no such source".into())
    }
}

impl Home {
    /// What is on the disk now, which may be newer than the program.
    pub fn read(&self) -> Option<Arc<SourceFile>> {
        let Self::Disk(path) = self else { return None };
        // A pipe would never end.
        let text = path.is_file().then(|| std::fs::read_to_string(path).ok())??;
        Some(Arc::new(SourceFile::new(path.to_string_lossy().into(), text)))
    }
}

/// The line of an offset, and its column from 0. The protocol counts columns in UTF-16.
pub(crate) fn position_of(file: &SourceFile, offset: u32) -> (u32, u32) {
    let line = file.line_of(offset);
    let before = file.text().get(file.line_range(line).start..offset as usize).unwrap_or_default();
    (line, before.encode_utf16().count() as u32)
}
