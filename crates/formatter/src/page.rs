//! The text being written. Each word brings the comments before it, so the layout cannot lose one.

use crate::MAX_WIDTH;
use crate::words::{Comment, Role, Word, last_line_width};

pub struct Page {
    text: String,
    line_end: &'static str,
    column: usize,
    /// The indentation of the line being written.
    indent: usize,
    /// The next word starts a line, and its gap has been written.
    at_line_start: bool,
    /// The line before ends in an opening bracket, or there is none, so a blank line would separate nothing.
    at_top: bool,
}

impl Page {
    pub fn new(line_end: &'static str) -> Page {
        Page { text: String::new(), line_end, column: 0, indent: 0, at_line_start: false, at_top: true }
    }

    pub fn indent(&self) -> usize {
        self.indent
    }

    /// Whether `width` more columns fit on the line.
    pub fn has_room(&self, width: usize) -> bool {
        self.column + width <= MAX_WIDTH
    }

    /// The columns that the gap before a word will take, if it goes on this line.
    pub fn gap_width(&self, word: &Word) -> usize {
        let comments = word.gap.comments.iter().map(|comment| last_line_width(comment.text) + 1);
        if self.at_line_start { 0 } else { comments.sum::<usize>() + usize::from(word.spaced) }
    }

    /// Writes a word on this line, or at `indent` on the next if a comment is in the way.
    pub fn word(&mut self, word: &Word, indent: usize) {
        if word.gap.must_break() {
            self.break_before(word, indent);
        }
        if !self.at_line_start {
            // A comment before a comma or a closing bracket is about what it follows.
            let leans_left = !word.spaced && !self.text.ends_with(['(', '[']);
            for (index, comment) in word.gap.comments.iter().enumerate() {
                self.push(if index > 0 || word.spaced || leans_left { " " } else { "" });
                self.push(comment.text);
            }
            let ends_comment = !word.gap.comments.is_empty() && !leans_left && word.role != Role::Close;
            self.push(if word.spaced || ends_comment { " " } else { "" });
        }
        self.push(word.text);
        self.at_line_start = false;
        self.at_top = matches!(word.role, Role::Open(_));
    }

    pub fn comma(&mut self) {
        self.push(",");
    }

    /// Ends the line, so that the word will start the next one.
    pub fn break_before(&mut self, word: &Word, indent: usize) {
        if self.at_line_start {
            return;
        }
        // The comments on the word's own line go with it, and the others stay behind.
        let comments = &word.gap.comments;
        let own_line = comments.iter().rposition(|comment| comment.newlines_before > 0).unwrap_or(0);
        let (above, beside) = comments.split_at(if word.gap.newlines > 0 { comments.len() } else { own_line });
        self.comments(above, indent);
        self.new_line(beside.first().map_or(word.gap.newlines, |first| first.newlines_before), indent);
        for comment in beside {
            self.push(comment.text);
            self.push(" ");
        }
        self.at_line_start = true;
    }

    /// Writes a closing bracket on a line of its own. The comments before it stay inside.
    pub fn close(&mut self, word: &Word, inner: usize, outer: usize) {
        self.comments(&word.gap.comments, inner);
        self.new_line(1, outer);
        self.push(word.text);
        self.at_top = false;
    }

    /// Writes the comments at the end of the file, and gives the text.
    pub fn finish(mut self, end: &Word) -> String {
        self.comments(&end.gap.comments, 0);
        self.new_line(1, 0);
        self.text
    }

    fn comments(&mut self, comments: &[Comment], indent: usize) {
        for comment in comments {
            if comment.newlines_before > 0 || self.text.is_empty() {
                self.new_line(comment.newlines_before, indent);
                self.at_top = false;
            } else {
                let padding = comment.aligned_at.unwrap_or(0).saturating_sub(self.column);
                self.push(&" ".repeat(padding.max(1)));
            }
            self.push(comment.text);
        }
    }

    /// Starts a line, after one blank line if the source had `newlines` enough for any.
    fn new_line(&mut self, newlines: usize, indent: usize) {
        if !self.text.is_empty() {
            self.text += self.line_end;
        }
        if newlines > 1 && !self.at_top {
            self.text += self.line_end;
        }
        self.text.extend(std::iter::repeat_n(' ', indent));
        (self.column, self.indent) = (indent, indent);
    }

    fn push(&mut self, text: &str) {
        self.text += text;
        self.column = last_line_width(text) + if text.contains('\n') { 0 } else { self.column };
    }
}
