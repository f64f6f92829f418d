//! The text of one file, and the one place where byte offsets meet the protocol's positions. Those count UTF-16 code
//! units, and end a line at `\n`, `\r\n` or a lone `\r`.

use gen_lsp_types::{Location, Position, Range, TextEdit, Uri};

#[derive(Debug)]
pub struct Document {
    pub uri: Uri,
    /// Without its byte order mark, as the compiler sees it.
    pub text: String,
    /// The editor's count of changes, if the file is open.
    pub version: Option<i32>,
    line_starts: Vec<u32>,
    /// After each character that is not ASCII: the offset there, in bytes and in UTF-16 code units. It spares a position
    /// the walk from the start of its line.
    wide_characters: Vec<(u32, u32)>,
    /// 1 if the editor counts a byte order mark as a character. It does only if it sent one.
    first_column: u32,
}

impl Document {
    pub fn new(uri: Uri, text: &str, version: Option<i32>) -> Document {
        let first_column = u32::from(version.is_some() && text.starts_with('\u{feff}'));
        let text = text.trim_start_matches('\u{feff}');
        let line_ends = text.match_indices(['\r', '\n']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
        let line_starts = std::iter::once(0).chain(line_ends.map(|(at, _)| at as u32 + 1)).collect();
        let (mut wide_characters, mut surplus) = (Vec::new(), 0);
        for (at, character) in text.char_indices().filter(|(_, character)| !character.is_ascii()) {
            surplus += character.len_utf8() - character.len_utf16();
            let end = at + character.len_utf8();
            wide_characters.push((end as u32, (end - surplus) as u32));
        }
        Document { uri, text: text.to_string(), version, line_starts, wide_characters, first_column }
    }

    /// The offset of a position. One past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> u32 {
        let Some(&start) = self.line_starts.get(position.line as usize) else { return self.text.len() as u32 };
        let mut column = if position.line == 0 { self.first_column } else { 0 };
        let before = self.text[start as usize..].chars().take_while(|&character| {
            column += character.len_utf16() as u32;
            column <= position.character && !matches!(character, '\r' | '\n')
        });
        start + before.map(char::len_utf8).sum::<usize>() as u32
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let column = self.utf16_offset(offset) - self.utf16_offset(self.line_starts[line]);
        Position::new(line as u32, column + if line == 0 { self.first_column } else { 0 })
    }

    pub fn range(&self, bytes: std::ops::Range<usize>) -> Range {
        Range::new(self.position(bytes.start as u32), self.position(bytes.end as u32))
    }

    pub fn location(&self, bytes: std::ops::Range<usize>) -> Location {
        Location::new(self.uri.clone(), self.range(bytes))
    }

    pub fn edit(&self, bytes: std::ops::Range<usize>, new_text: impl Into<String>) -> TextEdit {
        TextEdit { range: self.range(bytes), new_text: new_text.into() }
    }

    fn utf16_offset(&self, offset: u32) -> u32 {
        let before = &self.wide_characters[..self.wide_characters.partition_point(|&(bytes, _)| bytes <= offset)];
        before.last().map_or(offset, |&(bytes, units)| units + (offset - bytes))
    }
}

pub fn utf16_length(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}
