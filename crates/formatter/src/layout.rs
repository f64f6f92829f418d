//! Where lines end. A range of words that fits is written on one line. One that does not is split at its loosest
//! joints (blocks, then operators, then method calls, then brackets), and each piece is tried in turn.
//!
//! Formatting twice changes nothing because each break made here is either one that `words` keeps, or one that is
//! forgotten and then made again for the same reason.

use std::ops::Range;

use bpvm_grammar::ast::BinaryOp;
use bpvm_grammar::roles::TokenRole;
use bpvm_grammar::token::TokenKind;

use crate::page::Page;
use crate::words::{Role, Words};
use crate::{INDENT, MAX_WIDTH};

/// A list whose items are all this short is wrapped like a paragraph, and not one item to a line.
const SHORT_ITEM: usize = 10;

pub fn lay_out(words: &Words, page: Page) -> String {
    let mut layout = Layout { words, page };
    layout.statements(0..words.end(), 0);
    layout.page.finish(&words[words.end()])
}

/// In its methods, `indent` is that of the line on which the range starts, and `tail` is the width of what must follow
/// the range on its last line.
struct Layout<'a> {
    words: &'a Words<'a>,
    page: Page,
}

/// A place to split an expression, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Joint {
    /// `=`, `:`, `in` or the `=>` before an expression. The line goes on, and each side is laid out by itself.
    Label,
    Conditional,
    Operator(u8),
}

