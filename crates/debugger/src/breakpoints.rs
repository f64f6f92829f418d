//! Breakpoints by line, and how they stay with their statements as the program changes.
//!
//! A client gives a line of the text that it shows. After a save, that text is newer than the program until the reload, which
//! may wait for a stopped frame or for a mistake to be mended. So each breakpoint keeps the text that its line counts in.

use std::sync::Arc;

use bpvm_bytecode::SourceFile;
use bpvm_object::{FunctionId, Schema};
use dapts::SetBreakpointsArguments;
use hashbrown::HashMap;

use crate::Result;
use crate::sources::{Home, Sources, position_of};
use crate::statements::{Remembered, Statement, Statements, follow_line};

#[derive(Default)]
pub(crate) struct Breakpoints {
    all: Vec<Breakpoint>,
    /// By function and stop point.
    bound: HashMap<(FunctionId, u32), Vec<Action>>,
    last_id: u64,
}

/// What a breakpoint of any kind does when it is reached.
#[derive(Clone)]
pub(crate) struct Action {
    pub id: u64,
    pub condition: Option<Arc<str>>,
    /// It shows this and does not stop.
    pub message: Option<Arc<str>>,
}

struct Breakpoint {
    action: Action,
    home: Home,
    /// There is none until the file is found in a program.
    text: Option<Arc<SourceFile>>,
    line: u32,
    /// There is one only if the client has given one.
    column: Option<u32>,
    /// Its statement, if `text` is that of the program which it was last bound to.
    statement: Option<Remembered>,
    /// Why it is not bound, if it is not.
    problem: Option<&'static str>,
    /// Whether it has followed its statement to another file.
    has_left_file: bool,
}

impl Action {
    pub fn new(id: u64, condition: Option<String>, message: Option<String>) -> Self {
        let unless_blank = |text: Option<String>| text.filter(|text| !text.trim().is_empty()).map(Arc::from);
        Self { id, condition: unless_blank(condition), message: unless_blank(message) }
    }
}

impl Breakpoints {
    pub fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    #[inline]
    pub fn at(&self, function: FunctionId, stop: u32) -> Vec<Action> {
        self.bound.get(&(function, stop)).cloned().unwrap_or_default()
    }

    /// Replaces those of one file, and gives the ids of the new ones. They do nothing until they are bound.
    pub fn set(&mut self, wanted: SetBreakpointsArguments, sources: &mut Sources) -> Result<Vec<u64>> {
        let (home, text) = sources.open(&wanted.source)?;
        self.all.retain(|breakpoint| breakpoint.home != home);
        let mut ids = Vec::new();
        for wanted in wanted.breakpoints.unwrap_or_default() {
            let action = Action::new(self.new_id(), wanted.condition, wanted.log_message);
            ids.push(action.id);
            self.all.push(Breakpoint {
                action,
                home: home.clone(),
                text: text.clone(),
                line: sources.line_from_client(wanted.line),
                column: wanted.column.map(|column| sources.column_from_client(column)),
                statement: None,
                problem: Some("the program is not loaded yet"),
                has_left_file: false,
            });
        }
        Ok(ids)
    }

    /// Binds them all to the installed program, and describes those that have changed.
    pub fn bind(&mut self, schema: &Schema, sources: &Sources) -> Vec<dapts::Breakpoint> {
        self.bound.clear();
        if self.all.is_empty() {
            return Vec::new();
        }
        let (statements, mut changed) = (Statements::new(schema), Vec::new());
        for breakpoint in &mut self.all {
            let before = breakpoint.describe(sources);
            let found = breakpoint.bind(&statements, sources);
            for &stop in found.iter().flat_map(|statement| &statement.stops) {
                self.bound.entry(stop).or_default().push(breakpoint.action.clone());
            }
            breakpoint.problem = found.err();
            changed.extend(Some(breakpoint.describe(sources)).filter(|after| *after != before));
        }
        changed
    }

    /// The ids are in order.
    pub fn describe_all(&self, ids: &[u64], sources: &Sources) -> Vec<dapts::Breakpoint> {
        let listed = self.all.iter().filter(|breakpoint| ids.binary_search(&breakpoint.action.id).is_ok());
        listed.map(|breakpoint| breakpoint.describe(sources)).collect()
    }
}

impl Breakpoint {
    fn bind<'s>(&mut self, statements: &'s Statements<'_>, sources: &Sources) -> Result<&'s Statement, &'static str> {
        if let Some(statement) = self.statement.as_ref().and_then(|old| statements.counterpart(old)) {
            self.move_to(statement, statements, sources);
            return Ok(statement);
        }
        let (file, installed) = sources.find(&self.home).ok_or("this file is no part of the program")?;
        let on_disk = self.home.read().unwrap_or_else(|| installed.clone());
        let text = self.text.get_or_insert_with(|| on_disk.clone());
        let (line, is_same) = match text.text() == installed.text() {
            true => (self.line, true),
            false => follow_line(text, self.line, installed),
        };
        let is_ahead_of_program = text.text() == on_disk.text() && on_disk.text() != installed.text();
        if is_ahead_of_program && !is_same {
            return Err("this line has not been reloaded yet");
        }
        let statement =
            statements.on_line(file, line, self.column.unwrap_or(0)).ok_or("no statement is on this line")?;
        // What it remembers stays, so that it returns with its statement.
        if !is_same && self.statement.as_ref().is_some_and(|old| !statements.is_in_function_of(statement, old)) {
            return Err("its statement is gone");
        }
        if !is_ahead_of_program {
            self.move_to(statement, statements, sources);
        }
        Ok(statement)
    }

    fn move_to(&mut self, statement: &Statement, statements: &Statements<'_>, sources: &Sources) {
        let Some((home, text)) = sources.get(statement.span.file) else { return };
        if sources.find(&self.home).is_none_or(|(file, _)| file != statement.span.file) {
            (self.home, self.has_left_file) = (home.clone(), true);
        }
        let (line, column) = position_of(text, statement.span.start);
        (self.text, self.line, self.column) = (Some(text.clone()), line, self.column.map(|_| column));
        self.statement = statements.remember(statement);
    }

    fn describe(&self, sources: &Sources) -> dapts::Breakpoint {
        let text = self.text.as_ref().filter(|_| self.has_left_file);
        dapts::Breakpoint {
            id: Some(self.action.id),
            verified: self.problem.is_none(),
            message: self.problem.map(String::from),
            source: text.map(|text| sources.source(&self.home, text)),
            line: Some(sources.line_to_client(self.line)),
            column: self.column.map(|column| sources.column_to_client(column)),
            ..dapts::Breakpoint::default()
        }
    }
}
