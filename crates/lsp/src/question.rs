//! Asks the checker what a name at the cursor could mean, by checking the program with [`CURSOR`] written into it.
//!
//! The statement that is being typed seldom parses, and yet it may declare what the question is about, such as the parameter
//! of a closure. So a copy of it, cut short at the cursor and closed off, is put in front of it. For
//! `foes.filter(|foe| foe.hea` that is `foes.filter(|foe| foe.CURSOR());`.
//!
//! Outside a body there are mostly no locals, and the question is then put to the compiler apart from the text. That spares
//! it from declaring the program again.

use std::rc::Rc;

use bpvm_bytecode::Span;
use bpvm_compiler::index::{Answer, CURSOR, Subject};
use bpvm_compiler::types::Ty;
use bpvm_grammar::token::TokenKind;

use crate::analysis::{Analysis, Overlay};
use crate::cursor::{Context, Cursor, OpenCall};
use crate::document::Document;
use crate::pruning::ends_word;

/// An answer, with the program that it refers to.
pub type Reply<'p> = Option<(Analysis<'p>, Answer)>;

impl<'p> Cursor<'p> {
    /// What the word at the cursor could be, as a member if a `.` or `?.` is before it.
    pub fn ask_about_word(&self) -> Reply<'p> {
        let here = self.here();
        let is_member = matches!(self.before(here, 1), Some(TokenKind::Dot | TokenKind::QuestionDot));
        self.ask_in_place(if is_member { self.operand_start(here - 1) } else { here }, here, CURSOR)
    }

    /// The subject of the answer is what the call calls. For `new` with type arguments it is the object.
    pub fn ask_about_callee(&self, call: &OpenCall) -> Reply<'p> {
        let link = match self.before(call.open, 1) {
            Some(TokenKind::QuestionDot) => "",
            _ if self.closes_types(call.open - 1) => return self.ask_about_instance(call.open),
            _ => ".",
        };
        self.ask_in_place(self.operand_start(call.open), call.open, &format!("{link}{CURSOR}"))
    }

    /// Asks a question that does not depend on the statement at the cursor. It is an expression that ends in [`CURSOR`].
    pub fn ask(&self, question: &str) -> Reply<'p> {
        let mut end = self.here();
        while let Context::Arms(brace) = self.context(end) {
            end = brace;
        }
        if self.context(end) == Context::Statements {
            return self.ask_with(&self.with_statement(self.statement_start(end), question));
        }
        let analysis = Analysis::around(self.target, &Overlay::new());
        // A module that takes the rest of the file does not take the end of it, so the place is just before the cursor.
        let start = self.target.offset.saturating_sub(1);
        let place = Span { file: analysis.file(&self.target.key)?, start, end: start };
        let answer = analysis.ask(place, self.declaration_name(), question)?;
        Some((analysis, answer))
    }

    fn ask_about_instance(&self, open: usize) -> Reply<'p> {
        self.ask(&format!("new {}().{CURSOR}", self.text(self.operand_start(open), open)))
    }

    /// Asks with `ending` in the place of the token `end`, after the operand that begins at the token `start`.
    fn ask_in_place(&self, start: usize, end: usize, ending: &str) -> Reply<'p> {
        let alone = || self.ask(&format!("{}{ending}", self.text(start, end)));
        let Some(first) = self.start_of_scope(end) else { return alone() };
        // The parentheses suit a name after `new`, and do no harm elsewhere.
        let copy = format!("{}{ending}(){}", self.text(first, end), self.closers(first, end));
        let is_useful = |(_, answer): &(Analysis, Answer)| !matches!(answer.subject, Some(Subject::Value(Ty::ERROR)));
        // The type of a closure's parameter may follow from an argument after it, which only the text as it stands has.
        let as_it_stands = || {
            let (before, after) = self.target.document.text.split_at(self.offset(end));
            self.ask_with(&format!("{before}{ending}{}", after.trim_start_matches(|it| !ends_word(it))))
        };
        let reply = self.ask_with(&self.with_statement(first, &copy)).filter(is_useful);
        reply.or_else(|| as_it_stands().filter(is_useful)).or_else(alone)
    }

    /// The first token of the code that decides what is in sight at a token: a statement of a function's body, a declaration
    /// that has a closure or a `match` in its initializer, or a static member, which has no `self`.
    fn start_of_scope(&self, index: usize) -> Option<usize> {
        use TokenKind::*;
        let mut start = self.statement_start(index);
        while matches!(self.context(start), Context::Statements | Context::Arms(_)) {
            let brace = self.openers(start).find(|&open| self.kind(open) == LeftBrace)?;
            let head = self.statement_start(brace);
            if (head..brace).any(|keyword| self.kind(keyword) == Fn && self.kind(keyword + 1).is_name()) {
                return Some(start);
            }
            start = head;
        }
        let is_member = self.context(start) == Context::Members;
        let changes_scope =
            |kind| matches!(kind, Pipe | PipePipe | Match) || is_member && matches!(kind, Static | Const);
        self.kinds(start, index).any(changes_scope).then_some(start)
    }

    /// What finishes the code from the token `first` up to the token `end`, once an operand has been added to it.
    fn closers(&self, first: usize, mut end: usize) -> String {
        use TokenKind::*;
        let mut closers = String::new();
        loop {
            let statement = self.statement_start(end);
            // A bracket that an earlier statement left open is none of this one's business.
            let opener = self.openers(end).find(|&open| open >= statement || self.kind(open) == LeftBrace);
            let start = opener.map_or(statement, |open| statement.max(open + 1));
            closers += &": 0".repeat(self.open_conditionals(start, end));
            match self.context(end) {
                Context::Arms(brace) if opener == Some(brace) => closers += &self.arm_closers(brace, end),
                _ => closers += &" { }".repeat(self.missing_blocks(start, end)),
            }
            let Some(open) = opener.filter(|&open| open >= first) else { return closers };
            closers += match self.kind(open) {
                LeftParen => ")",
                LeftBracket => "]",
                StringStart => "}\"",
                _ if self.context(end) == Context::Statements => "; }",
                _ => " }",
            };
            end = open;
        }
    }

    /// How many `?` still lack their `:`.
    fn open_conditionals(&self, start: usize, end: usize) -> usize {
        use TokenKind::*;
        let expression = self.outer_kinds(start, end).take_while(|kind| !matches!(kind, Comma | Equal | FatArrow));
        let (mut colons, mut open) = (0, 0);
        for kind in expression {
            match kind {
                Colon => colons += 1,
                Question if colons > 0 => colons -= 1,
                Question => open += 1,
                _ => {}
            }
        }
        open
    }

    /// How many of the keywords between two tokens still lack their braces. The token `end` may be such a brace.
    fn missing_blocks(&self, start: usize, end: usize) -> usize {
        use TokenKind::*;
        let head = self.outer_kinds(start, end).take_while(|&kind| kind != LeftBrace);
        let keywords = head.filter(|kind| matches!(kind, If | While | For | Match)).count();
        keywords.saturating_sub(usize::from(self.is_brace(end)))
    }

    fn arm_closers(&self, brace: usize, end: usize) -> String {
        use TokenKind::*;
        let arm = self.arm_so_far(brace, end);
        let lacks_arms =
            !self.is_brace(end) && arm.clone().find(|kind| matches!(kind, Match | LeftBrace)) == Some(Match);
        let lacks_body = arm.clone().all(|kind| kind != FatArrow);
        [if lacks_arms { " { }" } else { "" }, if lacks_body { " => 0" } else { "" }].concat()
    }

    fn is_brace(&self, index: usize) -> bool {
        self.before(index + 1, 1) == Some(TokenKind::LeftBrace)
    }

    /// The file, with a statement in front of the one that starts at the token `start`.
    fn with_statement(&self, start: usize, statement: &str) -> String {
        let (before, after) = self.target.document.text.split_at(self.offset(start));
        let end_of_last = if self.before(start, 1).is_some_and(TokenKind::ends_operand) { ";" } else { "" };
        // The parser goes by indentation where a brace is missing, so the statement that follows keeps its own.
        let indentation = before.rfind('\n').map(|line| &before[line..]).filter(|it| it.trim().is_empty());
        format!("{before}{end_of_last}{statement};{}{after}", indentation.unwrap_or(" "))
    }

    /// Checks the program with this text for the cursor's file.
    fn ask_with(&self, text: &str) -> Reply<'p> {
        let document = Rc::new(Document::new(self.target.document.uri.clone(), text, None));
        let analysis = Analysis::around(self.target, &Overlay::from([(self.target.key.clone(), document)]));
        let file = analysis.file(&self.target.key)?;
        let answer = analysis.index(|span, _| span.file == file && analysis.text(span).contains(CURSOR)).answer?;
        Some((analysis, answer))
    }
}