impl Layout<'_> {
    /// Writes declarations, members or statements, each on a new line.
    fn statements(&mut self, range: Range<usize>, indent: usize) {
        let words = self.words;
        let mut start = range.start;
        for index in words.outer(range) {
            let (end, next) = (words.after(index), &words[words.after(index)]);
            let goes_on =
                next.kind == TokenKind::Else || (next.kind == TokenKind::Semicolon && !next.gap.has_newline());
            // The `else` block of a `let` is always followed by a `;`.
            let is_local = matches!(words[start].kind, TokenKind::Let | TokenKind::Var | TokenKind::Const);
            if (words[index].kind == TokenKind::Semicolon || (words[index].opens_block() && !is_local)) && !goes_on {
                self.page.break_before(&words[start], indent);
                self.statement(start..end, indent);
                start = end;
            }
        }
    }

    /// Writes the arms of a `match`, each on a new line. Those that are expressions end with a comma.
    fn arms(&mut self, range: Range<usize>, indent: usize) {
        let words = self.words;
        let mut start = range.start;
        for index in words.outer(range.clone()) {
            let end = words.after(index);
            if words[index].opens_block() {
                self.page.break_before(&words[start], indent);
                self.statement(start..end, indent);
                start = end;
            } else if words[index].kind == TokenKind::Comma {
                self.page.break_before(&words[start], indent);
                self.expression(start..index, indent, ",".len());
                self.page.word(&words[index], indent);
                start = end;
            }
        }
        if start < range.end {
            self.page.break_before(&words[start], indent);
            self.expression(start..range.end, indent, ",".len());
            self.page.comma();
        }
    }

    /// Writes the variants of an enum, and any members after them.
    fn variants(&mut self, open: usize, close: usize, indent: usize) {
        let words = self.words;
        let Some(semicolon) = words.outer(open + 1..close).find(|&index| words[index].kind == TokenKind::Semicolon)
        else {
            return self.items(open, close, indent);
        };
        self.items(open, semicolon, indent);
        if semicolon == open + 1 {
            self.page.break_before(&words[semicolon], indent);
        }
        self.page.word(&words[semicolon], indent);
        self.statements(semicolon + 1..close, indent);
    }

    /// Either the whole of a statement goes on one line, or all its blocks are opened up.
    fn statement(&mut self, range: Range<usize>, indent: usize) {
        let words = self.words;
        let mut start = self.attributes(range.start, indent);
        if self.write_if_fits(start..range.end, indent, 0) {
            return;
        }
        let is_enum = words.outer(start..range.end).any(|index| words[index].kind == TokenKind::Enum);
        for open in words.outer(start..range.end).filter(|&index| words[index].opens_block()) {
            self.clause(start..open, indent, " {".len());
            self.block(open, indent, is_enum);
            start = words.after(open);
        }
        self.clause(start..range.end, indent, 0);
    }

    /// Opens up a pair of braces, unless they are empty.
    fn block(&mut self, open: usize, indent: usize, is_enum: bool) {
        let (words, close) = (self.words, self.words.after(open) - 1);
        // Below a wrapped condition, a brace of its own shows where the body starts.
        if self.page.indent() > indent {
            self.page.break_before(&words[open], indent);
        }
        self.page.word(&words[open], indent);
        if close == open + 1 && !words[close].gap.must_break() {
            return self.page.word(&words[close], indent);
        }
        match words[open].parsed_as {
            Some(TokenRole::Arms | TokenRole::ValueArms | TokenRole::RaceArms) => {
                self.arms(open + 1..close, indent + INDENT)
            }
            _ if is_enum => self.variants(open, close, indent + INDENT),
            _ => self.statements(open + 1..close, indent + INDENT),
        }
        self.page.close(&words[close], indent + INDENT, indent);
    }

    /// The part of a statement before, between or after its blocks.
    fn clause(&mut self, range: Range<usize>, indent: usize, tail: usize) {
        if !range.is_empty() && self.words[range.start].gap.must_break() {
            self.page.break_before(&self.words[range.start], indent);
        }
        self.expression(range, indent, tail);
    }

    /// Writes the attributes that their author put on lines above a declaration, and gives the index after them.
    fn attributes(&mut self, mut start: usize, indent: usize) -> usize {
        let mut end = start;
        while self.words[end].kind == TokenKind::At {
            end += 2;
            if self.words[end].kind == TokenKind::LeftParen {
                end = self.words.after(end);
            }
            if self.words[end].gap.has_newline() {
                self.expression(start..end, indent, 0);
                self.page.break_before(&self.words[end], indent);
                start = end;
            }
        }
        start
    }

    /// Writes a range that holds no block, but for those of closures and `match` expressions.
    fn expression(&mut self, range: Range<usize>, indent: usize, tail: usize) {
        if !range.is_empty() && !self.write_if_fits(range.clone(), indent, tail) {
            // Each level of nesting can hold every precedence, so this can recurse thousands deep.
            stacker::maybe_grow(64 << 10, 1 << 20, || self.split(range, indent, tail));
        }
    }

    fn split(&mut self, range: Range<usize>, indent: usize, tail: usize) {
        let words = self.words;
        let Some(loosest) = words.outer(range.clone()).filter_map(|index| self.joint(index)).min() else {
            return self.call_chain(range, indent, tail);
        };
        let joints: Vec<usize> =
            words.outer(range.clone()).filter(|&index| self.joint(index) == Some(loosest)).collect();
        let first_tail = if loosest == Joint::Label { words.added_width(joints[0]..joints[0] + 1) } else { 0 };
        self.expression(range.start..joints[0], indent, first_tail);

        // Conditions read best one to a line, and arithmetic as a paragraph.
        let one_to_a_line = loosest <= Joint::Operator(BinaryOp::And.precedence());
        let ends = joints[1..].iter().map(|&end| (end, 0)).chain([(range.end, tail)]);
        for (&joint, (end, tail)) in joints.iter().zip(ends) {
            // Nothing follows the `:` of an empty map.
            let breaks_after = joint + 1 < end && words[joint + 1].gap.must_break();
            if loosest != Joint::Label && !breaks_after && (one_to_a_line || !self.fits(joint..end, tail)) {
                self.page.break_before(&words[joint], indent + INDENT);
            }
            self.page.word(&words[joint], indent + INDENT);
            if breaks_after {
                self.page.break_before(&words[joint + 1], indent + INDENT);
            }
            self.expression(joint + 1..end, self.page.indent(), tail);
        }
    }

    fn joint(&self, index: usize) -> Option<Joint> {
        match (self.words[index].role, self.words[index].kind) {
            (Role::Conditional, _) => Some(Joint::Conditional),
            (Role::Infix(op), _) => Some(Joint::Operator(op.precedence())),
            (_, TokenKind::Equal | TokenKind::CompoundAssign(_) | TokenKind::Colon | TokenKind::In) => {
                Some(Joint::Label)
            }
            (_, TokenKind::FatArrow) if !self.words[index + 1].opens_block() => Some(Joint::Label),
            _ => None,
        }
    }

    /// Gives each method call a line, where there are several.
    fn call_chain(&mut self, range: Range<usize>, indent: usize, tail: usize) {
        let words = self.words;
        let is_call = |&dot: &usize| {
            matches!(words[dot].kind, TokenKind::Dot | TokenKind::QuestionDot)
                && words[dot + 1].kind.is_name()
                && words[dot + 2].kind == TokenKind::LeftParen
        };
        let calls: Vec<usize> = words.outer(range.clone()).filter(is_call).collect();
        if calls.len() < 2 {
            return self.operand(range, indent, tail);
        }
        self.operand(range.start..calls[0], indent, 0);
        let ends = calls[1..].iter().map(|&end| (end, 0)).chain([(range.end, tail)]);
        for (&dot, (end, tail)) in calls.iter().zip(ends) {
            self.page.break_before(&words[dot], indent + INDENT);
            self.operand(dot..end, indent + INDENT, tail);
        }
    }

    /// Writes a range that can break only inside its brackets.
    fn operand(&mut self, range: Range<usize>, indent: usize, tail: usize) {
        let words = self.words;
        for index in words.outer(range.clone()) {
            let close = words.after(index) - 1;
            if !matches!(words[index].role, Role::Open(_) | Role::Match(_)) {
                self.write(index..close + 1, indent);
                continue;
            }
            // A signature breaks at its parameters, and not inside its result's type.
            let rest = || words.outer(close + 1..range.end);
            let brackets =
                rest().take_while(|&next| words[next].kind != TokenKind::Arrow).find(|&next| self.holds_words(next));
            let body = || rest().find(|&next| words[next].is_value_brace() && self.holds_words(next));
            let tail = match brackets.or_else(body) {
                Some(next) => words.added_width(close + 1..next + 1),
                None => words.added_width(close + 1..range.end) + tail,
            };
            if self.write_if_fits(index..close + 1, indent, tail) {
                continue;
            }
            if words[index].is_value_brace() {
                self.block(index, self.page.indent(), false);
                continue;
            }
            self.page.word(&words[index], indent + INDENT);
            if let Role::Match(open) = words[index].role {
                let indent = self.page.indent();
                self.expression(index + 1..open, indent, " {".len());
                self.block(open, indent, false);
            } else {
                self.brackets(index, close, tail);
            }
        }
    }

    /// Writes what follows an opening bracket whose contents do not fit.
    fn brackets(&mut self, open: usize, close: usize, tail: usize) {
        let (words, indent) = (self.words, self.page.indent());
        // A string too long for any line gains nothing from a line of its own.
        let is_hopeless = |width| close == open + 1 || (close == open + 2 && indent + INDENT + width > MAX_WIDTH);
        if words.flat_width(open..close + 1).is_some_and(is_hopeless) {
            self.write(open + 1..close + 1, indent);
        } else if let Some(last) = self.overhanging_item(open, close) {
            self.write(open + 1..last, indent);
            self.operand(last..close, indent, tail + 1);
            self.page.word(&words[close], indent);
        } else {
            self.items(open, close, indent + INDENT);
            self.page.close(&words[close], indent + INDENT, indent);
        }
    }

    /// The start of a last argument that can open up by itself and leave the others in place, as in `f(a, [` … `])`.
    fn overhanging_item(&self, open: usize, close: usize) -> Option<usize> {
        let words = self.words;
        let commas = words.outer(open + 1..close).filter(|&index| words[index].kind == TokenKind::Comma);
        let start = commas.last().unwrap_or(open) + 1;
        // A closure's block and the arms of a `match` open up, whatever comes before them.
        let braces = words.outer(start..close).last().and_then(|last| match words[last].role {
            Role::Match(open) => Some(open),
            _ => Some(last).filter(|&last| words[last].is_value_brace() && self.holds_words(last)),
        });
        let inner = braces.or_else(|| words.outer(start..close).find(|&index| self.holds_words(index)))?;
        let overhangs = words[open].kind == TokenKind::LeftParen
            && words.after(inner) == close
            && !words[close].gap.must_break()
            && (start == open + 1 || braces.is_some() || words[inner + 1].gap.has_newline())
            && words.outer(start..inner).all(|index| self.joint(index).is_none_or(|joint| joint == Joint::Label))
            && words.flat_width(open..inner + 1).is_some_and(|width| self.page.has_room(width - 1));
        overhangs.then_some(start)
    }

    /// Writes the items between two words, starting on a new line. A list that its author opened up keeps its rows.
    fn items(&mut self, open: usize, close: usize, indent: usize) {
        let words = self.words;
        let commas = words.outer(open + 1..close).filter(|&index| words[index].kind == TokenKind::Comma);
        let ends = commas.chain((close > open + 1).then_some(close));
        let items: Vec<_> = ends.scan(open, |before, end| Some(std::mem::replace(before, end) + 1..end)).collect();
        let is_short = |item: &Range<usize>| words.flat_width(item.clone()).is_some_and(|width| width <= SHORT_ITEM);
        let has_rows = words[open + 1].gap.has_newline() || items.iter().all(is_short);
        // One item in brackets may be an index, a type or a grouping, and those take no comma.
        let takes_comma = items.len() > 1
            || words[close].had_comma
            || words[open].kind == TokenKind::LeftBrace
            || (words[open].kind == TokenKind::LeftParen && words[open - 1].ends_operand());

        let mut row_is_open = false;
        for item in items {
            if !(row_is_open && !words[item.start].gap.has_newline() && self.fits(item.clone(), 1)) {
                self.page.break_before(&words[item.start], indent);
            }
            let start = self.attributes(item.start, indent);
            row_is_open = has_rows && self.fits(start..item.end, 1);
            self.expression(start..item.end, indent, 1);
            if item.end < close {
                self.page.word(&words[item.end], indent);
            } else if takes_comma && words[close].kind != TokenKind::Semicolon {
                self.page.comma();
            }
        }
    }

    /// Whether a word opens brackets that are not empty.
    fn holds_words(&self, index: usize) -> bool {
        !matches!(self.words[index].role, Role::Head(_)) && self.words.after(index) > index + 2
    }

    fn fits(&self, range: Range<usize>, tail: usize) -> bool {
        let gap = self.page.gap_width(&self.words[range.start]);
        self.words.flat_width(range).is_some_and(|width| self.page.has_room(gap + width + tail))
    }

    fn write_if_fits(&mut self, range: Range<usize>, indent: usize, tail: usize) -> bool {
        let fits = self.fits(range.clone(), tail);
        if fits {
            self.write(range, indent);
        }
        fits
    }

    fn write(&mut self, range: Range<usize>, indent: usize) {
        for index in range {
            self.page.word(&self.words[index], indent + INDENT);
        }
    }
}
