//! Source files and positions in them. A program keeps its text, so that errors and listings can quote it.

use std::ops::{Index, Range};
use std::sync::Arc;

/// The position of a file in [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

/// A [`Span`] as a distance from the origin of a function. It stays the same when the function moves, in its file or to
/// another, so code that holds only these need not be compiled again. [`Function::span`](crate::Function::span) turns
/// it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RelativeSpan(Span);

/// A line and a column, both from 1. Columns count Unicode scalar values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub line: u32,
    pub column: u32,
}

/// The text of a file, without its byte order mark, and the path that messages show.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    path: String,
    text: String,
    line_starts: Vec<u32>,
    first_line: u32,
}

/// The files of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    files: Vec<Arc<SourceFile>>,
    /// The files of the prelude that it has loaded, each at its position among all of those.
    prelude: Vec<Option<Arc<SourceFile>>>,
}

impl FileId {
    /// The prelude's files count from here, so they have the same ids in every program.
    const PRELUDE: u32 = 1 << 31;

    pub const fn of_prelude(position: usize) -> Self {
        Self(Self::PRELUDE + position as u32)
    }

    /// Its position among the files of the prelude, which is the part of the library that is written in the language.
    pub fn in_prelude(self) -> Option<usize> {
        self.0.checked_sub(Self::PRELUDE).map(|position| position as usize)
    }

    pub fn is_prelude(self) -> bool {
        self.in_prelude().is_some()
    }
}

impl Span {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Its distance from the start of `origin`. The arithmetic wraps, so it may lie before that, or in another file.
    pub fn relative_to(self, origin: Span) -> RelativeSpan {
        RelativeSpan(Span {
            file: FileId(self.file.0.wrapping_sub(origin.file.0)),
            start: self.start.wrapping_sub(origin.start),
            end: self.end.wrapping_sub(origin.start),
        })
    }
}

impl RelativeSpan {
    /// The reverse of [`Span::relative_to`].
    pub fn at(self, origin: Span) -> Span {
        Span {
            file: FileId(self.0.file.0.wrapping_add(origin.file.0)),
            start: self.0.start.wrapping_add(origin.start),
            end: self.0.end.wrapping_add(origin.start),
        }
    }
}

impl SourceFile {
    pub fn new(path: String, mut text: String) -> Self {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        let after_newlines = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        Self { path, text, line_starts, first_line: 1 }
    }

    /// Numbers the lines from `first_line`, for text that is part of a longer stream.
    pub fn starting_at(self, first_line: u32) -> Self {
        Self { first_line, ..self }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The number of the line that holds the byte at `offset`.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.line_starts.partition_point(|&start| start <= offset) as u32 + (self.first_line - 1)
    }

    pub fn location(&self, offset: u32) -> Location {
        let line = self.line_of(offset);
        let before = &self.text[self.line_range(line).start..offset as usize];
        Location { line, column: before.chars().count() as u32 + 1 }
    }

    /// The bytes of a line, without its line end.
    pub fn line_range(&self, line: u32) -> Range<usize> {
        let index = (line - self.first_line) as usize;
        let start = self.line_starts[index] as usize;
        let end = self.line_starts.get(index + 1).map_or(self.text.len(), |&next| next as usize);
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }
}

impl Sources {
    pub fn add(&mut self, file: Arc<SourceFile>) -> FileId {
        self.files.push(file);
        FileId(self.files.len() as u32 - 1)
    }

    pub fn add_prelude(&mut self, position: usize, file: Arc<SourceFile>) {
        self.prelude.resize(self.prelude.len().max(position + 1), None);
        self.prelude[position] = Some(file);
    }

    /// The program's own files, without the prelude's.
    pub fn files(&self) -> &[Arc<SourceFile>] {
        &self.files
    }

    pub fn text(&self, span: Span) -> &str {
        &self[span.file].text[span.range()]
    }
}

impl Index<FileId> for Sources {
    type Output = Arc<SourceFile>;

    fn index(&self, file: FileId) -> &Self::Output {
        match file.in_prelude() {
            Some(position) => self.prelude[position].as_ref().expect("a span is in a file that was loaded"),
            None => &self.files[file.0 as usize],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_ignore_the_byte_order_mark_and_count_characters() {
        let file = SourceFile::new("a.bps".into(), "\u{feff}a\r\néé b".into());
        assert_eq!(file.location(0), Location { line: 1, column: 1 });
        assert_eq!(file.location(8), Location { line: 2, column: 4 });
        assert_eq!(&file.text()[file.line_range(1)], "a");
    }
}
